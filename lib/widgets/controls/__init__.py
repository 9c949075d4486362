"""An input widget for each type of tool argument. Add one for a new type with `control_for.register`."""

from collections.abc import Callable
from functools import singledispatch

from lib.core.fields import Choice, Field, Integer, Number, Quaternion, Table, Text, Vector
from lib.widgets.controls.base import Control, Push
from lib.widgets.controls.lists import JsonControl, SequenceControl, TableControl, json_lines
from lib.widgets.controls.scalars import ChoiceControl, IntegerControl, NumberControl, TextControl
from lib.widgets.controls.vectors import QuaternionControl, VectorControl

__all__ = ["Control", "JsonControl", "Push", "TableControl", "control_for", "json_lines"]

MAX_NUDGED_AXES = 64


@singledispatch
def control_for(field: Field, changed: Callable[[], None]) -> Control:
    """Make the control that suits a field. It calls `changed` whenever the person edits it."""
    schema = field.schema()
    if options := schema.get("anyOf", [schema])[0].get("items", {}).get("enum"):
        return SequenceControl(field, changed, options)
    return JsonControl(field, changed)


@control_for.register(Vector)
def _vector_control(field: Vector, changed: Callable[[], None]) -> Control:
    return (VectorControl if len(field.axes) <= MAX_NUDGED_AXES else JsonControl)(field, changed)


control_for.register(Number, NumberControl)
control_for.register(Integer, IntegerControl)
control_for.register(Choice, ChoiceControl)
control_for.register(Table, TableControl)
control_for.register(Text, TextControl)
control_for.register(Quaternion, QuaternionControl)
