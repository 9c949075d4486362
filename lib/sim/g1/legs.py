"""The controller of the G1's legs: a trained network that corrects the gait generator's motion.

notebooks/train_legs.ipynb trains it. The network always sees the stepping leg as the left one, and the
world is mirrored to match, so both legs share what either has learned.
"""

import functools
from importlib.resources import files
from pathlib import Path

import numpy as np

from lib.policies.actor import Actor
from lib.sim.g1.gait import SCAN_M, Gait, Ground, Plan
from lib.sim.g1.joints import LEGS, SIDES
from lib.sim.g1.leg_model import OUTWARDS, SOLE_M, Senses, level
from lib.sim.g1.pace import LEAN, Pace, feasible
from lib.sim.g1.robot import Body

SHIPPED = Path(str(files("lib.policies").joinpath("weights", "g1_legs.npz")))
MAX_CORRECTION_RAD = np.array([0.6, 0.35, 0.35, 0.7, 0.7, 0.35])
AS_OUTWARDS = np.array([[1, 1, 1, 1, 1, 1], [1, -1, -1, 1, 1, -1]])  # from the model's signs, and back

# The relief is averaged around seven points, which keeps the place of an edge and saves inputs.
_POOLING = np.maximum(1 - np.abs(SCAN_M[:, None] - np.arange(-0.06, 0.7, 0.12)) / 0.12, 0) / 3


class Balance:
    """Makes the network's inputs, and servo targets of its outputs, for many robots at once."""

    def __init__(self, robots: int) -> None:
        self.gait = Gait(robots)
        self.corrections: np.ndarray = np.zeros((robots, 2, 6))  # the last ones, from -1 to 1

    def inputs(self, senses: Senses, plan: Plan) -> np.ndarray:
        """Return the network's inputs, a row for each robot."""
        pace, (roll_rad, pitch_rad, yaw_rad) = self.gait.pace.T, senses.angles_rad()
        to_heading, stepped = np.exp(-1j * yaw_rad), 2 * self.gait.phase % 1
        spin_rad_s = (senses.rotation @ senses.spin_rad_s[..., None])[..., 0]
        centre_m, walks = senses.centre_m - senses.pelvis_m, self.gait.steps_left > 0
        tilting_rad_s = level(spin_rad_s) * to_heading
        vectors = np.array(
            [
                plan.velocity_m_s,
                plan.measured_m_s - plan.velocity_m_s,
                level(senses.velocity_m_s) * to_heading - plan.measured_m_s,
                level(centre_m) * to_heading,
                plan.lag_m,
            ]
        )
        alike = (  # in a mirror
            *(*vectors.real, pace[3], pace[4], pace[5], pace[7], pitch_rad - pace[LEAN], tilting_rad_s.imag),
            *(senses.pelvis_m[:, 2] - plan.pelvis_z_m, senses.velocity_m_s[:, 2], centre_m[:, 2]),
            *(walks, stepped, np.sin(2 * np.pi * stepped), np.cos(2 * np.pi * stepped) * walks),
        )
        opposite = (
            *vectors.imag,
            pace[2],
            pace[6],
            roll_rad,
            tilting_rad_s.real,
            spin_rad_s[:, 2],
            plan.lag_rad,
        )
        feet_m = (level(senses.ankles_m) - level(senses.centre_m)[:, None]) * to_heading[:, None]
        joints_rad = senses.joints_rad * AS_OUTWARDS
        feet = (
            *(feet_m.real, feet_m.imag * OUTWARDS, senses.ankles_m[..., 2] - SOLE_M - plan.soles_z_m),
            *(plan.pelvis_z_m[:, None] - plan.soles_z_m, plan.stance, plan.slope),
        )
        legs = (
            *(joints_rad - plan.joints_rad, senses.joint_speeds_rad_s * AS_OUTWARDS, self.corrections),
            *(np.array(feet).transpose(1, 2, 0), plan.relief_m @ _POOLING),
        )
        side = np.where(self.gait.phase < 0.5, 1, -1)
        stepping_first = self._swapped(np.concatenate(legs, -1)).reshape(len(side), -1)
        return np.concatenate([np.array(alike).T, (np.array(opposite) * side).T, stepping_first], 1)

    def targets_rad(self, plan: Plan, outputs: np.ndarray) -> np.ndarray:
        """Return the 12 servo targets of each robot, given the network's outputs."""
        self.corrections = self._swapped(outputs.reshape(-1, 2, 6))
        return ((plan.joints_rad + MAX_CORRECTION_RAD * self.corrections) * AS_OUTWARDS).reshape(-1, 12)

    def _swapped(self, legs: np.ndarray) -> np.ndarray:
        return np.where(self.gait.phase[:, None, None] < 0.5, legs, legs[:, ::-1])


@functools.cache
def shipped_network() -> Actor:
    """Return the network in double precision, so that its rounded outputs are the same on any processor."""
    with np.load(SHIPPED) as stored:
        return Actor.from_arrays({name: array.astype(float) for name, array in stored.items()})


class Legs:
    """The legs' controller on one robot. `ground` is its elevation map; without one the floor is at z = 0."""

    def __init__(self, body: Body, ground: Ground | None = None) -> None:
        self._body, self._ground, self._network = body, ground, shipped_network()
        self._ankle_ids = [body.model.body(f"{side}_ankle_roll_link").id for side in SIDES]
        self._balance = Balance(1)
        self._balance.gait.pace[0] = Pace()
        self._feasible = functools.lru_cache(1)(lambda pace: feasible(np.array([pace], float)))

    @property
    def pace(self) -> Pace:
        """The command that the legs follow now. It changes gradually, and stays within what they can do."""
        return Pace(*self._balance.gait.pace[0].tolist())

    @property
    def is_stepping(self) -> bool:
        return bool(self._balance.gait.steps_left[0])

    def restart(self) -> None:
        """Take the robot's present place as the one where it should stand. Call it after placing it."""
        self._balance.gait.restart(self._senses())
        self._tell_body()

    def targets_rad(self, pace: Pace) -> tuple[np.ndarray, float]:
        """Return the 12 servo targets and the arms' swing. Call it once in each control step."""
        senses, balance = self._senses(), self._balance
        plan = balance.gait.advance(self._feasible(pace), senses, self._ground)
        self._tell_body()
        outputs = self._network.act(balance.inputs(senses, plan)).astype(np.float32)
        return balance.targets_rad(plan, outputs)[0], float(plan.arm_swing_rad[0])

    def save(self) -> np.ndarray:
        return np.append(self._balance.gait.state, self._balance.corrections)

    def restore(self, state: np.ndarray) -> None:
        self._balance.gait.state[0] = state[:-12]
        self._balance.corrections = np.array(state[-12:], np.float32).reshape(1, 2, 6)
        self._tell_body()

    def _tell_body(self) -> None:
        gait = self._balance.gait
        self._body.lean_rad, self._body.held_yaw_rad = float(gait.pace[0, LEAN]), float(gait.heading_rad[0])

    def _senses(self) -> Senses:
        body = self._body
        return Senses(
            *(body.position_m[None], body.rotation[None], body.velocity_m_s[None], body.spin_rad_s[None]),
            body.joints_rad[LEGS].reshape(1, 2, 6),
            body.joint_speeds_rad_s[LEGS].reshape(1, 2, 6),
            body.data.subtree_com[None, body.pelvis_id],
            body.data.xpos[None, self._ankle_ids],
        )
