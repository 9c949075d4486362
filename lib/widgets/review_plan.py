"""Open a Session for a person, on a new episode or on one that a run folder already holds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lib.core.errors import UsageError
from lib.core.policy import Policy
from lib.episode.setup import Setup
from lib.record.branches import branch
from lib.record.folder import RunFolder
from lib.record.journal import Journal
from lib.record.rows import HUMAN, is_human
from lib.replay.recorded import recorded_policy, recorded_setup
from lib.study.config import read_config
from lib.study.model_settings import read_endpoint
from lib.study.recording import check_setup, configure
from lib.study.validation import read_design
from lib.widgets.advice import Adviser
from lib.widgets.draft import DraftSession


class ReviewPlan:
    """The episodes that `lib.run`'s keywords name, with a person as their operator."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        self._design = design = replace(read_design({**keywords, "operator": "idle"}), operator=HUMAN)
        self.setups = [each for case in design.cases() for each in case if each.condition != "policy"]
        if not self.setups:
            raise UsageError("The condition 'policy' has no operator. Review 'direct' or 'hybrid' instead.")
        if not design.template.view.has("history"):
            raise UsageError("A person remembers earlier decisions, so their history cannot be withheld.")
        self.adviser = Adviser(read_endpoint(design.given), design.max_usd)
        self.folder = design.folder
        check_setup(design)
        with self.folder.exclusive():
            configure(design)
            self.folder.write_manifest({}, {"requests": {"max_usd": design.max_usd}})

    def open_session(self, setup: Setup) -> DraftSession:
        """Return a session on one of `setups`. A new episode enters the folder with its first call."""
        identity, policy = self._design.identity(setup), self._design.policy
        if setup.gate:  # the policy runs before anyone is asked
            self.folder.plan(identity, setup.suite.control_hz)
        return DraftSession(setup, self.folder.journal_of(identity), policy, identity)


def take_over(journal: Journal, decision: int, policy: Policy | str | None = None) -> DraftSession:
    """Branch a recorded episode at a decision, and return a session on the new branch."""
    setup = recorded_setup(journal)
    policy = recorded_policy(journal, setup, policy)  # first, so that a refusal leaves no branch behind
    return DraftSession(setup, branch(journal, decision), policy)


def resume(journal: Journal, policy: Policy | str | None = None) -> DraftSession:
    """Return a session that continues an episode which a person was operating."""
    if not is_human(journal.plan().identity):
        raise UsageError(f"{journal.name} is not a person's episode: take it over as a branch.")
    setup = recorded_setup(journal)
    return DraftSession(setup, journal, recorded_policy(journal, setup, policy))


def folder_adviser(folder: RunFolder, keywords: Mapping[str, Any]) -> Adviser:
    """Return the Adviser for a run folder, by default under that run's `max_usd`.

    The server's address is never read from the folder, which may come from someone else.
    """
    given = read_config({"max_usd": folder.recorded_max_usd(), **keywords})
    return Adviser(read_endpoint(given), given["max_usd"])
