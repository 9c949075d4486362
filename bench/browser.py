"""A real JupyterLab in a real Chromium, for the widgets' benchmark and their browser test."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat
from playwright.sync_api import Locator, Page, sync_playwright

LAPTOP_PX = {"width": 1366, "height": 650}
PATIENCE_S = 120
CHROMIUM_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}
# What a person needs on screen to make a decision.
NEEDED = ":is(.ae-title, .ae-tile, .ae-status, .ae-answer button, .ae-field, .ae-field .ae-text, .ae-verdict)"
NO_CHROMIUM = "needs Chromium on PATH (on Debian: apt-get install chromium)"


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@dataclass(frozen=True)
class Lab:
    page: Page
    folder: Path  # where notebooks lie and kernels run
    url: str
    token: str

    def open(self, name: str, *cells: str) -> None:
        """A new notebook, with its kernel ready."""
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
        notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / f"{name}.ipynb")
        self.page.goto(f"{self.url}lab/workspaces/{name}/tree/{name}.ipynb?token={self.token}")
        self.page.locator(".jp-Notebook .jp-Cell").first.wait_for()
        self._in_lab("await session.ready; await session.session.kernel.info")
        self._in_lab(
            """window.unanswered = new Set();
            session.session.anyMessage.connect((_, {msg, direction}) => {
                const {msg_type, msg_id} = msg.header;
                if (direction === 'send' && msg_type === 'comm_msg') unanswered.add(msg_id);
                if (msg.content.execution_state === 'idle') unanswered.delete(msg.parent_header.msg_id);
            })"""
        )

    def run_cell(self, index: int) -> None:
        """Returns once it has run."""
        self._in_lab(
            f"app.shell.currentWidget.content.activeCellIndex = {index};"
            "await app.commands.execute('notebook:run-cell')"
        )

    def show(self, code: str) -> None:
        """Run code in place of the first cell's, and scroll the widget that it gives to the top."""
        self._in_lab(
            f"app.shell.currentWidget.content.widgets[0].model.sharedModel.setSource({json.dumps(code)})"
        )
        self.run_cell(0)
        error = self.page.locator('[data-mime-type="application/vnd.jupyter.stderr"] :text("Traceback")')
        self.shown(".ae-tile img").or_(error).or_(self.shown(".ae-problem")).first.wait_for()
        self.settle()
        self.page.locator(".ae-root").evaluate("node => node.scrollIntoView()")

    def settle(self) -> None:
        """Returns once the kernel has handled all that was sent to it, and its answers are on the page."""
        # Widgets have a thread of their own in the kernel, so running a cell would not wait for them.
        self._in_lab(
            "for (let quiet = 0; quiet < 3; quiet = window.unanswered.size ? 0 : quiet + 1)"
            "await new Promise(done => setTimeout(done, 20))"
        )

    def click_pixel(self, camera: str, u: float, v: float) -> None:
        image = self.shown(f'[data-camera="{camera}"] img')
        scale = image.evaluate("node => node.getBoundingClientRect().width / node.naturalWidth")
        image.click(position={"x": u * scale, "y": v * scale})

    def off_screen(self, selector: str = NEEDED) -> list[str]:
        """The text of the shown parts that cannot be seen whole without scrolling, or are cut off."""
        return self.shown(selector).evaluate_all(
            """nodes => nodes.filter(node => {
                const box = node.getBoundingClientRect();
                const view = node.closest('.jp-WindowedPanel-outer').getBoundingClientRect();
                const root = node.closest('.ae-root').getBoundingClientRect();
                const isCut = node.matches('.ae-text, button') && node.scrollWidth > node.clientWidth + 1;
                const isOut = box.top < view.top - 1 || box.bottom > view.bottom + 1;
                return isCut || isOut || box.right > root.right;
            }).map(node => node.textContent.slice(0, 40) || node.className)"""
        )

    def restart_kernel(self) -> None:
        self._in_lab("await session.restartKernel(); await session.session.kernel.info; unanswered.clear()")

    def use_theme(self, name: str) -> None:
        self._in_lab(f"await app.commands.execute('apputils:change-theme', {{theme: {json.dumps(name)}}})")
        self.page.locator(f'body[data-jp-theme-name="{name}"]').wait_for(state="attached")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def typeset(self, area: Locator) -> None:
        """Set JupyterLab's MathJax on a part of the page, as other front ends do on all of it."""
        area.evaluate(
            """async node => {
                const plugins = window.jupyterapp.pluginRegistry._plugins;
                await plugins.get('@jupyterlab/mathjax-extension:plugin').service.typeset(node);
            }"""
        )

    def shown(self, selector: str) -> Locator:
        return self.page.locator(f".ae-root {selector}").locator("visible=true")

    def button(self, label: str, within: str = "") -> Locator:
        area = self.page.locator(f".ae-root {within}")
        return area.get_by_role("button", name=label, exact=True).locator("visible=true")

    def _in_lab(self, script: str) -> None:
        self.page.evaluate(
            "async () => { const app = window.jupyterapp; await app.restored;"
            f"const session = app.shell.currentWidget.sessionContext; {script}; }}"
        )


@contextmanager
def open_lab(scratch: Path) -> Iterator[Lab]:
    """On a free port of 127.0.0.1, with its settings in `scratch` and no key in its environment."""
    if not (chromium := find_chromium()):
        raise RuntimeError(f"This {NO_CHROMIUM}.")
    folder, home, token = scratch / "notebooks", scratch / "jupyter", secrets.token_hex(16)
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in SETTINGS.items():
        path = home / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    homes = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
    environment |= {name: str(home / place) for name, place in homes.items()}
    environment |= {"JUPYTER_TOKEN": token, "JUPYTER_PREFER_ENV_PATH": "1"}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--expose-app-in-browser"]
    command += ["--ip=127.0.0.1", "--port=0", "--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with (home / "server.log").open("wb") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        url = _address(server, home)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
            page = browser.new_page(viewport=LAPTOP_PX)
            page.set_default_timeout(1000 * PATIENCE_S)
            yield Lab(page, folder, url, token)
    finally:
        server.terminate()
        try:
            server.wait(30)
        except subprocess.TimeoutExpired:
            server.kill()


def _address(server: subprocess.Popen, home: Path) -> str:
    deadline_s = time.monotonic() + PATIENCE_S
    while server.poll() is None and time.monotonic() < deadline_s:
        for path in home.glob("runtime/jpserver-*.json"):
            if (content := path.read_text()).rstrip().endswith("}"):
                return json.loads(content)["url"]
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'server.log').read_text()}")
