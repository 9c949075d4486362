"""The forms with which a person fills in the arguments of each tool."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from lib.core.fields import Field, Number, Table
from lib.core.interface import Call, Interface
from lib.core.packet import Packet
from lib.core.sequence import StepList, step_list
from lib.episode.setup import Setup
from lib.episode.tools import NEXT_CAMERAS
from lib.experts import steering_for
from lib.widgets.controls import Control, control_for
from lib.widgets.form import Form
from lib.widgets.gait import GaitControl
from lib.widgets.limbs import in_force
from lib.widgets.parts import box, reveal
from lib.widgets.step_list import StepListControl


class ToolForms:
    """One form for each tool, built when first shown. Tools that share an argument share its control."""

    def __init__(self, setup: Setup, packet: Packet, changed: Callable[[], None]) -> None:
        self._setup, self._packet, self._changed = setup, packet, changed
        self.tools = {tool.name: tool for tool in packet.briefing.tools}
        if "look" in self.tools:
            self.tools["look"] = _within_image(self.tools["look"], setup.view.image_size_px)
        self._controls: dict[Field, tuple[Interface, Control]] = {}  # each with the tool that first had it
        self._forms: dict[str, Form] = {}
        self._all_forms: list[Form] = []  # those of a sequence's steps too
        self._note = ""
        self.widget = box("column forms")

    def begin(self, packet: Packet) -> None:
        """Reset the controls for a new decision, to the values that are in force."""
        self._packet = packet
        for tool, control in self._controls.values():
            control.begin(in_force(tool, control.field, packet.observation))
        for form in self._all_forms:
            form.note_change(None)

    def offer_note(self, note: str) -> None:
        """Put the kept note in its form, unless the form holds words that have not been kept."""
        if note != self._note and self.form("note").values["text"] == self._note:
            self.load("note", {"text": note})
        self._note = note

    def show(self, tool: str | None) -> None:
        """Show one tool's form and hide the others. A name that is no tool's hides them all."""
        if tool in self.tools:
            self.form(tool)
        for name, form in self._forms.items():
            reveal(form.widget, name == tool)

    def form(self, tool: str) -> Form:
        """Return a tool's form."""
        if tool not in self._forms:
            self._forms[tool] = self._form_for(self.tools[tool])
            reveal(self._forms[tool].widget, False)
            self.widget.children = tuple(form.widget for form in self._forms.values())
        return self._forms[tool]

    def call(self, tool: str) -> Call:
        """Return the call that a tool's form currently describes."""
        form = self.form(tool)
        steps = form.controls.get("sequence")
        is_coded = steps and form.values.get("code") and not steps.editor.value.strip()
        return Call(tool, form.values | ({"sequence": None} if is_coded else {}))

    def load(self, tool: str, arguments: Mapping[str, Any]) -> None:
        """Fill a tool's form with these arguments."""
        self.form(tool).load(arguments)
        self.form(tool).note_change(None)

    def control(self, tool: Interface, field: Field) -> Control:
        """Return the control for an argument of a tool, or of a kind of step."""
        if field not in self._controls:
            control = self._make(field, partial(self._on_change, field))
            control.begin(in_force(tool, field, self._packet.observation))
            self._controls[field] = tool, control
        return self._controls[field][1]

    def _form_for(self, tool: Interface) -> Form:
        # A person always sees every camera, so there is none to choose.
        fields = (field for field in tool.fields if field.name != NEXT_CAMERAS)
        meaning = "" if step_list(tool) else tool.meaning  # each kind of step has its own
        self._all_forms.append(form := Form(meaning, {f.name: self.control(tool, f) for f in fields}))
        form.note_change(None)
        return form

    def _make(self, field: Field, changed: Callable[[], None]) -> Control:
        if isinstance(field, StepList):
            return StepListControl(replace(field, nullable=False), changed, self._form_for)
        if isinstance(field, Table) and (rows := steering_for(self._setup.suite, "walking_rows")):
            return GaitControl(field, changed, lambda *settings: rows(self._packet, *settings))
        return control_for(field, changed)

    def _on_change(self, field: Field) -> None:
        if field in self._controls:
            for form in self._all_forms:
                form.note_change(self._controls[field][1])
            self._changed()


def _within_image(look: Interface, image_size_px: tuple[int, int]) -> Interface:
    highs = dict(zip("uv", image_size_px, strict=True))
    fields = (replace(f, high=highs[f.name]) if isinstance(f, Number) else f for f in look.fields)
    return replace(look, fields=tuple(fields))
