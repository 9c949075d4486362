"""The shipped benchmark cannot change unless its version does."""

import lib
from lib.benchmark.pins import pins_now, read_pins

PIN_AGAIN = "Restore it, or run `python -m lib.benchmark`, which raises the benchmark's version."


def test_its_cases_tasks_and_prompts_are_those_of_its_version():
    pinned = read_pins()
    assert pins_now(int(pinned["version"][0])).to_dict("records") == pinned.to_dict("records"), PIN_AGAIN


def test_every_task_is_proven():
    cases = lib.benchmark.cases("full").itertuples()
    assert [each.task for each in cases if not lib.get_suite(each.suite).tasks[each.task].proven] == []


def test_the_small_size_covers_every_domain_and_the_full_one_adds_libero():
    small, full = lib.benchmark.cases(), lib.benchmark.cases("full")
    assert (small["domain"].nunique(), "challenge" in set(small["suite"])) == (7, True)
    assert full["task"][: len(small)].equals(small["task"])
    assert set(full["suite"][len(small) :]) == {"libero"}
