"""The fields that each object of a request may have."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lib.loopback.dialects import Dialect
from lib.loopback.exchange import Json, Rejection

type Status = Literal["in_progress", "completed", "incomplete"]
type Identifier = Annotated[str, Field(min_length=1, max_length=64)]
type Name = Annotated[str, Field(pattern=r"^[a-zA-Z0-9_-]{1,64}$")]


class Shape(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, defer_build=True)


class Effort(Shape):
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    context: Literal["auto", "current_turn", "all_turns"] | None = None
    summary: Literal["auto", "concise", "detailed"] | None = None


class CacheOptions(Shape):
    mode: Literal["implicit", "explicit"] = "implicit"
    ttl: Literal["30m", "12h"] = "30m"


class Body(Shape):
    model: str
    input: Any
    instructions: str | None = None
    tools: list[Json] = []
    tool_choice: Any = "auto"
    parallel_tool_calls: bool | None = None
    reasoning: Effort | None = None
    max_output_tokens: Annotated[int, Field(ge=16, le=128_000)] | None = None
    max_tool_calls: int | None = None
    service_tier: Literal["auto", "default", "flex", "priority", "fast", "ultrafast"] | None = None
    store: bool | None = None
    previous_response_id: str | None = None
    truncation: Literal["auto", "disabled"] | None = None
    include: list[Literal["reasoning.encrypted_content", "message.input_image.image_url"]] | None = None
    prompt_cache_key: Annotated[str, Field(max_length=64)] | None = None
    prompt_cache_options: CacheOptions = Field(default_factory=CacheOptions)
    safety_identifier: Identifier | None = None
    user: str | None = None
    metadata: Annotated[dict[Identifier, str], Field(max_length=16)] | None = None
    text: Json | None = None
    image: Json | None = None
    context_management: list[Json] | None = None  # accepted, and never fires, as reported of tool turns
    stream: Literal[False] | None = None
    background: Literal[False] | None = None


class Tool(Shape):
    type: Literal["function"]
    name: Name
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None


class NamedTool(Shape):
    type: Literal["function"]
    name: str


class AllowedTools(Shape):
    type: Literal["allowed_tools"]
    mode: Literal["auto", "required"]
    tools: Annotated[list[NamedTool], Field(min_length=1)]


class Marker(Shape):
    mode: Literal["explicit"]


class InputText(Shape):
    type: Literal["input_text"]
    text: str
    prompt_cache_breakpoint: Marker | None = None


class InputImage(Shape):
    type: Literal["input_image"]
    image_url: str | None = None
    file_id: str | None = None
    detail: Literal["low", "high", "original", "auto"] | None = None
    prompt_cache_breakpoint: Marker | None = None


class OutputText(Shape):
    type: Literal["output_text"]
    text: str
    annotations: list[Json] = []
    logprobs: list[Json] = []


class RefusalText(Shape):
    type: Literal["refusal"]
    refusal: str


class Emitted(Shape):
    """An item that the server may have written. It takes back the field that it adds to try clients."""

    type: str = "message"
    id: Identifier | None = None
    future_field: Json | None = None


class Message(Emitted):
    role: Literal["user", "assistant", "system", "developer"]
    content: Any
    phase: Literal["commentary", "final_answer"] | None = None
    status: Status = "completed"


class Reasoning(Emitted):
    id: Identifier
    summary: list[Json]
    content: list[Json] | None = None
    encrypted_content: str | None = None


class FunctionCall(Emitted):
    call_id: Identifier
    name: str
    arguments: str
    status: Status = "completed"


class FunctionResult(Shape):
    type: str
    id: Identifier | None = None
    call_id: Identifier
    output: Any
    status: Status | None = None


def parse[S: Shape](shape: type[S], value: object, param: str, dialect: Dialect) -> S:
    """The value in its shape, or the API's rejection of its first flaw. `param` is the value's path."""
    try:
        return shape.model_validate(value, extra="ignore" if dialect.local else "forbid")
    except ValidationError as error:
        flaw = error.errors()[0]
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in flaw["loc"])
    path = (param + steps).lstrip(".")
    if flaw["type"] == "extra_forbidden":
        raise Rejection(f"Unknown parameter: '{path}'.", path, "unknown_parameter")
    if flaw["type"] == "missing":
        raise Rejection(f"Missing required parameter: '{path}'.", path, "missing_required_parameter")
    code = "invalid_type" if flaw["type"].endswith("_type") else "invalid_value"
    raise Rejection(f"Invalid '{path}': {flaw['msg']}.", path, code)


def parse_one_of(shapes: dict[str, type[Shape]], value: object, param: str, dialect: Dialect) -> Shape:
    """As `parse`, in the shape that the value's `type` names. Only a message may leave its type out."""
    if not isinstance(value, dict):
        raise Rejection(f"Invalid type for '{param}': expected an object.", param, "invalid_type")
    kind = value.get("type", "message")
    if not isinstance(kind, str) or kind not in shapes:
        supported = ", ".join(map(repr, shapes))
        raise Rejection(
            f"Invalid value: {value.get('type')!r}. Supported values are: {supported}.",
            f"{param}.type",
            "invalid_value",
        )
    return parse(shapes[kind], value, param, dialect)
