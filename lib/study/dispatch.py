"""Decide which episode starts next. Cases start in order, and only while `max_usd` can pay for them."""

import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass

from lib.astra.ledger import Ledger
from lib.record.events import Row
from lib.record.rows import read_row
from lib.study.design import Design
from lib.study.forecast import Forecaster
from lib.study.planning import Case, Planned
from lib.study.pools import START_TIMEOUT_S, Pool
from lib.study.stopping import StopFlag
from lib.study.worker import Result, WorkerContext

REFRESH_S = 0.5


@dataclass(frozen=True)
class Unfinished:
    """The episodes of one case that have not ended."""

    episodes: list[Planned]
    paid_for_in_part: bool

    @classmethod
    def of(cls, case: Case) -> "Unfinished":
        is_paid = any(read_row(each.journal)["usd"] for each in case)
        return cls([each for each in case if not each.journal.has_ended()], is_paid)


@dataclass(frozen=True)
class Budget:
    """Decides whether the money left under `max_usd` is enough to start another case."""

    ledger: Ledger
    forecasters: Mapping[Design, Forecaster]

    def learn(self, planned: Planned, row: Row) -> None:
        """Correct the forecasts of an episode's design by how that episode went."""
        if planned.design in self.forecasters:
            self.forecasters[planned.design].learn([row])

    def shortfall(self, case: Unfinished, under_way: list[Planned]) -> str | None:
        """Return None if the cap covers this case and the episodes under way, or else the reason why not."""
        paid, under_way = (
            [each for each in episodes if each.design in self.forecasters]
            for episodes in (case.episodes, under_way)
        )
        if not paid:
            return None
        spent = self.ledger.spent()
        running = Counter((each.design, each.setup.task.name, each.setup.condition) for each in under_way)

        def owed(planned: Planned) -> float:
            setup, forecaster = planned.setup, self.forecasters[planned.design]
            likely, longest = (forecaster.forecast(setup, longest=each).usd for each in (False, True))
            # Short episodes finish first and make the forecast too low, so lean towards the longest cost.
            # That is unnecessary if nothing else is running, since no other case could be left unpaid.
            unfinished = max(1, running[planned.design, setup.task.name, setup.condition])
            doubt = unfinished / (unfinished + forecaster.episodes_like(setup)) if under_way else 0
            return max(0.0, likely + doubt * (longest - likely) - spent.get(planned.account, 0.0))

        needed_usd = sum(map(owed, paid))
        needed_usd += max(self.forecasters[each.design].reservation_usd(each.setup) for each in paid)
        left_usd = self.ledger.max_usd - sum(spent.values()) - sum(map(owed, under_way))
        if not needed_usd or needed_usd <= left_usd:
            return None
        return (
            f"not started: the next case needs about ${needed_usd:.2f}, and "
            f"${max(left_usd, 0):.2f} of max_usd={self.ledger.max_usd:g} is left"
        )


class Dispatcher:
    """Submits episodes to a pool of workers, and collects their results."""

    def __init__(
        self,
        cases: list[Case],
        context_for: Callable[[Planned], WorkerContext],
        stop_flag: StopFlag,
        pool: Pool,
        budget: Budget | None,
    ) -> None:
        self._context_for, self._stop_flag, self._pool, self._budget = context_for, stop_flag, pool, budget
        unfinished = (each for each in map(Unfinished.of, cases) if each.episodes)
        self.waiting = deque(sorted(unfinished, key=lambda case: not case.paid_for_in_part))
        self._admitted: deque[Planned] = deque()
        self._running: dict[Future[Result], Planned] = {}
        self._workers_seen_s = time.monotonic()
        self.shortfall: str | None = None  # why the waiting cases did not start, if money was the reason
        self.fatal: str | None = None

    def run(self, report: Callable[[list[Row]], None]) -> None:
        """Run episodes until none is running and none can start. `report` gets rows as they finish."""
        try:
            self._run(report)
        except Exception:  # such as a log on a full disk; the answers in flight are still worth saving
            self._stop_flag.set()
            self._run(lambda rows: None)
            raise

    def _run(self, report: Callable[[list[Row]], None]) -> None:
        while True:
            self._start_what_fits()
            if not self._running or self._is_stranded():
                return
            finished, _ = wait(self._running, REFRESH_S, FIRST_COMPLETED)
            report([row for future in finished for row in self._collect(future)])

    def _start_what_fits(self) -> None:
        while len(self._running) < self._pool.slots and not self._stop_flag.is_set():
            if not self._admitted and not self._admit():
                return
            planned = self._admitted.popleft()
            future = self._pool.submit(self._context_for(planned), planned.setup, planned.journal.path)
            self._running[future] = planned

    def _admit(self) -> bool:
        if not self.waiting:
            return False
        case = self.waiting[0]
        self.shortfall = self._budget.shortfall(case, list(self._running.values())) if self._budget else None
        # Spend the last of the money on a case that is partly paid for, even if it may not be enough.
        if self.shortfall and (self._running or not case.paid_for_in_part):
            return False
        self.shortfall = None
        self._admitted.extend(self.waiting.popleft().episodes)
        return True

    def _is_stranded(self) -> bool:
        """Return whether to give up because there are no workers. Dask itself would wait for ever."""
        if self._pool.has_workers():
            self._workers_seen_s = time.monotonic()
            return False
        if time.monotonic() - self._workers_seen_s > START_TIMEOUT_S:
            self._stop(f"no worker has been available for {START_TIMEOUT_S} s")
        return self._stop_flag.is_set()

    def _collect(self, future: Future[Result]) -> list[Row]:
        planned = self._running.pop(future)
        try:
            result = future.result()
        except CancelledError:
            self._stop("the connection to the Dask scheduler was lost")
            return []
        except Exception as error:  # the worker was lost for good, or could not write at all
            self._stop(f"{type(error).__name__}: {error}")
            return []
        if self._budget:
            self._budget.learn(planned, result.row)
        if result.stops_run:
            where = f"in the cell {planned.journal.cell}, " if planned.journal.cell else ""
            self._stop(where + result.row["cause"])
        return [result.row]

    def _stop(self, cause: str) -> None:
        self.fatal = self.fatal or cause
        self._stop_flag.set()
