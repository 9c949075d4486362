"""The tools that an operator may call."""

from dataclasses import replace

from lib.core.fields import Choice, Choices, Field, Integer, Number, Table, Text
from lib.core.interface import Interface
from lib.core.sequence import Sequences, StepList
from lib.core.suite import Review
from lib.episode.arrays import MAX_KEPT
from lib.episode.view import View

TAKEOVERS = ("act", "edit")
MAX_AIDS = 8
MAX_REFUSALS = 5
MAX_FALSE_CLAIMS = 3
LOOK_SCALE = 3
MAX_ACCEPT_S = 5  # of an `accept` that lasts until a gripper changes
FRAMES = "along_the_way"  # the name of the image with frames from along a sequence
NEXT_CAMERAS = "next_cameras"  # the argument with which a move chooses the images of the next decision

REASON = Text("reason", "why, in a few words")
# A model writes arguments in schema order, so it assesses the situation before it chooses numbers.
ASSESSMENT = (
    Choice("execution", "how the last segment went", ("ok", "failed", "uncertain")),
    Choice("intent", "whether the proposal serves the task", ("aligned", "misaligned", "uncertain")),
)
FINISH = Interface("finish", "Claim that the task is complete.", (REASON,))
GIVE_UP = Interface("give_up", "End the episode unfinished, if the task can no longer be done.", (REASON,))
NOTE = Interface("note", "Replace your working memory.", (Text("text", "2000 characters at most"),))
CODE = Text("code", "Python source", 20_000)
GEOMETRY = (
    ", project(camera, [x,y,z]) -> [u,v], locate(camera, u, v, z) -> the point at height z seen at that pixel"
)
TRIANGULATE = ", triangulate([(camera, u, v), ...]) -> the point seen in two or more cameras"
DEPTH = (
    ", depth_at(camera, u, v) -> the exact depth there in m<if calibration>, point_at(camera, u, v) -> "
    "the [x,y,z] of the surface seen there</if>"
)
SAVE = (
    ", save(name, rows) -> stores rows for `act` to name in this decision<if history>; with keep=True, in "
    f"later ones too (the last {MAX_KEPT} kept)</if>; saved[name] -> stored rows"
)


def declare_tools(
    view: View, interface: Interface, review: Review | None, sequences: Sequences | None = None
) -> tuple[Interface, ...]:
    """Return the tools that an operator gets. `review` is None if it is shown no proposals."""
    lead: tuple[Field, ...] = (*ASSESSMENT, REASON) if review else (REASON,)
    kind = []
    if review and review.takeover_kinds:
        kind = [Choice("takeover_kind", "what is wrong", (*review.takeover_kinds, "other"))]
    has_tables = bool(tables(*sequences.kinds) if sequences else tables(interface))
    if sequences:
        interface = _sequence_tool(view, sequences)
    meaning = "the only ones to send at the next decision; null is all"
    cameras = [Choices(NEXT_CAMERAS, meaning, view.cameras, len(view.cameras), nullable=True)]
    cameras *= len(view.cameras) > 1 and view.has("history")
    tools = [replace(interface, name="act", fields=(*lead, *kind, *interface.fields, *cameras))]
    if review:
        steps = Integer("steps", "how many", 1, review.max_accept_steps)
        wait = Interface("wait", "Hold still for some steps. It is not a takeover.", (REASON, steps))
        if sequences:
            meaning = f"how many; null runs the policy until a gripper changes, {MAX_ACCEPT_S} s at most"
            steps = replace(steps, meaning=meaning, nullable=True)
        tools.insert(0, Interface("accept", "Run the first steps of the proposal.", (*lead, steps, *cameras)))
        if review.edit:
            tools.append(
                Interface("edit", review.edit.meaning, (*lead, *kind, *review.edit.fields, *cameras))
            )
        if review.rewrite:
            subgoal = Text(
                "instruction", "a subgoal in plain words; null restores the task's", 300, nullable=True
            )
            meaning = "Change what the policy is told, and get a new proposal."
            tools.append(Interface("rewrite", meaning, (*lead, subgoal)))
        tools.append(wait)
    gain = (
        f"{LOOK_SCALE}x the detail"
        if view.suite.renders_finer
        else f"enlarged {LOOK_SCALE}x, with no more detail"
    )
    look = Interface(
        "look",
        f"See the part of a camera's image around a pixel at full size ({gain})."
        + " It also brings the whole image, if you left that camera out." * bool(cameras),
        (
            Choice("camera", "which", view.cameras),
            Number("u", "column of the centre", 0, 4096),
            Number("v", "row of the centre", 0, 4096),
        ),
    )
    own = view.suite.finish
    finish = Interface("finish", own.meaning, (REASON, *own.fields)) if own else FINISH
    aids = (_calculate_tool(view, bool(review), bool(sequences), has_tables), look, NOTE)
    tools += [finish, GIVE_UP, *(aid for aid in aids if aid.name in view.aids)]
    return (*(_worded(view, tool) for tool in tools), *(each.tool for each in view.ablations.own_aids))


def _calculate_tool(view: View, has_proposal: bool, has_sequences: bool, has_tables: bool) -> Interface:
    kept = "no variable is kept between calls" if has_tables else "nothing is kept between calls"
    if has_sequences:
        kept = (
            "functions and small named values are kept between calls<if history><else> of one decision</if>"
        )
    defined = "observation" + ", proposal" * has_proposal
    if view.has("calibration"):
        defined += ", cameras" * has_sequences + GEOMETRY + TRIANGULATE * (len(view.calibrated_cameras) > 1)
    defined += DEPTH * view.has("depth") + SAVE * has_tables
    meaning = (
        f"Run Python (you may import math, not numpy; {kept}); returns what it prints and its last "
        f"expression. Defined: {defined}."
    )
    return Interface("calculate", meaning, (CODE,))


def _sequence_tool(view: View, sequences: Sequences) -> Interface:
    fields: list[Field] = [StepList("sequence", "", sequences.all_kinds, nullable=view.has("calculate"))]
    if view.has("calculate"):
        fields.append(replace(CODE, meaning="Python, as in calculate", nullable=True))
    if view.cameras and view.has("history"):
        fields.append(Choice("frames", "get small frames from along the way", view.cameras, nullable=True))
    return Interface("act", "Run steps in order.", (*sequences.shared, *fields))


def _worded(view: View, tool: Interface) -> Interface:
    """Return a tool with the words of it, its arguments and its kinds of step fitted to the view."""

    def fitted(field: Field) -> Field:
        if isinstance(field, StepList):
            field = replace(field, kinds=tuple(_worded(view, kind) for kind in field.kinds))
        elif isinstance(field, Table):
            field = replace(field, takes_names=view.has("calculate"))
        return replace(field, meaning=view.worded(field.meaning))

    return replace(tool, meaning=view.worded(tool.meaning), fields=tuple(map(fitted, tool.fields)))


def tables(*interfaces: Interface) -> list[Table]:
    """Return an interface's Table arguments, which are the ones that may name a saved array."""
    return [each for interface in interfaces for each in interface.fields if isinstance(each, Table)]


def longest_steps(interface: Interface) -> int:
    """The most control steps that one command can last."""
    return next((f.high for f in interface.fields if f.name == "steps" and isinstance(f, Integer)), 1)
