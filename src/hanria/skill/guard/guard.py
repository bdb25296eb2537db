"""`Guard`, the interface through which the check, the hook, the gate and the console use a log."""

from __future__ import annotations

import os
from datetime import datetime, timezone

from ..constants import Outcome
from ..errors import DocumentError
from ..log import paths
from ..log.verification import build_append_result
from ..policy.decision import Decision
from . import budgets, units
from .call import Call, Ruling
from .evaluation import Evaluation
from .mandate_loader import LoadedMandate, MandateLoader
from .signature_file import REVOKED_KEYS_SUFFIX, SIGNATURE_SUFFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping, Sequence
    from typing import Any, TypeVar, overload

    from ..filesystem import FilePath
    from ..log.records import GuardRecord
    from ..policy.mandate import Mandate
    from .call import ServerIdentity
    from .checkpoint import Checkpoint
    from .pending_requests import Request
    from .store import Store
    from .tool_definitions import ToolDefinitionStore

    ToolFunction = TypeVar("ToolFunction", bound=Callable[..., Any])

_INACTIVE_MESSAGES = {
    "revoked": "has been revoked",
    "replaced": "has been replaced by a later signed mandate with its id",
}
_MAX_NOTE_LENGTH = 2000
_DEFAULT_AGENT = "agent"


class Guard:
    """A mandate file, the log that holds its budgets and approvals, and its required signers.

    Every method reads the current files, and threads may share an instance. All methods except
    `decide`, `check` and `check_tool` raise DocumentError on failure. `random_bytes` generates
    request ids and the HMAC key; replace it only for reproducible examples.
    """

    def __init__(
        self,
        mandate: FilePath,
        log: FilePath | None = None,
        signers: FilePath | None = None,
        owners: Sequence[str] = (),
        *,
        random_bytes: Callable[[int], bytes] = os.urandom,
    ) -> None:
        if owners:
            _require_type("owners", not isinstance(owners, str), "a sequence of names", owners)
        self.signers = None if signers is None else os.fspath(signers)
        self._loader = MandateLoader(os.fspath(mandate), self.signers, owners or ())
        self._store: Store | None = None
        if log is not None:
            from . import store  # Imports `sqlite3`, which a check without a log does not need.

            self._store = store.Store(os.fspath(log), random_bytes)

    def load_mandate(self) -> Mandate:
        """Return the mandate, even if expired. It is the same object until its file changes."""
        mandate = self._loader.load_mandate().mandate
        if self._store:
            self._require_active(self._store.get_inactive_status(mandate.digest))
        return mandate

    def is_expired(self, mandate: Mandate, now: datetime | None = None) -> bool:
        """Return whether `mandate` has expired at `now`, or by a later timestamp in the log."""
        if mandate.is_expired(now):
            return True
        return bool(
            self._store
            and self._store.query_checkpoint(lambda state: _find_logged_expiry(state, mandate))
        )

    def check(self, action: object, now: datetime | None = None) -> Ruling:
        """Decide a call that consists of the one action document `action`."""
        return self.decide(Call.of(action), now)

    def check_tool(
        self,
        name: str,
        arguments: Mapping[str, Any],
        now: datetime | None = None,
        *,
        agent: str = _DEFAULT_AGENT,
    ) -> Ruling:
        """Decide a call of the tool `name`, as the mandate's `tools` map it. Never raises."""
        from .tool_calls import build_python_call

        try:
            mandate = self._loader.load_mandate().mandate
            call = build_python_call(mandate, self.list_protected_paths(), name, arguments, agent)
        except Exception as error:
            return _convert_error_to_ruling(error)
        return self.decide(call, now, mandate)

    if TYPE_CHECKING:

        @overload
        def protect_tool(self, function: ToolFunction, /) -> ToolFunction: ...
        @overload
        def protect_tool(
            self, *, name: str = "", agent: str = "", exclude: Collection[str] = ()
        ) -> Callable[[ToolFunction], ToolFunction]: ...

    def protect_tool(  # type: ignore[misc]
        self,
        function: Callable[..., Any] | None = None,
        /,
        *,
        name: str = "",
        agent: str = _DEFAULT_AGENT,
        exclude: Collection[str] = (),
    ) -> Any:
        """Decorate a sync or async function, so that `check_tool` precedes each call.

        Any outcome but a permit raises NotPermittedError. `name` defaults to the function's name.
        The parameters in `exclude`, such as a framework's context, are not checked.
        """
        from .tool_decorator import wrap_tool_function

        def decorate_function(function: Callable[..., Any]) -> Callable[..., Any]:
            tool = name or function.__name__
            return wrap_tool_function(
                function, lambda arguments: self.check_tool(tool, arguments, agent=agent), exclude
            )

        return decorate_function(function) if function else decorate_function

    def decide(
        self, call: Call, now: datetime | None = None, mandate: Mandate | None = None
    ) -> Ruling:
        """Decide `call` and log the decision. Never raises: a failure is an `error` outcome.

        If `call` was derived from a mandate, pass that as `mandate` to fail if it has changed.
        """
        try:
            loaded_mandate = self._loader.load_mandate()
            if mandate and mandate.digest != loaded_mandate.mandate.digest:
                raise DocumentError("The mandate changed during the check. Ask again")
            now = _resolve_time(now)
            evaluation = Evaluation(loaded_mandate.mandate, call, now, counted=bool(self._store))
            if not self._store or evaluation.ruling.outcome == Outcome.ERROR:
                return evaluation.ruling
            return self._store.run_transaction(
                lambda store: self._record_decision(store, loaded_mandate, evaluation), now
            )
        except Exception as error:
            return _convert_error_to_ruling(error)

    def _record_decision(
        self, store: Store, loaded_mandate: LoadedMandate, evaluation: Evaluation
    ) -> Ruling:
        mandate, call, now = loaded_mandate.mandate, evaluation.call, evaluation.now
        self._require_active(store.checkpoint.inactive_statuses.get(mandate.digest))
        if timestamp := _find_logged_expiry(store.checkpoint, mandate):
            reason = (
                "The mandate has expired: the log has an entry dated "
                f"{units.format_rfc3339(timestamp)}, although the clock now shows an earlier time. "
                "Correct the clock, or renew it."
            )
            # `Evaluation` ignores `denial` if the mandate has also expired by the clock.
            evaluation = Evaluation(mandate, call._replace(denial=reason), now, counted=True)
        ruling, record = evaluation.apply_log_state(store, self.signers)
        record |= _build_mandate_fields(mandate)
        if loaded_mandate.signed_by:
            record["signed_by"] = list(loaded_mandate.signed_by)
        decision_fields, actions = evaluation.build_log_fields(ruling)
        if actions:
            record["actions"] = actions
        store.append_entry(record, now, decision_fields)
        if "request" in record and record["request"]["step"] == "opened":
            from .approvals import store_pending_request

            store_pending_request(store, call, ruling, record, now, self._loader.path)
        elif ruling.outcome == Outcome.ESCALATE and call.host_call_id:
            from .host_approvals import save_pending_call

            record = record | {"charges": evaluation.build_approval_charges()}
            save_pending_call(store, call.host_call_id, decision_fields, record)
        return ruling._replace(recorded=build_append_result(store.writer))

    def record_host_approval(self, host_call_id: str, now: datetime | None = None) -> None:
        """Log and charge a call that has run, if it was escalated to the host's own prompt."""
        from .host_approvals import record_approval

        record_approval(self._get_store(), host_call_id, _resolve_time(now))

    def budgets(self, now: datetime | None = None) -> list[dict[str, Any]]:
        """List each limit: `clause`, `per`, `currency` (or None), `limit`, `used` and `left`."""
        mandate, now = self._loader.load_mandate().mandate, _resolve_time(now)
        timestamp = now.timestamp()
        if not self._get_store().has_log():
            return budgets.compute_budget_usage(mandate, budgets.MemoryChargeHistory(), timestamp)
        return self._get_store().run_transaction(
            lambda store: budgets.compute_budget_usage(mandate, store.charges, timestamp), now
        )

    def list_requests(self, now: datetime | None = None) -> list[Request]:
        """List the last day's requests. `status` is pending, approved, denied, used or expired."""
        from .approvals import list_requests

        return list_requests(self._get_store(), _resolve_time(now))

    def pending(self, now: datetime | None = None) -> list[Request]:
        """List the requests that are waiting for an answer."""
        return [request for request in self.list_requests(now) if request["status"] == "pending"]

    def request(self, request_id: str, now: datetime | None = None) -> Request:
        """Return one request. While it is pending, `call` and `actions` are unredacted."""
        return get_log_request(self._get_store(), request_id, now)

    def compute_hmac(self, value: str) -> str:
        """Return the HMAC of `value` under the log's key, as a request's `gate` field stores it."""
        return self._get_store().run_transaction(
            lambda store: store.pending_requests.compute_hmac(value.encode()), None
        )

    def open_tool_definitions(self, server: ServerIdentity) -> ToolDefinitionStore:
        """Return a view of the logged definitions of the tools of `server`."""
        from .tool_definitions import ToolDefinitionStore

        return ToolDefinitionStore(self._get_store(), server, self.signers)

    def allows_anonymous_approval(self) -> bool:
        """Return whether an answer is valid without a listed name or a signature."""
        return self.signers is None and not self.load_mandate().approvers

    def answer(
        self,
        request_id: str,
        approve: bool,
        by: str,
        note: str | None = None,
        key: FilePath | None = None,
        now: datetime | None = None,
    ) -> dict[str, Any]:
        """Approve or deny a pending request as `by`, and sign the answer if `key` is given."""
        from . import approvals

        _require_type("approve", isinstance(approve, bool), "True or False", approve)
        _require_type("by", isinstance(by, str), "a string", by)
        _require_type("note", isinstance(note, str | None), "a string or None", note)
        mandate, decided_at = self.load_mandate(), _resolve_time(now)
        if len(note or "") > _MAX_NOTE_LENGTH:
            raise DocumentError(f"A note may have up to {_MAX_NOTE_LENGTH:,} characters")
        request = approvals.require_pending(self.request(request_id, decided_at))
        answer = approvals.build_approval_response(request, mandate, approve, by, note, decided_at)
        if approve and self.is_expired(mandate, decided_at):
            raise DocumentError("The mandate has expired, and no approval overrides that")
        if key is not None:  # Outside the lock, since ssh-keygen may wait for user input.
            from .signatures import APPROVAL_NAMESPACE, create_signature

            answer["signature"] = create_signature(
                approvals.encode_signed_statement(answer), os.fspath(key), APPROVAL_NAMESPACE
            )
        elif self.signers is not None or request["needs_signature"]:
            raise DocumentError("This request needs a signed decision. Give your key with --key")
        if self.signers is not None and not approvals.is_signed(answer, self.signers):
            raise DocumentError(f"{self.signers} doesn't accept this key for decisions by {by!r}")

        def append_answer(store: Store) -> None:
            # Another process may have answered since the request was read.
            timestamp = decided_at.timestamp()
            approvals.require_pending(approvals.find_request(store, request["id"], timestamp))
            record = _build_mandate_fields(mandate) | {"answer": answer}
            record["operation"] = approvals.read_logged_operation(store, request["id"])
            store.append_entry(record, decided_at)
            if approve and "definitions" in request:
                record = {"definitions": request["definitions"] | {"approval": answer}}
                store.append_entry(_build_mandate_fields(mandate) | record, decided_at)

        self._get_store().run_transaction(append_answer, decided_at)
        return approvals.summarize_response(answer)

    def revoke(self, now: datetime | None = None) -> dict[str, Any]:
        """Record in the log that this mandate is revoked. Its signatures are not verified."""
        mandate = MandateLoader(self._loader.path, None, ()).load_mandate().mandate
        mandate_fields, revoked_at = _build_mandate_fields(mandate), _resolve_time(now)

        def append_revocation(store: Store) -> dict[str, Any]:
            entry_count = store.checkpoint.head.entry_count
            if store.checkpoint.inactive_statuses.get(mandate.digest) != "revoked":
                store.append_entry(mandate_fields | {"revoked": True}, revoked_at)
            return {"status": "revoked", **mandate_fields, "earlier_entries": entry_count}

        return self._get_store().run_transaction(append_revocation, revoked_at)

    def list_protected_paths(self) -> list[str]:
        """Return the absolute paths that an agent must not be able to modify."""
        files = [self._loader.path, self._loader.path + SIGNATURE_SUFFIX]
        if self.signers:
            files += [self.signers, self.signers + REVOKED_KEYS_SUFFIX]
        log_paths = paths.list_log_paths(self._store.path) if self._store else []
        return [os.path.abspath(path) for path in files if path] + log_paths

    def _require_active(self, inactive_status: str | None) -> None:
        if inactive_status:
            raise DocumentError(
                f"{self._loader.path} {_INACTIVE_MESSAGES[inactive_status]}, and decides nothing "
                f"more through {self._get_store().path}"
            )

    def _get_store(self) -> Store:
        if not self._store:
            raise DocumentError("Budgets, approvals and revocation require a log (`log`, or --log)")
        return self._store


def get_log_request(store: Store, request_id: str, now: datetime | None = None) -> Request:
    """Return one of the last day's requests in `store`, under any mandate."""
    from .approvals import find_request

    _require_type("request_id", isinstance(request_id, str), "a string", request_id)
    if not store.has_log():
        raise DocumentError(f"{store.path}: there is no such log")
    now = _resolve_time(now)
    normalized_id, timestamp = request_id.strip().lower(), now.timestamp()
    return store.run_transaction(lambda store: find_request(store, normalized_id, timestamp), now)


def _convert_error_to_ruling(error: Exception) -> Ruling:
    if isinstance(error, DocumentError):
        return Ruling(Decision(Outcome.ERROR, f"{error}."))
    return Ruling(Decision.from_exception(error))


def _require_type(parameter: str, is_valid: bool, expected: str, value: object) -> None:
    if not is_valid:
        raise DocumentError(f"`{parameter}` must be {expected}, not {type(value).__name__}")


def _find_logged_expiry(checkpoint: Checkpoint, mandate: Mandate) -> float | None:
    """Return a logged timestamp at which `mandate` had expired, if there is one."""
    timestamp = checkpoint.get_latest_timestamp(mandate.digest)
    if timestamp and mandate.is_expired(datetime.fromtimestamp(timestamp, timezone.utc)):
        return timestamp
    return None


def _build_mandate_fields(mandate: Mandate) -> GuardRecord:
    return {"mandate_id": mandate.id, "mandate_digest": mandate.digest}


def _resolve_time(now: datetime | None) -> datetime:
    """Return `now`, or the current time for None. Reject a naive datetime."""
    if now and now.utcoffset() is None:
        raise DocumentError("`now` needs a time zone")
    return now or datetime.now(timezone.utc)
