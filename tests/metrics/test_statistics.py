import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats import contingency_tables, proportion

from lib.core.errors import UsageError
from lib.metrics import mcnemar, wilson

counts = st.integers(0, 5000)
quick = settings(deadline=None, max_examples=50)


@quick
@given(counts, counts, st.floats(0.5, 0.999))
def test_wilson_agrees_with_statsmodels_and_holds_the_rate(successes, failures, confidence):
    trials = successes + failures
    low, high = wilson(successes, trials, confidence)
    if not trials:
        assert math.isnan(low + high)
        return
    expected = proportion.proportion_confint(successes, trials, 1 - confidence, "wilson")
    assert (low, high) == pytest.approx(expected, abs=1e-12)
    assert 0 <= low <= successes / trials <= high <= 1


@quick
@given(counts, counts)
def test_mcnemar_agrees_with_statsmodels_whichever_side_is_first(only_a, only_b):
    expected = contingency_tables.mcnemar([[3, only_a], [only_b, 4]], exact=True).pvalue
    assert mcnemar(only_a, only_b) == mcnemar(only_b, only_a) == pytest.approx(expected)


def test_mcnemar_by_hand():
    assert mcnemar(6, 0) == pytest.approx(2 / 64)
    assert mcnemar(0, 0) == mcnemar(4, 4) == 1


@pytest.mark.parametrize("arguments", [(3, 2), (-1, 2), (0.5, 2), (math.nan, 2), (1, 2, 95)])
def test_impossible_counts_are_refused(arguments):
    with pytest.raises(UsageError):
        wilson(*arguments)
