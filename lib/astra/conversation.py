"""One episode's conversation with a model. Its state comes from the journal, so it can be resumed."""

import json
import threading
from collections import Counter
from collections.abc import Iterable

from lib.astra.endpoint import Endpoint
from lib.astra.memory import Memory
from lib.astra.messages import Message, SystemMessage, ToolResults, UserMessage
from lib.astra.providers.base import RequestSettings
from lib.astra.replies import Feature, Json, Reaction
from lib.astra.request_options import merged
from lib.astra.sizes import Size, measure
from lib.astra.transcript import Images, Transcript, provider_for, written_in
from lib.core.errors import Halt
from lib.core.interface import Call
from lib.core.packet import Packet, scene_of
from lib.episode.sending import Known, parts_to_send
from lib.record.events import CallEvent, Event, ImageEvent, PlanEvent, ReplyEvent, RequestEvent, UndoEvent

# A cut costs cache writes and the model's earlier reasoning, and a long history costs reads in every request.
LEAN_CONTEXT_TOKENS = 18_000
# However long the rules and the task are, this much history gathers between two cuts.
LEAST_HISTORY_TOKENS = 6_000
MAX_OUTPUT_TOKENS = 128_000
NOT_RUN = "Not run: one call a response."

# Episodes render one after another. If they took turns frame by frame, none could ask until all were ready.
_ONE_SCENE_AT_A_TIME = threading.Lock()


def lean_limit(tokens_after_cut: int) -> int:
    """Return the size in tokens at which the history is next summarised, under `context="lean"`."""
    return max(LEAN_CONTEXT_TOKENS, tokens_after_cut + LEAST_HISTORY_TOKENS)


class Conversation:
    """Builds the next request to the model. Call it with each event of the episode's journal, in order."""

    def __init__(self, endpoint: Endpoint, images: Images) -> None:
        self._endpoint, self._images, self._provider = endpoint, images, provider_for(endpoint.api)
        self._memory = Memory()
        self.sent = Transcript(endpoint.api)  # the last request
        self._cache_key = ""
        self._asked: list[int] | None = None  # the decision and turn of the last request
        self._reply: ReplyEvent | None = None  # to the last request
        self._calls_since = 0  # since that request
        self._own_call = False  # whether the last call was the one in that reply, and not a person's
        self._too_few_tokens = 0  # the output limit that cut off an answer to the open question
        self._size = Size()  # of the last request and its answer
        self._tokens_after_cut = 0
        self._scene: Json = {}  # at the last call
        self._files_read: dict[str, str] = {}  # the latest image of each camera
        self._files_sent: dict[str, str] = {}  # the latest that a request held
        self._refused = {Feature.STREAMING} if endpoint.request_options.get("stream") is False else set()

    def __call__(self, event: Event) -> None:
        self._memory(event)
        match event:
            case PlanEvent():
                self._cache_key = event.id
            case ImageEvent():
                self._files_read[event.name] = event.file
            case RequestEvent():
                self._note_images(event)
                if event.keep < len(self.sent.items):
                    self._tokens_after_cut = 0
                self.sent = self.sent.changed(event)
                self._asked, self._reply, self._calls_since = [event.decision, event.turn], None, 0
                self._size = Size(event.input_tokens_at_most, event.input_tokens_likely)
            case ReplyEvent():
                self._note_reply(event)
            case UndoEvent():  # what was sent may describe steps that have been taken back
                self._asked, self._reply, self._own_call = None, None, False
            case CallEvent():
                answer = self._last_answer()
                made = (event.tool, event.arguments)
                self._own_call = answer is not None and (answer.tool, answer.arguments) == made
                self._calls_since += 1
                self._scene = scene_of(event.saw)
                self._too_few_tokens = 0

    @property
    def reaction(self) -> Reaction | None:
        """What the client should do about the last reply, such as retry; None once its call was made."""
        return Reaction(self._reply.reaction) if self._reply and not self._calls_since else None

    @property
    def cause(self) -> str:
        """Why the last reply could not be used."""
        return self._reply.cause if self._reply else ""

    def answer_to(self, packet: Packet) -> Call | None:
        """Return the model's answer to this observation if it is already recorded, or else None."""
        return self._last_answer() if self._is_open(packet) else None

    def next_request(self, packet: Packet) -> Transcript:
        """Build the request that asks the model to answer the observation `packet`."""
        endpoint, briefing = self._endpoint, packet.briefing
        if self._too_few_tokens >= MAX_OUTPUT_TOKENS:
            raise Halt("error", f"no answer within {MAX_OUTPUT_TOKENS} output tokens", final=True)
        opening = self._opening(packet)
        if self.sent.api != endpoint.api or self.sent.items[: len(opening)] != opening:
            items = self._cut(packet)  # the first request, or the settings have changed
        elif self._is_open(packet):
            items = self._for_another_attempt(packet)
        elif self._calls_since == 1 and self._own_call and not self._is_due_for_cut(packet):
            items = self._continued(packet)
        else:
            items = self._cut(packet)
        if Feature.REASONING_REPLAY in self._refused:
            items = self._provider.without_reasoning(items)
        limit = min(max(endpoint.max_output_tokens, 2 * self._too_few_tokens), MAX_OUTPUT_TOKENS)
        refused = frozenset(self._refused)
        settings = RequestSettings(briefing.tools, packet.allowed, limit, self._cache_key, refused)
        options = merged(self._provider.options(endpoint, settings), endpoint.request_options)
        return Transcript(endpoint.api, options, items)

    def size_of(self, request: Transcript) -> Size:
        """The input tokens of `request`: the server's last count, plus an estimate of what is new."""
        provider, change = self._provider, self.sent.change_to(request)
        replaced = self.sent.items[change.keep :] if self.sent.api == request.api else []
        # Reasoning cannot be measured. It was counted as output when it was generated.
        before, after = (
            Counter(map(json.dumps, provider.without_reasoning(items))) for items in (replaced, change.add)
        )
        new = [json.loads(item) for item in (after - before).elements()]
        size = self._size
        if new or change.options:
            size = size.plus(measure(provider, new, change.options, self._images))
        if change.keep < len(self.sent.items) and not provider.has_reasoning(request.items):
            afresh = measure(provider, request.items, request.options, self._images)
            return Size(*map(min, size, afresh))
        return size

    def new_tokens_in(self, request: Transcript) -> int:
        """About how many input tokens of `request` cannot be in the server's cache yet."""
        change = self.sent.change_to(request)
        items = self._provider.without_reasoning(change.add)
        return measure(self._provider, items, change.options, self._images).likely

    def _note_images(self, request: RequestEvent) -> None:
        added = filter(None, map(provider_for(request.api).contents, request.add))
        files = {file for contents in added for file in contents.images}
        self._files_sent |= {name: file for name, file in self._files_read.items() if file in files}

    def _note_reply(self, event: ReplyEvent) -> None:
        self._reply, is_used = event, event.reaction == Reaction.USE
        if usage := event.usage:
            counted = usage["input_tokens"] + is_used * usage["output_tokens"]
            if event.reaction != Reaction.SHRINK:  # otherwise the count may be that of a cut prompt
                self._size = Size(counted, counted)
        elif is_used:
            self._size = self._size.plus(Size(at_most=self.sent.output_limit))
        if is_used:
            self._tokens_after_cut = self._tokens_after_cut or self._size.likely
        elif event.reaction == Reaction.RAISE_OUTPUT_CAP:
            self._too_few_tokens = self.sent.output_limit
        elif event.refused:
            self._refused.add(Feature(event.refused))

    def _last_answer(self) -> Call | None:
        """Return the tool call in the model's last reply, or None if there is no usable reply.

        A reply with only text gives a Call with an empty tool name, which the episode refuses.
        """
        if not self._reply or self._reply.reaction != Reaction.USE:
            return None
        calls, text, _ = written_in(self._reply)
        name, arguments = (calls[0].name, calls[0].arguments) if calls else ("", text)
        return Call(name, arguments, self._reply.seconds)

    def _is_open(self, packet: Packet) -> bool:
        """Return whether the last request asked about this observation."""
        return self._asked == [packet.decision, packet.turn] and not self._calls_since

    def _is_due_for_cut(self, packet: Packet) -> bool:
        if not packet.briefing.has_history:
            return packet.turn == 0
        is_long = self._size.likely > lean_limit(self._tokens_after_cut)
        return self._endpoint.context == "lean" and packet.turn == 0 and is_long

    def _opening(self, packet: Packet) -> list[Json]:
        """Return the messages that start every request: the rules and the task.

        They are kept when the history is summarised, and are cached apart from it.
        """
        briefing = packet.briefing
        return self._items(
            [SystemMessage(briefing.rules), UserMessage(briefing.task, ends_cached_prefix=True)]
        )

    def _continued(self, packet: Packet) -> list[Json]:
        """Return the last request's messages, plus the model's answer, its result and the new observation."""
        assert self._reply
        answer = self._provider.replayable(self._reply.output)
        calls = written_in(self._reply).calls
        results = tuple((call, NOT_RUN if index else packet.result) for index, call in enumerate(calls))
        result: Message = ToolResults(results) if calls else UserMessage(packet.result)
        known = Known(self._scene, {name: self._images.get(file) for name, file in self._files_sent.items()})
        return [*self.sent.items, *answer, *self._items([result, *self._shown(packet, known)])]

    def _cut(self, packet: Packet, with_previous_images: bool = True) -> list[Json]:
        """Return the messages of a request in which a short summary replaces the history."""
        shown = self._shown(packet, None)  # first, so that the digest can leave out images that repeat these
        digest = self._memory.messages(packet, with_previous_images)
        return [*self._opening(packet), *self._items([*digest, *shown])]

    def _for_another_attempt(self, packet: Packet) -> list[Json]:
        """Return the messages for a retry: the last request's, shortened or without reasoning if needed."""
        items = self.sent.items
        if self.reaction is Reaction.DROP_REASONING:
            return self._provider.without_reasoning(items)
        if self.reaction is Reaction.SHRINK:
            cut, least = self._cut(packet), self._cut(packet, with_previous_images=False)
            return least if items in (cut, least) else cut
        return items

    def _shown(self, packet: Packet, known: Known | None) -> list[UserMessage]:
        with _ONE_SCENE_AT_A_TIME:
            parts = parts_to_send(packet, known)
        return [UserMessage(text, tuple(map(self._images.put, images.values()))) for text, images in parts]

    def _items(self, messages: Iterable[Message]) -> list[Json]:
        return [item for message in messages for item in self._provider.items(message, self._endpoint)]
