"""Dispatch, authorize and forward each client request, and send its response."""

import secrets
import time
from collections.abc import Callable
from functools import partial

from hanria.gate import jsonrpc, methods, tool_listing
from hanria.gate.authorization import (
    Authorization,
    CallAuthorizer,
    Elicitation,
    Escalation,
    ToolListRequired,
)
from hanria.gate.call_mapping import Permit
from hanria.gate.context import GateContext
from hanria.gate.held_calls import HeldCall
from hanria.gate.jsonrpc import Frame, RequestError, RequestId, get_nested_object
from hanria.gate.response_jobs import create_response_job
from hanria.gate.subscriptions import ListChangeNotifier
from hanria.gate.tool_list_fetch import fetch_tool_list
from hanria.gate.upstream_connection import (
    MAX_PENDING_REQUESTS,
    ClientStream,
    PendingRequest,
    UpstreamConnection,
)
from hanria.skill.policy.mandate import Mandate

_CLOSED_MESSAGE = "The connection was closed before a response."
_MAX_AGENT_NAME_LENGTH = 100


class Proxy:
    """Relay messages between a client and its upstream connection.

    If `session_stream` is None, the proxy serves all stateless HTTP clients.
    """

    def __init__(
        self,
        gate: GateContext,
        session_stream: ClientStream | None,
        on_disconnect: Callable[[], None],
        is_sole_client: bool = False,
    ) -> None:
        self.connection = UpstreamConnection(session_stream, on_disconnect)
        self.is_initialized = False
        self.protocol_version: object = None  # From the result of `initialize`.
        self._gate = gate
        self._has_session = session_stream is not None
        self._authorizer = CallAuthorizer(
            gate.guard, gate.server, is_sole_client, gate.notify_operator
        )
        self._notifier = ListChangeNotifier(session_stream)
        self._initialize_params: Frame = {}
        self._pending_requests: dict[object, PendingRequest] = {}
        # The escalated request and its approval id, by the id of the gate's elicitation.
        self._elicitations: dict[RequestId | None, tuple[PendingRequest, str]] = {}
        self._job_submit_times: dict[PendingRequest, float] = {}
        self._held_calls: dict[PendingRequest, HeldCall] = {}

    async def connect_upstream(self) -> None:
        """Open the upstream connection, and register with the gate's watcher."""
        self.connection.transport = await self._gate.connect(self.connection)
        self._gate.proxies.add(self)

    async def close_connections(self) -> None:
        """Fail every pending request, and close the upstream connection."""
        for pending in list(self._pending_requests.values()):
            self.connection.fail_request(pending.upstream_id, _CLOSED_MESSAGE)
            if self._get_key(pending) in self._pending_requests:  # Awaits the executor or the user.
                reason = self.connection.disconnect_reason or _CLOSED_MESSAGE
                self._fail_request(pending, RequestError(jsonrpc.INTERNAL_ERROR, reason))
            self._cancel_request(pending, _CLOSED_MESSAGE)
        await self.connection.transport.close()
        self._gate.proxies.discard(self)

    @property
    def has_pending_requests(self) -> bool:
        """Whether any request other than a subscription awaits a response."""
        return len(self._pending_requests) > len(self._notifier.subscriptions)

    @property
    def queued_job_count(self) -> int:
        """The number of requests that are waiting for the executor."""
        return len(self._job_submit_times)

    def fail_timed_out_requests(self) -> None:
        """Fail each request that has waited past the timeout for the server or the executor."""
        self.connection.fail_idle_requests(timeout := self._gate.timeout)
        reason = f"Timed out after {timeout:g} seconds. Another process may hold the log's lock."
        for pending, submitted_at in list(self._job_submit_times.items()):
            if time.monotonic() - submitted_at > timeout:
                self._fail_request(pending, RequestError(jsonrpc.INTERNAL_ERROR, reason))

    def poll_held_calls(self) -> None:
        """Resume each held call that was decided, and end each that is past its deadline."""
        for pending, held_call in list(self._held_calls.items()):
            held_call.report_progress()
            if pending not in self._job_submit_times:
                job = partial(self._authorizer.is_request_pending, held_call.escalation.approval_id)
                self._submit_job(pending, job, self._resume_held_call)

    def _resume_held_call(self, pending: PendingRequest, is_request_pending: bool) -> None:
        held_call = self._held_calls[pending]
        if not is_request_pending:
            self._submit_decision(pending, self._authorizer.authorize_request, {})
        elif time.monotonic() >= held_call.deadline:
            self._send_response(pending, held_call.escalation.response)

    def notify_mandate_change(self) -> None:
        """Notify the clients that their lists have changed."""
        self._notifier.notify_subscribers()

    def receive_frame(self, frame: Frame, stream: ClientStream) -> None:
        """Handle a client's message. If it is a request, its response is sent on `stream`."""
        if "method" not in frame:
            self._handle_client_response(frame)
        elif "id" in frame:
            self._accept_request(PendingRequest(frame, stream, self._handle_server_response))
        elif frame["method"] == "notifications/cancelled":
            key = get_nested_object(frame, "params").get("requestId")
            if jsonrpc.is_request_id(key) and (pending := self._pending_requests.get(key)):
                self._cancel_request(pending, "The client cancelled the request.")
        elif frame["method"] in methods.NOTIFICATION_METHODS:  # A call without an id is dropped.
            self.connection.forward_frame(frame)

    def handle_client_disconnect(self, stream: ClientStream) -> None:
        """Cancel the stateless request on `stream`. A request in a session is unaffected."""
        if pending := self._pending_requests.get(stream):
            self._cancel_request(pending, "The client disconnected.")

    def _get_key(self, pending: PendingRequest) -> object:
        """Return the key in `_pending_requests`. Stateless clients may use the same request id."""
        return pending.request["id"] if self._has_session else pending.stream

    def _accept_request(self, pending: PendingRequest) -> None:
        request_id = pending.request["id"]
        if self._get_key(pending) in self._pending_requests:
            reason = f"Duplicate request id {request_id!r:.80}: a request with this id is pending."
        elif len(self._pending_requests) >= MAX_PENDING_REQUESTS:
            reason = f"Request limit reached: {MAX_PENDING_REQUESTS:,} requests are pending."
        else:
            self._pending_requests[self._get_key(pending)] = pending
            return self._run_step(pending, self._dispatch_request)
        return pending.stream.put_frame(
            jsonrpc.build_error(request_id, jsonrpc.INVALID_REQUEST, reason)
        )

    def _run_step(self, pending: PendingRequest, step: Callable[..., None], *args: object) -> None:
        """Call `step(pending, *args)`. An exception fails the request, but not the connection."""
        try:
            step(pending, *args)
        except Exception as error:
            self._fail_request(pending, error)

    def _submit_job[T](
        self,
        pending: PendingRequest,
        job: Callable[[], T],
        next_step: Callable[[PendingRequest, T], None],
    ) -> None:
        """Run `job` on the executor, then `next_step` unless the request has ended meanwhile."""

        def handle_result(result: T) -> None:
            del self._job_submit_times[pending]
            self._run_step(pending, next_step, result)

        self._job_submit_times[pending] = time.monotonic()
        handle_error = partial(self._fail_request, pending)
        self._gate.executor.submit_job(pending, job, handle_result, handle_error)

    def _dispatch_request(self, pending: PendingRequest) -> None:
        request, method = pending.request, pending.request["method"]
        is_session_missing = method in methods.SESSION_METHODS and not self._has_session
        if method not in methods.REQUEST_METHODS or is_session_missing:
            raise RequestError(jsonrpc.METHOD_NOT_FOUND, "The gate does not forward this method.")
        if method in jsonrpc.NAME_PARAMETER_BY_METHOD:
            return self._authorize_request(pending)
        if method == "initialize":
            self._initialize_params = get_nested_object(request, "params")
        if method in methods.CONNECTION_METHODS:
            return self._forward_request(pending)
        get_mandate = self._gate.mandate_watcher.get_active_mandate
        return self._submit_job(pending, get_mandate, self._forward_under_mandate)

    def _forward_under_mandate(self, pending: PendingRequest, mandate: Mandate | None) -> None:
        """Forward the request. Without a mandate, a list is empty and any other request fails."""
        if mandate:
            return self._forward_request(pending)
        request = pending.request
        if not (result_key := methods.RESULT_KEY_BY_LIST_METHOD.get(request["method"])):
            raise RequestError(jsonrpc.NOT_PERMITTED, "No usable mandate is in force.")
        result = {result_key: [], **tool_listing.build_no_cache_fields(request)}
        return self._process_response(pending, jsonrpc.build_result(request, result), None)

    def _forward_request(self, pending: PendingRequest) -> None:
        self.connection.require_open()
        self.connection.forward_request(pending)

    def _authorize_request(self, pending: PendingRequest, tools: list[Frame] | None = None) -> None:
        """Queue the authorization of `pending`. `tools` is the full tool list, if fetched."""
        request, authorizer = pending.request, self._authorizer
        capabilities = self._get_client_field(request, jsonrpc.CAPABILITIES_KEY, "capabilities")

        def authorize_request(request: Frame, agent: str) -> Authorization:
            if tools is not None:
                mandate = self._gate.mandate_watcher.get_active_mandate()
                authorizer.definitions.record_tools(mandate, tools, is_complete=True)
            return authorizer.authorize_request(
                request, agent, capabilities if self._gate.allows_elicitation else {}
            )

        self._submit_decision(pending, authorize_request)

    def _handle_tool_list(
        self, pending: PendingRequest, result: list[Frame] | RequestError
    ) -> None:
        if self._pending_requests.get(self._get_key(pending)) is not pending:
            return None  # The call was cancelled meanwhile.
        if isinstance(result, RequestError):
            return self._fail_request(pending, result)
        return self._run_step(pending, self._authorize_request, result)

    def _submit_decision(
        self, pending: PendingRequest, authorize: Callable[..., Authorization], *args: object
    ) -> None:
        """Run `authorize(request, agent, *args)` on the executor, and apply its result."""
        agent = self._get_agent_name(pending.request)

        def decide_request() -> Authorization:
            self.connection.require_open()  # Fail before a budget or an approval is consumed.
            self._authorizer.definitions.set_list_version(self.connection.tool_list_version)
            return authorize(pending.request, agent, *args)

        self._submit_job(pending, decide_request, self._apply_authorization)

    def _apply_authorization(self, pending: PendingRequest, authorization: Authorization) -> None:
        held_call = self._held_calls.pop(pending, None)
        match authorization:
            case Permit():
                pending.permit = authorization
                self._forward_request(pending)
            case Elicitation(approval_id, params):
                request_id = f"hanria-{secrets.token_hex(8)}"
                self._elicitations[request_id] = pending, approval_id
                pending.stream.put_frame(
                    jsonrpc.build_message("elicitation/create", params, request_id)
                )
            case ToolListRequired():
                fetch_tool_list(self.connection, pending, partial(self._handle_tool_list, pending))
            case Escalation() if self._gate.wait_seconds:
                deadline = time.monotonic() + self._gate.wait_seconds
                deadline = held_call.deadline if held_call else deadline
                self._held_calls[pending] = HeldCall(pending, authorization, deadline)
            case Escalation(_, response):
                self._send_response(pending, response)
            case _:
                self._send_response(pending, authorization)

    def _handle_client_response(self, frame: Frame) -> None:
        if frame.get("id") not in self._elicitations:
            return self.connection.forward_frame(frame)
        pending, approval_id = self._elicitations.pop(frame["id"])
        authorize = self._authorizer.apply_elicitation_result
        result = get_nested_object(frame, "result")
        return self._submit_decision(pending, authorize, approval_id, result)

    def _handle_server_response(
        self, pending: PendingRequest, frame: Frame, encoded: bytes | None
    ) -> None:
        self._run_step(pending, self._process_response, frame, encoded)

    def _process_response(
        self, pending: PendingRequest, frame: Frame, encoded: bytes | None
    ) -> None:
        """Amend a response or a subscription's notification, and send it to the client."""
        request, method = pending.request, pending.request["method"]
        is_unsupported = get_nested_object(frame, "error").get("code") == jsonrpc.METHOD_NOT_FOUND
        if method == "subscriptions/listen" and is_unsupported:
            return self._notifier.acknowledge_subscription(pending)
        if method == "subscriptions/listen" and "method" in frame:
            return self._forward_subscription_notification(pending, frame)
        if method == "tools/list" and is_unsupported:
            frame = jsonrpc.build_result(request, {"tools": []})
        is_cacheable = method in methods.CACHEABLE_METHODS and jsonrpc.is_stateless(request)
        if is_cacheable and "result" in frame:
            # A cached result would outlive the mandate, and bypass the log and the budgets.
            frame["result"] |= tool_listing.build_no_cache_fields(request)
            encoded = None
        agent, list_version = self._get_agent_name(request), self.connection.tool_list_version
        job = create_response_job(self._gate, self._authorizer, pending, frame, agent, list_version)
        if not job:
            return self._send_response(pending, frame, encoded)

        def send_amended_response(pending: PendingRequest, _: None) -> None:
            if method == "initialize":
                self.is_initialized = True
                self.protocol_version = frame["result"].get("protocolVersion")
                self._notifier.subscribe_session(frame["result"]["capabilities"])
            self._send_response(pending, frame)

        return self._submit_job(pending, job, send_amended_response)

    def _forward_subscription_notification(self, pending: PendingRequest, frame: Frame) -> None:
        self._notifier.forward_notification(pending, frame)
        is_cancellation = frame["method"] == "notifications/cancelled"
        if is_cancellation and not self.connection.is_pending(pending.upstream_id):
            self._remove_request(pending)
            pending.stream.end_stream()

    def _send_response(
        self, pending: PendingRequest, frame: Frame, encoded: bytes | None = None
    ) -> None:
        self._remove_request(pending)
        pending.stream.put_frame(frame, encoded)

    def _fail_request(self, pending: PendingRequest, error: Exception) -> None:
        response = jsonrpc.convert_exception_to_frame(pending.request["id"], error)
        self._send_response(pending, response)

    def _cancel_request(self, pending: PendingRequest, reason: str) -> None:
        """End `pending` without a response, and cancel its upstream request or its elicitation."""
        self._remove_request(pending)
        self.connection.cancel_request(pending, reason)
        for elicitation_id, (escalated_request, _) in list(self._elicitations.items()):
            if escalated_request is pending:
                del self._elicitations[elicitation_id]
                params = {"requestId": elicitation_id, "reason": reason}
                pending.stream.put_frame(jsonrpc.build_message("notifications/cancelled", params))
        pending.stream.end_stream()

    def _remove_request(self, pending: PendingRequest) -> None:
        self._pending_requests.pop(self._get_key(pending), None)
        self._notifier.subscriptions.discard(pending)
        self._held_calls.pop(pending, None)
        if self._job_submit_times.pop(pending, None) is not None:
            self._gate.executor.cancel_job(pending)

    def _get_agent_name(self, request: Frame) -> str:
        name = self._get_client_field(request, jsonrpc.CLIENT_KEY, "clientInfo").get("name")
        client_name = name.strip()[:_MAX_AGENT_NAME_LENGTH] if isinstance(name, str) else ""
        return self._gate.agent or client_name or "mcp-client"

    def _get_client_field(self, request: Frame, meta_key: str, initialize_key: str) -> Frame:
        """Return a field from a stateless request's `_meta`, or else from `initialize`."""
        if jsonrpc.is_stateless(request):
            return get_nested_object(request, "params", "_meta", meta_key)
        return get_nested_object(self._initialize_params, initialize_key)
