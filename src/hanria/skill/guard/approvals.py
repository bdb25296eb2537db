"""Approval requests and their answers. Except in `list_requests`, the `store` must be locked."""

from __future__ import annotations

import os
from contextlib import suppress
from datetime import datetime, timezone

from ..credentials import scanner as credentials
from ..errors import DocumentError, format_alternatives, quote_text
from ..log.writer import format_timestamp
from ..strict_json import compute_mandate_digest, encode_canonical_json, read_file, read_json
from . import units
from .checkpoint import APPROVAL_TTL_SECONDS
from .database import StaleStateError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Sequence
    from typing import Any

    from ..log.records import AnswerRecord, GuardRecord, RequestRecord
    from ..policy.mandate import Mandate
    from .call import Call, Ruling
    from .pending_requests import Request
    from .store import Store

_MAX_CLOCK_SKEW_SECONDS = 60  # How far in the future an approval may be dated.
_FINGERPRINT_LENGTH = 8
_SIGNED_FIELDS = ("id", "call", "mandate_digest", "verdict", "decided_at", "by", "note")
_STATUS_BY_VERDICT = {"approve": "approved", "deny": "denied"}


def compute_call_hmac(store: Store, mandate: Mandate, call: Call) -> str:
    """Return the identity of `call` under `mandate`, which excludes justifications."""
    identity: list[object]
    if call.whole is None:
        identity = [{**action, "justification": None} for action in call.actions]
    else:
        # Include the operations: the same path may since have become a symlink to another file.
        operations = [action.get("operation") for action in call.actions]
        identity = [call.whole, _list_agents(call), operations]
    if call.server:
        identity.append(call.server.digest)
    if call.definition_digest is not None:
        identity.append(call.definition_digest)
    data = encode_canonical_json([mandate.digest, identity]).encode()
    return store.pending_requests.compute_hmac(data)


def add_server_fields(record: RequestRecord, store: Store, call: Call) -> None:
    """Set `server` and `gate` in `record` if `call` comes from a gate."""
    if call.server and call.gate_id:
        record["server"] = _format_server(store, call.server.digest, call.server.summary)
        record["gate"] = store.pending_requests.compute_hmac(call.gate_id.encode())


def _format_server(store: Store, digest: str, label: str) -> str:
    """Append a fingerprint, which distinguishes servers that have the same `label`."""
    fingerprint = store.pending_requests.compute_hmac(digest.encode())[:_FINGERPRINT_LENGTH]
    return f"{label} [{fingerprint}]"


def _list_agents(call: Call) -> list[str]:
    return sorted({action["requested_by"]["agent"] for action in call.actions})


def store_pending_request(
    store: Store, call: Call, ruling: Ruling, record: GuardRecord, now: datetime, mandate_path: str
) -> None:
    """Store the unredacted call of a new request, so that the approver sees what they approve."""
    request = _build_request(record, ruling.action, ruling.to_dict(), format_timestamp(now))
    payload = ruling.action if call.whole is None and len(call.actions) == 1 else call.whole
    request |= {
        "hmac": record["request"]["call"],
        "actions": list(call.actions),
        "call": list(call.actions) if payload is None else payload,
        "agents": _list_agents(call),
    }
    if call.server:
        request["server"] = _format_server(store, call.server.digest, call.server.description)
    if call.server and call.definition_change:
        request["definition_difference"] = call.definition_change.difference
        request["definitions"] = {
            "server_key": call.server.key,
            "server": call.server.summary,
            "tools": [call.definition_change.definition],
        }
    store.pending_requests.add_request(request)
    path = os.path.abspath(mandate_path)
    with suppress(ValueError):  # On Windows, the mandate and the log may be on different drives.
        # A relative path stays valid if the project is moved.
        path = os.path.relpath(path, _get_log_directory(store))
    sql = "REPLACE INTO mandate_paths VALUES (?, ?)"
    store.database.execute(sql, record["mandate_digest"], os.fsencode(path))
    store.database.commit()


def _get_log_directory(store: Store) -> str:
    return os.path.dirname(os.path.realpath(store.path))


def _build_request(
    record: GuardRecord, action: dict[str, Any], outcome: dict[str, Any], opened_at: str
) -> Request:
    expiry = units.parse_recorded_time(opened_at) + units.DAY_SECONDS
    return {
        "id": record["request"]["id"],
        "status": "pending",
        "agent": action.get("requested_by", {}).get("agent"),
        "operation": action.get("operation"),
        "reason": outcome["reason"],
        "clause": outcome.get("clause"),
        "opened_at": opened_at,
        "expires_at": units.format_rfc3339(expiry),
        "mandate_id": record["mandate_id"],
        "mandate_digest": record["mandate_digest"],
        "needs_signature": "signed_by" in record,
        **{name: value for name, value in record["request"].items() if name in ("server", "gate")},
    }


class RequestSnapshot:
    """A copy of the state that request statuses depend on, usable after the log is unlocked."""

    def __init__(self, store: Store) -> None:
        self._store, self._inode = store, store.writer.inode
        query = store.database.query
        self._offsets = query("SELECT log_offset FROM request_events ORDER BY log_offset")
        self._pending = {item["id"]: item for item in store.pending_requests.list_requests()}
        self._answered_calls = set(store.checkpoint.answers)
        self._inactive_digests = set(store.checkpoint.inactive_statuses)
        self._mandate_paths: dict[str, list[bytes]] = {}
        for digest, path in query("SELECT digest, CAST(path AS BLOB) FROM mandate_paths"):
            self._mandate_paths.setdefault(digest, []).append(path)

    def build_requests(self, now: float) -> list[Request]:
        """Read the requests from the log, oldest first, each with its status at `now`."""
        requests: dict[str, Request] = {}
        for (offset,) in self._offsets:
            body = self._store.read_entry(offset, self._inode).body
            record = body["guard"]
            answer, event = record.get("answer"), record.get("request")
            if event and event["step"] == "opened":
                requests[event["id"]] = _build_request(
                    record, body["action"], body["outcome"], body["recorded_at"]
                )
            elif event and event["id"] in requests:
                requests[event["id"]]["status"] = "used"
            elif answer and answer["id"] in requests:
                requests[answer["id"]] |= summarize_response(answer)
                if answer["verdict"] == "approve" and not self._is_usable(answer, now):
                    requests[answer["id"]]["status"] = "expired"
        for request in requests.values():
            if request["status"] != "pending":
                continue
            stored_request = self._pending.get(request["id"])
            if not (stored_request and _is_answerable(request, self._inactive_digests, now)):
                request["status"] = "expired"
            elif "server" in stored_request:
                request["server"] = stored_request["server"]
        return list(requests.values())

    def _is_usable(self, answer: AnswerRecord, now: float) -> bool:
        if answer["call"] not in self._answered_calls or not _is_within_ttl(answer, now):
            return False
        digest = answer["mandate_digest"]
        if (paths := self._mandate_paths.pop(digest, None)) and all(
            self._has_mandate_changed(os.fsdecode(path), digest) for path in paths
        ):
            self._inactive_digests.add(digest)
        return digest not in self._inactive_digests

    def _has_mandate_changed(self, path: str, digest: str) -> bool:
        """Return whether the file `path` was renewed or edited. Neither writes a log entry."""
        try:
            document = read_json(os.path.join(_get_log_directory(self._store), path))
            return compute_mandate_digest(document) != digest
        except ValueError:  # An unreadable or moved file does not show that the mandate changed.
            return False


def list_requests(store: Store, now: datetime | None = None) -> list[Request]:
    """Return the last day's requests under any mandate, oldest first.

    The log is locked only for the snapshot, so that decisions don't wait while it is read.
    """
    if not store.has_log():
        return []
    now = now or datetime.now(timezone.utc)
    timestamp = now.timestamp()
    snapshot = store.run_transaction(RequestSnapshot, now)
    try:
        return snapshot.build_requests(timestamp)
    except (StaleStateError, OSError):
        return store.run_transaction(
            lambda store: RequestSnapshot(store).build_requests(timestamp), now
        )


def read_logged_operation(store: Store, request_id: str) -> Any:
    """Return the operation in the entry that opened `request_id`, redacted as the log has it."""
    sql = "SELECT log_offset FROM request_events WHERE request_id = ? AND is_opening"
    for (offset,) in store.database.query(sql, request_id):
        return store.read_entry(offset).body["action"].get("operation")
    return None


def find_request(store: Store, request_id: str, now: float) -> Request:
    """Return a request of the last day. Its `call` is None unless it is pending."""
    request = store.pending_requests.get_request(request_id)
    if request and _is_answerable(request, store.checkpoint.inactive_statuses, now):
        return request
    for request in RequestSnapshot(store).build_requests(now):
        if request["id"] == request_id:
            return request | {"call": None}
    raise DocumentError(f"{store.path} has no request {quote_text(request_id)} from the last day")


def _is_answerable(request: Request, inactive_digests: Container[str], now: float) -> bool:
    expiry = units.parse_recorded_time(request["opened_at"]) + units.DAY_SECONDS
    return now < expiry and request["mandate_digest"] not in inactive_digests


def require_pending(request: Request) -> Request:
    """Return `request`, or raise DocumentError if its status is not "pending"."""
    if request["status"] != "pending":
        raise DocumentError(f"Request {request['id']} is no longer pending: {request['status']}")
    return request


def build_approval_response(
    request: Request, mandate: Mandate, approve: bool, by: str, note: str | None, now: datetime
) -> AnswerRecord:
    """Build the unsigned answer to `request`. Raise DocumentError if `by` may not answer."""
    if request["mandate_digest"] != mandate.digest:
        raise DocumentError(
            f"Request {request['id']} was made under another mandate, or another version of this "
            "one. The agent has to ask again"
        )
    _require_valid_approver(by, mandate, request["agents"])
    if credentials.mask_credentials([by, note]) != [by, note]:
        raise DocumentError(
            "The approver's name or the note appears to contain a credential, and would be logged"
        )
    return {
        "id": request["id"],
        "call": request["hmac"],
        "mandate_digest": mandate.digest,
        "verdict": "approve" if approve else "deny",
        "decided_at": format_timestamp(now),
        "by": by,
        "note": note,
    }


def summarize_response(answer: AnswerRecord) -> dict[str, Any]:
    """Return the fields of `answer` that `approvals decide --json` prints."""
    expiry = units.parse_recorded_time(answer["decided_at"]) + APPROVAL_TTL_SECONDS
    return {
        "status": _STATUS_BY_VERDICT[answer["verdict"]],
        "id": answer["id"],
        "by": answer["by"],
        "note": answer["note"],
        "decided_at": answer["decided_at"],
        "holds_until": units.format_rfc3339(expiry),
    }


def _require_valid_approver(approver: str, mandate: Mandate, agents: Sequence[str]) -> None:
    from unicodedata import normalize

    approver_name, *agent_names = (
        normalize("NFKC", name).strip().casefold() for name in (approver, *agents)
    )
    if not approver_name or not approver.isprintable():
        raise DocumentError("The approver's name (`by`, or --by) must be non-blank and printable")
    if approver_name in agent_names:
        raise DocumentError(f"{quote_text(approver)} opened this request, and so can't decide it")
    if mandate.approvers and approver not in mandate.approvers:
        allowed_approvers = format_alternatives(mandate.approvers)
        raise DocumentError(f"Only {allowed_approvers} may decide under this mandate")


def encode_signed_statement(answer: AnswerRecord) -> bytes:
    """Return the bytes that the signature of `answer` covers."""
    fields = dict(answer)
    return encode_canonical_json({name: fields[name] for name in _SIGNED_FIELDS}).encode()


def is_signed(answer: AnswerRecord, signers_path: str) -> bool:
    """Return whether `answer` is signed with a key that `signers_path` lists for its `by`."""
    from .signatures import APPROVAL_NAMESPACE, AllowedSigners

    if "signature" not in answer:
        return False
    signers = AllowedSigners(signers_path, read_file(signers_path))
    statement, signature = encode_signed_statement(answer), answer["signature"]
    return bool(signers.find_signers(statement, signature, APPROVAL_NAMESPACE, [answer["by"]]))


def find_unused_response(store: Store, call_hmac: str, now: float) -> AnswerRecord | None:
    """Return the unused, unexpired answer for the call whose HMAC is `call_hmac`."""
    if call_hmac not in store.checkpoint.answers:
        return None
    _, offset = store.checkpoint.answers[call_hmac]
    answer = store.read_entry(offset).body["guard"]["answer"]
    return answer if _is_within_ttl(answer, now) else None


def _is_within_ttl(answer: AnswerRecord, now: float) -> bool:
    age = now - units.parse_recorded_time(answer["decided_at"])
    is_future_approval = answer["verdict"] == "approve" and age < -_MAX_CLOCK_SKEW_SECONDS
    return age < APPROVAL_TTL_SECONDS and not is_future_approval
