"""Reading a log's entries, forward or backward, and its head file."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from ..errors import DocumentError
from ..strict_json import parse_json
from . import paths
from .chain import (
    EMPTY_HEAD,
    MAX_LINE_BYTES,
    BrokenLogError,
    Head,
    LogEntry,
    is_blank,
    is_digest,
    is_partial_line,
    parse_entry,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

_PROGRESS_INTERVAL_LINES = 4096


def read_entries_forward(
    file: BinaryIO, end_offset: int, offset: int = 0, head: Head = EMPTY_HEAD
) -> Iterator[tuple[int, int, LogEntry]]:
    """Yield the start offset, end offset and entry of each line from `offset` to `end_offset`.

    Raise BrokenLogError unless the entries form a chain that continues from `head`. A rotation
    entry may start the chain at any position.
    """
    file.seek(offset)
    line_number = 0
    try:
        while line := file.readline(min(MAX_LINE_BYTES + 1, end_offset - offset)):
            start_offset, offset, line_number = offset, offset + len(line), line_number + 1
            if line_number % _PROGRESS_INTERVAL_LINES == 0:
                _print_progress(f"Reading the log: {offset / end_offset:.0%}")
            if is_blank(line):
                continue
            try:
                entry = parse_entry(line)
                if entry.previous_head != head and not (head == EMPTY_HEAD and entry.is_rotation):
                    raise BrokenLogError(
                        "doesn't link to the previous entry, so an entry was removed or moved"
                    )
            except BrokenLogError as error:
                reason = f"entry {head.entry_count}, on line {line_number}, {error}"
                raise BrokenLogError(reason, at=head.entry_count) from None
            head = entry.head
            yield start_offset, offset, entry
    finally:
        if line_number >= _PROGRESS_INTERVAL_LINES:
            _print_progress("")


def _print_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"{text:24}", end="\r", file=sys.stderr, flush=True)


def read_entries_backward(file: BinaryIO, end_offset: int) -> Iterator[LogEntry]:
    """Yield the entries before `end_offset`, last first. Digests are checked, links are not."""
    offset = end_offset
    while offset > 0:
        line = read_previous_line(file, offset)
        offset -= len(line) + 1
        if is_blank(line):
            continue
        try:
            yield parse_entry(line)
        except BrokenLogError:
            with open(file.fileno(), "rb", closefd=False) as buffered_file:
                # Reading forward raises an error that names the first invalid entry.
                for _ in read_entries_forward(buffered_file, end_offset):
                    pass
            raise


def read_first_entry(file: BinaryIO, end_offset: int | None = None) -> LogEntry | None:
    """Return the first entry before `end_offset` or the file's end, or None if there is none."""
    end_offset = file.seek(0, os.SEEK_END) if end_offset is None else end_offset
    return next((entry for _, _, entry in read_entries_forward(file, end_offset)), None)


def read_entry_at(log_path: str, offset: int, inode: int) -> LogEntry:
    """Read the entry at byte `offset` of the file `inode`, unless a rotation has replaced it."""
    with open(log_path, "rb") as file:
        if os.fstat(file.fileno()).st_ino != inode:
            raise BrokenLogError("was rotated")
        file.seek(offset)
        return parse_entry(file.readline(MAX_LINE_BYTES))


def read_previous_line(file: BinaryIO, end_offset: int) -> bytes:
    """Return the bytes between `end_offset` and the preceding newline."""
    read_size = 4096
    while True:
        start_offset = file.seek(max(0, end_offset - read_size))
        _, newline, line = file.read(end_offset - start_offset).rpartition(b"\n")
        if newline or not start_offset or read_size > MAX_LINE_BYTES:
            return line
        read_size *= 4


def find_valid_end(file: BinaryIO, has_head: bool) -> tuple[int, bool]:
    """Return the log's size without any partial last line, and whether it has such a line."""
    size = file.seek(0, os.SEEK_END)
    last_line = read_previous_line(file, size)
    # Without a head file, only the first append can have been interrupted.
    is_partial = is_partial_line(last_line) and (has_head or len(last_line) == size)
    return size - len(last_line) * is_partial, is_partial


def read_head_bytes(log_path: str) -> bytes | None:
    """Return the content of the log's head file, or None if it does not exist."""
    try:
        with open(log_path + paths.HEAD_SUFFIX, "rb", buffering=0) as file:
            return file.read(4096)
    except FileNotFoundError:
        return None


def parse_head(data: bytes | None) -> Head | None:
    """Parse a head file's `data`, or return None for None. Raise BrokenLogError if invalid."""
    if data is None:
        return None
    with suppress(DocumentError):
        match parse_json(data):
            case {"head": str(digest), "count": count} if is_digest(digest) and type(count) is int:
                return Head(digest, count)
    raise BrokenLogError("its head file is damaged. Restore it, or verify with --expect-head")


def require_interrupted_append(file: BinaryIO, end_offset: int, head: Head) -> None:
    """Raise BrokenLogError unless a process crash or a power failure explains why `head` lags."""
    next_entry = None
    for entry in read_entries_backward(file, end_offset):
        if next_entry and not (entry.head_may_lag and entry.head == next_entry.previous_head):
            break
        if entry.previous_head == head:
            return
        next_entry = entry
    raise create_head_mismatch_error(next(read_entries_backward(file, end_offset), None))


def create_head_mismatch_error(last_entry: LogEntry | None) -> BrokenLogError:
    """Build the error for a log whose `last_entry` is not the expected head."""
    tail = last_entry.head if last_entry else EMPTY_HEAD
    reason = "the log doesn't end at the expected head, so entries were lost, added or replaced"
    return BrokenLogError(reason, entries=tail.entry_count, head=tail.digest)


def create_missing_log_error(log_path: str) -> BrokenLogError:
    """Build the error for a head file whose log is missing or empty."""
    reason = (
        f"the log is missing or empty, but {log_path}{paths.HEAD_SUFFIX} says that it had "
        "entries. If you moved it to start a new one, move its head file too. If not, entries "
        "were lost"
    )
    return BrokenLogError(reason, entries=0, head=EMPTY_HEAD.digest)
