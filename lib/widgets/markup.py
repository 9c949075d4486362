"""Build the widgets' HTML. All text from a model, a person or a record is escaped by `text`."""

import json
from collections.abc import Mapping
from html import escape
from typing import Any

from lib.core.interface import Call
from lib.core.packet import compact_json
from lib.core.typed import valid_text
from lib.record.events import Row
from lib.record.migration import ABLATION_SETTINGS
from lib.record.rows import operator_name

MAX_CHARS = 20_000
TOOL_LABELS = {"act": "Replace"}  # where there is a proposal to replace


def text(value: object, classes: str = "") -> str:
    """Return a value as HTML that displays literally: it is escaped, and MathJax is told to skip it."""
    words = valid_text(value)
    if len(words) > MAX_CHARS:
        words = f"{words[:MAX_CHARS]}… ({len(words) - MAX_CHARS:,} more characters are in the record)"
    names = "".join(f" ae-{name}" for name in classes.split())
    return f'<span class="mathjax_ignore tex2jax_ignore ae-text{names}">{escape(words)}</span>'


def notice(words: object, tone: str = "plain") -> str:
    """Return a message box in a tone such as "good", "warn" or "bad", or "" if there are no words."""
    return text(words, f"notice {tone}") if words else ""


def result(words: str) -> str:
    """Return the result of a call as a message box, marked as bad if the call was refused."""
    return notice(words, "bad" if words.startswith(("Refused", "Not complete")) else "plain")


def details(title: str, body: str) -> str:
    """Return a collapsed section that holds the HTML `body`."""
    return f"<details><summary>{text(title)}</summary>{body}</details>"


def spaced(value: Any) -> str:
    """Write a value as JSON with spaces, so that lines wrap between numbers and not inside them."""
    return json.dumps(value, ensure_ascii=False)


def pairs(values: Mapping[str, Any]) -> str:
    """Return a two-column table of names and values."""
    cells = (
        text(name, "faint") + (text(value) if isinstance(value, str) else text(spaced(value), "numbers"))
        for name, value in values.items()
    )
    return f'<div class="ae-pairs">{"".join(cells)}</div>'


def dollars(usd: float) -> str:
    """Format US dollars, with four decimals for amounts under one dollar."""
    return f"${usd:.2f}" if usd >= 1 or not usd else f"${usd:.4f}"


def arguments_of(call: Call) -> dict[str, Any] | None:
    """Return a call's arguments as a dict, or None if they are not a JSON object."""
    try:
        arguments = json.loads(call.arguments) if isinstance(call.arguments, str) else dict(call.arguments)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def said(call: Call, author: str) -> str:
    """Return a box that shows a call's author, tool and arguments."""
    arguments = arguments_of(call)
    try:
        body = text(call.arguments, "numbers") if arguments is None else pairs(arguments)
    except RecursionError:
        body = text(call.arguments, "numbers")
    head = text(author, "faint") + text(call.tool or "no tool", "strong")
    return f'<div class="ae-said"><div class="ae-chips">{head}</div>{body}</div>'


def cue(words: str) -> str:
    """Return the message box for a task's hint that the operator is shown only once."""
    return notice(words and f"Shown only once: {words}", "cue")


def amendment(observation: Mapping[str, Any]) -> str:
    """Return the message box for a change to the task, if an observation holds one."""
    return notice(observation.get("amendment", ""), "cue")


def note(words: str) -> str:
    """Return the message box for the operator's note."""
    return notice(words and f"Note: {words}")


def geometry(cameras: Mapping[str, Any] | None, proposal: Mapping[str, Any] | None) -> str:
    """Return collapsed sections with the policy's proposed actions and the moving cameras' calibration."""
    rows = {name: "\n".join(map(compact_json, table)) for name, table in (proposal or {}).items()}
    listed = "".join(text(f"{name}\n{table}", "numbers block") for name, table in rows.items())
    return (details("Proposal: step, position, orientation, gripper", listed) if rows else "") + (
        details("Calibration of the moving cameras", pairs(cameras)) if cameras else ""
    )


def briefing(task: str, rules: str) -> str:
    """Return collapsed sections with the full task and the rules."""
    return details("Task in full, and fixed cameras", text(task, "block")) + details(
        "Rules", text(rules, "block")
    )


def chips(row: Row, *others: str) -> str:
    """Return a row of labels for an episode's operator, outcome and cost, with any `others`."""
    who = operator_name(row)
    shown = [text(row["condition"].title() + ("" if who == "none" else f" ({who})"), "strong")]
    if row.get("cell"):
        shown.append(text(row["cell"], "chip"))
    if row.get("perturbation", "none") != "none":
        shown.append(text(row["perturbation"], "chip"))
    shown += [text(f"{name} {row[name]}", "chip") for name in ABLATION_SETTINGS if row.get(name)]
    if row.get("repeat"):
        shown.append(text(f"repeat {row['repeat']}", "chip"))
    if row["branch"]:
        shown.append(text(f"branch {row['branch']}", "chip"))
    if isinstance(row["success"], bool):
        shown.append(text(row["end"].replace("_", " "), "chip good" if row["success"] else "chip bad"))
    if not row["comparable"]:
        shown.append(text("not comparable", "chip"))
    shown += [text(each, "faint") for each in others if each]
    if row["requests"]:
        spent = f"{dollars(row['usd'])} in {counted(row['requests'], 'request')}"
        if row["unanswered_usd"]:
            spent += f", and up to {dollars(row['unanswered_usd'])} for what got no answer"
        shown.append(text(spent, "faint"))
    return f'<div class="ae-chips">{"".join(shown)}</div>'


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, in the plural unless the number is 1."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
