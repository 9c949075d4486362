"""Each benchmark that sums up many rows must be able to miss."""

import pandas as pd
import pytest

import lib
from bench import endurance, success


def missed(readings):
    return [each.name for each in readings if not isinstance(each, str) and each.missed]


def study(**solved):
    """Ten tasks of ten seeds. Each arm solves the last so many of its hundred cases."""
    solved = {"direct": 100, "idle": 0, "policy": 98, "hybrid": 99} | solved
    return pd.DataFrame(
        {
            "task": f"task_{case // 10}",
            "condition": "direct" if arm == "idle" else arm,
            "operator": "idle" if arm == "idle" else "reference",
            "success": case >= 100 - count,
            "branch": "",
            "steps": 100,
            "operator_steps": 30,
        }
        for arm, count in solved.items()
        for case in range(100)
    )


@pytest.mark.parametrize(
    ("solved", "names"),
    [
        ({}, []),
        ({"direct": 97}, ["reference Direct, worst task"]),
        ({"idle": 1}, ["idle"]),
        ({"policy": 96}, ["the policy alone, worst task"]),
        ({"policy": 89}, ["the policy alone", "the policy alone, worst task"]),
        ({"hybrid": 97}, ["reference Hybrid, gain on the policy"]),
    ],
)
def test_success(solved, names):
    assert missed(success.judge(study(**solved))) == names


def test_success_leaves_no_episode_out():
    table = study().assign(end="error", cause="unstable physics")
    table["success"] = table["success"].astype(object).mask(table.index == 0)
    with pytest.raises(lib.RunError, match="399 of 400"):
        list(success.judge(table))


def test_a_leak_is_not_flat():
    requests = pd.DataFrame({"input_tokens": 1e4, "usd": 0.04, "request_bytes": 1e6}, index=range(1500))
    assert not missed(endurance.judge(requests.assign(memory_bytes=5e8), 155))
    leaking = requests.assign(memory_bytes=5e8 + 50_000 * requests.index)  # one decision's images
    assert missed(endurance.judge(leaking, 155)) == ["the client's memory, over the first 155"]
