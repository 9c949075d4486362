"""What furniture is painted with."""

from dataclasses import dataclass, replace

from lib.sim.props.shapes import Shape
from lib.sim.textures import Rgb

COLOURS: dict[str, Rgb] = {
    "red": (0.66, 0.15, 0.14),
    "blue": (0.22, 0.36, 0.62),
    "green": (0.24, 0.48, 0.3),
    "yellow": (0.9, 0.73, 0.2),
    "orange": (0.86, 0.44, 0.18),
    "purple": (0.48, 0.27, 0.6),
    "grey": (0.52, 0.53, 0.55),
    "beige": (0.82, 0.73, 0.58),
    "brown": (0.45, 0.28, 0.17),
    "white": (0.96, 0.96, 0.94),
    "black": (0.13, 0.13, 0.14),
    "steel": (0.72, 0.74, 0.77),
    "light wooden": (0.85, 0.65, 0.41),
    "dark wooden": (0.42, 0.25, 0.15),
}


@dataclass(frozen=True)
class Paint:
    colour: Rgb | None  # None for the furnishing's own
    pattern: str = "plain"  # of `patterns` or `pictures`
    gloss: float = 0.0
    tone: float = 1.0  # a factor on the colour
    glows: bool = False  # so that no shade falls on it
    opacity: float = 1.0

    def in_colour(self, name: str) -> "Paint":
        """As it looks on a furnishing of this colour."""
        if self.colour is not None:
            return self
        if name not in COLOURS:
            return replace(self, colour=(1, 1, 1), pattern=name)
        return replace(self, colour=COLOURS[name], pattern="wood" if "wooden" in name else self.pattern)


type Parts = dict[Paint, Shape]


def picture(name: str, glows: bool = True) -> Paint:
    return Paint((1, 1, 1), name, glows=glows)


OWN = Paint(None, gloss=0.25)
OWN_SHADED = Paint(None, gloss=0.25, tone=0.95)
OWN_GAP = Paint(None, tone=0.35)
FABRIC = Paint(None, "weave")
LINEN = Paint(COLOURS["white"], "weave")
WHITE = Paint(COLOURS["white"], gloss=0.2)
CHINA = Paint((0.95, 0.95, 0.93), gloss=0.7)
BLACK = Paint((0.08, 0.08, 0.09), gloss=0.5)
RUBBER = Paint((0.2, 0.2, 0.21), "weave")
CHROME = Paint((0.62, 0.64, 0.67), gloss=1.0)
BRASS = Paint((0.72, 0.56, 0.25), gloss=1.0)
OAK = Paint(COLOURS["light wooden"], "wood", gloss=0.25)
WALNUT = Paint(COLOURS["dark wooden"], "wood", gloss=0.25)
STONE = Paint((0.8, 0.78, 0.74), "stone", gloss=0.3)
GLASS = Paint((0.7, 0.86, 0.9), glows=True, opacity=0.22)
LIT = Paint((1.0, 0.95, 0.8), "weave", glows=True)
