import numpy as np
import pandas as pd
import pytest

import lib
from lib.core import typed
from lib.core.policy import PolicySpec
from lib.sim import render
from lib.study.validation import read_design


@pytest.mark.parametrize(
    ("value", "seeds"),
    [
        (3, (3,)),
        ("3", (3,)),
        (3.0, (3,)),
        ("[1, 2]", (1, 2)),
        ("2,1,2,", (2, 1)),
        ("1 2; 3", (1, 2, 3)),
        ("0-2, 7", (0, 1, 2, 7)),
        ("0 - 2", (0, 1, 2)),
        ("range(3)", (0, 1, 2)),
        ("range(1, 3)", (1, 2)),
        (range(2), (0, 1)),
        (np.arange(2), (0, 1)),
    ],
)
def test_seeds_as_people_type_them(value, seeds):
    assert typed.seeds(value) == seeds


@pytest.mark.parametrize(
    "tasks", ["near,far", "Near, FAR", '["near", "far"]', "[near, far]", ("near", "far", "near")]
)
def test_names_as_people_type_them(slider, tasks):
    design = read_design({"suite": "Slider", "tasks": tasks, "operator": "Reference", "conditions": "None"})
    assert [task.name for task in design.tasks] == ["near", "far"]
    assert (design.operator, design.conditions) == ("reference", ("direct", "hybrid", "policy"))


class Blind:
    spec = PolicySpec("blind", "1", ("depth",), "position", 25, 1)

    def propose(self, observation, instruction): ...


class Own:
    def answer(self, packet): ...


class Impostor:
    name = "Human"

    def answer(self, packet): ...


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"suite": "single_am"}, "Did you mean 'single_arm'"),
        ({"tasks": "neer"}, "Did you mean 'near'"),
        ({"tasks": []}, "tasks is empty"),
        ({"conditions": "hybird"}, "Did you mean 'hybrid'"),
        ({"seed": 1}, "Did you mean 'seeds'"),
        ({"Seeds": 1}, "Did you mean 'seeds'"),
        ({"seeds": -1}, "a seed must be"),
        ({"seeds": 1.5}, "a seed must be"),
        ({"seeds": True}, "a seed must be"),
        ({"seeds": "5-1"}, "backwards"),
        ({"seeds": range(10**9)}, "at most 100,000 seeds"),
        ({"seeds": "0-99999"}, "1,200,000 episodes"),
        ({"seeds": 1_000_000}, "trained on seeds"),
        ({"operator": "astra"}, "Choose from: reference, model, idle"),
        ({"operator": object()}, "answer"),
        ({"operator": Impostor()}, "another `name`"),
        ({"operator": "model"}, "set OPENAI_API_KEY"),
        ({"operator": "model", "model": "gpt-6-astr"}, "No price"),
        ({"operator": "model", "effort": "minimal"}, "Unknown effort"),
        ({"policy": Blind()}, "no policy input 'depth'"),
        ({"interface": "joints"}, "Unknown interface"),
        ({"max_usd": "nan"}, "max_usd must be"),
        ({"max_usd": "2,50"}, "point for decimals"),
        ({"max_decisions": 0}, "max_decisions must be"),
        ({"workers": 0}, "workers must be"),
        ({"latency": "slow"}, "latency"),
        ({"model": ["gpt-6-astra", "gpt-6.2-astra"]}, "model takes one name"),
        ({"label": ("a", "b")}, "label takes one name"),
        ({"out": ["a", "b"]}, "out takes one path"),
        ({"operator": Own(), "max_usd": 25}, "max_usd applies only to operator='model'"),
        ({"operator": Own(), "effort": "low"}, "effort applies only"),
        ({"prompt": "no such file"}, "prompt must name a text file"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(slider, tmp_path, keywords, message):
    with pytest.raises(lib.UsageError, match=message):
        lib.run(**{"suite": "slider", "out": tmp_path / "run"} | keywords)
    assert not (tmp_path / "run").exists()


def test_only_an_operator_that_looks_needs_a_renderer(slider, tmp_path, monkeypatch):
    def fail():
        raise lib.UsageError("no OpenGL")

    monkeypatch.setattr(render, "check_rendering", fail)
    with pytest.raises(lib.UsageError, match="no OpenGL"):
        lib.run(suite="slider", operator="model", base_url="http://127.0.0.1:1/v1", out=tmp_path)
    assert lib.run(suite="slider", tasks="near", out=tmp_path).success.all()


def test_a_prompt_file_replaces_the_rules_however_it_was_saved(slider, tmp_path):
    (tmp_path / "plain.md").write_bytes(b"Spend under $5.\n$fields\n")
    (tmp_path / "windows.md").write_bytes(b"\xef\xbb\xbfSpend under $5.\r\n$fields\r\n\r\n")
    plain, windows, shipped = (
        read_design({"suite": "slider", "prompt": name and tmp_path / name})
        for name in ("plain.md", "windows.md", None)
    )
    assert plain.template.rules == "Spend under $5.\n- position: [x] in m"
    assert plain.configuration() == windows.configuration() != shipped.configuration()


def test_tables_never_pool_across_decision_limits(slider, tmp_path):
    study = {"suite": "slider", "tasks": "near", "conditions": "direct", "latency": 1}
    lib.run(**study, seeds=0, max_decisions=1, out=tmp_path / "short")
    table = lib.run(**study, seeds=1, out=tmp_path / "whole")
    result = lib.metrics.success(pd.concat([table, pd.read_csv(tmp_path / "short" / "episodes.csv")]))
    assert dict(zip(result.configuration, result.rate, strict=True)) == {
        "Direct (reference)": 1,
        "Direct (reference, max_decisions 1)": 0,
    }


def test_a_folder_may_be_named_by_a_number(slider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert read_design({"suite": "slider", "out": 2027}).folder.path == tmp_path / "2027"


def test_a_label_is_the_same_whatever_was_pasted_into_it(slider):
    labels = ["caf\u00e9 run", "cafe\u0301\u00a0run", " caf\u00e9\u200b  run\n"]
    designs = [read_design({"suite": "slider", "label": label}) for label in labels]
    assert len({design.folder.path for design in designs}) == 1
    assert designs[1].configuration()["label"] == labels[0]


def test_a_notebook_with_an_operator_object_passes_on_only_the_model_keywords_that_were_changed():
    notebook = {"operator": Own(), "effort": "xhigh", "max_usd": 5, "seeds": 0}
    assert set(lib.parameters(notebook)) == {"operator", "max_usd", "seeds"}
