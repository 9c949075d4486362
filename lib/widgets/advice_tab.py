"""The "Ask Astra" tab, which gets a model's suggested call and runs it only if the person agrees."""

import threading
from collections.abc import Callable
from contextlib import suppress

from lib.core.errors import Halt, UsageError
from lib.core.interface import Call
from lib.widgets import markup
from lib.widgets.advice import Advice, Adviser
from lib.widgets.draft import DraftSession
from lib.widgets.parts import Panel, box, button, explain, html, reveal


class AdviceTab:
    """Shows the price of asking the model, then the wait, and then the model's answer."""

    def __init__(
        self,
        panel: Panel,
        adviser: Adviser,
        session: DraftSession,
        *,
        run: Callable[[Call], None],
        load: Callable[[Call], None],
        changed: Callable[[], None],
    ) -> None:
        self._panel, self._adviser, self._session, self._changed = panel, adviser, session, changed
        self.advice: Advice | None = None
        self.thread: threading.Thread | None = None  # while an answer is awaited
        self._stopping = threading.Event()
        self._offer = self._failure = ""
        self.words = html()
        self.ask = button("Ask", panel.action(self._ask), "primary")
        self.stop = button("Stop", panel.action(self._stop), tooltip="Send no further attempt")
        self.run = button("Run it", panel.action(lambda: self._hand(run)), "primary")
        self.load = button("Load into controls", panel.action(lambda: self._hand(load)))
        self.drop = button("Drop", panel.action(self._drop))
        self.widget = box(
            "column", self.words, box("row", self.ask, self.stop, self.run, self.load, self.drop)
        )

    def forget(self) -> None:
        """Discard the model's answer, because the episode has moved on to another observation."""
        self.advice, self._failure = None, ""

    def draw(self) -> None:
        """Update the text and the buttons to match the state of the request."""
        can_ask = False
        if self.thread:
            waiting = (
                "Stopping once the request in flight is back." if self._stopping.is_set() else "Waiting…"
            )
            self.words.value = self._offer + markup.notice(waiting)
        elif advice := self.advice:
            cost = f"This answer cost {markup.dollars(advice.usd)}. It has not run."
            if advice.unanswered_usd:
                cost += (
                    " An earlier request got no answer but may have been billed, so max_usd also counts its "
                    f"worst case, {markup.dollars(advice.unanswered_usd)}."
                )
            self.words.value = markup.said(advice.call, advice.author) + markup.text(cost, "faint")
        else:
            self._offer, obstacle = self._quote()
            self.words.value = self._offer + markup.notice(obstacle or self._failure, "bad")
            can_ask = not obstacle
        self.ask.disabled = not can_ask
        reveal(self.ask, not self.thread and not self.advice)
        reveal(self.stop, self.thread)
        for each in (self.run, self.load, self.drop):
            reveal(each, self.advice)

    def _quote(self) -> tuple[str, str]:
        """Return the HTML that states the price, and the reason why asking is impossible, or ""."""
        adviser, endpoint = self._adviser, self._adviser.endpoint
        if adviser.paid_for(self._session):
            return markup.text("The answer to this question is paid for, and free to see again."), ""
        quote = adviser.quote(self._session)
        offer = markup.text(
            f"Send this packet to {endpoint.model} at {endpoint.server.name}: at most "
            f"{markup.dollars(quote.worst_usd)} a request, with {markup.dollars(quote.left_usd)} left under "
            "max_usd. Once an answer is seen, tables list this episode apart from unaided ones.",
            "block",
        )
        try:
            endpoint.server.key()
        except UsageError as error:
            return offer, str(error)
        return offer, ""

    def _ask(self) -> None:
        if self.thread:
            return
        self._session.keep()
        self._failure = ""
        self._stopping.clear()
        self.thread = threading.Thread(target=self._wait, name="ask", daemon=True)
        self.thread.start()
        self._changed()

    def _wait(self) -> None:
        advice, failure = None, ""
        try:
            advice = self._adviser.ask(self._session, self._checkpoint)
        except Exception as error:
            failure = explain(error)
        with self._panel.acting():
            self.advice, self._failure = advice, failure
            try:
                with suppress(UsageError):  # if another session has the episode, the next click reports it
                    self._session.refresh()
            finally:
                self.thread = None
                self._changed()

    def _checkpoint(self) -> None:
        if self._stopping.is_set():
            raise Halt("interrupted", "Stopped before an answer came.")

    def _stop(self) -> None:
        self._stopping.set()
        self._changed()

    def _hand(self, to: Callable[[Call], None]) -> None:
        if self.advice:
            to(self.advice.call)

    def _drop(self) -> None:
        self.forget()
        self._changed()
