from dataclasses import replace

import pytest

import lib
from lib.astra.messages import ToolResults
from lib.episode import packets, sending, senses


def test_an_honest_run_is_clean_through_aids_refusals_and_cuts(lab):
    aids = (
        lib.Call("look", {"camera": "top", "u": 5, "v": 5}),
        lib.Call("calculate", {"code": "1 + 1"}),
        "Some prose.",
        lib.Call("note", {"text": "mind the gap"}),
    )
    lab.serve(lab.script(*aids))
    lab.run(tasks="cue", conditions="direct,hybrid,policy", max_decisions=25, in_flight=1)
    assert any(0 < event.keep <= 2 for event in lab.events("request")), "the history was cut"
    assert lib.audit(lab.out)[["clean", "finding"]].to_numpy().tolist() == [[True, ""]] * 3


def leak_in_the_scene(patch):
    honest = sending.scene_text
    patch.setattr(sending, "scene_text", lambda packet: honest(packet) + " goal 0.15")


def leak_in_the_changes(patch):
    honest = sending.changes_text
    patch.setattr(sending, "changes_text", lambda *given: honest(*given) + " goal 0.15")


def leak_in_a_caption(patch):
    patch.setattr(sending, "_caption", lambda new, same: "Images: none. Unchanged: goal 0.15.")


def leak_in_a_permitted_field(patch):
    patch.setattr(senses, "permitted_observation", lambda suite, world: {"position": [world.x, world.goal]})


def leak_in_a_result(patch):
    honest = ToolResults.__init__

    def leaky(message, results):
        honest(message, tuple((call, f"{result} goal 0.15") for call, result in results))

    patch.setattr(ToolResults, "__init__", leaky)


def leak_in_the_briefing(patch):
    honest = packets.brief
    patch.setattr(packets, "brief", lambda *given: replace(honest(*given), task="The goal is at 0.15."))


@pytest.mark.parametrize(
    "plant",
    [
        leak_in_the_scene,
        leak_in_the_changes,
        leak_in_a_caption,
        leak_in_a_permitted_field,
        leak_in_a_result,
        leak_in_the_briefing,
    ],
)
def test_a_planted_leak_is_caught_and_quoted(lab, plant):
    lab.serve(lambda request: lib.Call("act", {"reason": "", "position": None, "steps": 1}))
    with pytest.MonkeyPatch.context() as patch:
        plant(patch)
        lab.run(max_decisions=2)
    (row,) = lib.audit(lab.out).itertuples()
    assert not row.clean
    assert "0.15" in row.finding


def test_an_image_from_no_permitted_camera_is_caught(lab):
    lab.serve()
    lab.run()
    (path,) = (lab.out / "episodes").iterdir()
    path.write_text(path.read_text().replace('"name":"top"', '"name":"depth"'))
    assert "no permitted camera" in lib.audit(lab.out)["finding"].item()


def test_direct_that_used_the_policy_is_caught(lab):
    lab.serve()
    lab.run(conditions="hybrid")
    (path,) = (lab.out / "episodes").iterdir()
    path.write_text(path.read_text().replace('"condition":"hybrid"', '"condition":"direct"'))
    assert "Direct made use of the policy" in lib.audit(lab.out)["finding"].item()


def test_the_reference_is_never_called_clean(slider, tmp_path):
    lib.run(suite="slider", tasks="near", conditions="direct", out=tmp_path)
    assert "hidden truth" in lib.audit(tmp_path)["finding"].item()
