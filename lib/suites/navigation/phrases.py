"""Directions in words, never quite the same twice."""

from collections.abc import Sequence

import numpy as np

from lib.sim.homes import HALLWAY
from lib.suites.navigation.directions import Approach, Begin, Exit, Leave, Step

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_TURNS = {
    "straight": ("go straight", "walk forward", "head straight on", "keep straight"),
    "around": ("turn around", "turn all the way around", "make a U-turn"),
    **{side: (f"turn {side}", f"go {side}", f"head {side}", f"make a {side}") for side in ("left", "right")},
}
_AHEAD = ("straight ahead", "facing you", "in front of you")
_BRIEF_LANDMARK_ODDS = 0.4


def word(steps: Sequence[Step], detailed: bool, rng: np.random.Generator) -> str:
    speaker = _Speaker(detailed, rng)
    sentences = [sentence for step in steps if (sentence := speaker.say(step))]
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)


class _Speaker:
    def __init__(self, detailed: bool, rng: np.random.Generator) -> None:
        self._detailed, self._rng = detailed, rng

    def say(self, step: Step) -> str:
        match step:
            case Begin():
                return self._begin(step) if self._detailed else ""
            case Exit():
                return self._exit(step)
            case Approach():
                return self._approach(step)
            case Leave():
                return self._leave(step)

    def _one(self, *wordings: str) -> str:
        return wordings[self._rng.integers(len(wordings))]

    def _begin(self, step: Begin) -> str:
        view = f", {self._one('with a view of', 'and can see')} the {step.facing}" if step.facing else ""
        return f"you {self._one('start', 'begin', 'are standing')} in a {step.room}{view}"

    def _exit(self, step: Exit) -> str:
        words = self._one(*_TURNS[step.turn])
        if self._detailed and step.room == HALLWAY and step.is_lengthwise and step.turn != "straight":
            words += f", {self._one('follow', 'continue along', 'walk down')} the {HALLWAY}"
        if step.passing and (self._detailed or self._rng.random() < _BRIEF_LANDMARK_ODDS):
            landmark, side = step.passing
            words += f", {self._one('pass', 'go past', 'walk by')} the {landmark} on your {side},"
        if step.side == "ahead":
            doorway = f"doorway {self._one(*_AHEAD)}"
        else:
            number = "" if step.is_only and step.room != HALLWAY else f"{_ORDINALS[step.number - 1]} "
            doorway = f"{number}doorway on {self._one('your', 'the')} {step.side}"
        words += f" and {self._one('take', 'step through', 'use')} the {doorway} {self._into(step)}"
        if self._detailed and step.glimpse:
            words += f", where you {self._one('will see', 'should notice', 'can spot')} the {step.glimpse}"
        return words

    def _approach(self, step: Approach) -> str:
        if step.is_last:
            words = self._one("stop by", "wait next to", "stop in front of", "finish beside")
        else:
            words = self._one("walk up to", "go over to", "make your way to")
        words += f" the {step.landmark}"
        if self._detailed and step.side:
            where = "ahead" if step.side == "ahead" else f"to your {step.side}"
            words += f", which is {where} as you {self._one('enter', 'come in')}"
        return words

    def _leave(self, step: Leave) -> str:
        then, leave = self._one("then", "from there,", "after that,"), self._one("leave", "exit")
        back = self._one("the way you came in", "by the doorway you came in by")
        way = back if step.is_back else "by its other doorway"
        return f"{then} {leave} the {step.room} {way}, {self._into(step)}"

    def _into(self, step: Exit | Leave) -> str:
        return f"into {'another' if step.into == step.room else 'the'} {step.into}"
