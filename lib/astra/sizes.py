"""How many tokens a request holds, before the server has counted them."""

import io
import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

from PIL import Image

from lib.astra import wire
from lib.core.tokens import image_tokens, text_tokens

IMAGE_TOKENS_AT_MOST = 1_600  # of a small image, with room for other vendors' ways of counting
FRAMING_TOKENS = 500  # what a server adds to a request, and to its tools


class Size(NamedTuple):
    at_most: int = 0  # money is reserved for this many
    likely: int = 0  # pacing and cuts go by this many

    def plus(self, other: "Size") -> "Size":
        return Size(self.at_most + other.at_most, self.likely + other.likely)


def measure(items: Sequence[wire.Item], read_image: Callable[[str], bytes]) -> Size:
    """A token is at least a byte. Options count as an item; encrypted reasoning cannot be measured."""
    text = json.dumps(items, separators=(",", ":"))
    images = [image_tokens(*Image.open(io.BytesIO(read_image(name))).size) for name in wire.images(items)]
    return Size(
        FRAMING_TOKENS + len(text) + sum(max(tokens, IMAGE_TOKENS_AT_MOST) for tokens in images),
        text_tokens(text) + sum(images),
    )
