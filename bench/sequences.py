"""The reference's decisions and success under single moves and under sequences, on the same cases.

For one suite: `python -m bench.sequences single_arm --conditions direct --seeds 20-22`.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import lib
from bench.reading import Reading
from lib.core.sequence import MOVES
from lib.suites import MODULES, get_suite

SEEDS = "20-24"
# The most decisions that sequences may take, as a share of those of single moves. Under review it is only an
# aim: a reviewer looks after each grasp and release, however little the policy needs it under single moves.
TARGETS = dict.fromkeys(("single_arm", "bimanual", "dexterous", "hanoi", "household"), 0.2)
MAX_SUCCESS_LOST = 0.05


def measure(scratch: Path) -> Iterator[Reading | str]:
    for suite in MODULES:
        if get_suite(suite).sequences and suite != "libero":  # which has its own benchmark
            yield from judge(suite, run(scratch, suite))


def run(scratch: Path, suite: str, moves: tuple[str, ...] = MOVES, **keywords: Any) -> pd.DataFrame:
    """Run the reference under each kind of moves, in every condition that has an operator."""
    declared = get_suite(suite)
    lacks_policy = declared.review and not declared.policies
    conditions = [each for each in declared.interfaces if not (each == "hybrid" and lacks_policy)]
    study = {"suite": suite, "seeds": SEEDS, "conditions": conditions, "workers": 2, "progress": False}
    tables = [lib.run(**study | keywords, moves=each, out=scratch / suite / each) for each in moves]
    table = pd.concat(tables, ignore_index=True)
    lib.require_scored(table)
    return table.astype({"success": float})


def judge(suite: str, table: pd.DataFrame) -> Iterator[Reading | str]:
    for condition, rows in table.groupby("condition"):
        name = f"{suite}, {condition}"
        for moves, own in rows.groupby("moves"):
            by_policy = own["policy_steps"].sum() / own["steps"].sum()
            yield (
                f"{name}, {moves}: {own['success'].sum():.0f} of {len(own)} succeed, in "
                f"{own['decisions'].mean():.1f} decisions and {own['steps'].mean():.0f} steps"
                + f", {by_policy:.0%} of them the policy's"
                * bool(by_policy)
            )
        means = rows.groupby("moves")[["decisions", "success"]].mean()
        if len(means) == len(MOVES):
            share = means.loc["sequence", "decisions"] / means.loc["single", "decisions"]
            lost = means.loc["single", "success"] - means.loc["sequence", "success"]
            is_reviewed = condition == "hybrid" and get_suite(suite).review
            bound = {"aim" if is_reviewed else "target": ("<=", TARGETS[suite])} if suite in TARGETS else {}
            yield Reading(f"{name}: decisions of sequences over single moves", share, "{:.0%}", **bound)
            yield Reading(f"{name}: success lost by sequences", lost, "{:.0%}", ("<=", MAX_SUCCESS_LOST))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sequences", description=__doc__)
    parser.add_argument("suite")
    for name in ("tasks", "conditions", "seeds", "interface", "robot", "moves", "out"):
        parser.add_argument(f"--{name}")
    keywords = {name: value for name, value in vars(parser.parse_args()).items() if value}
    moves = tuple(keywords.pop("moves").split(",")) if "moves" in keywords else MOVES
    with tempfile.TemporaryDirectory() as scratch:
        table = run(Path(keywords.pop("out", scratch)), moves=moves, **keywords)
    by_task = table.pivot_table(["success", "decisions", "steps"], ["condition", "task"], "moves")
    print(by_task.round(2).to_string(), *judge(keywords["suite"], table), sep="\n")


if __name__ == "__main__":
    main()
