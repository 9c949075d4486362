"""The control for the steps of a sequence: a form for each kind of step, and the list so far as JSON."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from lib.core.interface import Interface
from lib.core.sequence import StepList
from lib.widgets.controls import JsonControl, Push, json_lines
from lib.widgets.form import Form
from lib.widgets.parts import box, button, on_value, reveal


class StepListControl(JsonControl):
    """While the list is empty, its value is the one step that the form describes."""

    field: StepList
    lines = 12

    def __init__(
        self, field: StepList, changed: Callable[[], None], form_for: Callable[[Interface], Form]
    ) -> None:
        self._form_for, self._forms = form_for, dict[str, Form]()
        super().__init__(field, changed)

    @property
    def form(self) -> Form:
        """The form of the chosen kind of step."""
        return self._forms[self.kind.value]

    @property
    def value(self) -> Any:
        return self._read() if self.editor.value.strip() else [self._step()]

    def add(self) -> None:
        """Append the form's step to the list. Text that is not a list is left for the person to mend."""
        steps = self._read() if self.editor.value.strip() else []
        if isinstance(steps, list):
            self._write([*steps, self._step()])

    def steer(self, push: Push) -> bool:
        return self.form.steer(push)

    def remember(self) -> Callable[[], object]:
        kind, text, set_form = self.kind.value, self.editor.value, self.form.remember()

        def again() -> None:
            self.kind.value, self.editor.value = kind, text
            set_form()

        return again

    def _build(self) -> w.Widget:
        self.kind = w.ToggleButtons(options=[kind.name for kind in self.field.kinds])
        on_value(self.kind, self._show_kind)
        on_value(self.kind, self._changed)
        self.editor = w.Textarea(placeholder="Run sends the step above, or the list that you build here.")
        on_value(self.editor, self._on_edit)
        self._pages = box("column")
        self._show_kind()
        self.add_button = button("Add to list", self.add)
        return box("column", self.kind, self._pages, box("listed", self.add_button, self.editor))

    def _show_kind(self) -> None:
        if (chosen := self.kind.value) not in self._forms:
            self._forms[chosen] = self._form_for(self.field.kinds[self.kind.index])
            self._pages.children = tuple(form.widget for form in self._forms.values())
        for name, form in self._forms.items():
            reveal(form.widget, name == chosen)

    def _step(self) -> dict[str, Any]:
        given = {name: value for name, value in self.form.values.items() if value is not None}
        return {"do": self.kind.value, **given}

    def _write(self, value: Any) -> None:
        self.editor.value = json_lines(value) if value else ""
