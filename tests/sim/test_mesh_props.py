import os
import re
from dataclasses import replace

import mujoco
import numpy as np
import pytest
import trimesh
from PIL import Image

import lib
from lib.episode.identity import task_id
from lib.sim import props, render
from lib.sim.goals import Inside
from lib.sim.props import convex_parts, mesh_file, mesh_prop
from lib.suites.single_arm import SUITE, Scene, task
from tests.mesh_files import brick, elbow, open_box, save, y_up


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(convex_parts.platformdirs, "user_cache_path", lambda name: folder)
        yield


@pytest.fixture(scope="module")
def tray(tmp_path_factory):
    return props.from_mesh(
        save(y_up(open_box()), tmp_path_factory.mktemp("tray") / "tray.glb"), container=True
    )


def on_a_floor(*placed):
    spec = mujoco.MjSpec.from_string(
        '<mujoco><visual><headlight ambient="1 1 1" diffuse="0 0 0" specular="0 0 0"/></visual><worldbody>'
        '<geom type="plane" size="1 1 1" rgba="0 0 0 1"/>'
        '<camera name="front" pos="0 -.1 .02" euler="90 0 0"/></worldbody></mujoco>'
    )
    for index, (prop, lift_m) in enumerate(placed):
        prop.add_to(spec, str(index), (0, 0, prop.half_size_m[2] + lift_m))
    model = spec.compile()
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    return model, data


def placing(item, container):
    @task
    def own_objects(rng):
        objects = {"container": container, "item": item}
        return Scene(instruction="Put it in.", objects=objects, goals=(Inside("item", "container"),))

    return own_objects


@pytest.mark.parametrize(
    ("name", "mesh", "keywords"),
    [
        ("a.obj", brick(), {}),
        ("a.STL", brick().apply_scale(1000).apply_translation((500, 0, 90)), {"units": "MM "}),
        ("a.glb", y_up(brick()), {}),
        ("a.obj", y_up(brick()).apply_scale(7), {"up": "+Y", "size_m": 0.06}),
        (
            "a.stl",
            brick().apply_scale((1, -1, 1)).apply_transform(trimesh.transformations.euler_matrix(0.1, 0, 1)),
            {},
        ),
    ],
)
def test_every_way_of_saving_a_brick_gives_the_same_object(tmp_path, name, mesh, keywords):
    prop = props.from_mesh(save(mesh, tmp_path / name), **keywords)
    assert prop.half_size_m == pytest.approx((0.03, 0.015, 0.02), abs=2e-4)
    model, data = on_a_floor((prop, 0))
    assert model.body("0").mass == pytest.approx(600 * 0.06 * 0.03 * 0.04, rel=0.01)
    mujoco.mj_step(model, data, 200)
    assert data.qpos == pytest.approx([0, 0, 0.02, 1, 0, 0, 0], abs=1e-3)
    assert on_a_floor((prop.scaled(2), 0))[0].body("0").mass == pytest.approx(8 * prop.mass_kg)


CORNERS = "".join(f"v {x} {y} {z}\n" for x in (0, 0.06) for y in (0, 0.03) for z in (0, 0.04))
SIDES = np.array([(1, 2, 4, 3), (5, 7, 8, 6), (1, 5, 6, 2), (3, 4, 8, 7), (1, 3, 7, 5), (2, 6, 8, 4)])


def faces(sides):
    return "".join("f {} {} {} {}\n".format(*side) for side in sides)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"# cr\xe9\xe9, with no mtllib\n{text}".encode("latin-1"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\r\n  ").encode(),
        lambda text: re.sub(r"(?m)^(\w+) ", r"\1\t", text).encode(),
        lambda text: re.sub(r"(?m)^([vf] .*)", r"\1 # note", text).encode(),
        lambda text: re.sub(r"(?m)^(v .*)", lambda line: line[0].replace(".", ","), text).encode(),
        lambda text: text.replace("paint.mtl", "C:\\Scans\\PAINT.MTL").encode(),
        lambda text: text.replace(faces(SIDES), faces(SIDES - 9) + "v 1 1 1\n").encode(),
    ],
)
def test_every_spelling_of_an_obj_file_gives_the_same_object(tmp_path, saved):
    (tmp_path / "paint.mtl").write_bytes(saved("newmtl Red #2\nKd 1 0 0\nnewmtl Red #3\nKd 0 0 1\n"))
    (tmp_path / "a.obj").write_bytes(saved(f"{CORNERS}mtllib paint.mtl\nusemtl Red #2\n{faces(SIDES)}"))
    prop = props.from_mesh(tmp_path / "a.obj")
    assert prop.half_size_m == pytest.approx((0.03, 0.015, 0.02), abs=2e-4)
    assert [skin.paint for skin in prop.skins] == [(1, 0, 0)]


def test_padding_after_an_stl_and_a_16_bit_picture_are_read(tmp_path):
    (tmp_path / "a.stl").write_bytes(brick().export(file_type="stl") + b"\0\r\n")
    assert props.from_mesh(tmp_path / "a.stl").half_size_m == pytest.approx((0.03, 0.015, 0.02), abs=2e-4)
    save(red_over_blue("texture"), tmp_path / "a.obj")
    Image.new("I;16", (4, 4), 100 * 257).save(next(tmp_path.glob("*.png")))
    assert props.from_mesh(tmp_path / "a.obj").skins[0].paint.getpixel((0, 0)) == (100, 100, 100)


def test_a_hollow_mesh_holds_what_is_dropped_into_it_and_its_cavity_is_measured(tray):
    model, data = on_a_floor((tray, 0), (block := props.block("red"), 0.1))
    mujoco.mj_step(model, data, 500)
    assert data.body("1").xpos[2] - block.half_size_m[2] == pytest.approx(0.01, abs=0.002)
    assert tray.cavity.half_size_m == pytest.approx((0.09, 0.07), abs=0.004)
    assert (tray.cavity.floor_z_m, tray.cavity.rim_z_m) == pytest.approx((-0.02, 0.03), abs=0.002)
    assert not tray.cavity.is_round


def test_the_reference_puts_one_mesh_into_another_and_idle_does_not(tray, tmp_path, monkeypatch):
    item = props.from_mesh(save(elbow(), tmp_path / "elbow.obj"))
    monkeypatch.setitem(SUITE.tasks, "own_objects", replace(placing(item, tray), horizon_steps=250))
    study = {"tasks": "own_objects", "seeds": [100], "conditions": "direct", "progress": False}
    assert lib.run(**study, operator="reference", out=tmp_path / "a").success.all()
    assert not lib.run(**study, operator="idle", max_decisions=2, out=tmp_path / "b").success.any()


def red_over_blue(kind):
    mesh = brick().subdivide()
    if kind == "vertices":
        mesh.unmerge_vertices()
        is_high = np.repeat(mesh.triangles_center[:, 2] > 0, 3)
        mesh.visual.vertex_colors = np.where(is_high[:, None], (255, 0, 0), (0, 0, 255))
    else:
        picture = Image.new("RGB", (16, 16), "blue")
        picture.paste("red", (0, 0, 16, 8))
        mesh.visual = trimesh.visual.TextureVisuals(0.5 + 10 * mesh.vertices[:, [0, 2]], image=picture)
        mesh.visual.material.diffuse = (255, 255, 255, 255)
    return mesh


@pytest.mark.parametrize("suffix", ["obj", "glb"])
@pytest.mark.parametrize("kind", ["vertices", "texture"])
def test_it_is_drawn_in_the_files_colours_the_right_way_up(tmp_path, kind, suffix):
    path = save(red_over_blue(kind), tmp_path / f"a.{suffix}")
    for material in tmp_path.glob("*.mtl"):  # a scan's material often has nothing but its picture
        material.write_text(re.sub(r"(?m)^[KN].*", "", material.read_text()))
    prop = props.from_mesh(path, up="z")
    image = render.render(*on_a_floor((prop, 0)), "front", 32, 32)
    np.testing.assert_allclose(image[[11, 21], 16], [(255, 0, 0), (0, 0, 255)], atol=30)


def test_a_file_without_a_material_is_grey_and_an_inside_out_one_is_turned(tmp_path):
    mesh = red_over_blue("texture")
    mesh.invert()
    lines = trimesh.exchange.obj.export_obj(mesh).splitlines()
    (tmp_path / "a.obj").write_text("\n".join(line for line in lines if "mtl" not in line))
    prop = props.from_mesh(tmp_path / "a.obj")
    assert [skin.paint for skin in prop.skins] == [props.COLOURS["grey"]]
    assert np.linalg.det(prop.skins[0].shape.corners_m).sum() / 6 == pytest.approx(0.06 * 0.03 * 0.04)


def test_the_files_content_is_in_the_tasks_identity_and_their_folder_is_not(tmp_path):
    def identity(folder):
        return task_id(SUITE, placing(props.from_mesh(tmp_path / folder / "a.obj"), props.bowl("blue")))

    for folder in "ab":
        (tmp_path / folder).mkdir()
        save(red_over_blue("texture"), tmp_path / folder / "a.obj")
    assert identity("a") == identity("b")
    (texture,) = (tmp_path / "b").glob("*.png")
    Image.new("RGB", (16, 16), "green").save(texture)
    assert identity("a") != identity("b")
    texture.write_bytes(texture.read_bytes()[:50])
    with pytest.raises(lib.UsageError, match=f"{texture.name}, which is missing"):
        identity("b")
    assert props.from_mesh(tmp_path / "b/a.obj", colour="Red").skins[0].paint == props.COLOURS["red"]


def test_parts_are_found_once(tmp_path, monkeypatch):
    first = props.from_mesh(save(brick((0.05, 0.02, 0.01)), tmp_path / "a.stl"))
    mesh_prop._made.clear()
    monkeypatch.delattr(convex_parts.coacd, "run_coacd")
    assert props.from_mesh(tmp_path / "a.stl").solids == first.solids


@pytest.mark.parametrize(
    ("name", "content", "keywords", "message"),
    [
        ("a.stl", brick().apply_scale(1000), {}, r'60 m long.*units="mm" \(it is then 0.06 m long\)'),
        ("a.stl", brick(), {"units": "mm"}, 'units="m" '),
        ("a.stl", brick(), {"units": "mm", "size_m": 0.1}, "not both"),
        ("a.stl", brick(), {"mass_kg": 0}, "mass_kg must be"),
        ("a.stl", brick(), {"up": "w"}, "up must be"),
        ("a.stl", brick(), {"container": True}, "no hollow"),
        ("a.obj", b"v 0 0 0\nv .1 0 0\nv 0 .1 .1\nf 1 2 3", {}, "is flat"),
        ("a.obj", b"v 0 0 0\nv .1 0 0\nv 0 .1 .1\n", {}, "no triangles"),
        ("a.obj", b"v 0 0 0\nv .1 0 0\nv 0 .1 .1\nf 1 2 9", {}, "damaged"),
        ("a.obj", b"v 0 0 nan\nv .1 0 0\nv 0 .1 .1\nf 1 2 3", {}, "not numbers"),
        ("a.glb", brick().export(file_type="glb")[:-40], {}, "damaged"),
        ("a.stl", brick().export(file_type="stl")[:-40], {}, "damaged"),
        ("a.glb", b'glTF{"extensionsRequired":["KHR_draco_mesh_compression"]}', {}, "is compressed"),
        ("a.stl", b"version https://git-lfs.github.com/spec/v1\n", {}, "git lfs pull"),
        ("a.stl", brick(), {"name": ["a", "b"]}, "name takes one name"),
        ("a.stl", b"", {}, "is empty"),
        ("a.fbx", b"x", {}, "not an OBJ, STL or GLB"),
        ("a.stl", None, {}, "No such file"),
    ],
)
def test_an_unusable_mesh_is_refused_with_the_cause(tmp_path, name, content, keywords, message):
    if content is not None:
        (tmp_path / name).write_bytes(
            content if isinstance(content, bytes) else content.export(file_type="stl")
        )
    with pytest.raises(lib.UsageError, match=message):
        props.from_mesh(tmp_path / name, **keywords)


def test_a_mesh_past_the_limits_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(mesh_file, "MAX_TRIANGLES", 11)
    with pytest.raises(lib.UsageError, match="12 triangles, and the limit is 11"):
        props.from_mesh(path := save(brick(), tmp_path / "a.stl"))
    os.truncate(path, 51_000_000)
    with pytest.raises(lib.UsageError, match="51 MB, and the limit is 50"):
        props.from_mesh(path)
