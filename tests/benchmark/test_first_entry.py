"""The entry that is shipped in data/examples."""

from pathlib import Path

import lib

ENTRY = Path(__file__).parents[2] / "data/examples/benchmark_model_played"


def test_every_case_verifies():
    checked = lib.benchmark.verify(ENTRY / "result_small.csv")
    assert checked["mismatch"].tolist() == [""] * 20


def test_a_cube_that_rides_in_its_cup_is_not_said_to_be_pushed():
    (cell,) = ENTRY.glob("cells/suite=challenge*")
    events = lib.events(cell, progress=False)
    assert set(events.loc[events["event"] == "pushed", "task"]) == {"push_onto_outline"}
