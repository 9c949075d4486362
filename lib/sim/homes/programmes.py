"""What each kind of room holds, as groups of pieces that are placed together, the most needed first."""

from dataclasses import dataclass
from typing import Literal

# "opposite" is a wall too: across from the room's first piece, if there is room.
type Place = Literal["wall", "outer wall", "opposite", "middle"]


@dataclass(frozen=True)
class Member:
    """Where the middle of a piece's back is, in a frame with x along a wall and y out from it."""

    piece: str
    x_m: float = 0.0
    y_m: float = 0.0
    z_m: float = 0.0
    turned: bool = False  # to face the wall


@dataclass(frozen=True)
class Group:
    members: tuple[Member, ...]
    chance: float
    place: Place
    clear_m: float  # kept free before it, so that it can be seen


def _group(
    *members: Member | str,
    chance: float = 1.0,
    place: Place = "wall",
    clear_m: float = 0.6,
) -> Group:
    return Group(tuple(Member(m) if isinstance(m, str) else m for m in members), chance, place, clear_m)


_PICTURE = _group(Member("picture", z_m=1.15), clear_m=0.3)
_CLOCK = _group(Member("clock", z_m=1.6), chance=0.5)
_WINDOW = _group(Member("window", z_m=0.8), place="outer wall", clear_m=0.3)
_SMALL_WINDOW = _group(Member("small window", z_m=1.2), place="outer wall", clear_m=0.3)
_TOWEL = _group(Member("towel", z_m=0.6))
_RUG = _group(Member("rug", y_m=-0.7), place="middle", clear_m=0)
_PLANT_ON_TABLE = _group("side table", Member("small plant", z_m=0.7), chance=0.6)
_TELEVISION = ("low cabinet", Member("television", y_m=0.1, z_m=0.52))
_SOFA = ("sofa", Member("cushion", -0.62, 0.32, 0.47), Member("cushion", 0.62, 0.32, 0.47))

PROGRAMMES = {
    "living room": (
        _group(*_SOFA, Member("coffee table", y_m=1.75), Member("rug", y_m=1.0), Member("picture", z_m=1.25)),
        _group(*_TELEVISION, place="opposite", clear_m=1.0),
        _group("fireplace", chance=0.7, clear_m=1.0),
        _WINDOW,
        _group("plant"),
        _group(Member("armchair", y_m=0.1)),
        _group("bookshelf", chance=0.7),
        _group("floor lamp"),
        _group(Member("armchair", y_m=0.1), chance=0.5),
        _WINDOW,
        _PLANT_ON_TABLE,
        _PICTURE,
        _group("cabinet", Member("table lamp", 0.35, 0.05, 0.95), chance=0.6),
    ),
    "kitchen": (
        _group(
            Member("counter", -0.6),
            Member("wall cabinet", -0.6, z_m=1.45),
            Member("microwave", -0.8, 0.1, 0.86),
            Member("stove", 0.3),
            Member("cooker hood", 0.3, z_m=1.6),
            Member("kitchen sink", 1.05),
            clear_m=0.9,
        ),
        _group("fridge", clear_m=0.9),
        _WINDOW,
        _group(
            "counter", Member("stool", -0.32, 0.68), Member("stool", 0.32, 0.68), place="middle", clear_m=0
        ),
        _group("counter", Member("wall cabinet", z_m=1.45)),
        _CLOCK,
    ),
    "dining room": (
        _group(
            Member("dining table", y_m=-0.45),
            *(Member("chair", x_m, -0.97) for x_m in (-0.4, 0.4)),
            *(Member("chair", x_m, 0.97, turned=True) for x_m in (-0.4, 0.4)),
            place="middle",
            clear_m=0,
        ),
        _WINDOW,
        _group("cabinet", Member("picture", z_m=1.25)),
        _group("plant", chance=0.7),
        _PICTURE,
        _CLOCK,
    ),
    "bedroom": (
        _group(
            "bed",
            *(Member("bedside table", x_m) for x_m in (-1.08, 1.08)),
            *(Member("table lamp", x_m, 0.05, 0.54) for x_m in (-1.08, 1.08)),
            Member("picture", z_m=1.4),
        ),
        _WINDOW,
        _group("chest of drawers"),
        _group("wardrobe", chance=0.8),
        _group(*_TELEVISION, chance=0.25, place="opposite"),
        _group("clothes rail", chance=0.35),
        _group("chair", chance=0.4),
        _group("plant", chance=0.25),
        _group(Member("rug", y_m=-0.7), chance=0.5, place="middle", clear_m=0),
    ),
    "bathroom": (
        _group(Member("toilet", y_m=0.01), Member("toilet roll", 0.45, z_m=0.6), clear_m=1.0),
        _group("sink", Member("mirror", z_m=1.1)),
        _group("bathtub", chance=0.75),
        _group("shower"),
        _TOWEL,
        _SMALL_WINDOW,
        _TOWEL,
    ),
    "study": (
        _group("desk", Member("table lamp", 0.5, 0.1, 0.75), Member("office chair", -0.1, 1.27, turned=True)),
        _group("bookshelf"),
        _WINDOW,
        _group("bookshelf"),
        _group("armchair", chance=0.6),
        _group("plant", chance=0.5),
        _PICTURE,
        _RUG,
    ),
    "gym": (
        _group(Member("treadmill", y_m=0.1)),
        _group(Member("exercise bike", y_m=0.1)),
        _group("dumbbell rack"),
        _WINDOW,
        _group("bench"),
        _TOWEL,
        _CLOCK,
    ),
    "laundry room": (
        _group(
            Member("washing machine", -0.31), Member("washing machine", 0.31), Member("wall cabinet", z_m=1.4)
        ),
        _group("clothes rail"),
        _group("laundry basket"),
        _SMALL_WINDOW,
        _TOWEL,
    ),
    "dressing room": (
        _group("clothes rail"),
        _group("wardrobe"),
        _group("clothes rail"),
        _group("chest of drawers", Member("mirror", z_m=1.1)),
        _group("stool", chance=0.6),
        _SMALL_WINDOW,
    ),
    "hallway": (
        _group("bench", chance=0.7, clear_m=1.1),
        _PLANT_ON_TABLE,
        _PICTURE,
        _PICTURE,
        _group(Member("mirror", z_m=1.0), chance=0.5),
        _CLOCK,
        _SMALL_WINDOW,
    ),
}
ENTRANCE = _group("front door", place="outer wall", clear_m=1.0)
