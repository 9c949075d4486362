"""Validate a study's keywords, so that every mistake is found before an episode runs or money is spent."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from lib.core import typed
from lib.core.errors import UsageError, choose
from lib.core.suite import Suite
from lib.core.version import advice_if_other, current_release, release_name
from lib.episode.ablations import read_ablations
from lib.episode.gate import read_gate
from lib.episode.operators import BASELINES, Operator
from lib.episode.setup import Setup, read_latency
from lib.experts import scripts_for
from lib.guidance.documents import read_guidance
from lib.perturbations import has_own_axis, perturbed, require_fit
from lib.record.migration import TASK_PREFIX
from lib.record.rows import AGENT
from lib.study.config import ModelKeywords, declared, read_config
from lib.study.design import Design
from lib.study.model_settings import read_endpoint
from lib.study.policy_settings import read_policy
from lib.suites import get_suite, needs_own_code, with_robot

OPERATORS = ("reference", "model", *BASELINES)
MAX_EPISODES = 100_000
MAX_PROMPT_BYTES = 200_000


def read_design(keywords: Mapping[str, Any], suite: Suite | None = None) -> Design:
    """Validate the keywords of `lib.run`. If `suite` is given, it replaces the keyword of that name."""
    given = read_config(keywords)
    suite = with_robot(suite or get_suite(given["suite"]), given["robot"])
    suite = perturbed(suite, given["perturbation"])
    tasks = tuple(suite.tasks[name] for name in typed.names("task", given["tasks"], suite.tasks))
    conditions = typed.names("condition", given["conditions"], suite.conditions)
    if suite.review and not suite.policies and given["conditions"] is None and given["policy"] is None:
        conditions = ("direct",)  # the others need a policy, and none is shipped for this suite and robot
    seeds = typed.seeds(given["seeds"])
    if (count := len(tasks) * len(conditions) * len(seeds) * given["repeats"]) > MAX_EPISODES:
        raise UsageError(f"That is {count:,} episodes; a run takes at most {MAX_EPISODES:,}.")
    operator, own_operator = _read_operator(
        given["operator"], tuple(dict.fromkeys([*OPERATORS, *scripts_for(suite)]))
    )
    if own_operator and (
        ignored := [name for name in declared(ModelKeywords) if not typed.is_blank(keywords.get(name))]
    ):
        raise UsageError(
            f"{ignored[0]} applies only to operator='model'. An operator of your own makes its own requests, "
            "which lib can neither set up nor cap, so leave it out."
        )
    guidance = None if given["guidance"] is None else read_guidance(given["guidance"])
    template = Setup(
        suite=suite,
        task=tasks[0],
        seed=seeds[0],
        condition=conditions[0],
        stores_scene=has_own_axis(suite) or any(needs_own_code(suite, task) for task in tasks),
        interface_name=_read_interface(given["interface"], suite, conditions),
        moves=given["moves"],
        prompt=None if given["prompt"] is None else _read_prompt(Path(given["prompt"])),
        guidance=guidance.text if guidance else "",
        decision_limit=given["max_decisions"],
        token_limit=given["max_tokens"],
        gate=read_gate(given["gate"], suite),
        latency=read_latency(given["latency"]),
        ablations=read_ablations(given, suite),
    )
    _refuse_unreadable_arrays(template, conditions)
    for task, seed in product(tasks, seeds):
        task.check_seed(seed)
    require_fit(suite, tasks, seeds[0])
    needs_policy = any(replace(template, condition=each).uses_policy for each in conditions)
    policy = read_policy(given, suite, seeds) if needs_policy else None
    design = Design(
        given=given,
        template=replace(template, policy=policy.spec if policy else None),
        tasks=tasks,
        conditions=conditions,
        seeds=seeds,
        operator=operator,
        own_operator=own_operator,
        policy=policy,
        endpoint=read_endpoint(given) if operator == "model" else None,
        max_usd=given["max_usd"],
        guidance=guidance,
    )
    if guidance and guidance.freeze_record:
        _refuse_changes(guidance.folder, guidance.freeze_record, design.hashes())
    return design


def _refuse_unreadable_arrays(template: Setup, conditions: tuple[str, ...]) -> None:
    """Raise UsageError if an interface gives the operator's code an array, and there is no `calculate`."""
    for setup in (replace(template, condition=each) for each in conditions if each != "policy"):
        if not setup.view.has("calculate") and any(table.given for table in setup.tables):
            raise UsageError(
                f"The interface {setup.interface.name} gives its example only to `calculate`, so keep that "
                "among the aids, or choose another interface."
            )


def _refuse_changes(folder: Path, freeze_record: dict[str, Any], now: dict[str, str]) -> None:
    """Raise UsageError if anything changed since freezing. New tasks are allowed, to test transfer."""
    frozen, release = freeze_record["hashes"], freeze_record.get("written_by", current_release())
    changed = [
        name
        for name in now
        if frozen.get(name, now[name] if name.startswith(TASK_PREFIX) else "") != now[name]
    ]
    changed += ["calibration"] * ("calibration" in frozen)  # format 1 froze an edited copy of lib
    if {"prompts", "tools"} & set(changed) and release != current_release():
        raise UsageError(
            f"Changed since {folder} was frozen: {', '.join(changed)}. If you gave the keywords that it was "
            "frozen with, this release has changed the prompt or the tools: to evaluate it, use "
            f"{release_name(release)}, or freeze again into a new folder."
        )
    if changed:
        raise UsageError(
            f"Changed since {folder} was frozen: {', '.join(changed)}. Give the prompt, interface, policy "
            "and conditions that it was frozen with and restore any edit, or freeze again into a new folder."
            + advice_if_other(release)
        )


def _read_operator(operator: object, named: tuple[str, ...]) -> tuple[str, Operator | None]:
    if isinstance(operator, str):
        return choose("operator", operator, named), None
    if isinstance(operator, type) or not isinstance(operator, Operator):
        raise UsageError(f"operator must be one of {', '.join(named)}, or an object with answer(packet).")
    name = typed.text("an operator's name", getattr(operator, "name", type(operator).__name__))
    if name.casefold() in (*named, "human", "none", "test-server") or name.startswith(AGENT):
        raise UsageError(f"The operator name {name!r} is reserved. Give your operator another `name`.")
    return name, operator


def _read_interface(name: str | None, suite: Suite, conditions: tuple[str, ...]) -> str | None:
    if name is None:
        return None
    offered = [
        suite.interfaces[each] for each in conditions if each in suite.interfaces
    ] or suite.interfaces.values()
    name = choose("interface", name, [interface.name for interfaces in offered for interface in interfaces])
    is_default = all(interfaces[0].name == name for interfaces in suite.interfaces.values())
    return None if is_default else name


def _read_prompt(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > MAX_PROMPT_BYTES:
        raise UsageError(f"prompt must name a text file of {MAX_PROMPT_BYTES:,} bytes or less; got {path}.")
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as that.") from None
    if not text:
        raise UsageError(f"The prompt file {path} is empty.")
    return text
