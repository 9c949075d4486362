"""Tokens and dollars a decision on the test server's meter, beside inspect-robots. A script answers."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import meter
from bench.playback import inspect_robots_episode
from bench.reading import Reading

TASK = "blocks_into_bin"
DECISIONS = 155  # the mean of the paper's Direct episodes
TOKENS, USD, TIMES = "{:,.0f}", "${:.4f}", "{:.2f}x"


def measure(scratch: Path) -> Iterator[Reading]:
    # Nothing here is timed, so the episodes may share the machine.
    with ThreadPoolExecutor(2) as pool:
        episodes = {
            (context, condition): pool.submit(
                meter.patrol_episode, scratch / context / condition, TASK, condition, DECISIONS, context
            )
            for context in ("lean", "full")
            for condition in ("direct", "hybrid")
        }
        for (context, condition), episode in episodes.items():
            mean, name = episode.result().mean(), f"{condition.capitalize()}, {context}"
            most_tokens, most_usd = (("<=", 14_000), ("<=", 0.046)) if context == "lean" else (None, None)
            yield Reading(f"{name}: input tokens", mean["input_tokens"], TOKENS, most_tokens)
            yield Reading(f"{name}: dollars", mean["usd"], USD, most_usd)

    ours = episodes["lean", "direct"].result().mean()
    theirs = inspect_robots_episode(scratch / "lean" / "direct", scratch).mean()
    ratio = theirs / ours
    yield Reading("inspect-robots: input tokens", theirs["input_tokens"], TOKENS)
    yield Reading("inspect-robots: of those, read from the cache", theirs["cached_tokens"], TOKENS)
    yield Reading("inspect-robots: dollars", theirs["usd"], USD)
    yield Reading("inspect-robots over lean Direct: output tokens", ratio["output_tokens"], TIMES, ("==", 1))
    yield Reading("inspect-robots over lean Direct: dollars", ratio["usd"], TIMES, (">=", 1.5))
    yield Reading("inspect-robots over lean Direct: input dollars", ratio["input_usd"], TIMES, aim=(">=", 2))
