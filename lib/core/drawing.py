"""How a world looks, as plain arrays, so that an episode can be drawn again without the code of its task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

type Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Drawing:
    """What is needed to draw a world at any moment of an episode."""

    layout: Arrays  # what the scene consists of
    assets: Sequence[Arrays]  # its meshes and textures, which other scenes may share
    pose: Callable[[], np.ndarray]  # returns all the numbers that can change, as one vector, as they are now
