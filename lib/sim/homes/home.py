"""What a home is: plain data in metres, with z up and the floor at z=0."""

from dataclasses import dataclass, field

type Xy = tuple[float, float]
type Box = tuple[float, float, float, float, float, float]  # least x, y, z, then greatest

CEILING_M = 2.5
DOOR_HEIGHT_M = 2.05
WALL_THICKNESS_M = 0.1


@dataclass(frozen=True)
class Room:
    """Its rectangle runs to the middle of its walls, so that every point indoors is in a room."""

    kind: str
    low_m: Xy
    high_m: Xy


@dataclass(frozen=True)
class Doorway:
    centre_m: Xy
    width_m: float
    rooms: tuple[int, int]  # the one at the lesser x or y first
    axis: int  # along which one walks through it: 0 for x, 1 for y


@dataclass(frozen=True)
class Wall:
    low_m: Xy
    high_m: Xy


@dataclass(frozen=True)
class Furnishing:
    category: str
    description: str
    room: int
    low_m: Xy
    high_m: Xy
    z_range_m: tuple[float, float]
    facing: Xy
    blocks: bool
    piece: str  # its entry in the catalogue
    colour: str
    bulk_m: tuple[Box, ...] = field(repr=False)  # what stops a line of sight


@dataclass(frozen=True)
class Home:
    seed: int
    rooms: tuple[Room, ...]
    doorways: tuple[Doorway, ...]
    walls: tuple[Wall, ...]
    furnishings: tuple[Furnishing, ...]

    def __hash__(self) -> int:
        return self.seed  # caches look a home up at every frame
