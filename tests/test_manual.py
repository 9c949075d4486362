"""The manual is true to the source: its links lead somewhere, its names exist, and nothing is left out."""

import json
import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

import lib
from docs import generate
from lib.study.config import KEYWORDS

ROOT = Path(__file__).resolve().parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OTHER_PAGES = ("CHANGELOG.md", "notebooks/*.md", "notebooks/*.ipynb", "data/[ep]*/README.md")
PAGES = MANUAL + [page for pattern in OTHER_PAGES for page in sorted(ROOT.glob(pattern))]


@cache
def tokens(page):
    text = page.read_text()
    if page.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    return MarkdownIt().enable("table").parse(text)


def anchors(page):
    """GitHub's anchor for each heading."""
    parsed = tokens(page)
    headings = (parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each link or picture within the repository, with the name in code font that its text starts with."""
    for block in tokens(page):
        for at, token in enumerate(block.children or ()):
            address = token.attrGet("href") or token.attrGet("src")
            if address and not urlsplit(address).scheme:
                text = block.children[at + 1] if token.type == "link_open" else token
                yield unquote(address), text.content if text.type == "code_inline" else ""


def fault(page, address, name=""):
    path, _, anchor = address.partition("#")
    target = (page.parent / path).resolve() if path else page
    if not target.exists():
        return "no such file"
    if target.suffix == ".md" and anchor and anchor not in anchors(target):
        return "no such heading"
    if target.suffix == ".md" and name.removeprefix("lib.") not in target.read_text():
        return "never mentions the name"
    return None


def faults(page):
    return {address: why for address, name in links(page) if (why := fault(page, address, name))}


def test_each_kind_of_bad_link_is_found(tmp_path):
    (tmp_path / "b.md").write_text("# The `cap`, again\n```\n# Comment\n```\n")
    (page := tmp_path / "a.md").write_text(
        "[`cap`](b.md#the-cap-again) [x](b.md#comment) [`gate`](b.md)\n\n| ![x](c.png) |\n|---|\n"
    )
    assert faults(page) == {
        "b.md#comment": "no such heading",
        "b.md": "never mentions the name",
        "c.png": "no such file",
    }


def test_every_link_leads_to_what_it_names():
    assert {str(page.relative_to(ROOT)): found for page in PAGES if (found := faults(page))} == {}


def test_every_page_that_the_source_names_exists():
    sources = [*ROOT.glob("lib/**/*.py"), *ROOT.glob("lib/**/*.csv"), *ROOT.glob("bench/**/*.py")]
    named = {
        each for path in sources for each in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", path.read_text())
    }
    assert named
    assert [address for address in named if fault(ROOT / "README.md", address)] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / address.partition("#")[0] for address, _ in links(MANUAL[0])}
    assert [page.name for page in MANUAL[1:] if page not in linked] == []


@pytest.mark.parametrize("module", generate.MODULES, ids=lambda module: module.__name__)
def test_every_name_in_the_manual_exists(module):
    pattern = rf"\b{module.__name__.split('.')[-1]}\.(?!md\b|ipynb\b)(\w+)"
    named = {name for page in MANUAL for name in re.findall(pattern, page.read_text())}
    submodules = {path.stem for path in Path(module.__file__).parent.iterdir()}
    assert named
    assert named - {*module.__all__, *submodules} == set()


def test_a_page_other_than_the_lists_explains_every_keyword():
    generated = ("keywords.md", "reference.md")
    text = "".join(page.read_text() for page in MANUAL if page.name not in generated)
    unexplained = {name for name in KEYWORDS if not re.search(rf"`{name}[`=]", text)}
    assert unexplained <= {"progress"}  # its line in keywords.md says all there is


def test_the_generated_pages_are_current():
    stale = [path.name for path, text in generate.pages().items() if path.read_text() != text]
    assert not stale, "Run `make docs`."


def test_the_generated_pages_leave_nothing_out():
    keywords, reference = generate.pages().values()
    assert set(re.findall(r"^\| `(\w+)`", keywords, re.MULTILINE)) == set(KEYWORDS)
    assert all(f"\n### lib.plots.{name}\n" in reference for name in lib.plots.__all__)
    assert "\nlib.sweep(vary, **keywords)\n" in reference
    assert "\n- `lost_at`: Whether to find the decision after which" in reference
