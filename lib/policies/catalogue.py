"""The policies that come with the package."""

import functools
from collections.abc import Callable

from lib.core.errors import choose
from lib.core.policy import Policy
from lib.policies.chunk_policy import ChunkPolicy
from lib.policies.detector import Detector
from lib.policies.pixel_policy import PIXELS, PixelPolicy, detector_path
from lib.policies.weights_file import WEIGHTS_DIR

SUITES_WITH_DETECTOR = ("single_arm", "bimanual", "kitchen", "dexterous", "hanoi")


@functools.cache
def shipped(name: str) -> ChunkPolicy | PixelPolicy:
    """Load a shipped policy, such as "single_arm_pixels", or "single_arm", which is told the state."""
    controller = ChunkPolicy.load(WEIGHTS_DIR / f"{name.removesuffix(PIXELS)}.npz")
    if not name.endswith(PIXELS):
        return controller
    return PixelPolicy(controller, shipped_detector(controller.card.training["suite"]))


@functools.cache
def shipped_detector(suite: str) -> Detector:
    """Load the detector that a suite's policies share."""
    name = choose("suite with a detector", suite, SUITES_WITH_DETECTOR)
    return Detector.load(detector_path(WEIGHTS_DIR / f"{name}.npz"))


def from_pixels_and_state(*controllers: str) -> dict[str, Callable[[], Policy]]:
    """Return a suite's `policies`: each controller fed from pixels, and then each fed with state."""
    names = [name + PIXELS for name in controllers] + list(controllers)
    return {name: functools.partial(shipped, name) for name in names}
