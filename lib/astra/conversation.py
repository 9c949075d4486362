"""One episode's conversation with a model. Its state comes from the journal, so it resumes as it was."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lib.astra import wire
from lib.astra.endpoint import Endpoint
from lib.astra.memory import Memory
from lib.astra.transport import Reaction
from lib.astra.wire import Item
from lib.core.errors import Halt
from lib.core.interface import Call
from lib.core.packet import Packet
from lib.core.wording import scene_text
from lib.record.files import ImageStore
from lib.record.journal import Event

# Cuts cost cache writes and the model's train of thought; a longer history costs reads in every request.
LEAN_CONTEXT_TOKENS = 18_000
# However long the opening is, this much history gathers between cuts.
LEAST_HISTORY_TOKENS = 6_000
MAX_OUTPUT_TOKENS = 128_000
IMAGE_TOKENS_AT_MOST = 1_600  # at 480 px, with room for other vendors' ways of counting
FRAMING_TOKENS = 500


@dataclass
class Transcript:
    """The last request, from the changes that `request` events record."""

    options: Item
    items: list[Item]

    def apply(self, event: Event) -> None:
        self.options = self.options | event["options"]
        self.items = self.items[: event["keep"]] + event["add"]

    def change_to(self, other: "Transcript") -> Event:
        pairs = zip(self.items, other.items, strict=False)
        keep = next(
            (i for i, (old, new) in enumerate(pairs) if old != new), min(len(self.items), len(other.items))
        )
        options = {name: value for name, value in other.options.items() if self.options.get(name) != value}
        return {"options": options, "keep": keep, "add": other.items[keep:]}


def rebuild_requests(events: Iterable[Event], images: ImageStore) -> Iterator[tuple[Event, bytes]]:
    """Each `request` event with the bytes that were sent."""
    transcript = Transcript({}, [])
    for event in events:
        if event["event"] == "request":
            transcript.apply(event)
            yield event, wire.encode(transcript.options, transcript.items, images.get)


class Conversation:
    """Follows a journal, and says what to send next."""

    def __init__(self, endpoint: Endpoint, images: ImageStore) -> None:
        self._endpoint, self._images = endpoint, images
        self._memory = Memory()
        self.sent = Transcript({}, [])
        self.tiers = {endpoint.service_tier}
        self._cache_key = ""
        self._asked: list[int] | None = None  # the decision and turn of the last request
        self._reply: Event | None = None  # to the last request
        self._calls_since = 0  # since that request
        self._own_call = False  # the last call was the one in that reply
        self._tokens = 0  # of the last request and its answer
        self._tokens_after_cut = 0

    def __call__(self, event: Event) -> None:
        self._memory(event)
        if event["event"] == "plan":
            self._cache_key = event["id"]
        elif event["event"] == "request":
            if event["keep"] < len(self.sent.items):
                self._tokens_after_cut = 0
            self.sent.apply(event)
            self._asked, self._reply, self._calls_since = [event["decision"], event["turn"]], None, 0
            self._tokens = event["input_tokens_at_most"]
        elif event["event"] == "reply":
            self._hear(event)
        elif event["event"] == "call":
            said = self._said()
            self._calls_since += 1
            self._own_call = said is not None and (said.tool, said.arguments) == (
                event["tool"],
                event["arguments"],
            )

    @property
    def reaction(self) -> Reaction | None:
        """What the last reply calls for, until a call is made."""
        return Reaction(self._reply["reaction"]) if self._reply and not self._calls_since else None

    @property
    def cause(self) -> str:
        return str(self._reply["cause"]) if self._reply else ""

    def answer_to(self, packet: Packet) -> Call | None:
        """An answer that is already paid for."""
        return self._said() if self._is_open(packet) else None

    def next_request(self, packet: Packet) -> Transcript:
        endpoint = self._endpoint
        cap = endpoint.max_output_tokens
        if self._is_open(packet):
            items = self._mended(packet)
            cap = max(cap, self.sent.options["max_output_tokens"])
            if self.reaction is Reaction.RAISE_OUTPUT_CAP:
                if cap >= MAX_OUTPUT_TOKENS:
                    raise Halt("error", f"no answer within {cap} output tokens", final=True)
                cap = min(2 * cap, MAX_OUTPUT_TOKENS)
        elif self._calls_since == 1 and self._own_call and not self._is_due_for_cut(packet):
            items = self._continued(packet)
        else:
            items = self._cut(packet)
        return Transcript(
            wire.options(endpoint, packet.briefing.tools, packet.allowed, cap, self._cache_key), items
        )

    def input_tokens_at_most(self, request: Transcript) -> int:
        """A token is at least a byte, and the server has counted what it has seen."""
        change = self.sent.change_to(request)
        if self.sent.items and change["keep"] == len(self.sent.items):
            known, unseen = self._tokens, [item for item in change["add"] if item.get("type") != "reasoning"]
            unseen.append(change["options"])
        else:
            is_cut = all(item.get("type") != "reasoning" for item in request.items)
            known, unseen = 0 if is_cut else self._tokens, [*request.items, request.options]
        if request == self.sent:
            return known
        return (
            known + FRAMING_TOKENS + len(json.dumps(unseen)) + IMAGE_TOKENS_AT_MOST * wire.image_count(unseen)
        )

    def _hear(self, event: Event) -> None:
        self._reply = event
        if "service_tier" in event:
            self.tiers.add(event["service_tier"])
        if usage := event.get("usage"):
            replayed = usage["output_tokens"] if event["reaction"] == Reaction.USE else 0
            self._tokens = usage["input_tokens"] + replayed
        elif event["reaction"] == Reaction.USE:
            self._tokens += len(json.dumps(event["output"]))
        if event["reaction"] == Reaction.USE:
            self._tokens_after_cut = self._tokens_after_cut or self._tokens

    def _said(self) -> Call | None:
        if self._reply and self._reply["reaction"] == Reaction.USE:
            return wire.first_call(self._reply["output"], self._reply["seconds"])
        return None

    def _is_open(self, packet: Packet) -> bool:
        return self._asked == [packet.decision, packet.turn] and not self._calls_since

    def _is_due_for_cut(self, packet: Packet) -> bool:
        limit = max(LEAN_CONTEXT_TOKENS, self._tokens_after_cut + LEAST_HISTORY_TOKENS)
        return self._endpoint.context == "lean" and packet.turn == 0 and self._tokens > limit

    def _continued(self, packet: Packet) -> list[Item]:
        assert self._reply
        output = wire.replayable(self._reply["output"])
        return [
            *self.sent.items,
            *output,
            *wire.results(output, packet.result),
            *self._shown(packet, packet.turn == 0),
        ]

    def _cut(self, packet: Packet, with_previous_images: bool = True) -> list[Item]:
        opening = wire.opening(packet.briefing, self._endpoint.portable)
        return [*opening, *self._memory.items(packet, with_previous_images), *self._shown(packet, True)]

    def _shown(self, packet: Packet, with_scene: bool) -> list[Item]:
        items = []
        if with_scene:
            cameras = [self._images.put(packet.images[name]) for name in packet.images if name != "look"]
            items.append(wire.user_message(scene_text(packet), cameras))
        if "look" in packet.images:
            items.append(wire.user_message("The close look:", [self._images.put(packet.images["look"])]))
        return items

    def _mended(self, packet: Packet) -> list[Item]:
        """The last request again, changed as its reply calls for."""
        items = self.sent.items
        if self.reaction is Reaction.DROP_REASONING:
            if (plain := wire.without_reasoning(items)) == items:
                raise Halt("error", self.cause, stops_run=True)
            return plain
        if self.reaction is Reaction.SHRINK:
            cut, least = self._cut(packet), self._cut(packet, with_previous_images=False)
            if items == least:
                raise Halt("error", f"the server cannot take even one decision: {self.cause}", stops_run=True)
            return least if items == cut else cut
        return items
