"""The digest keeps whole numbers, says when they held, and stays bounded."""

import json
import re

import numpy as np

import lib
from lib import Call
from lib.astra.memory import Memory
from lib.core.packet import Briefing
from lib.loopback import Request
from lib.record.events import CalculationEvent, CallEvent, Computed

PACKET = lib.Packet(Briefing("", "", ()), 1, 0, *[None] * 5, "", "", "", (), {})


def call(decision, tool, arguments, observation=(), **fields):
    saw = {"status": {"step": 5 * decision}, "observation": dict(observation)}
    text = json.dumps(arguments)
    return CallEvent(decision=decision, turn=0, saw=saw, tool=tool, arguments=text, wait_s=0, **fields)


def digest(*events):
    memory = Memory()
    for event in events:
        memory(event)
    return memory.messages(PACKET, with_images=False)[0].text


def test_a_result_is_whole_and_stamped_and_long_code_is_left_out():
    output, code = str([0.123456] * 150), "x = 1\n" * 100
    text = digest(
        call(3, "calculate", {"code": code}, {"odometry": [1, 0, 0.5]}), CalculationEvent(output=output)
    )
    assert f"Step 15, odometry [1,0,0.5]: => {output}" in text
    assert "x = 1" not in text


def test_old_moves_keep_their_targets():
    moves = [
        call(n, "act", {"reason": "on", "position": [n / 8]}, moved={}, result="Done.") for n in range(12)
    ]
    assert 'Step 5: act (on) {"position":[0.125]}\n' in digest(*moves)


def test_it_is_bounded_and_never_holds_part_of_a_number():
    rng, events = np.random.default_rng(0), []

    def numbers(most):
        return [int(each) for each in rng.integers(10**6, 10**7, rng.integers(1, most))]

    for n in range(400):
        steps = [{"do": "move", "position": numbers(60)} for _ in range(rng.integers(1, 30))]
        names = {f"name_{'x' * k}": f"name_{'x' * k} = {numbers(20)}" for k in range(60)}
        arguments = {"reason": str(numbers(40)), "code": "..."}
        result = " ".join(f"In {each}." for each in numbers(99))
        events += [
            call(n, "calculate", {"code": str(numbers(60))}),
            CalculationEvent(output=str(numbers(200))),
            call(
                n, "act", arguments, moved={}, result=result, computed=Computed("", steps=steps, names=names)
            ),
        ]
    text = digest(*events)
    assert len(text) < 24_000
    counts = r"Step \d+|\(\d+ earlier"
    assert {len(each) for each in re.findall(r"\d+", re.sub(counts, "", text))} == {7}


def test_a_cut_keeps_computed_steps_and_the_names_that_last(lab):
    code = "def nudge(x):\n    command([x], 5)\ngoal = 0.1 / 3\nprint('goal', goal)\nnudge(goal)"
    answers = Call("act", {"reason": "go", "code": code}), Call("give_up", {"reason": ""})
    lab.serve(lab.script(*answers), faults=[None, "context_length_exceeded"], keep_bodies=True)
    lab.run(moves="sequence")
    text = next(each for each in Request(lab.bodies[-1], {}).texts if each.startswith("Earlier"))
    assert "code:\ndef nudge(x)\nStep 0: goal = 0.03333333333333333\n" in text
    assert "Step 0: => goal 0.03333333333333333\n" in text
    assert 'Step 0: act (go) command{"position":[0.0333],"steps":5}\n' in text
    assert lib.audit(lab.out)["clean"].tolist() == [True]
