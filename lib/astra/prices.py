"""Dollars from tokens."""

from collections.abc import Mapping
from dataclasses import dataclass

from lib.core.errors import UsageError

TIERS = ("default", "flex", "priority")
PRICE_NAMES = ("input", "output", "cached_input", "cache_write")
# Other names that servers echo for those.
TIER_ALIASES = dict.fromkeys(("auto", "scale", "standard", "on_demand"), "default") | {"fast": "priority"}
# genai-prices charges the standard rate for a tier that it does not know; the dearest reported is this.
UNKNOWN_TIER_FACTOR = 6


@dataclass(frozen=True)
class Usage:
    input_tokens: int  # includes the two kinds of cached tokens
    output_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class Prices:
    """From genai-prices, or from the user in dollars per million tokens."""

    model: str
    per_million: Mapping[str, float] | None = None

    @classmethod
    def find(cls, model: str, given: Mapping[str, float] | None, *, free_if_unknown: bool) -> "Prices":
        if given is not None:
            rates = {"cached_input": given["input"], "cache_write": given["input"], **given}
            return cls(model, rates)
        listed = cls(model.rsplit("/", 1)[-1])  # gateways put the vendor first
        try:
            listed.usd(Usage(1, 1))
        except LookupError:
            if free_if_unknown:
                return cls(model, dict.fromkeys(PRICE_NAMES, 0.0))
            raise UsageError(
                f"No price is known for the model {model!r}, so max_usd could not hold. "
                "Check its name, or give price={'input': ..., 'output': ...} in dollars per million tokens."
            ) from None
        return listed

    def usd(self, usage: Usage, tier: str = "default") -> float:
        if rates := self.per_million:
            plain = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
            counts = (plain, usage.output_tokens, usage.cached_tokens, usage.cache_write_tokens)
            return sum(count * rates[name] for name, count in zip(PRICE_NAMES, counts, strict=True)) / 1e6
        import genai_prices

        counted = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
        )
        tier = TIER_ALIASES.get(tier, tier)
        known = tier in TIERS
        context = {"service_tier": tier if known else "default"}
        price = genai_prices.calc_price(counted, self.model, price_context=context).total_price
        return float(price) * (1 if known else UNKNOWN_TIER_FACTOR)

    def billed_usd(self, usage: Usage, echoed_tier: str | None, asked_tier: str) -> float:
        """A server that does not say which tier it served is believed about no discount."""
        tiers = {echoed_tier} if echoed_tier else {asked_tier, "default"}
        return max(self.usd(usage, tier) for tier in tiers)

    def worst_usd(self, input_tokens: int, output_tokens: int, tiers: set[str]) -> float:
        """The dearest that a request can be: no cache hit, and any of `tiers` or the standard one."""
        return max(
            self.usd(Usage(input_tokens, output_tokens, cache_write_tokens=written), tier)
            for tier in tiers | {"default"}
            for written in (0, input_tokens)
        )
