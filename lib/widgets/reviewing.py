"""`lib.review`: a person operates episodes with the same observations and tools as a model."""

from typing import Unpack

import ipywidgets as w

from lib.record.rows import read_row
from lib.study.config import RunConfig, shows_keywords
from lib.widgets.console import Console
from lib.widgets.parts import Panel, box, button, on_value, reveal, styled
from lib.widgets.review_plan import ReviewPlan


class Review(Panel):
    """The widget that `lib.review` returns. `out` is its run folder, for `lib.load` and `lib.view`."""

    def __init__(self, plan: ReviewPlan) -> None:
        super().__init__()
        self._plan, self.out = plan, plan.folder.path
        self._setups = {
            (each.task.name, each.seed, each.condition, each.repeat): each for each in plan.setups
        }
        self.console: Console | None = None
        self.pickers = [
            styled(w.Dropdown(options=[(form.format(value), value) for value in dict.fromkeys(values)]), name)
            for name, form, values in zip(
                ("pick-task", "pick-seed", "pick-condition", "pick-repeat"),
                ("{}", "seed {}", "{}", "repeat {}"),
                zip(*self._setups, strict=True),
                strict=True,
            )
        ]
        for picker, value in zip(self.pickers, self._where_to_begin(), strict=True):
            picker.value = value
            on_value(picker, self.action(self._open))
            reveal(picker, len(picker.options) > 1)
        self.retry = button("Try again", self.action(self._open))
        self._place = box("page")
        self.lay_out(box("row corner", *self.pickers, self.retry), self.problem, self._place)
        with self.acting():
            self._open()

    def __repr__(self) -> str:
        return f"Review of {self.out.name}: open it in JupyterLab to operate the robot yourself."

    @property
    def task(self) -> str:
        """The task of the episode that is open."""
        return str(self.pickers[0].value)

    @property
    def seed(self) -> int:
        """The seed of the episode that is open."""
        return int(self.pickers[1].value)

    @property
    def played(self) -> int:
        """How many episodes the run folder holds. One that was only looked at is not among them."""
        return len(self._plan.folder.journals())

    def _where_to_begin(self) -> tuple[str, int, str, int]:
        """Return the unfinished episode that was played last, or else the first that has not ended."""
        journals = {key: self._plan.folder.journal(*key[:3], repeat=key[3]) for key in self._setups}
        begun = {key: journal for key, journal in journals.items() if journal.path.exists()}
        ended = {key for key, journal in begun.items() if read_row(journal)["success"] is not None}
        if unfinished := begun.keys() - ended:
            return max(unfinished, key=lambda key: begun[key].path.stat().st_mtime_ns)
        return next((key for key in journals if key not in ended), next(iter(journals)))

    def _open(self) -> None:
        left, self.console, self._place.children = self.console, None, ()
        if left:
            left.close()
        task, seed, condition, repeat = (picker.value for picker in self.pickers)
        try:
            self.console = Console(
                self, self._plan.open_session(self._setups[task, seed, condition, repeat]), self._plan.adviser
            )
            self._place.children = (self.console.widget,)
        finally:
            reveal(self.retry, not self.console)


@shows_keywords
def review(**keywords: Unpack[RunConfig]) -> Review:
    """Open a widget in which you operate the episodes yourself. The same call continues them later.

    Returns:
        The widget, which a notebook displays. Its `out` is the run folder.
    """
    return Review(ReviewPlan(keywords))
