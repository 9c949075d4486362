"""`lib.decisions`: a table with one row for each decision of a run."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from lib.astra.replies import Reaction
from lib.astra.transcript import written_in
from lib.record.events import Row
from lib.record.folder import journals_in
from lib.record.journal import Journal
from lib.record.rows import EPISODE, read_row
from lib.record.timeline import timeline_entries

ADDED_ON_READING = ("task_id", "api", "request_options", "repeat", "cell", "stands_in_for")
COLUMNS = (
    *("decision", "step", "tool", "arguments", "reason", "summary", "result", "steps", "calls"),
    *("wait_s", "input_tokens", "output_tokens", "reasoning_tokens", "usd"),
)


def decisions(out: str | Path) -> pd.DataFrame:
    """List every decision of a run, with what the operator did and why. Nothing is simulated.

    A decision may take several calls, if aids are used or a call is refused. Its row shows the last call.

    Args:
        out: The folder of a run, a sweep or a schedule.

    Returns:
        The columns that identify the episode, as in the episode table, and:
        `decision` and `step` (the control step at which it was made, both from 0); the call's `tool`,
        `arguments` (a dict, or the text if it is not valid JSON), `reason` and `result`; `summary`, which is
        what the server showed of the model's reasoning in all the decision's calls; the `steps` that it ran;
        and the decision's totals of `calls`, `wait_s`, tokens and billed `usd`.
    """
    rows, names = [], dict[str, None]()
    for journal in journals_in(out):
        episode = read_row(journal)
        identity = {
            name: episode[name] for name in (*journal.plan().identity, *ADDED_ON_READING) if name in episode
        }
        names |= dict.fromkeys(identity)
        rows += [identity | row for row in _decisions_in(journal)]
    table = pd.DataFrame(rows, columns=[*(name for name in names if name not in COLUMNS), *COLUMNS])
    order = [name for name in ("attempt", *EPISODE, "decision") if name in table]
    return table.sort_values(order, ignore_index=True)


def _decisions_in(journal: Journal) -> Iterator[Row]:
    for entry in timeline_entries(list(journal.events())):
        calls = [turn.call for turn in entry.turns if turn.call]
        if not calls:
            continue
        replies = [reply for turn in entry.turns for reply in turn.replies]
        summaries = (written_in(reply).summary for reply in replies if reply.reaction == Reaction.USE)
        try:
            arguments = json.loads(calls[-1].arguments)
        except (ValueError, RecursionError):
            arguments = calls[-1].arguments
        yield {
            "decision": entry.decision,
            "step": entry.step,
            "tool": calls[-1].tool,
            "arguments": arguments,
            "reason": str(arguments.get("reason") or "") if isinstance(arguments, dict) else "",
            "summary": "\n\n".join(filter(None, summaries)),
            "result": calls[-1].result,
            "steps": sum(steps for source, steps in entry.moved.items() if source != "waiting"),
            "calls": len(calls),
            "wait_s": sum(call.wait_s for call in calls),
            **{
                name: sum(reply.usage.get(name, 0) for reply in replies)
                for name in ("input_tokens", "output_tokens", "reasoning_tokens")
            },
            "usd": sum(reply.usd or 0.0 for reply in replies),
        }
