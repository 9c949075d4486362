"""Everything in a request but its input, checked."""

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache

from jsonschema import SchemaError

from lib.core.tokens import text_tokens
from lib.loopback import shapes
from lib.loopback.dialects import Dialect
from lib.loopback.exchange import Json, Rejection
from lib.loopback.prices import MODELS, Model
from lib.loopback.strict import check_schema

_TIER_ECHOES = {"auto": "default", "fast": "priority"}


@dataclass(frozen=True)
class Tools:
    by_name: dict[str, shapes.Tool]
    digest: str
    tokens: int


@dataclass(frozen=True)
class Settings:
    body: shapes.Body
    model: Model
    tools: Tools
    tier: str
    organization: str

    @property
    def stored(self) -> bool:
        return self.body.store is not False

    @property
    def parallel(self) -> bool:
        return self.body.parallel_tool_calls is not False

    @property
    def reasoning(self) -> shapes.Effort:
        return self.body.reasoning or shapes.Effort()

    def cache_key(self) -> int:
        """All that a cached prefix must share, beside its items."""
        body = self.body
        model = (self.organization, body.model, self.reasoning.effort or "medium", self.tier)
        return hash((*model, self.tools.digest, self.parallel, repr(body.text), body.prompt_cache_key))


def read_settings(raw: Json, dialect: Dialect, key: str) -> Settings:
    for name in ("temperature", "top_p", "top_logprobs"):
        if name in raw and not dialect.local:
            raise Rejection(f"Unsupported parameter: '{name}' is not supported with this model.", name)
    body = shapes.parse(shapes.Body, raw, "", dialect)
    if body.model not in MODELS and not dialect.any_model:
        message = f"The model `{body.model}` does not exist or you do not have access to it."
        raise Rejection(message, "model", "model_not_found", 404)
    model = MODELS.get(body.model, MODELS["gpt-6-astra"])
    asked = body.service_tier or "auto"
    tier = _TIER_ECHOES.get(asked, asked)
    if tier not in model.tiers:
        raise Rejection(f"{body.model} has no service tier '{tier}'.", "service_tier", "unsupported_value")
    tools = _read_tools(json.dumps(body.tools, separators=(",", ":"), ensure_ascii=False), dialect)
    _check_choice(body.tool_choice, tools, dialect)
    return Settings(body, model, tools, tier, organization=_digest(key))


@lru_cache(maxsize=256)
def _read_tools(text: str, dialect: Dialect) -> Tools:
    by_name: dict[str, shapes.Tool] = {}
    for index, raw in enumerate(json.loads(text)):
        tool = shapes.parse(shapes.Tool, raw, f"tools[{index}]", dialect)
        if tool.name in by_name:
            raise Rejection(f"Duplicate function name '{tool.name}'.", f"tools[{index}].name")
        by_name[tool.name] = tool
        try:
            if tool.parameters is not None:
                check_schema(tool.parameters, strict=bool(tool.strict) and not dialect.local)
        except SchemaError as error:
            raise Rejection(
                f"Invalid schema for function '{tool.name}': {error.message}.",
                f"tools[{index}].parameters",
                "invalid_function_parameters",
            ) from error
    return Tools(by_name, _digest(text), text_tokens(text) if by_name else 0)


def _check_choice(choice: object, tools: Tools, dialect: Dialect) -> None:
    if choice == "required" and not tools.by_name:
        raise Rejection("Tool choice 'required' must be specified with 'tools' parameter.", "tool_choice")
    if choice in ("auto", "none", "required"):
        return
    parsed = shapes.parse_one_of(
        {"function": shapes.NamedTool, "allowed_tools": shapes.AllowedTools}, choice, "tool_choice", dialect
    )
    for named in parsed.tools if isinstance(parsed, shapes.AllowedTools) else [parsed]:
        if isinstance(named, shapes.NamedTool) and named.name not in tools.by_name:
            raise Rejection(f"Tool choice '{named.name}' not found in 'tools' parameter.", "tool_choice")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
