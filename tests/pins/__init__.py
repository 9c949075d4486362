"""Pinned outcomes, which force a task's version up when its judge or its controller changes.

`python -m tests.pins [suite ...]` records them, and test_pins.py checks them. A task's pin holds:

- states: saved worlds from the middle and the last step of one episode of the reference;
- probes: one number of such a state changed by a small amount, and the judge's verdict with physics frozen.
  Most come in pairs, 3% apart, on either side of a point where the verdict changes;
- motions: a recorded command run from a state, and where it leaves everything. Numbers that rounding
  on another processor could move, such as the speed of a trembling object, are left out.

Checking a pin never runs the reference, so the reference is free to change.
"""

import json
import zlib
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np

from lib.record.storage import decode
from lib.sim.physics import Physics
from lib.suites import MODULES, get_suite

FOLDER = Path(__file__).parent
SEED = 1
TOLERANCE = 1e-4
MOTION_STEPS = 10
# These suites' judges are their authors', and all the tasks of each share one controller.
SAMPLED = {"metaworld": ("reach", "pick_place", "door_open"), "libero": ("spatial_0", "goal_0", "goal_7")}
CASES = [(name, task) for name in MODULES for task in SAMPLED.get(name, get_suite(name).tasks)]


def load(suite, folder=FOLDER):
    """Return a suite's pins by task."""
    file = folder / f"{suite}.jsonl"
    return {
        pin["task"]: pin for pin in map(json.loads, file.read_text().splitlines() if file.exists() else ())
    }


def versions(suite, task):
    return [suite.version, suite.tasks[task].version]


def moving_part(world):
    """Return the name of the saved array that holds positions and speeds, and where in it they are."""
    if physics := getattr(world, "physics", None):
        name = "physics" if "physics" in world.save() else "state"
        return name, range(1, 1 + physics.model.nq + physics.model.nv)
    return ("robot", range(2)) if "robot" in world.save() else ("state", range(1, 40))


def verdict(suite, world, state, name, index, change):
    """Return how the judge sees a state with one number changed, as a label and a list of numbers."""
    changed = state[name].copy()
    changed[index] += change
    world.restore(state | {name: changed})
    before = world.outcome().end
    with patch.object(Physics, "step", lambda _: None):
        list(world.move("finish", {}) if suite.finish else world.hold(1))
    outcome, saved = world.outcome(), world.save()
    # A judge's counters show that a condition holds before the outcome does.
    counters = (saved[key].ravel() for key in sorted(saved) if key not in (name, "controller", "trail"))
    is_counting = b"".join(((each != 0) & (each == each.round())).tobytes() for each in counters)
    label = f"{before or ''}/{outcome.end or ''}/{outcome.success:d}/{zlib.crc32(is_counting) % 1000}"
    # A countdown that has just been set shows how long the judge will wait.
    for key in sorted(key for key in saved if saved[key].dtype.kind == "i" and saved[key].ndim == 1):
        label += "".join(f"/{count}" for count in saved[key][saved[key] > np.abs(state[key]) + 1].tolist())
    return label, [round(float(value), 6) for value in (outcome.score, *outcome.measures.values())]


def motion(world, state, interface, command):
    """Return the positions and speeds after a command's first step and its tenth, and the final measures."""
    world.restore(state)
    name, indices = moving_part(world)
    rows = [world.save()[name][indices] for _ in islice(world.move(interface, command), MOTION_STEPS)]
    measures = [value for value in world.final_measures().values() if not isinstance(value, str)]
    return np.nan_to_num(np.concatenate([rows[0], rows[-1], measures]).astype(float))


def differences(suite, pin):
    """Return a sentence for each way in which the suite no longer does what the pin recorded."""
    world = suite.make_world(suite.tasks[pin["task"]], SEED)
    states = [{key: decode(array) for key, array in state.items()} for state in pin["states"]]
    start, name = world.save(), pin["array"]
    if states[0].keys() != start.keys() or states[0][name].shape != start[name].shape:
        return ["its saved state has other parts or sizes"]
    found = []
    for state, index, change, label, numbers in pin["probes"]:
        now = verdict(suite, world, states[state], pin["array"], index, change)
        is_close = len(now[1]) == len(numbers) and np.allclose(now[1], numbers, 0, TOLERANCE, True)
        if now[0] != label or not is_close:
            place = f"state {state} with {change:+g} on {pin['array']}[{index}]"
            found.append(f"{place} was judged {label} {numbers}, and is now {now[0]} {now[1]}")
    for state, interface, command, encoded in pin["motions"]:
        now, then = motion(world, states[state], interface, command), decode(encoded)
        error = np.nanmax(np.abs(now - then)) if now.shape == then.shape else np.inf
        if error > TOLERANCE:
            found.append(f"a command of {interface} from state {state} ends {error:.2g} from where it did")
    return found
