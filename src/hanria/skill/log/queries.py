"""A log's entries as flat rows, for listing, filtering and replay."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, BinaryIO

from .. import filesystem
from ..errors import DocumentError
from ..policy.timestamps import parse_rfc3339
from ..strict_json import compute_action_digest
from . import reader
from .chain import BrokenLogError, LogEntry, is_blank, parse_entry
from .records import EntryBody
from .verification import VerifyingReader, format_log_error

Row = dict[str, Any]
_POLL_INTERVAL_SECONDS = 0.2


def iterate_events(
    source: str | VerifyingReader,
    *,
    outcome: str | None = None,
    clause: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    min_index: int = 0,
) -> Iterator[Row]:
    """Yield the entries that match every filter, oldest first. `until` is exclusive.

    `source` is a log's path, or a reader to continue. Each row has `index`, `recorded_at`,
    `mandate_digest` and `event`: "decision", "answer", "definitions", "revocation" or "rotation".
    The log is verified as it is read, and a failure raises DocumentError.
    """
    path = source if isinstance(source, str) else source.path
    try:
        for entry in VerifyingReader(source) if isinstance(source, str) else source:
            body = entry.body
            if entry.is_carried or entry.previous_head.entry_count < min_index:
                continue
            if outcome is not None and get_nested_text(body, "outcome", "outcome") != outcome:
                continue
            if clause is not None and get_nested_text(body, "outcome", "clause") != clause:
                continue
            if (since or until) and not _is_in_range(
                get_nested_text(body, "recorded_at"), since, until
            ):
                continue
            yield convert_entry_to_row(entry)
    except (BrokenLogError, OSError) as error:
        raise DocumentError(format_log_error(path, error)) from None


def follow_events(path: str, last_count: int | None = None, **filters: Any) -> Iterator[Row]:
    """Yield the rows of `iterate_events`, and then each new one, across rotations, without end.

    `last_count` limits the existing rows to that many of the latest.
    """
    try:
        entries = VerifyingReader(path)
    except BrokenLogError as error:
        raise DocumentError(format_log_error(path, error)) from None
    file_version = filesystem.get_file_version(path)
    rows = iterate_events(entries, **filters)
    yield from rows if last_count is None else deque(rows, last_count)
    while True:
        time.sleep(_POLL_INTERVAL_SECONDS)
        if (new_version := filesystem.get_file_version(path)) != file_version:
            file_version = new_version
            yield from iterate_events(entries, **filters)


def iterate_decisions(path: str, **filters: Any) -> Iterator[Row]:
    """Yield the rows of `iterate_events` that are decisions.

    `actions` has all of a call's actions, and `action` the deciding one. `partial` is true if
    something was redacted. `counted` is false for an entry from `record.py append`.
    `host_approval` is set on a permit that the user gave at the host's prompt.
    """
    return (row for row in iterate_events(path, **filters) if row["event"] == "decision")


def _is_in_range(recorded_at: str, since: datetime | None, until: datetime | None) -> bool:
    timestamp = parse_rfc3339(recorded_at)
    if timestamp is None:
        return False
    return not (since and timestamp < since.timestamp()) and not (
        until and timestamp >= until.timestamp()
    )


def convert_entry_to_row(entry: LogEntry) -> Row:
    """Flatten `entry` into a row as `log show --json` prints it."""
    body, record = entry.body, entry.body.get("guard", {})
    row = {
        "index": entry.previous_head.entry_count,
        "recorded_at": body["recorded_at"],
        "mandate_digest": record.get("mandate_digest"),
    }
    if entry.is_rotation:
        return row | {"event": "rotation", "archive": record["rotation"]["archive"]}
    if "answer" in record:
        return row | {"event": "answer", **record["answer"], "operation": record.get("operation")}
    if definitions := record.get("definitions"):
        return row | {
            "event": "definitions",
            "server": definitions["server"],
            "tools": definitions["tools"],
            "approval": get_nested_text(definitions, "approval", "id") or None,
        }
    if "revoked" in record:
        return row | {"event": "revocation", "mandate_id": record["mandate_id"]}
    is_complete = get_nested_text(body, "outcome", "action_digest") == compute_action_digest(
        body["action"]
    )
    return row | {
        "event": "decision",
        "action": body["action"],
        "actions": get_actions(body),
        "outcome": body["outcome"],
        "partial": not is_complete,
        "counted": bool(record),
        "approval": get_nested_text(record, "request", "id") or None,
        "host_approval": record.get("host_approval"),
        **({"server": server} if (server := get_nested_text(record, "request", "server")) else {}),
    }


def get_actions(body: EntryBody) -> list[Any]:
    """Return all actions of the decision in `body`."""
    actions: list[Any] = body.get("guard", {}).get("actions", [body["action"]])
    return actions


def get_nested_text(value: object, *path: str) -> str:
    """Return the string at `path` in `value`, or "". A logged action may have any structure."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


_BLOCK_BYTES = 2**18
_MAX_SEARCHED_BYTES = 2**26  # Per call of `read_latest_rows`.
_MAX_PARSED_BYTES = 2**21


def read_latest_rows(
    path: str,
    max_count: int,
    before_offset: int | None,
    keywords: Sequence[str],
    predicate: Callable[[Row], bool],
) -> tuple[list[Row], int]:
    """Return up to `max_count` rows, newest first, and the next page's `before_offset` or 0.

    Only lines that contain all `keywords`, ignoring case, are parsed and passed to `predicate`.
    A page ends early at the search limits. Digests are checked, links are not.
    """
    rows: list[Row] = []
    parsed_bytes, byte_keywords = 0, [keyword.encode().lower() for keyword in keywords]
    try:
        with open(path, "rb") as file:
            end_offset = reader.find_valid_end(file, True)[0]
            if before_offset is not None and before_offset < end_offset:
                end_offset = before_offset - len(reader.read_previous_line(file, before_offset))
            for start_offset, line in _search_lines_backward(file, end_offset, byte_keywords):
                entry = None if is_blank(line) else parse_entry(line)
                if entry and not entry.is_carried and predicate(row := convert_entry_to_row(entry)):
                    rows.append(row)
                parsed_bytes += len(line)
                if (
                    len(rows) == max_count
                    or parsed_bytes > _MAX_PARSED_BYTES
                    or end_offset - start_offset > _MAX_SEARCHED_BYTES
                ):
                    return rows, start_offset
    except BrokenLogError as error:
        raise DocumentError(
            f"{path}: an entry {error}. Run `hanria log verify` to locate it"
        ) from None
    except OSError as error:
        if os.path.lexists(path):
            raise DocumentError(format_log_error(path, error)) from None
    return rows, 0


def _search_lines_backward(
    file: BinaryIO, end_offset: int, byte_keywords: list[bytes]
) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and bytes of each matching line, and an empty line at each block start."""
    while end_offset:
        start_offset = max(0, end_offset - _BLOCK_BYTES)
        start_offset -= len(reader.read_previous_line(file, start_offset))
        file.seek(start_offset)
        block = file.read(end_offset - start_offset)
        if _contains_all(block, byte_keywords):
            for line in reversed(block.splitlines(keepends=True)):
                end_offset -= len(line)
                if _contains_all(line, byte_keywords):
                    yield end_offset, line
        yield (end_offset := start_offset), b""


def _contains_all(data: bytes, byte_keywords: list[bytes]) -> bool:
    return all(map(data.lower().__contains__, byte_keywords))
