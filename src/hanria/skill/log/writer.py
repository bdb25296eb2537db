"""Appending to a log.

An append writes the entry and then the head file. A crash therefore leaves either a partial last
line, or a head that is one valid entry behind. Neither was acknowledged, so neither is an error.
The next append repairs both before it writes, so they never accumulate.
"""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress
from datetime import datetime, timezone

from .. import filesystem
from ..errors import DocumentError
from . import archives, paths, reader
from .chain import EMPTY_HEAD, MAX_LINE_BYTES, Head, LogEntry, create_entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import BinaryIO

    from .records import EntryBody

_HEAD_SIZE = 128  # Fixed, so that one write within one disk sector replaces a head.


class LogWriter:
    """A context manager that locks a log for appending. It may be entered repeatedly.

    `tail` is the head after the last entry, and `end_offset` is where the next entry starts.
    """

    file: BinaryIO

    def __init__(self, path: str) -> None:
        self._unresolved_path = self.path = path
        self.tail, self.end_offset = EMPTY_HEAD, 0
        self.inode = 0  # The inode of `file`. A rotation changes it and invalidates offsets.
        self._head_data: bytes | None = None
        self._last_line = b""  # Empty unless this writer appended the log's last line.

    def __enter__(self) -> LogWriter:
        path = self.path = paths.resolve_log_path(self._unresolved_path)
        # Avoid `enter_context`: in Python 3.15 it imports `inspect`, which slows hook start-up.
        with ExitStack() as stack:
            try:
                lock_file = filesystem.open_private(path + paths.LOCK_SUFFIX)
            except FileNotFoundError:
                os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
                lock_file = filesystem.open_private(path + paths.LOCK_SUFFIX)
            stack.callback(lock_file.close)
            filesystem.acquire_lock(lock_file)
            if not os.path.exists(path) and os.path.exists(path + paths.HEAD_SUFFIX):
                raise reader.create_missing_log_error(path)
            self._open_live_file(stack)
            self._head_data = reader.read_head_bytes(path)
            if not self._is_unchanged_since_append():
                self._recover_tail()
            self._exit_stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def _open_live_file(self, stack: ExitStack) -> None:
        """Open and lock the log itself, so that deleting the lock file admits no second writer."""
        while True:
            self.file = filesystem.open_private(self.path)
            stack.callback(self.file.close)
            filesystem.acquire_advisory_lock(self.file)
            self.inode = os.fstat(self.file.fileno()).st_ino
            if self.inode == os.stat(self.path).st_ino:  # Otherwise it was rotated meanwhile.
                return

    def _is_unchanged_since_append(self) -> bool:
        if not self._last_line or self._head_data != _encode_head(self.tail):
            return False
        self.file.seek(self.end_offset - len(self._last_line))
        return self.file.read(len(self._last_line) + 1) == self._last_line

    def _recover_tail(self) -> None:
        """Read the last entry, check it against the head file, and update a lagging head."""
        self._last_line = b""
        head = reader.parse_head(self._head_data)
        self.end_offset, _ = reader.find_valid_end(self.file, head is not None)
        last_entry = next(reader.read_entries_backward(self.file, self.end_offset), None)
        self.tail = last_entry.head if last_entry else EMPTY_HEAD
        if head and head != self.tail:
            if not last_entry:
                raise reader.create_missing_log_error(self.path)
            reader.require_interrupted_append(self.file, self.end_offset, head)
        if last_entry and head != self.tail:
            self._write_head(self.tail, durably=True)

    def append_entry(self, fields: EntryBody, now: datetime | None) -> tuple[int, LogEntry]:
        """Write an entry and update the head, or do neither. Return its offset and the entry."""
        entry, line = create_entry(self.tail, fields | {"recorded_at": format_timestamp(now)})
        if len(line) > MAX_LINE_BYTES:
            raise DocumentError(f"The entry would be larger than {MAX_LINE_BYTES:,} bytes")
        separator = b""
        if not self._last_line:
            separator = b"\n" * bool(reader.read_previous_line(self.file, self.end_offset))
            self.file.truncate(self.end_offset)
        try:
            filesystem.write_durably(self.file, self.end_offset, separator + line)
            if not self.end_offset:
                # A new log's directory entry must be durable before the head file is written.
                filesystem.sync_parent_directory(self.path)
            self._write_head(entry.head, durably=not entry.head_may_lag)
        except OSError:
            if reader.read_head_bytes(self.path) != _encode_head(entry.head):
                self.file.truncate(self.end_offset)
            raise
        offset = self.end_offset + len(separator)
        self.tail, self.end_offset, self._last_line = entry.head, offset + len(line), line
        return offset, entry

    def start_segment(self, carried_bodies: Iterable[EntryBody], now: datetime) -> str:
        """Archive the file, and replace it with a rotation entry and `carried_bodies`.

        Return the archive's path. Nothing may be appended until the writer is entered again.
        The head file lags, as `head_may_lag` allows, until the next `__enter__` updates it.
        A single rename therefore commits the rotation, and a crash before it changes no entry.
        """
        self.file.truncate(self.end_offset)  # Drops a partial last line.
        with open(self.file.fileno(), "rb", closefd=False) as file:
            first_entry = reader.read_first_entry(file)
        if not first_entry:
            raise DocumentError(f"{self.path} has no entry to archive")
        name = archives.build_archive_name(first_entry)
        archive_path = os.path.join(self.path + paths.ARCHIVE_SUFFIX, name)
        rotation: EntryBody = {
            "recorded_at": format_timestamp(now),
            "guard": {"rotation": {"archive": name}},
        }
        head, lines = self.tail, []
        for body in (rotation, *carried_bodies):
            entry, line = create_entry(
                head, body | {"guard": body["guard"] | {"head_may_lag": True}}
            )
            head = entry.head
            lines.append(line)
        self._write_head(self.tail, durably=True)
        self._link_archive(archive_path)
        filesystem.write_file(self.path, b"".join(lines))
        self._last_line = b""
        return archive_path

    def _link_archive(self, archive_path: str) -> None:
        directory, stat_result = os.path.dirname(archive_path), os.stat(self.path)
        # Whoever can read the log can read its archives, also if root rotates it.
        read_bits = stat_result.st_mode & 0o044
        os.makedirs(directory, 0o700 | read_bits | read_bits >> 2, exist_ok=True)
        with suppress(OSError, AttributeError):
            os.chown(directory, stat_result.st_uid, stat_result.st_gid)
        # An interrupted rotation may have created the hard link already.
        if not (os.path.exists(archive_path) and os.path.samefile(archive_path, self.path)):
            os.link(self.path, archive_path)
        filesystem.sync_parent_directory(archive_path)
        filesystem.sync_parent_directory(self.path)

    def _write_head(self, head: Head, durably: bool) -> None:
        data, path = _encode_head(head), self.path + paths.HEAD_SUFFIX
        if len(self._head_data or b"") == _HEAD_SIZE:
            with filesystem.open_private(path) as file:
                (filesystem.write_durably if durably else filesystem.write_at)(file, 0, data)
        else:
            with filesystem.open_private(self.path + paths.TEMPORARY_HEAD_SUFFIX) as file:
                file.truncate(0)
                filesystem.write_durably(file, 0, data)
            os.replace(self.path + paths.TEMPORARY_HEAD_SUFFIX, path)
            filesystem.sync_parent_directory(path)
        self._head_data = data


def _encode_head(head: Head) -> bytes:
    text = f'{{"head": "{head.digest}", "count": {head.entry_count}}}'
    return f"{text:{_HEAD_SIZE - 1}}\n".encode()


def format_timestamp(now: datetime | None) -> str:
    """Format `now`, or the current time, as an entry's `recorded_at`."""
    utc_time = (now or datetime.now(timezone.utc)).astimezone(timezone.utc)
    return utc_time.isoformat(timespec="microseconds")
