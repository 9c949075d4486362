"""Follows a route's words through a home's plain data, sharing nothing with what wrote them.

It keeps every reading that the words allow, also for a robot that stands a little off, so that an
ambiguous instruction comes out as more than one way.
"""

import cmath
import itertools
import re

TURNS = {"left": 1j, "right": -1j, "around": -1, "u-turn": -1}
ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth"]
OFFSETS_M = (0, 0.6, -0.6)  # along the way that it faces


def read(home, position_m, yaw_rad, text):
    """The set of readings: each the doorways passed and furnishings reached, in order."""
    at = complex(*position_m)
    (room,) = (index for index, each in enumerate(home.rooms) if inside(each, at))
    states = {(room, at, complex(round(cmath.rect(1, yaw_rad).real), round(cmath.rect(1, yaw_rad).imag)), ())}
    for sentence in text.lower().removesuffix(".").split(". "):
        states = {after for state in states for after in follow(home, sentence, *state)}
    return {story for *_, story in states}


def inside(room, at):
    return room.low_m[0] <= at.real < room.high_m[0] and room.low_m[1] <= at.imag < room.high_m[1]


def middle(each):
    return (complex(*each.low_m) + complex(*each.high_m)) / 2


def named(home, room, words):
    """The furnishings of a room that some words begin by naming, taking the longest name."""
    pieces = [each for each in home.furnishings if each.room == room and words.startswith(each.description)]
    longest = max((len(each.description) for each in pieces), default=0)
    return [each for each in pieces if len(each.description) == longest]


def follow(home, sentence, room, at, facing, story):
    if sentence.startswith("you "):
        if f"in a {home.rooms[room].kind}" in sentence:
            yield room, at, facing, story
        return
    if not (into := re.search(r"into (?:the|another) ([a-z ]+)", sentence)):
        for piece in named(home, room, sentence.split(" the ", 1)[1]):
            bearing = cmath.phase((middle(piece) - at) / facing)
            fits = {"to your left": bearing > 0, "to your right": bearing < 0, "is ahead": abs(bearing) < 0.5}
            if all(holds for words, holds in fits.items() if words in sentence):
                yield room, at, facing, (*story, piece)
        return
    for doorway in doorways(home, sentence, room, at, facing, story):
        (beyond,) = set(doorway.rooms) - {room}
        glimpse = re.search(r"where you \w+ \w+ the (.*)", sentence)
        if home.rooms[beyond].kind == into[1] and (not glimpse or named(home, beyond, glimpse[1])):
            yield beyond, complex(*doorway.centre_m), outward(home, room, doorway), (*story, doorway)


def outward(home, room, doorway):
    offset = complex(*doorway.centre_m) - middle(home.rooms[room])
    return 1j * (1 if offset.imag > 0 else -1) if doorway.axis else (1 if offset.real > 0 else -1)


def doorways(home, sentence, room, at, facing, story):
    way_in = next((each for each in reversed(story) if hasattr(each, "width_m")), None)
    others = [each for each in home.doorways if room in each.rooms and each != way_in]
    if "came in" in sentence:
        return [way_in]
    if "other doorway" in sentence:
        return others
    opening = re.split(r",| and ", sentence)[0]
    facing *= next((turn for word, turn in TURNS.items() if word in opening), 1)
    size_m = complex(*home.rooms[room].high_m) - complex(*home.rooms[room].low_m)
    if re.search(r"(follow|along|down) the hallway", sentence) and abs((size_m / facing).real) < 3:
        return []
    if passed := re.search(r", (?:pass|go past|walk by) the (.*) on your (left|right),", sentence):
        pieces = named(home, room, passed[1])
        if not any(((middle(each) - at) / facing / TURNS[passed[2]]).real > 0 for each in pieces):
            return []
    number, side = re.search(r"(\w+) doorway (?:on \w+ (left|right))?", sentence).groups()
    found = set()
    for offset_m, doorway in itertools.product(OFFSETS_M, others):
        wall = [each for each in others if outward(home, room, each) == facing * TURNS.get(side, 1)]
        local = {each: (complex(*each.centre_m) - at) / facing - (offset_m if side else 0) for each in wall}
        ahead = sorted((each for each in wall if local[each].real > 0), key=lambda each: local[each].real)
        if not side:
            ahead = [each for each in ahead if abs(cmath.phase(local[each])) < cmath.pi / 4]
        elif number in ORDINALS:
            ahead = ahead[ORDINALS.index(number) :][:1]
        if doorway in ahead:
            found.add(doorway)
    return found
