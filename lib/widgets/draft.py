"""A person's session, which leaves no episode in the run folder if it is only looked at."""

import uuid
import weakref

from filelock import FileLock

from lib.core.interface import Call
from lib.core.policy import Policy
from lib.episode.setup import Setup
from lib.record.events import PlanEvent, Row
from lib.record.folder import RunFolder
from lib.record.journal import Journal
from lib.study.session import Session


class DraftSession(Session):
    """A Session whose journal, if it is a new one, stays among the working files until it is needed."""

    def __init__(
        self, setup: Setup, journal: Journal, policy: Policy | None, identity: Row | None = None
    ) -> None:
        """Open `journal`, or if it does not exist yet, a draft of the episode that `identity` names."""
        self._home = journal.path
        if identity and not journal.path.exists():
            plan = PlanEvent(id=uuid.uuid4().hex, identity=identity, control_hz=setup.suite.control_hz)
            journal = Journal(RunFolder(journal.folder).working / f"draft-{plan.id}.jsonl")
            journal.path.parent.mkdir(exist_ok=True)
            journal.path.write_bytes(plan.as_line())
            weakref.finalize(self, journal.path.unlink, missing_ok=True)
        super().__init__(setup, journal, policy)

    def keep(self) -> None:
        """Make the draft an episode of the folder, unless another widget has begun that episode."""
        if self.journal.path == self._home:
            return
        with FileLock(self.folder.working / "drafts.lock"):
            if not self._home.exists():
                self._home.parent.mkdir(exist_ok=True)
                self.journal.path.rename(self._home)
        self.journal.path, self.journal.name = self._home, self._home.stem

    def give(self, call: Call) -> None:
        self.keep()
        super().give(call)
