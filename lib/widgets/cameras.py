"""Show an observation's camera images, one large and the rest small, with overlays and clickable regions."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from itertools import product

import ipywidgets as w

from lib.episode.tools import LOOK_SCALE
from lib.widgets import markup
from lib.widgets.parts import box, button, html, mark, reveal

# Ipywidgets does not report where a click lands, so a grid of buttons covers the image.
SPOTS_A_SIDE = 2 * LOOK_SCALE - 1

type Pointed = Callable[[str, float, float], None]  # takes a camera and fractions of its width and height


class Tile:
    """One camera's image, with its label and its overlay."""

    def __init__(self, name: str, enlarge: Callable[[], None]) -> None:
        self.name = name
        self.image, self.drawing, self.spots = w.Image(format="jpeg"), html("drawing"), box("spots")
        cover = button("", enlarge, "cover", tooltip=f"Enlarge {name}")
        label = html("tag", markup.text(name))
        self.widget = box("tile", self.image, self.drawing, label, cover, self.spots)

    def offer_spots(self, pointed: Pointed) -> None:
        """Cover the image with a grid of invisible buttons, each of which reports its place to `pointed`."""
        if self.spots.children:
            return
        shares = [(index + 1) / (SPOTS_A_SIDE + 1) for index in range(SPOTS_A_SIDE)]
        shared = {"layout": w.Layout(), "style": w.ButtonStyle(), "tooltip": f"Look closely in {self.name}"}
        self.spots.children = tuple(
            button("", partial(pointed, self.name, across, down), **shared)
            for down, across in product(shares, shares)
        )


class Cameras:
    """A grid of camera images in which the one last clicked is enlarged."""

    def __init__(self) -> None:
        self.tiles: dict[str, Tile] = {}
        self._chosen = ""
        self.widget = box("cameras")

    def show(self, images: Mapping[str, bytes]) -> None:
        """Display these JPEG images, by camera name, and hide any others."""
        for name, image in images.items():
            if name not in self.tiles:
                self.tiles[name] = Tile(name, partial(self._choose, name))
            self.tiles[name].image.value = image
        self.widget.children = tuple(tile.widget for tile in self.tiles.values())
        for name, tile in self.tiles.items():
            reveal(tile.widget, name in images)
        self.widget.layout.grid_template_columns = f"repeat({min(max(len(images) - 1, 2), 4)}, 1fr)"
        first = next(iter(images), "")
        self._enlarge("look" if "look" in images else self._chosen if self._chosen in images else first)

    def draw(self, drawings: Mapping[str, str]) -> None:
        """Set the SVG overlay of each camera."""
        for name, tile in self.tiles.items():
            tile.drawing.value = drawings.get(name, "")

    def take_pointing(self, pointed: Pointed | None, cameras: Collection[str]) -> None:
        """Send clicks on these cameras to `pointed`. If it is None, a click enlarges the image instead."""
        for name, tile in self.tiles.items():
            if pointed and name in cameras:
                tile.offer_spots(pointed)
            reveal(tile.spots, pointed and name in cameras)

    def _choose(self, name: str) -> None:
        self._chosen = name
        self._enlarge(name)

    def _enlarge(self, large: str) -> None:
        for name, tile in self.tiles.items():
            mark(tile.widget, "large", name == large)
