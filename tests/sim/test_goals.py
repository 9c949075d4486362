"""The shared goals, contacts and judge, in a scene small enough to work out by hand."""

import mujoco
import numpy as np
import pytest

import lib
from lib.sim import props
from lib.sim.goals import Goal, Inside, Judge, ObjectJudge, OnTop, subgoals
from lib.sim.objects import Items

BLOCK = props.block("red")
HALF_M = BLOCK.half_size_m[2]


class Table:
    """Two blocks, a fixed bin, and two hands that are each a ball on a child body."""

    def __init__(self):
        spec = mujoco.MjSpec()
        spec.worldbody.add_geom(name="table", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1))
        objects = {"red": BLOCK, "blue": props.block("blue"), "bin": props.storage_bin("grey")}
        for index, (name, prop) in enumerate(objects.items()):
            prop.add_to(spec, name, (0.5 * index, 0, prop.half_size_m[2] - 1e-4), fixed=name == "bin")
        for index, side in enumerate(("left", "right")):
            hand = spec.worldbody.add_body(name=side, pos=(index, 1, 1))
            hand.add_freejoint(name=side)
            hand.add_body().add_geom(size=(0.01, 0, 0))
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        mujoco.mj_forward(self.model, self.data)
        self.items = Items(self.model, self.data, objects, {"left": ["left"], "right": ["right"]})

    def put(self, **positions_m):
        for name, position_m in positions_m.items():
            self.data.joint(name).qpos[:3] = position_m
        mujoco.mj_forward(self.model, self.data)


@pytest.fixture
def table():
    return Table()


def test_contacts_tell_the_table_objects_and_hands_apart(table):
    items = table.items
    assert (items.touches("red", "table"), items.touches("red", "blue")) == (True, False)
    table.put(red=(0.5, 0, 3 * HALF_M - 2e-4), right=(0.5, HALF_M + 0.005, 3 * HALF_M))
    assert (items.touches("red", "table"), items.touches("red", "blue")) == (False, True)
    assert (items.hands_on("red"), items.hands_on("blue")) == (["right"], [])
    assert items.lift_m("red") == pytest.approx(2 * HALF_M, abs=2e-4)


def test_only_a_hand_that_has_an_object_in_the_air_alone_is_its_carrier(table):
    def carrier_at(z_m, **hands_y_m):
        away = {"left": (0, 1, 1), "right": (1, 1, 1)}
        table.put(red=(0, 0, z_m), **(away | {side: (0, y_m, z_m) for side, y_m in hands_y_m.items()}))
        table.items.update_carriers()
        return table.items.carrier("red")

    assert carrier_at(HALF_M, left=HALF_M) is None
    assert carrier_at(0.3, left=HALF_M) == "left"
    assert carrier_at(0.3, left=HALF_M, right=-HALF_M) == "left"
    assert carrier_at(0.3, right=-HALF_M) == "right"
    assert carrier_at(HALF_M) == "right"


def test_a_block_is_inside_just_when_it_is_within_the_walls_and_under_the_rim(table):
    holder, rng = table.items["bin"], np.random.default_rng(0)
    half_x, half_y = holder.prop.cavity.half_size_m
    verdicts = []
    for x_m, y_m, z_m in rng.uniform((-0.2, -0.2, HALF_M), (0.2, 0.2, 2 * holder.top_m), (200, 3)):
        table.put(red=(1 + x_m, y_m, z_m))
        verdicts.append(Inside("red", "bin").holds(table.items))
        assert verdicts[-1] == (abs(x_m) < half_x and abs(y_m) < half_y and z_m - HALF_M < holder.top_m)
    assert 10 < sum(verdicts) < 190


def test_placement_goals_and_conditions_combine(table):
    goal = subgoals.both(OnTop("red", "blue"), subgoals.unless(subgoals.touching("red", "table")))
    assert goal.names == ("red", "blue")
    assert not goal.holds(table.items)
    table.put(red=(0.5, 0, 3 * HALF_M - 2e-4))
    assert goal.holds(table.items)


def test_success_takes_unbroken_steps_with_the_object_released(table):
    judge = ObjectJudge([OnTop("red", "blue")], table.items, [table.items["red"]], hold_steps=3)

    def ends(steps):
        return [(judge.update(), judge.outcome().end)[1] for _ in range(steps)]

    table.put(red=(0.5, 0, 3 * HALF_M - 2e-4))
    assert ends(2) == [None, None]
    table.put(left=(0.5, HALF_M, 3.5 * HALF_M))
    assert ends(5) == [None] * 5
    table.put(left=(0, 1, 1), blue=(0.5, 0, HALF_M - 1e-4))
    assert ends(3) == [None, None, "success"]
    table.put(red=(0, 0, -0.2))
    assert ends(1) == ["drop"]


@pytest.mark.parametrize(
    ("suite", "task"),
    [
        ("single_arm", "yogurt_into_bowl"),
        ("challenge", "clear_and_put_back"),
        ("bimanual", "build_tower"),
        ("bimanual", "fold_clothes"),
        ("kitchen", "wash_lettuce"),
        ("hanoi", "hanoi"),
        ("household", "tabletop"),
    ],
)
def test_any_suites_goals_can_be_read_without_knowing_the_suite(suite, task):
    suite = lib.get_suite(suite)
    judge = suite.make_world(suite.tasks[task], 0).judge
    assert isinstance(judge, Judge)
    assert all(isinstance(goal, Goal) and goal.names and goal.describe() for goal in judge.goals)
    assert not judge.goals_met()[0]
