import io

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from lib.core.errors import EpisodeError
from lib.core.interface import Call
from lib.episode.machine import Episode, Propose
from lib.episode.playback import catch_up
from lib.episode.sandbox import Calculation
from lib.record.events import CalculationEvent
from tests.episode.conftest import propose

OK = {"execution": "ok", "intent": "aligned", "reason": ""}
WRONG = OK | {"intent": "misaligned"}
FINISH = Call("finish", {"reason": "done"})
NOTE = Call("note", {"text": "remember"})


def act(x, steps=5, **more):
    return Call("act", {"reason": "", "position": None if x is None else [x], "steps": steps, **more})


def accept(steps):
    return Call("accept", OK | {"steps": steps})


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (act(float("nan")), "malformed", "position must be 1 finite numbers"),
        (act(0.01, position=[0.01, 0]), "malformed", "position must be 1 finite numbers"),
        (act(0.01, steps=6), "malformed", "steps must be a whole number from 1 to 5"),
        (act(0.01, speed=2), "malformed", "no argument speed"),
        (Call("act", '{"position": [0.0'), "malformed", "not valid JSON"),
        (Call("act", "[" * 100_000), "malformed", "not valid JSON"),
        (Call("act", "[]"), "malformed", "JSON object"),
        (accept(1), "malformed", "exactly one call of act, finish"),
        (Call("", "I would move left."), "malformed", "exactly one call"),
        (act(0.2), "refused", "0.200 m away"),
        (Call("look", {"camera": "top", "u": 900, "v": 1}), "refused", "within the 480x270"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause_and_changes_nothing(begin, call, kind, cause):
    episode = begin()
    assert episode.give_call(call).refusal == kind
    packet = episode.need()
    assert cause in packet.result
    assert (packet.decision, packet.turn, packet.status["step"], episode.world.x) == (0, 1, 0, 0)


@pytest.mark.parametrize(("call", "end"), [(act(0.2), "refusals"), (Call("", "text"), "malformed")])
def test_five_refusals_in_one_decision_end_the_episode(begin, call, end):
    episode = begin()
    for each in [*[call] * 4, act(None), *[call] * 4, NOTE]:
        episode.give_call(each)
    assert episode.need()
    episode.give_call(call)
    assert episode.need() is None
    assert episode.ending() == {"end": end, "success": False, "score": 0}


def test_the_third_false_claim_ends_the_episode(begin):
    episode = begin()
    for call in (FINISH, act(0.01), FINISH):
        episode.give_call(call)
    assert "Not complete" in episode.need().result
    episode.give_call(FINISH)
    assert episode.ending()["end"] == "false_claims"


def test_after_eight_aids_only_an_action_is_allowed(begin):
    episode = begin()
    for _ in range(8):
        assert not episode.give_call(NOTE).refusal
    assert episode.need().allowed == ("act", "finish", "give_up")
    assert episode.give_call(NOTE).refusal
    episode.give_call(act(None))
    assert "note" in episode.need().allowed
    assert episode.need().note == "remember"


def test_steps_and_decisions_run_out_as_different_ends(begin):
    by_decisions, by_steps = begin(decision_limit=2), begin()
    assert by_steps.setup.max_decisions == 2 * 200 // 5
    for episode in (by_decisions, by_steps):
        while episode.need():
            episode.give_call(act(None, steps=3))
    assert (by_decisions.progress.end, by_decisions.world.steps) == ("out_of_decisions", 6)
    assert (by_steps.progress.end, by_steps.world.steps) == ("out_of_steps", 200)


def test_success_stops_a_segment_at_once(begin):
    episode = begin()
    for x in (0.05, 0.1, 0.13):
        episode.give_call(act(x))
    assert episode.give_call(act(0.18)).moved == {"operator": 2}
    assert episode.ending() == {"end": "success", "success": True, "score": 100}


def test_accepting_runs_that_prefix_and_no_more(begin):
    episode = begin("hybrid")
    assert [row[:2] for row in episode.need().proposal["marker"]] == [
        [n, n / 1000] for n in (1, 3, 5, 10, 15, 25, 50)
    ]
    assert episode.give_call(accept(16)).refusal
    assert episode.give_call(accept(7)).moved == {"policy": 7}
    assert episode.world.x == pytest.approx(0.007)
    assert isinstance(episode.need(), Propose)


@pytest.mark.parametrize("execution", ["ok", "failed", "uncertain"])
@pytest.mark.parametrize("intent", ["aligned", "misaligned", "uncertain"])
@pytest.mark.parametrize(("tool", "target", "x"), [("act", "position", -0.01), ("edit", "shift", -0.008)])
def test_taking_over_needs_a_failure_or_a_wrong_intent(begin, execution, intent, tool, target, x):
    episode = begin("hybrid")
    event = episode.give_call(
        Call(tool, {"execution": execution, "intent": intent, "reason": "", target: [-0.01], "steps": 2})
    )
    if execution == "failed" or intent == "misaligned":
        assert (event.moved, episode.world.x) == ({"operator": 2}, pytest.approx(x))
    else:
        assert (event.refusal, episode.world.x) == ("refused", 0)


def test_a_rewrite_changes_what_the_policy_is_told(begin):
    episode = begin("hybrid")
    episode.give_call(Call("rewrite", WRONG | {"instruction": "go back"}))
    propose(episode)
    assert episode.need().proposal["marker"][-1][1] == -0.05
    assert episode.need().policy_instruction == "go back"
    episode.give_call(Call("rewrite", WRONG | {"instruction": None}))
    assert episode.need().instruction == "Slide to the goal."
    propose(episode)
    assert episode.need().policy_instruction == ""


def test_the_policy_alone_runs_its_own_number_of_steps(begin):
    assert propose(begin("policy")).moved == {"policy": 10}


@pytest.mark.parametrize("chunk", [[[float("nan")]], [1.0], [], "text", [[1], [1, 2]], None])
def test_a_bad_chunk_is_an_error_and_never_runs(begin, chunk):
    episode = begin("policy")
    with pytest.raises(EpisodeError, match="policy's chunk"):
        episode.give_proposal(chunk)
    assert episode.world.steps == 0


def test_the_proposal_is_drawn_where_it_goes(begin):
    image = np.array(Image.open(io.BytesIO(begin("hybrid").need().images["top"]))).astype(int)
    # One metre away with a focal length of 300 px: 15 mm is 4.5 px right of the centre, 50 mm is 15.
    assert image[135, 251].min() > 200
    assert image[135, 260].max() < 150
    assert image[135, 243, 2] > image[135, 243, 1] + 30


def test_a_look_shows_that_part_at_three_times_the_size(begin):
    episode = begin()
    episode.give_call(Call("look", {"camera": "top", "u": 260, "v": 0}))
    packet = episode.need()
    assert "(180 + a/3, 0 + b/3)" in packet.result
    image = np.array(Image.open(io.BytesIO(packet.images["look"])))
    assert image.shape == (270, 480, 3)
    assert np.flatnonzero(image[100, :, 0] > 200).mean() == pytest.approx((242 - 180) * 3, abs=2)


def test_images_are_rendered_only_when_read_and_never_of_a_later_scene(begin):
    episode = begin()
    packet = episode.need()
    episode.world.render = None
    episode.give_call(act(0.01))
    with pytest.raises(EpisodeError, match="before it is answered"):
        packet.images["top"]


def test_a_field_that_the_suite_does_not_permit_never_reaches_a_packet(begin):
    episode = begin()
    episode.world.observe = lambda: {"position": [0], "goal": 0.15}
    with pytest.raises(EpisodeError, match="goal"):
        episode.need()


@pytest.mark.parametrize(("latency", "steps"), [(None, 0), (0.4, 20), ("measured", 75)])
def test_latency_runs_the_world_for_every_answer_of_a_decision(begin, latency, steps):
    episode = begin(latency=latency)
    episode.give_call(NOTE, wait_s=1.0)
    assert episode.give_call(act(0.01), wait_s=2.0).moved.get("waiting", 0) == steps
    assert (episode.world.steps, episode.progress.step) == (steps + 5, 5)


CALLS = [accept(3), accept(15), act(None, **WRONG), act(9, **WRONG), NOTE, FINISH, Call("", "")]
CALLS += [Call("rewrite", WRONG | {"instruction": "back"}), Call("calculate", {"code": "1"})]


@settings(derandomize=True, max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(CALLS), max_size=20))
def test_an_episode_is_picked_up_after_any_event(begin, calls):
    episode = Episode(begin("hybrid", latency=0.2).setup)
    events = [episode.start()]
    while calls and (need := episode.need()):
        if isinstance(need, Propose):
            events.append(propose(episode))
        elif isinstance(need, Calculation):
            events.append(episode.give_calculation(CalculationEvent(output="1")))
        else:
            events.append(episode.give_call(calls.pop()))
    again = Episode(episode.setup)
    catch_up(again, events)
    assert (again.progress, again.world.x) == (episode.progress, episode.world.x)
    for name in ("turn", "aids", "refusals", "owed_s", "pending"):
        assert getattr(again.open, name) == getattr(episode.open, name)
