"""Demonstrations laid end to end, from which batches of chunks are cut."""

from collections.abc import Sequence
from types import ModuleType
from typing import NamedTuple

import numpy as np

from lib.core.errors import UsageError
from lib.policies.network import Array, Inputs
from lib.policies.text import Vocabulary
from lib.training.demonstrations import Demonstration


class Targets(NamedTuple):
    offsets: Array  # (batch, steps, targets), from the origin
    grippers: Array  # (batch, steps, grippers)
    valid: Array  # (batch, steps): false from the first action that is not to be imitated


class Dataset(NamedTuple):
    """The first arrays have a row a control step, and those after `starts` a row an episode."""

    robot: Array
    objects: Array
    origins: Array
    actions: Array
    exemplary: Array
    episode: Array
    starts: Array  # the rows at which a chunk may begin
    last_row: Array
    present: Array
    labels: Array
    instruction: Array


def assemble(demonstrations: Sequence[Demonstration]) -> tuple[Dataset, Vocabulary]:
    """The successful episodes as one dataset, and the vocabulary of their instructions and labels."""
    kept = [shown for shown in demonstrations if shown.success]
    if not kept:
        raise UsageError("No demonstration succeeded, so there is nothing to imitate.")
    vocabulary = Vocabulary.of(text for shown in kept for text in (shown.instruction, *shown.labels))
    most = max(len(shown.labels) for shown in kept)
    lengths = [len(shown.actions) for shown in kept]
    exemplary = np.concatenate([shown.exemplary for shown in kept])
    padding = [most - len(shown.labels) for shown in kept]
    dataset = Dataset(
        robot=np.concatenate([shown.robot for shown in kept]),
        objects=np.concatenate(
            [
                np.pad(shown.objects, ((0, 0), (0, pad), (0, 0)))
                for shown, pad in zip(kept, padding, strict=True)
            ]
        ),
        origins=np.concatenate([shown.origins for shown in kept]),
        actions=np.concatenate([shown.actions for shown in kept]),
        exemplary=exemplary,
        episode=np.repeat(np.arange(len(kept)), lengths),
        starts=np.flatnonzero(exemplary),
        last_row=np.cumsum(lengths) - 1,
        present=np.array([np.arange(most) < len(shown.labels) for shown in kept]),
        labels=np.array(
            [
                [vocabulary.encode(label) for label in shown.labels + [""] * pad]
                for shown, pad in zip(kept, padding, strict=True)
            ]
        ),
        instruction=np.array([vocabulary.encode(shown.instruction) for shown in kept]),
    )
    return dataset, vocabulary


def cut(xp: ModuleType, data: Dataset, rows: Array, chunk_steps: int) -> tuple[Inputs, Targets]:
    """The chunks that begin at these rows. Past an episode's end, its last action is held."""
    episode = data.episode[rows]
    inputs = Inputs(
        data.robot[rows],
        data.objects[rows].astype(xp.float32),
        data.present[episode],
        data.labels[episode],
        data.instruction[episode],
    )
    future = xp.minimum(rows[:, None] + xp.arange(chunk_steps), data.last_row[episode][:, None])
    actions, count = data.actions[future], data.origins.shape[1]
    valid = xp.cumsum(~data.exemplary[future], axis=1) == 0
    return inputs, Targets(actions[..., :count] - data.origins[rows][:, None], actions[..., count:], valid)
