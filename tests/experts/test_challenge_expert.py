import re
from dataclasses import replace
from pathlib import Path

import pytest

import lib
from lib.sim import props
from lib.sim.goals import Inside
from lib.suites.challenge import SUITE, Placed, Scene, task
from tests.suites.challenge.staging import Bench, with_secret

SECRETS = ("balance_the_bar", "search_under_covers", "find_the_heaviest", "infer_the_rule")


@pytest.mark.parametrize("name", SUITE.tasks)
def test_it_solves_every_task(name):
    assert Bench(name).solve() == "success"


def calls_until_it_learns(name, variant):
    """The reference's calls up to its first finding or the amendment, and the case in words."""
    bench, calls = Bench(with_secret(name, variant)), []
    while not (any(bench.world.truth().findings.values()) or bench.world.amendment()):
        calls.append(bench.reference_call())
        bench.episode.give_call(calls[-1])
    return calls, bench.scene.describe()


def numbers(calls):
    return [float(each) for each in re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", str(calls))]


@pytest.mark.parametrize("name", [*SECRETS, "amended_tower"])
def test_it_acts_alike_under_two_secrets_until_it_has_found_something_out(name):
    (first, first_case), (second, second_case) = (calls_until_it_learns(name, each) for each in (0, 1))
    assert first_case != second_case
    assert first
    # A held object's weight shifts it a little in the fingers, and the reference allows for that.
    assert numbers(first) == pytest.approx(numbers(second), abs=0.01)


def test_it_believes_the_weights_that_it_felt_and_not_the_truth():
    bench = Bench("find_the_heaviest")

    def reversed_readings():
        truth = bench.world.truth()
        return replace(truth, findings={name: felt and 10 - felt for name, felt in truth.findings.items()})

    assert bench.solve(truth=reversed_readings) == "broke_rule"


def test_it_believes_the_lamp_and_not_the_truth():
    bench = Bench("infer_the_rule")

    def reversed_verdicts():
        truth = bench.world.truth()
        return replace(truth, findings={name: -verdict for name, verdict in truth.findings.items()})

    assert bench.solve(truth=reversed_verdicts) == "broke_rule"


@pytest.mark.parametrize("name", ["balance_the_bar", "search_under_covers"])
def test_it_cannot_finish_if_it_learns_nothing(name):
    bench = Bench(name)

    def nothing_found():
        truth = bench.world.truth()
        return replace(truth, findings=dict.fromkeys(truth.findings, 0.0))

    learning = Bench(name)
    assert learning.solve() == "success"
    enough = learning.episode.progress.step
    assert not bench.solve(until=lambda: bench.episode.progress.step > enough, truth=nothing_found)


@pytest.mark.parametrize("seed", [9, 13])
def test_it_parks_a_bar_where_fetching_it_will_not_knock_the_other(seed):
    assert Bench("clear_and_put_back", seed, "single").solve() == "success"


def test_it_stands_a_fallen_peg_up_and_inserts_it():
    bench = Bench("insert_the_peg")
    bench.stage("peg", (*bench.items["peg"].position_m[:2], 0.013), (0, 1.571, 0))
    bench.wait(5)
    assert bench.solve() == "success"


def test_it_solves_a_new_task_of_plain_pick_and_place():
    @task
    def cube_into_bowl(rng):
        objects = {"bowl": Placed(props.bowl("blue"), 0.5, 0.2, fixed=True)}
        objects["block"] = Placed(props.block("red"), 0.5, -0.1)
        return Scene(
            instruction="Put the block into the bowl.", objects=objects, goals=(Inside("block", "bowl"),)
        )

    assert Bench(cube_into_bowl).solve() == "success"


def test_the_manuals_new_task_runs_as_written(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/challenge.md").read_text()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(SUITE.tasks, "heaviest_of_three", None)  # so that it is unregistered afterwards
    exec(re.search(r"## Add a task.*?```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert lib.load("data/runs/three").success.all()
