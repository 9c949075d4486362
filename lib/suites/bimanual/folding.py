"""The task with cloth: fold a T-shirt's sleeves in, and then its hem up to its shoulders."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import mujoco
import numpy as np

from lib.core.declaration import format_numbers
from lib.core.snapshot import GoalState, Hand, Snapshot, Thing, Zone
from lib.core.world import ObjectState
from lib.sim import textures
from lib.sim.arms.arm import Arm
from lib.sim.arms.gripper_state import GripperState
from lib.sim.arms.pair import SIDES
from lib.sim.arms.viperx import TIP_M
from lib.sim.cloth import sheet
from lib.sim.cloth.folds import FOLDS, RULES, ShirtShape
from lib.sim.cloth.shirt import ARMPIT_ROW, CUFF_COLUMN, SHOULDER_ROW, SIDE_COLUMN, Shirt, shirt_print
from lib.sim.object_state import by_label, state_of
from lib.sim.physics import Physics
from lib.sim.rotations import from_yaw, length, to_wxyz
from lib.sim.tabletop.perception import POSITION_NOISE_M, ROTATION_NOISE_RAD
from lib.suites.bimanual.judge import HOLD_STEPS, BimanualJudge
from lib.suites.bimanual.robot import SIGN
from lib.suites.bimanual.scene import task

PINCH_Z_M = TIP_M + 0.003  # the tips press on the cloth; lower, the table would stall the fingers

# The mesh column and row of each grasp point. One cell from the edge leaves enough cloth to pinch.
_PLACES = {
    "cuff": (CUFF_COLUMN - 1, (ARMPIT_ROW + SHOULDER_ROW) // 2),
    "hem": (SIDE_COLUMN - 1, 1),
    "shoulder": (SIDE_COLUMN - 1, SHOULDER_ROW - 1),
}
KEY_POINTS = tuple(f"{side} {part}" for side in SIDES for part in _PLACES)

_WHITE, _NAVY = (0.95, 0.95, 0.92), (0.12, 0.16, 0.35)
_COLOURS = {  # of the fabric and of its trim
    "red": ((0.8, 0.16, 0.16), _WHITE),
    "blue": ((0.2, 0.4, 0.82), _WHITE),
    "green": ((0.16, 0.58, 0.32), _WHITE),
    "purple": ((0.52, 0.28, 0.7), _WHITE),
    "yellow": ((0.96, 0.82, 0.15), _NAVY),
    "pink": ((0.96, 0.5, 0.68), _NAVY),
}
_MIDDLE_M = np.array([0, -0.03])
_SHIFT_M, _ASKEW_RAD = 0.03, 0.2
_UNEVEN_M = 0.001  # a perfect plane would not buckle between the fingers
_TIPS_ON_TABLE = 0.3  # friction; more would stall fingers that close while they touch it
_SETTLE_STEPS = 50
_KEY_POINT_HALF_SIZE_M = (0.015, 0.015, sheet.RADIUS_M)
_PINCHED_OPENING = 0.3
_PINCH_ADVICE = (
    f"To pinch cloth, lower the open fingers to z = {TIP_M} to {PINCH_Z_M}, centred 0.03 m inside an "
    "edge and closing across it, and close them. The gripper then reads about 0 whether or not it holds any."
)


def yaw_rad(shape: ShirtShape) -> float:
    """Return the yaw of the line across the chest, from the left arm's side to the right arm's."""
    x, y = half_towards(shape, "right") * shape.chest.axes[0]
    return math.atan2(y, x)


def key_points_m(shape: ShirtShape) -> dict[str, np.ndarray]:
    """Return the position of each of the `KEY_POINTS`."""
    return {name: shape.points_m[key_vertex(shape, *name.split())] for name in KEY_POINTS}


def half_towards(shape: ShirtShape, side: str) -> int:
    """Return the sign of x, in the shirt's frame, of the half that is nearer to an arm."""
    return SIGN[side] if shape.chest.axes[0, 0] > 0 else -SIGN[side]


def key_vertex(shape: ShirtShape, side: str, part: str) -> int:
    """Return the mesh vertex at the "cuff", "hem" or "shoulder" on one arm's side."""
    column, row = _PLACES[part]
    return shape.shirt.vertex[half_towards(shape, side) * column, row]


@dataclass(frozen=True)
class ShirtScene:
    """A shirt spread out between the arms, its hem towards the head camera."""

    shirt: Shirt
    colour: str
    striped: bool

    @property
    def instruction(self) -> str:
        return f"Fold the {self.colour} T-shirt: both sleeves in, and then the hem up to the shoulders."

    def describe(self) -> str:
        size_m = format_numbers((self.shirt.width_m, self.shirt.length_m, self.shirt.sleeve_m))
        pattern = "striped" if self.striped else "plain"
        return f"{self.instruction}\na {pattern} shirt with width, length and sleeve {size_m} m\n{RULES}"

    def build(self, spec: mujoco.MjSpec, placing: np.random.Generator) -> None:
        shirt = self.shirt
        heights_m = sheet.RADIUS_M + placing.uniform(0, _UNEVEN_M, len(shirt.flat_m))
        turn = from_yaw(placing.uniform(-_ASKEW_RAD, _ASKEW_RAD))
        points_m = np.column_stack([shirt.flat_m, heights_m]) @ turn.T
        points_m[:, :2] += _MIDDLE_M + placing.uniform(-_SHIFT_M, _SHIFT_M, 2)
        textures.add_material(spec, "shirt", shirt_print(*_COLOURS[self.colour], self.striped), gloss=0)
        sheet.add_cloth(spec, "shirt", points_m, shirt.triangles, shirt.texture_uv)
        sheet.let_handle_cloth([geom for geom in spec.geoms if geom.name.endswith(("_pad", "_shank"))])
        table = spec.geom("table")
        table.priority, table.friction[0] = 1, _TIPS_ON_TABLE

    def start(self, physics: Physics, arms: Mapping[str, Arm]) -> "FoldingJudge":
        physics.settle(_SETTLE_STEPS)
        return FoldingJudge(physics, arms, self.shirt)


class FoldingJudge(BimanualJudge[ShirtShape]):
    """Judges whether the shirt's sleeves and hem are folded.

    The shirt cannot fall, since the arms' workspace ends far from the table's edges.
    """

    extra_rules = (_PINCH_ADVICE,)

    def __init__(self, physics: Physics, arms: Mapping[str, Arm], shirt: Shirt) -> None:
        super().__init__(FOLDS, HOLD_STEPS)
        self.arms, self.shirt, self.cloth = arms, shirt, sheet.Cloth(physics.model, physics.data)
        self._pads = {
            side: {physics.model.geom(f"{side}/{finger}_pad").id for finger in SIDES} for side in SIDES
        }
        for side, arm in arms.items():
            arm.pads_touch = partial(self._pads_touch, side)

    @property
    def state(self) -> ShirtShape:
        return ShirtShape(self.shirt, self.cloth.points_m)

    def progress(self) -> float:
        *sleeves_in, is_halved = self.goals_met()
        return sum(sleeves_in) / 4 + is_halved / 2

    def is_complete(self) -> bool:
        return self.cloth.still and super().is_complete()

    def perceive(self, noise: np.random.Generator) -> dict[str, Any]:
        shape = self.state
        yaws_rad = noise.normal(yaw_rad(shape), ROTATION_NOISE_RAD, len(KEY_POINTS))
        return {
            "labels": list(KEY_POINTS),
            "position_m": noise.normal(list(key_points_m(shape).values()), POSITION_NOISE_M),
            "orientation_wxyz": np.array([to_wxyz(from_yaw(each)) for each in yaws_rad]),
            "half_size_m": np.tile(_KEY_POINT_HALF_SIZE_M, (len(KEY_POINTS), 1)),
        }

    def object_state(self) -> ObjectState:
        return by_label(
            (f"shirt's {name}", state_of(at_m)) for name, at_m in key_points_m(self.state).items()
        )

    def gripper(self, side: str) -> GripperState:
        """Return the gripper's state. Its `held` is always None; `pinched` tells whether it has cloth."""
        arm = self.arms[side]
        return GripperState(
            arm.pose.copy(), arm.opening, arm.opening_per_s, arm.commanded_opening, held=None, blocked=False
        )

    def snapshot(self, hands: Mapping[str, Hand]) -> Snapshot:
        """Return the snapshot whose things are the cuffs and the corners of the hem."""
        shape = self.state
        points_m = {name: at_m.copy() for name, at_m in key_points_m(shape).items() if "shoulder" not in name}
        moved: dict[int | None, list[str]] = {half_towards(shape, side): [f"{side} cuff"] for side in SIDES}
        moved[None] = [f"{side} hem" for side in SIDES]

        def with_cloth(side: str, hand: Hand) -> Hand:
            if self.pinched(side, self.gripper(side)) is None:
                return hand
            return replace(
                hand, holds=min(points_m, key=lambda name: length(points_m[name] - hand.position_m))
            )

        return Snapshot(
            goals=[
                GoalState(words=fold.describe(), is_met=fold.holds(shape), things=moved[fold.sleeve])
                for fold in FOLDS
            ],
            things={
                name: Thing(label=name, box=Zone(at_m), can_topple=False) for name, at_m in points_m.items()
            },
            hands={side: with_cloth(side, hand) for side, hand in hands.items()},
        )

    def pinched(self, side: str, hand: GripperState) -> int | None:
        """Return the vertex nearest to a gripper that is pinching cloth, or None if it is not."""
        shut = hand.commanded_closed and hand.opening < _PINCHED_OPENING and not hand.fingers_moving
        if not shut or not self._pads_touch(side):
            return None
        return int(np.argmin([length(offset_m) for offset_m in self.cloth.points_m - hand.pose.position_m]))

    def _pads_touch(self, side: str) -> bool:
        return self._pads[side] <= self.cloth.touching()


@task(horizon_steps=500)
def fold_clothes(rng: np.random.Generator) -> ShirtScene:
    size = rng.uniform(0.92, 1.08)
    width_m, length_m, sleeve_m = size * rng.uniform(0.97, 1.03, 3) * (0.3, 0.36, 0.12)
    return ShirtScene(Shirt(width_m, length_m, sleeve_m), str(rng.choice(list(_COLOURS))), rng.random() < 0.5)
