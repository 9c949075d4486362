"""A learned policy: observation and instruction in, a chunk of actions out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np


@dataclass(frozen=True)
class PolicySpec:
    name: str
    version: str  # changes whenever the weights do; a run folder refuses another
    inputs: tuple[str, ...]  # names that `World.sense` knows
    action_space: str  # a name that `World.adapt` knows
    rate_hz: float
    run_steps: int  # actions run from each chunk, at `rate_hz`, when the policy is alone


@runtime_checkable
class Policy(Protocol):
    """Each episode works on its own deep copy, so nothing carries over between episodes."""

    @property
    def spec(self) -> PolicySpec: ...

    def propose(self, observation: Mapping[str, Any], instruction: str) -> np.ndarray:
        """A chunk of shape (actions, values) in the declared action space."""
