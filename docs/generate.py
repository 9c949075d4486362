"""Write the two pages of the manual that come from the source: keywords.md and reference.md.

`make docs` runs this, and tests/test_manual.py fails if either page is out of date.
"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

import lib
from lib.study import config

DOCS = Path(__file__).parent
MODULES = (lib, lib.benchmark, lib.metrics, lib.plots, lib.loopback)
KEYWORD_GROUPS = (
    config.StudyKeywords,
    config.AblationKeywords,
    config.ModelKeywords,
    config.ExecutionKeywords,
    config.GuidanceKeywords,
    config.PolicyServerKeywords,
)
KEYWORDS_TAKEN = {
    config.RunConfig: "any of the [keywords of a run](keywords.md)",
    config.UnguidedConfig: "any of the [keywords of a run](keywords.md) except `guidance`",
    config.ModelKeywords: "the [keywords of the model](keywords.md#the-model-and-its-server)",
}
SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Keyword Args):\n", re.MULTILINE)

KEYWORDS_OPENING = """# Keywords

These are the keywords of `lib.run`, of the functions that take the same ones, and of every study notebook.
[Running a study](running.md) introduces the main ones, and [a sweep](sweeps.md) compares several values of
any of them.

Names match whatever their case, and a list may be typed as `a,b` or `"[a, b]"`. An unknown name or a misspelt
papermill parameter is refused before anything runs, and the message suggests the nearest name.

`make docs` writes this page from `lib/study/config.py`."""

REFERENCE_OPENING = """# Reference

This page lists every public name, with the same text that `help()` shows. The [glossary](glossary.md)
explains the terms. `make docs` writes the page from the docstrings, so make any correction there."""


def keywords_page() -> Iterator[str]:
    """Yield the blocks of keywords.md."""
    yield KEYWORDS_OPENING
    for group in KEYWORD_GROUPS:
        rows = ["| Keyword | Default | Meaning |", "|---|---|---|"]
        for name, keyword in config.declared(group).items():
            default = "" if keyword.default in (None, "") else f"`{keyword.default}`"
            rows.append(f"| `{name}` | {default} | {_prose(keyword.meaning)} |")
        yield from (f"## {group.__doc__}", "\n".join(rows))


def reference_page() -> Iterator[str]:
    """Yield the blocks of reference.md."""
    yield REFERENCE_OPENING
    exports = {module.__name__: _exports(module) for module in MODULES}
    for module, names in exports.items():
        links = (f"[`{name}`](#{(module + name).replace('.', '').lower()})" for name in names)
        yield f"**`{module}`:**\n" + textwrap.fill(", ".join(links), 120, break_on_hyphens=False)
    for module in MODULES:
        yield from (f"## {module.__name__}", *_docstring(module))
        for name, export in exports[module.__name__].items():
            yield f"### {module.__name__}.{name}"
            yield from _entry(f"{module.__name__}.{name}", export)


def _exports(module: ModuleType) -> dict[str, Any]:
    names = sorted((name for name in module.__all__ if name[0] != "_"), key=str.lower)
    return {name: getattr(module, name) for name in names if not inspect.ismodule(getattr(module, name))}


def _entry(name: str, export: Any) -> Iterator[str]:
    """Yield the blocks that describe one function, class or constant."""
    if not callable(export):
        yield _code(f"{name} = {export!r}")
        return
    if inspect.isfunction(export) or not issubclass(export, Exception | dict):
        yield _code(f"{name}({_parameters(export)})")
    yield from _docstring(export)
    if inspect.isclass(export):
        yield from _members(export)
    elif group := _keyword_group(export):
        yield f"`**keywords` are {KEYWORDS_TAKEN[group]}."


def _keyword_group(function: Any) -> Any:
    """Return the class in a function's `**keywords: Unpack[...]`, or None if it takes no such keywords."""
    unpacked = get_args(inspect.get_annotations(function).get("keywords"))
    return unpacked[0] if unpacked else None


def _parameters(export: Any) -> str:
    """Return the parameters without their types, and with a run's many keywords folded into `**keywords`."""
    group = _keyword_group(export)
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(export).parameters.values()
        if each.name != "self" and not (group and each.name in config.declared(group))
    ]
    if group:
        parameters.append(inspect.Parameter("keywords", inspect.Parameter.VAR_KEYWORD))
    return re.sub(r"<[^>]*>", "...", str(inspect.Signature(parameters))[1:-1])


def _members(kind: type) -> Iterator[str]:
    """Yield a list of a class's own documented methods and properties, if it has any."""
    items = []
    for name, member in vars(kind).items():
        if name[0] != "_" and (inspect.isfunction(member) or isinstance(member, property)) and member.__doc__:
            call = f"({_parameters(member)})" if inspect.isfunction(member) else ""
            items.append(f"- `{name}{call}`: {_prose(' '.join(member.__doc__.split()))}")
    if items:
        yield from ("**Methods and properties**", "\n".join(items))


def _docstring(export: Any) -> Iterator[str]:
    """Yield a docstring in Google's style as Markdown. Its keywords are left to keywords.md."""
    description, *sections = SECTION.split(_prose(inspect.getdoc(export) or ""))
    yield description.strip()
    for title, indented in zip(sections[::2], sections[1::2], strict=True):
        body = textwrap.dedent(indented).strip()
        if title == "Returns":
            yield f"**Returns:** {body}"
        elif title != "Keyword Args":
            items = re.sub(r"^(\w[\w, ]*):", r"- `\1`:", re.sub(r"\n +", " ", body), flags=re.MULTILINE)
            yield from (f"**{title.replace('Args', 'Arguments')}**", items)


def _prose(text: str) -> str:
    """Link the pages of the manual that a text names, and escape what Markdown would take for markup."""
    pieces = re.split(r"(`[^`]*`)", text)
    pieces[::2] = (re.sub(r"([*<])", r"\\\1", piece) for piece in pieces[::2])
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", "".join(pieces))


def _code(line: str) -> str:
    return f"```text\n{textwrap.fill(line, 100, subsequent_indent='    ', break_on_hyphens=False)}\n```"


def pages() -> dict[Path, str]:
    """Return the text that each generated page should have."""
    blocks = {"keywords.md": keywords_page(), "reference.md": reference_page()}
    return {DOCS / name: "\n\n".join(each) + "\n" for name, each in blocks.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
