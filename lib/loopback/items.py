"""One item of the input, checked and reduced to what pairing and caching need."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from lib.core.tokens import text_tokens
from lib.loopback import shapes
from lib.loopback.dialects import Dialect
from lib.loopback.exchange import Rejection
from lib.loopback.images import url_tokens
from lib.loopback.memo import Memo
from lib.loopback.seal import Seal, unseal

_FRAME_TOKENS = 4  # the role and the delimiters round an item
_ITEMS: dict[str, type[shapes.Shape]] = {
    "message": shapes.Message,
    "reasoning": shapes.Reasoning,
    "function_call": shapes.FunctionCall,
    "function_call_output": shapes.FunctionResult,
}
_INPUT_PARTS: dict[str, type[shapes.Shape]] = {
    "input_text": shapes.InputText,
    "input_image": shapes.InputImage,
}
_OUTPUT_PARTS: dict[str, type[shapes.Shape]] = {
    "output_text": shapes.OutputText,
    "refusal": shapes.RefusalText,
}


class Block(NamedTuple):
    """A stretch of the prompt, after which a cached prefix may end. The digest ignores the marker."""

    digest: int
    tokens: int
    marked: bool = False
    is_image: bool = False


@dataclass(frozen=True, slots=True)
class Item:
    kind: str  # user, developer, assistant, reasoning, call or result
    blocks: tuple[Block, ...]
    id: str | None = None
    call_id: str | None = None
    seal: Seal | None = None

    @property
    def tokens(self) -> int:
        return sum(block.tokens for block in self.blocks)

    @property
    def digest(self) -> int:
        return hash(tuple(block.digest for block in self.blocks))


class Reader:
    """Reads each distinct item once, and keeps none of its text or pixels."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._items: Memo[Item] = Memo(50_000)

    def read_input(self, raw: object) -> list[Item]:
        if isinstance(raw, str):
            raw = [{"role": "user", "content": raw}]
        if not isinstance(raw, list) or not raw:
            raise Rejection("'input' must be a string or a non-empty array.", "input", "invalid_type")
        items = [self.read(item, f"input[{index}]") for index, item in enumerate(raw)]
        for index, item in enumerate(items):
            if item.kind == "call" and self._dialect.local:  # a chat template takes them parsed
                _check_arguments(raw[index]["arguments"], f"input[{index}].arguments")
        return items

    def read(self, raw: Any, param: str) -> Item:
        key = _fingerprint(raw)
        return self._items.get(key) or self._items.put(key, self._read(raw, param))

    def _read(self, raw: Any, param: str) -> Item:
        match item := shapes.parse_one_of(_ITEMS, raw, param, self._dialect):
            case shapes.Message():
                return self._message(item, "type" in raw, param)
            case shapes.Reasoning():
                return self._reasoning(item, param)
            case shapes.FunctionCall():
                self._check_id(item.id, "fc", param)
                blocks = (_frame("call", item.call_id), _text(item.name), _text(item.arguments))
                return Item("call", blocks, item.id, item.call_id)
            case shapes.FunctionResult():
                self._check_id(item.id, "fc", param)
                parts = self._parts(item.output, _INPUT_PARTS, f"{param}.output")
                if self._dialect.name == "vllm" and any(part.is_image for part in parts):
                    raise Rejection("A tool's result may hold only text.", f"{param}.output")
                return Item("result", (_frame("result", item.call_id), *parts), item.id, item.call_id)
        raise AssertionError(item)

    def _message(self, message: shapes.Message, typed: bool, param: str) -> Item:
        self._check_id(message.id, "msg", param)
        spoken = message.role == "assistant"
        if spoken and not typed and self._dialect.name == "llama.cpp":
            raise Rejection("Cannot determine type of 'item'", param)
        if message.phase and not spoken:
            raise Rejection("Only an assistant's message has a phase.", f"{param}.phase", "unknown_parameter")
        parts = self._parts(message.content, _OUTPUT_PARTS if spoken else _INPUT_PARTS, f"{param}.content")
        kind = "developer" if message.role == "system" else message.role
        return Item(kind, (_frame(message.role, message.phase), *parts), message.id)

    def _reasoning(self, item: shapes.Reasoning, param: str) -> Item:
        self._check_id(item.id, "rs", param)
        if self._dialect.local:
            text = "".join(str(part.get("text", "")) for part in item.content or ())
            if self._dialect.name == "vllm" and item.encrypted_content:
                raise Rejection("Encrypted content is not supported.", param)
            if self._dialect.name == "llama.cpp" and not text:
                raise Rejection("item['content'] must hold the reasoning's text", param)
            return Item("reasoning", (_text(text),), item.id)
        if item.content:
            raise Rejection("Expected an empty array.", f"{param}.content", "array_above_max_length")
        if item.encrypted_content is None:
            return Item("reasoning", (), item.id)
        seal = unseal(item.id, item.encrypted_content)
        return Item("reasoning", (Block(hash(item.id), seal.tokens),), item.id, seal=seal)

    def _parts(self, content: object, allowed: dict[str, type[shapes.Shape]], param: str) -> list[Block]:
        if isinstance(content, str):
            return [_text(content)]
        if not isinstance(content, list):
            raise Rejection(f"'{param}' must be a string or an array.", param, "invalid_type")
        return [self._part(raw, allowed, f"{param}[{index}]") for index, raw in enumerate(content)]

    def _part(self, raw: object, allowed: dict[str, type[shapes.Shape]], param: str) -> Block:
        match part := shapes.parse_one_of(allowed, raw, param, self._dialect):
            case shapes.InputText():
                return _text(part.text)._replace(marked=part.prompt_cache_breakpoint is not None)
            case shapes.OutputText(text=text) | shapes.RefusalText(refusal=text):
                return _text(text)
            case shapes.InputImage():
                if part.file_id or not part.image_url:
                    raise Rejection("An image needs 'image_url'; this server holds no files.", param)
                if part.detail is None and self._dialect.name == "vllm":
                    raise Rejection("Field required: 'detail'.", f"{param}.detail")
                detail = part.detail or "auto"
                tokens = url_tokens(part.image_url, detail, f"{param}.image_url")
                marked = part.prompt_cache_breakpoint is not None
                return Block(hash((part.image_url, detail)), tokens, marked, is_image=True)
        raise AssertionError(part)

    def _check_id(self, item_id: str | None, prefix: str, param: str) -> None:
        if item_id is not None and not item_id.startswith(prefix) and not self._dialect.local:
            message = f"Invalid '{param}.id': '{item_id}'. Expected an ID that begins with '{prefix}'."
            raise Rejection(message, f"{param}.id", "invalid_value")


def _check_arguments(arguments: str, param: str) -> None:
    try:
        json.loads(arguments)
    except ValueError:
        raise Rejection("Failed to parse tool call arguments as JSON.", param) from None


def _text(text: str) -> Block:
    return Block(hash(text), text_tokens(text))


def _frame(*header: str | None) -> Block:
    return Block(hash(header), _FRAME_TOKENS)


def _fingerprint(value: object) -> int:
    """A 64-bit hash of a JSON value, far cheaper than serialising its images again."""
    if isinstance(value, str):
        return hash(value)
    if isinstance(value, dict):
        return hash(("{", *value, *map(_fingerprint, value.values())))
    if isinstance(value, list):
        return hash(("[", *map(_fingerprint, value)))
    return hash(("=", repr(value)))
