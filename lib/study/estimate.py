"""What a study will cost, in dollars and hours, before anything is sent."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from lib.astra.endpoint import OPENAI
from lib.astra.ledger import Ledger
from lib.record.folder import RunFolder, run_folders
from lib.record.rows import committed_usd, read_row
from lib.study.config import RunConfig, shows_keywords
from lib.study.design import Design, read_design
from lib.study.forecast import Forecast, Forecaster
from lib.study.planning import in_flight

ENTRY_TOKENS_A_MINUTE = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """The episodes, decisions, dollars and hours that a study still needs.

    `usd` is a cautious figure, used to decide whether `max_usd` covers starting another case. Until some
    episodes have finished, it assumes that each runs to its time limit.
    `likely_usd` and `likely_requests` are for episodes as long as those that have been played.
    `spent_usd` is what already counts against the run folder's cap, and `basis` says what is assumed.
    """

    episodes: int = 0
    decisions: int = 0
    usd: float = 0.0
    likely_usd: float = 0.0
    likely_requests: int = 0
    hours: float = 0.0
    spent_usd: float = 0.0
    reservation_usd: float = 0.0  # what must be free under the cap for the last request to be sent
    max_usd: float
    basis: str
    likely_basis: str = ""

    @property
    def enough_usd(self) -> float:
        """The max_usd that would cover the whole study."""
        return self.spent_usd + self.usd + self.reservation_usd

    def __repr__(self) -> str:
        if not self.episodes:
            return "Nothing to pay for: no episode is left for a model."
        spent = f", of which ${self.spent_usd:,.2f} is spent" if self.spent_usd else ""
        text = (
            f"About ${self.usd:,.2f} and {self.hours:.1f} h for {self.episodes:,} episodes "
            f"({self.decisions:,} decisions); max_usd is ${self.max_usd:,.2f}{spent}. Basis: {self.basis}."
        )
        if self.likely_basis:
            text = (
                f"Likely ${self.likely_usd:,.2f} for {self.likely_requests:,} requests. Basis: "
                f"{self.likely_basis}.\nAt worst a{text.removeprefix('A')}"
            )
        short = (
            f" All of it needs a cap of about ${self.enough_usd:,.2f}: "
            "whole cases run, in turn over the tasks, while this one lasts."
        )
        return text + short if self.enough_usd > self.max_usd else text


@shows_keywords
def estimate(**keywords: Unpack[RunConfig]) -> Estimate:
    """Estimate what `lib.run` would cost with these keywords and operator="model". It needs no key.

    Returns:
        The estimated cost in US dollars, and what the estimate is based on.
    """
    design = read_design({"operator": "model", **keywords})
    if not design.endpoint:
        return Estimate(max_usd=design.max_usd, basis="no model is asked")
    return estimate_cost(design, Forecaster(design, design.endpoint))


def spent_usd(out: str | Path | Iterable[str | Path]) -> float:
    """Add up what runs have spent, including reflections and the worst case of unanswered requests.

    Args:
        out: A run folder or a schedule's folder, or a list of these.

    Returns:
        The total in US dollars that counts against their `max_usd`.
    """
    paths = [RunFolder(each).path for each in ([out] if isinstance(out, str | Path) else out)]
    paths += [attempt.path for path in paths for attempt in run_folders(path)]
    return sum(Ledger(path, 0).committed_usd() for path in set(paths))


def estimate_cost(design: Design, forecaster: Forecaster) -> Estimate:
    """Estimate the cost of a study's remaining episodes, calibrated on those already in its folder."""
    folder, endpoint = design.folder, forecaster.endpoint
    journals = folder.journals() if (folder.path / "episodes").exists() else []
    rows = {journal.name: read_row(journal) for journal in journals}
    ended = {journal.name for journal in journals if journal.has_ended()}
    forecaster.learn(list(rows.values()))
    spent_usd = Ledger(folder.path, design.max_usd).spent()  # this includes deleted episodes
    spent_usd |= {journal.plan().id: committed_usd(rows[journal.name]) for journal in journals}

    decisions = usd = limited_tokens = reservation_usd = 0.0
    likely_usd = likely_requests = 0.0
    likely: dict[tuple[str, str], Forecast] = {}
    waits_s = []
    for setup in (each for case in design.cases() for each in case if each.condition != "policy"):
        if (
            name := folder.journal(setup.task.name, setup.seed, setup.condition, "", setup.repeat).name
        ) in ended:
            continue
        whole = forecaster.forecast(setup)
        if (key := (setup.task.name, setup.condition)) not in likely:
            likely[key] = forecaster.likely(setup)
        done = rows[name]["decisions"] if name in rows else 0
        share, likely_share = (
            max(1, each.decisions - done) / each.decisions for each in (whole, likely[key])
        )
        likely_usd += likely_share * likely[key].usd
        likely_requests += likely_share * likely[key].requests
        decisions += share * whole.decisions
        usd += share * whole.usd
        # Against a rate limit, a request counts as the larger of its input and its output cap.
        limited_tokens += share * max(whole.input_tokens, whole.requests * endpoint.max_output_tokens)
        reservation_usd = max(reservation_usd, forecaster.reservation_usd(setup))
        waits_s.append(share * whole.seconds)

    slots = in_flight(design) or 1
    if reservation_usd:
        slots = max(1, min(slots, int((design.max_usd - sum(spent_usd.values())) / reservation_usd)))
    limited_s = 60 * limited_tokens / ENTRY_TOKENS_A_MINUTE if endpoint.server.vendor == OPENAI else 0
    return Estimate(
        episodes=len(waits_s),
        decisions=round(decisions),
        usd=usd,
        likely_usd=likely_usd,
        likely_requests=round(likely_requests),
        hours=max([*waits_s, sum(waits_s) / slots, limited_s]) / 3600,
        spent_usd=sum(spent_usd.values()),
        reservation_usd=reservation_usd,
        max_usd=design.max_usd,
        basis=forecaster.basis(),
        likely_basis=forecaster.likely_basis(),
    )
