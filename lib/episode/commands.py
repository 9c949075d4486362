"""Turn an operator's checked tool call into a motion of the world."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from lib.core.errors import Refusal
from lib.core.world import Motion, PolicyWorld
from lib.episode.arrays import look_up
from lib.episode.sequences import SequenceRun, listed_steps
from lib.episode.stepping import Stepper
from lib.episode.tools import TAKEOVERS, tables
from lib.record.events import Computed


def motion_of(episode: Stepper, tool: str, arguments: Mapping[str, Any], computed: Computed | None) -> Motion:
    """Return the motion that a call asks for, without running it. Raise Refusal if it is not allowed."""
    setup, world, review = episode.setup, episode.world, episode.setup.review
    actions = cast(np.ndarray, episode.open.actions)
    if tool == "accept":
        if (arguments["steps"] or 0) > len(actions):
            raise Refusal(f"the proposal has only {len(actions)} steps")
        return cast(PolicyWorld, world).follow(actions[: arguments["steps"]])
    if tool == "wait":
        return world.hold(arguments["steps"])
    if (
        review
        and tool in TAKEOVERS
        and arguments["execution"] != "failed"
        and arguments["intent"] != "misaligned"
    ):
        raise Refusal("taking over needs execution 'failed' or intent 'misaligned'; otherwise accept")
    if tool == "act" and setup.sequences:
        return SequenceRun(setup, world, listed_steps(arguments, computed), episode.arrays)
    others = {"edit": review.edit if review else None, "finish": setup.suite.finish}
    interface = others.get(tool) or setup.interface
    command = {each.name: arguments[each.name] for each in interface.fields}
    command |= {each.name: look_up(each, command[each.name], episode.arrays) for each in tables(interface)}
    try:
        if tool == "edit":
            return cast(PolicyWorld, world).edit(actions, command)
        return world.move(interface.name, command)
    except Refusal as cause:
        raise Refusal(setup.view.refusal(cause)) from None
