"""`lib.fork`: continue a recorded episode from one of its decisions, with other settings."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from lib.astra.providers import PROVIDERS
from lib.core import typed
from lib.core.errors import UsageError, choose
from lib.episode.setup import Setup
from lib.experts import scripts_for
from lib.record.branches import copy_until, events_before
from lib.record.events import Row
from lib.record.folder import RunFolder
from lib.record.journal import Journal
from lib.record.migration import ABLATION_SETTINGS
from lib.record.storage import digest
from lib.replay.recorded import find_journal, recorded_policy, recorded_settings, recorded_setup
from lib.study.config import KEYWORDS, ExecutionKeywords, ModelKeywords, PolicyServerKeywords, declared
from lib.study.design import CHUNK_SETTINGS, Design
from lib.study.planning import Case, Planned, Study
from lib.study.recording import changeable_settings
from lib.study.run import run_study
from lib.study.validation import OPERATORS, read_design

# The copied decisions must replay as they ran, and show nothing that the fork's operator may not see.
CHANGEABLE = (
    *("operator", "prompt", "policy", "max_decisions", "label", "repeats"),
    "aids",  # only to give the user's own functions again
    *declared(ModelKeywords),
    *declared(PolicyServerKeywords),
    *(name for name in declared(ExecutionKeywords) if name != "out"),
)
# These columns differ between episodes of one configuration, whose forks share a name.
_OF_THE_CASE = ("task", "task_id", "seed", "proven", "group", "reused_seed")
# Only if all of these stay can the conversation go on. Otherwise the model starts from a digest of it.
_HOLD_THE_CONVERSATION = ("operator", "model", "server", "api", "prompt_hash", "max_decisions")


def fork(
    out: str | Path,
    task: str,
    seed: int,
    condition: str,
    decision: int,
    *,
    branch: str = "",
    repeat: int = 0,
    cell: str = "",
    **changes: Any,
) -> pd.DataFrame:
    """Continue a recorded episode from the start of a decision, with some keywords changed.

    The fork is a new episode in the same folder, under the same cap. It pays only from that decision on, and
    is never paired or pooled with whole episodes. The same call continues it, and pays for nothing twice.

    Args:
        out: The folder of a run or a sweep.
        task: The episode's task.
        seed: The episode's seed.
        condition: "direct" or "hybrid".
        decision: The first decision to make anew, from 0, as `lib.decisions` numbers them.
        branch: The name of a branch or a fork to start from; by default the original.
        repeat: Which repeat of the case, from 0.
        cell: In a sweep, the episode's cell, as the table's column gives it.
        changes: Keywords of `lib.run`: those of the model, `operator`, `prompt`, `policy`, `max_decisions`,
            `label`, and `repeats` for several forks. A `base_url`, `api_key_env`, `price` or own `aids` are
            never taken from the folder, so give them again.

    Returns:
        The episode table of the forks, with `forked_at`, and their name in `branch`.
    """
    changes = {choose("keyword", name, KEYWORDS): value for name, value in changes.items()}
    if fixed := [name for name in changes if name not in CHANGEABLE]:
        raise UsageError(
            f"A fork cannot change {fixed[0]}, since the decisions before it were made under the old value. "
            "Compare whole episodes with lib.sweep."
        )
    parent = find_journal(
        out, task, typed.whole("seed", seed, 0, typed.MAX_SEED), condition, branch, repeat, cell
    )
    decision = typed.whole("decision", decision, 0, 10**6)
    events_before(parent, decision)  # this refuses a decision that the episode does not have
    design = _read_design(parent, decision, changes)
    case = [_planned(design, parent, decision, number) for number in range(design.given["repeats"])]

    def record_plan(_: Study) -> list[Case]:
        before = parent.plan().identity
        settings = changeable_settings(design) | {"max_decisions": design.template.decision_limit}
        for each in (each for each in case if not each.journal.path.exists()):
            copy_until(
                parent,
                decision,
                each.identity,
                settings,
                with_requests=all(before.get(name) == each.identity[name] for name in _HOLD_THE_CONVERSATION),
            )
        return [[each] for each in case]

    table = run_study(Study.of_one(design), record_plan)
    columns = ("task", "seed", "condition", "branch")
    is_fork = (table[list(columns)] == [case[0].identity[name] for name in columns]).all(axis="columns")
    is_fork &= table.get("cell", parent.cell) == parent.cell
    return table[is_fork].reset_index(drop=True)


def _read_design(parent: Journal, decision: int, changes: dict[str, Any]) -> Design:
    """Validate the changes, with the parent's own settings in place of all other keywords."""
    setup, before = recorded_setup(parent), parent.plan().identity
    keywords = {"tasks": setup.task.name, "seeds": setup.seed, "conditions": setup.condition}
    keywords |= {"out": parent.folder, "label": before["label"], "max_decisions": setup.decision_limit}
    keywords |= {name: before.get(name) for name in ABLATION_SETTINGS}  # this refuses own aids by name alone
    keywords |= _operator_keywords(parent, setup, changes)
    if "policy" in changes and not setup.uses_policy:
        raise UsageError(f"{parent.name} uses no policy, so a fork cannot change it.")
    if "policy" not in changes:
        keywords["policy"] = recorded_policy(parent, setup, None)
    design = read_design(keywords | changes, setup.suite)
    _require_same_price(parent, design, changes)
    new = design.template
    if new.ablations.columns() != setup.ablations.columns():
        raise UsageError(
            f"A fork needs the aids of the original: {before.get('aids') or 'the default ones'}."
        )
    template = replace(
        setup, decision_limit=new.decision_limit, stores_scene=new.stores_scene, ablations=new.ablations
    )
    if "prompt" in changes:
        template = replace(template, prompt=new.prompt)
    if new.policy and setup.policy:
        for name in CHUNK_SETTINGS:
            if (own := getattr(new.policy, name)) != (needed := getattr(setup.policy, name)):
                raise UsageError(
                    f"The fork's policy needs the {name} of the original, {needed}; it has {own}."
                )
        template = replace(template, policy=new.policy)
    if template.max_decisions <= decision:
        raise UsageError(f"max_decisions counts the copied decisions too, so it must be over {decision}.")
    return replace(design, template=template)


def _operator_keywords(parent: Journal, setup: Setup, changes: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords that give the fork its parent's operator, as far as `changes` leave that."""
    before, recorded = parent.plan().identity, recorded_settings(parent).get("requests", {})
    operator = changes.get("operator") or ("model" if "model" in changes else before["operator"])
    if "operator" not in changes and operator not in (*OPERATORS, *scripts_for(setup.suite)):
        raise UsageError(f"{parent.name} was operated by {operator}. Say who continues it, with `operator`.")
    if str(operator).strip().casefold() != "model":
        if unused := changes.keys() & declared(ModelKeywords).keys() - {"max_usd"}:
            raise UsageError(f"{min(unused)} applies only to a model. Give operator='model' too.")
        return {"operator": operator}
    keywords = {"operator": "model", "max_usd": RunFolder(parent.folder).recorded_max_usd()}
    if before["operator"] != "model":
        return keywords
    # The folder may come from someone else, so it must not choose where a key is sent.
    api = before.get("api") or "responses"
    if recorded["base_url"] != PROVIDERS[api].vendor.url and "base_url" not in changes:
        raise UsageError(
            f"{parent.name} asked the server {before['server']}, and an address is never taken from a "
            "folder. "
            "Give base_url and any api_key_env again, or base_url=None for the vendor's own server."
        )
    keywords |= {name: before.get(name) for name in ("model", "service_tier", "context", "request_options")}
    keywords |= {name: recorded[name] for name in ("max_output_tokens", "timeout_s")}
    keywords["effort"] = before["effort"] or "omit"
    is_same_server = str(changes.get("base_url")).rstrip("/") == recorded["base_url"]
    if is_same_server:
        keywords["server_name"] = before["server"]
    if changes.get("model", before["model"]) == before["model"] and "api" not in changes:
        keywords |= {"api": api, "portable": recorded["portable"] if is_same_server else None}
    return keywords


def _require_same_price(parent: Journal, design: Design, changes: dict[str, Any]) -> None:
    """Refuse to take a model as free on the server where the original paid for it."""
    recorded, endpoint = recorded_settings(parent).get("requests", {}), design.endpoint
    if not endpoint or "price" in changes or parent.plan().identity["model"] != endpoint.model:
        return
    if recorded["base_url"] == endpoint.server.url and recorded["price"] != endpoint.prices.per_million:
        raise UsageError(
            f"{parent.name} was billed at another price than the listed one. Give `price` again."
        )


def _planned(design: Design, parent: Journal, decision: int, number: int) -> Planned:
    """Return one fork. Its name follows from its settings, so that the same call finds it again."""
    before = parent.plan().identity
    identity: Row = before | design.identity(design.template)
    settings = {name: value for name, value in identity.items() if value and name not in _OF_THE_CASE}
    requests = changeable_settings(design).get("requests", {})
    settings |= {name: requests[name] for name in requests.keys() - {"max_usd", "base_url"}}
    name = digest(json.dumps([before["branch"], settings], sort_keys=True).encode())[:6]
    setup = replace(design.template, repeat=design.template.repeat + number)
    identity |= {"branch": f"fork{decision}_{name}", "forked_at": decision, "comparable": False}
    identity["repeat"] = setup.repeat
    return Planned(design, setup, identity, design.folder.journal_of(identity))
