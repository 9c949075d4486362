"""Which model is asked, where, and with whose key."""

import ipaddress
import os
import re
from dataclasses import dataclass
from typing import ClassVar
from urllib.parse import urlsplit

from lib.astra.prices import Prices
from lib.core.errors import UsageError

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_KEY_ENV = "OPENAI_API_KEY"


@dataclass(frozen=True)
class Server:
    """It holds the name of the key's variable, never the key, so it may be recorded and sent to workers."""

    url: str = OPENAI_URL
    key_env: str | None = None

    schemes: ClassVar = ("http", "https")  # plain, then encrypted
    url_keyword: ClassVar = "base_url"
    key_keyword: ClassVar = "api_key_env"
    examples: ClassVar = "https://host/v1 or http://localhost:8000/v1"
    keyless: ClassVar = "operator='reference' needs none."

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            is_valid = parts.scheme in self.schemes and bool(parts.hostname) and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or not re.fullmatch(r"[!-~]+", self.url):
            raise UsageError(f"{self.url_keyword} must look like {self.examples}.")
        if parts.username or parts.password or parts.query or parts.fragment:
            raise UsageError(
                f"{self.url_keyword} must hold no credentials or query: "
                f"name the key's variable in {self.key_keyword}."
            )
        if self.key_env and not re.fullmatch(r"[A-Za-z_]\w{0,63}", self.key_env):
            raise UsageError(
                f"{self.key_keyword} takes the name of an environment variable, not the key itself."
            )
        if self.key_variable and parts.scheme == self.schemes[0] and not self._is_nearby():
            raise UsageError(
                f"A key would cross the internet unencrypted to {self.host}: use {self.schemes[1]}."
            )

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_openai(self) -> bool:
        return self.host == urlsplit(OPENAI_URL).hostname

    @property
    def is_local(self) -> bool:
        address = self._address()
        return address.is_loopback if address else self.host == "localhost"

    @property
    def name(self) -> str:
        """For tables. A port on this machine changes from one start of a server or tunnel to the next."""
        return "localhost" if self.is_local else urlsplit(self.url).netloc

    @property
    def key_variable(self) -> str | None:
        return self.key_env or (OPENAI_KEY_ENV if self.is_openai else None)

    @property
    def key_source(self) -> str | None:
        """For messages. A variable's name is upper case by custom; anything else may be a mistyped key."""
        if self.key_variable and not re.fullmatch(r"[A-Z_]+\d{0,2}[A-Z_]*\d{0,2}", self.key_variable):
            return f"the variable that {self.key_keyword} names"
        return self.key_variable

    def key(self) -> str | None:
        if not self.key_variable:
            return None
        # Ignoring it would send another server's key to OpenAI, or spend where a mock was meant.
        if not self.key_env and os.environ.get("OPENAI_BASE_URL", "").rstrip("/") not in ("", OPENAI_URL):
            raise UsageError(
                "OPENAI_BASE_URL is set, but only base_url chooses the server. Give base_url and api_key_env "
                f"for that server, or api_key_env={OPENAI_KEY_ENV!r} for OpenAI itself."
            )
        key = os.environ.get(self.key_variable, "").strip()
        if not key:
            raise UsageError(f"No API key: set {self.key_source} in the environment. {self.keyless}")
        if not re.fullmatch(r"[!-~]+", key):
            raise UsageError(f"The key in {self.key_source} holds spaces or characters that no key has.")
        return key

    def _is_nearby(self) -> bool:
        address = self._address()
        return address.is_private if address else "." not in self.host

    def _address(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
        try:
            return ipaddress.ip_address(self.host)
        except ValueError:
            return None


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    server: Server
    model: str
    effort: str | None
    service_tier: str
    context: str
    prices: Prices
    portable: bool  # send only what every Responses server takes
    max_output_tokens: int
    timeout_s: float
