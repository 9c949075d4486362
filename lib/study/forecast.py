"""Predict one episode's cost from its first request and the cache rules, corrected by finished episodes."""

import io
import json
import math
from collections import defaultdict
from dataclasses import astuple, dataclass, replace
from functools import lru_cache, partial
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from PIL import Image

from lib.astra.conversation import lean_limit
from lib.astra.endpoint import Endpoint
from lib.astra.prices import Usage
from lib.core.errors import UsageError
from lib.core.model_keywords import MODEL_COLUMNS
from lib.core.packet import scene_text
from lib.core.tokens import image_tokens, text_tokens
from lib.episode.ablations import Ablations, recorded_ablations
from lib.episode.setup import Setup
from lib.episode.tools import longest_steps, tables
from lib.record.events import Row
from lib.record.folder import journals_in
from lib.record.rows import TEST_SERVER, is_human, read_row
from lib.study.design import Design
from lib.study.played import Played, find_played
from lib.study.preview import first_packet

# Output tokens per decision in the paper's RoboDojo records.
PAPER_OUTPUT_TOKENS = {"direct": 270, "hybrid": 346}
# These two are assumptions, not measurements. They scale the output tokens, reasoning included.
OUTPUT_BY_EFFORT = {"low": 0.3, "medium": 0.5, "high": 0.75, "xhigh": 1.0, "max": 2.0}
OUTPUT_BY_MOVES = {"single": 1, "sequence": 2}
ASSUMED_SECONDS_A_REQUEST = 20.0
DIGEST_TOKENS = 900
MAX_INPUT_TOKENS = 922_000
USAGE_COLUMNS = ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens")


@dataclass(frozen=True)
class Forecast:
    """The predicted totals of one episode."""

    decisions: float
    requests: float
    input_tokens: float
    usd: float
    seconds: float
    largest_request_tokens: int


class _Sizes(NamedTuple):
    """The tokens in the parts of a request."""

    opening: int
    packet: int
    images: int  # included in `packet`
    has_history: bool


class _Observation(NamedTuple):
    """A finished episode, with its real cost and its simulated cost, both at this study's prices."""

    row: Row
    actual_usd: float
    simulated_usd: float


class Forecaster:
    """Predicts the cost and length of a study's episodes, and improves as episodes finish."""

    def __init__(self, design: Design, endpoint: Endpoint) -> None:
        self._design, self.endpoint = design, endpoint
        self._usd = lru_cache(10_000)(lambda usage: endpoint.prices.usd(usage, endpoint.service_tier))
        self._observations: dict[str, list[_Observation]] = defaultdict(list)
        self._forecasts: dict[tuple[str, str, bool], Forecast] = {}
        # The first request is the same whichever model is asked, so a sweep's cells share its measurement.
        settings = design.configuration().items()
        who_answers = ("operator_version", "label", *MODEL_COLUMNS)
        self._shapes_request = str([each for each in settings if each[0] not in who_answers])
        ablations = design.template.ablations
        self._sizes = {each: self._measure(each, ablations) for each in design.conditions if each != "policy"}
        if pilot := design.given["pilot"]:
            self.learn(_pilot_rows(pilot, endpoint))
            if not self.episodes_seen:
                raise UsageError(
                    f"The pilot {pilot} has no finished {design.suite.name} episode of a model "
                    f"in {' or '.join(design.conditions)} with moves={design.template.moves!r}."
                )

    @property
    def episodes_seen(self) -> int:
        return sum(map(len, self._observations.values()))

    def episodes_like(self, setup: Setup) -> int:
        return sum(each.row["task"] == setup.task.name for each in self._observations[setup.condition])

    def learn(self, rows: list[Row]) -> None:
        """Calibrate the predictions on the rows that are a model's finished episodes in this suite."""
        suite = self._design.suite
        for row in rows:
            is_finished = row["success"] is not None and row["comparable"] and row["decisions"]
            is_alike = row["suite"] == suite.name and row["condition"] in self._sizes and not is_human(row)
            is_alike &= (row.get("moves") or "single") == self._design.template.moves
            if is_finished and is_alike and row["input_tokens"] and row["task"] in suite.tasks:
                self._observations[row["condition"]].append(self._observe(row))
                self._forecasts.clear()

    def forecast(self, setup: Setup, *, longest: bool = False) -> Forecast:
        """Predict a whole episode. With `longest`, assume that it uses all the decisions it is allowed."""
        if setup.condition == "policy":
            return Forecast(0, 0, 0, 0, 0, 0)
        if (key := (setup.task.name, setup.condition, longest)) not in self._forecasts:
            decisions = setup.max_decisions if longest else self._expected_decisions(setup)
            self._forecasts[key] = self._forecast(setup.condition, max(1, round(decisions)))
        return self._forecasts[key]

    def likely(self, setup: Setup) -> Forecast:
        """Forecast an episode as long as those played before, unless a pilot says more.

        It is only for people to read. Cases are admitted under the cap by `forecast`, which is cautious.
        """
        whole = self.forecast(setup)
        if self._observations[setup.condition]:
            return self._forecast(setup.condition, round(whole.decisions), is_cautious=False)
        played = self._played(setup.condition) or Played(0, whole.decisions, whole.decisions, "")
        decisions = max(1, round(min(played.decisions, whole.decisions)))
        forecast = self._forecast(setup.condition, decisions, is_cautious=False)
        each = max(1, played.requests) / max(1, played.decisions)
        return replace(
            forecast, **{name: each * getattr(forecast, name) for name in ("requests", "input_tokens", "usd")}
        )

    def likely_basis(self) -> str:
        """Say what `likely` goes by, or return "" if it goes by nothing that `basis` does not say."""
        played = {each: self._played(each) for each in self._sizes if not self._observations[each]}
        parts = [
            f"in {condition}, {each or 'the horizon, as no episode has been played'}"
            for condition, each in played.items()
        ]
        if played and (factor := _effort_factor(self.endpoint.effort)) < 1:
            assumed = f"an assumed {factor:g} times the output tokens at effort {self.endpoint.effort}"
            return "; ".join([*parts, assumed])
        return "; ".join(parts) if any(played.values()) else ""

    def _played(self, condition: str) -> Played | None:
        return find_played(self._design.suite.name, self._design.template.moves, condition)

    def reservation_usd(self, setup: Setup) -> float:
        """The dollars that must be free under the cap before an episode's largest request can be sent."""
        if setup.condition == "policy":
            return 0.0
        endpoint, sizes = self.endpoint, self._sizes[setup.condition]
        # What the server has not counted yet is reserved at several times its likely size.
        input_tokens = self.forecast(setup).largest_request_tokens + 4 * (sizes.opening + sizes.packet)
        return endpoint.prices.worst_usd(input_tokens, endpoint.max_output_tokens, {endpoint.service_tier})

    def basis(self) -> str:
        """What the predictions rest on, in words."""
        models = {each.row["model"] for observations in self._observations.values() for each in observations}
        assumed = (
            "every episode runs to its horizon, with the paper's output tokens a decision, no aids, "
            f"and an assumed {ASSUMED_SECONDS_A_REQUEST:g} s a request (give `pilot` to do better)"
        )
        if (factor := OUTPUT_BY_MOVES[self._design.template.moves]) != 1:
            assumed += f"; a sequence is assumed to take {factor} times the output tokens of a single move"
        if (by_effort := _effort_factor(self.endpoint.effort)) > 1:
            assumed += f"; effort max is assumed to take {by_effort:g} times the output tokens"
        if any(tables(replace(self._design.template, condition=each).interface) for each in self._sizes):
            assumed += "; rows that a model types out, and does not calculate, cost several times as much"
        if not models:
            return assumed
        source = " and ".join(sorted(models)).replace(TEST_SERVER, "the test server")
        unseen = "".join(f"; for {each}, {assumed}" for each in self._sizes if not self._observations[each])
        return f"{self.episodes_seen} finished episodes of {source}{unseen}"

    def _expected_decisions(self, setup: Setup) -> float:
        """Predict an episode's number of decisions, from how much of their horizon finished ones used."""
        shares = defaultdict(list)
        for row in (each.row for each in self._observations[setup.condition]):
            share = row["decisions"] / _to_horizon(replace(setup, task=setup.suite.tasks[row["task"]]))
            # An episode that was cut short by a budget says nothing of when it would have ended.
            is_cut = row["end"] in ("out_of_decisions", "out_of_tokens") or row.get("fallback")
            shares[row["task"]].append(max(share, 1) if is_cut else share)
        overall = fmean([share for each in shares.values() for share in each] or [1])
        # One short episode says little, so the mean of all tasks counts as one more, if it is longer.
        own = shares[setup.task.name] or [overall]
        return min(setup.max_decisions, max(fmean(own), fmean([*own, overall])) * _to_horizon(setup))

    def _forecast(self, condition: str, decisions: int, is_cautious: bool = True) -> Forecast:
        output: float = PAPER_OUTPUT_TOKENS[condition] * OUTPUT_BY_MOVES[self._design.template.moves]
        requests, markup, seconds = 1.0, 1.0, ASSUMED_SECONDS_A_REQUEST
        factor = _effort_factor(self.endpoint.effort)
        if observations := self._observations[condition]:
            seen = sum(each.row["decisions"] for each in observations)
            output, requests, seconds = (
                sum(each.row[name] for each in observations) / seen
                for name in ("output_tokens", "requests", "inference_s")
            )
            factor /= fmean(_effort_factor(each.row["effort"]) for each in observations)
            if simulated_usd := sum(each.simulated_usd for each in observations):
                markup = sum(each.actual_usd for each in observations) / simulated_usd
        # The saving of a lower effort is only assumed, so the cap does not count on it.
        output_tokens = round(output * (max(1, factor) if is_cautious else factor))
        usages = _simulate(self._sizes[condition], self.endpoint.context, decisions, output_tokens)
        if limit := self._design.template.token_limit:  # the decision that passes it is the last
            used = accumulate(requests * each.input_tokens + each.output_tokens for each in usages)
            decisions = min(decisions, 1 + sum(tokens < limit for tokens in used))
            usages = usages[:decisions]
        return Forecast(
            decisions=decisions,
            requests=requests * decisions,
            input_tokens=requests * sum(each.input_tokens for each in usages),
            usd=markup * sum(map(self._usd, usages)),
            seconds=seconds * decisions,
            largest_request_tokens=max(each.input_tokens for each in usages),
        )

    def _observe(self, row: Row) -> _Observation:
        def usd(totals: list[int]) -> float:
            """Return the cost of these token totals, spread evenly over the episode's requests.

            Priced as one request, they would get the rate for a long context.
            """
            return float(row["requests"] * self._usd(Usage(*(each // row["requests"] for each in totals))))

        output_tokens = round(row["output_tokens"] / row["decisions"])
        # A pilot may have had other images or fields, so it is simulated with its own.
        ablations, suite = self._design.template.ablations, self._design.suite
        if any((row.get(name) or "") != value for name, value in ablations.columns().items()):
            ablations = recorded_ablations(row, suite)
        usages = _simulate(
            self._measure(row["condition"], ablations), row["context"], row["decisions"], output_tokens
        )
        simulated = [sum(counts) for counts in zip(*map(astuple, usages), strict=True)]
        return _Observation(row, usd([row[name] for name in USAGE_COLUMNS]), usd(simulated))

    def _measure(self, condition: str, ablations: Ablations) -> _Sizes:
        key = ("sizes", self._shapes_request, condition, ablations)
        return self._design.once(key, partial(self._measured, condition, ablations))

    def _measured(self, condition: str, ablations: Ablations) -> _Sizes:
        template = replace(self._design.template, ablations=ablations)
        packet = first_packet(replace(self._design, template=template), condition)
        tools = [
            {"name": tool.name, "description": tool.meaning, "parameters": tool.schema()}
            for tool in packet.briefing.tools
        ]
        opening = packet.briefing.rules + packet.briefing.task + json.dumps(tools, separators=(",", ":"))
        images = sum(image_tokens(*Image.open(io.BytesIO(image)).size) for image in packet.images.values())
        scene = text_tokens(scene_text(packet)) + images + 20
        return _Sizes(text_tokens(opening), scene, images, packet.briefing.has_history)


def _simulate(sizes: _Sizes, context: str, decisions: int, output_tokens: int) -> list[Usage]:
    """The tokens of each request of an episode that makes one request per decision."""
    opening, packet, images, has_history = sizes
    after_cut = opening + (DIGEST_TOKENS + images) * has_history + packet
    limit = lean_limit(after_cut + output_tokens) if context == "lean" else MAX_INPUT_TOKENS
    usages, cached, size = [], 0, opening + packet
    for _ in range(decisions):
        usages.append(Usage(size, output_tokens, cached, size - cached))
        is_cut = size + output_tokens > limit or not has_history
        cached, size = (opening, after_cut) if is_cut else (size, size + output_tokens + packet)
    return usages


def _pilot_rows(pilot: str | Path, endpoint: Endpoint) -> list[Row]:
    """Return a pilot's rows. Of a sweep, they are those of this model and effort if it has any."""
    rows = [read_row(journal) for journal in journals_in(pilot)]
    for column, wanted in (("model", endpoint.model), ("effort", endpoint.effort or "")):
        rows = [row for row in rows if row[column] == wanted and row["success"] is not None] or rows
    return rows


def _effort_factor(effort: str | None) -> float:
    return OUTPUT_BY_EFFORT.get(effort or "", 1.0)


def _to_horizon(setup: Setup) -> int:
    """How many decisions an episode makes if it runs until its horizon."""
    # The paper's Hybrid segments averaged 11 steps of a possible 15.
    own_steps = setup.interface.usual_steps or longest_steps(setup.interface)
    steps = 0.75 * setup.review.max_accept_steps if setup.review else own_steps
    return math.ceil(setup.task.horizon_steps / steps)
