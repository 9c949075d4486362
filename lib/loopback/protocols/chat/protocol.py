"""Reads a Chat Completions request, and checks it as the chosen kind of server would."""

from collections.abc import Sequence
from typing import Any

from lib.loopback.exchange import Json, Rejection, Reply, Request, json_reply
from lib.loopback.prices import OPENAI
from lib.loopback.prompt import (
    Block,
    CachePlan,
    Item,
    Output,
    Prompt,
    Tools,
    call_blocks,
    digest,
    header_block,
    reasoning_item,
    text_block,
)
from lib.loopback.protocols.anthropic.history import marker_plan
from lib.loopback.protocols.base import Fields, event
from lib.loopback.protocols.chat import fields
from lib.loopback.protocols.chat.fields import Body
from lib.loopback.protocols.chat.history import check_pairs, check_upstream
from lib.loopback.protocols.chat.response import chunks, completion
from lib.loopback.protocols.openai import (
    OpenAI,
    image_block,
)
from lib.loopback.signatures import verify

_REASONING_FIELDS = ("reasoning", "reasoning_content", "reasoning_details")


class Chat(OpenAI):
    path = "/chat/completions"

    def read(self, route: str, request: Request, key: str) -> Prompt[Body]:
        body = self.parse(Body, request.body)
        model = self.find_model(body.model)
        tier = self.check_settings(body, model, body.reasoning_effort, "reasoning_effort")
        cap = body.max_completion_tokens or body.max_tokens
        self.check_output_cap(cap, model, "max_completion_tokens")
        if self.is_openai:
            self._check_openai_settings(body, reasons=bool(model.efforts))
        tools = self.read_once(self._tools, body.tools, "tools")
        allowed = self.callable_tools(body.tool_choice, self._named_tools(body.tool_choice), tools)
        messages = [
            self.read_once(self._message, each, f"messages[{index}]")
            for index, each in enumerate(body.messages)
        ]
        check_pairs(messages)
        if self.mode.name == "openrouter":
            check_upstream(body, messages, model.binds_reasoning)
        items = [item for message in messages for item in message]
        return Prompt(
            body,
            body.model,
            model,
            digest(key),
            tools,
            allowed,
            items,
            cap,
            bool(body.stream),
            tier=tier,
            thinks=bool(model.efforts) and body.reasoning_effort != "none",
            wants_summary=True,
            parallel_calls=body.parallel_tool_calls is not False,
        )

    def _check_openai_settings(self, body: Body, reasons: bool) -> None:
        self._refuse_extras(body, ["cache_control"], "")
        if body.max_tokens and reasons:
            message = (
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead."
            )
            raise Rejection(message, "max_tokens", "unsupported_parameter")
        if body.stream_options and not body.stream:
            message = "The 'stream_options' parameter is only allowed when 'stream' is enabled."
            raise Rejection(message, "stream_options")
        for name in ("tool_choice", "parallel_tool_calls"):
            if name in body.model_fields_set and not body.tools:
                raise Rejection(f"'{name}' is only allowed when 'tools' are specified.", name)
        always_reasons = body.model in OPENAI and body.model.startswith("gpt-6")
        asks_to_reason = body.model in ("gpt-5.4", "gpt-5.5") and body.reasoning_effort not in (None, "none")
        if body.tools and (always_reasons or asks_to_reason):
            message = (
                f"Function tools with reasoning_effort are not supported for {body.model} in "
                "/v1/chat/completions. Please use /v1/responses instead."
            )
            raise Rejection(message, "reasoning_effort")

    def _refuse_extras(self, parsed: Fields, names: Sequence[str], path: str) -> None:
        """On OpenAI's own server, refuse the fields that only other servers know."""
        for name in names:
            if self.is_openai and name in parsed.model_fields_set:
                raise self.invalid_field("extra_forbidden", f"{path}.{name}".lstrip("."), "")

    def cache_plan(self, prompt: Prompt[Body]) -> CachePlan:
        body = prompt.body
        if self.mode.name == "openrouter" and body.model.startswith("anthropic/"):
            return marker_plan(prompt, body.cache_control, body.reasoning_effort, body.tool_choice)
        return self.plan_cache(
            prompt, body.reasoning_effort or "medium", body.response_format, body.verbosity
        )

    def _tools(self, raw: list[Json], path: str) -> Tools:
        tools = [self.parse(fields.Tool, each, f"{path}[{index}]") for index, each in enumerate(raw)]
        return self.checked_tools([tool.function for tool in tools], raw)

    def _named_tools(self, choice: object) -> list[str]:
        if choice in ("auto", "none", "required"):
            return []
        if self.mode.name == "llama.cpp":
            if isinstance(choice, dict):  # llama.cpp takes any object for "auto"
                return []
            raise Rejection("Invalid tool_choice: it must be 'auto', 'none' or 'required'.")
        kinds: dict[str, type[Fields]] = {"function": fields.NamedTool}
        if self.is_openai:
            kinds["allowed_tools"] = fields.AllowedTools
        parsed: Any = self.parse_one_of(kinds, choice, "tool_choice")
        named = parsed.allowed_tools.tools if isinstance(parsed, fields.AllowedTools) else [parsed]
        return [each.function.name for each in named]

    def _message(self, raw: Json, path: str) -> list[Item]:
        match message := self.parse_one_of(fields.ROLES, raw, path, tag="role"):
            case fields.AssistantMessage():
                return self._assistant(message, path)
            case fields.ToolMessage():
                blocks = header_block("result", message.tool_call_id), *self._parts(message, path)
                return [Item("result", blocks, call_id=message.tool_call_id)]
            case fields.Message():
                kind = "user" if message.role == "user" else "developer"
                return [Item(kind, (header_block(message.role), *self._parts(message, path)))]
        raise AssertionError(message)

    def _assistant(self, message: fields.AssistantMessage, path: str) -> list[Item]:
        self._refuse_extras(message, _REASONING_FIELDS, path)
        if message.content is None and not message.tool_calls and not message.refusal:
            raise Rejection("Invalid value for 'content': expected a string, got null.", f"{path}.content")
        items = []
        # Each local server reads back only the field that it writes.
        text = message.reasoning if self.mode.name == "vllm" else message.reasoning_content
        if self.mode.local and text:
            items.append(Item("reasoning", (text_block(text),)))
        for detail in message.reasoning_details or () if self.mode.name == "openrouter" else ():
            if detail.get("type") == "reasoning.encrypted":
                if (signed := verify(str(detail.get("data")))) is None:
                    raise self.error("invalid_encrypted_content")
                items.append(reasoning_item(signed))
        if message.content or not message.tool_calls:
            parts = (
                [text_block(message.refusal or "")] if message.content is None else self._parts(message, path)
            )
            items.append(Item("assistant", (header_block("assistant"), *parts)))
        for index, call in enumerate(message.tool_calls or ()):
            name, arguments = call.function.name, call.function.arguments
            self.check_arguments(arguments, f"{path}.tool_calls[{index}].function.arguments")
            items.append(Item("call", call_blocks(call.id, name, arguments), call_id=call.id))
        return items

    def _parts(self, message: fields.Message | fields.AssistantMessage, path: str) -> list[Block]:
        if isinstance(message.content, str):
            return [text_block(message.content)]
        if not isinstance(message.content, list) or not message.content:
            raise self.invalid_field("list_type", f"{path}.content", "expected a string or a non-empty array")
        blocks = []
        for index, raw in enumerate(message.content):
            at = f"{path}.content[{index}]"
            part: Any = self.parse_one_of({"text": fields.TextPart, "image_url": fields.ImagePart}, raw, at)
            self._refuse_extras(part, ["cache_control"], at)
            marker = part.cache_control.ttl if part.cache_control else part.marker
            if isinstance(part, fields.TextPart):
                blocks.append(text_block(part.text, marker))
            elif message.role == "user":
                blocks.append(
                    image_block(part.image_url.url, part.image_url.detail, marker, f"{at}.image_url")
                )
            else:
                raise Rejection(
                    f"Invalid '{path}'. Image URLs are only allowed for messages with role 'user', but this "
                    f"message with role '{message.role}' contains an image URL.",
                    path,
                    "invalid_value",
                )
        return blocks

    def too_long(self, tokens: int, limit: int) -> Rejection:
        if self.mode.name in ("llama.cpp", "openrouter"):
            return super().too_long(tokens, limit)
        message = (
            f"This model's maximum context length is {limit} tokens. However, your messages resulted in "
            f"{tokens} tokens. Please reduce the length of the messages."
        )
        return Rejection(message, "messages", "context_length_exceeded")

    def write(self, prompt: Prompt[Body], output: Output) -> Json:
        tier = {"service_tier": output.tier} if self.is_openai else {}
        return completion(prompt, output, self.mode) | tier | output.extra_fields

    def events(self, prompt: Prompt[Body], response: Json) -> tuple[list[bytes], list[bytes]]:
        return chunks(prompt, response, self.mode)

    def failure(self, prompt: Prompt[Body], rejection: Rejection) -> Reply:
        """Return an HTTP 200 reply that holds the error, as gateways do once they have sent the status."""
        return super().failure(prompt, rejection) if prompt.stream else json_reply(self.error_body(rejection))

    def error_event(self, rejection: Rejection) -> bytes:
        return event(self.error_body(rejection))
