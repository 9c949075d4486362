"""The detector's network, which finds objects in one picture. It is written once for NumPy and for JAX.

A convolutional trunk makes a heat map for each label, as in CenterNet (arXiv:1904.07850). At each peak, a
small dense network reads where the object's centre is, its traits, and how uncertain each of those is.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

from lib.core.camera import Camera
from lib.policies.layers import Layers, random_layers
from lib.policies.objects import PAIRS, Array, turned

PATCH_PX = 4  # the network's input has a cell for each square of this size
CELL_PX = 8  # and its heat maps for each square of this size
LUMA = PATCH_PX**2  # an input cell has this many values of brightness, and then its colours
# The first outputs locate an object's centre: its pixel (u, v) in cells, the logarithm of its distance from
# the camera in m, and its height in m. The traits follow.
GEOMETRY = 4
_GEOMETRY_UNITS = np.array([1, 1, 0.5, 0.1], np.float32)

_STEM, _FINE, _MIDDLE, _COARSE, _HEAT, _HEAD = 28, 40, 80, 104, 48, 256  # the widths of the layers
_COARSE_LAYERS = 3
_POSE = 11  # the numbers that describe a camera and one of its rays
_NO_OBJECT_LOGIT = -7.0


class Cameras(NamedTuple):
    """The calibration of a batch of pictures."""

    position_m: Array  # (pictures, 3)
    axes: Array  # (pictures, 3, 3)
    focal_px: Array  # (pictures,)
    centre_px: Array  # (pictures, 2)

    @classmethod
    def of(cls, cameras: list[Camera]) -> "Cameras":
        rows = [(c.position_m, c.axes, c.focal_px, (c.width_px / 2, c.height_px / 2)) for c in cameras]
        return cls(*(np.array(column, np.float32) for column in zip(*rows, strict=True)))


class Maps(NamedTuple):
    """The trunk's features at three resolutions, each as (pictures, rows, columns, width)."""

    fine: Array
    middle: Array
    coarse: Array


def to_patches(image: np.ndarray) -> np.ndarray:
    """Convert an RGB picture to the network's input: (rows, columns, 24) bytes.

    As in a JPEG, colour has half the resolution of brightness. The picture is padded to whole middle cells.
    """
    height, width = (-(-size // (2 * CELL_PX)) * 2 * CELL_PX for size in image.shape[:2])
    picture = Image.fromarray(image).crop((0, 0, width, height))
    _, blue, red = picture.reduce(2).convert("YCbCr").split()
    # A row of a cell is moved as one number, which is several times faster than byte by byte.
    planes = ((picture.convert("L"), np.uint32), (blue, np.uint16), (red, np.uint16))
    shape = (height // PATCH_PX, -1, width // PATCH_PX)
    by_cell = (np.asarray(plane).view(row).reshape(shape) for plane, row in planes)
    return np.concatenate([each.swapaxes(1, 2).copy().view(np.uint8) for each in by_cell], axis=-1)


def _fold(x: Array) -> Array:
    """Join each square of four cells into one cell that has all their values."""
    count, rows, columns, width = x.shape
    squares = x.reshape(count, rows // 2, 2, columns // 2, 2 * width)
    return squares.swapaxes(2, 3).reshape(count, rows // 2, columns // 2, -1)


def _unfold(x: Array) -> Array:
    """Split each cell into a square of four, which share out its values."""
    count, rows, columns, _ = x.shape
    return x.reshape(count, rows, columns, 2, -1).swapaxes(2, 3).reshape(count, 2 * rows, 2 * columns, -1)


def initial_weights(labels: int, outputs: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return the initial values of the trainable weights. The network also needs "usual": see `describe`."""
    residual = {"fine": _FINE, "middle": _MIDDLE, "merged": _MIDDLE}
    residual |= {f"coarse{layer}": _COARSE for layer in range(_COARSE_LAYERS)}
    shapes = {name: (9 * width, width) for name, width in residual.items()} | {
        "stem": (LUMA * 3 // 2, _STEM),
        "to_fine": (4 * _STEM, _FINE),
        "to_middle": (4 * _FINE, _MIDDLE),
        "to_coarse": (4 * _MIDDLE, _COARSE),
        "pose": (_POSE, _COARSE),
        "whole": (2 * _COARSE, _COARSE),
        "from_coarse": (_COARSE, 4 * _MIDDLE),
        "from_middle": (_MIDDLE, 4 * _FINE),
        "heat1": (_FINE, _HEAT),
        "heat": (_HEAT, labels),
        "label": (labels, 2 * _HEAD),
        "read": (9 * _FINE + _MIDDLE + _COARSE, _HEAD),
        "read_pose": (_POSE, _HEAD),
        "read2": (_HEAD, _HEAD),
        "read3": (_HEAD, _HEAD),
        "out": (_HEAD, 2 * outputs),
    }
    gains = dict.fromkeys((*residual, "whole", "from_coarse", "from_middle"), 0.5)
    weights = random_layers(shapes, gains | {"heat": 0.1, "out": 0.05, "label": labels**0.5 / 4}, rng)
    weights["heat.bias"] += _NO_OBJECT_LOGIT
    return weights


class Vision(Layers):
    """The detector's forward pass."""

    def convolve(self, name: str, x: Array) -> Array:
        """Apply a 3 x 3 convolution. Training replaces this with JAX's own, which is faster there."""
        padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))
        return self.dense(name, np.moveaxis(windows, 3, -1).reshape(*x.shape[:3], -1))

    def trunk(self, patches: Array, cameras: Cameras) -> Maps:
        """Compute the features of pictures from `to_patches`, given as floats."""
        xp, dense = self.xp, self.dense
        stem = self.relu(dense("stem", (patches - 128) * (1 / 48)))
        fine = self._residual("fine", dense("to_fine", _fold(stem)))
        middle = self._residual("middle", dense("to_middle", _fold(self.relu(fine))))
        count, rows, columns, _ = middle.shape
        even = xp.pad(self.relu(middle), ((0, 0), (0, rows % 2), (0, columns % 2), (0, 0)))
        coarse = dense("to_coarse", _fold(even))
        v, u = xp.indices(coarse.shape[1:3]).reshape(2, 1, -1)
        pose = self._pose(cameras, (xp.stack([u, v], axis=-1) + 0.5) * 4 * CELL_PX).astype(coarse.dtype)
        coarse = self._residual("coarse0", coarse + dense("pose", pose).reshape(coarse.shape))
        cells = self.relu(coarse).reshape(count, -1, _COARSE)
        whole = xp.concatenate([cells.mean(axis=1), cells.max(axis=1) / 2], axis=-1)
        coarse = coarse + dense("whole", whole)[:, None, None]
        for layer in range(1, _COARSE_LAYERS):
            coarse = self._residual(f"coarse{layer}", coarse)
        coarse = self.relu(self.normalise(coarse))
        middle = self._residual("merged", middle + _unfold(dense("from_coarse", coarse))[:, :rows, :columns])
        middle = self.relu(self.normalise(middle))
        return Maps(self.relu(fine + _unfold(dense("from_middle", middle))), middle, coarse)

    def heat(self, maps: Maps) -> Array:
        """For each cell and label, return the logit that such an object's centre is there."""
        return self.dense("heat", self.relu(self.dense("heat1", maps.fine)))

    def describe(self, maps: Maps, cameras: Cameras, cells: Array, labels: Array) -> tuple[Array, Array]:
        """Return the geometry and traits of objects, and the logarithm of each number's mean error.

        `cells` is (pictures, objects, 2), as column and row, and `labels` is (pictures, objects). The weight
        "usual" holds each label's typical outputs, so that the network need only give the difference.
        """
        xp, dense, weights = self.xp, self.dense, self.weights
        pictures, u, v = xp.arange(len(cells))[:, None], cells[..., 0], cells[..., 1]
        fine = xp.pad(maps.fine, ((0, 0), (1, 1), (1, 1), (0, 0)))
        down, across = np.indices((3, 3)).reshape(2, -1)
        around = fine[pictures[..., None], v[..., None] + down, u[..., None] + across]
        parts = [
            around.reshape(*labels.shape, -1),
            maps.middle[pictures, v // 2, u // 2],
            maps.coarse[pictures, v // 4, u // 4],
        ]
        gain, shift = xp.split(weights["label.matrix"][labels], 2, axis=-1)
        hidden = dense("read", xp.concatenate(parts, axis=-1).astype(xp.float32)) * (1 + gain) + shift
        hidden = self.activate(hidden + dense("read_pose", self._pose(cameras, (cells + 0.5) * CELL_PX)))
        for name in ("read2", "read3"):
            hidden = hidden + self.activate(dense(name, hidden))
        change, log_error = xp.split(dense("out", hidden), 2, axis=-1)
        usual = weights["usual"][labels]
        geometry = usual[..., :GEOMETRY] + change[..., :GEOMETRY] * _GEOMETRY_UNITS
        # Directions are read relative to the camera's heading, so a wrist camera learns each view only once.
        traits = (
            turned(xp, change[..., GEOMETRY:], self._heading_rad(cameras)[:, None]) + usual[..., GEOMETRY:]
        )
        values = xp.concatenate([cells + 0.5 + geometry[..., :2], geometry[..., 2:], traits], axis=-1)
        return values, log_error - 2

    def rays(self, cameras: Cameras, pixels: Array) -> Array:
        """Return the unit vector through each pixel. `pixels` is (pictures, points, 2)."""
        across = (pixels - cameras.centre_px[:, None]) / cameras.focal_px[:, None, None]
        rays = across @ cameras.axes[:, :2] + cameras.axes[:, None, 2]
        return rays / self.xp.linalg.norm(rays, axis=-1, keepdims=True)

    def _pose(self, cameras: Cameras, pixels: Array) -> Array:
        xp, rays, heading_rad = self.xp, self.rays(cameras, pixels), self._heading_rad(cameras)[:, None]
        parts = [3 * cameras.position_m, cameras.axes[..., 2], xp.cos(heading_rad), xp.sin(heading_rad)]
        camera = xp.broadcast_to(xp.concatenate(parts, axis=-1)[:, None], (*rays.shape[:2], _POSE - 3))
        return xp.concatenate([camera, 2 * rays], axis=-1).astype(xp.float32)

    def _heading_rad(self, cameras: Cameras) -> Array:
        """The yaw of each camera. It stays defined whether the camera looks level or straight down."""
        right, down, forward = (cameras.axes[:, row] for row in range(3))
        ahead = forward - down
        return self.xp.arctan2(ahead[:, 1] + right[:, 0], ahead[:, 0] - right[:, 1])

    def _residual(self, name: str, x: Array) -> Array:
        return x + self.convolve(name, self.relu(x))

    def relu(self, x: Array) -> Array:
        return x.clip(0, np.inf)  # in NumPy this is three times as fast as `maximum`


def usual_outputs(geometry_and_traits: np.ndarray) -> np.ndarray:
    """Return a label's row of the weight "usual", from examples of its outputs."""
    usual: np.ndarray = np.median(geometry_and_traits, axis=0)
    usual[:2] = usual[GEOMETRY : GEOMETRY + PAIRS] = 0
    return usual
