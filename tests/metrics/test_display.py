import pandas as pd

from lib import metrics
from tests.metrics.synthetic import episode, series, study, table


def test_a_success_table_reads_as_words_and_percentages():
    rows = table(*series("direct", ["success"] * 6 + ["drop"] * 2 + ["error"] * 2, proven=False))
    shown = metrics.show(metrics.success(rows, by="task"))
    for text in (repr(shown), shown._repr_html_()):
        for words in ("8 of 10 scored", "34.9% to 96.8%", "60.0% to 80.0%", "mug_upright ‡", "Scripted runs"):
            assert words in text


def test_text_from_users_and_models_stays_text():
    markup = "<b>bold</b>"
    rows = table(episode(task=markup, operator=markup, proven=False, cause=markup))
    for frame in (rows, metrics.success(rows, by="task"), pd.DataFrame({markup: [1]}, index=[markup])):
        page = metrics.show(frame)._repr_html_()
        assert "<b>" not in page
        assert "&lt;b&gt;bold" in page


def test_any_table_is_shown_in_full():
    rows = study(3).assign(cause="why " * 40)
    page = metrics.show(rows)._repr_html_()
    assert page.count(("why " * 40).strip()) == len(rows)
    assert "Direct (reference)" in repr(
        metrics.show(metrics.success(rows).set_index("configuration")[["rate"]])
    )


def test_a_given_caption_replaces_the_tables_own():
    frame = pd.DataFrame({"steps": [3]})
    frame.attrs["caption"] = "Its own."
    assert metrics.show(frame).caption == "Its own."
    assert metrics.show(frame, "Given.").caption == "Given."


def test_the_cost_of_a_script_has_no_columns_of_tokens():
    free = {"requests": 0, "input_tokens": 0, "output_tokens": 0}
    assert "tokens" not in repr(metrics.show(metrics.cost(table(episode(**free)))).cells.columns)
    paid = metrics.cost(table(episode(**free | {"requests": 1, "input_tokens": 9})))
    assert {"input tokens", "output tokens"} <= set(metrics.show(paid).cells)
