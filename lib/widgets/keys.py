"""Hear the keys that are pressed while a part of a widget has the focus."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import anywidget
import traitlets as t

from lib.widgets.parts import shipped_text


class Press(NamedTuple):
    """One press of a key."""

    key: str  # the browser's name for it, with letters in lower case
    shift: bool = False
    scene: int = 0  # the value of `Keys.scene` that the browser had at the time


class Keys(anywidget.AnyWidget):
    """An invisible widget that reports the named keys, if pressed within its parent and not in a text box."""

    _esm = shipped_text("keys.js")
    names = t.List(t.Unicode()).tag(sync=True)
    scene = t.Int().tag(sync=True)  # tells a press apart that was made before the latest picture arrived

    def __init__(self, names: Iterable[str], pressed: Callable[[Press], object]) -> None:
        super().__init__(names=list(names))
        self.layout.display = "none"
        self.on_msg(lambda _, press, __: pressed(Press(**press)))
