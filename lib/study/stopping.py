"""Stop a run, wherever its episodes are running, without losing an answer that was paid for."""

import fcntl
import os
import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

from lib.core.errors import Halt
from lib.record.folder import RunFolder

BUSY_FILE_VARIABLE = "ASTRA_KERNEL_BUSY_FILE"  # set by lib.bridges.jupyter


@dataclass(frozen=True)
class StopFlag:
    """Tells all of a run's workers to stop. It is a file that the run's main process keeps locked.

    The flag is set when the file is deleted, which needs no disk space, or when that process dies.
    """

    path: Path

    def set(self) -> None:
        """Tell every worker to stop."""
        self.path.unlink(missing_ok=True)

    def is_set(self) -> bool:
        """Return whether the run has been stopped, or its main process has died."""
        try:
            with self.path.open("rb", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except FileNotFoundError:
            pass
        return True

    def check(self) -> None:
        """Raise Halt if the run has been stopped."""
        if self.is_set():
            raise Halt("interrupted", "the run was stopped")


@contextmanager
def open_stop_flag(folder: RunFolder) -> Iterator[StopFlag]:
    """Yield a new stop flag for a run in this folder, and set it when the block ends."""
    for stale in folder.working.glob("*.running"):
        stale.unlink(missing_ok=True)
    flag = StopFlag(folder.working / f"{uuid.uuid4().hex}.running")
    with flag.path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield flag
        finally:
            flag.set()


@contextmanager
def delaying_kernel_shutdown() -> Iterator[None]:
    """In a notebook, make papermill or JupyterLab wait for this block before they end the kernel."""
    if not (variable := os.environ.get(BUSY_FILE_VARIABLE)):
        yield
        return
    (busy_file := Path(f"{variable}.{uuid.uuid4().hex}")).touch()
    try:
        yield
    finally:
        busy_file.unlink(missing_ok=True)


@contextmanager
def sigterm_as_exit() -> Iterator[None]:
    """Raise SystemExit on SIGTERM, so that workers are closed and the table is written, as on Ctrl-C."""
    with _handling((signal.SIGTERM,), lambda number, _: _raise_for(number)):
        yield


@contextmanager
def stop_on_signal(stop_flag: StopFlag) -> Iterator[None]:
    """On Ctrl-C or SIGTERM, set the flag and raise when the block ends. A second Ctrl-C raises at once."""
    received: list[int] = []

    def receive(number: int, _: FrameType | None) -> None:
        received.append(number)
        stop_flag.set()
        if received.count(signal.SIGINT) > 1:
            _raise_for(number)

    with _handling((signal.SIGINT, signal.SIGTERM), receive):
        yield
    if received:
        _raise_for(received[0])


def _raise_for(number: int) -> None:
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


@contextmanager
def _handling(numbers: tuple[int, ...], handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # only the main thread gets signals
        numbers = ()
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, signal.SIG_DFL if previous is None else previous)
