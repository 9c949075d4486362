import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lib.sim import rotations

SAMPLES = Rotation.random(50, rng=0)


def test_conversions_agree_with_scipy():
    for sample in SAMPLES:
        matrix, wxyz = sample.as_matrix(), sample.as_quat(canonical=True, scalar_first=True)
        np.testing.assert_allclose(rotations.to_wxyz(matrix), wxyz, atol=1e-12)
        np.testing.assert_allclose(rotations.from_wxyz(-wxyz), matrix, atol=1e-12)
        np.testing.assert_allclose(rotations.to_vector_rad(matrix), sample.as_rotvec(), atol=1e-12)
        np.testing.assert_allclose(rotations.from_vector_rad(sample.as_rotvec()), matrix, atol=1e-12)


def test_a_turn_is_about_the_fixed_axes():
    start = SAMPLES[0].as_matrix()
    turn_rad = rotations.turn_between(start, rotations.from_yaw(0.3) @ start)
    np.testing.assert_allclose(turn_rad, (0, 0, 0.3), atol=1e-12)


@pytest.mark.parametrize("direction", [(0, 0, 1), (0, 0, -1), (1, 0, 0), (0.48, -0.6, -0.64)])
def test_raising_points_a_direction_up_by_the_shortest_turn(direction):
    turn = rotations.raising(np.array(direction, float))
    np.testing.assert_allclose(turn @ direction, (0, 0, 1), atol=1e-9)
    assert Rotation.from_matrix(turn).magnitude() == pytest.approx(np.arccos(direction[2]))
