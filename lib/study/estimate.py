"""What a study will cost, in dollars and hours, before anything is sent."""

import io
import json
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from PIL import Image

from lib.astra import wire
from lib.astra.conversation import LEAN_CONTEXT_TOKENS
from lib.astra.endpoint import Endpoint
from lib.astra.prices import Usage
from lib.core.errors import UsageError
from lib.core.tokens import image_tokens, text_tokens
from lib.core.wording import scene_text
from lib.episode.setup import Setup
from lib.episode.tools import longest_steps
from lib.record.folder import RunFolder
from lib.record.rows import TEST_SERVER, Row, read_row
from lib.study.design import Design, read_design
from lib.study.preview import first_packet
from lib.study.typed import whole

# Output tokens a decision in the paper's RoboDojo records.
PAPER_OUTPUT_TOKENS = {"direct": 270, "hybrid": 346}
ASSUMED_SECONDS_A_REQUEST = 20.0
ENTRY_TOKENS_A_MINUTE = 1_000_000
DIGEST_TOKENS = 900
MAX_INPUT_TOKENS = 922_000
DEFAULT_IN_FLIGHT = 50


@dataclass(frozen=True)
class Forecast:
    """One episode."""

    decisions: float
    requests: float
    input_tokens: float
    usd: float
    seconds: float


@dataclass(frozen=True)
class Estimate:
    episodes: int  # those that the model has yet to finish
    decisions: int
    usd: float
    hours: float
    max_usd: float
    basis: str

    def __repr__(self) -> str:
        if not self.episodes:
            return "Nothing to pay for: no episode is left for a model."
        text = (
            f"About ${self.usd:,.2f} and {self.hours:.1f} h for {self.episodes:,} episodes "
            f"({self.decisions:,} decisions); max_usd is ${self.max_usd:,.2f}. Basis: {self.basis}."
        )
        short = " The cap will not cover it all: whole cases run, in turn over the tasks, while it lasts."
        return text + short if self.usd > self.max_usd else text


class Forecaster:
    """From the size of the first packet and the cache's rules, until finished episodes know better."""

    def __init__(self, design: Design, endpoint: Endpoint) -> None:
        self._design, self._endpoint = design, endpoint
        self._seen: dict[str, list[Row]] = defaultdict(list)
        self._forecasts: dict[tuple[str, str], Forecast] = {}
        self._sizes = {each: self._measure(each) for each in design.conditions if each != "policy"}
        if design.given.pilot:
            self.learn([read_row(journal) for journal in RunFolder(design.given.pilot).journals()])
            if not self._seen:
                raise UsageError(
                    f"The pilot {design.given.pilot} has no finished {design.suite.name} episode of a model."
                )

    def learn(self, rows: list[Row]) -> None:
        for row in rows:
            finished = (
                row["success"] is not None and row["requests"] and row["decisions"] and row["comparable"]
            )
            if finished and row["suite"] == self._design.suite.name:
                self._seen[row["condition"]].append(row)
                self._forecasts.clear()

    def forecast(self, setup: Setup) -> Forecast:
        if setup.condition == "policy":
            return Forecast(0, 0, 0, 0, 0)
        if (key := (setup.task.name, setup.condition)) not in self._forecasts:
            self._forecasts[key] = (
                self._from_rows(setup) if self._seen.get(setup.condition) else self._from_limits(setup)
            )
        return self._forecasts[key]

    @property
    def reservation_usd(self) -> float:
        endpoint = self._endpoint
        return endpoint.prices.worst_usd(
            LEAN_CONTEXT_TOKENS, endpoint.max_output_tokens, {endpoint.service_tier}
        )

    def estimate(self, setups: list[Setup]) -> Estimate:
        paid = [self.forecast(each) for each in setups if each.condition != "policy"]
        slots = max(
            1, min(in_flight(self._design) or 1, int(self._design.max_usd / max(self.reservation_usd, 1e-9)))
        )
        cap = self._endpoint.max_output_tokens
        limited_s = (
            60 * sum(max(each.input_tokens, each.requests * cap) for each in paid) / ENTRY_TOKENS_A_MINUTE
        )
        waits_s = [each.seconds for each in paid]
        seconds = max(
            max(waits_s, default=0), sum(waits_s) / slots, limited_s * self._endpoint.server.is_openai
        )
        decisions, usd = round(sum(each.decisions for each in paid)), sum(each.usd for each in paid)
        return Estimate(len(paid), decisions, usd, seconds / 3600, self._design.max_usd, self._basis())

    def _basis(self) -> str:
        rows = [row for rows in self._seen.values() for row in rows]
        assumed = (
            "every episode runs to its limit, with the paper's output tokens a decision, no aids, "
            f"and an assumed {ASSUMED_SECONDS_A_REQUEST:g} s a request (give `pilot` to do better)"
        )
        if not rows:
            return assumed
        source = "the test server" if any(row["model"] == TEST_SERVER for row in rows) else rows[0]["model"]
        unseen = [each for each in self._sizes if not self._seen.get(each)]
        return f"{len(rows)} finished episodes of {source}" + "".join(
            f"; for {each}, {assumed}" for each in unseen
        )

    def _from_limits(self, setup: Setup) -> Forecast:
        longest = setup.review.max_accept_steps if setup.review else longest_steps(setup.interface)
        # The paper's Hybrid segments averaged 11 steps of a possible 15.
        steps_a_decision = 0.75 * longest if setup.review else longest
        decisions = min(setup.max_decisions, math.ceil(setup.task.horizon_steps / steps_a_decision))
        return self._simulate(setup.condition, decisions, decisions, PAPER_OUTPUT_TOKENS[setup.condition])

    def _from_rows(self, setup: Setup) -> Forecast:
        rows, endpoint = self._seen[setup.condition], self._endpoint

        def total(name: str) -> float:
            return float(sum(row[name] for row in rows))

        # One episode of a task says little, so the mean of all tasks counts as one more.
        own = [row["decisions"] for row in rows if row["task"] == setup.task.name]
        decisions = min(setup.max_decisions, fmean([*own, total("decisions") / len(rows)]))
        share = decisions / total("decisions")
        requests, seconds = share * total("requests"), share * total("inference_s")
        if all(row["context"] == endpoint.context for row in rows):
            names = ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens")
            typical = Usage(*(int(total(name) / total("requests")) for name in names))
            usd = requests * endpoint.prices.usd(typical, endpoint.service_tier)
            return Forecast(decisions, requests, share * total("input_tokens"), usd, seconds)
        output_tokens = round(total("output_tokens") / total("decisions"))
        return replace(
            self._simulate(setup.condition, round(decisions), requests, output_tokens), seconds=seconds
        )

    def _simulate(self, condition: str, decisions: int, requests: float, output_tokens: int) -> Forecast:
        endpoint = self._endpoint
        opening, packet, images = self._sizes[condition]
        limit = LEAN_CONTEXT_TOKENS if endpoint.context == "lean" else MAX_INPUT_TOKENS
        cached, size, input_tokens, usd = 0, opening + packet, 0, 0.0
        for _ in range(decisions):
            usd += endpoint.prices.usd(
                Usage(size, output_tokens, cached, size - cached), endpoint.service_tier
            )
            input_tokens += size
            cached, size = size, size + output_tokens + packet
            if size - packet > limit:
                cached, size = opening, opening + DIGEST_TOKENS + images + packet
        return Forecast(decisions, requests, input_tokens, usd, requests * ASSUMED_SECONDS_A_REQUEST)

    def _measure(self, condition: str) -> tuple[int, int, int]:
        """Tokens of the opening, of a whole packet, and of its images alone."""
        packet = first_packet(self._design, condition)
        tools = json.dumps(
            wire.options(self._endpoint, packet.briefing.tools, packet.allowed, 0, "")["tools"],
            separators=(",", ":"),
        )
        opening = text_tokens(packet.briefing.rules + packet.briefing.task + tools)
        images = sum(image_tokens(*Image.open(io.BytesIO(image)).size) for image in packet.images.values())
        return opening, text_tokens(scene_text(packet)) + images + 20, images


def in_flight(design: Design) -> int | None:
    """How many episodes run at once, over all workers; None for one a process."""
    if design.given.in_flight is not None:
        return whole("in_flight", design.given.in_flight, 1, 1000)
    return DEFAULT_IN_FLIGHT if design.endpoint else None


def estimate(**keywords: Any) -> Estimate:
    """What `lib.run` would cost with these keywords and operator="model". It is free and needs no key."""
    design = read_design({"operator": "model"} | keywords)
    if not design.endpoint:
        return Estimate(0, 0, 0.0, 0.0, design.max_usd, "no model is asked")
    forecaster, left, done = Forecaster(design, design.endpoint), [], []
    for setup in (each for case in design.cases() for each in case):
        journal = design.folder.journal(setup.task.name, setup.seed, setup.condition)
        if journal.path.exists() and (last := journal.last())["event"] == "end":
            done.append(last["row"])
        else:
            left.append(setup)
    forecaster.learn(done)
    return forecaster.estimate(left)
