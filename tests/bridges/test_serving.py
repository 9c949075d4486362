import asyncio
import io
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from vla_eval.benchmarks.libero_pro.benchmark import LIBEROProBenchmark
from vla_eval.connection import Connection
from vla_eval.specs import DimSpec, check_specs

import lib
from lib.bridges.vla_eval.benchmarks import LIBERO
from lib.bridges.vla_eval.protocol import OperatorServer
from lib.bridges.vla_eval.suite import declare_task
from tests.bridges.libero import FINGERS_DOWN, START_M, Libero, evaluate, play

STAY = {"reason": "", "position": None, "orientation": None, "gripper": None, "steps": 5}
SOUND = {"execution": "ok", "intent": "aligned", "reason": ""}
WRONG = SOUND | {"intent": "misaligned"}


class Script:
    """Gives these calls, and then holds still."""

    def __init__(self, *calls):
        self.calls, self.packets, self.images = list(calls), [], []

    def answer(self, packet):
        self.packets.append(packet)
        self.images.append(
            {name: np.array(Image.open(io.BytesIO(each))) for name, each in packet.images.items()}
        )
        return self.calls.pop(0) if self.calls else lib.Call("act", STAY | (WRONG if packet.proposal else {}))


class Riser:
    def answer(self, packet):
        return act(position=np.add(packet.observation["position"], (0, 0, 0.05)).tolist())


def act(**targets):
    return lib.Call("act", STAY | targets)


@pytest.fixture
def serve(tmp_path):
    return lambda **keywords: lib.serve(**{"port": 0, "out": tmp_path / "run"} | keywords)


def test_episodes_are_judged_by_the_benchmark_and_recorded(serve):
    server = serve(operator=Riser())
    played = evaluate(server, (0, 1, 0))
    table = lib.load(server.out)
    assert server.url.startswith("ws://127.0.0.1:")
    assert [result["metrics"]["success"] for result, _ in played] == table.success.tolist() == [True] * 3
    assert table.steps.tolist() == [result["steps"] for result, _ in played]
    assert list(zip(table.seed, table.branch, strict=True)) == [(0, ""), (0, "attempt2"), (1, "")]
    assert set(table.task) == {"libero_goal_3_lift_the_hand"}
    assert (server.out / "episodes.csv").read_text().count("\n") == 4
    with pytest.raises(lib.UsageError, match="ran in a benchmark"):
        lib.verify(server.out)


def test_the_specs_are_those_of_vla_evals_libero(serve):
    async def greet(url):
        async with Connection(url) as connection:
            return connection.server_info

    with serve(operator="idle") as server:
        told = asyncio.run(greet(server.url))
    actions, observations = (
        {name: DimSpec.from_dict(each) for name, each in told[kind].items()}
        for kind in ("action_spec", "observation_spec")
    )
    theirs = Libero(**told["observation_params"])
    assert not check_specs(actions, theirs.get_action_spec(), observations, theirs.get_observation_spec())
    for suite in (*LIBERO.horizon_steps_by_suite, "another"):
        assert (
            declare_task(LIBERO, {"suite": suite}).horizon_steps == Libero(suite).get_metadata()["max_steps"]
        )


@pytest.mark.parametrize(
    "base", ["libero_spatial", "libero_object", "libero_goal", "libero_10", "libero_100"]
)
@pytest.mark.parametrize("variant", ["swap", "object", "env"])
def test_libero_pros_suites_have_the_horizons_that_vla_eval_gives_them(base, variant):
    theirs = LIBEROProBenchmark(base, variant).get_metadata()
    assert declare_task(LIBERO, {"suite": theirs["suite"]}).horizon_steps == theirs["max_steps"]


@pytest.mark.parametrize("suite", ["libero_10_task", "libero_10_lan"])
def test_a_changed_task_is_asked_in_its_own_words_or_refused(serve, tmp_path, suite):
    script, folder = Script(), tmp_path / "bddl_files" / suite
    folder.mkdir(parents=True)
    (folder / "KITCHEN_SCENE1_Do_not_Lift_the_hand..bddl").write_text("(define (:language Keep still))")
    for keywords, cause in (({}, "bddl_files="), ({"bddl_files": folder.parent}, "and has 0")):
        ((error, _),) = evaluate(serve(operator=script, **keywords), suite=suite)
        assert cause in str(error)
    assert not script.packets
    (folder / "KITCHEN_SCENE10_Lift_the_hand..bddl").write_text("(define\n (:language Raise\n  it)\n)")
    evaluate(serve(operator=script, bddl_files=folder.parent), suite=suite, max_steps=1)
    assert "Task: Raise it" in script.packets[0].briefing.task
    assert "520 steps" in script.packets[0].briefing.task


@pytest.mark.parametrize("quat_no_antipodal", [False, True])
def test_a_policy_gets_a_rotation_that_passes_pi_without_a_jump(serve, host, quat_no_antipodal):
    rolls = iter([0.3, -0.3, -0.3, 0.3, 0.3, 0])
    policy = host(lambda request: {"actions": [[0, 0, 0, next(rolls, 0), 0, 0, -1]] * 5})
    remote = {"policy": policy.url, "policy_checkpoint": "pi", "policy_action_space": "end_effector_offset"}
    server = serve(operator="idle", conditions="policy", **remote)
    evaluate(server, max_steps=30, quat_no_antipodal=quat_no_antipodal)
    rolls_rad = np.array([request["observation/state"][3] for request in policy.requests]) - np.pi
    assert -0.3 < rolls_rad.min() < -0.05
    assert 0.05 < rolls_rad.max() < 0.3


def test_a_marker_stays_in_its_corner_and_a_close_look_finds_it(serve):
    script = Script(lib.Call("look", {"camera": "wrist", "u": 10, "v": 10}))
    evaluate(serve(operator=script), max_steps=1)
    assert set(script.images[1]) == {"agentview", "wrist", "look"}
    (look,) = (tool for tool in script.packets[0].briefing.tools if tool.name == "look")
    assert "no more detail" in look.meaning
    for image in script.images[1].values():
        assert image[8, 8, 0] > 200
        assert image[8, -8, 0] < 50 > image[-8, 8, 0]


def test_a_quarter_turn_about_z_is_a_quarter_turn_and_a_target_is_reached(serve):
    turns = [act(orientation=[np.cos(a / 2), 0, 0, np.sin(a / 2)]) for a in np.linspace(0, np.pi / 2, 7)[1:]]
    goal_m = np.add(START_M, (0.03, -0.02, 0.01))
    script = Script(*turns, act(position=goal_m.tolist()))
    ((_, hand),) = evaluate(serve(operator=script), max_steps=46)
    np.testing.assert_allclose((hand.rotation * FINGERS_DOWN.inv()).as_rotvec(), [0, 0, np.pi / 2], atol=0.01)
    np.testing.assert_allclose(hand.position_m, goal_m, atol=0.001)
    assert script.packets[0].observation["orientation"] == [1, 0, 0, 0]
    np.testing.assert_allclose(script.packets[-1].observation["orientation"], [0.707, 0, 0, 0.707], atol=0.01)


def test_open_opens_and_a_null_keeps_the_grip(serve):
    script = Script(act(gripper=0), act(), act(position=[1, 1, 1], gripper=1), act(gripper=1))
    ((_, hand),) = evaluate(serve(operator=script), max_steps=16)
    assert [each.observation["gripper"] for each in script.packets] == [1, 0, 0, 0, 1]
    assert "the limit is 0.05 m" in script.packets[3].result
    assert hand.finger_m == 0.04


def test_hybrid_passes_an_openpi_policys_actions_through_unchanged(serve, host):
    wanted = [0.2, -0.4, 0.1, 0.0, 0.1, -0.3, 1.0]
    policy = host(lambda request: {"actions": [wanted] * 10})
    shift = WRONG | {"shift": [0, 0, -0.02], "turn": None, "gripper": 1, "steps": 5}
    script = Script(lib.Call("accept", SOUND | {"steps": 10}), lib.Call("edit", shift))
    remote = {"policy": policy.url, "policy_checkpoint": "pi", "policy_action_space": "end_effector_offset"}
    server = serve(operator=script, **remote)
    ((_, hand),) = evaluate(server, max_steps=16)
    np.testing.assert_allclose(hand.actions[:10], [wanted] * 10, atol=1e-6)
    request = policy.requests[0]
    assert request["observation/image"][8, -8].tolist() == [255, 0, 0], "mirrored, as it was trained"
    np.testing.assert_allclose(
        request["observation/state"], [-0.2, 0, 1.1, np.pi, 0, 0, 0.04, -0.04], atol=1e-5
    )
    first, second, third = script.packets
    np.testing.assert_allclose(first.proposal["arm"][-1][1:4], second.observation["position"], atol=0.006)
    edited_m = np.add(second.proposal["arm"][2][1:4], shift["shift"])
    np.testing.assert_allclose(third.observation["position"], edited_m, atol=0.006)
    (row,) = lib.load(server.out).itertuples()
    assert (row.condition, row.policy_steps, row.operator_steps, row.end) == ("hybrid", 10, 6, "out_of_steps")
    assert policy.all_closed()


def test_an_episode_that_ends_here_holds_still_until_the_benchmarks_verdict(serve):
    server = serve(operator=Riser(), max_decisions=1)
    ((result, hand),) = evaluate(server)
    (row,) = lib.load(server.out).itertuples()
    assert (row.end, row.success, row.steps, row.benchmark_steps) == ("out_of_decisions", False, 5, 40)
    assert result["steps"] == 40
    assert hand.position_m[2] == pytest.approx(START_M[2] + 0.05, abs=0.001)


def test_a_model_is_asked_with_our_prompt_until_the_cap_which_outlasts_a_restart(serve, lab):
    lab.serve(lambda request: act(steps=1), keep_bodies=True)
    paid = {name: lab.keywords[name] for name in ("operator", "base_url", "api_key_env")}
    paid |= {"max_usd": 0.3, "max_output_tokens": 200}
    server = serve(**paid)
    ((error, _),) = evaluate(server, max_steps=300)
    (row,) = lib.load(server.out).itertuples()
    assert "over_budget" in str(error)
    assert (row.end, row.model, row.requests) == ("over_budget", "test-server", len(lab.bodies))
    assert 0 < row.usd <= 0.3
    assert "Task: Lift the hand." in str(lab.bodies[-1]["input"])
    assert list(lib.requests(server.out, row.task, 0, "direct")) == lab.bodies
    evaluate(serve(**paid), (1,), max_steps=300)
    assert lib.load(server.out).usd.sum() <= 0.3


def test_a_slow_answer_blocks_no_other_connection(serve):
    thinking, other_is_done = threading.Event(), threading.Event()

    class Slow(Riser):
        def answer(self, packet):
            if not thinking.is_set():
                thinking.set()
                assert other_is_done.wait(30)
            return super().answer(packet)

    async def both(url):
        slow = asyncio.create_task(play(url, (0,)))
        await asyncio.to_thread(thinking.wait, 30)
        await play(url, (1,))
        other_is_done.set()
        await slow

    with serve(operator=Slow()) as server:
        asyncio.run(both(server.url))
    assert lib.load(server.out).end.tolist() == ["success"] * 2


def test_a_benchmark_that_stops_waiting_leaves_no_outcome(serve):
    gave_up = threading.Event()

    class Late(Riser):
        def answer(self, packet):
            gave_up.wait(30)
            return super().answer(packet)

    with serve(operator=Late()) as server:
        ((error, _),) = asyncio.run(play(server.url, timeout_s=1))
        gave_up.set()
    (row,) = lib.load(server.out).itertuples()
    assert isinstance(error, TimeoutError)
    assert row.end == "interrupted"
    assert "server.timeout" in row.cause


@pytest.mark.parametrize(
    ("lacking", "cause"), [("send_state", "as 'states'"), ("send_wrist_image", "'wrist'")]
)
def test_a_missing_observation_is_an_error_on_both_sides(serve, lacking, cause):
    server = serve(operator="idle")
    played = evaluate(server, (0, 1), **{lacking: False})
    table = lib.load(server.out)
    assert table.end.tolist() == ["error"] * 2
    assert all(cause in text for text in table.cause)
    assert all("the benchmark must send" in str(error) for error, _ in played)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"operator": "reference"}, "does not reveal its hidden truth"),
        ({"operator": "model"}, "set OPENAI_API_KEY"),
        ({"benchmark": "libro"}, "Did you mean 'libero'"),
        ({"conditions": "hybrid"}, "ships no policy"),
        ({"bddl_files": "nowhere"}, "no folders of .bddl files"),
        ({"seeds": 3}, "takes no seeds"),
        ({"port": "eighty"}, "port must be"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(serve, tmp_path, keywords, message):
    with pytest.raises(lib.UsageError, match=message):
        serve(**{"operator": "idle"} | keywords)
    assert not (tmp_path / "run").exists()


def test_a_busy_port_is_refused_and_frees_the_folder(serve):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(lib.UsageError, match="Cannot listen"),
    ):
        serve(operator="idle", port=taken.getsockname()[1])
    serve(operator="idle").close()


def test_a_refused_start_does_not_disturb_the_next_episode(serve):
    (error, _), (result, _) = evaluate(serve(operator=Riser()), (-1, 0))
    assert "episode_idx must be" in str(error)
    assert result["metrics"]["success"]


def test_a_refused_key_stops_all_further_requests(serve, lab):
    lab.serve(api_key="another")
    server = serve(**{name: lab.keywords[name] for name in ("operator", "base_url", "api_key_env")})
    played = evaluate(server, (0, 1))
    assert all("401" in str(error) for error, _ in played)
    assert len(lab.server.log) == len(lib.load(server.out)) == 1


def test_closing_in_mid_episode_gives_no_outcome(serve, tmp_path):
    thinking = threading.Event()

    class UntilClosing(Riser):
        def answer(self, packet):
            thinking.set()
            while any(tmp_path.glob("run/working/*.permit")):
                time.sleep(0.01)
            return super().answer(packet)

    with ThreadPoolExecutor(1) as pool, serve(operator=UntilClosing()) as server:
        played = pool.submit(asyncio.run, play(server.url))
        assert thinking.wait(30)
    assert isinstance(played.result()[0][0], Exception)
    assert lib.load(server.out).end.tolist() == ["interrupted"]


def test_a_verdict_that_is_on_its_way_when_the_server_closes_is_recorded(serve, monkeypatch):
    hear = OperatorServer.on_episode_end

    async def hear_late(self, result, ctx):
        await asyncio.sleep(0.3 * bool(result))
        await hear(self, result, ctx)

    monkeypatch.setattr(OperatorServer, "on_episode_end", hear_late)
    server = serve(operator="idle")
    evaluate(server, max_steps=7)
    assert lib.load(server.out)[["end", "steps"]].to_numpy().tolist() == [["out_of_steps", 7]]
