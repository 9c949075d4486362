"""The episodes of a run or a sweep, kept up to date by reading only the journals that have changed."""

import time

from lib.record.events import Row
from lib.record.folder import RunFolder, journals_in
from lib.record.journal import Journal
from lib.record.rows import EPISODE, is_human, read_row_despite_damage
from lib.record.table import folder_table

QUIET_S = 900  # a run that has written nothing for this long is taken to have stopped


class Listing:
    """The columns by which episodes are chosen, as `rows`, and their `journals`, both by key."""

    def __init__(self, folder: RunFolder) -> None:
        if not folder.is_sweep():
            folder.manifest()  # it refuses what is no run folder
        self._folder = folder
        self.rows: dict[str, Row] = {}
        self.journals: dict[str, Journal] = {}
        self._read: dict[str, Row] = {}
        self._stamps: dict[str, tuple[float, int]] = {}  # when each file was last written, and its size
        self.update()

    def update(self) -> set[str]:
        """Read the folder again, and return the keys of the episodes that are new, changed or gone."""
        journals = {each.key: each for each in journals_in(self._folder.path)}
        stamps = {key: ((stat := each.path.stat()).st_mtime, stat.st_size) for key, each in journals.items()}
        changed = {key for key, _ in stamps.items() ^ self._stamps.items()}
        if changed or not stamps:
            read = {
                key: read_row_despite_damage(each) | {"key": key} if key in changed else self._read[key]
                for key, each in journals.items()
            }
            table = folder_table(read.values()).filter([*EPISODE, "operator", "model", "end", "key"])
            self.rows = {row["key"]: row for row in table.to_dict("records")}
            self.journals, self._read, self._stamps = journals, read, stamps
        return changed

    def running(self) -> list[str]:
        """Return the keys of the episodes that a run seems to be playing, the last to be written first."""
        keys = (
            key
            for key, row in self._read.items()
            if row["cause"].startswith("running") and not is_human(row)
            if time.time() - self._stamps[key][0] < QUIET_S
        )
        return sorted(keys, key=self._stamps.__getitem__, reverse=True)

    def is_live(self) -> bool:
        """Return whether a run seems to be going, or about to begin its episodes."""
        is_waiting = any(row["cause"] == "not started" for row in self._read.values())
        return bool(self.running()) or (is_waiting and not self.is_quiet())

    def is_quiet(self) -> bool:
        """Return whether nothing has been written for a long time."""
        return time.time() - max(self._stamps.values())[0] > QUIET_S
