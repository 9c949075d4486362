"""The drop along one keyword, and the best configuration against the rest."""

import pytest

from lib import UsageError, metrics
from tests.metrics.synthetic import solving, table

FIGURES = ["difference", "difference_low", "difference_high", "p"]


def test_each_perturbed_run_is_paired_with_its_own_plain_run_on_the_cases_of_both():
    rows = table(
        *solving(8, 10, perturbation="none"),
        *solving(2, 5, perturbation="camera:2", prompt_hash="other", start="moved"),
        *solving(3, 10, "hybrid", perturbation="none"),
        *solving(4, 10, "hybrid", perturbation="noise:1"),
    )
    result = metrics.drops(rows)
    assert result[["condition", "axis", "level", "pairs", "unmatched"]].to_numpy().tolist() == [
        ["direct", "camera", "2", 5, 5],
        ["hybrid", "noise", "1", 10, 0],
    ]
    assert result[["plain_rate", "rate", "drop"]].to_numpy().ravel() == pytest.approx(
        [1, 0.4, 0.6, 0.3, 0.4, -0.1]
    )
    assert result["p"][0] == pytest.approx(2 * metrics.mcnemar(3, 0))


def test_only_one_keyword_differs_within_a_comparison_and_the_user_can_choose_the_plain_value():
    solved = {("x", "low"): 1, ("x", "high"): 4, ("y", "low"): 6, ("y", "high"): 8}
    rows = table(
        *(
            row
            for (model, effort), count in solved.items()
            for row in solving(count, 10, operator="model", model=model, effort=effort)
        )
    )
    assert metrics.drops(rows, "effort")["drop"].tolist() == pytest.approx([0.3, 0.2])
    assert metrics.drops(rows, "model", against="y")["drop"].tolist() == pytest.approx([0.5, 0.4])
    with pytest.raises(UsageError, match="Name that keyword"):
        metrics.drops(rows, against="y")
    with pytest.raises(UsageError, match="Did you mean 'effort'"):
        metrics.drops(rows, "efort")


def test_runs_that_differ_in_two_keywords_have_no_drop_and_say_so():
    rows = table(*solving(1, 2, reveal="depth"), *solving(1, 2, withhold="history"))
    with pytest.warns(metrics.EmptyResultWarning, match="just one keyword"):
        assert metrics.drops(rows).empty


def test_the_best_is_corrected_for_every_pair_since_the_results_chose_it():
    counts = {"a": 20, "b": 9, "c": 14, "d": 2}
    rows = table(*(row for label, count in counts.items() for row in solving(count, 20, label=label)))
    best, every = metrics.against_best(rows).sort_values("b"), metrics.paired(rows)[:3]
    assert best[FIGURES].to_numpy() == pytest.approx(every[FIGURES].to_numpy())
    assert "for 6 comparisons" in best.attrs["caption"]
