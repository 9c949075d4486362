"""The ablations in the shipped suites: whole requests are searched for what was withheld."""

import io
import json
import re
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from PIL import Image

import lib
from lib.core.fields import Vector
from lib.core.packet import compact_json
from lib.core.sequence import step_list
from lib.episode.ablations import Ablations, read_ablations
from lib.episode.depth_picture import BAR_PX, depth_picture, scale_ticks_m
from lib.episode.gate import Gate
from lib.episode.machine import Episode
from lib.episode.setup import Setup
from lib.metrics.configurations import configuration_names
from lib.suites import MODULES, get_suite
from tests.ablations.test_requests import serve

# For each suite, phrases of its plain prompt or packet that give a dimension of the robot or of the scene.
GEOMETRY = {
    "single_arm": ("0.022", "0.087", "0.78"),
    "challenge": ("0.022", "0.087", "0.78"),
    "bimanual": ("0.469", "0.016", "0.066", "0.56"),
    "dexterous": ("0.124", "0.024", "+-0.32"),
    "hanoi": ("0.124", "0.024", "+-0.32"),
    "kitchen": ("0.27", "0.333", "0.9 high", "0.2 wide"),
    "in_hand": ("0.093", "0.053", "0.047", "0.012"),
    "routes": ("0.36 m", "1.4 m"),
    "object_search": ("0.36 m", "1.4 m"),
    "course": ("0.53", "0.31", "elevation", "ceilings", "route"),
    "humanoid": ("1.3 m", "0.48", "1 m square", "geometry"),
    "household": ("1.3 m", "0.48", "0.7 to 0.76"),
    "metaworld": ("0.09 long", "0.018"),
    "libero": ("0.016", "0.21"),
}


def setups(suite, ablations):
    """Every prompt of a suite: each condition, interface and kind of moves."""
    first = Setup(suite=suite, task=next(iter(suite.tasks.values())), seed=100, condition="", gate=Gate())
    return [
        replace(first, condition=condition, interface_name=each.name, moves=moves, ablations=ablations)
        for condition, interfaces in suite.interfaces.items()
        for each in interfaces
        for moves in ("single", "sequence")
        if each.name != "dense_with_clip" or ablations.aids is None
    ]


def wording(suite, **ablations):
    return "\n".join(
        each.rules + json.dumps([(tool.meaning, tool.schema()) for tool in each.tools])
        for each in setups(suite, Ablations(**ablations))
    )


@pytest.mark.parametrize("name", MODULES)
def test_no_prompt_or_tool_speaks_of_what_the_operator_lacks(name):
    suite = get_suite(name)
    plain = wording(suite)
    assert all(phrase in plain for phrase in GEOMETRY[name])
    sensed = [f"`{field}`" for field in suite.withholdable.get("proprioception", ()) if "_" in field]
    for ablations, phrases in (
        ({"withhold": ("geometry",)}, GEOMETRY[name]),
        (
            {"withhold": ("calibration",)},
            ("locate(", "triangulate(", "calibration", "magenta", "cyan", "(v -"),
        ),
        ({"withhold": ("history",)}, ("igest", "Your note", "sent again", "`frames`", "keep=True")),
        ({"withhold": ("proprioception",)}, (*sensed, "`odometry`", 'observation["joints"]', "stays above")),
        ({"aids": ()}, ("calculate", "`look`", "Your note", "`code`", "your code", "Your code", "saved")),
        ({"cameras": ()}, ("Cameras", "locate(", "triangulate(", "the images", "an image", "`look`")),
        *(
            ({"cameras": tuple(other for other in suite.cameras if other != camera)}, (f'"{camera}"',))
            for camera in set(suite.cameras) - {"left", "right"}  # these two are also words for directions
        ),
    ):
        text = wording(suite, **ablations)
        assert [each for each in (*phrases, "<if", "<else", "</if", "px>") if each in text] == [], ablations


def vectors(value):
    """Each list of numbers in a JSON value, as a packet writes it, if it could not occur by chance."""
    if isinstance(value, dict):
        return [each for item in value.values() for each in vectors(item)]
    if isinstance(value, list) and len(set(map(str, value)) - {"0.0", "1.0", "-1.0"}) > 1:
        return [compact_json(value)]
    return []


def too_far(setup):
    """An `act` whose first vector is far out of reach, so that the world refuses it with its numbers."""
    act = next(tool for tool in setup.tools if tool.name == "act")
    kind = step_list(act).kinds[-1 if setup.suite.name == "in_hand" else 0] if setup.sequences else act
    field = next(each for each in kind.fields if isinstance(each, Vector))
    command = {field.name: [7.0] * len(field.axes)}
    command |= {"steps": 1} if any(each.name == "steps" for each in kind.fields) else {}
    arguments = {"sequence": [{"do": kind.name, **command}]} if setup.sequences else command
    takeover = {"execution": "ok", "intent": "misaligned"} if setup.review else {}
    return lib.Call("act", {"reason": "", **takeover, **arguments})


@pytest.mark.parametrize(
    ("name", "condition", "moves", "api"),
    [
        ("single_arm", "hybrid", "single", "responses"),
        ("bimanual", "direct", "sequence", "anthropic"),
        ("kitchen", "direct", "single", "chat"),
        ("household", "hybrid", "single", "gemini"),
    ],
)
def test_no_request_holds_a_withheld_value(lab, name, condition, moves, api):
    suite = get_suite(name)
    task = next(iter(suite.tasks.values()))
    plain = Episode(Setup(suite=suite, task=task, seed=0, condition=condition, moves=moves))
    observed = plain.world.observe()
    secrets = vectors(observed) + vectors(
        {each: plain.world.camera(each).describe() for each in suite.cameras}
    )
    secrets = [each for each in secrets if each not in plain.briefing.rules.replace(", ", ",")]  # "Home is"
    assert len(secrets) > 5
    dump = lib.Call("calculate", {"code": "observation, proposal"})
    requests = serve(lab, too_far(plain.setup), dump, lib.Call("give_up", {"reason": ""}), api=api)
    study = {"suite": name, "tasks": task.name, "conditions": condition, "moves": moves}
    row = lab.row(**study, withhold="geometry, calibration, proprioception", image_px=64)
    assert (row.end, row.refusals) == ("gave_up", 1)
    whole = json.dumps(requests[-1].body).replace(", ", ",")
    assert [each for each in secrets if each in whole] == []
    refusal = next(text for text in requests[-1].texts if text.startswith("Refused"))
    assert not re.search(r"\d\.\d", re.sub("the limit.*", "", refusal))
    assert requests[-1].texts[-1].startswith("({}, ")
    assert not any(f'"{field}":' in requests[0].texts[2] for field in observed)


def episode_of(name, moves="single", **keywords):
    suite = get_suite(name)
    task, ablations = next(iter(suite.tasks.values())), read_ablations(keywords, suite)
    condition = suite.conditions[0]
    return Episode(
        Setup(suite=suite, task=task, seed=100, condition=condition, moves=moves, ablations=ablations)
    )


def test_a_wrist_cameras_pose_and_a_sequences_report_are_proprioception():
    episode = episode_of("single_arm", "sequence", withhold="proprioception", aids="none")
    assert episode.packet().cameras == {}
    assert re.search(r'Fixed cameras: \{"left".*"right".*\nNot calibrated: wrist\.', episode.briefing.task)
    steps = [{"do": "grip", "gripper": 0}, {"do": "wait", "seconds": 1}]
    result = episode.give_call(lib.Call("act", {"reason": "", "sequence": steps})).result
    assert result == "Stopped in step 1 of 2 (grip). The rest did not run."


@pytest.mark.parametrize("name", ["single_arm", "kitchen", "household"])
def test_depth_and_object_state_agree_on_where_an_object_is(name):
    """The two come by different ways, so this checks the frame and the unit of both."""
    episode = episode_of(name, reveal="depth,object_state", image_px=400)
    camera = episode.setup.suite.cameras[0]
    code = f"""
gaps = []
for state in observation["object_state"].values():
    u, v = project("{camera}", state["position"])
    if 0 < u < 400 and 0 < v < 225 and max(state.get("size", [1])) < 0.3:
        seen = point_at("{camera}", u, v)
        gaps.append(sum((a - b) ** 2 for a, b in zip(seen, state["position"])) ** 0.5 / max(state["size"]))
min(gaps)"""
    episode.give_call(lib.Call("calculate", {"code": code}))
    assert 0 < float(episode.need().run().output) < 0.6  # the surface is within its size of the middle


def test_depth_is_sent_for_each_camera_and_matches_a_cast_ray(lab):
    pixels = [(40, 120), (120, 100), (200, 20)]
    code = lib.Call("calculate", {"code": f"[point_at('left', u + 0.5, v + 0.5) for u, v in {pixels}]"})
    requests = serve(lab, code, lib.Call("give_up", {"reason": ""}))
    task = next(iter(get_suite("single_arm").tasks))
    study = {"suite": "single_arm", "tasks": task, "seeds": 100, "cameras": "left", "image_px": 240}
    table = lab.run(**study, reveal="depth, object_state")
    assert "in this order: left, left_depth." in requests[0].texts[1]
    assert [Image.open(io.BytesIO(each)).size for each in requests[0].images] == [(240, 135), (240, 159)]
    assert "reveal depth,object_state" in configuration_names(table).item()
    assert "true poses" in lib.metrics.caption(table)
    assert lib.audit(lab.out)["clean"].item()
    world = episode_of("single_arm").world
    camera, model, data = world.camera("left"), world.physics.model, world.physics.data
    for (u, v), point_m in zip(pixels, json.loads(requests[1].texts[-1]), strict=True):
        ray, shown = camera.ray(2 * u + 1, 2 * v + 1), np.array([1, 1, 1, 0, 0, 0], np.uint8)
        along_m = mujoco.mj_ray(model, data, camera.position_m, ray, shown, True, -1, np.zeros(1, np.int32))
        assert np.linalg.norm(camera.position_m + along_m * ray - point_m) < 0.01 * along_m


@pytest.mark.parametrize("seed", range(5))
def test_a_depth_picture_can_be_read_by_its_bar(seed):
    rng = np.random.default_rng(seed)
    depth_m = 1 / np.linspace(*rng.uniform(0.3, 5, 2), 90)[:, None].repeat(480, axis=1)  # a sloping plane
    depth_m[:5] = np.inf
    picture, ticks_m = np.asarray(depth_picture(depth_m), int), scale_ticks_m(depth_m[5:], 8)
    assert picture.shape == (90 + BAR_PX, 480, 3)
    assert not picture[:5].any()
    bar = picture[-1, ((np.arange(len(ticks_m)) + 0.1) * 480 / len(ticks_m)).astype(int)]
    for row in range(7, 90):
        nearest = np.linalg.norm(bar - picture[row, 0], axis=1).argmin()
        low_m, high_m = np.r_[0, ticks_m, np.inf][[nearest, nearest + 2]]
        assert low_m <= depth_m[row, 0] <= high_m


def test_objects_with_one_label_are_numbered_by_place_and_sizes_are_geometry():
    states = episode_of("hanoi", reveal="object_state", withhold="geometry").packet().observation
    assert {key for each in states["object_state"].values() for key in each} == {"position", "orientation"}
    suite = get_suite("single_arm")
    states = suite.make_world(list(suite.tasks.values())[1], 100).object_state()
    assert list(states) == sorted(states)
    assert states["pumpkin 1"]["position"] < states["pumpkin 2"]["position"]
