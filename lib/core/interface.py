"""The declaration of a tool that an operator can call, and the call itself."""

import json
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from lib.core.errors import Refusal
from lib.core.fields import Field

type Command = Mapping[str, Any]


@dataclass(frozen=True)
class Interface:
    """A tool's name, meaning and typed arguments. Its JSON Schema, validation and widget are made from it.

    A suite declares one for each way to command its robot, and tools such as `look` are Interfaces too. Two
    field names are special. `steps` is the number of control steps that the command lasts. `place` is the
    operator's own name for where the robot is; with context="lean", the model is reminded of these names.
    """

    name: str
    meaning: str
    fields: tuple[Field, ...]
    _: KW_ONLY
    # The arguments that hold the robot still, where null does not. The idle baseline sends them.
    still: Command = field(default_factory=dict, hash=False)
    # Groups of arguments that are refused together. The random baseline sends one group at a time.
    alternatives: tuple[tuple[str, ...], ...] = ()
    # A typical command's length, used for cost estimates if the tool has no `steps` argument.
    usual_steps: int | None = None

    def schema(self) -> dict[str, Any]:
        """Return the JSON Schema of the tool's arguments."""
        return {
            "type": "object",
            "properties": {field.name: field.schema() for field in self.fields},
            "required": [field.name for field in self.fields],
            "additionalProperties": False,
        }

    def read(self, text: str) -> dict[str, Any]:
        """Parse the JSON text that an operator wrote, and validate it with `check`."""
        try:
            arguments = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Refusal(f"the arguments are not valid JSON ({error})") from None
        return self.check(arguments)

    def check(self, arguments: object) -> dict[str, Any]:
        """Return the validated arguments by name, or raise Refusal. A nullable field may be left out."""
        if not isinstance(arguments, Mapping):
            raise Refusal(f"the arguments of {self.name} must be a JSON object")
        names = [field.name for field in self.fields]
        if unknown := [str(name)[:40] for name in arguments if name not in names]:
            raise Refusal(f"{self.name} has no argument {unknown[0]}; it takes {', '.join(names)}")
        return {field.name: field.check(arguments.get(field.name)) for field in self.fields}


@dataclass(frozen=True)
class Call:
    """One call of one tool, with which an operator answers what it was shown.

    Args:
        tool: The tool's name, one of `packet.allowed`.
        arguments: The tool's arguments, as a mapping or as JSON text.
        wait_s: How long the operator took to answer, in seconds. By default it is measured.
        tokens: The input and output tokens that the operator has used so far in the episode.
    """

    tool: str
    arguments: Command | str
    wait_s: float | None = None
    tokens: int = 0
