"""Measure whether each takeover helped, by letting the policy finish alone from before it and after it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from lib.core import typed
from lib.core.code_digest import keeping_digests
from lib.core.errors import EpisodeError, UsageError
from lib.core.policy import Policy
from lib.core.typed import valid_text
from lib.episode.isolation import isolated_policy
from lib.episode.machine import Episode, Propose
from lib.metrics.takeovers import verdict
from lib.record.branches import first_own_decision
from lib.record.events import CallEvent, WorldEvent, as_checkpoint
from lib.record.folder import journals_in
from lib.record.journal import Journal
from lib.record.rows import read_row
from lib.record.storage import fingerprint
from lib.record.table import folder_table
from lib.replay.recorded import recorded_policy, recorded_setup
from lib.replay.rewinding import require_rewinding, rewind


@dataclass
class Takeover:
    """A run of consecutive corrections by the operator, with the saved state from just before it."""

    before: WorldEvent
    calls: list[CallEvent] = field(default_factory=list)


def takeovers(
    out: str | Path,
    *,
    rollouts: int = 8,
    tasks: Any = None,
    policy: Policy | str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Measure whether each of the operator's takeovers in a run's Hybrid episodes helped.

    The policy finishes the task alone from just before each takeover and from just after it. No model is
    asked.

    Args:
        out: The folder of a run or a sweep.
        rollouts: How many times the policy tries from each state, with different noise.
        tasks: The names of the tasks to include; by default all.
        policy: The run's policy, if it is not a shipped one.
        progress: Whether to show a progress bar.

    Returns:
        A table with one row for each takeover. `before` and `after` are the policy's success rates, from 0 to
        1, and `verdict` is "rescued", "harmed", "needless", "insufficient" or "error".
    """
    rollouts = typed.whole("rollouts", rollouts, 1, 1000)
    journals = {str(journal.path): journal for journal in journals_in(out)}
    table = folder_table(read_row(journal) | {"episode": name} for name, journal in journals.items())
    chosen = table["task"].isin(typed.names("task", tasks, table["task"].unique()))
    table = table[chosen & (table["condition"] == "hybrid") & (table["policy"] != "")]
    if table.empty:
        raise UsageError(f"{out} has no Hybrid episode over a policy's proposals.")
    names = tqdm(table["episode"], unit="episode", disable=not progress)
    rows = [row for name in names for row in _value_episode(journals[name], policy, rollouts)]
    columns = [
        "episode",
        "decision",
        "from_step",
        "to_step",
        "tools",
        "reason",
        "rollouts",
        "before",
        "after",
    ]
    valued = pd.DataFrame(rows, columns=[*columns, "verdict"])
    return table.merge(valued, on="episode").drop(columns="episode")


def find_takeovers(journal: Journal) -> Iterator[Takeover]:
    """Yield the takeovers of an episode, leaving out those that a branch copied from its parent."""
    current: Takeover | None = None
    own_from = first_own_decision(journal.plan())
    for event in filter(None, map(as_checkpoint, journal.events())):
        if (
            current
            and isinstance(event, CallEvent)
            and (event.tool in ("act", "edit", "rewrite") or (event.tool == "wait" and current.calls))
            and event.decision >= own_from
        ):
            current.calls.append(event)
            continue
        if current and current.calls:
            yield current
        current = Takeover(event)
    if current and current.calls:
        yield current


def _value_episode(journal: Journal, given: Policy | str | None, rollouts: int) -> Iterator[dict[str, Any]]:
    setup = recorded_setup(journal)
    require_rewinding(setup.suite, "its takeovers cannot be valued")
    if not (found := list(find_takeovers(journal))):
        return
    policy = recorded_policy(journal, setup, given)
    assert policy
    alone = Episode(replace(setup, condition="policy"))
    for takeover in found:
        first, last = takeover.calls[0], takeover.calls[-1]
        row = {
            "episode": str(journal.path),
            "decision": first.decision,
            "from_step": first.saw["status"]["step"],
            "to_step": last.progress and last.progress.step,
            "tools": ", ".join(dict.fromkeys(call.tool for call in takeover.calls)),
            "reason": valid_text(json.loads(first.arguments)["reason"]),
        }
        try:
            with keeping_digests(policy):
                before, after = (_finishes(alone, policy, each, rollouts) for each in (takeover.before, last))
        except EpisodeError:
            yield row | {"verdict": "error"}
            continue
        rates = {"before": sum(before) / len(before), "after": sum(after) / len(after)}
        yield row | rates | {"rollouts": max(len(before), len(after)), "verdict": verdict(**rates)}


def _finishes(alone: Episode, policy: Policy, checkpoint: WorldEvent, rollouts: int) -> list[bool]:
    """Run the policy alone from a checkpoint, with new noise each time, and return each run's success."""
    successes, final_states = [], set()
    for rollout in range(rollouts):
        rewind(alone, checkpoint)
        alone.rollout = rollout + 1
        with isolated_policy(policy, alone.setup, alone.rollout) as isolated:
            while isolated and isinstance(need := alone.need(), Propose):
                alone.give_proposal(isolated.propose(need.observation, need.instruction))
        successes.append(alone.ending()["success"])
        final_states.add(fingerprint(alone.world.save()))
        # Nothing is random, so more rollouts would end the same.
        if len(successes) == 2 and len(final_states) == 1:
            break
    return successes
