"""The `calculate` tool, which runs an operator's Python code in a sandbox.

The code has no access to files, the network or the simulator, and its time and memory are limited.
"""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lib.core.camera import Camera
from lib.core.errors import Halt, Refusal
from lib.core.interface import Interface
from lib.core.sequence import MAX_LISTED_STEPS, StepList
from lib.episode import lasting
from lib.episode.arrays import MAX_NUMBERS, RowCheck, SavedArrays
from lib.record.events import CalculationEvent, Computed

CPU_S = 2.0
WALL_S = 10.0
MEMORY_BYTES = 64 * 2**20
OUTPUT_CHARS = 2000
_IN_NUMBERS = "0123456789.e+-"  # an output is not cut among these, since half a number misleads
MAX_ARGUMENT_SIZE = 5 * MAX_NUMBERS  # room for the rows of the largest array


def shortened(text: str) -> str:
    """Return an aid's output, cut to the length that an operator is sent."""
    return text if len(text) <= OUTPUT_CHARS else f"{text[:OUTPUT_CHARS].rstrip(_IN_NUMBERS)}... (cut)"


def _ending_in_text(code: str) -> str:
    """Rewrite code so that its last expression is converted to text inside the sandbox.

    The sandbox's limits then apply to the conversion. A list that repeats one row is small in memory, but its
    text can take gigabytes.
    """
    try:
        last = ast.parse(code).body[-1]
    except (SyntaxError, ValueError, RecursionError, MemoryError, IndexError):  # the sandbox names the error
        last = None
    if not isinstance(last, ast.Expr):
        return f"{code}\nNone"
    lines = code.encode().splitlines(keepends=True)  # offsets count bytes
    start = sum(map(len, lines[: last.lineno - 1])) + last.col_offset
    assigned = (code.encode()[:start] + b"_last = " + code.encode()[start:]).decode()
    return f'{assigned}\nNone if _last is None else f"{{_last!r}}"[:{OUTPUT_CHARS + 1}]'


def _with_small_arguments(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function so that it rejects large arguments, because it runs outside the sandbox's limits."""

    def checked(*arguments: Any, **keywords: Any) -> Any:
        waiting, count = [*arguments, *keywords.values()], 0
        while waiting:
            value = waiting.pop()
            count += 1 + (len(value) if isinstance(value, str | list | tuple) else 0)
            if count > MAX_ARGUMENT_SIZE or not isinstance(value, str | list | tuple | int | float | None):
                raise ValueError(
                    f"{function.__name__} takes names, numbers and lists, of {MAX_NUMBERS} numbers at most"
                )
            if isinstance(value, list | tuple):
                waiting += value
        return function(*arguments, **keywords)

    return checked


def _step_function(listing: StepList, kind: Interface, steps: list[dict[str, Any]]) -> Callable[..., None]:
    """Return the function that adds a step of one kind to `steps`. Its parameters are the kind's fields."""
    names = [each.name for each in kind.fields]

    def add(*values: Any, **named: Any) -> None:
        if len(values) > len(names) or named.keys() & {"do", *names[: len(values)]}:
            raise TypeError(f"{kind.name} takes {', '.join(names)}, each once")
        if len(steps) == MAX_LISTED_STEPS:
            raise ValueError(f"a sequence has {MAX_LISTED_STEPS} steps at most")
        try:
            steps.append(
                listing.check_step({"do": kind.name, **dict(zip(names, values, strict=False)), **named})
            )
        except Refusal as cause:
            raise ValueError(f"in step {len(steps) + 1} ({kind.name}), {cause}") from None

    add.__name__ = kind.name
    return add


@dataclass(frozen=True)
class Calculation:
    """An operator's code, with the variables and camera calibrations that it may read."""

    code: str
    variables: Mapping[str, Any]
    cameras: Mapping[str, Camera]
    check_rows: RowCheck | None = None  # the code may save arrays only if this is given
    names: Mapping[str, str] | None = None  # source that defines earlier code's names; None if none last
    steps: StepList | None = None  # the steps that the code may call, if it is an `act`'s
    depth_m: Mapping[str, Callable[[], np.ndarray]] = field(default_factory=dict)  # maps, by camera

    def run(self) -> CalculationEvent:
        """Run the code of a `calculate`."""
        result = self.compute()
        return CalculationEvent(
            output=result.output or "No output.", arrays=result.arrays, names=result.names
        )

    def compute(self) -> Computed:
        """Run the code. The output is what it saved and printed, and then its last value or its error."""
        import pydantic_monty as monty

        printed, saved = monty.CollectString(max_bytes=2**20), SavedArrays(self.check_rows)
        steps: list[dict[str, Any]] = []
        offered: dict[str, Callable[..., Any]] = {}
        if self.cameras:
            offered |= {"project": self.project, "locate": self.locate, "triangulate": self.triangulate}
        if self.depth_m:
            offered |= {"depth_at": self.depth_at} | ({"point_at": self.point_at} if self.cameras else {})
        if self.check_rows:
            offered["save"] = saved.save
        if self.steps:
            offered |= {kind.name: _step_function(self.steps, kind, steps) for kind in self.steps.kinds}
        functions = {name: _with_small_arguments(function) for name, function in offered.items()}
        limits = monty.ResourceLimits(
            max_feed_duration_secs=CPU_S, max_memory=MEMORY_BYTES, max_total_sleep_secs=CPU_S
        )
        last, failed, names, reserved = "", False, None, {*self.variables, *offered}
        with monty.Monty(max_processes=1, request_timeout=WALL_S, execution_clock="cpu") as pool:
            try:
                with pool.checkout(limits=limits) as session:

                    def feed(code: str) -> Any:
                        return session.feed_run(code, external_lookup=functions, print_callback=printed)

                    session.feed_run("None", inputs=dict(self.variables))
                    if self.names:
                        feed(lasting.restoring_code(self.names, reserved))
                    try:
                        value = feed(_ending_in_text(self.code))
                        last = value if isinstance(value, str) else ""
                    except monty.MontyRuntimeError as error:
                        last, failed = f"Error: {error}", True
                    if self.names is not None:
                        with suppress(monty.MontyRuntimeError):  # it is still out of time or memory
                            names = lasting.read_names(self.names, self.code, reserved, feed)
            except monty.MontyError as error:
                # A signal meant for the run reaches the sandbox too, and is no result of the code.
                if isinstance(error, monty.MontyCrashedError) and re.search("SIGINT|SIGTERM", str(error)):
                    raise Halt("interrupted", "the run was stopped") from None
                last, failed = last if failed else f"Error: {error}", True
        output = shortened((saved.receipt() + printed.output + last).strip())
        return Computed(output, failed, [] if failed else steps, saved.arrays, names)

    def project(self, camera: str, point: Sequence[float]) -> list[float]:
        """Return the pixel [u, v] at which a camera sees a point, given in metres."""
        pixel: list[float] = self._camera(camera).project(point).round(1).tolist()
        return pixel

    def locate(self, camera: str, u: float, v: float, z: float = 0.0) -> list[float]:
        """Return the point, in metres, where the ray through a camera's pixel reaches the height `z`."""
        origin, ray = self._camera(camera).position_m, self._camera(camera).ray(u, v)
        if ray[2] * (z - origin[2]) <= 0:
            raise ValueError(f"that pixel of {camera} never reaches the height {z}")
        point: list[float] = (origin + ray * (z - origin[2]) / ray[2]).round(4).tolist()
        return point

    def triangulate(self, sightings: Sequence[tuple[str, float, float]]) -> list[float]:
        """Return the point, in metres, nearest to the rays through several (camera, u, v) pixels."""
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

    def depth_at(self, camera: str, u: float, v: float) -> float:
        """Return the distance, in metres along a camera's line of sight, to what it sees at a pixel."""
        if camera not in self.depth_m:
            raise ValueError(f"no camera {camera!r}; there are: {', '.join(self.depth_m)}")
        height_px, width_px = (depth_m := self.depth_m[camera]()).shape
        if not (0 <= u <= width_px and 0 <= v <= height_px):
            raise ValueError(f"the pixel must lie within the {width_px}x{height_px} image")
        found_m = float(depth_m[min(int(v), height_px - 1), min(int(u), width_px - 1)])
        if not np.isfinite(found_m):
            raise ValueError(f"{camera} sees nothing at that pixel")
        return round(found_m, 4)

    def point_at(self, camera: str, u: float, v: float) -> list[float]:
        """Return the point, in metres, of the surface that a camera sees at a pixel."""
        calibration = self._camera(camera)
        ray = calibration.ray(u, v)
        along_m = self.depth_at(camera, u, v) / (ray @ calibration.axes[2])
        point: list[float] = (calibration.position_m + along_m * ray).round(4).tolist()
        return point

    def _camera(self, name: str) -> Camera:
        if name not in self.cameras:
            raise ValueError(f"no calibrated camera {name!r}; there are: {', '.join(self.cameras)}")
        return self.cameras[name]
