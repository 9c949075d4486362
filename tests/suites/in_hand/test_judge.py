"""The measures, on trajectories built by hand with SciPy's rotations."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lib.suites.in_hand import SUITE
from lib.suites.in_hand.judge import PoseJudge
from lib.suites.in_hand.poses import Pose, first_target, turn_rad
from lib.suites.in_hand.robot import TIPS

CYLINDER, CUBOID, SHIFT, SHIFT_AND_ROLL = SUITE.tasks.values()
SEAT_M = np.array([0.06, 0.0, 0.1])
UPRIGHT = Rotation.from_euler("z", 2.0)
LYING = Rotation.from_euler("ZXZ", (0, -math.pi / 2, 0.7))


def pose(turn_rad=(0, 0, 0), shift_m=(0, 0, 0), start=UPRIGHT, sign=1):
    return Pose(SEAT_M + shift_m, sign * (Rotation.from_rotvec(turn_rad) * start).as_quat(scalar_first=True))


def judged(task, at, steps=None, parts=lambda step: TIPS):
    """`at` gives the pose at each step, and `parts` what touches the object."""
    judge = PoseJudge(task, at(0), first_target(task, at(0), np.random.default_rng(0)))
    for step in range(1, 1 + (steps or task.horizon_steps)):
        judge.update(at(step), parts(step))
    return judge


@pytest.mark.parametrize("flips", [False, True])
def test_perfect_tracking_is_perfect_whatever_the_quaternions_sign(flips):
    outcome = judged(CYLINDER, lambda step: pose((0, 0, step / 20), sign=(-1) ** (flips * step))).outcome()
    assert outcome.measures == pytest.approx({"at_goal": 1, "error_rad": 0, "speed_mae_rad_s": 0}, abs=1e-9)
    assert (outcome.success, outcome.score, outcome.end) == (True, 100, None)


def test_a_still_object_meets_a_turning_target_once_a_turn_but_never_has_its_speed():
    errors_rad = np.abs(np.angle(np.exp(1j * np.arange(1, 401) / 20)))
    outcome = judged(CYLINDER, lambda step: pose()).outcome()
    assert outcome.measures["error_rad"] == pytest.approx(errors_rad.mean())
    assert 0.03 < outcome.measures["at_goal"] < 0.04
    assert outcome.measures["speed_mae_rad_s"] == pytest.approx(1)
    assert not outcome.success
    lapped = judged(CYLINDER, lambda step: pose(), steps=126).trace()
    assert (lapped["error_rad"], lapped["speed_rad_s"]) == pytest.approx((6.3 - 2 * math.pi, 0))


def test_tilt_counts_as_error():
    def leaning(step):
        return pose((0.12 * (step > 0), 0, 0), start=Rotation.from_euler("z", step / 100))

    measures = judged(CUBOID, leaning).outcome().measures
    assert (measures["at_goal"], measures["error_rad"]) == pytest.approx((0, 0.12))


@pytest.mark.parametrize(("steps", "speed_rad_s"), [(5, 1), (40, 1), (45, 0.75), (60, 0)])
def test_speed_is_over_the_trailing_second(steps, speed_rad_s):
    judge = judged(CYLINDER, lambda step: pose((0, 0, min(step, 40) / 20)), steps)
    assert judge.trace()["speed_rad_s"] == pytest.approx(speed_rad_s)


@pytest.mark.parametrize(
    ("on_target", "steps", "success"), [(100, 200, True), (99, 200, False), (200, 199, False)]
)
def test_a_rotation_must_last_and_be_at_its_goal_for_half_of_it(on_target, steps, success):
    outcome = judged(
        CUBOID, lambda step: pose((0, 0, step / 100 - 0.11 * (step > on_target))), steps
    ).outcome()
    assert outcome.success == success
    assert outcome.measures["at_goal"] == pytest.approx(min(1, on_target / steps))


def test_a_drop_at_the_last_step_fails():
    outcome = judged(CUBOID, lambda step: pose((0, 0, step / 100), (0, 0, -0.101 * (step == 200)))).outcome()
    assert (outcome.end, outcome.success) == ("drop", False)


@pytest.mark.parametrize(
    ("part", "touches", "dropped"),
    [
        ("palm", [200], True),
        ("ring_mid", range(191, 201), True),
        ("index_base", range(191, 201), True),
        ("ring_mid", range(192, 201), False),
        ("ring_mid", [*range(182, 191), *range(192, 201)], False),
    ],
)
def test_only_the_fingertips_may_hold_it(part, touches, dropped):
    def parts(step):
        return TIPS | {part} if step in touches else TIPS

    judge = judged(CUBOID, lambda step: pose((0, 0, step / 100)), 199, parts)
    restored = judged(CUBOID, lambda step: pose(), 1)
    restored.restore(judge.save(), pose((0, 0, 1.99)))
    restored.update(pose((0, 0, 2)), parts(200))
    assert (restored.outcome().end == "drop", restored.outcome().success) == (dropped, not dropped)


@pytest.mark.parametrize(
    ("shift_mm", "roll_deg", "success"),
    [(45, -40, True), (22.7, -30.1, True), (22.5, -40, False), (45, -29.9, False), (45, 40, False)],
)
def test_shift_and_roll_must_hold_at_once(shift_mm, roll_deg, success):
    def moved(step):
        return pose(
            (0, step * math.radians(roll_deg), 0), (0, step * shift_mm / 1000, 0), LYING, (-1) ** step
        )

    outcome = judged(SHIFT_AND_ROLL, moved, steps=1).outcome()
    expected = {"position_error_mm": 45 - shift_mm, "rotation_error_deg": abs(roll_deg + 40)}
    assert outcome.measures == pytest.approx(expected, abs=1e-6)
    assert outcome.success == success


def test_translation_is_judged_at_the_end_and_leaves_orientation_free():
    judge = judged(SHIFT, lambda step: pose(start=LYING), steps=1)
    judge.update(Pose(judge.target.position_m, pose((1, 2, 0)).wxyz), TIPS)
    assert (judge.outcome().success, judge.outcome().end) == (True, None)
    judge.update(pose(start=LYING), TIPS)
    assert not judge.outcome().success


def test_turns_agree_with_scipy_and_with_the_papers_formula():
    start, end = (Rotation.random(200, np.random.default_rng(seed)) for seed in (0, 1))
    first, second = (each.as_quat(scalar_first=True) for each in (start, end))
    turns = turn_rad(first, -second)
    assert turns == pytest.approx((end * start.inv()).as_rotvec())
    assert np.linalg.norm(turns, axis=1) == pytest.approx(2 * np.arccos(np.abs((first * second).sum(1))))
