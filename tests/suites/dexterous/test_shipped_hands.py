"""What the prompt says of each shipped hand, measured in the simulator.

The tests of the Allegro and the Sharpa are skipped where their models are missing.
"""

import re

import mujoco
import numpy as np
import pytest

import lib
from lib.core.errors import UsageError
from lib.suites.dexterous import SHARPA
from tests.optional_hands import NEEDS_ALLEGRO, NEEDS_SHARPA

TASK = "toy_retrieval"
OPTIONAL = [pytest.param("allegro", marks=NEEDS_ALLEGRO), pytest.param("sharpa", marks=NEEDS_SHARPA)]
EVERY_HAND = pytest.mark.parametrize("robot", ["leap", *OPTIONAL])
OTHER_HANDS = pytest.mark.parametrize("robot", OPTIONAL)
X, Y, Z = np.eye(3)


def stated(case, pattern):
    return float(re.search(pattern.replace("#", r"(\d+\.?\d*)"), case.episode.briefing.rules)[1])


def solids(case, side):
    model = case.world.physics.model
    colliding = np.flatnonzero(model.geom_contype)
    return [geom for geom in colliding if model.body(model.geom_bodyid[geom]).name.startswith(f"{side}/hand")]


def extent_m(case, side, direction):
    """How far a hand's capsules and its palm's box reach from the grip point in a direction."""
    model, data, extents_m = case.world.physics.model, case.data, []
    for geom in solids(case, side):
        along, size_m = np.abs(direction @ data.geom_xmat[geom].reshape(3, 3)), model.geom_size[geom]
        is_box = model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_BOX
        own_m = along @ size_m if is_box else size_m[0] + size_m[1] * along[2]
        extents_m.append(data.geom_xpos[geom] @ direction + own_m)
    return max(extents_m) - case.world.limbs[side].pose.position_m @ direction


@EVERY_HAND
@pytest.mark.parametrize("grasp", ["tripod", "power"])
def test_the_prompt_is_true_of_each_grasp(bench, robot, grasp):
    case, below_m = bench(TASK, robot=robot), []
    gap_m, thick_m = stated(case, f"- {grasp}: .*gripper x # is"), stated(case, "A finger is # thick")
    for opening in (0.25, 0.5, 0.75, 1):
        seen = case.move(12, left_grasp=grasp, left_gripper=opening, right_grasp=grasp, right_gripper=opening)
        for side in ("left", "right"):
            pads_m = [seen[f"{side}_keypoints"][finger] for finger in ("thumb", "index", "middle")]
            thumb_m, *fingers_m = np.subtract(pads_m, seen[f"{side}_position"])
            half_m = (opening * gap_m + thick_m) / 2
            assert thumb_m == pytest.approx([-half_m, 0, 0], abs=0.007)
            assert np.mean(fingers_m, axis=0)[::2] == pytest.approx([half_m, 0], abs=0.007)
            assert seen[f"{side}_gripper"] == pytest.approx(opening, abs=0.02)
            assert max(extent_m(case, side, way) for way in (Y, -Y)) <= stated(case, "# to either side")
            below_m.append(extent_m(case, side, -Z))
    assert max(below_m) == pytest.approx(stated(case, "reaches # below"), abs=0.002)
    assert case.move(round(30 * stated(case, "about # s to close")), left_gripper=0)["left_gripper"] == 0


@EVERY_HAND
def test_the_same_finger_targets_give_mirrored_hands_and_a_null_keeps_them(bench, robot):
    case, rng = bench(TASK, robot=robot), np.random.default_rng(0)
    model = case.world.physics.model
    low_rad, high_rad = model.jnt_range[model.actuator_trnid[7 : model.nu // 2, 0]].T
    for _ in range(3):
        targets = rng.uniform(np.maximum(low_rad, -0.25), np.minimum(high_rad, 0.45)).tolist()
        case.move(16, left_fingers=targets, right_fingers=targets)
        seen = case.move(5)
        for side in ("left", "right"):
            assert seen[f"{side}_fingers"] == pytest.approx(targets, abs=0.015)
        for name, point_m in seen["left_keypoints"].items():
            assert np.multiply(point_m, (1, -1, 1)) == pytest.approx(seen["right_keypoints"][name], abs=0.003)


@EVERY_HAND
def test_the_postures_in_the_prompt_are_accepted_as_fingers(bench, robot):
    case = bench(TASK, robot=robot)
    postures = re.findall(r"- (\w+): .*open is \[(.*)\] and closed \[(.*)\]", case.episode.briefing.rules)
    assert len(postures) == 2
    for grasp, *texts in postures:
        for opening, text in zip((1, 0), texts, strict=True):
            seen = case.move(1, right_fingers=[float(angle) for angle in text.split(",")])
            assert (seen["right_grasp"], seen["right_commanded_gripper"]) == (grasp, opening)


@OTHER_HANDS
def test_a_tipped_palm_is_where_the_prompt_says(bench, robot):
    case = bench(TASK, robot=robot)
    palm, point_m = solids(case, "left")[0], case.world.limbs["left"].pose.position_m
    model, data, normal = case.world.physics.model, case.data, np.empty(3)
    box = data.geom_xpos[palm], data.geom_xmat[palm], model.geom_size[palm]
    above_m = mujoco.mju_rayGeom(*box, point_m, Z, mujoco.mjtGeom.mjGEOM_BOX, normal)
    assert above_m == pytest.approx(stated(case, "its surface # above"), abs=0.005)
    tipped_rad = stated(case, "down and # rad towards -x")
    assert normal == pytest.approx(-np.sin(tipped_rad) * X - np.cos(tipped_rad) * Z, abs=0.01)


@OTHER_HANDS
def test_it_holds_by_friction_alone(bench, robot):
    case = bench(TASK, robot=robot)
    case.solve(until=lambda truth: truth.items.lift_m("toy") > 0.08)
    case.wait(30)
    assert case.items.lift_m("toy") > 0.08
    case.world.physics.model.geom_condim[:] = 1
    case.wait(30)
    assert case.items.lift_m("toy") < 0.03


@OTHER_HANDS
@pytest.mark.parametrize(
    ("suite", "task", "moves"), [("dexterous", TASK, "sequence"), ("hanoi", "hanoi", "single")]
)
def test_a_run_succeeds_and_replays(tmp_path, robot, suite, task, moves):
    lib.run(suite=suite, tasks=task, seeds=[100], robot=robot, moves=moves, out=tmp_path)
    [row] = lib.verify(tmp_path).itertuples()
    assert (row.condition, row.robot, row.success, row.verified) == ("direct", robot, True, True)


@OTHER_HANDS
@pytest.mark.parametrize("condition", ["hybrid", "policy"])
def test_a_policy_of_the_leap_hand_is_refused_before_any_episode(tmp_path, robot, condition):
    for policy in (None, "hanoi", lib.get_policy(suite="hanoi", policy="hanoi")):
        with pytest.raises(UsageError, match=f"trained for .*not for '{robot}'"):
            lib.run(suite="hanoi", robot=robot, conditions=condition, policy=policy, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_sharpas_names_lose_their_side_and_a_version_that_bends_backwards_is_refused(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("MENAGERIE_ROOT", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "sharpa_wave").mkdir()
    for side, limits in (("left", "0 100"), ("right", "-100 0")):
        (tmp_path / f"sharpa_wave/{side}_hand.xml").write_text(f"""
        <mujoco>
          <worldbody><body name="{side}_palm"><body name="{side}_link">
            <joint name="{side}_bend" range="{limits}"/><geom size="0.01"/>
          </body></body></worldbody>
          <contact><exclude body1="{side}_palm" body2="{side}_link"/></contact>
          <actuator><position joint="{side}_bend"/></actuator>
        </mujoco>""")
    model = SHARPA.left.model().compile()
    assert model.actuator(0).trnid[0] == model.joint("bend").id == model.body("link").jntadr[0]
    with pytest.raises(UsageError, match="Update the checkout"):
        SHARPA.right.model()
