"""Which release and commit of this package is running."""

import json
import subprocess
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path

__version__ = "0.4.2"

_CHECKOUT = Path(__file__).parents[2]


@cache
def current_release() -> dict[str, str]:
    """Return the package's `version` and git `commit`.

    The commit is "" if it is unknown, and ends in "-dirty" if lib has uncommitted edits.
    """
    if not (_CHECKOUT / "pyproject.toml").exists():  # pip notes the commit when it installs from a git URL
        source = json.loads(distribution("astra-embodied").read_text("direct_url.json") or "{}")
        return {"version": __version__, "commit": source.get("vcs_info", {}).get("commit_id", "")[:12]}
    commit = _git("rev-parse", "--short=12", "HEAD")
    return {"version": __version__, "commit": commit + "-dirty" * bool(_git("status", "--porcelain", "lib"))}


@cache
def mujoco_version() -> str:
    """Return the installed MuJoCo's version, without importing it."""
    return version("mujoco")


def release_name(release: Mapping[str, str]) -> str:
    """Name a release for a message, as in "version 0.1.0 (commit 3bfa93d)"."""
    return f"version {release['version']} (commit {release['commit'] or 'unknown'})"


def advice_if_other(release: Mapping[str, str]) -> str:
    """Return a sentence to end a refusal with, if another release wrote the record, and otherwise ""."""
    if release == current_release():
        return ""
    return f" If you have changed nothing, this release has: use {release_name(release)}."


def _git(*arguments: str) -> str:
    try:
        command = ["git", "--git-dir=.git", "--no-optional-locks", *arguments]
        return subprocess.run(command, cwd=_CHECKOUT, capture_output=True, text=True).stdout.strip()
    except FileNotFoundError:  # git is not installed
        return ""
