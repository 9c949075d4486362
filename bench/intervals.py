"""How often each 95% interval covers the truth, and how wide it is, from 2 to 200 cases."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from bench.reading import Reading
from lib import metrics
from lib.metrics.episodes import by_case, prepare
from lib.metrics.statistics import LEVEL, compare

SIZES = (2, 3, 5, 10, 20, 50, 100, 200)
SAMPLES = 2000
# Three standard errors of the simulation below 95%.
SIMULATED_TARGET = 0.95 - 3 * (0.95 * 0.05 / SAMPLES) ** 0.5

# Values between 0 and 1. The interval shifts and scales with its bounds, so these also stand for Scores and
# for differences between task means.
BOUNDED = {
    "uniform": stats.uniform(),
    "skewed": stats.beta(0.3, 3),
    "near the top": stats.beta(8, 1),
    "at both ends": stats.beta(0.2, 0.2),
    "tiers": stats.rv_discrete(values=([0, 0.25, 0.5, 1], [0.5, 0.2, 0.2, 0.1])),
    "tied but for a rare lead": stats.rv_discrete(values=([0.5, 1], [0.93, 0.07])),
    "high but for a rare failure": stats.rv_discrete(values=([0, 0.8, 0.9], [0.1, 0.45, 0.45])),
}
UNBOUNDED = {"log-normal": stats.lognorm(2), "Cauchy": stats.cauchy(), "tied": stats.poisson(2)}
# A case's chance of success, which its repeats share.
CHANCES = {
    "easy or hard": stats.beta(0.2, 0.2),
    "uniform": stats.uniform(),
    "nearly always solved": stats.beta(4, 0.3),
    "all alike": stats.beta(200, 200),
}
_BY_EPISODE = "rate, counting episodes"  # what the tables do not do
REPEATS, REPEAT_SIZES, REPEAT_SAMPLES = 3, (5, 20, 50), 400


class Coverage(NamedTuple):
    least: float  # over the true distributions tried
    width: float  # the mean, for the distribution that each function names


def of_rates(size: int, interval: Callable = metrics.clopper_pearson) -> Coverage:
    """Exact, at true rates just outside every end of an interval, where coverage is least. Width: at 50%."""
    counts = np.arange(size + 1)
    low, high = np.transpose([interval(count, size) for count in counts])
    rates = np.r_[low - 1e-9, high + 1e-9].clip(0, 1)[:, None]
    covered = (stats.binom.pmf(counts, size, rates) * ((low <= rates) & (rates <= high))).sum(axis=1)
    return Coverage(covered.min(), stats.binom.pmf(counts, size, 0.5) @ (high - low))


def of_pairs(size: int) -> Coverage:
    """Exact, over every outcome and a grid of true shares. Width: if 25% and 10% go to one side only."""
    counts = np.array([(a, b, size - a - b) for a in range(size + 1) for b in range(size + 1 - a)])
    results = [compare(np.repeat([1, -1, 0], each)) for each in counts]
    _, low, high = np.transpose([estimate for estimate, _ in results])
    if (((low > 0) | (high < 0)) != np.less([p for _, p in results], LEVEL)).any():
        raise AssertionError(f"An interval of {size} pairs disagrees with its p.")

    def chances(a: int, b: int) -> np.ndarray:
        return stats.multinomial.pmf(counts, size, np.array([a, b, 100 - a - b]) / 100)

    grid = [(a, b) for a in range(0, 101, 2) for b in range(0, 101 - a, 3)]
    covered = [chances(a, b) @ ((low <= (a - b) / 100) & ((a - b) / 100 <= high)) for a, b in grid]
    return Coverage(np.min(covered), chances(25, 10) @ (high - low))


def of_means(size: int, samples: int = SAMPLES) -> Coverage:
    """Simulated over `BOUNDED`. Width: for uniform values."""
    return _simulated(BOUNDED, "mean", lambda each: metrics.mean_interval(each, (0, 1)), size, samples)


def of_medians(size: int, samples: int = SAMPLES) -> Coverage:
    """Simulated over `UNBOUNDED`. Width: for log-normal values."""
    return _simulated(UNBOUNDED, "median", metrics.median_interval, size, samples)


def of_repeats(size: int, samples: int = REPEAT_SAMPLES, chances: Iterable = CHANCES.values()) -> dict:
    """The least coverage of the tables' own intervals, for `size` cases with repeats, a tenth of them lost.

    A second configuration succeeds with the square of each case's chance. A sample is a task of the table.
    """
    random, covered = np.random.default_rng(size), []
    levels = {"task": range(samples), "seed": range(size), "repeat": range(REPEATS)}
    rows = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    for distribution in chances:
        chance = distribution.rvs(samples * size, random_state=random).repeat(REPEATS)
        first, second = (
            rows.assign(condition=name, success=random.random(len(rows)) < chance**power).sample(
                frac=0.9, random_state=random
            )
            for name, power in (("direct", 1), ("hybrid", 2))
        )
        rates, passes = metrics.success(first, "task"), metrics.repeats(first, "task", k=2)
        # A table would correct for all its samples, so each is tested alone.
        means = by_case(prepare(pd.concat([first, second]))).pivot(
            index=["task", "seed"], columns="condition", values="success"
        )
        leads = (means["direct"] - means["hybrid"]).dropna().groupby("task")
        mean, square = distribution.mean(), distribution.moment(2)
        found = {
            "rate": (mean, rates[["low", "high"]]),
            "pass@2": (2 * mean - square, passes[["pass_at_k_low", "pass_at_k_high"]]),
            "pass^2": (square, passes[["pass_all_k_low", "pass_all_k_high"]]),
            "paired difference": (mean - square, [compare(each)[0][1:] for _, each in leads]),
            _BY_EPISODE: (mean, [*map(metrics.clopper_pearson, rates["successes"], rates["scored"])]),
        }
        covered.append({name: _share_covering(true, ends) for name, (true, ends) in found.items()})
    return pd.DataFrame(covered).min().to_dict()


def _share_covering(true: float, ends: ArrayLike) -> float:
    low, high = np.transpose(np.asarray(ends, float))
    return float(((low <= true) & (true <= high)).mean())


def _simulated(distributions: dict, truth: str, interval: Callable, size: int, samples: int) -> Coverage:
    random, covered, widths = np.random.default_rng(size), [], []
    for distribution in distributions.values():
        if hasattr(distribution, "xk"):  # its own `rvs` would round to whole numbers
            drawn = random.choice(distribution.xk, (samples, size), p=distribution.pk)
        else:
            drawn = distribution.rvs((samples, size), random_state=random)
        _, low, high = np.transpose([interval(each) for each in drawn])
        true = getattr(distribution, truth)()
        covered.append(((low <= true) & (true <= high)).mean())
        widths.append((high - low).mean())
    return Coverage(min(covered), widths[0])


def measure(scratch: Path) -> Iterator[Reading | str]:
    kinds = {
        "rate": (of_rates, SIZES, 0.95),
        "rate by Wilson, not shown": (lambda size: of_rates(size, metrics.wilson), SIZES, None),
        "paired difference": (of_pairs, SIZES, 0.95),
        "bounded mean": (of_means, SIZES, SIMULATED_TARGET),
        "median": (of_medians, [size for size in SIZES if size >= 6], SIMULATED_TARGET),
    }
    for name, (coverage, sizes, target) in kinds.items():
        result = pd.DataFrame([coverage(size) for size in sizes], index=list(sizes))
        yield from result.T.rename_axis(columns=name).to_string(float_format="{:.3f}".format).splitlines()
        bound = (">=", target) if target else None
        yield Reading(f"{name}: least coverage", result["least"].min(), "{:.1%}", bound)
    repeated = pd.DataFrame({size: of_repeats(size) for size in REPEAT_SIZES})
    yield from (
        repeated.rename_axis(columns="with repeats").to_string(float_format="{:.3f}".format).splitlines()
    )
    target = 0.95 - 3 * (0.95 * 0.05 / REPEAT_SAMPLES) ** 0.5
    yield Reading(
        "with repeats: least coverage", repeated.drop(_BY_EPISODE).min(axis=None), "{:.1%}", (">=", target)
    )
