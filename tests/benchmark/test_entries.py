"""Running, verifying and comparing entries, on a benchmark of three cases of the slider."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

import lib
from lib import benchmark, suites
from lib.benchmark import pins, running
from lib.benchmark.parts import Part
from lib.bridges.mcp import serving
from tests.bridges.test_agent import START, connected, play, text

PARTS = (Part("one", "slider", ("near", "far"), 60), Part("two", "other", ("near",), 9))
GIVE_UP = ("give_up", {"reason": "enough"})


@pytest.fixture(autouse=True)
def tiny(lab, slider, tmp_path, monkeypatch):
    other = replace(slider, name="other", tasks=dict(slider.tasks), cameras=slider.cameras[:2])
    monkeypatch.setitem(suites._added, "other", other)
    monkeypatch.setattr(pins, "PINS_FILE", tmp_path / "pins.csv")
    for module in (pins, running):
        monkeypatch.setattr(module, "PARTS", PARTS)
    pins.pins_now(1).to_csv(pins.PINS_FILE, index=False)


@pytest.fixture
def enter(tmp_path):
    def enter(operator="reference", **keywords):
        result = benchmark.run(operator=operator, out=tmp_path / operator, progress=False, **keywords)
        return result.attrs["result"]

    return enter


def change_task(monkeypatch):
    tasks = lib.get_suite("other").tasks
    monkeypatch.setitem(tasks, "near", replace(tasks["near"], version=2))


def edit(path, change, **options):
    change(pd.read_csv(path, dtype=str, keep_default_na=False)).to_csv(path, index=False, **options)


def test_a_model_is_stopped_by_the_cap_and_continues_without_paying_twice(lab, capsys):
    server = lab.serve()
    paid = {name: lab.keywords[name] for name in ("operator", "out", "base_url", "api_key_env", "progress")}
    assert benchmark.estimate(suites="other").episodes == 1
    first = benchmark.run(**paid, suites="other")
    assert first["success"].isna().tolist() == [True, True, False]
    assert "1 of 3 cases solved. It is incomplete, with no outcome for 2 in slider" in capsys.readouterr().out
    assert benchmark.run(**paid, max_usd=server.usd)["end"].tolist() == ["over_budget"] * 2 + ["success"]
    assert set(lib.load(first.attrs["result"])["model"]) == {"test-server"}
    with pytest.raises(lib.UsageError, match="effort was 'xhigh'"):
        benchmark.run(**paid, suites="slider", effort="low")
    whole = benchmark.run(**paid)
    assert whole["success"].notna().all()
    assert (whole["requests"].sum(), whole["usd"].sum()) == (len(server.log), pytest.approx(server.usd))
    assert benchmark.verify(whole.attrs["result"])["mismatch"].tolist() == [""] * 3


def test_an_agent_plays_several_suites_from_one_server_and_finishes_later(tmp_path, monkeypatch):
    def agent(*calls):
        def wait(server):
            with server:
                tools = connected(server, lambda session: session.list_tools()).tools
                seen.append(({each.name: each for each in tools}, play(server, *calls)))
            if len(calls) < 4:
                raise KeyboardInterrupt

        monkeypatch.setattr(serving.AgentServer, "wait", wait)

    seen, entry = [], {"agent": "a script", "out": tmp_path / "agent"}
    agent(START, GIVE_UP)
    with pytest.raises(KeyboardInterrupt):
        benchmark.run(**entry, suites="other")
    checked = benchmark.verify(tmp_path / "agent" / "result_small.csv")
    assert checked["verified"].tolist() == [pd.NA, pd.NA, True]
    with pytest.raises(lib.UsageError, match="operator was 'agent: a script'"):
        benchmark.run(**entry | {"agent": "another"}, suites="slider")
    agent(START, GIVE_UP, START, GIVE_UP)
    assert benchmark.run(**entry)["end"].tolist() == ["gave_up"] * 3
    tools, answers = seen[1]
    assert "last one" in text(answers[-1])
    assert [len(each["enum"]) for each in tools["look"].input_schema["properties"]["camera"]["anyOf"]] == [
        3,
        2,
    ]


def test_two_agents_can_hold_different_cells_of_a_sweep_but_not_the_same(tmp_path):
    def serve(suite):
        return lib.serve_agent(
            "a", vary={"suite": [suite]}, tasks="near", conditions="direct", out=tmp_path / "a"
        )

    with serve("slider"), serve("other"), pytest.raises(lib.UsageError, match="Another run is writing"):
        serve("other")
    assert lib.load(tmp_path / "a")["suite"].tolist() == ["other", "slider"]


def test_a_result_verifies_as_a_spreadsheet_saves_it_and_a_false_claim_does_not(enter, tmp_path):
    path = shutil.copy(enter("idle"), tmp_path / "sent.csv")
    edit(path, lambda rows: rows[::-1].replace({"True": "TRUE", "False": "FALSE"}), sep=";")
    assert benchmark.verify(path, tmp_path / "idle")["verified"].all()
    with pytest.raises(lib.UsageError, match="Give `out`"):
        benchmark.verify(path)
    edit(path := enter("idle"), lambda rows: rows.assign(success=["False", "True", ""]))
    assert benchmark.verify(path)["verified"].tolist() == [True, False, False]


@pytest.mark.parametrize("kind", ["end", "stop"])
def test_a_success_that_is_written_into_a_journal_does_not_replay(enter, tmp_path, kind):
    enter("idle")
    (journal,) = tmp_path.glob("idle/cells/*other*/episodes/*.jsonl")
    *lines, last = journal.read_text().splitlines()
    forged = {"event": kind, "row": json.loads(last)["row"] | {"success": True, "end": "success"}}
    journal.write_text("\n".join([*lines, json.dumps(forged), ""]))
    assert benchmark.verify(enter("idle", suites="slider"))["verified"].tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[1:], "has 0 rows for slider near"),
        (lambda rows: pd.concat([rows, rows[:1]]), "has 2 rows for slider near"),
        (lambda rows: rows.assign(prompt_hash="mine"), "its prompt_hash is 'mine'"),
        (lambda rows: rows.assign(task_id="mine"), "its task_id is 'mine'"),
        (lambda rows: rows.assign(reveal="object_state"), "its reveal is"),
        (lambda rows: rows.drop(columns="benchmark"), "not one result of the benchmark"),
    ],
)
def test_a_result_with_other_cases_or_settings_is_refused(enter, tmp_path, change, message):
    edit(path := shutil.copy(whole := enter(suites="other"), tmp_path / "reference" / "sent.csv"), change)
    for check in (benchmark.verify, lambda path: benchmark.compare([whole, path])):
        with pytest.raises(lib.UsageError, match=message):
            check(path)


def test_a_second_attempt_in_the_folder_is_refused(enter, tmp_path):
    path = enter(suites="other")
    (cell,) = tmp_path.glob("reference/cells/*")
    lib.run(**PARTS[1].keywords(), moves="sequence", repeats=2, out=cell, progress=False)
    for call in (enter, lambda: benchmark.verify(path)):
        with pytest.raises(lib.UsageError, match="does not belong in an entry"):
            call()


def test_results_are_paired_over_all_suites_and_an_unplayed_case_stays_in_the_bounds(enter):
    (row,) = benchmark.compare([enter("idle"), enter(suites="other")]).itertuples()
    assert (row.a, row.b) == ("Direct (idle)", "Direct (reference)")
    assert (row.pairs, row.only_b, row.unscored, row.unmatched) == (1, 1, 2, 0)
    assert (row.difference_min, row.difference_max) == pytest.approx((-1, -1 / 3))


def test_a_changed_task_needs_a_new_version_whose_results_are_kept_apart(enter, tmp_path, monkeypatch):
    old = enter(suites="other")
    assert "still version 1" in pins.pin_again()
    change_task(monkeypatch)
    with pytest.raises(lib.UsageError, match="other near is not as the benchmark pins it: its task_id"):
        enter("idle")
    assert not (tmp_path / "idle").exists()
    assert pins.pin_again() == "Pinned version 2. Changed: other near."
    with pytest.raises(lib.UsageError, match="of small v1 and small v2"):
        benchmark.compare([old, enter("idle", suites="other")])
    with pytest.raises(lib.UsageError, match=f"small v1.*use version {lib.__version__}"):
        benchmark.verify(old)


@pytest.mark.parametrize("keyword", [{"seeds": 1}, {"repeats": 2}, {"reveal": "depth"}, {"suite": "slider"}])
def test_a_keyword_that_would_change_the_cases_is_refused(enter, keyword):
    with pytest.raises(lib.UsageError, match=f"The benchmark fixes {next(iter(keyword))}"):
        enter(**keyword)
