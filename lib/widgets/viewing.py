"""`lib.view`: browse a run folder."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import ipywidgets as w

from lib.core.errors import choose
from lib.core.policy import Policy
from lib.core.typed import valid_text
from lib.record.events import Event, Row
from lib.record.folder import RunFolder
from lib.record.journal import Journal
from lib.record.rows import EPISODE, operator_name, read_row
from lib.record.table import load
from lib.replay.frames import FrameCache
from lib.replay.video import video
from lib.study.config import ModelKeywords, declared, shows_keywords
from lib.widgets import markup
from lib.widgets.pane import Pane
from lib.widgets.parts import Panel, box, button, html, mark, on_value, reveal, styled

if TYPE_CHECKING:
    from lib.widgets.console import Console

FILTERS = ("task", "condition", "end", "operator")


class Viewer(Panel):
    """The widget that `lib.view` returns. It reads an episode's full journal only when it is shown."""

    def __init__(
        self, folder: RunFolder, policy: Policy | str | None, model_keywords: dict[str, Any]
    ) -> None:
        super().__init__()
        self._folder, self._policy, self._model_keywords = folder, policy, model_keywords
        self._frames = FrameCache()
        self.frame_executor, self._video_executor = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.console: Console | None = None
        filters = (*FILTERS, "cell") if folder.is_sweep() else FILTERS
        self.filters = {name: styled(w.Dropdown(), f"filter-{name}") for name in filters}
        self.episode, self.beside = styled(w.Dropdown(), "episode"), styled(w.Dropdown(), "beside")
        self.count = html()
        self.left, self.right = Pane(self, self, self._follow), Pane(self, self)
        for each in self.filters.values():
            on_value(each, self.action(self._filter))
        on_value(self.episode, self.action(self._open))
        on_value(self.beside, self.action(self._open_beside))
        self._panes = box("panes", self.left.widget, self.right.widget)
        reload = button("Reload", self.action(self._reload), tooltip="Read the folder again")
        self._browser = box(
            "column",
            box("row", *self.filters.values(), self.count),
            box("row", self.episode, self.beside, reload),
            self._panes,
        )
        self.back = button("Back to the run", self.action(self._leave))
        self._way_back, self._console_box = box("row", self.back), box("column")
        self.lay_out(self.problem, self._browser, self._console_box)
        self._read()
        with self.acting():
            self._reload(read=False)

    def __repr__(self) -> str:
        return f"Viewer of {self._folder.path.name}, {markup.counted(len(self._rows), 'episode')}."

    def render(self, journal: Journal, events: list[Event], as_packet: bool) -> Future[dict[str, bytes]]:
        """Start rendering the scene after these events in the background."""
        return self.frame_executor.submit(self._frames.after, journal, events, as_packet=as_packet)

    def film(self, row: Row) -> Future[Path]:
        """Start writing an episode's video in the background."""
        case = (row[name] for name in ("task", "seed", "condition"))
        which = {name: row[name] for name in ("branch", "repeat", "cell") if name in row}
        return self._video_executor.submit(video, self._folder.path, *case, **which)

    def operate(self, journal: Journal, decision: int | None) -> None:
        """Take over at a decision, or continue a person's episode."""
        # Browsing needs neither the model's client nor a policy, and they are slow to import.
        from lib.widgets import review_plan
        from lib.widgets.console import Console

        adviser = review_plan.folder_adviser(RunFolder(journal.folder), self._model_keywords)
        if decision is None:
            session = review_plan.resume(journal, self._policy)
        else:
            session = review_plan.take_over(journal, decision, self._policy)
        self.console = Console(self, session, adviser)
        self._console_box.children = (self._way_back, self.console.widget)
        reveal(self._browser, False)

    def _leave(self) -> None:
        if not (console := self.console):
            return
        self.console, self._console_box.children = None, ()
        console.close()
        reveal(self._browser, True)
        for each in self.filters.values():
            each.value = ""
        self._reload(console.session.journal.key)

    def _read(self) -> None:
        rows = load(self._folder.path).filter([*EPISODE, "operator", "model", "end"]).to_dict("records")
        self._rows: dict[str, Row] = {self._folder.journal_of(row).key: row for row in rows}

    def _reload(self, wanted: str | None = None, *, read: bool = True) -> None:
        if read:
            self._read()
        for name, each in self.filters.items():
            values = sorted({row[name] for row in self._rows.values()})
            _offer(each, {"": f"any {name}"} | {value: value for value in values})
        self._filter(wanted)

    def _filter(self, wanted: str | None = None) -> None:
        labels = {
            name: f"{row['task']}, seed {row['seed']}, {_label(row)}"
            for name, row in self._rows.items()
            if all(each.value in ("", row[column]) for column, each in self.filters.items())
        }
        self.count.value = markup.text(f"{len(labels):,} of {len(self._rows):,} episodes", "faint")
        _offer(self.episode, labels, wanted)
        self._open()

    def _open(self) -> None:
        row = self._rows.get(self.episode.value)
        others = {
            name: f"beside {_label(other)}"
            for name, other in self._rows.items()
            if row and other is not row and (other["task"], other["seed"]) == (row["task"], row["seed"])
        }
        _offer(self.beside, {"": "nothing beside it"} | others)
        self.beside.disabled = not others
        self._fill(self.left, row)
        self._open_beside()

    def _open_beside(self) -> None:
        self._fill(self.right, self._rows.get(self.beside.value))
        mark(self._panes, "pair", self.beside.value)
        self._follow()

    def _fill(self, pane: Pane, row: Row | None) -> None:
        reveal(pane.widget, False)
        if row:
            journal = self._folder.journal_of(row)
            pane.open(journal, read_row(journal))
            reveal(pane.widget, True)

    def _follow(self) -> None:
        if self.beside.value:
            self.right.seek(self.left.entry.step)


def _label(row: Row) -> str:
    who = operator_name(row)
    repeat = f"repeat {row['repeat']}" if row["repeat"] else ""
    details = ", ".join(filter(None, ("" if who == "none" else who, row.get("cell"), repeat, row["branch"])))
    return f"{row['condition']}{f' ({details})' if details else ''}: {row['end'].replace('_', ' ')}"


def _offer(menu: w.Dropdown, labels: dict[str, str], wanted: str | None = None) -> None:
    """Change a menu's options, keeping its choice if that is still among them."""
    wanted = wanted or menu.value
    menu.options = [(valid_text(label), value) for value, label in labels.items()]
    menu.value = wanted if wanted in labels else next(iter(labels), None)


@shows_keywords
def view(
    out: str | Path, *, policy: Policy | str | None = None, **model_keywords: Unpack[ModelKeywords]
) -> Viewer:
    """Open a widget that browses a run's episodes, and lets you take one over as a new branch.

    The other keywords choose the model that "Ask Astra" consults in a branch.

    Args:
        out: The folder of a run or a sweep.
        policy: The run's policy, if it is not a shipped one. Only taking over needs it.

    Returns:
        The widget, which a notebook displays.
    """
    known = {
        choose("keyword", name, declared(ModelKeywords)): value for name, value in model_keywords.items()
    }
    return Viewer(RunFolder(out), policy, known)
