"""The `noise` axis: every picture is blurred and grainy, as from a poor sensor."""

import zlib
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageFilter

from lib.core.perturbation import Axis
from lib.core.world import World, rounded_bytes
from lib.sim.world import SimWorld

GRAIN = (6, 14, 28)  # by level, the noise's standard deviation at mid grey, out of 255
BLUR_PX = (0.4, 0.8, 1.3)  # by level, the blur's standard deviation

# Pixels are those of a sensor this wide, whatever size is rendered. So a close look shows the same grains.
_SENSOR_WIDTH_PX = 480
_READ_NOISE_SHARE = 0.3  # of the variance at mid grey. The rest is shot noise, which grows with brightness.

type ImageFilterFunction = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def filter_images(world: World, alter: ImageFilterFunction, rng: np.random.Generator) -> None:
    """Pass every picture that a world renders, for an operator or a policy, through `alter(image, rng)`.

    The generator that `alter` gets depends only on `rng`, the camera and the step, so a picture is the same
    however often it is rendered.
    """
    render, seed = world.render, int(rng.integers(2**32))

    def render_altered(camera: str, scale: int = 1) -> np.ndarray:
        image = render(camera, scale)
        return alter(image, np.random.default_rng([seed, zlib.crc32(camera.encode()), _step_number(world)]))

    world.render = render_altered  # type: ignore[method-assign]


def add_noise(world: World, level: int, rng: np.random.Generator) -> None:
    """Blur the pictures of every camera, and add grain to them."""
    filter_images(world, lambda image, grains: _degrade(image, level, grains), rng)


def _step_number(world: World) -> int:
    """Return a number that is the same throughout a control step, also after a restore."""
    if isinstance(world, SimWorld):
        return round(world.physics.data.time / world.physics.model.opt.timestep)
    return zlib.crc32(b"".join(rounded_bytes(each, 3) for _, each in sorted(world.save().items())))


def _degrade(image: np.ndarray, level: int, rng: np.random.Generator) -> np.ndarray:
    height_px, width_px, _ = image.shape
    pixel = width_px / _SENSOR_WIDTH_PX  # the size of one of the sensor's pixels in this image
    blur = ImageFilter.GaussianBlur(BLUR_PX[level - 1] * pixel)
    blurred = np.asarray(Image.fromarray(image).filter(blur), np.float32)
    grains = rng.standard_normal((3, round(height_px / pixel), _SENSOR_WIDTH_PX), np.float32)
    resized = (Image.fromarray(each).resize((width_px, height_px), Image.Resampling.BOX) for each in grains)
    grain = np.dstack([np.asarray(each) for each in resized])
    deviation = GRAIN[level - 1] * np.sqrt(_READ_NOISE_SHARE + (1 - _READ_NOISE_SHARE) * blurred / 128)
    return np.clip(blurred + deviation * grain + 0.5, 0, 255).astype(np.uint8)


AXIS = Axis(name="noise", change=add_noise)
