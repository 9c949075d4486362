"""The "Go" tab: a person clicks on a target in the pictures, sees the path to it, and runs it."""

from collections.abc import Callable, Iterator
from functools import partial

import ipywidgets as w

from lib.core.errors import Refusal
from lib.core.interface import Call, Interface
from lib.core.packet import Packet
from lib.core.sequence import as_sequence
from lib.study.session import Session
from lib.widgets import markup
from lib.widgets.aiming import Sighting, Sightings
from lib.widgets.controls import control_for
from lib.widgets.form import LEADING, Form
from lib.widgets.limbs import floor_z_m
from lib.widgets.movers import HandMover, Mover
from lib.widgets.overlay import Aim
from lib.widgets.parts import box, html, on_value, reveal, styled
from lib.widgets.tool_forms import ToolForms
from lib.widgets.trips import STRAIGHT, Arguments

_LASTING = ("height", "clearance")  # settings that outlast a decision


class GoTab:
    """A form for each part of the robot that can be sent to a point, which clicks fill in."""

    def __init__(
        self, session: Session, forms: ToolForms, movers: list[Mover], changed: Callable[[], None]
    ) -> None:
        self._session, self._changed = session, changed
        self._movers = {mover.label: mover for mover in movers}
        act = forms.tools["act"]
        self._leading = {each.name: forms.control(act, each) for each in act.fields if each.name in LEADING}
        self._forms: dict[str, Form] = {}
        self._approach = ""  # the one that the person last chose. A straight path is chosen each time.
        self.part = styled(w.ToggleButtons(options=list(self._movers)), "part")
        on_value(self.part, self._show_part)
        on_value(self.part, changed)
        reveal(self.part, len(movers) > 1)
        self.prompt, self._pages = html("meaning"), box("column")
        self.widget = box("column go", self.prompt, self.part, self._pages)
        self._show_part()

    @property
    def form(self) -> Form:
        """The form of the chosen part."""
        return self._forms[self.part.value]

    def begin(self) -> None:
        """Reset the forms for a new decision."""
        self._forget_clicks()
        for label in self._forms:
            self._begin(label, keeping=_LASTING)

    def point(self, click: Sighting) -> None:
        """Take a click in a camera, which sets the target or completes the last click."""
        mover, controls = self._mover, self.form.controls
        if isinstance(mover, HandMover) and controls["target"].value is None:
            controls["path"].load(self._approach or mover.usual_approach)
        self._sightings.add(click, may_pair=isinstance(mover, HandMover))
        self._aim_at_clicks(on_surface=isinstance(mover, HandMover))

    def remember(self) -> Callable[[], None]:
        """Return a function that sets the tab, at a later decision, to make the same move again."""
        part, set_form = self.part.value, self.form.remember()

        def again() -> None:
            self.part.value = part
            set_form()

        return again

    def calls(self) -> Iterator[Call]:
        """Return the calls that reach the target, each made once the last has run. They may raise Refusal."""
        leading = {name: control.value for name, control in self._leading.items()}

        def call(arguments: Arguments) -> Call:
            return as_sequence(Call("act", leading | arguments), self._packet())

        def check(arguments: Arguments) -> str:
            return self._session.refusal(call(arguments))

        return map(call, self._mover.commands(self._values(), self._packet, check))

    def aims(self) -> list[Aim]:
        """Return the path to draw, and the ray of a click that a second one can complete."""
        is_open = isinstance(self._mover, HandMover) and len(self._sightings.clicks) == 1
        rays = [Aim("operator", self._sightings.ray_m(), is_ray=True)] if is_open else []
        try:
            return [*rays, self._mover.aim(self._values(), self._packet().observation)]
        except Refusal:
            return rays

    @property
    def _mover(self) -> Mover:
        return self._movers[self.part.value]

    def _packet(self) -> Packet:
        assert self._session.packet, "nothing is sent to an episode that has ended"
        return self._session.packet

    def _values(self) -> Arguments:
        fields, values = self._mover.fields, self.form.values
        return Interface("go", "", fields).check({each.name: values[each.name] for each in fields})

    def _show_part(self) -> None:
        if (label := self.part.value) not in self._forms:
            own = {f.name: control_for(f, partial(self._on_change, f.name)) for f in self._mover.fields}
            self._forms[label] = Form("", self._leading | own)
            self._begin(label, keeping=())
            self._pages.children = tuple(form.widget for form in self._forms.values())
        for name, form in self._forms.items():
            reveal(form.widget, name == label)
        self._forget_clicks()

    def _begin(self, label: str, keeping: tuple[str, ...]) -> None:
        mover = self._movers[label]
        starts = mover.starts(self._packet().observation)
        for field in mover.fields:
            if field.name not in keeping:
                self._forms[label].controls[field.name].begin(starts.get(field.name))

    def _on_change(self, name: str) -> None:
        if name == "target":
            self._forget_clicks()
        elif name == "height" and len(self._sightings.clicks) == 1:
            self._aim_at_clicks(on_surface=False)
        elif name == "path" and self.form.values["path"] != STRAIGHT:
            self._approach = self.form.values["path"]
        self._changed()

    def _forget_clicks(self) -> None:
        self._sightings = Sightings(self._session.episode.senses)
        is_hand = isinstance(self._mover, HandMover)
        self._say(f"Click {'the target' if is_hand else 'the floor'} in a picture, or use the arrow keys.")

    def _aim_at_clicks(self, *, on_surface: bool) -> None:
        controls, is_hand = self.form.controls, isinstance(self._mover, HandMover)
        height_m = controls["height"].value if is_hand else floor_z_m(self._packet().observation)
        is_number = isinstance(height_m, int | float)
        point_m = self._sightings.point_m(height_m, on_surface=on_surface) if is_number else None
        controls["target"].load(None if point_m is None else point_m[: 2 + is_hand].round(3).tolist())
        if not is_hand:
            self._say("That is not on the floor." if point_m is None else "Nothing steers round obstacles.")
        elif len(self._sightings.clicks) == 2:
            self._say("The target is where your two clicks meet.")
        else:
            first = "That never reaches the height. Change it" if point_m is None else "Set the height"
            self._say(f"{first}, or click the same point on the dashed line in another camera.")

    def _say(self, words: str) -> None:
        self.prompt.value = markup.text(words, "faint")
