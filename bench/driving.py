"""Whole episodes through `lib.review` in Chromium, by pointer and keys alone.

A script plays them, not a person. It reads the hidden truth to choose where to click, so this shows that the
controls suffice, and nothing of how well a person aims.
"""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import lib
from bench.browser import Lab, open_lab
from bench.reading import Reading
from lib.episode.machine import Episode
from lib.episode.playback import catch_up
from lib.experts import reference_for
from lib.record.journal import Journal
from lib.replay.recorded import recorded_setup

TURN_RAD = 0.1  # of one press of Q or E
SPOTS_M = ((-0.05, 0.025), (0.05, 0.025), (-0.05, -0.025), (0.05, -0.025), (0, 0))  # in the basket


class Player:
    """Works the widget that is on the page, and counts its clicks and keys."""

    def __init__(self, lab: Lab, out: Path) -> None:
        self.lab, self.out, self.clicks, self.keys = lab, out, 0, 0
        self._episode: Episode | None = None

    def look(self) -> Episode:
        """A copy of the episode as it is now."""
        self.lab.settle()
        journal = Journal(next(iter([*self.out.glob("episodes/*"), *self.out.glob("working/draft-*.jsonl")])))
        self._episode = self._episode or Episode(recorded_setup(journal))
        catch_up(self._episode, journal.events())
        return self._episode

    def click(self, *labels: str) -> None:
        for label in labels:
            self.lab.button(label).click()
            self.lab.settle()
            self.clicks += 1

    def press(self, *keys: str) -> None:
        for key in keys:
            self.lab.page.keyboard.press(key)
            self.keys += 1
            if key == "Enter":  # it counts only once the last picture has come
                self.lab.settle()
        self.lab.settle()

    def type(self, field: str, *values: float) -> None:
        for index, value in enumerate(values):
            self.lab.shown(f".ae-field-{field} input").nth(index).fill(str(value))
            self.clicks += 1
        self.lab.settle()

    def point(self, point_m: np.ndarray, *cameras: str) -> None:
        """Click where each camera sees a point."""
        calibrations = self.look().senses.calibrations()
        for name in cameras:
            self.lab.click_pixel(name, *calibrations[name].project(point_m))
            self.clicks += 1
        self.lab.settle()

    def square_up(self, thing: dict[str, Any], hand_wxyz: list[float]) -> None:
        """Turn the gripper to the nearest face of a cube."""
        turn_rad = math.remainder(_yaw_rad(thing["orientation"]) - _yaw_rad(hand_wxyz), math.pi / 2)
        self.press(*("q" if turn_rad > 0 else "e") * round(abs(turn_rad) / TURN_RAD))

    def find(self, words: str) -> dict[str, Any]:
        """The true state of the object whose label has these words."""
        return next(state for label, state in self.look().world.object_state().items() if words in label)


def cube_into_bowl(player: Player) -> None:
    cube = player.find("cube")
    player.point(np.array(cube["position"]), "left", "right")
    player.square_up(cube, player.look().world.observe()["orientation"])
    player.click("close", "Go there")
    player.point(np.add(player.find("bowl")["position"], (0, 0, 0.04)), "left", "right")
    player.click("open", "Go there")


def blocks_into_basket(player: Player) -> None:
    """It has only the head camera, so each target is one click and a height."""
    episode = player.look()
    start = episode.world.observe()
    order = episode.setup.task.declaration(episode.setup.seed).shown_order
    for colour, spot_m in zip(order, SPOTS_M, strict=True):
        block = player.find(f"{colour} ")
        side = "left" if block["position"][0] < 0 else "right"
        home_m = start[f"{side}_position"]
        player.click(f"{side} hand")
        player.type("height", block["position"][2])
        player.point(np.array(block["position"]), "head")
        player.square_up(block, player.look().world.observe()[f"{side}_orientation"])
        player.click("close", "Go there")
        player.type("height", 0.08)
        x_m, y_m, _ = player.find("basket")["position"]
        player.point(np.array([x_m + spot_m[0], y_m + spot_m[1], 0.08]), "head")
        player.click("open", "Go there")
        player.type("target", *home_m)
        player.click("Go there")
    player.click("Act")
    player.press(*["Enter"] * 5)  # all must be still for a moment


def bend_and_lift(player: Player) -> None:
    world = player.look().world
    label = next(each for each in world.object_state() if f"up the {each}" in world.instruction)
    player.type("forward", 0.15)
    player.click("Run")
    for name, value in (("forward", 0), ("pelvis_height", 0.55), ("bow", 0.35)):
        player.type(name, value)
    player.click("Run", "Run", "Go")
    thing_m = np.array(player.find(label)["position"])
    side, outwards = ("left", 1) if thing_m[1] > 0 else ("right", -1)
    player.click(f"{side} hand")
    player.point(thing_m + np.array([0, 0.05 * outwards, 0]), "outside", "head")  # the palm goes beside it
    player.click("close", "Go there")
    if not player.look().progress.end:
        player.press("w", "w", "Enter")


def search(player: Player) -> None:
    """It types the reference's route with the arrow keys."""
    arrows = {"forward": "ArrowUp", "left": "ArrowLeft", "right": "ArrowRight"}
    player.click("Act")
    while True:
        episode = player.look()
        call = reference_for(episode.setup.suite)(episode.world.truth(), episode.packet())
        if call.tool == "finish":
            player.click("Stop", "STOP here")
            return
        player.press(*map(arrows.get, call.arguments["moves"]), "Enter")


CUBE = {"tasks": "rubiks_cube_into_bowl", "conditions": "direct"}
PLAYS: dict[str, tuple[Callable[[Player], None], dict[str, str]]] = {
    "single_arm": (cube_into_bowl, CUBE),
    "single_arm, sequences": (cube_into_bowl, CUBE | {"moves": "sequence"}),
    "bimanual, sequences": (
        blocks_into_basket,
        {
            "suite": "bimanual",
            "tasks": "imitate_sorting_sequence",
            "conditions": "direct",
            "moves": "sequence",
        },
    ),
    "household": (bend_and_lift, {"suite": "household", "tasks": "bend"}),
    "object_search": (search, {"suite": "object_search", "tasks": "categories_6", "conditions": "direct"}),
}


def measure(scratch: Path) -> Iterator[Reading | str]:
    with open_lab(scratch) as lab:
        lab.open("driving", "")
        for number, (name, (play, keywords)) in enumerate(PLAYS.items()):
            out = lab.folder / f"played-{number}"
            study = keywords | {"seeds": 0, "label": "played by a script", "out": str(out)}
            lab.show(f"import lib\nlib.review(**{study!r})")
            play(player := Player(lab, out))
            row = lib.verify(out).iloc[0]
            yield f"{name}: {row['end']}, {row['mismatch'] or 'verified'}"
            yield Reading(
                f"{name}: won", float(row["end"] == "success" and row["verified"]), "{:.0f}", ("==", 1)
            )
            limit = ("<=", 12) if play is cube_into_bowl else None
            yield Reading(f"{name}: clicks", player.clicks, "{:.0f}", limit)
            yield Reading(f"{name}: keys", player.keys, "{:.0f}")
            yield Reading(f"{name}: decisions", row["decisions"], "{:.0f}")


def _yaw_rad(wxyz: list[float]) -> float:
    return 2 * math.atan2(wxyz[3], wxyz[0])
