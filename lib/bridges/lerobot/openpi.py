"""Frames for fine-tuning with openpi: exactly what its server is later sent, and what it should answer.

The units come from the suite's `Convention`, which the client of that server also uses. The features' names
are those that the data configurations in openpi's src/openpi/training/config.py read.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from lib.bridges.lerobot.frames import Frame, replay_steps
from lib.core.convention import Convention, ImageKey
from lib.core.errors import UsageError, choose
from lib.core.suite import Suite
from lib.core.world import PolicyWorld, Sample, World
from lib.policies.openpi.translation import to_request
from lib.record.journal import Journal

_VELOCITY, _POSITION = "joint_velocity", "joint_position"


@dataclass(frozen=True)
class _Features:
    """The names under which one of openpi's data configurations reads a convention's keys."""

    prefix: str  # takes the place of "observation/" in a request's key
    actions: str
    action_space: str = ""  # the one that it assumes, if the convention has several
    other_images: Mapping[str, str] = field(default_factory=dict)  # cameras that it needs and never sends


_FEATURES = {
    "droid": _Features("", "actions", _VELOCITY, {"exterior_image_2_left": "right"}),
    "libero": _Features("", "actions"),
    "aloha": _Features("observation.", "action"),
}


class OpenpiFrames:
    """Turns the episodes of a suite that has a convention into frames, `rate_hz` a second."""

    def __init__(self, suite: Suite, action_space: str | None) -> None:
        name, convention = next(iter(suite.conventions.items()))
        features = _FEATURES.get(name, _Features("", "actions"))

        def renamed[Key: Any](each: Key) -> Key:
            return replace(each, key=features.prefix + each.key.removeprefix("observation/"))

        others = (ImageKey(key, camera) for key, camera in features.other_images.items())
        self._convention = replace(
            convention,
            images=(*(replace(renamed(each), channels_first=False) for each in convention.images), *others),
            states=tuple(map(renamed, convention.states)),
            actions_key=features.actions,
            rate_hz=min(convention.rate_hz, suite.control_hz),
        )
        spaces = convention.action_spaces
        self._space = choose(
            "action_space", action_space or features.action_space or next(iter(spaces)), spaces
        )
        self._suite, self.rate_hz = suite, self._convention.rate_hz

    def run_keywords(self) -> dict[str, Any]:
        """Return the keywords with which `lib.run` must read a policy that was trained on these frames."""
        return {"suite": self._suite.name, "policy_action_space": self._space, "policy_rate_hz": self.rate_hz}

    def of(self, journal: Journal) -> Iterator[Frame]:
        """Replay an episode, and yield its frames."""
        convention, steps_a_frame = self._convention, self._suite.control_hz / self.rate_hz
        # An action may depend on later steps, so the first replay gathers the commands and renders nothing.
        steps = list(replay_steps(journal, lambda world, step: world.sample()))
        commands = np.array(
            [self._command(each) for each in (steps[0][0], *(after for _, after, _ in steps))]
        )
        starts = np.arange(0, len(steps) - 0.5, steps_a_frame)
        actions = dict(
            zip(np.rint(starts).astype(int).tolist(), self._actions(commands, starts), strict=True)
        )

        def look(world: World, step: int) -> Frame | None:
            if step not in actions:
                return None
            sensed = cast(PolicyWorld, world).sense(convention.inputs, np.random.default_rng(step))
            request = to_request(convention, sensed, instruction := world.amended(world.instruction))
            images, states = (
                {each.key: _nested(request, each.key) for each in keys}
                for keys in (convention.images, convention.states)
            )
            return Frame(instruction, images, states | {convention.actions_key: actions[step]}, "")

        return (replace(frame, source=source) for frame, _, source in replay_steps(journal, look) if frame)

    def _command(self, sample: Sample) -> list[float]:
        """Return the last command in the chosen action space, with joint targets for joint velocities."""
        space = _POSITION if self._space == _VELOCITY else self._space
        if space == self._suite.action_spaces[0]:
            return list(sample.action.values())
        if space not in sample.other_actions:
            raise UsageError(f"{self._suite.name} does not report its commands as {space}.")
        return list(sample.other_actions[space])

    def _actions(self, commands: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Return the server's action for the frames that start at these times, which are in control steps.

        Row n of `commands` is the command in force after n steps.
        """
        convention, steps_a_frame = self._convention, self._suite.control_hz / self.rate_hz
        commands = commands[:, np.argsort(convention.action_order or range(convention.action_size))]
        before, actions = (
            np.column_stack([np.interp(times, np.arange(len(commands)), column) for column in commands.T])
            for times in (starts, starts + steps_a_frame)
        )
        if self._space == _VELOCITY:
            actions = (actions - before) * self.rate_hz
        return _in_server_units(convention, self._space, actions, commands[np.rint(starts).astype(int) + 1])


def _in_server_units(
    convention: Convention, action_space: str, actions: np.ndarray, openings: np.ndarray
) -> np.ndarray:
    """Undo the scaling of `to_chunk`. The grippers' columns are taken from `openings`."""
    is_gripper = np.isin(np.arange(convention.action_size), convention.gripper_columns)
    scaling, (closed, opened) = convention.action_spaces[action_space], convention.gripper_closed_open
    factor = np.multiply(scaling.factor, convention.rate_hz if scaling.to_rate else 1)
    scaled = closed + openings * (opened - closed)
    scaled[:, ~is_gripper] = np.clip(actions[:, ~is_gripper] / factor, -scaling.limit, scaling.limit)
    return scaled


def _nested(request: Any, key: str) -> np.ndarray:
    for name in key.split("."):
        request = request[name]
    return np.asarray(request)
