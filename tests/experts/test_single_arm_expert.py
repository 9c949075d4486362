import re
from pathlib import Path

import numpy as np
import pytest

import lib
from lib.experts import reference_for
from lib.sim import props
from lib.sim.goals import Inside
from lib.suites.single_arm import SUITE, Scene, block_from_turntable, task
from tests.experts.packets import packet_with
from tests.suites.single_arm.conftest import Bench

SHOWN_STEPS = (1, 3, 5, 10, 15)


@pytest.mark.parametrize(
    "declared", [*SUITE.tasks.values(), block_from_turntable], ids=lambda each: each.name
)
def test_it_solves_every_task(declared):
    assert all(Bench(declared, seed).solve().success for seed in (100, 101))


@pytest.mark.parametrize("kind", props.DISTRACTORS)
def test_it_solves_a_new_task_with_any_prop(kind):
    @task
    def tidy(rng):
        objects = {"it": props.DISTRACTORS[kind](rng), "crate": props.crate(rng)}
        return Scene(instruction="Tidy up.", objects=objects, goals=(Inside("it", "crate"),))

    assert Bench(tidy).solve().success


def test_the_manuals_new_task_runs_as_written(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/single-arm.md").read_text()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(SUITE.tasks, "fruit_into_bowl", None)  # so that it is unregistered afterwards
    exec(re.search(r"## Add a task.*?```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert lib.load("data/runs/fruit").success.all()


def test_it_picks_up_what_was_dropped():
    arm = Bench("sauce_bottle_into_crate")
    arm.lift()
    arm.move(orientation=[0.99, 0, 0.14, 0])
    arm.move(gripper=1)
    assert arm.wait().end is None
    assert arm.solve().success


def test_it_takes_a_wrong_object_back_out():
    arm = Bench("larger_raisin_box_into_bin")
    arm.stage_over("small", "bin", (0, 0, 0))
    assert arm.solve().success


def test_it_rebuilds_a_stack_in_the_wrong_order():
    arm = Bench("stack_blocks_in_order")
    bottom, middle, top = sorted(("red", "green", "blue"), key=arm.world.instruction.index)
    arm.stage_over(bottom, top, (0, 0, 0.046))
    arm.stage_over(middle, top, (0, 0, 0.092))
    arm.wait(10)
    assert arm.solve().success


def test_it_rights_a_mug_that_is_upside_down():
    arm = Bench("reorient_red_mug")
    arm.stage("mug", (*arm.items["mug"].position_m[:2], 0.037), (0, 1, 0, 0))
    assert arm.solve().success


def answer(arm, step_m, gripper):
    """The reference's answer to a proposal that moves in a straight line."""
    seen = arm.world.observe()
    rows = [
        [step, *(seen["position"] + step * np.array(step_m)), *seen["orientation"], gripper]
        for step in SHOWN_STEPS
    ]
    return reference_for(SUITE)(arm.world.truth(), packet_with({"arm": rows}))


def test_it_accepts_headway_and_replaces_the_opposite():
    arm = Bench("yogurt_into_bowl")
    towards_m = (arm.items["yogurt"].position_m - arm.world.observe()["position"]) * (1, 1, 0) / 15
    accepted, replaced = answer(arm, towards_m, 1), answer(arm, -towards_m, 1)
    assert (accepted.tool, accepted.arguments["intent"], accepted.arguments["steps"]) == (
        "accept",
        "aligned",
        15,
    )
    assert (replaced.tool, replaced.arguments["intent"]) == ("act", "misaligned")


def test_it_overrides_an_early_release_by_an_edit():
    arm = Bench("yogurt_into_bowl")
    arm.lift()
    step_m = np.subtract(arm.next_command()["position"], arm.world.observe()["position"]) / 5
    call = answer(arm, step_m, 1)
    assert (call.tool, call.arguments["intent"], call.arguments["gripper"]) == ("edit", "misaligned", 0)


def test_it_calls_an_empty_grasp_failed():
    arm = Bench("yogurt_into_bowl")
    arm.move(gripper=0)
    arm.wait(10)
    call = answer(arm, (0, 0, 0.005), 0)
    assert (call.arguments["execution"], call.arguments["gripper"]) == ("failed", 1)
