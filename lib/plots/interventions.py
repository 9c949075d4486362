"""Figures of an operator that reviews a policy: its takeovers, and success against requests and delay."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lib import metrics
from lib.core.errors import UsageError
from lib.metrics.episodes import numbers, prepare
from lib.metrics.takeovers import takeover_rows
from lib.plots.page import chart
from lib.plots.style import COLOURS, GREY, INK, PALE, fill, marker

VERDICT_COLOURS = {"rescued": "#56B4E9", "harmed": "#D55E00", "needless": PALE, "insufficient": "#CC79A7"}


def takeovers_along(valued: pd.DataFrame, task: str, seed: int, branch: str = "", repeat: int = 0) -> Figure:
    """Draw the policy's success rate before and after each takeover of one episode.

    Args:
        valued: The result of `lib.takeovers`.
        task: The episode's task.
        seed: The episode's seed.
        branch: The name of a branch of the episode; by default the original.
        repeat: Which repeat of the case, from 0.
    """
    rows = takeover_rows(valued)
    rows = rows[(rows["task"] == task) & (rows["seed"] == seed) & (rows["branch"] == branch)]
    rows = rows[rows["repeat"] == repeat]
    if rows["configuration"].nunique() > 1:
        raise UsageError("That case is there under several configurations: keep one.")
    rows = rows[rows["verdict"] != "error"]

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        steps = part[["from_step", "to_step"]].to_numpy().ravel()
        axes.plot(steps, part[["before", "after"]].to_numpy().ravel(), ":", color=GREY, linewidth=1)
        for row in part.itertuples():
            axes.axvspan(row.from_step, row.to_step, color=VERDICT_COLOURS[row.verdict], linewidth=0.8)
            axes.plot([row.from_step, row.to_step], [row.before, row.after], "o-", color=INK, ms=4)
        first = part.iloc[0]
        axes.set_xlim(0, first["steps"] * 1.02)
        axes.set_xlabel(f"Control step of {task}, seed {seed}, {first['configuration']}; end: {first['end']}")
        _rate_axis(axes, "The policy then succeeds alone")

    legend = {name: fill(colour) for name, colour in VERDICT_COLOURS.items()}
    return chart(rows, "Takeovers", draw, lambda _: 2.4, legend, empty="No takeover in this episode")


def success_against_requests(table: pd.DataFrame) -> Figure:
    """Draw each configuration's success rate in an episode table against its mean requests an episode."""
    rows = _with_asked(table)
    means = rows[rows["scored"]].groupby(["suite", "configuration"])["asked"].mean()
    result = metrics.success(table)
    result["x"] = _aligned(result, means)

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for place, (_, point) in enumerate(part.groupby("configuration", sort=False)):
            _series(axes, point, point["configuration"].iloc[0], place)
        _finish(axes, "Requests an episode")

    return chart(result, "Success against requests", draw, lambda _: 2.8)


def success_against_delay(table: pd.DataFrame) -> Figure:
    """Draw the success rate against the delay in seconds, from joined tables that differ in `latency`.

    A run with `latency="measured"` is drawn at its mean delay.
    """
    rows = _with_asked(table)
    rows = rows[rows["condition"] != "policy"]
    given = pd.to_numeric(rows["latency"].replace("", 0), errors="coerce")
    totals = rows.groupby(["suite", "configuration"])[["inference_s", "asked"]].transform("sum")
    delay_s = given.fillna(totals["inference_s"] / totals["asked"])
    rows = rows.assign(x=delay_s, line=metrics.configuration_names(rows.assign(latency="")))
    result = metrics.success(rows.drop(columns="configuration"))
    places = rows.groupby(["suite", "configuration"])[["x", "line"]].first()
    result["x"], result["line"] = _aligned(result, places["x"]), _aligned(result, places["line"])

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for place, (name, line) in enumerate(part.groupby("line", sort=False)):
            _series(axes, line.sort_values("x"), str(name), place)
        _finish(axes, "Seconds that the world runs on for each answer")

    return chart(result, "Success against delay", draw, lambda _: 2.8)


def _with_asked(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with a column `asked`: how many times each episode asked its model or script."""
    rows = prepare(table)
    answers = numbers(rows, ["decisions", "refusals", "malformed_calls", "false_claims"])
    requests = numbers(rows, ["requests"])["requests"]
    return rows.assign(asked=requests.where(requests > 0, answers.sum(axis="columns", skipna=False)))


def _aligned(result: pd.DataFrame, by_configuration: pd.Series) -> list[object]:
    return by_configuration.reindex(pd.MultiIndex.from_frame(result[["suite", "configuration"]])).tolist()


def _series(axes: Axes, points: pd.DataFrame, name: str, place: int) -> None:
    rate = points["rate"]
    axes.errorbar(
        points["x"],
        rate,
        [(rate - points["low"]).clip(lower=0), (points["high"] - rate).clip(lower=0)],
        marker=marker(place),
        linestyle="-" if len(points) > 1 else "",
        color=COLOURS.get(points["condition"].iloc[0], GREY),
        markeredgecolor=INK,
        markeredgewidth=0.6,
        elinewidth=0.8,
        label=name,
    )


def _finish(axes: Axes, label: str) -> None:
    axes.set_xlabel(label)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    _rate_axis(axes, "Success")


def _rate_axis(axes: Axes, label: str) -> None:
    axes.set(ylim=(-0.04, 1.04), ylabel=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    sns.despine(ax=axes, left=True, bottom=True)
