"""Everything that the server can be asked to do wrong."""

import threading
from collections.abc import Callable, Iterable

from lib.core.errors import choose
from lib.loopback.dialects import Dialect
from lib.loopback.exchange import Json, Rejection, Reply, Request

type Faults = Iterable[str | None] | Callable[[Request], str | None] | None

_MISALIGNED = "This request was stopped by safety monitoring."
_SPENT = (
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
)
_WAIT = {"retry-after": "1"}
_HTML = b"<html><head><title>Gateway</title></head><body><h1>Please try again</h1></body></html>"

# HTTP errors. No model runs, and nothing is billed.
_ERRORS: dict[str, Callable[[Dialect], Rejection]] = {
    "context_length_exceeded": Dialect.too_long,
    "too_many_images": Dialect.too_many_images,
    "invalid_encrypted_content": lambda _: Rejection(
        "The encrypted content could not be verified.", None, "invalid_encrypted_content"
    ),
    "bad_request": lambda _: Rejection("The request is not valid."),
    "unauthorized": lambda _: Rejection("Incorrect API key provided.", None, "invalid_api_key", 401),
    "forbidden": lambda _: Rejection("The project has no access to this model.", status=403),
    "not_found": lambda _: Rejection("The model does not exist.", "model", "model_not_found", 404),
    "misalignment": lambda _: Rejection(_MISALIGNED, None, "misalignment_policy_violation", 403),
    "rate_limit": lambda _: Rejection(
        "Rate limit reached.", None, "rate_limit_exceeded", 429, "tokens", _WAIT
    ),
    "rate_limit_no_retry_after": lambda _: Rejection(
        "Rate limit reached.", None, "rate_limit_exceeded", 429, "tokens"
    ),
    "slow_down": lambda _: Rejection("Slow down.", None, "slow_down", 429, "rate_limit_error", _WAIT),
    "request_timeout": lambda _: Rejection("The request timed out.", status=408, type="server_error"),
    "conflict": lambda _: Rejection("The request conflicts with another.", status=409),
    "server_error": lambda _: Rejection(
        "The server had an error.", None, "server_error", 500, "server_error"
    ),
    "overloaded": lambda _: Rejection("Overloaded.", None, "server_is_overloaded", 503, "server_error"),
}
_GATEWAY_ERROR = "html_502"

# HTTP 200 with status "failed" and null usage, by error code. Nothing is billed.
FAILURES: dict[str, Json] = {
    "failed_server_error": {"code": "server_error", "message": "The server had an error."},
    "failed_rate_limit": {"code": "rate_limit_exceeded", "message": "Rate limit reached."},
    "failed_misalignment": {"code": "misalignment_policy_violation", "message": _MISALIGNED},
    "failed_invalid_prompt": {"code": "invalid_prompt", "message": "The prompt is not valid."},
}

# HTTP 200 with status "incomplete", by reason. Billed.
INCOMPLETE = {
    "incomplete_reasoning": "max_output_tokens",
    "incomplete_arguments": "max_output_tokens",
    "incomplete_call": "max_output_tokens",
    "content_filter": "content_filter",
}

# The model answers and is billed, but this arrives in place of its answer.
LOST = {
    "html_200": Reply(200, _HTML, "text/html"),
    "broken_json": Reply(200, b'{"id": "resp_1", "object": "resp'),
    "empty_body": Reply(200),
    "empty_object": Reply(200, b"{}"),
    "dropped_connection": Reply(None),
}

# A completed and billed response that is not quite the one expected.
_SURPRISES = ("text_only", "refusal", "several_calls", "cache_miss", "other_tier", "stall")

FAULTS = (*_ERRORS, *_SPENT, _GATEWAY_ERROR, *FAILURES, *INCOMPLETE, *LOST, *_SURPRISES)


def turn_away(fault: str | None, dialect: Dialect) -> Reply | None:
    """Raise or return the fault's HTTP error, if it is one."""
    if fault in _ERRORS:
        raise _ERRORS[fault](dialect)
    if fault in _SPENT:
        raise Rejection("You exceeded your current quota.", None, fault, 429, "insufficient_quota")
    return Reply(502, _HTML, "text/html") if fault == _GATEWAY_ERROR else None


def schedule(faults: Faults) -> Callable[[Request], str | None]:
    """The fault of each request in turn. A misspelt name in a list is refused at once."""
    if callable(faults):
        return lambda request: _named(faults(request))
    remaining, lock = iter([_named(fault) for fault in faults or ()]), threading.Lock()

    def take(_: Request) -> str | None:
        with lock:
            return next(remaining, None)

    return take


def _named(fault: str | None) -> str | None:
    return None if fault is None else choose("fault", fault, FAULTS)
