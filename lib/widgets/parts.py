"""Small helpers for building widgets, and `Panel`, the base class of the top-level ones."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import ipywidgets as w

from lib.core.colours import COLOURS
from lib.core.errors import EpisodeError, Halt, UsageError
from lib.widgets import markup

_log = logging.getLogger(__name__)


def shipped_text(name: str) -> str:
    """Return a script or a style sheet of this package. Given a path, anywidget never frees a widget."""
    return files("lib.widgets").joinpath(name).read_text(encoding="utf-8")


def styled[W: w.DOMWidget](widget: W, classes: str) -> W:
    """Give a widget the space-separated CSS `classes`, each prefixed with "ae-", and return it."""
    for name in classes.split():
        widget.add_class(f"ae-{name}")
    return widget


def box(classes: str, *children: w.Widget) -> w.Box:
    """Return a container with these CSS classes."""
    return styled(w.Box(children), classes)


def html(classes: str = "", value: str = "") -> w.HTML:
    """Return an HTML widget with these CSS classes."""
    return styled(w.HTML(value), classes)


def button(label: str, on_click: Callable[[], object], classes: str = "", **traits: Any) -> w.Button:
    """Return a button that calls `on_click` without arguments."""
    made = styled(w.Button(description=label, **traits), classes)
    made.on_click(lambda _: on_click())
    return made


def on_value(widget: w.Widget, changed: Callable[[], object]) -> None:
    """Call `changed` whenever the widget's value changes."""
    widget.observe(lambda _: changed(), "value")


def reveal(widget: w.DOMWidget, is_shown: object) -> None:
    """Show or hide a widget."""
    widget.layout.display = None if is_shown else "none"


def mark(widget: w.DOMWidget, name: str, is_on: object) -> None:
    """Add or remove one of a widget's CSS classes."""
    (widget.add_class if is_on else widget.remove_class)(f"ae-{name}")


def dispose(widget: w.Widget) -> None:
    """Close a widget and its children. Until then, ipywidgets keeps alive all that they refer to."""
    for part in (
        *getattr(widget, "children", ()),
        *(getattr(widget, name, None) for name in ("layout", "style")),
    ):
        if part is not None:
            dispose(part)
    widget.close()


def explain(error: Exception) -> str:
    """Return the message to show for an error. An unexpected error is also logged with its traceback."""
    if isinstance(error, UsageError | EpisodeError | Halt | OSError):
        return str(error)
    _log.error("A widget's action failed", exc_info=error)
    return f"{type(error).__name__}: {error}"


class Panel:
    """A widget that a notebook shows. Its actions run one at a time, and their errors appear in place."""

    def __init__(self) -> None:
        colours = "".join(f"--ae-{name}:{colour};" for name, colour in COLOURS.items())
        sheet = shipped_text("widgets.css")
        self._sheet = html("sheet", f"<style>.ae-root{{{colours}}}{sheet}</style>")
        self.problem = html("problem")
        self.widget = box("root")
        self.lock = threading.RLock()  # answers and pictures arrive on other threads
        self._is_acting = False

    def lay_out(self, *children: w.Widget) -> None:
        """Set the widgets that the panel displays."""
        self.widget.children = (self._sheet, *children)

    @contextmanager
    def acting(self, *, unasked: bool = False) -> Iterator[None]:
        """Run a block under the panel's lock, and show any error in the panel instead of raising it.

        The last error is cleared first, unless the block is `unasked`: the work of a thread, not of a click.
        """
        with self.lock:
            was_acting, self._is_acting = self._is_acting, True
            self.problem.value = self.problem.value if was_acting or unasked else ""
            try:
                yield
            except Exception as error:  # a callback's exception would go to a log that nobody has open
                self.problem.value = markup.notice(explain(error), "bad")
            finally:
                self._is_acting = was_acting

    def action[**P](self, act: Callable[P, object]) -> Callable[P, None]:
        """Wrap `act` as a widget callback that holds the panel's lock and shows any error in the panel.

        The callback does nothing if it is triggered by changes that another action is making.
        """

        def guarded(*args: P.args, **keywords: P.kwargs) -> None:
            with self.lock:
                if not self._is_acting:
                    with self.acting():
                        act(*args, **keywords)

        return guarded

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return self.widget._repr_mimebundle_(**options) | {"text/plain": repr(self)}
