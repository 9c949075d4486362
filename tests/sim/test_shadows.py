"""The one-pass pictures against MuJoCo's own."""

import mujoco
import numpy as np
import pytest

import lib
from lib.sim import render

SUN = '<light directional="true" pos="0 0 2" dir="0.3 0.2 -1" ambient="0.1 0 0"/>'
SHAPES = """
<geom type="plane" size="0 0 0.1" material="squares" castshadow="false"/>
<geom type="box" size="0.1 0.08 0.05" pos="-0.3 0 0.2" material="squares"/>
<geom type="capsule" size="0.05 0.1" pos="0.3 0.2 0.3" material="squares"/>
<geom type="cylinder" size="0.06 0.1" pos="0.3 -0.1 0.2" rgba="0.2 0.4 1 0.5"/>
<geom type="mesh" mesh="wedge" pos="-0.1 0.3 0.1" material="squares"/>
<geom type="hfield" hfield="hill" pos="-0.2 -0.25 0.02" material="squares"/>
<body pos="0 0 0.4"><freejoint/><geom name="ball" size="0.08" material="shiny"/></body>
"""


def scene(lights=SUN, assets="", floor=""):
    model = mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <visual><quality shadowsize="256" offsamples="0" numslices="12" numstacks="8" numquads="1"/></visual>
      <statistic extent="1"/>
      <asset>
        <texture name="squares" type="2d" builtin="checker" rgb1="1 0.8 0.6" rgb2="0.3 0.6 0.3" width="16"
                 height="16"/>
        <material name="squares" texture="squares" texrepeat="3 2" {floor}/>
        <material name="shiny" rgba="1 0.2 0.2 1" specular="1" shininess="0.3" emission="0.2"/>
        <mesh name="wedge" vertex="0 0 0  0.2 0 0  0 0.2 0  0 0 0.2"/>
        <hfield name="hill" nrow="2" ncol="2" size="0.1 0.1 0.05 0.01" elevation="0 1 1 0"/>
        {assets}
      </asset>
      <worldbody>
        {lights}{SHAPES}
        <camera name="front" pos="0.1 -0.9 0.9" euler="48 5 5"/><camera name="top" pos="0 0 1.5"/>
      </worldbody>
    </mujoco>""")
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data


def assert_as_mujoco_draws(draw, monkeypatch):
    """Allow for rounding, and for a few pixels at the edge of a shadow. Returns our picture."""
    ours = draw()
    with monkeypatch.context() as patch:
        patch.setattr("lib.sim.shadows._DIRECTIONAL", None)  # so that every scene is left to MuJoCo
        difference = np.abs(ours.astype(int) - draw()).max(axis=2)
    assert (difference > 2).mean() < 0.002
    return ours


def picture_of(model, data, camera="front"):
    return lambda: render.render(model, data, camera, 160, 120)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"lights": '<light directional="true" castshadow="false" dir="1 0 -1" diffuse="0 0 0.5"/>' + SUN},
        {"lights": '<light directional="true" pos="-2 0 0.4" dir="1 0 -0.05"/>'},
        {"lights": SUN + '<light directional="true" pos="0 0 2" dir="-0.3 0 -1"/>'},
        {"lights": '<light pos="0 0 2"/>'},
        {"assets": '<texture type="skybox" builtin="gradient" width="8" height="48"/>'},
        {"floor": 'reflectance="0.4"'},
    ],
    ids=["one sun", "and a lamp", "a low sun", "two suns", "a spotlight", "a sky", "a mirror"],
)
def test_every_shape_and_lighting_looks_as_mujoco_draws_it(changes, monkeypatch):
    model, data = scene(**changes)
    for camera in ("front", "top"):
        assert_as_mujoco_draws(picture_of(model, data, camera), monkeypatch)


@pytest.mark.parametrize(
    "change",
    [
        lambda model, data: data.qpos.put(0, 0.15),
        lambda model, data: model.geom("ball").size.put(0, 0.14),
        lambda model, data: model.geom("ball").rgba.put(3, 0),
        lambda model, data: model.geom_castshadow.put(-1, 0),
        lambda model, data: model.light_dir.put(0, -0.3),
    ],
    ids=["moved", "grown", "vanished", "casts none", "the sun turned"],
)
def test_a_shadow_follows_a_change_between_two_pictures(change, monkeypatch):
    model, data = scene()
    before = picture_of(model, data)()
    change(model, data)
    mujoco.mj_forward(model, data)
    after = assert_as_mujoco_draws(picture_of(model, data), monkeypatch)
    assert (np.abs(after.astype(int) - before).max(axis=2) > 10).mean() > 0.004


def test_moving_cloth_looks_as_mujoco_draws_it(monkeypatch):
    suite = lib.get_suite("bimanual")
    world = suite.make_world(suite.tasks["fold_clothes"], 0)
    world.render(suite.cameras[0])
    world.physics.data.flexvert_xpos[:, 1] *= -1  # its other side up, and no geom moves
    world.physics.data.flexvert_xpos[:, 2] += 0.1
    assert_as_mujoco_draws(lambda: world.render(suite.cameras[0]), monkeypatch)
