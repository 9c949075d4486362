import copy
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lib.core.errors import EpisodeError
from lib.core.interface import Call
from lib.core.suite import FIRST_TRAINING_SEED
from lib.episode.machine import Episode
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.record.storage import fingerprint
from lib.sim.physics import Physics
from lib.suites.in_hand import SUITE, InHandPolicy, grasping
from lib.suites.in_hand.policy import shipped
from lib.suites.in_hand.robot import HAND, TIPS
from lib.suites.in_hand.scene import build, touched_parts
from lib.suites.in_hand.tasks import CUBOID, CYLINDER, ROD, Solid
from lib.suites.in_hand.world import STATE_INPUTS
from lib.training.in_hand_environment import InHandEnvironment

every_task = pytest.mark.parametrize("name", SUITE.tasks)
every_solid = pytest.mark.parametrize("solid", [CYLINDER, CUBOID, ROD], ids=lambda solid: solid.name)


def begin(name, seed=100):
    return Episode(Setup(suite=SUITE, task=SUITE.tasks[name], seed=seed, condition="direct"))


def act(episode, steps=5, **by_joint):
    increments = [by_joint.get(joint, 0) for joint in HAND.joints] if by_joint else None
    return episode.give_call(Call("act", {"reason": "", "increments": increments, "steps": steps}))


def seen(episode):
    return episode.packet().observation


@every_solid
def test_no_study_starts_from_a_training_grasp(solid):
    evaluation, training = (
        {grasping.grasp(solid, first + seed).tobytes() for seed in range(300)}
        for first in (0, FIRST_TRAINING_SEED)
    )
    assert len(evaluation) == len(training) == grasping.COUNT
    assert not evaluation & training
    assert grasping.grasp(solid, FIRST_TRAINING_SEED - 1).tobytes() in evaluation


@every_solid
def test_saved_and_new_grasps_hold_by_friction(solid):
    def holds(row, friction):
        physics = Physics(copy.copy(build(solid)), 20)
        physics.model.pair_friction[:] *= friction
        grasping.apply(physics, row)
        return grasping.is_stable(physics)

    rows = [grasping.find(solid, 7), *grasping.saved(solid)[:, :4].reshape(8, -1)]
    assert all(holds(row, 1) for row in rows)
    assert not any(holds(row, 0.001) for row in rows)


@every_solid
def test_every_saved_grasp_is_by_four_fingertips_and_well_above_the_palm(solid):
    physics = Physics(copy.copy(build(solid)), 20)
    palm, held = (physics.model.geom(name).id for name in ("palm", "object"))
    for row in grasping.saved(solid).reshape(2 * grasping.COUNT, -1):
        grasping.apply(physics, row)
        assert touched_parts(physics.model, physics.data) == TIPS
        assert mujoco.mj_geomDistance(physics.model, physics.data, palm, held, 1, None) > 0.05


@pytest.mark.parametrize(
    ("shape", "half_size_m", "lying"),
    [
        ("cylinder", (0.033, 0.033, 0.06), False),
        ("cylinder", (0.02, 0.02, 0.07), True),
        ("box", (0.025, 0.025, 0.025), False),
        ("capsule", (0.03, 0.03, 0.05), False),
    ],
)
def test_grasps_are_found_for_other_objects(shape, half_size_m, lying):
    solid = Solid(name="mine", shape=shape, half_size_m=half_size_m, lying=lying)
    physics = Physics(copy.copy(build(solid)), 20)
    grasping.apply(physics, grasping.find(solid, 0))
    for _ in range(40):
        physics.step()
    assert touched_parts(physics.model, physics.data) == TIPS


@pytest.mark.parametrize(
    ("name", "unit_rad"), [("cuboid_rotation", 0.1 * 2.094 / 2), ("translation", 0.04167)]
)
def test_an_increment_is_added_at_every_repeat_and_null_keeps_the_targets(name, unit_rad):
    episode = begin(name)
    before = episode.world.sample().action
    act(episode, steps=3, rf_rot=0.5)
    act(episode)
    assert episode.world.sample().action == pytest.approx(
        before | {"rf_rot": before["rf_rot"] + 1.5 * unit_rad}
    )
    assert episode.progress.step == 8


@pytest.mark.parametrize(("value", "cause"), [(1.01, "from -1 to 1; that of th_axl"), (1, "give th_axl -")])
def test_a_command_out_of_bounds_is_refused_and_nothing_moves(value, cause):
    episode = begin("cylinder_rotation")
    episode.world.physics.data.ctrl[13] = 2
    before, event = fingerprint(episode.world.save()), act(episode, th_axl=value)
    assert event.refusal
    assert cause in event.result
    assert fingerprint(episode.world.save()) == before


@every_task
def test_the_fingertips_alone_carry_the_objects_weight(name):
    episode = begin(name)
    act(episode)
    contacts = seen(episode)["contacts"]
    assert np.sum([reading[3:] for reading in contacts.values()], axis=0) == pytest.approx(
        (0, 0, 0.98), abs=0.05
    )
    assert set(contacts) == TIPS


def test_the_angular_velocity_is_about_the_fixed_axes():
    world = begin("translation").world
    data = world.physics.data
    data.qvel[-3:] = 0, 0, 2  # about the rod's own long axis, which lies along y
    assert world.observe()["object"]["angular_velocity"] == pytest.approx((0, 2, 0), abs=0.25)


def test_the_joints_move_the_fingertips_as_the_description_says():
    world = begin("translation").world

    def tip(finger, **angles_rad):
        world.physics.data.qpos[:16] = [angles_rad.get(joint, 0) for joint in HAND.joints]
        world.physics.refresh()
        return world.observe()["fingertips"][finger]

    assert tip("ring") == pytest.approx((0.093 + 0.057 + 0.036 + 0.038, 0.045, -0.017), abs=0.005)
    assert tip("ring", rf_rot=0.5)[1] > 0.07
    assert tip("thumb") == pytest.approx((0.018, -0.036 - 0.128, -0.015), abs=0.005)
    assert tip("thumb", th_cmc=1.57)[2] > 0.1
    assert tip("thumb", th_cmc=1.57, th_mcp=1)[0] > 0.08
    assert tip("thumb", th_cmc=1.57, th_axl=1.57, th_mcp=1)[1] > 0.03


def test_an_object_that_is_let_go_is_dropped_when_it_lands_on_the_palm():
    episode = begin("cuboid_rotation")
    act(episode, if_mcp=-0.5, if_rot=-0.5, mf_mcp=-0.5, rf_mcp=-0.5, rf_rot=0.5, th_ipl=-1)
    physics = episode.world.physics
    assert episode.progress.end == "drop"
    assert "palm" in touched_parts(physics.model, physics.data)
    assert physics.data.qpos[18] > 0.02


def test_an_object_that_falls_past_the_palm_is_dropped():
    episode = begin("cuboid_rotation")
    episode.world.physics.data.qpos[16] -= 0.2
    episode.world.physics.refresh()
    act(episode)
    assert episode.progress.end == "drop"
    assert episode.progress.step < 5


@pytest.mark.parametrize(("name", "limit"), [("cuboid_rotation", 100), ("translation", 120)])
def test_single_steps_run_out_of_decisions(name, limit):
    episode = begin(name)
    while not episode.progress.end:
        act(episode, steps=1)
    assert (episode.progress.end, episode.progress.step) == ("out_of_decisions", limit)


@every_task
def test_the_reference_solves_it_through_act(name):
    episode, orientations = begin(name), []
    while not episode.progress.end:
        orientations.append(seen(episode)["object"]["orientation"])
        assert not episode.give_call(reference_for(SUITE)(episode.world.truth(), episode.packet())).refusal
    assert (episode.progress.end, episode.ending()["success"]) == ("out_of_steps", True)
    if spin_rad_s := SUITE.tasks[name].spin_rad_s:
        yaw_rad = np.unwrap(Rotation.from_quat(orientations, scalar_first=True).as_euler("ZYX")[:, 0])
        assert yaw_rad[-1] - yaw_rad[0] == pytest.approx(spin_rad_s * episode.progress.step / 20, abs=0.6)


@pytest.mark.parametrize("name", ["cuboid_rotation", "translation_rotation"])
def test_training_and_an_episode_are_the_same_task(name, monkeypatch):
    task, world = SUITE.tasks[name], begin(name).world
    same_grasp = grasping.saved(task.solid)[[0, 0], 100:101]
    monkeypatch.setattr(grasping, "saved", lambda solid: same_grasp)
    practice, actor = InHandEnvironment(task, 1, 2, np.random.default_rng(0)), shipped().actors[name]
    for _ in range(3):
        action = shipped().increments(world.sense(STATE_INPUTS), 2)
        assert actor.act(practice.observe())[0] == pytest.approx(action, abs=0.05)
        list(world.follow(np.tile(action, (2, 1))))
        practice.step(action[None])


@pytest.mark.parametrize("name", ["cylinder_rotation", "translation_rotation"])
def test_the_scripted_gait_reaches_the_goal_and_stays_there(name):
    practice = InHandEnvironment(SUITE.tasks[name], 2, 1, np.random.default_rng(0))
    practice._steps_left[:] = 100
    steps = [practice.step(practice.scripted()) for _ in range(60)]
    assert not any(each.failed.any() for each in steps)
    assert np.mean([each.measures["at_goal"] for each in steps[40:]]) > 0.8
    assert steps[-1].measures["error_mm"] < 5


def test_a_saved_policy_is_the_same_and_names_a_task_that_it_lacks(tmp_path):
    shipped().save(tmp_path / "mine.npz")
    loaded = InHandPolicy.load(tmp_path / "mine.npz")
    assert loaded.spec == replace(shipped().spec, name="mine")
    slow = replace(SUITE.tasks["cylinder_rotation"], name="slow", spin_rad_s=0.5)
    inputs = SUITE.make_world(slow, 0).sense(STATE_INPUTS)
    with pytest.raises(EpisodeError, match="No network is trained for slow"):
        loaded.propose(inputs, "")
    assert loaded.propose(inputs | {"task": replace(slow, network="cylinder_rotation")}, "").shape == (1, 16)
    older = InHandPolicy({"slow": replace(loaded.actors["translation"], mean=np.zeros(58))})
    with pytest.raises(EpisodeError, match="trained on other features"):
        older.propose(inputs, "")
