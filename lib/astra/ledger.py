"""The cap on a run folder's spending, shared by all its threads, processes and restarts."""

import json
import logging
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from pydantic import Field, TypeAdapter

from lib.astra.endpoint import Endpoint
from lib.core.errors import Halt
from lib.record.folder import cap_folder, run_folders
from lib.record.journal import Journal
from lib.record.rows import committed_usd, read_row
from lib.record.storage import write_atomically

type _Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]

# Threads wait here first, because waiting for a file lock means polling it.
_IN_PROCESS = threading.Lock()
_log = logging.getLogger(__name__)


@dataclass
class _Book:
    """The contents of ledger.json."""

    spent_usd: dict[str, _Dollars]  # by account
    # For each request in flight, its reservation and the Unix time after which its process counts as dead.
    holds: dict[str, tuple[_Dollars, float]] = field(default_factory=dict)
    tiers: list[str] = field(default_factory=list)  # that requests were billed at
    models: list[str] = field(default_factory=list)  # that have answered
    excess_output_tokens: int = 0  # the most by which an answer has passed its output limit

    @property
    def committed_usd(self) -> float:
        return sum(self.spent_usd.values()) + sum(usd for usd, _ in self.holds.values())


_BOOK = TypeAdapter(_Book)


@dataclass(frozen=True)
class Ledger:
    """What a run folder has spent, with one account for each episode.

    An episode posts the total of its own journal, so a crash never counts anything twice. The cells of a
    sweep, like the attempts of a schedule, have a ledger each and share one cap.
    """

    folder: Path
    max_usd: float

    def post(
        self,
        spent_usd: Mapping[str, float],
        tiers: Iterable[str] = (),
        models: Iterable[str] = (),
        excess_output_tokens: int = 0,
    ) -> None:
        """Record each account's total spending, and release the money reserved for it.

        `tiers` and `models` are the service tiers and the models that were billed.
        """
        with self._writing() as book:
            book.spent_usd = {name: usd for name, usd in {**book.spent_usd, **spent_usd}.items() if usd}
            book.holds = {name: hold for name, hold in book.holds.items() if name not in spent_usd}
            book.tiers, book.models = sorted({*book.tiers, *tiers}), sorted({*book.models, *models})
            book.excess_output_tokens = max(book.excess_output_tokens, excess_output_tokens)

    def reserve(self, account: str, usd: float, for_s: float) -> bool:
        """Reserve `usd` for at most `for_s` seconds.

        Returns False if it will fit only once other requests are answered. Raises Halt if it never will.
        """
        if not usd:
            return True
        with self._writing() as book:
            books = [book, *self._other_books()]
            left_usd = self.max_usd - sum(each.committed_usd for each in books)
            if usd <= left_usd:
                book.holds[account] = (usd, time.time() + for_s)
                return True
            left_usd += sum(
                held for each in books for held, until in each.holds.values() if until > time.time()
            )
            if usd <= left_usd:
                return False
        raise Halt(
            "over_budget",
            f"the next request could cost ${usd:.2f}, "
            f"and ${max(left_usd, 0):.2f} of max_usd={self.max_usd:g} is left",
        )

    def worst_usd(self, endpoint: Endpoint, input_tokens: int, output_tokens: int) -> float:
        """The most that a request can cost, judging by all that this folder has been billed for."""
        book = self._read()
        others = set(book.models) - {endpoint.model}
        output_tokens += 2 * book.excess_output_tokens  # such a server has no true limit, so leave a margin
        return endpoint.prices.worst_usd(
            input_tokens, output_tokens, {endpoint.service_tier, *book.tiers}, others
        )

    def spent(self) -> dict[str, float]:
        """Return the dollars spent by each episode of all the run folders that share the cap."""
        books = [self._read(), *self._other_books()]
        return {account: usd for book in books for account, usd in book.spent_usd.items()}

    def committed_usd(self) -> float:
        """Return this folder's spending in dollars, counting unanswered requests at their reserved cost."""
        return self._read().committed_usd

    def models(self) -> set[str]:
        """The models that have given this folder a usable answer."""
        return set(self._read().models)

    @property
    def _path(self) -> Path:
        return self.folder / "ledger.json"

    def _other_books(self) -> list[_Book]:
        """Read the ledgers of the other run folders that share the cap."""
        paths = (each.path for each in run_folders(cap_folder(self.folder)))
        return [Ledger(path, 0)._read() for path in paths if path != self.folder]

    def _read(self) -> _Book:
        """Read ledger.json. If it is damaged, add it up again from the journals."""
        if book := self._read_file():
            return book
        if not self._path.exists():
            return _Book({})
        journals = map(Journal, self.folder.glob("*/[!.]*.jsonl"))  # episodes and reflections
        rows = {journal.plan().id: read_row(journal) for journal in journals}
        totals = {account: committed_usd(row) for account, row in rows.items()}
        return _Book({account: usd for account, usd in totals.items() if usd})

    def _read_file(self) -> _Book | None:
        try:
            return _BOOK.validate_json(self._path.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    @contextmanager
    def _writing(self) -> Iterator[_Book]:
        with _IN_PROCESS, FileLock(cap_folder(self.folder) / "working" / "ledger.lock"):
            stored = self._read_file()
            if not stored and self._path.exists():
                _log.warning("%s was damaged, and was rebuilt from the episodes in the folder.", self._path)
            book = stored or self._read()
            before = json.dumps(vars(book))
            yield book
            if (after := json.dumps(vars(book))) != before or not stored:
                write_atomically(self._path, after.encode())
