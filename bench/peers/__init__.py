"""Other projects, each in a virtual environment of its own. The scripts here run there, without `lib`."""

import hashlib
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from lib import RunError


@dataclass(frozen=True)
class Peer:
    script: str  # in this folder; it reads a JSON job from its input and prints a JSON line last
    requirements: tuple[str, ...]

    def run(self, job: dict[str, Any], scratch: Path) -> Any:
        # A peer talks to this machine alone, so it gets neither a key nor a proxy.
        environment = {
            name: value for name, value in os.environ.items() if not name.upper().endswith(("_KEY", "_PROXY"))
        }
        command = [self._python(), "-I", Path(__file__).parent / self.script]
        return json.loads(
            _output(command, input=json.dumps(job), cwd=scratch, env=environment).splitlines()[-1]
        )

    def _python(self) -> Path:
        """Installed on first use, and again when the pins or the interpreter change."""
        digest = hashlib.sha256(repr((self.requirements, sys.prefix, sys.version)).encode()).hexdigest()[:8]
        home = user_cache_path("astra-embodied") / "peers" / f"{Path(self.script).stem}-{digest}"
        home.parent.mkdir(parents=True, exist_ok=True)
        python, ready = home / "bin" / "python", home / "ready"
        with FileLock(home.with_suffix(".lock")):
            if not ready.exists():
                print(f"  Installing {', '.join(self.requirements)} into {home}", file=sys.stderr)
                _output([sys.executable, "-m", "venv", "--clear", home])
                _output([python, "-m", "pip", "install", *self.requirements])
                ready.touch()
        return python


def _output(command: list[str | Path], **options: Any) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RunError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-4000:]}")
    return done.stdout


ROBOSUITE = Peer("lift.py", ("robosuite==1.5.2", "mujoco==3.9.0"))
INSPECT_ROBOTS = Peer(
    "inspect_agent.py", ("inspect-robots==0.60.0", "inspect-robots-agent==0.28.0", "pillow==13.0.0")
)
DETR = Peer(
    "detr.py",
    ("torch==2.14.1", "torchvision==0.29.1", "timm==1.0.32", "transformers==5.27.1", "pillow==13.0.0"),
)
