"""What every registered task must do.

A new suite gets the general checks by being registered. Those that measure a body in MuJoCo run where
they fit; the others' conventions are measured in their own folders.
"""

import json
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from lib.core.errors import Refusal
from lib.core.interface import Call
from lib.core.packet import scene_text
from lib.episode.machine import Episode
from lib.episode.operators import Idle, Random, Reference
from lib.episode.setup import Setup
from lib.episode.tools import MAX_REFUSALS
from lib.experts import reference_for
from lib.loopback.schemas import check_schema
from lib.record.storage import fingerprint
from lib.suites import MODULES, get_suite
from tests.conftest import HAS_LIBERO

SEED = 41
# Someone else's benchmark: its scenes are as its authors left them, and CI runs a few of its tasks.
OUTSIDE = {
    "metaworld": ("reach", "pick_place", "door_open", "stick_pull", "soccer"),
    "libero": ("spatial_0", "goal_0"),
}
# All 30 share one world, and each has a test of its own scene.
SAMPLED = {"humanoid": ("walk", "maze", "door", "push", "bookshelf_hard"), **OUTSIDE}
# Where the protocol puts the scene's state in the packet.
STATE_IS_SHOWN = ("in_hand", "course", "humanoid")
# A humanoid without its controller falls, so these are held still and driven through it.
CONDITIONS = {"course": "hybrid", "humanoid": "hybrid", "household": "hybrid"}
SETUPS = [
    Setup(suite=suite, task=suite.tasks[name], seed=SEED, condition=CONDITIONS.get(suite.name, "direct"))
    for suite in map(get_suite, MODULES)
    for name in SAMPLED.get(suite.name, suite.tasks)
]
ARMS = [
    each for each in SETUPS if each.suite.name in ("single_arm", "bimanual", "kitchen", "dexterous", "hanoi")
]
# Cloth trembles, and the sequence is shown by cards that come and go.
STILL = [each for each in ARMS if each.task.name not in ("fold_clothes", "imitate_sorting_sequence")]
PANDAS = [each for each in SETUPS if each.suite.name == "single_arm"]


def every(setups):
    return pytest.mark.parametrize("setup", setups, ids=lambda each: f"{each.suite.name}-{each.task.name}")


def start(setup):
    return fingerprint(Episode(setup).world.save())


def act(episode, **targets):
    still = Idle().answer(episode.packet())
    event = episode.give_call(Call("act", still.arguments | targets))
    assert not event.refusal, event.result
    return episode.packet().observation


def follow_reference(episode):
    return episode.give_call(reference_for(episode.setup.suite)(episode.world.truth(), episode.packet()))


@pytest.fixture(scope="session")
def starts_elsewhere():
    """From another process, which has other hashes and meets the tasks in the opposite order."""
    cases = [(each.suite.name, each.task.name) for each in reversed(SETUPS)]
    script = f"""
import json
from lib.record.storage import fingerprint
from lib.suites import get_suite
cases = {[case for case in cases if HAS_LIBERO or case[0] != "libero"]}
worlds = (get_suite(suite).make_world(get_suite(suite).tasks[task], {SEED}) for suite, task in cases)
print(json.dumps({{"/".join(case): fingerprint(world.save()) for case, world in zip(cases, worlds)}}))"""
    return json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)


@every(SETUPS)
def test_the_seed_alone_fixes_the_start(setup, starts_elsewhere):
    before = start(setup)
    other = Episode(replace(setup, seed=SEED + 1))
    assert fingerprint(other.world.save()) != before
    follow_reference(other)
    assert start(setup) == before == starts_elsewhere[f"{setup.suite.name}/{setup.task.name}"]


@every(SETUPS)
def test_holding_still_solves_nothing(setup):
    episode = Episode(setup)
    for _ in range(5):
        act(episode)
    assert not episode.world.outcome().success
    assert episode.progress.end is None


@every(STILL)
def test_the_scene_is_at_rest(setup):
    episode = Episode(setup)
    before = episode.world.physics.data.xpos.copy()
    for _ in range(5):
        act(episode)
    assert np.abs(episode.world.physics.data.xpos - before).max() < 1e-3


@every(STILL)
def test_commanding_the_observed_pose_moves_nothing(setup):
    episode = Episode(setup)
    seen = episode.packet().observation
    if "left_fingers" in seen:  # a hand takes its joints or a grasp's opening, and not both
        seen = {name: value for name, value in seen.items() if not name.endswith(("gripper", "grasp"))}
    before = episode.world.physics.data.xpos.copy()
    for _ in range(3):
        act(
            episode,
            **{field.name: seen[field.name] for field in setup.interface.fields if field.name in seen},
        )
    assert np.abs(episode.world.physics.data.xpos - before).max() < 2e-3


@every(PANDAS)
def test_open_widens_the_fingers(setup):
    episode = Episode(setup)
    data, model = episode.world.physics.data, episode.world.physics.model
    fingers = [body for body in range(model.nbody) if "pad" in model.body(body).name]

    def span_m(opening):
        for _ in range(4):
            seen = act(episode, gripper=opening)
        assert seen["gripper"] == pytest.approx(opening, abs=0.1)
        return np.linalg.norm(np.ptp(data.xpos[fingers], axis=0))

    assert span_m(0) + 0.05 < span_m(1)


@every(PANDAS)
def test_a_null_gripper_keeps_carrying(setup):
    episode = Episode(setup)
    while not ((held := episode.world.truth().hand.held) and held.bottom_m > 0.02):
        follow_reference(episode)
    height_m = held.bottom_m
    act(episode, position=np.add(episode.packet().observation["position"], (0, 0, 0.03)).tolist())
    for _ in range(4):
        act(episode)
    assert held.bottom_m == pytest.approx(height_m + 0.03, abs=0.01)


@every(SETUPS)
def test_images_are_upright_and_not_blank(setup):
    world = Episode(setup).world
    for name in setup.suite.cameras:
        image, camera = world.render(name), world.camera(name)
        assert image.shape == (*setup.suite.image_size_px[::-1], 3)
        assert max(image.shape) <= 480 or image.shape[:2] == (384, 512), "the protocol's two sizes"
        assert image.std() > 10
        assert camera.moves or camera.axes[1, 2] < 0, "down in the image is down in the world"


@every([each for each in STILL if each.suite.name in ("single_arm", "bimanual", "dexterous")])
def test_an_object_is_where_the_calibration_says_and_not_at_its_mirror_image(setup):
    world = Episode(setup).world
    data, model = world.physics.data, world.physics.model
    name = setup.suite.cameras[0]
    camera, before = world.camera(name), world.render(name).astype(int)
    joint = next(joint for joint in range(model.njnt) if int(model.jnt_type[joint]) == 0)
    u, v = camera.project(data.xpos[model.jnt_bodyid[joint]])
    data.qpos[model.jnt_qposadr[joint] + 2] += 50
    world.physics.refresh()
    rows, columns = np.nonzero(np.abs(world.render(name) - before).max(axis=2) > 20)
    assert np.hypot(np.median(columns) - u, np.median(rows) - v) < 15


@every(SETUPS)
def test_no_hidden_truth_is_in_a_packet(setup):
    """Objects stand elsewhere under another seed, so whatever stays the same cannot tell where they are."""

    def text(seed):
        episode = Episode(replace(setup, seed=seed))
        episode.world.truth = None
        if setup.suite.name == "libero":  # its starts differ in the arm's own joints too
            episode.world.physics.data.qpos[:9] = (0, 0, 0, -2.4, 0, 2.4, 0.8, 0.04, -0.04)
            episode.world.physics.refresh()
        packet = episode.packet()
        assert packet.observation.keys() <= setup.suite.fields.keys()
        assert "proposal" not in packet.briefing.rules, "these conditions have none"
        task = packet.briefing.task.replace(episode.world.instruction, "")
        return packet.briefing.rules + task.replace(episode.world.completion_rules, "") + scene_text(packet)

    assert text(SEED) == text(SEED + 1) or setup.suite.name in STATE_IS_SHOWN


@every([each for each in SETUPS if each.suite.rewinds])
def test_a_restored_state_continues_identically(setup):
    episode = Episode(setup)
    events = [follow_reference(episode) for _ in range(14) if not episode.progress.end]
    fresh = Episode(setup)
    half = len(events) // 2
    fresh.restore(events[half - 1])
    assert [fresh.replay(event) for event in events[half:]] == events[half:]


@pytest.mark.parametrize(
    "setup",
    [
        replace(setup, condition=condition, interface_name=interface.name, moves="sequence")
        for setup in {each.suite.name: each for each in reversed(SETUPS)}.values()
        for condition, interfaces in setup.suite.interfaces.items()
        for interface in interfaces
        if condition == "direct" or not setup.suite.review
    ],
    ids=lambda each: f"{each.suite.name}-{each.condition}-{each.interface_name}",
)
def test_every_interface_takes_sequences(setup):
    for tool in setup.tools:
        check_schema(tool.schema(), strict=True)
    episode = Episode(setup)
    start = episode.start()
    waited = episode.give_call(Call("act", {"reason": "", "sequence": [{"do": "wait", "seconds": 0}] * 2}))
    assert waited.moved == {"operator": 2}, waited.result
    events = [waited]
    reference = Reference(reference_for(setup.suite), episode.world.truth)
    for operator in (reference, Random(setup.task.name, SEED)):
        if not episode.progress.end:
            events.append(give(episode, operator.answer(episode.packet())))
            assert events[-1].refusal != "malformed", events[-1].result
    fresh = Episode(setup)
    assert fresh.start() == start
    assert [fresh.replay(event) for event in events] == events


@pytest.mark.parametrize(
    "setup",
    [
        replace(setup, interface_name=interface.name, moves=moves)
        for setup in {each.suite.name: each for each in reversed(SETUPS)}.values()
        for interface in setup.suite.interfaces[setup.condition]
        for moves in ("single", "sequence")
    ],
    ids=lambda each: f"{each.suite.name}-{each.interface_name}-{each.moves}",
)
def test_a_command_changes_nothing_until_its_motion_runs(setup):
    episode = Episode(setup)
    world, packet = episode.world, episode.packet()

    def state():
        return fingerprint(world.save()), world.observe(), world.feedback()

    before, motions = state(), []
    for turn in range(MAX_REFUSALS):  # each asks for less than the last
        call = Random(setup.task.name, SEED).answer(replace(packet, turn=turn))
        with suppress(Refusal):
            if call.tool == "act":
                motions.append(
                    episode.motion("act", episode.parse("act", json.dumps(call.arguments), ["act"]))
                )
        assert state() == before
    next(motions[0])
    assert state() != before or setup.moves == "sequence"


def give(episode, call):
    code = episode.code_in(call)
    return episode.give_call(call, computed=code and code.compute())
