"""A policy that sees only what an operator in Direct does: pictures, calibration and the robot's state."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lib.core.policy import CALIBRATION, MEMORY, ChunkWithMemory
from lib.policies import features
from lib.policies.chunk_policy import ChunkPolicy
from lib.policies.detector import Detector
from lib.policies.objects import Objects
from lib.policies.one_thread import one_thread
from lib.policies.tracking import Robot, track

PIXELS = "_pixels"  # ends the name of a policy that sees


class PixelPolicy:
    """A detector and a tracker in front of a controller. Its name is the controller's, with "_pixels"."""

    thread_safe = True
    robot = ChunkPolicy.robot

    def __init__(self, controller: ChunkPolicy, detector: Detector) -> None:
        self.controller, self.detector, self.card = controller, detector, controller.card
        # A study warns of a task that has other objects.
        self.known_objects, self.known_tasks = detector.labels, detector.card.training["tasks"]
        own = (*controller.robot_inputs, *detector.card.training["base_inputs"])
        self.spec = replace(
            controller.spec,
            name=controller.spec.name + PIXELS,
            version=controller.spec.version[:6] + detector.version[:6],
            inputs=(*detector.card.cameras, CALIBRATION, *own, MEMORY),
        )

    def for_episode(self, seed: int) -> "PixelPolicy":
        return self  # the episode keeps its memory, so episodes can share it

    @one_thread()
    def propose(self, observation: Mapping[str, Any], instruction: str) -> ChunkWithMemory:
        """Return the next chunk of actions, with the objects to remember."""
        objects, memory = self.look(observation)
        return ChunkWithMemory(self.controller.act(observation, instruction, objects), memory)

    def look(self, observation: Mapping[str, Any]) -> tuple[Objects, np.ndarray]:
        """Return the objects that it sees or remembers, and its next memory."""
        names, hand_m = self.detector.card.cameras, features.hands(observation)[0]
        cameras = [observation[CALIBRATION][name] for name in names]
        found = self.detector.detect([observation[name] for name in names], cameras)
        is_closed = observation["commanded_gripper"][: len(hand_m)] < 0.5
        robot = Robot(observation.get("odometry", np.zeros(3)), hand_m, is_closed)
        return track(observation[MEMORY], found, robot, cameras, self.detector.card.most)

    def save(self, path: str | Path) -> None:
        """Write the controller to an npz file, and the detector beside it as `<name>_detector.npz`."""
        self.controller.save(path)
        self.detector.save(detector_path(path))

    @classmethod
    def load(cls, path: str | Path) -> "PixelPolicy":
        """Read a policy that `save` wrote."""
        return cls(ChunkPolicy.load(path), Detector.load(detector_path(path)))


def detector_path(path: str | Path) -> Path:
    """Return where the detector is that goes with a controller's file."""
    return Path(path).with_stem(f"{Path(path).stem}_detector")
