"""Find the true instruction of a LIBERO-PRO task whose wording or goal has been changed.

vla-eval sends the words of the task's file name, which are those of the unchanged task.
"""

import re
from pathlib import Path

from lib.core import typed
from lib.core.errors import UsageError

_SCENE_PREFIX = re.compile(r"^[A-Z_]+SCENE\d+_")  # as in KITCHEN_SCENE3_turn_on_the_stove
_LANGUAGE = re.compile(r"\(\s*:language\s([^()]+)\)")


def read_bddl_folder(given: str | Path) -> Path:
    """Return the folder that the keyword `bddl_files` names. Raise UsageError if it holds no suite."""
    folder = typed.path("bddl_files", given).expanduser().resolve()
    if not any(folder.glob("*/*.bddl")):
        raise UsageError(
            f"{folder} has no folders of .bddl files. `bddl_files` is LIBERO-PRO's libero/libero/bddl_files."
        )
    return folder


def true_instruction(folder: Path | None, suite: str, sent: str) -> str:
    """Return the instruction in the BDDL file of the task that the benchmark calls `sent`."""
    if folder is None:
        raise UsageError(
            f"On {suite}, vla-eval sends the instruction of the unchanged task. Give lib.serve "
            "bddl_files=, the path of LIBERO-PRO's libero/libero/bddl_files, so that it can read the right "
            "one."
        )
    found = set()
    for file in (file for each in folder.iterdir() if each.name == suite for file in each.glob("*.bddl")):
        if stated := _LANGUAGE.search(file.read_text(encoding="utf-8", errors="replace")):
            instruction = " ".join(stated[1].split())
            if sent in (_SCENE_PREFIX.sub("", file.stem).replace("_", " "), instruction):
                found.add((file, instruction))
    if len(found) != 1:
        raise UsageError(f"{folder / suite} must have one BDDL file for {sent!r}, and has {len(found)}.")
    return found.pop()[1]
