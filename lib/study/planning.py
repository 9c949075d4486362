"""Work out which episodes a run or a sweep has, in which order they start, and how much has been spent."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from filelock import Timeout

from lib.astra.ledger import Ledger
from lib.astra.probe import ServerProbe
from lib.episode.setup import Setup
from lib.record.events import EndEvent, PlanEvent, Row
from lib.record.folder import RunFolder, run_folders
from lib.record.journal import Journal
from lib.record.rows import committed_usd, read_row
from lib.study.config import RunConfig
from lib.study.design import Design
from lib.study.forecast import Forecaster

DEFAULT_IN_FLIGHT = 50


@dataclass(frozen=True)
class Planned:
    """One episode of a study. Its journal need not exist yet."""

    design: Design
    setup: Setup
    identity: Row
    journal: Journal

    @cached_property
    def account(self) -> str:
        """The episode's name in the spending ledger."""
        return self.journal.plan().id


type Case = list[Planned]  # the episodes of one task, seed and repeat, in every condition and cell


@dataclass(frozen=True)
class Study:
    """What one call runs under one cap: a run's single design, or a design for each cell of a sweep."""

    given: RunConfig  # the keywords that all its designs share
    folder: RunFolder
    designs: tuple[Design, ...]

    @classmethod
    def of_one(cls, design: Design) -> "Study":
        return cls(design.given, design.folder, (design,))

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.folder.path, self.given["max_usd"])

    @property
    def acting_objects(self) -> list[object]:
        """The objects that choose actions in any of its designs, each once."""
        return list({id(each): each for design in self.designs for each in design.acting_objects}.values())

    @cached_property
    def forecasters(self) -> dict[Design, Forecaster]:
        """What predicts the cost of each design that asks a model. It is empty if nothing is paid for."""
        return {each: Forecaster(each, each.endpoint) for each in self.designs if each.endpoint}

    @property
    def in_flight(self) -> int | None:
        """How many episodes run at once over all workers, or None for one in each process."""
        return self.given["in_flight"] or (DEFAULT_IN_FLIGHT if self.forecasters else None)

    def cases(self) -> list[Case]:
        """Return the episodes, grouped by case, in the order in which they start. Nothing is written.

        An episode that several cells have in common, such as the policy alone under several models, is listed
        once. If any cell has recorded it, that journal is its journal.
        """
        recorded = {
            _key(journal.plan().identity): journal
            for cell in run_folders(self.folder.path)
            for journal in cell.original_journals()
        }
        cases, listed = defaultdict[tuple[int, int, str, str], Case](list), set()
        for design in self.designs:
            for setup in (each for case in design.cases() for each in case):
                identity = design.identity(setup)
                if setup.condition == "policy":  # a cell's own label names an operator, which it lacks
                    identity["label"] = self.given["label"]
                if (key := _key(identity)) not in listed:
                    listed.add(key)
                    journal = recorded.get(key) or design.folder.journal_of(identity)
                    case = (setup.repeat, setup.seed, design.suite.name, setup.task.name)
                    cases[case].append(Planned(design, setup, identity, journal))
        seed_places = {seed: place for place, seed in enumerate(dict.fromkeys(case[1] for case in cases))}
        return [cases[case] for case in sorted(cases, key=lambda case: (case[0], seed_places[case[1]]))]


def _key(identity: Row) -> frozenset[tuple[str, object]]:
    """Return what is equal for two episodes only if they are the same. An empty column is like none."""
    return frozenset((name, value) for name, value in identity.items() if value)


def reconcile(folder: RunFolder, ledger: Ledger) -> None:
    """Correct the spending ledger from the journals, in case a killed process left it out of date."""
    if folder.is_sweep():
        for cell in run_folders(folder.path):
            reconcile(cell, Ledger(cell.path, ledger.max_usd))
        return
    totals = {}
    for journal in folder.journals():
        if isinstance(journal.last(), PlanEvent | EndEvent):
            totals[journal.plan().id] = committed_usd(read_row(journal))
            continue
        # Skip a journal that a worker from an earlier run still holds. That worker settles its own cost.
        with suppress(Timeout), journal.writing(wait_s=0):
            totals[journal.plan().id] = committed_usd(read_row(journal))
    ledger.post(totals)
    ServerProbe(folder.path).start_afresh()
