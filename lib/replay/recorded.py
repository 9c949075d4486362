"""Find a recorded episode, and recover its settings, its policy and its requests."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lib.astra.transcript import rebuild_requests
from lib.core import typed
from lib.core.code_digest import object_digest
from lib.core.errors import TaskChanged, UsageError, choose
from lib.core.policy import Policy, PolicySpec
from lib.core.suite import Suite, Task
from lib.core.version import advice_if_other, release_name
from lib.episode.ablations import recorded_ablations
from lib.episode.gate import read_gate
from lib.episode.identity import task_id
from lib.episode.setup import Setup, read_latency
from lib.record.folder import RunFolder, journals_in
from lib.record.journal import Journal
from lib.record.migration import TASK_PREFIX
from lib.suites import recorded_suite


def find_journal(
    out: str | Path, task: str, seed: int, condition: str, branch: str = "", repeat: int = 0, cell: str = ""
) -> Journal:
    """Return an episode's journal. If there is none, raise a UsageError that suggests the nearest name.

    In a sweep, `cell` is needed if several cells have that episode.
    """
    folder = RunFolder(out)
    journals = journals_in(out) if folder.is_sweep() else folder.journals()
    if cell:
        cell = choose("cell", cell, dict.fromkeys(each.cell for each in journals))
        journals = [each for each in journals if each.cell == cell]
    wanted = folder.journal(task, seed, condition, branch, typed.whole("repeat", repeat, 0, 10**6)).name
    name = choose("episode", wanted, dict.fromkeys(each.name for each in journals))
    first, *others = found = [each for each in journals if each.name == name]
    if others:
        cells = ", ".join(each.cell for each in found)
        raise UsageError(f"{len(found)} cells of this sweep have {name}. Give `cell`, one of: {cells}.")
    return first


def recorded_settings(journal: Journal) -> dict[str, Any]:
    """Return the content of run.json as it applies to one episode. A fork has some settings of its own."""
    manifest = RunFolder(journal.folder).manifest()
    return manifest | {"max_decisions": manifest["configuration"]["max_decisions"]} | journal.plan().settings


def recorded_setup(journal: Journal) -> Setup:
    """Rebuild the settings that an episode was run with. Raise TaskChanged if its task is now different."""
    manifest = recorded_settings(journal)
    if manifest.get("served"):
        raise UsageError(f"{journal.name} ran in a benchmark's own simulator, so it cannot be replayed here.")
    identity = journal.plan().identity
    suite = recorded_suite(identity)
    if identity["task"] not in suite.tasks:
        raise UsageError(
            f"{journal.name} is of the task {identity['task']!r}: define it again with lib.add_task."
        )
    _require_same_task(manifest, suite, suite.tasks[identity["task"]])
    spec = manifest.get("policy_spec")
    return Setup(
        suite=suite,
        task=suite.tasks[identity["task"]],
        seed=identity["seed"],
        condition=identity["condition"],
        repeat=identity.get("repeat", 0),
        interface_name=identity["interface"],
        moves=identity.get("moves") or "single",
        policy=PolicySpec(**spec | {"inputs": tuple(spec["inputs"])}) if spec else None,
        prompt=manifest["prompt"],
        guidance=manifest["guidance"]["text"] if identity.get("guidance") else "",
        decision_limit=manifest["max_decisions"],
        token_limit=int(identity.get("max_tokens") or 0) or None,
        gate=read_gate(identity["gate"], suite),
        latency=read_latency(identity["latency"] or None),
        ablations=recorded_ablations(identity, suite, manifest.get("own_aids", ())),
    )


def _require_same_task(manifest: dict[str, Any], suite: Suite, task: Task) -> None:
    recorded = manifest["configuration"][TASK_PREFIX + task.name]
    if task.name in manifest.get("unidentified_tasks", ()) or recorded == task_id(suite, task):
        return
    if recorded != (now := task_id(suite, task, rebuild=True)):
        raise TaskChanged(
            f"The task {task.name} has changed since this run: its task_id was {recorded}, and is {now}. "
            f"To replay it, use {release_name(manifest['written_by'][0])}, "
            "with any task of your own as it was then."
        )


def recorded_policy(journal: Journal, setup: Setup, given: Policy | str | None) -> Policy | None:
    """Return the policy that an episode ran with: `given` if it is an object, or else the shipped one.

    Raises UsageError if its name, version, code or weights differ from those recorded.
    """
    if not setup.uses_policy or (spec := setup.policy) is None:
        return None
    if given is None or isinstance(given, str):
        shipped = setup.suite.policies
        made = (make() for name, make in shipped.items() if not given or given.strip().casefold() == name)
        given = next((each for each in made if each.spec.name == spec.name), None)
    advice = advice_if_other(RunFolder(journal.folder).release())
    if isinstance(given, type) or not isinstance(given, Policy):
        raise UsageError(
            f"This run needs its policy, {spec.name!r}: pass that as `policy`. "
            f"For one on a server, pass lib.get_policy(...) with the run's keywords.{advice}"
        )
    if (given.spec.name, given.spec.version) != (spec.name, spec.version):
        raise UsageError(
            f"This run's policy is {spec.name!r}, version {spec.version}, not {given.spec.name!r}, version "
            f"{given.spec.version}: pass the right one as `policy`.{advice}"
        )
    if (digest := journal.plan().identity.get("policy_digest")) and digest != object_digest(given):
        raise UsageError(f"The code or the weights of the policy {spec.name!r} have changed since this run.")
    return given


def requests(
    out: str | Path,
    task: str,
    seed: int,
    condition: str,
    branch: str = "",
    *,
    repeat: int = 0,
    cell: str = "",
) -> Iterator[dict[str, Any]]:
    """Rebuild the requests that were sent to the model in one episode.

    Args:
        out: The folder of a run or a sweep.
        task: The episode's task.
        seed: The episode's seed.
        condition: "direct" or "hybrid".
        branch: The name of a branch or a fork of the episode; by default the original.
        repeat: Which repeat of the case, from 0.
        cell: In a sweep, the episode's cell, as the table's column gives it.

    Returns:
        An iterator over the JSON body of each request, exactly as it was sent.
    """
    journal = find_journal(out, task, seed, condition, branch, repeat, cell)
    return (json.loads(content) for _, content in rebuild_requests(journal.events(), journal.images))
