"""What the tests of released folders share."""

import json

PAIR = {"tasks": "yogurt_into_bowl", "progress": False}
USE_RELEASE = {1: r"use version 0\.1\.0 \(commit 3bfa93d\)", 2: r"use version 0\.2\.0 \(commit e470e14"}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.json*")}


def manifest_of(folder):
    return json.loads((folder / "run.json").read_text())
