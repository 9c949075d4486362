"""The tokens of an image, after the resizing that its `detail` asks for."""

import base64
import io
import math
import re

from PIL import Image

from lib.core.tokens import image_tokens
from lib.loopback.exchange import Rejection

_DATA_URL = re.compile(r"data:image/(?:png|jpeg|webp|gif);base64,")
_PATCH_PX = 32


def url_tokens(url: str, detail: str, param: str) -> int:
    """The tokens of a data URL's image, which must decode in full."""
    width, height = _size(url, param)
    if detail == "low":
        width, height = _scaled(width, height, min(1, 512 / max(width, height)))
    elif detail == "high" and _patches(width, height) > 2500:
        shrink = _PATCH_PX * math.sqrt(2500 / (width * height))
        # A little more, so that the sides come to whole patches.
        sides = [side * shrink / _PATCH_PX for side in (width, height)]
        width, height = _scaled(width, height, shrink * min(max(1, int(side)) / side for side in sides))
    patches = _patches(width, height)
    if patches > 30_000:
        raise Rejection(f"The image needs {patches} patches; at most 30000 are allowed.", param)
    return image_tokens(width, height)


def _size(url: str, param: str) -> tuple[int, int]:
    header = _DATA_URL.match(url)
    if not header:
        raise Rejection("Expected a base64 data URL of a PNG, JPEG, WebP or GIF.", param, "invalid_value")
    try:
        content = io.BytesIO(base64.b64decode(url[header.end() :], validate=True))
        with Image.open(content, formats=("PNG", "JPEG", "WEBP", "GIF")) as image:
            image.load()
            if getattr(image, "is_animated", False):
                raise Rejection("Animated images are not supported.", param, "invalid_value")
            return image.size
    except (ValueError, OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise Rejection(
            "The image data you provided does not represent a valid image.", param, "invalid_value"
        ) from error


def _scaled(width: int, height: int, factor: float) -> tuple[int, int]:
    return max(1, round(width * factor)), max(1, round(height * factor))


def _patches(width: int, height: int) -> int:
    return math.ceil(width / _PATCH_PX) * math.ceil(height / _PATCH_PX)
