"""Authorize one client's calls. Not thread-safe: call only on the executor thread."""

import secrets
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from hanria.gate import call_mapping, elicitation, jsonrpc, tool_listing
from hanria.gate.definition_tracker import DefinitionTracker
from hanria.gate.jsonrpc import Frame
from hanria.gate.tool_names import qualify_tool_name
from hanria.skill.constants import Outcome
from hanria.skill.errors import DocumentError
from hanria.skill.guard.call import Ruling, ServerIdentity
from hanria.skill.guard.guard import Guard
from hanria.skill.guard.protected_operations import ProtectedPaths
from hanria.skill.policy.decision import Decision

_MAX_TRACKED_APPROVALS = 100


class Elicitation(NamedTuple):
    """An approval prompt to send to a client that has a session."""

    approval_id: str
    params: Frame


class Escalation(NamedTuple):
    """A call that needs the approval `approval_id`, and the rejection `response` for it."""

    approval_id: str
    response: Frame


class ToolListRequired:
    """The call can't be decided until the server has listed its tools."""


# A `Frame` is a response that the gate sends without forwarding the request.
type Authorization = call_mapping.Permit | Elicitation | Escalation | ToolListRequired | Frame


class CallAuthorizer:
    """Decide one client's calls with `guard`, and track their approvals and continuations.

    `is_sole_client` is true if the gate has no other client, as on stdio. `on_new_request` is
    called with each ruling that opens an approval request, and the tool or method name.
    """

    def __init__(
        self,
        guard: Guard,
        server: ServerIdentity,
        is_sole_client: bool,
        on_new_request: Callable[[Ruling, str], None] | None = None,
    ) -> None:
        self.definitions = DefinitionTracker(guard, server)
        self._on_new_request = on_new_request
        self._server = server
        self._gate_id = f"{server.digest} {guard.list_protected_paths()[0]!a}"
        self._guard = guard
        self._is_sole_client = is_sole_client
        self._protected_paths = ProtectedPaths(guard.list_protected_paths())
        self._session_id = secrets.token_hex(4)
        self._continuations = elicitation.ContinuationStore()
        self._approval_ids: deque[str] = deque(maxlen=_MAX_TRACKED_APPROVALS)

    def authorize_request(self, request: Frame, agent: str, capabilities: Frame) -> Authorization:
        """Decide `request`, or execute it if it calls a built-in tool.

        An escalation becomes an elicitation only if the client's `capabilities` support one.
        """
        call_mapping.reject_ambiguous_parameters(request)
        if (
            request["method"] == "tools/call"
            and request["params"]["name"] in tool_listing.BUILTIN_TOOLS
        ):

            def is_visible(approval_request: Frame) -> bool:
                return approval_request["agent"] == agent and (
                    self._is_sole_client or approval_request["id"] in self._approval_ids
                )

            return tool_listing.call_builtin_tool(self._guard, self._gate_id, request, is_visible)
        if self._requires_tool_list(request):
            return ToolListRequired()
        continuation = self._continuations.resume_request(request, agent)
        if continuation.approval_id:
            return self.apply_elicitation_result(
                request, agent, continuation.approval_id, continuation.elicitation_result
            )
        return self._decide_call(request, agent, capabilities, continuation.permit_digest)

    def apply_elicitation_result(
        self, request: Frame, agent: str, approval_id: str, elicitation_result: Frame | None
    ) -> Authorization:
        """Record the user's `elicitation_result` for `approval_id`, and decide `request` again."""
        elicitation.record_elicitation_result(self._guard, approval_id, elicitation_result)
        if self._requires_tool_list(request):
            return ToolListRequired()
        return self._decide_call(request, agent, {}, None)

    def is_request_pending(self, approval_id: str) -> bool:
        """Return whether `approval_id` still awaits an answer under the mandate in force."""
        try:
            request, mandate = self._guard.request(approval_id), self._guard.load_mandate()
        except DocumentError, OSError:  # The decision that follows reports the error.
            return False
        return (request["status"], request["mandate_digest"]) == ("pending", mandate.digest)

    def expect_input_response(
        self, request: Frame, agent: str, result: Frame, permit: call_mapping.Permit
    ) -> None:
        """Keep `permit` for one continuation: the server's `result` is `input_required`."""
        self._continuations.expect_input_response(request, agent, result, permit.compute_digest())

    def expect_retry(self, request: Frame, agent: str, permit: call_mapping.Permit) -> None:
        """Keep `permit` for one retry: the server rejected the call pending a URL elicitation."""
        self._continuations.expect_retry(request, agent, permit.compute_digest())

    def _requires_tool_list(self, request: Frame) -> bool:
        try:
            return request["method"] == "tools/call" and self.definitions.requires_tool_list(
                request["params"]["name"]
            )
        except DocumentError, OSError:  # The decision that follows reports the error.
            return False

    def _get_called_name(self, request: Frame) -> str:
        """Return the tool name for `tools/call`, else the method: a URI counts as an argument."""
        if request["method"] != "tools/call":
            return str(request["method"])
        tool: str = request["params"]["name"]
        return qualify_tool_name(self._server.name, tool) if self._server.name else tool

    def _decide_call(
        self, request: Frame, agent: str, capabilities: Frame, previous_permit_digest: str | None
    ) -> Authorization:
        """Decide `request` with the guard, unless `previous_permit_digest` is still valid."""
        try:
            mandate = self._guard.load_mandate()
        except (DocumentError, OSError) as error:
            reason = f"No usable mandate is in force: {error}."
            return call_mapping.build_rejection(request, Ruling(Decision(Outcome.ERROR, reason)))
        call = call_mapping.convert_request_to_call(
            mandate, self._protected_paths, request, agent, self._session_id, self._server.name
        )
        call = call._replace(server=self._server, gate_id=self._gate_id)
        if request["method"] == "tools/call":
            call = self.definitions.add_definition_change(call, request["params"]["name"])
        permit = call_mapping.Permit(mandate.digest, call)
        if (
            previous_permit_digest
            and previous_permit_digest == permit.compute_digest()
            and not self._guard.is_expired(mandate)
        ):
            return permit
        if guard_result := self._guard.decide(call, mandate=mandate):
            return permit
        if guard_result.approval and guard_result.approval not in self._approval_ids:
            self._approval_ids.append(guard_result.approval)
        if guard_result.new_request_reason and self._on_new_request:
            self._on_new_request(guard_result, self._get_called_name(request))
        # Only a stdio client already knows the server's command or URL: it started the gate.
        server_label = self._server.description if self._is_sole_client else self._server.summary
        elicitation_params = elicitation.build_elicitation(
            self._guard, call, guard_result, capabilities, server_label
        )
        if elicitation_params is None or guard_result.approval is None:
            response = call_mapping.build_rejection(request, guard_result)
            if guard_result.outcome == Outcome.ESCALATE and guard_result.approval:
                return Escalation(guard_result.approval, response)
            return response
        if not jsonrpc.is_stateless(request):
            return Elicitation(guard_result.approval, elicitation_params)
        return jsonrpc.build_result(
            request,
            self._continuations.build_input_request(
                request, agent, guard_result.approval, elicitation_params
            ),
        )
