"""Freeze guidance for evaluation, and test it on new seeds (transfer) and on earlier cases (retention)."""

import json
from collections.abc import Mapping
from itertools import count, islice
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from lib.core import typed
from lib.core.errors import UsageError
from lib.core.version import current_release
from lib.guidance import history
from lib.guidance.documents import DOCUMENTS, FROZEN_FILE, read_freeze_record, read_guidance
from lib.record.storage import write_atomically
from lib.study.config import RunConfig, UnguidedConfig, shows_keywords
from lib.study.run import CASE, run
from lib.study.validation import read_design

TRANSFER_SEEDS = 5


@shows_keywords
def freeze(to: str | Path, *, transfer_seeds: Any = None, **keywords: Unpack[RunConfig]) -> Path:
    """Copy the guidance into a folder that can no longer be revised, for evaluation.

    Give the run's keywords, including `guidance`. The prompts, tools, tasks and policy are hashed, and a
    later run with the frozen guidance is refused if they have changed.

    Args:
        to: The new folder.
        transfer_seeds: The seeds for `lib.transfer`, chosen now so that results cannot influence them. By
            default they are the first five that development did not use.

    Returns:
        The path of the frozen folder.
    """
    design, target = read_design(keywords), Path(to).expanduser().resolve()
    if not (guidance := design.guidance) or guidance.freeze_record:
        raise UsageError("freeze needs a `guidance` folder that is not frozen already.")
    uses = [
        use for use in history.events(guidance.folder, history.UseEvent) if use.suite == design.suite.name
    ]
    cases = [case for use in uses for case in use.cases]
    used = sorted({case["seed"] for case in cases})
    unused = islice((seed for seed in count() if seed not in used), TRANSFER_SEEDS)
    seeds = list(unused if transfer_seeds is None else typed.seeds(transfer_seeds))
    if reused := [seed for seed in seeds if seed in used]:
        raise UsageError(f"Development used seed {reused[0]}, so it cannot test transfer.")
    # Freezing again into the same folder must write the same files, even from a later commit.
    earlier = read_freeze_record(target / FROZEN_FILE) or {}
    freeze_record = {
        "written_by": earlier.get("written_by", current_release()),
        "suite": design.suite.name,
        "tasks": [task.name for task in design.tasks],
        "conditions": list(design.conditions),
        "hashes": design.hashes(),
        "development_seeds": used,
        "transfer_seeds": seeds,
        "passed": sorted(
            {(case["task"], case["condition"], case["seed"]) for case in cases if case.get("passed")}
        ),
    }
    files = {f"{name}.md": f"{getattr(guidance, name)}\n" for name in DOCUMENTS}
    files = {
        FROZEN_FILE: json.dumps(freeze_record, indent=1)
    } | files  # the freeze record is written first, so a partial copy never looks unfrozen
    held = {path.name: path.read_bytes() for path in target.glob("*") if path.is_file()}
    is_foreign = target.is_file() or (any(target.glob("*")) and FROZEN_FILE not in held)
    if is_foreign or any(files.get(name, "").encode() != content for name, content in held.items()):
        raise UsageError(f"{target} already holds other files. Freeze into a new folder.")
    target.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        write_atomically(target / name, text.encode())
    return target


@shows_keywords
def transfer(guidance: str | Path, **keywords: Unpack[UnguidedConfig]) -> pd.DataFrame:
    """Evaluate frozen guidance on the unused seeds that were set aside when it was frozen.

    Args:
        guidance: A folder made by `lib.freeze`.

    Returns:
        The episode table for those seeds.
    """
    freeze_record = _freeze_record(guidance, keywords, ("seeds",))
    study: dict[str, Any] = {name: freeze_record[name] for name in ("suite", "tasks", "conditions")} | dict(
        keywords
    )
    table = run(**study, guidance=guidance, seeds=freeze_record["transfer_seeds"])
    return table[table["seed"].isin(freeze_record["transfer_seeds"])].reset_index(drop=True)


@shows_keywords
def retention(guidance: str | Path, **keywords: Unpack[UnguidedConfig]) -> pd.DataFrame:
    """Evaluate frozen guidance on every case that was passed at any time during development.

    Args:
        guidance: A folder made by `lib.freeze`.

    Returns:
        The episode table for those cases.
    """
    freeze_record = _freeze_record(guidance, keywords, ("seeds", "tasks", "conditions"))
    passed = pd.DataFrame(freeze_record["passed"], columns=CASE)
    passed = passed[passed["condition"].isin(freeze_record["conditions"])]
    if passed.empty:
        raise UsageError("No case was passed in development, so there is nothing to retain.")
    study: dict[str, Any] = {"suite": freeze_record["suite"], "guidance": guidance, **keywords}
    study["out"] = read_design(study | {"conditions": freeze_record["conditions"]}).folder.path
    for (task, condition), seeds in passed.groupby(["task", "condition"])["seed"]:
        table = run(**study, tasks=task, conditions=condition, seeds=seeds.tolist())
    return table[table.set_index(CASE).index.isin(passed.set_index(CASE).index)].reset_index(drop=True)


def _freeze_record(
    guidance: str | Path, keywords: Mapping[str, Any], reserved: tuple[str, ...]
) -> dict[str, Any]:
    if not (freeze_record := read_guidance(guidance).freeze_record):
        raise UsageError(f"{guidance} is not frozen: call lib.freeze first.")
    if given := [name for name in reserved if name in keywords]:
        raise UsageError(
            f"This check chooses its own {given[0]}. To choose, use lib.run with the same guidance."
        )
    return freeze_record
