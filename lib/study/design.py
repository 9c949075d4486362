"""Validate a study's keywords, so that every mistake is found before an episode runs or money is spent."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from lib import experts
from lib.astra.endpoint import Endpoint, Server
from lib.core import typed
from lib.core.code_digest import is_shipped, object_digest, source_digest
from lib.core.errors import UsageError, choose
from lib.core.model_keywords import MODEL_COLUMNS
from lib.core.policy import Policy
from lib.core.suite import Suite, Task
from lib.core.version import advice_if_other, current_release, mujoco_version, release_name
from lib.episode import operators
from lib.episode.ablations import read_ablations
from lib.episode.gate import Gate, read_gate
from lib.episode.identity import task_id
from lib.episode.operators import BASELINES, Operator
from lib.episode.setup import Setup, read_latency
from lib.experts import scripts_for
from lib.guidance.documents import Guidance, read_guidance
from lib.perturbations import has_own_axis, perturbed, require_fit
from lib.record.events import Row
from lib.record.folder import RunFolder
from lib.record.migration import ABLATION_SETTINGS, PERTURBATION_SETTINGS, TASK_PREFIX, request_columns
from lib.record.rows import AGENT
from lib.record.storage import digest
from lib.study.config import ModelKeywords, RunConfig, declared, read_config
from lib.study.model_settings import read_endpoint
from lib.study.policy_settings import read_policy
from lib.suites import get_suite, needs_own_code, with_robot

OPERATORS = ("reference", "model", *BASELINES)
MAX_EPISODES = 100_000
MAX_PROMPT_BYTES = 200_000
OPERATOR_COLUMNS = (*MODEL_COLUMNS, "prompt_hash", "gate", "latency", *ABLATION_SETTINGS)
CHUNK_SETTINGS = ("action_space", "rate_hz", "run_steps")  # a replay reads a policy's chunks by these
# The columns that format 1 did not have, each with the value that its runs had in effect.
NEWER_COLUMNS = {"robot": "", "robot_version": "", "operator_version": "", "moves": "single"}


@dataclass(frozen=True, kw_only=True, eq=False)
class Design:
    """A validated study: its tasks, seeds and conditions, and the operator and policy that will run them."""

    given: RunConfig
    template: Setup  # the first episode's settings; the others differ in task, seed and condition
    tasks: tuple[Task, ...]
    conditions: tuple[str, ...]
    seeds: tuple[int, ...]
    operator: str  # its name in tables
    own_operator: Operator | None
    policy: Policy | None
    endpoint: Endpoint | None
    max_usd: float
    guidance: Guidance | None
    built: dict[object, Any] = field(default_factory=dict)  # what `once` keeps; a sweep's cells share it

    @property
    def suite(self) -> Suite:
        """The suite that the study runs on."""
        return self.template.suite

    @property
    def episode_count(self) -> int:
        return len(self.tasks) * len(self.seeds) * len(self.conditions) * self.given["repeats"]

    def once[T](self, key: object, build: Callable[[], T]) -> T:
        """Return what `build` returns, which is slow, calling it only the first time for this key."""
        if key not in self.built:
            self.built[key] = build()
        result: T = self.built[key]
        return result

    def cases(self) -> list[list[Setup]]:
        """Return the episodes' settings, grouped by task, seed and repeat.

        All tasks are listed for one seed before the next seed, and all seeds before the next repeat. A run
        that stops early so covers the tasks evenly, and as many cases as it can.
        """
        return [
            [
                replace(self.template, task=task, seed=seed, repeat=repeat, condition=each)
                for each in self.conditions
            ]
            for repeat in range(self.given["repeats"])
            for seed in self.seeds
            for task in self.tasks
        ]

    @cached_property
    def folder(self) -> RunFolder:
        """The run folder that the study is recorded in."""
        return self._folder_for(self._columns)

    def task_id(self, task: Task) -> str:
        """Return the hash that identifies a task. It is computed once for each task."""
        return self.once(
            ("task_id", self.suite.name, task.name), lambda: task_id(self.suite, task, rebuild=True)
        )

    @cached_property
    def operator_version(self) -> str:
        """A hash of the operator's code, or "" if the operator is a model or a person."""
        script = scripts_for(self.suite).get(self.operator)
        if self.own_operator or (script and not is_shipped(script)):
            return object_digest(self.own_operator or script)
        if script:
            return source_digest(Path(experts.__file__).parent)
        return source_digest(Path(operators.__file__)) if self.operator in BASELINES else ""

    @cached_property
    def policy_digest(self) -> str:
        """A hash of a user's policy's code and weights. It is "" for a shipped policy."""
        return object_digest(self.policy) if self.policy and not is_shipped(self.policy) else ""

    @property
    def acting_objects(self) -> tuple[object, ...]:
        """The objects that choose actions: the operator or script, the policy, and the user's own aids."""
        aids = (each.function for each in self.template.ablations.own_aids)
        return self.own_operator or scripts_for(self.suite).get(self.operator), self.policy, *aids

    def configuration(self) -> dict[str, Any]:
        """Return the settings that must stay the same within a run folder. Tasks and seeds can be added."""
        fixed = self._columns | {"max_decisions": self.template.decision_limit, "mujoco": mujoco_version()}
        fixed |= {"max_tokens": self.template.token_limit, "guidance": self._columns.get("guidance", "")}
        fixed["interface"] = self.template.interface_name
        if spec := self.template.policy:
            fixed |= {f"policy {name}": getattr(spec, name) for name in CHUNK_SETTINGS}
        for task in self.tasks:
            fixed[TASK_PREFIX + task.name] = self.task_id(task)
        return fixed

    def identity(self, setup: Setup) -> Row:
        """Return the table columns that identify one episode and its settings."""
        row = {
            "suite": self.suite.name,
            "task": setup.task.name,
            "task_id": self.task_id(setup.task),
            "seed": setup.seed,
            "condition": setup.condition,
            "repeat": setup.repeat,
        }
        row |= self._columns | {
            "max_decisions": str(setup.decision_limit or ""),
            "max_tokens": str(setup.token_limit or ""),
            "interface": "",
            "branch": "",
            "comparable": True,
            "proven": setup.task.proven,
        }
        if setup.task.group:
            row["group"] = setup.task.group
        if self.guidance:
            freeze_record = self.guidance.freeze_record or {}
            row["reused_seed"] = setup.condition != "policy" and setup.seed in freeze_record.get(
                "development_seeds", ()
            )
        if not setup.uses_policy:
            row |= {"policy": "", "policy_version": "", "policy_digest": "", "policy_sees_state": False}
        if setup.condition == "policy":
            unused = (
                *OPERATOR_COLUMNS,
                "operator_version",
                "moves",
                "max_decisions",
                "max_tokens",
                "kind",
                "guidance",
                "attempt",
            )
            return row | {name: "" for name in unused if name in row} | {"operator": "none"}
        return row | {"interface": setup.interface.name, "gate": row["gate"] if setup.review else ""}

    def _folder_for(self, columns: Row) -> RunFolder:
        """Return the run folder's path: `out` if given, or else one named by a hash of the settings."""
        # A column that is empty or new must not rename the folders of earlier releases.
        newer = NEWER_COLUMNS | ABLATION_SETTINGS | PERTURBATION_SETTINGS | request_columns(columns)
        shared = {
            name: value
            for name, value in columns.items()
            if not name.startswith("policy") and (name not in newer or value != newer[name])
        }
        policy = [self.policy.spec.name, self.policy.spec.version, self.policy_digest] if self.policy else []
        shared["max_decisions"] = self.template.decision_limit
        shared["policy"] = " ".join(filter(None, policy)) if self.given["policy"] else ""
        name = f"{self.suite.name}-{self.operator}-{_hash(shared)}"
        return RunFolder(self.given["out"] or Path("data", "runs", re.sub(r"[^\w.-]", "_", name)))

    @cached_property
    def _columns(self) -> Row:
        columns = self._settings()
        if not self.endpoint:
            return columns
        if self.given["server_name"]:
            return columns | {"server": self.given["server_name"]}
        # Format 1 named a server by its host alone. Its folders keep that name while the address is the same.
        server = self.endpoint.server
        by_host = columns | {"server": "localhost" if server.is_local else urlsplit(server.url).netloc}
        if (folder := self._folder_for(by_host)).exists():
            recorded = folder.manifest()
            if (recorded["configuration"].get("server"), recorded.get("requests", {}).get("base_url")) == (
                by_host["server"],
                server.url,
            ):
                return by_host
        return columns

    def _settings(self) -> Row:
        columns: Row = {"suite": self.suite.name, "operator": self.operator, "label": self.given["label"]}
        columns |= {"robot": self.suite.robot, "robot_version": self.suite.robot_version}
        columns |= {name: getattr(self.suite, name) for name in PERTURBATION_SETTINGS}
        columns |= dict.fromkeys(OPERATOR_COLUMNS, "")
        columns |= {"operator_version": self.operator_version, "moves": self.template.moves}
        columns |= {"prompt_hash": self._prompt_hash(), "gate": str(self.template.gate or "")}
        columns["latency"] = str(self.template.latency or "").removesuffix(".0")  # as it reads from a CSV
        columns |= self.template.ablations.columns()
        if self.suite.controller:
            columns["controller"] = self.suite.controller()
        if self.template.token_limit:
            columns["max_tokens"] = str(self.template.token_limit)
        if guidance := self.guidance:
            columns |= {
                "kind": guidance.kind,
                "guidance": guidance.version,
                "attempt": str(guidance.attempt or ""),
            }
        if endpoint := self.endpoint:
            columns |= {
                "model": endpoint.model,
                "server": _address(endpoint.server),
                "effort": endpoint.effort or "",
            }
            columns |= {"service_tier": endpoint.service_tier, "context": endpoint.context}
            options = json.dumps(endpoint.request_options) if endpoint.request_options else ""
            columns |= {"api": endpoint.api, "request_options": options}
        if self.policy:
            spec = self.policy.spec
            sees_state = bool(set(spec.inputs) & set(self.suite.privileged_inputs))
            columns |= {"policy": spec.name, "policy_version": spec.version, "policy_sees_state": sees_state}
            columns["policy_digest"] = self.policy_digest
        return columns

    def hashes(self) -> dict[str, str]:
        """Return hashes of everything that must not change after the guidance is frozen."""
        rules, tools = zip(*self._wording(), strict=True)
        hashes = {"suite": self.suite.name, "guidance": self._columns["guidance"]}
        hashes |= {"prompts": _hash(rules), "tools": _hash([tools, self.template.interface_name])}
        hashes |= self.template.ablations.columns()
        hashes["robot"] = self.suite.robot_version
        hashes["controller"] = self._columns.get("controller", "")
        if spec := self.template.policy:
            hashes["policy"] = _hash(vars(spec)) + self.policy_digest
        return hashes | {TASK_PREFIX + task.name: self.task_id(task) for task in self.tasks}

    def _prompt_hash(self) -> str:
        return _hash(self._wording())

    def _wording(self) -> list[tuple[str, list[Any]]]:
        """Return the prompts and tool schemas, independent of the chosen condition, gate and latency."""
        setups = [
            replace(self.template, condition=each, gate=Gate(), latency=None)
            for each in self.suite.interfaces
        ]
        return [(each.rules, [(tool.meaning, tool.schema()) for tool in each.tools]) for each in setups]


def _address(server: Server) -> str:
    """Return the name that identifies a server: its host, port and path, without the API's version."""
    parts = urlsplit(server.url)
    host = f"localhost:{parts.port}" if server.is_local and parts.port else parts.netloc
    return host + re.sub(r"/v1(beta)?$", "", parts.path)


def _hash(value: Any) -> str:
    return digest(json.dumps(value).encode())[:8]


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
