"""One episode's record: a line of JSON an event, only ever appended to."""

import json
import mmap
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from lib.core.errors import UsageError
from lib.record.files import ImageStore

type Event = dict[str, Any]

SPARE_BYTES = 2**20


def as_line(event: Event) -> bytes:
    return json.dumps(event, separators=(",", ":")).encode() + b"\n"


class Journal:
    """Anyone may read. Writing needs `writing()`, which admits one thread of one process at a time."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        self.images = ImageStore(path.parent.parent / "images")
        self._followers: list[Callable[[Event], None]] = []

    def events(self) -> Iterator[Event]:
        """Every whole event. A last line without its newline is a write that was cut short."""
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.endswith(b"\n"):
                    yield self._parse(line, f"line {number}")

    def first(self) -> Event:
        with self.path.open("rb") as file:
            return self._parse(file.readline(), "line 1")

    def last(self) -> Event:
        with self._mapped() as content:
            end = content.rfind(b"\n")
            return self._parse(content[content.rfind(b"\n", 0, end) + 1 : end], "last line")

    @contextmanager
    def writing(self, wait_s: float = -1) -> Iterator[None]:
        """Raises filelock.Timeout if another writer is still there after `wait_s`."""
        with FileLock(self._aside(".lock"), timeout=wait_s, thread_local=False):
            with self._mapped() as content:
                whole_bytes = content.rfind(b"\n") + 1
            os.truncate(self.path, whole_bytes)
            with self.path.open("ab", buffering=0) as self._file:
                self._recover_spare()
                try:
                    yield
                finally:
                    self._followers.clear()

    def follow(self, follower: Callable[[Event], None]) -> None:
        """Tell `follower` every event so far, and each new one while this writer lasts."""
        for event in self.events():
            follower(event)
        self._followers.append(follower)

    def append(self, event: Event, *, durable: bool = False) -> None:
        line, size = as_line(event), self._file.tell()
        try:
            written = 0
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError:
            self._file.truncate(size)
            self._file.seek(size)
            raise
        if durable:
            os.fsync(self._file.fileno())
        for follower in self._followers:
            follower(event)

    @contextmanager
    def room_for_answer(self) -> Iterator[Callable[[Event], None]]:
        """Claim disk space before paying for an answer, and yield the way to append that answer."""
        spare = self._aside(".spare")
        spare.write_bytes(bytes(SPARE_BYTES))

        def append(event: Event) -> None:
            try:
                self.append(event, durable=True)
            except OSError:
                with spare.open("r+b") as file:  # overwriting needs no new space
                    file.write(as_line(event))
                raise

        yield append
        spare.unlink()

    def _recover_spare(self) -> None:
        if not (spare := self._aside(".spare")).exists():
            return
        line, newline, _ = spare.read_bytes().partition(b"\n")
        if newline and (event := json.loads(line)) != self.last():
            self.append(event, durable=True)
        spare.unlink()

    def _aside(self, suffix: str) -> Path:
        return self.path.parent.parent / "working" / f"{self.name}{suffix}"

    @contextmanager
    def _mapped(self) -> Iterator[mmap.mmap]:
        if not self.path.stat().st_size:
            raise UsageError(f"{self.path} is empty. Delete it to run that episode again.")
        with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            yield content

    def _parse(self, line: bytes, place: str) -> Event:
        try:
            event: Event = json.loads(line)
        except ValueError as error:
            raise UsageError(f"{self.path}, {place}, is damaged: {error}") from None
        return event
