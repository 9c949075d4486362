"""Every value that data/published/README.md lists, from the Galbot Team's rows (CC BY 4.0)."""

import numpy as np
import pytest
from scipy.stats import binomtest
from statsmodels.stats.multitest import multipletests

from lib import metrics, plots
from lib.report import published

ROBODOJO = published.robodojo()


def test_robodojo_success_score_and_pairs():
    result = metrics.success(ROBODOJO)
    assert result[["condition", "successes", "scored"]].to_numpy().tolist() == [
        ["direct", 13, 50],
        ["hybrid", 24, 50],
    ]
    assert result["score"].round(2).tolist() == [37.81, 62.60]
    by_task = metrics.success(ROBODOJO, by="task").query("condition == 'direct'")
    assert by_task["score"].mean() == pytest.approx(38.50, abs=0.005)
    (pair,) = metrics.paired(ROBODOJO).itertuples()
    assert (pair.both, pair.only_b, pair.only_a, pair.neither, round(pair.p, 4)) == (8, 16, 5, 21, 0.0266)
    assert "Galbot Team" in result.attrs["caption"]


def test_robodojo_steps_tokens_and_dollars():
    steps = metrics.steps(ROBODOJO)
    assert steps[["steps", "decisions"]].to_numpy().tolist() == [[38_221, 7729], [42_750, 3776]]
    assert (steps["operator_steps"][1], round(steps["operator_share"][1], 3)) == (6174, 0.144)
    total, episode, decision, _ = (part for _, part in metrics.cost(ROBODOJO).groupby("per", sort=False))
    assert total[["input_tokens", "cached_tokens", "output_tokens"]].to_numpy().tolist() == [
        [1_130_257_208, 1_107_349_760, 2_086_564],
        [623_457_803, 607_555_840, 1_305_025],
    ]
    assert decision["usd"].round(3).tolist() == [0.186, 0.220]
    assert (decision["input_tokens"] / 1000).round().tolist() == [146, 165]
    assert episode["usd"].round(2).tolist() == [28.82, 16.64]


@pytest.mark.parametrize(
    ("study", "successes", "trials"),
    [
        (published.robolab, [49, 46, 18, 17, 18], 50),
        (published.robocasa, [25, 29, 17], 75),
        (published.simple, [50], 60),
    ],
)
def test_successes(study, successes, trials):
    result = metrics.success(study())
    assert (result["successes"].tolist(), set(result["scored"])) == (successes, {trials})
    assert not metrics.paired(study())["pairs"].any(), "counts say nothing of pairs"


def test_robocasa_pairs():
    assert published.robocasa_pairs()["p_uncorrected"].round(4).tolist() == [
        0.5235,
        0.0227,
        0.1849,
    ]


def test_hands():
    assert metrics.success(published.dexterous())["score"].round(1).tolist() == [16.6, 61.6, 44.2]
    assert published.in_hand_rotation()["value"].round(2).tolist() == [4.40, 63.50, 0.51, 76.90]
    assert published.in_hand_translation()["value"][:2].round(2).tolist() == [59.05, 17.29]


def test_humanoidbench():
    returns = published.humanoidbench()
    assert (round(returns["astra_mean"].mean(), 1), (returns["value"] >= 1).sum()) == (581.9, 6)


def test_navigation_keeps_each_published_rate():
    rates = metrics.success(published.navigation())["rate"]
    assert sorted(100 * rates) == pytest.approx(sorted(published.read("navigation")["sr"]))


def test_the_derived_tables_keep_the_papers_figures_and_its_credit():
    means, spl = published.dexterous_means(), published.navigation_spl()
    assert means["score"].round(1).tolist() == [16.6, 61.6, 44.2]
    assert spl.set_index("system").loc["Astra", "R2R"] == 65.27
    for table in (means, spl, published.locomotion_attempts()):
        shown = metrics.show(table)
        assert "Galbot Team" in shown.caption
        assert "nan" not in repr(shown).casefold()


def test_astra_is_not_drawn_as_one_of_the_policies_beside_it():
    figure = plots.success_overall(published.robolab())
    legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert sorted(name for name in legend if not name.startswith("policy ")) == ["Direct", "Hybrid"]
    assert "policy default" not in legend


def test_rankings_are_corrected_for_the_number_of_claims():
    claims = published.rankings().set_index(["suite", "a", "b"])
    ahead = zip(claims["a_ahead"], claims["b_ahead"], strict=True)
    expected = multipletests([binomtest(a, a + b).pvalue for a, b in ahead], method="bonferroni")
    np.testing.assert_allclose(claims["p_on_most_tasks"], expected[1])
    np.testing.assert_array_equal(claims["holds_on_most_tasks"].astype(bool), expected[0])
    assert claims.loc[("RoboDojo", "direct", "hybrid"), "p_on_these_tasks"] == pytest.approx(7 * 0.0266, 1e-3)


def test_counts_that_the_paper_does_not_give_are_unknown():
    for study in (published.robolab(), published.robocasa(), published.navigation(), ROBODOJO):
        assert metrics.success(study)["malformed"].isna().all()
    assert metrics.success(published.dexterous())["rate"].isna().all()
