"""Pretrained motion trackers, which turn each frame of a reference into servo targets that keep the balance.

The shipped tracker is trained by notebooks/train_tracker.ipynb. The general one is wbc-mjlab/wbc-g1-deploy's,
read from a file that the user has downloaded.
"""

import functools
import hashlib
import io
import os
import zipfile
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple, Protocol

import mujoco
import numpy as np

from lib.core.errors import UsageError
from lib.policies.actor import Actor
from lib.sim.g1 import frames
from lib.sim.g1.joints import ARMS, CONTROL_HZ, DAMPING_NM_S_RAD, JOINTS, STIFFNESS_NM_RAD
from lib.sim.g1.networks import Network, onnx_metadata, read_onnx
from lib.sim.g1.robot import Body
from lib.sim.rotations import to_wxyz, turn_between

_INPUTS = 132


class GeneralWeights(NamedTuple):
    network: Network
    rest_rad: np.ndarray
    scale_rad: np.ndarray


def read_general(file: Path) -> GeneralWeights:
    network, metadata = read_onnx(file), onnx_metadata(file)
    if len(network.layers[0][0]) != _INPUTS or metadata.get("action_mode") != "reference_residual":
        raise UsageError(f"{file} is not the policy.onnx of wbc-g1-deploy, which has {_INPUTS} inputs.")
    rest_rad, scale_rad = (
        np.array(metadata[name].split(",")[: len(JOINTS)], float)
        for name in ("default_joint_pos", "action_scale")
    )
    return GeneralWeights(network, rest_rad, scale_rad)


class GeneralTracker:
    """The tracker of wbc-g1-deploy.

    It follows the torso's motion, computed from a frame's pelvis and waist.
    """

    def __init__(self, general: GeneralWeights, body: Body) -> None:
        self._general, self._body = general, body
        self._posed = Body(body.model, mujoco.MjData(body.model))

    def targets_rad(self, frame: np.ndarray, last_frame: np.ndarray) -> np.ndarray:
        (network, rest_rad, scale_rad), body = self._general, self._body
        last_action = (body.targets_rad - last_frame[frames.ANGLES]) / scale_rad
        own = (
            body.spin_rad_s,
            body.gravity,
            body.joints_rad - rest_rad,
            body.joint_speeds_rad_s,
            last_action,
        )
        inputs = np.concatenate([*self._torso(frame, last_frame), frame[frames.ANGLES], *own])
        return frame[frames.ANGLES] + scale_rad * network(inputs)

    def _torso(self, frame: np.ndarray, last_frame: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the torso's height, and its velocity, angular velocity and gravity in its own frame."""
        posed, rotation = self._posed, frames.pelvis_rotation(frame)
        model, data = posed.model, posed.data
        forward_m_s, left_m_s, yaw_rad_s = frame[frames.TRAVEL]
        # A frame has no rates of height or of tilt, so they come from the frame before.
        rise_m_s = (frame[frames.HEIGHT] - last_frame[frames.HEIGHT]) * CONTROL_HZ
        tilt_rad_s = turn_between(frames.pelvis_rotation(last_frame), rotation)[:2] * CONTROL_HZ
        posed.root_qpos[:] = 0, 0, frame[frames.HEIGHT], *to_wxyz(rotation)
        posed.root_qvel[:] = forward_m_s, left_m_s, rise_m_s, *(np.append(tilt_rad_s, yaw_rad_s) @ rotation)
        data.qpos[posed.qpos_ids], data.qvel[posed.dof_ids] = frame[frames.ANGLES], frame[frames.SPEEDS]
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            stage(model, data)
        torso, twist = data.body("torso_link"), np.empty(6)
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, torso.id, twist, True)
        return torso.xpos[2:], twist[3:], twist[:3], -torso.xmat[6:]


TRACKER_VARIABLE = "ASTRA_G1_TRACKER"
SHIPPED = Path(str(files("lib.policies").joinpath("weights", "g1_tracker.npz")))

BALANCING = slice(0, 15)  # the legs and the waist, which the network drives
MAX_CORRECTION_RAD = 1.5
# the time by which a damped servo lags behind a moving target
_ARM_LEAD_S = (DAMPING_NM_S_RAD / STIFFNESS_NM_RAD)[ARMS]


class Tracker(Protocol):
    """A motion tracker. It keeps no state, and reads its previous action from the servos' targets."""

    def targets_rad(self, frame: np.ndarray, last_frame: np.ndarray) -> np.ndarray:
        """Return the 29 servo targets that bring the robot to `frame` by the end of this control step."""


def tracker_inputs(body: Body, frame: np.ndarray) -> np.ndarray:
    """Return the shipped tracker's input vector, for the robot's state and the frame to reach."""
    wanted_rad, joints_rad = frame[frames.ANGLES][BALANCING], body.joints_rad[BALANCING]
    return np.concatenate(
        [
            frame[frames.ROOT],
            wanted_rad,
            frame[frames.SPEEDS][BALANCING],
            body.spin_rad_s,
            body.gravity,
            joints_rad - wanted_rad,
            body.joint_speeds_rad_s[BALANCING],
            body.targets_rad[BALANCING] - joints_rad,
        ]
    )


class DistilledTracker:
    """The shipped tracker. It adds a learned correction for the legs and waist to the reference's angles."""

    def __init__(self, actor: Actor, body: Body) -> None:
        self._actor, self._body = actor, body

    def targets_rad(self, frame: np.ndarray, last_frame: np.ndarray) -> np.ndarray:
        targets_rad = frame[frames.ANGLES].copy()
        targets_rad[BALANCING] += MAX_CORRECTION_RAD * self._actor.act(tracker_inputs(self._body, frame))
        targets_rad[ARMS] += self._body.sag_rad[ARMS] + _ARM_LEAD_S * frame[frames.SPEEDS][ARMS]
        return targets_rad


class ChosenTracker(NamedTuple):
    kind: str  # "distilled" or "general"
    version: str  # eight hex digits of its file's hash
    make: Callable[[Body], Tracker]


def chosen_tracker() -> ChosenTracker:
    """Return the tracker that the variable ASTRA_G1_TRACKER names, or else the shipped one."""
    file = Path(os.environ.get(TRACKER_VARIABLE) or SHIPPED).expanduser()
    if not file.is_file() or file.suffix not in (".npz", ".onnx"):
        raise UsageError(f"{TRACKER_VARIABLE} must name a tracker's .npz or .onnx file; got {file}.")
    return _read(file.resolve(), file.stat().st_mtime_ns)


def tracker_name() -> str:
    """Return the chosen tracker's kind and version, as the record names it."""
    chosen = chosen_tracker()
    return f"{chosen.kind}-{chosen.version}"


@functools.cache
def _read(file: Path, _modified_ns: int) -> ChosenTracker:
    content = file.read_bytes()
    version = hashlib.sha256(content).hexdigest()[:8]
    if file.suffix == ".onnx":
        return ChosenTracker("general", version, functools.partial(GeneralTracker, read_general(file)))
    try:
        with np.load(io.BytesIO(content)) as stored:
            actor = Actor.from_arrays(stored)
        is_tracker = actor.layers[-1][1].size == BALANCING.stop
    except (ValueError, KeyError, IndexError, EOFError, zipfile.BadZipFile):
        is_tracker = False
    if not is_tracker:
        raise UsageError(f"{file} is not a tracker from notebooks/train_tracker.ipynb.")
    return ChosenTracker("distilled", version, functools.partial(DistilledTracker, actor))
