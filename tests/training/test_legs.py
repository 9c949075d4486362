"""The worlds and the reward with which the G1's legs are trained."""

import mujoco
import numpy as np
import pytest

from lib.sim.g1 import g1_spec
from lib.sim.g1.legs import shipped_network
from lib.training.legs_environment import LegsEnvironment
from lib.training.legs_practice import GROUNDS
from lib.training.legs_worlds import heights_m, simplified_g1


@pytest.mark.parametrize("kind", ["stairs", "slopes"])
def test_the_heights_that_a_robot_is_told_are_those_of_its_ground(kind):
    rng, hills = np.random.default_rng(0), GROUNDS[kind][-1]
    model = simplified_g1(hills, rng)
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    x_m, down = rng.uniform(-1, 13, 200), np.array([0.0, 0, -1])
    found_m = [5 - mujoco.mj_ray(model, data, np.array([x, 3, 5]), down, None, True, -1, None) for x in x_m]
    assert heights_m(x_m, hills.rise_m, hills.tread_m, hills.is_stepped) == pytest.approx(found_m, abs=1e-6)
    assert model.body_mass.sum() == pytest.approx(g1_spec(hands=True).compile().body_mass.sum(), abs=1.2)


def test_the_shipped_network_earns_more_and_falls_less_than_the_gait_alone():
    def practise(act):
        environment = LegsEnvironment({"run": 6, "slopes": 6}, 0.97, np.random.default_rng(0))
        steps = [environment.step(act(environment.observe())) for _ in range(150)]
        return np.sum([each.reward for each in steps]), np.sum([each.failed for each in steps])

    (trained, trained_falls), (alone, falls) = (
        practise(shipped_network().act),
        practise(lambda _: np.zeros((12, 12))),
    )
    assert trained > 2 * alone
    assert trained_falls <= 1 < 4 < falls
