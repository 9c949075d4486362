"""Pictures that fill a surface once: paintings, a screen, the view from a window."""

import functools
from collections.abc import Callable

import numpy as np
from PIL import Image

from lib.sim.textures import Rgb, noise

_SIZE_PX = 256
_Y, _X = np.indices((_SIZE_PX, _SIZE_PX)) / _SIZE_PX  # from the top left, 0 to 1

type Layer = tuple[np.ndarray, Rgb]  # how much of each pixel it covers, and its colour


@functools.cache
def _noise(blur_px: float | tuple[float, float], seed: int = 0) -> np.ndarray:
    return noise(_SIZE_PX, blur_px, seed)


def _paint(top: Rgb, bottom: Rgb, *layers: Layer) -> np.ndarray:
    canvas = top + _Y[..., None] * np.subtract(bottom, top)
    for cover, rgb in layers:
        canvas += np.clip(cover, 0, 1)[..., None] * (rgb - canvas)
    return canvas


def _below(level: float, roughness: float = 0.0, seed: int = 0) -> np.ndarray:
    return level + roughness * (_noise(12, seed)[0] + 0.25 * _noise(2, seed)[0]) < _Y


def _radius(x: float, y: float, squash: float = 1.0) -> np.ndarray:
    return np.hypot((_X - x) * squash, _Y - y)


def _clouds() -> Layer:
    return 0.6 * _noise((7, 20)), (1, 1, 1)


def _mountains() -> np.ndarray:
    peaks = 0.16 + 1.1 * np.minimum(abs(_X - 0.35), abs(_X - 0.74) + 0.12) + 0.012 * _noise(3)[0] < _Y
    return _paint(
        (0.3, 0.52, 0.85),
        (0.9, 0.93, 0.97),
        (peaks, (0.38, 0.4, 0.5)),
        (peaks & (0.38 + 0.04 * _noise(3) > _Y), (0.97, 0.97, 1)),
        (_below(0.68, 0.03), (0.14, 0.34, 0.18)),
        (_below(0.84, 0.02, 1), (0.42, 0.58, 0.24)),
    )


def _boat() -> np.ndarray:
    sails = (_Y < 0.66) & (abs(_X - 0.5) > 0.008) & (abs(_X - 0.52) < 0.36 * (_Y - 0.1))
    hull = (_Y > 0.68) & (_Y < 0.79) & (abs(_X - 0.5) < 0.92 - _Y)
    sea = (_below(0.6), (0.1, 0.32, 0.58)), (_below(0.6) * 0.25 * _noise((1, 7)), (0.8, 0.9, 1))
    return _paint(
        (0.35, 0.6, 0.88), (0.75, 0.87, 0.95), *sea, (sails, (1, 1, 0.96)), (hull, (0.5, 0.15, 0.1))
    )


def _sunset() -> np.ndarray:
    sun = _radius(0.5, 0.58, 1.4)
    return _paint(
        (0.45, 0.16, 0.36),
        (1, 0.55, 0.1),
        (1 - 1.8 * sun, (1, 0.6, 0.15)),
        (sun < 0.16, (1, 0.93, 0.55)),
        (_below(0.65), (0.22, 0.12, 0.28)),
        (_below(0.65) * (0.8 - 7 * abs(_X - 0.5) + 0.3 * _noise((1, 7))), (1, 0.7, 0.25)),
    )


def _flowers() -> np.ndarray:
    layers: list[Layer] = []
    heads = ((0.2, 0.42, (0.85, 0.12, 0.15)), (0.5, 0.28, (0.95, 0.7, 0.1)), (0.8, 0.46, (0.8, 0.25, 0.6)))
    for x, y, rgb in heads:
        petals = 0.12 + 0.09 * abs(np.cos(3.5 * np.arctan2(_Y - y, 1.4 * (_X - x))))
        layers += [((abs(_X - x) < 0.01) & (y < _Y), (0.2, 0.45, 0.2)), (_radius(x, y, 1.4) < petals, rgb)]
        layers.append((_radius(x, y, 1.4) < 0.055, (0.3, 0.18, 0.08)))
    return _paint((0.95, 0.92, 0.82), (0.75, 0.85, 0.68), *layers)


def _outdoors() -> np.ndarray:
    trees = 0.56 + 0.09 * _noise(14)[0] + 0.035 * _noise(2.5) < _Y
    return _paint(
        (0.58, 0.77, 1),
        (1, 1, 1),
        _clouds(),
        (trees, (0.42, 0.6, 0.36)),
        (trees * (0.3 + 0.3 * _noise(2, 1)), (0.75, 0.87, 0.55)),
        (_below(0.88), (0.66, 0.82, 0.48)),
    )


def _screen() -> np.ndarray:
    """Switched off, with the room's light on it."""
    glare = 0.3 * np.exp(-((_radius(0.3, 0.25, 1.3) / 0.3) ** 2))
    return _paint((0.15, 0.17, 0.2), (0.07, 0.08, 0.1), (glare, (0.6, 0.66, 0.75)))


def _mirror() -> np.ndarray:
    return _paint((0.84, 0.9, 0.93), (0.6, 0.68, 0.73), (0.4 * np.sin(11 * (_X + 0.7 * _Y)) ** 5, (1, 1, 1)))


def _fire() -> np.ndarray:
    heat = 2.6 * _Y - 0.7 - 9 * (_X - 0.5) ** 2 + 0.3 * _noise((20, 4))
    flames = (2 * heat, (0.8, 0.2, 0.03)), (2.5 * heat - 1.3, (1, 0.6, 0.1)), (3 * heat - 3.3, (1, 0.93, 0.6))
    return _paint((0.03, 0.03, 0.03), (0.14, 0.07, 0.04), *flames)


def _dial() -> np.ndarray:
    radius, angle = _radius(0.5, 0.5), np.arctan2(_X - 0.5, 0.5 - _Y)
    ink = (abs(radius - 0.41) < 0.045) & (np.cos(12 * angle) > 0.88)
    for heading, length in ((1.05, 0.36), (-0.97, 0.25)):
        ink |= (
            (radius < length) & (abs(radius * np.sin(angle - heading)) < 0.016) & (abs(angle - heading) < 2)
        )
    return _paint((0.97, 0.96, 0.92), (0.9, 0.89, 0.85), (ink, (0.08, 0.08, 0.08)))


def _rug() -> np.ndarray:
    """In greys, for a colour to tint."""
    edge = np.minimum(2 * (0.5 - abs(_X - 0.5)), 1.4 * (0.5 - abs(_Y - 0.5)))
    diamonds = np.cos(50 * (abs(_X - 0.5) + abs(_Y - 0.5)))
    border = np.where(abs(edge - 0.14) < 0.05, 0.55 + 0.15 * np.sin(110 * _X) * np.sin(80 * _Y), 0.95)
    return (np.where(edge > 0.24, 0.8 + 0.12 * np.sign(diamonds), border) + 0.04 * _noise(0.6))[
        ..., None
    ] * np.ones(3)


_PICTURES: dict[str, Callable[[], np.ndarray]] = {
    "mountains": _mountains,
    "a sailing boat": _boat,
    "a sunset": _sunset,
    "flowers": _flowers,
    "outdoors": _outdoors,
    "screen": _screen,
    "mirror": _mirror,
    "fire": _fire,
    "dial": _dial,
    "rug": _rug,
}


@functools.cache
def draw(name: str) -> Image.Image:
    # The grain keeps a view from close by from being of one colour.
    rgb = _PICTURES[name]() + 0.004 * _noise(1)[..., None]
    return Image.fromarray((255 * rgb).clip(0, 255).astype(np.uint8))
