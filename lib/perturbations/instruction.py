"""The `instruction` axis: the same request, paraphrased (1), also wordy (2), and also indirect (3).

Only verbs, a few prepositions and the sentence's frame change. Every number, colour and direction stays, in
its order, and an object loses its name only to a description that fits nothing else. So a request that was
not ambiguous does not become so.
"""

import re
from collections.abc import Sequence

import numpy as np

from lib.core.perturbation import Axis
from lib.core.world import World

# The verbs that can begin a request, each with others of the same meaning. The longest that fits is taken.
# None may change how the thing is to be done, as "shove" would for "push".
_VERBS: dict[str, tuple[str, ...]] = {
    "arrange": ("lay out", "position"),
    "bend down": ("stoop", "lean down"),
    "bring": ("move", "get"),
    "build": ("construct", "assemble"),
    "carry": ("take", "bring"),
    "close": ("shut",),
    "drag": ("pull",),
    "exit": ("leave",),
    "fetch": ("get", "retrieve"),
    "find": ("locate", "seek out"),
    "gather": ("collect",),
    "get past": ("make your way past",),
    "go up and down": ("ascend and descend",),
    "go": ("proceed", "make your way"),
    "grasp": ("grip", "take hold of"),
    "hang": ("suspend",),
    "head": ("go", "proceed"),
    "keep your balance": ("stay balanced",),
    "lift": ("raise",),
    "move": ("bring", "shift"),
    "pack all": ("fit all",),
    "pass over": ("go over",),
    "pass through": ("go through",),
    "pick it up": ("lift it",),
    "pick up": ("lift", "lift up"),
    "pick": ("take",),
    "place": ("put", "set"),
    "press": ("push",),
    "put": ("place", "set"),
    "shift": ("move",),
    "sit": ("take a seat", "sit down"),
    "sort": ("separate", "divide up"),
    "stack": ("pile up",),
    "stand still": ("remain standing where you are",),
    "stand it": ("set it upright",),
    "sweep": ("slide",),
    "tidy": ("straighten up", "clear up"),
    "turn on": ("switch on",),
    "turn off": ("switch off",),
    "turn around": ("turn to face the other way",),
    "unload": ("take",),
    "walk down": ("proceed on foot along",),
    "wait": ("stop", "come to a halt"),
    "wash": ("rinse",),
    "watch": ("observe",),
}
_OTHER_VERBS = (
    *("balance", "catch", "clear", "drive", "enter", "finish", "fold", "follow", "hold", "hook", "insert"),
    *("keep", "lay", "leave", "lock", "make", "nest", "open", "pack", "pull", "push", "run", "slide"),
    *("stand", "step", "stir", "stop", "take", "turn", "unlatch", "unlock", "use", "visit", "walk", "wipe"),
)
_VERB = "|".join(sorted([*_VERBS, *_OTHER_VERBS], key=len, reverse=True))
_CLAUSE_START = re.compile(rf"(^|[.,:;] |\band |\bthen )({_VERB})\b(?! (?:of|is|are)\b)", re.IGNORECASE)
_REQUEST = re.compile(
    rf"(?P<then>then,? )?(?P<lead>[^,:]{{1,30}}[,:] )??(?P<clause>(?:{_VERB})\b.*?)\.?", re.IGNORECASE
)
_PHRASES = {
    "on top of": "onto the top of",
    "next to": "beside",
    "beside": "next to",
    "all three": "the three",
}

# These say nothing of an object, a size, a colour or a place.
_OPENINGS = (
    "Thanks for helping out today. There was some back and forth about which job should come next, and it "
    "took longer than anyone expected, but we have finally settled on one.",
    "Hello again, and sorry to have kept you waiting. It has been a busy week here, with more meetings than "
    "anybody would like, so let me get to the point at last.",
    "Before I forget, since I have a habit of forgetting things once the afternoon gets going, there is a "
    "favour that I have been meaning to ask of you.",
)
_CLOSINGS = (
    "That is the whole request; any other jobs can wait for another day.",
    "Nothing else is needed, and I am grateful for the help, as always.",
    "I would see to it myself, but I have a long list of letters to answer.",
)

# For level 3: what is wanted, said without a command. First come requests of a known form, then any other.
_THING = r"(?P<thing>(?:the|both|all) (?:(?!\b(?:and|then|by|it|them)\b)[^,:;])+?)"
_WHERE = r"(?P<where>(?:on top of|on|in|into|under) the (?:(?!\b(?:and|then)\b)[^,:;])+)"
_WISHES = (
    (rf"(?:put|place) {_THING} {_WHERE}", "the right place for {thing} would be {where}"),
    (
        rf"pick up {_THING} and (?:put|place) it {_WHERE}",
        "the right place for {thing} would be {where}",
    ),
    (r"open (?P<thing>the (?:\w+ ){0,2}drawer)", "{thing} is no use to me until it is open"),
    (
        r"find (?P<thing>(?:a|an|some) [\w ]+)",
        "I have been wondering where there is {thing}, and would love to be led there",
    ),
)
_FIRST_FRAMES = (
    "it would make my day if you were to {}",
    "I keep thinking how nice it would be if you could {}",
    "I wonder whether you would have a moment to {}",
)
_LATER_FRAMES = ("I would also like you to {}", "I also hope that you will {}")
_THEN_FRAME = "after that, I would like you to {}"
# Each fits one kind of object in the shipped scenes, and nothing else there.
_DESCRIPTIONS = {
    "alarm clock": "thing that rings to wake a sleeper",
    "butter": "churned dairy fat",
    "croissant": "crescent-shaped pastry",
    "eraser": "thing that rubs out pencil marks",
    "headphones": "things that are worn over the ears for music",
    "kettle": "vessel that boils water for tea",
    "lettuce": "leafy salad vegetable",
    "Rubik's cube": "twisting puzzle with coloured squares",
    "yogurt": "cup of cultured milk",
}
_NAMED = re.compile(rf"\bthe ({'|'.join(_DESCRIPTIONS)})(?=[,.:]| (?:on|in|into|from|under|would)\b)")


def reword(instruction: str, level: int, rng: np.random.Generator) -> str:
    """Return an instruction as it is worded at a level from 1 to 3."""
    framing, wording = rng.spawn(2)
    opening, closing = _pick(_OPENINGS, framing), _pick(_CLOSINGS, framing)
    text = _capitalised(instruction.strip())
    text += "" if text.endswith((".", "!", "?")) else "."
    if level == 3:
        return f"{opening} {_indirect(text, wording)} {closing}"
    paraphrased = _paraphrase(text, wording)
    if paraphrased == text:
        is_request = re.match(rf"({_VERB})\b", text, re.IGNORECASE)
        paraphrased = (
            f"What you have to do is {_lowered(text)}" if is_request else f"Here is your job. {text}"
        )
    return paraphrased if level == 1 else f"{opening} {paraphrased} {closing}"


def _paraphrase(text: str, rng: np.random.Generator) -> str:
    def other_verb(found: re.Match[str]) -> str:
        verb = _pick(_VERBS.get(found[2].lower(), (found[2],)), rng)
        return found[1] + (_capitalised(verb) if found[2][0].isupper() else verb)

    text = _CLAUSE_START.sub(other_verb, text)
    return re.sub(rf"\b({'|'.join(_PHRASES)})\b", lambda found: _PHRASES[found[0]], text)


def _indirect(text: str, rng: np.random.Generator) -> str:
    """Turn each sentence that is a command into a wish, and describe the objects that can be described."""
    sentences, requests = re.split(r"(?<=\.) (?=[A-Z])", text), 0
    for index, sentence in enumerate(sentences):
        if request := _REQUEST.fullmatch(sentence):
            clause, lead = _lowered(request["clause"]), request["lead"] or ""
            if lead.lower().startswith("with "):  # it says how, so it must stay beside the verb's clause
                clause, lead = f"{clause}, {_lowered(lead).rstrip(', ')}", ""
            frames = _LATER_FRAMES if requests else _FIRST_FRAMES
            frame = _THEN_FRAME if request["then"] else _pick(frames, rng)
            wish = (len(sentences) == 1 and _as_wish(clause)) or frame.format(_paraphrase(clause, rng))
            sentences[index] = _capitalised(f"{lead}{wish}.")
            requests += 1
    if not requests:
        return f'I would be glad if this note were acted on: "{text}"'
    return _NAMED.sub(lambda found: f"the {_DESCRIPTIONS[found[1]]}", " ".join(sentences))


def _as_wish(clause: str) -> str | None:
    """Return the state that a request of a known form asks for, or None for any other."""
    for form, wish in _WISHES:
        # With two prepositions, as in "put the bowl on the stove on the plate", the split would be a guess.
        if (found := re.fullmatch(form, clause)) and len(re.findall(r"\b(?:on|in|into|under)\b", clause)) < 2:
            return wish.format(**found.groupdict()).replace("be into", "be inside")
    return None


def _pick(choices: Sequence[str], rng: np.random.Generator) -> str:
    return choices[int(rng.integers(len(choices)))]


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


def change_instruction(world: World, level: int, rng: np.random.Generator) -> None:
    """Reword the instruction that the operator and the policy get. The completion rules stay as they are."""
    world.instruction = reword(world.instruction, level, rng)


AXIS = Axis(name="instruction", change=change_instruction)
