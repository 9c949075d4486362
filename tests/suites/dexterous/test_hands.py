"""Commands, and what the hands do under them."""

import mujoco
import numpy as np
import pytest

from lib.core.errors import EpisodeError, Refusal
from lib.core.policy import PolicySpec
from lib.episode.packets import proposal_rows
from lib.sim.arms.hands import LEAP_RIGHT
from lib.suites.dexterous import control

TASK = "toy_retrieval"
GRASPS = LEAP_RIGHT.grip.grasps


def spec(space, rate_hz=30):
    return PolicySpec("test", "", (), space, rate_hz, 16)


@pytest.mark.parametrize("grasp", GRASPS)
@pytest.mark.parametrize("opening", [1, 0.5, 0])
def test_the_gap_between_the_pads_is_as_described(bench, grasp, opening):
    case = bench(TASK)
    seen = case.move(16, left_grasp=grasp, left_gripper=opening)
    model, pads = case.world.physics.model, []
    for body in ("th_ds", "mf_ds"):
        geoms = np.flatnonzero(
            (model.geom_bodyid == model.body(f"left/hand/{body}").id) & (model.geom_contype > 0)
        )
        pads.append(geoms.item())
    gap_m = mujoco.mj_geomDistance(model, case.data, *pads, 1, None)
    assert gap_m == pytest.approx(opening * GRASPS[grasp].gap_m, abs=0.005)
    assert seen["left_gripper"] == pytest.approx(opening, abs=0.04)
    assert (seen["left_grasp"], seen["left_commanded_gripper"]) == (grasp, opening)
    pinch_m = np.mean([seen["left_keypoints"][finger] for finger in ("thumb", "middle")], axis=0)
    assert pinch_m == pytest.approx(seen["left_position"], abs=0.01)
    assert (seen["right_grasp"], seen["right_commanded_gripper"]) == ("tripod", 1)


@pytest.mark.parametrize(
    ("targets", "cause"),
    [
        ({"right_fingers": [0.0] * 15 + [2.0]}, "right hand, th_ipl = 2 rad is outside its range"),
        ({"right_fingers": [0.0] * 16, "right_gripper": 0}, "either fingers, or grasp"),
        ({"right_position": [0.4, -0.36, 0.26]}, "right hand, the distance"),
        ({"steps": 17}, "1 to 16"),
    ],
)
def test_a_refusal_for_one_hand_moves_neither(bench, targets, cause):
    case = bench(TASK)
    before = case.world.save()["physics"]
    with pytest.raises(Refusal, match=cause):
        case.move(left_gripper=0, **targets)
    assert (case.world.save()["physics"] == before).all()


@pytest.mark.parametrize("task", ["mahjong_tile_storage", "headphones_in_box"])
def test_a_grasp_holds_by_contact_and_friction_alone(bench, task):
    case = bench(task)
    case.solve(
        until=lambda truth: any(hand.held and hand.held.bottom_m > 0.06 for hand in truth.hands.values())
    )
    held = next(hand.held for hand in case.world.truth().hands.values() if hand.held)
    model, height_m = case.world.physics.model, held.position_m[2]
    assert (model.neq, model.nmocap) == (0, 0)
    case.wait(60)
    assert held.position_m[2] == pytest.approx(height_m, abs=0.008)
    model.geom_condim[:] = 1
    case.wait(30)
    assert held.position_m[2] < height_m - 0.05


def test_pressing_the_palm_on_the_table_ends_it_with_no_score(bench):
    case, forces_n = bench("pot_lift_and_hold"), []
    case.move(16, left_fingers=[0.0] * 16, left_position=[0.37, 0.36, 0.2])
    while not case.world.outcome().end and len(forces_n) < 30:
        case.move(left_position=[0.37, 0.36, max(case.world.observe()["left_position"][2] - 0.03, -0.14)])
        forces_n.append(case.world.judge.table_force_n())
    assert forces_n[0] == 0
    assert (case.world.outcome().end, case.world.outcome().score) == ("excess_force", 0)


def test_a_proposal_shows_how_far_the_fingers_close_and_an_edit_replaces_that(bench):
    world = bench(TASK).world
    chunk = np.tile(list(world.sample().action.values()), (50, 1))
    chunk[:, 2] += 0.001 * np.arange(1, 51)
    chunk[7:, control.POSE_NAMES.index("left_gripper")] = 0.3
    actions = world.adapt(chunk, spec("pose"))
    rows = proposal_rows(world.preview(actions))
    assert {row[0]: row[8] for row in rows["left"] if row[0] in (5, 8, 50)} == {5: 1, 8: 0.3, 50: 0.3}
    assert {row[8] for row in rows["right"]} == {1}
    assert rows["left"][-1][3] == pytest.approx(0.25, abs=0.002)
    list(world.edit(actions, {"steps": 5, "left_shift": [0.02, 0, 0], "right_gripper": 0.6}))
    seen = world.sample().action
    assert (seen["left_x"], seen["left_z"], seen["right_gripper"]) == pytest.approx(
        (0.42, 0.205, 0.6), abs=0.002
    )


@pytest.mark.parametrize("space", control.ACTION_SPACES)
def test_a_slower_policy_is_resampled_and_a_wrong_shape_is_named(bench, space):
    world = bench(TASK).world
    native = world.physics.data.ctrl.copy()
    row = list(world.sample().action.values()) if space == "pose" else native
    assert world.adapt(np.tile(row, (5, 1)), spec(space, 15)) == pytest.approx(
        np.tile(native, (10, 1)), abs=1e-3
    )
    with pytest.raises(EpisodeError, match=r"shape is \(5, 14\)"):
        world.adapt(np.zeros((5, 14)), spec(space))
