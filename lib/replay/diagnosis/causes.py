"""Decide which failure ended an episode's chances, and how far the episode got."""

from collections import Counter
from dataclasses import replace

import numpy as np

from lib.core.snapshot import GoalState
from lib.metrics.diagnoses import DISTURBED, FAILURES, STAGES, TOO_SLOW, UNEXPLAINED
from lib.replay.diagnosis.aim import grasp_offset_m, target_offset_m
from lib.replay.diagnosis.events import LASTING, PROGRESS, is_disturbed
from lib.replay.diagnosis.grasps import centimetres
from lib.replay.diagnosis.history import History, Incident
from lib.sim.rotations import length

_REACHED_M, _ARRIVED_M = 0.03, 0.02
_ATTEMPT_M = 0.15  # fingers that close further than this from a thing were not trying to grasp it
_JUST_BEFORE_S = 3.0
_TIME_TO_REACH_S = 5.0  # with less than this left, the robot is not blamed for not getting somewhere
_WAVERING_M, _WAVERING_S = 0.06, 5.0
_HABIT_TIMES = 3
_COSTLY_SHARE = 0.25  # of the episode, spent on making mistakes good
_RESTS = ("stalled", "stopped_in_wrong_place")
_GIVING_UP = {
    "gave_up": "The operator gave up",
    "false_claims": "The operator kept claiming to be done",
    "refusals": "The operator's commands kept being refused",
    "malformed": "The operator's calls kept being malformed",
}


def deciding_failure(history: History, events: list[Incident], end: str) -> Incident:
    """Return the failure that decided an episode which did not succeed. docs/failures.md gives the order."""
    progress_at = max((event.at for event in events if event.kind in PROGRESS), default=0)
    own = [event for event in events if event.kind in FAILURES and not event.by_disturbance]
    standing = [event for event in own if event.recovered_at is None]
    return (
        _judged_ending(history, events, end)
        or _habit(_damage(history, standing), own)
        or _failed_attempt(history, standing, progress_at)
        or _left_out_of_place(history, events)
        or _long_rest(history, standing, progress_at)
        or _operator_stopped(history, end)
        or _never_reached(history, events, progress_at)
        or _last_rest(history, standing)
        or _wavering(history)
        or _costliest(history, own)
        or _too_slow(history, progress_at, end)
        or _at_end(
            history, UNEXPLAINED, f"It ended with {end}, and no mistake was found that accounts for it."
        )
    )


def _at_end(history: History, kind: str, detail: str, thing: str = "") -> Incident:
    return Incident(at=len(history) - 1, kind=kind, detail=detail, thing=thing)


def _unmet(history: History) -> list[GoalState]:
    return [goal for goal in history.snapshots[-1].goals if not goal.is_met]


def _judged_ending(history: History, events: list[Incident], end: str) -> Incident | None:
    """Return the failure of an episode that the judge ended, or in which the robot fell."""
    last, since = history.snapshots[-1], len(history) - history.count(_JUST_BEFORE_S)
    recent = [each for each in events if (each.until or each.at) >= since]
    if end == "fall" or last.has_fallen:
        falls = (each for each in events if each.kind == "fell")
        found = next(falls, None) or _at_end(history, "fell", "The robot fell.")
    elif end == "drop":
        found = _fatal_drop(history, recent)
    elif last.ended_by:
        # A thing may be out of place because it was dropped.
        kinds = ("misplaced", "dropped") if last.ended_by == "misplaced" else (last.ended_by,)
        same = [each for each in recent if each.kind in kinds]
        found = same[-1] if same else _at_end(history, last.ended_by, "")
        detail = f"{found.detail} The judge ended the episode with {end}{_distance_left(history)}."
        found = replace(found, detail=detail.strip())
    else:
        return None
    if is_disturbed(history, found):
        return replace(found, kind=DISTURBED, detail=f"{found.detail} A disturbance came just before.")
    return found


def _fatal_drop(history: History, recent: list[Incident]) -> Incident:
    """Return what sent a thing off the table: a hand lost it, or something pushed it."""
    falls_m = {name: at_m[0, 2] - at_m[-1, 2] for name, at_m in history.things_m.items()}
    thing = max(falls_m, key=falls_m.__getitem__, default="")
    own = [each for each in recent if each.thing == thing]
    kinds = ("dropped",) if any(each.kind == "release" for each in own) else ("dropped", "knocked_over")
    detail = f"The {history.label(thing) or 'object'} fell, which ends the episode."
    return next((each for each in own if each.kind in kinds), _at_end(history, "dropped", detail, thing))


def _distance_left(history: History) -> str:
    """Return words on how far the robot is from a goal of its own, or "" if it has none."""
    last = history.snapshots[-1]
    offsets_m = [
        last.body_m[0] - goal.target.centre_m for goal in last.goals if goal.target and not goal.things
    ]
    return f", {length(offsets_m[0][:2]):.1f} m from the goal in a straight line" if offsets_m else ""


def _damage(history: History, standing: list[Incident]) -> Incident | None:
    """Return the first mistake that left the scene worse for a goal which is unmet at the end."""
    unmet = _unmet(history)
    needed = {name for goal in unmet for name in goal.things}
    damage = [
        event
        for event in standing
        if (event.kind in LASTING and event.thing in needed)
        or (event.kind == "wrong_object" and event.moves_thing and unmet)
    ]
    # Undoing work often takes another mistake, such as a drop onto a stack, but it is the greater loss.
    return min(damage, key=lambda event: (event.kind != "undid_own_work", event.at), default=None)


def _habit(damage: Incident | None, mistakes: list[Incident]) -> Incident | None:
    """Return the mistake that was made again and again with the damaged thing, or else that damage."""
    if not damage or damage.kind not in LASTING or damage.kind == "undid_own_work":
        return damage
    same = [each for each in mistakes if each.thing == damage.thing and each.kind in LASTING]
    ((kind, times),) = Counter(each.kind for each in same).most_common(1)
    if times < _HABIT_TIMES:
        return damage
    last = [each for each in same if each.kind == kind][-1]
    return replace(last, detail=f"{last.detail} Such a mistake happened {times} times.", recovered_at=None)


def _failed_attempt(history: History, standing: list[Incident], progress_at: int) -> Incident | None:
    """Return a collision that held the robot up for most of the time left, or else a missed grasp."""
    collisions = [event for event in standing if event.kind == "collided"]
    if collisions:
        held_up = sum((event.until or event.at) - event.at for event in collisions)
        since = len(history) - max(collisions[0].at, progress_at)
        if 2 * held_up > since and held_up >= history.count(1):
            return collisions[0]
    misses = (
        event for event in standing if event.kind in ("closed_on_nothing", "wrong_object") and _unmet(history)
    )
    return next((each for each in misses if not each.aim or length(each.aim.error_m) < _ATTEMPT_M), None)


def _left_out_of_place(history: History, events: list[Incident]) -> Incident | None:
    """Return `misplaced` if a goal's things were all pushed or put somewhere and left, yet it is unmet."""
    last_moves = {
        each.thing: each for each in events if each.kind in ("grasp", "release", "pushed", "disturbance")
    }
    for goal in _unmet(history):
        moves = [last_moves.get(name) for name in goal.things]
        left = [move for move in moves if move and move.kind == ("release" if len(moves) > 1 else "pushed")]
        if left and len(left) == len(moves) and not any(map(history.may_park, goal.things)):
            last = max(left, key=lambda move: move.at)
            if last.at < len(history) - history.count(_JUST_BEFORE_S):
                detail = f"It moved the {history.label(last.thing)} and left it where its goal is not met."
                return replace(last, kind="misplaced", detail=detail, aim=None)
    return None


def _long_rest(history: History, standing: list[Incident], since: int) -> Incident | None:
    """Return the longest rest, if the robot rested for half of the time after its last progress."""
    rests = [each for each in standing if each.kind in _RESTS]
    lengths = [(each.until or 0) - max(each.at, since) for each in rests]
    return rests[int(np.argmax(lengths))] if 2 * sum(lengths) >= len(history) - since else None


def _last_rest(history: History, standing: list[Incident]) -> Incident | None:
    return next((each for each in standing if each.kind in _RESTS and each.until == len(history)), None)


def _wavering(history: History) -> Incident | None:
    """Return `stalled` if the hands ended the episode by moving about in one place for a long time."""
    if not history.snapshots[-1].hands:
        return None
    start = history.stayed_since(len(history) - 1, _WAVERING_M)
    seconds = (history.steps[-1] - history.steps[start]) / history.control_hz
    if seconds < _WAVERING_S:
        return None
    detail = f"The robot wavered about one place for {seconds:.1f} s with work left."
    return Incident(at=start, kind="stalled", detail=detail, until=len(history))


def _operator_stopped(history: History, end: str) -> Incident | None:
    return _at_end(history, "stalled", f"{_GIVING_UP[end]}, with work left.") if end in _GIVING_UP else None


def _never_reached(history: History, events: list[Incident], since: int) -> Incident | None:
    """Return `never_reached` if, after its last progress, there was time to get further and it did not."""
    unmet, last = _unmet(history), history.snapshots[-1]
    if _is_recent(history, since):
        return None
    held = {hand.holds for hand in last.hands.values()}
    carried = [(goal, name) for goal in unmet for name in goal.things if name in held or not last.hands]
    if carried:
        gaps_m = {name: _nearest_to_target_m(history, goal, name, since) for goal, name in carried}
        limit_m, words = (
            _ARRIVED_M if last.hands else 0,
            "It never brought the {} nearer than {} to its place.",
        )
    elif things := {name for goal in unmet for name in goal.things}:
        gaps_m = {name: _nearest_hand_m(history, name, since) for name in sorted(things)}
        limit_m, words = _REACHED_M, "Its hand never came nearer to the {} than {}."
    else:
        gaps_m = {"goal": min((_nearest_to_target_m(history, goal, "") for goal in unmet), default=np.inf)}
        limit_m, words = 0, "The robot never came nearer to the {} than {}."
    name = min(gaps_m, key=gaps_m.__getitem__, default="")
    if not name or not limit_m < gaps_m[name] < np.inf:
        return None
    gap = f"{gaps_m[name]:.1f} m" if gaps_m[name] > 1 else centimetres(np.array([gaps_m[name]]))
    found = _at_end(
        history, "never_reached", words.format(history.label(name), gap), name * (name in last.things)
    )
    return replace(found, at=since)


def _nearest_hand_m(history: History, thing: str, since: int = 0) -> float:
    """Return the nearest that a hand came to grasping a thing."""
    centres_m, gaps_m = history.things_m[thing][since:], [np.inf]
    for hand in history.snapshots[0].hands:
        points_m = np.array([each.hands[hand].position_m for each in history.snapshots[since:]])
        # The exact distance is slow, so it is worked out only at the steps that are nearest to the centre.
        for at in np.argsort(np.linalg.norm(points_m - centres_m, axis=1))[:40].tolist():
            gaps_m.append(length(grasp_offset_m(history.snapshots[since + at].things[thing], points_m[at])))
    return min(gaps_m)


def _nearest_to_target_m(history: History, goal: GoalState, thing: str, since: int = 0) -> float:
    """Return the nearest that a thing, or with "" the robot, came to a goal's target, seen from above."""
    gaps_m = (
        length(
            target_offset_m(each.target, snapshot.things[thing].box.centre_m if thing else snapshot.body_m[0])
        )
        for snapshot in history.snapshots[since:]
        for each in snapshot.goals
        if each.words == goal.words and each.target
    )
    return min(gaps_m, default=np.inf)


def _costliest(history: History, mistakes: list[Incident]) -> Incident | None:
    """Return the kind of mistake that used up the most time, if mistakes used up much of the episode."""
    lost, counted_to, first = Counter[str](), 0, dict[str, Incident]()
    needed = {name for goal in history.snapshots[0].goals for name in goal.things}
    for event in mistakes:
        if event.kind == "knocked_over" and event.thing not in needed:
            continue
        stop = len(history) if event.recovered_at is None else event.recovered_at
        stop = event.until if event.until and event.kind in ("collided", "stalled") else stop
        lost[event.kind] += max(0, stop - max(event.at, counted_to))
        counted_to = max(counted_to, stop)
        first.setdefault(event.kind, event)
    if not lost or lost.total() < _COSTLY_SHARE * len(history):
        return None
    ((kind, steps),) = lost.most_common(1)
    detail = f"{first[kind].detail} Mistakes of this kind cost {steps / history.control_hz:.1f} s in all."
    return replace(first[kind], detail=detail)


def _too_slow(history: History, progress_at: int, end: str) -> Incident | None:
    """Return `too_slow` if a limit ended the episode just after a step forward."""
    if not (end.startswith("out_of_") and _is_recent(history, progress_at)):
        return None
    return _at_end(history, TOO_SLOW, f"It was still making progress when it ran {end.replace('_', ' ')}.")


def _is_recent(history: History, progress_at: int) -> bool:
    """Whether there was progress so near to the end that it left no time to get further."""
    return bool(progress_at) and history.steps[-1] - history.steps[progress_at] < history.count(
        _TIME_TO_REACH_S
    )


def furthest_stage(history: History, events: list[Incident]) -> str:
    """Return the furthest of the `STAGES` to which a failed episode took any goal that it left unmet."""
    if not history.snapshots[-1].goals:
        return ""
    stages = [_stage(history, events, goal) for goal in _unmet(history) if not goal.forbids]
    return max(stages, key=list(STAGES).index, default="met")


def _stage(history: History, events: list[Incident], goal: GoalState) -> str:
    if any(event.kind == "goal_met" and event.goal == goal.words for event in events):
        return "met"
    if not goal.things:
        if _nearest_to_target_m(history, goal, "") == 0:
            return "arrived"
        start, last = history.snapshots[0], history.snapshots[-1]
        return "moved" if np.abs(last.body_m - start.body_m).max(initial=0) > 3 * start.rest_m else "start"
    # Where several things would do, those that went to meet another goal do not count for this one.
    used = {each.thing for each in events if each.kind == "goal_met" and len(goal.things) > 1}
    things = [name for name in goal.things if name not in used] or goal.things
    own = [event for event in events if event.thing in things]
    if moved := {event.thing for event in own if event.kind in ("carried", "pushed")}:
        has_arrived = any(_nearest_to_target_m(history, goal, name) < _ARRIVED_M for name in moved)
        return "arrived" if has_arrived else "moved"
    if any(event.kind == "grasp" for event in own):
        return "grasped"
    return "reached" if any(_nearest_hand_m(history, name) < _REACHED_M for name in things) else "start"
