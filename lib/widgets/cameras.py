"""A packet's images: one large and the rest small, with room to draw on them and to point at them."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import product

import ipywidgets as w

from lib.episode.tools import LOOK_SCALE
from lib.widgets import markup
from lib.widgets.parts import box, button, html, mark, reveal

# ipywidgets reports no click's position, so an image is covered with buttons, half a close look apart.
SPOTS_A_SIDE = 2 * LOOK_SCALE - 1

type Pointed = Callable[[str, float, float], None]  # a camera, and shares of its width and height


class Tile:
    def __init__(self, name: str, enlarge: Callable[[], None]) -> None:
        self.name = name
        self.image, self.drawing, self.spots = w.Image(format="jpeg"), html("drawing"), box("spots")
        cover = button("", enlarge, "cover", tooltip=f"Enlarge {name}")
        label = html("tag", markup.text(name))
        self.widget = box("tile", self.image, self.drawing, label, cover, self.spots)

    def offer_spots(self, pointed: Pointed) -> None:
        if self.spots.children:
            return
        shares = [(index + 1) / (SPOTS_A_SIDE + 1) for index in range(SPOTS_A_SIDE)]
        shared = {"layout": w.Layout(), "style": w.ButtonStyle(), "tooltip": f"Look closely in {self.name}"}
        self.spots.children = tuple(
            button("", partial(pointed, self.name, across, down), **shared)
            for down, across in product(shares, shares)
        )


class Cameras:
    def __init__(self) -> None:
        self.tiles: dict[str, Tile] = {}
        self._chosen = ""
        self.widget = box("cameras")

    def show(self, images: Mapping[str, bytes]) -> None:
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
        for name, tile in self.tiles.items():
            tile.drawing.value = drawings.get(name, "")

    def take_pointing(self, pointed: Pointed | None) -> None:
        """While there is someone to tell, a click on a camera points instead of enlarging."""
        for name, tile in self.tiles.items():
            if pointed and name != "look":
                tile.offer_spots(pointed)
            reveal(tile.spots, pointed and name != "look")

    def _choose(self, name: str) -> None:
        self._chosen = name
        self._enlarge(name)

    def _enlarge(self, large: str) -> None:
        for name, tile in self.tiles.items():
            mark(tile.widget, "large", name == large)
