"""The items of a response."""

import json
from collections.abc import Mapping
from random import Random

from lib.core.interface import Call
from lib.loopback.dialects import Dialect
from lib.loopback.exchange import Json
from lib.loopback.seal import Seal, id_after, new_id
from lib.loopback.settings import Settings


def spoken_items(
    answer: Call | str, fault: str | None, settings: Settings, variety: Random | None
) -> list[Json]:
    """The output but for its reasoning. A call goes as it was given, valid or not."""
    if fault in ("incomplete_reasoning", "content_filter"):
        return []
    if fault == "refusal":
        return [_message({"type": "refusal", "refusal": "I cannot help with that."}, "final_answer")]
    if fault == "text_only":
        answer = "Let me think about the next move."
    if isinstance(answer, str):
        return [_message(_text(answer), "final_answer")]
    call = _call(answer, settings)
    if fault == "incomplete_arguments":
        return [
            call | {"arguments": call["arguments"][: len(call["arguments"]) // 2], "status": "incomplete"}
        ]
    items = [call]
    if variety and variety.random() < 0.3:
        items.insert(0, _message(_text("I will make the next move now."), "commentary"))
    if fault == "several_calls" or (variety and variety.random() < 0.3 and settings.parallel):
        items.append(_call(answer, settings))
    if variety and variety.random() < 0.3:
        items = [item | {"future_field": {"added": "later"}} for item in items]
    return items


def with_reasoning(items: list[Json], tokens: int, settings: Settings, dialect: Dialect) -> list[Json]:
    """The items behind a reasoning item, to which the first of them is then tied by its id."""
    reasoning: Json = {"type": "reasoning", "id": new_id("rs"), "summary": []}
    if dialect.local:
        reasoning["content"] = [{"type": "reasoning_text", "text": " hmm" * tokens}]
    else:
        body = settings.body
        reasoning["encrypted_content"] = Seal(
            reasoning["id"],
            tokens,
            body.model,
            settings.organization,
            body.safety_identifier,
            settings.tools.digest,
        ).close()
    if settings.reasoning.summary:
        reasoning["summary"] = [{"type": "summary_text", "text": "A script chose this answer."}]
    tied = [item | {"id": id_after(reasoning["id"], item["id"].partition("_")[0])} for item in items[:1]]
    return [reasoning, *tied, *items[1:]]


def _call(call: Call, settings: Settings) -> Json:
    arguments = call.arguments
    if not isinstance(arguments, str):
        tool = settings.tools.by_name.get(call.tool)
        ordered = _in_key_order(arguments, (tool.parameters if tool else None) or {})
        arguments = json.dumps(ordered, separators=(",", ":"), default=lambda array: array.tolist())
    return {
        "type": "function_call",
        "id": new_id("fc"),
        "call_id": new_id("call"),
        "name": call.tool,
        "arguments": arguments,
        "status": "completed",
    }


def _in_key_order(value: object, schema: Json) -> object:
    if not isinstance(value, Mapping):
        return value
    known = schema.get("properties", {})
    names = [name for name in known if name in value] + [name for name in value if name not in known]
    return {name: _in_key_order(value[name], known.get(name, {})) for name in names}


def _text(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def _message(part: Json, phase: str) -> Json:
    return {
        "type": "message",
        "id": new_id("msg"),
        "role": "assistant",
        "status": "completed",
        "phase": phase,
        "content": [part],
    }
