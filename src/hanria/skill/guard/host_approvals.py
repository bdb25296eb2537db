"""Record the escalated calls that the user allows at the host's own prompt.

No host reports the answer, only that a tool has run. So the entry that an allowed call would get is
stored in the log's state directory at escalation, and appended once the host reports the run.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from hashlib import sha256

from ..constants import Outcome
from ..filesystem import write_file
from ..log import paths
from ..strict_json import encode_canonical_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime

    from ..log.records import EntryBody, GuardRecord
    from .store import Store

_RETENTION_SECONDS = 30 * 24 * 3600  # Hosts report no denials, so unused entry files expire.
_APPROVAL_REASON = "The person allowed this at the host's prompt."


def save_pending_call(store: Store, call_id: str, decision: EntryBody, record: GuardRecord) -> None:
    """Store the redacted entry for `call_id`. Call with the log locked, after its escalation."""
    path = _get_pending_path(store, call_id)
    directory = os.path.dirname(path)
    os.makedirs(os.path.dirname(directory), 0o700, exist_ok=True)
    os.makedirs(directory, 0o700, exist_ok=True)
    _purge_expired_files(directory)
    record = record | {"host_approval": {"escalation_index": store.writer.tail.entry_count - 1}}
    # Logging `signed_by` again would deactivate a signed mandate that has since replaced this one.
    record.pop("signed_by", None)
    outcome = decision["outcome"] | {"outcome": Outcome.PERMIT, "reason": _APPROVAL_REASON}
    entry = {"action": decision["action"], "outcome": outcome, "facts": record}
    write_file(path, encode_canonical_json(entry).encode(), private=True)


def record_approval(store: Store, call_id: str, now: datetime) -> None:
    """Append the pending entry for `call_id`, at most once. Do nothing if there is none."""
    path = _get_pending_path(store, call_id)

    def append_entry(store: Store) -> None:
        if os.path.exists(path):  # Another process may have recorded it before the lock.
            with open(path, "rb") as file:
                entry = json.load(file)
            store.append_entry(
                entry["facts"], now, {"action": entry["action"], "outcome": entry["outcome"]}
            )
            os.remove(path)

    if os.path.exists(path):
        store.run_transaction(append_entry, now)


def _get_pending_path(store: Store, call_id: str) -> str:
    name = sha256(call_id.encode()).hexdigest()
    return os.path.join(paths.resolve_log_path(store.path) + paths.STATE_SUFFIX, "prompts", name)


def _purge_expired_files(directory: str) -> None:
    cutoff = time.time() - _RETENTION_SECONDS
    with os.scandir(directory) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if entry.stat().st_mtime < cutoff:
                    os.remove(entry.path)
