"""`log rotate`: archive a log's entries, and carry its state over to the new file.

The new file repeats, in compact form, every entry that a later decision depends on. The state can
therefore be rebuilt from the live file alone, and archives can be deleted. A running guard sees
that its checkpoint no longer matches the file, and rebuilds it.
"""

from __future__ import annotations

import os
from datetime import datetime, timezone

from ..errors import DocumentError
from ..log import reader
from ..log.chain import EMPTY_HEAD, BrokenLogError
from ..log.verification import format_log_error, require_existing
from . import units
from .store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

    from ..log.chain import LogEntry
    from ..log.records import ChargeRecord, EntryBody, GuardRecord

_CHARGE_INTERVAL_SECONDS = 60  # Recent charges are merged within intervals of this length.
_CLOCK_TOLERANCE_SECONDS = 1  # Concurrent callers read the clock before they get the lock.


def rotate_log(log_path: str, now: datetime | None = None) -> dict[str, Any]:
    """Archive the entries of `log_path`. The result's status is `rotated` or `unchanged`.

    Raise DocumentError if the log is missing or broken.
    """
    now = now or datetime.now(timezone.utc)
    store = Store(log_path)
    try:
        require_existing(log_path)
        while True:
            with open(log_path, "rb") as file:
                if result := _rotate_open_file(store, file, now):
                    return result
    except (BrokenLogError, OSError) as error:
        raise DocumentError(format_log_error(log_path, error)) from None


def _rotate_open_file(store: Store, file: BinaryIO, now: datetime) -> dict[str, Any] | None:
    """Rotate the log, or return None if another process rotated it after `file` was opened."""

    def get_end_offset(store: Store) -> int | None:
        is_live = os.path.sameopenfile(file.fileno(), store.writer.file.fileno())
        return store.writer.end_offset if is_live else None

    def replace_live_file(store: Store) -> dict[str, Any] | None:
        if (end_offset := get_end_offset(store)) is None:
            return None
        compactor.read_entries(file, end_offset)
        if not compactor.new_entry_count:
            return {"status": "unchanged", "entries": 0}
        archive_path = store.writer.start_segment(compactor.build_bodies(), now)
        return {"status": "rotated", "archive": archive_path, "entries": compactor.new_entry_count}

    compactor = _LogCompactor(now.timestamp())
    # This transaction also migrates older state, while the entries that it refers to are live.
    if (end_offset := store.run_transaction(get_end_offset, None)) is None:
        return None
    compactor.read_entries(file, end_offset)  # Without the lock, so decisions are not blocked.
    result = store.run_transaction(replace_live_file, None)
    store.run_transaction(lambda _: None, None)  # Updates the head file and the database.
    return result


class _LogCompactor:
    """Reduces a segment's entries to the few from which a `Store` derives the same state."""

    def __init__(self, now: float) -> None:
        self.new_entry_count = 0  # Excludes the rotation entry and carried entries.
        self._offset, self._head = 0, EMPTY_HEAD
        self._window_start = now - units.DAY_SECONDS
        self._clock = 0.0
        self._bodies: dict[int, EntryBody] = {}  # To be carried over, by original index.
        # Maps (mandate id, interval) to (last entry with charges, merged charges by clause id).
        self._charges: dict[tuple[str, float], tuple[LogEntry, dict[str, ChargeRecord]]] = {}
        self._mandate_digests: set[str] = set()
        self._signed_digests: dict[str, str] = {}  # By mandate id.
        self._last_entry: tuple[float, LogEntry] | None = None  # (timestamp, entry).

    def read_entries(self, file: BinaryIO, end_offset: int) -> None:
        """Verify and add the entries from the previous call's end up to `end_offset`."""
        entries = reader.read_entries_forward(file, end_offset, self._offset, self._head)
        for _, offset, entry in entries:
            self._offset, self._head = offset, entry.head
            self.new_entry_count += not (entry.is_rotation or entry.is_carried)
            if "guard" in entry.body and not entry.is_rotation:
                self._add_entry(entry)

    def build_bodies(self) -> list[EntryBody]:
        """Return the bodies of the carried entries, in their original order."""
        if self._last_entry:
            self._carry_entry(self._last_entry[1])
        for entry, charges in self._charges.values():
            self._carry_entry(entry)["charges"] = list(charges.values())
        return [self._bodies[index] for index in sorted(self._bodies)]

    def _add_entry(self, entry: LogEntry) -> None:
        record = entry.body["guard"]
        timestamp = units.parse_recorded_time(entry.body["recorded_at"])
        # If the clock was set back, keep the previous entry: later charges and expiry checks use
        # its timestamp.
        if self._last_entry and timestamp < self._last_entry[0] - _CLOCK_TOLERANCE_SECONDS:
            self._carry_entry(self._last_entry[1])
        self._last_entry, self._clock = (timestamp, entry), max(self._clock, timestamp)
        self._add_mandate_status(entry, record)
        self._add_charges(entry, record)
        # Keep every definition, since a gate's signers determine which ones it accepts.
        if "definitions" in record:
            self._carry_entry(entry)["definitions"] = record["definitions"]
        if self._clock > self._window_start:
            self._add_request_event(entry, record)

    def _add_mandate_status(self, entry: LogEntry, record: GuardRecord) -> None:
        digest = record["mandate_digest"]
        if digest not in self._mandate_digests:  # Expiry is measured from a mandate's first entry.
            self._mandate_digests.add(digest)
            self._carry_entry(entry)
        if "revoked" in record:
            self._carry_entry(entry)["revoked"] = True
        elif "signed_by" in record and self._signed_digests.get(record["mandate_id"]) != digest:
            self._signed_digests[record["mandate_id"]] = digest
            self._carry_entry(entry)["signed_by"] = record["signed_by"]

    def _add_charges(self, entry: LogEntry, record: GuardRecord) -> None:
        """Merge the charges of `entry` by interval. Charges over two days old share an interval."""
        if not record.get("charges"):
            return
        # The second day keeps daily totals exact if the clock is set back after the rotation.
        is_recent = self._clock > self._window_start - units.DAY_SECONDS
        key = record["mandate_id"], self._clock // _CHARGE_INTERVAL_SECONDS if is_recent else -1
        charges = self._charges[key][1] if key in self._charges else {}
        for charge in record["charges"]:
            charges[charge["clause"]] = _merge_charges(charges.get(charge["clause"]), charge)
        self._charges[key] = entry, charges

    def _add_request_event(self, entry: LogEntry, record: GuardRecord) -> None:
        if "answer" in record:
            self._carry_entry(entry)["answer"] = record["answer"]
        elif "request" in record and record["request"]["step"] in ("opened", "used"):
            carried_record = self._carry_entry(entry)
            carried_record["request"] = record["request"]
            if "signed_by" in record:
                carried_record["signed_by"] = record["signed_by"]
            body = self._bodies[entry.previous_head.entry_count]
            body["action"], body["outcome"] = entry.body["action"], entry.body["outcome"]

    def _carry_entry(self, entry: LogEntry) -> GuardRecord:
        """Keep the timestamp and mandate of `entry`, and return the record to add fields to."""
        record = entry.body["guard"]
        carried_record: GuardRecord = {
            "mandate_id": record["mandate_id"],
            "mandate_digest": record["mandate_digest"],
            "carried": True,
        }
        body: EntryBody = {"recorded_at": entry.body["recorded_at"], "guard": carried_record}
        return self._bodies.setdefault(entry.previous_head.entry_count, body)["guard"]


def _merge_charges(total: ChargeRecord | None, charge: ChargeRecord) -> ChargeRecord:
    """Return the sum of two charges to one clause, with the later one's limits."""
    if not total:
        return charge
    amounts = dict(total.get("amounts", {}))
    for currency, value in charge.get("amounts", {}).items():
        quantities = units.parse_charge(amounts.get(currency, "0")), units.parse_charge(value)
        amounts[currency] = units.format_quantity(units.add_quantities(*quantities), value)
    return charge | {"count": total["count"] + charge["count"], "amounts": amounts}
