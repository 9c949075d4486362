"""The rules of Chat Completions that span messages: calls and their results, and resent reasoning."""

from collections.abc import Sequence

from lib.loopback.exchange import Rejection
from lib.loopback.prompt import Item
from lib.loopback.protocols.anthropic.history import NO_FORCED_CALLS
from lib.loopback.protocols.chat.fields import Body
from lib.loopback.protocols.gemini.protocol import MISSING_SIGNATURE


def check_pairs(messages: Sequence[Sequence[Item]]) -> None:
    """Check that each assistant message's tool calls, and no others, are answered right after it."""
    waiting: list[str | None] = []
    for index, items in enumerate([*messages, []]):
        if items and items[0].kind == "result":
            if items[0].call_id not in waiting:
                message = (
                    "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
                )
                raise Rejection(message, f"messages.[{index}].role")
            waiting.remove(items[0].call_id)
        elif waiting:
            raise Rejection(
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
                f"'tool_call_id'. The following tool_call_ids did not have response messages: {waiting[0]}",
                "messages",
            )
        else:
            waiting = [item.call_id for item in items if item.kind == "call"]


def check_upstream(body: Body, messages: Sequence[Sequence[Item]], refuses_forced_calls: bool) -> None:
    """Check a request to OpenRouter against the rules of the vendor that it would be forwarded to."""
    forced = body.tool_choice not in ("auto", "none")
    if body.model.startswith("anthropic/") and refuses_forced_calls and forced:
        raise Rejection(NO_FORCED_CALLS, from_upstream=True)
    if body.model.startswith("google/"):
        for items in reversed(messages):
            if items[0].kind == "user":
                break
            if items[-1].kind == "call" and items[0].kind != "reasoning":
                raise Rejection(MISSING_SIGNATURE, from_upstream=True)
