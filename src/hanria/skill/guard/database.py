"""The SQLite database in a log's state directory. Use it only while the log is locked.

Commits are atomic if the process is killed, but are not synced, so a decision's only fsync is for
its log entry. A power failure may therefore corrupt the file. Every row that a decision depends on
has a checksum or an HMAC, and a mismatch causes a rebuild from the log.
"""

from __future__ import annotations

import errno
import os
import sqlite3
from contextlib import suppress
from hashlib import sha256

from .. import filesystem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FILE_NAME = "state.sqlite3"

# Item n upgrades `user_version` n to n + 1. To change the schema, append an item.
_MIGRATIONS = (
    (
        # Derived from the log: `Store` clears these to rebuild them.
        "CREATE TABLE checkpoint (id INTEGER PRIMARY KEY, data TEXT, checksum BLOB)",
        "CREATE TABLE charges (total_key TEXT, row_index INTEGER, timestamp REAL, total TEXT,"
        " checksum BLOB, PRIMARY KEY (total_key, row_index)) WITHOUT ROWID",
        "CREATE TABLE request_events"
        " (log_offset INTEGER PRIMARY KEY, timestamp REAL, request_id TEXT, is_opening INTEGER)",
        "CREATE INDEX request_events_by_timestamp ON request_events (timestamp)",
        "CREATE INDEX request_events_by_request ON request_events (request_id)",
        # Not in the log: these survive a rebuild.
        "CREATE TABLE secrets (name TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID",
        "CREATE TABLE pending_requests"
        " (id TEXT PRIMARY KEY, call_hmac TEXT, opened_at REAL, data_hmac TEXT, data BLOB)",
        "CREATE INDEX pending_requests_by_call ON pending_requests (call_hmac)",
        "CREATE INDEX pending_requests_by_timestamp ON pending_requests (opened_at)",
        "CREATE TABLE mandate_paths (digest TEXT, path BLOB, PRIMARY KEY (digest, path))"
        " WITHOUT ROWID",
    ),
)
# With `secure_delete` and a truncated journal, no file retains a deleted request's call.
_PRAGMAS = ("synchronous = OFF", "journal_mode = TRUNCATE", "secure_delete = ON")
# Errors that don't imply corruption. Python 3.10 exposes only the message, not the error code.
_SYSTEM_ERRORS = ("disk I/O error", "disk is full", "unable to open", "is locked", "readonly")


class StaleStateError(Exception):
    """The state is corrupt or does not match the log, and must be rebuilt."""


def compute_checksum(*values: object) -> bytes:
    """Return the checksum of a row's `values`."""
    return sha256(ascii(values).encode()).digest()[:16]


class _Connection(sqlite3.Connection):
    """A connection that closes without a ResourceWarning, since a `Guard` has no `close`."""

    def __del__(self) -> None:
        with suppress(sqlite3.ProgrammingError):  # Raised if it never connected.
            self.close()


class Database:
    """A connection that is reused for as long as no other process changes the file."""

    def __init__(self) -> None:
        self.path = ""
        self._connection: sqlite3.Connection | None = None
        self._file_version: object = None
        self._is_corrupt = False

    def is_current(self, directory: str) -> bool:
        """Return whether `directory`'s database is open and unchanged since the last commit."""
        if not self._connection or self._is_corrupt or os.path.dirname(self.path) != directory:
            return False
        return self._file_version == filesystem.get_file_version(self.path)

    def open(self, directory: str) -> None:
        """Connect, and create or upgrade the schema. Replace a file that was found corrupt."""
        self.close()
        path = os.path.join(directory, FILE_NAME)
        if self._is_corrupt and path == self.path:
            for suffix in ("-journal", ""):
                with suppress(FileNotFoundError):
                    os.remove(path + suffix)
        self.path, self._is_corrupt = path, False
        if not os.path.exists(path):  # SQLite would create a world-readable file.
            os.makedirs(directory, 0o700, exist_ok=True)
            filesystem.open_private(path).close()
        try:
            # An absolute path is never parsed as a `file:` URI. `Store` serializes threads.
            self._connection = sqlite3.connect(
                os.path.abspath(path),
                isolation_level=None,
                check_same_thread=False,
                factory=_Connection,
            )
        except sqlite3.Error as error:
            raise OSError(errno.EIO, str(error), path) from None
        for pragma in _PRAGMAS:
            self.query(f"PRAGMA {pragma}")
        self._upgrade_schema()
        self._file_version = filesystem.get_file_version(path)

    def _upgrade_schema(self) -> None:
        ((version,),) = self.query("PRAGMA user_version")
        if version > len(_MIGRATIONS):
            message = f"schema version {version} requires a later version of hanria"
            raise OSError(errno.EINVAL, message, self.path)
        for new_version, statements in enumerate(_MIGRATIONS[version:], version + 1):
            for statement in (*statements, f"PRAGMA user_version = {new_version}"):
                self.execute(statement)
            self.commit()

    @property
    def in_transaction(self) -> bool:
        """Whether there are uncommitted writes."""
        return bool(self._connection and self._connection.in_transaction)

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """Return all rows of `sql`. Raise StaleStateError for corruption, otherwise OSError."""
        if not self._connection:
            raise StaleStateError
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if any(message in str(error) for message in _SYSTEM_ERRORS):
                raise OSError(errno.EIO, str(error), self.path) from None
            self._is_corrupt = True
            raise StaleStateError from None

    def execute(self, sql: str, *parameters: object) -> None:
        """Run a write statement, and begin a transaction if none is open."""
        if not self.in_transaction:
            self.query("BEGIN")
        self.query(sql, *parameters)

    def commit(self) -> None:
        """Commit the open transaction, if any."""
        if self.in_transaction:
            self.query("COMMIT")
            self._file_version = filesystem.get_file_version(self.path)

    def close(self) -> None:
        """Disconnect, rolling back any open transaction."""
        if self._connection:
            self._connection.close()
            self._connection = None
