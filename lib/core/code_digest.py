"""Hashes of code and of the data that it reads, so that results of different code are never mixed.

Comments, docstrings and line numbers do not count. Installed libraries count only by name.
"""

import ast
import dis
import functools
import hashlib
import inspect
import sys
import sysconfig
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

DIGEST_CHARACTERS = 8

_LIBRARY_FOLDERS = tuple(
    {sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")}
)
_PLAIN = (bool, int, float, complex, str, bytes, PurePath, Enum, range, type(None))
_LIBRARY_DEPTH = 3  # how far into a library's object, such as a fitted model, its arrays are looked for

# Maps the hash of an object after a run has changed it to its hash before that run.
_BEFORE_RUN: dict[str, str] = {}


def short_digest(parts: Iterable[bytes]) -> str:
    """Return a hash of a sequence of byte strings that is short enough for a table's cell."""
    checksum = hashlib.sha256()
    for part in parts:
        checksum.update(len(part).to_bytes(8) + part)
    return checksum.hexdigest()[:DIGEST_CHARACTERS]


def own_code(value: object, ignored_methods: Collection[str] = ()) -> Iterator[bytes]:
    """Yield, as bytes to hash, the user's own code that a value refers to and the data that it reads."""
    return _Walk(with_weights=False, ignored_methods=ignored_methods).visit(value, keep_data=True)


def object_digest(value: object) -> str:
    """A hash of an operator or a policy: its code, its attributes, the globals that it reads and its weights.

    What a run itself changed, such as a count of calls, does not count: see `keeping_digests`. An object
    can leave out anything else, such as a timestamp, through `__getstate__`.
    """
    digest = _present_digest(value)
    return _BEFORE_RUN.get(digest, digest)


@contextmanager
def keeping_digests(*values: object) -> Iterator[None]:
    """Keep each value's `object_digest` as it is now, even if using the value in this block changes it."""
    before = [
        (value, object_digest(value)) for value in values if value is not None and not is_shipped(value)
    ]
    try:
        yield
    finally:
        for value, digest in before:
            _BEFORE_RUN[_present_digest(value)] = digest


@functools.cache
def source_digest(path: Path) -> str:
    """A hash of a Python file, or of all the Python files in a folder, as first read by this process."""
    trees = [
        ast.parse(file.read_bytes()) for file in ([path] if path.is_file() else sorted(path.rglob("*.py")))
    ]
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:]
    return short_digest(ast.dump(tree).encode() for tree in trees)


def is_shipped(value: object) -> bool:
    """Whether a function, or an object's class, is part of this package."""
    return _package(value.func if isinstance(value, functools.partial) else value) == "lib"


def _present_digest(value: object) -> str:
    return short_digest(_Walk(with_weights=True, package=_package(value)).visit(value, keep_data=True))


def _package(value: object) -> str:
    return str(getattr(value, "__module__", type(value).__module__)).partition(".")[0]


class _Walk:
    """Turns an object and all that it refers to into bytes to hash, in the same order in every process."""

    def __init__(
        self, with_weights: bool, package: str = "lib", ignored_methods: Collection[str] = ()
    ) -> None:
        self._with_weights, self._ignored_methods = with_weights, ignored_methods
        self._package = package  # this package counts as the user's code even if pip installed it
        self._visited: dict[int, object] = {}  # holding each object keeps its id from being reused

    def visit(self, value: Any, keep_data: bool, library_depth: int = 0) -> Iterator[bytes]:
        """Yield the bytes to hash for a value and everything that it refers to.

        `keep_data` is false inside objects of lib and of other libraries, whose fields the user did not
        write.
        """
        if isinstance(value, _PLAIN):
            if keep_data:
                yield repr(value).encode()
            return
        if id(value) in self._visited:
            return
        self._visited[id(value)] = value
        if isinstance(value, FunctionType):
            yield from self._function(value, keep_data)
        elif isinstance(value, type):
            yield from self._class(value)
        elif hasattr(type(value), "__array__") and not self._is_own(type(value).__module__):
            if keep_data or self._with_weights:
                yield from self._array(value)
        elif (members := _members(value)) is not None:
            for member in members:
                yield from self.visit(member, keep_data, library_depth)
        elif not isinstance(value, ModuleType):
            yield from self._instance(value, library_depth)

    def _function(self, function: FunctionType, keep_data: bool) -> Iterator[bytes]:
        read = [cell.cell_contents for cell in function.__closure__ or () if _is_filled(cell)]
        if self._is_own(function.__globals__.get("__name__")):
            keep_data = True
            steps = list(_instructions(function.__code__))
            yield from map(_instruction_bytes, steps)
            names = sorted({step.argval for step in steps if step.opcode in dis.hasname})
            global_names = sorted(
                {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
            )
            read += [function.__defaults__, function.__kwdefaults__]
            read += [function.__globals__[name] for name in global_names if name in function.__globals__]
            # `settings.SPEED` reads a global of another of the user's modules.
            for module in read:
                if isinstance(module, ModuleType) and self._is_own(module.__name__):
                    found = [vars(module)[name] for name in names if name in vars(module)]
                    read += [each for each in found if not any(each is known for known in read)]
        for value in read:
            yield from self.visit(value, keep_data)

    def _class(self, kind: type) -> Iterator[bytes]:
        for base in kind.__mro__:
            for name, value in sorted(vars(base).items()) if self._is_own(base.__module__) else ():
                is_bookkeeping = name.startswith(("__", "_abc_")) and not inspect.isfunction(value)
                if not is_bookkeeping and name not in self._ignored_methods:
                    yield name.encode()
                    yield from self.visit(value, keep_data=True)

    def _instance(self, value: Any, library_depth: int) -> Iterator[bytes]:
        kind = type(value)
        is_own = self._is_own(kind.__module__)
        if is_own:
            yield from self.visit(kind, keep_data=True)
        if self._with_weights and hasattr(kind, "state_dict"):  # a PyTorch module
            yield from self.visit(value.state_dict(), keep_data=True)
        if is_own:
            own_state = getattr(kind.__getstate__, "__module__", None)
            state = value.__getstate__() if self._is_own(own_state) else _attributes(value)
            yield from self.visit(state, keep_data=True)
        elif is_shipped(kind):
            yield from self.visit(_attributes(value), keep_data=False)
        elif self._with_weights and library_depth < _LIBRARY_DEPTH:
            data = [each for each in _attributes(value).values() if not inspect.isroutine(each)]
            yield from self.visit(data, False, library_depth + 1)

    def _array(self, value: Any) -> Iterator[bytes]:
        if hasattr(value, "detach"):  # a PyTorch tensor may be on a GPU, or of a type that NumPy lacks
            value = value.detach().cpu().float()
        array = np.asarray(value)
        if array.dtype.hasobject:
            yield from self.visit(array.tolist(), keep_data=True)
        else:
            yield repr(array.shape).encode() + array.tobytes()

    def _is_own(self, module_name: str | None) -> bool:
        package = str(module_name).partition(".")[0]
        if module_name is None or package == "lib" or package in sys.stdlib_module_names:
            return False
        file = getattr(sys.modules.get(module_name), "__file__", None) or ""
        return package in (self._package, "__main__") or not file.startswith(_LIBRARY_FOLDERS)


def _members(value: Any) -> Iterable[Any] | None:
    """Return the contents of a container or of a function wrapper, or None for any other object."""
    match value:
        case Mapping() if getattr(value, "is_lazy", False):
            return ()  # reading it would do work, such as rendering a packet's images
        case Mapping():
            return [part for pair in list(value.items()) for part in pair]
        case list() | tuple() | deque():
            return list(value)
        case set() | frozenset():
            return sorted(value, key=repr)
        case functools.partial():
            return value.func, value.args, value.keywords
        case MethodType():
            return value.__func__, value.__self__
        case property():
            return (value.fget,)
        case functools.cached_property():
            return (value.func,)
    wrapped = inspect.getattr_static(value, "__wrapped__", None)  # staticmethod, functools.cache, jax.jit
    return None if wrapped is None else (value.__wrapped__,)


def _attributes(value: object) -> dict[str, Any]:
    slots = (
        name
        for base in type(value).__mro__
        for name, each in vars(base).items()
        if inspect.ismemberdescriptor(each)
    )
    return {name: getattr(value, name, None) for name in slots} | dict(getattr(value, "__dict__", {}))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """The bytecode of a function, with that of the functions defined inside it."""
    for step in dis.get_instructions(code):
        yield from _instructions(step.argval) if isinstance(step.argval, CodeType) else [step]


def _instruction_bytes(step: dis.Instruction) -> bytes:
    operand = step.arg if step.opcode in dis.haslocal else step.argval  # so a variable can be renamed
    if isinstance(operand, frozenset):  # its order differs from one process to the next
        operand = sorted(operand, key=repr)
    return f"{step.opname} {operand!r}".encode()


def _is_filled(cell: Any) -> bool:
    try:
        return cell.cell_contents is not None
    except ValueError:
        return False
