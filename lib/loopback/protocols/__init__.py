"""The wire protocols. To add one, subclass `base.Protocol` and list it here."""

from lib.loopback.protocols.anthropic.protocol import Anthropic
from lib.loopback.protocols.base import Protocol
from lib.loopback.protocols.chat.protocol import Chat
from lib.loopback.protocols.gemini.protocol import Gemini
from lib.loopback.protocols.responses.protocol import Responses

PROTOCOLS: dict[str, type[Protocol]] = {
    "responses": Responses,
    "chat": Chat,
    "anthropic": Anthropic,
    "gemini": Gemini,
}
