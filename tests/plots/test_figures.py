import io

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from PIL import Image

from lib import plots
from lib.core.errors import UsageError
from tests.metrics.synthetic import episode, series, study, table

CHARTS = (
    plots.score_by_task,
    plots.success_by_task,
    plots.success_overall,
    plots.step_shares,
    plots.paired_outcomes,
    plots.ends,
)
NOT_MATHS = r"$\nonsense{ or $5"


def words(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def bars(figure):
    return [(to_hex(bar.get_facecolor()).upper(), bar.get_width()) for bar in figure.axes[0].patches]


@pytest.fixture
def rows():
    return table(
        *series("direct", ["success", "drop", "drop", "drop"]),
        *series("hybrid", ["success", "success", "success", "drop"]),
    )


@pytest.mark.parametrize("chart", CHARTS)
def test_a_chart_carries_its_caption_within_the_page(chart):
    figure = chart(study(2, outages=0.1, operator="model", model="test-server"))
    for needed in (
        "test-server",
        "no model's result",
        "observes object state",
        "Unproven",
        "of 60 episodes scored",
    ):
        assert needed in words(figure)
    drawn, page = figure.get_tightbbox(), figure.bbox_inches
    assert page.contains(*drawn.p0)
    assert page.contains(*drawn.p1)


@pytest.mark.parametrize("chart", CHARTS)
def test_a_chart_copes_with_no_outcomes_and_with_dollar_signs(chart):
    assert "No episodes" in words(chart(pd.DataFrame()))
    odd = {"suite": NOT_MATHS, "task": NOT_MATHS, "operator": NOT_MATHS, "proven": False, "steps": 0}
    figure = chart(table(episode(end="error", **odd), episode("hybrid", "interrupted", **odd)))
    figure.savefig(io.BytesIO(), dpi=30)  # outside our style
    assert NOT_MATHS in words(figure)


def test_a_score_is_the_mean_of_its_dots_and_an_unscored_episode_has_none():
    scores = [episode(end="drop", seed=seed, score=score) for seed, score in enumerate((10, 40, 100))]
    figure = plots.score_by_task(table(*scores, episode(end="error", seed=3, score=0)))
    assert [width for _, width in bars(figure)] == [50]
    assert figure.axes[0].lines[0].get_xdata().tolist() == [10, 40, 100]


def test_takeover_kinds_add_up_over_episodes_that_lack_one_another_s_kinds():
    rows = table(
        episode("hybrid", takeovers=3, takeovers_for_grasp=3),
        episode("hybrid", seed=1, takeovers=1, takeovers_for_other=1),
    )
    figure = plots.takeover_kinds(rows)
    assert [width for _, width in bars(figure)] == [0.75, 0.25]
    assert "grasp other" in words(figure)


def test_success_by_group_pools_a_groups_tasks():
    solved = {"a": ("seen", "success"), "b": ("seen", "drop"), "c": ("unseen", "success")}
    rows = table(*(episode(end=end, task=task, group=group) for task, (group, end) in solved.items()))
    figure = plots.success_by(rows, "Group")
    assert [width for _, width in bars(figure)] == [0.5, 1]
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["seen", "unseen"]


def test_bars_have_their_conditions_colour_and_the_tables_length(rows):
    direct, hybrid, operator, policy = (
        plots.COLOURS[name] for name in ("direct", "hybrid", "operator", "policy")
    )
    assert (
        bars(plots.success_overall(rows))
        == bars(plots.success_by_task(rows))
        == [(direct, 0.25), (hybrid, 0.75)]
    )
    assert bars(plots.step_shares(rows)) == [(operator, 1), (operator, 0.25), (policy, 0.75)]
    assert bars(plots.paired_outcomes(rows))[1] == (hybrid, 0.5)


def test_configurations_of_one_condition_differ_by_colour_or_hatch_and_suites_by_panel():
    rows = [episode(), episode(operator="idle"), episode(suite="two_arms")]
    figure = plots.success_overall(table(*rows))
    assert len(figure.axes) == 2
    assert len({colour for colour, _ in bars(figure)}) == 2
    beside_hybrid = plots.success_overall(table(*rows, episode("hybrid")))
    assert [colour for colour, _ in bars(beside_hybrid)][:2] == [plots.COLOURS["direct"]] * 2
    assert len({bar.get_hatch() for bar in beside_hybrid.axes[0].patches[:2]}) == 2


def test_files_are_the_same_whatever_the_time_and_the_users_style(rows, tmp_path, monkeypatch):
    png, pdf = plots.save(plots.success_overall(rows), tmp_path / "new", "rate.v2")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with mpl.rc_context({"font.size": 20, "savefig.bbox": "tight", "axes.facecolor": "black"}):
        before = mpl.rcParams.copy()
        figure = plots.success_overall(rows)
        assert Image.open(io.BytesIO(figure._repr_png_())).width > 500
        again = plots.save(figure, tmp_path, "rate.v2")
        assert dict.items(mpl.rcParams) == dict.items(before)
    assert (png.name, pdf.name) == ("rate.v2.png", "rate.v2.pdf")
    assert [path.read_bytes() for path in again] == [png.read_bytes(), pdf.read_bytes()]
    assert b"/FontFile2" in pdf.read_bytes()


def test_a_gallery_shows_each_picture_under_its_title():
    pictures = {f"{NOT_MATHS}{number}": np.full((3, 4, 3), number, np.uint8) for number in range(6)}
    figure = plots.gallery(pictures)
    assert {axes.get_title("center"): axes.images[0].get_array().max() for axes in figure.axes} == {
        title: picture.max() for title, picture in pictures.items()
    }
    assert figure.axes[0].get_gridspec().get_geometry() == (2, 3)


def test_mistakes_are_named(tmp_path):
    with pytest.raises(UsageError, match="at least one"):
        plots.gallery({})
    with pytest.raises(UsageError, match="RGB array"):
        plots.gallery({"depth": np.zeros((3, 4))})
    with pytest.raises(UsageError, match="plain file name"):
        plots.save(mpl.figure.Figure(), tmp_path, "a/b")


def test_a_measured_delay_is_for_each_answer_as_a_given_one_is():
    rows = table(episode(latency="measured", decisions=20, requests=60, inference_s=120.0))
    line = plots.success_against_delay(rows).axes[0].containers[0][0]
    assert line.get_xdata().tolist() == [2]
