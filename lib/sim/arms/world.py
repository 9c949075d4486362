"""The base of every world whose robot is one arm or a pair of arms."""

from functools import cached_property
from typing import Any, Protocol

import numpy as np

from lib.core.interface import Command
from lib.core.policy import PolicySpec
from lib.core.sequence import COMMAND, Step, StepMotion
from lib.core.snapshot import Hand, Snapshot
from lib.core.world import Motion, Outcome, PolicyWorld
from lib.sim.arms import steps as arm_steps
from lib.sim.arms.arm import Arm
from lib.sim.arms.pair import Pair
from lib.sim.goals import Judge, ObjectJudge
from lib.sim.snapshots import SceneReader
from lib.sim.world import SimWorld


class Servos(Protocol):
    """The methods that `Arm` and `Pair` share. A plan has one native action for each control step."""

    def observe(self) -> dict[str, Any]: ...

    def command(self, action: np.ndarray) -> None: ...

    def plan_move(self, command: Command) -> np.ndarray: ...

    def plan_edit(self, proposal: np.ndarray, command: Command) -> np.ndarray: ...

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray: ...


class ArmWorld(SimWorld, PolicyWorld):
    """A world whose robot is one arm or two.

    It runs commands through `_servos`, and updates `judge` after each step. A subclass sets both.
    """

    _servos: Servos
    judge: Judge

    def observe(self) -> dict[str, Any]:
        return self._servos.observe()

    def move(self, interface: str, command: Command) -> Motion:
        return self.follow(self._servos.plan_move(command))

    def check_step(self, interface: str, step: Step, expected: Any) -> Any:
        if step.kind == COMMAND:
            return super().check_step(interface, step, expected)
        return arm_steps.check_step(self._arms_by_prefix, step, expected)

    def run_step(self, interface: str, step: Step, following: Step | None) -> StepMotion:
        if step.kind == COMMAND:
            return super().run_step(interface, step, following)
        return arm_steps.run_step(self._arms_by_prefix, step, self.hold)

    def pause(self, steps: int) -> StepMotion:
        return arm_steps.pause(self._arms_by_prefix, steps, self.hold)

    @property
    def _arms_by_prefix(self) -> arm_steps.Arms:
        if isinstance(self._servos, Pair):
            return {f"{side}_": arm for side, arm in self._servos.items()}
        return {"": self._servos} if isinstance(self._servos, Arm) else {}

    def edit(self, actions: np.ndarray, command: Command) -> Motion:
        return self.follow(self._servos.plan_edit(actions, command))

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        return self._servos.adapt(np.asarray(chunk, float), spec)

    def follow(self, actions: np.ndarray) -> Motion:
        for action in actions:
            self._servos.command(action)
            yield from self.hold(1)

    def hold(self, steps: int) -> Motion:
        for _ in range(steps):
            self.physics.step()
            self.judge.update()
            yield

    def outcome(self) -> Outcome:
        return self.judge.outcome()

    def task_bodies(self) -> list[int]:
        model = self.physics.model
        bodies = {model.body(body).name: body for body in range(model.nbody)}
        named = [bodies[name] for goal in self.judge.goals for name in goal.names if name in bodies]
        shown = np.flatnonzero(model.body_mocapid >= 0).tolist()  # such as the pictures on a screen
        return list(dict.fromkeys([*named, *shown, *super().task_bodies()]))

    def target_bodies(self) -> list[int]:
        judge = self.judge
        if not isinstance(judge, ObjectJudge):
            return []
        unmet = {goal.names[0] for goal in judge.goals if goal.names and not goal.holds(judge.items)}
        return [item.body for item in judge.items.movable if item.name in unmet]

    def snapshot(self) -> Snapshot:
        return self.scene_reader.snapshot(self.hands_now())

    def hands_now(self) -> dict[str, Hand]:
        """Return where each hand is and where it was told to be, without its contacts."""
        return {
            prefix.removesuffix("_") or "arm": Hand(
                position_m=arm.pose.position_m.copy(),
                commanded_m=arm.commanded_pose.position_m.copy(),
                commanded_opening=arm.commanded_opening,
            )
            for prefix, arm in self._arms_by_prefix.items()
        }

    @cached_property
    def scene_reader(self) -> SceneReader:
        """The source of snapshots. Its objects must name the hands "arm", or "left" and "right".

        A world with doors or drawers, or whose judge is not an `ObjectJudge`, overrides it.
        """
        assert isinstance(self.judge, ObjectJudge)
        return SceneReader(self.physics, self.judge, self.judge.items)
