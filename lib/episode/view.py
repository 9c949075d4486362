"""What an operator gets in one suite under some ablations, and the prompt's words fitted to that.

A prompt, a suite's description or a tool's meaning marks the words that are not always true:

    <if geometry>The pads are 0.02 wide.</if>       only if the operator gets geometry
    <if left right>...<else>...</if>                if it gets both cameras, and otherwise the rest
    <if left or right>...</if>                      if it gets either
    <px>225</px>                                    pixels at the suite's image size, scaled to `image_px`

A condition names a camera, an aid, a thing that can be revealed or withheld, or `images`. A camera that
the suite lacks is one that the operator does not get, so one text can serve several suites.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from lib.core.suite import Suite
from lib.episode.ablations import AIDS, REVEALABLE, WITHHOLDABLE, Ablations

OBJECT_STATE = "object_state"  # the observation's field

_OBJECT_STATE_MEANING = (
    "the true state of each object, in the same frame: position in m and, where known, orientation "
    "[w, x, y, z]<if geometry>, size along its own axes</if> and how far it is open (0 to 1)"
)
_INNERMOST_IF = re.compile(r"<if ([\w ]+)>((?:(?!<if ).)*?)</if>", re.DOTALL)
_PIXELS = re.compile(r"<px>(\d+)</px>")
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_NUMBERS = re.compile(rf"\[{_NUMBER}(?:, ?{_NUMBER})*\]|(?<![\w.]){_NUMBER}")


def depth_name(camera: str) -> str:
    """Return the name of a camera's depth image in a packet."""
    return f"{camera}_depth"


@dataclass(frozen=True)
class View:
    """The cameras, fields and aids that an operator gets. Prompt, tools and packets all follow from it."""

    suite: Suite
    ablations: Ablations

    @property
    def cameras(self) -> tuple[str, ...]:
        """The cameras whose images are sent."""
        return self.suite.cameras if self.ablations.cameras is None else self.ablations.cameras

    @cached_property
    def calibrated_cameras(self) -> tuple[str, ...]:
        """The cameras whose calibration is given."""
        if not self.suite.calibrated or "calibration" in self.ablations.withhold:
            return ()
        return tuple(name for name in self.cameras if name not in self.ablations.uncalibrated)

    @cached_property
    def image_names(self) -> tuple[str, ...]:
        """The images of each decision, in order."""
        return tuple(image for camera in self.cameras for image in self.images_of(camera))

    def images_of(self, camera: str) -> tuple[str, ...]:
        """Return the names of one camera's images: its picture, and its depth if that is revealed."""
        return (camera, depth_name(camera)) if self.has("depth") else (camera,)

    @property
    def image_scale(self) -> float:
        """The size of the images that are sent, over the suite's own size."""
        long_edge_px = max(self.suite.image_size_px)
        return (self.ablations.image_px or long_edge_px) / long_edge_px

    @property
    def image_size_px(self) -> tuple[int, int]:
        """The width and height of the images that are sent."""
        width_px, height_px = self.suite.image_size_px
        return round(width_px * self.image_scale), round(height_px * self.image_scale)

    @cached_property
    def fields(self) -> dict[str, str]:
        """All that an observation may hold, with each field's meaning."""
        withheld = {
            name for kind in self.ablations.withhold for name in self.suite.withholdable.get(kind, ())
        }
        fields = {name: meaning for name, meaning in self.suite.fields.items() if name not in withheld}
        return fields | ({OBJECT_STATE: _OBJECT_STATE_MEANING} if self.has("object_state") else {})

    @cached_property
    def aids(self) -> tuple[str, ...]:
        """The names of the aids, the user's own included."""
        ablations = self.ablations
        shipped = ablations.usual_aids if ablations.aids is None else ablations.aids
        return (*shipped, *(each.tool.name for each in ablations.own_aids))

    def has(self, thing: str) -> bool:
        """Return whether the operator gets a camera, an aid, or a thing that can be revealed or withheld."""
        return self._given.get(thing, False)

    def worded(self, text: str) -> str:
        """Return a text with only those of its marked words that are true of this view."""

        def branch(match: re.Match[str]) -> str:
            holds = any(all(map(self.has, each.split())) for each in match[1].split(" or "))
            when_true, _, otherwise = match[2].partition("<else>")
            return when_true if holds else otherwise

        while (shorter := _INNERMOST_IF.sub(branch, text)) != text:
            text = shorter
        return _PIXELS.sub(lambda match: str(round(int(match[1]) * self.image_scale)), text)

    def refusal(self, cause: Exception) -> str:
        """Return the world's reason for refusing a command, without any proprioception that is withheld.

        Any number could be a measurement, so only those of a clause that states "the limit" are kept.
        """
        if self.has("proprioception"):
            return str(cause)
        first, *others = re.split(r"; (?![^(]*\))", str(cause))
        return "; ".join([_NUMBERS.sub("?", first), *(c for c in others if c.startswith("the limit"))])

    @cached_property
    def _given(self) -> dict[str, bool]:
        return {
            **{name: name in self.cameras for name in self.suite.cameras},
            **{name: name in self.aids for name in AIDS},
            **{name: name in self.ablations.reveal for name in REVEALABLE},
            **{name: name not in self.ablations.withhold for name in WITHHOLDABLE},
            "calibration": bool(self.calibrated_cameras),
            "images": bool(self.cameras),
        }
