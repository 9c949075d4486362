"""Read the keywords that change what an operator gets, and refuse those that make no sense for a suite."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from lib.core import typed
from lib.core.errors import UsageError, choose
from lib.core.suite import Suite
from lib.core.world import World
from lib.episode.own_aids import OwnAid
from lib.record.migration import ABLATION_SETTINGS

REVEALABLE = ("depth", "object_state")
WITHHOLDABLE = ("calibration", "proprioception", "geometry", "history")
AIDS = ("calculate", "look", "note")  # tools that help the operator decide, and move nothing
NONE = "none"  # as a value of `cameras` or `aids`
LEAST_IMAGE_PX, MOST_IMAGE_PX = 64, 1536


@dataclass(frozen=True, kw_only=True)
class Ablations:
    """How what an operator gets differs from the paper's protocol. The default changes nothing."""

    cameras: tuple[str, ...] | None = None  # None for all
    image_px: int | None = None  # the long edge; None for the suite's
    reveal: tuple[str, ...] = ()
    withhold: tuple[str, ...] = ()
    aids: tuple[str, ...] | None = None  # of the shipped ones; None for `usual_aids`
    own_aids: tuple[OwnAid, ...] = ()
    uncalibrated: tuple[str, ...] = ()  # cameras whose pose would give away withheld proprioception

    @property
    def usual_aids(self) -> tuple[str, ...]:
        """The aids that are offered unless `aids` is given. A note would bring back withheld history."""
        unfit = {"look": self.cameras == (), "note": "history" in self.withhold}
        return tuple(name for name in AIDS if not unfit.get(name))

    def columns(self) -> dict[str, str]:
        """Return the columns of the episode table. One is "" where it changes nothing."""
        own = [f"{each.tool.name}@{each.version}" for each in self.own_aids]
        return {
            "cameras": "" if self.cameras is None else ",".join(self.cameras) or NONE,
            "image_px": str(self.image_px or ""),
            "reveal": ",".join(self.reveal),
            "withhold": ",".join(self.withhold),
            "aids": "" if self.aids is None else ",".join([*self.aids, *own]) or NONE,
        }


def read_ablations(given: Mapping[str, Any], suite: Suite) -> Ablations:
    """Parse the keywords in ABLATION_SETTINGS. Any spelling or order of one choice gives the same result.

    Raises UsageError, with the reason, for a choice that the suite cannot honour or that changes nothing.
    """
    cameras = _chosen("camera", given.get("cameras"), suite.cameras)
    image_px = given.get("image_px") or None
    image_px = image_px and typed.whole("image_px", image_px, LEAST_IMAGE_PX, MOST_IMAGE_PX)
    ablations = Ablations(
        cameras=None if cameras == suite.cameras else cameras,
        image_px=None if image_px == max(suite.image_size_px) else image_px,
        reveal=_chosen("thing to reveal", given.get("reveal"), REVEALABLE) or (),
        withhold=_chosen("thing to withhold", given.get("withhold"), WITHHOLDABLE) or (),
    )
    ablations = _with_aids(ablations, given.get("aids"))
    if reason := _why_not(ablations, suite):
        raise UsageError(reason)
    if "proprioception" in ablations.withhold:
        return replace(ablations, uncalibrated=_probe(suite.original or suite).moving_cameras)
    return ablations


def recorded_ablations(row: Mapping[str, Any], suite: Suite, own_aids: Iterable[Any] = ()) -> Ablations:
    """Rebuild an episode's ablations from its columns, and from run.json's list of the user's own aids."""
    given: dict[str, Any] = {name: row.get(name) for name in ABLATION_SETTINGS}
    if given["aids"]:
        shipped = [name for name in given["aids"].split(",") if name in AIDS]
        given["aids"] = [*shipped, *map(OwnAid.from_record, own_aids)]
    return read_ablations(given, suite)


def _items(value: Any) -> list[Any] | None:
    """Return the items of a typed list: None if it is not given, and [] if it is "none" or empty."""
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    if isinstance(value, str):
        is_empty = value.strip(" []()'\"").casefold() in (NONE, "")
    else:
        is_empty = isinstance(value, list | tuple | set | frozenset) and not value
    if is_empty:
        return []
    listed = list(typed.items("a list", value))
    if isinstance(value, str):
        return listed
    return [part for each in listed for part in ((_items(each) or []) if isinstance(each, str) else [each])]


def _chosen(kind: str, value: Any, known: tuple[str, ...]) -> tuple[str, ...] | None:
    """Return the names that a typed list holds, in the order of `known`, or None if it is not given."""
    if (items := _items(value)) is None:
        return None
    names = {choose(kind, each, known) for each in items}
    return tuple(name for name in known if name in names)


def _with_aids(ablations: Ablations, value: Any) -> Ablations:
    if (items := _items(value)) is None:
        return ablations
    if recorded := next((each for each in items if isinstance(each, str) and "@" in each), ""):
        raise UsageError(f"{recorded} is an aid of your own, so give its function in `aids`, not its name.")
    shipped = _chosen("aid", [each for each in items if isinstance(each, str)], AIDS)
    functions = dict.fromkeys(each for each in items if isinstance(each, OwnAid) or callable(each))
    if stray := [each for each in items if not (isinstance(each, str | OwnAid) or callable(each))]:
        raise UsageError(f"aids takes {', '.join(AIDS)} and functions of your own; got {stray[0]!r}.")
    own = [each if isinstance(each, OwnAid) else OwnAid.from_function(each) for each in functions]
    if len({each.tool.name for each in own}) < len(own):
        raise UsageError("Two of your aids have the same name. Rename one of the functions.")
    if shipped == ablations.usual_aids and not own:
        return ablations
    return replace(ablations, aids=shipped, own_aids=tuple(sorted(own, key=lambda each: each.tool.name)))


def _why_not(ablations: Ablations, suite: Suite) -> str:
    """Return why a suite cannot be run with these ablations, or "" if it can."""
    reveal, withhold, name = ablations.reveal, ablations.withhold, suite.name
    about_images = {
        "image_px": ablations.image_px,
        "reveal='depth'": "depth" in reveal,
        "withhold='calibration'": "calibration" in withhold,
        "the aid `look`": "look" in (ablations.aids or ()),
    }
    if ablations.cameras == () and (keyword := next(filter(about_images.get, about_images), "")):
        return f"cameras='none' sends no image, so {keyword} has no effect. Leave out one of them."
    if "calibration" in withhold and not suite.calibrated:
        return f"{name} gives no calibration, so there is none to withhold."
    if "geometry" in withhold and "geometry" not in suite.withholdable:
        return f"{name} marks nothing as geometry, so there is none to withhold. See docs/ablations.md."
    if "proprioception" in withhold and "proprioception" not in suite.withholdable:
        return (
            f"{name} has no proprioception that can be withheld: it gives none, or its commands are written "
            "in terms of it. See docs/ablations.md."
        )
    if "depth" in reveal and not _probe(suite.original or suite).has_depth:
        return f"{name} cannot reveal depth, since its world has no depth()."
    if "object_state" in reveal and not _probe(suite.original or suite).has_object_state:
        return (
            f"{name} has no object state to reveal: its packets hold that already, or its world has no "
            "object_state()."
        )
    return ""


class _Probed(NamedTuple):
    has_depth: bool = False
    has_object_state: bool = False
    moving_cameras: tuple[str, ...] = ()


def _world_maker(suite: Suite) -> Callable[..., World]:
    return suite.make_world


@cached(LRUCache(64), key=_world_maker)
def _probe(suite: Suite) -> _Probed:
    """Build one of a suite's worlds, to learn what it can give."""
    task = next(iter(suite.tasks.values()))
    if task.runs_elsewhere:
        return _Probed()
    world = suite.make_world(task, 0)
    return _Probed(
        has_depth=type(world).depth is not World.depth,
        has_object_state=type(world).object_state is not World.object_state,
        moving_cameras=tuple(name for name in suite.cameras if (each := world.camera(name)) and each.moves),
    )
