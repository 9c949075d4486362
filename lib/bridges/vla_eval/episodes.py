"""The episodes that a benchmark starts, each run and recorded on a thread of its own."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from lib.bridges.vla_eval.benchmarks import Benchmark
from lib.bridges.vla_eval.channel import ActionChannel
from lib.bridges.vla_eval.suite import declare_task
from lib.core import typed
from lib.core.errors import RunError
from lib.episode.driver import Driver
from lib.episode.setup import Setup
from lib.record.journal import Journal
from lib.record.rows import RowBuilder
from lib.record.table import refresh_table
from lib.study.design import Design
from lib.study.worker import WorkerContext


class ServingContext(WorkerContext):
    """A WorkerContext for episodes whose end is decided by the external benchmark."""

    def conclude(self, driver: Driver, row_builder: RowBuilder) -> None:
        """Hold the robot still until the benchmark ends the episode, and then record the end."""
        world = driver.episode.world
        while not world.outcome().end:
            next(world.hold(1))
        super().conclude(driver, row_builder)


class Episodes:
    """Starts a thread for each episode that the benchmark begins, and stops them all on closing."""

    def __init__(
        self, design: Design, benchmark: Benchmark, context: WorkerContext, bddl_files: Path | None
    ) -> None:
        self._bddl_files = bddl_files
        self._design, self._benchmark, self._context = design, benchmark, context
        self._running: dict[ActionChannel, threading.Thread] = {}
        self._lock = threading.Lock()
        self._fatal: str | None = None

    def start(self, task_info: Mapping[str, Any]) -> ActionChannel:
        """Start an episode from the benchmark's description of its task, and return its channel."""
        task = declare_task(self._benchmark, task_info, self._bddl_files)
        seed = typed.whole("episode_idx", task_info.get("episode_idx", 0), 0, typed.MAX_SEED)
        setup = replace(self._design.template, task=task, seed=seed)
        with self._lock:
            if self._context.stop_flag.is_set():
                raise RunError(f"The run has stopped: {self._fatal or 'the server is closing'}")
            thread = threading.Thread(
                target=self._run, args=(setup, self._plan(setup), task.channel), daemon=True
            )
            self._running[task.channel] = thread
            thread.start()
        return task.channel

    def stop(self) -> None:
        """Stop every episode, after recording any model answers that are already paid for."""
        with self._lock:
            self._context.stop_flag.set()
            running = dict(self._running)
        for channel, thread in running.items():
            channel.end({})
            thread.join()

    def _plan(self, setup: Setup) -> Journal:
        """Create a journal. If the benchmark repeats an episode, the new one is recorded as a branch."""
        folder = self._design.folder
        branches = (f"attempt{number}" if number > 1 else "" for number in count(1))
        case = (setup.task.name, setup.seed, setup.condition)
        branch = next(each for each in branches if not folder.journal(*case, each).path.exists())
        return folder.plan(self._design.identity(setup) | {"branch": branch}, setup.suite.control_hz)

    def _run(self, setup: Setup, journal: Journal, channel: ActionChannel) -> None:
        cause = "the episode could not be recorded"
        try:
            result = self._context.run(setup, journal.path)
            cause = f"{result.row['end']}: {result.row['cause'] or 'the episode is over'}"
            with self._lock:
                if result.stops_run:
                    self._fatal = self._fatal or cause
                refresh_table(self._design.folder)
        finally:
            channel.close(cause)
            with self._lock:
                del self._running[channel]
