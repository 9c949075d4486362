"""The registry. A new domain is a folder that defines SUITE, and a line here."""

import importlib

from lib.core.errors import UsageError, choose
from lib.core.suite import Suite, Task

MODULES = {
    "single_arm": "lib.suites.single_arm",
}


def get_suite(name: str) -> Suite:
    suite: Suite = importlib.import_module(MODULES[choose("suite", name, MODULES)]).SUITE
    return suite


def tasks(suite: str) -> list[str]:
    """The names of a suite's tasks."""
    return list(get_suite(suite).tasks)


def add_task(suite: str, task: Task) -> None:
    """Register a task in this process, or replace one of the same name."""
    if not (task.name.isidentifier() and task.name.islower()):
        raise UsageError(
            f"A task's name takes lower-case letters, digits and underscores; got {task.name!r}."
        )
    get_suite(suite).tasks[task.name] = task
