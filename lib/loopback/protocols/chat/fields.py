"""The fields that each object of a Chat Completions request may have."""

from typing import Annotated, Any, Literal

from pydantic import Field

from lib.loopback.exchange import Json
from lib.loopback.protocols.anthropic.fields import CacheControl
from lib.loopback.protocols.base import Emitted, Fields
from lib.loopback.protocols.openai import CommonBody, Detail, Function, Markable


class StreamOptions(Fields):
    include_usage: bool = False
    include_obfuscation: bool = True


class Body(CommonBody):
    messages: Annotated[list[Json], Field(min_length=1)]
    reasoning_effort: str | None = None
    max_completion_tokens: Annotated[int, Field(ge=1)] | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    seed: int | None = None
    stop: str | list[str] | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    response_format: Json | None = None
    verbosity: Literal["low", "medium", "high"] | None = None
    cache_control: CacheControl | None = None  # only on OpenRouter


class Tool(Fields):
    type: Literal["function"]
    function: Function


class Name(Fields):
    name: str


class NamedTool(Fields):
    type: Literal["function"]
    function: Name


class ToolList(Fields):
    mode: Literal["auto", "required"]
    tools: Annotated[list[NamedTool], Field(min_length=1)]


class AllowedTools(Fields):
    type: str
    allowed_tools: ToolList


class Part(Markable):
    type: str
    cache_control: CacheControl | None = None  # only on OpenRouter


class TextPart(Part):
    text: str


class ImageUrl(Fields):
    url: str
    detail: Detail = "auto"


class ImagePart(Part):
    image_url: ImageUrl


class CalledFunction(Name):
    arguments: str


class Call(Fields):
    id: Annotated[str, Field(min_length=1, max_length=40)]
    type: Literal["function"]
    function: CalledFunction


class Message(Fields):
    role: str
    content: Any
    name: str | None = None


class ToolMessage(Message):
    tool_call_id: str


class AssistantMessage(Emitted):
    role: str
    content: Any = None
    name: str | None = None
    refusal: str | None = None
    annotations: list[Json] | None = None
    tool_calls: Annotated[list[Call], Field(min_length=1)] | None = None
    reasoning: str | None = None  # vLLM and OpenRouter
    reasoning_content: str | None = None  # llama.cpp
    reasoning_details: list[Json] | None = None  # OpenRouter


ROLES: dict[str, type[Fields]] = {
    **dict.fromkeys(("system", "developer", "user"), Message),
    "assistant": AssistantMessage,
    "tool": ToolMessage,
}
