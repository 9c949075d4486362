import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from lib.sim.homes import Furnishing, Home, Room, Wall, camera, generate, view, visible
from lib.sim.homes.catalogue import PIECES
from lib.sim.homes.furniture import LOOKS
from lib.sim.homes.sight import owner_image

HOME = generate(4)
POSES = [(*doorway.centre_m, 0.4 + 1.3 * turn) for turn, doorway in enumerate(HOME.doorways)]


def board(x_m, y_m, z_m=(0, 2.5)):
    low_m, high_m = (x_m, y_m[0]), (x_m + 0.001, y_m[1])
    bulk_m = ((*low_m, z_m[0], *high_m, z_m[1]),)
    return Furnishing("board", "board", 0, low_m, high_m, z_m, (-1, 0), True, "", "", bulk_m)


def hall(*boards, wall_x_m=9):
    return Home(
        0, (Room("hallway", (-9, -9), (9, 9)),), (), (Wall((wall_x_m, -9), (wall_x_m + 0.1, 9)),), boards
    )


def difference(a, b):
    return np.abs(a.astype(int) - b).max(axis=2)


def test_shares_are_those_of_a_pinhole_camera():
    # At 2 m the image spans 4 m by 3 m.
    home = hall(board(2, (0, 1), (0.88, 1.88)))
    assert visible(home, 0, 0, 0) == {0: pytest.approx(1 / 12)}
    assert owner_image(home, 0, 0, 0)[8:24, 16:32].min() == 0
    assert visible(home, 0, 0, math.pi) == {}
    assert visible(home, 0, 0, 1.1).keys() == {0}
    assert visible(home, 0, 0, -1.1) == {}


def test_walls_and_nearer_things_hide_what_is_behind():
    far, near = board(2, (-1, 1), (0.38, 1.38)), board(1, (0, 1))
    assert visible(hall(far, near), 0, 0, 0)[0] == pytest.approx(1 / 12)
    assert visible(hall(far, near, wall_x_m=1.5), 0, 0, 0).keys() == {1}


@pytest.mark.parametrize("name", PIECES)
def test_a_piece_is_drawn_at_the_size_that_it_declares(name):
    corners_m = np.vstack([shape.corners_m for shape in LOOKS[name]().values()])
    width_m, depth_m, height_m = PIECES[name].size_m
    spare_m = np.array(
        [
            corners_m.min(axis=(0, 1)) - (-width_m / 2, 0, 0),
            (width_m / 2, depth_m, height_m) - corners_m.max(axis=(0, 1)),
        ]
    )
    assert spare_m.min() > -0.015
    assert spare_m.max() < 0.06


def test_images_have_the_protocols_size():
    image = view(HOME, *POSES[0])
    assert (image.shape, image.dtype) == ((384, 512, 3), np.uint8)
    assert view(HOME, *POSES[0], scale=2).shape == (768, 1024, 3)


def test_a_piece_is_drawn_where_rays_find_it_and_in_the_colour_of_its_description():
    index, sofa = next((i, each) for i, each in enumerate(HOME.furnishings) if each.category == "sofa")
    pose = (
        *(np.add(sofa.low_m, sofa.high_m) / 2 + np.multiply(sofa.facing, 1.15)),
        math.atan2(*sofa.facing[::-1]) + 3.7,
    )
    masks = []
    for channel, colour in ((0, "red"), (2, "blue")):
        pieces = tuple(replace(each, colour=colour) if each is sofa else each for each in HOME.furnishings)
        image = view(replace(HOME, furnishings=pieces), *pose)[4::8, 4::8].astype(int)
        masks.append(image[..., channel] > 1.6 * image[..., 2 - channel])
    drawn, found = masks[0] & masks[1], owner_image(HOME, *pose) == index
    assert found.mean() > 0.1
    assert (drawn & found).sum() / (drawn | found).sum() > 0.8
    assert sofa.description == f"{sofa.colour} sofa"


def test_culling_changes_no_picture(monkeypatch):
    culled = [view(HOME, *pose) for pose in POSES]
    assert not camera.in_sight(HOME, *POSES[0], np.array([(*r.low_m, *r.high_m) for r in HOME.rooms])).all()
    monkeypatch.setattr(camera, "in_sight", lambda *arguments: np.ones(len(arguments[-1]), bool))
    for pose, image in zip(POSES, culled, strict=True):
        assert (difference(image, view(HOME, *pose)) > 4).sum() < 10
        assert (image.max(axis=2) == 0).sum() == 0  # a gap in the shell would show the black beyond


def test_threads_that_share_a_home_get_their_own_pictures():
    alone = [view(HOME, *pose) for pose in POSES]
    assert difference(alone[0], alone[1]).mean() > 10
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda pose: view(HOME, *pose), POSES))
    assert max(difference(a, b).max() for a, b in zip(alone, together, strict=True)) <= 2


def test_facing_a_wall_or_a_tall_piece_from_close_by_is_no_blank_frame():
    poses = [(room.low_m[0] + 0.23, room.low_m[1] + 0.3, math.pi) for room in HOME.rooms]
    for piece in {
        each.piece: each for each in HOME.furnishings if each.blocks and each.z_range_m[1] > 1
    }.values():
        half_m = np.subtract(piece.high_m, piece.low_m) / 2
        eye_m = piece.low_m + half_m + (half_m + 0.18) * piece.facing
        poses.append((*eye_m, math.atan2(*piece.facing[::-1]) + math.pi))
    assert len(poses) > len(HOME.rooms) + 3
    for pose in poses:
        assert len(np.unique(view(HOME, *pose)[::4, ::4, 1])) > 2
