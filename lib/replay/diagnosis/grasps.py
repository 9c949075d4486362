"""Find what the hands did: each grasp and release, and the mistakes made in them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lib.core.snapshot import SCENE, Snapshot
from lib.replay.diagnosis.aim import grasp_aim, grasp_offset_m, nearest_target_offset_m, release_aim
from lib.replay.diagnosis.history import History, Incident, Span
from lib.sim.rotations import length

_SQUEEZING_BELOW, _CLOSED_BELOW = 0.9, 0.5  # commanded openings
_FLICKER_S, _MIN_HOLD_S = 0.25, 0.1
_MIN_CLOSING_S, _CLOSING_S, _MAX_CLOSING_S = 0.15, 0.4, 2.0
_CARRIED_M = 0.02  # a held thing that has moved this far has been carried
_STILL_M, _STILL_S, _MAX_SETTLING_S = 0.004, 0.2, 2.0
_WITHDRAWING_S = 1.5  # some goals are met only once the hand has left the thing
_FALL_M, _LONG_FALL_M = 0.04, 0.1
_AT_TARGET_M, _NEAR_TARGET_M = 0.05, 0.12  # of a release that was surely, or probably, meant for the target
_FIST_S = 0.1  # fingers that close this soon after the start are making a fist, to push with
_LAG_M = 0.02  # a hand this far from where it was told to be is worth a mention
_AT_THING_M, _AWAY_M = 0.03, 0.07  # of a hand that closes at one thing, and not at another


@dataclass(frozen=True)
class Hold:
    """A time in which a thing is held, by one hand or by several in turn."""

    thing: str
    span: Span
    settled_at: int  # when it next lies still, or is held again, or the episode ends
    is_carried: bool


def find_holds(history: History) -> list[Hold]:
    """Return every hold of an episode."""
    holds = []
    for thing, positions_m in history.things_m.items():
        spans = history.spans(partial(_holders, thing), _FLICKER_S, _MIN_HOLD_S)
        for span, following in zip(spans, [*spans[1:], Span(len(history) - 1, 0)], strict=False):
            moved_m = np.linalg.norm(positions_m[span.start : span.stop] - positions_m[span.start], axis=1)
            # A knob turns without moving, so it is enough to have kept hold of a handle.
            is_carried = moved_m.max() > _CARRIED_M or (
                _is_handle(history, thing) and span.stop - span.start > history.count(_CLOSING_S)
            )
            settled_at = min(_settling(history, thing, span.stop), following.start)
            holds.append(Hold(thing, span, settled_at, bool(is_carried)))
    return holds


def hand_events(history: History, holds: list[Hold]) -> Iterator[Incident]:
    """Yield the grasps and releases, and the mistakes that a hand made in them."""
    for hand in history.snapshots[0].hands:
        yield from _closings(history, hand)
    for hold in holds:
        thing, start = hold.thing, hold.span.start
        if not history.is_wanted(thing, start):
            detail = f"It took hold of the {history.label(thing)}, which the task does not ask for now."
            hand = _holders(thing, history.snapshots[start])[0]
            yield Incident(
                at=start,
                kind="wrong_object",
                detail=detail,
                thing=thing,
                hand=hand,
                moves_thing=hold.is_carried,
            )
        elif hold.is_carried:
            yield Incident(
                at=start, kind="carried", detail=f"It moved the {history.label(thing)}.", thing=thing
            )
        if hold.span.stop < len(history):
            later = (each.span.start for each in holds if each.thing == thing and each.span.start > start)
            yield from _letting_go(history, hold, min(later, default=len(history)))


def _holders(thing: str, snapshot: Snapshot) -> list[str]:
    hands = snapshot.hands.items()
    return [name for name, hand in hands if hand.holds == thing and hand.commanded_opening < _SQUEEZING_BELOW]


def _is_handle(history: History, thing: str) -> bool:
    return not history.snapshots[0].things[thing].box.half_size_m.any()


def _settling(history: History, thing: str, start: int) -> int:
    """Return the index from which a thing that was let go at `start` has been still for a moment."""
    positions_m, window = history.things_m[thing], history.count(_STILL_S)
    last, free_since = min(start + history.count(_MAX_SETTLING_S), len(history) - 1), start
    for at in range(start, last):
        if any(hand.holds == thing for hand in history.snapshots[at].hands.values()):
            free_since = at + 1  # fingers take a while to open
        elif at - window >= free_since and np.ptp(positions_m[at - window : at + 1], axis=0).max() < _STILL_M:
            return at
    return last


def _closings(history: History, hand: str) -> Iterator[Incident]:
    """Yield one hand's grasps, and the times that it closed without taking hold of anything."""
    closings = history.spans(lambda each: each.hands[hand].commanded_opening < _CLOSED_BELOW, 0, 0)
    longest, grasps = history.count(_MAX_CLOSING_S), []
    for thing in history.things_m:
        flags = (hand in _holders(thing, each) for each in history.snapshots)
        for span in history.steady_spans(flags, _FLICKER_S, _MIN_HOLD_S):
            began = (each.start for each in closings if each.start <= span.start < each.start + longest)
            start = max(began, default=span.start) - 1
            aim = grasp_aim(history, hand, thing, Span(max(0, start), span.start + 1))
            detail = f"It grasped the {history.label(thing)}."
            grasps.append(span)
            yield Incident(at=span.start, kind="grasp", detail=detail, thing=thing, hand=hand, aim=aim)
    for start, stop in closings:
        has_taken_hold = any(span.start < min(stop, start + longest) and span.stop > start for span in grasps)
        had_time = stop - start >= history.count(_MIN_CLOSING_S if stop < len(history) else _CLOSING_S)
        if start > history.count(_FIST_S) and had_time and history.things_m and not has_taken_hold:
            miss = _miss(history, hand, Span(start - 1, min(stop, start + history.count(_CLOSING_S))))
            yield replace(miss, until=stop)


def _miss(history: History, hand: str, closing: Span) -> Incident:
    """Return the event of a hand that closed and took hold of nothing."""
    before, at = history.snapshots[closing.start], closing.start + 1
    point_m = history.snapshots[at].hands[hand].commanded_m
    away_m = {name: length(grasp_offset_m(thing, point_m)) for name, thing in before.things.items()}
    wanted = [name for goal in before.goals if not goal.is_met for name in goal.things]
    wanted = [name for name in away_m if name in wanted or name in before.may_handle] or list(away_m)
    nearest, meant = (min(names, key=away_m.__getitem__) for names in (list(away_m), wanted))
    if away_m[nearest] < _AT_THING_M and away_m[meant] > _AWAY_M and not history.is_wanted(nearest, at):
        detail = (
            f"It closed its fingers at the {history.label(nearest)}, which the task does not ask for now."
        )
        return Incident(at=at, kind="wrong_object", detail=detail, thing=nearest, hand=hand)
    aim = grasp_aim(history, hand, meant, closing)
    detail = f"It closed on nothing, aiming {centimetres(aim.error_m)} from the {history.label(meant)}."
    if aim.tracking_m > _LAG_M:
        detail += f" Its hand was {100 * aim.tracking_m:.1f} cm from where it was told to be."
    elif meant in history.snapshots[at].hands[hand].touches:
        detail += " Its fingers had landed on it, and were not around it."
    return Incident(at=at, kind="closed_on_nothing", detail=detail, thing=meant, hand=hand, aim=aim)


def _letting_go(history: History, hold: Hold, next_hold_at: int) -> Iterator[Incident]:
    """Yield the release that ends a hold, if the fingers were opened, and the mistake, if it was one."""
    thing, (start, at), label = hold.thing, hold.span, history.label(hold.thing)
    hand = _holders(thing, history.snapshots[at - 1])[0]
    event = partial(Incident, at=at, thing=thing, hand=hand)
    openings = [each.hands[hand].commanded_opening for each in history.snapshots[start : at + 2]]
    was_opened = openings[-1] > min(openings) + 0.15
    if was_opened:
        yield event(
            kind="release", detail=f"It let go of the {label}.", aim=release_aim(history, hand, thing, at - 1)
        )
    if not history.is_wanted(thing, start) or _is_placed(history, hold, next_hold_at):
        return
    positions_m = history.things_m[thing]
    fall_m = positions_m[at - 1, 2] - positions_m[at - 1 : max(at, hold.settled_at) + 1, 2].min()
    if not was_opened:
        later = history.snapshots[at : at + history.count(_FLICKER_S) + 1][-1]
        if _is_handle(history, thing) and thing in later.hands[hand].touches:
            return  # one finger is enough to pull a drawer or to turn a knob
        has_risen = np.ptp(positions_m[start:at, 2]) > _CARRIED_M / 2
        if hold.is_carried and (has_risen or _is_handle(history, thing)):
            yield event(kind="dropped", detail=f"The {label} slipped out of its closed fingers.")
        else:
            yield event(
                kind="closed_on_nothing", detail=f"Its fingers slid off the {label} without lifting it."
            )
        return
    miss_m = nearest_target_offset_m(history, thing, at, positions_m[at - 1])
    away_m = np.inf if miss_m is None else length(miss_m)
    lands_on_thing = set(history.snapshots[hold.settled_at].things[thing].touches) - {SCENE, hand}
    # A short fall is part of putting a thing down near its target, or into some container.
    allowed_fall_m = _LONG_FALL_M if lands_on_thing or away_m < _NEAR_TARGET_M else _FALL_M
    if away_m > _AT_TARGET_M and fall_m > allowed_fall_m:
        yield event(
            kind="dropped",
            detail=f"It opened its fingers in the air, and the {label} fell {100 * fall_m:.0f} cm.",
        )
    elif (
        hold.is_carried
        and hold.settled_at < len(history) - 1
        and _has_own_goal(history, thing, hold.settled_at)
        and not _is_parked(history, hold, miss_m, next_hold_at)
    ):
        miss_m = nearest_target_offset_m(history, thing, at, positions_m[hold.settled_at])
        where = (
            "where its goal is not met"
            if miss_m is None or length(miss_m) < 0.01
            else f"{centimetres(miss_m)} from its place"
        )
        yield event(kind="misplaced", detail=f"It left the {label} {where}.")


def _is_parked(history: History, hold: Hold, miss_m: np.ndarray | None, next_hold_at: int) -> bool:
    """Whether a thing was set down away from its target for a reason: as a tool, or for the other hand."""
    if miss_m is not None and length(miss_m) < _AT_TARGET_M:
        return False
    giver, taker = (
        _holders(hold.thing, history.snapshots[at]) if at < len(history) else []
        for at in (hold.span.stop - 1, next_hold_at)
    )
    return history.may_park(hold.thing) or bool(set(taker) - set(giver))


def _is_placed(history: History, hold: Hold, next_hold_at: int) -> bool:
    """Whether a thing that was let go then does all that its goals ask of it."""
    thing, first = hold.thing, hold.settled_at
    was_met = {goal.words for goal in history.goals_on(thing, hold.span.start) if goal.is_met}
    for at in range(first, max(first + 1, min(first + history.count(_WITHDRAWING_S), next_hold_at))):
        goals = history.goals_on(thing, at)
        unmet = [goal for goal in goals if not goal.is_met]
        has_gained = any(goal.is_met and goal.words not in was_met for goal in goals)
        # Another thing may meet the goals that remain.
        if goals and (not unmet or (has_gained and all(len(goal.things) > 1 for goal in unmet))):
            return True
    return False


def _has_own_goal(history: History, thing: str, at: int) -> bool:
    """Whether an unmet goal says where this thing belongs. One about how several things lie does not."""
    return any(
        not goal.is_met and (goal.target or len(goal.things) == 1) for goal in history.goals_on(thing, at)
    )


def centimetres(offset_m: np.ndarray) -> str:
    """Return the length of an offset in words."""
    return f"{100 * length(offset_m):.1f} cm"
