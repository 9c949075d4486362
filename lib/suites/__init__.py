"""The registry of suites, tasks and robots. A new suite is a folder that defines SUITE, and a line here."""

import importlib
from collections.abc import Mapping
from typing import Any

from lib.core.errors import UsageError, choose
from lib.core.suite import Robot, Suite, Task
from lib.perturbations import perturbed

MODULES = {
    "single_arm": "lib.suites.single_arm",
    "challenge": "lib.suites.challenge",
    "bimanual": "lib.suites.bimanual",
    "kitchen": "lib.suites.kitchen",
    "dexterous": "lib.suites.dexterous",
    "hanoi": "lib.suites.hanoi",
    "in_hand": "lib.suites.in_hand",
    "routes": "lib.suites.navigation.routes",
    "object_search": "lib.suites.navigation.object_search",
    "course": "lib.suites.course",
    "humanoid": "lib.suites.humanoid",
    "household": "lib.suites.household",
    "metaworld": "lib.suites.metaworld",
    "libero": "lib.suites.libero",
}
_added: dict[str, Suite] = {}
_added_tasks: set[tuple[str, str]] = set()  # by suite and name
# By suite, name and version. Every version is kept, so that runs from before an edit can still be replayed.
_added_robots: dict[tuple[str, str, str], Robot] = {}


def get_suite(name: str) -> Suite:
    """Look up a shipped suite, or one registered with `lib.add_suite`.

    Args:
        name: The suite's name, such as "single_arm".

    Returns:
        The suite, with its tasks, cameras and command interfaces.
    """
    name = choose("suite", name, [*MODULES, *_added])
    suite: Suite = _added[name] if name in _added else importlib.import_module(MODULES[name]).SUITE
    return suite


def tasks(suite: str) -> list[str]:
    """List the tasks of a suite.

    Args:
        suite: The suite's name.

    Returns:
        The names of its tasks.
    """
    return list(get_suite(suite).tasks)


def add_task(suite: str, task: Task) -> None:
    """Register your own task in this process.

    Args:
        suite: The name of the suite to add it to.
        task: The task. It replaces any task of the same name.
    """
    _check_name("task", task.name)
    (found := get_suite(suite)).tasks[task.name] = task
    _added_tasks.add((found.name, task.name))


def needs_own_code(suite: Suite, task: Task) -> bool:
    """Return whether the user made the task, its suite or its robot, so that others cannot build it."""
    shipped_robots = [each.name for each in suite.robots.shipped] if suite.robots else []
    has_own_robot = bool(suite.robot) and suite.robot not in shipped_robots
    return suite.name in _added or (suite.name, task.name) in _added_tasks or has_own_robot


def add_suite(suite: Suite) -> None:
    """Register your own suite in this process. Workers receive it with each episode.

    Args:
        suite: The suite. It replaces any that was added before under the same name.
    """
    _check_name("suite", suite.name)
    if suite.name in MODULES:
        raise UsageError(f"{suite.name!r} is the name of a shipped suite; give yours another.")
    if not suite.tasks:
        raise UsageError(f"The suite {suite.name!r} has no task.")
    for task in suite.tasks.values():
        _check_name("task", task.name)
    _added[suite.name] = suite


def add_robot(suite: str, robot: Robot) -> None:
    """Register a robot in this process, so that its runs can be replayed and `robot=` takes its name.

    Args:
        suite: The name of the suite whose tasks it does.
        robot: An instance of that suite's class of robots; see docs/robots.md.
    """
    with_robot(get_suite(suite), robot)


def with_robot(suite: Suite, robot: str | Robot | None) -> Suite:
    """Return the suite with the robot that the keyword `robot` names, and register a user's own robot."""
    if robot is None:
        return suite
    if isinstance(robot, str) and suite.robots:
        known = {each.name: each for each in suite.robots.shipped}
        known |= {name: each for (owner, name, _), each in _added_robots.items() if owner == suite.name}
        robot = known[choose("robot", robot, known)]
    changed = suite.with_robot(robot)
    if changed.robot and not isinstance(robot, str):
        key = (suite.name, changed.robot, changed.robot_version)
        _added_robots.pop(key, None)  # so that the name now means this version
        _added_robots[key] = robot
    return changed


def recorded_suite(columns: Mapping[str, Any]) -> Suite:
    """Return the suite of a recorded episode or run, with its robot and perturbation, given its columns."""
    suite = _with_recorded_robot(columns)
    return perturbed(suite, columns.get("perturbation"), columns.get("perturbation_version"))


def _with_recorded_robot(columns: Mapping[str, Any]) -> Suite:
    suite, name, version = get_suite(columns["suite"]), columns.get("robot"), columns.get("robot_version", "")
    if not name:
        return suite
    shipped = {each.name: each for each in suite.robots.shipped} if suite.robots else {}
    robot = _added_robots.get((suite.name, name, version)) or shipped.get(name)
    if robot and (changed := suite.with_robot(robot)).robot_version == version:
        return changed
    is_known = robot or any(key[:2] == (suite.name, name) for key in _added_robots)
    problem = "has changed since this run" if is_known else "is not registered in this process"
    advice = (
        "use the release that ran it" if name in shipped else "define it as it was, and call lib.add_robot"
    )
    raise UsageError(f"The robot {name!r} (version {version}) {problem}: {advice}.")


def _check_name(kind: str, name: str) -> None:
    if not (name.isidentifier() and name.islower()):
        raise UsageError(f"A {kind}'s name takes lower-case letters, digits and underscores; got {name!r}.")
