import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np
import pytest

from lib.core.errors import EpisodeError, UsageError
from lib.sim import render

MARKER_M = (0.13, -0.08, 0.21)


def scene(rgb=(1, 0, 0), extra="", samples=0):
    """A glowing marker, off centre in a camera that is turned about all three axes."""
    model = mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <visual><quality shadowsize="64" offsamples="{samples}"/></visual>
      <statistic extent="1"/>
      <asset><material name="glow" emission="1" specular="0" rgba="{" ".join(map(str, rgb))} 1"/></asset>
      <worldbody>
        <camera name="eye" pos="0.1 -0.7 0.6" euler="50 10 15" fovy="55"/>
        <camera name="away" pos="0 0 2" euler="180 0 0"/>
        <body pos="{" ".join(map(str, MARKER_M))}"><freejoint/><geom size="0.015" material="glow"/></body>
        {extra}
      </worldbody>
    </mujoco>""")
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data


def brightest(image):
    return image.max(axis=(0, 1)).tolist()


@pytest.mark.parametrize(("width", "height", "samples"), [(480, 270, 0), (1440, 810, 0), (201, 333, 4)])
def test_a_marker_lands_where_the_calibration_says(width, height, samples):
    model, data = scene(samples=samples)
    image = render.render(model, data, "eye", width, height)
    assert (image.shape, image.dtype) == ((height, width, 3), np.uint8)
    centre_px = np.average(np.indices((height, width)).reshape(2, -1) + 0.5, 1, image[..., 0].ravel())[::-1]
    camera = render.calibration(model, data, "eye", width, height)
    assert centre_px == pytest.approx(camera.project(MARKER_M), abs=0.35)
    assert abs(centre_px[1] - height / 2) > 10  # so that a flipped image would miss


def test_calibration_does_not_follow_later_motion():
    model, data = scene()
    camera = render.calibration(model, data, "eye", 64, 36, moves=True)
    data.cam_xpos[:] = data.cam_xmat[:] = 0
    assert camera.moves
    assert camera.position_m == pytest.approx((0.1, -0.7, 0.6))
    assert np.linalg.det(camera.axes) == pytest.approx(1)


@pytest.mark.parametrize(
    ("element", "shown"), [('geom group="2"', True), ('geom group="3"', False), ('site group="0"', False)]
)
def test_collision_geoms_and_sites_are_hidden(element, shown):
    model, data = scene(extra=f'<{element} size="0.05" rgba="0 1 0 1"/>')
    assert (brightest(render.render(model, data, "eye", 96, 54))[1] > 50) == shown


def test_rendering_leaves_the_physics_alone():
    model, watched = scene(extra='<geom type="plane" size="1 1 1" euler="5 0 0"/>')
    unwatched = mujoco.MjData(model)
    for _ in range(5):
        mujoco.mj_step(model, watched, 40)
        mujoco.mj_step(model, unwatched, 40)
        render.render(model, watched, "eye", 32, 18)
        assert np.array_equal(watched.xpos, unwatched.xpos)
        assert np.array_equal(watched.qpos, unwatched.qpos)


def test_a_blank_frame_is_an_error_and_the_next_frame_is_not():
    model, data = scene()
    with pytest.raises(EpisodeError, match="away camera gave a blank frame"):
        render.render(model, data, "away", 64, 36)
    assert brightest(render.render(model, data, "eye", 240, 135)) == [255, 0, 0]


def test_a_plain_wall_that_fills_the_picture_is_no_error():
    wall = '<geom type="box" size="5 5 0.1"/><camera name="close" pos="0 0 0.4"/>'
    light = '<visual><headlight ambient="0.5 0.5 0.5" diffuse="0 0 0" specular="0 0 0"/></visual>'
    model = mujoco.MjModel.from_xml_string(f"<mujoco>{light}<worldbody>{wall}</worldbody></mujoco>")
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    picture = render.render(model, data, "close", 64, 36)
    assert picture.min() == picture.max() > 0


def test_bad_requests_say_what_is_wrong():
    model, data = scene()
    with pytest.raises(UsageError, match="Did you mean 'eye'"):
        render.render(model, data, "eyes", 64, 36)
    with pytest.raises(UsageError, match="0x36"):
        render.render(model, data, "eye", 0, 36)


def test_threads_get_their_own_frames_though_they_outnumber_the_cache(monkeypatch):
    monkeypatch.setattr(render, "MAX_CACHED_MODELS", 3)

    def colours_seen(rgb):
        model, data = scene(rgb)
        return [brightest(render.render(model, data, "eye", width, 135)) for width in (240, 200, 240)]

    colours = list(np.ndindex(2, 2, 2))[1:]
    with ThreadPoolExecutor(len(colours)) as pool:
        for rgb, seen in zip(colours, pool.map(colours_seen, colours), strict=True):
            assert seen == [[255 * part for part in rgb]] * 3
    assert len(render._render_thread._resources) <= 3


def test_a_model_takes_its_gl_resources_with_it():
    other = scene()
    model, data = scene()
    render.render(model, data, "eye", 64, 36)
    key, alive = id(model), weakref.ref(model)
    render.render(*other, "eye", 64, 36)
    del model, data
    gc.collect()
    assert alive() is None
    render.render(*other, "eye", 64, 36)  # queued behind the release
    assert key not in render._render_thread._resources
