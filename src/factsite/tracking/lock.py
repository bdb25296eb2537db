"""`facts.lock`: the values that each fact has had, and the date on which each was first recorded.

The file is JSON Lines with one record per line, so the union of two versions of it is valid.
"""

import json
import os
import posixpath
import stat
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import decode_text, lock_for_update, read_bytes, write_file
from factsite.tracking.git import run_git
from factsite.tracking.model import TrackedFact

LOCK_NAME = "facts.lock"
TRACK_PREFIX = "track."  # A tracked fact's path is this prefix plus its id.
_CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")


class ValueRecord(NamedTuple):
    """A value of a fact, and the date on which it was first recorded."""

    value: str
    date: date


class CurrentValue(NamedTuple):
    """A fact's current value, and the file that contains it."""

    value: str
    file: str


type Records = tuple[ValueRecord, ...]  # Oldest first. Adjacent values differ.
type History = Mapping[str, Records]  # By fact path.


def get_previous_values(records: Records) -> tuple[str, ...]:
    """Return the distinct values in `records` other than the last one, newest first."""
    return tuple(dict.fromkeys(record.value for record in reversed(records)))[1:]


def append_record(records: Records, value: str, change_date: date) -> Records:
    """Return `records` ending in `value`. A same-day revert removes records instead of adding.

    `change_date` is raised to the date of the last record, which keeps the dates sorted.
    """
    for index, record in reversed(list(enumerate(records))):
        if record.value == value:
            return records[: index + 1]
        if record.date < change_date:
            break
    return (*records, ValueRecord(value, max([change_date, *(last.date for last in records[-1:])])))


class FactsLock:
    """The lock file in the directory of `facts_file`, which is relative to `root`."""

    def __init__(self, root: Path, facts_file: str) -> None:
        self._root = root.resolve()
        self.file = posixpath.join(posixpath.dirname(facts_file), LOCK_NAME)

    def compute_history(
        self,
        values: Mapping[str, CurrentValue],
        today: date | None = None,
        first_date: date | None = None,
    ) -> History:
        """Return the records of each fact in `values`, ending in its current value. Writes nothing.

        A new record is dated `first_date` if the lock is empty, else `today`. If those are None,
        it is dated by the last commit to the value's file.
        """
        stored_history, history = self._read_history(), {}
        fixed_date = (None if stored_history else first_date) or today
        find_change_date = cache(partial(_find_change_date, self._root))
        for path, (value, file) in values.items():
            records = stored_history.get(path, ())
            if not records or records[-1].value != value:
                records = append_record(records, value, fixed_date or find_change_date(file))
            history[path] = records
        return history

    def save_history(self, history: History) -> None:
        """Add the last record of each fact in `history` to the lock file, if it is writable."""
        with suppress(SourceError), lock_for_update(self._root, self.file) as path:
            # An atomic rename would replace a file that has no write permission.
            if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
                return
            stored_history = self._read_history()  # Another process may have written since.
            updated_history = stored_history | {
                fact: append_record(stored_history.get(fact, ()), *records[-1])
                for fact, records in history.items()
            }
            if updated_history != stored_history:
                write_file(self._root, self.file, _serialize_history(updated_history))

    def _read_history(self) -> dict[str, Records]:
        """Parse the file. Raises SourceError at the first invalid line."""
        if not os.path.lexists(self._root / self.file):
            return {}
        records_by_fact: dict[str, list[ValueRecord]] = {}
        lines = decode_text(read_bytes(self._root, self.file), self.file).split("\n")
        for line_number, line in enumerate(lines, start=1):
            if line.strip():
                fact, record = _parse_line(line, self.file, line_number)
                records_by_fact.setdefault(fact, []).append(record)
        return {fact: _normalize_records(records) for fact, records in records_by_fact.items()}


def sync_lock(
    root: Path, facts_file: str, facts: list[TrackedFact], today: date | None
) -> list[TrackedFact]:
    """Record the current values of `facts`, and return them with their recorded previous values."""
    lock = FactsLock(root, facts_file)
    values = {TRACK_PREFIX + fact.id: CurrentValue(fact.value, fact.file) for fact in facts}
    history = lock.compute_history(values, today)
    lock.save_history(history)
    return [
        fact.add_previous(get_previous_values(history[TRACK_PREFIX + fact.id])) for fact in facts
    ]


def _parse_line(line: str, file: str, line_number: int) -> tuple[str, ValueRecord]:
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"fact": str(fact), "value": str(value), "date": str(date_text)} if value.strip():
                value.encode()  # Rejects a lone surrogate, which no output file could contain.
                return fact, ValueRecord(value, date.fromisoformat(date_text))
    message = (
        "This is a merge-conflict marker. Delete the markers and keep both sides."
        if line.startswith(_CONFLICT_MARKERS)
        else 'This line is not a record such as {"fact": "track.version", "value": "1.2.0", '
        '"date": "2027-01-31"}. Correct it or delete it.'
    )
    raise SourceError(Finding(file, line_number, "bad-lock", line, message))


def _normalize_records(records: list[ValueRecord]) -> Records:
    """Sort `records` by date and drop repeated values, which a merge can leave."""
    sorted_records = sorted(dict.fromkeys(records), key=lambda record: record.date)
    return tuple(next(group) for _, group in groupby(sorted_records, lambda record: record.value))


def _serialize_history(history: History) -> bytes:
    lines = (
        json.dumps({"fact": fact, "value": value, "date": str(record_date)}, ensure_ascii=False)
        for fact, records in sorted(history.items())
        for value, record_date in records
    )
    return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")


def _find_change_date(root: Path, file: str) -> date:
    """Return the UTC date of the last commit to `file`, or today's if it is uncommitted."""
    # `git status` and `git diff` would run the filters that the repository configures.
    committed_data = run_git(root, "cat-file", "blob", f"HEAD:./{file}")
    if committed_data and committed_data.splitlines() == read_bytes(root, file).splitlines():
        options = ("-1", "--no-show-signature", "--format=%ct")
        if timestamp := run_git(root, "log", *options, "--", f":(literal){file}"):
            return datetime.fromtimestamp(int(timestamp), UTC).date()
    return datetime.now(UTC).date()
