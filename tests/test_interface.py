"""The public interface, as editors, type checkers and help() see it."""

import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from IPython.core.completer import provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell

import lib
from lib.study.config import KEYWORDS

ROOT = Path(lib.__file__).parents[1]


def test_mypy_rejects_a_misspelt_name_keyword_or_type(tmp_path):
    program = (
        "import lib\nlib.run(suite='hanoi', seeds=[1])\nlib.rnu()\nlib.run(suit='a')\nlib.run(max_usd=[1])"
    )
    (path := tmp_path / "program.py").write_text(program)
    checked = subprocess.run([sys.executable, "-m", "mypy", path], cwd=ROOT, capture_output=True, text=True)
    assert re.findall(r"program\.py:(\d): error", checked.stdout) == ["3", "4", "5"]


def test_a_notebook_completes_the_keywords():
    shell = InteractiveShell()
    shell.user_ns["lib"] = lib
    with provisionalcompleter():
        offered = {each.text for each in shell.Completer.completions("lib.run(max_", 12)}
    assert {"max_usd=", "max_decisions="} <= offered


def test_help_gives_every_keyword():
    assert list(inspect.signature(lib.run).parameters) == list(KEYWORDS)
    assert all(f"{name}: {keyword.meaning[:30]}" in lib.run.__doc__ for name, keyword in KEYWORDS.items())


@pytest.mark.parametrize("name", [name for name in lib.__all__ if name != "__version__"])
def test_every_export_is_documented(name):
    export = getattr(lib, name)
    assert inspect.getdoc(export)
    if inspect.isfunction(export):
        assert [each for each in inspect.signature(export).parameters if each not in export.__doc__] == []


def test_the_version_is_cited_and_recorded(slider, tmp_path):
    assert f"\nversion: {lib.__version__}\n" in (ROOT / "CITATION.cff").read_text()
    lib.run(suite="slider", tasks="near", out=tmp_path, progress=False)
    (release,) = json.loads((tmp_path / "run.json").read_text())["written_by"]
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=ROOT, capture_output=True, text=True).stdout
    assert (release["version"], release["commit"][:12]) == (lib.__version__, head[:12])
