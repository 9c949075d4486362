"""The run configuration: every keyword of `lib.run`, declared once with its type, default, meaning and check.

Signatures, help() and docs/keywords.md all come from the classes here. After adding a keyword, run
`make docs`.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict, cast, get_args, get_origin

from lib.astra.conversation import MAX_OUTPUT_TOKENS
from lib.astra.prices import TIERS
from lib.astra.providers import PROVIDERS
from lib.core import typed
from lib.core.convention import Convention
from lib.core.errors import UsageError, choose
from lib.core.model_keywords import EFFORTS, MODEL_DEFAULTS
from lib.core.policy import Policy
from lib.core.sequence import MOVES
from lib.core.suite import Robot
from lib.episode.ablations import AIDS, LEAST_IMAGE_PX, MOST_IMAGE_PX, REVEALABLE, WITHHOLDABLE
from lib.episode.operators import Operator
from lib.guidance.documents import Guidance
from lib.perturbations import AXES

EFFORT_CHOICES = (*EFFORTS, "omit")
LOWEST_RATE_HZ = 0.1
MAX_RUN_STEPS = 10_000

type Check = Callable[[str, Any], Any]  # from a keyword's name and typed value to the value to use


@dataclass(frozen=True)
class Keyword:
    """The default, meaning and check of one keyword of `lib.run`.

    One without a `check` is validated by code that knows the suite.
    """

    default: Any
    meaning: str
    check: Check | None = None
    takes_none: bool = False  # the text "none" is a value of its own, and does not mean the default


def _whole(least: int, most: int) -> Check:
    return lambda name, value: typed.whole(name, value, least, most)


def _number(least: float) -> Check:
    return lambda name, value: typed.number(name, value, least)


def _one_of(options: Iterable[str]) -> Check:
    return lambda name, value: choose(name, value, options)


def _variable(name: str, value: Any) -> str:
    return typed.text(name, value).removeprefix("$")


class ModelKeywords(TypedDict, total=False):
    """The model and its server"""

    model: Annotated[
        str, Keyword(MODEL_DEFAULTS["model"], "The model's name, as its server knows it.", typed.text)
    ]
    api: Annotated[
        str | None,
        Keyword(
            None,
            f"The protocol: {', '.join(PROVIDERS)}. By default anthropic for claude-*, gemini for gemini-*, "
            "and otherwise responses.",
            _one_of(PROVIDERS),
        ),
    ]
    effort: Annotated[
        str,
        Keyword(
            MODEL_DEFAULTS["effort"],
            f"Reasoning effort: {', '.join(EFFORT_CHOICES)}.",
            _one_of(EFFORT_CHOICES),
        ),
    ]
    service_tier: Annotated[
        str, Keyword(MODEL_DEFAULTS["service_tier"], f"One of {', '.join(TIERS)}.", _one_of(TIERS))
    ]
    context: Annotated[
        str,
        Keyword(
            MODEL_DEFAULTS["context"],
            "How much history a request holds: lean or full.",
            _one_of(("lean", "full")),
        ),
    ]
    base_url: Annotated[
        str | None, Keyword(None, "The server's address; by default the vendor's.", typed.text)
    ]
    server_name: Annotated[
        str | None,
        Keyword(
            None,
            "The server's name in tables; by default its address. Give the recorded name to continue a run "
            "on the same server at a new address.",
            typed.text,
        ),
    ]
    api_key_env: Annotated[
        str | None, Keyword(None, "The environment variable that holds the key.", _variable)
    ]
    portable: Annotated[
        bool | None,
        Keyword(None, "Send only what every server accepts; by default, decided by the model.", typed.flag),
    ]
    price: Annotated[
        Mapping[str, float] | str | None,
        Keyword(
            None,
            "Dollars per million tokens, such as {'input': 2, 'output': 10}; by default the listed price.",
        ),
    ]
    request_options: Annotated[
        Mapping[str, Any] | str | None,
        Keyword(None, "Further fields for every request, such as {'temperature': 0.2}."),
    ]
    max_usd: Annotated[
        float, Keyword(25.0, "The most that the run folder may spend, in dollars.", _number(0))
    ]
    max_output_tokens: Annotated[
        int,
        Keyword(25_000, "The output limit of a request, reasoning included.", _whole(16, MAX_OUTPUT_TOKENS)),
    ]
    timeout_s: Annotated[float, Keyword(900.0, "How long to wait for one answer, in seconds.", _number(0.01))]


class PolicyServerKeywords(TypedDict, total=False):
    """A policy on a server"""

    policy_checkpoint: Annotated[str | None, Keyword(None, "The checkpoint's name in tables.", typed.text)]
    policy_action_space: Annotated[str | None, Keyword(None, "What the numbers of its actions mean.")]
    policy_convention: Annotated[
        str | Convention | None, Keyword(None, "The keys and units that it expects; by default the suite's.")
    ]
    policy_rate_hz: Annotated[
        float | None,
        Keyword(None, "Its actions per second; by default the convention's.", _number(LOWEST_RATE_HZ)),
    ]
    policy_run_steps: Annotated[
        int | None,
        Keyword(
            None,
            "How many actions of a chunk run when the policy is alone; by default the convention's.",
            _whole(1, MAX_RUN_STEPS),
        ),
    ]
    policy_keys: Annotated[
        Mapping[str, str] | str | None,
        Keyword(None, "New names for the convention's keys, such as 'a=b,c=d'."),
    ]
    policy_cameras: Annotated[
        Mapping[str, str] | str | None, Keyword(None, "Which camera fills each image key, such as 'a=b,c=d'.")
    ]
    policy_timeout_s: Annotated[
        float | None,
        Keyword(None, "How long to wait for a chunk, in seconds; by default 120.", _number(0.01)),
    ]
    policy_key_env: Annotated[
        str | None, Keyword(None, "The environment variable that holds its key.", _variable)
    ]


class StudyKeywords(TypedDict, total=False):
    """What is studied"""

    suite: Annotated[str, Keyword("single_arm", "The suite of tasks.")]
    robot: Annotated[
        str | Robot | None,
        Keyword(None, "Another robot for the same tasks: a shipped one, such as viperx, or your own object."),
    ]
    perturbation: Annotated[
        str,
        Keyword(
            "none",
            "A change to each case, as an axis and a level from 1 to 3, such as camera:2. "
            f"The axes are {', '.join(AXES)}, and any from lib.add_axis.",
        ),
    ]
    tasks: Annotated[
        str | Iterable[str] | None, Keyword(None, "Names from lib.tasks(suite); by default all.")
    ]
    conditions: Annotated[
        str | Iterable[str] | None,
        Keyword(None, "Any of direct, hybrid and policy; by default all that the suite has."),
    ]
    seeds: Annotated[
        int | str | Iterable[int],
        Keyword(0, "3 is seed 3, and '0-4' is five seeds. Suite, task and seed alone fix the start."),
    ]
    repeats: Annotated[
        int,
        Keyword(
            1, "How often each case is run, from the same start. The column is `repeat`.", _whole(1, 1000)
        ),
    ]
    operator: Annotated[
        str | Operator,
        Keyword(
            "reference",
            "Who answers: reference (a script that sees hidden truth), model, idle (holds still), random, "
            "or your own object.",
        ),
    ]
    policy: Annotated[
        str | Policy | None,
        Keyword(
            None, "A shipped policy's name, 'ws://host:port' or your own object; by default the suite's."
        ),
    ]
    interface: Annotated[
        str | None,
        Keyword(None, "The form of the operator's commands, if the suite has several; by default its first."),
    ]
    moves: Annotated[
        str,
        Keyword(
            "single",
            "What one `act` holds: single (one short command, as in the paper) or sequence (many steps).",
            _one_of(MOVES),
        ),
    ]
    prompt: Annotated[
        str | Path | None, Keyword(None, "A UTF-8 file that replaces the shipped prompt.", typed.path)
    ]
    label: Annotated[str, Keyword("", "A name for the configuration in tables.", typed.text)]
    gate: Annotated[
        bool | float | str | None,
        Keyword(None, "Which proposals Hybrid reviews: 'events', or 'every 3'; by default all."),
    ]
    latency: Annotated[
        float | str | None,
        Keyword(None, "Seconds that the world runs on during each answer, or 'measured'; by default none."),
    ]
    max_decisions: Annotated[
        int | None,
        Keyword(
            None,
            "Decisions an episode. By default the protocol's, or else twice the horizon over the longest "
            "command.",
            _whole(1, 10**6),
        ),
    ]
    max_tokens: Annotated[
        int | None,
        Keyword(
            None,
            "Input and output tokens an episode. The decision that passes it is the last.",
            _whole(1, 10**12),
        ),
    ]


class AblationKeywords(TypedDict, total=False):
    """What the operator gets"""

    cameras: Annotated[
        str | Iterable[str] | None,
        Keyword(None, "The cameras whose images are sent, or 'none'; by default all.", takes_none=True),
    ]
    image_px: Annotated[
        int | None,
        Keyword(
            None,
            f"The images' long edge, from {LEAST_IMAGE_PX} to {MOST_IMAGE_PX}; by default the suite's.",
            _whole(LEAST_IMAGE_PX, MOST_IMAGE_PX),
        ),
    ]
    reveal: Annotated[
        str | Iterable[str] | None, Keyword(None, f"What it gets besides: any of {', '.join(REVEALABLE)}.")
    ]
    withhold: Annotated[
        str | Iterable[str] | None, Keyword(None, f"What it does not get: any of {', '.join(WITHHOLDABLE)}.")
    ]
    aids: Annotated[
        str | Callable[..., Any] | Iterable[str | Callable[..., Any]] | None,
        Keyword(
            None,
            f"Its tools that move nothing: any of {', '.join(AIDS)} and functions of your own, or 'none'. "
            "By default those three, without look if no camera is sent, and without note if history is "
            "withheld.",
            takes_none=True,
        ),
    ]


class ExecutionKeywords(TypedDict, total=False):
    """Where and how it runs"""

    out: Annotated[
        str | Path | None,
        Keyword(
            None, "The run folder; by default one under data/runs, named for the configuration.", typed.path
        ),
    ]
    pilot: Annotated[
        str | Path | None,
        Keyword(None, "A run folder whose finished episodes correct the estimate.", typed.path),
    ]
    workers: Annotated[int, Keyword(1, "How many processes run episodes on this machine.", _whole(1, 256))]
    scheduler: Annotated[
        str | None, Keyword(None, "The address of a Dask cluster that runs the episodes.", typed.text)
    ]
    in_flight: Annotated[
        int | None,
        Keyword(
            None,
            "Episodes at once, over all workers; by default 50 with a model, else one a worker.",
            _whole(1, 1000),
        ),
    ]
    progress: Annotated[bool, Keyword(True, "Show a progress bar.", typed.flag)]


class GuidanceKeywords(TypedDict, total=False):
    """Guidance"""

    guidance: Annotated[str | Path | Guidance | None, Keyword(None, "A folder with Skill and Memory.")]


class UnguidedConfig(
    StudyKeywords, AblationKeywords, ModelKeywords, ExecutionKeywords, PolicyServerKeywords, total=False
):
    """The keywords of `lib.run` without `guidance`, for functions that take it as their own argument."""


class RunConfig(UnguidedConfig, GuidanceKeywords, total=False):
    """The keywords of `lib.run`. Annotate a dict with it to have an editor check them."""


def declared(group: type) -> dict[str, Keyword]:
    """Return the declaration of each keyword in one of the classes above, by name."""
    return {name: get_args(annotation)[1] for name, annotation in group.__annotations__.items()}


KEYWORDS = declared(RunConfig)


def read_config(given: Mapping[str, Any]) -> RunConfig:
    """Check the keywords that were given, and fill in the others. A blank value means the default."""
    config = {name: keyword.default for name, keyword in KEYWORDS.items()}
    for name, value in given.items():
        if name not in KEYWORDS:
            raise UsageError(f"Unknown keyword {name!r}. Did you mean {choose('keyword', name, KEYWORDS)!r}?")
        if not typed.is_blank(value) or (KEYWORDS[name].takes_none and isinstance(value, str)):
            check = KEYWORDS[name].check
            config[name] = check(name, value) if check else value
    return cast(RunConfig, config)


def shows_keywords[F: Callable[..., Any]](function: F) -> F:
    """Decorate a function so that help() and notebook completion list its `**keywords: Unpack[...]`."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    assert get_origin(rest.annotation), f"{function.__name__} must end in **keywords: Unpack[...]"
    (group,), lines = get_args(rest.annotation), []
    for name, keyword in declared(group).items():
        annotation = get_args(group.__annotations__[name])[0]
        own.append(inspect.Parameter(name, rest.KEYWORD_ONLY, default=keyword.default, annotation=annotation))
        lines += textwrap.wrap(
            f"{name}: {keyword.meaning}", 100, initial_indent=" " * 4, subsequent_indent=" " * 8
        )
    function.__signature__ = signature.replace(parameters=own)  # type: ignore[attr-defined]
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Keyword Args:", *lines])
    return function
