"""The unredacted calls of pending approval requests, and the HMAC key that identifies calls."""

from __future__ import annotations

import json
import os

from .. import filesystem
from ..strict_json import encode_canonical_json
from . import units

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .database import Database

    Request = dict[str, Any]  # As `approvals show --json` prints it.

_KEY_BYTES, _ID_BYTES = 32, 8
_SELECT_REQUESTS_SQL = "SELECT id, call_hmac, data_hmac, CAST(data AS BLOB) FROM pending_requests"
_INSERT_REQUEST_SQL = "REPLACE INTO pending_requests VALUES (?, ?, ?, ?, ?)"


class PendingRequestStore:
    """The `pending_requests` table. A modified row counts as absent, so it can't be approved."""

    def __init__(self, database: Database, random_bytes: Callable[[int], bytes]) -> None:
        self._database, self._random_bytes = database, random_bytes
        self._key = b""

    def generate_id(self) -> str:
        """Return a random request id."""
        return self._random_bytes(_ID_BYTES).hex()

    def compute_hmac(self, data: bytes) -> str:
        """Return the HMAC of `data`. A digest would let a log reader test guesses of `data`."""
        import hmac

        self._key = self._key or self._load_key() or self._save_key(self._random_bytes(_KEY_BYTES))
        return hmac.digest(self._key, data, "sha256").hex()

    def _load_key(self) -> bytes:
        rows = self._database.query("SELECT value FROM secrets WHERE name = 'hmac_key'")
        return next((key for (key,) in rows if isinstance(key, bytes)), b"")

    def _save_key(self, key: bytes) -> bytes:
        self._database.execute("REPLACE INTO secrets VALUES ('hmac_key', ?)", key)
        self._database.commit()  # Persist `key` before any log entry depends on it.
        return key

    def add_request(self, request: Request) -> None:
        """Store `request` with an HMAC of its content."""
        data = encode_canonical_json(request).encode()
        opened_at = units.parse_recorded_time(request["opened_at"])
        data_hmac = self.compute_hmac(data)
        self._database.execute(
            _INSERT_REQUEST_SQL, request["id"], request["hmac"], opened_at, data_hmac, data
        )

    def get_request(self, request_id: str) -> Request | None:
        """Return the request with the id `request_id`, which may be any string."""
        if not request_id.isascii():  # SQLite can't bind an unpaired surrogate.
            return None
        return next(iter(self._select_requests("WHERE id = ?", request_id)), None)

    def find_request(self, call_hmac: str) -> Request | None:
        """Return the request for the call whose HMAC is `call_hmac`."""
        return next(iter(self._select_requests("WHERE call_hmac = ?", call_hmac)), None)

    def list_requests(self) -> list[Request]:
        """Return all stored requests."""
        return self._select_requests("")

    def _select_requests(self, condition: str, *parameters: object) -> list[Request]:
        requests = []
        rows = self._database.query(f"{_SELECT_REQUESTS_SQL} {condition}", *parameters)
        for request_id, call_hmac, data_hmac, data in rows:
            if data and data_hmac == self.compute_hmac(data):
                request = json.loads(data)
                if (request["id"], request["hmac"]) == (request_id, call_hmac):
                    requests.append(request)
        return requests

    def remove_request(self, request_id: str) -> None:
        """Delete the request with the id `request_id`, if it is stored."""
        self._database.execute("DELETE FROM pending_requests WHERE id = ?", request_id)

    def remove_closed_requests(self) -> None:
        """Delete each request that is not in `request_events`, or was answered since it opened."""
        self._database.execute(
            "DELETE FROM pending_requests WHERE id NOT IN (SELECT request_id FROM"
            " (SELECT request_id, is_opening, max(log_offset) FROM request_events"
            " GROUP BY request_id) WHERE is_opening)"
        )

    def migrate_files(self) -> None:
        """Import the `key` and `request-*` files of version 0.9.0, and delete its state files.

        Repeating an interrupted migration is safe, since `key` is deleted last.
        """
        directory = os.path.dirname(self._database.path)
        paths = {
            name: os.path.join(directory, name)
            for name in os.listdir(directory)
            if name in ("key", "summary") or name.startswith(("request-", "call-", "rows-"))
        }
        if "key" in paths:
            if len(key := _read_bytes(paths["key"])) == _KEY_BYTES and not self._load_key():
                self._key = self._save_key(key)
            for name, path in paths.items():
                if name.startswith("request-"):
                    data_hmac, _, data = _read_bytes(path).partition(b"\n")
                    if data and data_hmac == self.compute_hmac(data).encode():
                        self.add_request(json.loads(data))
            self._database.execute("DELETE FROM checkpoint")  # The rebuild drops closed requests.
            self._database.commit()
            with filesystem.open_private(self._database.path) as file:
                os.fsync(file.fileno())
        for name in sorted(paths, key="key".__eq__):
            os.remove(paths[name])


def _read_bytes(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
