"""The scripted operators for `course`: an expert that uses any interface, and two failing baselines."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from lib.core.errors import EpisodeError
from lib.core.fields import Table
from lib.core.interface import Call
from lib.core.packet import Packet
from lib.core.sequence import step_list, takes_sequences
from lib.experts.course.gaits import generate, stitch
from lib.experts.course.steering import Intent, steer
from lib.sim.g1 import CONTROL_HZ, frames
from lib.sim.g1.joints import LIMITS_RAD
from lib.sim.g1.tracker import chosen_tracker
from lib.sim.physics import Physics
from lib.sim.rotations import from_yaw
from lib.suites.course.interfaces import DENSE_FRAMES, KEY_FRAMES, TARGET_BOUNDS_RAD, TARGET_ROWS, YAWS
from lib.suites.course.world import Legs, Truth

# A sequence walks this many half seconds, or this many tables of joint targets, before it looks again.
_BLIND_MOTIONS, _BLIND_TARGET_TABLES = 3, 5


def reference(truth: Truth, packet: Packet) -> Call:
    """Return the expert's next call, which walks along the route in the episode's command interface."""
    table, intent = _table_field(packet), steer(truth)
    reason = "stand on the goal" if intent.stands else "duck" if intent.ducks else "follow the route"
    motions = list(islice(_half_seconds(truth, table), _BLIND_MOTIONS if takes_sequences(packet) else 1))
    if table.rows == TARGET_ROWS:
        count = _BLIND_TARGET_TABLES if takes_sequences(packet) else 1
        motions = np.split(_tracker_targets_rad(truth, np.vstack(motions)[: count * TARGET_ROWS]), count)
    return _act(packet, motions, reason)


def _half_seconds(truth: Truth, table: Table) -> Iterator[np.ndarray]:
    """Yield the walking motion along the route, as a table of frames for each half second.

    Each is steered from where the earlier ones should have led the robot.
    """
    position_m, yaw_rad = truth.legs.body.position_m[:2].copy(), truth.legs.body.yaw_rad
    while True:
        intent = steer(truth, (position_m, yaw_rad))
        if table.rows == KEY_FRAMES:
            links = (len(table.columns) - len(YAWS)) // 3
            yield (rows := generate(intent, truth.step, truth.frame[frames.HEIGHT], links))
            frame, travel = frames.STANDING.copy(), rows[-1, [0, 1, -len(YAWS)]]
            frame[frames.HEIGHT], frame[frames.SPEEDS] = rows[-1, 2], not intent.stands
        else:
            yield (rows := stitch(truth.frame, intent))
            frame, travel = rows[-1], rows[:, frames.TRAVEL].sum(axis=0) / CONTROL_HZ
        position_m = position_m + from_yaw(yaw_rad)[:2, :2] @ travel[:2]
        yaw_rad += travel[2]
        truth = replace(truth, frame=frame, step=truth.step + DENSE_FRAMES)


def walking_rows(packet: Packet, pace: float, turn_rad_s: float, ducks: bool) -> list[list[float]] | None:
    """Return the next table of a walk that a person steers, or None if the robot's state is withheld.

    It reads only the packet. As joint targets it gives the gait's angles, which nothing keeps in balance.
    """
    if "joints" not in (seen := packet.observation):
        return None
    table, intent = _table_field(packet), Intent(pace, turn_rad_s, ducks, stands=not (pace or turn_rad_s))
    frame = np.concatenate([seen["root"], seen["joints"], seen["joint_speeds"]])
    if table.rows == KEY_FRAMES:
        links = (len(table.columns) - len(YAWS)) // 3
        rows = generate(intent, packet.status["step"], frame[frames.HEIGHT], links)
    else:
        rows = stitch(frame, intent)
    return list((rows[:TARGET_ROWS, frames.ANGLES] if table.rows == TARGET_ROWS else rows).tolist())


def noise(truth: Truth, packet: Packet) -> Call:
    """Return a baseline's next call: the expert's motion of the pelvis, with random joint angles."""
    rows = _planned(truth, packet, "noise")
    rng = np.random.default_rng([truth.step, *truth.course.goal_m.view(np.uint64).tolist()])
    low_rad, high_rad = LIMITS_RAD
    rows[:, frames.ANGLES] = rng.uniform(low_rad, high_rad, (len(rows), len(low_rad))).round(3)
    rows[:, frames.SPEEDS] = 0
    return _act(packet, [rows], "noise")


def frozen_legs(truth: Truth, packet: Packet) -> Call:
    """Return a baseline's next call: the expert's pelvis velocity, with the joints held as in standing."""
    rows = np.tile(frames.STANDING, (DENSE_FRAMES, 1))
    rows[:, frames.TRAVEL] = _planned(truth, packet, "frozen_legs")[:, frames.TRAVEL]
    return _act(packet, [rows], "glide")


def _planned(truth: Truth, packet: Packet, script: str) -> np.ndarray:
    if _table_field(packet).rows != DENSE_FRAMES:
        raise EpisodeError(
            f"{script} writes dense frames. Run it with conditions='hybrid' and the default interface."
        )
    return stitch(truth.frame, steer(truth))


def _tracker_targets_rad(truth: Truth, motion: np.ndarray) -> np.ndarray:
    """The joint targets that the tracker gives for a motion, found by running it in a copy of the world."""
    real = truth.legs.physics
    copy = Legs(Physics(real.model, 1 / real.model.opt.timestep))
    copy.physics.restore(real.save())
    tracker, targets_rad = chosen_tracker().make(copy.body), []
    for last_frame, frame in zip([truth.frame, *motion], motion, strict=False):
        targets_rad.append(tracker.targets_rad(frame, last_frame).round(3).clip(*TARGET_BOUNDS_RAD))
        copy.step(targets_rad[-1])
    return np.array(targets_rad)


def _table_field(packet: Packet) -> Table:
    act = next(tool for tool in packet.briefing.tools if tool.name == "act")
    command = steps.kinds[0] if (steps := step_list(act)) else act
    return next(field for field in command.fields if isinstance(field, Table))


def _act(packet: Packet, motions: list[np.ndarray], reason: str) -> Call:
    table = _table_field(packet)
    steps = TARGET_ROWS if table.rows == TARGET_ROWS else DENSE_FRAMES
    commands = [{table.name: rows.tolist(), "steps": steps} for rows in motions]
    if takes_sequences(packet):
        return Call("act", {"reason": reason, "sequence": [{"do": "play"} | each for each in commands]})
    return Call("act", {"reason": reason} | commands[0])


OTHER_SCRIPTS = {"noise": noise, "frozen_legs": frozen_legs}
