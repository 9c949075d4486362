"""A report's answer in sentences: who leads, by how much, how surely and at what cost."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from lib import metrics
from lib.metrics.comparisons import ranking
from lib.metrics.display import format_value, p_in_words
from lib.metrics.episodes import by_case, numbers, prepare
from lib.metrics.sample_size import USUAL_DISAGREEMENT
from lib.metrics.statistics import LEVEL

LEAST_PLANNED_LEAD = 0.1  # a smaller one takes thousands of cases


def findings(table: pd.DataFrame, pairs: pd.DataFrame, drops: pd.DataFrame | None) -> list[str]:
    """Return a paragraph for each suite.

    `pairs` is from `metrics.paired` or `against_best`, and `drops` from `metrics.drops`. They are the tables
    that the report shows, so that its sentences and its tables agree.
    """
    keys = ["suite", "configuration"]
    usd = metrics.cost(table).query("per == 'episode'")[[*keys, "usd"]]
    rows = prepare(table)
    estimates = numbers(rows, ["estimated_usd"]).groupby([rows[key] for key in keys]).mean().reset_index()
    ranked = ranking(by_case(rows)).merge(usd, on=keys).merge(estimates, on=keys)
    ranked = ranked.merge(metrics.success(table)[[*keys, "low", "high"]], on=keys)
    paragraphs = []
    for suite, part in ranked.groupby("suite"):
        sentences = [*_of_the_best(part, pairs[pairs["suite"] == suite], pairs.attrs["comparisons"])]
        if drops is not None and (own := drops[drops["suite"] == suite])["p"].count():
            sentences.append(_of_drops(own))
        paragraphs.append(f"{suite}: " * bool(suite) + " ".join(sentences))
    return paragraphs or ["Nothing is established, since no independent episode has an outcome."]


def _of_the_best(ranked: pd.DataFrame, pairs: pd.DataFrame, comparisons: int) -> Iterator[str]:
    best, *others = ranked.itertuples()
    rate = f"{best.rate:.1%} over {_cases(best.cases['scored'].sum())}"
    rate += f" (95% interval {best.low:.1%} to {best.high:.1%})"
    if not others:
        yield f"{best.configuration} has a success rate of {rate}."
    elif tied := sum(math.isclose(each.rate, best.rate) for each in others):
        named = others[0].configuration if tied == 1 else f"{tied} others"
        yield f"{best.configuration} shares the highest success rate with {named}: {rate}."
    else:
        yield f"{best.configuration} has the highest success rate: {rate}."
    leads = _leads_of(best.configuration, pairs)
    rival = next((each for each in others if each.configuration in leads.index), None)
    if rival is None:
        if others:
            yield "No lead is established, since no other configuration scored the same cases."
        if _episode_usd(best) > 0:
            yield f"An episode costs {_price(best)}."
        return
    lead = next(leads.loc[[rival.configuration]].itertuples())
    is_shown = (leads["p"] < LEVEL) & (leads["difference"] > 0)
    verdict = "its lead is established" if is_shown[rival.configuration] else "no lead is established"
    yield (
        f"Against the next best, {rival.configuration}, {verdict}: the difference is "
        f"{_in_points(lead.difference, lead.difference_low, lead.difference_high, lead.p, lead.pairs)}."
    )
    if is_shown[rival.configuration] and lead.difference_min <= 0:
        yield "The episodes that were not scored could still undo that lead."
    if len(leads) > 1:
        yield f"It has an established lead over {is_shown.sum() or 'none'} of the {len(leads)} others."
    if _episode_usd(best) > 0 or _episode_usd(rival) > 0:
        yield f"An episode costs {_price(best)} with it, and {_price(rival)} with the next best."
    if lead.p >= LEVEL:
        yield _what_it_takes(lead, _episode_usd(best) + _episode_usd(rival), comparisons)


def _leads_of(name: str, pairs: pd.DataFrame) -> pd.DataFrame:
    """Return a configuration's tested comparisons, each turned so that it is A, by the other side's name."""
    turned = pairs.assign(
        a=pairs["b"],
        b=pairs["a"],
        difference=0 - pairs["difference"],
        difference_low=-pairs["difference_high"],
        difference_high=-pairs["difference_low"],
        difference_min=-pairs["difference_max"],
    )
    both_ways = pd.concat([pairs, turned])
    return both_ways[both_ways["a"] == name].dropna(subset="p").set_index("b")


def _what_it_takes(lead: Any, usd_a_pair: float, comparisons: int) -> str:
    points = round(min(max(lead.difference, LEAST_PLANNED_LEAD), 0.9), 2)
    # With few pairs, the share on which the two sides disagree is too uncertain to plan by.
    disagreement = (lead.only_a + lead.only_b) / lead.pairs if lead.pairs >= 20 else USUAL_DISAGREEMENT
    needed = metrics.plan(points, disagreement=max(disagreement, points), comparisons=comparisons)["cases"][0]
    text = f"To detect a true lead of {100 * points:.0f} points four times in five takes {_cases(needed)}"
    if (more := needed - lead.pairs) <= 0:
        return f"{text}, and there are that many."
    price = f", at about {_usd(more * usd_a_pair)} for one episode of each side" * bool(usd_a_pair > 0)
    return f"{text}. That is {more:,} more{price}."


def _of_drops(drops: pd.DataFrame) -> str:
    shown, tests = drops[drops["p"] < LEVEL], drops["p"].count()
    text = f"Of {tests} changes of one keyword, {len(shown) or 'none'} made an established difference."
    if shown.empty:
        return text
    row: Any = next(shown.loc[[shown["drop"].abs().idxmax()]].itertuples())
    change = _in_points(-row.drop, -row.drop_high, -row.drop_low, row.p, row.pairs)
    return f"{text} The largest is {row.axis} {row.level}, which changes {row.configuration} by {change}."


def _in_points(value: float, low: float, high: float, p: float, cases: int) -> str:
    ends = f"{format_value('difference_low', low)} to {format_value('difference_high', high)}"
    points = format_value("difference", value)
    return f"{points} points on {_cases(cases)} (95% interval {ends}, {p_in_words(p)})"


def _cases(count: int) -> str:
    return f"{count:,} case{'s' * (int(count) != 1)}"


def _episode_usd(configuration: Any) -> float:
    """Return what an episode cost. For an agent, it is what its calls would cost through an API."""
    return float(configuration.estimated_usd if math.isnan(configuration.usd) else configuration.usd)


def _price(configuration: Any) -> str:
    if math.isnan(usd := _episode_usd(configuration)):
        return "an unknown amount"
    return "an estimated " * math.isnan(configuration.usd) + _usd(usd)


def _usd(usd: float) -> str:
    return format_value("usd", usd)
