"""Failures that are built on purpose get their cause. `python -m bench diagnosis` tries many more."""

import pytest

import lib
from bench import mistakes
from lib import suites
from lib.metrics.diagnoses import FAILURES

# Seed 1 gives up after the mistake, which is quick. Seed 4 also misses a grasp first, and makes that good.
CASES = [
    ("single_arm", "never_reached", 1, "start"),
    ("single_arm", "wrong_object", 4, "start"),
    ("single_arm", "closed_on_nothing", 1, "reached"),
    ("single_arm", "dropped", 4, "moved"),
    ("single_arm", "misplaced", 4, "moved"),
    ("single_arm", "knocked_over", 1, "reached"),
    ("single_arm", "undid_own_work", 4, "met"),
    ("single_arm", "undid_own_work", 1, "met"),
    ("single_arm", "pressed_on_the_container", 0, "start"),
    ("single_arm", "stalled_after_progress", 3, "moved"),
    ("challenge", "misplaced", 1, "moved"),
    ("libero", "dropped", 4, "moved"),  # its fingers open slowly
    ("bimanual", "dropped", 1, "moved"),
    ("dexterous", "closed_on_nothing", 1, "reached"),
    ("kitchen", "misplaced", 1, "moved"),
    ("routes", "walked_into_a_wall", 0, "moved"),
    ("routes", "stopped_early", 1, "moved"),
    ("course", "fell", 0, "moved"),
]


@pytest.fixture(autouse=True)
def forget_added_suites(monkeypatch):
    monkeypatch.setattr(suites, "_added", {})


def recipe_of(suite, mistake):
    return next(each for each in mistakes.RECIPES if (each.suite, each.mistake.__name__) == (suite, mistake))


def test_the_cases_cover_every_failure():
    assert {recipe_of(suite, mistake).failure for suite, mistake, *_ in CASES} == set(FAILURES)


@pytest.mark.parametrize(("suite", "mistake", "seed", "stage"), CASES)
def test_a_built_failure_gets_its_cause(tmp_path, suite, mistake, seed, stage):
    recipe = recipe_of(suite, mistake)
    out, is_built = mistakes.build(tmp_path, recipe, seed)
    assert is_built
    (row,) = lib.diagnose(out).itertuples()
    assert (row.failure, row.stage) == (recipe.failure, stage), row.diagnosis

    events = lib.events(out)
    (decisive,) = events[events["decided"]].itertuples()
    assert (decisive.event, decisive.step, decisive.recovered) == (row.failure, row.failure_step, False)
    assert events["step"].is_monotonic_increasing
    assert 0 <= row.failure_step <= row.steps


def test_a_mistake_that_is_made_again_and_again_is_blamed_and_not_the_last_one(tmp_path):
    def drops_then_misplaces(player):
        for _ in range(3):
            yield from mistakes.dropped(player)
        return (yield from mistakes.misplaced(player))

    recipe = mistakes.Recipe("dropped", drops_then_misplaces, "single_arm", "rubiks_cube_into_bowl", 1)
    out, _ = mistakes.build(tmp_path, recipe, 1)
    assert lib.events(out).query("event in @FAILURES")["event"].iloc[-1] == "misplaced"
    (row,) = lib.diagnose(out).itertuples()
    assert (row.failure, row.diagnosis.split()[-2:]) == ("dropped", ["3", "times."])


def test_a_miss_that_was_made_good_is_listed_and_not_blamed(tmp_path):
    out, _ = mistakes.build(tmp_path, recipe_of("single_arm", "dropped"), 4)
    found = lib.events(out).query("event in @FAILURES")
    assert found[["event", "recovered"]].to_numpy().tolist()[:2] == [
        ["closed_on_nothing", True],
        ["dropped", False],
    ]


@pytest.mark.parametrize(
    ("suite", "task"),
    [
        ("single_arm", "stack_blocks_in_order"),  # a block's target moves with the block beneath it
        ("challenge", "clear_and_put_back"),  # bars are parked
        ("challenge", "push_onto_outline"),
        ("bimanual", "organize_table"),  # one hand puts the mouse down for the other
        ("kitchen", "open_drawer"),
        ("libero", "goal_0"),  # one finger pulls the drawer
        ("metaworld", "door_lock"),  # it pushes with a fist, and the lock swings down
    ],
)
def test_the_reference_makes_no_mistake(tmp_path, suite, task):
    if suite == "metaworld":
        pytest.importorskip("metaworld")
    study = {"suite": suite, "tasks": task, "operator": "reference", "conditions": "direct", "seeds": [0]}
    assert lib.run(**study, out=tmp_path, workers=1)["success"].all()
    events = lib.events(tmp_path)
    assert "goal_met" in set(events["event"])
    assert not list(events.loc[events["event"].isin(FAILURES), "detail"])
    assert lib.diagnose(tmp_path)[["stage", "failure"]].to_numpy().tolist() == [["success", ""]]


@pytest.mark.parametrize(("mistake", "seed"), [("knocked_over", 1), ("undid_own_work", 1)])
def test_the_reference_picks_up_what_has_toppled(tmp_path, mistake, seed):
    out, is_built = mistakes.build(tmp_path, recipe_of("single_arm", mistake), seed)
    (row,) = lib.diagnose(out, lost_at=True).itertuples()
    assert (is_built, row.end, row.rescue) == (True, "gave_up", "still possible")


def test_lost_at_is_the_decision_that_let_go_of_the_wrong_block(tmp_path):
    out, _ = mistakes.build(tmp_path, recipe_of("challenge", "wrong_object"), 1)
    opening = lib.decisions(out).query("reason.str.startswith('Open the fingers')").iloc[0]
    (row,) = lib.diagnose(out, lost_at=True).itertuples()
    assert (row.end, row.lost_at, row.rescue) == ("broke_rule", opening["decision"], "not with any time")
    assert (row.failure, row.failure_object[-5:]) == ("wrong_object", "block")
