"""Where the export of LIBERO is kept, and how to read a scene from it."""

import functools
import json
import os
from pathlib import Path
from typing import Any

import platformdirs

from lib.core.errors import UsageError
from lib.sim.libero import HORIZON_STEPS

STARTS = 50
FORMAT = 1  # raise it when `exporter` changes what it writes


class NotExported(UsageError):
    """A start of LIBERO is needed that the export does not hold."""


def export_folder() -> Path:
    """Return the folder that ASTRA_LIBERO names, or else one in the user's cache."""
    default = Path(platformdirs.user_cache_dir("astra-embodied"), "libero")
    return Path(os.environ.get("ASTRA_LIBERO") or default).expanduser().resolve()


def assets_folder() -> Path:
    return export_folder() / "assets"


def scene_file(folder: str, index: int) -> Path:
    return export_folder() / "scenes" / folder / f"{index}.json"


def read_scene(folder: str, index: int, seed: int) -> dict[str, Any]:
    """Return what `exporter` wrote for a task. Raises UsageError unless it includes this seed's start."""
    if not 0 <= seed < STARTS:
        raise UsageError(f"LIBERO's seeds are its official starts, 0 to {STARTS - 1}; got {seed}.")
    file = scene_file(folder, index)
    scene = _parsed(file, file.stat().st_mtime_ns) if file.exists() else {}
    if scene.get("format") == FORMAT and str(seed) in scene["starts"]:
        return scene
    command = "make libero"
    if folder not in HORIZON_STEPS:
        command += f' ARGS="--source <a checkout of LIBERO-PRO> --variants {folder.split("_")[-1]}"'
    raise NotExported(
        f"Start {seed} of {folder} {index} has not been exported to {export_folder()}. "
        f"Run `{command}` in the checkout; see docs/libero.md."
    )


@functools.lru_cache(64)
def _parsed(file: Path, changed_ns: int) -> dict[str, Any]:
    """Read a scene's file. `changed_ns` is there so that a new export is read again."""
    scene: dict[str, Any] = json.loads(file.read_text())
    return scene
