"""Decide which episode starts next: whole cases, in order, while the cap covers them."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from lib.astra.ledger import Ledger
from lib.episode.setup import Setup
from lib.record.journal import Journal
from lib.record.rows import Row
from lib.study.executors import Pool
from lib.study.job import Crew, Result

REFRESH_S = 0.5


@dataclass(frozen=True)
class Planned:
    setup: Setup
    journal: Journal
    account: str


@dataclass(frozen=True)
class Case:
    """The episodes of one task and seed that have not ended."""

    episodes: list[Planned]
    paid_for_in_part: bool


@dataclass(frozen=True)
class Budget:
    ledger: Ledger
    expected_usd: Callable[[Setup], float]  # of a whole episode
    reservation_usd: float  # the last request of a run needs this much room, whatever it then costs

    def shortfall(self, case: Case, under_way: list[Planned]) -> str | None:
        """Why the cap does not cover this case as well as those under way, if it does not."""
        spent = self.ledger.spent()

        def owed(episodes: list[Planned]) -> float:
            return sum(
                max(0.0, self.expected_usd(each.setup) - spent.get(each.account, 0.0)) for each in episodes
            )

        needed_usd = owed(case.episodes)
        left_usd = self.ledger.max_usd - sum(spent.values()) - owed(under_way)
        if not needed_usd or needed_usd + self.reservation_usd <= left_usd:
            return None
        return (
            f"not started: its case needs about ${needed_usd + self.reservation_usd:.2f}, and "
            f"${max(left_usd, 0):.2f} of max_usd={self.ledger.max_usd:g} is left"
        )


class Dispatcher:
    def __init__(self, cases: list[Case], crew: Crew, pool: Pool, budget: Budget | None) -> None:
        self._crew, self._pool, self._budget = crew, pool, budget
        self.waiting = deque(sorted(cases, key=lambda case: not case.paid_for_in_part))
        self._admitted: deque[Planned] = deque()
        self.running: dict[Future[Result], Planned] = {}
        self.shortfall: str | None = None  # why the waiting cases did not start, if money was the reason
        self.fatal: str | None = None

    def run(self, report: Callable[[list[Row]], None]) -> None:
        """Until nothing more can start and nothing is running. `report` gets rows as they finish."""
        while True:
            self._start_what_fits()
            if not self.running:
                return
            finished, _ = wait(self.running, REFRESH_S, FIRST_COMPLETED)
            rows = []
            for future in finished:
                del self.running[future]
                rows += self._collect(future)
            report(rows)

    def _start_what_fits(self) -> None:
        while len(self.running) < self._pool.slots and self._crew.permit.exists():
            if not self._admitted and not self._admit():
                return
            planned = self._admitted.popleft()
            self.running[self._pool.submit(planned.setup, planned.journal.path)] = planned

    def _admit(self) -> bool:
        if not self.waiting:
            return False
        case = self.waiting[0]
        self.shortfall = self._budget.shortfall(case, list(self.running.values())) if self._budget else None
        # What is left is best spent on a case that is partly bought, though it may not suffice.
        if self.shortfall and (self.running or not case.paid_for_in_part):
            return False
        self.shortfall = None
        self._admitted.extend(self.waiting.popleft().episodes)
        return True

    def _collect(self, future: Future[Result]) -> list[Row]:
        try:
            result = future.result()
        except Exception as error:  # the worker was lost for good, or could not write at all
            self._stop(f"{type(error).__name__}: {error}")
            return []
        if result.stops_run:
            self._stop(result.row["cause"])
        return [result.row]

    def _stop(self, cause: str) -> None:
        self.fatal = self.fatal or cause
        self._crew.permit.unlink(missing_ok=True)
