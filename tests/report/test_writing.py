import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import lib
from bench.browser import CHROMIUM_FLAGS, NO_CHROMIUM, find_chromium
from lib import metrics, plots
from lib.plots.saving import for_print
from lib.report.pages import latex_table
from tests.metrics.synthetic import series, table

HOSTILE = r"<script>alert(1)</script> \input{x} 5% & $"
EXAMPLES = sorted(Path(__file__).parents[2].glob("data/examples/single_arm*/"))


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    rows = table(
        *series("direct", ["success", "drop", "drop"], label=HOSTILE, usd=2.0),
        *series(
            "direct",
            ["success", "success", "error"],
            label="a_label_without_any_space_to_wrap_it_at",
            usd=1.0,
        ),
    )
    return lib.write_report(rows, tmp_path_factory.mktemp("report"), title=HOSTILE)


def test_the_page_is_self_contained_and_text_stays_text(page):
    text = page.read_text()
    assert "<script" not in text
    assert "&lt;script&gt;" in text
    assert {source[:5] for source in re.findall(r'src="([^"]*)', text)} == {"data:"}
    for needed in ("Case by case", "only B", "2 of 3 scored", "no model&#x27;s result"):
        assert needed in text


def test_latex_has_no_command_of_a_users_and_as_many_cells_as_columns(page):
    text = (page.parent / "tables" / "report_success.tex").read_text()
    assert all(escaped in text for escaped in (r"\textbackslash{}input\{x\}", r"5\%", r"\&", r"\$"))
    assert r"\input" not in text
    columns = len(re.search(r"tabular\}\{(\w+)\}", text)[1])
    assert {len(re.split(r"(?<!\\)&", line)) for line in text.splitlines() if line.endswith(r"\\")} == {
        columns
    }
    assert "{[}1{]}" in latex_table(metrics.show(pd.DataFrame({"x": ["[1]"]})), "x"), (
        "or it would be a row's skip"
    )


def test_a_pdf_is_one_column_wide_with_its_fonts_embedded(page):
    pdf = (page.parent / "figures" / "report_success_against_cost.pdf").read_bytes()
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(3.4 * 72)
    assert b"/FontFile2" in pdf


def test_a_pdf_leaves_its_caption_to_the_paper(page):
    figure = plots.success_overall(table(*series("direct", ["success"])))
    assert "no model's result" in " ".join(figure.get_supxlabel().split())
    assert not for_print(figure).get_supxlabel()
    for suffix in ("txt", "tex"):
        assert "no model's result" in (page.parent / "figures" / f"report_success.{suffix}").read_text()
    assert r"95\%" in (page.parent / "figures" / "report_success.tex").read_text()


@pytest.mark.skipif(not find_chromium(), reason=NO_CHROMIUM)
def test_every_column_is_in_view_at_800_px(page):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        tab = browser.new_page(viewport={"width": 800, "height": 600})
        tab.goto(page.as_uri())
        edges_px = tab.eval_on_selector_all("th", "all => all.map(th => th.getBoundingClientRect().right)")
        assert {"p", "usd", "simulated (s)"} <= set(tab.locator("th").all_inner_texts())
    assert max(edges_px) <= 800


def test_nothing_runs_off_a_printed_column():
    rows = table(*series("hybrid", ["success", "drop"], suite="a_suite_with_a_long_name", gate="every 24"))
    for chart in (plots.success_against_requests, plots.success_against_cost, plots.success_by_task):
        printed = for_print(chart(rows))
        printed.draw_without_rendering()
        drawn = printed.get_tightbbox()
        assert -0.02 < drawn.x0 < drawn.x1 < 3.42
        assert printed.axes[0].get_position().width > 0.35


def test_saving_leaves_the_figure_as_it_was(tmp_path):
    figure = plots.success_by_task(table(*series("direct", ["success"]), *series("hybrid", ["drop"])))
    first, second = (plots.save(figure, tmp_path / name, "rates") for name in "ab")
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]


def test_a_folder_that_holds_something_else_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(lib.UsageError, match="other than a report"):
        lib.write_report(table(*series("direct", ["success"])), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_the_example_runs_open_and_film():
    examples = lib.load(EXAMPLES)
    assert examples["success"].notna().all()
    assert set(examples["policy"]) == {"", "single_arm", "single_arm_half"}
    row = lib.load(EXAMPLES[0]).query("condition == 'direct'").iloc[0]
    strip = lib.filmstrip(EXAMPLES[0], row.task, row.seed, "direct", frames=3)
    assert list(strip)[::2] == ["start", f"{row.simulated_s:.2f} s: reference, success"]
    assert (strip["start"] != list(strip.values())[-1]).any()


def test_a_forest_takes_a_plain_table_of_estimates():
    rows = pd.DataFrame({"name": ["mine"], "value": [2.0], "low": [1.0], "high": [3.0]})
    assert plots.forest(rows, "Mine", "mm").axes[0].get_yticklabels()[0].get_text() == "mine"
    with pytest.raises(lib.UsageError, match="no column high"):
        plots.forest(rows.drop(columns="high"), "Mine", "mm")


def test_a_report_has_each_domains_own_table(tmp_path, monkeypatch):
    monkeypatch.setattr("lib.report.writing.save", lambda *_: [Path(__file__)])  # drawing is slow
    measures = {
        "in_hand": {"at_goal": 0.0, "error_rad": 1.0, "speed_mae_rad_s": 1.0},
        "course": {"progress_m": 0.0},
        "humanoid": {"return": 0.0, "threshold": 700.0, "fell": 1.0},
        "household": {"hold": 0.0, "fell": 1.0},
    }
    rows = table(*(series("direct", ["drop"], suite=name, **own)[0] for name, own in measures.items()))
    lib.write_report(rows, tmp_path)
    for name, suite in zip(("rotation", "locomotion", "returns", "hold_check"), measures, strict=True):
        assert pd.read_csv(tmp_path / "tables" / f"report_{name}.csv")["suite"].tolist() == [suite]


def test_a_report_says_which_version_wrote_each_run_and_itself(tmp_path, monkeypatch):
    monkeypatch.setattr("lib.report.writing.save", lambda *_: [Path(__file__)])  # drawing is slow
    writers = [{"version": "0.2.0", "commit": "abc1234"}, {"version": "0.3.0", "commit": ""}]
    for name, example, added in zip(
        ("old", "new"), EXAMPLES, ({"format": 1}, {"format": 2, "written_by": writers}), strict=True
    ):
        path = shutil.copytree(example, tmp_path / name) / "run.json"
        manifest = json.loads(path.read_text())
        manifest.pop("written_by", None)
        path.write_text(json.dumps(manifest | added))
    page = lib.write_report([tmp_path / "old", tmp_path / "new"], tmp_path / "report")
    *runs, own = pd.read_csv(page.parent / "tables" / "report_versions.csv").to_numpy().tolist()
    assert runs == [["old", "0.1.0", "3bfa93d"], ["new", "0.2.0", "abc1234"], ["new", "0.3.0", "unknown"]]
    assert own[:2] == ["this report", lib.__version__]
    assert "abc1234" in page.read_text()
