"""The sentences that a report opens with."""

import html
import re
from pathlib import Path

import pandas as pd
import pytest

import lib
from lib import metrics
from lib.metrics.episodes import prepare
from lib.plots.looks import looks_of
from lib.report.findings import findings
from lib.report.writing import _merged_if_thin
from tests.metrics.synthetic import episode, series, solving, table


def answer(*rows):
    rows = table(*rows)
    (text,) = findings(rows, metrics.paired(rows), None)
    return text


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.setattr("lib.report.writing.save", lambda *_: [Path(__file__)])  # drawing is slow
    return lambda *rows: html.unescape(lib.write_report(table(*rows), tmp_path).read_text())


def test_an_established_lead_has_its_size_its_p_and_its_price():
    text = answer(*solving(4, 20, usd=1.0), *solving(14, 20, "hybrid", usd=2.5))
    assert text.startswith("single_arm: Hybrid (reference) has the highest success rate: 70.0% over 20 cases")
    assert "its lead is established: the difference is +50.0 points on 20 cases (95% interval +" in text
    assert f"p = {2 * 0.5**10:.4f}" in text
    assert "$2.50 with it, and $1.00 with the next best" in text
    assert "more" not in text


def test_without_one_it_says_how_many_more_cases_it_takes():
    text = answer(*solving(12, 20, usd=1.0), *solving(8, 20, "hybrid", usd=2.0))
    assert "no lead is established" in text
    more, usd = re.search(r"That is (\d+) more, at about \$(\d+)", text).groups()
    assert metrics.power(19 + int(more), 0.2, 0.2) < 0.8 <= metrics.power(20 + int(more), 0.2, 0.2)
    assert int(usd) == 3 * int(more)


def test_a_lead_that_unscored_episodes_could_undo_says_so():
    ends = ["success"] * 8 + ["error"] * 12, ["drop"] * 8 + ["success"] * 12
    assert "could still undo" in answer(*series("direct", ends[0]), *series("hybrid", ends[1]))


@pytest.mark.filterwarnings("ignore::lib.metrics.EmptyResultWarning")
def test_no_lead_is_claimed_on_other_cases_or_without_outcomes():
    assert "No lead is established" in answer(*solving(20, 20), *solving(0, 20, "hybrid", task="other"))
    assert "Nothing is established" in answer(episode(end="error"))
    assert "lead" not in answer(*solving(2, 3))


def test_a_large_sweep_names_its_largest_drop_and_defines_its_terms(report):
    solved = {
        f"{axis}:{level}": 29 for axis in ("camera", "noise", "texture", "lighting") for level in (1, 2, 3)
    }
    solved |= {"none": 30, "noise:3": 6}
    text = report(*(row for name, count in solved.items() for row in solving(count, 30, perturbation=name)))
    opening = text.partition("<h2")[0]
    assert "established lead over 1 of the 12 others" in opening
    assert "The largest is noise 3, which changes Direct (reference) by -80.0 points" in opening
    assert all(f"<b>{term}</b>" in opening for term in ("Direct", "Hybrid", "Policy"))


def test_branches_leave_the_rest_of_a_report_as_it_was(report, tmp_path):
    whole = [*solving(1, 3), *solving(2, 3, "hybrid")]
    branches = [episode(operator="human", branch=f"b{at}", comparable=False) for at in range(14)]

    def tables():
        return {path.name: path.read_text() for path in (tmp_path / "tables").glob("*.csv")}

    report(*whole)
    before = tables()
    assert "14 more are not comparable" in report(*whole, *branches)
    assert "report_cases.csv" in before
    assert before.items() < tables().items()
    assert len(pd.read_csv(tmp_path / "tables" / "report_altered_success.csv")) == 14


@pytest.mark.filterwarnings("ignore::lib.metrics.EmptyResultWarning")
def test_an_agents_cost_is_given_as_an_estimate():
    agent = solving(3, 4, operator="agent: a", usd=float("nan"), estimated_usd=1.5)
    assert "An episode costs an estimated $1.50." in answer(*agent)
    assert "an estimated $1.50 with it, and $2.00 with the next" in answer(*agent, *solving(1, 4, usd=2.0))


def test_many_suites_of_few_cases_are_taken_together(report, tmp_path):
    def entry(operator, solved, cases=2):
        suites = {"a": "direct", "b": "direct", "c": "hybrid", "d": "hybrid"}
        own = {"operator": operator, "policy": "", "policy_version": "", "policy_sees_state": False}
        return [row for name, how in suites.items() for row in solving(solved, cases, how, suite=name, **own)]

    opening = report(*entry("good", 2), *entry("poor", 0)).partition("<dl>")[0]
    assert "All suites: good has the highest success rate: 100.0% over 8 cases" in opening
    assert "its lead is established: the difference is +100.0 points on 8 cases" in opening
    assert f"p = {2 * 0.5**8:.4f}" in opening
    assert opening.count("success rate") == 1
    assert pd.read_csv(tmp_path / "tables" / "report_groups.csv")["successes"].tolist() == [2] * 4 + [0] * 4
    enough = table(*entry("good", 6, cases=6))
    assert _merged_if_thin(enough, prepare(enough)) is None
    other_prompt = [row | {"prompt_hash": "other"} for row in entry("poor", 0)]
    with pytest.raises(lib.UsageError, match="prompt_hash differs within a"):
        metrics.all_suites(table(*entry("good", 2), *other_prompt))


def test_a_legend_does_not_call_the_test_server_a_model():
    rows = table(*solving(1, 2, operator="model", model="test-server"), *solving(0, 2, operator="idle"))
    assert set(looks_of(rows).colour_key) == {"idle", "test-server"}
