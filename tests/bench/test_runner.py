import importlib
import os
import re
from pathlib import Path

import pytest

import bench
from bench.__main__ import ALONE, BENCHMARKS, main
from bench.peers import DETR, MAY_INSTALL, ROBOSUITE, NotInstalled
from bench.reading import Reading


@pytest.fixture
def add(monkeypatch, tmp_path):
    """Add a benchmark whose `measure` has these lines."""
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(Path(bench.__file__).parents[1])]))
    monkeypatch.delenv(MAY_INSTALL, raising=False)

    def add(name, *lines):
        head = '"A fake."\nfrom bench.peers import *\nfrom bench.reading import *\ndef measure(scratch):'
        (tmp_path / f"fake_{name}.py").write_text("\n    ".join([head, *lines]))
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


def test_repeated_runs_are_judged_by_their_median_and_shown_with_their_range():
    reading = Reading.of_runs("speed", [30, 9, 11], "{:.0f}x", (">=", 12))
    assert reading.missed
    assert str(reading).endswith("11x  MISS  target >= 12x; median of 3, from 9x to 30x")


def test_a_miss_or_a_crash_fails_the_run_after_the_rest_has_run(add, capfd):
    add("good", "yield f'in {scratch}'", "yield Reading('size', 1, '{}', ('<', 2))")
    add("slow", "yield Reading('size', 3, '{}', ('<', 2))")
    add("broken", "yield 1 / 0")
    assert main(["broken", "slow", "good"]) == 1
    printed = capfd.readouterr().out
    assert printed.endswith("did not finish: broken, slow.\n")
    assert not Path(re.search(r"  in (.+)", printed)[1]).exists()


def test_two_benchmarks_run_at_once_and_each_prints_in_one_piece(add, capfd, tmp_path):
    for own, other in ("ab", "ba"):
        add(
            own,
            f"import pathlib, time; folder = pathlib.Path({str(tmp_path)!r})",
            f"yield '{own} begins'",
            f"(folder / '{own}').touch()",
            f"met = any((folder / '{other}').exists() or time.sleep(0.05) for _ in range(1200))",
            f"yield f'{own} met the other: {{met}}'",
        )
    assert main(["a", "b"]) == 0
    printed = capfd.readouterr().out
    assert all(f"  {name} begins\n  {name} met the other: True\n" in printed for name in "ab")


def test_a_timed_benchmark_ends_before_any_other_begins(add, capfd, monkeypatch, tmp_path):
    add("timed", f"import time; time.sleep(0.5); yield open({str(tmp_path / 'ended')!r}, 'w').name")
    add("other", f"import os; yield str(os.path.exists({str(tmp_path / 'ended')!r}))")
    monkeypatch.setitem(ALONE, "timed", BENCHMARKS["timed"])
    assert main(["other", "timed"]) == 0
    assert "  True\n" in capfd.readouterr().out


def test_the_survey_runs_only_if_it_is_named(monkeypatch):
    ran = []
    monkeypatch.setattr("bench.__main__.run", lambda name, *_, **__: ran.append(name) or 0)
    main([])
    assert set(BENCHMARKS) - set(ran) == {"survey"}
    main(["survey"])
    assert sorted(ran) == sorted(BENCHMARKS)


def test_a_large_install_waits_for_leave_and_hides_no_miss(add, capfd):
    add("large", "require_leave_to_install('a peer', '2 GB')", "yield 'installed'")
    add("slow", "yield Reading('size', 3, '{}', ('<', 2))", "require_leave_to_install('a peer', '2 GB')")
    assert main(["large"]) == 0
    printed = capfd.readouterr().out
    assert ("installed" in printed, "for want of --install: large." in printed) == (False, True)
    assert main(["large", "--install"]) == 0
    assert "installed" in capfd.readouterr().out
    assert main(["slow"]) == 1


def test_a_large_peer_is_not_installed_unasked(monkeypatch, tmp_path):
    monkeypatch.delenv(MAY_INSTALL, raising=False)
    monkeypatch.setattr("bench.peers.user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr("bench.peers._output", lambda _: pytest.fail("it installs"))
    for peer in (DETR, ROBOSUITE):
        with pytest.raises(NotInstalled, match="GB"):
            peer.install()


def test_an_unknown_name_is_refused_before_anything_runs(add, capfd):
    add("first", "yield 'it ran'")
    with pytest.raises(SystemExit):
        main(["first", "costs"])
    printed = capfd.readouterr()
    assert "no benchmark is called 'costs'" in printed.err
    assert not printed.out
