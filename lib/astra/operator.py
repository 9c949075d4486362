"""The model as an operator. For each request, money is reserved, and it is recorded, sent and billed."""

import hashlib
import logging
import random
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace

from lib.astra.conversation import Conversation
from lib.astra.endpoint import Endpoint, is_same_model
from lib.astra.ledger import Ledger
from lib.astra.pacing import pacer_for
from lib.astra.probe import ServerProbe
from lib.astra.replies import Reaction, Reply
from lib.astra.server_errors import OUTPUT_LIMIT, advice_for
from lib.astra.sizes import TruncationCheck
from lib.astra.transcript import Transcript
from lib.astra.transport import Connection
from lib.core.errors import Halt
from lib.core.interface import Call
from lib.core.packet import Packet
from lib.record.events import Event, ReplyEvent, RequestEvent
from lib.record.journal import Journal
from lib.record.rows import RowBuilder

# These add up to over a minute of waiting, or to ten minutes if the server only asks to slow down.
MAX_ATTEMPTS = {Reaction.RETRY: 8, Reaction.SLOW_DOWN: 16}
# The run stops after this many requests in a row that cost money and bring no proper answer.
MAX_WASTED = 8
MAX_WASTED_BEFORE_FIRST_ANSWER = 3
ANNOUNCED_ATTEMPT = 4
FIRST_BACKOFF_S = 0.5
LONGEST_BACKOFF_S = 60.0
LONGEST_RETRY_AFTER_S = 3600.0
POLL_S = 0.2
HOLD_MARGIN_S = 60.0
# Why the run stops if a reaction leaves nothing to change in the request.
NOTHING_TO_CHANGE = {
    Reaction.SHRINK: "the server cannot take even one decision",
    Reaction.DROP_REASONING: "the server refuses reasoning, though none was sent",
    Reaction.DROP_FEATURE: "the server refuses the request",
}
NO_USAGE = (
    "the server's answer reports no token usage, so its cost is unknown and counts at the worst case. "
    "Turn usage on in the server or gateway, or give a price of zero if the model is free"
)

_log = logging.getLogger(__name__)


class ModelOperator:
    """Chooses one episode's tool calls by asking a model about each observation.

    Args:
        endpoint: The model, its server and the settings.
        journal: The episode's journal, open for writing.
        ledger: The run folder's spending, with its cap.
        checkpoint: Called while waiting. It raises to stop the episode.
        retries: Whether to try again after a temporary failure.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        journal: Journal,
        ledger: Ledger,
        checkpoint: Callable[[], None] = lambda: None,
        *,
        retries: bool = True,
    ) -> None:
        self._endpoint, self._journal, self._ledger, self._checkpoint = endpoint, journal, ledger, checkpoint
        self._retries = retries
        self._parent_tokens = parent.tokens if (parent := journal.plan().parent) else 0
        self._connection = Connection(endpoint)
        self._pacer = pacer_for(endpoint.server.url, endpoint.model)
        self._probe = ServerProbe(ledger.folder)
        self._conversation, self.tally = Conversation(endpoint, journal.images), RowBuilder()
        self._truncation = TruncationCheck()
        self._tiers, self._models = {endpoint.service_tier}, set[str]()  # that this episode was billed for
        self._excess_output_tokens = 0  # the most by which an answer has passed its output limit
        self._last_waste = ""  # the cause, if the last request cost money and brought no proper answer
        for follower in (self._conversation, self.tally, self._truncation, self._note_billing):
            journal.follow(follower)
        self._settle()

    def answer(self, packet: Packet) -> Call:
        """Ask the model about an observation, and return its tool call, even if that is invalid.

        Raises Halt if no answer can be had.
        """
        try:
            call = self._get_answer(packet)
        finally:
            self._probe.end_turn()
        used = self.tally.row()
        return replace(call, tokens=self._parent_tokens + used["input_tokens"] + used["output_tokens"])

    def _get_answer(self, packet: Packet) -> Call:
        conversation, attempts = self._conversation, Counter[Reaction]()
        # Only a refusal in this call gives up. A continued run tries again, as the server may have changed.
        must_change = None
        while (call := conversation.answer_to(packet)) is None:
            if (reaction := conversation.reaction) in (Reaction.END_EPISODE, Reaction.STOP_FOR_GOOD):
                stops_run = reaction is Reaction.STOP_FOR_GOOD
                raise Halt("error", conversation.cause, final=True, stops_run=stops_run)
            request = conversation.next_request(packet)
            if must_change and request == conversation.sent:
                raise self._stop_run(f"{must_change}: {conversation.cause}")
            reply = self._ask(packet, request)
            must_change = NOTHING_TO_CHANGE.get(reply.reaction)
            if reply.reaction is Reaction.STOP_RUN:
                raise self._stop_run(reply.cause)
            if reply.reaction in MAX_ATTEMPTS:
                attempts[reply.reaction] += 1
                self._back_off(reply, attempts[reply.reaction])
        return call

    def _stop_run(self, cause: str) -> Halt:
        return Halt("error", cause + advice_for(cause, self._endpoint), stops_run=True)

    def _back_off(self, reply: Reply, attempt: int) -> None:
        if reply.retry_after_s > LONGEST_RETRY_AFTER_S:
            wait = f"the server asks for a wait of {reply.retry_after_s / 3600:.1f} h"
            raise Halt("error", f"{wait}: {reply.cause}", stops_run=True)
        if not self._retries:
            raise Halt("error", reply.cause)
        if attempt == MAX_ATTEMPTS[reply.reaction]:
            raise Halt("error", f"gave up after {attempt} attempts: {reply.cause}")
        if attempt == ANNOUNCED_ATTEMPT:
            _log.warning("%s is still trying after %d attempts: %s", self._journal.key, attempt, reply.cause)
        backoff_s = min(FIRST_BACKOFF_S * 2 ** (attempt - 1), LONGEST_BACKOFF_S) * random.uniform(1, 1.5)
        if reply.reaction is Reaction.SLOW_DOWN:
            self._pacer.pause(reply.retry_after_s)
        if not self._last_waste:  # the failure was free, so others may try meanwhile
            self._probe.end_turn()
        self._sleep(max(backoff_s, reply.retry_after_s))

    def _ask(self, packet: Packet, request: Transcript) -> Reply:
        """Send one request, and record it and its reply."""
        conversation, provider, limit = self._conversation, request.provider, request.output_limit
        size = conversation.size_of(request)
        if self._ledger.worst_usd(self._endpoint, size.at_most, limit):
            self._probe.wait_for_turn(lambda: self._sleep(POLL_S))
        paced_tokens = provider.limited_tokens(size.likely, conversation.new_tokens_in(request), limit)
        while wait_s := self._pacer.take(paced_tokens):
            self._sleep(wait_s)
        paced_at_s = time.monotonic()
        reserved_usd = self._reserve(size.at_most, limit)
        try:
            self._checkpoint()
            # The bytes are made from the change, exactly as the record will rebuild them.
            change = conversation.sent.change_to(request)
            content = conversation.sent.changed(change).encode(self._journal.images)
            event = RequestEvent(
                decision=packet.decision,
                turn=packet.turn,
                input_tokens_at_most=size.at_most,
                input_tokens_likely=size.likely,
                reserved_usd=reserved_usd,
                sha256=hashlib.sha256(content).hexdigest(),
                **change._asdict(),
            )
            with self._journal.room_for_answer() as append_answer:
                self._journal.append(event, durable=True)
                request_id = f"{self._journal.key}/{self.tally.row()['requests']}"
                reply = self._connection.send(request.options, content, request_id)
                self._reconsider(reply, limit)
                append_answer(recorded := self._as_event(reply))
            self._pacer.learn(provider.rate_limits(reply.headers), paced_at_s)
        finally:
            self._settle()
        self._check_bill(recorded, reserved_usd)
        return reply

    def _reconsider(self, reply: Reply, output_limit: int) -> None:
        """Reject a reply if the server silently cut the prompt, or refused a raised output limit."""
        self._truncation.check(reply)
        was_raised = output_limit > self._endpoint.max_output_tokens
        is_refused = reply.reaction in (Reaction.STOP_RUN, Reaction.SHRINK) and reply.output is None
        if was_raised and is_refused and OUTPUT_LIMIT.search(reply.cause):
            cause = f"no answer within the most output tokens that the server allows: {reply.cause}"
            reply.reject(Reaction.END_EPISODE, cause)

    def _check_bill(self, reply: ReplyEvent, reserved_usd: float) -> None:
        """Stop the run if the server bills more than was reserved, or keeps costing money for nothing."""
        if (reply.usd or 0) > reserved_usd:
            raise Halt(
                "error",
                f"the server billed ${reply.usd:.2f} (model {reply.model}, tier {reply.service_tier}, "
                f"{reply.usage}) for a request that could cost ${reserved_usd:.2f} as it was sent, "
                "so max_usd would not hold. If that is the wrong price, give `price`.",
                stops_run=True,
            )
        is_waste = reply.usd is None or (reply.usd > 0 and reply.reaction == Reaction.RETRY)
        self._last_waste = (reply.cause or NO_USAGE) if is_waste and reserved_usd else ""
        if reply.usage and not is_waste:
            self._probe.note_success()
        elif self._last_waste and reply.reaction in (Reaction.USE, Reaction.RAISE_OUTPUT_CAP, Reaction.RETRY):
            wasted, has_answered = self._probe.note_waste(), bool(self._ledger.models())
            limit = MAX_WASTED if has_answered else MAX_WASTED_BEFORE_FIRST_ANSWER
            if reply.reaction == Reaction.USE:  # missing usage is a setting, and will not pass
                limit = MAX_WASTED_BEFORE_FIRST_ANSWER if has_answered else 1
            if wasted >= limit:
                many = f"{wasted} requests in a row cost money and failed. The last: " * (wasted > 1)
                raise self._stop_run(many + self._last_waste)

    def _reserve(self, input_tokens: int, output_tokens: int) -> float:
        """Wait until `max_usd` has room for a request's highest cost, reserve it, and return it."""
        while True:
            usd = self._ledger.worst_usd(self._endpoint, input_tokens, output_tokens)
            try:
                if self._ledger.reserve(self.tally.plan_id, usd, self._endpoint.timeout_s + HOLD_MARGIN_S):
                    return usd
            except Halt:
                if self._last_waste and not self._ledger.models():  # a higher cap would not help
                    raise self._stop_run(self._last_waste) from None
                raise
            self._sleep(POLL_S)

    def _as_event(self, reply: Reply) -> ReplyEvent:
        endpoint = self._endpoint
        is_other_model = reply.model and not is_same_model(endpoint.model, reply.model)
        event = ReplyEvent(
            api=endpoint.api,
            reaction=reply.reaction,
            cause=reply.cause,
            refused=reply.refused,
            usd=None if reply.maybe_billed else 0.0,
            seconds=reply.seconds,
            request_id=reply.headers.get("x-request-id") or reply.headers.get("request-id"),
            service_tier=reply.tier,
            test_server="x-test-server" in reply.headers,
            other_model=reply.model if is_other_model else None,
            id=reply.id,
            model=reply.model,
            output=reply.output,
            input_transformations=reply.withheld_reasoning,
        )
        if usage := reply.usage:
            prices = endpoint.prices.for_answer_by(event.other_model)
            event.usage = asdict(usage)
            event.usd = max(prices.billed_usd(usage, reply.tier, endpoint.service_tier), reply.reported_usd)
        return event

    def _note_billing(self, event: Event) -> None:
        if isinstance(event, ReplyEvent):
            excess = event.usage.get("output_tokens", 0) - self._conversation.sent.output_limit
            self._excess_output_tokens = max(self._excess_output_tokens, excess)
            self._tiers |= {event.service_tier} if event.service_tier else set()
            if event.usage and event.reaction == Reaction.USE:
                self._models.add(event.other_model or self._endpoint.model)

    def _settle(self) -> None:
        self._ledger.post(
            {self.tally.plan_id: self.tally.committed_usd},
            self._tiers,
            self._models,
            self._excess_output_tokens,
        )

    def _sleep(self, seconds: float) -> None:
        until_s = time.monotonic() + seconds
        while (left_s := until_s - time.monotonic()) > 0:
            self._checkpoint()
            time.sleep(min(left_s, POLL_S))
