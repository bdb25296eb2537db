"""Transactions on a log and its derived state.

The log is authoritative. An entry is appended first and applied to the database afterwards, so the
database is at worst behind, and the next transaction applies the entries that it lacks.
"""

from __future__ import annotations

import os
from _thread import allocate_lock
from contextlib import suppress

from .. import filesystem
from ..errors import DocumentError
from ..log import paths, reader
from ..log.chain import BrokenLogError
from ..log.verification import format_log_error, require_file_name
from ..log.writer import LogWriter
from . import budgets, units
from .charge_table import ChargeTable
from .checkpoint import Checkpoint
from .database import Database, StaleStateError
from .pending_requests import PendingRequestStore
from .revocations import RevocationStore

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from datetime import datetime
    from typing import TypeVar

    from ..log.chain import LogEntry
    from ..log.records import EntryBody, GuardRecord
    from .units import Quantity

    T = TypeVar("T")

_DERIVED_TABLES = ("checkpoint", "charges", "request_events")
_APPEND_SAVE_INTERVAL = 64  # Appends per checkpoint, which bounds what other processes replay.
_REBUILD_SAVE_INTERVAL = 10_000  # Entries per checkpoint, so an interrupted rebuild can resume.


class Store:
    """A log and its derived state. An instance is thread-safe.

    The attributes and `append_entry` are only for use inside a callback of `run_transaction`.
    """

    def __init__(self, path: str, random_bytes: Callable[[int], bytes] = os.urandom) -> None:
        self.path = path
        self.writer, self.database = LogWriter(path), Database()
        self._random_bytes = random_bytes
        self._revocations = RevocationStore()
        self._thread_lock = allocate_lock()
        self._append_count = 0
        self._log_version: object = None  # As of the last successful transaction.
        self._set_checkpoint(Checkpoint())

    def _set_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Replace the checkpoint, and discard everything that is cached or buffered."""
        self.checkpoint = checkpoint
        self.charges = ChargeTable(self.database, checkpoint)
        self.pending_requests = PendingRequestStore(self.database, self._random_bytes)
        self._is_consistent = False  # True while `checkpoint` and `charges` match the log.
        self._min_event_timestamp: float | None = None

    def has_log(self) -> bool:
        """Return whether the log or its head file exists."""
        return os.path.exists(self.path) or os.path.exists(
            paths.resolve_log_path(self.path) + paths.HEAD_SUFFIX
        )

    def run_transaction(self, callback: Callable[[Store], T], now: datetime | None) -> T:
        """Call `callback(store)` with the log locked and the state up to date.

        If the state turns out to be stale before an append, it is rebuilt and `callback` is called
        again. If `now` is given, requests that are a day old are purged first.
        """
        require_file_name(self.path)
        with self._thread_lock:
            self._log_version = None
            try:
                with self.writer:
                    try:
                        return self._run_with_retry(callback, now)
                    finally:
                        if self.database.in_transaction:
                            self.database.close()
            except (BrokenLogError, OSError) as error:
                self._is_consistent = False
                raise DocumentError(format_log_error(self.path, error)) from None
            except StaleStateError:
                self._is_consistent = False
                raise DocumentError(f"{self.database.path} was corrupt. Try again") from None

    def _run_with_retry(self, callback: Callable[[Store], T], now: datetime | None) -> T:
        append_count = self._append_count
        try:
            self._update_state()
            return self._run_callback(callback, now)
        except StaleStateError:
            self._rebuild_state()
            if self._append_count != append_count:  # A retry would append the entry again.
                raise
        return self._run_callback(callback, now)

    def _run_callback(self, callback: Callable[[Store], T], now: datetime | None) -> T:
        self._revocations.synchronize(self.writer.path, self.checkpoint.inactive_statuses)
        if now:
            self._purge_expired_requests(now.timestamp())
        result = callback(self)
        if self.checkpoint.inactive_statuses:  # `callback` may have deactivated a mandate.
            self._revocations.synchronize(self.writer.path, self.checkpoint.inactive_statuses)
        if self._is_consistent:
            self._log_version = filesystem.get_file_version(self.path)
        return result

    def query_checkpoint(self, query: Callable[[Checkpoint], T]) -> T:
        """Return `query(checkpoint)`, without creating the log or locking an unchanged one."""
        with self._thread_lock:
            if self._log_version and self._log_version == filesystem.get_file_version(self.path):
                return query(self.checkpoint)
            if not self.has_log():
                checkpoint = Checkpoint()
                log_path = paths.resolve_log_path(self.path)
                checkpoint.inactive_statuses = self._revocations.load(log_path)
                return query(checkpoint)
        return self.run_transaction(lambda store: query(store.checkpoint), None)

    def get_inactive_status(self, digest: str) -> str | None:
        """Return "revoked" or "replaced" for the mandate `digest`, or None if it is active."""
        return self.query_checkpoint(lambda checkpoint: checkpoint.inactive_statuses.get(digest))

    def get_request_version(self) -> object:
        """Return a cache key that changes whenever a log entry changes some request's status."""
        return self.query_checkpoint(
            lambda state: (state.log_id, state.request_event_count, len(state.inactive_statuses))
        )

    def sum_charges_by_interval(self, total_key: str, starts: Sequence[float]) -> list[Quantity]:
        """Return the sum of the charges between each timestamp in `starts` and the next."""

        def sum_intervals(store: Store) -> list[Quantity]:
            rows = store.charges.get_rows(total_key)
            sums = [budgets.sum_charges_after(rows, start) for start in starts]
            return list(map(units.subtract_quantities, sums, [*sums[1:], 0]))

        return self.run_transaction(sum_intervals, None) if self.has_log() else [0] * len(starts)

    def append_entry(
        self, record: GuardRecord, now: datetime, decision: EntryBody | None = None
    ) -> None:
        """Append an entry with the `guard` field `record` and the other fields in `decision`."""
        if self._append_count:  # A long-running process syncs only the entry, not the head file.
            record = record | {"head_may_lag": True}
        offset, entry = self.writer.append_entry((decision or {}) | {"guard": record}, now)
        self._append_count += 1
        self._is_consistent = False
        # The entry is durable, so a failure here must not change the decision.
        with suppress(OSError, StaleStateError):
            self._apply_entry(entry, offset, self.writer.end_offset)
            if "answer" in record:
                self.pending_requests.remove_request(record["answer"]["id"])
                self.checkpoint.may_have_closed_requests = False
            if self._append_count == 1 or entry.head.entry_count % _APPEND_SAVE_INTERVAL == 0:
                self._save_checkpoint()
            self.database.commit()  # Request events are idempotent, so the checkpoint may lag them.
            self._is_consistent = True

    def read_entry(self, offset: int, inode: int | None = None) -> LogEntry:
        """Read the guard's entry at byte `offset`. Raise StaleStateError if there is none.

        Outside a transaction, pass the `inode` that the log had when `offset` was read.
        """
        with suppress(BrokenLogError):
            entry = reader.read_entry_at(self.writer.path, offset, inode or self.writer.inode)
            if "guard" in entry.body:
                return entry
        raise StaleStateError

    def _update_state(self) -> None:
        """Bring the state up to date with the log."""
        checkpoint, writer = self.checkpoint, self.writer
        is_at_tail = (checkpoint.head, checkpoint.end_offset) == (writer.tail, writer.end_offset)
        if not self.database.is_current(writer.path + paths.STATE_SUFFIX):
            self._open_database()
        elif self._is_consistent and is_at_tail:
            return
        self._set_checkpoint(Checkpoint.load(self.database))
        try:
            self._apply_missing_entries()
        except BrokenLogError:
            raise StaleStateError from None  # The checkpoint may belong to another log.

    def _open_database(self) -> None:
        self._set_checkpoint(Checkpoint())
        self.database.open(self.writer.path + paths.STATE_SUFFIX)
        self.pending_requests.migrate_files()

    def _rebuild_state(self) -> None:
        """Derive the state again from the first entry. Pending requests are kept if readable."""
        try:
            self._rebuild_tables()
        except StaleStateError:  # The database file is corrupt; reopening it replaces it.
            self._rebuild_tables()

    def _rebuild_tables(self) -> None:
        self._open_database()
        for table in _DERIVED_TABLES:
            self.database.execute(f"DELETE FROM {table}")
        self._apply_missing_entries()

    def _apply_missing_entries(self) -> None:
        checkpoint, writer = self.checkpoint, self.writer
        start_offset = checkpoint.end_offset
        sql = "SELECT 1 FROM request_events WHERE log_offset >= ?"
        if start_offset > writer.end_offset or self.database.query(sql, writer.end_offset):
            raise StaleStateError  # The state refers to offsets past the end of the log.
        if start_offset < writer.end_offset:
            with open(writer.file.fileno(), "rb", closefd=False) as file:
                for offset, end_offset, entry in reader.read_entries_forward(
                    file, writer.end_offset, start_offset, checkpoint.head
                ):
                    self._apply_entry(entry, offset, end_offset)
                    if entry.head.entry_count % _REBUILD_SAVE_INTERVAL == 0:
                        self._save_checkpoint()
        if checkpoint.head != writer.tail:
            raise StaleStateError
        checkpoint.end_offset = writer.end_offset  # Includes trailing blank lines.
        if checkpoint.may_have_closed_requests:
            self.pending_requests.remove_closed_requests()
            checkpoint.may_have_closed_requests = False
        if checkpoint.end_offset != start_offset or self.database.in_transaction:
            self._save_checkpoint()
        self._is_consistent = True

    def _apply_entry(self, entry: LogEntry, offset: int, end_offset: int) -> None:
        checkpoint = self.checkpoint
        checkpoint.log_id = checkpoint.log_id or entry.head.digest
        if (record := entry.body.get("guard")) and not entry.is_rotation:
            timestamp = units.parse_recorded_time(entry.body["recorded_at"])
            checkpoint.apply_record(record, timestamp, offset)
            charges = record.get("charges", ())
            self.charges.add_charges(record["mandate_id"], charges, checkpoint.clock)
            if "answer" in record:
                self._add_request_event(offset, timestamp, record["answer"]["id"], False)
                checkpoint.may_have_closed_requests = True
            elif (request := record.get("request")) and request["step"] in ("opened", "used"):
                is_opening = request["step"] == "opened"
                self._add_request_event(offset, timestamp, request["id"], is_opening)
        checkpoint.head, checkpoint.end_offset = entry.head, end_offset

    def _add_request_event(
        self, offset: int, timestamp: float, request_id: str, is_opening: bool
    ) -> None:
        sql = "REPLACE INTO request_events VALUES (?, ?, ?, ?)"
        self.database.execute(sql, offset, timestamp, request_id, is_opening)
        self.checkpoint.request_event_count += 1
        self._min_event_timestamp = None

    def _save_checkpoint(self) -> None:
        self.charges.flush()
        self.checkpoint.save(self.database)
        self.database.commit()

    def _purge_expired_requests(self, now: float) -> None:
        """Delete the request events and pending calls that are at least a day old at `now`."""
        if self._min_event_timestamp is None:
            sql = "SELECT CAST(min(timestamp) AS REAL) FROM request_events"
            ((timestamp,),) = self.database.query(sql)
            self._min_event_timestamp = float("inf") if timestamp is None else timestamp
        if self._min_event_timestamp <= (cutoff := now - units.DAY_SECONDS):
            self.database.execute("DELETE FROM request_events WHERE timestamp <= ?", cutoff)
            self.database.execute("DELETE FROM pending_requests WHERE opened_at <= ?", cutoff)
            self.database.commit()
            self._min_event_timestamp = None
