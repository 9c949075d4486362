"""The server that tests and benchmarks start, with its log and its meter."""

import hashlib
import json
import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from random import Random
from typing import Self

from lib.core.errors import choose
from lib.loopback.dialects import DIALECTS
from lib.loopback.endpoint import Answer, Endpoint
from lib.loopback.exchange import Exchange, Json, Rejection, Reply, Request
from lib.loopback.faults import Faults, schedule
from lib.loopback.limits import RateLimits
from lib.loopback.seal import new_id
from lib.loopback.transport import Listener

MAX_BODY_BYTES = 512_000_000


class Server:
    """A Responses server on 127.0.0.1 for the length of a `with` block.

    `answer` is called on many threads at once. If it or `faults` raises, the client gets a 500 and the
    exception is raised again when the block ends. With `api_key=None`, any key or none will do.
    `clock` ages the cache and refills the rate limits; `delay_s` and `stall_s` pass in real time.
    """

    def __init__(
        self,
        answer: Answer,
        *,
        api_key: str | None = "test-key",
        mode: str = "openai",
        delay_s: float = 0,
        stall_s: float = 30,
        output_tokens: int = 270,
        clock: Callable[[], float] = time.monotonic,
        tokens_per_minute: int | None = None,
        requests_per_minute: int | None = None,
        max_input_tokens: int = 922_000,
        max_images: int | None = None,
        variety_seed: int | None = None,
        faults: Faults = None,
        keep_bodies: bool = False,
        port: int = 0,
    ) -> None:
        self.api_key = api_key
        self.log: list[Exchange] = []
        self._dialect = DIALECTS[choose("mode", mode, DIALECTS)].capped(max_images)
        self._limits = RateLimits(requests_per_minute, tokens_per_minute)
        variety = None if variety_seed is None else Random(variety_seed)
        self._endpoint = Endpoint(
            answer, self._dialect, self._limits, output_tokens, max_input_tokens, variety
        )
        self._next_fault = schedule(faults)
        self._delay_s, self._stall_s, self._clock = delay_s, stall_s, clock
        self._keep_bodies, self._port = keep_bodies, port
        self._closing = threading.Event()
        self._crashes: list[Exception] = []

    def __enter__(self) -> Self:
        self._closing.clear()
        self._listener = Listener(self._port, self._handle)
        self._port = self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._listener.stop()
        if self._crashes:
            raise self._crashes[0]

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self._port}{self._dialect.path}"

    @property
    def usd(self) -> float:
        """All that has been billed, lost replies included."""
        return math.fsum(exchange.usd for exchange in self.log)

    @property
    def input_usd(self) -> float:
        """The part of `usd` that is for input: uncached, read and written."""
        return math.fsum(exchange.input_usd for exchange in self.log)

    def _handle(self, route: str, headers: Mapping[str, str], raw: bytes) -> Reply:
        exchange = Exchange(
            headers.get("x-client-request-id"), hashlib.sha256(raw).hexdigest(), len(raw), self._clock()
        )
        try:
            reply = self._respond(route, headers, raw, exchange)
        except Rejection as rejection:
            reply = self._reject(rejection, exchange)
        except Exception as crash:
            self._crashes.append(crash)
            message = f"The test server crashed: {crash!r}"
            reply = self._reject(Rejection(message, status=500, type="server_error"), exchange)
        exchange.status = reply.status
        self.log.append(exchange)

        common = {"x-test-server": "1", "x-request-id": new_id("req")}
        if not self._dialect.local:
            common |= self._limits.headers(exchange.received_s)
        if exchange.usage:
            self._closing.wait(self._stall_s if exchange.fault == "stall" else self._delay_s)
        exchange.answered_s = self._clock()
        return replace(reply, headers={**common, **reply.headers})

    def _respond(self, route: str, headers: Mapping[str, str], raw: bytes, exchange: Exchange) -> Reply:
        if route != f"POST {self._dialect.path}/responses":
            raise Rejection(f"Invalid URL ({route})", status=404)
        key = self._authenticate(headers)
        request = Request(_parse(raw), headers)
        if self._keep_bodies:
            exchange.body = request.body
        return self._endpoint.respond(request, key, self._next_fault(request), exchange)

    def _authenticate(self, headers: Mapping[str, str]) -> str:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        key = key if scheme == "Bearer" else ""
        if self._dialect.name == "azure":
            key = headers.get("api-key", key)
        if self.api_key is None or key == self.api_key:
            return key
        if not key:
            raise Rejection("Missing bearer authentication in header.", status=401)
        raise Rejection("Incorrect API key provided.", None, "invalid_api_key", 401)

    def _reject(self, rejection: Rejection, exchange: Exchange) -> Reply:
        exchange.error = rejection.message
        content = json.dumps(self._dialect.error_body(rejection)).encode()
        return Reply(rejection.status, content, headers=rejection.headers)


def _parse(raw: bytes) -> Json:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    if len(raw) > MAX_BODY_BYTES:
        raise Rejection("The request is larger than 512 MB.")
    try:
        body = json.loads(raw, parse_constant=refuse)
    except ValueError as error:
        raise Rejection(f"We could not parse the JSON body of your request: {error}") from error
    if not isinstance(body, dict):
        raise Rejection("The body of the request must be a JSON object.")
    return body
