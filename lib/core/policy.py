"""The interface of a learned policy, which maps an observation and an instruction to a chunk of actions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from lib.core.errors import EpisodeError

CALIBRATION = "calibration"  # the policy input that holds each camera's `Camera`, by name
MEMORY = "memory"  # the policy input that holds what the policy last asked to remember; empty at first
MAX_MEMORY_NUMBERS = 10_000  # few, because the record stores them with every proposal


class ChunkWithMemory(NamedTuple):
    """What a policy returns if it has the input "memory".

    The episode stores the memory, so continuing, undoing, forking and rollouts all restore it.

    Args:
        chunk: The policy's next actions, with a row for each.
        memory: An array that the policy gets back as the input "memory" at its next call.
    """

    chunk: np.ndarray
    memory: np.ndarray


@dataclass(frozen=True)
class PolicySpec:
    """What a policy reads and what its actions mean.

    Args:
        name: The policy's name in tables.
        version: Change it whenever the weights change. A run folder accepts only one version.
        inputs: The sensor inputs that it reads, from the suite's `policy_inputs`, and perhaps "memory".
        action_space: The meaning of its actions, from the suite's `action_spaces`.
        rate_hz: How many of its actions are run per second.
        run_steps: How many actions of each chunk are run when no operator reviews them.
    """

    name: str
    version: str
    inputs: tuple[str, ...]
    action_space: str
    rate_hz: float
    run_steps: int


@runtime_checkable
class Policy(Protocol):
    """A learned policy.

    It may also define `for_episode(seed)` and `thread_safe`; see `lib.episode.isolation`.
    """

    @property
    def spec(self) -> PolicySpec:
        """What the policy reads and what its actions mean."""

    def propose(self, observation: Mapping[str, Any], instruction: str) -> np.ndarray | ChunkWithMemory:
        """Return the next actions, as an array of shape (actions, values) in the declared action space."""


def checked_chunk(chunk: object) -> np.ndarray:
    """Return a policy's actions as a 2-D float32 array.

    Raise EpisodeError if they are malformed or not finite.
    """
    try:
        array = np.array(chunk, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise EpisodeError(f"the policy's chunk is not an array of numbers: {error}") from None
    if array.ndim != 2 or not array.size:
        raise EpisodeError(f"the policy's chunk must have shape (actions, values); got {array.shape}")
    if not np.isfinite(array).all():
        raise EpisodeError("the policy's chunk holds NaN or infinity")
    return array


def checked_memory(memory: object) -> np.ndarray:
    """Return a policy's memory as a float32 array, or raise EpisodeError if it cannot be stored."""
    try:
        array = np.array(memory, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise EpisodeError(f"the policy's memory is not an array of numbers: {error}") from None
    if array.size > MAX_MEMORY_NUMBERS:
        raise EpisodeError(
            f"the policy's memory has {array.size:,} numbers; the limit is {MAX_MEMORY_NUMBERS:,}"
        )
    return array
