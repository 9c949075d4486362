"""A run folder: its configuration and its episodes."""

import json
import re
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lib.core.errors import UsageError
from lib.core.version import advice_if_other, current_release
from lib.record.events import PlanEvent, Row
from lib.record.journal import Journal
from lib.record.layout import CELLS, SWEEP_FILE, episode_name, sweep_of
from lib.record.migration import TASK_PREFIX, upgrade_manifest
from lib.record.storage import write_atomically

FORMAT_VERSION = 3  # raise it when an earlier release would misread a new folder without an error


class RunFolder:
    """The folder that holds one run: its configuration in run.json, and a journal for each episode."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        self.working = self.path / "working"  # locks and other files that matter only while running
        self._manifest = self.path / "run.json"

    def exists(self) -> bool:
        """Return whether a run has been recorded in this folder."""
        return self._manifest.exists()

    def is_sweep(self) -> bool:
        """Return whether this folder holds a sweep, whose cells are run folders."""
        return (self.path / SWEEP_FILE).exists()

    def mark_as_sweep(self, max_usd: float) -> None:
        """Write sweep.json, with the sweep's cap. Each cell's run.json has all other settings."""
        content = {"format": FORMAT_VERSION, "max_usd": max_usd}
        write_atomically(self.path / SWEEP_FILE, json.dumps(content, indent=1).encode())

    def recorded_max_usd(self) -> float | None:
        """Return the cap that this run, or its sweep, was last given, or None if it has recorded none."""
        root = sweep_of(self.path)
        settings = (
            json.loads((root / SWEEP_FILE).read_bytes()) if root else self.manifest().get("requests", {})
        )
        max_usd: float | None = settings.get("max_usd")
        return max_usd

    def manifest(self) -> dict[str, Any]:
        """Read run.json, upgraded to the current format. Raise UsageError if it is missing or damaged."""
        if not self._manifest.is_file():
            if parts := run_folders(self.path):
                whole, part = ("sweep", "cell") if self.is_sweep() else ("schedule", "attempt")
                raise UsageError(f"{self.path} holds a {whole}: name one {part}, such as {parts[0].path}.")
            raise UsageError(f"{self.path} is not a run folder: it has no run.json.")
        try:
            manifest: dict[str, Any] = json.loads(self._manifest.read_bytes())
            newer = manifest["format"] > FORMAT_VERSION
            if manifest["format"] < FORMAT_VERSION:
                manifest = upgrade_manifest(manifest)
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{self._manifest} is damaged: {error!r}") from None
        if newer:
            raise UsageError(f"{self.path} has format {manifest['format']}; update this package to open it.")
        return manifest

    @contextmanager
    def exclusive(self, *, as_sweep: bool = False) -> Iterator[None]:
        """Create the folder if necessary, and lock it so that no other run or sweep writes to it."""
        if self.path.is_file():
            raise UsageError(f"out must be a folder, but {self.path} is a file.")
        if self.is_sweep() and not as_sweep:
            raise UsageError(
                f"{self.path} holds a sweep. Continue it with lib.sweep, or choose another `out`."
            )
        if self.exists() and as_sweep:
            raise UsageError(f"{self.path} holds a single run. Choose another `out` for a sweep.")
        is_new = not self.exists() and not self.is_sweep()
        if is_new and any((self.path / name).exists() for name in ("episodes.csv", "episodes")):
            raise UsageError(f"{self.path} holds episodes but no run.json. Choose another `out`.")
        if is_new and run_folders(self.path):
            raise UsageError(f"{self.path} holds a schedule's attempts. Choose another `out`.")
        lock = FileLock(self.working / "run.lock", timeout=0)
        try:
            self.working.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise UsageError(
                f"Another run is writing to {self.path}. Wait for it, or choose another `out`."
            ) from None
        except OSError as error:
            raise UsageError(f"{self.path} cannot be written ({error}). Choose another `out`.") from None
        try:
            yield
        finally:
            lock.release()

    def require_same(self, configuration: Mapping[str, Any], except_for: Collection[str] = ()) -> None:
        """Raise a UsageError that names each setting that differs from the recorded configuration."""
        recorded = self.manifest()["configuration"] if self.exists() else {}
        changed = [
            name
            for name, value in configuration.items()
            if recorded.get(name, value) != value and name not in except_for
        ]
        if changed:
            changes = "; ".join(
                _describe_change(name, recorded[name], configuration[name]) for name in changed
            )
            raise UsageError(
                f"{self.path} was run with another configuration: {changes}. "
                f"Restore it to continue that run, or choose another `out`.{advice_if_other(self.release())}"
            )

    def release(self) -> dict[str, str]:
        """Return the version and commit that started this run."""
        return dict(self.manifest()["written_by"][0])

    def write_manifest(self, configuration: Mapping[str, Any], details: Mapping[str, Any]) -> None:
        """Update run.json with the fixed `configuration`, the changeable `details` and lib's version."""
        empty = {"format": FORMAT_VERSION, "configuration": {}, "written_by": []}
        manifest: dict[str, Any] = (self.manifest() if self.exists() else empty) | dict(details)
        manifest["configuration"] = manifest["configuration"] | dict(configuration)
        if current_release() not in manifest["written_by"]:
            manifest["written_by"] = [*manifest["written_by"], current_release()]
        write_atomically(self._manifest, json.dumps(manifest, indent=1, sort_keys=True).encode())

    def journal(self, task: str, seed: int, condition: str, branch: str = "", repeat: int = 0) -> Journal:
        """Return the journal of one episode. Its file need not exist yet."""
        case = {"task": task, "seed": seed, "condition": condition}
        return self.journal_of(case | {"branch": branch, "repeat": repeat})

    def journal_of(self, row: Row) -> Journal:
        """Return the journal of the episode that a row describes. In a sweep, the row names its cell."""
        folder = self.path / CELLS / row["cell"] if row.get("cell") and self.is_sweep() else self.path
        return Journal(folder / "episodes" / f"{episode_name(row)}.jsonl")

    def journals(self) -> list[Journal]:
        """Return the journals of all episodes, sorted by name."""
        self.manifest()
        return [Journal(path) for path in sorted(self.path.glob("episodes/[!.]*.jsonl"))]

    def original_journals(self) -> list[Journal]:
        """Return the journals of the run's own episodes, leaving out branches and forks."""
        return [journal for journal in self.journals() if not journal.plan().identity["branch"]]

    def reflection(self) -> Journal:
        """Return the journal of the model requests that revised the guidance after this run."""
        return Journal(self.path / "reflections" / "reflection.jsonl")

    def plan(self, identity: Row, control_hz: float) -> Journal:
        """Return an episode's journal, creating it if necessary. Tables list the episode from then on."""
        journal = self.journal_of(identity)
        if not journal.path.exists():
            journal.path.parent.mkdir(exist_ok=True)
            plan = PlanEvent(id=uuid.uuid4().hex, identity=identity, control_hz=control_hz)
            write_atomically(journal.path, plan.as_line(), durable=False)
        return journal


def _describe_change(name: str, before: object, now: object) -> str:
    if name.startswith(TASK_PREFIX):
        return f"the scene, words, limits, cameras or judge of {name} have changed (task_id was {before})"
    hints = {
        "operator_version": " (the operator's code or data has changed)",
        "policy_version": " (the policy's weights have changed)",
        "policy_digest": " (the policy's code or weights have changed)",
        "server": f" (if it is the same server at a new address, give server_name={before!r})",
    }
    return f"{name} was {before!r} and is now {now!r}{hints.get(name, '')}"


def attempt_path(schedule: Path, number: int) -> Path:
    """Return the run folder of one numbered attempt inside a schedule's folder."""
    return schedule / f"attempt-{number:02}"


def run_folders(out: str | Path) -> list[RunFolder]:
    """Return the run folders inside a folder: the cells of a sweep, or the attempts of a schedule."""
    pattern = f"{CELLS}/*/run.json" if RunFolder(out).is_sweep() else "attempt-*/run.json"
    return [RunFolder(path.parent) for path in sorted(Path(out).expanduser().glob(pattern))]


def cap_folder(path: Path) -> Path:
    """Return the folder whose `max_usd` a run folder spends under: its sweep's, its schedule's or its own."""
    return path.parent if re.fullmatch(r"attempt-\d\d", path.name) else sweep_of(path) or path


def journals_in(out: str | Path) -> list[Journal]:
    """Return the journals in a run folder, or in all the cells of a sweep or attempts of a schedule."""
    folders = [] if RunFolder(out).exists() else run_folders(out)
    return [journal for folder in folders or [RunFolder(out)] for journal in folder.journals()]
