"""A suite without physics, so that tests of the loop take milliseconds: slide a marker to a hidden goal.

`tests.slider.install()` registers it as "slider". In the task "cue" the goal is named once, at the start.
"""

from dataclasses import dataclass

import numpy as np

from lib.core.camera import Camera
from lib.core.errors import Refusal
from lib.core.fields import Integer, Vector
from lib.core.interface import Call, Interface
from lib.core.policy import PolicySpec
from lib.core.suite import Review, Suite, Task
from lib.core.world import Outcome, Path, PolicyWorld
from lib.suites import MODULES

REACH_M = 0.05
STEPS = Integer("steps", "how long", 1, 5)


@dataclass(frozen=True, kw_only=True)
class Slide(Task):
    distance_m: float
    cue: bool = False


class Slider(PolicyWorld):
    instruction = "Slide to the goal."
    completion_rules = "The marker is within 1 mm of the goal."

    def __init__(self, task, seed):
        self.task, self.steps = task, 0
        self.x = self.target = seed % 100 / 1000
        self.goal = round(self.x + task.distance_m * (-1 if task.cue and seed % 2 else 1), 3)

    def observe(self):
        return {"position": [round(self.x, 4)]}

    def shown_once(self):
        return f"the goal is at {self.goal}" if self.task.cue and not self.steps else ""

    def camera(self, name):
        return Camera(480, 270, 300.0, np.array([0.0, -1, 0]), np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]))

    def render(self, camera, scale=1):
        image = np.full((270 * scale, 480 * scale, 3), 40 * len(camera), np.uint8)
        column = int(240 + 300 * self.x) % 470 * scale
        image[:, column : column + 4 * scale] = (255, 0, 0)
        return image

    def move(self, interface, command):
        target = self.target if command["position"] is None else command["position"][0]
        if abs(target - self.x) > REACH_M + 1e-4:
            raise Refusal(f"the target is {abs(target - self.x):.3f} m away")
        return self.follow(np.linspace(self.x, target, command["steps"] + 1)[1:, None])

    def hold(self, steps):
        return self.follow(np.full((steps, 1), self.target))

    def follow(self, actions):
        for (x,) in actions:
            self.x = self.target = float(x)
            self.steps += 1
            yield

    def edit(self, actions, command):
        return self.follow(actions[: command["steps"]] + (command["shift"] or 0))

    def outcome(self):
        arrived = abs(self.x - self.goal) < 1e-3
        return Outcome("success" if arrived else None, arrived, 100.0 * arrived)

    def save(self):
        return {"marker": np.array([self.x, self.target, self.steps])}

    def restore(self, state):
        self.x, self.target, self.steps = state["marker"].tolist()

    def truth(self):
        return self.goal

    def sense(self, inputs, noise):
        return {"x": self.x}

    def adapt(self, chunk, spec):
        return chunk

    def preview(self, actions):
        rows = len(actions)
        position = np.column_stack([actions[:, 0], np.zeros((rows, 2))])
        return {"marker": Path(position, np.tile([1.0, 0, 0, 0], (rows, 1)), np.ones(rows))}


class Creep:
    """Moves 1 mm a step, forward unless told to go back."""

    spec = PolicySpec("creep", "1", ("x",), "position", 25, 10)

    def propose(self, observation, instruction):
        direction = -1 if "back" in instruction else 1
        return observation["x"] + direction * 0.001 * np.arange(1, 51)[:, None]


def reference(goal, packet):
    (x,) = packet.observation["position"]
    move = {
        "reason": "nearer",
        "position": [round(x + float(np.clip(goal - x, -REACH_M, REACH_M)), 4)],
        "steps": 5,
    }
    if packet.proposal is None:
        return Call("act", move)
    if goal > x:
        return Call("accept", {"execution": "ok", "intent": "aligned", "reason": "right way", "steps": 15})
    return Call("act", {"execution": "ok", "intent": "misaligned", **move})


SLIDE = Interface("slide", "Slide the marker.", (Vector("position", "in m", ("x",), nullable=True), STEPS))
EDIT = Interface("edit", "Shift the proposal.", (Vector("shift", "in m", ("x",), nullable=True), STEPS))
TASKS = (
    Slide(name="near", horizon_steps=200, distance_m=0.15),
    Slide(name="behind", horizon_steps=200, distance_m=-0.15),
    Slide(name="far", horizon_steps=10_000, distance_m=3.0),
    Slide(name="cue", horizon_steps=1_000, distance_m=2.5, cue=True),
)
SUITE = Suite(
    name="slider",
    tasks={task.name: task for task in TASKS},
    make_world=Slider,
    control_hz=25,
    description="A marker on a rail. " + "It slides along x, and a command may move it 5 cm at most. " * 40,
    fields={"position": "[x] in m"},
    cameras=("left", "right", "top"),
    conditions=("direct", "hybrid", "policy"),
    interfaces={"direct": (SLIDE,), "hybrid": (SLIDE,)},
    reference=reference,
    review=Review(max_accept_steps=15, edit=EDIT, rewrite=True),
    policies={"creep": Creep},
    action_spaces=("position",),
    policy_inputs=("x",),
)


def install():
    MODULES["slider"] = __name__
