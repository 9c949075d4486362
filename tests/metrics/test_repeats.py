"""With repeats, the case is the unit. bench/intervals.py has the coverage at more sizes."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import intervals
from lib import UsageError, metrics
from tests.metrics.synthetic import episode, table

quick = settings(deadline=None, max_examples=12, derandomize=True)
ENDS = {1: "success", 0: "drop", None: "error"}


def repeated(cases, condition="direct", **changes):
    """A row for each outcome in each case's list."""
    return [
        episode(condition, ENDS[outcome], seed=seed, repeat=repeat, **changes)
        for seed, outcomes in enumerate(cases)
        for repeat, outcome in enumerate(outcomes)
    ]


def test_copies_of_an_outcome_add_no_certainty():
    a, b = [1, 1, 1, 1, 0, 1, 1], [0, 0, 1, 0, 0, 0, 0]
    once, often = (
        table(*repeated([[x] * n for x in a]), *repeated([[x] * n for x in b], "hybrid")) for n in (1, 20)
    )
    assert metrics.success(often).loc[0, ["low", "high"]].tolist() == pytest.approx(
        metrics.clopper_pearson(6, 7)
    )
    assert metrics.paired(often)["p"].item() == pytest.approx(metrics.mcnemar(5, 0))
    figures = ["pairs", "only_a", "difference", "difference_low", "difference_high"]
    assert metrics.paired(often)[figures].to_numpy() == pytest.approx(
        metrics.paired(once)[figures].to_numpy()
    )


def test_cases_weigh_the_same_however_many_of_their_repeats_were_scored():
    (row,) = metrics.success(table(*repeated([[1, 1, 1, 1], [0, None], [None, None]]))).itertuples()
    assert (row.rate, row.cases, row.scored) == (0.5, 2, 5)
    assert (row.rate_if_failures, row.rate_if_successes) == pytest.approx((1 / 3, 2.5 / 3))


@quick
@given(
    st.lists(st.lists(st.integers(0, 1), min_size=3, max_size=5), min_size=1, max_size=5), st.integers(1, 3)
)
def test_pass_at_k_and_pass_all_k_agree_with_trying_every_k_repeats(cases, k):
    (row,) = metrics.repeats(table(*repeated(cases)), k=k).itertuples()
    expected = [
        np.mean([np.mean([*map(rule, combinations(each, k))]) for each in cases]) for rule in (any, all)
    ]
    assert [row.pass_at_k, row.pass_all_k] == pytest.approx(expected)


def test_a_case_with_fewer_than_k_repeats_is_left_out_and_counted():
    rows = table(*repeated([[1, 0, 0], [1, 1, None]]))
    assert metrics.repeats(rows)[["k", "cases", "cases_with_k", "pass_all_k"]].to_numpy().tolist() == [
        [3, 2, 1, 0]
    ]
    assert metrics.repeats(rows, k=4)["pass_at_k"].isna().all()
    with pytest.raises(UsageError, match="k "):
        metrics.repeats(rows, k=0)


@pytest.mark.parametrize(("chances", "share"), [([0, 1], 0), ([0.5], 1), ([0.1, 0.9], 0.36)])
def test_the_share_of_variance_between_repeats_is_that_of_the_true_chances(chances, share):
    outcomes = np.random.default_rng(0).random((600, 3)) < np.resize(chances, 600)[:, None]
    rows = table(*repeated(outcomes.astype(int).tolist()))
    assert metrics.repeats(rows)["repeat_variance_share"].item() == pytest.approx(share, abs=0.06)


def test_intervals_hold_with_repeats_and_one_that_counts_episodes_would_not():
    covered = intervals.of_repeats(8, samples=60, chances=[intervals.CHANCES["easy or hard"]])
    assert covered.pop("rate, counting episodes") < 0.9
    assert min(covered.values()) >= 0.95


def test_two_configurations_side_by_side_give_each_cases_rates():
    rows = table(*repeated([[1, 1], [1, 1], [1, 0]]), *repeated([[0, 0], [1, 0], [0, 1]], "hybrid"))
    result = metrics.cases(rows, "Direct (reference)", "Hybrid (reference)")
    assert result["solved_by"].tolist() == ["only A", "A more often", "equally often"]
    assert result["rate_b"].tolist() == [0, 0.5, 0.5]


def test_one_repeat_twice_is_refused():
    rows = table(*repeated([[1, 0]]))
    with pytest.raises(UsageError, match="more than one episode"):
        metrics.success(pd.concat([rows, rows]))
