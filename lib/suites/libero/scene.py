"""Build the model of an exported scene, in the suite's frame, and find its objects, regions and joints."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from lib.sim.extras import Extra, add_extras
from lib.sim.objects import Items
from lib.sim.props import Prop
from lib.sim.props.prop import COLLISION_GROUP, VISUAL_GROUP
from lib.sim.rotations import to_wxyz
from lib.suites.libero.exported import assets_folder

ROBOT = "robot0_base"
END_EFFECTOR = "end_effector"  # a site with z towards the wrist and y along the line of the fingers
MEMORY_SIZE = 32  # numbers of `data.userdata`, in which the controllers keep their state

_FINGERS_DOWN_WXYZ = (0.0, 0.5**0.5, 0.5**0.5, 0.0)  # that site's orientation in robosuite's end effector
_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])


def build_model(
    exported: Mapping[str, Any], start: Mapping[str, Any], extras: Sequence[Extra]
) -> mujoco.MjModel:
    """Compile a scene with its fixtures where a start has them. Each thing's body takes the thing's name."""
    spec = mujoco.MjSpec.from_string(exported["mjcf"])
    spec.meshdir = spec.texturedir = str(assets_folder())
    spec.nconmax, spec.njmax, spec.memory = -1, -1, 2**25  # robosuite's limits reserve over 1 GB
    spec.nuserdata = MEMORY_SIZE
    # LIBERO's MuJoCo finds one contact between two meshes, by the older method. Nothing reads the sensors.
    flags = mujoco.mjtDisableBit
    spec.option.disableflags |= flags.mjDSBL_NATIVECCD | flags.mjDSBL_MULTICCD | flags.mjDSBL_SENSOR
    spec.option.ccd_iterations = 50

    for name, pose in start["fixtures"].items():
        spec.body(name).pos, spec.body(name).quat = pose[:3], pose[3:]
    for parts in (spec.bodies[1:], spec.geoms, spec.sites, spec.lights, spec.cameras):
        for part in parts:
            if part.parent.name == "world":
                part.pos = part.pos - exported["origin_m"]

    for geom in spec.geoms:  # robosuite hides group 0, and takes its bodies' masses from it
        geom.group = geom.group or COLLISION_GROUP
    spec.compiler.inertiagrouprange = (COLLISION_GROUP, COLLISION_GROUP)
    spec.camera("robot0_eye_in_hand").name = "wrist"
    spec.body("gripper0_eef").add_site(name=END_EFFECTOR, quat=_FINGERS_DOWN_WXYZ)
    for name, thing in exported["things"].items():
        spec.body(thing["body"]).name = name
        spec.body(name).add_site(name=f"{name}/box")
        for site in map(spec.site, thing["glows"]):  # we draw no sites, so a burner's glow becomes a geom
            shape = {key: getattr(site, key) for key in ("type", "size", "pos", "quat", "rgba")}
            site.parent.add_geom(name=f"{name}/glow", contype=0, conaffinity=0, group=VISUAL_GROUP, **shape)
    add_extras(spec, extras)
    return spec.compile()


def set_start(data: mujoco.MjData, exported: Mapping[str, Any], start: Mapping[str, Any]) -> None:
    """Put a scene into a start's state, in the suite's frame. Extra objects come last, and stay in place."""
    model, count = data.model, len(start["qpos"])
    data.qpos[:count], data.qvel[: len(start["qvel"])], data.ctrl = (
        start["qpos"],
        start["qvel"],
        start["ctrl"],
    )
    addresses = model.jnt_qposadr[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]
    for address in addresses[addresses < count]:
        data.qpos[address : address + 3] -= exported["origin_m"]


@dataclass(frozen=True)
class Region:
    """A box that a goal names, on the table or on a thing. Its arrays follow the simulation."""

    position_m: np.ndarray
    rotation: np.ndarray
    half_size_m: np.ndarray
    parent: str  # the thing that it belongs to, or "" for the table


@dataclass(frozen=True)
class Mechanism:
    """A drawer, a door or a knob."""

    joint: int
    position: np.ndarray  # one number that follows the simulation: the joint's, in m or rad
    ranges: Mapping[
        str, list[float]
    ]  # of that number, for each of "open" and "close", or "turnon" and "turnoff"
    handle: int  # the geom by which it is moved


class Scene(Items):
    """The true state of a scene: its things, regions and mechanisms, by their names in BDDL."""

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, exported: Mapping[str, Any], extras: Sequence[Extra]
    ) -> None:
        self.model, self.data, things = model, data, exported["things"]
        is_solid = model.geom_group == COLLISION_GROUP
        roots = model.body_rootid[model.geom_bodyid]
        added = {extra.name: extra.prop for extra in extras}
        self.geoms = {
            name: np.flatnonzero(is_solid & (roots == model.body(name).id)) for name in things | added
        }
        self._owners = np.where(is_solid, roots, 0)
        props = {name: self._fit_box(name) for name in things} | added
        mujoco.mj_kinematics(model, data)
        super().__init__(model, data, props, {"arm": [ROBOT]})

        self.regions, self.mechanisms = {}, {}
        for name, region in exported["regions"].items():
            site, half_size_m = data.site(name), model.site(name).size
            self.regions[name] = Region(site.xpos, site.xmat.reshape(3, 3), half_size_m, region["parent"])
        for name, part in {**things, **exported["regions"]}.items():
            ranges = things.get(part.get("parent", name), {}).get("ranges", {})
            ranges = {key.split("_")[1]: limits for key, limits in ranges.items() if limits}
            if ranges and len(part["joints"]) == 1:
                joint = model.joint(part["joints"][0]).id
                self.mechanisms[name] = Mechanism(
                    joint, data.joint(joint).qpos, ranges, self._handle(joint, ranges)
                )

    def origin_m(self, name: str) -> np.ndarray:
        """Return a thing's origin, by which LIBERO judges where it is. It is often at its base."""
        return self.data.xpos[self[name].body]

    def meet(self, first: Any, second: Any) -> bool:
        pairs = self._owners[self.data.contact.geom].tolist()
        return [first.body, second.body] in pairs or [second.body, first.body] in pairs

    def corners_m(self, geoms: np.ndarray) -> np.ndarray:
        """Return the eight corners of each geom's bounding box, in an array of shape (geoms, 8, 3)."""
        centres_m, half_sizes_m = np.hsplit(self.model.geom_aabb[geoms], 2)
        local_m = centres_m[:, None] + _CORNERS * half_sizes_m[:, None]
        return self.data.geom_xpos[geoms, None] + local_m @ self.data.geom_xmat[geoms].reshape(-1, 3, 3).mT

    def _fit_box(self, name: str) -> Prop:
        """Move a thing's site to the centre of its bounding box, with z up as it stands, and describe it."""
        body, site = self.data.body(name), self.model.site(f"{name}/box")
        rotation = body.xmat.reshape(3, 3)
        up = int(np.abs(rotation[2]).argmax())
        axes = np.roll(np.eye(3), 2 - up, axis=1)
        axes[:, 1:] *= np.sign(rotation[2, up])
        corners_m = (self.corners_m(self.geoms[name]).reshape(-1, 3) - body.xpos) @ rotation @ axes
        low_m, high_m = corners_m.min(axis=0), corners_m.max(axis=0)
        site.pos, site.quat, site.sameframe = axes @ (low_m + high_m) / 2, to_wxyz(axes), 0
        mass_kg = float(self.model.body(name).subtreemass[0])
        return Prop(label(name), tuple(((high_m - low_m) / 2).tolist()), mass_kg, solids=(), skins=())

    def _handle(self, joint: int, ranges: Mapping[str, list[float]]) -> int:
        """Return the geom that stands out most from a drawer's front or a door's face, or on a knob."""
        model, data = self.model, self.data
        body = model.jnt_bodyid[joint]
        geoms = np.flatnonzero((model.body_weldid[model.geom_bodyid] == body) & (self._owners > 0))
        outwards, offsets_m = data.xaxis[joint], data.geom_xpos[geoms] - data.xanchor[joint]
        if "open" in ranges:
            if model.jnt_type[joint] == int(mujoco.mjtJoint.mjJNT_HINGE):
                outwards = np.cross(outwards, offsets_m[model.geom_rbound[geoms].argmax()])
            outwards = outwards * np.sign(ranges["open"][0])
        return int(geoms[(offsets_m @ outwards).argmax()])


def label(name: str) -> str:
    """Return a BDDL name in words: "wooden_cabinet_1_top_region" becomes "wooden cabinet top region"."""
    return re.sub(r"_\d+(?=_|$)", "", name).replace("_", " ")
