"""What a researcher first does with a suite, a paid run included, on two decisions of one task."""

import json

import pytest

import lib
from lib import metrics
from tests.widgets.hands import send

SUITES = ("bimanual", "kitchen", "dexterous", "hanoi", "in_hand", "course", "humanoid", "household")
# This one ships no policy to review.
DIRECT_ONLY = [("challenge", "direct", "end_effector")]


def first_study(name, condition, interface):
    task = lib.tasks(name)[0]
    return {"suite": name, "tasks": task, "conditions": condition, "interface": interface, "max_decisions": 2}


def ways_to_operate():
    for name in SUITES:
        for condition, interfaces in lib.get_suite(name).interfaces.items():
            yield from ((name, condition, each.name) for each in interfaces)


@pytest.mark.parametrize(("name", "condition", "interface"), [*ways_to_operate(), *DIRECT_ONLY])
def test_a_paid_run_and_all_that_follows_it(lab, tmp_path, name, condition, interface):
    study = first_study(name, condition, interface)
    lab.serve(keep_bodies=True)
    assert lib.estimate(**lab.keywords | study).decisions == 2
    table = lab.run(**study)
    (row,) = table.itertuples()
    assert (row.cause, row.decisions, row.refusals, row.malformed_calls) == ("", 2, 0, 0)
    assert row.usd == pytest.approx(sum(each.usd for each in lab.server.log))
    assert lib.preview(**lab.keywords | study).body["input"] == lab.bodies[0]["input"]
    assert lib.audit(lab.out)["finding"].item() == ""
    assert lib.verify(lab.out)["mismatch"].item() == ""
    assert metrics.success(lib.load(lab.out / "episodes.csv")).equals(metrics.success(table))
    if row.policy:
        assert len(lib.takeovers(lab.out, rollouts=1, progress=False)) == row.takeovers

    dataset = lib.export_lerobot(lab.out, failures=True, cameras=[], progress=False)
    assert json.loads((dataset / "meta" / "info.json").read_text())["total_frames"] == row.steps

    viewer = lib.view(lab.out)
    viewer.panes.on.click()
    assert "Decision 1" in viewer.left.words.value
    assert not viewer.problem.value

    review = lib.review(**study, out=tmp_path / "review")
    for _, tool in review.console.tabs.options:
        review.console.tabs.value = tool
        assert not review.problem.value
    send(review.console, "act", **({"intent": "misaligned"} if row.policy else {}))
    assert review.console.session.row["decisions"] == 1, review.console.told.value
