"""The suite as users run it. `make test` exports the few starts that these tests need."""

import json

import mujoco
import numpy as np
import pytest

import lib
from bench.libero import play
from lib import metrics
from lib.core.interface import Call
from lib.episode.machine import Episode
from lib.episode.operators import Reference
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.suites.libero import SUITE
from lib.suites.libero.controller import FULL_OFFSET
from tests.bridges.conftest import host  # noqa: F401
from tests.widgets.hands import fill, press

STUDY = {"suite": "libero", "seeds": 1, "progress": False}


def world_of(task, seed=1, perturbation=None):
    suite = lib.perturbed(SUITE, perturbation)
    return suite.make_world(suite.tasks[task], seed)


def after_reference(task, decisions):
    """An episode in sequences, after the reference's first decisions."""
    episode = Episode(
        Setup(suite=SUITE, task=SUITE.tasks[task], seed=1, condition="direct", moves="sequence")
    )
    reference = Reference(reference_for(SUITE), episode.world.truth)
    for _ in range(decisions):
        episode.give_call(reference.answer(episode.packet()))
    return episode


def run_steps(episode, *steps):
    return episode.give_call(Call("act", {"reason": "", "sequence": list(steps)})).result


@pytest.mark.parametrize("moves", ["single", "sequence"])
def test_the_reference_succeeds_and_replays_and_tables_name_the_physics(tmp_path, moves):
    table = lib.run(**STUDY, tasks="spatial_0,object_0,goal_0,goal_7", moves=moves, out=tmp_path)
    assert list(table["end"]) == ["success"] * 4
    assert set(table["group"]) == {"libero_spatial", "libero_object", "libero_goal"}
    assert lib.verify(tmp_path).verified.all()
    assert f"libero is our MuJoCo {mujoco.__version__}" in metrics.success(table).attrs["caption"]


def test_a_grip_that_opens_ends_only_once_the_object_is_free():
    episode = after_reference("object_0", 1)
    can = episode.world.truth().hand.held
    above = {"do": "move", "position": (episode.world.arm.pose.position_m + np.array([0, 0, 0.1])).tolist()}
    start_m = can.position_m.copy()
    run_steps(episode, {"do": "grip", "gripper": 1})
    assert episode.world.observe()["gripper"] > 0.95
    run_steps(episode, above)
    assert can.position_m == pytest.approx(start_m, abs=0.002)


def test_pulling_a_drawer_is_no_collision_but_pressing_on_the_table_is():
    episode = after_reference("goal_0", 2)
    pulled_m = episode.world.arm.pose.position_m + np.array([0, 0.12, 0])
    assert run_steps(episode, {"do": "move", "position": pulled_m.tolist()}) == "Done."

    episode = after_reference("goal_0", 0)
    over_the_stove, into_it = ({"do": "move", "position": [0.4, 0.2, z_m]} for z_m in (0.2, 0.005))
    assert "Stopped in step 2" in run_steps(episode, over_the_stove, into_it)


def test_fingers_that_close_on_nothing_say_so():
    assert "closed on nothing" in run_steps(after_reference("spatial_0", 0), {"do": "grip", "gripper": 0})


def test_the_images_lie_as_the_prompt_says():
    world, point_m = world_of("spatial_0"), np.array([0.55, 0, 0])
    for name, forward, left in (("agentview", (0, 1), (1, 0)), ("wrist", (0, -1), (-1, 0))):
        pixels = np.array([world.camera(name).project(point_m + each) for each in 0.05 * np.eye(3, k=-1)])
        changes = pixels[1:] - pixels[0]
        assert changes / np.linalg.norm(changes, axis=1)[:, None] == pytest.approx(
            np.array([forward, left]), abs=0.2
        )


def test_the_burner_is_red_only_while_the_stove_is_on():
    def red_pixels():
        image = world.render("agentview").astype(int)
        return ((image[..., 0] > 150) & (image[..., 1:].max(axis=2) < 70)).sum()

    episode = after_reference("goal_7", 0)
    world, start = episode.world, episode.world.save()
    before = red_pixels()
    world.scene.mechanisms["flat_stove_1"].position[0] = 1.0
    list(world.hold(1))
    assert red_pixels() > before + 20
    world.restore(start)
    assert red_pixels() == before


def openpi_study(server, out):
    policy = {"policy_checkpoint": "stand-in", "policy_action_space": "end_effector_offset"}
    return STUDY | policy | {"policy": server.url, "out": out}


def test_a_policy_is_sent_what_openpis_example_sends_and_its_actions_mean_the_same(host, tmp_path):  # noqa: F811
    _, actions = play(SUITE.tasks["object_0"], 1, "reference")
    # As LIBERO takes them: 1 is 5 cm or 0.5 rad, and closes the gripper.
    rows = np.column_stack([actions[:, :6] / ((0.05,) * 3 + (0.5,) * 3), 1 - 2 * actions[:, 6]])
    server = host(lambda request: {"actions": rows[40 * (len(server.requests) - 1) :][:40]})
    study = openpi_study(server, tmp_path) | {"policy_run_steps": 40}  # pictures are slow
    (row,) = lib.run(**study, tasks="object_0", conditions="policy").itertuples()
    assert (row.end, row.steps) == ("success", len(actions))

    first, world = server.requests[0], world_of("object_0")
    assert first["prompt"] == "pick up the alphabet soup and place it in the basket"
    assert first["observation/state"] == pytest.approx(list(world.sample().state.values()), abs=1e-6)
    for key, camera in (("observation/image", "agentview"), ("observation/wrist_image", "wrist")):
        assert first[key].shape == (224, 224, 3)
        nearest = np.arange(224) * 256 // 224
        upright = world.render(camera)[nearest][:, nearest].astype(int)
        assert np.abs(first[key] - upright[:, ::-1]).mean() < 6 < np.abs(first[key] - upright).mean()


def test_hybrid_accepts_a_policys_approach_and_takes_over_when_it_goes_on(host, tmp_path):  # noqa: F811
    server = host(lambda request: {"actions": np.tile([0.5, 1, -0.5, 0, 0, 0, -1], (10, 1))})
    study = openpi_study(server, tmp_path) | {"tasks": "spatial_0", "max_decisions": 5}
    (row,) = lib.run(**study, conditions="hybrid").itertuples()
    assert (row.end, row.refusals) == ("out_of_decisions", 0)
    assert 0 < row.policy_steps < row.steps
    assert lib.verify(tmp_path).verified.all()


def test_an_operator_can_bring_back_an_arm_that_a_policy_has_stretched_beyond_its_own_reach():
    episode = after_reference("object_0", 0)
    world, outwards = episode.world, np.tile([0.02, 0, 0, 0, 0, 0, 1], (150, 1))
    assert any(world.arm.joints_rad[3] > -0.95 for _ in world.follow(outwards))
    list(world.follow(outwards[:1]))
    assert run_steps(episode, {"do": "move", "position": [0.5, 0, 0.3], "speed": 0.1}) == "Done."
    assert world.arm.pose.position_m == pytest.approx([0.5, 0, 0.3], abs=0.01)


def test_a_proposals_path_is_where_the_hand_then_goes_and_an_edit_shifts_it():
    world = world_of("spatial_0")
    start, actions = world.save(), np.tile([*(FULL_OFFSET * (0.6, -0.4, -0.5, 0, 0.1, 0.1)), 1], (10, 1))
    predicted_m = [pose.position_m for pose in world.arm.predict(actions)]
    for _, expected_m in zip(world.follow(actions), predicted_m, strict=True):
        assert world.arm.pose.position_m == pytest.approx(expected_m, abs=0.008)
    world.restore(start)
    list(world.edit(actions, {"shift": [0, 0.02, 0], "steps": 5}))
    assert world.arm.pose.position_m - predicted_m[4] == pytest.approx([0, 0.02, 0], abs=0.005)


def test_a_proposal_that_leaves_the_fingers_alone_keeps_its_hold_when_edited():
    world = after_reference("object_0", 1).world
    can, rising = world.truth().hand.held, np.tile([0, 0, 0.03, 0, 0, 0, 0.5], (5, 1))
    for _ in range(3):
        list(world.edit(rising, {"shift": [0, 0, 0.01], "steps": 5}))
    assert can.bottom_m > 0.05


def test_each_variant_of_libero_pro_changes_what_it_says():
    plain = world_of("goal_7", 0)
    lan, other_object, swap, task = (
        world_of("goal_7", 0, f"pro_{name}") for name in ("lan", "object", "swap", "task")
    )
    assert [each.instruction for each in (plain, lan, other_object, swap, task)] == [
        "turn on the stove",
        "switch on the stove",
        "turn on the stove",
        "turn on the stove",
        "Turn off the stove",
    ]
    assert [each.judge.goals[0].describe() for each in (lan, other_object, task)] == [
        "flat_stove_1 is on",
        "yellow_stove_1 is on",
        "flat_stove_1 is off",
    ]
    assert np.linalg.norm(swap.scene.origin_m("flat_stove_1") - plain.scene.origin_m("flat_stove_1")) > 0.1


def test_a_variant_runs_and_replays_as_a_perturbation(tmp_path):
    (row,) = lib.run(
        **STUDY | {"seeds": 0}, tasks="goal_7", perturbation="pro_object", out=tmp_path
    ).itertuples()
    assert (row.end, row.perturbation) == ("success", "pro_object:1")
    assert lib.verify(tmp_path).verified.all()


def test_distractors_stand_still_and_leave_the_task_as_it_was():
    plain, world = world_of("object_0"), world_of("object_0", perturbation="distractors:2")
    extras = [item for item in world.scene.movable if item.name not in plain.scene]
    assert len(extras) == 5
    list(world.hold(10))
    for item in world.scene.movable:
        start_m = (plain if item.name in plain.scene else world).scene.starts_m[item.name]
        assert item.position_m == pytest.approx(start_m, abs=0.002)


def test_depth_and_object_state_agree_on_where_the_plate_is():
    world = world_of("spatial_0")
    x_m, y_m, _ = world.object_state()["plate"]["position"]
    camera, top_m = world.camera("agentview"), np.array([x_m, y_m, 0.005])
    u, v = np.round(camera.project(top_m)).astype(int)
    assert world.depth("agentview")[v, u] == pytest.approx(
        (top_m - camera.position_m) @ camera.axes[2], abs=0.01
    )


def test_ablations_change_what_is_sent(lab):
    lab.serve(lambda request: Call("give_up", {"reason": ""}), keep_bodies=True)
    ablated = {"cameras": "wrist", "image_px": 64, "reveal": "object_state", "withhold": "proprioception"}
    assert lab.row(suite="libero", tasks="goal_0", seeds=1, conditions="direct", **ablated).end == "gave_up"
    sent = json.dumps(lab.bodies[-1])
    assert sent.count("data:image") == 1
    assert "wooden cabinet middle region (handle)" in sent
    assert not any(words in sent for words in ("agentview", "joints"))


def test_a_person_moves_the_arm_from_the_review_widget(tmp_path):
    console = lib.review(suite="libero", tasks="object_0", seeds=1, conditions="direct", out=tmp_path).console
    before_m = console.session.packet.observation["position"]
    press(fill(console, "act")["position"], "position x +", 3)
    console.send.click()
    moved_m = np.subtract(console.session.packet.observation["position"], before_m)
    assert moved_m == pytest.approx([0.03, 0, 0], abs=0.005)


class Fumbling:
    """Does as the reference did, but moves its last sequence sideways, and then gives up."""

    def __init__(self, sideways_m, decisions):
        episode = after_reference("object_0", 0)
        reference, self.calls = Reference(reference_for(SUITE), episode.world.truth), []
        for _ in range(decisions):
            episode.give_call(call := reference.answer(episode.packet()))
            self.calls.append(call)
        for step in self.calls[-1].arguments["sequence"]:
            if step["do"] == "move":
                step["position"][0] += sideways_m
        self.calls.append(Call("act", {"reason": "", "sequence": [{"do": "wait", "seconds": 1}]}))

    def answer(self, packet):
        calls = self.calls[packet.decision :]
        return calls[0] if calls else Call("give_up", {"reason": ""})


@pytest.mark.parametrize(
    ("decisions", "sideways_m", "failure"), [(1, -0.07, "closed_on_nothing"), (2, -0.15, "misplaced")]
)
def test_diagnosis_names_a_missed_grasp_and_a_missed_basket(tmp_path, decisions, sideways_m, failure):
    lib.run(
        **STUDY, tasks="object_0", moves="sequence", operator=Fumbling(sideways_m, decisions), out=tmp_path
    )
    assert list(lib.diagnose(tmp_path, progress=False)["failure"]) == [failure]


def test_diagnosis_sees_one_grasp_of_a_handle_although_its_contacts_come_and_go(tmp_path):
    lib.run(**STUDY, tasks="goal_0", out=tmp_path)
    assert list(lib.events(tmp_path, progress=False)["event"]) == ["grasp", "carried", "goal_met"]
