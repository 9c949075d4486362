"""`lib.view`: browse a run folder."""

import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import ipywidgets as w

from lib.core.errors import choose
from lib.core.policy import Policy
from lib.core.typed import valid_text
from lib.record import branches
from lib.record.events import Row
from lib.record.folder import RunFolder
from lib.record.journal import Journal
from lib.record.rows import operator_name
from lib.record.table import refresh_table
from lib.replay.video import video
from lib.study.config import ModelKeywords, declared, shows_keywords
from lib.study.notebook import working_folder
from lib.widgets import markup
from lib.widgets.listing import QUIET_S, Listing
from lib.widgets.panes import Panes
from lib.widgets.parts import Panel, box, button, html, on_value, reveal, styled

if TYPE_CHECKING:
    from lib.widgets.console import Console

FILTERS = ("task", "condition", "end", "operator")
FOLLOW_EVERY_S = 1.0
PICTURE_FIRST_S = 2.0  # the longest that finding events waits for a picture


class Viewer(Panel):
    """The widget that `lib.view` returns. It reads an episode's full journal only when it is shown."""

    def __init__(
        self, folder: RunFolder, policy: Policy | str | None, model_keywords: dict[str, Any]
    ) -> None:
        super().__init__()
        self._folder, self._policy, self._model_keywords = folder, policy, model_keywords
        self._listing = Listing(folder)
        self._video_executor, self.event_executor = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.console: Console | None = None
        self._is_new_branch = False  # of the console's episode
        self._beside_arm: object = None  # what the person last put beside an episode
        self._follower: threading.Thread | None = None
        self._watched = ""  # the episode that was last seen to grow
        filters = (*FILTERS, "cell") if folder.is_sweep() else FILTERS
        self.filters = {name: styled(w.Dropdown(), f"filter-{name}") for name in filters}
        self.episode, self.beside = styled(w.Dropdown(), "episode"), styled(w.Dropdown(), "beside")
        self.follow = w.ToggleButton(description="Follow", tooltip="Show what a run adds, as it goes")
        self.count, self.said = html(), html()
        self.panes = Panes(self, self)
        self.left, self.right = self.panes.left, self.panes.right
        for each in self.filters.values():
            on_value(each, self.action(self._filter))
        on_value(self.episode, self.action(self._open))
        on_value(self.beside, self.action(self._choose_beside))
        on_value(self.follow, self._start_following)
        reload = button("Reload", self.action(self._reload), tooltip="Read the folder again")
        self._browser = box(
            "column",
            box("row", *self.filters.values(), self.count),
            box("row", self.episode, self.beside, self.follow, reload),
            self.said,
            self.panes.widget,
        )
        self.back = button("Back to the run", self.action(self._leave))
        self._way_back, self._console_box = box("row corner", self.back), box("page")
        self.lay_out(self.problem, self._browser, self._console_box)
        with self.acting():
            self._list(next(iter(self._listing.running()), None))
            self._open()
            self.follow.value = self._listing.is_live()

    def __repr__(self) -> str:
        return f"Viewer of {self._folder.path.name}, {markup.counted(len(self._listing.rows), 'episode')}."

    def film(self, row: Row) -> Future[Path]:
        """Start writing an episode's video in the background."""
        case = (row[name] for name in ("task", "seed", "condition"))
        which = {name: row[name] for name in ("branch", "repeat", "cell") if name in row}
        return self._video_executor.submit(video, self._folder.path, *case, **which)

    def diagnose(self, journal: Journal) -> Future[list[Row]]:
        """Start finding an episode's physical events in the background, once its first picture is there."""

        def find() -> list[Row]:
            with self.lock:  # the click that asked for this also asks for a picture
                drawn = self.left.projector.executor.submit(int)
            wait([drawn], timeout=PICTURE_FIRST_S)
            from lib.replay.diagnosis.tables import episode_events  # slow to import

            return episode_events(journal)

        return self.event_executor.submit(find)

    def operate(self, journal: Journal, decision: int | None) -> None:
        """Take over at a decision, or continue a person's episode."""
        # Browsing needs neither the model's client nor a policy, and they are slow to import.
        from lib.widgets import review_plan
        from lib.widgets.console import Console

        if self.console:  # the second half of a double click
            return
        self.panes.pause()
        adviser = review_plan.folder_adviser(RunFolder(journal.folder), self._model_keywords)
        if decision is None:
            session = review_plan.resume(journal, self._policy)
        else:
            session = review_plan.take_over(journal, decision, self._policy)
        self.console, self._is_new_branch = Console(self, session, adviser), decision is not None
        self._console_box.children = (self._way_back, self.console.widget)
        reveal(self._browser, False)

    def discard(self, journal: Journal) -> None:
        """Take a person's branch out of the run."""
        parent = journal.plan().parent
        path = branches.discard(journal)
        refresh_table(RunFolder(journal.folder))
        self._reload(Journal(journal.path.with_stem(parent.episode)).key if parent else None)
        self.said.value = markup.notice(f"Moved {journal.name} to discarded/{path.name} in the run folder.")

    def _leave(self) -> None:
        if not (console := self.console):
            return
        journal, is_asking = console.session.journal, console.advice_tab.thread
        self.console, self._console_box.children = None, ()
        console.close()
        reveal(self._browser, True)
        if self._is_new_branch and not (is_asking or branches.has_own_events(journal)):
            journal.path.unlink()
            return
        for each in self.filters.values():
            each.value = ""
        self._reload(journal.key)

    def _reload(self, wanted: str | None = None) -> None:
        self._listing.update()
        self._list(wanted)
        self._open()

    def _filter(self) -> None:
        self._list()
        self._open()

    def _list(self, wanted: str | None = None, *, keeps_wanted: bool = False) -> None:
        """Fill the menus. With `keeps_wanted`, that episode is listed whatever the filters say."""
        rows = self._listing.rows
        for name, each in self.filters.items():
            values = sorted({row[name] for row in rows.values()} | {each.value or ""} - {""})
            _offer(each, {"": f"any {name}"} | {value: value for value in values})
        labels = {
            key: f"{row['task']}, seed {row['seed']}, {_label(row)}"
            for key, row in rows.items()
            if (keeps_wanted and key == wanted)
            or all(each.value in ("", row[column]) for column, each in self.filters.items())
        }
        self.count.value = markup.text(f"{len(labels):,} of {len(rows):,} episodes", "faint")
        _offer(self.episode, labels, wanted)

    def _list_beside(self) -> None:
        row = self._listing.rows.get(self.episode.value)
        others = {
            key: other
            for key, other in self._listing.rows.items()
            if row and other is not row and (other["task"], other["seed"]) == (row["task"], row["seed"])
        }
        labels = {key: f"beside {_label(other)}" for key, other in others.items()}
        _offer(self.beside, {"": "nothing beside it"} | labels)
        self.beside.value = next(
            (key for key, other in others.items() if _arm(other) == self._beside_arm), ""
        )
        self.beside.disabled = not others

    def _open(self, step: int | None = None) -> None:
        self._list_beside()
        self.said.value, journals = "", self._listing.journals
        if step is None:
            step = sys.maxsize if self.episode.value in self._listing.running() else 0
        self.panes.open(journals.get(self.episode.value), journals.get(self.beside.value), step)

    def _choose_beside(self) -> None:
        self._beside_arm = self.beside.value and _arm(self._listing.rows[self.beside.value])
        self._open(self.left.step)

    def _start_following(self) -> None:
        if self.follow.value:
            self._follower = threading.Thread(target=self._keep_following, name="follow", daemon=True)
            self._follower.start()

    def _keep_following(self) -> None:
        changed_s = time.monotonic()
        while True:
            time.sleep(FOLLOW_EVERY_S)
            with self.acting(unasked=True):
                if not self.follow.value or self._follower is not threading.current_thread():
                    return
                try:
                    changed_s = time.monotonic() if self.console or self._catch_up() else changed_s
                except FileNotFoundError:  # a journal went while the folder was read
                    continue
                except Exception:
                    self.follow.value = False
                    raise
                self.follow.value = time.monotonic() - changed_s < QUIET_S

    def _catch_up(self) -> bool:
        """Show what the run has added, and return whether it has added anything."""
        panes, shown = self.panes, (self.episode.value, self.beside.value)
        is_through = panes.shown and self.left.has_ended and self._watched == shown[0]
        is_through = is_through and self.left.step >= panes.last_step
        if not (changed := self._listing.update()):
            return False
        self._list(shown[0], keeps_wanted=True)
        listed = {key for _, key in self.episode.options}
        running = [key for key in self._listing.running() if key in listed]
        if is_through and running:  # the episode that was being watched has ended, so watch the next
            self.episode.value = running[0]
        self._list_beside()
        if (self.episode.value, self.beside.value) != shown:
            self._open(self.left.step if panes.shown and self.episode.value == shown[0] else None)
        elif grown := [pane for pane in panes.shown if pane.journal.key in changed]:
            self._watched = shown[0]
            panes.read_again(grown)
        return True


def _label(row: Row) -> str:
    who = operator_name(row)
    repeat = f"repeat {row['repeat']}" if row["repeat"] else ""
    details = ", ".join(filter(None, ("" if who == "none" else who, row.get("cell"), repeat, row["branch"])))
    return f"{row['condition']}{f' ({details})' if details else ''}: {row['end'].replace('_', ' ')}"


def _arm(row: Row) -> tuple[object, ...]:
    """Return what tells an episode apart from the others of its case."""
    return tuple(row.get(name) for name in ("condition", "cell", "repeat", "branch"))


def _offer(menu: w.Dropdown, labels: dict[str, str], wanted: str | None = None) -> None:
    """Change a menu's options, keeping its choice if that is still among them."""
    wanted = wanted or menu.value
    options = tuple((valid_text(label), value) for value, label in labels.items())
    if options != tuple(menu.options):  # setting them closes a menu that is open
        menu.options = options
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
    path = Path(out).expanduser()
    return Viewer(RunFolder(path if path.exists() else working_folder() / path), policy, known)
