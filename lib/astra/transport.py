"""Send one request, and say what came of it and what to do next."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any

import httpx2
import openai

from lib.astra.endpoint import Server
from lib.astra.prices import Usage

MISALIGNMENT = "misalignment_policy_violation"
# Only OpenAI has a code for an overflow, and not for one of images.
OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|too long|(maximum|at most|too many|exceed).{0,40}image", re.IGNORECASE
)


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
        usage = self.body.get("usage")
        if not isinstance(usage, dict):
            return None
        details = usage.get("input_tokens_details") or {}
        counts = [usage.get("input_tokens"), usage.get("output_tokens")]
        counts += [details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0]
        whole = [count for count in counts if isinstance(count, int) and count >= 0]
        return Usage(*whole) if len(whole) == 4 and whole[2] + whole[3] <= whole[0] else None

    @property
    def retry_after_s(self) -> float:
        for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
            if re.fullmatch(r"\d+(\.\d+)?", self.headers.get(name, "")):
                return float(self.headers[name]) * unit_s
        return 0.0


def send(server: Server, content: bytes, request_id: str, timeout_s: float) -> Reply:
    """The bytes go as they are, so that the record can vouch for them."""
    key, sent_at = server.key(), time.monotonic()
    options: openai.RequestOptions = {"headers": {"X-Client-Request-Id": request_id}, "timeout": timeout_s}
    try:
        response = _client(server, key).post(
            "/responses", cast_to=httpx2.Response, content=content, options=options
        )
    except openai.APIStatusError as error:
        response = error.response
    except openai.APIConnectionError as error:
        unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
        cause = _without(
            key, f"{'cannot reach' if unsent else 'no answer from'} {server.name}: {error.__cause__!r}"
        )
        return Reply(Reaction.RETRY, cause, maybe_billed=not unsent, seconds=time.monotonic() - sent_at)
    reply = _read(response.status_code, _without(key, response.text))
    reply.headers, reply.seconds = response.headers, time.monotonic() - sent_at
    # The library's timeout is for each read, which a trickle of bytes outlasts.
    if reply.reaction is Reaction.USE and reply.seconds > timeout_s:
        reply.reaction, reply.cause = Reaction.RETRY, f"the answer came after timeout_s={timeout_s:g}"
    return reply


@cache
def _client(server: Server, key: str | None) -> openai.OpenAI:
    http = openai.DefaultHttpxClient(follow_redirects=False)
    client = openai.OpenAI(base_url=server.url, api_key=key or "none", max_retries=0, http_client=http)
    if not server.is_openai:
        # The SDK fills these from the environment, where they are meant for OpenAI alone.
        client.organization = client.project = None
        client._custom_headers = {}
    return client


def _without(key: str | None, text: str) -> str:
    # A key of a few letters is no secret, and replacing it would garble answers.
    return text.replace(key, "[key]") if key and len(key) >= 8 else text


def _read(status: int, text: str) -> Reply:
    try:
        body = json.loads(text)
    except ValueError:
        body = None
    body = body if isinstance(body, dict) else {}
    error = body.get("error") if isinstance(body.get("error"), dict) else {"message": text[:300]}
    assert isinstance(error, dict)
    code = error.get("code")
    cause = f"HTTP {status}{f' {code}' if isinstance(code, str) else ''}: {str(error.get('message'))[:500]}"
    if code == MISALIGNMENT:
        return Reply(Reaction.STOP_FOR_GOOD, cause, status == 200, body)
    if status != 200:
        # A gateway that gives up has passed the request on.
        return Reply(_react_to_error(status, error), cause, status in (502, 504, 524), body)
    if body.get("status") == "failed":
        reactions = {"server_error": Reaction.RETRY, "rate_limit_exceeded": Reaction.SLOW_DOWN}
        return Reply(
            reactions.get(str(code), Reaction.END_EPISODE), cause, code != "rate_limit_exceeded", body
        )
    if body.get("status") == "incomplete":
        reason = (body.get("incomplete_details") or {}).get("reason")
        reaction = Reaction.RAISE_OUTPUT_CAP if reason == "max_output_tokens" else Reaction.END_EPISODE
        return Reply(reaction, f"the answer is incomplete: {reason}", True, body)
    output = body.get("output")
    if (
        body.get("status") == "completed"
        and isinstance(output, list)
        and all(isinstance(i, dict) for i in output)
    ):
        return Reply(Reaction.USE, "", True, body)
    return Reply(Reaction.RETRY, f"the reply is not a finished response: {text[:120]!r}", True, body)


def _react_to_error(status: int, error: Mapping[str, Any]) -> Reaction:
    if status == 429:
        spent = "insufficient_quota" in (error.get("type"), error.get("code"))
        return Reaction.STOP_RUN if spent else Reaction.SLOW_DOWN
    if status in (408, 409) or status >= 500:
        return Reaction.RETRY
    if error.get("code") == "invalid_encrypted_content":
        return Reaction.DROP_REASONING
    if status == 413 or (status == 400 and OVERFLOW.search(f"{error.get('code')} {error.get('message')}")):
        return Reaction.SHRINK
    return Reaction.STOP_RUN
