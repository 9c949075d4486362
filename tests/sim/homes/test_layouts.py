import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import ndimage

from lib.sim.homes import CATEGORIES, HALLWAY, generate, visible

SEEDS = range(16)
RADIUS_M, CELL_M = 0.18, 0.05
COMMON = {"chair", "bed", "plant", "toilet", "television", "sofa"}
SIGNS = {
    "living room": {"sofa", "television"},
    "kitchen": {"stove", "sink", "counter", "fridge"},
    "dining room": {"table", "chair"},
    "bedroom": {"bed"},
    "bathroom": {"toilet", "sink"},
    "study": {"table", "bookshelf"},
    "gym": {"gym equipment"},
    "laundry room": {"washing machine"},
    "dressing room": {"clothes"},
    HALLWAY: set(),
}


@pytest.fixture(params=SEEDS)
def home(request):
    return generate(request.param)


def distance_m(points_m, thing):
    return np.hypot(*np.maximum(np.maximum(thing.low_m - points_m, points_m - thing.high_m), 0).T)


def overlap(a, b):
    return (np.minimum(a.high_m, b.high_m) - np.maximum(a.low_m, b.low_m) > 1e-6).all()


def reachable_m(home):
    """Every point of a grid that a robot can get to from the first doorway."""
    counts = (np.max([room.high_m for room in home.rooms], axis=0) / CELL_M).astype(int) + 20
    points_m = (np.moveaxis(np.indices(counts), 0, -1) - 10) * CELL_M
    free = np.ones(counts, bool)
    for thing in (*home.walls, *(piece for piece in home.furnishings if piece.blocks)):
        near = tuple(
            slice(int(a / CELL_M) + 4, int(b / CELL_M) + 16)
            for a, b in zip(thing.low_m, thing.high_m, strict=True)
        )
        free[near] &= distance_m(points_m[near], thing).T > RADIUS_M
    labels = ndimage.label(free)[0]
    start = labels[tuple(np.rint(np.divide(home.doorways[0].centre_m, CELL_M)).astype(int) + 10)]
    assert start > 0
    return points_m[labels == start]


def test_a_seed_fixes_a_home():
    assert generate.__wrapped__(3) == generate(3)
    assert len({generate(seed).rooms for seed in SEEDS}) == len(SEEDS)


def test_rooms_are_apart_and_hold_what_shows_their_kind(home):
    assert 5 <= sum(room.kind != HALLWAY for room in home.rooms) <= 12
    assert not any(overlap(a, b) for a, b in itertools.combinations(home.rooms, 2))
    for index, room in enumerate(home.rooms):
        assert SIGNS[room.kind] <= {piece.category for piece in home.furnishings if piece.room == index}


def test_doorways_are_wide_and_clear_and_join_their_rooms(home):
    obstacles = (*home.walls, *(piece for piece in home.furnishings if piece.blocks))
    for doorway in home.doorways:
        assert doorway.width_m >= 0.9
        through_m = doorway.centre_m + np.linspace(-0.4, 0.4, 9)[:, None] * np.eye(2)[doorway.axis]
        clear_m = np.min([distance_m(through_m, thing) for thing in obstacles], axis=0)
        assert clear_m[4] == pytest.approx(doorway.width_m / 2)
        assert clear_m.min() > 2 * RADIUS_M
        for point_m, index in zip(through_m[[0, -1]], doorway.rooms, strict=True):
            assert distance_m(point_m, home.rooms[index]) == 0


def test_furniture_is_in_its_room_and_clear_of_walls_and_of_other_furniture(home):
    for piece in home.furnishings:
        assert distance_m(np.array([piece.low_m, piece.high_m]), home.rooms[piece.room]).max() == 0
        assert not any(overlap(piece, wall) for wall in home.walls)
    blocking = [piece for piece in home.furnishings if piece.blocks]
    assert len(blocking) > 20
    assert not any(overlap(a, b) for a, b in itertools.combinations(blocking, 2) if a.room == b.room)


def test_a_robot_stays_indoors_and_can_reach_and_see_everything(home):
    points_m = reachable_m(home)
    inside = np.array([distance_m(points_m, room) == 0 for room in home.rooms])
    assert inside.any(axis=0).all()
    assert inside.any(axis=1).all()
    for index, piece in enumerate(home.furnishings):
        near_m = points_m[inside[piece.room]]
        away_m = distance_m(near_m, piece)
        assert away_m.min() < 1, piece
        if piece.category in CATEGORIES:
            centre_m = np.add(piece.low_m, piece.high_m) / 2
            eyes_m = np.random.default_rng(0).permutation(near_m[away_m < 2])[:60]
            shares = (
                visible(home, *eye, np.arctan2(*(centre_m - eye)[::-1])).get(index, 0) for eye in eyes_m
            )
            assert any(share > 0.01 for share in shares), piece


def test_every_category_is_in_many_homes_and_the_common_ones_in_all():
    counts = Counter(
        name for seed in SEEDS for name in {each.category for each in generate(seed).furnishings}
    )
    assert len(set(CATEGORIES)) == 21
    assert min(counts[name] for name in CATEGORIES) >= len(SEEDS) / 3
    assert {counts[name] for name in COMMON} == {len(SEEDS)}


def test_many_homes_have_a_loop():
    assert sum(len(home.doorways) >= len(home.rooms) for home in map(generate, SEEDS)) >= len(SEEDS) / 2
