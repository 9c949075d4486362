"""Run Gymnasium environments as suites. docs/outside-benchmarks.md shows how to add one."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from lib.core.errors import UsageError
from lib.core.fields import Integer, Vector
from lib.core.interface import Call, Interface
from lib.core.packet import Packet
from lib.core.suite import Suite
from lib.suites.gym.world import GymTask, GymWorld, MujocoWorld, View

__all__ = ["GymTask", "GymWorld", "MujocoWorld", "View", "gym_suite"]


def _no_reference(world: GymWorld, packet: Packet) -> Call:
    raise UsageError("This suite has no reference script: give it one, or name another operator.")


def gym_suite(
    *,
    name: str,
    world: type[GymWorld],
    tasks: Iterable[GymTask],
    control_hz: float,
    description: str,
    fields: Mapping[str, str],
    action_axes: tuple[str, ...],
    max_steps: int = 10,
    reference: Callable[[Any, Packet], Call] = _no_reference,
) -> Suite:
    """Return a suite whose `act` tool applies one `action` for 1 to `max_steps` steps.

    `world` is your subclass of GymWorld or MujocoWorld, and `control_hz` its steps per second. `description`
    tells the operator about the robot and its frame, `fields` explains each entry of `observe`, and
    `action_axes` names each number of an action. `reference`, if given, is a script that is called with the
    world and the packet.
    """
    declared = list(tasks)
    if not world.cameras:
        raise UsageError(f"{world.__name__} needs at least one of `views`.")
    for task in declared:
        if (size := len(world(task, 0).action)) != len(action_axes):
            raise UsageError(
                f"{task.env_id} takes {size} numbers a step; action_axes has {len(action_axes)}."
            )
    interface = Interface(
        "action",
        "Apply one action for some steps. Null keeps the last one.",
        (
            Vector("action", f"[{', '.join(action_axes)}]", action_axes, 0.1, nullable=True),
            Integer("steps", "Control steps that it lasts", 1, max_steps),
        ),
    )
    return Suite(
        name=name,
        tasks={task.name: task for task in declared},
        make_world=world,
        control_hz=control_hz,
        description=description,
        fields=fields,
        cameras=world.cameras,
        calibrated=world.camera is not GymWorld.camera,
        image_size_px=world.image_size_px,
        conditions=("direct",),
        interfaces={"direct": (interface,)},
        reference=reference,
        rewinds=False,
    )
