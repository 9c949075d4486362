"""The 100 routes: their homes, their lengths, and that their words lead one way only."""

import re
from collections import Counter
from itertools import groupby, pairwise

import numpy as np
import pytest

import lib
from lib.sim.homes import Doorway, visible
from lib.suites.navigation.case import case_of
from tests.suites.navigation.reader import read


@pytest.fixture(scope="module")
def subsets():
    tasks = lib.get_suite("routes").tasks
    return {name: [case_of(task, seed) for seed in range(50)] for name, task in tasks.items()}


@pytest.fixture(scope="module")
def cases(subsets):
    return [*subsets["short"], *subsets["long"]]


def readings(case, text=None):
    return read(case.floor.home, case.start.position_m, case.start.yaw_rad, text or case.instruction)


def length_m(case):
    return np.hypot(*np.diff(case.path_m, axis=0).T).sum()


def test_a_subset_is_balanced_over_eleven_homes_and_later_seeds_have_others(subsets):
    for cases in subsets.values():
        homes = Counter(case.floor.home.seed for case in cases)
        assert (sorted(homes), set(homes.values())) == (list(range(11)), {4, 5})
    assert case_of(lib.get_suite("routes").tasks["short"], 50).floor.home.seed == 11


def test_short_routes_are_brief_and_direct_and_long_ones_are_not(subsets, cases):
    for case in subsets["short"]:
        assert max(5, length_m(case) / 1.2) <= case.distance_m(case.start.position_m) <= length_m(case) + 0.1
    for case in subsets["long"]:
        assert 5 * 1.3 <= 1.3 * case.distance_m(case.start.position_m) <= length_m(case)
    short, long = (np.mean([len(case.instruction.split()) for case in each]) for each in subsets.values())
    assert 2 * short < long
    assert 11 < np.mean([length_m(case) for case in cases]) < 14


def test_every_instruction_has_one_reading_and_it_is_the_route(cases):
    for case in cases:
        found = readings(case)
        assert len(found) == 1, case.instruction
        (story,) = found
        rooms = [room for room, _ in groupby(case.floor.rooms_at(case.path_m))]
        passed = [set(each.rooms) for each in story if isinstance(each, Doorway)]
        assert passed == [set(pair) for pair in pairwise(rooms)], case.instruction
        sights = [each for each in story if not isinstance(each, Doorway)]
        for piece, (point_m,) in zip(
            sights, (*(each[None] for each in case.detours_m), case.goals_m), strict=True
        ):
            assert np.hypot(*(point_m - point_m.clip(piece.low_m, piece.high_m))) <= 1


def test_the_reader_notices_wrong_and_vague_words(cases):
    swapped = {"left": "right", "right": "left"}
    sided = [case for case in cases if re.search(r"doorway on \w+ (left|right)", case.instruction)]
    for case in sided:
        mirrored = re.sub(
            r"(?<=doorway on )(\w+) (\w+)", lambda m: f"{m[1]} {swapped[m[2]]}", case.instruction
        )
        assert readings(case, mirrored) != readings(case)
    assert len(sided) > 50
    home = cases[0].floor.home
    twin, _ = Counter((each.room, each.description) for each in home.furnishings).most_common(1)[0]
    assert len(read(home, np.add(home.rooms[twin[0]].low_m, 1), 0, f"Stop by the {twin[1]}.")) > 1


def test_every_landmark_is_in_view_from_the_path(cases):
    for case in cases:
        home, yaws_rad = case.floor.home, np.arctan2(*np.diff(case.path_m, axis=0).T[::-1])
        poses = [(*case.start.position_m, case.start.yaw_rad), *np.column_stack([case.path_m[:-1], yaws_rad])]
        views = [visible(home, *pose) for pose in poses]
        seen = {
            home.furnishings[index].description for view in views for index in view if view[index] > 0.005
        }
        named = {
            each.description for each in home.furnishings if f"the {each.description}" in case.instruction
        }
        assert named
        assert all(any(whole.startswith(name) for whole in seen) for name in named), case.instruction


def test_the_wording_varies(cases):
    assert len({case.instruction for case in cases}) == 100
    assert len({" ".join(case.instruction.split()[:2]) for case in cases}) > 12
