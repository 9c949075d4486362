"""Both suites through the episode: the contract of every task, the ends, and the information boundary."""

import json
import math
import subprocess
import sys
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import lib
from lib import Call
from lib.core.packet import scene_text
from lib.episode.machine import Episode
from lib.episode.operators import Idle, Reference
from lib.episode.senses import Senses
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.record.storage import fingerprint
from lib.sim.homes.sight import owner_image

SETUPS = {
    task.name: Setup(suite=suite, task=task, seed=3, condition="direct")
    for suite in map(lib.get_suite, ("routes", "object_search"))
    for task in suite.tasks.values()
}
every_task = pytest.mark.parametrize("setup", SETUPS.values(), ids=SETUPS)
both_interfaces = pytest.mark.parametrize("interface", ["primitives", "waypoint"])
STOP = Call("finish", {"reason": "here"})


def act(episode, *moves):
    return episode.give_call(Call("act", {"reason": "on", "moves": moves}))


def play(episode, operator=None, until=lambda call: False):
    operator = operator or Reference(reference_for(episode.setup.suite), episode.world.truth)
    events = []
    while not episode.progress.end and not until(call := operator.answer(episode.packet())):
        events.append(episode.give_call(call))
        assert not events[-1].refusal, events[-1].result
    return events


def test_the_seed_alone_fixes_the_start():
    script = """
import lib
from lib.record.storage import fingerprint
suite = lib.get_suite("routes")
for task in reversed(suite.tasks.values()):
    world = suite.make_world(task, 3)
    print(fingerprint(world.save()), world.instruction)"""
    lines = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True, text=True).stdout
    worlds = [Episode(SETUPS[name]).world for name in ("long", "short")]
    assert lines.splitlines() == [f"{fingerprint(each.save())} {each.instruction}" for each in worlds]


@every_task
@both_interfaces
def test_the_reference_succeeds_without_a_collision(setup, interface):
    episode = Episode(replace(setup, interface_name=interface))
    start = fingerprint(episode.world.save())
    play(episode)
    ending = episode.ending()
    assert (ending["end"], ending["score"], ending["collisions"]) == ("success", 100, 0)
    assert ending.get("sdtw", ending["spl"]) > 0.8
    assert fingerprint(Episode(setup).world.save()) == start
    assert fingerprint(Episode(replace(setup, seed=14)).world.save()) != start


@both_interfaces
def test_idle_stays_put_until_the_primitives_run_out(interface):
    episode = Episode(replace(SETUPS["short"], interface_name=interface))
    play(episode, Idle())
    ending, case = episode.ending(), episode.world.truth().case
    assert (ending["end"], episode.progress.step, ending["walked_m"]) == ("out_of_steps", 500, 0)
    # Every point of the route is matched with the start, however many turns were made there.
    from_start_m = np.linalg.norm(case.path_m - case.start.position_m, axis=1)
    assert ending["ndtw"] == pytest.approx(math.exp(-from_start_m.mean() / 3), abs=1e-3)
    assert (ending["spl"], ending["sdtw"]) == (0, 0)


@pytest.mark.parametrize("seed", range(3))
def test_ndtw_measures_straight_lines_even_through_walls(seed):
    episode, rng = Episode(replace(SETUPS["long"], seed=seed)), np.random.default_rng(seed)
    for move in rng.choice(["forward", "left", "right"], 40, p=[0.7, 0.15, 0.15]).tolist():
        act(episode, move)
    episode.give_call(STOP)
    truth = episode.world.truth()
    route, path = truth.case.path_m, np.array([point for point, _ in groupby(truth.trail_m.tolist())])

    def expected(distance_m):
        """The best warping is the cheapest way across the grid of pairs, found here by Dijkstra's method."""
        cells = np.arange(distance_m.size).reshape(distance_m.shape)
        steps = (cells[:-1], cells[1:]), (cells[:, :-1], cells[:, 1:]), (cells[:-1, :-1], cells[1:, 1:])
        start, end = (np.concatenate([step[side].ravel() for step in steps]) for side in (0, 1))
        graph = csr_array((distance_m.ravel()[end] + 1e-12, (start, end)), shape=(cells.size,) * 2)
        return math.exp(-(distance_m[0, 0] + dijkstra(graph, indices=0)[-1]) / (3 * len(route)))

    straight = expected(np.array([[math.dist(a, b) for b in path] for a in route]))
    assert episode.ending()["ndtw"] == pytest.approx(straight, abs=1e-9)
    assert straight > expected(truth.case.floor.geodesic.between_m(route, path)) + 0.005


@every_task
def test_stop_is_final_and_no_false_claim(setup):
    episode = Episode(setup)
    event = episode.give_call(STOP)
    assert (episode.ending()["end"], episode.ending()["success"]) == ("bad_stop", False)
    assert (event.moved, event.false_claim) == ({"operator": 1}, False)


@pytest.mark.parametrize(("last_step", "end"), [(499, "success"), (500, "out_of_steps")])
def test_running_out_at_the_goal_is_not_a_stop(last_step, end):
    episode = Episode(SETUPS["short"])
    play(episode, until=lambda call: call.tool == "finish")
    while episode.progress.step < last_step:
        act(episode, "left")
    if not episode.progress.end:
        episode.give_call(STOP)
    assert (episode.ending()["end"], episode.ending()["success"]) == (end, end == "success")


@pytest.mark.parametrize(("name", "within_m"), [("short", 3), ("categories_6", 1)])
def test_a_stop_is_judged_at_the_protocols_distance(name, within_m):
    episode = Episode(SETUPS[name])
    play(episode)
    truth, verdicts = episode.world.truth(), {}
    for point_m in truth.trail_m[::2]:
        state = episode.world.save() | {"robot": np.array([*point_m, 0, np.nan])}
        episode.world.restore(state)
        list(episode.world.move("finish", {}))
        verdicts[truth.case.distance_m(point_m)] = episode.world.outcome().success
    assert all(success == (distance_m < within_m) for distance_m, success in verdicts.items())
    assert set(verdicts.values()) == {True, False}


@pytest.mark.parametrize(("name", "slides"), [("short", True), ("categories_6", False)])
def test_a_collision_cuts_a_sequence_short_and_only_routes_slide(name, slides):
    episode = Episode(SETUPS[name])
    if episode.world.truth().pose.heading % 3 == 0:
        act(episode, "left")
    while (event := act(episode, *["forward"] * 12)).result == "Done.":
        assert episode.packet().observation == {"collided": False}
    assert episode.packet().observation == {"collided": True}
    before = episode.world.truth().pose
    event = act(episode, "left", "right", "forward", "left")
    assert event.result == "Collided. Ran 1 left, 1 right, 1 forward, the last of them blocked; 1 not run."
    after = episode.world.truth().pose
    assert (event.moved, after.heading) == ({"operator": 3}, before.heading)
    assert (np.hypot(*(after.position_m - before.position_m)) > 0.05) == slides


@pytest.mark.parametrize(
    ("moves", "cause"),
    [([], "1 to 12"), (["stop"], "one of forward"), ("left", "a list"), (["left"] * 13, "got 13")],
)
def test_bad_moves_are_refused_and_nothing_moves(moves, cause):
    episode = Episode(SETUPS["short"])
    before = fingerprint(episode.world.save())
    assert cause in episode.give_call(Call("act", {"reason": "", "moves": moves})).result
    assert fingerprint(episode.world.save()) == before


@every_task
@both_interfaces
def test_no_hidden_truth_is_in_a_packet(setup, interface):
    """Home, pose and goal all differ under another seed, so what stays the same cannot tell of them."""

    def told(seed):
        episode = Episode(replace(setup, seed=seed, interface_name=interface))
        world, words = episode.world, []
        world.truth = None
        calls = [
            Idle().answer(episode.packet()),
            Call("act", {"reason": "", "waypoint": [9, 0], "turn": 0}),
            Call("look", {"camera": "front", "u": 9, "v": 9}),
        ]
        for call in calls:
            episode.give_call(call)
            words += [scene_text(episode.packet()), episode.packet().result]
        briefing = episode.packet().briefing
        task = briefing.task.replace(world.instruction, "").replace(world.completion_rules, "")
        cameras = {name: each.describe() for name, each in Senses(setup.view, world).calibrations().items()}
        return json.dumps([briefing.rules, task, cameras, words])

    assert told(3) == told(4)


def test_the_prompt_speaks_of_nothing_that_is_not_here():
    setup = SETUPS["short"]
    words = setup.rules + "".join(tool.meaning for tool in setup.tools)
    assert not [each for each in ("$", "gripper", "third time", "Claim", "triangulate") if each in words]


@every_task
def test_a_restored_state_continues_identically(setup):
    episode, fresh = Episode(setup), Episode(setup)
    events = play(episode)
    fresh.restore(events[0])
    assert [fresh.replay(event) for event in events[1:]] == events[1:]
    assert fresh.ending() == episode.ending()


def test_the_image_is_upright_and_where_the_calibration_says():
    episode = Episode(SETUPS["categories_6"])
    play(episode, until=lambda call: call.tool == "finish")
    world, home = episode.world, episode.world.truth().case.floor.home
    image, camera = world.render("front"), world.camera("front")
    assert image.shape == (384, 512, 3)
    assert image.std() > 10
    assert camera.project([2, 0, 0]) == pytest.approx([256, 192 + 225 / 2], abs=0.2)  # as the prompt says
    assert camera.project([math.sqrt(3), 1, 0.88]) == pytest.approx([108, 192], abs=0.5)
    hits = []
    for _ in range(12):
        act(episode, "left")
        pose = world.truth().pose
        owners = owner_image(home, *pose.position_m, pose.yaw_rad)
        for index in set(owners.flat) - {-1}:
            piece = home.furnishings[index]
            centre_m = pose.local_m(np.add(piece.low_m, piece.high_m) / 2)
            u, v = camera.project([*centre_m, np.mean(piece.z_range_m)]) * owners.shape[1] / 512
            rows, columns = np.nonzero(owners == index)
            if 0 < u < owners.shape[1] and 0 < v < owners.shape[0]:
                hits.append(columns.min() - 1 < u < columns.max() + 2 and rows.min() - 1 < v < rows.max() + 2)
    assert np.mean(hits) > 0.7
