"""The list prices, typed from the price page so that they check the client's price library."""

from dataclasses import dataclass
from datetime import date

from lib.loopback.exchange import Json

LONG_CONTEXT_TOKENS = 272_000


@dataclass(frozen=True)
class Model:
    """Rates in dollars a million tokens, and the multiple of them on each tier that the model has."""

    input: float
    read: float
    write: float
    output: float
    tiers: dict[str, float]
    guards_prefix: bool  # from GPT-6.2, reasoning is withheld after an edit or a change of end user


_ULTRAFAST_6_2 = 3 if date.today() <= date(2027, 2, 28) else 6
_LATER_TIERS = {"default": 1.0, "flex": 1.0, "priority": 2.0}  # no flex discount is published

MODELS = {
    "gpt-6-astra": Model(10, 1, 12.5, 50, {"default": 1, "flex": 0.5, "priority": 2, "ultrafast": 6}, False),
    "gpt-6.2-astra": Model(8, 0.4, 10, 40, _LATER_TIERS | {"ultrafast": _ULTRAFAST_6_2}, True),
    "gpt-6.3-astra": Model(8, 0.4, 10, 40, _LATER_TIERS, True),
}


def bill(model: Model, tier: str, usage: Json) -> tuple[float, float]:
    """Dollars for the input and for the output."""
    details = usage["input_tokens_details"]
    read, written = details["cached_tokens"], details["cache_write_tokens"]
    for_12h = details["cache_write_tokens_details"]["ttl_12h_tokens"]
    input_cost = (
        (usage["input_tokens"] - read - written) * model.input
        + read * model.read
        + (written - for_12h) * model.write
        + for_12h * 2.5 * model.input
    )
    output_cost = usage["output_tokens"] * model.output
    if usage["input_tokens"] > LONG_CONTEXT_TOKENS:
        input_cost, output_cost = 2 * input_cost, 1.5 * output_cost
    scale = model.tiers[tier] / 1e6
    return input_cost * scale, output_cost * scale
