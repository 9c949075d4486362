"""Export LIBERO's scenes and settled starts. This script runs in LIBERO's environment, and never imports lib.

`install` gives it a JSON object as its input. For each scene it writes one JSON file, which `exported` reads,
and it copies the meshes and textures to a shared folder.
"""

from __future__ import annotations

import hashlib
import io
import json
import multiprocessing
import os
import pickle
import runpy
import sys
import xml.etree.ElementTree as ET
import zipfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import mujoco
import numpy as np
from libero.libero import get_libero_path
from libero.libero.envs.env_wrapper import ControlEnv
from PIL import Image
from robosuite.utils.binding_utils import MjSim

WAITING_STEPS, WAITING_ACTION = 10, [0, 0, 0, 0, 0, 0, -1]  # what evaluations run first, for objects to land
MAX_TEXTURE_PX = 1024  # many are 4096 wide, which costs 50 MB in each world and shows in no picture


def task_names(task_set: str) -> list[str]:
    """Return the names of a set's tasks, in the order of LIBERO's task ids."""
    # The file is run by itself, because importing its package needs PyTorch.
    table = Path(get_libero_path("benchmark_root"), "benchmark", "libero_suite_task_map.py")
    return runpy.run_path(str(table))["libero_task_map"][task_set]


def bddl_file(folder: str, name: str) -> Path:
    return Path(get_libero_path("bddl_files"), folder, f"{name}.bddl")


class _ArrayUnpickler(pickle.Unpickler):
    """Reads a NumPy array, and refuses the arbitrary code that a pickle can hold."""

    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[0] in ("numpy", "_codecs") and name in (
            "_reconstruct",
            "ndarray",
            "dtype",
            "encode",
        ):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"A file of starts holds {module}.{name}, which is no array.")


def official_starts(folder: str, name: str) -> np.ndarray:
    """Return a task's stored states, one a row."""
    file = Path(get_libero_path("init_states"), folder, f"{name}.pruned_init")
    if not file.exists():  # the repack stores the same arrays in NumPy's format
        with np.load(f"{file}.npz") as stored:
            return stored[stored.files[0]]
    with zipfile.ZipFile(file) as archive:  # this is what torch.save writes
        (member,) = (each for each in archive.namelist() if each.endswith("data.pkl"))
        return np.array(_ArrayUnpickler(io.BytesIO(archive.read(member))).load())


def open_env(file: Path, cameras: bool = False) -> Any:
    """Return LIBERO's environment for a BDDL file, with or without its two 256 px cameras."""
    sizes = {"camera_heights": 256, "camera_widths": 256}
    options = {"use_camera_obs": cameras, "has_offscreen_renderer": cameras, "hard_reset": False}
    return ControlEnv(str(file), ignore_done=True, **sizes, **options)


def open_bare_env(file: Path) -> Any:
    """Return an environment with the same physics and judge, but faster: it has no looks or senses."""
    build = MjSim.from_xml_string
    with patch.object(MjSim, "from_xml_string", lambda xml: build(_without_looks(xml))):
        env = open_env(file)
    env.env._update_observables = lambda force=False: None
    env.env._get_observations = lambda force_update=False: {}
    return env


def go_to_start(env: Any, states: np.ndarray, start: int) -> dict[str, Any]:
    """Begin an episode as evaluations do, and return the observation after the waiting steps."""
    env.seed(start)  # a stored state leaves out the fixtures, which the reset places at random
    env.reset()
    env.robots[0].gripper.current_action = np.zeros(1)  # only a reset that rebuilds the model clears it
    env.set_init_state(states[start])
    for _ in range(WAITING_STEPS):
        observation = env.step(WAITING_ACTION)[0]
    return observation


def _without_looks(xml: str) -> str:
    """Return MJCF with the same physics, but no textures or visual meshes. It compiles ten times faster."""
    root = ET.fromstring(xml)
    for geom in root.iter("geom"):
        if "mesh" in geom.attrib and geom.get("contype") == geom.get("conaffinity") == "0" != geom.get(
            "group", "0"
        ):
            del geom.attrib["mesh"]
            geom.attrib.update(type="sphere", size="0.01")
    used, (assets,) = {geom.get("mesh") for geom in root.iter("geom")}, root.findall("asset")
    for asset in list(assets):
        asset.attrib.pop("texture", None)
        if asset.tag == "texture" or (asset.tag == "mesh" and asset.get("name") not in used):
            assets.remove(asset)
    return ET.tostring(root, encoding="unicode")


def _write(file: Path, content: bytes) -> None:
    """Write a file in one step, so that a reader never finds half of it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.{os.getpid()}")
    draft.write_bytes(content)
    draft.replace(file)


def _with_copied_assets(xml: str, folder: Path) -> str:
    """Copy the files that MJCF names to a folder, named by their hashes, and return MJCF that uses those."""
    root = ET.fromstring(xml)
    for asset in root.iterfind("asset/*[@file]"):
        source = Path(asset.attrib["file"])
        content = source.read_bytes()
        copy = folder / (hashlib.sha256(content).hexdigest()[:16] + source.suffix.lower())
        asset.set("file", copy.name)
        if copy.exists():
            continue
        if asset.tag == "texture":
            image, smaller = Image.open(source).convert("RGB"), io.BytesIO()
            image.thumbnail((MAX_TEXTURE_PX, MAX_TEXTURE_PX))
            image.save(smaller, "PNG", compress_level=1, icc_profile=None)
            content = smaller.getvalue()
        _write(copy, content)
    return ET.tostring(root, encoding="unicode")


def _origin_m(domain: Any) -> list[float]:
    """Return the point under the robot's base at the height of the table, or else of the floor."""
    model, data = domain.sim.model._model, domain.sim.data._data
    x, y, _ = data.body("robot0_base").xpos
    others = {*domain.obj_body_id.values(), model.body("robot0_base").id}
    above, down = np.array([x + 0.55, y, 2.0]), np.array([0.0, 0.0, -1.0])
    drops = [
        mujoco.mju_rayGeom(data.geom_xpos[i], data.geom_xmat[i], model.geom_size[i], above, down, kind)
        for i, kind in enumerate(model.geom_type.tolist())
        if model.geom_contype[i] and model.body_rootid[model.geom_bodyid[i]] not in others
    ]
    return [x, y, round(above[2] - min(drop for drop in drops if drop > 0), 4)]


def _facts(domain: Any) -> dict[str, Any]:
    """Return what the judge needs besides the BDDL file. LIBERO has it in its Python classes."""
    things = {**domain.objects_dict, **domain.fixtures_dict}
    return {
        "origin_m": _origin_m(domain),
        "things": {
            name: {
                "body": thing.root_body,
                "joints": list(thing.joints or ()),
                "ranges": thing.object_properties.get("articulation", {}),
                "glows": [site for site, _ in thing.object_properties["vis_site_names"].values()],
            }
            for name, thing in things.items()
        },
        "regions": {
            name: {
                "parent": site.parent_name if site.parent_name in things else "",
                "joints": site.joints or [],
            }
            for name, site in domain.object_sites_dict.items()
        },
    }


def _state(domain: Any) -> dict[str, Any]:
    model, data, controller = domain.sim.model._model, domain.sim.data._data, domain.robots[0].controller
    fixtures = [model.body(thing.root_body) for thing in domain.fixtures]
    return {
        "qpos": data.qpos.tolist(),
        "qvel": data.qvel.tolist(),
        "ctrl": data.ctrl.tolist(),
        "goal_rotation": controller.goal_ori.tolist(),
        "posture_rad": controller.initial_joint.tolist(),
        "fixtures": {body.name: [*body.pos, *body.quat] for body in fixtures},
    }


def export(job: dict[str, Any]) -> str:
    """Export the starts that a scene's file lacks, and return a line that says what was done."""
    file, name = Path(job["file"]), task_names(job["set"])[job["index"]]
    bddl = bddl_file(job["folder"], name)
    scene = json.loads(file.read_text()) if file.exists() else {}
    header = {**job["header"], "name": name, "bddl": bddl.read_text(encoding="utf-8")}
    starts = scene["starts"] if all(scene.get(key) == header[key] for key in header) else {}
    states = official_starts(job["folder"], name)
    missing = [start for start in job["starts"] if str(start) not in starts and start < len(states)]
    if missing:
        env = open_bare_env(bddl)
        for start in missing:
            go_to_start(env, states, start)
            starts[str(start)] = _state(env.env)
        mjcf = _with_copied_assets(env.env.model.get_xml(), Path(job["assets"]))
        _write(file, json.dumps({**header, "mjcf": mjcf, **_facts(env.env), "starts": starts}).encode())
    return f"{job['folder']} {job['index']}: {len(starts)} starts, {len(missing)} new"


def main(jobs: list[dict[str, Any]], workers: int) -> None:
    for folder in dict.fromkeys(job["folder"] for job in jobs):
        if not Path(get_libero_path("bddl_files"), folder).is_dir():
            sys.exit(
                f"This LIBERO has no {folder}. For the variants, give a LIBERO-PRO checkout as --source."
            )
    print(export(jobs[0]), flush=True)  # alone, since it may download the assets and compile the controller
    with multiprocessing.Pool(workers) as pool:
        for line in pool.imap(export, jobs[1:]):
            print(line, flush=True)


if __name__ == "__main__":
    main(**json.load(sys.stdin))
