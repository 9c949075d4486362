"""Scripted experts: operators and teachers that read the simulator's hidden state. See docs/experts.md."""

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from lib.core.errors import UsageError, choose
from lib.core.suite import Script, Suite
from lib.experts.expert import Expert, Lesson, Teacher, Verdict

__all__ = [
    "Expert",
    "Lesson",
    "Teacher",
    "Verdict",
    "reference_for",
    "scripts_for",
    "steering_for",
    "teacher_for",
]

# Each suite's module here. It defines `reference`, and `OTHER_SCRIPTS` if the suite has more scripts.
_MODULES = {
    "single_arm": "single_arm",
    "challenge": "challenge",
    "bimanual": "bimanual",
    "kitchen": "kitchen",
    "dexterous": "dexterous",
    "hanoi": "dexterous",
    "in_hand": "in_hand",
    "routes": "navigation",
    "object_search": "navigation",
    "course": "course",
    "humanoid": "humanoid",
    "household": "household",
    "metaworld": "metaworld",
    "libero": "libero",
}
# The suites whose module also defines `teach`.
_WITH_TEACHER = ("single_arm", "bimanual", "kitchen", "dexterous", "hanoi", "metaworld")


def scripts_for(suite: Suite) -> dict[str, Script]:
    """A suite's scripted operators by name, "reference" among them if it has one.

    A renamed copy of a shipped suite keeps that suite's scripts. A suite's own declarations take precedence.
    """
    scripts: dict[str, Script] = {}
    if module := _module_for(suite):
        scripts = {"reference": module.reference, **getattr(module, "OTHER_SCRIPTS", {})}
    if suite.reference:
        scripts["reference"] = suite.reference
    return scripts | dict(suite.scripts)


def reference_for(suite: Suite) -> Script:
    """The script that solves a suite's tasks. Raises UsageError if the suite has none."""
    if reference := scripts_for(suite).get("reference"):
        return reference
    raise UsageError(
        f"The suite {suite.name!r} has no reference script: give it one, or name another operator."
    )


def teacher_for(suite: str) -> Teacher:
    """The source of demonstrations for the suite of this name. Raises UsageError if it has none."""
    name = _MODULES[choose("suite with a teacher", suite, _WITH_TEACHER)]
    teach: Teacher = importlib.import_module(f"lib.experts.{name}").teach
    return teach


def steering_for(suite: Suite, name: str) -> Callable[..., Any] | None:
    """A suite's function that helps a person steer, "walking_rows" or "commands_towards", if it has one.

    Unlike a script, it is given only the packet.
    """
    return getattr(_module_for(suite), name, None)


def _module_for(suite: Suite) -> ModuleType | None:
    make_world = (suite.original or suite).make_world
    world_package = getattr(make_world, "func", make_world).__module__.removeprefix("lib.suites.")
    name = _MODULES.get(suite.name, world_package.partition(".")[0])
    return importlib.import_module(f"lib.experts.{name}") if name in _MODULES.values() else None
