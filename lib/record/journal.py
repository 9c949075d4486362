"""The journal: an append-only file that records one episode, with one line of JSON for each event."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from filelock import FileLock

from lib.core.errors import DamagedRecord
from lib.record.events import EndEvent, Event, PermanentEvent, PlanEvent, UndoEvent, UndoneEvent, parse_event
from lib.record.layout import sweep_of
from lib.record.scenes import SceneStore
from lib.record.storage import ImageStore

SPARE_BYTES = 2**20
TAIL_BYTES = 2**14
UNDO_LINE = re.compile(rb'\{"event": ?"undo"')


class Journal:
    """One episode's journal file. It can be read at any time, and appended to only inside `writing()`."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        self.folder = path.parent.parent  # the run folder
        self.images = ImageStore(self.folder / "images")
        self.scenes = SceneStore(self.folder / "scenes")
        self._followers: list[Callable[[Event], None]] = []

    @property
    def cell(self) -> str:
        """The name of the sweep's cell that holds the episode, or "" if it is not in a sweep."""
        return self.folder.name if sweep_of(self.folder) else ""

    @property
    def key(self) -> str:
        """The episode's name, which in a sweep starts with its cell, so that no other episode has it."""
        return f"{cell}/{self.name}" if (cell := self.cell) else self.name

    def events(self) -> Iterator[Event]:
        """Every event in order. A last line without its newline is an interrupted write, and is skipped.

        Events that a person undid are read as UndoneEvent, so that no reader acts on them.
        """
        with self.path.open("rb") as file:
            whole, undone = 0, set[int]()
            for number, line in enumerate(file, 1):
                if line.endswith(b"\n"):
                    whole = number
                    if UNDO_LINE.match(line) and isinstance(undo := self._parse(line, number), UndoEvent):
                        undone.update(range(undo.from_line, number))
            file.seek(0)
            for number, line in enumerate(islice(file, whole), 1):
                event = self._parse(line, number)
                yield UndoneEvent() if number in undone and not isinstance(event, PermanentEvent) else event

    def events_of[E: Event](self, kind: type[E]) -> list[E]:
        """The events of one class, in order."""
        return [event for event in self.events() if isinstance(event, kind)]

    def plan(self) -> PlanEvent:
        """The first event, which says which episode this is."""
        with self.path.open("rb") as file:
            if not isinstance(event := self._parse(file.readline(), 1), PlanEvent):
                raise DamagedRecord(f"{self.path}, line 1, is damaged: it is not the episode's plan")
        return event

    def last(self) -> Event:
        """Return the last complete event, without reading the whole file."""
        return self._parse(self._last_line()[0], None)

    def has_ended(self) -> bool:
        """Return whether the episode has ended, so that a run will not continue it."""
        return isinstance(self.last(), EndEvent)

    @contextmanager
    def writing(self, wait_s: float = -1) -> Iterator[None]:
        """Lock the journal for appending, and remove any half-written last line.

        Raises filelock.Timeout if another writer still holds the lock after `wait_s` seconds. By default it
        waits without limit.
        """
        with FileLock(self._working_file(".lock"), timeout=wait_s, thread_local=False):
            os.truncate(self.path, self._last_line()[1])
            with self.path.open("ab", buffering=0) as self._file:
                self._recover_spare()
                try:
                    yield
                finally:
                    self._followers.clear()

    def follow(self, follower: Callable[[Event], None]) -> None:
        """Call `follower` with every event so far, and with each new one until the `writing()` block ends."""
        for event in self.events():
            follower(event)
        self._followers.append(follower)

    def append(self, event: Event, *, durable: bool = False) -> None:
        """Append an event completely or not at all. With `durable`, also flush it to the disk."""
        line, size = event.as_line(), self._file.tell()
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
        """Reserve disk space before a paid request, and yield a function that appends the reply.

        If the disk is full by then, the reply is kept in the reserved file, and the next writer recovers it.
        """
        spare = self._working_file(".spare")
        spare.write_bytes(bytes(SPARE_BYTES))

        def append(event: Event) -> None:
            try:
                self.append(event, durable=True)
            except OSError:
                with spare.open("r+b") as file:  # overwriting needs no new space
                    file.write(event.as_line())
                raise

        yield append
        spare.unlink()

    def _recover_spare(self) -> None:
        """Append a reply that `room_for_answer` had to keep in its reserved file."""
        if not (spare := self._working_file(".spare")).exists():
            return
        line, newline, _ = spare.read_bytes().partition(b"\n")
        if newline and line != self._last_line()[0]:
            self.append(parse_event(line), durable=True)
        spare.unlink()

    def _working_file(self, suffix: str) -> Path:
        return self.folder / "working" / f"{self.name}{suffix}"

    def _last_line(self) -> tuple[bytes, int]:
        """Return the last complete line, and the file offset at which it ends."""
        with self.path.open("rb") as file:
            size, span = file.seek(0, os.SEEK_END), TAIL_BYTES
            while True:
                start = file.seek(max(0, size - span))
                *lines, _torn = file.read(span).split(b"\n")
                if len(lines) > 1 or (lines and not start):
                    return lines[-1], start + sum(len(line) + 1 for line in lines)
                if not start:
                    raise DamagedRecord(f"{self.path} is empty. Delete it to run that episode again.")
                span *= 4

    def _parse(self, line: bytes, number: int | None) -> Event:
        try:
            return parse_event(line)
        except (ValueError, RecursionError) as error:
            place = f"line {number}" if number else "last line"
            raise DamagedRecord(f"{self.path}, {place}, is damaged: {error}") from None
