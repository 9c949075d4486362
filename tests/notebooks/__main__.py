"""Run notebooks at their defaults, store their outputs in them, and write their figures to figures/.

`python -m tests.notebooks gripper paper` refreshes those two, and with no names it refreshes all. A name such
as `gripper:bimanual` draws the figures of another suite, and stores nothing in the notebook.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import nbformat
from PIL import Image

from lib.core.errors import RunError, UsageError, choose
from tests.notebooks import NOTEBOOKS, ROOT, code_cells
from tests.notebooks.executing import execute
from tests.notebooks.storing import store

OTHER_SUITES = ("gripper:bimanual", "gripper:challenge", "humanoid:household")
FIGURES = ROOT / "figures"
EXAMPLE_PX = 1600  # the largest width of a picture in figures/examples


def refresh(study, scratch):
    name, _, suite = study.partition(":")
    path = NOTEBOOKS[name]
    notebook = nbformat.read(path, 4)
    with patch.dict(os.environ, ASTRA_SCRATCH=str(scratch)):
        outputs = execute(notebook, scratch, {"suite": suite, "seeds": 0} if suite else {})
    if not suite:
        now = nbformat.read(path, 4)  # its prose may have been edited meanwhile
        if [cell.source for cell in code_cells(now)] != [cell.source for cell in code_cells(notebook)]:
            raise RunError("Its code was edited while it ran.")
        store(now, outputs, folders=(scratch, ROOT))
        nbformat.write(now, path)
    for figure in scratch.glob("figures/*.*"):
        shutil.copy(figure, FIGURES)
    for example in FIGURES.glob("examples/*.jpg"):  # the pictures that the manual shows
        if (fresh := scratch / "figures" / f"{example.stem}.png").exists():
            picture = Image.open(fresh).convert("RGB")
            picture.thumbnail((EXAMPLE_PX, picture.height), Image.Resampling.LANCZOS)
            picture.save(example, quality=85, optimize=True)


def main(names):
    studies = []
    for each in names:
        name, colon, suite = each.partition(":")
        studies.append(choose("notebook", Path(name).stem, NOTEBOOKS) + colon + suite)
    failed = []
    for study in studies or [*NOTEBOOKS, *OTHER_SUITES]:
        before_s = sum(os.times()[:4])
        try:
            with tempfile.TemporaryDirectory() as scratch:  # a new one, so that nothing comes from an old run
                refresh(study, Path(scratch).resolve())
        except RunError as error:
            failed.append(study)
            print(f"{study} failed, and is left as it was. {error}", file=sys.stderr, flush=True)
        else:
            print(f"{study}: {sum(os.times()[:4]) - before_s:.0f} s of CPU", flush=True)
    if failed:
        sys.exit(f"Not refreshed: {' '.join(failed)}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except UsageError as error:
        sys.exit(str(error))
