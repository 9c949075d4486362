"""How a run is told to stop, wherever its episodes are."""

import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from lib.record.folder import RunFolder


@contextmanager
def permit_for(folder: RunFolder) -> Iterator[Path]:
    """The run goes on while this file exists. Deleting needs no disk space, and every worker sees it."""
    for stale in folder.working.glob("*.permit"):  # this stops any worker that a killed run left behind
        stale.unlink(missing_ok=True)
    permit = folder.working / f"{uuid.uuid4().hex}.permit"
    permit.touch()
    try:
        yield permit
    finally:
        permit.unlink(missing_ok=True)


@contextmanager
def sigterm_as_exit() -> Iterator[None]:
    """Unwind on SIGTERM as on Ctrl-C, so that workers are closed and the table is written."""
    with _handling((signal.SIGTERM,), lambda number, _: _leave(number)):
        yield


@contextmanager
def stop_gently(permit: Path) -> Iterator[None]:
    """A signal takes the permit away, and is raised once the block ends; a second Ctrl-C, at once."""
    heard: list[int] = []

    def hear(number: int, _: FrameType | None) -> None:
        heard.append(number)
        permit.unlink(missing_ok=True)
        if number == signal.SIGINT and len(heard) > 1:
            _leave(number)

    with _handling((signal.SIGINT, signal.SIGTERM), hear):
        yield
    if heard:
        _leave(heard[0])


def _leave(number: int) -> None:
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


@contextmanager
def _handling(numbers: tuple[int, ...], handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # only that one is sent signals
        numbers = ()
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, signal.SIG_DFL if previous is None else previous)
