"""Share one policy object between many episodes, so that no state passes from one episode to another.

If the policy has `for_episode(seed)`, that makes each episode's own object. It needs only `propose`, and is
closed afterwards if it has `close`. Any other policy is copied: its plain data is duplicated, while other
attributes, such as a network, are shared. Calls run one at a time unless the policy sets `thread_safe =
True`.
"""

import copy
import random
import threading
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from lib.core.errors import UsageError
from lib.core.policy import Policy, PolicySpec
from lib.episode.setup import Setup

LARGEST_COPIED_BYTES = 2**20  # a larger array is assumed to hold weights, and is shared

# One lock per policy name and version, so that copies unpickled in one worker share a lock.
_LOCKS: dict[tuple[str, str], threading.Lock] = {}


@dataclass(frozen=True)
class _IsolatedPolicy:
    """One episode's instance of a policy, with the lock that keeps episodes from calling it at once."""

    spec: PolicySpec
    instance: Any
    lock: AbstractContextManager[Any]

    def propose(self, observation: Mapping[str, Any], instruction: str) -> np.ndarray:
        with self.lock:
            # Copy while holding the lock, since a shared network may reuse its output buffer.
            return copy.copy(self.instance.propose(observation, instruction))


@contextmanager
def isolated_policy(policy: Policy | None, setup: Setup, rollout: int = 0) -> Iterator[Policy | None]:
    """Yield a private instance of the policy for one episode or rollout, or None if it uses no policy."""
    if policy is None or not setup.uses_policy:
        yield None
        return
    spec, for_episode = policy.spec, getattr(policy, "for_episode", None)
    lock: AbstractContextManager[Any] = nullcontext()
    if not getattr(policy, "thread_safe", False):
        lock = _LOCKS.setdefault((spec.name, spec.version), threading.Lock())
    with lock:
        seed, is_first = episode_seed(setup, rollout), not (rollout or setup.repeat)
        instance = for_episode(seed) if for_episode else _copy_plain_data(policy, None if is_first else seed)
    if not callable(getattr(instance, "propose", None)):
        raise UsageError(
            f"for_episode must return an object with propose(...); got {type(instance).__name__}."
        )
    try:
        yield _IsolatedPolicy(spec, instance, lock)
    finally:
        if for_episode and instance is not policy and hasattr(instance, "close"):
            instance.close()


def episode_seed(setup: Setup, rollout: int) -> int:
    """Return the 32-bit seed for `for_episode`. It differs between repeats, not between conditions."""
    task = zlib.crc32(f"{setup.suite.name}/{setup.task.name}".encode())
    return int(np.random.SeedSequence([task, setup.seed, rollout, setup.repeat]).generate_state(1)[0])


def _copy_plain_data(policy: Policy, seed: int | None) -> Policy:
    """Copy a policy, duplicating its plain data and sharing its other attributes with the original.

    With a `seed`, the copy's random generators are seeded anew, so that it does not sample as another did.
    """
    try:
        duplicate = copy.copy(policy)
    except (TypeError, RuntimeError) as error:
        raise UsageError(
            f"The policy cannot be copied ({error}). Give it a method for_episode(seed)."
        ) from None
    state: Any = object.__getstate__(policy)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, None)
    attributes = (in_dict or {}) | (in_slots or {})
    kept = {id(each): each for each in _shared(attributes.values(), set())} | {id(policy): duplicate}
    for name, value in copy.deepcopy(attributes, kept).items():
        object.__setattr__(duplicate, name, value)
    if seed is not None:
        _reseed(kept.values(), np.random.default_rng(seed))  # `deepcopy` has added its copies to `kept`
    return duplicate


def _reseed(values: Iterable[Any], seeds: np.random.Generator) -> None:
    for value in values:
        if isinstance(value, np.random.Generator):
            value.bit_generator.state = type(value.bit_generator)(seeds.integers(2**32)).state
        elif isinstance(value, np.random.RandomState | random.Random):
            value.seed(int(seeds.integers(2**32)))


def _shared(values: Iterable[Any], visited: set[int]) -> Iterator[Any]:
    """Yield the objects, among these values and inside their containers, that are not plain data."""
    for value in values:
        if id(value) in visited:
            continue
        visited.add(id(value))
        if isinstance(value, dict):
            yield from _shared([*value, *value.values()], visited)
        elif isinstance(value, list | tuple | set | deque):
            yield from _shared(value, visited)
        elif isinstance(value, np.ndarray):
            if value.nbytes > LARGEST_COPIED_BYTES:
                yield value
        elif not isinstance(value, np.random.Generator | np.random.RandomState | random.Random):
            yield value
