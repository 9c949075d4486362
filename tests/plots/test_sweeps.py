"""Figures of many configurations."""

from itertools import product

import pytest
from matplotlib.colors import to_hex

from lib import metrics, plots
from lib.plots.saving import for_print
from tests.metrics.synthetic import solving, table

MODELS = ("claude-haiku-4-5", "claude-opus-5-5", "gemini-3.5-flash", "gpt-5.5", "gpt-6-astra")
EFFORTS = ("low", "medium", "high", "xhigh")


@pytest.fixture(scope="module")
def forty():
    settings = enumerate(product(MODELS, ("single", "sequence"), EFFORTS))
    return table(
        *(
            row
            for at, (model, moves, effort) in settings
            for row in solving(
                at % 4, 3, operator="model", model=model, moves=moves, effort=effort, usd=1 + at
            )
        )
    )


@pytest.mark.parametrize("chart", [plots.success_overall, plots.success_against_cost, plots.success_by_task])
def test_forty_configurations_fit_a_page_and_no_two_labels_overlap(forty, chart):
    printed = for_print(chart(forty))
    printed.draw_without_rendering()
    drawn = printed.get_tightbbox()
    assert (drawn.width < 7.05, drawn.height < 9) == (True, True)
    boxes = [label.get_window_extent() for label in printed.axes[0].get_yticklabels()]
    assert max(box.count_overlaps(boxes) for box in boxes) == 1


def test_each_model_has_a_colour_and_its_efforts_rise_in_order(forty):
    bars = plots.success_overall(forty).axes[0].patches
    colours = [to_hex(bar.get_facecolor()) for bar in bars]
    assert [len(set(colours[at : at + 8])) for at in range(0, 40, 8)] == [1] * 5
    assert len(set(colours)) == 5
    assert [bar.get_width() for bar in bars[:4]] == pytest.approx([0, 1 / 3, 2 / 3, 1])


def test_the_dashed_line_joins_those_that_no_cheaper_one_beats():
    runs = {"cheap": (1, 1.0), "wasteful": (1, 2.0), "good": (4, 3.0), "dear": (3, 9.0)}
    rows = table(
        *(row for name, (count, usd) in runs.items() for row in solving(count, 4, label=name, usd=usd))
    )
    (line,) = (
        each for each in plots.success_against_cost(rows).axes[0].lines if each.get_linestyle() == "--"
    )
    assert line.get_xydata().tolist() == [[1, 0.25], [3, 1]]


def test_a_panel_shows_an_axiss_drops_and_intervals_in_the_order_of_its_levels():
    solved = {"none": 9, "camera:3": 2, "camera:1": 8, "noise:2": 5}
    rows = table(*(row for name, count in solved.items() for row in solving(count, 10, perturbation=name)))
    camera, noise = plots.drops(rows).axes
    assert (camera.get_title("left"), noise.get_title("left")) == ("camera", "noise")
    assert camera.lines[-1].get_ydata() == pytest.approx([10, 70])
    expected = metrics.drops(rows).query("axis == 'noise'")[["drop_low", "drop_high"]].to_numpy()[0]
    assert noise.collections[0].get_segments()[0][:, 1] == pytest.approx(100 * expected)
