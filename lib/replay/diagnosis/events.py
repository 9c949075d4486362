"""Find the events of an episode in its snapshots, and which mistakes were made good."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from lib.core.snapshot import SCENE, Snapshot
from lib.metrics.diagnoses import FAILURES
from lib.replay.diagnosis.aim import nearest_target_offset_m
from lib.replay.diagnosis.grasps import Hold, centimetres, find_holds, hand_events
from lib.replay.diagnosis.history import History, Incident, Span
from lib.sim.rotations import length

PROGRESS = ("carried", "pushed", "goal_met")
# These leave the scene worse, until the same thing is moved again. Any progress makes the others good.
LASTING = ("dropped", "misplaced", "knocked_over", "undid_own_work")

_MET_S, _UNMET_S = 0.4, 1.0  # how long a goal must stay met, or broken, to count
_STANDING_COSINE, _LYING_COSINE = 0.85, 0.5
_KNOCKED_OFF_M = 0.08
_PUSHED_SHARE, _MIN_PUSH_M = 0.4, 0.02  # of the way to the target
_BLOCKED_M_S, _BLOCKED_S = 0.03, 0.3
_STALL_S, _MIN_STALL_STEPS = 3.0, 5
_AFTER_DISTURBANCE_S = {"thing": 1.0, "robot": 3.0}  # for how long a disturbance takes the blame


def find_events(history: History, succeeded: bool) -> list[Incident]:
    """Return the events of an episode in order of time."""
    holds = find_holds(history)
    events = [*hand_events(history, holds), *_collisions(history), *_falls(history), *_disturbances(history)]
    for thing in history.things_m:
        events += [*_knocks(history, thing, holds), *_pushes(history, thing, holds)]
    events += [*_goal_events(history, holds, events)]
    events = [event for event in events if not _was_useful(history, event, events)]
    events += [*_stalls(history, events, succeeded)]
    events.sort(key=lambda event: event.at)
    for event in events:
        if event.kind in FAILURES:
            event.by_disturbance = is_disturbed(history, event)
            event.recovered_at = _recovery(history, event, events, succeeded)
    return events


def is_disturbed(history: History, event: Incident) -> bool:
    """Whether a disturbance, and not the operator, accounts for a mistake."""
    if event.kind in ("stalled", "wrong_object"):
        return False
    blamed = {"robot": _AFTER_DISTURBANCE_S["robot"]}
    if event.thing:
        blamed[event.thing] = _AFTER_DISTURBANCE_S["thing"]
    return any(
        name in history.disturbed[max(0, event.at - history.count(seconds)) : event.at + 1]
        for name, seconds in blamed.items()
    )


def _was_useful(history: History, event: Incident, events: list[Incident]) -> bool:
    """Whether what looks like a mistake did the task: a closed hand that pushed, or a fall into place."""
    if event.kind == "closed_on_nothing" and event.until:
        stop, kinds = event.until, {"pushed", "goal_met"}
    elif event.kind == "knocked_over" and not event.goal:
        stop, kinds = event.at + history.count(1), {"goal_met"}
    else:
        return False
    gains = (each for each in events if each.kind in kinds and each.thing == event.thing)
    return any(event.at <= each.at < stop for each in gains)


def _recovery(history: History, mistake: Incident, events: list[Incident], succeeded: bool) -> int | None:
    """Return the index at which a mistake was made good, or None if it never was."""
    later = [event for event in events if event.kind in PROGRESS and event.at > mistake.at]
    if mistake.goal:
        later = [event for event in later if event.goal == mistake.goal]
    elif mistake.kind in LASTING:
        served = {goal.words for goal in history.goals_on(mistake.thing, mistake.at)}
        later = [event for event in later if event.thing == mistake.thing or event.goal in served]
    return later[0].at if later else len(history) - 1 if succeeded else None


def _in_hand(history: History, thing: str, holds: list[Hold]) -> np.ndarray:
    """Return, for each snapshot, whether a thing is held or has not yet settled since it was."""
    flags = np.zeros(len(history), bool)
    for hold in holds:
        flags[hold.span.start : max(hold.span.stop, hold.settled_at + 1)] |= hold.thing == thing
    return flags


def _knocks(history: History, thing: str, holds: list[Hold]) -> Iterator[Incident]:
    """Yield the times that a thing toppled, or fell from where it stood, while no hand held it."""
    first, label = history.snapshots[0].things[thing], history.label(thing)
    if not first.box.half_size_m.any():
        return
    heights_m, in_hand = history.things_m[thing][:, 2].tolist(), _in_hand(history, thing, holds)
    stands, stood_z_m, has_fallen = False, heights_m[0], False
    for at, snapshot in enumerate(history.snapshots):
        cosine = snapshot.things[thing].box.rotation[2, 2]
        if in_hand[at]:
            stands, stood_z_m, has_fallen = False, heights_m[at], False
        elif not has_fallen and heights_m[at] < stood_z_m - _KNOCKED_OFF_M:
            has_fallen = True
            yield Incident(
                at=at,
                kind="knocked_over",
                detail=f"The {label} was knocked down from where it lay.",
                thing=thing,
            )
        elif stands and cosine < _LYING_COSINE and first.can_topple and not has_fallen:
            stands = False
            yield Incident(at=at, kind="knocked_over", detail=f"The {label} was knocked over.", thing=thing)
        else:
            stands = stands or cosine > _STANDING_COSINE


def _pushes(history: History, thing: str, holds: list[Hold]) -> Iterator[Incident]:
    """Yield the times that the robot brought a thing much nearer to its target without holding it."""
    positions_m, start_m, start_gap_m = history.things_m[thing], None, 0.0
    in_hand, is_touched = _in_hand(history, thing, holds), False
    if np.ptp(positions_m[:, :2], axis=0).max() < _MIN_PUSH_M / 2:
        return
    for at, snapshot in enumerate(history.snapshots):
        offset_m = nearest_target_offset_m(history, thing, at, positions_m[at])
        if offset_m is None or in_hand[at] or history.disturbed[at] == thing:
            start_m, is_touched = None, False
            continue
        if start_m is None:
            start_m, start_gap_m = positions_m[at], length(offset_m)
        # The target may have come to the thing, or carried it along, and neither is a push.
        from_start_m = nearest_target_offset_m(history, thing, at, start_m)
        assert from_start_m is not None
        was_m = min(start_gap_m, length(from_start_m))
        # Something that rides on a turntable also comes nearer, but nothing has pushed it.
        is_touched |= not snapshot.hands or any(
            hand.holds or length(hand.position_m - positions_m[at]) < 0.1 for hand in snapshot.hands.values()
        )
        if is_touched and was_m - length(offset_m) > max(_PUSHED_SHARE * was_m, _MIN_PUSH_M):
            detail = f"It pushed the {history.label(thing)} to {centimetres(offset_m)} from its place."
            yield Incident(at=at, kind="pushed", detail=detail, thing=thing)
            start_m, start_gap_m = positions_m[at], length(offset_m)


def _goal_events(history: History, holds: list[Hold], known: list[Incident]) -> Iterator[Incident]:
    """Yield the times that a goal was met, and the mistakes by which a met goal was broken."""
    by_words = [{goal.words: goal for goal in snapshot.goals} for snapshot in history.snapshots]
    for words in dict.fromkeys(words for goals in by_words for words in goals):
        flags = (words in goals and goals[words].is_met for goals in by_words)
        for start, stop in history.steady_spans(flags, _UNMET_S, _MET_S):
            goal, was_earned = by_words[start][words], start > 0 and words in by_words[start - 1]
            if was_earned:
                thing = _most_moved(history, goal.things, start)
                yield Incident(
                    at=start, kind="goal_met", detail=f"A goal is met: {words}.", thing=thing, goal=words
                )
            if stop == len(history) or words not in by_words[stop] or not goal.things:
                continue
            thing = _most_moved(history, goal.things, stop)
            label, in_hand = history.label(thing), _in_hand(history, thing, holds)
            is_explained = in_hand[stop] or any(
                each.kind in FAILURES and each.thing == thing and abs(each.at - stop) < history.count(1)
                for each in known
            )
            if goal.forbids:
                kind, detail = "wrong_object", f"The {label} was put where it must not be."
            elif history.may_park(thing) and in_hand[stop]:
                continue
            elif was_earned and not in_hand[start:stop].all():
                kind, detail = (
                    "undid_own_work",
                    f"The {label} had been in its place, and was moved out of it.",
                )
            elif not was_earned and not is_explained:
                kind, detail = "knocked_over", f"The {label} was knocked out of its place."
            else:
                continue
            yield Incident(at=stop, kind=kind, detail=detail, thing=thing, goal=words, moves_thing=True)


def _most_moved(history: History, things: Sequence[str], at: int) -> str:
    """Return which of these things moved furthest in the second before a moment, or "" if there are none."""
    before = max(0, at - history.count(1))
    return max(
        things,
        key=lambda name: length(history.things_m[name][at] - history.things_m[name][before]),
        default="",
    )


def _collisions(history: History) -> Iterator[Incident]:
    """Yield the times that the body ran into something, or that a hand was held back by something."""
    for start, stop in history.spans(lambda each: each.obstacle, 1.0, 0):
        detail = f"The robot ran into {history.snapshots[start].obstacle}."
        yield Incident(at=start, kind="collided", detail=detail, until=stop)
    for hand in history.snapshots[0].hands:
        pairs = zip([history.snapshots[0], *history.snapshots], history.snapshots, strict=False)
        blockers = [_blocker(history, hand, before, now) for before, now in pairs]
        for start, stop in history.steady_spans(blockers, _BLOCKED_S, _BLOCKED_S):
            if stop - start >= history.count(_BLOCKED_S):
                what = (
                    "the furniture" if blockers[start] == SCENE else f"the {history.label(blockers[start])}"
                )
                what += " hand" * (blockers[start] in history.snapshots[0].hands)
                detail = f"Its hand pressed against {what} for {(stop - start) / history.control_hz:.1f} s."
                yield Incident(at=start, kind="collided", detail=detail, hand=hand, until=stop)


def _blocker(history: History, name: str, before: Snapshot, now: Snapshot) -> str:
    """Return what keeps a hand from where it was told to be, or "" if nothing does."""
    hand = now.hands[name]
    if not hand.touches or length(hand.commanded_m - hand.position_m) < hand.free_lag_m:
        return ""
    if length(hand.position_m - before.hands[name].position_m) * history.control_hz > _BLOCKED_M_S:
        return ""
    through_held = now.things[hand.holds].touches if hand.holds else ()
    return min({*hand.touches, *through_held} - {name, hand.holds}, default="")


def _falls(history: History) -> Iterator[Incident]:
    for start, _ in history.spans(lambda each: each.has_fallen, math.inf, 0):
        yield Incident(at=start, kind="fell", detail="The robot fell.")


def _disturbances(history: History) -> Iterator[Incident]:
    for start, stop in history.steady_spans(history.disturbed, 0, 0):
        name = history.disturbed[start]
        detail = f"The perturbation disturbed the {history.label(name)}."
        yield Incident(
            at=start, kind="disturbance", detail=detail, thing=name * (name != "robot"), until=stop
        )


def _stalls(history: History, known: list[Incident], succeeded: bool) -> Iterator[Incident]:
    """Yield the times that the robot was at rest with work left, and nothing held it back."""
    for start, stop in _rests(history):
        steps = history.steps[stop - 1] - history.steps[start]
        goals = history.snapshots[stop - 1].goals
        blocked = sum(
            max(0, min(each.until or 0, stop) - max(each.at, start))
            for each in known
            if each.kind == "collided"
        )
        if steps < max(history.count(_STALL_S), _MIN_STALL_STEPS) or 2 * blocked > stop - start:
            continue
        lasts = stop == len(history)
        if not goals or not all(goal.is_met for goal in goals):
            if not (lasts and succeeded):
                detail = f"The robot stayed at rest for {steps / history.control_hz:.1f} s with work left."
                yield Incident(at=start, kind="stalled", detail=detail, until=stop)
        elif lasts and not succeeded:
            detail = (
                "Every object was in its place, but the robot stopped where the task does not count as done."
            )
            yield Incident(at=start, kind="stopped_in_wrong_place", detail=detail, until=stop)


def _rests(history: History) -> Iterator[Span]:
    """Cut the episode, from its end backwards, into spans in which the robot stays in one place."""
    stop = len(history) if history.robot_m.size else 0
    while stop:
        start = history.stayed_since(stop - 1, history.snapshots[0].rest_m)
        yield Span(start, stop)
        stop = start
