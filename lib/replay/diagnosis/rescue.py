"""Find the decision after which the reference can no longer finish an episode, by rewinding."""

from collections.abc import Callable
from functools import cache

from lib.core.errors import EpisodeError
from lib.core.packet import Packet
from lib.episode.machine import Episode
from lib.episode.operators import Reference
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.record.events import CallEvent, Progress, Row, WorldEvent, as_checkpoint
from lib.record.journal import Journal
from lib.replay.recorded import recorded_setup
from lib.replay.rewinding import require_rewinding, rewind

COLUMNS = ("lost_at", "lost_at_step", "rescue")


def find_lost(journal: Journal) -> Row:
    """Return the `COLUMNS` of an episode that failed. Raise UsageError if its suite cannot be rewound."""
    recorded = recorded_setup(journal)
    require_rewinding(recorded.suite, "lost_at cannot be found")
    episode = Episode(_for_reference(recorded))
    operator = Reference(reference_for(recorded.suite), episode.world.truth, episode.unablated)
    checkpoints = list(filter(None, map(as_checkpoint, journal.events())))

    @cache
    def is_rescued(index: int, with_all_steps: bool = False) -> bool:
        rewind(episode, checkpoints[index])
        step, end = episode.progress.step, episode.progress.end
        if with_all_steps:
            step, end = 0, None if end == "out_of_steps" else end
        episode.progress = Progress(episode.world.instruction, step=step, end=end)
        try:
            while isinstance(packet := episode.need(), Packet):
                episode.give_call(operator.answer(packet))
        except EpisodeError:
            return False
        return episode.world.outcome().success

    last = _last_true(is_rescued, len(checkpoints))
    if last is None:
        return {"rescue": "not even from the start"}
    if last == len(checkpoints) - 1:
        return {"rescue": "still possible"}
    return {
        "lost_at": _decision(checkpoints, last + 1, recorded.condition),
        "lost_at_step": _progress(checkpoints[last]).step,
        "rescue": "too few steps left" if is_rescued(last + 1, True) else "not with any time",
    }


def _for_reference(recorded: Setup) -> Setup:
    """Return the settings under which the reference acts alone, limited by nothing but the control steps."""
    return Setup(
        suite=recorded.suite,
        task=recorded.task,
        seed=recorded.seed,
        repeat=recorded.repeat,
        condition="direct" if recorded.uses_policy else recorded.condition,
        interface_name=None if recorded.uses_policy else recorded.interface_name,
        decision_limit=recorded.task.horizon_steps,
    )


def _last_true(test: Callable[[int], bool], count: int) -> int | None:
    """Return an index below `count` that passes a test while the next does not, or None if 0 fails too.

    It looks back from the end in growing strides, since late tries are short, and then bisects.
    """
    passed, failed, stride = count - 1, count, 1
    while not test(passed):
        if passed == 0:
            return None
        passed, failed, stride = max(0, passed - stride), passed, 2 * stride
    while failed - passed > 1:
        middle = (passed + failed) // 2
        passed, failed = (middle, failed) if test(middle) else (passed, middle)
    return passed


def _decision(checkpoints: list[WorldEvent], index: int, condition: str) -> int | None:
    """Return the last decision before a checkpoint. A policy that runs alone decides at each proposal."""
    if condition == "policy":
        return index - 1
    return next((each.decision for each in checkpoints[index::-1] if isinstance(each, CallEvent)), None)


def _progress(checkpoint: WorldEvent) -> Progress:
    assert checkpoint.progress
    return checkpoint.progress
