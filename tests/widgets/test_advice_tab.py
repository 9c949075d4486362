import json
import threading

import pytest

import lib
from lib.loopback import Server
from lib.record.events import RequestEvent
from lib.widgets.markup import dollars
from tests.widgets.hands import calls, fill, markup_of, send, words

ANSWER = lib.Call("accept", {"execution": "ok", "intent": "aligned", "reason": "<b>$x^2$</b>", "steps": 4})


@pytest.fixture
def server():
    with Server(lambda request: ANSWER, api_key=None, keep_bodies=True) as server:
        yield server


def ask(console):
    console.tabs.value = "ask"
    with console.panel.lock:
        console.advice_tab.ask.click()
        thread = console.advice_tab.thread
    thread.join(30)


def test_the_answer_is_priced_and_shown_before_it_runs(review, server):
    widget = review(base_url=server.base_url)
    console = widget.console
    console.tabs.value = "ask"
    quoted = words(widget)
    assert not widget.played
    ask(console)
    request = next(event for event in console.session.events if isinstance(event, RequestEvent))
    row = lib.load(widget.out).iloc[0]
    assert f"at most ${request.reserved_usd:.2f} a request" in quoted
    assert 0 < row.usd < request.reserved_usd
    assert f"cost ${row.usd:.4f}" in words(widget)
    assert "<b>$x^2$</b>" in words(widget)
    assert "<b>" not in markup_of(widget)
    assert (row.operator, row.model, row.steps) == ("human+test-server", "test-server", 0)
    console.advice_tab.run.click()
    assert (console.session.packet.status["step"], console.advice_tab.advice) == (4, None)
    assert lib.verify(widget.out).verified.all()


def test_an_answer_can_be_dropped_seen_again_for_free_and_changed(review, server):
    console = review(base_url=server.base_url).console
    ask(console)
    console.advice_tab.drop.click()
    console = review(base_url=server.base_url).console
    ask(console)
    assert len(server.log) == 1
    console.advice_tab.load.click()
    assert (console.tabs.value, console.forms.call("accept").arguments) == ("accept", ANSWER.arguments)
    send(console, "accept", steps=9)
    ask(console)
    assert '\\"steps\\":9' in sent(console)[-1]


def test_aided_and_unaided_episodes_are_never_pooled(review, server):
    widget = review(base_url=server.base_url, seeds="0-1")
    ask(widget.console)
    widget.pickers[1].value = 1
    send(widget.console, "accept")
    success = lib.metrics.success(lib.load(widget.out))
    assert sorted(success["configuration"]) == ["Hybrid (human)", "Hybrid (human+test-server)"]
    assert "test-server is a script" in success.attrs["caption"]


def test_the_model_hears_nothing_of_an_undone_path_and_its_bill_stands(review, server):
    widget = review(base_url=server.base_url)
    console = widget.console
    send(console, "accept", reason="the first step")
    send(console, "accept", reason="a wrong turn")
    ask(console)
    console.undo.click()
    send(console, "accept", reason="a better turn")
    ask(console)
    before, after = sent(console)
    assert "a wrong turn" in before
    assert "a wrong turn" not in after
    assert "the first step" in after
    row = lib.verify(widget.out).iloc[0]
    assert (row.requests, row.decisions, row.verified) == (2, 2, True)


def test_the_widget_works_while_it_waits(review):
    release = threading.Event()
    with Server(lambda request: release.wait(30) and ANSWER, api_key=None) as server:
        widget = review(base_url=server.base_url)
        console = widget.console
        console.tabs.value = "ask"
        console.advice_tab.ask.click()
        thread = console.advice_tab.thread
        assert "Waiting" in words(widget)
        fill(console, "accept", steps=10)
        assert 'cx="243.0"' in console.cameras.drawings["left"]
        assert console.send.disabled
        release.set()
        thread.join(30)
    assert not console.send.disabled
    assert console.advice_tab.advice
    assert not calls(console)


def test_a_missing_key_and_a_spent_cap_are_messages_in_place(review, server):
    widget = review(base_url=server.base_url, api_key_env="NO_SUCH_KEY")
    widget.console.tabs.value = "ask"
    assert "No API key: set NO_SUCH_KEY" in words(widget)
    assert widget.console.advice_tab.ask.disabled
    widget = review(base_url=server.base_url, max_usd=0.01)
    ask(widget.console)
    assert "max_usd=0.01" in words(widget)
    assert not server.log
    assert lib.load(widget.out).operator[0] == "human"


def test_a_dropped_request_is_told_apart_from_what_was_billed(review):
    with Server(lambda request: ANSWER, api_key=None, faults=["dropped_connection"]) as server:
        widget = review(base_url=server.base_url)
        ask(widget.console)
    row = lib.load(widget.out).iloc[0]
    assert 0 < row.usd < row.unanswered_usd
    billed, unanswered = dollars(row.usd), dollars(row.unanswered_usd)
    assert f"This answer cost {billed}" in words(widget)
    assert f"also counts its worst case, {unanswered}" in words(widget)
    assert f"{billed} in 2 requests, and up to {unanswered} for what got no answer" in words(widget)


def test_an_answer_that_would_be_refused_cannot_be_run(review):
    far = lib.Call("act", {"reason": "", "position": [9], "steps": 5})
    with Server(lambda request: far, api_key=None) as server:
        widget = review(base_url=server.base_url, conditions="direct")
        ask(widget.console)
    assert "would be refused: the target is 9.000 m away" in words(widget)
    widget.console.advice_tab.run.click()
    assert not calls(widget.console)


def sent(console):
    return [json.dumps(body) for body in lib.requests(console.session.folder.path, "near", 0, "hybrid")]
