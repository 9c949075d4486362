"""The legs' controller, against MuJoCo's own kinematics and by what the robot does."""

import math

import mujoco
import numpy as np
import pytest

from lib.sim.g1 import LEGS
from lib.sim.g1.gait import SCAN_M, Gait
from lib.sim.g1.leg_model import SOLE_M, Senses, leg_angles
from lib.sim.g1.legs import AS_OUTWARDS, Balance, shipped_network
from lib.sim.g1.pace import HIGHEST, LOWEST, Pace, feasible
from lib.sim.g1.robot import on_open_ground
from lib.sim.rotations import from_vector_rad, to_wxyz
from lib.suites.humanoid import SUITE

ANKLES = ("left_ankle_roll_link", "right_ankle_roll_link")


def world_of(task, **command):
    world = SUITE.make_world(SUITE.tasks[task], 100)
    world.robot.command(command)
    return world


def watch(world, seconds, read=lambda world: world.body.position_m.copy()):
    return np.array([read(world) for _ in world.hold(round(50 * seconds))])


def test_the_legs_angles_put_the_ankles_where_mujoco_finds_them():
    rng, (_, body) = np.random.default_rng(0), on_open_ground(hands=True)
    for _ in range(50):
        pitch_rad, drop_m = rng.uniform(0, 0.6), rng.uniform(0.58, 0.66)
        feet_m = rng.uniform(-0.1, 0.15, 2) + 1j * np.array([0.1185, -0.1185])
        zeros = np.zeros((1, 2))
        angles_rad = leg_angles(feet_m[None], zeros + drop_m, zeros + pitch_rad, zeros, zeros)
        body.root_qpos[:] = 0, 0, 0, *to_wxyz(from_vector_rad((0, pitch_rad, 0)))
        body.data.qpos[body.qpos_ids[LEGS]] = (angles_rad * AS_OUTWARDS).ravel()
        mujoco.mj_kinematics(body.model, body.data)
        for name, foot_m in zip(ANKLES, feet_m, strict=True):
            assert body.data.body(name).xpos == pytest.approx([foot_m.real, foot_m.imag, -drop_m], abs=0.002)
            assert body.data.body(name).xmat[8] > math.cos(0.06)  # level, but for the ankle's limit


def test_any_command_becomes_one_within_the_limits_which_then_stays_as_it_is():
    once = feasible(np.random.default_rng(0).normal(Pace(), 2, (500, len(Pace()))))
    assert ((once >= LOWEST) & (once <= HIGHEST)).all()
    assert feasible(once) == pytest.approx(once)


def senses_of(rng):
    return Senses(
        np.array([[0, 0, 0.75]]),
        from_vector_rad(rng.normal(0, 0.1, 3))[None],
        *rng.normal(0, 0.3, (2, 1, 3)),
        *rng.normal(0, 0.3, (2, 1, 2, 6)),
        rng.normal((0, 0, 0.7), 0.003, (1, 3)),
        np.array([[[-0.1, 0.1, SOLE_M], [0.1, -0.13, SOLE_M]]]),
    )


def test_a_mirrored_robot_gets_mirrored_targets():
    rng, flip = np.random.default_rng(0), np.array([1, -1, 1])
    joint_flip = np.array([1, -1, -1, 1, 1, -1])

    def mirrored(s):
        legs = (s.joints_rad[:, ::-1] * joint_flip, s.joint_speeds_rad_s[:, ::-1] * joint_flip)
        pelvis = (
            s.pelvis_m * flip,
            flip[:, None] * s.rotation * flip,
            s.velocity_m_s * flip,
            -s.spin_rad_s * flip,
        )
        return Senses(*pelvis, *legs, s.centre_m * flip, s.ankles_m[:, ::-1] * flip)

    seen, targets = [senses_of(rng) for _ in range(30)], []
    for sign, steps in ((1, seen), (-1, [mirrored(each) for each in seen])):
        balance, wanted = Balance(1), np.array([Pace(0.5, 0.3 * sign, 0.4 * sign, stagger_m=0.1 * sign)])
        balance.gait.pace[:] = Pace()
        balance.gait.restart(steps[0])
        for senses in steps:
            plan = balance.gait.advance(wanted, senses, None)
            last = balance.targets_rad(plan, shipped_network().act(balance.inputs(senses, plan)))
        targets.append(last.reshape(2, 6))
    assert targets[1] == pytest.approx(targets[0][::-1] * joint_flip, abs=1e-4)


@pytest.mark.parametrize(("ground", "slope"), [(lambda x: 0.3 * x, 0.3), (lambda x: 0.18 * (x > 0.15), 0)])
def test_a_slope_is_told_from_a_steps_edge(ground, slope):
    gait, senses = Gait(1), senses_of(np.random.default_rng(0))._replace(rotation=np.eye(3)[None])
    gait.pace[:] = Pace()
    gait.restart(senses)
    plan = gait.advance(np.array([Pace()]), senses, lambda x, y: ground(x))
    assert plan.slope == pytest.approx(np.full((1, 2), slope))
    assert plan.relief_m[0, 0] == pytest.approx(0.18 * (SCAN_M > 0.25) * (slope == 0), abs=1e-9)


@pytest.mark.parametrize(("name", "axis"), [("forward", 0), ("left", 1)])
def test_a_short_walk_covers_its_commanded_distance_without_drift(name, axis):
    world = world_of("walk", **{name: 0.35})
    start_m = world.body.position_m.copy()
    watch(world, 0.8)
    world.robot.command({name: 0})
    assert watch(world, 1.5)[-1] - start_m == pytest.approx(0.28 * np.eye(3)[axis], abs=0.05)
    assert not world.robot.legs.is_stepping


def test_it_walks_in_a_deep_crouch():
    path_m = watch(world_of("walk", forward=0.5, pelvis_height=0.52), 3)[75:]
    assert path_m[:, 2].max() < 0.6
    assert path_m[-1, 0] - path_m[0, 0] == pytest.approx(0.75, abs=0.1)


def test_a_run_leaves_the_ground_and_a_walk_does_not():
    def in_air_and_speed(forward):
        world = world_of("run", forward=forward)
        start_m = watch(world, 2.5)[-1]
        in_air = watch(world, 1, lambda world: not world.judge.facts.touching("world"))
        return in_air.mean(), world.body.position_m[0] - start_m[0]

    (walking, _), (running, speed_m_s) = in_air_and_speed(0.8), in_air_and_speed(3.5)
    assert walking < 0.05 < 0.2 < running
    assert speed_m_s > 3


def test_it_climbs_stairs_by_its_elevation_map_and_not_without():
    def highest_m(sees):
        world = world_of("stair", forward=1)
        if not sees:
            world.robot.legs._ground = None
        return watch(world, 3)[:, 2].max()

    assert highest_m(sees=True) > 0.76 + 0.5 > highest_m(sees=False)


def test_a_push_makes_it_step_and_then_stand_again():
    world = world_of("stand")
    world.body.root_qvel[0] = 0.6
    stepping = watch(world, 3, lambda world: world.robot.legs.is_stepping)
    assert stepping[:10].any()
    assert not stepping[-10:].any()
    assert not world.body.is_toppling
