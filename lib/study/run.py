"""`lib.run` and `lib.sweep`: plan a study's episodes, run those that have not ended, and return the table."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Unpack

import pandas as pd
from tqdm.auto import tqdm

from lib.astra.ledger import Ledger
from lib.core.code_digest import keeping_digests
from lib.core.errors import RunError, UsageError
from lib.guidance.history import note_use
from lib.record.events import Row, StopEvent
from lib.record.folder import RunFolder
from lib.record.rows import RowBuilder
from lib.record.table import refresh_table
from lib.study.cells import Vary, read_sweep
from lib.study.config import RunConfig, shows_keywords
from lib.study.design import Design
from lib.study.dispatch import Budget, Dispatcher
from lib.study.estimate import estimate_cost
from lib.study.planning import Case, Planned, Study, reconcile
from lib.study.pools import open_pool
from lib.study.recording import check_setup, configure
from lib.study.stopping import (
    StopFlag,
    delaying_kernel_shutdown,
    open_stop_flag,
    sigterm_as_exit,
    stop_on_signal,
)
from lib.study.validation import read_design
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
    table = run_study(Study.of_one(design), record_episodes)
    if not design.given["out"]:  # a default folder also holds whatever earlier calls asked for
        is_asked = table["task"].isin([task.name for task in design.tasks]) & table["seed"].isin(design.seeds)
        is_asked &= table["repeat"] < design.given["repeats"]
        table = table[is_asked & table["condition"].isin(design.conditions)].reset_index(drop=True)
    return table


@shows_keywords
def sweep(vary: Vary, **keywords: Unpack[RunConfig]) -> pd.DataFrame:
    """Run every combination of some keywords' values, or continue that. It needs `out`.

    Each combination is a cell. `max_usd` caps all cells together, and a case starts in all of them or in
    none. `lib.estimate` takes the same arguments. docs/sweeps.md explains the rest.

    Args:
        vary: A list of values for each keyword, such as {"effort": ["low", "high"]}. A value may be a dict
            of keywords that go together, such as a model with its `base_url`. These override the keywords
            that all cells share.

    Returns:
        The episode table of the whole folder, with the column `cell`.

    Raises:
        UsageError: A keyword is wrong, or differs from what its cell was run with. Nothing was run.
        RunError: The sweep stopped early. The same call continues it.
    """
    return run_study(read_sweep(vary, keywords), record_episodes)


def run_study(study: Study, record_plan: Callable[[Study], list[Case]]) -> pd.DataFrame:
    """Lock a study's folders, run its episodes that have not ended, and return the folder's table.

    `record_plan` creates the episodes' journals, and returns them in the order in which they should start.
    """
    for design in study.designs:
        check_setup(design)
    budget = Budget(study.ledger, study.forecasters) if study.forecasters else None
    cells = {design.folder.path for design in study.designs} - {study.folder.path}
    with delaying_kernel_shutdown(), ExitStack() as locks, sigterm_as_exit():
        locks.enter_context(study.folder.exclusive(as_sweep=bool(cells)))
        if cells and not study.folder.is_sweep():
            study.folder.mark_as_sweep(study.given["max_usd"])
        for cell in cells:
            locks.enter_context(RunFolder(cell).exclusive())
        cases = record_plan(study)
        if cells:  # only now, so that a call that is refused does not change the cap
            study.folder.mark_as_sweep(study.given["max_usd"])
        try:
            with open_stop_flag(study.folder) as stop_flag, keeping_digests(*study.acting_objects):
                _run_episodes(study, cases, budget, stop_flag)
        except BaseException:
            with suppress(OSError, UsageError):  # this must not hide the first error; the journals are whole
                refresh_table(study.folder)
            raise
        table = refresh_table(study.folder)
        for design in study.designs:
            _note_guided_successes(design, table)
    last_events = (planned.journal.last() for case in cases for planned in case)
    if unpaid := [
        each.row for each in last_events if isinstance(each, StopEvent) and each.row["end"] == "over_budget"
    ]:
        print(
            f"{len(unpaid)} episodes are over budget ({unpaid[0]['cause']}). "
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


def record_episodes(study: Study) -> list[Case]:
    """Record each design's settings, or check them against its folder, and create every journal."""
    for design in study.designs:
        configure(design)
    cases = study.cases()
    for planned in (each for case in cases for each in case if not each.journal.path.exists()):
        planned.design.folder.plan(planned.identity, planned.setup.suite.control_hz)
    return cases


def _note_guided_successes(design: Design, table: pd.DataFrame) -> None:
    if design.guidance and not design.guidance.freeze_record:
        was_guided = (table["condition"] != "policy") & (table["branch"] == "")
        was_guided &= table.get("cell", design.folder.path.name) == design.folder.path.name
        passed = table.loc[table["success"].fillna(False) & was_guided, CASE]
        note_use(
            design.guidance,
            design.folder.path,
            design.suite.name,
            passed.assign(passed=True).to_dict("records"),
        )


def _run_episodes(study: Study, cases: list[Case], budget: Budget | None, stop_flag: StopFlag) -> None:
    given, ledger = study.given, study.ledger
    if budget:
        reconcile(study.folder, ledger)
        print(estimate_cost(study, cases), flush=True)
    total = sum(map(len, cases))
    if not (left := sum(not each.journal.has_ended() for case in cases for each in case)):
        return

    def context_for(planned: Planned) -> WorkerContext:
        return make_context(planned.design, Ledger(planned.journal.folder, ledger.max_usd), stop_flag)

    with (
        open_pool(given["workers"], given["scheduler"], study.in_flight) as pool,
        tqdm(total=total, initial=total - left, unit="episode", disable=not given["progress"]) as bar,
        stop_on_signal(stop_flag),
    ):
        dispatcher, notices = Dispatcher(cases, context_for, stop_flag, pool, budget), [STOPPING]

        def report(rows: list[Row]) -> None:
            if budget:
                bar.set_postfix_str(f"${sum(ledger.spent().values()):.2f} of ${ledger.max_usd:g}")
                if notices and stop_flag.is_set():
                    print(notices.pop(), file=sys.stderr, flush=True)
            bar.update(len(rows))

        dispatcher.run(report)
    if dispatcher.fatal:
        raise RunError(
            f"The run stopped: {dispatcher.fatal}\n"
            f"All that was done is in {study.folder.path}; the same call continues it."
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
