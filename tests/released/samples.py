"""What the tests of released folders share."""

import json

import lib

PAIR = {"tasks": "yogurt_into_bowl", "progress": False}
USE_RELEASE = {
    1: r"use version 0\.1\.0 \(commit 3bfa93d\)",
    2: r"use version 0\.2\.0 \(commit e470e14",
    3: r"use version 0\.3\.0 \(commit 91315eb",
}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.json*")}


def manifest_of(folder):
    return json.loads((folder / "run.json").read_text())


def paid_again(out, **keywords):
    """Repeat the call that made a paid sample, on a new server. Return the table and the billed requests."""
    recorded = manifest_of(out)["configuration"]
    study = PAIR | {"operator": "model", "max_decisions": recorded["max_decisions"], "out": out}
    with lib.loopback.Server(lib.loopback.ReferenceAnswers(out), api_key=None) as server:
        table = lib.run(**study, **keywords, base_url=server.base_url, server_name=recorded["server"])
    return table, [each for each in server.log if each.usage]
