"""Return an episode to one of its recorded states, so that a policy or a script can finish it from there."""

from lib.core.errors import UsageError
from lib.core.suite import Suite
from lib.episode.machine import Episode
from lib.record.events import WorldEvent

# These limits applied to the recorded operator, and not to whoever carries on.
_OPERATOR_ENDS = ("out_of_decisions", "out_of_tokens")


def require_rewinding(suite: Suite, purpose: str) -> None:
    """Raise UsageError if a suite's worlds cannot be restored. `purpose` completes "so ..."."""
    if not suite.rewinds:
        raise UsageError(f"{suite.name} cannot rewind, so {purpose}.")


def rewind(episode: Episode, checkpoint: WorldEvent) -> None:
    """Put an episode in a recorded state, with the control steps that were left then."""
    episode.restore(checkpoint)
    if episode.progress.end in _OPERATOR_ENDS:
        episode.progress.end = None
