"""Group episodes by their settings into named configurations, whose results are never pooled."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lib.core.typed import normalised
from lib.record.migration import ABLATION_SETTINGS

CONFIGURATION = (
    "condition",
    "operator",
    "operator_version",
    "model",
    "stands_in_for",
    "robot",
    "robot_version",
    "perturbation",
    "perturbation_version",
    "label",
    "kind",
    "attempt",
    "guidance",
    "reused_seed",
    "server",
    "api",
    "prompt_hash",
    "policy",
    "policy_version",
    "policy_digest",
    "policy_sees_state",
    "controller",
    "interface",
    "moves",
    *ABLATION_SETTINGS,
    "context",
    "effort",
    "service_tier",
    "request_options",
    "gate",
    "latency",
    "max_decisions",
    "max_tokens",
    "branch",
)
SEES_STATE_MARK = "†"

_APART = ("suite", *CONFIGURATION, "comparable")  # no table pools across these
_ALWAYS_NAMED = ("condition", "operator", "model", "policy_sees_state")
_ALWAYS_DETAILED = ("kind", "reused_seed", "robot", "perturbation", *ABLATION_SETTINGS)
_WORDS = {  # what a name calls a column, where that is not the column's own name
    "stands_in_for": "for",
    "label": "",
    "kind": "",
    "perturbation": "",
    "perturbation_version": "version",
    "reused_seed": "reused seed",
    "operator_version": "code",
    "prompt_hash": "prompt",
    "policy_version": "version",
    "robot_version": "version",
    "policy_digest": "weights",
    "service_tier": "tier",
    "request_options": "options",
}
_SHOWN_CHARACTERS = {"operator_version": 8, "prompt_hash": 8, "policy_version": 12}
_ON = "on"
# Rows from before these columns existed leave them empty, and pool with rows that have the default.
DEFAULTS = {"moves": "single", "perturbation": "none"}

type _Values = Mapping[str, str]
type _Key = tuple[str, ...]  # an episode's values in the columns `_APART`, so the first is its suite

# Direct has no policy, the policy alone no latency, and each condition its own prompt. A name need not say
# so. Each column here is therefore compared only among configurations for which its function gives one value.
_COMPARED_WITHIN: dict[str, Callable[[_Values], object]] = {
    **dict.fromkeys(("interface", "gate"), lambda each: each["condition"]),
    "policy": lambda each: each["condition"] == "direct",
    "policy_version": lambda each: each["policy"],
    "robot_version": lambda each: each["robot"],
    "perturbation_version": lambda each: each["perturbation"],
    "policy_digest": lambda each: (each["policy"], each["policy_version"]),
    **dict.fromkeys(
        ("operator_version", "stands_in_for", "context", "effort", "service_tier", "request_options"),
        lambda each: each["operator"],
    ),
    **dict.fromkeys(("server", "api"), lambda each: (each["operator"], each["model"], each["stands_in_for"])),
    "prompt_hash": lambda each: [
        each[name] for name in ("condition", "operator", "robot", "perturbation", *ABLATION_SETTINGS)
    ],
    **dict.fromkeys(
        ("moves", "latency", "max_decisions", "max_tokens", "guidance", "attempt"),
        lambda each: each["condition"] == "policy",
    ),
}


def configuration_names(table: pd.DataFrame) -> pd.Series:
    """Return the name of each episode's configuration, for an episode table.

    Within a suite, two episodes share a name only if they may be pooled. A name gives the condition and the
    operator, and then only what differs within the table, including the version of a task.
    """
    texts = partial(setting_texts, table)
    keys = list(zip(*map(texts, _APART), strict=True))
    parts = list(zip(keys, _task_versions(keys, texts("task"), texts("task_id")), strict=True))
    distinct = {key: dict(zip(_APART, key, strict=True)) for key in sorted(set(keys))}
    names, seen = {}, Counter[tuple[str, str]]()
    for key, tasks in sorted(set(parts)):
        suite = key[0]
        others = [other for other in distinct.values() if other["suite"] == suite]
        if distinct[key]["comparable"]:  # a fork or a branch must not rename the whole episodes
            others = [other for other in others if other["comparable"]]
        name = _name(distinct[key], others, tasks)
        # A shortened hash, or an operator named like a model, could still make two names alike.
        seen[suite, name] += 1
        names[key, tasks] = name if seen[suite, name] == 1 else f"{name} #{seen[suite, name]}"
    return pd.Series([names[part] for part in parts], index=table.index, dtype=str, name="configuration")


def setting_texts(table: pd.DataFrame, column: str) -> list[str]:
    """Return each episode's value in a column as text, with "" for the default or an absent column."""
    if column not in table:
        return [_absent(column)] * len(table)
    return ["" if each == DEFAULTS.get(column) else each for each in map(as_text, table[column].tolist())]


def as_text(value: Any) -> str:
    """Return a setting as text that is the same after a trip through a CSV file. False and NaN become ""."""
    if isinstance(value, str):
        return normalised(value)
    if isinstance(value, bool | np.bool_):
        return _ON if value else ""
    if pd.isna(value):
        return ""
    return str(value).removesuffix(".0")


def _task_versions(keys: list[_Key], tasks: list[str], ids: list[str]) -> list[str]:
    """Return a label for each episode that tells the versions of its task apart. It is usually "".

    A configuration that holds several versions of a task is split: one part has the first version of each
    such task, one the second, and so on, and one the remaining tasks. Episodes without an id are a part too.
    """
    episodes = list(zip(keys, tasks, ids, strict=True))
    distinct = list(dict.fromkeys(episodes))
    in_suite, in_configuration = defaultdict[tuple[str, str], list[str]](list), Counter[tuple[_Key, str]]()
    for key, task, task_id in distinct:
        if task_id:
            in_configuration[key, task] += 1
            if task_id not in in_suite[key[0], task]:
                in_suite[key[0], task].append(task_id)
    suites_with_ids = {suite for suite, _ in in_suite}
    split = {key for (key, _), versions in in_configuration.items() if versions > 1}

    parts = defaultdict[tuple[_Key, int | None], list[tuple[str, str]]](list)
    words: dict[tuple[_Key, str, str], str] = {}
    for key, task, task_id in distinct:
        if task_id:
            version = in_suite[key[0], task].index(task_id) if in_configuration[key, task] > 1 else None
            parts[key, version].append((task, task_id))
        else:
            words[key, task, task_id] = "no task id" if key[0] in suites_with_ids else ""
    for (key, _), members in parts.items():
        changed = sorted((task, task_id) for task, task_id in members if len(in_suite[key[0], task]) > 1)
        if changed:
            text = " ".join(changed[0]) + (f" and {len(changed) - 1} more" if len(changed) > 1 else "")
            text = f"with {text}" if len(changed) < len(members) else text
        else:
            text = "unchanged tasks" if key in split else ""
        words |= {(key, *member): text for member in members}
    return [words[episode] for episode in episodes]


def _absent(column: str) -> str:
    return _ON if column == "comparable" else ""


def _name(values: _Values, suite: list[dict[str, str]], tasks: str) -> str:
    who = (values["model"] or "model") if values["operator"] == "model" else values["operator"]
    details = [who] if who and values["condition"] != "policy" else []
    for column in CONFIGURATION:
        if column in _ALWAYS_NAMED or not values[column]:
            continue
        kind = _COMPARED_WITHIN.get(column, lambda _: None)
        differs = any(other[column] != values[column] and kind(other) == kind(values) for other in suite)
        if differs or column in _ALWAYS_DETAILED:
            details.append(
                values[column] if column == values["condition"] else _detail(column, values[column])
            )
    if tasks:
        details.append(tasks)
    if not values["comparable"]:
        details.append("not comparable")
    name = ", ".join(details)
    if condition := values["condition"].capitalize():  # merged suites may have none in common
        name = f"{condition} ({name})" if name else condition
    return f"{name} {SEES_STATE_MARK}" if values["policy_sees_state"] else name


def _detail(column: str, value: str) -> str:
    word = _WORDS.get(column, column)
    if value == _ON and word:
        return word
    return f"{word} {value[: _SHOWN_CHARACTERS.get(column)]}".lstrip()
