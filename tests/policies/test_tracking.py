"""The tracker, fed with made-up detections."""

import numpy as np
import pytest

from lib.core.camera import Camera
from lib.policies.detector import Detections
from lib.policies.tracking import Robot, track

MOST, TRAITS, NOTHING = {"cup": 1, "egg": 2}, 18, np.zeros(0, np.float32)
DOWNWARD = Camera(480, 270, 200.0, np.array([0.5, 0, 1]), np.diag([1.0, -1, -1]), False)


def found(*rows):
    """Each row is a camera's number, a label, a position and its deviation along each axis."""
    return Detections(
        np.array([row[0] for row in rows], int),
        np.array([list(MOST).index(row[1]) for row in rows], int),
        np.full(len(rows), 0.9),
        np.reshape([row[2] for row in rows], (-1, 3)).astype(float),
        np.reshape([np.diag(np.square(np.broadcast_to(row[3], 3))) for row in rows], (-1, 3, 3)),
        np.zeros((len(rows), TRAITS)),
        np.full((len(rows), TRAITS), 0.01),
    )


def look(memory, *rows, hand_m=(0, 0, 0.5), is_closed=False, odometry=(0, 0, 0)):
    robot = Robot(np.array(odometry, float), np.array([hand_m], float), np.array([is_closed]))
    return track(memory, found(*rows), robot, [DOWNWARD], MOST)


def test_each_camera_counts_along_the_axis_that_it_is_sure_of():
    objects, _ = look(
        NOTHING, (0, "cup", (0.5, 0.02, 0), (1e-3, 0.03, 1e-3)), (1, "cup", (0.52, 0, 0), (0.03, 1e-3, 1e-3))
    )
    assert objects.labels == ["cup"]
    assert objects.position_m[0] == pytest.approx([0.5, 0, 0], abs=1e-4)


def test_two_finds_of_one_camera_are_two_objects_and_there_are_never_too_many():
    rows = [
        (0, label, (0.4 + 0.03 * n, y_m, 0), 0.02)
        for label, y_m in (("egg", 0), ("cup", 0.2))
        for n in range(3)
    ]
    assert sorted(look(NOTHING, *rows)[0].labels) == ["cup", "egg", "egg"]


def test_what_should_be_in_view_fades_and_what_is_out_of_view_stays():
    _, memory = look(NOTHING, (0, "cup", (0.5, 0, 0), 0.002), (0, "egg", (0.5, 3, 0), 0.002))
    assert sorted(look(memory)[0].labels) == ["cup", "egg"]
    for _ in range(60):
        objects, memory = look(memory)
    assert objects.labels == ["egg"]


@pytest.mark.parametrize(("is_closed", "height_m"), [(True, 0.2), (False, 0)])
def test_a_hidden_object_goes_with_a_closed_hand_only(is_closed, height_m):
    _, memory = look(NOTHING, (0, "cup", (0.5, 0, 0), 0.002), hand_m=(0.5, 0, 0.02))
    objects, _ = look(memory, hand_m=(0.5, 0, 0.22), is_closed=is_closed)
    assert objects.position_m[0] == pytest.approx([0.5, 0, height_m], abs=1e-6)


def test_a_remembered_object_stays_put_while_the_base_drives_and_turns():
    _, memory = look(NOTHING, (0, "cup", (2, 0, 0.9), 0.002))
    objects, _ = look(memory, odometry=(1, 0, np.pi / 2))
    assert objects.position_m[0] == pytest.approx([0, -1, 0.9], abs=1e-6)


def test_an_object_that_was_moved_is_believed_where_it_is_now_seen():
    _, memory = look(NOTHING, (0, "cup", (0.5, 0, 0), 0.002))
    objects, _ = look(memory, (0, "cup", (0.7, 0.1, 0), 0.002))
    np.testing.assert_allclose(objects.position_m, [[0.7, 0.1, 0]], atol=1e-6)
