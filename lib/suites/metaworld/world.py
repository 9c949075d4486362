"""A world that wraps one of Meta-World's environments."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import metaworld
import mujoco
import numpy as np

from lib.core.errors import EpisodeError
from lib.core.interface import Command
from lib.core.policy import PolicySpec
from lib.core.snapshot import SCENE, GoalState, Hand, Snapshot, Thing, Zone
from lib.core.world import Motion, ObjectState, Path, PolicyWorld, Sample, State
from lib.sim.interfaces import DECIMALS, rounded
from lib.sim.object_state import by_label, state_of
from lib.sim.render import Marker
from lib.suites.gym import MujocoWorld, View
from lib.suites.metaworld.control import SawyerControl
from lib.suites.metaworld.tasks import MetaWorldTask

VIEWS = {
    "left": View((-0.85, 0.52, 0.62), (0.0, 0.68, 0.12), 0.8),
    "right": View((0.8, 0.15, 0.68), (0.08, 0.68, 0.1), 0.8),
    "wrist": View((0.13, -0.07, 0.06), (0, 0, -0.09), 1.3, follows="hand"),
}
POLICY_INPUTS = (
    *("end_effector", "commanded_position", "gripper", "commanded_gripper", "objects", "state"),
    *VIEWS,
)

_FINGERS_DOWN_WXYZ = (1.0, 0.0, 0.0, 0.0)
_MARKER_RADIUS_M, _MARKER_RGBA = 0.015, (0.65, 0.1, 1.0, 1.0)  # purple, unlike any object in Meta-World
_SHADOW_PX = 2048
_OBJECT_HALF_SIZE_M = 0.02  # Meta-World tells only where an object is
_AT_OBJECT_M = 0.08  # a contact this near to the object is work on it, such as pressing a button
_FREE_LAG_M = 0.03


def seeded_env(env_id: str, seed: int) -> Any:
    """Return a Meta-World environment with its goal observable, which will draw its layout from a seed.

    Meta-World's own seeded constructors use NumPy's global generator, which threads would share.
    """
    env = metaworld.ALL_V3_ENVIRONMENTS[env_id]()
    env._partially_observable, env._freeze_rand_vec = False, False
    env._set_task_called = env.seeded_rand_vec = True
    del env.sawyer_observation_space  # cached with the goal hidden
    env.seed(seed)
    return env


def stop_thermos(env: Any) -> None:
    """Stop the thermos of the stick tasks after a reset.

    On our MuJoCo version, unlike the one that Meta-World asks for, the hand hits the thermos during the
    reset. The reset restores its position but not its speed along x, so it would slide to the goal by itself.
    """
    if env.task_name.startswith("SawyerStick"):
        env.data.qvel[15] = 0


def quicken_contacts(env: Any) -> None:
    """Give an environment a `touching_object` that has the same answers, without a loop over the contacts.

    Meta-World calls it at every step, and its own takes a large part of the step's time.
    """
    env.touching_object = partial(_pads_press_on, env.data)


def _pads_press_on(data: mujoco.MjData, geom_id: int) -> bool:
    pairs, rows = data.contact.geom, data.contact.efc_address
    on_geom = (pairs == geom_id).any(axis=1)
    return bool(on_geom.any()) and all(
        data.efc_force[rows[on_geom & (pairs == data.geom(pad).id).any(axis=1)]].sum() > 0
        for pad in ("leftpad_geom", "rightpad_geom")
    )


class MetaWorld(MujocoWorld, PolicyWorld):
    views: ClassVar[Mapping[str, View]] = VIEWS
    moving_cameras = ("wrist",)
    grips_may_slip = False  # many tasks lift nothing
    push_between_s, strongest_push_n = (0.25, 0.45), 300.0  # episodes are short, and the hand is held stiffly
    task: MetaWorldTask

    def __init__(self, task: MetaWorldTask, seed: int) -> None:
        super().__init__(task, seed)
        stop_thermos(self.env)
        self.hand = SawyerControl(self.env)
        self.completion_rules += f" Commanded positions must stay within {self.hand.workspace}."
        self.physics.model.vis.quality.shadowsize = _SHADOW_PX

    def make_env(self, seed: int) -> Any:
        env = seeded_env(self.task.env_id, seed)
        # The episode enforces the horizon itself, and does not count steps spent waiting for an answer.
        env.max_path_length = sys.maxsize
        quicken_contacts(env)
        return env

    def is_solved(self) -> bool:
        return bool(self.info["success"])

    def measures(self) -> Mapping[str, float]:
        """Return no extra table columns.

        The summed reward is left out: the episode stops at its first success, so a faster one would earn
        less.
        """
        return {}

    def observe(self) -> dict[str, Any]:
        return {
            "position": rounded(self.hand.position_m),
            "commanded_position": rounded(self.hand.commanded_position_m),
            "gripper": round(self.hand.opening(self.observation), DECIMALS),
            "commanded_gripper": round(self.hand.commanded_opening, DECIMALS),
        }

    def object_state(self) -> ObjectState:
        objects = self._objects()
        return by_label(zip(objects["labels"], map(state_of, objects["position_m"]), strict=True))

    def markers(self) -> Sequence[Marker]:
        """Return a marker at the goal that is judged.

        In several tasks, Meta-World's own goal site is somewhere else.
        """
        goal_m = np.array(self.env._target_pos, float)
        return [Marker(goal_m, _MARKER_RADIUS_M, _MARKER_RGBA)] if self.task.marked else []

    def task_places_m(self) -> list[np.ndarray]:
        return list(self._objects()["position_m"])

    def target_bodies(self) -> list[int]:
        return [body for body in self.task_bodies() if self.physics.model.body_dofnum[body] == 6]

    def pushed_body(self) -> int:
        return int(self.physics.model.body("hand").id)

    def move(self, interface: str, command: Command) -> Motion:
        return self.follow(self.hand.plan_move(command))

    def edit(self, actions: np.ndarray, command: Command) -> Motion:
        return self.follow(self.hand.plan_edit(actions, command))

    def follow(self, actions: np.ndarray) -> Motion:
        for action in self.hand.to_actions(actions):
            self.step(action)
            yield

    def hold(self, steps: int) -> Motion:
        return self.follow(self.hand.plan_move({"steps": steps}))

    def save(self) -> State:
        """Return the state as one array, because each array adds a fixed cost to every checkpoint."""
        parts = (self.physics.save(), self.observation, self.env._prev_obs, [self.end == "success"])
        return {"state": np.concatenate(parts)}

    def restore(self, state: State) -> None:
        saved = np.array(state["state"], float)
        if saved.shape != self.save()["state"].shape:
            raise EpisodeError("The saved state belongs to another scene.")
        ends = np.cumsum([len(self.physics.save()), len(self.observation), len(self.env._prev_obs)])
        physics, self.observation, self.env._prev_obs, (solved,) = np.split(saved, ends)
        self.physics.restore(physics)
        self.end = "success" if solved else None

    def sample(self) -> Sample:
        hand, names = self.hand, ("x", "y", "z", "gripper")
        return Sample(
            state=dict(zip(names, (*hand.position_m, hand.opening(self.observation)), strict=True)),
            action=dict(zip(names, (*hand.commanded_position_m, hand.commanded_opening), strict=True)),
        )

    def sense(self, inputs: tuple[str, ...], noise: np.random.Generator) -> dict[str, Any]:
        hand = self.hand
        sensors: dict[str, Callable[[], Any]] = {
            "end_effector": lambda: np.concatenate([hand.position_m, _FINGERS_DOWN_WXYZ]),
            "commanded_position": lambda: hand.commanded_position_m,
            "gripper": lambda: np.array([hand.opening(self.observation)]),
            "commanded_gripper": lambda: np.array([hand.commanded_opening]),
            "objects": self._objects,
            "state": self.observation.copy,
        }
        return self.read_inputs(inputs, POLICY_INPUTS, sensors)

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        return self.hand.adapt(np.asarray(chunk, float), spec)

    def preview(self, actions: np.ndarray) -> dict[str, Path]:
        orientation_wxyz = np.tile(_FINGERS_DOWN_WXYZ, (len(actions), 1))
        return {"arm": Path(actions[:, :3].copy(), orientation_wxyz, actions[:, 3].copy())}

    def snapshot(self) -> Snapshot:
        model, data, object_m = self.physics.model, self.physics.data, self.observation[4:7].copy()
        pairs = model.geom_bodyid[data.contact.geom]
        pads = [model.body(name).id for name in ("leftpad", "rightpad")]
        left, right = (set(pairs[:, ::-1][pairs == pad].tolist()) - {0, *pads} for pad in pads)
        is_at_object = np.linalg.norm(self.hand.position_m - object_m) < _AT_OBJECT_M
        hand = Hand(
            position_m=self.hand.position_m.copy(),
            commanded_m=self.hand.commanded_position_m,
            commanded_opening=self.hand.commanded_opening,
            holds="object" if is_at_object and left & right else "",
            touches={SCENE} if left | right and not is_at_object else (),
            free_lag_m=_FREE_LAG_M,
        )
        thing = Thing(label="object", box=Zone(object_m, np.full(3, _OBJECT_HALF_SIZE_M)), can_topple=False)
        goal = GoalState(
            words="the task is solved",
            is_met=self.end == "success",
            things=() if self.task.name.startswith("reach") else ("object",),
            target=Zone(np.array(self.env._target_pos, float)),
        )
        return Snapshot(
            goals=[goal], things={"object": thing}, hands={"arm": hand}, body_m=hand.position_m[None]
        )

    def _objects(self) -> dict[str, Any]:
        """Return the object positions in Meta-World's observation, leaving out an absent second object."""
        seen = self.observation
        places_m = {"goal": seen[36:39], "object": seen[4:7]}
        if seen[11:14].any():
            places_m["second"] = seen[11:14]
        return {"labels": list(places_m), "position_m": np.array(list(places_m.values()))}
