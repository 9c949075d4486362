"""Send a request to one server. The key goes in here, and never comes out."""

import re
import time
from functools import cache

import httpx2
import openai

from lib.astra.endpoint import Endpoint, Server
from lib.astra.replies import Reaction, Reply, read_reply

CONNECT_TIMEOUT_S = 15.0
UNSENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
# A shorter key is a stand-in such as "none", and replacing it would garble answers.
LEAST_SECRET_CHARS = 8


class Connection:
    """Making one refuses a missing key, so do that before anything is reserved."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._server = endpoint, endpoint.server
        self._key = self._server.key() or ""
        self._client = _client(self._server, self._key)

    def send(self, content: bytes, request_id: str, max_output_tokens: int) -> Reply:
        """The bytes go as they are, so that the record can vouch for them."""
        timeout_s = self._endpoint.timeout_s
        options: openai.RequestOptions = {
            "headers": {"X-Client-Request-Id": request_id},
            "timeout": httpx2.Timeout(timeout_s, connect=min(timeout_s, CONNECT_TIMEOUT_S)),
        }
        sent_at = time.monotonic()
        try:
            response = self._client.post(
                "/responses", cast_to=httpx2.Response, content=content, options=options
            )
        except openai.APIStatusError as error:
            reply = self._read(error.response)
        except openai.APIConnectionError as error:
            unsent = isinstance(error.__cause__, UNSENT)
            cause = f"{'cannot reach' if unsent else 'no answer from'} {self._server.name}"
            reply = Reply(Reaction.RETRY, self._hidden(f"{cause}: {error.__cause__!r}"), not unsent)
        else:
            reply = self._read(response)
        reply.seconds = time.monotonic() - sent_at
        # The library's timeout is for each read, which a trickle of bytes outlasts.
        if reply.reaction is Reaction.USE and reply.seconds > timeout_s:
            reply.reaction, reply.cause = Reaction.RETRY, f"the answer came after timeout_s={timeout_s:g}"
        if self._endpoint.portable:
            reply.doubt_at(max_output_tokens)
        return reply

    def _read(self, response: httpx2.Response) -> Reply:
        reply = read_reply(response.status_code, self._hidden(response.text))
        reply.headers = {name: self._hidden(value) for name, value in response.headers.items()}
        if response.status_code == 401:
            source = self._server.key_source
            reply.cause += f" (The key came from {source}.)" if source else " (Name a key in api_key_env.)"
        return reply

    def _hidden(self, text: str) -> str:
        """Without the key, also where JSON, a URL or HTML has escaped its punctuation."""
        if len(self._key) < LEAST_SECRET_CHARS:
            return text
        spellings = (
            c if c.isalnum() else rf"(?:\\*{re.escape(c)}|(?i:(?:\\+u00|%){ord(c):x})|&#?\w{{2,6}};)"
            for c in self._key
        )
        return re.sub("".join(spellings), "[key]", text)


@cache
def _client(server: Server, key: str) -> openai.OpenAI:
    # A proxy from the environment would read a key that is sent without TLS, and has another localhost.
    may_use_proxy = server.url.startswith("https:") and not server.is_local
    http = openai.DefaultHttpxClient(follow_redirects=False, trust_env=may_use_proxy)
    client = openai.OpenAI(base_url=server.url, api_key=key or "none", max_retries=0, http_client=http)
    if not server.is_openai:
        # The SDK fills these from the environment, where they are meant for OpenAI alone.
        client.organization = client.project = None
        client._custom_headers = {}
    return client
