"""`lib.diagnose` and `lib.events` as users call them, with their tables and figures."""

import io
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import lib
from lib import metrics, plots, suites
from lib.core.errors import UsageError
from lib.core.interface import Call
from lib.episode.operators import Idle
from lib.experts import reference_for
from lib.record.folder import journals_in
from lib.replay.diagnosis import findings
from lib.replay.diagnosis.causes import deciding_failure
from lib.replay.diagnosis.events import find_events
from lib.replay.diagnosis.history import History, replay_history
from lib.sim.rotations import at_most, length
from lib.suites import get_suite

CUBE = {"tasks": "rubiks_cube_into_bowl", "conditions": "direct", "seeds": [0], "workers": 1}
OFFSET_M = np.array([0.02, -0.01, 0.07])


def aims_too_high(truth, packet):
    at_m = truth.hand.pose.position_m
    left_m = truth.items["cube"].position_m + OFFSET_M - at_m
    reason, gripper = ("Close", 0) if length(left_m) < 0.002 else ("Move", 1)
    position_m = (at_m + at_most(left_m, 0.04)).tolist()
    return Call("act", {"reason": reason, "position": position_m, "gripper": gripper, "steps": 5})


def starts_late(truth, packet):
    return (
        Idle().answer(packet)
        if packet.decision < 50
        else reference_for(get_suite("single_arm"))(truth, packet)
    )


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A folder for each script, with one episode of 300 steps at most."""
    suite, folder = get_suite("single_arm"), tmp_path_factory.mktemp("runs")
    tasks = {CUBE["tasks"]: replace(suite.tasks[CUBE["tasks"]], horizon_steps=300)}
    scripts = {"high": aims_too_high, "late": starts_late}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(suites, "_added", {})
        lib.add_suite(replace(suite, name="short", tasks=tasks, scripts=scripts))
        for name in (*scripts, "reference"):
            lib.run(suite="short", operator=name, out=folder / name, **CUBE)
        yield folder


@pytest.fixture(scope="module")
def diagnosed(runs):
    return pd.concat([lib.diagnose(runs / name) for name in ("high", "late", "reference")])


def test_the_aim_error_is_the_offset_that_was_put_in(runs):
    miss = lib.events(runs / "high").query("decided").iloc[0]
    assert (miss["event"], miss["object"], miss["source"]) == (
        "closed_on_nothing",
        "Rubik's cube",
        "operator",
    )
    assert miss[["aim_x_mm", "aim_y_mm", "aim_z_mm"]].tolist() == pytest.approx(1000 * OFFSET_M, abs=1)
    assert miss["tracking_error_mm"] < 3
    assert lib.events(runs / "reference")["aim_error_mm"].max() < 8


def test_an_event_is_at_the_decision_whose_command_made_it(runs):
    calls = lib.decisions(runs / "high")
    closing = calls[calls["reason"].str.startswith("Close")].iloc[0]
    (row,) = lib.diagnose(runs / "high").itertuples()
    assert row.failure_decision == closing["decision"]
    assert 5 * closing["decision"] < row.failure_step <= 5 * (closing["decision"] + 1)


def test_waiting_loses_the_episode_when_the_reference_has_too_few_steps(runs):
    needed = lib.load(runs / "reference")["steps"].item()
    (row,) = lib.diagnose(runs / "late", lost_at=True).itertuples()
    assert (row.failure, row.rescue) == ("stalled", "too few steps left")
    assert row.lost_at == (300 - needed) // 5
    assert row.lost_at_step == 5 * row.lost_at


def test_a_limit_that_cuts_good_work_short_is_no_mistake(runs, tmp_path):
    grasped_at = lib.events(runs / "reference").query("event == 'grasp'")["decision"].item()
    lib.run(operator="reference", max_decisions=grasped_at + 3, out=tmp_path, **CUBE)
    (row,) = lib.diagnose(tmp_path).itertuples()
    assert (row.stage, row.failure) == ("moved", "too_slow")


def test_a_disturbance_takes_the_blame_for_what_it_did(runs):
    (journal,) = journals_in(runs / "high")
    history = replay_history(journal)
    miss = next(each for each in find_events(history, False) if each.kind == "closed_on_nothing")
    history.disturbed[miss.at - 3] = "cube"
    events = find_events(history, False)
    assert [each.kind for each in events if each.by_disturbance] == ["closed_on_nothing"]
    assert deciding_failure(history, events, "out_of_steps").kind == "stalled"


def test_the_episode_table_is_kept_whole(runs):
    table, added = lib.load(runs / "high"), lib.diagnose(runs / "high")
    pd.testing.assert_frame_equal(added[list(table)], table)


def test_a_second_call_replays_nothing(runs, monkeypatch):
    first = lib.diagnose(runs / "high")
    monkeypatch.setattr(findings, "replay_history", None)
    pd.testing.assert_frame_equal(lib.diagnose(runs / "high"), first)


def test_the_tables_count_each_episode_once(diagnosed):
    counts = metrics.failures(diagnosed).set_index("configuration")
    assert counts[["successes", "closed_on_nothing", "stalled"]].to_numpy().tolist() == [
        [0, 1, 0],
        [0, 0, 1],
        [1, 0, 0],
    ]
    assert "dropped" not in counts
    assert metrics.stages(diagnosed, by="task").loc[:, "start":].sum(axis=1).tolist() == [1, 1, 1]


def test_a_table_that_was_saved_as_csv_gives_the_same_counts(diagnosed):
    saved = pd.read_csv(io.StringIO(diagnosed.to_csv(index=False)))
    assert metrics.failures(saved).loc[:, "episodes":].equals(metrics.failures(diagnosed).loc[:, "episodes":])


def test_the_figures_show_the_tables(runs, diagnosed):
    figure = plots.failures(diagnosed)
    assert [bar.get_width() for bar in figure.axes[0].patches] == [1, 1, 1]
    assert [text.get_text() for text in figure.legends[0].texts] == [
        "successes",
        "closed on nothing",
        "stalled",
    ]

    events = pd.concat([lib.events(runs / name) for name in ("high", "reference")])
    drawn = [x for line in plots.aim(events).axes[0].lines for x in line.get_xdata()]
    assert sorted(drawn) == sorted(events["aim_error_mm"].dropna())
    assert metrics.aim(events)["count"].sum() == len(drawn)


def test_a_run_without_a_grasp_has_an_empty_figure(slider, tmp_path):
    lib.run(suite="slider", operator="idle", conditions="direct", seeds=[0], out=tmp_path, workers=1)
    assert set(lib.diagnose(tmp_path)["failure"]) == {"unexplained"}  # its world gives no snapshot
    events = lib.events(tmp_path)
    assert metrics.aim(events).empty
    assert plots.aim(events).axes[0].texts[0].get_text() == "No grasp or release"


def test_the_wrong_input_is_named(runs, tmp_path):
    with pytest.raises(UsageError, match="is not a run folder"):
        lib.diagnose(tmp_path)
    with pytest.raises(UsageError, match="rubiks_cube_into_bowl"):
        lib.events(runs / "high", tasks="rubiks_cube_in_bowl")
    with pytest.raises(UsageError, match=r"lib\.diagnose"):
        plots.failures(lib.load(runs / "high"))
    with pytest.raises(UsageError, match=r"lib\.events"):
        plots.aim(lib.load(runs / "high"))


def test_an_episode_that_cannot_be_replayed_says_why(runs, monkeypatch):
    changed = replace(get_suite("short").tasks[CUBE["tasks"]], horizon_steps=301)
    monkeypatch.setitem(get_suite("short").tasks, changed.name, changed)
    monkeypatch.setattr(findings, "_source_digest", lambda: b"another release")
    (row,) = lib.diagnose(runs / "high", lost_at=True).itertuples()
    assert row.failure == "not_diagnosed"
    assert "has changed since this run" in row.diagnosis
    assert "has changed since this run" in row.rescue
    assert lib.events(runs / "high")["event"].tolist() == ["not_diagnosed"]


def test_each_cell_of_a_sweep_is_diagnosed(tmp_path):
    study = CUBE | {"operator": "idle", "max_decisions": 20}
    lib.sweep(vary={"perturbation": ["none", "lighting:1"]}, out=tmp_path, **study)
    table = lib.diagnose(tmp_path)
    assert table["failure"].tolist() == ["stalled"] * 2
    assert list(lib.events(tmp_path)["cell"]) == list(table["cell"])


@pytest.mark.parametrize("seed", range(20))
def test_steady_spans_cover_the_flags_and_keep_their_distance(seed):
    rng = np.random.default_rng(seed)
    flags, gap = rng.random(60) < rng.uniform(0.1, 0.9), int(rng.integers(4))
    spans = History(1.0, [None] * len(flags)).steady_spans(flags, gap, 0)
    assert {at for span in spans for at in range(*span) if flags[at]} == set(np.flatnonzero(flags))
    assert all(flags[start] and flags[stop - 1] for start, stop in spans)
    assert all(later.start - earlier.stop > gap for earlier, later in pairwise(spans))
    assert all("0" * (gap + 1) not in "".join(map(str, flags[slice(*span)].astype(int))) for span in spans)
