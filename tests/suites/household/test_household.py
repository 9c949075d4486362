from dataclasses import replace

import mujoco
import numpy as np
import pytest

import lib
from lib import metrics
from lib.core.errors import Refusal, UsageError
from lib.experts.household import next_move
from lib.record.storage import fingerprint
from lib.suites.household import SUITE, HouseholdTask, box, cylinder
from lib.suites.household.world import HouseholdWorld

SEED = 100


def make(task, seed=SEED):
    return HouseholdWorld(SUITE.tasks[task], seed)


def act(world, **command):
    for _ in world.move("whole_body", {"steps": 12} | command):
        pass


def play(world, until=lambda reason: False):
    """The reference's commands, which it runs until the end or until a reason."""
    commands = []
    while len(commands) < 120 and not world.outcome().end:
        reason, move = next_move(world.truth())
        if until(reason):
            break
        commands.append(move)
        act(world, **move)
    return commands


def partners(world, name):
    """The names of the bodies that touch one, read from MuJoCo and not from the judge."""
    model, body = world.physics.model, world.physics.model.body(name).id
    pairs = model.geom_bodyid[world.physics.data.contact.geom].tolist()
    return {model.body(sum(pair) - body).name for pair in pairs if body in pair}


def make_slippery(world):
    model = world.physics.model
    for geom in range(model.ngeom):
        name = model.body(model.geom_bodyid[geom]).name
        if name == "object" or "_hand_" in name or "wrist" in name:
            model.geom_friction[geom] = 1e-3


def plain_task(pieces, goal="place"):
    return HouseholdTask(
        name="plain", instruction="Move the {object}.", goal=goal, stage=lambda *_: pieces, horizon_steps=1000
    )


PLAIN = [
    box("bench", "support", (0.6, 0, 0.72), (0.6, 1.2, 0.04)),
    cylinder("jar", "object", (0.4, 0.2, 0.82), 0.03, 0.16),
    box("board", "target", (0.4, -0.02, 0.745), (0.18, 0.18, 0.01)),
]


@pytest.mark.parametrize("task", ["bend", "xmove_pick", "xmove_bend_pick"])
def test_a_picked_object_hangs_in_a_hand(task):
    world = make(task)
    start_m = world.items["object"].position_m.copy()
    play(world)
    assert world.outcome().success
    assert world.items["object"].position_m[2] > start_m[2] + 0.08
    assert all("_hand_" in name or "wrist" in name for name in partners(world, "object"))
    _, y_m, height_m = world.robot.body.position_m
    assert (abs(y_m) > 0.25) == task.startswith("xmove")
    assert (height_m < 0.6) == ("bend" in task)


@pytest.mark.parametrize("task", ["tabletop", "handover", "mobile_pick_place"])
def test_a_placed_object_stands_alone_in_the_tray(task):
    world = make(task)
    play(world)
    thing, tray = world.items["object"], world.items["target"]
    assert world.outcome().success
    assert partners(world, "object") == {"target"}
    assert np.abs(thing.position_m - tray.position_m)[:2].max() < 0.08
    assert thing.rotation[2, 2] > 0.95


@pytest.mark.parametrize("loosen", [make_slippery, lambda world: act(world, left_grip=1, right_grip=1)])
def test_a_grasp_holds_by_friction_and_squeeze_alone(loosen):
    world = make("xmove_pick")
    play(world)
    act(world, steps=50)
    assert world.physics.model.neq == 0
    assert world.judge.lift_m > 0.08
    loosen(world)
    act(world, steps=50)
    assert world.judge.lift_m < 0.01


def test_the_feet_alone_bear_the_robot():
    world = make("bend")
    play(world)
    act(world, steps=50)
    model, data = world.physics.model, world.physics.data
    mujoco.mj_forward(model, data)
    force_n, borne_n = np.zeros(6), 0.0
    for index, geoms in enumerate(data.contact.geom):
        if model.geom("floor").id in geoms:
            assert "ankle" in model.body(model.geom_bodyid[geoms].max()).name
            mujoco.mj_contactForce(model, data, index, force_n)
            borne_n += force_n[0]
    mass_kg = model.body("pelvis").subtreemass[0] + model.body("object").mass[0]
    assert borne_n == pytest.approx(9.81 * mass_kg, rel=0.03)


def test_a_robot_whose_motors_fail_falls():
    world = make("tabletop")
    world.physics.model.jnt_actfrcrange[:] = (-1, 1)
    for _ in range(3):
        act(world, steps=50)
    assert world.outcome().end == "fall"


def test_placing_with_one_hand_is_no_handover():
    commands = play(one_handed := HouseholdWorld(plain_task(PLAIN), SEED))
    assert one_handed.outcome().success
    world = HouseholdWorld(plain_task(PLAIN, "hand_over"), SEED)
    for command in commands:
        act(world, **command)
    assert partners(world, "jar") == {"board"}
    assert not world.outcome().success


def test_an_object_that_was_never_carried_is_not_placed():
    world = HouseholdWorld(plain_task([*PLAIN[::2], replace(PLAIN[1], centre_m=(0.4, 0, 0.83))]), SEED)
    act(world, steps=50)
    assert partners(world, "jar") == {"board"}
    assert not world.outcome().success


def test_an_object_on_the_floor_ends_the_episode():
    world = HouseholdWorld(plain_task([*PLAIN[::2], replace(PLAIN[1], centre_m=(0.4, 0.7, 0.82))]), SEED)
    assert "drop" in {world.outcome().end for _ in world.hold(50)}


def test_the_hold_check_fails_a_slipping_grasp_and_changes_nothing():
    world = make("bend")
    assert world.final_measures()["hold"] == 0
    play(world)
    before = fingerprint(world.save())
    assert world.final_measures()["hold"] == 1
    make_slippery(world)
    assert world.final_measures()["hold"] == 0
    assert world.outcome().success
    assert fingerprint(world.save()) == before


def test_the_reference_recovers_from_being_walked_away():
    world = make("tabletop")
    play(world, until=lambda reason: reason == "lower")
    act(world, forward=-0.6, turn=0.6, steps=50)
    play(world)
    assert world.outcome().success


def test_a_refused_command_leaves_the_fingers_and_the_wrist_alone():
    world = make("tabletop")
    before = fingerprint(world.save())
    with pytest.raises(Refusal, match="out of reach"):
        act(world, right_hand=[0.9, 0, 0], right_orientation=[0, 1, 0, 0], right_grip=0)
    assert fingerprint(world.save()) == before


def test_the_fingers_tell_a_grasp_from_a_miss():
    empty, full = make("tabletop"), make("tabletop")
    act(empty, right_grip=0, left_grip=0, steps=50)
    act(empty)
    play(full, until=lambda reason: reason == "lower")
    for side in ("left", "right"):
        assert empty.observe()[f"{side}_fingers"] == pytest.approx(
            [0, -0.8, -1.2, 1.3, 1.4, 1.3, 1.4], abs=0.15
        )
    assert sum(full.observe()["right_fingers"][3:]) < 5


@pytest.mark.parametrize("name", SUITE.cameras)
def test_calibration_is_in_the_frame_of_the_commands(name):
    world = make("tabletop")
    act(world, forward=-0.4, turn=-0.3, steps=50)
    assert world.observe()["heading"] < -0.1
    u, v = world.camera(name).project(world.robot.in_heading_frame(world.items["clutter_1"].position_m))
    before = world.render(name).astype(int)
    world.physics.data.joint("clutter_1").qpos[2] -= 50
    world.physics.refresh()
    rows, columns = np.nonzero(np.abs(world.render(name) - before).max(axis=2) > 20)
    assert np.hypot(np.median(columns) - u, np.median(rows) - v) < 6


@pytest.mark.parametrize("task", ["mobile_pick_place", "xmove_bend_pick"])
def test_the_head_and_outside_cameras_keep_the_hands_and_the_object_in_view(task):
    world = make(task)
    while not world.outcome().end:
        seen, thing_m = world.observe(), world.robot.in_heading_frame(world.items["object"].position_m)
        for name in ("head", "outside"):
            pixels = world.camera(name).project([seen["left_hand"], seen["right_hand"], thing_m])
            assert np.all((pixels > 0) & (pixels < (480, 270))), name
        act(world, **next_move(world.truth())[1])


@pytest.mark.parametrize("task", SUITE.tasks)
def test_any_seed_starts_at_rest_with_the_object_in_view(task):
    for seed in np.random.default_rng(len(task)).integers(10**9, size=2).tolist():
        world = make(task, seed)
        act(world, steps=25)
        for piece in world.pieces:
            assert world.items[piece.name].position_m == pytest.approx(piece.centre_m, abs=0.002)
        u, v = world.camera_in_world("outside").project(world.items["object"].position_m)
        assert 0 < u < 480
        assert 0 < v < 270


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: box("a", "shelf", (0, 0, 0), (1, 1, 1)), "role"),
        (lambda: box("a", "object", (0, 0), (1, 1, 1)), "three finite"),
        (lambda: cylinder("a", "object", (0, 0, 0), 0, 1), "above 0"),
        (lambda: HouseholdWorld(plain_task(PLAIN[:2]), 0), "'target', and has 0"),
        (lambda: HouseholdWorld(plain_task([*PLAIN, PLAIN[0]]), 0), "is taken"),
        (lambda: plain_task(PLAIN, "throw"), "goal"),
    ],
)
def test_a_faulty_scene_is_refused_with_its_cause(build, message):
    with pytest.raises(UsageError, match=message):
        build()


def test_a_run_has_the_hold_column_and_traces_and_replays(tmp_path):
    table = lib.run(suite="household", tasks="bend", seeds=[SEED, SEED + 1], out=tmp_path, progress=False)
    counts = metrics.hold_check(table.assign(hold=[1, 0]), by="task").iloc[0]
    assert (counts.scored, counts.successes, counts.held, counts.falls) == (2, 2, 1, 0)
    assert table["hold"].tolist() == [1, 1]
    assert lib.traces(tmp_path)["object_lift_m"].max() > 0.08
    assert lib.verify(tmp_path)["verified"].all()


def test_a_sample_has_every_joint_and_the_commanded_wrist():
    world = make("tabletop")
    act(world, right_hand=[0.25, -0.3, 0.2], right_orientation=[0.8, 0.6, 0, 0], right_grip=0.5)
    sample = world.sample()
    assert len(sample.state) == 43
    assert [sample.action[f"right_{name}"] for name in ("hand_y", "hand_qx", "grip")] == [-0.3, 0.6, 0.5]
    assert sample.action["right_fingers_index_0"] == pytest.approx(0.65)
    act(world, left_fingers=[0, 0, 0, 1, 0, 0, 0], left_ankle=[-0.4, 0.1], right_ankle=[-0.4, -0.1], steps=1)
    later = world.sample().action
    assert list(later) == list(sample.action)
    assert [later[f"left_{name}"] for name in ("fingers_index_0", "ankle_x")] == pytest.approx(
        [1, -0.4], abs=0.01
    )


def test_separate_fingers_let_go_of_what_the_grip_holds_only_when_both_straighten():
    world = make("bend")
    play(world)
    side = world.judge.carrier
    act(world, **{f"{side}_fingers": [0, -0.8, -1.2, 1.3, 1.4, 0, 0]}, steps=40)
    assert world.judge.lift_m > 0.06
    assert not any("middle" in name for name in partners(world, "object"))
    assert world.observe()["commanded"][f"{side}_fingers"] == [0, -0.8, -1.2, 1.3, 1.4, 0, 0]
    act(world, **{f"{side}_fingers": [0, 0, 0, 0, 0, 0, 0]}, steps=50)
    assert world.judge.lift_m < 0.02
