"""What a study will cost, in dollars and hours, before anything is sent."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack

from lib.astra.endpoint import OPENAI
from lib.astra.ledger import Ledger
from lib.record.events import Row
from lib.record.folder import RunFolder, run_folders
from lib.record.rows import committed_usd, read_row
from lib.study.cells import Vary, read_sweep
from lib.study.config import RunConfig, read_config, shows_keywords
from lib.study.design import Design
from lib.study.forecast import Forecast
from lib.study.planning import Case, Study
from lib.study.validation import read_design

ENTRY_TOKENS_A_MINUTE = 1_000_000
_CLAUSE_END = re.compile(r"; (?![^()]*\))")  # a semicolon outside brackets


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
def estimate(vary: Vary | None = None, **keywords: Unpack[RunConfig]) -> Estimate:
    """Estimate what `lib.run` would cost with these keywords and operator="model". It needs no key.

    Args:
        vary: As for `lib.sweep`, to estimate that sweep.

    Returns:
        The estimate, which says what it assumes when it is printed. `usd` is a cautious cost in US dollars of
        what is left to run, `likely_usd` is the likely cost, and `hours` is the time. `spent_usd` already
        counts against the folder's cap, and `enough_usd` is the `max_usd` that would cover everything.
    """
    asked = {"operator": "model", **keywords}
    if vary is None:
        study = Study.of_one(read_design(asked))
    else:
        with TemporaryDirectory() as nothing_spent:
            study = read_sweep(vary, asked | {"out": read_config(asked)["out"] or nothing_spent})
    if not study.forecasters:
        return Estimate(max_usd=study.given["max_usd"], basis="no model is asked")
    return estimate_cost(study, study.cases())


def spent_usd(out: str | Path | Iterable[str | Path]) -> float:
    """Add up what runs have spent, including reflections and the worst case of unanswered requests.

    Args:
        out: The folder of a run, a sweep or a schedule, or a list of these.

    Returns:
        The total in US dollars that counts against their `max_usd`.
    """
    paths = [RunFolder(each).path for each in ([out] if isinstance(out, str | Path) else out)]
    paths += [attempt.path for path in paths for attempt in run_folders(path)]
    return sum(Ledger(path, 0).committed_usd() for path in set(paths))


def estimate_cost(study: Study, cases: list[Case]) -> Estimate:
    """Estimate the cost of those episodes of `cases` that have not ended, calibrated on those that have."""
    spent_usd, rows = study.ledger.spent(), dict[Path, Row]()  # the ledger includes deleted episodes
    for folder in run_folders(study.folder.path) or [study.folder]:
        journals = folder.journals() if (folder.path / "episodes").exists() else []
        rows |= {journal.path: read_row(journal) for journal in journals}
        spent_usd |= {journal.plan().id: committed_usd(rows[journal.path]) for journal in journals}
        for design, forecaster in study.forecasters.items():
            if design.folder.path == folder.path:
                forecaster.learn([rows[journal.path] for journal in journals])

    decisions = usd = reservation_usd = likely_usd = likely_requests = 0.0
    likely: dict[tuple[Design, str, str], Forecast] = {}
    limited_tokens, waits_s = defaultdict[str, float](float), []
    for planned in (each for case in cases for each in case if each.design.endpoint):
        setup, row, forecaster = (
            planned.setup,
            rows.get(planned.journal.path),
            study.forecasters[planned.design],
        )
        if setup.condition == "policy" or (row and planned.journal.has_ended()):
            continue
        whole, endpoint = forecaster.forecast(setup), forecaster.endpoint
        if (key := (planned.design, setup.task.name, setup.condition)) not in likely:
            likely[key] = forecaster.likely(setup)
        done = row["decisions"] if row else 0
        share, likely_share = (
            max(1, each.decisions - done) / each.decisions for each in (whole, likely[key])
        )
        likely_usd += likely_share * likely[key].usd
        likely_requests += likely_share * likely[key].requests
        decisions += share * whole.decisions
        usd += share * whole.usd
        if endpoint.server.vendor == OPENAI:
            # Against a model's rate limit, a request counts as the larger of its input and its output cap.
            tokens = max(whole.input_tokens, whole.requests * endpoint.max_output_tokens)
            limited_tokens[endpoint.model] += share * tokens
        reservation_usd = max(reservation_usd, forecaster.reservation_usd(setup))
        waits_s.append(share * whole.seconds)

    slots, max_usd = study.in_flight or 1, study.given["max_usd"]
    if reservation_usd:
        slots = max(1, min(slots, int((max_usd - sum(spent_usd.values())) / reservation_usd)))
    limited_s = 60 * max(limited_tokens.values(), default=0) / ENTRY_TOKENS_A_MINUTE
    has_several_suites = len({design.suite.name for design in study.designs}) > 1
    return Estimate(
        episodes=len(waits_s),
        decisions=round(decisions),
        usd=usd,
        likely_usd=likely_usd,
        likely_requests=round(likely_requests),
        hours=max([*waits_s, sum(waits_s) / slots, limited_s]) / 3600,
        spent_usd=sum(spent_usd.values()),
        reservation_usd=reservation_usd,
        max_usd=max_usd,
        basis=_merged(each.basis() for each in study.forecasters.values()),
        likely_basis=_merged(
            f"for {design.suite.name}, " * has_several_suites + basis
            for design, each in study.forecasters.items()
            if (basis := each.likely_basis())
        ),
    )


def _merged(bases: Iterable[str]) -> str:
    """Join what the forecasts of a sweep's cells rest on, saying each thing once."""
    distinct = list(dict.fromkeys(filter(None, bases)))
    if len(distinct) == 1:
        return distinct[0]
    clauses = dict.fromkeys(clause for basis in distinct for clause in _CLAUSE_END.split(basis))
    return f"depending on the cell, {'; '.join(clauses)}" if clauses else ""
