"""What only a browser can show, in one real JupyterLab and one real Chromium for all these tests."""

import json
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

import lib
from bench.browser import NO_CHROMIUM, PATIENCE_S, find_chromium, open_lab
from lib.record.events import CallEvent
from lib.record.folder import RunFolder

pytestmark = pytest.mark.skipif(not find_chromium() and os.environ.get("CI") != "true", reason=NO_CHROMIUM)
expect.set_options(timeout=1000 * PATIENCE_S)

START = f"""
import sys
sys.path.append({str(Path(__file__).parents[2])!r})
import lib, tests.slider
tests.slider.install()
"""
SLIDER = "suite='slider', tasks='near'"
AWKWARD = r"<img src=x> $x^2$ and \(y\)"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.open("widgets", START)
        lab.run_cell(0)
        yield lab


def sent(lab, out):
    lab.settle()
    (journal,) = RunFolder(lab.folder / out).journals()
    return [(call.tool, json.loads(call.arguments)) for call in journal.events_of(CallEvent)]


def keys(lab, *names):
    for name in names:
        lab.page.keyboard.press(name)
        lab.settle()


def test_keys_reach_the_robot_and_not_the_notebook_or_a_text_box(lab):
    lab.show(f"lib.review({SLIDER}, conditions='hybrid', out='keys')")
    lab.shown(".ae-field-reason input").click()
    lab.page.keyboard.type("a r")
    keys(lab, "Enter", "a")
    lab.button("Replace").click()
    lab.settle()  # Accept has these buttons too
    lab.button("misaligned").click()
    lab.settle()
    keys(lab, "ArrowRight", "Shift+ArrowRight")
    expect(lab.shown(".ae-verdict")).to_contain_text("0.060 m away")
    keys(lab, "Enter", "ArrowLeft", "ArrowLeft", "Enter", "r", "x", "b", "m")
    (_, accepted), (_, moved), (_, again) = sent(lab, "keys")
    assert (accepted["reason"], moved["position"], again["position"]) == ("a r", [0.055], [0.095])
    expect(lab.page.locator(".jp-Cell")).to_have_count(1)
    expect(lab.page.locator(".jp-CodeCell")).to_have_count(1)


def test_a_click_and_the_pointer_give_the_pixel_in_a_picture_of_any_size(lab):
    lab.show(f"lib.review({SLIDER}, conditions='direct', out='pixels')")
    lab.button("Look", ".ae-tabs").click()
    expect(lab.shown(".ae-pointable")).to_have_count(3)
    lab.click_pixel("top", 400, 100)
    expect(lab.shown(".ae-large")).to_have_attribute("data-camera", "look")
    ((_, look),) = sent(lab, "pixels")
    assert (look["camera"], [look["u"], look["v"]]) == ("top", pytest.approx([400, 100], abs=3))
    lab.button("left", ".ae-cameras").click()
    expect(lab.shown(".ae-large")).to_have_attribute("data-camera", "left")
    lab.shown(".ae-large img").hover()
    assert json.loads(f"[{lab.shown('.ae-pixel').inner_text()}]") == pytest.approx([240, 135], abs=2)


def test_the_humanoids_form_fits_a_laptop_and_sends_what_is_typed_or_touched(lab):
    lab.show("lib.review(suite='household', tasks='bend', seeds='0-1', out='household')")
    for theme, section in (("Dark", "right hand"), ("Light", "body")):
        lab.use_theme(f"JupyterLab {theme}")
        lab.button(section, ".ae-sections").click()
        lab.settle()
        assert lab.off_screen() == []
    lab.shown(".ae-field-forward input").fill("")
    lab.shown(".ae-field-forward input").press_sequentially("7")  # and the box is not left
    expect(lab.shown(".ae-verdict")).to_contain_text("forward must be a number from -1 to 4.4; got 7")
    expect(lab.shown(".ae-send")).to_be_disabled()
    assert lab.off_screen() == []
    lab.shown(".ae-field-forward input").fill("-0.3")
    lab.shown(".ae-field-pelvis_height .noUi-handle").click()
    lab.settle()
    lab.shown(".ae-send").click()
    ((_, act),) = sent(lab, "household")
    assert (act["forward"], act["pelvis_height"], act["bow"]) == (-0.3, 0.76, None)
    expect(lab.shown(".ae-field-forward.ae-kept input")).to_have_value("-0.3")


def test_a_restarted_kernel_continues_and_a_persons_words_stay_text(lab):
    review = f"lib.review({SLIDER}, conditions='hybrid', out='restart')"
    lab.show(review)
    lab.shown(".ae-field-reason input").fill(AWKWARD)
    lab.settle()
    lab.shown(".ae-send").click()
    expect(lab.shown(".ae-status")).to_contain_text("decision 1")
    lab.restart_kernel()
    lab.show(START + review)
    expect(lab.shown(".ae-status")).to_contain_text("decision 1")

    lab.show("lib.view('restart')")
    said = lab.shown(".ae-said")
    expect(said).to_contain_text(AWKWARD)
    said.evaluate("node => node.append('$z$')")  # unguarded, to show that MathJax does run
    lab.typeset(said)
    expect(said.locator("img, mjx-container")).to_have_count(1)
    expect(said).to_contain_text(AWKWARD)


def test_the_viewer_is_scrubbed_played_filmed_and_branched_by_the_pointer(lab, slider):
    out = lab.folder / "viewed"
    lib.run(suite="slider", tasks="behind", conditions="hybrid,policy", out=out, progress=False)
    lab.show("lib.view('viewed')")
    lab.shown(".ae-beside select").select_option(index=1)
    lab.settle()
    place, tracks = lab.shown(".ae-place"), lab.shown(".ae-track")
    expect(tracks).to_have_count(2)
    width_px = tracks.last.bounding_box()["width"]
    tracks.last.click(position={"x": 0.95 * width_px, "y": 20})
    expect(place).to_have_text("step 190 of 200")
    keys(lab, " ")
    expect(place).to_have_text("step 200 of 200")
    expect(lab.shown('.ae-cameras[data-stale="none"]')).to_have_count(2)
    lab.shown(".ae-takeover").click()
    expect(place).to_have_text("step 0 of 200")

    lab.button("Save video").first.click()
    lab.shown("video").evaluate("video => { video.muted = true; return video.play(); }")
    assert lab.shown("video").evaluate("video => video.videoWidth") == 960
    lab.button("Take over here").first.evaluate("button => { button.click(); button.click(); }")
    expect(lab.shown(".ae-send")).to_be_visible()
    lab.settle()
    assert sorted(lib.load(out).branch) == ["", "", "b1"]
