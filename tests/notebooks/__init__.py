"""The notebooks as the repository stores them, with their outputs. `make figures` refreshes those."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
NOTEBOOKS = {path.stem: path for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
OPENS_WIDGET = re.compile(r"\blib\.(review|view|mark_video)\(")


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]
