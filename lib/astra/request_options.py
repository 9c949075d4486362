"""The user's own fields for every request: checking them, and merging them into a request."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from lib.astra.replies import Json
from lib.core.errors import UsageError

LEAST_SECRET_CHARS = 8  # a shorter key is a placeholder such as "none"
_KEY_LIKE_TEXT = re.compile(r"\bsk-[\w-]{16}|\bAIza[\w-]{20}|\bBearer \S{8}|://[^/\s]+:[^/\s]+@")
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_KEY_ADVICE = "request_options are written to the record, so they must hold no key. Use api_key_env."

# Why a field is refused. Names are matched at any depth, in lower case and without "_" or "-".
_REFUSED_NAMES = {
    r"max(output|completion|new|gen)?(tokens?|length|len)|n(um)?predict": "Use max_output_tokens.",
    r"servicetier": "Use service_tier.",
    r"(reasoning)?effort|thinkinglevel": "Use effort.",
    r".*(apikey|secret|password|authorization|credentials?|headers).*": _KEY_ADVICE,
    r"key|(access|auth|api|session|bearer)?token": _KEY_ADVICE,
    r"n|ncmpl|bestof|candidatecount|speed|inferencegeo|ttl|promptcacheretention|prediction|background"
    r"|plugins|(web)?search(options|parameters)|mcpservers|container|contextmanagement|experimental"
    r"|audio|(response)?modalities|models|route|.*fallbacks?": (
        "It can make a request cost more than was reserved for it, so max_usd would not hold."
    ),
    r"truncation|truncateprompttokens|transforms": "It lets the server cut the prompt without saying so.",
}
# The same, for the top level of the request only.
_REFUSED_PATHS = {
    r"model|apibase|baseurl": "Use model and base_url.",
    r"reasoning\.mode": "It can make a request cost more than was reserved for it.",
    r"input|messages|contents|tools|functions|system(instruction)?|instructions|prompt|documents"
    r"|previousresponseid|conversation|cachedcontent|streamoptions(\.includeusage)?": (
        "The client writes that part of the request, and lib.audit accounts for it. Use prompt or guidance."
    ),
}


def checked(options: Mapping[str, Any], key_variable: str | None) -> Json:
    """Validate the user's extra request fields, and return a plain copy.

    Raises UsageError if one could get round the spending cap or put a key in the record.
    """
    try:
        text = json.dumps(dict(options), allow_nan=False, sort_keys=True)
    except (TypeError, ValueError):
        raise UsageError("request_options must hold only JSON: text, numbers, lists and dicts.") from None
    names = [name for name in os.environ if name == key_variable or _SECRET_VARIABLE.search(name)]
    secrets = [os.environ[name].strip() for name in names]
    holds_secret = any(len(each) >= LEAST_SECRET_CHARS and json.dumps(each)[1:-1] in text for each in secrets)
    if holds_secret or _KEY_LIKE_TEXT.search(text):
        raise UsageError(_KEY_ADVICE)
    copy: Json = json.loads(text)
    for path in _paths(copy):
        plain = [re.sub(r"[_\-\s]", "", name).casefold() for name in path]
        for subject, reasons in ((plain[-1], _REFUSED_NAMES), (".".join(plain), _REFUSED_PATHS)):
            for pattern, reason in reasons.items():
                if re.fullmatch(pattern, subject):
                    raise UsageError(f"request_options may not set {'.'.join(path)!r}. {reason}")
    for name, value in copy.items():
        # Replacing one of these whole would remove the output limit or the effort inside it.
        is_group = re.fullmatch(r"generation_?config|reasoning|output_config", name, re.IGNORECASE)
        if is_group and not isinstance(value, dict):
            raise UsageError(f"{name} in request_options must be a dict, which is merged with the client's.")
    if "generation_config" in copy:
        raise UsageError("Write generationConfig in request_options, so that it is merged with the client's.")
    return copy


def merged(options: Json, extra: Mapping[str, Any]) -> Json:
    """`options` with `extra` merged in at every depth. None removes a field."""
    result = dict(options)
    for name, value in extra.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, dict) and isinstance(result.get(name), dict):
            result[name] = merged(result[name], value)
        else:
            result[name] = value
    return result


def for_repeat(options: Mapping[str, Any], repeat: int) -> Json:
    """Add the repeat's number to any `seed` in the options, so that repeats do not sample alike."""
    result: Json = {
        name: for_repeat(value, repeat) if isinstance(value, dict) else value
        for name, value in options.items()
    }
    return result | ({"seed": result["seed"] + repeat} if type(result.get("seed")) is int else {})


def _paths(value: object, parents: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield (*parents, name)
            yield from _paths(inner, (*parents, name))
    elif isinstance(value, list):
        for inner in value:
            yield from _paths(inner, parents)
