"""The cap on a run folder's spending, shared by all its threads, processes and restarts."""

import json
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from lib.core.errors import Halt
from lib.record.files import write_whole

# Threads queue here, since a file lock is polled.
_IN_PROCESS = threading.Lock()


@dataclass
class Account:
    spent_usd: float = 0.0
    held_usd: float = 0.0  # the reservation of a request in flight
    held_until: float = 0.0  # past this Unix time its holder is taken for dead


@dataclass(frozen=True)
class Ledger:
    """An account an episode. Each posts the total of its own journal, so a crash never counts twice."""

    folder: Path
    max_usd: float

    def post(self, spent_usd: Mapping[str, float]) -> None:
        """Set accounts to their totals, and release what they hold."""
        with self._accounts() as accounts:
            accounts.update({name: Account(usd) for name, usd in spent_usd.items()})

    def reserve(self, account: str, usd: float, for_s: float) -> bool:
        """Hold `usd` if the cap allows; False if it may once other requests are answered; else Halt."""
        with self._accounts() as accounts:
            own = accounts.setdefault(account, Account())
            left_usd = self.max_usd - sum(each.spent_usd + each.held_usd for each in accounts.values())
            if usd <= left_usd:
                own.held_usd, own.held_until = usd, time.time() + for_s
                return True
            left_usd += sum(each.held_usd for each in accounts.values() if each.held_until > time.time())
            if usd <= left_usd:
                return False
        raise Halt(
            "over_budget",
            f"the next request could cost ${usd:.2f}, "
            f"and ${max(left_usd, 0):.2f} of max_usd={self.max_usd:g} is left",
        )

    def spent(self) -> dict[str, float]:
        return {name: account.spent_usd for name, account in self._read().items()}

    def _read(self) -> dict[str, Account]:
        path = self.folder / "ledger.json"
        accounts = json.loads(path.read_bytes()) if path.exists() else {}
        return {name: Account(**values) for name, values in accounts.items()}

    @contextmanager
    def _accounts(self) -> Iterator[dict[str, Account]]:
        with _IN_PROCESS, FileLock(self.folder / "working" / "ledger.lock"):
            accounts = self._read()
            before = json.dumps(accounts, default=asdict)
            yield accounts
            if (after := json.dumps(accounts, default=asdict)) != before:
                write_whole(self.folder / "ledger.json", after.encode())
