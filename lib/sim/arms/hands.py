"""A multi-fingered hand as data, and the LEAP hands in that form. docs/robots.md shows how to add one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import mujoco
import numpy as np

from lib.sim.assets import robot_spec
from lib.sim.rotations import length

type Joints = tuple[float, ...]
type Point = tuple[float, float, float]

_SQUEEZING = 0.1  # at openings below this, the targets press the pads together


@dataclass(frozen=True, kw_only=True)
class Fingertip:
    """The last link of a finger: its body and the centre of its pad."""

    body: str
    geom: str = ""  # needed only if the geom that is drawn there also collides, so that it stays in view
    centre_m: Point  # in the body's frame


@dataclass(frozen=True)
class Capsule:
    """The collision shape of a finger link, in its body's frame. It is much quicker than a mesh."""

    start_m: Point
    end_m: Point
    radius_m: float


@dataclass(frozen=True, kw_only=True)
class Grasp:
    """A named grasp: the joint angles on a straight line from an open posture to a closed one.

    Along that line, the thumb and the fingers close on the grip point along its x axis.
    """

    meaning: str  # for the prompt
    open_rad: Joints
    closed_rad: Joints
    gap_m: float  # between the open pads
    touching: float  # the share of the way from closed to open at which the pads meet

    def joints_rad(self, opening: float) -> np.ndarray:
        """Return the joint targets that leave this fraction of the gap open. At 0 the pads squeeze."""
        share = np.interp(opening, (0, _SQUEEZING, 1), self._shares)
        return self.closed_rad + share * self._stroke_rad

    def nearest(self, joints_rad: np.ndarray) -> tuple[float, float]:
        """Return the opening whose targets are nearest to these angles, and the distance to them in rad."""
        offset_rad, stroke_rad = joints_rad - self.closed_rad, self._stroke_rad
        share = offset_rad @ stroke_rad / (stroke_rad @ stroke_rad)
        opening = float(np.interp(share, self._shares, (0, _SQUEEZING, 1)))
        return opening, length(offset_rad - share * stroke_rad)

    def opening_per_s(self, speeds_rad_s: np.ndarray) -> float:
        """Return how fast the grasp opens at these joint speeds."""
        return float(speeds_rad_s @ self._stroke_rad / (self._stroke_rad @ self._stroke_rad))

    @cached_property
    def _stroke_rad(self) -> np.ndarray:
        return np.subtract(self.open_rad, self.closed_rad)

    @property
    def _shares(self) -> tuple[float, float, float]:
        return 0, self.touching + _SQUEEZING * (1 - self.touching), 1


@dataclass(frozen=True, kw_only=True)
class Grip:
    """How a hand is mounted on an arm, what it collides as, and how it grasps."""

    point_m: Point  # in the wrist's frame: where the grasps close
    pitch_rad: float  # how far the hand tips forward when they close on a level line
    reach_m: float  # how far the closing fingers reach beyond that point
    half_width_m: float  # how far the hand reaches to either side of that point, at most
    mount_m: Point  # in the wrist's frame: where the flange meets the back of the hand
    camera_m: Point  # the wrist camera's lens, from the grip point
    grasps: Mapping[str, Grasp]  # "tripod" for small things and "power" for large ones
    stiffness_nm_rad: Joints  # of each joint's servo
    palm_box_m: tuple[Point, Point]  # its centre and half size, in the wrist's frame
    links: Mapping[str, Capsule]  # by body; each fingertip's is its pad

    def mirrored(self) -> "Grip":
        """Return the grip of the other hand, whose links must have the same capsules in their own frames."""

        def across(point_m: Point) -> Point:
            return point_m[0], -point_m[1], point_m[2]

        return replace(
            self,
            point_m=across(self.point_m),
            mount_m=across(self.mount_m),
            camera_m=across(self.camera_m),
            palm_box_m=(across(self.palm_box_m[0]), self.palm_box_m[1]),
        )


@dataclass(frozen=True, kw_only=True)
class HandModel:
    """One hand. Its wrist's frame has x along the straight fingers and z out of the back of the hand."""

    name: str  # for the prompt
    model: Callable[[], mujoco.MjSpec]  # returns a fresh spec, with a position servo for each joint
    joints: tuple[str, ...]  # all of the model's, in the order of its servos
    palm: str  # the root body
    wrist_m: Point  # in the palm's frame: the middle of the heel of the hand
    wrist_wxyz: tuple[float, float, float, float] = (1, 0, 0, 0)
    fingertips: Mapping[str, Fingertip]  # by finger; on an arm it needs "thumb", "index" and "middle"
    reversed_joints: tuple[str, ...] = ()  # so that the same angles give a left hand the mirrored posture
    grip: Grip

    def spec(self) -> mujoco.MjSpec:
        """Return a fresh spec, with a site "wrist" and one at each fingertip, such as "index_tip"."""
        spec = self.model()
        spec.body(self.palm).add_site(name="wrist", pos=self.wrist_m, quat=self.wrist_wxyz, group=4)
        for finger, tip in self.fingertips.items():
            spec.body(tip.body).add_site(name=f"{finger}_tip", pos=tip.centre_m, group=4)
        for name in self.reversed_joints:
            spec.joint(name).axis = -spec.joint(name).axis
        return spec


_LEAP_FINGERS = {"index": "if", "middle": "mf", "ring": "rf"}
_LEAP_TUCKED = (0.0, 0.0, 0.3, 0.3)
_LEAP_LINKS = {
    "px": Capsule((-0.03, 0, -0.012), (0.015, 0, -0.012), 0.015),
    "md": Capsule((0, 0, 0.0145), (0.003, -0.03, 0.0145), 0.013),
    "ds": Capsule((0, -0.008, 0.0145), (0, -0.0375, 0.0145), 0.012),
}
_LEAP_GRIP = Grip(
    point_m=(0.072, 0.015, -0.123),
    pitch_rad=0.12,
    reach_m=0.017,
    half_width_m=0.1,
    mount_m=(0.06, 0.005, 0.023),
    camera_m=(0.0, -0.125, 0.105),
    grasps={
        "tripod": Grasp(
            meaning="the thumb against two fingers, the ring finger held clear",
            open_rad=(0.77, 0.24, 0.96, -0.29, 0.75, -0.01, 1.02, -0.31, *_LEAP_TUCKED, 1.75, 0, -0.39, 0.71),
            closed_rad=(1.31, 0.22, 0.83, -0.23, 1.29, -0.01, 0.9, -0.27, *_LEAP_TUCKED, 1.76, 0, 0.58, 0),
            gap_m=0.09,
            touching=0.2,
        ),
        "power": Grasp(
            meaning="the thumb against all three fingers",
            open_rad=(
                *(0.7, 0, 0.65, 0.11),
                *(0.74, -0.2, 0.54, 0.16),
                *(0.9, -0.35, 0.15, 0.35),
                *(1.74, 0, -0.45, 0.45),
            ),
            closed_rad=(
                *(1.29, 0, 0.9, -0.27),
                *(1.31, -0.21, 0.82, -0.22),
                *(1.42, -0.38, 0.54, 0),
                *(1.76, 0, 0.58, 0),
            ),
            gap_m=0.124,
            touching=0.15,
        ),
    },
    # Stiff sideways, or a round object would wedge its way between two fingers.
    stiffness_nm_rad=(3.0, 20.0, 3.0, 3.0) * 3 + (12.0, 4.0, 4.0, 4.0),
    palm_box_m=((0.05, 0, 0), (0.052, 0.06, 0.023)),
    links={
        **{
            f"{finger}_{link}": shape
            for finger in _LEAP_FINGERS.values()
            for link, shape in _LEAP_LINKS.items()
        },
        "th_px": Capsule((0, 0, -0.0145), (0, 0.04, -0.0145), 0.014),
        "th_ds": Capsule((0, 0, -0.0145), (0, -0.05, -0.0145), 0.012),
    },
)

LEAP_RIGHT = HandModel(
    name="LEAP",
    model=partial(robot_spec, "leap_hand/right_hand.xml", skinned=True),
    joints=(
        *(f"{finger}_{joint}" for finger in _LEAP_FINGERS.values() for joint in ("mcp", "rot", "pip", "dip")),
        *(f"th_{joint}" for joint in ("cmc", "axl", "mcp", "ipl")),
    ),
    palm="palm",
    wrist_m=(-0.1, -0.0374, -0.0115),
    fingertips={
        **{
            finger: Fingertip(body=f"{short}_ds", geom=f"{short}_tip", centre_m=(0, -0.0375, 0.0145))
            for finger, short in _LEAP_FINGERS.items()
        },
        "thumb": Fingertip(body="th_ds", geom="th_tip", centre_m=(0, -0.05, -0.0145)),
    },
    grip=_LEAP_GRIP,
)
LEAP_LEFT = replace(
    LEAP_RIGHT,
    model=partial(robot_spec, "leap_hand/left_hand.xml", skinned=True),
    wrist_m=(-0.1755, -0.0547, 0.015),
    reversed_joints=(*(f"{finger}_rot" for finger in _LEAP_FINGERS.values()), "th_axl"),
    grip=_LEAP_GRIP.mirrored(),
)
