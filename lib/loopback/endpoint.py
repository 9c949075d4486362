"""POST /responses: from a parsed request to its reply and its bill."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from lib.core.interface import Call
from lib.loopback import faults
from lib.loopback.cache import PromptCache
from lib.loopback.dialects import Dialect
from lib.loopback.exchange import Exchange, Json, Reply, Request
from lib.loopback.history import History
from lib.loopback.items import Reader
from lib.loopback.limits import RateLimits
from lib.loopback.output import spoken_items, with_reasoning
from lib.loopback.prices import bill
from lib.loopback.prompt import Prompt, assemble
from lib.loopback.seal import new_id
from lib.loopback.settings import Settings, read_settings

type Answer = Callable[[Request], Call | str]


@dataclass(frozen=True)
class _Generation:
    output: list[Json]
    tokens: int
    reasoning_tokens: int
    incomplete: str | None  # the reason


@dataclass
class Endpoint:
    answer: Answer
    dialect: Dialect
    limits: RateLimits
    output_tokens: int
    max_input_tokens: int
    variety: Random | None
    _cache: PromptCache = field(default_factory=PromptCache)

    def __post_init__(self) -> None:
        self._reader = Reader(self.dialect)
        self._history = History(self.dialect)

    def respond(self, request: Request, key: str, fault: str | None, exchange: Exchange) -> Reply:
        """Raise a Rejection, or reply and enter the bill. A fault never hides a flaw of the request."""
        self.limits.admit("requests", 1, exchange.received_s)
        settings = read_settings(request.body, self.dialect, key)
        items = self._history.resolve(self._reader.read_input(settings.body.input), settings)
        seen, removed = self._history.replay(items, settings)
        prompt = assemble(seen, settings, self.dialect, self.max_input_tokens)
        size = max(prompt.tokens, settings.body.max_output_tokens or 0)
        self.limits.admit("tokens", size, exchange.received_s)

        exchange.fault = fault
        if reply := faults.turn_away(fault, self.dialect):
            return reply
        response = self._envelope(settings, removed, fault)
        if fault in faults.FAILURES:
            return _json(response | {"status": "failed", "error": faults.FAILURES[fault]})

        made = self._generate(request, settings, fault)
        output = [self._reader.read(item, "output") for item in made.output]
        self._history.remember(response["id"], items, output, settings)
        exchange.usage = usage = self._usage(prompt, made, settings, exchange)
        if self.dialect.local:
            usage = {name: count for name, count in usage.items() if not name.endswith("_details")}
        else:
            exchange.input_usd, output_usd = bill(settings.model, response["service_tier"], usage)
            exchange.usd = exchange.input_usd + output_usd
        response |= {"output": made.output, "usage": usage}
        if made.incomplete:
            response |= {"status": "incomplete", "incomplete_details": {"reason": made.incomplete}}
        return faults.LOST.get(fault or "") or _json(response)

    def _envelope(self, settings: Settings, removed: list[Json], fault: str | None) -> Json:
        body, tier = settings.body, settings.tier
        if fault == "other_tier":
            tier = "priority" if tier == "default" else "default"
        response: Json = {
            "id": new_id("resp"),
            "object": "response",
            "created_at": int(time.time()),
            "model": body.model,
            "status": "completed",
            "error": None,
            "incomplete_details": None,
            "output": [],
            "usage": None,
            "tools": body.tools,
            "tool_choice": body.tool_choice,
            "parallel_tool_calls": settings.parallel,
        }
        if not self.dialect.local:
            response |= {"service_tier": tier, "input_transformations": removed}
        if self.variety and self.variety.random() < 0.3:
            response["future_field"] = {"added": "later"}
        return response

    def _generate(self, request: Request, settings: Settings, fault: str | None) -> _Generation:
        items = spoken_items(self.answer(request), fault, settings, self.variety)
        # Counted as they will be when they are replayed.
        spoken = sum(self._reader.read(item, "output").tokens for item in items)
        incomplete = faults.INCOMPLETE.get(fault or "")
        cap = settings.body.max_output_tokens
        skips_reasoning = not incomplete and self.variety is not None and self.variety.random() < 0.25
        tokens = spoken if skips_reasoning else max(spoken, self.output_tokens)
        if cap and tokens > cap:
            items, spoken, incomplete = [], 0, "max_output_tokens"
        if cap and incomplete == "max_output_tokens":
            tokens = cap
        if tokens > spoken:
            items = with_reasoning(items, tokens - spoken, settings, self.dialect)
        return _Generation(items, tokens, tokens - spoken, incomplete)

    def _usage(self, prompt: Prompt, made: _Generation, settings: Settings, exchange: Exchange) -> Json:
        options = settings.body.prompt_cache_options
        read = written = 0
        if not self.dialect.local:
            miss = exchange.fault == "cache_miss"
            read, written = self._cache.use(
                prompt.start, prompt.items, options.mode, options.ttl, exchange.received_s, miss
            )
        by_ttl = {"ttl_30m_tokens": 0, "ttl_12h_tokens": 0} | {f"ttl_{options.ttl}_tokens": written}
        return {
            "input_tokens": prompt.tokens,
            "input_tokens_details": {
                "cached_tokens": read,
                "cache_write_tokens": written,
                "cache_write_tokens_details": by_ttl,
            },
            "output_tokens": made.tokens,
            "output_tokens_details": {"reasoning_tokens": made.reasoning_tokens},
            "total_tokens": prompt.tokens + made.tokens,
        }


def _json(response: Json) -> Reply:
    return Reply(200, json.dumps(response).encode())
