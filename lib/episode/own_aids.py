"""A user's function as a tool of the operator.

The tool's declaration and each call's result are recorded as plain data, so a replay needs no user code.
"""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from lib.core.code_digest import object_digest
from lib.core.errors import EpisodeError, UsageError
from lib.core.fields import Field
from lib.core.interface import Interface
from lib.core.packet import Packet
from lib.episode.sandbox import shortened
from lib.record.events import CalculationEvent

PACKET = "packet"  # a parameter of this name is given the packet, and is no argument of the tool

_TAKEN = ("act", "accept", "edit", "rewrite", "wait", "finish", "give_up", "calculate", "look", "note")
_TAKEN_ELSEWHERE = ("start", "none")  # an agent's first tool, and the word for no aids
_JSON_TYPES = {float: "number", int: "integer", str: "string", bool: "boolean"}


@dataclass(frozen=True)
class Argument(Field):
    """An argument that is declared by its JSON Schema."""

    json_schema: Mapping[str, Any] = field(hash=False)

    def expects(self) -> str:
        return f"of the form {json.dumps(self.json_schema, sort_keys=True)}"  # as after a trip to run.json

    def _schema(self) -> dict[str, Any]:
        return dict(self.json_schema)

    def _accept(self, value: object) -> object:
        from jsonschema import Draft202012Validator

        if not Draft202012Validator(self.json_schema).is_valid(value):
            return None
        return int(value) if self.json_schema["type"] == "integer" and isinstance(value, float) else value


@dataclass(frozen=True)
class OwnAid:
    """A tool of the user's own. It has no `function` when it is rebuilt from a record."""

    tool: Interface
    version: str  # a hash of the function's code, and of the data that it reads
    function: Callable[..., Any] | None = field(default=None, compare=False)

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "OwnAid":
        """Declare the tool from a function's name, docstring and annotations, or raise UsageError."""
        name = getattr(function, "__name__", "")
        is_function = inspect.isfunction(function) or inspect.ismethod(function)
        if not is_function or not re.fullmatch(r"[A-Za-z]\w{0,63}", name, re.ASCII):
            raise UsageError(
                f"An aid must be a function, made with def and named in ASCII; got {function!r}."
            )
        if inspect.iscoroutinefunction(function):
            raise UsageError(f"The aid {name} must be a plain function, not an async one.")
        if name.casefold() in (*_TAKEN, *_TAKEN_ELSEWHERE):
            raise UsageError(f"The name {name} is taken. Give your aid another.")
        if not (meaning := inspect.getdoc(function)):
            raise UsageError(f"Give the aid {name} a docstring. It is what the model is told of the tool.")
        hints = get_type_hints(function, include_extras=True)
        parameters = [each for each in inspect.signature(function).parameters.values() if each.name != PACKET]
        arguments = tuple(_argument(name, each, hints.get(each.name)) for each in parameters)
        return cls(Interface(name, meaning, arguments), object_digest(function)[:8], function)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "OwnAid":
        """Rebuild the tool, without its function, from what `as_record` gave."""
        arguments = tuple(Argument(**each) for each in record["arguments"])
        return cls(Interface(record["name"], record["meaning"], arguments), record["version"])

    def as_record(self) -> dict[str, Any]:
        """Return the tool's declaration as JSON values, for run.json."""
        tool, arguments = self.tool, [vars(each) for each in self.tool.fields]
        return {"name": tool.name, "meaning": tool.meaning, "version": self.version, "arguments": arguments}


@dataclass(frozen=True)
class AidCall:
    """A request to run a user's aid with the operator's checked arguments."""

    aid: OwnAid
    arguments: Mapping[str, Any]
    packet: Packet

    def run(self) -> CalculationEvent:
        """Run the function. The operator is told of a ValueError; any other error is not its failure."""
        function, name = self.aid.function, self.aid.tool.name
        if function is None:
            return CalculationEvent(output=f"Error: the code of {name} is not in the run folder.")
        parameters = inspect.signature(function).parameters
        arguments = {
            key: value
            for key, value in self.arguments.items()
            if value is not None or parameters[key].default is inspect.Parameter.empty
        }
        try:
            result = function(**arguments, **({PACKET: self.packet} if PACKET in parameters else {}))
            text = result if isinstance(result, str) else _as_json(result)
        except ValueError as error:
            text = f"Error: {error}"
        except Exception as error:
            raise EpisodeError(f"your aid {name} failed: {type(error).__name__}: {error}") from error
        return CalculationEvent(output=shortened(text.strip()) or "No output.")


def _as_json(result: object) -> str:
    return json.dumps(result, separators=(",", ":"), ensure_ascii=False, default=lambda array: array.tolist())


def _argument(aid: str, parameter: inspect.Parameter, annotation: Any) -> Argument:
    meaning, nullable = "", parameter.default is not parameter.empty
    if get_origin(annotation) is Annotated:
        annotation, meaning = get_args(annotation)[0], str(get_args(annotation)[1])
    if get_origin(annotation) in (Union, UnionType) and get_args(annotation)[1:] == (NoneType,):
        annotation, nullable = get_args(annotation)[0], True
    is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    if not is_named or (schema := _schema(annotation)) is None:
        raise UsageError(
            f"In the aid {aid}, {parameter.name} must be an ordinary parameter, annotated as float, int, "
            "str, bool, Literal['a', 'b'] or a list of one of these, such as list[float]."
        )
    if parameter.default not in (parameter.empty, None):
        meaning = f"{meaning}; null is {_as_json(parameter.default)}".removeprefix("; ")
    return Argument(parameter.name, meaning, schema, nullable=nullable)


def _schema(annotation: Any) -> dict[str, Any] | None:
    """Return the JSON Schema of a type, or None unless it is one that every vendor's strict tools take."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Literal and all(isinstance(each, str) for each in inner):
        return {"type": "string", "enum": list(inner)}
    if origin is list and inner and (items := _schema(inner[0])):
        return {"type": "array", "items": items}
    return {"type": _JSON_TYPES[annotation]} if annotation in _JSON_TYPES else None
