"""The world of the `challenge` suite: the single arm, with a force reading, secrets and amendments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lib.core.sequence import Step, StepMotion, Stopped
from lib.core.snapshot import Snapshot
from lib.core.world import Motion, State
from lib.sim.extras import Extra, Surface
from lib.sim.interfaces import to_digits
from lib.suites.challenge.judge import BROKE_RULE, ChallengeJudge
from lib.suites.challenge.scene import TURNTABLE, ChallengeTask, Scene, build
from lib.suites.challenge.secrets import Findings
from lib.suites.single_arm import world as single_arm
from lib.suites.single_arm.arms import PANDA
from lib.suites.single_arm.robot import CONTROL_HZ


@dataclass(frozen=True)
class Truth(single_arm.Truth):
    """The hidden state that the reference reads. Where there is a secret, it may not read the goals."""

    scene: Scene
    findings: Findings


class ChallengeWorld(single_arm.SingleArmWorld):
    """One episode's simulation of the `challenge` suite."""

    judge: ChallengeJudge
    grips_may_slip = False  # some tasks lift nothing, and in others a fall would break a rule

    def __init__(self, task: ChallengeTask, seed: int, extras: Sequence[Extra] = ()) -> None:
        self.scene = scene = task.declaration(seed)
        _, furnishing = task.random_streams(seed, 2)
        motors = {TURNTABLE: scene.turntable.speed_rad_s} if scene.turntable else {}
        objects = scene.props | {extra.name: extra.prop for extra in extras}
        self._start(PANDA, build(scene, PANDA, furnishing, extras), objects, motors)
        self.judge = ChallengeJudge(scene, self._items, CONTROL_HZ)
        self.instruction, self.completion_rules = scene.instruction, self.judge.rules
        self._findings = dict.fromkeys(scene.secret.keys if scene.secret else (), 0.0)
        self._force_n = np.zeros(3)  # kept here, since a restored simulation has no forces until it steps

    def observe(self) -> dict[str, Any]:
        observation = super().observe() | {"force": self._force_n.tolist()}
        return observation | ({"amendment": words} if (words := self.amendment()) else {})

    def amendment(self) -> str:
        return self.scene.amendment.words if self.scene.amendment and self.judge.is_amended else ""

    def hold(self, steps: int) -> Motion:
        for _ in super().hold(steps):
            self._force_n = np.array(to_digits(self.arm.external_force_n, 1))
            if secret := self.scene.secret:
                secret.note(self._findings, self._items, self._force_n)
                secret.show(self._findings, self._items, self.physics)
            yield

    def run_step(self, interface: str, step: Step, following: Step | None) -> StepMotion:
        return self._until_amended(super().run_step(interface, step, following))

    def pause(self, steps: int) -> StepMotion:
        return self._until_amended(super().pause(steps))

    def task_bodies(self) -> list[int]:
        return [self._items[name].body for name in self.scene.objects]

    def target_bodies(self) -> list[int]:
        """Return no object if disturbing one could give a secret away, or break a rule for the operator."""
        return [] if self.scene.secret or self.scene.forbidden else super().target_bodies()

    def free_surfaces(self) -> list[Surface]:
        return [replace(surface, taken=self.scene.lanes) for surface in super().free_surfaces()]

    def snapshot(self) -> Snapshot:
        broken = self.scene.forbidden if self.outcome().end == BROKE_RULE else None
        return replace(super().snapshot(), ended_by=broken.failure if broken else "")

    def save(self) -> State:
        findings = np.array(list(self._findings.values()), float)
        return super().save() | {"force": self._force_n.copy(), "findings": findings}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._force_n = state["force"].copy()
        self._findings = dict(zip(self._findings, state["findings"].tolist(), strict=True))

    def truth(self) -> Truth:
        return Truth(**vars(super().truth()), scene=self.scene, findings=dict(self._findings))

    def _until_amended(self, motion: StepMotion) -> StepMotion:
        """Run a step of a sequence to its end, and stop the sequence there if an amendment came meanwhile."""
        was_amended = self.judge.is_amended
        remark = yield from motion
        if self.judge.is_amended and not was_amended:
            raise Stopped("that step ran, and then the instruction was amended")
        return remark
