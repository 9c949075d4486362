"""Upgrade records of formats 1 and 2 to the current format as they are read. The files are not changed.

Format 1 identified a task by a hash of its source code. For each task shipped in that release, format_1.json
maps that hash to the task's `task_id`.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from lib.core import typed
from lib.record.events import Row

FORMAT_1_RELEASE = {"version": "0.1.0", "commit": "3bfa93d"}
TASK_PREFIX = "task "  # starts a task's key in a folder's configuration and in frozen guidance

# The values to assume for settings that a folder of format 1 does not record.
FORMAT_1_SETTINGS = {"max_tokens": None, "guidance": "", "robot": "", "robot_version": ""}
# Format 3 added these settings. Earlier runs had these values in effect.
ABLATION_SETTINGS = dict.fromkeys(("cameras", "image_px", "reveal", "withhold", "aids"), "")
PERTURBATION_SETTINGS = {"perturbation": "none", "perturbation_version": ""}


def request_columns(row: Row) -> Row:
    """Return the columns `api` and `request_options`, which a row or configuration of format 1 lacks."""
    return {"api": "responses" if row.get("operator") == "model" else "", "request_options": ""}


def upgrade_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """Give the content of a run.json of any earlier format the settings that it lacks.

    Its `format` goes no higher than 2. A folder's settings never change, so version 0.2.0 can go on reading
    it after it has been continued, and may be needed to replay its earlier episodes.
    """
    if manifest["format"] == 1:
        manifest = _from_format_1(manifest)
    unstated = ABLATION_SETTINGS | PERTURBATION_SETTINGS
    return manifest | {"configuration": unstated | manifest["configuration"]}


def _from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """A user's own tasks have no known `task_id`. They are listed in `unidentified_tasks` until a replay
    confirms that they are unchanged.
    """
    configuration = FORMAT_1_SETTINGS | request_columns(manifest["configuration"]) | manifest["configuration"]
    configuration["label"] = typed.text("label", configuration.get("label", ""))
    task_ids, unidentified = _task_ids(configuration.get("suite", ""), configuration)
    return manifest | {
        "format": 2,
        "configuration": configuration | task_ids,
        "unidentified_tasks": unidentified,
        "written_by": [FORMAT_1_RELEASE],
    }


def upgrade_row(row: Row, manifest: dict[str, Any]) -> Row:
    """Add the columns that a row of format 1 lacks. `task_id` comes from the folder's upgraded manifest."""
    row = row | request_columns(row)
    return row | {"task_id": manifest["configuration"].get(TASK_PREFIX + row["task"], "")}


def upgrade_frozen_hashes(hashes: dict[str, str]) -> dict[str, str]:
    """Upgrade the hashes in frozen guidance of format 1.

    That format stored a hash of the simulator's source as `calibration`. Task ids now serve that purpose.
    """
    hashes, released = dict(hashes), _released().get(hashes["suite"], {})
    if hashes["calibration"] == released.get("calibration"):
        del hashes["calibration"]
        hashes["controller"] = released["controller"]
    return hashes | _task_ids(hashes["suite"], hashes)[0]


def _task_ids(suite: str, entries: dict[str, Any]) -> tuple[dict[str, str], list[str]]:
    shipped, task_ids, unidentified = _released().get(suite, {}).get("tasks", {}), {}, []
    for key, source_hash in entries.items():
        if key.startswith(TASK_PREFIX):
            task_ids[key] = shipped.get(source_hash, source_hash[:8])
            unidentified += [key.removeprefix(TASK_PREFIX)] * (source_hash not in shipped)
    return task_ids, unidentified


@cache
def _released() -> dict[str, Any]:
    released: dict[str, Any] = json.loads(files("lib.record").joinpath("format_1.json").read_bytes())
    return released
