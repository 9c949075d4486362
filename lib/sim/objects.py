"""The true state of a scene's objects, which goals and references read."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import mujoco
import numpy as np

from lib.core.declaration import format_numbers
from lib.core.errors import UsageError
from lib.sim.props import Prop
from lib.sim.rotations import length

_STILL_M_S = 0.01
_STILL_RAD_S = 0.3
_CARRIED_M = 0.07  # an object this far above its start is higher than it could rest on a pile
_FLAT_SIDED = (mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_MESH)
_OPPOSED_COSINE = -0.1  # with friction 1, two contacts can hold an object if their normals are this opposed


@dataclass(frozen=True, eq=False)
class Item:
    """An object in a running scene. Its arrays are views that follow the simulation."""

    name: str
    prop: Prop
    body: int
    movable: bool
    position_m: np.ndarray
    rotation: np.ndarray  # columns: its own axes
    velocity_m_s: np.ndarray
    spin_rad_s: np.ndarray  # about its own axes

    @property
    def is_round(self) -> bool:
        """Whether it has a curved solid, so that fingers can close on it from any side."""
        return any(solid.kind not in _FLAT_SIDED for solid in self.prop.solids)

    @property
    def half_height_m(self) -> float:
        """Half the vertical extent of its bounding box in its current pose."""
        x, y, z = self.rotation[2].tolist()
        half_x, half_y, half_z = self.prop.half_size_m
        return float(abs(x) * half_x + abs(y) * half_y + abs(z) * half_z)

    @property
    def bottom_m(self) -> float:
        """The height of the lowest point of its bounding box."""
        return float(self.position_m[2]) - self.half_height_m

    @property
    def top_m(self) -> float:
        """The height of the highest point of its bounding box."""
        return float(self.position_m[2]) + self.half_height_m

    @property
    def radius_m(self) -> float:
        """Half the largest horizontal extent of the bounding box along one of the object's own axes."""
        return float((np.hypot(*self.rotation[:2]) * self.prop.half_size_m).max())

    @property
    def still(self) -> bool:
        """Whether it moves under 1 cm/s and turns under 0.3 rad/s."""
        return length(self.velocity_m_s) < _STILL_M_S and length(self.spin_rad_s) < _STILL_RAD_S

    def to_local(self, points_m: np.ndarray) -> np.ndarray:
        """Convert points from the world frame to its own."""
        return (points_m - self.position_m) @ self.rotation

    def to_world(self, points_m: np.ndarray) -> np.ndarray:
        """Convert points from its own frame to the world's."""
        return self.position_m + points_m @ self.rotation.T

    def distance_m(self, points_m: np.ndarray) -> np.ndarray:
        """Return the distance from points to its bounding box, which is 0 inside the box.

        For a point inside a container, it is the distance to the walls and the floor.
        """
        local_m = self.to_local(points_m)
        beyond_m = np.maximum(np.abs(local_m) - self.prop.half_size_m, 0)
        return np.maximum(np.sqrt((beyond_m**2).sum(axis=-1)), self._room_m(local_m))

    def _room_m(self, local_m: np.ndarray) -> np.ndarray | float:
        if self.prop.cavity is None:
            return 0.0
        return np.minimum(self.wall_gap_m(local_m), local_m[..., 2] - self.prop.cavity.floor_z_m)

    def wall_gap_m(self, local_m: np.ndarray) -> np.ndarray:
        """Return how far points in a container's own frame are inside its walls. It is negative outside."""
        cavity = self.prop.cavity
        assert cavity is not None, f"{self.name} is not a container"
        if cavity.is_round:
            return cavity.half_size_m[0] - np.hypot(local_m[..., 0], local_m[..., 1])
        return (cavity.half_size_m - np.abs(local_m[..., :2])).min(axis=-1)


class Items(Mapping[str, Item]):
    """Every object of a scene by name, with what touches it and how far it has moved.

    Make it once the scene is at its start. `hands` gives the bodies of each part of the robot that can hold
    an object, by a name such as "left": for each, the names of bodies whose whole subtrees belong to it.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        props: Mapping[str, Prop],
        hands: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self._model, self._data = model, data
        self._geom_body = model.geom_bodyid
        self._weld = model.body_weldid
        self._items = {name: _item(model, data, name, prop) for name, prop in props.items()}
        self.hands = {hand: _subtrees(model, roots) for hand, roots in (hands or {}).items()}
        self.movable = [item for item in self._items.values() if item.movable]
        self.starts_m = {item.name: item.position_m.copy() for item in self.movable}
        # For each movable object, the index of the hand that last carried it alone, or -1.
        self.carriers = np.full(len(self.movable), -1)
        # By name, how many more control steps a tipped object must be gripped upright. The judge updates it.
        self.grip_steps_owed: dict[str, int] = {}

    def __getitem__(self, name: str) -> Item:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def besides(self, item: Item | None) -> list[Item]:
        """Return every object except this one."""
        return [other for other in self._items.values() if other is not item]

    def touching(self, *bodies: int) -> set[int]:
        """Return the ids of the bodies that touch these.

        Rigidly joined bodies count as their topmost parent.
        """
        pairs = self._weld[self._geom_body[self._data.contact.geom]].tolist()
        return {b if a in bodies else a for a, b in pairs if a in bodies or b in bodies}

    def meet(self, first: Item, second: Item) -> bool:
        """Whether two objects are in contact. Unlike `touching`, it tells a fixed object from the table."""
        return second.body in self._bodies_on(first)

    def touches(self, name: str, other: str) -> bool:
        """Whether an object touches another object, or the geom of that name, such as "table"."""
        if other in self._items:
            return self.meet(self[name], self[other])
        pairs = self._data.contact.geom
        is_other = pairs[:, ::-1] == self._model.geom(other).id
        return bool((is_other & (self._geom_body[pairs] == self[name].body)).any())

    def hands_on(self, name: str) -> list[str]:
        """Return the names of the hands that touch an object."""
        touching = self._bodies_on(self[name])
        return [hand for hand, bodies in self.hands.items() if not bodies.isdisjoint(touching)]

    def is_gripped(self, item: Item) -> bool:
        """Whether the robot presses on an object from two opposite sides."""
        contact = self._data.contact
        bodies = self._geom_body[contact.geom]
        is_item = bodies == item.body
        is_robot = np.isin(bodies, [body for hand in self.hands.values() for body in hand])
        # A contact's normal points from its first geom to its second.
        inwards = np.vstack(
            [
                contact.frame[is_robot[:, 0] & is_item[:, 1], :3],
                -contact.frame[is_item[:, 0] & is_robot[:, 1], :3],
            ]
        )
        return are_opposed(inwards)

    def lift_m(self, name: str) -> float:
        """Return how far a movable object is above where it started."""
        return float(self[name].position_m[2] - self.starts_m[name][2])

    def update_carriers(self) -> None:
        """Record, for each lifted object that only one hand touches, which hand that is.

        A judge that uses `carrier` calls it after each step.
        """
        for index, item in enumerate(self.movable):
            if self.lift_m(item.name) > _CARRIED_M and len(hands := self.hands_on(item.name)) == 1:
                self.carriers[index] = list(self.hands).index(hands[0])

    def carrier(self, name: str) -> str | None:
        """Return the hand that `update_carriers` last found carrying an object, or None."""
        index = self.carriers[self.movable.index(self[name])]
        return None if index < 0 else list(self.hands)[index]

    def _bodies_on(self, item: Item) -> list[int]:
        pairs = self._geom_body[self._data.contact.geom]
        bodies: list[int] = pairs[:, ::-1][pairs == item.body].tolist()
        return bodies


def are_opposed(normals: np.ndarray) -> bool:
    """Whether two of these contact normals, one in each row, press from opposite sides."""
    return bool((normals @ normals.T < _OPPOSED_COSINE).any())


def _subtrees(model: mujoco.MjModel, roots: Collection[str]) -> set[int]:
    """Return the ids of these bodies and of all their descendants."""
    bodies = {model.body(name).id for name in roots}
    for body, parent in enumerate(model.body_parentid.tolist()):  # a parent comes before its children
        if parent in bodies:
            bodies.add(body)
    return bodies


def _item(model: mujoco.MjModel, data: mujoco.MjData, name: str, prop: Prop) -> Item:
    """Return the object that is this body. A site named "NAME/box", if any, is its bounding box's frame."""
    has_site = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, f"{name}/box") >= 0
    body, state = model.body(name), data.site(f"{name}/box") if has_site else data.body(name)
    movable = bool(body.dofnum[0] == 6)
    velocity = data.qvel[body.dofadr[0] :][:6] if movable else np.zeros(6)
    return Item(
        name, prop, body.id, movable, state.xpos, state.xmat.reshape(3, 3), velocity[:3], velocity[3:]
    )


def describe_object(name: str, prop: Prop) -> str:
    """Return an object's name, label, size and mass as a line of a task's description."""
    size_m, mass_kg = format_numbers(prop.half_size_m), format_numbers(prop.mass_kg)
    text = f"{name}: {prop.name}, half size {size_m} m, {mass_kg} kg"
    if cavity := prop.cavity:
        inside_m = (*cavity.half_size_m, cavity.rim_z_m - cavity.floor_z_m)
        text += f", a container with inner half widths and depth {format_numbers(inside_m)} m"
    return f"{text}, from the mesh {prop.mesh_digest}" if prop.mesh_digest else text


def check_names(names: Iterable[str], objects: Collection[str]) -> None:
    """Raise UsageError unless each name is that of one of a scene's objects."""
    for name in names:
        if name not in objects:
            raise UsageError(f"The scene has no object {name!r}; it has {', '.join(objects)}.")
