"""Helpers for the first and last cells of a study notebook."""

import ast
import os
import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lib.core.errors import RunError, UsageError, choose
from lib.episode.operators import Operator
from lib.study.config import KEYWORDS, ModelKeywords, declared

if TYPE_CHECKING:
    import pandas as pd

INJECTED = "# Parameters\n"  # how papermill opens the cell that it adds


def parameters(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Collect the keywords of `lib.run` from a notebook's variables. Call it after the parameters cell.

    It raises UsageError for a misspelt papermill parameter. It also changes directory from notebooks/ to the
    repository, so that relative paths mean the same in JupyterLab and papermill. If the environment variable
    ASTRA_SCRATCH is set, it changes to that folder instead.

    Args:
        namespace: The notebook's `globals()`.

    Returns:
        The keywords that the notebook sets.
    """
    cells, keywords = (
        list(namespace.get("In", ())),
        {name: namespace[name] for name in KEYWORDS if name in namespace},
    )
    for original, injected in pairwise(cells):
        if injected.startswith(INJECTED):
            known = (*_assigned(original), *KEYWORDS)
            if "tasks" in keywords and _changes_suite_alone(original, injected):
                keywords["tasks"] = None  # the notebook's default tasks belong to the other suite
            for name in _assigned(injected):
                if name not in known:
                    raise UsageError(
                        f"Unknown parameter {name!r}. Did you mean {choose('parameter', name, known)!r}?"
                    )
    # A user's own operator takes no model keywords, so drop those that are still at their defaults.
    if isinstance(keywords.get("operator"), Operator):
        defaults = {name: keyword.default for name, keyword in declared(ModelKeywords).items()}
        keywords = {
            name: value for name, value in keywords.items() if name not in defaults or value != defaults[name]
        }
    if scratch := os.environ.get("ASTRA_SCRATCH"):
        os.chdir(scratch)
    else:
        os.chdir(working_folder())
    return keywords


def working_folder() -> Path:
    """Return where a notebook's relative paths start: for one in notebooks/, at the repository."""
    here = Path.cwd()
    return here.parent if here.name == "notebooks" and (here.parent / "environment.yml").exists() else here


def require_scored(table: "pd.DataFrame") -> None:
    """Raise RunError if any episode has no outcome, so that an unattended notebook fails visibly.

    Args:
        table: An episode table. Branches that a person made are ignored.
    """
    table = table[table["branch"] == ""]  # a person may leave a branch unfinished
    unscored = table[table["success"].isna()]
    if len(unscored):
        causes = unscored.groupby("end")["cause"].agg(["size", "first"])
        lines = [f"{size} {end}, such as: {cause}" for end, size, cause in causes.itertuples()]
        scored = f"{len(table) - len(unscored)} of {len(table)} episodes are scored."
        advice = "Repeat the call that ran them to continue them. Only a permanent error is not retried."
        raise RunError("\n".join([scored, *lines, advice]))


def _changes_suite_alone(declared: str, injected: str) -> bool:
    before, after = (
        re.findall(r"""^suite = ["'](.*?)["']""", cell.casefold(), re.M) for cell in (declared, injected)
    )
    return bool(after) and after != before and "tasks" not in _assigned(injected)


def _assigned(cell: str) -> list[str]:
    nodes = ast.walk(ast.parse(cell))
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
