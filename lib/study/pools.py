"""Where episodes run: on threads of this process, in local worker processes, or on a Dask cluster."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import TYPE_CHECKING

import cloudpickle

from lib.core.errors import UsageError
from lib.episode.setup import Setup
from lib.study.worker import Result, WorkerContext

if TYPE_CHECKING:
    from distributed import Client

START_TIMEOUT_S = 120
MAX_WORKER_DEATHS = 3  # while running one episode; after that, the episode is probably the cause


@dataclass(frozen=True)
class Pool:
    """A place to run episodes. `submit` takes an episode's context, its settings and its journal's path."""

    submit: Callable[[WorkerContext, Setup, Path], Future[Result]]
    slots: int  # how many episodes to keep submitted
    has_workers: Callable[[], bool] = lambda: True


@contextmanager
def open_pool(workers: int, scheduler: str | None, in_flight: int | None) -> Iterator[Pool]:
    """Yield a pool that runs `in_flight` episodes at once over all workers, or one per process if None."""
    if scheduler:
        with _dask_pool(scheduler, in_flight) as pool:
            yield pool
    elif workers == 1:
        yield Pool(lambda context, *episode: _on_new_thread(partial(context.run, *episode)), in_flight or 1)
    else:
        local = _LocalWorkers(workers)
        try:
            yield Pool(lambda *job: local.submit(_pickled(*job)), in_flight or workers)
        finally:
            local.close()


def _on_new_thread(function: Callable[[], Result]) -> Future[Result]:
    """Run a function on a daemon thread, so that a second Ctrl-C need not wait for it to finish."""
    future: Future[Result] = Future()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def _pickled(context: WorkerContext, setup: Setup, path: Path) -> bytes:
    try:
        pickled: bytes = cloudpickle.dumps((context, setup, path))
    except (TypeError, pickle.PicklingError) as error:
        raise UsageError(
            f"The policy, operator or task cannot be sent to workers ({error}). Use workers=1 with in_flight."
        ) from None
    return pickled


def _run_pickled(job: bytes) -> Result:
    context, setup, path = cloudpickle.loads(job)
    result: Result = context.run(setup, path)
    return result


def _render_threads(workers: int) -> dict[str, str]:
    """Return the environment variable that gives a worker's software renderer its share of the cores."""
    from dask.system import CPU_COUNT  # which counts only the cores that a job was given

    cores = CPU_COUNT // workers
    return {"LP_NUM_THREADS": str(cores if cores > 1 else 0)}  # with 0 it draws on the caller's thread


class _WorkerDied(RuntimeError):
    """The process that was running an episode has died."""


class _Process:
    """A child process that runs episodes on threads. It talks over an inherited pipe, and opens no port."""

    def __init__(self, workers: int) -> None:
        self.jobs: dict[str, Future[Result]] = {}
        self.is_alive, self._lock = True, threading.Lock()
        self._pipe, childs_end = Pipe()
        # Starting it with -m spares the user a `__main__` guard. A new session shields it from Ctrl-C.
        with childs_end:
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(childs_end.fileno())],
                env=_render_threads(workers) | os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                pass_fds=[childs_end.fileno()],
                start_new_session=True,
            )
        threading.Thread(target=self._receive, daemon=True).start()

    def submit(self, job: bytes) -> Future[Result]:
        future: Future[Result] = Future()
        with self._lock:
            if not self.is_alive:
                raise _WorkerDied
            self.jobs[name := uuid.uuid4().hex] = future
            with suppress(OSError):  # `_receive` reports its death
                self._pipe.send((name, job))
        return future

    def _receive(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                name, result = self._pipe.recv()
                future = self.jobs.pop(name)
                future.set_exception(RuntimeError(result)) if isinstance(result, str) else future.set_result(
                    result
                )
        with self._lock:
            self.is_alive = False
            self._pipe.close()
        for future in self.jobs.values():
            future.set_exception(_WorkerDied())


class _LocalWorkers:
    """A fixed number of child processes. One that dies is replaced, and its episodes continue."""

    def __init__(self, count: int) -> None:
        self._processes = [_Process(count) for _ in range(count)]
        self._lock, self._is_closed = threading.Lock(), False

    def submit(self, job: bytes) -> Future[Result]:
        return _on_new_thread(partial(self._run, job))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for each in self._processes:  # they are idle, unless the user has abandoned the answers in flight
            each.process.kill()
            each.process.wait()

    def _run(self, job: bytes) -> Result:
        for _ in range(MAX_WORKER_DEATHS):
            with suppress(_WorkerDied):
                with self._lock:
                    if self._is_closed:
                        break
                    count = len(self._processes)
                    self._processes = [each if each.is_alive else _Process(count) for each in self._processes]
                    future = min(self._processes, key=lambda each: len(each.jobs)).submit(job)
                return future.result()
        raise _WorkerDied(f"a worker process died {MAX_WORKER_DEATHS} times while running one episode")


def _serve_parent(pipe: Connection) -> None:
    """Run episodes for the parent process; this is a child's main loop.

    If the parent dies, the stop flag is set, and the answers in flight are saved.
    """
    # A job scheduler sends SIGTERM to every process. The parent then stops the run in an orderly way.
    signal.signal(signal.SIGTERM, lambda *_: None)
    sending = threading.Lock()

    def work(name: str, job: bytes) -> None:
        try:
            result: Result | str = _run_pickled(job)
        except BaseException as error:
            result = f"{type(error).__name__}: {error}"
        with sending, suppress(OSError):
            pipe.send((name, result))

    running: list[threading.Thread] = []
    with suppress(EOFError, OSError):
        while True:
            running = [
                *filter(threading.Thread.is_alive, running),
                threading.Thread(target=work, args=pipe.recv()),
            ]
            running[-1].start()
    for thread in running:
        thread.join()


@contextmanager
def _dask_pool(scheduler: str, in_flight: int | None) -> Iterator[Pool]:
    from distributed import Client

    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(scheduler, set_as_default=False))
            client.wait_for_workers(1, timeout=START_TIMEOUT_S)
        except (OSError, ValueError, TypeError, RuntimeError) as error:  # the last two: TLS is not set up
            raise UsageError(f"No Dask workers could be reached at {scheduler}: {error}") from None
        executor = client.get_executor(pure=False)
        yield Pool(
            # Sent as bytes, because Dask would search through dataclasses for tasks and rebuild them.
            lambda *job: executor.submit(_run_pickled, _pickled(*job)),
            in_flight or 2 * len(client.nthreads()),  # one more than can run, so that no worker waits
            lambda: _has_workers(client),
        )


def _has_workers(client: "Client") -> bool:
    try:
        return client.status == "running" and bool(client.nthreads())
    except OSError:  # the scheduler is gone
        return False


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)  # or the sandbox's process would hold the pipe open
    _serve_parent(Connection(int(sys.argv[1])))
