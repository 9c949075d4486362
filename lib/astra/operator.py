"""The model as an operator: each request is reserved, recorded, sent and settled, in that order."""

import hashlib
import random
import time
from collections.abc import Callable
from dataclasses import asdict

from lib.astra import wire
from lib.astra.conversation import Conversation
from lib.astra.endpoint import Endpoint
from lib.astra.ledger import Ledger
from lib.astra.pacing import pacer_for
from lib.astra.transport import Reaction, Reply, send
from lib.core.errors import Halt
from lib.core.interface import Call
from lib.core.packet import Packet
from lib.record.journal import Event, Journal
from lib.record.rows import Tally

# Each about two minutes of backing off in all, or ten where the server only asks for patience.
MAX_ATTEMPTS = {Reaction.RETRY: 8, Reaction.SLOW_DOWN: 16}
FIRST_BACKOFF_S = 0.5
LONGEST_BACKOFF_S = 60.0
POLL_S = 0.2
HOLD_MARGIN_S = 60.0
RECORDED_FIELDS = ("id", "model", "service_tier", "output", "input_transformations")


class ModelOperator:
    """Make one for each episode, while its journal is open for writing. `checkpoint` raises to stop it."""

    def __init__(
        self,
        endpoint: Endpoint,
        journal: Journal,
        ledger: Ledger,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> None:
        self._endpoint, self._journal, self._ledger, self._checkpoint = endpoint, journal, ledger, checkpoint
        self._pacer = pacer_for(endpoint.server.url, endpoint.model)
        self._conversation, self.tally = Conversation(endpoint, journal.images), Tally()
        journal.follow(self._conversation)
        journal.follow(self.tally)
        self._settle()

    def answer(self, packet: Packet) -> Call:
        attempts = dict.fromkeys(MAX_ATTEMPTS, 0)
        while (call := self._conversation.answer_to(packet)) is None:
            self._stop_if_final()
            reply = self._ask(packet)
            if reply.reaction is Reaction.STOP_RUN:
                raise Halt("error", reply.cause, stops_run=True)
            if reply.reaction in attempts:
                attempts[reply.reaction] += 1
                self._back_off(reply, attempts[reply.reaction])
        return call

    def _stop_if_final(self) -> None:
        reaction = self._conversation.reaction
        if reaction in (Reaction.END_EPISODE, Reaction.STOP_FOR_GOOD):
            raise Halt(
                "error", self._conversation.cause, final=True, stops_run=reaction is Reaction.STOP_FOR_GOOD
            )

    def _back_off(self, reply: Reply, attempt: int) -> None:
        if attempt == MAX_ATTEMPTS[reply.reaction]:
            raise Halt("error", f"gave up after {attempt} attempts: {reply.cause}")
        backoff_s = min(FIRST_BACKOFF_S * 2 ** (attempt - 1), LONGEST_BACKOFF_S) * random.uniform(1, 1.5)
        if reply.reaction is Reaction.SLOW_DOWN:
            self._pacer.pause(reply.retry_after_s)
        self._sleep(max(backoff_s, reply.retry_after_s))

    def _ask(self, packet: Packet) -> Reply:
        endpoint, conversation = self._endpoint, self._conversation
        request = conversation.next_request(packet)
        input_tokens, output_tokens = (
            conversation.input_tokens_at_most(request),
            request.options["max_output_tokens"],
        )
        reserved_usd = endpoint.prices.worst_usd(input_tokens, output_tokens, conversation.tiers)
        while wait_s := self._pacer.take(max(input_tokens, output_tokens)):
            self._sleep(wait_s)
        while not self._ledger.reserve(self.tally.plan_id, reserved_usd, endpoint.timeout_s + HOLD_MARGIN_S):
            self._sleep(POLL_S)
        try:
            self._checkpoint()
            content = wire.encode(request.options, request.items, self._journal.images.get)
            event = {"event": "request", "decision": packet.decision, "turn": packet.turn}
            event |= {"reserved_usd": reserved_usd, "input_tokens_at_most": input_tokens}
            event |= {"sha256": hashlib.sha256(content).hexdigest(), **conversation.sent.change_to(request)}
            with self._journal.room_for_answer() as append_answer:
                self._journal.append(event, durable=True)
                request_id = f"{self._journal.name}/{self.tally.row()['requests']}"
                reply = send(endpoint.server, content, request_id, endpoint.timeout_s)
                append_answer(self._as_event(reply))
        finally:
            self._settle()
        self._pacer.learn(reply.headers, reply.seconds)
        return reply

    def _as_event(self, reply: Reply) -> Event:
        event: Event = {
            "event": "reply",
            "reaction": reply.reaction,
            "cause": reply.cause,
            "seconds": reply.seconds,
        }
        event |= {name: reply.body[name] for name in RECORDED_FIELDS if reply.body.get(name) is not None}
        event |= {
            "request_id": reply.headers.get("x-request-id"),
            "test_server": "x-test-server" in reply.headers,
        }
        if usage := reply.usage:
            usd = self._endpoint.prices.usd(usage, event.get("service_tier", "default"))
            return event | {"usage": asdict(usage), "usd": usd}
        return event | {"usd": None if reply.maybe_billed else 0.0}

    def _settle(self) -> None:
        self._ledger.post({self.tally.plan_id: self.tally.committed_usd})

    def _sleep(self, seconds: float) -> None:
        until_s = time.monotonic() + seconds
        while (left_s := until_s - time.monotonic()) > 0:
            self._checkpoint()
            time.sleep(min(left_s, POLL_S))
