import numpy as np
import pandas as pd
import pytest

import lib
from lib import metrics
from lib.record.rows import COUNTS

CLEAN = """task,seed,condition,label,start,success,score,input_tokens,usd,spl
mug,0,direct,'=007,0012,True,100.0,11125,0.036,0.5
mug,1,direct,'=007,1e10,False,12.5,900,1.25,0.0
mug,2,direct,'=007,ab12,,,0,0.0,
"""
GERMAN = """Ergebnisse;;;
;;;
 Task ;SEED;Condition;Label;Start;Success;Score;Input Tokens;USD;SPL;
mug;0;Direct;'=007;0012;WAHR;100;11.125;0,036;0,5;
;;;;;;;;;;
mug;1;DIRECT;'=007;1e10;FALSCH;12,5;900;1,25;0;
mug;2;direct;'=007;ab12;;;0;0;;
"""
TABS = CLEAN.replace(",", "\t").replace("True", "TRUE").replace("11125", "11,125").replace("1.25", "$1.25")


def load(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "episodes.csv").write_bytes(text.encode(encoding))
    return lib.load(path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",,,", ",NA,NaN,"),
        GERMAN,
        TABS,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=,\n" + CLEAN,
    ],
)
def test_a_table_as_a_spreadsheet_saves_it_has_the_same_values(tmp_path, text):
    table = load(tmp_path, text)
    assert table.iloc[0].tolist() == ["mug", 0, "direct", "=007", "0012", True, 100, 11125, 0.036, 0.5]
    assert table.iloc[1].tolist()[4:] == ["1e10", False, 12.5, 900, 1.25, 0]
    assert table.iloc[2][["success", "score", "spl"]].isna().all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("True", "maybe"), "line 2: success is 'maybe'"),
        (CLEAN.replace("1.25", '"1,25"'), "line 3: usd is '1,25'"),
        (CLEAN.replace("1.25", "1,25"), "line 3, has 11 cells"),
        (CLEAN.replace("mug,1", "mug,1.5"), "whole number"),
        (CLEAN.replace("mug,1", "mug,"), "line 3: seed"),
        (CLEAN.replace("score", "Seed"), "seed twice"),
        (CLEAN.replace("success", "ok"), "no header"),
        ("task;seed;condition;success;usd\nmug;0;direct;1;1.234", "decimals or thousands"),
        (CLEAN.replace("mug", "café"), "not UTF-8"),
        (CLEAN.splitlines()[0], "no episodes"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_place(tmp_path, text, cause):
    with pytest.raises(lib.UsageError, match=cause):
        load(tmp_path, text, "cp1252")


def test_a_runs_own_csv_gives_the_tables_of_its_folder(slider, tmp_path):
    table = lib.run(suite="slider", tasks="near,behind", seeds="0-1", label="-1", latency=0.5, out=tmp_path)
    for metric in (metrics.success, metrics.paired, metrics.steps, metrics.cost, metrics.ends):
        pd.testing.assert_frame_equal(metric(lib.load(tmp_path / "episodes.csv")), metric(table))


def test_settings_that_look_like_the_same_number_stay_apart(tmp_path):
    rows = load(tmp_path, "task,seed,condition,policy,success\nmug,0,policy,1.1,1\nmug,1,policy,1.10,0\n")
    assert metrics.success(rows)["rate"].tolist() == [1, 0]


def test_a_runs_own_file_loads_even_if_an_episode_had_one_proposal(slider, tmp_path):
    table = lib.run(suite="slider", tasks="near", max_decisions=1, out=tmp_path)
    counts = list(COUNTS)
    pd.testing.assert_frame_equal(lib.load(tmp_path / "episodes.csv")[counts], table[counts])


def test_a_number_is_read_to_its_last_digit(tmp_path):
    scores = np.random.default_rng(0).uniform(0, 100, 200).tolist()
    rows = [f"single_arm,a,{seed},direct,out_of_steps,FALSE,{score!r}" for seed, score in enumerate(scores)]
    (path := tmp_path / "table.csv").write_text(
        "\n".join(["suite,task,seed,condition,end,success,score", *rows])
    )
    assert lib.load(path)["score"].tolist() == scores
