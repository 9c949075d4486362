"""The forms with which a person fills in the arguments of each tool."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import ipywidgets as w

from lib.core.fields import Field, Number
from lib.core.interface import Call, Interface
from lib.core.packet import Packet
from lib.episode.tools import NEXT_CAMERAS
from lib.widgets.controls import Control, StepListControl, control_for
from lib.widgets.parts import box, reveal


class Forms:
    """One form for each tool, built when first shown. Tools that share an argument share its control."""

    def __init__(self, packet: Packet, image_size_px: tuple[int, int], changed: Callable[[], None]) -> None:
        self._changed = changed
        self.tools = {tool.name: tool for tool in packet.briefing.tools}
        if "look" in self.tools:
            self.tools["look"] = _within_image(self.tools["look"], image_size_px)
        self._controls: list[Control] = []
        self._forms: dict[str, dict[str, Control]] = {}
        self._boxes: dict[str, w.Box] = {}
        self._starts: Mapping[str, Any] = {}
        self.widget = box("column forms")

    def begin(self, packet: Packet) -> None:
        """Reset the controls for a new decision, starting from the observation's measured values."""
        self._starts = packet.observation
        for control in self._controls:
            self._begin(control)
        if "note" in self.tools:
            self.load("note", {"text": packet.note})

    def show(self, tool: str | None) -> None:
        """Show one tool's form and hide the others. None hides them all."""
        if tool and tool not in self._boxes:
            self._boxes[tool] = box("column", *(control.widget for control in self.controls(tool).values()))
            self.widget.children = tuple(self._boxes.values())
        for name, form in self._boxes.items():
            reveal(form, name == tool)

    def controls(self, tool: str) -> dict[str, Control]:
        """Return a tool's controls, by argument name."""
        if tool not in self._forms:
            # A person always sees every camera, so there is none to choose.
            fields = (field for field in self.tools[tool].fields if field.name != NEXT_CAMERAS)
            self._forms[tool] = {field.name: self._control(field) for field in fields}
        return self._forms[tool]

    def call(self, tool: str) -> Call:
        """Return the call that a tool's form currently describes."""
        return Call(tool, {name: control.value for name, control in self.controls(tool).items()})

    def load(self, tool: str, arguments: Mapping[str, Any]) -> None:
        """Fill a tool's form with these arguments."""
        for name, control in self.controls(tool).items():
            control.load(arguments.get(name))

    def pieces(self) -> list[w.Widget]:
        """Return the widgets of every control, whether or not they are on screen."""
        return [piece for control in self._controls for piece in (control.widget, control.keep)]

    def _control(self, field: Field) -> Control:
        control = next((each for each in self._controls if each.field == field), None)
        if control is None:
            self._controls.append(control := control_for(field, self._changed))
            self._begin(control)
        return control

    def _begin(self, control: Control) -> None:
        if isinstance(control, StepListControl):
            control.observation = self._starts
        control.begin(self._starts.get(control.field.name))


def _within_image(look: Interface, image_size_px: tuple[int, int]) -> Interface:
    highs = dict(zip("uv", image_size_px, strict=True))
    fields = (replace(f, high=highs[f.name]) if isinstance(f, Number) else f for f in look.fields)
    return replace(look, fields=tuple(fields))
