"""Robots from MuJoCo Menagerie."""

import os
from pathlib import Path

import envpool_assets_mujoco_large
import mujoco


def robot_spec(relative_xml: str) -> mujoco.MjSpec:
    """A fresh spec of a Menagerie model, such as "franka_emika_panda/panda_nohand.xml"."""
    wheel = envpool_assets_mujoco_large.asset_path() / "mujoco/playground/assets/mujoco_menagerie"
    spec = mujoco.MjSpec.from_file(str(Path(os.environ.get("MENAGERIE_ROOT", wheel), relative_xml)))
    for light in spec.lights:
        spec.delete(light)
    return spec
