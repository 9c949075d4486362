"""Other projects, each in a virtual environment of its own. The scripts here run there, without `lib`."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from lib import RunError

MAY_INSTALL = "ASTRA_BENCH_INSTALL"  # the environment variable that `--install` sets


class NotInstalled(Exception):
    """The rest of a benchmark needs a large download that the user has not asked for."""


def require_leave_to_install(what: str, size: str) -> None:
    """Raise NotInstalled unless the user gave `--install`."""
    if not os.environ.get(MAY_INSTALL):
        raise NotInstalled(f"it needs {what}, which takes {size}. Add --install to ARGS to get that.")


@dataclass(frozen=True)
class Peer:
    script: str  # in this folder; it reads a JSON job from its input and prints a JSON line in answer
    requirements: tuple[str, ...]
    large_size: str = ""  # on disk, if that is a gigabyte or more

    def run(self, job: dict[str, Any], scratch: Path) -> Any:
        """Return the answer to one job."""
        options = {"input": json.dumps(job), "cwd": scratch, "env": _environment()}
        return json.loads(_output(self._command(), **options).splitlines()[-1])

    @contextmanager
    def serving(self, scratch: Path) -> Iterator[Callable[[dict[str, Any]], Any]]:
        """Yield a function that answers a job, for a script that takes one job a line."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with (
            tempfile.TemporaryFile("w+") as errors,
            subprocess.Popen(
                self._command(), cwd=scratch, env=_environment(), stderr=errors, **pipes
            ) as peer,
        ):

            def ask(job: dict[str, Any]) -> Any:
                print(json.dumps(job), file=peer.stdin, flush=True)
                for line in peer.stdout:
                    if line.startswith("{"):
                        return json.loads(line)
                errors.seek(0)
                raise RunError(f"{self.script} failed:\n{errors.read()[-4000:]}")

            yield ask

    def install(self) -> Path:
        """Return the peer's Python. It is installed on first use, and again when a pin or ours changes."""
        digest = hashlib.sha256(repr((self.requirements, sys.prefix, sys.version)).encode()).hexdigest()[:8]
        home = user_cache_path("astra-embodied") / "peers" / f"{Path(self.script).stem}-{digest}"
        home.parent.mkdir(parents=True, exist_ok=True)
        python, ready = home / "bin" / "python", home / "ready"
        with FileLock(home.with_suffix(".lock")):
            if not ready.exists():
                if self.large_size:
                    require_leave_to_install(self.requirements[0], self.large_size)
                print(f"  Installing {', '.join(self.requirements)} into {home}", file=sys.stderr)
                _output([sys.executable, "-m", "venv", "--clear", home])
                _output([python, "-m", "pip", "install", *self.requirements])
                ready.touch()
        return python

    def _command(self) -> list[str | Path]:
        return [self.install(), "-I", Path(__file__).parent / self.script]


def _environment() -> dict[str, str]:
    """A peer talks to this machine alone, so it gets neither a key nor a proxy."""
    return {
        name: value for name, value in os.environ.items() if not name.upper().endswith(("_KEY", "_PROXY"))
    }


def _output(command: list[str | Path], **options: Any) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RunError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-4000:]}")
    return done.stdout


ROBOSUITE = Peer("lift.py", ("robosuite==1.5.2", "mujoco==3.9.0"), "1.3 GB")
INSPECT_ROBOTS = Peer(
    "inspect_agent.py", ("inspect-robots==0.60.0", "inspect-robots-agent==0.28.0", "pillow==13.0.0")
)
DETR = Peer(
    "detr.py",
    ("torch==2.14.1", "torchvision==0.29.1", "timm==1.0.32", "transformers==5.27.1", "pillow==13.0.0"),
    "several GB",
)
