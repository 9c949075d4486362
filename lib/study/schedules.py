"""`lib.develop`: run several attempts in order, and revise the guidance between them."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from itertools import batched
from typing import Any, Unpack

import pandas as pd

from lib.core import typed
from lib.core.errors import UsageError, choose
from lib.guidance.documents import DOCUMENTS, Guidance
from lib.record.folder import RunFolder, attempt_path
from lib.record.table import load, write_csv
from lib.study.config import RunConfig, shows_keywords
from lib.study.design import Design
from lib.study.reflection import Reviser, dossier, reflect
from lib.study.run import run
from lib.study.validation import read_design

MAX_ATTEMPTS = 99


@shows_keywords
def develop(
    *,
    schedule: str = "sequence",
    attempts: int | None = None,
    reviser: Reviser | None = None,
    changes: Mapping[int, Mapping[str, Any]] | None = None,
    **keywords: Unpack[RunConfig],
) -> pd.DataFrame:
    """Run a series of attempts with the guidance revised between them, or continue such a series.

    It needs `out` and `guidance`. `max_usd` caps all the attempts and reflections together.

    Args:
        schedule: With "sequence", each attempt runs every case and is given summaries of the earlier
            attempts. With "pairs", each attempt runs the next two seeds.
        attempts: How many attempts a sequence has; by default 5.
        reviser: A `lib.Reviser` that revises the guidance instead of the model.
        changes: Keywords to override in single attempts, keyed by the attempt's number from 1.

    Returns:
        The episode table of all the attempts.
    """
    design = read_design(keywords)
    if not design.guidance or design.guidance.freeze_record or not design.given["out"]:
        raise UsageError("develop needs `out`, and a `guidance` folder that is not frozen.")
    schedule, root = choose("schedule", schedule, ("sequence", "pairs")), design.folder.path
    if (root / "run.json").exists():
        raise UsageError(f"{root} holds a single run. Choose another `out` for a schedule.")
    plans: list[dict[str, Any]] = [
        {**keywords, "seeds": seeds} for seeds in _seeds(design, schedule, attempts)
    ]
    for number, change in (changes or {}).items():
        if fixed := {"out", "guidance", "max_usd"} & change.keys():
            raise UsageError(f"{min(fixed)} applies to the whole schedule, so `changes` cannot name it.")
        read_design(
            plans[index := typed.whole("an attempt in changes", number, 1, len(plans)) - 1] | dict(change)
        )
        plans[index] |= change

    summaries: tuple[str, ...] = ()
    for number, plan in enumerate(plans, 1):
        out = attempt_path(root, number)
        guidance = _guidance(read_design(plan | {"out": out}), number, summaries)
        study: dict[str, Any] = {**plan, "out": out, "guidance": guidance}
        run(**study)
        if number == len(plans):
            break
        if not all(journal.has_ended() for journal in RunFolder(out).original_journals()):
            print(
                f"Attempt {number} has not ended, so no later one began. The same call continues it.",
                file=sys.stderr,
            )
            break
        # The next attempt has already started, so a revision could not reach it.
        if (attempt_path(root, number + 1) / "run.json").exists():
            continue
        if reviser or design.endpoint:
            model_keywords = {name: value for name, value in plan.items() if name not in ("out", "guidance")}
            summary = reflect(out, design.guidance.folder, reviser=reviser, **model_keywords)
        else:
            summary = dossier(out).summary
        summaries = (*guidance.summaries, summary) if schedule == "sequence" else ()
    table = load(root)
    write_csv(table, root / "episodes.csv")
    table.attrs["out"] = str(root)
    return table


def _seeds(design: Design, schedule: str, attempts: int | None) -> list[list[int]]:
    if schedule == "sequence":
        return [list(design.seeds)] * typed.whole(
            "attempts", 5 if attempts is None else attempts, 1, MAX_ATTEMPTS
        )
    if attempts is not None or len(design.seeds) % 2 or len(design.seeds) > 2 * MAX_ATTEMPTS:
        raise UsageError(f"pairs takes an even number of seeds, up to {2 * MAX_ATTEMPTS}, and no `attempts`.")
    return [list(pair) for pair in batched(design.seeds, 2)]


def _guidance(design: Design, attempt: int, summaries: tuple[str, ...]) -> Guidance:
    """Return the guidance for an attempt. One that has already started keeps what it started with."""
    assert design.guidance
    folder = design.folder
    begun = folder.manifest().get("guidance", {}) if (folder.path / "run.json").exists() else {}
    texts = {name: begun[name] for name in DOCUMENTS if name in begun}
    return replace(
        design.guidance, **texts, attempt=attempt, summaries=tuple(begun.get("summaries", summaries))
    )
