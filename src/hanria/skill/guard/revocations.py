"""Revoked and replaced mandates, stored outside the log so that they survive its rotation."""

from __future__ import annotations

from .. import filesystem
from ..errors import DocumentError
from ..log import paths
from ..log.chain import is_digest
from ..strict_json import decode_text


class RevocationStore:
    """The union of the log's `.revocations` file and all revocations this process has seen."""

    def __init__(self) -> None:
        self._statuses: dict[str, str] = {}  # "revoked" or "replaced", by mandate digest.
        self._file_data = b""
        self._file_statuses: dict[str, str] = {}

    def load(self, log_path: str) -> dict[str, str]:
        """Return the status of each mandate digest. Raise DocumentError for an invalid file."""
        path = log_path + paths.REVOCATIONS_SUFFIX
        try:
            with open(path, "rb") as file:
                data = file.read()
        except (FileNotFoundError, NotADirectoryError):
            data = b""
        except OSError as error:
            raise DocumentError(f"{path}: {error.strerror}") from None
        if data != self._file_data:
            self._file_statuses, self._file_data = _parse_statuses(path, data), data
            self._merge_statuses(self._file_statuses)
        return self._statuses

    def synchronize(self, log_path: str, statuses: dict[str, str]) -> None:
        """Update both `statuses` and the file to their union. The log must be locked."""
        if self.load(log_path) == statuses == self._file_statuses:
            return
        self._merge_statuses(statuses)
        statuses.update(self._statuses)
        if statuses != self._file_statuses:
            data = "".join(f"{digest} {status}\n" for digest, status in statuses.items()).encode()
            path = log_path + paths.REVOCATIONS_SUFFIX
            filesystem.write_file(path, data, permissions_from=log_path)

    def _merge_statuses(self, statuses: dict[str, str]) -> None:
        for digest, status in statuses.items():
            if self._statuses.get(digest) != "revoked":
                self._statuses[digest] = status


def _parse_statuses(path: str, data: bytes) -> dict[str, str]:
    try:
        lines = decode_text(data).splitlines()
    except DocumentError as error:
        raise DocumentError(f"{path}: {error}") from None
    statuses = {}
    for line_number, line in enumerate(lines, 1):
        digest, _, status = line.strip().partition(" ")
        if is_digest(digest) and status in ("revoked", "replaced"):
            statuses[digest] = status
        elif digest:
            message = 'expected a mandate digest followed by "revoked" or "replaced"'
            raise DocumentError(f"{path}: line {line_number}: {message}")
    return statuses
