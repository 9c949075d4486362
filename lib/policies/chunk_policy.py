"""An instruction-conditioned action-chunk policy that is told the objects' state."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lib.core.errors import EpisodeError
from lib.core.policy import PolicySpec
from lib.policies import features
from lib.policies.network import Network
from lib.policies.objects import Objects, from_state
from lib.policies.one_thread import one_thread
from lib.policies.weights_file import WeightsFile
from lib.policies.words import Vocabulary, mentions


@dataclass(frozen=True, kw_only=True)
class Card:
    """The metadata stored with a controller's weights."""

    name: str
    rate_hz: float
    run_steps: int
    terms: list[str]  # the words and pairs of words seen in training
    training: dict[str, Any]  # the budget and seeds that made it
    action_space: str = "joint_position"


class ChunkPolicy:
    """A learned controller that proposes chunks of actions: absolute targets, then each gripper (0 or 1).

    As a policy it reads the objects' state from the simulator. It has no memory and no randomness.
    """

    thread_safe = True
    robot = ""  # demonstrations are collected with a suite's own robot, so it is refused with any other

    def __init__(self, file: WeightsFile) -> None:
        self._file, self.card = file, Card(**json.loads(file.card))
        self._weights, card = file.weights(), self.card
        self._vocabulary = Vocabulary(card.terms)
        self.robot_inputs = features.robot_inputs(card.action_space)
        inputs = (*self.robot_inputs, "objects")
        self.spec = PolicySpec(
            card.name, file.version(), inputs, card.action_space, card.rate_hz, card.run_steps
        )

    def for_episode(self, seed: int) -> "ChunkPolicy":
        return self  # it has no state, so episodes can share it

    @one_thread()
    def propose(self, observation: Mapping[str, Any], instruction: str) -> np.ndarray:
        """Return the next chunk of actions, one row per control step, in the policy's action space."""
        return self.act(observation, instruction, from_state(observation["objects"]))

    def act(self, observation: Mapping[str, Any], instruction: str, objects: Objects) -> np.ndarray:
        """Return the next chunk of actions for the robot's state in `observation`, among these objects."""
        space, labels = self.card.action_space, [*objects.labels, ""]  # padded, since there may be no object
        hand_m, hand_rotation = features.hands(observation)
        scene = features.Inputs(
            robot=features.robot_features(observation, space),
            hand_m=hand_m,
            hand_rotation=hand_rotation,
            position_m=np.pad(objects.position_m, ((0, 1), (0, 0))),
            traits=np.pad(objects.traits, ((0, 1), (0, 0))),
            present=np.arange(len(labels)) < len(objects.labels),
            kinds=np.unique(labels, return_inverse=True)[1],
            labels=np.array([self._vocabulary.encode(label) for label in labels]),
            mentions=mentions(labels, instruction),
            instruction=self._vocabulary.encode(instruction),
        )
        inputs, network = features.Inputs(*(each[None] for each in scene)), Network(np, self._weights)
        if not network.fits(inputs):
            raise EpisodeError(
                f"The policy {self.card.name!r} was trained on other inputs than this suite gives: for "
                "another suite, or by an earlier release. Train it again with notebooks/train_policy.ipynb."
            )
        offsets, logits = network.chunk(network.encode(inputs), len(observation["gripper"]))
        return np.column_stack([observation[features.ORIGINS[space]] + offsets[0], logits[0] > 0])

    def save(self, path: str | Path) -> None:
        """Write the weights and their metadata to an npz file."""
        self._file.write(path)

    @classmethod
    def load(cls, path: str | Path) -> "ChunkPolicy":
        """Read a policy that `save` wrote."""
        return cls(WeightsFile.read(path))
