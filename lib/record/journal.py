"""One episode's record: a line of JSON an event, only ever appended to."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock

from lib.core.errors import UsageError
from lib.record.files import ImageStore

type Event = dict[str, Any]

SPARE_BYTES = 2**20
TAIL_BYTES = 2**14
UNDO_LINE = re.compile(rb'\{"event": ?"undo"')
LASTING = ("request", "reply", "undo")  # an undo takes back no money, and no other undo


def as_line(event: Event) -> bytes:
    return json.dumps(event, separators=(",", ":")).encode() + b"\n"


class Journal:
    """Anyone may read. Writing needs `writing()`, which admits one thread of one process at a time."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        self.images = ImageStore(path.parent.parent / "images")
        self._followers: list[Callable[[Event], None]] = []

    def events(self) -> Iterator[Event]:
        """An event a whole line. A last line without its newline is a write that was cut short.

        What an `undo` took back reads as an `undone` event, so every reader follows the path that stands.
        """
        with self.path.open("rb") as file:
            whole, undone = 0, set[int]()
            for number, line in enumerate(file, 1):
                if line.endswith(b"\n"):
                    whole = number
                    if UNDO_LINE.match(line):
                        undone.update(range(self._parse(line, f"line {number}")["from_line"], number))
            file.seek(0)
            for number, line in enumerate(islice(file, whole), 1):
                event = self._parse(line, f"line {number}")
                yield {"event": "undone"} if number in undone and event["event"] not in LASTING else event

    def first(self) -> Event:
        with self.path.open("rb") as file:
            return self._parse(file.readline(), "line 1")

    def last(self) -> Event:
        return self._parse(self._last_line()[0], "last line")

    @contextmanager
    def writing(self, wait_s: float = -1) -> Iterator[None]:
        """Raises filelock.Timeout if another writer is still there after `wait_s`."""
        with FileLock(self._aside(".lock"), timeout=wait_s, thread_local=False):
            os.truncate(self.path, self._last_line()[1])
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
            if durable:  # a network file system reports a full disk only here
                os.fsync(self._file.fileno())
        except OSError:
            self._file.truncate(size)
            self._file.seek(size)
            raise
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
        if newline and line != self._last_line()[0]:
            self.append(json.loads(line), durable=True)
        spare.unlink()

    def _aside(self, suffix: str) -> Path:
        return self.path.parent.parent / "working" / f"{self.name}{suffix}"

    def _last_line(self) -> tuple[bytes, int]:
        """The last whole line, and the size of the file up to its end."""
        with self.path.open("rb") as file:
            size, span = file.seek(0, os.SEEK_END), TAIL_BYTES
            while True:
                start = file.seek(max(0, size - span))
                *lines, _torn = file.read(span).split(b"\n")
                if len(lines) > 1 or (lines and not start):
                    return lines[-1], start + sum(len(line) + 1 for line in lines)
                if not start:
                    raise UsageError(f"{self.path} is empty. Delete it to run that episode again.")
                span *= 4

    def _parse(self, line: bytes, place: str) -> Event:
        try:
            event: Event = json.loads(line)
        except ValueError as error:
            raise UsageError(f"{self.path}, {place}, is damaged: {error}") from None
        if not isinstance(event, dict) or "event" not in event:
            raise UsageError(f"{self.path}, {place}, is damaged: it is not an event")
        return event
