"""The registry of axes of perturbation. A shipped axis is a module here that defines AXIS."""

import importlib
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from lib.core import typed
from lib.core.errors import UsageError, choose
from lib.core.perturbation import NO_PERTURBATION, Axis, DoesNotFit, PerturbedWorlds
from lib.core.suite import Suite, Task
from lib.episode.identity import task_id

__all__ = ["AXES", "Axis", "DoesNotFit", "add_axis", "perturbed"]

AXES = ("camera", "lighting", "texture", "noise", "distractors", "instruction", "disturbance")

# By name and version. Every version is kept, so that runs from before an edit can still be replayed.
_added: dict[tuple[str, str], Axis] = {}
# The suites, robots, tasks and axes for which `require_fit` has built a world.
_known_to_fit: set[tuple[str, ...]] = set()


def add_axis[Given: Axis | Callable[[Any, int, np.random.Generator], None]](axis: Given) -> Given:
    """Register your own axis of perturbation in this process. Workers receive it with each episode.

    Args:
        axis: A function `change(world, level, rng)` that alters a newly built world, at a level from 1 to 3.
            The axis takes the function's name. For other levels, pass a `lib.perturbations.Axis`.

    Returns:
        Its argument, so that it can be used as a decorator.
    """
    made = axis if isinstance(axis, Axis) else Axis(name=getattr(axis, "__name__", ""), change=axis)
    if not (made.name.isidentifier() and made.name.islower()):
        raise UsageError(f"An axis's name takes lower-case letters, digits and _ only; got {made.name!r}.")
    if made.name in (*AXES, NO_PERTURBATION):
        raise UsageError(f"The axis name {made.name!r} is taken; give yours another.")
    if not (callable(made.change) or callable(made.build)):
        raise UsageError(f"The axis {made.name!r} needs a function as `change` or as `build`.")
    key = (made.name, made.digest())
    _added.pop(key, None)  # so that the name now means this version
    _added[key] = made
    return axis


def perturbed(suite: Suite, perturbation: str | None, version: str | None = None) -> Suite:
    """Return a suite whose `make_world(task, seed)` builds each case under a perturbation.

    Args:
        suite: The suite, with the robot that it is to have.
        perturbation: An axis and a level, such as "camera:2". With "none", the suite is returned as it is.
        version: For a replay, the `perturbation_version` that was recorded.
    """
    if not isinstance(suite, Suite):
        raise UsageError(f"perturbed takes a suite, as lib.get_suite returns it; got {suite!r}.")
    if typed.is_blank(perturbation):
        return suite
    if suite.perturbation != NO_PERTURBATION:
        raise UsageError(f"The suite is under {suite.perturbation} already, and takes one perturbation.")
    text = typed.text("perturbation", perturbation)
    if re.search(r"[,;+]", text):
        raise UsageError(f"A run takes one perturbation; got {text!r}. For several, use lib.sweep.")
    name, colon, typed_level = text.partition(":")
    axis = _find_axis(suite, name, version)
    if not colon and axis.levels > 1:
        raise UsageError(f"Give a level too: from '{axis.name}:1' to '{axis.name}:{axis.levels}'.")
    level = typed.whole(f"The level of {axis.name}", typed_level if colon else 1, 1, axis.levels)
    return replace(
        suite,
        make_world=PerturbedWorlds(suite.make_world, axis, level),
        perturbation=f"{axis.name}:{level}",
        perturbation_version=axis.digest(),
        original=suite.original or suite,
    )


def has_own_axis(suite: Suite) -> bool:
    """Return whether a suite is under an axis that the user made, so that others cannot build its worlds."""
    return (suite.perturbation.partition(":")[0], suite.perturbation_version) in _added


def require_fit(suite: Suite, tasks: Iterable[Task], seed: int) -> None:
    """Build each task once under the suite's perturbation, and raise UsageError if it does not fit one."""
    if not isinstance(suite.make_world, PerturbedWorlds):
        return
    name, reasons = suite.make_world.axis.name, dict[str, str]()
    tasks = list(tasks)
    for task in tasks:
        key = (suite.name, suite.robot_version, task_id(suite, task), name, suite.perturbation_version)
        try:
            if task.runs_elsewhere:
                raise DoesNotFit("another program builds its worlds")
            if key not in _known_to_fit:
                suite.make_world(task, seed)
                _known_to_fit.add(key)
        except DoesNotFit as reason:
            reasons[task.name] = str(reason)
    if reasons:
        which = f"{', '.join(reasons)} of {suite.name}" if len(reasons) < len(suite.tasks) else suite.name
        advice = " Choose other `tasks`." * (len(reasons) < len(tasks))
        raise DoesNotFit(f"The axis {name!r} does not fit {which}: {next(iter(reasons.values()))}.{advice}")


def _find_axis(suite: Suite, name: str, version: str | None) -> Axis:
    """Return the axis of a name: the suite's own, or else the user's, or else the shipped one."""
    own = {each.name: each for each in (*_added.values(), *suite.axes)}
    if version and name not in (*AXES, *own):
        raise UsageError(f"This run has the axis {name!r}: define it again with lib.add_axis.")
    name = choose("axis of perturbation", name, [*AXES, *own])
    axis = _added.get((name, version or "")) or own.get(name)
    axis = axis or importlib.import_module(f"lib.perturbations.{name}").AXIS
    if version and axis.digest() != version:
        is_users = any(key[0] == name for key in _added)
        advice = "define it as it was, with lib.add_axis" if is_users else "use the release that ran it"
        raise UsageError(f"The axis {name!r} has changed since this run (version {version}): {advice}.")
    return axis
