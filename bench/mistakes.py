"""Scripts that fail on purpose, each in one known way. They are the answers that `lib.diagnose` is tested on.

A mistake is a generator of tool calls. It starts as the reference does, goes wrong, and returns whether the
mistake physically happened, which it reads from the objects and not from anything that diagnosis computes.
The episode then ends in one of several ways, so that the ending does not give the cause away.
"""

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from itertools import count, cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import lib
from lib.core.interface import Call
from lib.episode.operators import Idle
from lib.experts import reference_for, scripts_for
from lib.sim.goals import Inside, OnTop, Outside
from lib.sim.rotations import UP, at_most, length, tilt_rad
from lib.suites import get_suite

type Calls = Generator[Call, None, Any]

OPEN, CLOSED = 1.0, 0.0
MAX_DECISIONS = 90  # enough for any mistake and a while after it
ENDINGS = ("rest", "give_up", "fidget")


class Player:
    """Runs a mistake as a suite's script, and gives it the present state and a few motions."""

    def __init__(self, suite: str, mistake: Callable[["Player"], Calls], seed: int) -> None:
        self.suite, self.mistake, self.seed = suite, mistake, seed
        self.is_built = False
        self.side = "left_" if suite in ("bimanual", "dexterous") else ""  # the hand in use

    def __getstate__(self) -> dict[str, Any]:
        """Return what a run identifies the script by, which leaves out the state of the episode."""
        return {"suite": self.suite, "mistake": self.mistake, "seed": self.seed}

    def __call__(self, truth: Any, packet: Any) -> Call:
        self.truth, self.packet = truth, packet
        if not hasattr(self, "_calls"):
            self.rng, self._calls = np.random.default_rng(self.seed), self._play()
        return next(self._calls)

    def _play(self) -> Calls:
        self.is_built = bool((yield from self.mistake(self)))
        ending = ENDINGS[self.seed % len(ENDINGS)]
        if ending == "fidget":
            yield from self.go(self.at_m + 0.08 * UP)
            yield from self.fidget()
        yield from self.wait(3)
        while True:
            yield Call("give_up", {"reason": "on purpose"}) if ending == "give_up" else self.idle()

    @property
    def hands(self) -> dict[str, Any]:
        """The true state of each hand, by the prefix of its fields."""
        if hasattr(self.truth, "hand"):
            return {"": self.truth.hand}
        return {f"{side}_": hand for side, hand in self.truth.hands.items()}

    @property
    def hand(self) -> Any:
        return self.hands[self.side]

    @property
    def at_m(self) -> np.ndarray:
        """Where the hand in use is, in the frame of its commands."""
        return np.array(self.packet.observation[f"{self.side}position"])

    def sideways(self, least_m: float, most_m: float) -> np.ndarray:
        angle_rad = self.rng.uniform(0, math.tau)
        return self.rng.uniform(least_m, most_m) * np.array([math.cos(angle_rad), math.sin(angle_rad), 0])

    def idle(self) -> Call:
        return Idle().answer(self.packet)

    def advice(self, goals: tuple[Any, ...] = ()) -> Call:
        """Return the reference's next call. With `goals`, it is that of plain pick and place for those."""
        if goals:
            return reference_for(get_suite("single_arm"))(replace(self.truth, goals=goals), self.packet)
        return reference_for(get_suite(self.suite))(self.truth, self.packet)

    def act(self, point_m: np.ndarray | None = None, gripper: float | None = None) -> Call:
        """Return a command that moves the hand in use up to 4 cm towards a point."""
        step_m = None if point_m is None else self.at_m + at_most(point_m - self.at_m, 0.04)
        own = {"position": None if step_m is None else step_m.round(4).tolist(), "gripper": gripper}
        return Call(
            "act", {**self.idle().arguments, **{self.side + name: value for name, value in own.items()}}
        )

    def go(self, point_m: np.ndarray, gripper: float | None = None) -> Calls:
        for _ in range(3 + math.ceil(length(point_m - self.at_m) / 0.03)):
            if length(point_m - self.at_m) < 0.006 or self.packet.turn > 1:
                break
            yield self.act(point_m, gripper)

    def grip(self, opening: float) -> Calls:
        for _ in range(4):
            yield self.act(gripper=opening)

    def wait(self, decisions: int) -> Calls:
        for _ in range(decisions):
            yield self.idle()

    def fidget(self) -> Calls:
        for point_m in cycle([self.at_m + 0.06 * UP, self.at_m.copy()]):
            yield from self.go(point_m)
            yield self.idle()

    def follow(self, until: Callable[[], object], goals: tuple[Any, ...] = ()) -> Calls:
        """Act as the reference does, until something is true."""
        while not until():
            yield self.advice(goals)

    def pick(self, lift_m: float) -> Calls:
        """Follow the reference until it has taken an object, lift that, and return it with where it was."""
        yield from self.follow(lambda: any(hand.held for hand in self.hands.values()))
        self.side = next(side for side, hand in self.hands.items() if hand.held)
        item = self.hand.held
        start_m = item.position_m.copy()
        yield from self.grip(CLOSED)
        yield from self.go(self.at_m + lift_m * UP)
        return item, start_m

    def before_closing(self) -> Calls:
        """Follow the reference up to the call with which it would close its fingers."""
        while True:
            call = self.advice()
            for side in self.hands:
                if call.arguments.get(f"{side}gripper") == CLOSED:
                    self.side = side
                    return
            yield call

    def warm_up(self) -> Calls:
        """In half of the cases, miss a grasp first. That is made good, so it must not get the blame."""
        if self.seed // len(ENDINGS) % 2:
            yield from self.before_closing()
            yield from self.go(self.at_m + 0.09 * UP)
            yield from self.grip(CLOSED)
            yield from self.grip(OPEN)


def never_reached(player: Player) -> Calls:
    item = player.truth.items[player.truth.goals[0].item]
    yield from player.go(item.position_m + player.sideways(0, 0.08) + player.rng.uniform(0.14, 0.22) * UP)
    player.is_built = True
    yield from player.fidget()


def wrong_object(player: Player) -> Calls:
    goal, items = player.truth.goals[0], player.truth.items
    needed = {each.item for each in player.truth.goals if isinstance(each, Inside)}
    other = next(item for item in items.movable if item.name not in needed)
    wrong = (Inside(other.name, goal.container),)
    yield from player.follow(lambda: player.hand.held is other, goals=wrong)
    player.is_built = True  # a judge may end the episode as soon as it is let go
    yield from player.follow(lambda: wrong[0].holds(items) and not player.hand.held, goals=wrong)
    return True


def closed_on_nothing(player: Player) -> Calls:
    yield from player.before_closing()
    yield from player.go(player.at_m + player.rng.uniform(0.07, 0.1) * UP)
    yield from player.go(player.at_m + player.sideways(0, 0.04))
    yield from player.grip(CLOSED)
    yield from player.go(player.at_m + 0.05 * UP)
    return not player.hand.held


def dropped(player: Player) -> Calls:
    yield from player.warm_up()
    item, _ = yield from player.pick(player.rng.uniform(0.08, 0.16))
    held_z_m = item.position_m[2]
    player.is_built = bool(player.hand.held)  # it may roll off the table, which ends the episode
    yield from player.grip(OPEN)
    return player.is_built and held_z_m - item.position_m[2] > 0.05


def misplaced(player: Player) -> Calls:
    yield from player.warm_up()
    item, start_m = yield from player.pick(0.06)
    yield from player.go(player.at_m + player.sideways(0.03, 0.05))
    yield from player.go(player.at_m + (start_m[2] + 0.004 - item.position_m[2]) * UP)
    was_held = bool(player.hand.held)
    yield from player.grip(OPEN)
    yield from player.go(player.at_m + 0.08 * UP)
    return was_held and length(item.position_m - start_m) > 0.02


def knocked_over(player: Player) -> Calls:
    item = player.truth.items[player.truth.goals[0].item]
    top_m, push_m = item.position_m + (item.half_height_m - 0.02) * UP, player.sideways(0.07, 0.07)
    yield from player.go(top_m - push_m + 0.1 * UP, CLOSED if player.seed % 2 else OPEN)
    yield from player.go(top_m - push_m)
    yield from player.go(top_m + push_m)
    yield from player.go(player.at_m + 0.1 * UP)
    return tilt_rad(item.rotation[:, 2]) > math.radians(60)


def undid_own_work(player: Player) -> Calls:
    yield from player.warm_up()
    items, placing = player.truth.items, [each for each in player.truth.goals if not each.forbids]
    yield from player.follow(lambda: any(each.holds(items) for each in placing) and not player.hand.held)
    goal = next(each for each in placing if each.holds(items))
    yield from player.grip(OPEN)
    yield from player.go(player.at_m + 0.1 * UP)
    if isinstance(goal, OnTop):  # sweep the top of the stack off
        top_m, push_m = items[goal.item].position_m + 0.005 * UP, player.sideways(0.08, 0.08)
        for point_m in (top_m - push_m + 0.1 * UP, top_m - push_m, top_m + push_m / 2):
            yield from player.go(point_m, CLOSED)
    else:
        out = (Outside(goal.item, goal.container),)
        yield from player.follow(lambda: not goal.holds(items) and not player.hand.held, goals=out)
        yield from player.grip(OPEN)
    return not goal.holds(items)


def collided(player: Player) -> Calls:
    """Take an object, and try to carry it through the container's wall."""
    yield from player.warm_up()
    container = player.truth.items[player.truth.goals[0].container]
    yield from player.pick(0.01)
    inside_m = np.append(container.position_m[:2], player.at_m[2])
    for decision in count():
        player.is_built = decision > 20 and bool(player.hand.held) and length(inside_m - player.at_m) > 0.04
        yield player.act(inside_m)


def pressed_on_the_container(player: Player) -> Calls:
    """Try to reach into the container through its wall."""
    container = player.truth.items[player.truth.goals[0].container]
    inside_m = np.append(container.position_m[:2], 0.025)
    outside_m = inside_m - np.array([0, math.copysign(container.radius_m + 0.09, inside_m[1]), 0])
    yield from player.go(outside_m + 0.2 * UP)
    yield from player.go(outside_m)
    for decision in count():
        player.is_built = decision > 20 and length(inside_m - player.at_m) > 0.04
        yield player.act(inside_m)


def walked_into_a_wall(player: Player) -> Calls:
    for _ in range(player.seed % 3):
        yield player.advice()
    player.is_built = True
    while True:
        yield Call("act", {**player.idle().arguments, "moves": ["forward"] * 4})


def stalled(player: Player) -> Calls:
    for _ in range(player.rng.integers(1, 6)):
        yield player.advice()
    player.is_built = True
    while True:
        yield player.idle()


def stalled_after_progress(player: Player) -> Calls:
    yield from player.warm_up()
    yield from player.pick(0.1)
    player.is_built = bool(player.hand.held)
    while True:
        yield player.idle()


def stopped_early(player: Player) -> Calls:
    for _ in range(1 + player.seed % 3):
        yield player.advice()
    player.is_built = True
    yield Call("finish", {"reason": "on purpose"})


def fell(player: Player) -> Calls:
    player.is_built = True
    while True:
        yield scripts_for(get_suite(player.suite))["noise"](player.truth, player.packet)


@dataclass(frozen=True)
class Recipe:
    """A mistake, the failure that it is, and the tasks on which to make it."""

    failure: str
    mistake: Callable[[Player], Calls]
    suite: str
    tasks: str
    cases: int
    condition: str = "direct"


_ARM = "rubiks_cube_into_bowl yogurt_into_bowl blocks_into_bin butter_on_raisin_box canned_food_into_bin"
_BINS = "larger_raisin_box_into_bin pumpkins_in_clutter blocks_into_bin"
_OTHERS = {
    "challenge": "insert_the_peg stack_on_a_post",
    "libero": "object_0 spatial_0",
    "bimanual": "classify_objects put_bottles_into_dustbin",
    "dexterous": "bread_slot_insertion mahjong_tile_storage",
    "kitchen": "pick_place_sink_to_counter",
}
RECIPES = [
    Recipe("never_reached", never_reached, "single_arm", _ARM, 10),
    Recipe("never_reached", never_reached, "challenge", _OTHERS["challenge"], 2),
    Recipe("wrong_object", wrong_object, "single_arm", _BINS, 10),
    Recipe("wrong_object", wrong_object, "challenge", "find_the_heaviest", 2),
    *(
        recipe
        for mistake in (closed_on_nothing, dropped, misplaced)
        for recipe in (
            Recipe(mistake.__name__, mistake, "single_arm", _ARM, 6),
            *(Recipe(mistake.__name__, mistake, suite, tasks, 2) for suite, tasks in _OTHERS.items()),
        )
    ),
    Recipe("knocked_over", knocked_over, "single_arm", "sauce_bottle_into_crate", 18),
    Recipe("undid_own_work", undid_own_work, "single_arm", "blocks_into_bin stack_blocks_in_order", 12),
    Recipe("collided", collided, "single_arm", "larger_raisin_box_into_bin canned_food_into_bin", 6),
    Recipe("collided", pressed_on_the_container, "single_arm", "blocks_into_bin sauce_bottle_into_crate", 6),
    Recipe("collided", walked_into_a_wall, "routes", "short long", 4),
    Recipe("stalled", stalled_after_progress, "single_arm", _ARM, 6),
    *(Recipe("stalled", stalled, suite, tasks, 1) for suite, tasks in _OTHERS.items()),
    Recipe("stalled", stalled, "metaworld", "pick_place", 1),
    Recipe("stalled", stalled, "household", "tabletop", 1, "hybrid"),
    Recipe("stopped_in_wrong_place", stopped_early, "routes", "short long", 8),
    Recipe("stopped_in_wrong_place", stopped_early, "object_search", "categories_6", 6),
    Recipe("fell", fell, "course", " ".join(lib.tasks("course")), 12, "hybrid"),
]


def build(scratch: Path, recipe: Recipe, seed: int) -> tuple[Path, bool]:
    """Play one case of a recipe. Return its run folder, and whether it failed through the mistake."""
    player, tasks = Player(recipe.suite, recipe.mistake, seed), recipe.tasks.split()
    out = scratch / f"{recipe.suite}-{recipe.mistake.__name__}-{seed}"
    suite = replace(get_suite(recipe.suite), name=f"{recipe.suite}_mistaken", scripts={"mistaken": player})
    lib.add_suite(suite)
    case = {"tasks": tasks[seed % len(tasks)], "seeds": [0 if recipe.suite == "libero" else seed]}
    (row,) = lib.run(
        suite=suite.name,
        conditions=recipe.condition,
        operator="mistaken",
        max_decisions=MAX_DECISIONS,
        out=out,
        workers=1,
        progress=False,
        **case,
    ).to_dict("records")
    return out, player.is_built and row["success"] is False


def diagnosed(scratch: Path, recipe: Recipe, first_seed: int = 0) -> Iterator[pd.Series]:
    """Yield the diagnosis of each case of a recipe, with the `built` failure, or "" if there was none."""
    for seed in range(first_seed, first_seed + recipe.cases):
        out, is_built = build(scratch, recipe, seed)
        yield lib.diagnose(out, progress=False).assign(built=recipe.failure * is_built).iloc[0]
