"""Run or continue one episode, in this process or on a worker."""

import errno
import socket
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path

from lib.astra.endpoint import Endpoint
from lib.astra.ledger import Ledger
from lib.astra.request_options import for_repeat
from lib.core.errors import EpisodeError, Halt, UsageError
from lib.core.policy import Policy
from lib.core.version import mujoco_version
from lib.episode.driver import Driver
from lib.episode.isolation import isolated_policy
from lib.episode.machine import Episode
from lib.episode.operators import Idle, Operator, Random, Reference
from lib.episode.setup import Setup
from lib.experts import reference_for, scripts_for
from lib.record.events import EndEvent, Row, StopEvent
from lib.record.folder import RunFolder
from lib.record.journal import Journal
from lib.record.rows import RowBuilder, read_row
from lib.study.renderer import record_missing_frames, renderer_name, require_same_frames, start_frames
from lib.study.stopping import StopFlag

DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)

_RENDERER_CHECKED: set[tuple[StopFlag, str]] = set()  # the (run, task) pairs that this process has checked


@dataclass(frozen=True)
class Result:
    """An episode's row of the table, and whether its error should stop the whole run."""

    row: Row
    stops_run: bool = False


@dataclass(frozen=True, kw_only=True)
class WorkerContext:
    """Everything that a worker needs to run an episode and that all episodes of a run share."""

    operator: str
    own_operator: Operator | None
    policy: Policy | None
    endpoint: Endpoint | None
    ledger: Ledger
    stop_flag: StopFlag
    # These two describe the machine on which the run was started.
    mujoco: str = field(default_factory=mujoco_version)
    host: str = field(default_factory=socket.gethostname)

    def run(self, setup: Setup, journal_path: Path) -> Result:
        """Run an episode from where its journal ends. An error in it is recorded in its row, not raised."""
        if not journal_path.exists():
            raise UsageError(
                f"This worker cannot see {journal_path}: `out` must be on a folder that all workers share."
            )
        if (own := mujoco_version()) != self.mujoco:
            raise UsageError(f"A worker has mujoco {own}, and the run has {self.mujoco}: install the same.")
        journal, row_builder = Journal(journal_path), RowBuilder()
        with journal.writing():
            if journal.has_ended():
                return Result(read_row(journal))
            journal.follow(row_builder)
            try:
                self._drive(setup, journal, row_builder)
            except Exception as error:
                halt = _as_halt(error)
                if halt.stops_run:
                    self.stop_flag.set()
                row = row_builder.row(end=halt.end, cause=str(halt))
                trace = "" if isinstance(error, Halt | EpisodeError) else traceback.format_exc()
                # After a disk error, append nothing: a reply kept in the reserved file must be the next
                # event.
                if not isinstance(error, OSError) or not halt.stops_run:
                    journal.append((EndEvent if halt.final else StopEvent)(row=row, traceback=trace))
                return Result(row, halt.stops_run)
            return Result(read_row(journal))

    def _drive(self, setup: Setup, journal: Journal, row_builder: RowBuilder) -> None:
        self.stop_flag.check()
        self._check_renderer(setup)

        def before_images() -> None:
            if self.own_operator and not setup.task.runs_elsewhere:
                record_missing_frames(RunFolder(journal.folder), setup.suite, setup.task)

        episode = Episode(setup)
        operator = self._operator(episode, journal)
        with isolated_policy(self.policy, setup) as policy:
            driver = Driver(episode, journal, policy, self.stop_flag.check, before_images)
            driver.run(operator)
        self.conclude(driver, row_builder)

    def conclude(self, driver: Driver, row_builder: RowBuilder) -> None:
        """Record the end of an episode. A subclass can do more first."""
        driver.conclude(row_builder)

    def _operator(self, episode: Episode, journal: Journal) -> Operator:
        if self.endpoint and episode.briefing:
            from lib.astra.operator import ModelOperator

            options = for_repeat(self.endpoint.request_options, episode.setup.repeat)
            endpoint = replace(self.endpoint, request_options=options)
            return ModelOperator(endpoint, journal, self.ledger, self.stop_flag.check)
        suite = episode.setup.suite
        if self.operator == "reference":
            return Reference(reference_for(suite), episode.world.truth, episode.unablated)
        if script := scripts_for(suite).get(self.operator):
            return Reference(script, episode.world.truth, episode.unablated)
        if self.operator == "random":
            return Random(episode.setup.task.name, episode.setup.seed, episode.setup.repeat)
        return self.own_operator or Idle()

    def _check_renderer(self, setup: Setup) -> None:
        """On another machine, check once per task that it renders as the run's first machine did."""
        if socket.gethostname() == self.host or (self.stop_flag, setup.task.name) in _RENDERER_CHECKED:
            return
        if rendering := RunFolder(self.ledger.folder).manifest().get("rendering"):
            frames = start_frames(setup.suite, setup.task)
            require_same_frames(rendering, setup.task.name, frames, renderer_name())
        _RENDERER_CHECKED.add((self.stop_flag, setup.task.name))


def _as_halt(error: Exception) -> Halt:
    if isinstance(error, Halt):
        return error
    if isinstance(error, EpisodeError):
        return Halt("error", str(error))
    if isinstance(error, UsageError):
        return Halt("error", str(error), stops_run=True)
    if isinstance(error, OSError) and error.errno in DISK_ERRORS:
        return Halt("interrupted", f"the run folder cannot be written: {error}", stops_run=True)
    return Halt("error", f"{type(error).__name__}: {error}")
