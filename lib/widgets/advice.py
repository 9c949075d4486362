"""Ask a model which call it would make in a person's episode, or what asking would cost. Nothing is run."""

from collections.abc import Callable
from dataclasses import dataclass

from lib.astra.conversation import Conversation
from lib.astra.endpoint import Endpoint
from lib.astra.ledger import Ledger
from lib.core.errors import UsageError
from lib.core.interface import Call
from lib.core.packet import Packet
from lib.record.events import Event, ReplyEvent, RequestEvent
from lib.record.journal import Journal
from lib.record.rows import TEST_SERVER
from lib.study.session import Session, locked_for_writing, position


@dataclass(frozen=True)
class Advice:
    """A model's suggested call for the observation that a person is looking at."""

    call: Call
    author: str  # the model's name, or the test server's
    usd: float  # billed for the attempts at this question
    unanswered_usd: float  # the worst case of the attempts that got no answer, and may have been billed


@dataclass(frozen=True)
class Quote:
    """The most that asking the model could cost, and the money left, in dollars."""

    worst_usd: float  # of the next request
    left_usd: float  # under the folder's cap


@dataclass(frozen=True)
class Adviser:
    """Asks a model on behalf of a person, under the run folder's cap."""

    endpoint: Endpoint
    max_usd: float

    def quote(self, session: Session) -> Quote:
        """The most that asking could cost. This sends nothing and needs no key."""
        ledger, conversation = self._ledger(session), self._conversation(session)
        request = conversation.next_request(_question(session))
        worst_usd = ledger.worst_usd(
            self.endpoint, conversation.size_of(request).at_most, request.output_limit
        )
        return Quote(worst_usd, max(0.0, self.max_usd - sum(ledger.spent().values())))

    def paid_for(self, session: Session) -> Advice | None:
        """Return the model's advice on the current observation if it is already recorded, or else None."""
        call = self._conversation(session).answer_to(_question(session))
        return self._advice(call, session.events) if call else None

    def ask(self, session: Session, checkpoint: Callable[[], None] = lambda: None) -> Advice:
        """Ask the model and wait until its answer is recorded. Any thread may call this."""
        from lib.astra.operator import ModelOperator

        packet, seen, journal = _question(session), position(session.events), Journal(session.journal.path)
        with locked_for_writing(journal):
            if position(list(journal.events())) != seen:
                raise UsageError("This episode has moved on elsewhere, so nothing was asked.")
            call = ModelOperator(self.endpoint, journal, self._ledger(session), checkpoint).answer(packet)
            return self._advice(call, list(journal.events()))

    def _ledger(self, session: Session) -> Ledger:
        return Ledger(session.folder.path, self.max_usd)

    def _conversation(self, session: Session) -> Conversation:
        conversation = Conversation(self.endpoint, session.journal.images)
        for event in session.events:
            conversation(event)
        return conversation

    def _advice(self, call: Call, events: list[Event]) -> Advice:
        usd, reserved_usd, author = 0.0, list[float](), ""
        for event in events[position(events) :]:
            if isinstance(event, RequestEvent):
                reserved_usd.append(event.reserved_usd)
            elif isinstance(event, ReplyEvent):
                if event.usd is not None:
                    usd, reserved_usd[-1] = usd + event.usd, 0.0
                author = TEST_SERVER if event.test_server else event.model or self.endpoint.model
        return Advice(call, author, usd, sum(reserved_usd))


def _question(session: Session) -> Packet:
    if session.packet is None:
        raise UsageError("The episode has ended.")
    return session.packet
