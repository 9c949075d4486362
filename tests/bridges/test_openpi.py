import socket
import threading
from dataclasses import replace

import numpy as np
import pytest

import lib
from lib.core.convention import Convention, ImageKey, Scaling, StateKey
from lib.core.errors import EpisodeError
from lib.episode.isolation import isolated_policy
from lib.episode.machine import Episode
from lib.policies.openpi import codec
from lib.policies.openpi.translation import to_chunk, to_request
from lib.sim.rotations import from_wxyz, turn_between
from lib.study.validation import read_design
from lib.suites.single_arm.conventions import DROID

KEY = "policy-key-0123456789"
JOINTS, GRIPPER = "observation/joint_position", "observation/gripper_position"
ARM = {"tasks": "yogurt_into_bowl", "policy_checkpoint": "mine", "progress": False}
RAIL = Convention(
    images=(),
    states=(StateKey("state", ("x",)),),
    action_spaces={"position": Scaling()},
    action_size=1,
    gripper_columns=(),
    gripper_closed_open=(0, 1),
    gripper_is_binary=False,
    rate_hz=25,
    run_steps=10,
)


def creep(request):
    return {"actions": request["state"] + 0.001 * np.arange(1, 21)[:, None]}


@pytest.fixture
def rail(slider, tmp_path):
    keywords = {"suite": "slider", "tasks": "near", "conditions": "policy", "out": tmp_path / "run"}
    keywords |= {"policy_checkpoint": "creep", "policy_action_space": "position", "policy_convention": RAIL}
    return keywords | {"progress": False}


def drive(server, chunks, **keywords):
    """The real arm under a server's first chunks, and what it observed at the start."""
    design = read_design(ARM | {"policy": server.url, "conditions": "policy"} | keywords)
    episode = Episode(design.template)
    before = episode.world.observe()
    with isolated_policy(design.policy, design.template) as policy:
        for _ in range(chunks):
            need = episode.need()
            episode.give_proposal(policy.propose(need.observation, need.instruction))
    return episode, before


def test_an_array_has_openpis_bytes():
    frame = bytes.fromhex(
        "84 c40b5f5f6e6461727261795f5f c3 c40464617461 c4080000803f00000040"
        "c4056474797065 a33c6634 c4057368617065 920102"
    )
    assert codec.pack(np.array([[1, 2]], np.float32)) == frame
    assert codec.unpack(frame).tolist() == [[1, 2]]
    with pytest.raises(ValueError, match="not allowed"):
        codec.unpack(frame.replace(b"<f4", b"|O8"))


def test_a_marker_stays_in_its_corner_of_a_padded_image():
    left, wrist = np.full((2, 270, 480, 3), 90, np.uint8)
    left[:30, -30:], wrist[-30:, :30] = (255, 0, 0), (0, 0, 255)
    seen = {"left": left, "wrist": wrist, "joints": np.zeros(7), "gripper": np.ones(1)}
    request = codec.unpack(codec.pack(to_request(DROID, seen, "")))
    exterior, hand = (request[f"observation/{name}_left"] for name in ("exterior_image_1", "wrist_image"))
    assert (exterior.shape, exterior.dtype) == ((224, 224, 3), np.uint8)
    assert (exterior[52, 220].tolist(), hand[171, 3].tolist()) == ([255, 0, 0], [0, 0, 255])
    assert np.flatnonzero(exterior.any(axis=(1, 2)))[[0, -1]].tolist() == [49, 174]


def test_a_convention_can_nest_interleave_and_put_channels_first():
    interleaved = (0, 2, 1, 3)
    two_arms = replace(
        RAIL,
        images=(ImageKey("images.cam_high", "top", 8, channels_first=True),),
        states=(StateKey("state", ("joints", "gripper"), order=interleaved),),
        action_size=4,
        gripper_columns=(1, 3),
        action_order=interleaved,
    )
    seen = {"top": np.full((8, 8, 3), (1, 2, 3), np.uint8), "joints": [5, 6], "gripper": [0.25, 0.75]}
    request = codec.unpack(codec.pack(to_request(two_arms, seen, "")))
    assert request["images"]["cam_high"][:, 4, 4].tolist() == [1, 2, 3]
    assert request["state"].tolist() == [5, 0.25, 6, 0.75]
    assert to_chunk(two_arms, "position", {"actions": [request["state"]]}).tolist() == [[5, 6, 0.25, 0.75]]


@pytest.mark.parametrize("space", ["joint_position", "joint_velocity"])
def test_a_quarter_turn_of_the_base_is_a_quarter_turn_about_z(host, space):
    def infer(request):
        actions = np.zeros((15, 8))
        if space == "joint_position":
            actions[:, :7] = request[JOINTS]
            actions[:, 0] = np.linspace(request[JOINTS][0], np.pi / 2, 8)[np.minimum(range(15), 7)]
        elif len(server.requests) <= 2:  # 16 actions of 0.2 rad at full scale, with no feedback
            actions[:, 0] = np.pi / 2 / (16 * 0.2)
        return {"actions": actions}

    server = host(infer)
    episode, before = drive(server, 3, policy_action_space=space)
    turn_rad = turn_between(*(from_wxyz(each["orientation"]) for each in (before, episode.world.observe())))
    np.testing.assert_allclose(turn_rad, [0, 0, np.pi / 2], atol=0.02 if space == "joint_position" else 0.15)
    assert episode.progress.step == 3 * round(8 * 25 / 15)


def test_velocities_saturate_at_full_scale():
    chunk = to_chunk(DROID, "joint_velocity", {"actions": [[5, -1, 0.5, 0, 0, 0, 0, 0]]})
    np.testing.assert_allclose(chunk[0, :3] / 15, [0.2, -0.2, 0.1])


def test_one_closes_and_zero_opens_and_the_policy_is_told_so(host):
    # It closes what it is told is open, and opens what it is told is closed.
    server = host(lambda request: {"actions": [[0] * 7 + [0.6 if request[GRIPPER][0] < 0.5 else 0.4]] * 10})
    for chunks, opening in ((1, 0), (2, 1)):
        episode, _ = drive(server, chunks, policy_action_space="joint_velocity")
        assert episode.world.observe()["gripper"] == pytest.approx(opening, abs=0.02)
    assert server.requests[-1]["prompt"] == episode.world.instruction


def test_keys_cameras_rate_and_steps_work_as_typed(host):
    server = host(lambda request: {"out": {"chunk": np.zeros((10, 8))}})
    episode, _ = drive(
        server,
        1,
        policy_action_space="Joint velocity",
        policy_keys="prompt=task, joint_position = state.q, actions=out.chunk",
        policy_cameras='{"exterior_image_1_left": "wrist"}',
        policy_rate_hz="5",
        policy_run_steps="3",
    )
    (request,) = server.requests
    assert (request["state"]["q"].shape, request["task"]) == ((7,), episode.world.instruction)
    assert (request["observation/exterior_image_1_left"] == request["observation/wrist_image_left"]).all()
    assert episode.progress.step == 15


@pytest.mark.parametrize("horizon", [2, 4])
def test_hybrid_accepts_from_a_policy_whose_chunks_are_shorter_than_a_prefix(tmp_path, horizon):
    shipped = lib.get_policy()

    class Brief:
        spec = replace(shipped.spec, name="brief", rate_hz=12.5)

        def propose(self, observation, instruction):
            return shipped.propose(observation, instruction)[1::2][:horizon]

    keywords = {"tasks": "yogurt_into_bowl", "conditions": "hybrid", "max_decisions": 40, "progress": False}
    (row,) = lib.run(policy=Brief(), out=tmp_path, **keywords).itertuples()
    assert row.refusals == 0
    assert row.policy_steps > 0


def test_a_study_runs_on_a_server_with_a_closed_connection_an_episode(host, rail):
    server = host(creep)
    study = rail | {"policy": server.url, "seeds": "0-2", "conditions": "direct,hybrid,policy"}
    table = lib.run(**study, in_flight=4)
    assert table.success.all()
    assert set(table.policy) == {"", "creep"}
    assert len(server.headers) == 1 + 6, "one to check, and none for Direct"
    assert server.all_closed()
    assert lib.verify(rail["out"]).verified.all()
    assert lib.takeovers(rail["out"], policy=lib.get_policy(**study), progress=False).empty
    with pytest.raises(lib.UsageError, match="policy run_steps was 10 and is now 5"):
        lib.run(**study, policy_run_steps=5)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (f"Traceback: {'x' * 9000}\nKeyError: 'state' for {KEY}", "KeyError: 'state' for [key]"),
        (b"\xc1", "gave no chunk"),
        ({"action": [[0.0]]}, "has no 'actions'; got the keys ['action']"),
        ({"actions": np.zeros((10, 7))}, "1 values each; got the shape (10, 7)"),
        ({"actions": np.zeros(10)}, "must have shape (actions, values)"),
        ({"actions": [[np.nan]]}, "NaN"),
    ],
    ids=["text", "garbage", "key", "width", "rank", "nan"],
)
def test_a_bad_reply_is_an_error_with_its_cause(host, rail, monkeypatch, reply, cause):
    monkeypatch.setenv("POLICY_KEY", KEY)
    server = host(lambda request: reply)
    (row,) = lib.run(**rail, policy=server.url, policy_key_env="POLICY_KEY").itertuples()
    assert (row.end, row.steps) == ("error", 0)
    assert cause in row.cause
    assert server.headers[0]["Authorization"] == f"Api-Key {KEY}"
    assert not any(KEY.encode() in path.read_bytes() for path in rail["out"].rglob("*") if path.is_file())
    assert server.all_closed()


def test_a_nan_is_not_hidden_by_the_grippers_cut():
    with pytest.raises(EpisodeError, match="NaN"):
        to_chunk(DROID, "joint_velocity", {"actions": [[0] * 7 + [np.nan]]})


def test_a_late_chunk_is_never_run_and_the_same_call_continues(host, rail):
    release = threading.Event()

    def infer(request):
        if len(server.requests) == 3:
            release.wait(60)
            return {"actions": np.full((20, 1), -5.0)}
        return creep(request)

    server = host(infer)
    (row,) = lib.run(**rail, policy=server.url, policy_timeout_s=1).itertuples()
    release.set()
    assert (row.end, row.steps) == ("error", 20)
    assert "policy_timeout_s=1" in row.cause
    (row,) = lib.run(**rail, policy=server.url).itertuples()
    assert row.end == "success"
    assert min(request["state"][0] for request in server.requests) == 0


@pytest.fixture
def silent_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"ws://127.0.0.1:{reserved.getsockname()[1]}"


def test_a_server_that_is_not_there_is_refused_before_any_episode_or_request(lab, rail, silent_url):
    lab.serve()
    with pytest.raises(lib.UsageError, match=f"{silent_url} could not be reached"):
        lab.run(**rail | {"policy": silent_url, "conditions": "direct,hybrid"})
    assert not lab.bodies
    assert not rail["out"].exists()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"policy_action_space": None}, r"joint_position or joint_velocity\).*never guessed"),
        ({"policy_action_space": "torque"}, "Unknown policy_action_space"),
        ({"policy_checkpoint": ""}, "give policy_checkpoint"),
        ({"policy": "127.0.0.1:8000"}, "policy must look like ws://"),
        ({"policy": f"ws://me:{KEY}@127.0.0.1"}, "no credentials"),
        ({"policy": None}, "describes a policy on a server"),
        ({"policy_key_env": KEY}, "not the key itself"),
        ({"policy_convention": "aloha"}, "Choose from: droid"),
        ({"policy_cameras": "wrist_image_left=top"}, "Unknown camera"),
        ({"policy_cameras": "right"}, "pairs of names"),
        ({"policy_keys": "promt=task"}, "Did you mean 'prompt'"),
        ({"policy_keys": "prompt=q,joint_position=q.joints"}, "two things as 'q'"),
        ({"policy_rate_hz": 0}, "policy_rate_hz must be"),
        ({"policy_run_steps": 0}, "policy_run_steps must be"),
        ({"policy_timeout_s": 0}, "policy_timeout_s must be"),
    ],
)
def test_bad_settings_are_refused(silent_url, keywords, message):
    with pytest.raises(lib.UsageError, match=message) as raised:
        read_design(ARM | {"policy": silent_url, "policy_action_space": "joint_position"} | keywords)
    assert KEY not in str(raised.value)
