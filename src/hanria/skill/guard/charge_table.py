"""The charge history in the state database."""

from __future__ import annotations

from . import units
from .budgets import RunningTotal, get_total, iterate_increments
from .database import StaleStateError, compute_checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..log.records import ChargeRecord
    from .checkpoint import Checkpoint
    from .database import Database

_MAX_CACHED_ROWS = 1024  # For each total key.


class ChargeTable:
    """Append-only running totals. New rows are buffered until `flush`.

    Row counts come from the checksummed `checkpoint`, so a lost row is detected.
    """

    def __init__(self, database: Database, checkpoint: Checkpoint) -> None:
        self._database, self._checkpoint = database, checkpoint
        self._rows_by_key: dict[str, _StoredRows] = {}

    def get_rows(self, total_key: str) -> _StoredRows:
        """Return the rows of `total_key`, which are loaded on access."""
        if total_key not in self._rows_by_key:
            self._rows_by_key[total_key] = _StoredRows(self._database, self._checkpoint, total_key)
        return self._rows_by_key[total_key]

    def add_charges(
        self, mandate_id: str, charges: Iterable[ChargeRecord], timestamp: float
    ) -> None:
        """Append a row at `timestamp` to each total that `charges` affect."""
        for total_key, quantity in iterate_increments(mandate_id, charges):
            rows = self.get_rows(total_key)
            total = units.add_quantities(get_total(rows), quantity)
            rows.buffer.append(RunningTotal(timestamp, total))

    def flush(self) -> None:
        """Insert the buffered rows, and update the checkpoint's row counts."""
        for rows in self._rows_by_key.values():
            rows.flush()


class _StoredRows:
    """The rows of one total key: those in the database, followed by `buffer`."""

    def __init__(self, database: Database, checkpoint: Checkpoint, total_key: str) -> None:
        self._database, self._checkpoint, self._total_key = database, checkpoint, total_key
        self._stored_count = checkpoint.charge_counts.get(total_key, 0)
        self._cache: dict[int, RunningTotal] = {}
        self.buffer: list[RunningTotal] = []

    def __len__(self) -> int:
        return self._stored_count + len(self.buffer)

    def __getitem__(self, index: int) -> RunningTotal:
        if index >= self._stored_count:
            return self.buffer[index - self._stored_count]
        if index not in self._cache:
            if len(self._cache) >= _MAX_CACHED_ROWS:
                self._cache.clear()
            self._cache[index] = self._load_row(index)
        return self._cache[index]

    def _load_row(self, index: int) -> RunningTotal:
        sql = "SELECT timestamp, total, checksum FROM charges WHERE total_key = ? AND row_index = ?"
        for timestamp, total, checksum in self._database.query(sql, self._total_key, index):
            if checksum == self._compute_checksum(index, timestamp, total):
                return RunningTotal(timestamp, units.parse_quantity(total))
        raise StaleStateError

    def flush(self) -> None:
        """Move `buffer` to the database."""
        if not self.buffer:
            return
        sql = "REPLACE INTO charges VALUES (?, ?, ?, ?, ?)"
        for index, row in enumerate(self.buffer, self._stored_count):
            values = index, row.timestamp, units.format_quantity(row.total)
            self._database.execute(sql, self._total_key, *values, self._compute_checksum(*values))
        self._stored_count = self._checkpoint.charge_counts[self._total_key] = len(self)
        self.buffer = []

    def _compute_checksum(self, index: int, timestamp: float, total: str) -> bytes:
        return compute_checksum(self._checkpoint.log_id, self._total_key, index, timestamp, total)
