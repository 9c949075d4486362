"""Runs a notebook, and returns the outputs of each code cell."""

import base64
import copy

import nbformat
import papermill

from bench.browser import NO_CHROMIUM, PATIENCE_S, find_chromium, open_lab
from lib.core.errors import RunError
from tests.notebooks import OPENS_WIDGET, ROOT, code_cells

WIDGET = "application/vnd.jupyter.widget-view+json"
WINDOW_PX = {"width": 1366, "height": 1100}  # tall enough for a whole widget
AT_REST_MS = 3000  # a widget's pictures and marks come from threads, after its cell has ended
LAST_OUTPUTS = "at => jupyterapp.shell.currentWidget.content.model.cells.get(at).toJSON().outputs"


def execute(notebook, scratch, parameters):
    if any(OPENS_WIDGET.search(cell.source) for cell in code_cells(notebook)):
        if parameters:
            raise RunError("A notebook with a widget runs only at its defaults.")
        return _in_browser(notebook, scratch)
    try:
        executed = papermill.execute_notebook(
            copy.deepcopy(notebook), None, parameters, progress_bar=False, cwd=ROOT, iopub_timeout=PATIENCE_S
        )
    except papermill.PapermillExecutionError as error:
        raise RunError(str(error)) from None
    return [cell.outputs for cell in code_cells(executed)]


def _in_browser(notebook, scratch):
    """Run the cells in JupyterLab, and put a screenshot in the place of each widget."""
    if not find_chromium():
        raise RunError(f"A picture of its widget {NO_CHROMIUM}.")
    sources, outputs = [cell.source for cell in code_cells(notebook)], []
    with open_lab(scratch) as lab:
        lab.page.set_viewport_size(WINDOW_PX)
        lab.open("notebook", *sources)
        for at in range(len(sources)):
            lab.run_cell(at)
            outputs.append(nbformat.from_dict(lab.page.evaluate(LAST_OUTPUTS, at)))
            for output in outputs[-1]:
                if output.output_type == "error":
                    raise RunError("\n".join(output.traceback))
        for at, cell_outputs in enumerate(outputs):
            views = [each for each in cell_outputs if WIDGET in each.get("data", {})]
            views = [each for each in views if "|" not in each.data["text/plain"]]  # not the progress bars
            for number, view in enumerate(views):
                widget = lab.page.locator(".jp-Cell").nth(at).locator(".ae-root").nth(number)
                view.data["image/png"] = base64.b64encode(_screenshot(lab, widget)).decode()
    return outputs


def _screenshot(lab, widget):
    widget.scroll_into_view_if_needed()
    widget.locator("img").locator("visible=true").first.wait_for()
    last = None
    for _ in range(1000 * PATIENCE_S // AT_REST_MS):
        lab.settle()
        if (page := widget.inner_html()) == last:
            break
        last = page
        lab.page.wait_for_timeout(AT_REST_MS)
    return widget.screenshot()
