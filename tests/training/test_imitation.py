import numpy as np

from lib.training import ppo
from lib.training.imitation import imitate
from tests.training.test_ppo import Homing


class ScriptedHoming(Homing):
    def scripted(self):
        return (-2 * self.offsets).clip(-1, 1)


def test_the_actor_learns_the_script_from_observations_in_awkward_units():
    rng = np.random.default_rng(0)
    homing, schedule = ScriptedHoming(rng), ppo.Schedule(rounds=12, learning_rate=(1e-2, 1e-3))
    *_, (learner, _) = imitate(ppo.new_learner(homing, (16,), rng), [homing], schedule, rng, [1.0])
    unseen = ScriptedHoming(rng)
    assert np.abs(learner.actor.act(unseen.observe()) - unseen.scripted()).mean() < 0.1
