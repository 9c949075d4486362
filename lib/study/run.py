"""`lib.run`: plan a study's episodes in a folder, run those that have not ended, and return the table."""

import sys
from contextlib import suppress
from typing import Unpack

import pandas as pd
from tqdm.auto import tqdm

from lib.astra.ledger import Ledger
from lib.core.code_digest import keeping_digests
from lib.core.errors import RunError, UsageError
from lib.guidance.history import note_use
from lib.record.events import Row, StopEvent
from lib.record.rows import RowBuilder
from lib.record.table import refresh_table
from lib.study.config import RunConfig, shows_keywords
from lib.study.design import Design, read_design
from lib.study.dispatch import Budget, Dispatcher
from lib.study.estimate import estimate_cost
from lib.study.forecast import Forecaster
from lib.study.planning import in_flight, plan, reconcile
from lib.study.pools import open_pool
from lib.study.recording import check_setup, configure
from lib.study.stopping import (
    StopFlag,
    delaying_kernel_shutdown,
    open_stop_flag,
    sigterm_as_exit,
    stop_on_signal,
)
from lib.study.worker import WorkerContext

CASE = ["task", "condition", "seed"]
STOPPING = "Stopping once the answers in flight are saved; interrupt again to abandon them."


@shows_keywords
def run(**keywords: Unpack[RunConfig]) -> pd.DataFrame:
    """Run a study, or continue it. Episodes that have ended are never run or paid for again.

    Returns:
        The episode table, with the run folder in `table.attrs["out"]`. If you give `out`, it has every
        episode in that folder; otherwise it has the tasks, seeds and conditions that this call names.

    Raises:
        UsageError: A keyword is wrong, or differs from what the folder was run with. Nothing was run.
        RunError: The run stopped early. The same call continues it.
    """
    design = read_design(keywords)
    workers = design.given["workers"]
    show_progress, slots = design.given["progress"], in_flight(design)
    check_setup(design)
    folder, ledger = design.folder, Ledger(design.folder.path, design.max_usd)
    budget = Budget(ledger, Forecaster(design, design.endpoint)) if design.endpoint else None
    with delaying_kernel_shutdown(), folder.exclusive(), sigterm_as_exit():
        configure(design)
        try:
            with open_stop_flag(folder) as stop_flag, keeping_digests(*design.acting_objects):
                _run_episodes(
                    design, make_context(design, ledger, stop_flag), budget, workers, slots, show_progress
                )
        except BaseException:
            with suppress(OSError, UsageError):  # this must not hide the first error; the journals are whole
                refresh_table(folder)
            raise
        table = refresh_table(folder)
        if design.guidance and not design.guidance.freeze_record:
            was_guided = (table["condition"] != "policy") & (table["branch"] == "")
            passed = table.loc[table["success"].fillna(False) & was_guided, CASE]
            note_use(
                design.guidance, folder.path, design.suite.name, passed.assign(passed=True).to_dict("records")
            )
    if not design.given["out"]:  # a default folder also holds whatever earlier calls asked for
        is_asked = table["task"].isin([task.name for task in design.tasks]) & table["seed"].isin(design.seeds)
        is_asked &= table["repeat"] < design.given["repeats"]
        table = table[is_asked & table["condition"].isin(design.conditions)].reset_index(drop=True)
    if len(unpaid := table[table["end"] == "over_budget"]):
        print(
            f"{len(unpaid)} episodes are over budget ({unpaid['cause'].iloc[0]}). "
            "Raise max_usd and make the same call again.",
            file=sys.stderr,
        )
    return table


def make_context(
    design: Design, ledger: Ledger, stop_flag: StopFlag, kind: type[WorkerContext] = WorkerContext
) -> WorkerContext:
    """Collect what the workers need in order to run a study's episodes."""
    return kind(
        operator=design.operator,
        own_operator=design.own_operator,
        policy=design.policy,
        endpoint=design.endpoint,
        ledger=ledger,
        stop_flag=stop_flag,
    )


def _run_episodes(
    design: Design,
    context: WorkerContext,
    budget: Budget | None,
    workers: int,
    slots: int | None,
    show_progress: bool,
) -> None:
    cases = plan(design)
    if budget:
        reconcile(design.folder, budget.ledger)
        print(estimate_cost(design, budget.forecaster), flush=True)
    if not cases:
        return
    total = len(design.tasks) * len(design.seeds) * len(design.conditions) * design.given["repeats"]
    ended = total - sum(len(case.episodes) for case in cases)
    with (
        open_pool(context, workers, design.given["scheduler"], slots) as pool,
        tqdm(total=total, initial=ended, unit="episode", disable=not show_progress) as bar,
        stop_on_signal(context.stop_flag),
    ):
        dispatcher, notices = Dispatcher(cases, context.stop_flag, pool, budget), [STOPPING]

        def report(rows: list[Row]) -> None:
            if budget:
                bar.set_postfix_str(f"${sum(budget.ledger.spent().values()):.2f} of ${design.max_usd:g}")
                if notices and context.stop_flag.is_set():
                    print(notices.pop(), file=sys.stderr, flush=True)
            bar.update(len(rows))

        dispatcher.run(report)
    if dispatcher.fatal:
        raise RunError(
            f"The run stopped: {dispatcher.fatal}\n"
            f"All that was done is in {design.folder.path}; the same call continues it."
        )
    if dispatcher.shortfall:
        _mark_unaffordable(dispatcher)


def _mark_unaffordable(dispatcher: Dispatcher) -> None:
    for planned in (each for case in dispatcher.waiting for each in case.episodes):
        with planned.journal.writing():
            planned.journal.follow(row_builder := RowBuilder())
            planned.journal.append(
                StopEvent(row=row_builder.row(end="over_budget", cause=dispatcher.shortfall))
            )
