"""The events that a journal holds: one class for each kind. docs/record.md describes them for users."""

import json
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, Literal

from pydantic import TypeAdapter, ValidationError

type Row = dict[str, Any]  # one episode of the episode table, by column
type EncodedArray = dict[str, Any]  # as lib.record.storage.encode writes it

_CLASS_OF_KIND: dict[str, type["Event"]] = {}
_as_json = json.JSONEncoder(separators=(",", ":"), default=vars, check_circular=False).encode


@dataclass(kw_only=True)
class Event:
    """One line of a journal. Each subclass has a `kind`, which is stored under the key "event"."""

    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind:
            cls.kind = kind
            _CLASS_OF_KIND[kind] = cls

    def as_line(self) -> bytes:
        """The event as a line of JSON. Fields that are at their default are left out."""
        defaults = _defaults(self.kind).items()
        values = {name: value for name, default in defaults if (value := getattr(self, name)) != default}
        return _as_json({"event": self.kind, **values}).encode() + b"\n"


def parse_event(line: bytes) -> Event:
    """Parse one line of a journal. Raise a ValueError that says what is wrong if it is not a valid event."""
    values = json.loads(line)
    if not isinstance(values, dict) or str(values.get("event")) not in _CLASS_OF_KIND:
        raise ValueError("it is not an event")
    try:
        return _validator(values["event"]).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


@cache
def _validator(kind: str) -> TypeAdapter[Event]:
    return TypeAdapter(_CLASS_OF_KIND[kind])


@cache
def _defaults(kind: str) -> dict[str, Any]:
    return {
        each.name: each.default if each.default_factory is MISSING else each.default_factory()
        for each in fields(_CLASS_OF_KIND[kind])
    }


@dataclass(frozen=True)
class Acceptance:
    """The progress of an `accept` call that lets the policy run until a gripper opens or closes."""

    closed: dict[str, bool]  # whether each gripper was closed when it began
    steps_left: int
    steps_run: int = 0
    change: str = ""  # such as "the gripper closed", once it has happened


@dataclass(frozen=True)
class Computed:
    """The result of running the Python code in an `act` call.

    It is stored so that a replay need not run it.
    """

    output: str
    failed: bool = False
    steps: list[dict[str, Any]] = field(default_factory=list)
    arrays: dict[str, EncodedArray] = field(default_factory=dict)
    names: dict[str, str] | None = None  # as in Progress; None if they are unchanged


@dataclass
class Progress:
    """An episode's counters and notes. With the world's state, they are enough to continue the episode."""

    instruction: str  # what the policy is told
    step: int = 0
    decision: int = 0
    false_claims: int = 0
    note: str = ""
    result: str = ""  # the answer to the operator's last call
    last_source: str | None = None  # who supplied the last motion: "operator" or "policy"
    end: str | None = None
    gate: dict[str, Any] | None = None  # what the review gate remembers
    unreviewed_steps: int = 0  # since the last decision
    still_steps: int = 0  # for which the robot has been at rest without a break
    tokens: int = 0
    fallback: str = ""  # the budget that ran out and left the policy alone: "decisions" or "tokens"
    arrays: dict[str, EncodedArray] = field(default_factory=dict)  # those that `calculate` was told to keep
    next_cameras: list[str] | None = None  # those that the operator asked to be sent; None for all
    policy_memory: EncodedArray | None = None  # what the policy last asked to remember
    # These serve sequences only.
    names: dict[str, str] = field(default_factory=dict)  # Python source that defines each name of the code's
    acceptance: Acceptance | None = None
    frames: str = ""  # a JPEG in base64, with frames from along the last sequence


@dataclass(frozen=True)
class BranchPoint:
    """The episode and the decision from which a branch was made."""

    episode: str
    decision: int
    tokens: int = 0  # that the episode had used by then, under max_tokens


@dataclass(kw_only=True)
class PlanEvent(Event, kind="plan"):
    """The first line of an episode's journal, written before anything runs."""

    id: str
    identity: Row  # the columns that say which episode this is
    control_hz: float
    parent: BranchPoint | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # a fork's own, in place of those in run.json


@dataclass(kw_only=True)
class WorldEvent(Event):
    """An event that may change the world. If it did, it holds a checkpoint: `progress` and `state`."""

    moved: dict[str, int] | None = None  # control steps by who supplied them; None if it ran no segment
    progress: Progress | None = None
    state: dict[str, EncodedArray] | None = None
    poses: EncodedArray | None = None  # of the stored scene after each step, if the episode has one


@dataclass(kw_only=True)
class StartEvent(WorldEvent, kind="start"):
    """The start of an episode, once its world is built.

    `rules` and `task` are the text given to the operator.
    """

    fingerprint: str
    instruction: str
    rules: str = ""
    task: str = ""
    scene: str = ""  # the name of its scene in the folder's scenes/, if it is stored


@dataclass(kw_only=True)
class ProposalEvent(WorldEvent, kind="proposal"):
    """The policy proposed a chunk of actions."""

    chunk: EncodedArray
    memory: EncodedArray | None = None  # what the policy asked to remember, if it keeps a memory
    asked: str | None = None  # under a gate, why the operator was asked to review it, or "" if it was not


@dataclass(kw_only=True)
class CallEvent(WorldEvent, kind="call"):
    """The operator made a tool call in reply to an observation."""

    decision: int
    turn: int
    saw: dict[str, Any]  # the packet's numbers and text
    tool: str
    arguments: str  # JSON text, as the operator wrote it
    wait_s: float
    result: str = ""
    tokens: int = 0  # used in the episode so far; recorded only under max_tokens
    refusal: Literal["malformed", "refused"] | None = None
    false_claim: bool = False
    takeover_kind: str | None = None
    computed: Computed | None = None


@dataclass(kw_only=True)
class CalculationEvent(Event, kind="calculation"):
    """The Python code of the operator's `calculate` call was run in the sandbox."""

    output: str
    arrays: dict[str, EncodedArray] = field(default_factory=dict)
    names: dict[str, str] | None = None  # as in Progress; None if they are unchanged


@dataclass(kw_only=True)
class ImageEvent(Event, kind="image"):
    """The operator was shown one image of an observation."""

    decision: int
    turn: int
    name: str
    file: str


@dataclass(kw_only=True)
class RequestEvent(Event, kind="request"):
    """A request went to a model. It is stored as the change from the request before it."""

    decision: int
    turn: int
    api: str = "responses"  # the protocol, in whose format `options` and `add` are
    input_tokens_at_most: int
    input_tokens_likely: int
    reserved_usd: float
    sha256: str  # of the bytes that were sent
    options: dict[str, Any]  # those that changed; None for one that is no longer sent
    keep: int  # how many of the last request's items come first
    add: list[dict[str, Any]]
    copied: bool = False  # into a fork from its parent, which paid for it


@dataclass(kw_only=True)
class ReplyEvent(Event, kind="reply"):
    """The server answered the last request, or failed to."""

    api: str = "responses"  # the protocol, in whose format `output` is
    reaction: str  # what the client did about it
    usd: float | None  # None if the request may have been billed, but its cost is unknown
    cause: str = ""
    seconds: float = 0.0
    usage: dict[str, int] = field(default_factory=dict)
    service_tier: str | None = None
    test_server: bool = False
    request_id: str | None = None
    refused: str | None = None  # an optional feature, such as streaming, that the server refused
    other_model: str | None = None  # the model that answered, if it is not the one that was asked for
    copied: bool = False  # as in RequestEvent
    # These are kept as the server sent them, whatever their shape.
    id: Any = None
    model: Any = None
    output: Any = None
    input_transformations: Any = None


@dataclass(kw_only=True)
class MeterEvent(Event, kind="meter"):
    """An estimate of what an external agent's episode would have used if a model's API had played it."""

    estimates: dict[str, int | float]


@dataclass(kw_only=True)
class UndoEvent(Event, kind="undo"):
    """A person undid every event from line `from_line` up to this one."""

    decision: int
    from_line: int


@dataclass(kw_only=True)
class UndoneEvent(Event, kind="undone"):
    """A placeholder that `Journal.events` yields for an event that was undone. It is never written."""


@dataclass(kw_only=True)
class RowEvent(Event):
    """An event that holds the episode's row, so that a table needs only each journal's last line."""

    row: Row
    traceback: str = ""


@dataclass(kw_only=True)
class StopEvent(RowEvent, kind="stop"):
    """The episode stopped without an outcome. Repeating the `lib.run` call continues it."""


@dataclass(kw_only=True)
class EndEvent(RowEvent, kind="end"):
    """The episode ended, and only a person's undo can continue it."""


# The inputs of an episode. Replaying them in order rebuilds it.
InputEvent = ProposalEvent | CallEvent | CalculationEvent
# These are never undone: money has been spent on a request, and an undo cannot be reversed.
PermanentEvent = RequestEvent | ReplyEvent | UndoEvent


def as_checkpoint(event: Event) -> WorldEvent | None:
    """Return the event if it holds a checkpoint that an episode can be restored from, or else None."""
    return event if isinstance(event, WorldEvent) and event.state is not None else None
