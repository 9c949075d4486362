"""`calculate`: an operator's Python, run with no files, network or simulator, under time and memory caps."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lib.core.camera import Camera
from lib.core.errors import Halt

CPU_S = 2.0
WALL_S = 10.0
MEMORY_BYTES = 64 * 2**20
OUTPUT_CHARS = 2000


@dataclass(frozen=True)
class Calculation:
    """Code, and the parts of the packet that it may read."""

    code: str
    variables: Mapping[str, Any]
    cameras: Mapping[str, Camera]

    def run(self) -> str:
        """What the code printed, then its last value or its error."""
        import pydantic_monty as monty

        printed = monty.CollectString(max_bytes=2**20)
        geometry = {"project": self.project, "locate": self.locate, "triangulate": self.triangulate}
        limits = monty.ResourceLimits(
            max_feed_duration_secs=CPU_S, max_memory=MEMORY_BYTES, max_total_sleep_secs=CPU_S
        )
        with monty.Monty(max_processes=1, request_timeout=WALL_S, execution_clock="cpu") as pool:
            try:
                with pool.checkout(limits=limits) as session:
                    value = session.feed_run(
                        self.code,
                        inputs=dict(self.variables),
                        external_lookup=geometry,
                        print_callback=printed,
                    )
                last = "" if value is None else repr(value)
            except (monty.MontyError, ValueError) as error:  # repr refuses a huge integer
                # A signal meant for the run reaches the sandbox too, and is no result of the code.
                if isinstance(error, monty.MontyCrashedError) and re.search("SIGINT|SIGTERM", str(error)):
                    raise Halt("interrupted", "the run was stopped") from None
                last = f"Error: {error}"
        output = (printed.output + last).strip() or "No output."
        return output if len(output) <= OUTPUT_CHARS else f"{output[:OUTPUT_CHARS]}... (cut)"

    def project(self, camera: str, point: Sequence[float]) -> list[float]:
        pixel: list[float] = self._camera(camera).project(point).round(1).tolist()
        return pixel

    def locate(self, camera: str, u: float, v: float, z: float = 0.0) -> list[float]:
        origin, ray = self._camera(camera).position_m, self._camera(camera).ray(u, v)
        if ray[2] * (z - origin[2]) <= 0:
            raise ValueError(f"that pixel of {camera} never reaches the height {z}")
        point: list[float] = (origin + ray * (z - origin[2]) / ray[2]).round(4).tolist()
        return point

    def triangulate(self, sightings: Sequence[tuple[str, float, float]]) -> list[float]:
        """The point nearest to all the rays."""
        if not 2 <= len(sightings) <= len(self.cameras) or len({each[0] for each in sightings}) < 2:
            raise ValueError("give one pixel from each of two or more cameras")
        normal, offset = np.zeros((3, 3)), np.zeros(3)
        for camera, u, v in sightings:
            ray = self._camera(camera).ray(u, v)
            across = np.eye(3) - np.outer(ray, ray)
            normal += across
            offset += across @ self._camera(camera).position_m
        point: list[float] = np.linalg.solve(normal, offset).round(4).tolist()
        return point

    def _camera(self, name: str) -> Camera:
        if name not in self.cameras:
            raise ValueError(f"no calibrated camera {name!r}; there are: {', '.join(self.cameras)}")
        return self.cameras[name]
