"""Read a `Snapshot` from a scene's judge, objects and contacts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import mujoco
import numpy as np

from lib.core.snapshot import SCENE, GoalState, Hand, Snapshot, Thing, Zone
from lib.sim.goals import Judge
from lib.sim.objects import Item, Items, are_opposed
from lib.sim.physics import Physics

_MIN_ASPECT = 1.15  # of an object's longest side to its shortest; a rounder one has no "over" to fall to


class SceneReader:
    """Takes snapshots of a scene with rigid objects.

    Args:
        physics: The scene's simulation.
        judge: Its judge.
        items: Its objects, and the bodies of the hands.
        handles: For each door, drawer or knob, by the name that the goals use, the name of the site or geom
            at which it is grasped.
    """

    def __init__(
        self, physics: Physics, judge: Judge, items: Items, handles: Mapping[str, str] | None = None
    ) -> None:
        self._data, self._judge, self._items = physics.data, judge, items
        model = physics.model
        owners = {body: hand for hand, bodies in items.hands.items() for body in bodies}
        roots = {hand: int(model.body_rootid[min(bodies)]) for hand, bodies in items.hands.items() if bodies}
        if len(set(roots.values())) == len(roots):  # a hand that has an arm to itself owns all of it
            owners |= {root: hand for hand, root in roots.items()}
        owners |= {item.body: name for name, item in items.items()}
        self._handles_m = {}  # views, which follow the simulation
        for name, part in (handles or {}).items():
            is_site = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, part) >= 0
            owners[int((model.site if is_site else model.geom)(part).bodyid[0])] = name
            self._handles_m[name] = (physics.data.site if is_site else physics.data.geom)(part).xpos
        for body, parent in enumerate(model.body_parentid.tolist()):  # a parent comes before its children
            owners.setdefault(body, owners.get(parent, SCENE))
        self._geom_owners = [owners[body] for body in model.geom_bodyid.tolist()]

    def snapshot(self, hands: Mapping[str, Hand]) -> Snapshot:
        """Return the scene as it is now. It adds to each of `hands` what that hand holds and touches."""
        normals, state = self._contact_normals(), self._judge.state
        things = {item.name: _thing(item, set(normals[item.name])) for item in self._items.movable}
        things |= {
            name: Thing(
                label=name.replace("/", " ").replace("_", " "),
                box=Zone(at_m.copy()),
                touches=set(normals[name]),
                can_topple=False,
            )
            for name, at_m in self._handles_m.items()
        }
        goals = [
            GoalState(
                words=goal.describe(),
                is_met=goal.holds(state),
                things=[name for name in goal.to_move(state) if name in things],
                target=goal.target(state),
                forbids=goal.forbids,
            )
            for goal in self._judge.goals_now()
        ]

        def with_contacts(name: str, hand: Hand) -> Hand:
            held = (
                each for each, on in normals[name].items() if each in things and are_opposed(np.array(on))
            )
            return replace(hand, holds=hand.holds or next(held, ""), touches=set(normals[name]))

        hands = {name: with_contacts(name, hand) for name, hand in hands.items()}
        return Snapshot(goals=goals, things=things, hands=hands, may_handle=self._judge.may_handle)

    def _contact_normals(self) -> dict[str, dict[str, list[np.ndarray]]]:
        """Return, for each two parts of the scene that touch, the normals from the first to the second."""
        contact, owners = self._data.contact, self._geom_owners
        normals: dict[str, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
        for geoms, normal in zip(contact.geom.tolist(), contact.frame[:, :3], strict=True):
            first, second = (owners[geom] if geom >= 0 else SCENE for geom in geoms)  # cloth has no geom
            if first != second:
                normals[first][second].append(normal)
                normals[second][first].append(-normal)
        return normals


def _thing(item: Item, touches: set[str]) -> Thing:
    prop = item.prop
    return Thing(
        label=prop.name,
        box=Zone(item.position_m.copy(), np.array(prop.half_size_m), item.rotation.copy()),
        grasp_m=prop.grasp_m,
        touches=touches,
        can_topple=_can_topple(prop.half_size_m),
    )


def _can_topple(half_size_m: Sequence[float]) -> bool:
    """Whether an object has a way up. A ball or a cube has none, and a stick that lies flat only rolls."""
    width_m, length_m = sorted(half_size_m[:2])
    is_stick = length_m > 2 * width_m and width_m < 1.5 * half_size_m[2] and half_size_m[2] < 1.5 * width_m
    return max(half_size_m) > _MIN_ASPECT * min(half_size_m) and not is_stick
