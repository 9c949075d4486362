"""An object's traits hold what a camera could tell, and no more."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lib.policies.objects import ROUND, from_state, turned


def traits(rotation, half_size_m, symmetry):
    sensed = {
        "labels": ["thing"],
        "position_m": np.zeros((1, 3)),
        "orientation_wxyz": rotation.as_quat(scalar_first=True)[None],
        "half_size_m": np.array([half_size_m]),
        "symmetry": np.array([symmetry]),
    }
    return from_state(sensed).traits


def yaw(angle_rad):
    return Rotation.from_euler("z", angle_rad)


@pytest.mark.parametrize(
    ("half_size_m", "symmetry", "turn_rad", "looks_the_same"),
    [
        ((0.02, 0.02, 0.02), 4, np.pi / 2, True),
        ((0.02, 0.02, 0.02), 4, np.pi / 4, False),
        ((0.04, 0.02, 0.02), 2, np.pi, True),
        ((0.04, 0.02, 0.02), 2, np.pi / 2, False),
        ((0.03, 0.03, 0.05), ROUND, 0.77, True),
        ((0.05, 0.03, 0.04), 1, np.pi, False),
    ],
)
def test_a_turn_changes_the_traits_only_if_it_changes_the_looks(
    half_size_m, symmetry, turn_rad, looks_the_same
):
    before, after = (traits(yaw(0.3 + each), half_size_m, symmetry) for each in (0, turn_rad))
    assert np.allclose(before, after, atol=1e-5) == looks_the_same


@pytest.mark.parametrize("seed", range(8))
def test_turning_the_traits_equals_turning_the_object(seed):
    rng = np.random.default_rng(seed)
    rotation, size_m, angle_rad = Rotation.random(rng=rng), rng.uniform(0.01, 0.1, 3), rng.uniform(-3, 3)
    symmetry = (ROUND, 1, 2, 4)[seed % 4]
    np.testing.assert_allclose(
        turned(np, traits(rotation, size_m, symmetry), angle_rad),
        traits(yaw(angle_rad) * rotation, size_m, symmetry),
        atol=1e-5,
    )
