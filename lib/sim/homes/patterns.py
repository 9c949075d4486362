"""Grey patterns that repeat, for a paint's colour to tint."""

import functools
from collections.abc import Callable

import numpy as np
from PIL import Image

from lib.sim.textures import noise, tinted, wood

_SIZE_PX = 256
_ROWS, _COLUMNS = np.indices((_SIZE_PX, _SIZE_PX))


def _noise(blur_px: float | tuple[float, float], seed: int = 0) -> np.ndarray:
    return noise(_SIZE_PX, blur_px, seed)


def _courses(
    rows: int, columns: int, stagger: float, spread: float, joint_px: int, joint: float
) -> np.ndarray:
    """Bricks, tiles or boards, each of its own brightness."""
    row, down = np.divmod(_ROWS * rows, _SIZE_PX)
    column, along = np.divmod((_COLUMNS * columns + row * stagger * _SIZE_PX).astype(int), _SIZE_PX)
    brightness = np.random.default_rng(0).normal(1, spread, (rows, columns))[row, column % columns]
    return np.where((down < joint_px * rows) | (along < joint_px * columns), joint, brightness)


def _grain(planks: int) -> np.ndarray:
    return np.asarray(wood((0.5, 0.5, 0.5), planks, _SIZE_PX))[..., 0] / 127.5


def _quilt() -> np.ndarray:
    wave = np.cos(_ROWS * np.pi / 32) + np.cos(_COLUMNS * np.pi / 32)
    return 1 + 0.17 * (np.abs(wave) > 1.25) - 0.14 * (np.abs(wave) < 0.14) + 0.03 * _noise(5)


# The metres after which each repeats, and its brightness about 1.
_PATTERNS: dict[str, tuple[float, Callable[[], np.ndarray]]] = {
    "plain": (1.0, lambda: 1 + 0.006 * _noise(2) + 0.006 * _noise(20)),
    "weave": (0.8, lambda: 1 + 0.03 * _noise(0.6) + 0.014 * _noise(4) + 0.018 * _noise((9, 18))),
    "wood": (0.9, lambda: _grain(1) ** 2),
    "stone": (0.8, lambda: 1 + 0.07 * _noise(0.9) + 0.04 * _noise(6)),
    "foliage": (0.5, lambda: 1 + 0.13 * _noise(9) + 0.04 * _noise(1.5)),
    "brick": (0.9, lambda: _courses(12, 4, 0.5, 0.11, 3, 0.5) + 0.05 * _noise(1)),
    "wicker": (0.4, lambda: _courses(16, 8, 0.5, 0.05, 3, 0.6)),
    "quilt": (0.9, _quilt),
    "boards": (2.0, lambda: _grain(16) ** 1.8 * _courses(16, 2, 0.375, 0.05, 1, 0.8)),
    "carpet": (2.0, lambda: 1 + 0.04 * _noise(0.5) + 0.015 * _noise(4)),
    "floor tiles": (2.0, lambda: _courses(5, 5, 0, 0.03, 1, 0.62) + 0.02 * _noise(3)),
    "wall tiles": (1.6, lambda: _courses(8, 8, 0, 0.018, 1, 0.76) + 0.008 * _noise(3)),
    "plaster": (4.0, lambda: 1 + 0.006 * _noise(0.7) + 0.005 * _noise(12)),
    "stripes": (4.0, lambda: 1 + 0.03 * np.sign(np.sin(_COLUMNS * np.pi / 8 + 0.1)) + 0.006 * _noise(0.7)),
}


def period_m(name: str) -> float | None:
    """None for a name that is not a pattern's."""
    return _PATTERNS[name][0] if name in _PATTERNS else None


@functools.cache
def pattern(name: str) -> tuple[Image.Image, float]:
    """A picture whose lightest flecks are white, and the factor on a tint that makes up for the rest."""
    brightness = _PATTERNS[name][1]()
    gain = float(np.quantile(brightness, 0.98))
    return tinted((1, 1, 1), brightness / gain), gain
