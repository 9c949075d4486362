import io
import json
from dataclasses import replace

import pytest
from PIL import Image

import lib
from lib.footage.marks import Thing
from tests.widgets.hands import point as click_pixel
from tests.widgets.hands import words as text_of


def answer(marks):
    return lib.Call(
        "mark", {name: each for name, each in json.loads(marks.as_json()).items() if name != "authors"}
    )


def images_in(body):
    return json.dumps(body).count("data:image/jpeg")


def test_every_version_of_the_marks_is_kept_even_a_damaged_one(footage, marks):
    footage.save(marks, "Ada")
    first = footage.marks_file.read_text()
    footage.marks_file.write_text(typo := first.replace('"table"', '"tabel"'))
    with pytest.raises(lib.UsageError, match=r"things\[0\]: shape must be one of"):
        footage.build()
    footage.save(replace(marks, hands=()), "Bo")
    footage.save(replace(footage.marks, points=()), "Ada")
    kept = [path.read_text() for path in sorted((footage.out / "earlier").iterdir())]
    assert kept[0] == typo
    assert len(json.loads(kept[1])["points"]) == len(marks.points)
    assert footage.marks.credit == "Marked by Bo, then Ada"


@pytest.mark.parametrize(
    ("thing", "cause"),
    [
        (Thing("desk", "box", "clutter"), "new name"),
        (Thing("cup", "box", "clutter", "shelf"), "not listed before"),
        (Thing("cup", "box", "object", "desk"), "second object"),
        (Thing("shelf", "box", "support", "can"), "cannot stand on can"),
    ],
)
def test_contradictions_are_not_saved(footage, marks, thing, cause):
    with pytest.raises(lib.UsageError, match=cause):
        footage.save(replace(marks, things=(*marks.things, thing)), "Ada")
    assert not footage.marks_file.exists()


def test_a_model_marks_is_told_what_is_missing_and_then_corrects(footage, marks, lab):
    floorless = replace(marks, points=tuple(each for each in marks.points if each.thing != "floor"))
    slipped = replace(
        marks, points=(*marks.points[:-1], replace(marks.points[-1], u=marks.points[-1].u + 60))
    )
    lab.serve(lab.script(answer(floorless), answer(slipped), answer(marks)), keep_bodies=True)
    paid = {"base_url": lab.server.base_url, "api_key_env": "LAB_KEY"}

    assert lib.ask_for_marks(footage, **paid) == replace(slipped, authors=("test-server",))
    assert images_in(lab.bodies[0]) == 6
    assert "a spot of floor" in json.dumps(lab.bodies[1])

    assert lib.ask_for_marks(footage, "The can is too wide.", **paid).points == marks.points
    for words in ("Check can left in frame 2", "The interaction", "The can is too wide.", "frame 2 rendered"):
        assert words in json.dumps(lab.bodies[2])
    assert images_in(lab.bodies[2]) == 12
    assert lib.spent_usd(footage.out) == pytest.approx(lab.server.usd)


def test_the_cap_holds_and_a_paid_answer_is_not_bought_twice(footage, marks, lab):
    lab.serve(lambda _: answer(marks))
    paid = {"base_url": lab.server.base_url, "api_key_env": "LAB_KEY"}
    with pytest.raises(lib.RunError, match="max_usd"):
        lib.ask_for_marks(footage, max_usd=0.01, **paid)
    assert not lab.server.log
    lib.ask_for_marks(footage, **paid)
    footage.marks_file.unlink()  # as if the process had died before saving
    assert lib.ask_for_marks(footage, **paid).points == marks.points
    assert len(lab.server.log) == 1


def click_at(widget, u, v):
    """As a person would: near the place, and then on it in the enlarged picture."""
    click_pixel(widget.picture, "frame", u + 9, v - 9)
    left, top, zoom = widget.picture.window
    assert 0 < (u - left) * zoom < 640
    assert 0 < (v - top) * zoom < 480
    click_pixel(widget.picture, "frame", round(u, 1), round(v, 1))


def test_a_person_marks_a_whole_scene_by_clicking(footage, marks):
    widget = lib.mark_video(footage, "Ada")
    widget.buttons["Build"].click()
    assert "nothing is marked" in widget.problem.value
    for thing in marks.things:
        widget.name.value, widget.shape.value = thing.name, thing.shape
        widget.role.value, widget.on.value = thing.role, thing.on
        widget.buttons["Add"].click()
    wanted = [(each, each.thing, each.point) for each in marks.points]
    for mark, subject, point in wanted + [(each, "right hand", each.doing) for each in marks.hands]:
        widget.frame.value, widget.subject.value = mark.frame, subject
        widget.point.value = point
        click_at(widget, mark.u, mark.v)
    saved = footage.marks
    assert (saved.things, saved.authors) == (marks.things, ("Ada",))
    for made, meant in zip(saved.points + saved.hands, marks.points + marks.hands, strict=True):
        assert (made.u, made.v) == pytest.approx((meant.u, meant.v), abs=0.06)

    widget.buttons["Build"].click()
    assert widget.scene.table().loc["desk", "height_m"] == pytest.approx(0.72, abs=0.02)
    assert Image.open(io.BytesIO(widget.render.value)).size == (640, 480)

    widget.buttons["→"].click()
    assert footage.marks.hands[-1].u == pytest.approx(saved.hands[-1].u + 1)
    widget.subject.value = "desk"
    widget.buttons["Remove thing"].click()
    assert "can stands on" in widget.problem.value
    widget.buttons["Undo"].click()
    assert footage.marks == saved


def test_a_hands_mark_is_changed_only_under_its_own_name(footage, marks):
    footage.save(marks, "Ada")
    widget, grasp = lib.mark_video(footage, "Ada"), marks.hands[0]
    widget.frame.value, widget.subject.value = grasp.frame, "right hand"
    widget.point.value = "release"
    for label in ("Erase", "→"):
        widget.buttons[label].click()
        assert "has no mark for release in this frame" in text_of(widget)
    click_at(widget, 100, 100)
    assert "is marked as grasp" in text_of(widget)
    assert footage.marks.hands == marks.hands


def test_a_renamed_thing_keeps_its_marks_and_dropped_marks_are_counted(footage, marks):
    footage.save(marks, "Ada")
    widget = lib.mark_video(footage, "Ada")
    widget.subject.value = "can"
    widget.buttons["Add"].click()
    assert "already a can" in text_of(widget)
    widget.shape.value = "box"
    widget.buttons["Change"].click()
    assert f"dropped {sum(each.thing == 'can' for each in marks.points)} marks" in text_of(widget)
    widget.buttons["Undo"].click()
    assert widget.shape.value == "cylinder"
    widget = lib.mark_video(footage, "Ada")
    assert widget.name.value == "desk"
    widget.name.value = "bench"
    widget.buttons["Change"].click()
    assert footage.marks.as_json() == replace(marks, authors=("Ada",)).as_json().replace('"desk"', '"bench"')

    said = []
    widget.said.observe(lambda change: said.append(change.new), "value")
    widget.buttons["Build"].click()
    assert "Building the scene" in said[0]
    assert "Building" not in text_of(widget)
