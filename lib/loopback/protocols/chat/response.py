"""Writes a Chat Completions response, whole or as a stream."""

import time

from lib.loopback.exchange import Json
from lib.loopback.prompt import Output, Prompt
from lib.loopback.protocols.base import Mode, event, pieces
from lib.loopback.protocols.chat.fields import Body
from lib.loopback.protocols.openai import reported_output_tokens, sent_arguments
from lib.loopback.signatures import Signed, new_id

_FINISH_REASONS = {"length": "length", "filter": "content_filter"}


def completion(prompt: Prompt[Body], output: Output, mode: Mode) -> Json:
    """Return the whole response."""
    message: Json = {"role": "assistant", "content": None, "refusal": None}
    message["refusal" if output.stop == "refusal" else "content"] = output.text or None
    if output.calls:
        message["tool_calls"] = [
            {
                "id": new_id("call"),
                "type": "function",
                "function": {"name": call.name, "arguments": sent_arguments(call, output)},
            }
            for call in output.calls
        ]
    message |= _new_reasoning(mode, prompt, output)
    finish = _FINISH_REASONS.get(output.stop, "tool_calls" if output.calls else "stop")
    response: Json = {
        "id": new_id("chatcmpl").replace("_", "-"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": output.model_name,
        "choices": [{"index": 0, "message": message, "finish_reason": finish, "logprobs": None}],
    }
    if output.fault != "no_usage":
        response["usage"] = _usage(mode, output)
    return response


def _new_reasoning(mode: Mode, prompt: Prompt[Body], output: Output) -> Json:
    """Return the message's fields for reasoning. OpenAI's own server sends none."""
    tokens = output.usage.reasoning
    if mode.name == "openrouter" and (tokens or prompt.model_name.startswith("google/")):
        data = Signed(new_id("rs"), tokens, prompt.model_name, prompt.account).signature()
        details = [{"type": "reasoning.encrypted", "data": data, "index": 0}]
        return {"reasoning": output.summary, "reasoning_details": details}
    if mode.local and tokens:
        return {"reasoning" if mode.name == "vllm" else "reasoning_content": " hmm" * tokens}
    return {}


def _usage(mode: Mode, output: Output) -> Json:
    usage = output.usage
    counts: Json = {
        "prompt_tokens": usage.input,
        "completion_tokens": reported_output_tokens(output),
        "total_tokens": usage.input + usage.output,
    }
    if not mode.local:
        counts["prompt_tokens_details"] = {"cached_tokens": usage.read, "cache_write_tokens": usage.written}
        counts["completion_tokens_details"] = {"reasoning_tokens": usage.reasoning}
    elif mode.reports_cache:
        counts["prompt_tokens_details"] = {"cached_tokens": usage.read}
    return counts


def chunks(prompt: Prompt[Body], response: Json, mode: Mode) -> tuple[list[bytes], list[bytes]]:
    """Return a response as a stream: the events with its content, and those that close it."""
    (choice,) = response["choices"]
    message = choice["message"]
    head = {name: value for name, value in response.items() if name not in ("choices", "usage")}
    head["object"] = "chat.completion.chunk"

    def chunk(delta: Json, finish: str | None = None) -> bytes:
        return event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    deltas: list[Json] = [{"role": "assistant"}]
    for name in ("reasoning", "reasoning_content", "content", "refusal"):
        deltas += [{name: piece} for piece in pieces(message.get(name) or "")]
    if "reasoning_details" in message:
        deltas.append({"reasoning_details": message["reasoning_details"]})
    for index, call in enumerate(message.get("tool_calls", ())):
        arguments = call["function"]["arguments"]
        steps = [call | {"function": call["function"] | {"arguments": ""}}]
        steps += [
            {"function": {"arguments": piece}}
            for piece in (pieces(arguments) if isinstance(arguments, str) else [arguments])
        ]
        deltas += [{"tool_calls": [{"index": index} | step]} for step in steps]
    closing = [chunk({}, choice["finish_reason"])]
    options = prompt.body.stream_options
    if "usage" in response and (mode.name == "openrouter" or (options and options.include_usage)):
        closing.append(event(head | {"choices": [], "usage": response["usage"]}))
    return [chunk(delta) for delta in deltas], [*closing, b"data: [DONE]\n\n"]
