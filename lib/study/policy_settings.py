"""Validate the keywords that choose the policy, and build it."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import permutations
from typing import Any, Unpack, cast

import numpy as np

from lib.core import typed
from lib.core.code_digest import keeping_digests
from lib.core.convention import Convention
from lib.core.errors import EpisodeError, UsageError, choose
from lib.core.policy import MEMORY, Policy, PolicySpec
from lib.core.suite import FIRST_TRAINING_SEED, Suite, Task
from lib.core.world import PolicyWorld
from lib.episode.isolation import isolated_policy
from lib.episode.setup import Setup
from lib.record.storage import digest
from lib.study.config import (
    LOWEST_RATE_HZ,
    MAX_RUN_STEPS,
    PolicyServerKeywords,
    RunConfig,
    declared,
    read_config,
    shows_keywords,
)
from lib.suites import get_suite, needs_own_code, with_robot

DEFAULT_TIMEOUT_S = 120.0  # a server's first call compiles the model
_CHECKED_SEEDS = 8  # building a world takes a moment


@shows_keywords
def get_policy(**keywords: Unpack[RunConfig]) -> Policy:
    """Build the policy that the keywords name.

    Returns:
        The policy, to pass to `lib.view` or `lib.takeovers`.
    """
    given = read_config(keywords)
    suite = with_robot(get_suite(given["suite"]), given["robot"])
    return read_policy(given, suite, typed.seeds(given["seeds"]))


def read_policy(given: RunConfig, suite: Suite, seeds: tuple[int, ...]) -> Policy:
    """Return the policy that the keywords name: a shipped one, one on a server, or the user's object."""
    policy = given["policy"]
    if isinstance(policy, str) and ":" in policy:
        policy = _read_remote(given, suite)
    elif stray := [name for name in declared(PolicyServerKeywords) if given.get(name) is not None]:
        raise UsageError(f"{stray[0]} describes a policy on a server: give policy='ws://host:port' too.")
    elif policy is None or isinstance(policy, str):
        return _shipped(policy, suite, seeds)
    if isinstance(policy, type) or not isinstance(policy, Policy) or not isinstance(policy.spec, PolicySpec):
        raise UsageError(
            "policy must be a shipped policy's name, 'ws://host:port', "
            "or an object with propose(...) and a `spec` that is a lib.PolicySpec."
        )
    _check_spec(policy.spec, suite)
    _check_robot(policy, suite)
    return policy


@contextmanager
def checked_policy(policy: Policy | None, setup: Setup) -> Iterator[Policy | None]:
    """Yield the policy, ready to run one episode. Raise UsageError if it is broken."""
    try:
        with keeping_digests(policy), isolated_policy(policy, setup) as isolated:
            yield isolated
    except EpisodeError as error:
        raise UsageError(f"The policy cannot be used: {error}") from None


def warn_of_unknown_objects(
    policy: Policy | None, suite: Suite, tasks: Iterable[Task], seeds: tuple[int, ...]
) -> None:
    """Warn if a task has objects that the policy's detector was not trained on, and so cannot see.

    Such a policy has the attributes `known_objects` and `known_tasks`.
    """
    known, known_tasks = getattr(policy, "known_objects", None), getattr(policy, "known_tasks", ())
    if policy is None or known is None:
        return
    for task in (task for task in tasks if task.name not in known_tasks or needs_own_code(suite, task)):
        worlds = (
            cast(PolicyWorld, (suite.original or suite).make_world(task, seed))
            for seed in seeds[:_CHECKED_SEEDS]
        )
        sensed = (world.sense(("objects",), np.random.default_rng(0))["objects"] for world in worlds)
        if unknown := sorted({label for each in sensed for label in each["labels"]} - set(known)):
            warnings.warn(
                f"The policy {policy.spec.name!r} cannot see these objects of {task.name}, since it was not "
                f"trained on them: {', '.join(unknown)}. Train one that can with "
                f"lib.train_policy({suite.name!r}, tasks=[{task.name!r}]).",
                stacklevel=2,
            )


def _shipped(name: str | None, suite: Suite, seeds: tuple[int, ...]) -> Policy:
    if suite.robot:
        raise UsageError(
            f"The policies of {suite.name} were trained for its own robot, not for {suite.robot!r}. Run "
            "conditions='direct', or give a policy that was trained for this robot."
        )
    if not suite.policies:
        raise UsageError(f"{suite.name} ships no policy: give policy='ws://host:port', or an object.")
    if max(seeds) >= FIRST_TRAINING_SEED:
        raise UsageError(
            f"Shipped policies were trained on seeds from {FIRST_TRAINING_SEED:,} up; use lower ones."
        )
    return suite.policies[choose("policy", name or next(iter(suite.policies)), suite.policies)]()


def _check_robot(policy: Policy, suite: Suite) -> None:
    """Refuse a policy whose attribute `robot` names another robot. An empty name means the suite's own."""
    own = suite.robots.shipped[0].name if suite.robots else suite.name
    trained_for, running = getattr(policy, "robot", suite.robot), suite.robot or own
    if isinstance(trained_for, str) and suite.robots and (trained_for or own) != running:
        raise UsageError(
            f"The policy {policy.spec.name!r} was trained for the robot {trained_for or own!r}, "
            f"not for {running!r}."
        )


def _check_spec(spec: PolicySpec, suite: Suite) -> None:
    if not all(isinstance(text, str) and text for text in (spec.name, spec.version)):
        raise UsageError("A policy's name and version must be text.")
    if unknown := [name for name in spec.inputs if name not in (*suite.policy_inputs, MEMORY)]:
        raise UsageError(
            f"{suite.name} has no policy input {unknown[0]!r}; it has {', '.join(suite.policy_inputs)}."
        )
    if spec.action_space not in suite.action_spaces:
        raise UsageError(
            f"{suite.name} has no action space {spec.action_space!r}; "
            f"it has {', '.join(suite.action_spaces)}."
        )
    typed.number("the policy's rate_hz", spec.rate_hz, LOWEST_RATE_HZ)
    typed.whole("the policy's run_steps", spec.run_steps, 1, MAX_RUN_STEPS)


def _read_remote(given: RunConfig, suite: Suite) -> Policy:
    from lib.policies.openpi.client import PolicyServer, RemotePolicy  # its libraries are slow to import

    server, convention = (
        PolicyServer(str(given["policy"]).strip(), given["policy_key_env"]),
        _read_convention(given, suite),
    )
    if given["policy_checkpoint"] is None:
        raise UsageError(
            "A server does not report its policy's name, so give policy_checkpoint for the tables."
        )
    if given["policy_action_space"] is None:
        raise UsageError(
            f"Give policy_action_space ({' or '.join(convention.action_spaces)}). A reply does not say "
            "what its numbers mean, so it is never guessed."
        )
    action_space = choose("policy_action_space", given["policy_action_space"], convention.action_spaces)
    spec = PolicySpec(
        name=given["policy_checkpoint"],
        # A server's weights cannot be hashed. Its address is left out, since a tunnel's port changes.
        version=digest(repr((action_space, convention)).encode())[:12],
        inputs=convention.inputs,
        action_space=action_space,
        rate_hz=convention.rate_hz,
        run_steps=convention.run_steps,
    )
    timeout_s = given["policy_timeout_s"] or DEFAULT_TIMEOUT_S
    return RemotePolicy(spec=spec, server=server, convention=convention, timeout_s=timeout_s)


def _read_convention(given: RunConfig, suite: Suite) -> Convention:
    if not isinstance(base := given["policy_convention"], Convention):
        if not (known := suite.conventions):
            raise UsageError(
                f"{suite.robot or suite.name} has no convention for a server: give one as policy_convention."
            )
        base = known[choose("policy_convention", base or next(iter(known)), known)]
    cameras = _pairs("policy_cameras", given["policy_cameras"], (image.key for image in base.images))
    cameras = {key: choose("camera", camera, suite.cameras) for key, camera in cameras.items()}
    keys = _pairs("policy_keys", given["policy_keys"], (*base.keys, base.actions_key))
    convention = replace(
        base,
        images=tuple(
            replace(each, key=keys.get(each.key, each.key), camera=cameras.get(each.key, each.camera))
            for each in base.images
        ),
        states=tuple(replace(each, key=keys.get(each.key, each.key)) for each in base.states),
        prompt_key=keys.get(base.prompt_key, base.prompt_key),
        actions_key=keys.get(base.actions_key, base.actions_key),
        rate_hz=typed.number("policy_rate_hz", given["policy_rate_hz"] or base.rate_hz, LOWEST_RATE_HZ),
        run_steps=typed.whole(
            "policy_run_steps", given["policy_run_steps"] or base.run_steps, 1, MAX_RUN_STEPS
        ),
    )
    for key, other in permutations(convention.keys, 2):
        if f"{other}.".startswith(f"{key}."):
            raise UsageError(f"policy_keys would send two things as {key!r}.")
    return convention


def _pairs(name: str, value: Any, keys: Iterable[str]) -> dict[str, str]:
    """Parse a mapping, or text such as "a=b,c=d". A key such as "x/y" may be shortened to "y"."""
    if value is None:
        return {}
    if isinstance(value, str) and not value.lstrip().startswith("{"):
        pairs = [each.partition("=")[::2] for each in typed.items(name, re.sub(r"\s*=\s*", "=", value))]
    else:
        pairs = list(typed.mapping(name, value).items())
    if not all(isinstance(text, str) and text for pair in pairs for text in pair):
        raise UsageError(f"{name} must be pairs of names, such as 'a=b,c=d'; got {value!r}.")
    known = {spelling: key for key in keys for spelling in (re.split(r"[/.]", key)[-1], key)}
    return {known[choose(f"key in {name}", key, known)]: new for key, new in pairs}
