import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import lib
from lib import suites
from lib.core.errors import Refusal
from lib.suites.gym import GymTask, GymWorld, View, gym_suite

PAGE = Path(__file__).parents[3] / "docs" / "outside-benchmarks.md"
TASK = GymTask(
    name="walk", env_id="Line", horizon_steps=20, instruction="Walk right.", completion_rules="x reaches 1."
)


class Line(gymnasium.Env):
    """A point that falls off at x = -1."""

    action_space = gymnasium.spaces.Box(-0.1, 0.7, (1,))
    observation_space = gymnasium.spaces.Dict({"x": gymnasium.spaces.Box(-9, 9, (1,), float)})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-0.05, 0.05, 1)
        return {"x": self.x}, {}

    def step(self, action):
        self.x = self.x + action
        return {"x": self.x}, 2.0, bool(self.x[0] < -1), False, {}

    def render(self):
        frame = np.zeros((10, 10, 3), np.uint8)
        frame[:5, :5] = 255
        return frame


class LineWorld(GymWorld):
    def make_env(self, seed):
        return Line()

    def observe(self):
        return {"x": round(float(self.observation["x"][0]), 3)}

    def is_solved(self):
        return self.observation["x"][0] >= 1


class Walker:
    def __init__(self, stride):
        self.stride = stride

    def answer(self, packet):
        action = None if packet.decision else [self.stride]
        return lib.Call("act", {"reason": "on", "action": action, "steps": 2})


def line_suite(**changes):
    declared = {"name": "line", "world": LineWorld, "tasks": [TASK], "control_hz": 10, "max_steps": 2}
    declared |= {"description": "A point.", "fields": {"x": "its place"}, "action_axes": ("dx",)}
    return gym_suite(**declared | changes)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(suites, "_added", {})


def test_the_manuals_example_runs_on_workers_and_replays(tmp_path):
    code = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.S)[-1]
    checks = """
assert table.success.tolist() == [True] * 3 and (table["return"] < 0).all(), table.T
assert lib.verify("data/runs/reacher").verified.all()
assert not lib.run(suite="reacher", seeds=[0, 1, 2], operator="idle", out="idle").success.any()
world = Reacher(touch, 0)
red, green, _ = world.render("top").astype(int).transpose(2, 0, 1)
u, v = world.camera("top").project(world.physics.data.body("target").xpos).astype(int)
assert red[v, u] > 2 * green[v, u]
"""
    done = subprocess.run([sys.executable, "-c", code + checks], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("stride", "end", "steps"), [(0.3, "success", 4), (-0.1, "terminated", 11)])
def test_a_null_repeats_the_action_until_the_environment_ends_it(stride, end, steps, tmp_path):
    lib.add_suite(line_suite())
    (row,) = lib.run(suite="line", seeds=[0], operator=Walker(stride), out=tmp_path).to_dict("records")
    assert (row["end"], row["steps"], row["return"]) == (end, steps, 2 * steps)
    assert row["success"] == (end == "success")


def test_an_action_is_allowed_at_its_bound_and_refused_beyond():
    world = LineWorld(TASK, 0)
    world.move("action", {"action": [0.7], "steps": 1})
    with pytest.raises(Refusal, match="between"):
        world.move("action", {"action": [0.71], "steps": 1})


def test_the_environments_own_picture_keeps_its_corners():
    image = LineWorld(TASK, 0).render("scene", 2)
    assert image.shape == (720, 960, 3)
    assert image[[0, 0, -1, -1], [0, -1, 0, -1], 0].tolist() == [255, 0, 0, 0]


def test_mistakes_in_a_declaration_are_explained(tmp_path):
    with pytest.raises(lib.UsageError, match="takes 1 numbers"):
        line_suite(action_axes=("dx", "dy"))
    with pytest.raises(lib.UsageError, match="other than its own"):
        View((0, 0, 1), (0, 0, 1))
    for changes, cause in [
        ({"name": "single_arm"}, "shipped suite"),
        ({"name": "a/b"}, "suite's name"),
        ({"tasks": []}, "no task"),
        ({"tasks": [replace(TASK, name="Walk-v0")]}, "task's name"),
    ]:
        with pytest.raises(lib.UsageError, match=cause):
            lib.add_suite(line_suite(**changes))
    lib.add_suite(line_suite())
    with pytest.raises(lib.RunError, match="no reference script"):
        lib.run(suite="line", seeds=[0], out=tmp_path)


def test_discrete_actions_are_refused():
    class Cart(LineWorld):
        make_env = GymWorld.make_env

    with pytest.raises(lib.UsageError, match="flat Box"):
        Cart(replace(TASK, env_id="CartPole-v1"), 0)
