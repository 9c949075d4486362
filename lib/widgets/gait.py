"""The control for a walking robot's table of frames: a gait to steer, whose rows can then be edited."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from lib.core.errors import Refusal
from lib.core.fields import Choice, Number, Table
from lib.core.interface import Interface
from lib.widgets.controls import Push, TableControl, control_for
from lib.widgets.form import Form
from lib.widgets.parts import box

type Gait = Callable[[float, float, bool], Any]  # takes the pace, the turn in rad/s and whether to duck

_WALK = Interface(
    "walk",
    "",
    (
        Number("forward", "share of top speed; with no turn, 0 stands", -0.5, 1),
        Number("turn", "to the left, rad/s", -0.85, 0.85),
        Choice("posture", "", ("upright", "ducked")),
    ),
)


class GaitControl(TableControl):
    """Its settings outlast a decision, and at each one write the rows that carry the walk on."""

    lines = 8

    def __init__(self, field: Table, changed: Callable[[], None], gait: Gait) -> None:
        self._gait = gait
        self.settings = Form("", {each.name: control_for(each, self._on_setting) for each in _WALK.fields})
        super().__init__(field, changed)

    def begin(self, in_force: object) -> None:
        super().begin(in_force)
        self._walk()

    def steer(self, push: Push) -> bool:
        return self.settings.steer(push)

    def remember(self) -> Callable[[], object]:
        set_settings = self.settings.remember()  # the same rows again would be out of step with the legs

        def again() -> None:
            set_settings()
            self._walk()

        return again

    def _build(self) -> w.Widget:
        self.editor = self._watched(w.Textarea(rows=3))
        return box("column", self.settings.widget, self.editor)

    def _on_setting(self) -> None:
        self._walk()
        self._changed()

    def _walk(self) -> None:
        try:
            forward, turn, posture = _WALK.check(self.settings.values).values()
        except Refusal:
            self.editor.value = ""  # rows for other settings must not be sent in their place
        else:
            self.load(self._gait(forward, turn, posture == "ducked"))
