"""Draw a depth map as a picture that a model can read: colours, above a bar that gives them in metres."""

import numpy as np
from PIL import Image, ImageDraw

BAR_PX = 24  # the rows that are added below the map

_LABEL_PX = 60  # the least width for each number on the bar
_MOST_LABELS = 8
_LEAST_SPAN_M = 0.05
_EDGE = 0.015  # a step in depth of this share is outlined


def depth_picture(depth_m: np.ndarray) -> Image.Image:
    """Return a depth map in colour, from red (near) to blue (far), with its scale on a bar below it.

    Each pixel keeps its place. It is black where the depth is infinite.
    """
    height_px, width_px = depth_m.shape
    is_hit = np.isfinite(depth_m)
    picture = Image.new("RGB", (width_px, height_px + BAR_PX))
    if not is_hit.any():
        return picture
    ticks_m = scale_ticks_m(depth_m[is_hit], int(np.clip(width_px // _LABEL_PX, 2, _MOST_LABELS)))
    shares = np.linspace(0, 1, len(ticks_m))
    colours = _colours(np.interp(np.where(is_hit, depth_m, 0), ticks_m, shares)) * is_hit[..., None]
    colours[_edges(depth_m)] //= 2
    picture.paste(Image.fromarray(colours))
    # Each number stands in the middle of a patch of exactly its colour.
    pen, patch_px = ImageDraw.Draw(picture), width_px / len(ticks_m)
    for index, (tick_m, colour) in enumerate(zip(ticks_m, _colours(shares).tolist(), strict=True)):
        left_px, top_px = index * patch_px, height_px + 2
        pen.rectangle((left_px + 1, top_px, left_px + patch_px - 1, picture.height), tuple(colour))
        ink = "black" if np.dot(colour, (0.3, 0.59, 0.11)) > 128 else "white"
        label = f"{tick_m:.2f}" if tick_m < 10 else f"{tick_m:.0f}"
        label += "+" * (index == len(ticks_m) - 1)
        middle_px = (left_px + patch_px / 2, top_px + BAR_PX / 2 - 1)
        pen.text(middle_px, label, ink, anchor="mm", font_size=min(16, patch_px / 2.8))
    return picture


def scale_ticks_m(depths_m: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` rising depths, between which the colour changes evenly.

    They are close together where many pixels lie, so that a far wall does not take the contrast from a table.
    """
    depths_m = depths_m.clip(max=4 * np.quantile(depths_m, 0.7))  # all the far background is one colour
    near_m, far_m = np.quantile(depths_m, [0.001, 0.999])
    even_m = np.geomspace(near_m, max(far_m, near_m + _LEAST_SPAN_M), count)
    by_pixels_m = np.quantile(depths_m, np.linspace(0.001, 0.999, count))
    return np.unique((by_pixels_m**0.8 * even_m**0.2).round(2))


def _edges(depth_m: np.ndarray) -> np.ndarray:
    """Return which pixels lie just behind an object's outline, where colour alone shows little."""
    # One over the depth is linear across any flat surface, so its Laplacian there is zero.
    inverse = np.pad(1 / depth_m, 1, mode="reflect", reflect_type="odd")
    around = inverse[:-2, 1:-1] + inverse[2:, 1:-1] + inverse[1:-1, :-2] + inverse[1:-1, 2:]
    return np.asarray(around > (4 + _EDGE) * inverse[1:-1, 1:-1])


def _colours(shares: np.ndarray) -> np.ndarray:
    from matplotlib import colormaps

    # The ends of the map are nearly black, which means no depth.
    return np.asarray(colormaps["turbo_r"](0.06 + 0.88 * shares, bytes=True))[..., :3]
