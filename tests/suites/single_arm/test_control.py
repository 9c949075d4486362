import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lib.core.errors import EpisodeError, Refusal
from lib.core.policy import PolicySpec
from lib.sim.interfaces import EDIT


@pytest.fixture
def arm(bench):
    return bench("rubiks_cube_into_bowl")


def orientation(wxyz):
    return Rotation.from_quat(wxyz, scalar_first=True)


def spec(action_space, rate_hz):
    return PolicySpec("test", "1", (), action_space, rate_hz, 1)


def test_the_longest_commands_are_allowed_and_arrive(arm):
    rng = np.random.default_rng(0)
    start = arm.world.save()
    for _ in range(20):
        arm.world.restore(start)
        seen = arm.world.observe()
        move, turn = (vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, 3)))
        target_m = seen["position"] + 0.05 * move
        turned = Rotation.from_rotvec(0.35 * turn) * orientation(seen["orientation"])
        arm.move(position=target_m.tolist(), orientation=turned.as_quat(scalar_first=True).tolist())
        seen = arm.world.observe()
        assert np.linalg.norm(seen["position"] - target_m) < 0.004
        assert (orientation(seen["orientation"]) * turned.inv()).magnitude() < 0.04


def test_the_description_of_the_hand_is_true(arm):
    def pads_m():
        data = arm.world.physics.data
        return np.array(
            [
                data.geom(f"gripper/{side}_pad1").xpos - arm.world.arm.pose.position_m
                for side in ("left", "right")
            ]
        )

    assert arm.world.observe()["orientation"] == [1, 0, 0, 0]
    for opening in (1, 0.5, 0):
        arm.move(gripper=opening)
        arm.wait(10)
        assert arm.world.observe()["gripper"] == pytest.approx(opening, abs=0.005)
        np.testing.assert_allclose(pads_m()[0] - pads_m()[1], (0, 0.087 * opening + 0.008, 0), atol=5e-4)
    assert pads_m()[0, 2] - 0.01875 == pytest.approx(-0.015, abs=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda seen: {"position": np.add(seen["position"], (0.04, 0.04, 0)).tolist()},
            r"0\.05\d+ m; the limit is 0.05",
        ),
        (lambda seen: {"orientation": [np.cos(0.2), 0, 0, np.sin(0.2)]}, "0.4 rad; the limit is 0.35"),
    ],
)
def test_a_target_too_far_is_refused_and_changes_nothing(arm, change, cause):
    before = arm.world.save()["physics"]
    with pytest.raises(Refusal, match=cause):
        arm.world.move("end_effector", {"gripper": 0, "steps": 5, **change(arm.world.observe())})
    np.testing.assert_array_equal(arm.world.save()["physics"], before)


@pytest.mark.parametrize(
    ("step_m", "cause"), [((-0.04, 0, 0), "outside the workspace"), ((0.035, 0.02, 0), "cannot reach")]
)
def test_the_edges_of_the_workspace_and_of_reach_are_refused(arm, step_m, cause):
    def press_on():
        for _ in range(20):
            arm.move(position=np.add(arm.world.observe()["position"], step_m).tolist())

    with pytest.raises(Refusal, match=cause):
        press_on()


def test_an_arm_that_a_policy_took_out_of_the_workspace_can_be_brought_back(arm):
    list(arm.world.follow(np.tile([0, -0.3, 0, -1.0, 0, 0.7, 0, 1], (40, 1))))
    x, y, z = arm.world.observe()["position"]
    assert z > 0.66
    arm.move(position=[x, y, z - 0.04])
    assert arm.world.observe()["position"][2] == pytest.approx(z - 0.04, abs=0.004)


def test_null_keeps_the_commanded_target_and_not_the_measured_one(arm):
    target_m = np.add(arm.world.observe()["position"], (0, 0.05, 0))
    arm.move(position=target_m.tolist(), steps=1)
    assert np.linalg.norm(arm.world.observe()["position"] - target_m) > 0.01
    arm.move(orientation=[1, 0, 0, 0])
    arm.move(gripper=0)
    np.testing.assert_allclose(arm.world.observe()["position"], target_m, atol=0.001)


@pytest.mark.parametrize("task", ["rubiks_cube_into_bowl", "sauce_bottle_into_crate", "canned_food_into_bin"])
def test_a_grasp_survives_shaking_and_ends_when_the_fingers_open(bench, task):
    arm = bench(task)
    held = arm.lift()
    hand_m = arm.world.arm.pose.position_m
    centre_m, grip_m = hand_m.copy(), held.position_m - hand_m
    for shake_m in np.random.default_rng(0).uniform(-0.013, 0.013, (20, 3)):
        arm.move(position=(centre_m + shake_m).tolist())
    arm.wait(100)
    assert np.linalg.norm(held.position_m - hand_m - grip_m) < 0.004
    arm.move(gripper=1)
    arm.wait(20)
    assert held.bottom_m < 0.005


def test_a_preview_shows_where_the_arm_then_goes_and_an_edit_moves_that(arm):
    world, start = arm.world, arm.world.save()
    actions = np.append(world.arm.joints_rad, 1) + np.outer(
        np.arange(1, 11), [0.01, 0.01, 0, 0.01, 0, 0, 0.02, 0]
    )
    path = world.preview(actions)["arm"]
    np.testing.assert_array_equal(world.save()["physics"], start["physics"])
    list(world.follow(actions))
    arm.wait(10)
    np.testing.assert_allclose(world.observe()["position"], path.position_m[-1], atol=0.001)

    world.restore(start)
    edit = {"shift": [0, 0.01, 0.03], "turn": [0.2, 0, 0], "gripper": 0, "steps": 4}
    assert len(list(world.edit(actions, EDIT.check(edit)))) == 4
    arm.wait(10)
    seen = world.observe()
    np.testing.assert_allclose(seen["position"] - path.position_m[3], edit["shift"], atol=0.001)
    turn = orientation(seen["orientation"]) * orientation(path.orientation_wxyz[3]).inv()
    np.testing.assert_allclose(turn.as_rotvec(), edit["turn"], atol=0.005)
    assert seen["gripper"] < 0.01
    for too_much in ({"shift": [0.04, 0.04, 0]}, {"turn": [0, 0.4, 0]}):
        with pytest.raises(Refusal, match="the limit is"):
            world.edit(actions, EDIT.check({"steps": 5, **too_much}))


def test_velocities_at_another_rate_become_targets_at_ours(arm):
    chunk = np.column_stack([np.full((15, 7), 0.1), np.arange(15) < 9])
    actions = arm.world.adapt(chunk, spec("joint_velocity", 15))
    expected_rad = arm.world.arm.joints_rad + 0.1 * np.arange(1, 26)[:, None] / 25
    np.testing.assert_allclose(actions[:, :7], expected_rad, atol=1e-9)
    np.testing.assert_array_equal(actions[:, 7], np.arange(25) < 15)


def test_positions_are_resampled_and_saturate_at_the_limits(arm):
    chunk = np.append(arm.world.arm.joints_rad, 1) + np.outer(np.arange(10), [0.01] * 7 + [0])
    np.testing.assert_allclose(arm.world.adapt(chunk, spec("joint_position", 25)), chunk)
    np.testing.assert_allclose(arm.world.adapt(chunk, spec("joint_position", 50)), chunk[1::2])
    saturated = arm.world.adapt(np.full((1, 8), 9.0), spec("joint_position", 25))
    assert saturated[0, [0, 7]].tolist() == [2.8973, 1]


@pytest.mark.parametrize("shape", [(8,), (0, 8), (5, 7), (2, 5, 8)])
def test_a_chunk_of_the_wrong_shape_is_an_error(arm, shape):
    with pytest.raises(EpisodeError, match="shape"):
        arm.world.adapt(np.zeros(shape), spec("joint_position", 25))
