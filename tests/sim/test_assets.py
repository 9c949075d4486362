from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np
import pytest

from lib.core.errors import UsageError
from lib.sim import assets, render
from lib.sim.arms.hands import LEAP_RIGHT
from lib.sim.menagerie import find_model


def posed(spec):
    spec.worldbody.add_camera(name="eye", xyaxes=(1, 0, 0, 0, 0, 1))
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data


def vertices_m(model, data, geom):
    mesh = model.geom_dataid[geom]
    local = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    return local @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]


@pytest.fixture(scope="module", params=["franka_emika_panda/panda_nohand.xml", "robotiq_2f85_v4/2f85.xml"])
def light_and_original(request):
    original = mujoco.MjSpec.from_file(str(find_model(request.param)))
    return posed(assets.robot_spec(request.param)), posed(original)


def test_dynamics_are_the_originals(light_and_original):
    (light, light_data), (original, original_data) = light_and_original
    assert light.body_mass == pytest.approx(original.body_mass)
    assert light.body_inertia == pytest.approx(original.body_inertia)
    assert light_data.qacc == pytest.approx(original_data.qacc)


def test_collision_meshes_reach_as_far_in_every_direction(light_and_original):
    light, original = light_and_original
    model = light[0]
    directions = np.random.default_rng(0).normal(size=(3, 200))
    directions /= np.linalg.norm(directions, axis=0)
    for geom in np.flatnonzero((model.geom_group == 3) & (model.geom_dataid >= 0)):
        reach_m, original_reach_m = (
            (vertices_m(*robot, geom) @ directions).max(axis=0) for robot in (light, original)
        )
        assert reach_m == pytest.approx(original_reach_m, abs=0.001)


def test_a_fraction_of_the_triangles_draws_the_same_outline(light_and_original):
    masks = []
    for model, data in light_and_original:
        height_m = light_and_original[1][0].stat.extent
        data.cam_xpos[0] = (0, -1.5 * height_m, height_m / 2)
        model.vis.headlight.ambient[:] = 1
        model.vis.quality.shadowsize = model.vis.quality.offsamples = 0
        masks.append(render.render(model, data, "eye", 200, 200).max(axis=2) > 15)
    assert (masks[0] & masks[1]).sum() > 0.95 * (masks[0] | masks[1]).sum()
    assert light_and_original[0][0].nmeshface < 0.12 * light_and_original[1][0].nmeshface


@pytest.fixture
def own_menagerie(tmp_path, monkeypatch):
    """A checkout with one robot: a scaled, off-centre ball whose mass comes from its mesh."""
    monkeypatch.setenv("MENAGERIE_ROOT", str(tmp_path))
    monkeypatch.setattr(assets.platformdirs, "user_cache_dir", lambda name: str(tmp_path / "cache"))
    directions = np.random.default_rng(0).normal(size=(500, 3))
    points_mm = 40 * directions / np.linalg.norm(directions, axis=1, keepdims=True) + (100, 0, 0)
    vertex = " ".join(map(str, points_mm.ravel()))
    (tmp_path / "ball").mkdir()
    (tmp_path / "ball/ball.xml").write_text(f"""
    <mujoco>
      <asset><mesh name="ball" scale=".001 .001 .001" vertex="{vertex}"/></asset>
      <worldbody><body><freejoint/>
        <geom type="mesh" mesh="ball" group="2" contype="0" conaffinity="0" density="0"/>
        <geom type="mesh" mesh="ball" group="3"/>
      </body></worldbody>
    </mujoco>""")
    return tmp_path


def test_a_users_robot_keeps_its_place_size_and_mass(own_menagerie):
    model, data = posed(assets.robot_spec("ball/ball.xml"))
    assert model.body_mass[1] == pytest.approx(1000 * 4 / 3 * np.pi * 0.04**3, rel=0.04)
    for geom in range(2):
        assert np.linalg.norm(vertices_m(model, data, geom) - (0.1, 0, 0), axis=1) == pytest.approx(
            0.04, abs=0.001
        )


def test_racing_first_uses_leave_one_whole_cache(own_menagerie):
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda _: assets.robot_spec("ball/ball.xml").compile(), range(4)))
    assert len({model.nmeshface for model in models}) == 1
    assert sum(path.is_dir() for path in (own_menagerie / "cache/meshes").iterdir()) == 1


def test_a_cache_that_cannot_be_written_is_explained(own_menagerie):
    (own_menagerie / "cache").write_text("a file in the way")
    with pytest.raises(UsageError, match="XDG_CACHE_HOME"):
        assets.robot_spec("ball/ball.xml")


def test_a_hands_drawn_parts_keep_their_outline():
    """Without a skin, the brackets of its fingers are torn off and shards stand out of the rest."""
    light, original = (
        spec.compile()
        for spec in (
            LEAP_RIGHT.spec(),
            mujoco.MjSpec.from_file(str(find_model("leap_hand/right_hand.xml"))),
        )
    )
    directions = np.random.default_rng(0).normal(size=(3, 200))
    directions /= np.linalg.norm(directions, axis=0)
    for name in ("base", "proximal", "medial", "distal", "thumb_proximal", "thumb_distal"):
        drawn_m, faces = assets._as_authored(light, light.mesh(f"{name}_drawn").id)
        authored_m, _ = assets._as_authored(original, original.mesh(name).id)
        errors_m = np.abs((drawn_m @ directions).max(axis=0) - (authored_m @ directions).max(axis=0))
        # The last links also have pins that are too thin for a skin.
        assert (np.median if name.endswith("distal") else np.max)(errors_m) < 0.0015
        assert len(faces) < 1500
    assert light.body_mass == pytest.approx(original.body_mass)
    assert light.body_inertia == pytest.approx(original.body_inertia)
