"""Show camera images, one large and the rest small, with drawings over them, and report clicks on them."""

from collections.abc import Callable, Mapping

import anywidget
import traitlets as t

from lib.widgets.parts import shipped_text

type Pointed = Callable[[str, float, float], object]  # takes a camera and the pixel (u, v)


class Cameras(anywidget.AnyWidget):
    """A grid of images. A click on one of `pointable` goes to `pointed`, and on any other enlarges it."""

    _esm = shipped_text("cameras.js")
    images = t.Dict().tag(sync=True)  # JPEG, by name
    drawings = t.Dict().tag(sync=True)  # SVG, by name
    large = t.Unicode().tag(sync=True)
    # Which images are out of date. It is no CSS class, since anywidget does not follow changes to those.
    stale = t.Enum(("none", "small", "all"), "none").tag(sync=True)
    pointable = t.List(t.Unicode()).tag(sync=True)
    # If the images are an enlarged part of a frame: its left and top in that frame, and the enlargement.
    window = t.List(t.Float(), [0.0, 0.0, 1.0]).tag(sync=True)

    def __init__(self, pointed: Pointed = lambda camera, u, v: None) -> None:
        super().__init__()
        self._before_look = ""
        self.add_class("ae-cameras")
        self.on_msg(lambda _, click, __: pointed(click["camera"], *click["pixel"]))

    def show(self, images: Mapping[str, bytes]) -> None:
        """Display these JPEG images, by name. A close look is the large one for as long as it is shown."""
        chosen = self._before_look if self.large == "look" else self.large
        with self.hold_sync():
            self._before_look, self.images = chosen, dict(images)
            self.large = next((name for name in ("look", chosen, *images) if name in images), "")
