"""Read a world as its operator may: only the cameras and fields of its view, at the view's image size."""

import math
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from lib.core.camera import Camera
from lib.core.errors import EpisodeError
from lib.core.suite import Suite
from lib.core.world import DONE, World
from lib.episode.view import OBJECT_STATE, View


@dataclass(frozen=True)
class Senses:
    """All that passes from a world to its operator. A policy's inputs never come this way."""

    view: View
    world: World

    def observation(self) -> dict[str, Any]:
        """Return the fields that the operator gets."""
        view, whole = self.view, permitted_observation(self.view.suite, self.world)
        observation = {name: value for name, value in whole.items() if name in view.fields}
        if view.has("object_state"):
            observation[OBJECT_STATE] = {
                name: {key: value for key, value in state.items() if key != "size" or view.has("geometry")}
                for name, state in self.world.object_state().items()
            }
        return observation

    def feedback(self) -> str:
        """Return how the last motion went. Only the robot's own senses can tell that."""
        return self.world.feedback() if self.view.has("proprioception") else DONE

    @cached_property
    def moving_cameras(self) -> list[str]:
        """The names of the cameras whose calibration the operator gets anew in each packet."""
        return [name for name, camera in self.calibrations().items() if camera.moves]

    def calibrations(self, among: Container[str] | None = None) -> dict[str, Camera]:
        """Return, by name, each calibration that the operator gets, at the size of its images."""
        view = self.view
        names = [name for name in view.calibrated_cameras if among is None or name in among]
        cameras = {name: each for name in names if (each := self.world.camera(name))}
        if not view.ablations.image_px:
            return cameras
        width_px, height_px = view.image_size_px
        return {
            name: replace(
                each, width_px=width_px, height_px=height_px, focal_px=each.focal_px * view.image_scale
            )
            for name, each in cameras.items()
        }

    def picture(self, camera: str, scale: int = 1, rendered: np.ndarray | None = None) -> Image.Image:
        """Return a camera's picture at `scale` times the size that is sent. It is never enlarged.

        `rendered` is the world's own picture of this moment, if there already is one.
        """
        factor = math.ceil(scale * self.view.image_scale)
        image = Image.fromarray(
            self.world.render(camera, factor) if rendered is None or factor > 1 else rendered
        )
        if not self.view.ablations.image_px:
            return image
        width_px, height_px = self.view.image_size_px
        return image.resize((scale * width_px, scale * height_px), Image.Resampling.LANCZOS)

    def depth_m(self, camera: str) -> np.ndarray:
        """Return the depth at each pixel of a camera's picture. See `World.depth`."""
        depth = Image.fromarray(self.world.depth(camera, math.ceil(self.view.image_scale)).astype(np.float32))
        # An average across an object's edge would be a depth at which there is nothing.
        return np.asarray(depth.resize(self.view.image_size_px, Image.Resampling.NEAREST))


def permitted_observation(suite: Suite, world: World) -> dict[str, object]:
    """Return the world's observation. Raise EpisodeError if the suite does not declare all its fields."""
    observation = world.observe()
    if undeclared := observation.keys() - suite.fields.keys():
        raise EpisodeError(f"{suite.name} does not permit the fields {sorted(undeclared)} in a packet")
    return observation
