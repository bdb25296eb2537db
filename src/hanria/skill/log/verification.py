"""The operations of `record.py`: append a decision that was made elsewhere, and verify a log."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress

from .. import filesystem
from ..constants import EFFECTS
from ..credentials import scanner as credentials
from ..errors import DocumentError
from ..strict_json import encode_checked_document, hash_action_text
from . import archives, paths, reader
from .chain import EMPTY_HEAD, BrokenLogError, Head, LogEntry, is_digest
from .masking import mask_outcome
from .writer import LogWriter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from datetime import datetime
    from typing import Any, BinaryIO

    Result = dict[str, Any]

EXIT_CODES = {"appended": 0, "intact": 0, "empty": 0, "broken": 1, "error": 3}


def append_decision(
    path: str, action: object, outcome: object, now: datetime | None = None
) -> Result:
    """Append `action` and `outcome`. The result's status is `appended`, `broken` or `error`."""
    return _convert_errors_to_result(path, lambda: _append_validated(path, action, outcome, now))


def verify_log(
    path: str, expect_head: str | None = None, visit: Callable[[LogEntry], None] | None = None
) -> Result:
    """Verify the log, calling `visit` on each entry. Status: intact, empty, broken or error."""

    def read_all_entries() -> Result:
        entries = VerifyingReader(path, expect_head)
        for entry in entries:
            if visit:
                visit(entry)
        return entries.result

    return _convert_errors_to_result(path, read_all_entries)


def build_append_result(writer: LogWriter) -> Result:
    """Return the JSON result for the entry that `writer` appended last."""
    return {
        "status": "appended",
        "index": writer.tail.entry_count - 1,
        "digest": writer.tail.digest,
        "head": writer.path + paths.HEAD_SUFFIX,
    }


def require_file_name(path: str) -> None:
    """Raise DocumentError if `path` names a directory or another non-regular file."""
    if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        raise DocumentError(f"The log must be a file, and {path!r} is not one")


def require_existing(path: str) -> None:
    """Raise if the log is missing, so that a mistyped `path` is not read as an empty log."""
    require_file_name(path)
    if not os.path.exists(path):
        real_path = paths.resolve_log_path(path)
        if os.path.exists(real_path + paths.HEAD_SUFFIX):
            raise reader.create_missing_log_error(real_path)
        raise DocumentError(f"{path}: there is no such log")


def format_log_error(path: str, error: BrokenLogError | OSError) -> str:
    """Format `error` with the path of the file that it concerns."""
    if isinstance(error, OSError):
        return f"{error.filename or path}: {error.strerror}"
    return f"{path}: {error}"


def _convert_errors_to_result(path: str, operation: Callable[[], Result]) -> Result:
    try:
        return operation()
    except BrokenLogError as error:
        return {"status": "broken", "reason": f"{format_log_error(path, error)}.", **error.fields}
    except DocumentError as error:
        return {"status": "error", "reason": f"{error}."}
    except OSError as error:
        return {"status": "error", "reason": f"{format_log_error(path, error)}."}


def _append_validated(path: str, action: object, outcome: Any, now: datetime | None) -> Result:
    require_file_name(path)
    try:
        digest = hash_action_text(encode_checked_document(action))
        encode_checked_document(outcome)
    except DocumentError as error:
        raise DocumentError(f"The action or the outcome can't be logged: {error}") from None
    if "action_digest" not in outcome or outcome.get("outcome") not in EFFECTS:
        raise DocumentError("Only a permit, deny or escalate with its action_digest can be logged")
    if outcome["action_digest"] != digest:
        raise DocumentError("The outcome's action_digest is not this action's. Check it again")
    masked_action = credentials.mask_credentials(action)
    with LogWriter(path) as writer:
        writer.append_entry(
            {"action": masked_action, "outcome": mask_outcome(outcome, masked_action == action)},
            now,
        )
        return build_append_result(writer)


class VerifyingReader:
    """An iterable that verifies entries as it yields them, and sets `result` after the last.

    It starts at the oldest archive. Iterating again continues after the last entry that was read.
    Carried entries are skipped, except where the archive that they summarize is missing.
    """

    def __init__(self, path: str, expect_head: str | None = None) -> None:
        self._expected_digest = expect_head if expect_head is None else expect_head.strip().lower()
        if self._expected_digest is not None and not is_digest(self._expected_digest):
            raise DocumentError("The expected head must be 64 hex digits")
        require_existing(path)
        self.path = paths.resolve_log_path(path)
        self._first_index = 0  # Index of the first entry read; above 0 if archives were deleted.
        self._last_entry: LogEntry | None = None
        self._segment_start: Head | None = None  # The head before the segment being read.
        self._offset = 0  # Byte offset of the next entry in the segment being read.
        self.result: Result = {"status": "empty", "entries": 0}

    def __iter__(self) -> Iterator[LogEntry]:
        with ExitStack() as file_stack:
            # Lock only to read a consistent file, head and end offset. Earlier bytes never change.
            with ExitStack() as lock_stack:
                with suppress(OSError):  # A copied log may have no lock file, and needs none.
                    filesystem.acquire_lock(
                        lock_stack.enter_context(open(self.path + paths.LOCK_SUFFIX, "r+b"))
                    )
                file = file_stack.enter_context(open(self.path, "rb"))
                head = (
                    None
                    if self._expected_digest
                    else reader.parse_head(reader.read_head_bytes(self.path))
                )
                end_offset, has_partial_line = reader.find_valid_end(
                    file, bool(self._expected_digest or head)
                )
            if first_entry := reader.read_first_entry(file, end_offset):
                yield from self._read_archives(first_entry)
                yield from self._read_segment(file, end_offset)
            last_entry = self._last_entry
            note = self._verify_head(file, end_offset, head, last_entry)
        if self._first_index:
            note += (
                f" Entries before {self._first_index} weren't checked: their archive is missing."
            )
        if has_partial_line:
            note += " An unfinished last line was ignored; the next append removes it."
        if last_entry:
            self.result = {
                "status": "intact",
                "entries": last_entry.head.entry_count,
                "head": last_entry.head.digest,
                "truncationChecked": bool(self._expected_digest or head),
                "note": note,
            } | ({"firstIndex": self._first_index} if self._first_index else {})

    def _read_archives(self, first_entry: LogEntry) -> Iterator[LogEntry]:
        min_index = self._segment_start.entry_count if self._segment_start else 0
        for archive_path in archives.list_archives(self.path, first_entry, min_index):
            try:
                with open(archive_path, "rb") as file:
                    yield from self._read_segment(file, file.seek(0, os.SEEK_END))
            except BrokenLogError as error:
                raise BrokenLogError(f"in {archive_path}, {error}", **error.fields) from None

    def _read_segment(self, file: BinaryIO, end_offset: int) -> Iterator[LogEntry]:
        """Yield the entries of one segment that have not been read yet."""
        if not (first_entry := reader.read_first_entry(file, end_offset)):
            return
        segment_start = first_entry.previous_head
        if not self._last_entry:
            self._first_index = segment_start.entry_count
        if segment_start != self._segment_start or end_offset < self._offset:
            self._segment_start, self._offset = segment_start, 0
        head = self._last_entry.head if self._last_entry else EMPTY_HEAD
        for _, offset, entry in reader.read_entries_forward(file, end_offset, self._offset, head):
            self._offset, self._last_entry = offset, entry
            if segment_start.entry_count == self._first_index or not entry.is_carried:
                yield entry

    def _verify_head(
        self, file: BinaryIO, end_offset: int, head: Head | None, last_entry: LogEntry | None
    ) -> str:
        """Compare the log's end with the expected head. Return the result's note, or raise."""
        tail = last_entry.head if last_entry else EMPTY_HEAD
        if not (head or self._expected_digest):
            return "There was no head to check against, so truncation of the log is undetectable."
        if head == tail or self._expected_digest == tail.digest:
            return "The log ends at the expected head."
        if head and not last_entry:
            raise reader.create_missing_log_error(self.path)
        if head:
            reader.require_interrupted_append(file, end_offset, head)
        elif not (
            last_entry
            and last_entry.previous_head.entry_count
            and last_entry.previous_head.digest == self._expected_digest
        ):
            raise reader.create_head_mismatch_error(last_entry)
        lag = tail.entry_count - head.entry_count if head else 1
        entries = "one valid entry" if lag == 1 else f"{lag} valid entries"
        return f"The log has {entries} after the head, which an interrupted append can cause."
