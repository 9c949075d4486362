"""What each ablation puts on the wire, on the slider suite, over every protocol."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import lib
from lib.astra.conversation import Conversation
from lib.episode.pictures import PREFIX_COLOUR
from tests import slider as slider_module
from tests.paid import MODELS


def act(x, reason="nearer"):
    return lib.Call("act", {"reason": reason, "position": [x], "steps": 5})


def serve(lab, *answers, api=None):
    """Serve these answers and then the reference's, and return the list that collects the requests."""
    requests, answer = [], lab.script(*answers)
    lab.serve(lambda request: requests.append(request) or answer(request), api=api)
    return requests


def sizes(request):
    return [Image.open(io.BytesIO(each)).size for each in request.images]


def assert_sound(lab):
    assert lib.verify(lab.out)["mismatch"].tolist() == [""]
    assert lib.audit(lab.out)["finding"].tolist() == [""]


@pytest.fixture
def senses(monkeypatch):
    """Let the slider's position be withheld."""
    suite = replace(slider_module.SUITE, withholdable={"proprioception": ("position",)})
    monkeypatch.setattr(slider_module, "SUITE", suite)


@pytest.mark.parametrize("api", MODELS)
def test_without_history_a_request_holds_only_its_own_decision(lab, api):
    requests = serve(lab, lib.Call("calculate", {"code": "4321 + 1"}), act(0.04, "my secret plan"), api=api)
    assert lab.row(withhold="history").success
    assert "4322" in requests[1].texts
    for request in requests[2:]:
        assert not any(
            word in str(request.texts) for word in ("4322", "secret", "Done.", '"step":0', "digest")
        )
        assert (len(request.texts), len(request.images)) == (len(requests[0].texts), 3)
    assert "note" not in requests[0].tools
    assert_sound(lab)


def test_the_audit_catches_history_that_was_to_be_withheld(lab):
    lab.serve()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Conversation, "_is_due_for_cut", lambda *_: False)
        lab.run(withhold="history")
    assert not lib.audit(lab.out)["clean"].item()


def test_without_history_code_keeps_nothing_and_prints_to_no_later_decision(lab):
    moved = lib.Call("act", {"reason": "", "code": "kept = 777\nprint(888)\ncommand([0.01], 1)"})
    requests = serve(lab, moved, lib.Call("calculate", {"code": "kept"}))
    lab.run(withhold="history", moves="sequence")
    assert "NameError" in requests[2].texts[-1]
    assert not any(number in str(request.texts) for request in requests for number in ("777", "888"))
    assert "frames" not in requests[0].tools["act"]["properties"]


def test_a_note_that_is_asked_for_is_the_only_history(lab):
    requests = serve(lab, lib.Call("note", {"text": "go right"}), act(0.04, "my secret plan"))
    lab.run(withhold="history", aids="note")
    assert "Your note:\ngo right" in requests[-1].texts
    assert "secret" not in str(requests[-1].texts)
    assert_sound(lab)


@pytest.mark.parametrize("api", MODELS)
def test_cameras_image_size_and_no_aids(lab, api):
    requests = serve(lab, api=api)
    row = lab.row(cameras="Top", image_px="240", aids="none", moves="sequence")
    assert (row.success, row.cameras, row.image_px, row.aids) == (True, "top", "240", "none")
    first, whole = requests[0], json.dumps(requests[0].body)
    assert sizes(first) == [(240, 135)]
    assert set(first.tools) == {"act", "finish", "give_up"}
    assert not any(word in whole for word in ("calculate", "`code`", '"code"', "`look`", "note", '"left"'))
    assert '"top":{"position":[0,-1,0],"f":150,' in first.texts[1]  # with no code to read it, it is listed
    assert_sound(lab)


def test_with_no_camera_there_is_no_image_and_no_word_of_one(lab):
    requests = serve(lab)
    assert lab.row(cameras="none").success
    assert not any(request.images for request in requests)
    assert not any(word in json.dumps(requests[0].body).casefold() for word in ("image", "camera", "pixel"))


@pytest.mark.parametrize("image_px", [200, 480, 700])
def test_calibration_and_the_close_look_follow_the_image_size(lab, image_px):
    code = lib.Call("calculate", {"code": "project('left', [0.05, 0, 0])[0]"})
    look = lib.Call("look", {"camera": "left", "u": 0.53 * image_px, "v": 50})
    requests = serve(lab, code, look)
    lab.run(seeds=50, image_px=image_px, max_decisions=1)

    def marker_u(image):  # the left edge of the red stripe
        pixels = np.asarray(Image.open(io.BytesIO(image)), int)
        return np.flatnonzero(pixels[10, :, 0] - pixels[10, :, 1] > 128)[0]

    u = float(requests[1].texts[-1])
    assert marker_u(requests[0].images[0]) == pytest.approx(u, abs=1)
    left = int(requests[2].texts[-2].partition("is pixel (")[2].split()[0])
    assert left + marker_u(requests[2].images[-1]) / 3 == pytest.approx(u, abs=1)


def test_without_calibration_no_path_is_drawn_and_code_cannot_project(lab):
    def has_path(image):
        return (np.abs(np.asarray(Image.open(io.BytesIO(image)), int) - PREFIX_COLOUR).sum(-1) < 200).any()

    plain = lib.preview(**lab.keywords | {"conditions": "hybrid"})
    assert all(has_path(part) for part in plain.parts if isinstance(part, bytes))
    calls = (lib.Call("calculate", {"code": code}) for code in ("project('left', [0, 0, 0])", "cameras"))
    requests = serve(lab, *calls)
    lab.run(conditions="hybrid", moves="sequence", withhold="calibration")
    assert not any(map(has_path, requests[0].images))
    assert all("NameError" in request.texts[-1] for request in requests[1:3])
    assert not any(word in json.dumps(requests[0].body) for word in ("magenta", "project(", "forward"))


@pytest.mark.parametrize("api", MODELS)
def test_without_proprioception_no_refusal_proposal_or_variable_has_the_position(lab, senses, api):
    far = lib.Call("act", {"execution": "ok", "intent": "misaligned", **act(1).arguments})
    requests = serve(lab, far, lib.Call("calculate", {"code": "observation, proposal"}), api=api)
    assert lab.row(seeds=73, conditions="hybrid", withhold="proprioception", gate="every 1").success
    assert "Refused: the target is ? m away" in requests[1].texts
    assert '"proposal":{"marker":[[1,0,0,0,1,0,0,0,1],[3,0.002,' in requests[0].texts[-1]
    everything = "".join(text for request in requests for text in request.texts)
    assert not any(number in everything for number in ("0.073", "0.074", "0.927", "0.088"))
    assert_sound(lab)


def test_a_policy_gets_the_same_inputs_under_every_ablation(lab, senses):
    class Spy(slider_module.Creep):
        seen = staticmethod((inputs := []).append)

        def propose(self, observation, instruction):
            self.seen(observation["x"])
            return super().propose(observation, instruction)

    keywords = {"operator": "reference", "conditions": "hybrid,policy", "policy": Spy()}
    lab.run(**keywords)
    plain = Spy.inputs.copy()
    Spy.inputs.clear()
    ablated = {"withhold": "calibration,proprioception,history", "cameras": "top", "image_px": 64}
    table = lab.run(**keywords, **ablated, out=lab.out.with_name("ablated"))
    assert Spy.inputs == plain != []
    assert table.set_index("condition")["cameras"].to_dict() == {"hybrid": "top", "policy": ""}


def test_the_estimate_follows_the_ablations_and_a_plain_pilot_corrects_it(lab):
    def usd(**keywords):
        return lib.estimate(**lab.keywords | {"out": lab.out.with_name("next")} | keywords).usd

    assert usd(cameras="top") < usd() < usd(image_px=960)
    lab.serve()
    lab.run()
    other = lab.out.with_name("ablated")
    lab.serve(lib.loopback.ReferenceAnswers(other))
    spent = lab.row(image_px=1200, withhold="history", out=other).usd
    assert usd(image_px=1200, withhold="history", pilot=lab.out) == pytest.approx(spent, rel=0.25)
