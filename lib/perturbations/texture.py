"""The `texture` axis: tables, worktops, floors and walls get other colours and patterns.

The robot and the task's objects keep their looks, since instructions name them by those.
"""

import colorsys
import math
import re

import mujoco
import numpy as np
from PIL import Image

from lib.core.perturbation import Axis, DoesNotFit
from lib.core.world import World
from lib.perturbations.scene import simulated
from lib.sim import textures

# By level, the share of a surface's own colour that is replaced, and the contrast of the new pattern.
REPLACED = (0.45, 0.8, 1.0)
CONTRAST = (0.15, 0.45, 1.0)

_SURFACE = re.compile("table|worktop|counter|floor|ground|wall|tiles", re.IGNORECASE)  # a material's name
_LARGE_M = 0.2  # a surface's half width is at least this
_PATTERN_PX = 256
_RGB = int(mujoco.mjtTextureRole.mjTEXROLE_RGB)


def change_textures(world: World, level: int, rng: np.random.Generator) -> None:
    """Repaint each large fixed surface. One with no texture gets a new colour, and no pattern."""
    model = simulated(world).physics.model
    if not (surfaces := _surface_materials(model)):
        raise DoesNotFit("no material of its scene is named as a table, a worktop, a floor or a wall")
    replaced, repainted = REPLACED[level - 1], set()
    kept_textures = set(np.delete(model.mat_texid[:, _RGB], surfaces).tolist()) | {-1}
    for material, stream in zip(surfaces, rng.spawn(len(surfaces)), strict=True):
        colours, texture = _two_colours(stream), int(model.mat_texid[material, _RGB])
        rgb = model.mat_rgba[material, :3]
        if texture in kept_textures:
            rgb += replaced * (colours[0] - rgb)
            continue
        rgb += replaced * (1 - rgb)  # or the material's own colour would tint the new picture
        if texture not in repainted:
            repainted.add(texture)
            # A texture that is laid as tiles gets one pattern a tile, so that the tiles can still be counted.
            is_tiled = model.mat_texuniform[material] or model.mat_texrepeat[material].max() > 2
            pattern = _pattern(1 if is_tiled else int(stream.integers(5, 10)), stream)
            pattern = 0.5 + CONTRAST[level - 1] * (pattern - 0.5)
            _repaint(model, texture, colours[0] + pattern[..., None] * (colours[1] - colours[0]), replaced)


def _surface_materials(model: mujoco.MjModel) -> list[int]:
    """Return the materials that are named as surfaces, cover a large geom, and are on nothing that moves."""
    is_large = np.sort(model.geom_aabb[:, 3:], axis=1)[:, 1] >= _LARGE_M
    moves = model.body_weldid[model.geom_bodyid] > 0
    candidates = set(model.geom_matid[is_large].tolist()) - set(model.geom_matid[moves].tolist()) - {-1}
    return [each for each in sorted(candidates) if _SURFACE.search(model.mat(each).name)]


def _two_colours(rng: np.random.Generator) -> np.ndarray:
    """Return a light and a dark colour. Both are duller than any prop, so that no prop blends in."""
    hue = rng.random()
    light = colorsys.hsv_to_rgb(hue, rng.uniform(0.2, 0.4), rng.uniform(0.65, 0.85))
    dark = colorsys.hsv_to_rgb(
        (hue + rng.uniform(0.1, 0.4)) % 1, rng.uniform(0.3, 0.45), rng.uniform(0.25, 0.4)
    )
    return np.array([light, dark])


def _pattern(repeats: int, rng: np.random.Generator) -> np.ndarray:
    """Return checks, stripes, dots or marbling, as a square of values from 0 to 1 that tiles."""
    u, v = math.tau * repeats * np.indices((_PATTERN_PX, _PATTERN_PX)) / _PATTERN_PX
    marbling = textures.noise(_PATTERN_PX, _PATTERN_PX / repeats / 6, int(rng.integers(2**32)))
    waves = (np.sin(u) * np.sin(v), np.sin(u + v) / 2, (np.sin(u) + np.sin(v) - 0.6) / 2, marbling / 6)
    return np.clip(0.5 + 4 * waves[rng.integers(len(waves))], 0, 1)


def _repaint(model: mujoco.MjModel, texture: int, picture: np.ndarray, replaced: float) -> None:
    """Blend an RGB picture, with values from 0 to 1, into a texture."""
    width, height, channels = (
        int(each[texture]) for each in (model.tex_width, model.tex_height, model.tex_nchannel)
    )
    pixels = model.tex_data[model.tex_adr[texture] :][: width * height * channels]
    pixels = pixels.reshape(height, width, channels)[..., :3]
    old = Image.fromarray(pixels.squeeze()).convert("RGB")
    # A cube's texture is a column of square faces.
    face = Image.fromarray((255 * picture).astype(np.uint8)).resize((width, width), Image.Resampling.BILINEAR)
    new = np.resize(np.asarray(face, np.float32), (height, width, 3))
    # Keep the old light and shade, such as the joints between floor tiles, by which distances are judged.
    shade = np.asarray(old.convert("L"), np.float32)
    new *= (shade / np.maximum(shade.mean(), 1))[..., None]
    pixels[:] = np.clip(pixels + replaced * (new[..., :channels] - pixels), 0, 255)


AXIS = Axis(name="texture", change=change_textures)
