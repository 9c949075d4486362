"""The keys of `lib.review`, and the direction in which each steering key pushes."""

from dataclasses import replace

import numpy as np

from lib.core.camera import Camera
from lib.widgets.controls import Push

PUSHES = {
    **{"ArrowUp": Push(forward=1), "ArrowDown": Push(forward=-1)},
    **{"ArrowLeft": Push(left=1), "ArrowRight": Push(left=-1)},
    **{"PageUp": Push(up=1), "PageDown": Push(up=-1), "w": Push(up=1), "s": Push(up=-1)},
    **{"q": Push(turn=1), "e": Push(turn=-1)},
}
RUN, REPEAT, ACCEPT, CLEAR = COMMANDS = ("Enter", "r", "a", "Backspace")
SHIFT_NUDGES = 5


def legend(can_accept: bool) -> str:
    """Return the line that tells a person the keys."""
    keys = ["Arrows nudge", "W S up, down", "Q E turn", f"Shift x{SHIFT_NUDGES}", "⌫ clear", "Enter run"]
    return " · ".join([*keys, "R repeat", *["A accept"] * can_accept])


def push_of(key: str, shift: bool, camera: Camera | None) -> Push:
    """Return a steering key's push. Left and right are the axis that runs most nearly across `camera`."""
    push, size = PUSHES[key], SHIFT_NUDGES if shift else 1
    right = np.array([0.0, -1.0]) if camera is None else camera.axes[0, :2]
    right = np.sign(right) * (np.arange(2) == np.abs(right).argmax())
    level = push.forward * np.array([-right[1], right[0]]) - push.left * right
    along = tuple(size * int(each) for each in (*level, push.up))
    scaled = {name: size * getattr(push, name) for name in ("forward", "left", "up", "turn")}
    return replace(push, **scaled, along=along)
