"""Token counts: exact for images, and an offline approximation for text."""

import base64
import io
import math
import re

from PIL import Image

from lib.loopback.exchange import Rejection

# Split as current BPE tokenizers do before merging: a word with one leading mark, up to three digits,
# a run of marks, white space. No token spans two pieces, which is what makes numbers and JSON dear.
_PIECES = re.compile(
    r"(?:[^\r\n\w]|_)?(?P<word>[A-Z]*[a-z]+|[A-Z]+)"
    r"|\d{1,3}"
    r"| ?(?P<foreign>[^\x00-\x7f]+)"
    r"| ?(?P<marks>[!-/:-@\[-`{-~]+)[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+|."
)
_DATA_URL = re.compile(r"data:image/(?:png|jpeg|webp|gif);base64,")
_PATCH_PX = 32


def text_tokens(text: str) -> int:
    """About how many tokens a vocabulary of 200,000 would take."""
    total = 0
    for piece in _PIECES.finditer(text):
        if word := piece["word"]:
            total += max(1, math.ceil((len(word) - 4) / 6))  # words of up to ten letters are mostly whole
        elif marks := piece["marks"]:
            total += math.ceil(len(marks) / 3)
        else:
            total += len(piece["foreign"] or "") or 1
    return total


def image_tokens(url: str, detail: str, param: str) -> int:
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
    return math.ceil(patches * 6 / 5)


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
