import mujoco
import numpy as np
import pytest

from lib.policies.actor import Actor
from lib.training import ppo
from lib.training.environments import Feedback, Simulations


class Homing:
    """A point far from the origin, seen in awkward units, that earns by being at its goal."""

    action_size, discount = 2, 0.8

    def __init__(self, rng):
        self.rng, self.offsets = rng, rng.uniform(-1, 1, (64, 2))

    def observe(self):
        return 500 + 100 * self.offsets

    def step(self, actions):
        assert np.abs(actions).max() <= 1
        self.offsets += 0.3 * actions
        distance = np.linalg.norm(self.offsets, axis=1)
        failed, timed_out = distance > 2, self.rng.random(64) < 0.1
        self.offsets[failed | timed_out] = self.rng.uniform(-1, 1, ((failed | timed_out).sum(), 2))
        return Feedback(0.2 * (1 - distance) - failed, failed, timed_out, {"distance": distance.mean()})


def test_it_learns_to_home_and_the_actor_survives_a_file(tmp_path):
    rng = np.random.default_rng(0)
    environment = Homing(rng)
    rounds = list(
        ppo.train(ppo.new_learner(environment, (16,), rng), [environment], ppo.Schedule(rounds=30), rng)
    )
    (_, [first]), (learner, [last]) = rounds[0], rounds[-1]
    assert last["distance"] < 0.4 * first["distance"]
    np.savez(tmp_path / "actor.npz", **learner.actor.arrays("a/"))
    actor = Actor.from_arrays(dict(np.load(tmp_path / "actor.npz")), "a/")
    assert np.sign(actor.act(np.array([560.0, 440.0]))).tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("failed", "timed_out", "expected"),
    [
        (False, False, 1 + 0.5 * (4 + 0.9 * (3 + 0.5 * 8 - 4)) - 2),
        (True, False, 1 - 2),
        (False, True, 1 + 0.5 * 2 - 2),
    ],
)
def test_nothing_of_the_next_episode_counts_towards_an_advantage(failed, timed_out, expected):
    rewards, values = np.array([[1.0], [3.0]]), np.array([[2.0], [4.0], [8.0]])
    ends = (np.array([[first], [False]]) for first in (failed, timed_out))
    assert ppo.advantages(rewards, values, *ends, discount=0.5)[0, 0] == pytest.approx(expected)


def test_each_copy_follows_its_own_controls_as_a_plain_simulation_would():
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><option timestep="0.01"/><worldbody><body><joint name="j" type="slide"/><geom size="0.1"/>'
        '</body></worldbody><actuator><motor joint="j"/></actuator></mujoco>'
    )
    controls = np.random.default_rng(0).normal(0, 50, (3, 4, 1))
    simulations, data = Simulations(model, 3, control_hz=20), mujoco.MjData(model)
    simulations.qpos[2] = data.qpos[:] = 0.7
    simulations.run(controls[:, :2])
    qpos, qvel = simulations.run(controls[:, 2:])
    for control in controls[2]:
        data.ctrl = control
        mujoco.mj_step(model, data, 5)
    assert (qpos[2, -1], qvel[2, -1], simulations.qpos[2]) == (data.qpos, data.qvel, data.qpos)


def test_orthogonal_updates_learn_too_and_a_limit_on_divergence_slows_the_policy():
    def trained(**more):
        rng = np.random.default_rng(0)
        learner = ppo.new_learner(environment := Homing(rng), (16,), rng)
        *_, (_, [last]) = ppo.train(
            learner, [environment], ppo.Schedule(rounds=30, orthogonal=True, **more), rng
        )
        return last["distance"]

    assert trained() < 0.5 * trained(max_divergence=0)
