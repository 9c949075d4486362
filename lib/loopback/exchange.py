"""What passes between a client and the server."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

type Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    body: Json
    headers: Mapping[str, str]  # lower-case keys

    @cached_property
    def texts(self) -> list[str]:
        """All text of the input, in order: instructions, messages, calls' arguments and their results."""
        items = self.body.get("input") or []
        texts = [self.body["instructions"]] if self.body.get("instructions") else []
        for item in [{"content": items}] if isinstance(items, str) else items:
            if item.get("type") == "reasoning":
                continue
            content = item.get("content") or item.get("output") or item.get("arguments") or []
            if isinstance(content, str):
                texts.append(content)
            else:
                texts += [part["text"] for part in content if "text" in part]
        return texts


@dataclass
class Exchange:
    """One line of the server's log. It is entered before the reply is delayed or sent."""

    client_request_id: str | None  # the header x-client-request-id
    sha256: str  # of the raw body
    size_bytes: int
    received_s: float  # on the server's clock
    answered_s: float | None = None
    status: int | None = None  # None for a dropped connection
    fault: str | None = None
    error: str | None = None  # the message of a rejection
    usage: Json | None = None  # what was billed, whether or not the reply arrived
    usd: float = 0.0
    input_usd: float = 0.0
    body: Json | None = None  # kept only on request


@dataclass(frozen=True)
class Reply:
    status: int | None  # None closes the connection without a word
    content: bytes = b""
    content_type: str = "application/json"
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class Rejection(Exception):
    """An HTTP error with the API's error body."""

    message: str
    param: str | None = None
    code: str | None = None
    status: int = 400
    type: str = "invalid_request_error"
    headers: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.message
