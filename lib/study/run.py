"""`lib.run`: plan a study's episodes in a folder, run those that have not ended, and return the table."""

import signal
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from tqdm.auto import tqdm

from lib.astra.ledger import Ledger
from lib.core.errors import RunError
from lib.record.folder import RunFolder
from lib.record.rows import Row, Tally, read_row
from lib.record.table import refresh_table
from lib.study import typed
from lib.study.design import Design, read_design
from lib.study.dispatch import Budget, Case, Dispatcher, Planned
from lib.study.estimate import Forecaster, in_flight
from lib.study.executors import open_pool
from lib.study.job import Crew

if TYPE_CHECKING:
    from types import FrameType


def run(**keywords: Any) -> pd.DataFrame:
    """Run a study, or continue it, and return its folder's table. docs/running.md lists the keywords."""
    design = read_design(keywords)
    workers = typed.whole("workers", design.given.workers, 1, 256)
    show_progress, slots = typed.flag("progress", design.given.progress), in_flight(design)
    check_apparatus(design)
    forecaster = Forecaster(design, design.endpoint) if design.endpoint else None
    folder = design.folder
    with folder.exclusive(), _permit(folder) as permit, _sigterm_as_interrupt():
        configure(design)
        cases, finished = _plan(design)
        ledger = Ledger(folder.path, design.max_usd)
        budget = None
        if forecaster:
            _reconcile(folder, ledger)
            forecaster.learn(finished)
            print(forecaster.estimate([each.setup for case in cases for each in case.episodes]), flush=True)
            budget = Budget(ledger, lambda setup: forecaster.forecast(setup).usd, forecaster.reservation_usd)
        crew = Crew(
            operator=design.operator,
            own_operator=design.own_operator,
            policy=design.policy,
            endpoint=design.endpoint,
            ledger=ledger,
            permit=permit,
        )
        total = len(finished) + sum(len(case.episodes) for case in cases)
        try:
            with (
                open_pool(crew, *((workers, design.given.scheduler) if cases else (1, None)), slots) as pool,
                tqdm(total=total, initial=len(finished), unit="episode", disable=not show_progress) as bar,
            ):

                def report(rows: list[Row]) -> None:
                    if forecaster:
                        forecaster.learn(rows)
                        bar.set_postfix_str(f"${sum(ledger.spent().values()):.2f} of ${design.max_usd:g}")
                    bar.update(len(rows))

                dispatcher = Dispatcher(cases, crew, pool, budget)
                try:
                    dispatcher.run(report)
                except KeyboardInterrupt:
                    permit.unlink(missing_ok=True)
                    print(
                        "Stopping once the answers in flight are saved; interrupt again to abandon them.",
                        file=sys.stderr,
                    )
                    dispatcher.run(report)
                    raise
            if dispatcher.fatal:
                raise RunError(
                    f"The run stopped: {dispatcher.fatal}\n"
                    f"All that was done is in {folder.path}; the same call continues it."
                )
            if dispatcher.shortfall:
                _mark_unaffordable(dispatcher)
        except BaseException:
            with suppress(OSError):  # a full disk must not hide the first error; the journals are whole
                refresh_table(folder)
            raise
        return refresh_table(folder)


def check_apparatus(design: Design) -> None:
    """Refuse a missing key or renderer now, not in the first episode."""
    is_asked = design.conditions != ("policy",)
    if design.endpoint and is_asked:
        design.endpoint.server.key()
    operator_looks = is_asked and design.operator not in ("reference", "idle")
    policy_looks = design.policy and set(design.policy.spec.inputs) & set(design.suite.cameras)
    if operator_looks or policy_looks:
        from lib.sim.render import check_rendering

        check_rendering()


def configure(design: Design) -> None:
    details: dict[str, Any] = {"prompt": design.template.prompt}
    if design.policy:
        details["policy_spec"] = vars(design.policy.spec)
    if endpoint := design.endpoint:
        details["requests"] = {
            "base_url": endpoint.server.url,
            "portable": endpoint.portable,
            "price": endpoint.prices.per_million,
            "max_output_tokens": endpoint.max_output_tokens,
            "timeout_s": endpoint.timeout_s,
            "max_usd": design.max_usd,
        }
    design.folder.configure(design.configuration(), details)


def _plan(design: Design) -> tuple[list[Case], list[Row]]:
    """The cases with episodes left to run, and the rows of the episodes that have ended."""
    cases, finished = [], []
    for setups in design.cases():
        left, is_paid = [], False
        for setup in setups:
            journal = design.folder.plan(design.identity(setup), design.suite.control_hz)
            row = read_row(journal)
            is_paid |= row["usd"] > 0
            if journal.last()["event"] == "end":
                finished.append(row)
            else:
                left.append(Planned(setup, journal, journal.first()["id"]))
        if left:
            cases.append(Case(left, is_paid))
    return cases, finished


def _reconcile(folder: RunFolder, ledger: Ledger) -> None:
    """Whatever a killed process left in the ledger, the journals are right."""
    rows = {journal.first()["id"]: read_row(journal) for journal in folder.journals()}
    ledger.post({account: row["usd"] + row["unanswered_usd"] for account, row in rows.items()})


def _mark_unaffordable(dispatcher: Dispatcher) -> None:
    for planned in (each for case in dispatcher.waiting for each in case.episodes):
        with planned.journal.writing():
            planned.journal.follow(tally := Tally())
            planned.journal.append(
                {"event": "stop", "row": tally.row(end="over_budget", cause=dispatcher.shortfall)}
            )
    print(
        f"{len(dispatcher.waiting)} cases were {dispatcher.shortfall}. Raise max_usd and run again, or lower "
        "max_decisions.",
        file=sys.stderr,
    )


@contextmanager
def _permit(folder: RunFolder) -> Iterator[Path]:
    for stale in folder.working.glob("*.permit"):  # this stops any worker that a killed run left behind
        stale.unlink()
    permit = folder.working / f"{uuid.uuid4().hex}.permit"
    permit.touch()
    try:
        yield permit
    finally:
        permit.unlink(missing_ok=True)


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """Stop as for Ctrl-C, then exit as SIGTERM asks."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    terminated = False

    def interrupt(_signal: int, _frame: "FrameType | None") -> None:
        nonlocal terminated
        terminated = True
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        if terminated:
            raise SystemExit(128 + signal.SIGTERM) from None
        raise
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL if previous is None else previous)
