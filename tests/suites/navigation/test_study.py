"""Navigation through the rest of the laboratory: a model's context, the widget, videos and figures."""

import re
from types import SimpleNamespace

import av
import numpy as np
import pytest

import lib
from lib import Call, plots
from lib.astra.memory import PLACES, Memory
from lib.loopback import Request
from lib.record.events import CallEvent
from tests.astra.test_context import cuts
from tests.widgets.hands import calls, fill, walk, words

SEARCH = {"suite": "object_search", "tasks": "categories_6", "conditions": "direct"}
HEADING = "Where you said you were, from which step on:\n"


def digest_of(body):
    return next(text for text in Request(body, {}).texts if text.startswith("Earlier messages"))


def test_lean_context_keeps_every_place_across_cuts_and_nothing_of_the_pose(lab, tmp_path, monkeypatch):
    """The same answers in two homes must give the same digests."""
    monkeypatch.setattr("lib.astra.conversation.lean_limit", lambda after_cut: after_cut + 2500)
    monkeypatch.setattr("lib.sim.homes.view", lambda *pose: np.zeros((384, 512, 3), np.uint8))
    places = [f"room with the {colour} rug" for colour in ("red", "blue", "green", "grey", "beige", "pink")]

    def tour(request):
        step = int(re.findall(r'^\{"step":(\d+)', "\n".join(request.texts), re.MULTILINE)[-1])
        place = None if step % 5 else places[step // 5 % 6]
        return Call("act", {"reason": "look round", "place": place, "moves": ["left"]})

    digests = []
    for seed in (0, 1):
        lab.serve(tour, keep_bodies=True)
        lab.run(**SEARCH, seeds=seed, max_decisions=36, out=tmp_path / str(seed))
        digests.append([digest_of(lab.bodies[index]) for index in cuts(lab.bodies)])
    assert len(digests[0]) >= 3
    assert digests[0] == digests[1]
    assert HEADING + "\n".join(f"{5 * index} {place}" for index, place in enumerate(places)) in digests[0][-1]


def test_a_long_list_of_places_loses_returns_before_first_visits_and_collisions_are_kept():
    memory, packet = (
        Memory(),
        lib.Packet(SimpleNamespace(has_history=True), 1, 0, *[None] * 5, "", "", "", (), {}),
    )
    for decision, place in enumerate(each for room in range(PLACES - 2) for each in (f"room {room}", "Hall")):
        arguments = f'{{"reason": "on", "place": "{place}", "moves": ["forward"]}}'
        call = {
            "decision": decision,
            "turn": 0,
            "saw": {"status": {"step": decision}},
            "tool": "act",
            "arguments": arguments,
        }
        memory(CallEvent(**call, wait_s=0, moved={}, result="Collided."))
    text = memory.messages(packet, with_images=False)[0].text
    lines = text.split(HEADING)[1].split("\n\n")[0].splitlines()
    assert len(lines) == PLACES
    assert {f"{2 * room} room {room}" for room in range(PLACES - 2)} < set(lines)
    assert '{"moves":["forward"]} => Collided.' in text


def test_the_estimate_counts_decisions_of_a_usual_length(tmp_path):
    assert lib.estimate(**SEARCH, seeds=0, out=tmp_path).decisions == 100


def test_a_person_drives_and_stops_in_the_widget(tmp_path):
    widget = lib.review(**SEARCH, seeds=0, out=tmp_path)
    console = widget.console
    buttons = {getattr(each, "description", ""): each for each in walk(fill(console, "act")["moves"].widget)}
    for move in ("left", "left", "right"):
        buttons[move].click()
    console.send.click()
    assert '"moves":["left","left","right"]' in calls(console)[0].arguments
    assert "step 3" in words(widget)
    console.tabs.value = "finish"
    console.send.click()
    assert "ended: bad stop" in words(widget)


def test_a_run_gives_a_video_a_journey_and_charts(tmp_path):
    table = lib.run(suite="routes", tasks="short", seeds=3, out=tmp_path, progress=False)
    steps = table.set_index("condition").steps["direct"]
    with av.open(str(lib.video(tmp_path, "short", 3, "direct"))) as video:
        assert video.streams.video[0].frames > steps
        assert next(video.decode(video=0)).width == 512
    journey = lib.journey(tmp_path, "short", 3, "direct", frames=2)
    assert list(journey.frames) == [0, steps]
    assert f"good STOP after {steps} steps" in plots.journey(journey).get_suptitle()
    for chart in (plots.success_against_spl, plots.stops):
        assert "random_walk is a script" in chart(table).get_supxlabel().replace("\n", " ")


def test_only_navigation_has_journeys(slider, tmp_path):
    lib.run(suite="slider", tasks="near", seeds=0, conditions="direct", out=tmp_path, progress=False)
    with pytest.raises(lib.UsageError, match="has no trajectory"):
        lib.journey(tmp_path, "near", 0, "direct")
