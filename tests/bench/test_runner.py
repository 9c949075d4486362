import importlib
import sys
from types import SimpleNamespace

import pytest

from bench.__main__ import BENCHMARKS, main
from bench.reading import Reading


@pytest.fixture
def add(monkeypatch):
    def add(name, measure):
        monkeypatch.setitem(sys.modules, f"fake_{name}", SimpleNamespace(__doc__="A fake.", measure=measure))
        monkeypatch.setitem(BENCHMARKS, name, f"fake_{name}")

    return add


@pytest.mark.parametrize(
    ("value", "target", "missed"),
    [
        (5, ("<=", 5), False),
        (5, ("<", 5), True),
        (4.999, (">=", 5), True),  # though it prints as 5
        (float("nan"), ("<=", 5), True),
        (float("nan"), (">=", 5), True),
    ],
)
def test_a_reading_is_judged_unrounded(value, target, missed):
    reading = Reading("size", value, "{:.0f} KB", target)
    assert reading.missed == missed
    assert str(reading).endswith(f"{'MISS' if missed else 'pass'}  target {target[0]} 5 KB")


def test_a_missed_aim_is_shown_and_fails_nothing():
    reading = Reading("speed", 1, "{}x", aim=(">=", 2))
    assert "MISS  aim" in str(reading)
    assert not reading.missed


@pytest.mark.parametrize("module", BENCHMARKS.values())
def test_every_benchmark_in_the_table_can_be_run(module):
    imported = importlib.import_module(module)
    assert imported.__doc__
    assert callable(imported.measure)


def test_a_miss_or_a_crash_fails_the_run_after_the_rest_has_run(add, capsys):
    folders = []
    add("good", lambda scratch: folders.append(scratch) or ["text", Reading("size", 1, "{}", ("<", 2))])
    add("slow", lambda _: [Reading("size", 3, "{}", ("<", 2))])
    add("broken", lambda _: 1 / 0)
    assert main(["good"]) == 0
    assert main(["broken", "slow", "good"]) == 1
    assert capsys.readouterr().out.endswith("did not finish: broken, slow.\n")
    assert [folder.exists() for folder in folders] == [False, False]


def test_an_unknown_name_is_refused_before_anything_runs(add, capsys):
    add("first", lambda _: pytest.fail("it ran"))
    with pytest.raises(SystemExit):
        main(["first", "costs"])
    assert "no benchmark is called 'costs'" in capsys.readouterr().err
