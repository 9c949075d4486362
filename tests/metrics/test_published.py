"""Counts from Galbot Team, arXiv:2609.38537v1 (CC BY 4.0), and from its authors' released results."""

import pandas as pd
import pytest

from lib import metrics


def pairs(both, only_direct, only_hybrid, neither):
    """With no more columns than the metrics need."""
    cases = [(1, 1)] * both + [(1, 0)] * only_direct + [(0, 1)] * only_hybrid + [(0, 0)] * neither
    return pd.DataFrame(
        {"task": "all", "seed": seed, "condition": condition, "success": solved}
        for seed, case in enumerate(cases)
        for condition, solved in zip(("direct", "hybrid"), case, strict=True)
    )


def test_robodojo_success():
    rows = pairs(both=8, only_direct=5, only_hybrid=16, neither=21)
    assert list(metrics.success(rows)["rate"]) == [13 / 50, 24 / 50]
    assert metrics.paired(rows)["p"].item() == pytest.approx(0.0266, abs=5e-5)


@pytest.mark.parametrize(("only_a", "only_b", "p"), [(13, 9, 0.5235), (18, 6, 0.0227), (18, 10, 0.1849)])
def test_robocasa_pairs(only_a, only_b, p):
    assert metrics.mcnemar(only_a, only_b) == pytest.approx(p, abs=5e-5)


@pytest.mark.parametrize(
    ("decisions", "tokens", "cached", "output", "expected"),
    [
        (7729, 1_130_257_208, 1_107_349_760, 2_086_564, (146, 0.186, 28.82)),
        (3776, 623_457_803, 607_555_840, 1_305_025, (165, 0.220, 16.64)),
    ],
)
def test_robodojo_cost(decisions, tokens, cached, output, expected):
    rows = pairs(50, 0, 0, 0).assign(decisions=decisions / 50, input_tokens=tokens / 50)
    rows["usd"] = (10 * (tokens - cached) + cached + 50 * output) / 1e6 / 50
    cost = metrics.cost(rows).query("condition == 'direct'").set_index("per")
    decision, episode = cost.loc["decision"], cost.loc["episode"]
    assert (
        round(decision["input_tokens"] / 1000),
        round(decision["usd"], 3),
        round(episode["usd"], 2),
    ) == expected


def test_robodojo_steps_are_pooled():
    rows = (
        pairs(2, 0, 0, 0).query("condition == 'hybrid'").assign(steps=[42_000, 750], operator_steps=[6174, 0])
    )
    assert metrics.steps(rows)["operator_share"].item() == pytest.approx(0.144, abs=5e-4)
