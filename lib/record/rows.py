"""Compute an episode's row of the episode table from its events."""

from collections import Counter
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from lib.core.errors import DamagedRecord
from lib.record.events import (
    CallEvent,
    Event,
    MeterEvent,
    PlanEvent,
    ProposalEvent,
    ReplyEvent,
    RequestEvent,
    Row,
    RowEvent,
    StartEvent,
    UndoEvent,
    WorldEvent,
)
from lib.record.folder import RunFolder
from lib.record.journal import Journal
from lib.record.layout import parse_episode_name
from lib.record.migration import upgrade_row

TOKENS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens")
COUNTS = (
    *("steps", "operator_steps", "policy_steps", "waiting_steps", "segments", "decisions", "takeovers"),
    *("proposals", "rewritten_proposals"),
    *("refusals", "malformed_calls", "false_claims", "requests", *TOKENS, "reasoning_tokens"),
)
# The columns that tell a folder's episodes apart. Only a sweep's table has `cell`.
EPISODE = ("suite", "task", "seed", "condition", "cell", "repeat", "branch")
KIND_PREFIX = "takeovers_for_"
TEST_SERVER = "test-server"
HUMAN = "human"
AGENT = "agent: "  # how the operator's name starts, for a coding agent
AGENT_CAVEAT = "An agent's own tokens are unknown, and we cannot see what else it read."


class RowBuilder:
    """Adds up an episode's steps, tokens and costs. Call it with each event in order, then call `row`."""

    def __init__(self) -> None:
        self.identity: Row = {}
        self.plan_id = ""
        self._control_hz = 1.0
        self._asked_model = self._instruction = self._policy_instruction = ""
        self._has_taken_over = False
        self._estimates: Row = {}
        self._answering_models: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._usd = self._unanswered_usd = self._open_usd = self._inference_s = 0.0

    @property
    def committed_usd(self) -> float:
        """The dollars that count against `max_usd`: bills, plus the worst case of unanswered requests."""
        return self._usd + self._unanswered_usd + self._open_usd

    def __call__(self, event: Event) -> None:
        match event:
            case PlanEvent():
                self.identity = event.identity | {"start": ""}
                self.plan_id, self._control_hz = event.id, event.control_hz
            case StartEvent():
                self.identity["start"] = event.fingerprint
                self._instruction = event.instruction
            case CallEvent():
                self._count_call(event)
            case ProposalEvent():
                self._counts["proposals"] += 1
                self._counts["rewritten_proposals"] += self._policy_instruction != self._instruction
                self._has_taken_over &= event.moved is None
            case MeterEvent():
                self._estimates = event.estimates
            case UndoEvent():
                self.identity["comparable"] = False
            case RequestEvent():
                self._asked_model = event.options.get("model") or self._asked_model
                self._counts["requests"] += not event.copied
                self._unanswered_usd += self._open_usd
                self._open_usd = event.reserved_usd
            case ReplyEvent(copied=False):
                self._count_reply(event)
        if isinstance(event, WorldEvent) and event.progress:
            self._policy_instruction = event.progress.instruction
            for source, steps in (event.moved or {}).items():
                self._counts[f"{source}_steps"] += steps
                if source != "waiting":
                    self._counts.update(steps=steps, segments=1)

    def row(self, **ending: Any) -> Row:
        """Return the episode's row so far. It reads "interrupted" unless `ending` gives other values."""
        unknown = dict.fromkeys(("requests", *TOKENS, "usd", "unanswered_usd")) | {"caveat": AGENT_CAVEAT}
        return {
            **self.identity,
            **{"end": "interrupted", "cause": "", "success": None, "score": None},
            **{name: self._counts[name] for name in COUNTS},
            **{name: count for name, count in self._counts.items() if name.startswith(KIND_PREFIX)},
            "usd": self._usd,
            "unanswered_usd": self._unanswered_usd + self._open_usd,
            "inference_s": round(self._inference_s, 3),
            "simulated_s": (self._counts["steps"] + self._counts["waiting_steps"]) / self._control_hz,
            **(unknown if is_agent(self.identity) else {}),
            **self._estimates,
            **ending,
        }

    def _count_call(self, event: CallEvent) -> None:
        self._inference_s += event.wait_s
        self._counts["decisions"] += event.moved is not None
        if event.moved is not None and "proposal" in event.saw and event.tool != "wait":
            # Consecutive corrections count as one takeover, which ends when the policy acts again.
            if event.tool != "accept" and not self._has_taken_over:
                self._counts["takeovers"] += 1
                if kind := event.takeover_kind:
                    self._counts[KIND_PREFIX + kind] += 1
            self._has_taken_over = event.tool != "accept"
        self._counts["refusals"] += event.refusal == "refused"
        self._counts["malformed_calls"] += event.refusal == "malformed"
        self._counts["false_claims"] += event.false_claim

    def _count_reply(self, event: ReplyEvent) -> None:
        if event.usd is None:
            self._unanswered_usd += self._open_usd
        else:
            self._usd += event.usd
        self._open_usd = 0.0
        self._counts.update(event.usage)
        model = event.other_model or self._asked_model
        if event.test_server:
            model = f"{TEST_SERVER}-fallback" if event.other_model else TEST_SERVER
        if is_human(self.identity):
            if event.reaction == "use":
                self._name_adviser(model)
        elif self.identity["model"]:
            # Naming every model that answered keeps an episode with a gateway's fallback apart in tables.
            if event.reaction == "use":
                self._answering_models.add(model)
            if TEST_SERVER in self._answering_models:  # a rehearsal is never shown under a model's name
                self._answering_models &= {TEST_SERVER, f"{TEST_SERVER}-fallback"}
            unanswered = TEST_SERVER if event.test_server else self.identity["model"]
            self.identity["model"] = "+".join(sorted(self._answering_models)) or unanswered

    def _name_adviser(self, model: str) -> None:
        """Rename the operator to "human+<model>", to show that the person has seen a model's advice."""
        models = "+".join(sorted({*self.identity["model"].split("+"), model} - {""}))
        self.identity |= {"operator": f"{HUMAN}+{models}", "model": models}


def is_human(row: Row) -> bool:
    """Return whether a person operated the episode, with or without a model's advice."""
    return str(row.get("operator")).partition("+")[0] == HUMAN


def committed_usd(row: Row) -> float:
    """Return what an episode counts against `max_usd`, including its unanswered requests."""
    return float((row["usd"] or 0) + (row["unanswered_usd"] or 0))


def is_agent(row: Row) -> bool:
    """Return whether an external agent, connected over MCP, operated the episode."""
    return str(row.get("operator")).startswith(AGENT)


def operator_name(row: Row) -> str:
    """Return the name to show for the operator: the model's name if it is a model."""
    return str(row["model"] if row["operator"] == "model" else row["operator"])


def read_row(journal: Journal) -> Row:
    """Return an episode's current row, even if it is still running or its process was killed."""
    row = _stored_row(journal)
    if "task" not in row:  # a reflection
        return row
    if "task_id" not in row:
        row = upgrade_row(
            row, _read_manifest(journal.folder, (journal.folder / "run.json").stat().st_mtime_ns)
        )
    if row.get("operator") == "model" and row["model"].startswith(TEST_SERVER):
        row["stands_in_for"] = journal.plan().identity["model"]
    return _with_place(row, journal)


def read_row_despite_damage(journal: Journal) -> Row:
    """Like `read_row`, but return an unscored row that names the line if the journal is damaged."""
    try:
        return read_row(journal)
    except DamagedRecord as damage:
        row_builder = RowBuilder()
        with suppress(DamagedRecord):
            for event in journal.events():
                row_builder(event)
        if not row_builder.identity:  # even the first line is damaged, so go by the file's name
            recorded = RunFolder(journal.folder).manifest()["configuration"]
            row_builder.identity = {name: recorded.get(name, "") for name in ("suite", "operator", "model")}
            row_builder.identity |= parse_episode_name(journal.name) | {"start": "", "comparable": False}
        return _with_place(row_builder.row(end="error", cause=str(damage)), journal)


def _with_place(row: Row, journal: Journal) -> Row:
    """Add the columns that follow from where the journal is. Earlier releases stored no `repeat`."""
    return row | {"repeat": row.get("repeat", 0)} | ({"cell": cell} if (cell := journal.cell) else {})


@lru_cache(maxsize=64)
def _read_manifest(folder: Path, _modified_ns: int) -> dict[str, Any]:
    return RunFolder(folder).manifest()


def _stored_row(journal: Journal) -> Row:
    if isinstance(last := journal.last(), RowEvent):
        return last.row
    row_builder = RowBuilder()
    for event in journal.events():
        row_builder(event)
    if is_human(row_builder.identity):
        return row_builder.row(cause="waiting for a person")
    return row_builder.row(
        cause="running, or its process was killed" if row_builder.identity["start"] else "not started"
    )
