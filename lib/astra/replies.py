"""What a server's reply says, and the reaction that it calls for."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from lib.astra.prices import Usage


class Reaction(StrEnum):
    USE = "use"
    RETRY = "retry"
    SLOW_DOWN = "slow_down"
    SHRINK = "shrink"
    DROP_REASONING = "drop_reasoning"
    RAISE_OUTPUT_CAP = "raise_output_cap"
    END_EPISODE = "end_episode"  # for good: asking again would select for agreeable answers
    STOP_RUN = "stop_run"
    STOP_FOR_GOOD = "stop_for_good"  # both of the last two


# By an error's code or else its type, whether it comes as an HTTP error or in a failed response.
NAMED_REACTIONS = {
    "misalignment_policy_violation": Reaction.STOP_FOR_GOOD,
    "invalid_encrypted_content": Reaction.DROP_REASONING,
    "context_length_exceeded": Reaction.SHRINK,
    **dict.fromkeys(("invalid_prompt", "content_filter", "content_policy_violation"), Reaction.END_EPISODE),
    **dict.fromkeys(("insufficient_quota", "budget_exceeded"), Reaction.STOP_RUN),
}
# Only OpenAI has a code for an overflow, and not for one of images.
OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|too long|model length|(maximum|at most|too many|exceed).{0,40}image",
    re.IGNORECASE,
)
# A gateway that gives up has passed the request on.
GATEWAY_STATUSES = (502, 504, 520, 524)


@dataclass
class Reply:
    reaction: Reaction
    cause: str = ""
    maybe_billed: bool = False  # the model may have run, though no usage says so
    body: dict[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    seconds: float = 0.0

    @property
    def usage(self) -> Usage | None:
        """None unless it can be believed: no request has no input."""
        usage = _object(self.body.get("usage"))
        details = _object(usage.get("input_tokens_details"))
        counts = [usage.get("input_tokens") or None, usage.get("output_tokens")]
        counts += [details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0]
        whole = [count for count in counts if isinstance(count, int) and count >= 0]
        return Usage(*whole) if len(whole) == 4 and whole[2] + whole[3] <= whole[0] else None

    def doubt_at(self, max_output_tokens: int) -> None:
        """For servers such as llama.cpp, which call an answer complete when they cut it off."""
        if self.reaction is Reaction.USE and self.usage and self.usage.output_tokens >= max_output_tokens:
            self.reaction, self.cause = (
                Reaction.RAISE_OUTPUT_CAP,
                "the answer was cut off at max_output_tokens",
            )

    @property
    def tier(self) -> str | None:
        return str(tier) if (tier := self.body.get("service_tier")) else None

    @property
    def retry_after_s(self) -> float:
        for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
            if re.fullmatch(r"\d+(\.\d+)?", self.headers.get(name, "")):
                return float(self.headers[name]) * unit_s
        return 0.0


def read_reply(status: int, text: str) -> Reply:
    try:
        body = _object(json.loads(text))
    except (ValueError, RecursionError):
        body = {}
    if status == 200 and body.get("status") != "failed":
        return Reply(*_judge_answer(body, text), maybe_billed=True, body=body)
    error = _object(body.get("error")) or {"message": text}
    code, message = error.get("code"), " ".join(str(error.get("message")).split())
    cause = f"HTTP {status}{f' {code}' if isinstance(code, str) else ''}: {message[:500]}"
    named = NAMED_REACTIONS.get(str(code)) or NAMED_REACTIONS.get(str(error.get("type")))
    if status == 200:
        passing = {"server_error": Reaction.RETRY, "rate_limit_exceeded": Reaction.SLOW_DOWN}
        reaction = named or passing.get(str(code), Reaction.END_EPISODE)
        return Reply(reaction, cause, reaction is not Reaction.SLOW_DOWN, body)
    return Reply(named or _react_to_status(status, message), cause, status in GATEWAY_STATUSES, body)


def _react_to_status(status: int, message: str) -> Reaction:
    if status == 429:
        # No wait helps a request that is larger than a whole minute's allowance.
        return Reaction.SHRINK if message.startswith("Request too large") else Reaction.SLOW_DOWN
    if status in (408, 409) or status >= 500:
        return Reaction.RETRY
    if status == 413 or (status == 400 and OVERFLOW.search(message)):
        return Reaction.SHRINK
    return Reaction.STOP_RUN


def _judge_answer(body: Mapping[str, Any], text: str) -> tuple[Reaction, str]:
    if body.get("status") == "incomplete":
        reason = _object(body.get("incomplete_details")).get("reason")
        reaction = Reaction.RAISE_OUTPUT_CAP if reason == "max_output_tokens" else Reaction.END_EPISODE
        return reaction, f"the answer is incomplete: {reason}"
    output = body.get("output")
    if body.get("status") != "completed" or not isinstance(output, list) or not all(map(_is_item, output)):
        return Reaction.RETRY, f"the reply is not a finished response: {text[:120]!r}"
    if any(item.get("status") == "incomplete" for item in output):  # some servers say so only here
        return Reaction.RAISE_OUTPUT_CAP, "the answer is incomplete: an item was cut off"
    return Reaction.USE, ""


def _is_item(item: object) -> bool:
    """Whether it can be read and sent back. Once recorded as an answer, it is there for good."""
    if not isinstance(item, dict) or not isinstance(item.get("type"), str):
        return False
    if item["type"] == "function_call":
        return all(isinstance(item.get(name), str) for name in ("call_id", "name", "arguments"))
    parts = item.get("content") or []
    return item["type"] != "message" or (isinstance(parts, list) and all(isinstance(p, dict) for p in parts))


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
