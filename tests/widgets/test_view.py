import io
import shutil
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import lib
from lib.loopback import ReferenceAnswers, Server
from tests.slider import Creep
from tests.widgets.hands import hit, markup_of, send, words
from tests.widgets.test_advice_tab import ask


@pytest.fixture
def run(slider, tmp_path):
    def run(**keywords):
        return lib.run(**{"suite": "slider", "tasks": "near", "out": tmp_path, "progress": False} | keywords)

    return run


def pictures(pane):
    """Once rendering, if any, has reached the screen."""
    pane.projector.executor.submit(int).result()
    return pane.cameras.images


def marker_m(pane):
    """Where the large picture shows the slider's marker, to a pixel of 3.3 mm."""
    red = np.asarray(Image.open(io.BytesIO(pictures(pane)[pane.cameras.large])))[5].astype(int) @ (1, -1, 0)
    return (np.flatnonzero(red > 100)[0] - 240) / 300


def scrub(pane, step):
    pane.scrubber.set_state({"step": step})


def until(holds):
    deadline_s = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def meddler(packet):
    """Takes over for 2 steps at every third decision."""
    call = {"execution": "ok", "reason": ""}
    if packet.decision % 3 == 2:
        return lib.Call("act", call | {"intent": "misaligned", "steps": 2})
    return lib.Call("accept", call | {"intent": "aligned", "steps": 3})


def test_filters_and_two_conditions_side_by_side(run, tmp_path):
    run(tasks="near,behind", seeds="0-1")
    viewer = lib.view(tmp_path)
    viewer.filters["end"].value = "out_of_steps"
    assert [name for _, name in viewer.episode.options] == ["behind-0-policy", "behind-1-policy"]
    viewer.filters["task"].value = "near"
    assert "0 of 12 episodes" in words(viewer)
    viewer.filters["end"].value = ""
    viewer.episode.value = "near-1-hybrid"
    assert [name for _, name in viewer.beside.options] == ["", "near-1-direct", "near-1-policy"]
    viewer.beside.value = "near-1-policy"
    for pane, step in ((viewer.left, 45), (viewer.right, 97), (viewer.left, 20)):
        scrub(pane, step)
        for each in (viewer.left, viewer.right):
            assert (each.step, marker_m(each)) == (step, pytest.approx((1 + step) / 1000, abs=0.004))
    assert viewer.right.take_over.disabled
    viewer.episode.value = "near-0-direct"
    assert viewer.beside.value == "near-0-policy"
    assert not viewer.problem.value


def test_every_turn_is_shown_as_it_was_seen_and_renders_the_same_without_its_images(review):
    widget = review()
    console, seen = widget.console, []
    send(console, "accept")
    for tool, values in (("look", {"u": 250}), ("calculate", {"code": "6 * 7"}), ("accept", {})):
        seen.append(console.session.images)
        send(console, tool, **values)
    for origin in ("Stored images", "Rendered now"):
        viewer = lib.view(widget.out)
        viewer.panes.on.click()
        for turn, expected in enumerate(("close look", "42", "Done.")):
            viewer.left.turns.value = turn
            assert pictures(viewer.left) == seen[turn]
            assert origin in words(viewer)
            assert expected in words(viewer)
        shutil.rmtree(widget.out / "images", ignore_errors=True)


def test_the_viewer_and_the_video_follow_an_undo(review):
    widget = review()
    send(widget.console, "accept", reason="kept", steps=10)
    send(widget.console, "accept", reason="taken back")
    widget.console.undo.click()
    send(widget.console, "accept", reason="instead", steps=4)
    viewer = lib.view(widget.out)
    assert [entry.step for entry in viewer.left.entries] == [0, 10, 14]
    scrub(viewer.left, 10)
    assert "instead" in words(viewer)
    assert "taken back" not in words(viewer)
    viewer.left.save.click()
    assert viewer.left.filming.result().stat().st_size
    with Image.open(lib.video(widget.out, "near", 0, "hybrid", widget.out / "a.gif")) as gif:
        assert gif.n_frames <= 2 + 14 // 2


def test_what_a_model_wrote_and_spent_is_shown_as_text(run, tmp_path):
    answers = iter(["<script>alert(1)</script>", lib.Call("<i>", '{"<u>": "\\ud800"}')])
    finish = lib.Call("finish", {"reason": "done"})
    with Server(lambda request: next(answers, finish), api_key=None) as server:
        run(conditions="direct", operator="model", base_url=server.base_url)
    viewer = lib.view(tmp_path)
    for turn, expected in enumerate(("<script>alert(1)</script>", "<u>")):
        viewer.left.turns.value = turn
        assert expected in words(viewer)
        assert expected.encode() not in markup_of(viewer).encode()
    assert f"${viewer.left.entry.turns[1].replies[0].usd:.4f} (simulated" in words(viewer)


@pytest.mark.parametrize("model", ["gpt-6-astra", "claude-opus-5-5", "gemini-3.5-flash"])
def test_a_models_reasoning_summary_is_shown_as_text(run, tmp_path, monkeypatch, model):
    monkeypatch.setattr("lib.loopback.endpoint._SUMMARY", "The goal is <b>ahead</b>.")
    with Server(ReferenceAnswers(tmp_path), api_key=None) as server:
        run(conditions="direct", operator="model", model=model, base_url=server.base_url, max_decisions=1)
    viewer = lib.view(tmp_path)
    assert "The goal is <b>ahead</b>." in words(viewer)
    assert "<b>ahead" not in markup_of(viewer)


def test_a_branch_inherits_the_path_but_not_the_bill(run, tmp_path):
    with Server(ReferenceAnswers(tmp_path), api_key=None) as server:
        keywords = {"conditions": "hybrid", "operator": "model", "base_url": server.base_url, "max_usd": 7}
        parent = run(**keywords).iloc[0]
        record = (tmp_path / "episodes" / "near-0-hybrid.jsonl").read_bytes()
        viewer = lib.view(tmp_path, base_url=server.base_url)
        scrub(viewer.left, 120)
        viewer.left.take_over.click()
        assert viewer.console.session.packet.status["step"] == 120
        send(viewer.console, "accept", steps=5)
        viewer.console.tabs.value = "ask"
        assert f"${7 - parent.usd:.2f} left" in words(viewer)
        viewer.back.click()
        assert viewer.episode.value == "near-0-hybrid-b1"

        asked = len(server.log)
        lib.require_scored(table := run(**keywords))
        assert len(server.log) == asked
        branch = table.iloc[1]
        assert (branch.operator, branch.model, branch.comparable) == ("human", "", False)
        assert (branch.requests, branch.usd, branch.steps, branch.start) == (0, 0, 125, parent.start)

        viewer = lib.view(tmp_path, base_url=server.base_url)
        viewer.episode.value = "near-0-hybrid-b1"
        viewer.left.resume.click()
        ask(viewer.console)
        viewer.console.advice_tab.run.click()
        send(viewer.console, "accept", steps=15)
    table = lib.verify(tmp_path)
    assert table.verified.all()
    assert table.success.all()
    assert (tmp_path / "episodes" / "near-0-hybrid.jsonl").read_bytes() == record


def test_a_branch_needs_the_very_policy_of_its_parent(run, tmp_path):
    class Own(Creep):
        spec = replace(Creep.spec, name="own")

    class Retrained(Creep):
        spec = replace(Own.spec, version="2")

    run(conditions="hybrid", policy=Own())
    for policy, message in (
        (None, "needs its policy, 'own'"),
        (Retrained(), "version 1, not 'own', version 2"),
    ):
        viewer = lib.view(tmp_path, policy=policy)
        viewer.left.take_over.click()
        assert message in words(viewer)
    for _ in range(2):
        (viewer := lib.view(tmp_path, policy=Own())).left.take_over.click()
        send(viewer.console, "accept")
    assert lib.load(tmp_path).branch.tolist() == ["", "b1", "b2"]


def test_what_is_not_a_run_is_refused(tmp_path):
    with pytest.raises(lib.UsageError, match="not a run folder"):
        lib.view(tmp_path)
    with pytest.raises(lib.UsageError, match="Did you mean 'max_usd'"):
        lib.view(tmp_path, max_us=1)


def test_proposals_that_a_gate_let_through_are_no_decisions(review):
    widget = review(tasks="far", gate="every 2", latency=0.2)
    for _ in range(3):
        send(widget.console, "accept", steps=4)
    widget.console.undo.click()
    viewer = lib.view(widget.out)
    assert [(entry.decision, entry.step) for entry in viewer.left.entries] == [
        (None, 0),
        (0, 5),
        (None, 9),
        (1, 14),
        (None, 18),
        (2, 23),
    ]
    viewer.left.go_to(2)
    assert "5 steps that nobody reviewed" in words(viewer)
    assert "waiting 10" in words(viewer)
    viewer.left.go_to(3)
    assert "review is due" in words(viewer)
    viewer.left.take_over.click()
    send(viewer.console, "accept", steps=1)
    assert viewer.console.session.packet.status["step"] == 20
    assert lib.verify(widget.out).verified.all()


class Meddler:
    name, answer = "meddler", staticmethod(meddler)


def test_stepping_and_jumping_miss_no_takeover_on_either_side(run, tmp_path):
    table = run(conditions="hybrid,policy", operator=Meddler())
    viewer = lib.view(tmp_path)
    viewer.episode.value, viewer.beside.value = "near-0-policy", "near-0-hybrid"
    takeovers = list(range(6, 6 + 8 * table.takeovers.max(), 8))
    seen = []
    while viewer.left.step < viewer.panes.last_step:
        viewer.panes.on.click()
        seen.append(viewer.right.step)
    assert set(seen) == {each.step for pane in viewer.panes.shown for each in pane.entries[1:]}
    for step in [*seen[-2::-1], 0, 0]:
        viewer.panes.back.click()
        assert viewer.left.step == viewer.right.step == step
    for step in [*takeovers, takeovers[0]]:
        hit(viewer.panes, "t")
        assert (viewer.left.step, viewer.right.entry.turns[0].call.tool) == (step, "act")


def test_a_failure_is_marked_and_a_click_away_but_not_while_a_person_can_play_on(tmp_path):
    study = {"tasks": "yogurt_into_bowl", "conditions": "direct", "max_decisions": 6, "out": tmp_path}
    console = lib.review(**study, cameras="none").console
    for gripper in (1, 0, 0, 0, 0):
        send(console, "act", gripper=gripper)
    assert lib.view(tmp_path).left.diagnosing is None
    send(console, "act")
    viewer = lib.view(tmp_path)
    viewer.event_executor.submit(int).result()
    events = lib.events(tmp_path, progress=False)
    decided = events[events.decided].iloc[0]
    for _ in range(len(events)):
        viewer.panes.next_failure.click()
        if viewer.left.step == decided.step:
            break
    assert viewer.left.step == decided.step
    assert f"{decided.detail.rstrip('.')}. This decided the episode." in words(viewer)


def test_two_episodes_play_in_step_and_no_faster_than_real_time(run, tmp_path):
    run(conditions="direct,policy")
    viewer = lib.view(tmp_path)
    viewer.beside.value = "near-0-policy"
    scrub(viewer.left, 125)
    shown = []
    viewer.right.scrubber.observe(lambda change: shown.append((change.new, time.monotonic())), "step")
    started_s = time.monotonic()
    viewer.panes.play.click()
    until(lambda: viewer.panes.play.description == "Play")
    steps = [step for step, _ in shown]
    assert steps == sorted(steps)
    assert len(steps) > 2
    assert all(at_s - started_s >= (step - 125) / 25 - 1e-3 for step, at_s in shown)
    assert (viewer.left.step, viewer.right.step, viewer.problem.value) == (steps[-1], steps[-1], "")
    assert marker_m(viewer.right) == pytest.approx(0.15, abs=0.004)

    viewer.panes.play.click()  # from the start again
    until(lambda: viewer.left.step > 2)
    viewer.panes.play.click()
    for future in viewer.panes.playing:
        future.result(30)
    assert viewer.left.step == viewer.right.step < 125


def test_the_viewer_follows_a_run_from_one_episode_to_the_next(run, tmp_path, monkeypatch):
    monkeypatch.setattr("lib.widgets.viewing.FOLLOW_EVERY_S", 0.01)
    turns = threading.Semaphore(1)

    def paced(packet):
        assert turns.acquire(timeout=60)
        return lib.Call(
            "act", {"reason": "", "position": [packet.observation["position"][0] + 0.05], "steps": 5}
        )

    monkeypatch.setattr(Meddler, "answer", staticmethod(paced))
    keywords = {"conditions": "direct", "seeds": "0-1", "workers": 1, "operator": Meddler()}
    watched = []

    def watch():
        try:
            until(lambda: any(b'"call"' in each.read_bytes() for each in tmp_path.glob("episodes/*.jsonl")))
            viewer = lib.view(tmp_path)
            for wanted in [("near-0-direct", step) for step in (5, 10, 15)] + [("near-1-direct", 5)]:
                until(lambda wanted=wanted: (viewer.episode.value, viewer.left.step) == wanted)
                watched.append(wanted)
                turns.release()
            viewer.follow.value = False
        finally:
            turns.release(10)

    (watcher := threading.Thread(target=watch)).start()
    run(**keywords)
    watcher.join()
    assert len(watched) == 4
    assert not lib.view(tmp_path).follow.value


def test_only_a_branch_that_was_played_stays_and_it_can_be_discarded(run, tmp_path):
    run(conditions="direct")
    viewer = lib.view(tmp_path)
    for _ in range(2):
        viewer.left.take_over.click()
    assert lib.load(tmp_path).branch.tolist() == ["", "b1"]
    viewer.back.click()
    assert lib.load(tmp_path).branch.tolist() == [""]
    for _ in range(2):
        viewer.left.take_over.click()
        send(viewer.console, "act")
        viewer.back.click()
    viewer.episode.value = "near-0-direct-b1"
    viewer.left.discard.click()
    assert "near-0-direct-b2 branches from near-0-direct-b1" in words(viewer)
    viewer.episode.value = "near-0-direct-b2"
    viewer.left.discard.click()
    assert viewer.episode.value == "near-0-direct-b1"
    assert lib.load(tmp_path / "episodes.csv").branch.tolist() == ["", "b1"]
    assert len(list(tmp_path.glob("discarded/near-0-direct-b2-*.jsonl"))) == 1


def test_a_branch_with_paid_requests_stays(run, tmp_path):
    run(conditions="direct")
    with Server(ReferenceAnswers(tmp_path), api_key=None) as server:
        viewer = lib.view(tmp_path, base_url=server.base_url, max_usd=5)
        viewer.left.take_over.click()
        ask(viewer.console)
    viewer.back.click()
    viewer.left.discard.click()
    assert "record of paid requests" in words(viewer)
    assert lib.load(tmp_path).usd.sum() > 0


def test_a_video_plays_in_place_and_only_under_its_own_episode(run, tmp_path):
    run(conditions="direct", seeds="0-1")
    viewer = lib.view(tmp_path)
    with viewer.lock:
        viewer.left.save.click()
        late = viewer.left.filming
        viewer.episode.value = "near-1-direct"
    late.result()
    assert "Saved as" not in words(viewer)
    viewer.left.save.click()
    until(lambda: "Saved as videos/near-1-direct.mp4" in words(viewer))
    assert viewer.left.video.value == viewer.left.filming.result().read_bytes()


def test_the_manuals_paths_work_from_the_notebooks_folder(run, tmp_path, monkeypatch):
    run(conditions="direct", out=tmp_path / "data/runs/mine")
    (tmp_path / "environment.yml").touch()
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    assert lib.view("data/runs/mine").left.entries


def test_a_sweep_is_compared_and_branched_by_cell(slider, tmp_path):
    study = {"suite": "slider", "tasks": "near", "conditions": "direct", "seeds": "0-1", "repeats": 2}
    table = lib.sweep(vary={"cameras": ["left", "top"]}, **study, out=tmp_path, progress=False)
    first, second = dict.fromkeys(table.cell)
    viewer = lib.view(tmp_path)
    wanted = [key for _, key in viewer.beside.options if key.startswith(second)][-1]
    viewer.beside.value = wanted
    assert (list(pictures(viewer.left)), list(pictures(viewer.right))) == (["left"], ["top"])
    assert "cameras top" in words(viewer)
    viewer.episode.value = f"{first}/near-1-direct"
    assert viewer.beside.value == wanted.replace("near-0", "near-1")
    viewer.right.take_over.click()
    send(viewer.console, "act")
    viewer.back.click()
    assert [viewer.left.row[name] for name in ("cell", "repeat", "branch")] == [second, 1, "b1"]
    viewer.left.discard.click()
    assert len(lib.load(tmp_path)) == len(table)
