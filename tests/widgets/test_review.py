import gc
import json
import weakref
from dataclasses import replace

import pytest

import lib
from lib.core.errors import EpisodeError
from tests.slider import Creep, Slider
from tests.widgets.hands import calls, click, enter, fill, hit, markup_of, point, press, send, words


def test_a_person_writes_the_record_that_a_batch_run_writes(review, tmp_path_factory):
    widget = review(tasks="behind")
    for _ in range(3):
        controls = fill(widget.console, "act", intent="misaligned")
        press(controls["position"], "position x -", 5)
        widget.console.send.click()
    assert "ended: success" in words(widget)
    out = tmp_path_factory.mktemp("batch")
    batch = lib.run(suite="slider", tasks="behind", conditions="hybrid", out=out, progress=False).iloc[0]
    played = lib.verify(widget.out).iloc[0]
    assert [name for name in batch.index if batch[name] != played[name] and name != "inference_s"] == [
        "operator",
        "operator_version",
    ]
    assert (played.operator, played.verified) == ("human", True)
    assert "human" in (widget.out / "episodes.csv").read_text()


def test_the_same_call_continues_and_the_older_widget_notices(review):
    old = review(seeds="0-2")
    old.pickers[1].value = 1
    send(old.console, "accept", steps=7)
    new = review(seeds="0-2")
    assert (new.console.session.setup.seed, new.console.session.packet.status["step"]) == (1, 7)
    old.console.send.click()  # merely opening another widget moved nothing
    assert old.console.session.packet.status["step"] == 14
    new.console.send.click()
    assert "moved on elsewhere" in words(new)
    assert "step 14" in words(new)
    assert len(calls(new.console)) == 2


def test_a_held_journal_is_a_message_and_can_be_tried_again(review, monkeypatch):
    monkeypatch.setattr("lib.study.session.LOCK_WAIT_S", 0.01)
    send(console := review().console, "accept")
    with console.session.journal.writing():
        widget = review()
    assert "Another widget" in words(widget)
    widget.retry.click()
    assert widget.console
    assert "Another widget" not in words(widget)


def test_a_refusal_is_foretold_without_a_step_of_physics_and_the_call_is_not_sent(review):
    widget = review(conditions="direct")
    console = widget.console
    size = console.session.journal.path.stat().st_size
    position = fill(console, "act")["position"]
    press(position, "position x +", 5)
    assert "refused" not in console.verdict.value
    press(position, "position x +")
    assert "would be refused: the target is 0.060 m away" in words(widget)
    assert (console.session.episode.world.steps, console.session.journal.path.stat().st_size) == (0, size)
    assert console.send.disabled
    hit(console, "Enter")
    assert position.value == [0.06]  # still there to be mended
    assert not calls(console)


def test_targets_start_kept_and_from_the_observation(review):
    console = review(conditions="direct", seeds=40).console
    position = fill(console, "act", steps=2)["position"]
    assert (position.value, position.numbers[0].value) == (None, "0.04")
    press(position, "position x +")
    assert position.value == [0.05]
    console.send.click()
    assert (position.value, position.numbers[0].value) == (None, "0.05")
    console.send.click()
    assert json.loads(calls(console)[-1].arguments) == {"reason": "", "position": None, "steps": 2}


def test_the_prefix_is_redrawn_without_rendering(review, monkeypatch):
    console = review().console
    monkeypatch.setattr(Slider, "render", None)
    fill(console, "accept", steps=10)
    assert 'cx="243.0"' in console.cameras.drawings["left"]  # 10 mm at 300 px a metre


@pytest.mark.parametrize("rewinds", [True, False])
def test_undo_leaves_only_the_path_that_stands(review, slider, monkeypatch, rewinds):
    if not rewinds:
        monkeypatch.setattr("tests.slider.SUITE", replace(slider, rewinds=False))
        monkeypatch.setattr(Slider, "restore", None)
    widget = review(conditions="direct")
    console = widget.console
    assert console.undo.disabled
    send(console, "act", position=[0.05])
    send(console, "note", text="a wrong turn")
    send(console, "act", position=[0.01])
    send(console, "act", position=[-0.02])
    before = console.session.journal.path.read_bytes()
    console.undo.click()
    console.undo.click()
    assert (console.session.packet.observation, console.session.packet.note) == ({"position": [0.05]}, "")
    assert console.session.journal.path.read_bytes().startswith(before)
    send(console, "act", position=[0.1])
    send(console, "act", position=[0.15])
    row = lib.verify(widget.out).iloc[0]
    assert (row.success, row.steps, row.decisions, row.comparable, row.verified) == (True, 15, 3, False, True)


def test_a_person_waits_and_gives_up(review):
    widget = review()
    send(widget.console, "wait", steps=4)
    send(widget.console, "give_up")
    assert "ended: gave up" in words(widget)
    assert lib.load(widget.out)[["steps", "takeovers"]].to_numpy().tolist() == [[4, 0]]


def test_an_ended_episode_can_be_opened_and_undone(review):
    console = review().console
    for _ in range(3):
        send(console, "finish")
    widget = review()
    assert "ended: false claims" in words(widget)
    widget.console.undo.click()
    send(widget.console, "accept")
    row = lib.load(widget.out).iloc[0]
    assert (row.end, row.false_claims, row.steps) == ("interrupted", 0, 15)


def test_aids_and_rewrite(review):
    widget = review(tasks="cue")
    console = widget.console
    assert "the goal is at 2.5" in words(widget)
    send(console, "calculate", code="6 * 7 + observation['position'][0]")
    assert "42" in console.readout.told.value
    console.tabs.value = "look"
    point(console.cameras, "top", 400, 45)
    assert json.loads(calls(console)[-1].arguments) == {"camera": "top", "u": 400, "v": 45}
    assert console.cameras.images["look"] == console.session.episode.packet().images["look"]
    send(console, "rewrite", instruction="go back")
    send(console, "accept")
    assert console.session.packet.observation == {"position": [-0.015]}
    assert "the goal is at" not in words(widget)


def test_what_a_person_types_stays_text(review):
    widget = review()
    send(widget.console, "note", text="<img src=x onerror=alert(1)>")
    assert "<img src=x" in words(widget)
    assert "<img" not in markup_of(widget)


def test_a_fault_in_mid_step_is_shown_and_leaves_the_recorded_state(review, monkeypatch):
    widget = review()

    def unstable(self, actions):
        self.x = 9.0
        raise EpisodeError("the physics became unstable")
        yield

    with monkeypatch.context() as patch:
        patch.setattr(Slider, "follow", unstable)
        send(widget.console, "accept")
    assert "became unstable" in words(widget)
    send(widget.console, "accept")
    assert widget.console.session.packet.observation == {"position": [0.015]}


def test_a_policy_that_fails_once_is_asked_again(review, monkeypatch):
    widget = review()
    with monkeypatch.context() as patch:
        patch.setattr(Creep, "propose", lambda *_: "nonsense")
        send(widget.console, "accept")
    assert "not an array" in words(widget)
    widget.console.send.click()  # meant for a scene that has passed
    assert (len(calls(widget.console)), widget.console.session.packet.status["step"]) == (1, 15)


def test_picking_another_episode_frees_the_last_world(review):
    widget = review(seeds="0-1")
    for tool in ("look", "ask", "act"):
        widget.console.tabs.value = tool
    world = weakref.ref(widget.console.session.episode.world)
    widget.pickers[1].value = 1
    gc.collect()
    assert world() is None


def test_what_cannot_be_reviewed_is_refused(review, tmp_path):
    with pytest.raises(lib.UsageError, match="no operator"):
        review(conditions="policy")
    lib.run(suite="slider", tasks="near", out=tmp_path, progress=False)
    with pytest.raises(lib.UsageError, match="operator was 'reference'"):
        review()


def test_a_person_builds_a_sequence_from_forms_or_computes_one(review):
    console = review(conditions="direct", moves="sequence").console
    steps = fill(console, "act")["sequence"]
    enter(steps.form, position=[0.03])
    steps.add_button.click()
    steps.kind.value = "wait"
    enter(steps.form, seconds=1)
    steps.add_button.click()
    steps.editor.value = steps.editor.value.replace("[0.03]", "[0.04]")
    console.send.click()
    assert console.session.packet.observation["position"] == [0.04]
    assert console.session.packet.status["step"] == 30
    send(console, "act", code="x = 0.08\ncommand([x], 5)\nwait(1)", frames="top")
    assert "along_the_way" in console.session.images
    send(console, "act", code="x = 0.1\ncommand([x], 5)")
    console.session.undo()
    console.session.give(lib.Call("act", {"reason": "", "code": "command([x - 0.01], 5)"}))
    assert console.session.packet.observation["position"] == [0.07]


def test_an_episode_that_is_only_looked_at_leaves_no_row(review):
    widget = review(seeds="0-2")
    widget.pickers[1].value = 1
    assert not widget.played
    send(widget.console, "accept")
    widget.pickers[1].value = 2
    table = lib.verify(widget.out)
    assert (table.seed.tolist(), table.verified.all()) == ([1], True)
    gc.collect()
    assert len(list(widget.out.glob("working/draft-*.jsonl"))) == 1  # that of the open one


def test_of_two_widgets_on_a_new_episode_the_first_to_move_stands(review):
    first, second = review(), review()
    send(first.console, "accept", steps=3)
    send(second.console, "accept", steps=9)
    assert "moved on elsewhere" in words(second)
    send(second.console, "accept", steps=2)
    assert lib.verify(first.out)[["steps", "verified"]].to_numpy().tolist() == [[5, True]]


def test_clicks_under_look_stop_when_the_aids_are_used_up(review):
    widget = review()
    console = widget.console
    send(console, "look", u=481)
    assert "u must be a number from 0 to 480" in words(widget)
    for used in range(20):
        assert f"{max(8 - used, 0)} aid" in words(widget)
        point(console.cameras, "left", 10 * used, 50)
    assert "aids are used up" in words(widget)
    send(console, "accept")
    assert "8 aids and 5 refusals left" in words(widget)
    assert [call.refusal for call in calls(console)] == [None] * 9


def test_a_move_leaves_an_unkept_note_and_the_calculation(review):
    widget = review()
    console = widget.console
    send(console, "note", text="kept")
    fill(console, "note", text="kept, and more")
    send(console, "calculate", code="6 * 7")
    send(console, "accept")
    assert console.forms.call("note").arguments == {"text": "kept, and more"}
    assert fill(console, "calculate")["code"].value == "6 * 7"
    assert "Last result: 42" in words(widget)
    assert "triangulate([(camera, u, v), ...])" in words(widget)
    assert review().console.forms.call("note").arguments == {"text": "kept"}


def test_keys_nudge_run_repeat_and_accept(review):
    widget = review()
    console = widget.console
    click(widget, "Replace")
    click(widget, "misaligned")
    hit(console, "Shift+ArrowLeft", "Backspace")
    click(widget, "misaligned")
    hit(console, "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft", "Enter", "r", "r")
    assert console.session.packet.observation == {"position": [0.06]}
    hit(console, "a", "r")
    assert console.session.packet.observation == {"position": [0.09]}
    hit(console, "Enter", "r", "a", scene=console.keys.scene - 1)  # pressed before the last picture came
    assert len(calls(console)) == 5
