from pathlib import Path

import pandas as pd
import pytest

import lib
from lib import metrics, plots

PUBLISHED = Path(__file__).parents[2] / "data/published"


def test_rotation_is_pooled_over_steps_and_not_over_episodes():
    paper = pd.read_csv(PUBLISHED / "inhand_rotation.csv")
    table = paper.assign(
        seed=paper["case"],
        condition=paper["controller"].replace("rl", "policy"),
        success=False,
        at_goal=paper["at_goal_percent"] / 100,
        speed_mae_rad_s=paper["speed_mae"],
    )
    broken = table.iloc[:1].assign(seed=99, end="error", at_goal=1.0)
    result = metrics.rotation(pd.concat([table, broken])).set_index(["task", "condition"])
    assert result.loc[("cylinder", "policy"), "at_goal_share"] == pytest.approx(0.769)
    direct = result.loc["cylinder", "direct"]
    assert (direct["episodes"], direct["drops"], direct["steps"]) == (5, 1, 1749)
    assert direct["error_rad"] == pytest.approx(
        (223 * 1.756 + 326 * 1.532 + 400 * (1.610 + 1.632 + 1.638)) / 1749
    )


def test_the_policy_is_read_where_direct_ended_or_at_its_own_drop():
    def moments(seed, steps):
        step = pd.Series(range(steps + 1))
        values = {"step": step, "position_error_mm": 45 - step / 10, "success": (step > 226).astype(float)}
        return pd.DataFrame({"task": "t", "seed": seed, "condition": "policy", "branch": "", **values})

    table = pd.DataFrame(
        [
            (0, "direct", 120, 50, False),
            (0, "policy", 300, 15, True),
            (1, "direct", 200, 60, False),
            (1, "policy", 80, 37, False),
        ],
        columns=["seed", "condition", "steps", "position_error_mm", "success"],
    ).assign(task="t")
    result = metrics.endpoints(table, pd.concat([moments(0, 300), moments(1, 80)]))
    rows = result[["condition", "successes", "mean_steps", "position_error_mm"]].to_numpy().tolist()
    assert rows == [["direct", 0, 160, 55], ["policy", 1, 190, 26], ["policy", 0, 100, 35]]
    with pytest.raises(lib.UsageError, match="lack the policy's episode of t, seed 1"):
        metrics.endpoints(table, moments(0, 300))


def test_the_figure_shows_a_still_hand_for_what_it_is(tmp_path):
    table = lib.run(
        suite="in_hand", tasks="cuboid_rotation", operator="idle", seeds=[100], out=tmp_path, workers=1
    )
    traces = lib.traces(tmp_path)
    error, speed = plots.rotation_over_time(traces).axes
    still, turning = (1, 3)  # the medians, each after its episode's line
    assert error.lines[still].get_ydata()[-1] == pytest.approx(2, abs=0.07)  # a held object creeps a little
    assert speed.lines[still].get_ydata()[-1] == pytest.approx(0, abs=0.01)
    assert speed.lines[turning].get_ydata()[20:].mean() == pytest.approx(0.2, abs=0.03)
    with pytest.warns(metrics.EmptyResultWarning, match="translation task"):
        assert metrics.endpoints(table, traces).empty
    with pytest.raises(lib.UsageError, match="one case twice"):
        plots.rotation_over_time(pd.concat([traces, traces]))
    with pytest.raises(lib.UsageError, match="cylinder_rotation"):
        plots.rotation_over_time(traces[["task", "time_s"]])
