"""The typed arguments of a tool. Each type gives its own JSON Schema, validation and description."""

import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from lib.core.errors import Refusal

MAX_NAME_CHARS = 40


@dataclass(frozen=True)
class Field(ABC):
    """One argument of a tool.

    An argument that sets a target, such as `position`, has the same name as the observation field that
    measures that quantity.
    """

    name: str
    meaning: str
    _: KW_ONLY
    nullable: bool = False

    def schema(self) -> dict[str, Any]:
        """Return the argument's JSON Schema, using only what the API's strict function tools allow."""
        schema = self._schema()
        if self.nullable:
            schema = {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]}
        return schema | {"description": self.meaning}

    def check(self, value: object) -> Any:
        """Return the value as plain Python data, or raise Refusal if it is invalid. It is never clipped."""
        if value is None and self.nullable:
            return None
        checked = self._accept(value)
        if checked is None:
            raise Refusal(f"{self.name} must be {self.expects()}; got {reprlib.repr(value)}")
        return checked

    @abstractmethod
    def expects(self) -> str:
        """Describe the valid values in words, for a refusal's message."""

    @abstractmethod
    def _schema(self) -> dict[str, Any]: ...

    @abstractmethod
    def _accept(self, value: object) -> Any:
        """Return the value as plain Python data, or None if it is invalid."""


@dataclass(frozen=True)
class Number(Field):
    """A real number from `low` to `high`, inclusive."""

    low: float
    high: float

    def expects(self) -> str:
        return f"a number from {self.low:g} to {self.high:g}"

    def _schema(self) -> dict[str, Any]:
        return {"type": "number", "minimum": self.low, "maximum": self.high}

    def _accept(self, value: object) -> float | None:
        number = _finite(value)
        return number if number is not None and self.low <= number <= self.high else None


@dataclass(frozen=True)
class Integer(Field):
    """A whole number from `low` to `high`, inclusive."""

    low: int
    high: int

    def expects(self) -> str:
        return f"a whole number from {self.low} to {self.high}"

    def _schema(self) -> dict[str, Any]:
        return {"type": "integer", "minimum": self.low, "maximum": self.high}

    def _accept(self, value: object) -> int | None:
        number = _finite(value)
        if number is None or not number.is_integer() or not self.low <= number <= self.high:
            return None
        return int(number)


@dataclass(frozen=True)
class Vector(Field):
    """One finite number for each of `axes`. `nudge` is how much one click in a widget changes a number."""

    axes: tuple[str, ...]
    nudge: float = 0.01

    def expects(self) -> str:
        return f"{len(self.axes)} finite numbers [{', '.join(self.axes)}]"

    def _schema(self) -> dict[str, Any]:
        size = len(self.axes)
        return {"type": "array", "items": {"type": "number"}, "minItems": size, "maxItems": size}

    def _accept(self, value: object) -> Any:
        if not isinstance(value, list | tuple) or len(value) != len(self.axes):
            return None
        numbers = [_finite(item) for item in value]
        return None if None in numbers else numbers


@dataclass(frozen=True)
class Quaternion(Vector):
    """An orientation as a unit quaternion. One click in a widget rotates it by `nudge` radians."""

    axes: tuple[str, ...] = ("w", "x", "y", "z")
    nudge: float = 0.1

    def expects(self) -> str:
        return "a unit quaternion of 4 finite numbers [w, x, y, z]"

    def _accept(self, value: object) -> list[float] | None:
        wxyz = super()._accept(value)
        # Rounded digits never give a length of exactly 1, so a small error is normalised away.
        if wxyz is None or abs((length := math.hypot(*wxyz)) - 1) > 0.05:
            return None
        return [part / length for part in wxyz]


@dataclass(frozen=True)
class Table(Field):
    """A fixed number of rows of numbers, or the name of an array that the `calculate` tool has saved.

    `given` holds functions that make extra arrays, such as an example, which `calculate` can read by name.
    """

    rows: int
    columns: tuple[str, ...] = field(repr=False)
    lows: tuple[float, ...] = field(repr=False)  # the lower limit of each column
    highs: tuple[float, ...] = field(repr=False)
    given: Mapping[str, Callable[[], np.ndarray]] = field(default_factory=dict, hash=False, repr=False)
    takes_names: bool = field(default=True, repr=False)  # false for an operator without `calculate`

    def expects(self) -> str:
        rows = f"{self.rows} rows of {len(self.columns)} finite numbers"
        return f"{rows}, or the name of a saved array" if self.takes_names else rows

    def _schema(self) -> dict[str, Any]:
        width = len(self.columns)
        row = {"type": "array", "items": {"type": "number"}, "minItems": width, "maxItems": width}
        typed = {"type": "array", "items": row, "minItems": self.rows, "maxItems": self.rows}
        return {"anyOf": [{"type": "string"}, typed]} if self.takes_names else typed

    def _accept(self, value: object) -> Any:
        if self.takes_names and is_array_name(value):
            return value
        if (table := as_table(value)) is None:
            return None
        if table.shape != (self.rows, len(self.columns)):
            raise Refusal(f"{self.name} must be {self.expects()}; got {len(table)} rows of {table.shape[1]}")
        for row, column in np.argwhere((table < self.lows) | (table > self.highs))[:1]:
            raise Refusal(
                f"{self.name}[{row}][{column}] ({self.columns[column]}) must be from {self.lows[column]:g} "
                f"to {self.highs[column]:g}; got {table[row, column]:g}"
            )
        return table.tolist()


@dataclass(frozen=True)
class Choice(Field):
    """One of a fixed set of strings."""

    options: tuple[str, ...]

    def expects(self) -> str:
        return "one of " + ", ".join(self.options)

    def _schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": list(self.options)}

    def _accept(self, value: object) -> object:
        return value if value in self.options else None


@dataclass(frozen=True)
class Choices(Field):
    """A list of one or more of the options. Order matters, and an option may repeat."""

    options: tuple[str, ...]
    max_items: int

    def check(self, value: object) -> Any:
        # The general message shortens a long list, which would then look valid.
        if isinstance(value, list | tuple) and len(value) > self.max_items:
            raise Refusal(f"{self.name} takes {self.max_items} items at most; got {len(value)}")
        return super().check(value)

    def expects(self) -> str:
        return f"a list of 1 to {self.max_items} items, each one of " + ", ".join(self.options)

    def _schema(self) -> dict[str, Any]:
        items = {"type": "string", "enum": list(self.options)}
        return {"type": "array", "items": items, "minItems": 1, "maxItems": self.max_items}

    def _accept(self, value: object) -> list[str] | None:
        if not isinstance(value, list | tuple) or not value:
            return None
        return list(value) if all(item in self.options for item in value) else None


@dataclass(frozen=True)
class Text(Field):
    """Free text of at most `max_chars` characters."""

    max_chars: int = 2000

    def expects(self) -> str:
        return f"text of at most {self.max_chars} characters"

    def _schema(self) -> dict[str, Any]:
        return {"type": "string"}

    def _accept(self, value: object) -> str | None:
        return value if isinstance(value, str) and len(value) <= self.max_chars else None


def is_array_name(value: object) -> bool:
    """Return whether a value is a valid name for an array saved by the `calculate` tool."""
    return isinstance(value, str) and value.isidentifier() and len(value) <= MAX_NAME_CHARS


def as_table(value: object) -> np.ndarray | None:
    """Convert equally long lists of finite numbers to a 2-D array. Return None for anything else."""
    if not isinstance(value, list | tuple) or not all(isinstance(row, list | tuple) for row in value):
        return None
    kinds = {type(item) for row in value for item in row}
    if not kinds or not kinds <= {int, float} or len(set(map(len, value))) > 1:
        return None
    try:
        table = np.array(value, float)
    except OverflowError:
        return None
    return table if np.isfinite(table).all() else None


def _finite(value: object) -> float | None:
    # The comparison is false for NaN, and comes first because float() overflows on a huge integer.
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        return None
    return float(value)
