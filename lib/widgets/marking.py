"""`lib.mark_video`: a person marks a clip's frames by clicking, and sees what is built from the marks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import ipywidgets as w

from lib.core.errors import UsageError
from lib.episode.pictures import jpeg
from lib.footage.marks import DOINGS, FLOOR, ROLES, SHAPES, SIDES, HandMark, Marks, Point, Thing
from lib.footage.project import Footage
from lib.footage.scene import RebuiltScene, Window, draw_marks
from lib.widgets import markup
from lib.widgets.cameras import Cameras
from lib.widgets.parts import Panel, box, button, html, mark, on_value, reveal, styled

ZOOM = 8  # one click zooms in, and the next marks
FRAME = "frame"

_HANDS = {f"{side} hand": side for side in SIDES}
_HINTS = {
    "corner": "Number the corners in order round the top, the same in every frame.",
    "spot": "Any point of the floor that you can find again, such as where a leg meets it.",
    "top": "The middle of its top face.",
    "left": "Anywhere on the left outline of its side.",
    "right": "Anywhere on the right outline of its side.",
    "grasp": "The middle of the grip, in the last frame before the object moves.",
    "carry": "The middle of the grip, while the object is in the air.",
    "release": "The middle of the grip, in the first frame in which the object stands again.",
}


class Marking(Panel):
    """The widget for marking points in a clip's frames. Every change is saved immediately."""

    def __init__(self, footage: Footage, author: str) -> None:
        super().__init__()
        self.footage, self.author = footage, author
        self.scene: RebuiltScene | None = None
        self._window: Window | None = None
        self._undone: list[Marks] = []
        self.frame = styled(w.SelectionSlider(options=list(footage.path.cameras)), "scrubber")
        self.subject, self.point = w.Dropdown(), w.ToggleButtons()
        self.name, self.on = w.Text(placeholder="name", layout={"width": "100px"}), w.Dropdown()
        self.shape, self.role = w.Dropdown(options=SHAPES), w.Dropdown(options=ROLES)
        self.picture, self.render = Cameras(self._redrawing(self._click)), w.Image(format="jpeg")
        self.picture.pointable = [FRAME]
        self.hint, self.said, self.report = html(), html(), html()
        self.buttons: dict[str, w.Button] = {}
        for control in (self.frame, self.subject):
            on_value(control, self._redrawing(self._zoom_out))
        on_value(self.point, self._redrawing(lambda: None))
        nudges = {"←": (-1, 0), "→": (1, 0), "↑": (0, -1), "↓": (0, 1)}
        seen = box("column seen", styled(self.picture, "single"), self.hint)
        stepping = self._row({"◀": partial(self._step, -1), "▶": partial(self._step, 1)}, self.frame)
        controls = box(
            "column answer",
            box("row", self.name, self.shape, self.role, html("", markup.text("on")), self.on),
            self._row({"Add": self._add, "Change": self._change, "Remove thing": self._remove}),
            box("row", html("", markup.text("Mark")), self.subject),
            self.point,
            self._row(
                {arrow: partial(self._nudge, *by) for arrow, by in nudges.items()}
                | {"Erase": self._erase, "Zoom out": self._zoom_out, "Undo": self._undo}
            ),
            self._row({"Build": self._build, "Run on the G1": self._run}),
            self.problem,
            self.said,
            styled(self.render, "video"),
            self.report,
        )
        self.lay_out(stepping, box("split", seen, controls))
        self._redrawing(lambda: None)()
        self._redrawing(self._zoom_out)()  # now that there is a selected thing

    def __repr__(self) -> str:
        return f"A widget for marking. It saves to {self.footage.marks_file}."

    def _redrawing(self, act: Callable[..., object]) -> Callable[..., None]:
        def redrawn(*arguments: object) -> None:
            self.said.value = ""
            act(*arguments)
            self._draw()

        return self.action(redrawn)

    def _row(self, acts: dict[str, Callable[[], object]], *others: w.Widget) -> w.Box:
        self.buttons |= {label: button(label, self._redrawing(act)) for label, act in acts.items()}
        return box("row", *(self.buttons[label] for label in acts), *others)

    def _click(self, _: str, u: float, v: float) -> None:
        width, height = self.footage.frames[0].size
        if self._window is None:
            left = min(max(u / width - 0.5 / ZOOM, 0), 1 - 1 / ZOOM) * width
            top = min(max(v / height - 0.5 / ZOOM, 0), 1 - 1 / ZOOM) * height
            self._window = left, top, min(left + width / ZOOM, width), min(top + height / ZOOM, height)
            return
        self._place(min(u, width), min(v, height))
        self._window = None

    def _chosen(self, marks: Marks) -> Point | HandMark | None:
        """Return the mark for the selected frame, subject and point, or None if it has not been made."""
        return next((each for each in self._everywhere(marks) if each.frame == self.frame.value), None)

    def _everywhere(self, marks: Marks) -> list[Point | HandMark]:
        """Return the marks of the selected subject and point, in every frame."""
        subject, point = self.subject.value, self.point.value
        return [
            *(each for each in marks.points if (each.thing, each.point) == (subject, point)),
            *(each for each in marks.hands if (each.side, each.doing) == (_HANDS.get(subject), point)),
        ]

    def _marked(self) -> Point | HandMark:
        if (chosen := self._chosen(self.footage.marks)) is None:
            raise UsageError(f"{self.subject.value} has no mark for {self.point.value} in this frame.")
        return chosen

    def _others(self) -> Marks:
        old = self._chosen(marks := self.footage.marks)
        points = tuple(each for each in marks.points if each != old)
        return replace(marks, points=points, hands=tuple(each for each in marks.hands if each != old))

    def _place(self, u: float, v: float) -> None:
        marks, frame, subject = self._others(), self.frame.value, self.subject.value
        if subject in _HANDS:
            hand = HandMark(frame, _HANDS[subject], self.point.value, u, v)
            for other in (each for each in marks.hands if (each.frame, each.side) == (frame, hand.side)):
                raise UsageError(f"In this frame the {subject} is marked as {other.doing}. Erase that first.")
            self._save(replace(marks, hands=(*marks.hands, hand)))
        else:
            self._save(replace(marks, points=(*marks.points, Point(frame, subject, self.point.value, u, v))))

    def _nudge(self, right_px: int, down_px: int) -> None:
        old = self._marked()
        self._place(round(old.u + right_px, 1), round(old.v + down_px, 1))

    def _erase(self) -> None:
        self._marked()
        self._save(self._others())

    def _described(self) -> Thing:
        return Thing("_".join(self.name.value.split()), self.shape.value, self.role.value, self.on.value)

    def _selected(self) -> str:
        if self.subject.value in (FLOOR, *_HANDS):
            raise UsageError("Choose the thing under Mark first.")
        return str(self.subject.value)

    def _add(self) -> None:
        marks, thing = self.footage.marks, self._described()
        if any(each.name == thing.name for each in marks.things):
            raise UsageError(f"There is already a {thing.name}. Give another name, or press Change.")
        self._set_things(replace(marks, things=(*marks.things, thing)), thing.name)

    def _change(self) -> None:
        """Give the selected thing the form's name, shape, role and support. Its marks go with it."""
        marks, old, new = self.footage.marks, self._selected(), self._described()
        things = (
            new if each.name == old else replace(each, on=new.name) if each.on == old else each
            for each in marks.things
        )
        points = (replace(each, thing=new.name) if each.thing == old else each for each in marks.points)
        self._set_things(replace(marks, things=tuple(things), points=tuple(points)), new.name)

    def _remove(self) -> None:
        marks, name = self.footage.marks, self._selected()
        self._set_things(
            replace(marks, things=tuple(each for each in marks.things if each.name != name)), FLOOR
        )

    def _set_things(self, marks: Marks, subject: str) -> None:
        """Save changed things without the marks that no longer fit any, and say how many those were."""
        names = {FLOOR, *(thing.name for thing in marks.things)}
        points = tuple(p for p in marks.points if p.thing in names and p.point in marks.points_of(p.thing))
        self._save(replace(marks, points=points))
        if dropped := len(marks.points) - len(points):
            words = f"That dropped {markup.counted(dropped, 'mark')}. Undo brings everything back."
            self.said.value = markup.notice(words, "warn")
        self._draw()
        self.subject.value = subject

    def _save(self, marks: Marks) -> None:
        before = self.footage.marks
        self.footage.save(marks, self.author)
        self._undone.append(before)
        self._forget_scene()

    def _undo(self) -> None:
        if self._undone:
            self.footage.save(self._undone.pop(), self.author)
            self._forget_scene()
            self._draw()
            self._zoom_out()

    def _forget_scene(self) -> None:
        self.scene, self.report.value = None, ""

    def _step(self, by: int) -> None:
        self.frame.index = min(max(self.frame.index + by, 0), len(self.frame.options) - 1)
        self._window = None

    def _zoom_out(self) -> None:
        """Zoom out, and fill the form with the selected thing so that it can be changed."""
        self._window = None
        for thing in self.footage.marks.things:
            if thing.name == self.subject.value and thing.on in self.on.options:
                self.name.value, self.shape.value = thing.name, thing.shape
                self.role.value, self.on.value = thing.role, thing.on

    def _build(self) -> RebuiltScene:
        with self._working("Building the scene…"):
            self.scene = scene = self.footage.build()
        self.report.value = markup.notice(scene.advice()) + markup.text(scene.marks.credit, "faint")
        return scene

    def _run(self) -> None:
        scene = self._build()
        with self._working("Running on the G1…"):
            trial = scene.enact()
        self.report.value += markup.notice(trial.verdict, "good" if trial.completed else "warn")

    @contextmanager
    def _working(self, words: str) -> Iterator[None]:
        self.said.value = markup.notice(words)
        mark(self.widget, "busy", True)
        try:
            yield
        finally:
            self.said.value = ""
            mark(self.widget, "busy", False)

    def _draw(self) -> None:
        marks, index = self.footage.marks, self.frame.value
        names = (*(thing.name for thing in marks.things), FLOOR)
        _offer(self.subject, (*names, *_HANDS))
        _offer(self.on, names[::-1])
        subject = self.subject.value
        _offer(self.point, DOINGS if subject in _HANDS else marks.points_of(subject))
        # Outlines and other things' marks would hide the very pixels that are to be clicked.
        frame = self.scene.outlined(index) if self.scene and not self._window else self.footage.frames[index]
        own = replace(marks, points=tuple(each for each in marks.points if each.thing == subject))
        self.picture.window = [*self._window[:2], ZOOM] if self._window else [0, 0, 1]
        self.picture.show({FRAME: jpeg(draw_marks(frame, index, own, self._window))})
        reveal(self.render, self.scene)
        if self.scene:
            self.render.value = jpeg(self.scene.render(index))
        frames = [each.frame for each in self._everywhere(marks)]
        step = "Click the exact place." if self._window else "Click near it, to enlarge."
        done = f"Marked in frames: {', '.join(map(str, sorted(frames))) or 'none'}."
        self.hint.value = markup.text(f"{_HINTS[self.point.value.partition('_')[0]]} {step} {done}", "faint")


def mark_video(footage: Footage, author: str = "a person") -> Marking:
    """Open a widget in which you mark the objects and hands in a video by clicking on its frames.

    Args:
        footage: The result of `lib.open_video`.
        author: The name that is recorded with the marks.

    Returns:
        The widget, which a notebook displays. Every change is saved immediately.
    """
    return Marking(footage, author)


def _offer(control: w.Dropdown | w.ToggleButtons, options: tuple[str, ...]) -> None:
    if tuple(control.options) != options:
        chosen, control.options = control.value, options
        control.value = chosen if chosen in options else options[0]
