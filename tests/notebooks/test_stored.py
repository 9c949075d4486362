"""Each notebook must be small and readable as the repository stores it."""

import re

import nbformat
import pytest

from lib.suites import MODULES
from tests.notebooks import NOTEBOOKS, OPENS_WIDGET, ROOT, code_cells

MOST_BYTES, MOST_BYTES_IN_ALL = 600_000, 5_500_000
SHOWN_WITHOUT_A_KERNEL = {"text/plain", "text/html", "text/markdown", "image/png", "image/jpeg"}
MACHINE_PATH = re.compile(r"(?<![\w.:/-])/(tmp|var|private|home|Users|root|work|opt|usr|mnt)/|\b[A-Z]:\\")
TERMS = ("Direct", "Hybrid", "Score", "SPL", "nDTW", "PASSAGE", "takeover")
INDEX = (ROOT / "notebooks" / "README.md").read_text()


@pytest.fixture(params=NOTEBOOKS)
def notebook(request):
    return nbformat.read(NOTEBOOKS[request.param], 4)


def texts(cell):
    for output in cell.outputs:
        yield output.get("text", "")
        yield from (text for kind, text in output.get("data", {}).items() if kind.startswith("text/"))


def test_they_are_small():
    sizes = {name: path.stat().st_size for name, path in NOTEBOOKS.items()}
    assert not {name: size for name, size in sizes.items() if size > MOST_BYTES}
    assert sum(sizes.values()) < MOST_BYTES_IN_ALL


def test_it_is_stored_as_one_whole_run(notebook):
    cells = code_cells(notebook)
    counts = [cell.execution_count for cell in cells]
    assert counts == list(range(1, len(cells) + 1)), "Refresh it with `make figures ARGS=NAME`."
    assert any(cell.outputs for cell in cells)
    assert [cell.metadata.get("tags") for cell in cells if cell.metadata] == [["parameters"]]
    assert set(notebook.metadata) == {"kernelspec", "language_info"}


def test_its_outputs_need_no_kernel_and_tell_nothing_of_the_machine(notebook):
    for cell in code_cells(notebook):
        kinds = {kind for output in cell.outputs for kind in output.get("data", ())}
        assert kinds <= SHOWN_WITHOUT_A_KERNEL
        assert not any(each.output_type == "error" or each.get("name") == "stderr" for each in cell.outputs)
        if cell.execution_count and OPENS_WIDGET.search(cell.source):
            assert kinds & {"image/png", "image/jpeg"}
        for text in texts(cell):
            assert not MACHINE_PATH.search(text)
            assert not re.search(r"<video|<td>(NaN|nan|&lt;NA&gt;)</td>", text)


def test_it_says_whose_outputs_it_stores_and_defines_its_terms(notebook):
    prose = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    assert "stored in the repository" in prose[0], "Its first cell must say whose results it shows."
    prose = "\n".join(prose)
    defined = " ".join(re.findall(r"\*\*(.+?)\*\*", prose))
    assert not [term for term in TERMS if re.search(rf"\b{term}\b", prose) and term not in defined]


def test_the_index_lists_every_notebook_and_every_suite():
    assert set(re.findall(r"\((\w+)\.ipynb\)", INDEX)) == set(NOTEBOOKS)
    rows = "".join(line for line in INDEX.splitlines() if line.startswith("| ["))
    assert not [suite for suite in MODULES if f"`{suite}`" not in rows]
