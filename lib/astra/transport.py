"""Send one request and read its reply. This is the only place that handles the key."""

import json
import re
import socket
import threading
import time
import urllib.request
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache

import httpx2

from lib.astra.endpoint import Endpoint, Server
from lib.astra.prices import Usage
from lib.astra.providers import PROVIDERS
from lib.astra.providers.base import Post, Provider
from lib.astra.replies import Json, Reaction, Reply, as_object
from lib.astra.request_options import LEAST_SECRET_CHARS
from lib.astra.server_errors import read_error, read_non_answer, retry_after_s

CONNECT_TIMEOUT_S = 15.0
# Routers are reported to drop a connection after as little as 60 s of silence.
KEEPALIVE_S = 20
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
# A complete call in a chat template's own markup, which the server should have turned into a tool call.
UNPARSED_CALL = re.compile(
    r'<tool_call>\s*\{\s*"name".*\}\s*</tool_call>|<function=\w+>.*</function>'
    r"|\[TOOL_CALLS\]|<\|channel\|>commentary to=functions",
    re.DOTALL,
)


@dataclass
class _Download:
    """As much of a response as has arrived."""

    response: httpx2.Response | None = None
    chunks: list[bytes] = field(default_factory=list)
    error: Exception | None = None
    is_late: bool = False  # it was still arriving at the timeout


class Connection:
    """Sends requests to one endpoint. Making one fails if the key is missing, before anything is reserved."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._server, self._provider = endpoint, endpoint.server, PROVIDERS[endpoint.api]
        self._key = self._server.key() or ""
        with _CONNECTING:
            self._post = _connect(endpoint.api, self._server, self._key or "none", endpoint.timeout_s)

    def send(self, options: Json, content: bytes, request_id: str) -> Reply:
        """Send `content` byte for byte, and return within `timeout_s`. The reply never contains the key."""
        download, sent_at_s, timeout_s = _Download(), time.monotonic(), self._endpoint.timeout_s

        # Two repeats of a case can send the same bytes, and a gateway must not answer both from its store.
        headers = {"X-Client-Request-Id": request_id, "Cache-Control": "no-cache, no-store"}

        def fetch() -> None:
            try:
                download.response = self._post(options, content, headers)
                with closing(download.response):
                    for chunk in download.response.iter_bytes():
                        download.chunks.append(chunk)
                        if time.monotonic() - sent_at_s > timeout_s:
                            download.is_late = True
                            break
            except Exception as error:
                download.error = error

        # The library's timeout applies to each read, so a reply that trickles would never reach it.
        thread = threading.Thread(target=fetch, daemon=True)
        thread.start()
        thread.join(timeout_s)
        if thread.is_alive() or download.is_late:
            reply = Reply(Reaction.RETRY, f"no answer within timeout_s={timeout_s:g}", maybe_billed=True)
        else:
            reply = self._read(download)
            _check_answer(
                reply, self._provider, self._provider.output_limit(options), self._endpoint.portable
            )
        if download.response:
            reply.headers = {name: self._hide_key(text) for name, text in download.response.headers.items()}
            reply.retry_after_s = max(reply.retry_after_s, retry_after_s(reply.headers))
        reply.seconds = time.monotonic() - sent_at_s
        return reply

    def _read(self, download: _Download) -> Reply:
        response, error = download.response, download.error
        if error and isinstance(error.__cause__, httpx2.HTTPError):  # an SDK has wrapped it
            error = error.__cause__
        text = self._hide_key(b"".join(download.chunks).decode(errors="replace"))
        if response and response.status_code != 200:
            reply = read_error(response.status_code, _parse(text), text)
            if response.status_code == 401 or "API key" in reply.cause:
                source = self._server.key_source
                reply.cause += (
                    f" (The key came from {source}.)" if source else " (Name a key in api_key_env.)"
                )
            return reply
        # An answer that arrived whole counts, even if the connection broke after it.
        if answer := self._read_body(text):
            return answer
        if not error:
            return read_non_answer(text)
        never_sent = isinstance(error, NEVER_SENT)
        cause = f"{'cannot reach' if never_sent else 'no answer from'} {self._server.name}: {error!r}"
        return Reply(Reaction.RETRY, self._hide_key(cause), maybe_billed=not never_sent)

    def _read_body(self, text: str) -> Reply | None:
        """Parse the answer or the error in an HTTP 200 reply, whether or not it was streamed."""
        if re.match(r"\s*(data|event|id|retry|):", text):
            body, output_began = self._provider.join_stream(_stream_events(text))
            body = as_object(_parse(self._hide_key(json.dumps(body))))  # a stream may split the key
        else:
            body, output_began = as_object(_parse(text)), False
        answer = self._provider.read_answer(body)
        if body.get("error") and not (answer and answer.reaction is Reaction.USE):
            failure = read_error(200, {"error": body["error"]}, text, output_began=output_began)
            if answer:
                failure.usage, failure.id, failure.tier = answer.usage, answer.id, answer.tier
            return failure
        if answer:
            answer.maybe_billed = True
        return answer

    def _hide_key(self, text: str) -> str:
        """The text without the key, even where JSON, a URL or HTML has escaped its punctuation."""
        if len(self._key) < LEAST_SECRET_CHARS:
            return text
        spellings = (
            c if c.isalnum() else rf"(?:\\*{re.escape(c)}|(?i:(?:\\+u00|%){ord(c):x})|&#?\w{{2,6}};)"
            for c in self._key
        )
        return re.sub("".join(spellings), "[key]", text)


def _check_answer(reply: Reply, provider: Provider, output_limit: int, portable: bool) -> None:
    """Reject an answer that the server calls complete, but that is cut off, empty or an unparsed call."""
    if reply.reaction is not Reaction.USE or reply.output is None:
        return
    calls, text = provider.calls(reply.output), provider.text(reply.output)
    # llama.cpp calls an answer complete at the limit. Some servers do not count reasoning against the limit.
    usage = reply.usage or Usage(0, 0)
    is_at_limit = (
        output_limit == usage.output_tokens or usage.output_tokens - usage.reasoning_tokens >= output_limit
    )
    if portable and is_at_limit:
        reply.reject(Reaction.RAISE_OUTPUT_CAP, "the answer was cut off at max_output_tokens")
    elif not calls and not text.strip():
        reply.reject(Reaction.RETRY, "the answer is empty")
    elif not calls and UNPARSED_CALL.search(text):
        cause = "the model made a tool call, but the server returned it as text; turn on its tool-call parser"
        reply.reject(Reaction.STOP_RUN, f"{cause}: {text[:120]!r}")


def _parse(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _stream_events(text: str) -> list[Json]:
    """The JSON objects in a stream of server-sent events."""
    request = httpx2.Request("POST", "/")  # the parser only names it in errors
    headers = {"content-type": "text/event-stream"}
    stream = httpx2.Response(200, headers=headers, text=text + "\n\n", request=request)
    parsed = (_parse(event.data) for event in httpx2.EventSource(stream, max_event_size=None))
    return [event for event in parsed if isinstance(event, dict)]


_CONNECTING = threading.Lock()  # so that episodes that start together share one client


@cache
def _connect(api: str, server: Server, key: str, timeout_s: float) -> Post:
    transport = httpx2.HTTPTransport(
        proxy=_proxy_for(server),
        socket_options=_keepalive_options(),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100),
    )
    timeout = httpx2.Timeout(timeout_s + 1, connect=min(timeout_s / 2, CONNECT_TIMEOUT_S))
    http = httpx2.Client(transport=transport, timeout=timeout, follow_redirects=False, trust_env=False)
    return PROVIDERS[api].connect(server, key, http)


def _proxy_for(server: Server) -> str | None:
    """Return the proxy that the environment sets for this server, or None.

    None is used where it could read the key, or would reach its own localhost.
    """
    if not server.url.startswith("https:") or server.is_local or urllib.request.proxy_bypass(server.host):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get("https") or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _keepalive_options() -> list[tuple[int, int, int]]:
    """Return socket options for TCP keep-alive.

    With them, routers keep a silent connection open, and a dead one is noticed within 80 s.
    """
    options = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)]
    settings = {"TCP_KEEPIDLE": KEEPALIVE_S, "TCP_KEEPALIVE": KEEPALIVE_S}  # Linux's name, then macOS's
    for name, value in (settings | {"TCP_KEEPINTVL": KEEPALIVE_S, "TCP_KEEPCNT": 3}).items():
        with suppress(AttributeError):
            options.append((socket.IPPROTO_TCP, getattr(socket, name), value))
    return options
