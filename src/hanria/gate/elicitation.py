"""Approval prompts at the client, and calls that take several round trips.

From revision 2026-07-28, a request for input ends the call, and the client repeats the call with
the response.
"""

import json
import secrets
import time
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from hanria.gate import call_mapping, jsonrpc
from hanria.gate.jsonrpc import Frame, get_nested_object
from hanria.skill.constants import Outcome
from hanria.skill.errors import DocumentError
from hanria.skill.guard.call import Call, Ruling
from hanria.skill.guard.guard import Guard
from hanria.skill.strict_json import encode_canonical_json

_APPROVER_NAME = "the person at the client"
_MAX_DISPLAY_LENGTH = 4000
_INPUT_REQUEST_KEY = "hanria-approval"
_RETRY_STATE = jsonrpc.URL_ELICITATION_REQUIRED  # Unlike a `requestState`, it is not a string.
_CONTINUATION_TTL_SECONDS = 15 * 60
_MAX_CONTINUATIONS = 1024

# `approve` is required because some clients accept an empty form without showing it.
_FORM_SCHEMA = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Let this call through, once"}},
    "required": ["approve"],
}


def build_elicitation(
    guard: Guard, call: Call, guard_result: Ruling, capabilities: Frame, server_label: str
) -> Frame | None:
    """Build the parameters of `elicitation/create` for an escalated `call`.

    Return None if the client has no form support, the guard requires a named approver, or the call
    is longer than `_MAX_DISPLAY_LENGTH`.
    """
    elicitation_modes = capabilities.get("elicitation")
    if (
        guard_result.outcome != Outcome.ESCALATE
        or not isinstance(elicitation_modes, dict)
        or (elicitation_modes and "form" not in elicitation_modes)
    ):
        return None
    call_json = json.dumps(call.whole, ensure_ascii=False, indent=2)
    if call.definition_change:
        heading = "\n\nAn approval also accepts this change in the definition. The server wrote:"
        call_json += "\n".join([heading, *call.definition_change.difference])
    if len(call_json) > _MAX_DISPLAY_LENGTH or not guard.allows_anonymous_approval():
        return None
    message = (
        f"HANRIA asks for your approval. {call_mapping.format_reason(guard_result)}\n\n"
        f"Server: {server_label}\n\n{call_json}"
    )
    escaped_characters = (
        character if character.isprintable() or character == "\n" else ascii(character)[1:-1]
        for character in message
    )
    return {"message": "".join(escaped_characters), "requestedSchema": _FORM_SCHEMA}


def record_elicitation_result(
    guard: Guard, approval_id: str, elicitation_result: Frame | None
) -> None:
    """Record an approval or a denial. A dismissed form leaves the request pending."""
    action = get_nested_object(elicitation_result).get("action")
    checkbox_value = get_nested_object(elicitation_result, "content").get("approve")
    is_approved = action == "accept" and checkbox_value is True
    if is_approved or action == "decline" or (action == "accept" and checkbox_value is False):
        with suppress(DocumentError, OSError):  # The decision that follows reports the error.
            guard.answer(approval_id, is_approved, by=_APPROVER_NAME)


class Continuation(NamedTuple):
    """State left by the previous round trip of the same call."""

    permit_digest: str | None = None  # Set if the server requested input.
    approval_id: str | None = None  # Set if the gate requested approval.
    elicitation_result: Frame | None = None


class ContinuationStore:
    """Let a call that awaits input be repeated once without a second budget charge."""

    def __init__(self) -> None:
        self._continuations: dict[bytes, tuple[float, Continuation]] = {}

    def expect_input_response(
        self, request: Frame, agent: str, result: Frame, permit_digest: str
    ) -> None:
        """Let the call be continued once, after the server returned an `input_required` result."""
        self._store_continuation(
            _compute_key(request, agent, result.get("requestState")), Continuation(permit_digest)
        )

    def expect_retry(self, request: Frame, agent: str, permit_digest: str) -> None:
        """Let the call be repeated once, after the server required a URL elicitation."""
        self._store_continuation(
            _compute_key(request, agent, _RETRY_STATE), Continuation(permit_digest)
        )

    def build_input_request(
        self, request: Frame, agent: str, approval_id: str, elicitation_params: Frame
    ) -> Frame:
        """Build the `input_required` result that prompts the user for `approval_id`."""
        state = f"{_INPUT_REQUEST_KEY}-{secrets.token_hex(16)}"
        self._store_continuation(
            _compute_key(request, agent, state), Continuation(approval_id=approval_id)
        )
        input_requests = {
            _INPUT_REQUEST_KEY: {"method": "elicitation/create", "params": elicitation_params}
        }
        return {
            "resultType": "input_required",
            "inputRequests": input_requests,
            "requestState": state,
        }

    def resume_request(self, request: Frame, agent: str) -> Continuation:
        """Pop the continuation of `request`, and strip any response to the gate's prompt."""
        params = request["params"]
        is_continuation = "requestState" in params or "inputResponses" in params
        if not (is_continuation or self._continuations):
            return Continuation()
        state = params.get("requestState")
        elicitation_result = get_nested_object(params, "inputResponses", _INPUT_REQUEST_KEY)
        if isinstance(state, str) and state.startswith(_INPUT_REQUEST_KEY):
            del params["requestState"]
            params.pop("inputResponses", None)
        key = _compute_key(request, agent, state if is_continuation else _RETRY_STATE)
        expires_at, continuation = self._continuations.pop(key, (0, Continuation()))
        return (
            continuation._replace(elicitation_result=elicitation_result)
            if time.monotonic() < expires_at
            else Continuation()
        )

    def _store_continuation(self, key: bytes, continuation: Continuation) -> None:
        if len(self._continuations) >= _MAX_CONTINUATIONS:
            del self._continuations[next(iter(self._continuations))]
        self._continuations[key] = time.monotonic() + _CONTINUATION_TTL_SECONDS, continuation


def _compute_key(request: Frame, agent: str, state: object) -> bytes:
    call = encode_canonical_json(call_mapping.get_approval_payload(request, agent))
    return sha256(call.encode() + jsonrpc.encode_frame(state)).digest()
