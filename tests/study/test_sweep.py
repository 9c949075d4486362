"""Sweeps: every combination in one folder, under one cap, with nothing run twice."""

import threading
from dataclasses import replace

import pytest

import lib
from lib.record.folder import RunFolder, journals_in
from lib.record.layout import parse_episode_name
from tests.slider import Creep

EFFORTS = {"effort": ["low", "high"]}


class Backward(Creep):
    spec = replace(Creep.spec, name="backward")

    def propose(self, observation, instruction):
        return super().propose(observation, "back")


def sweep(lab, vary, **keywords):
    return lib.sweep(vary, **lab.keywords | keywords)


def test_each_cell_sends_its_own_settings_and_every_reader_opens_the_folder(lab, tmp_path):
    server = lab.serve(keep_bodies=True)
    table = sweep(lab, {"Effort": "low, high", "context": ["lean", "full"]}, repeats=2)
    assert table["success"].tolist() == [True] * 8
    assert table["cell"].nunique() == 4
    for exchange in server.log:
        assert f"effort={exchange.body['reasoning']['effort']}+" in exchange.client_request_id
    assert lib.spent_usd(lab.out) == pytest.approx(sum(each.usd for each in server.log))
    assert lib.verify(lab.out)["verified"].tolist() == lib.audit(lab.out)["clean"].tolist() == [True] * 8
    assert lib.load(lab.out / "episodes.csv")["cell"].tolist() == table["cell"].tolist()
    assert lib.decisions(lab.out).groupby(["cell", "repeat"]).size().tolist() == [3] * 8
    assert len(lib.traces(lab.out).query("step == 0")) == 8
    viewer = lib.view(lab.out)
    assert (len(viewer.episode.options), len(viewer.beside.options), viewer.problem.value) == (8, 8, "")
    which = {"cell": "effort=low+context=full", "repeat": 1}
    assert [each["reasoning"]["effort"] for each in lib.requests(lab.out, "near", 0, "direct", **which)] == [
        "low"
    ] * 3
    assert len(lib.filmstrip(lab.out, "near", 0, "direct", frames=2, **which)) == 2
    with pytest.raises(lib.UsageError, match="4 cells of this sweep have near-0-direct"):
        lib.requests(lab.out, "near", 0, "direct")


def test_when_the_money_ends_every_cell_has_the_same_cases_and_more_money_finishes_them(lab):
    server, study = lab.serve(), {"seeds": "0-4", "max_output_tokens": 400, "max_decisions": 4}
    vary = {"model": ["gpt-6-astra", "gpt-5.2"], **EFFORTS}
    table = sweep(lab, vary, **study, max_usd=1)
    (seeds,) = set(table[table["success"].notna()].groupby("cell")["seed"].agg(tuple))
    assert 0 < len(seeds) < 5
    assert (table["success"].notna().sum(), set(table["end"])) == (4 * len(seeds), {"success", "over_budget"})
    assert sum(each.usd for each in server.log) <= 1
    assert lib.estimate(vary, **lab.keywords | study).episodes == 4 * (5 - len(seeds))
    assert sweep(lab, vary, **study, max_usd=50)["success"].all()
    assert len(server.log) == 20 * 3


def test_the_cap_holds_over_all_cells_even_if_the_forecast_is_far_too_low(lab):
    server = lab.serve(output_tokens=3900)
    table = sweep(lab, {"effort": "low,medium,high"}, max_decisions=4, max_output_tokens=4000, max_usd=1.2)
    assert 0.6 < sum(each.usd for each in server.log) <= 1.2
    assert "over_budget" in set(table["end"])


def test_an_estimate_is_the_sum_of_its_cells_and_writes_nothing(lab):
    study = lab.keywords | {"seeds": "0-2", "repeats": 2, "conditions": None}
    whole, parts = (
        lib.estimate(EFFORTS, **study),
        [lib.estimate(**study, effort=each) for each in ("low", "high")],
    )
    assert (whole.episodes, whole.usd) == (24, pytest.approx(sum(each.usd for each in parts)))
    assert lib.estimate(EFFORTS, **study | {"out": None}).usd == whole.usd
    assert not lab.out.exists()


def test_what_a_keyword_does_not_affect_is_run_once_however_the_sweep_is_continued(lab):
    server, policies = lab.serve(), ["creep", Backward()]
    study = {"conditions": None, "max_decisions": 2}
    efforts = [{"effort": each, "label": f"{each} one"} for each in ("low", "high")]
    table = sweep(lab, {"effort": efforts, "policy": policies}, **study)
    assert table.groupby("condition").size().to_dict() == {"direct": 2, "hybrid": 4, "policy": 2}
    asked = len(server.log)
    # The first cell, which holds the shared episodes, is left out, and the values come in another order.
    again = sweep(lab, {"policy": policies[::-1], "effort": [efforts[1] | {"effort": "HIGH"}]}, **study)
    assert again.equals(table)
    assert len(server.log) == asked


def test_a_new_axis_keeps_the_cells_that_are_done_and_a_changed_keyword_is_refused(lab):
    server = lab.serve()
    sweep(lab, EFFORTS)
    with pytest.raises(lib.UsageError, match="context was 'lean' and is now 'full'"):
        sweep(lab, EFFORTS, context="full", max_usd=12_345)
    assert RunFolder(lab.out / "cells" / "effort=low").recorded_max_usd() < 12_345
    assert len(sweep(lab, EFFORTS | {"context": "lean,full"})) == 4
    assert len(server.log) == 4 * 3


def test_the_order_of_the_axes_makes_no_new_cell(lab):
    server = lab.serve()
    sweep(lab, {"max_output_tokens": [900], "timeout_s": [60]})
    assert len(sweep(lab, {"timeout_s": [60], "max_output_tokens": [900]})) == 1
    assert len(server.log) == 3


def test_a_server_that_fails_stops_the_sweep_and_the_same_call_continues_it(lab):
    server = lab.serve(faults=[None] * 4 + ["credit_balance_exhausted"])
    with pytest.raises(lib.RunError, match="in the cell effort="):
        sweep(lab, EFFORTS, seeds="0,1", in_flight=1)
    assert sweep(lab, EFFORTS, seeds="0,1")["success"].tolist() == [True] * 4
    assert len([each for each in server.log if each.usage]) == 4 * 3


def test_operators_of_every_kind_and_keywords_without_a_column_can_be_varied(lab):
    class Still:
        def answer(self, packet):
            return lib.Call("act", {"reason": "", "position": None, "steps": 5})

    lab.serve()
    table = sweep(
        lab, {"operator": ["model", "reference", Still()], "max_output_tokens": [500, 900]}, max_decisions=3
    )
    assert table.groupby("operator")["success"].mean().to_dict() == {"model": 1, "reference": 1, "Still": 0}
    assert sorted(table.query("operator == 'model'")["label"]) == [
        "max_output_tokens 500",
        "max_output_tokens 900",
    ]


@pytest.mark.parametrize(
    ("vary", "keywords", "words"),
    [
        ({}, {}, "vary is empty"),
        ({"efort": ["low"]}, {}, "Did you mean 'effort'"),
        ({"effort": []}, {}, "is empty"),
        ({"effort": ["low", "hihg"]}, {}, "Did you mean 'high'"),
        ({"max_usd": [1, 2]}, {}, "applies to the whole sweep"),
        ({"a": [{"effort": "low"}], **EFFORTS}, {}, "Two axes of vary set effort"),
        (EFFORTS, {"operator": "reference"}, "no model is asked"),
        (EFFORTS, {"out": None}, "needs `out`"),
        ({"limit": [{"max_output_tokens": 99}, {}]}, {}, "Give each its own `label`"),
        (
            {"policy": ["ws://127.0.0.1:1", "ws://127.0.0.1:2"]},
            {
                "suite": "single_arm",
                "tasks": "yogurt_into_bowl",
                "conditions": "policy",
                "policy_checkpoint": "pi",
                "policy_action_space": "joint_position",
            },
            "its own policy_checkpoint",
        ),
        ({"max_decisions": range(1, 10**9)}, {}, "more than 500"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(lab, vary, keywords, words):
    with pytest.raises(lib.UsageError, match=words):
        sweep(lab, vary, **keywords)
    assert not lab.out.exists()


def test_a_run_and_a_sweep_never_share_a_folder(lab, tmp_path):
    study, vary = {"operator": "reference"}, {"max_decisions": [1, 2]}
    sweep(lab, vary, **study)
    with pytest.raises(lib.UsageError, match="holds a sweep"):
        lab.run(**study)
    lab.run(**study, out=tmp_path / "single")
    with pytest.raises(lib.UsageError, match="holds a single run"):
        sweep(lab, vary, **study, out=tmp_path / "single")
    assert len(journals_in(lab.out)) == 2


def test_a_sweep_that_is_killed_continues_and_asks_nothing_that_was_answered_again(lab):
    asking = threading.Event()

    def answer(request):
        if len(lab.server.log) == 4 and not asking.is_set():
            asking.set()
            process.wait()
            return "This answer is lost."
        return lab.reference(request)

    server, study = lab.serve(answer), {"repeats": 2, "in_flight": 1}
    process = lab.spawn(f"lib.sweep({EFFORTS}, **keywords)", **study)
    assert asking.wait(120)
    process.kill()
    process.wait()
    assert sweep(lab, EFFORTS, **study)["success"].tolist() == [True] * 4
    assert len(server.log) == 4 * 3 + 1
    assert lib.spent_usd(lab.out) >= server.usd  # the lost answer counts at its worst
    assert lib.verify(lab.out)["verified"].all()


def test_repeats_come_after_every_case_has_run_once_and_more_can_be_added(lab):
    server, study = lab.serve(), {"seeds": "0,1", "in_flight": 1}
    sweep(lab, EFFORTS, **study, repeats=2)
    names = [parse_episode_name(each.client_request_id.split("/")[1]) for each in server.log[::3]]
    order = [(each["repeat"], each["seed"]) for each in names]
    assert order == [(repeat, seed) for repeat in (0, 1) for seed in (0, 1) for _ in "ab"]
    assert len(sweep(lab, EFFORTS, **study, repeats=3)) == len(server.log) / 3 == 12


def test_the_readers_of_hybrid_keep_cells_repeats_and_forks_apart(lab):
    study = {"operator": "reference", "tasks": "behind", "conditions": "hybrid,policy", "repeats": 2}
    table = sweep(lab, {"max_decisions": [20, 30]}, **study)
    lib.fork(lab.out, "behind", 0, "hybrid", 1, cell="max_decisions=30", repeats=2, progress=False)
    assert lib.verify(lab.out)["verified"].tolist() == [True] * 8
    valued = lib.takeovers(lab.out, rollouts=1, progress=False)
    assert len(valued.query("branch == ''")) == table["takeovers"].sum() > 0
    assert lib.metrics.takeover_values(valued)["configuration"].nunique() >= 2
    assert lib.plots.takeovers_along(valued.query("cell == 'max_decisions=20'"), "behind", 0).axes


def test_a_server_at_a_new_address_is_not_taken_for_new_cells_to_pay_for(lab):
    def vary(server):
        return {"model": [{"model": "gpt-5.2", "base_url": server.base_url}], **EFFORTS}

    name = sweep(lab, vary(lab.serve()))["server"][0]
    moved = lab.serve()
    with pytest.raises(lib.UsageError, match="give server_name="):
        sweep(lab, vary(moved))
    assert (len(sweep(lab, vary(moved), server_name=name)), moved.log) == (2, [])
