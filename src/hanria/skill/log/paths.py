"""The paths of a log's auxiliary files."""

from __future__ import annotations

import os

HEAD_SUFFIX, TEMPORARY_HEAD_SUFFIX, LOCK_SUFFIX = ".head", ".head.new", ".lock"
REVOCATIONS_SUFFIX = ".revocations"
ARCHIVE_SUFFIX = ".archive"  # A directory: the segments that `log rotate` has archived.
# A directory: the state database, and escalated calls that the host is asking the user to approve.
STATE_SUFFIX = ".state"


def resolve_log_path(log_path: str) -> str:
    """Resolve a symlink, so that every path to a log uses the same auxiliary files."""
    return os.path.realpath(log_path) if os.path.islink(log_path) else log_path


def list_log_paths(log_path: str) -> list[str]:
    """Return the absolute paths of the log and its auxiliary files, the state directory last."""
    real_path = os.path.realpath(log_path)
    return [
        real_path + suffix
        for suffix in (
            "",
            HEAD_SUFFIX,
            TEMPORARY_HEAD_SUFFIX,
            LOCK_SUFFIX,
            REVOCATIONS_SUFFIX,
            ARCHIVE_SUFFIX,
            STATE_SUFFIX,
        )
    ]
