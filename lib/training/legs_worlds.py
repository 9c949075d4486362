"""The simplified G1s and the grounds on which the legs are trained."""

import math
from dataclasses import dataclass
from itertools import pairwise

import mujoco
import numpy as np

from lib.sim.g1.joints import JOINTS, LEGS, SIDES, WAIST
from lib.sim.g1.robot import g1_spec
from lib.sim.rotations import from_vector_rad, to_wxyz

# The other joints are welded, which makes a step about twice as fast and leaves the masses as they are.
UPPER_JOINTS = (*JOINTS[WAIST], *(f"{side}_shoulder_{axis}" for side in SIDES for axis in ("pitch", "roll")))
HANDS = tuple(f"{side}_wrist_yaw_link" for side in SIDES)
TIMESTEP_S = 0.01  # the gaits are the same at the suites' finer steps

_COLLIDING = ("sole_a", "sole_b", "shin")
_HALF_WIDTH_M = 30.0


@dataclass(frozen=True)
class Hills:
    """Two hills across the x axis, from x = 0. Each has four steps up and four down, or two slopes."""

    rise_m: float  # of one step; 0 is a flat floor
    tread_m: float
    is_stepped: bool = True

    @property
    def period_m(self) -> float:
        return 8 * self.tread_m

    def add_to(self, spec: mujoco.MjSpec) -> None:
        add, box, middle_m = spec.worldbody.add_geom, mujoco.mjtGeom.mjGEOM_BOX, self.period_m / 2
        for start_m in (0, self.period_m) if self.rise_m else ():
            if self.is_stepped:
                for step in range(4):
                    half_m = ((3.5 - step) * self.tread_m, _HALF_WIDTH_M, self.rise_m / 2)
                    add(type=box, size=half_m, pos=(start_m + middle_m, 0, (step + 0.5) * self.rise_m))
                continue
            corners_m = np.array([(0, 0, 0), (middle_m, 0, 4 * self.rise_m), (self.period_m, 0, 0)])
            for first_m, last_m in pairwise(corners_m + np.array([start_m, 0, 0])):
                run_m, _, rise_m = last_m - first_m
                turn = from_vector_rad((0, -math.atan2(rise_m, run_m), 0))
                half_m = (math.hypot(run_m, rise_m) / 2, _HALF_WIDTH_M, 0.1)
                add(type=box, size=half_m, pos=(first_m + last_m) / 2 - 0.1 * turn[:, 2], quat=to_wxyz(turn))


def heights_m(x_m: np.ndarray, rise_m: np.ndarray, tread_m: np.ndarray, is_stepped: np.ndarray) -> np.ndarray:
    """Return the height of Hills with these fields, at x."""
    periods = (x_m / (8 * tread_m)).clip(0, 2)
    treads = 4 - 8 * np.abs(periods - np.floor(periods) - 0.5)
    return rise_m * np.where(is_stepped, np.floor(treads + 0.5), treads)


def simplified_g1(hills: Hills, rng: np.random.Generator) -> mujoco.MjModel:
    """Return a G1 on this ground, with a random bend of the elbows, mass of the torso and friction."""
    spec, kept = g1_spec(hands=True), {*JOINTS[LEGS], *UPPER_JOINTS}
    for servo in spec.actuators:
        joint = spec.joint(servo.target)
        if (
            servo.name in kept
        ):  # the integrator knows that a servo is saturated only from the servo's own limit
            servo.forcerange, servo.forcelimited = joint.actfrcrange, mujoco.mjtLimited.mjLIMITED_TRUE
        else:
            spec.delete(servo)
            spec.delete(joint)
    shapes = [geom for geom in spec.geoms if not geom.name.endswith(_COLLIDING)]
    for element in (*shapes, *spec.meshes, *spec.materials, *spec.sites, *spec.cameras, *spec.lights):
        spec.delete(element)
    elbow = to_wxyz(from_vector_rad((0, rng.uniform(0.2, 1.2), 0)))
    for side, hand in zip(SIDES, HANDS, strict=True):
        spec.body(f"{side}_elbow_link").quat = elbow
        # Naming a body in a sensor keeps it from being merged, so that a load can hang from it.
        sensor = {"type": mujoco.mjtSensor.mjSENS_FRAMEPOS, "objtype": mujoco.mjtObj.mjOBJ_BODY}
        spec.add_sensor(objname=hand, **sensor)
    spec.body("torso_link").mass += rng.uniform(-0.7, 1.2)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
    hills.add_to(spec)
    friction = rng.uniform(0.8, 1.1)
    for geom in spec.geoms:
        geom.friction[0] = friction
    spec.compiler.fusestatic, spec.memory = True, 1 << 18
    option, disable = spec.option, mujoco.mjtDisableBit
    option.timestep, option.tolerance, option.iterations = TIMESTEP_S, 1e-4, 6
    option.disableflags |= disable.mjDSBL_SENSOR | disable.mjDSBL_ISLAND
    return spec.compile()
