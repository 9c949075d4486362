"""Answer the aids: the tools that help an operator decide, and move nothing."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from lib.core.errors import Refusal
from lib.core.packet import Packet
from lib.episode import pictures
from lib.episode.arrays import MAX_KEPT, check_saved_rows, unpack
from lib.episode.own_aids import AidCall
from lib.episode.sandbox import Calculation
from lib.episode.stepping import Stepper
from lib.episode.tools import LOOK_SCALE
from lib.record.events import CalculationEvent, Computed


def use(episode: Stepper, tool: str, arguments: Mapping[str, Any]) -> None:
    """Carry out the call of an aid, or raise Refusal. Code, the operator's or the user's, is left to run."""
    progress, decision = episode.progress, episode.open
    if tool == "note":
        progress.note, progress.result = arguments["text"], "Noted."
    elif tool != "look":
        decision.pending, progress.result = (tool, arguments), ""
    else:
        width_px, height_px = episode.setup.view.image_size_px
        if arguments["u"] > width_px or arguments["v"] > height_px:
            raise Refusal(f"the pixel must lie within the {width_px}x{height_px} image")
        box = pictures.look_box(width_px, height_px, arguments["u"], arguments["v"])
        decision.look = (arguments["camera"], box)
        progress.result = (
            f"Pixel (a, b) of this close look is pixel "
            f"({box[0]} + a/{LOOK_SCALE}, {box[1]} + b/{LOOK_SCALE}) of {arguments['camera']}."
        )
    decision.aids += 1


def pending_run(episode: Stepper, packet: Packet) -> Calculation | AidCall:
    """Return what must be run to answer the operator's last call: its own code, or the user's function."""
    assert episode.open.pending
    tool, arguments = episode.open.pending
    own = next((each for each in episode.setup.ablations.own_aids if each.tool.name == tool), None)
    return AidCall(own, arguments, packet) if own else calculation(episode, packet, arguments["code"])


def calculation(episode: Stepper, packet: Packet, code: str) -> Calculation:
    """Return an operator's code together with all that it may read, ready to be run in the sandbox."""
    setup, senses, view = episode.setup, episode.senses, episode.setup.view
    variables: dict[str, Any] = {"observation": packet.observation, "proposal": packet.proposal}
    check_rows = None
    if setup.tables:
        variables["saved"] = {name: unpack(packed) for name, packed in episode.arrays.items()}
        check_rows = partial(_check_rows, episode)
    for table in setup.tables:
        variables |= {name: make().tolist() for name, make in table.given.items()}
    cameras = senses.calibrations()
    if setup.sequences and cameras:
        variables["cameras"] = {name: camera.describe() for name, camera in cameras.items()}
    names = episode.progress.names if setup.sequences else None
    depth_m = {name: cache(partial(senses.depth_m, name)) for name in view.cameras if view.has("depth")}
    return Calculation(code, variables, cameras, check_rows, names, depth_m=depth_m)


def _check_rows(episode: Stepper, rows: list[list[float]], keep: bool) -> str:
    setup = episode.setup
    try:
        return check_saved_rows(rows, keep, setup.interface, setup.sequences, episode.world)
    except Refusal as cause:
        raise Refusal(setup.view.refusal(cause)) from None


def keep(episode: Stepper, result: CalculationEvent | Computed) -> None:
    """Keep the arrays that the operator's code saved, and the names that it defined."""
    progress = episode.progress
    episode.open.arrays |= result.arrays
    kept = [each for each in progress.arrays.items() if each[0] not in result.arrays]
    kept += [(name, packed) for name, packed in result.arrays.items() if packed["keep"]]
    progress.arrays = dict(kept[-MAX_KEPT:])
    if result.names is not None:
        progress.names = result.names
