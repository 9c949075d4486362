"""The ablations as keywords and columns, and a user's own aids."""

import json
import re
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import pytest

import lib
from lib.bridges.mcp.episodes import AgentEpisodes
from lib.episode.ablations import Ablations, read_ablations
from lib.episode.view import View
from lib.study.planning import Study
from lib.study.validation import read_design
from tests.ablations.test_requests import assert_sound, serve
from tests.paid import MODELS
from tests.widgets.hands import send, words


@pytest.mark.parametrize(
    ("typed", "column"),
    [
        ({"cameras": "TOP, left"}, "left,top"),
        ({"cameras": ["top", "left,right"]}, ""),
        ({"cameras": []}, "none"),
        ({"image_px": "480"}, ""),
        ({"withhold": "[History; calibration]"}, "calibration,history"),
        ({"withhold": "none"}, ""),
        ({"aids": "note, look, calculate"}, ""),
        ({"aids": "None"}, "none"),
        ({"aids": None}, ""),
        ({"aids": " "}, ""),
        ({"aids": ()}, "none"),
    ],
)
def test_any_spelling_gives_one_column(slider, typed, column):
    design = read_design({"suite": "slider", "conditions": "direct", **typed})
    assert design.identity(design.template)[next(iter(typed))] == column
    assert (design.folder.path == read_design({"suite": "slider"}).folder.path) == (not column)


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"cameras": "lft"}, "Did you mean 'left'"),
        ({"image_px": 10}, "from 64 to 1,536"),
        ({"withhold": "depth"}, "Unknown thing to withhold"),
        ({"cameras": "none", "aids": "look"}, "sends no image"),
        ({"cameras": "none", "image_px": 128}, "sends no image"),
        ({"reveal": "depth"}, "no depth"),
        ({"reveal": "object_state"}, "no object state"),
        ({"withhold": "geometry"}, "marks nothing as geometry"),
        ({"aids": [3]}, "functions of your own"),
        ({"aids": lambda: 1}, "made with def"),
        ({"suite": "course", "tasks": None, "withhold": "proprioception"}, "in terms of it"),
        (
            {"suite": "course", "tasks": None, "conditions": "hybrid", "interface": "dense_with_clip"}
            | {"aids": "none"},
            "only to `calculate`",
        ),
    ],
)
def test_what_makes_no_sense_is_refused_before_anything_is_written(lab, keywords, reason):
    with pytest.raises(lib.UsageError, match=re.escape(reason)):
        lab.run(**keywords)
    assert not lab.out.exists()


def test_an_ablated_run_pairs_with_the_plain_one_and_cannot_continue_it(lab):
    plain = lab.run(operator="reference", seeds="0-2")
    manifest = json.loads((lab.out / "run.json").read_text())
    for name in Ablations().columns():  # as an earlier release wrote it
        del manifest["configuration"][name]
    (lab.out / "run.json").write_text(json.dumps(manifest | {"format": 2}))
    with pytest.raises(lib.UsageError, match="image_px was '' and is now '128'"):
        lab.run(operator="reference", image_px=128)
    other = lab.out.with_name("ablated")
    lab.run(operator="reference", seeds="0-2", image_px=128, aids="none", out=other)
    both = pd.concat([plain.drop(columns=list(Ablations().columns())), lib.load(other / "episodes.csv")])
    (row,) = lib.metrics.paired(both).to_dict("records")
    assert {"Direct (reference)", "Direct (reference, image_px 128, aids none)"} <= set(row.values())


def test_marked_words_follow_the_view(slider):
    text = (
        "<if left top>both<else><if left or right>one</if></if> <if note>n</if><if wrist>w</if> <px>100</px>"
    )
    given = ({}, {"cameras": "left", "aids": "none", "image_px": 240}, {"cameras": "top"})
    assert [View(slider, read_ablations(each, slider)).worded(text) for each in given] == [
        "both n 100",
        "one  50",
        " n 100",
    ]


def gap(
    packet: lib.Packet, to: Annotated[list[float], "a point in m"], unit: Literal["m", "mm"] = "m"
) -> np.ndarray:
    """Return the offset from the marker to a point."""
    if len(to) != 1:
        raise ValueError("give one number")
    return (np.subtract(to, packet.observation["position"]) * (1000 if unit == "mm" else 1)).round(3)


@pytest.mark.parametrize("api", MODELS)
def test_an_own_aid_is_declared_called_and_replayed_without_its_code(lab, api):
    calls = ({"to": [0.25], "unit": "mm"}, {"to": [0.25], "unit": None}, {"to": [1, 2]}, {"to": "here"})
    requests = serve(lab, *(lib.Call("gap", each) for each in calls), api=api)
    row = lab.row(aids=["look", gap], seeds=10)
    assert (row.success, row.malformed_calls) == (True, 1)
    assert re.fullmatch(r"look,gap@\w{8}", row.aids)
    assert set(requests[0].tools["gap"]["properties"]) == {"to", "unit"}
    assert "`look` and `gap` move nothing" in requests[0].texts[0]
    assert [each.texts[-1] for each in requests[1:4]] == ["[240.0]", "[0.24]", "Error: give one number"]
    assert_sound(lab)  # these rebuild the tool from run.json, with no function


def test_a_bug_in_an_own_aid_is_not_the_models_failure(lab):
    def ratio(of: int) -> float:
        """Return one over a number."""
        return 1 / of

    serve(lab, lib.Call("ratio", {"of": 0}))
    row = lab.row(aids=ratio)
    assert (row.end, row.cause) == ("error", "your aid ratio failed: ZeroDivisionError: division by zero")


def test_an_aid_that_a_model_could_not_be_told_of_is_refused(slider):
    def unexplained(x: float): ...

    def untyped(x):
        """Do it."""

    def act():
        """Do it."""

    for function, reason in ((unexplained, "docstring"), (untyped, "annotated as"), (act, "is taken")):
        with pytest.raises(lib.UsageError, match=reason):
            read_ablations({"aids": function}, slider)


def test_an_agent_and_a_person_get_the_same_view(lab):
    study = {"suite": "slider", "tasks": "near", "conditions": "direct", "cameras": "top", "aids": gap}
    console = (panel := lib.review(**study, out=lab.out)).console
    assert list(console.cameras.images) == ["top"]
    assert [label for label, _ in console.tabs.options] == ["Act", "Finish", "Give up", "Gap", "Ask Astra"]
    console.forms.load("gap", {"to": [0.125]})
    send(console, "gap")
    assert "[0.125]" in words(panel)
    with lib.serve_agent("a script", **study, out=lab.out.with_name("agent")) as server:
        agent = AgentEpisodes(
            *Study.of_one(read_design(study | {"out": server.out, "operator": "idle"})).cases()
        )
    assert set(agent.tools) == {"start", "act", "finish", "give_up", "gap"}
    assert sum(isinstance(part, bytes) for part in agent.call("start", {})) == 1
    assert agent.call("gap", {"to": [0.125]}) == ["[0.125]"]
    for opener in (lib.review, lambda **keywords: lib.serve_agent("a script", **keywords)):
        with pytest.raises(lib.UsageError, match="history cannot be withheld"):
            opener(**study, withhold="history", out=lab.out.with_name("never"))
