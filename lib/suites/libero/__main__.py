"""Install LIBERO in an environment of its own, and export its scenes and starts. See docs/libero.md."""

import argparse
import os
import sys
from dataclasses import replace

from lib.core import typed
from lib.core.errors import UsageError
from lib.suites.libero.exported import STARTS, export_folder
from lib.suites.libero.install import export, install
from lib.suites.libero.tasks import TASKS, VARIANTS


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m lib.suites.libero", description=__doc__)
    parser.add_argument(
        "--source",
        default="makers",
        help="makers (the default), the path of a checkout of LIBERO or LIBERO-PRO, or repack",
    )
    parser.add_argument("--tasks", help="such as spatial_0,goal_7; by default all 40")
    parser.add_argument("--seeds", default=f"0-{STARTS - 1}", help="the starts, such as 0-9; by default all")
    parser.add_argument("--variants", help=f"those of LIBERO-PRO to add: {', '.join(VARIANTS)}")
    parser.add_argument("--workers", type=int, default=min(8, os.cpu_count() or 1), help="processes")
    given = parser.parse_args(arguments)

    by_name = {task.name: task for task in TASKS}
    tasks = [by_name[name] for name in typed.names("task", given.tasks, by_name)]
    variants = typed.names("variant", given.variants, VARIANTS) if given.variants else ()
    seeds = sorted({0, *typed.seeds(given.seeds)})  # a task is identified by its first start
    if max(seeds) >= STARTS:
        raise UsageError(f"LIBERO's seeds are its official starts, 0 to {STARTS - 1}; got {max(seeds)}.")
    if variants and given.source.lower() == "makers":
        raise UsageError("The makers' package has no variants. Give a checkout of LIBERO-PRO as --source.")
    tasks += [replace(task, variant=variant) for variant in variants for task in tasks]
    export(install(given.source), tasks, seeds, max(1, given.workers))
    print(f"Exported to {export_folder()}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except UsageError as error:
        sys.exit(str(error))
