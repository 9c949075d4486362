"""A study's design: its episodes, the columns that identify them, and the folder that they go to."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from lib import experts
from lib.astra.endpoint import Endpoint, Server
from lib.core.code_digest import is_shipped, object_digest, source_digest
from lib.core.model_keywords import MODEL_COLUMNS
from lib.core.policy import Policy
from lib.core.suite import Suite, Task
from lib.core.version import mujoco_version
from lib.episode import operators
from lib.episode.gate import Gate
from lib.episode.identity import task_id
from lib.episode.operators import BASELINES, Operator
from lib.episode.setup import Setup
from lib.experts import scripts_for
from lib.guidance.documents import Guidance
from lib.record.events import Row
from lib.record.folder import RunFolder
from lib.record.migration import ABLATION_SETTINGS, PERTURBATION_SETTINGS, TASK_PREFIX, request_columns
from lib.record.storage import digest
from lib.study.config import RunConfig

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
