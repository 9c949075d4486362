"""The episode's side of sequences, on the slider, which declares no steps and so takes its own commands."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import lib
from lib.core.interface import Call
from lib.episode.driver import Driver
from lib.episode.machine import Episode, Propose
from lib.episode.playback import catch_up
from lib.episode.sandbox import Calculation
from lib.episode.tools import FRAMES
from lib.record.events import parse_event
from lib.record.folder import RunFolder
from lib.replay.recorded import recorded_setup
from tests.episode.conftest import propose
from tests.slider import Creep, Slider

OK = {"execution": "ok", "intent": "aligned", "reason": ""}
STUDY = {"suite": "slider", "conditions": "direct", "moves": "sequence", "progress": False}


def slide(x, steps=5):
    return {"do": "command", "position": [x], "steps": steps}


def act(episode, sequence=None, **more):
    call = Call("act", {"reason": "", "sequence": sequence, **more})
    code = episode.code_in(call)
    return episode.give_call(call, computed=code and code.compute())


def calculate(episode, code):
    episode.give_call(Call("calculate", {"code": code}))
    return episode.give_calculation(episode.need().run()).output


@pytest.fixture
def episode(begin):
    return begin(task="far", moves="sequence")


def test_steps_run_in_order_as_one_decision(episode):
    seen = []
    episode.on_step = lambda _: seen.append(round(episode.world.x, 3))
    event = act(episode, [slide(0.04, 2), {"do": "wait", "seconds": 0.08}, slide(0.08, 1)])
    assert seen == [0.02, 0.04, 0.04, 0.04, 0.08]
    assert (event.result, event.moved, episode.progress.decision) == ("Done.", {"operator": 5}, 1)


def test_code_reads_the_observation_from_before_its_steps_as_the_prompt_says(episode):
    assert "`observation` too, is from before the first step" in episode.setup.rules
    event = act(episode, code="print(command([0.04], 2), observation['position'])")
    assert (event.result, episode.world.x) == ("Done.\nPrinted: None [0.0]", 0.04)


def test_a_cycle_is_repeated(episode):
    seen = []
    episode.on_step = lambda _: seen.append(episode.world.x)
    act(episode, [slide(0.01, 1), slide(0.02, 1), slide(0.03, 1), {"do": "repeat", "last": 2, "times": 2}])
    assert seen == [0.01, 0.02, 0.03, 0.02, 0.03, 0.02, 0.03]


def test_a_step_that_is_refused_on_the_way_stops_the_rest(episode):
    event = act(episode, [slide(0.04), slide(0.5), slide(0.0)])
    assert event.result.startswith("Stopped in step 2 of 3 (command): the target is 0.460 m away.")
    assert (event.refusal, episode.world.x) == (None, 0.04)


def test_the_horizon_ends_a_sequence(begin):
    episode = begin(moves="sequence")
    assert act(episode, [{"do": "wait", "seconds": 10}]).moved == {"operator": 200}
    assert episode.progress.end == "out_of_steps"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "either sequence or code"),
        ({"sequence": [slide(0.01)], "code": "wait(1)"}, "either sequence or code"),
        ({"sequence": []}, "a list of 1 to 100"),
        ({"sequence": [slide(0.01)] * 101}, "100 steps at most"),
        ({"sequence": [slide(0.01), {"do": "fly"}]}, "in step 2 of the sequence, a step is an object"),
        ({"sequence": [slide(0.01), 3]}, "a step is an object"),
        ({"sequence": [slide(0.01), slide(0.02, 6)]}, "steps must be a whole number"),
        ({"sequence": [slide(0.5)]}, "in step 1 of 1 (command), the target is 0.500 m away"),
        ({"sequence": [slide(0.01), {"do": "repeat", "last": 2, "times": 1}]}, "only 1 steps"),
        ({"sequence": [*[slide(0.01)] * 50, {"do": "repeat", "last": 50, "times": 100}]}, "limit is 2000"),
        ({"code": "command([0.01], 5)\nprint('seen')\n1 / 0"}, "no step ran.\nseen\nError: ZeroDivision"),
        ({"code": "command([0.01], 5"}, "no step ran"),
        ({"code": "command([0.01], 9)"}, "in step 1 (command), steps must be"),
        ({"code": "wait(1, 2)"}, "wait takes seconds"),
        ({"code": "while True:\n    wait(1)"}, "100 steps at most"),
        ({"code": "wait([[0] * 1000] * 1000)"}, "numbers at most"),
        ({"code": "print(7)"}, "called no step; use calculate to compute without moving\nPrinted: 7"),
    ],
)
def test_a_bad_sequence_is_refused_whole(episode, arguments, cause):
    event = act(episode, **arguments)
    assert event.refusal
    assert cause in event.result
    assert (episode.world.steps, episode.progress.decision) == (0, 0)


def test_code_measures_and_moves_in_one_call(episode):
    # The camera is 1 m from the rail with a focal length of 300, so 12 pixels are 4 cm.
    event = act(
        episode, code="u, v = project('top', [0.04, 0, 0])\nprint(u)\ncommand([(u - 240) / 300], steps=3)"
    )
    assert (event.result, episode.world.x) == ("Done.\nPrinted: 252.0", 0.04)


def test_names_last_for_the_episode_and_follow_a_checkpoint(episode, begin):
    calculate(episode, "import math\nstride = 0.01\nlog = []\nhalf = lambda x: x / 2")
    go = "def go(n, by=stride):\n    log.append(n)\n    command([observation['position'][0] + n * by], 1)"
    first = act(episode, code=f"{go}\ngo(2)")
    act(episode, code="stride = 9\ngo(0, 0)")
    fresh = begin(task="far", moves="sequence")
    fresh.restore(parse_event(first.as_line()))
    act(fresh, code="go(math.floor(half(7)))")
    assert fresh.world.x == pytest.approx(0.05)
    assert calculate(fresh, "log, stride") == "([2, 3], 0.01)"


def test_a_kept_name_does_not_hide_a_step(episode):
    calculate(episode, "wait = 3")
    assert act(episode, code="wait(0)").moved


def test_a_huge_value_does_not_enter_the_record(episode):
    event = act(episode, code="small = 1\nhuge = [[0] * 3000] * 3000\nlong = 'x' * 5000\nwait(0)")
    assert event.moved
    assert event.progress.names == {"small": "small = 1"}


def test_under_single_moves_no_name_lasts(begin):
    episode = begin()
    calculate(episode, "a = 1")
    assert "NameError" in calculate(episode, "a")


def test_frames_show_the_way_and_come_with_the_next_packet_only(episode):
    event = act(episode, [slide(0.02 * index) for index in range(1, 31)], frames="top")
    assert "top along the way" in event.result
    sheet = np.asarray(Image.open(io.BytesIO(episode.packet().images[FRAMES]))).astype(int)
    assert sheet.shape == (270, 960, 3)
    redness = (sheet[..., 0] - sheet[..., 1])[[100, 235]].reshape(8, 240)[:6]
    # 150 steps give a frame every 24. The marker moves 1.2 pixels a step, and the frames are half size.
    assert redness.argmax(axis=1) == pytest.approx(120 + 0.6 * 24 * np.arange(1, 7), abs=2)
    act(episode, [slide(0.6)])
    assert FRAMES not in episode.packet().images


@pytest.fixture
def closing(monkeypatch):
    """Gives the slider a gripper that the policy closes beyond 4 cm."""
    preview = Slider.preview

    def with_gripper(world, actions):
        return {"marker": replace(preview(world, actions)["marker"], gripper=1.0 * (actions[:, 0] < 0.0405))}

    monkeypatch.setattr(Slider, "preview", with_gripper)


def accept_until_change(episode):
    events = [episode.give_call(Call("accept", OK | {"steps": None}))]
    while isinstance(episode.need(), Propose):
        events.append(propose(episode))
    return events


@pytest.mark.parametrize("options", [{}, {"decision_limit": 1}, {"latency": 0.2}])
def test_accepting_runs_the_policy_until_the_gripper_has_closed(begin, closing, options):
    episode = begin("hybrid", moves="sequence", **options)
    events = accept_until_change(episode)
    assert [event.moved["policy"] for event in events if event.moved] == [15, 10, 10, 10, 5]
    assert episode.progress.result == "The policy ran 50 steps, until the gripper closed."
    assert episode.progress.decision == 1
    assert episode.progress.end == ("out_of_decisions" if "decision_limit" in options else None)


def test_accepting_ends_if_no_gripper_changes(begin):
    episode = begin("hybrid", "far", moves="sequence")
    accept_until_change(episode)
    assert episode.packet().result == "The policy ran 125 steps, and no gripper changed."


def test_single_moves_take_no_open_ended_accept(begin):
    assert begin("hybrid").give_call(Call("accept", OK | {"steps": None})).refusal


class Scripted:
    def answer(self, packet):
        wrong = OK | {"intent": "misaligned"}
        calls = [
            Call("calculate", {"code": "def go(d):\n    command([observation['position'][0] + d], 5)"}),
            Call("act", wrong | {"code": "go(-0.01)\nwait(1)", "frames": "top"}),
            Call("accept", OK | {"steps": None}),
            Call("act", wrong | {"code": "go(0.04)"}),
        ]
        dict(packet.images)
        return calls[packet.turn if not packet.decision else min(packet.decision + 1, 3)]


def test_an_episode_continues_after_any_event_and_replays_without_the_sandbox(
    slider, closing, tmp_path, monkeypatch
):
    study = STUDY | {"conditions": "hybrid", "tasks": "near", "max_decisions": 4}
    row = lib.run(**study, operator=Scripted(), out=tmp_path).iloc[0]
    assert (row.decisions, row.refusals, row.takeovers, row.policy_steps) == (4, 0, 2, 60)
    (journal,) = RunFolder(tmp_path).journals()
    setup, lines, events = (
        recorded_setup(journal),
        journal.path.read_bytes().splitlines(True),
        list(journal.events()),
    )
    last = next(event for event in reversed(events) if getattr(event, "state", None))
    for count in range(2, len(lines) - 1):
        cut = type(journal)(journal.path.with_name(f"cut{count}.txt"))
        cut.path.write_bytes(b"".join(lines[:count]))
        with cut.writing():
            driver = Driver(Episode(setup), cut, Creep())
            driver.run(Scripted())
        assert driver.episode.progress == last.progress
        assert {each.file for each in cut.events() if each.kind == "image"} == {
            each.file for each in events if each.kind == "image"
        }
    monkeypatch.delattr(Calculation, "compute")
    assert lib.verify(tmp_path).verified.all()
    assert catch_up(Episode(setup), events)


@pytest.mark.parametrize("operator", ["reference", "idle", "random"])
def test_operators_that_know_only_single_commands_work(slider, tmp_path, operator):
    row = lib.run(**STUDY, tasks="near", operator=operator, out=tmp_path).iloc[0]
    assert (row.moves, row.malformed_calls) == ("sequence", 0)
    assert row.steps
    assert row.success == (operator == "reference") or operator == "random"


def test_tables_keep_the_kinds_of_moves_apart_but_pool_single_with_older_rows(slider, tmp_path):
    single, sequence = (
        lib.run(**STUDY | {"moves": each}, tasks="near", out=tmp_path / each)
        for each in ("single", "sequence")
    )
    rows = pd.concat([single, single.drop(columns="moves"), sequence], ignore_index=True).assign(
        prompt_hash=""
    )
    names = lib.metrics.configuration_names(rows)
    assert names[0] == names[1] != names[2]
    assert "sequence" in names[2]
    with pytest.raises(lib.UsageError, match="moves was 'single'"):
        lib.run(**STUDY, tasks="near", out=tmp_path / "single")


def test_a_model_is_sent_the_frames_and_the_audit_allows_them(slider, tmp_path):
    counts = []

    def answer(request):
        counts.append(len(request.images))
        steps = [slide(0.05 * len(counts)), {"do": "wait", "seconds": 1}]
        nulls = dict.fromkeys(request.tools["act"]["properties"])
        return Call("act", nulls | {"reason": "", "sequence": steps, "frames": "top" if counts[1:] else None})

    with lib.loopback.Server(answer, api_key=None) as server:
        table = lib.run(**STUDY, tasks="near", operator="model", base_url=server.base_url, out=tmp_path)
    assert table.success.all()
    assert np.diff(counts).tolist() == [3, 4]
    assert lib.audit(tmp_path).clean.all()
