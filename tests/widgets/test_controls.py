"""Controls and previews for robots that no widget code knows."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import lib
from lib.core.errors import Refusal
from lib.core.fields import Choice, Field, Integer, Number, Quaternion, Text, Vector
from lib.core.interface import Interface
from lib.episode.machine import Episode
from lib.episode.setup import Setup
from lib.sim.rotations import from_vector_rad, from_wxyz
from lib.widgets import overlay
from lib.widgets.controls import control_for
from tests.slider import STEPS, Slider
from tests.widgets.hands import press, walk, words

JOINTS = tuple(f"joint_{index}" for index in range(29))


@dataclass(frozen=True)
class Primitives(Field):
    def expects(self):
        return "a list of primitives"

    def _schema(self):
        return {"type": "array", "items": {"type": "string", "enum": ["forward", "left", "stop"]}}

    def _accept(self, value):
        return value if isinstance(value, list) and value else None


@pytest.mark.parametrize(
    ("field", "value"),
    [
        (Number("speed", "", -0.5, 2), 1.25),
        (Number("unbounded", "", -np.inf, np.inf), -1e6),
        (Integer("repeat", "", 1, 5), 3),
        (Choice("gait", "", tuple(f"gait number {index}" for index in range(9))), "gait number 7"),
        (Text("instruction", ""), "go"),
        (Vector("joints", "", JOINTS), [index / 100 for index in range(29)]),
        (Vector("frames", "", tuple(map(str, range(1625)))), [0.5] * 1625),
        (Quaternion("orientation", ""), [0.0, 0.6, 0.8, 0.0]),
        (Primitives("moves", ""), ["left", "stop"]),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_every_field_holds_a_value_and_can_be_kept(field, value):
    control = control_for(replace(field, nullable=True), lambda: None)
    assert control.value is None
    control.load(value)
    assert control.value == value
    control.keep.value = True
    assert control.value is None


def test_a_sliders_snap_to_its_steps_is_not_an_edit():
    control = control_for(Number("gripper", "", 0, 1, nullable=True), lambda: None)
    control.begin(0.511)
    control.slider.value = 0.51
    assert control.value is None
    control.slider.value = 0.5
    assert control.value == 0.5


@pytest.mark.parametrize("typed", ["7", "-1", "0,5", "half", "nan", "1e999"])
def test_what_is_typed_is_refused_as_it_is_and_never_clipped(typed):
    field = Number("gripper", "", 0, 1, nullable=True)
    control = control_for(field, lambda: None)
    control.editor.value = typed
    assert control.editor.value == typed
    with pytest.raises(Refusal, match="from 0 to 1"):
        field.check(control.value)


def test_a_value_that_is_not_known_is_blank_until_the_slider_is_touched():
    control = control_for(Number("forward", "", -1, 2, nullable=True), lambda: None)
    control.begin(None)
    assert (control.editor.value, control.value) == ("", None)
    control.keep.value = False
    assert (control.editor.value, control.value) == ("0", 0)


def test_an_orientation_is_nudged_about_the_frames_axes():
    control = control_for(Quaternion("orientation", "", nullable=True), lambda: None)
    control.begin(start := [0.6, 0.8, 0, 0])
    press(control, "orientation about z +", 2)
    np.testing.assert_allclose(
        from_wxyz(control.value), from_vector_rad([0, 0, 0.2]) @ from_wxyz(start), atol=1e-3
    )


def test_a_suite_with_one_uncalibrated_camera_and_its_own_fields(review, slider, monkeypatch):
    walking = Interface(
        "walk", "Walk.", (Primitives("moves", "in order"), Vector("joints", "", JOINTS, 0.05), STEPS)
    )
    suite = replace(
        slider, cameras=("front",), conditions=("direct",), interfaces={"direct": (walking,)}, review=None
    )
    commands = []
    monkeypatch.setattr("tests.slider.SUITE", suite)
    monkeypatch.setattr(Slider, "camera", lambda self, name: None)
    monkeypatch.setattr(Slider, "move", lambda self, _, command: commands.append(command) or self.hold(1))
    widget = review(conditions=None)
    assert "Fill in moves first" in words(widget)
    assert "refused" not in widget.console.verdict.value
    controls = widget.console.forms.form("act").controls
    buttons = {each.description: each for each in walk(controls["moves"].widget) if hasattr(each, "click")}
    for label in ("forward", "stop", "⌫", "left"):
        buttons[label].click()
    press(controls["joints"], "joints joint_28 -", 3)
    widget.console.send.click()
    assert commands[-1] == {"moves": ["forward", "left"], "joints": [0.0] * 28 + [-0.15], "steps": 5}
    assert lib.load(widget.out).steps[0] == 1


def test_each_arms_target_is_previewed_and_other_vectors_are_not():
    observation = {"left_position": [0, 1, 0], "right_position": [0, -1, 0], "velocity": [1, 1, 1]}
    arguments = {"left_position": [0.1, 1, 0], "right_position": None, "velocity": [2, 2, 2]}
    aims = overlay.aims("act", arguments, observation, {})
    assert [aim.points_m[-1].tolist() for aim in aims] == [[0.1, 1, 0], [0, -1, 0]]


def test_an_edits_preview_is_the_path_that_the_arm_is_given():
    suite = lib.get_suite("single_arm")
    policy = suite.policies["single_arm"]()
    task = suite.tasks["yogurt_into_bowl"]
    episode = Episode(Setup(suite=suite, task=task, seed=0, condition="hybrid", policy=policy.spec))
    need = episode.need()
    episode.give_proposal(policy.propose(need.observation, need.instruction))
    edit = {"shift": [0.02, -0.03, 0.01], "turn": [0, 0.1, 0.2], "steps": 4}
    (aim,) = overlay.aims("edit", edit, {}, episode.open.paths)
    arm = episode.world.arm
    given = arm.path(arm.plan_edit(episode.open.actions, edit))
    np.testing.assert_allclose(aim.points_m, given.position_m, atol=2e-3)
    np.testing.assert_allclose(aim.rotation.as_matrix(), from_wxyz(given.orientation_wxyz[-1]), atol=2e-2)
