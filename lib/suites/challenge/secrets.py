"""What a task hides, and a record of how much of it the robot's actions have brought to light.

A script keeps no memory, so the world keeps these findings for it. The reference plans from the findings
alone, and so has to act to learn what a model would have to. No operator is sent them.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import mujoco
import numpy as np

from lib.sim.goals.placement import rests_on
from lib.sim.objects import Items
from lib.sim.physics import Physics
from lib.sim.props import puzzles
from lib.sim.rotations import length

type Findings = dict[str, float]  # 0 stands for "not found out yet"

ACCEPTED, REJECTED = 1.0, -1.0

_IN_VIEW_M = 0.08  # a cube with no cover this near, seen from above, can be seen
_STEADY_M_S = 0.002
_LIT = {ACCEPTED: (0.1, 1.0, 0.15), REJECTED: (1.0, 0.08, 0.05)}
_UNLIT_M = (0.0, 0.0, -1.0)  # under the floor


class Secret(ABC):
    """A fact that a scene hides, and the way in which it can be found out."""

    @property
    @abstractmethod
    def keys(self) -> tuple[str, ...]:
        """The names of the findings."""

    @abstractmethod
    def describe(self) -> str:
        """Return it in words, for the task's identity. The operator never sees this."""

    @abstractmethod
    def note(self, findings: Findings, items: Items, force_n: np.ndarray) -> None:
        """Add to `findings` what the cameras, or the force measured at the hand, show now."""

    def add_to(self, spec: mujoco.MjSpec) -> None:
        """Add to the scene whatever `show` moves."""
        return

    def show(self, findings: Findings, items: Items, physics: Physics) -> None:
        """Make the scene answer what the robot has tried, such as by lighting a lamp."""
        return


@dataclass(frozen=True)
class UnderCovers(Secret):
    """The colours of cubes under covers. A cube's finding is 1 once it has been in view."""

    cubes: tuple[str, ...]
    covers: tuple[str, ...]  # in the order of the cubes that they start over
    container: str

    @property
    def keys(self) -> tuple[str, ...]:
        return self.cubes

    def describe(self) -> str:
        return f"the colours of {', '.join(self.cubes)}"

    def note(self, findings: Findings, items: Items, force_n: np.ndarray) -> None:
        for cube in (name for name in self.cubes if not findings[name]):
            offsets_m = (items[cover].position_m - items[cube].position_m for cover in self.covers)
            findings[cube] = float(all(length(offset_m[:2]) > _IN_VIEW_M for offset_m in offsets_m))


@dataclass(frozen=True)
class Weights(Secret):
    """Which `count` of some look-alikes are heaviest. A finding is the weight, in N, that the arm felt."""

    blocks: tuple[str, ...]
    count: int
    container: str

    @property
    def keys(self) -> tuple[str, ...]:
        return self.blocks

    def describe(self) -> str:
        return f"the {self.count} heaviest of {', '.join(self.blocks)}"

    def note(self, findings: Findings, items: Items, force_n: np.ndarray) -> None:
        for block in (items[name] for name in self.blocks):
            if block.bottom_m > 0.02 and length(block.velocity_m_s) < _STEADY_M_S and items.is_gripped(block):
                is_free = not any(items.meet(block, other) for other in items.besides(block))
                findings[block.name] = -float(force_n[2]) if is_free else findings[block.name]


@dataclass(frozen=True)
class Rule(Secret):
    """The rule by which a tester accepts pieces. A finding is the tester's verdict on a piece.

    While a piece stands alone on `pad`, `lamp` is green if the piece is accepted and red if not. It
    stays dark for any new piece once `tries` have been tested.
    """

    features: Mapping[str, tuple[str, ...]]  # of each piece; anyone can see them
    accepted: tuple[str, ...]  # the pieces, which are one of `possible_rules`
    tries: int
    pad: str
    lamp: str
    container: str

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self.features)

    def describe(self) -> str:
        return f"{self.pad} accepts {', '.join(self.accepted)}, and tests {self.tries}"

    def note(self, findings: Findings, items: Items, force_n: np.ndarray) -> None:
        if (piece := self._on_pad(items)) and sum(map(bool, findings.values())) < self.tries:
            findings[piece] = ACCEPTED if piece in self.accepted else REJECTED

    def add_to(self, spec: mujoco.MjSpec) -> None:
        # A lit lamp is a slightly larger ball that is moved over the dark one, and so is part of the state.
        for index, rgb in enumerate(_LIT.values()):
            name = f"{self.lamp}/lit{index}"
            puzzles.lamp(rgb, 0.023).add_to(spec, name, _UNLIT_M, fixed=True).mocap = True
            spec.material(spec.body(name).geoms[0].material).emission = 0.6

    def show(self, findings: Findings, items: Items, physics: Physics) -> None:
        verdict = findings.get(self._on_pad(items))
        for index, lit_for in enumerate(_LIT):
            place_m = physics.data.mocap_pos[physics.model.body(f"{self.lamp}/lit{index}").mocapid[0]]
            wanted_m = items[self.lamp].position_m if verdict == lit_for else _UNLIT_M
            if (place_m != wanted_m).any():
                place_m[:] = wanted_m
                physics.refresh()

    def _on_pad(self, items: Items) -> str:
        """Return the name of the piece that stands on the pad, or "" unless there is exactly one."""
        standing = [name for name in self.features if rests_on(items[name], items[self.pad], items)]
        return standing[0] if len(standing) == 1 else ""


def possible_rules(features: Mapping[str, tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Return each half of the pieces that having exactly one of one or two features picks out."""
    known = dict.fromkeys(itertools.chain(*features.values()))
    picked = (
        tuple(name for name, own in features.items() if len({*own} & {*secret}) == 1)
        for secret in itertools.combinations_with_replacement(known, 2)
    )
    return list(dict.fromkeys(names for names in picked if 2 * len(names) == len(features)))


@dataclass(frozen=True)
class CentreOfMass(Secret):
    """Where along a bar its centre of mass is. Each time that it tips off the post, one side is ruled out.

    The findings are the lengths, in m, that have been ruled out from the bar's -x end and from its +x end.
    """

    bar: str
    post: str

    @property
    def keys(self) -> tuple[str, ...]:
        return "from -x", "from +x"

    def describe(self) -> str:
        return f"the centre of mass of {self.bar}"

    def note(self, findings: Findings, items: Items, force_n: np.ndarray) -> None:
        bar, post = items[self.bar], items[self.post]
        rests = bar.still and not items.hands_on(self.bar)
        if rests and items.meet(bar, post) and items.touches(self.bar, "table"):
            post_x_m = float(bar.to_local(np.array([*post.position_m[:2], post.top_m]))[0])
            heavy_side = -math.copysign(1, bar.rotation[2, 0])
            key, ruled_out_m = self.keys[heavy_side < 0], bar.prop.half_size_m[0] + heavy_side * post_x_m
            findings[key] = max(findings[key], round(ruled_out_m, 3))
