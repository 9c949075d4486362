"""`lib.run` in a process of its own, so that it can be weighed, or killed, apart from the server."""

import contextlib
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle
import psutil

import lib
from lib.core.suite import Task

_POLL_S = 0.5


class Child:
    """`run` blocks. The other methods are for use meanwhile, from any thread."""

    def run(
        self, *, added: Task | None = None, poll: Callable[[], None] = lambda: None, **keywords: Any
    ) -> None:
        """Wait for the study to end, calling `poll` meanwhile. `added` is a task to register first."""
        self.killed = False
        # All that it prints is the estimate, of dollars that nobody pays.
        command = [sys.executable, "-P", __file__]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as self._process:
            try:
                with self._process.stdin as pipe:
                    cloudpickle.dump((added, keywords), pipe)
                while self._process.returncode is None:
                    poll()
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        self._process.wait(_POLL_S)
            finally:
                self._process.terminate()  # SIGTERM, so that it stops its workers too
        if self._process.returncode and not self.killed:
            raise lib.RunError(f"The study's process ended with status {self._process.returncode}.")

    def kill(self) -> None:
        self.killed = True
        self._process.kill()

    def memory_bytes(self) -> int:
        """Resident, with its workers. Pages that they share count once for each."""
        return int(self._total(lambda process: process.memory_info().rss))

    def cpu_s(self) -> float:
        """So far, over all threads, the software renderer's included."""
        return self._total(lambda process: process.cpu_times().user + process.cpu_times().system)

    def _total(self, measure: Callable[[psutil.Process], float]) -> float:
        total = 0.0
        with contextlib.suppress(psutil.NoSuchProcess):
            root = psutil.Process(self._process.pid)
            for process in (root, *root.children(recursive=True)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    total += measure(process)
        return total


def _study(added: Task | None, keywords: dict[str, Any]) -> None:
    if added:
        lib.add_task(keywords["suite"], added)
    lib.run(progress=False, **keywords)


if __name__ == "__main__":
    _study(*cloudpickle.load(sys.stdin.buffer))
