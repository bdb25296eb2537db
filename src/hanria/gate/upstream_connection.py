"""Track the requests on one upstream connection, and route the server's messages to clients.

Requests are forwarded under gate-generated ids, so a client cannot reuse an id or receive another
client's response.
"""

import asyncio
import re
import secrets
import sys
import time
from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count
from typing import Protocol

from hanria.gate import jsonrpc
from hanria.gate.call_mapping import Permit
from hanria.gate.jsonrpc import Frame, RequestError, RequestId, get_nested_object
from hanria.gate.server_text import label_server_response
from hanria.skill.errors import DocumentError, HanriaError
from hanria.skill.terminal import print_lines

MAX_PENDING_REQUESTS = 1024
_INTERACTIVE_METHODS = ("elicitation/create", "sampling/createMessage")
_SERVER_REQUEST_METHODS = (*_INTERACTIVE_METHODS, *jsonrpc.TASK_METHODS, "ping", "roots/list")
_UNTIMED_METHODS = ("subscriptions/listen", "tasks/result")
_MAX_SKIP_WARNINGS = 5
_UNKNOWN_OUTCOME_MESSAGE = "It may or may not have been executed: check before you retry."


class UpstreamError(HanriaError):
    """The upstream server cannot be started, has disconnected, or sent an unusable result."""


class ClientStream(Protocol):
    """A destination for messages to a client."""

    def put_frame(self, frame: Frame, encoded: bytes | None = None) -> None:
        """Send `frame`. `encoded` is its JSON, if that is already available."""

    def end_stream(self) -> None:
        """Signal that no response will be sent on this stream."""

    async def drain_output(self) -> None:
        """Wait until the session's client has read enough of the buffered output."""


class UpstreamTransport(Protocol):
    """The transport that carries messages to an upstream server."""

    @property
    def is_stalled(self) -> bool:
        """Whether the server has stopped reading its input."""

    def send_frame(self, frame: Frame) -> None:
        """Send `frame` without blocking."""

    async def close(self) -> None:
        """End the connection and release its resources."""


type Connector = Callable[[UpstreamConnection], Awaitable[UpstreamTransport]]


@dataclass(eq=False, slots=True)
class PendingRequest:
    """A client's request that has no response yet."""

    request: Frame
    stream: ClientStream
    on_response: Callable[[PendingRequest, Frame, bytes | None], None]
    permit: Permit | None = None
    upstream_id: str = ""
    progress_token: RequestId | None = None  # The token sent upstream.
    # Added to the server's progress, so that it keeps increasing after the gate's notifications.
    progress_offset: int = 0
    sent_at: float = 0
    last_activity_at: float = 0


def print_warning(message: str) -> None:
    """Print `message` to standard error."""
    print_lines([f"hanria gate: {message}"], sys.stderr)


class UpstreamConnection:
    """One connection to the server.

    `session_stream` receives the messages that belong to no request. It is None if stateless
    clients share the connection.
    """

    transport: UpstreamTransport

    def __init__(
        self, session_stream: ClientStream | None, on_disconnect: Callable[[], None]
    ) -> None:
        self.disconnect_reason: str | None = None
        self.tool_list_version = 0  # Counts the server's announcements of a changed tool list.
        self._session_stream = session_stream
        self._on_disconnect = on_disconnect
        self._pending_requests: dict[RequestId | None, PendingRequest] = {}
        self._requests_by_progress_token: dict[RequestId | None, PendingRequest] = {}
        # The method and arrival time of each pending server-to-client request.
        self._server_requests: dict[RequestId | None, tuple[str, float]] = {}
        self._id_prefix = f"gate-{secrets.token_hex(6)}-"
        self._id_counter = count()
        self._skip_warning_count = 0

    def require_open(self) -> None:
        """Raise `RequestError` if the server is disconnected or stalled."""
        if reason := self._get_unavailable_reason():
            raise RequestError(jsonrpc.INTERNAL_ERROR, reason)

    def _get_unavailable_reason(self) -> str | None:
        """Return why a message cannot be sent now, or None."""
        if self.transport.is_stalled and not self.disconnect_reason:
            return "The server has stopped reading its input."
        return self.disconnect_reason

    def forward_request(self, pending: PendingRequest) -> None:
        """Send a client's request under a new upstream id."""
        pending.upstream_id = upstream_id = f"{self._id_prefix}{next(self._id_counter)}"
        pending.sent_at = pending.last_activity_at = time.monotonic()
        self._pending_requests[upstream_id] = pending
        request: Frame = pending.request | {"id": upstream_id}
        meta = get_nested_object(request, "params", "_meta")
        if jsonrpc.is_request_id(token := meta.get("progressToken")):
            if self._session_stream is None:  # Two clients may use the same token.
                token = upstream_id
                request["params"] = request["params"] | {"_meta": meta | {"progressToken": token}}
            pending.progress_token = token
            self._requests_by_progress_token[token] = pending
        self.transport.send_frame(request)

    async def send_internal_request(self, method: str, params: Frame) -> Frame:
        """Send a gate-originated request in the session, and return the response."""
        assert self._session_stream, (
            "A connection without a client session has no upstream session."
        )
        response: asyncio.Future[Frame] = asyncio.Future()
        request = jsonrpc.build_message(method, params, 0)
        pending = PendingRequest(
            request, self._session_stream, lambda _, frame, __: response.set_result(frame)
        )
        self.forward_request(pending)
        try:
            return await response
        finally:
            self.pop_request(pending.upstream_id)

    def forward_frame(self, frame: Frame) -> None:
        """Send a client's notification, or its response to a pending server request."""
        is_expected_response = self._server_requests.pop(frame.get("id"), None) is not None
        if (is_expected_response or "method" in frame) and not self._get_unavailable_reason():
            self.transport.send_frame(frame)

    def cancel_request(self, pending: PendingRequest, reason: str) -> None:
        """Stop tracking `pending`, and notify the server if it was forwarded."""
        if self.pop_request(pending.upstream_id):
            params = {"requestId": pending.upstream_id, "reason": reason}
            self.forward_frame(jsonrpc.build_message("notifications/cancelled", params))

    def pop_request(self, upstream_id: RequestId | None) -> PendingRequest | None:
        """Remove and return the pending request with `upstream_id`, if there is one."""
        if pending := self._pending_requests.pop(upstream_id, None):
            self._requests_by_progress_token.pop(pending.progress_token, None)
        return pending

    def is_pending(self, upstream_id: str) -> bool:
        """Return whether the request with `upstream_id` awaits a response."""
        return upstream_id in self._pending_requests

    def fail_idle_requests(self, timeout: float) -> None:
        """Cancel and fail each request without a response or progress for `timeout` seconds."""
        now = time.monotonic()
        timed_requests = [
            pending
            for pending in self._pending_requests.values()
            if pending.request["method"] not in _UNTIMED_METHODS
        ]
        # A server request older than every pending request belongs to a completed call.
        is_waiting_for_client = timed_requests and any(
            method in _INTERACTIVE_METHODS and received_at >= timed_requests[0].sent_at
            for method, received_at in self._server_requests.values()
        )
        for pending in timed_requests:
            if is_waiting_for_client:
                pending.last_activity_at = now
            elif now - pending.last_activity_at > timeout:
                self.cancel_request(pending, "The request timed out.")
                _send_error_response(
                    pending, f"The server sent no response or progress in {timeout:g} seconds."
                )

    # Transport callbacks

    def receive_message(self, data: bytes, related_id: str | None = None) -> Frame | None:
        """Parse, route and return a message from the server.

        `related_id` is the upstream id of the request whose HTTP response contained `data`.
        """
        data = data.removeprefix(BOM_UTF8)
        try:
            frame = jsonrpc.parse_server_frame(data)
        except DocumentError as error:
            self.handle_unparseable_message(data, str(error))
            return None
        if "method" not in frame:
            self._handle_response(frame, data, related_id)
        elif "id" in frame:
            self._handle_server_request(frame, data, self._pending_requests.get(related_id))
        else:
            self._handle_notification(frame, data, self._pending_requests.get(related_id))
        return frame

    def handle_unparseable_message(self, data: bytes, reason: str) -> None:
        """Fail the request that `data` appears to respond to, or else skip it with a warning."""
        match = re.search(rf'"id"\s*:\s*"({self._id_prefix}\d+)"'.encode(), data)
        if match and b'"method"' not in data[:200]:
            self.fail_request(match[1].decode(), f"Cannot parse the server's response: {reason}.")
        elif self._skip_warning_count < _MAX_SKIP_WARNINGS:
            self._skip_warning_count += 1
            is_last = self._skip_warning_count == _MAX_SKIP_WARNINGS
            suffix = " No more will be reported." if is_last else ""
            print_warning(f"Skipped {len(data):,} bytes from the server that are not MCP.{suffix}")

    def fail_request(
        self, upstream_id: RequestId | None, reason: str, *, may_have_executed: bool = True
    ) -> None:
        """Send an error response, unless the request already has a response.

        `may_have_executed` is false if the server certainly did not execute it.
        """
        if pending := self.pop_request(upstream_id):
            _send_error_response(pending, reason, may_have_executed)

    def handle_disconnect(self, reason: str) -> None:
        """Fail every pending request with `reason`, and call `on_disconnect` once."""
        if self.disconnect_reason is None:
            self.disconnect_reason = reason
            for upstream_id in list(self._pending_requests):
                self.fail_request(upstream_id, reason)
            self._on_disconnect()

    async def drain_output(self) -> None:
        """Wait until the session stream, if there is one, can accept more output."""
        if self._session_stream:
            await self._session_stream.drain_output()

    def _handle_response(self, frame: Frame, data: bytes, related_id: str | None) -> None:
        # Over HTTP, a transport-level error response has no request id.
        upstream_id = related_id if related_id and "error" in frame else frame.get("id")
        if not (pending := self.pop_request(upstream_id)):
            return
        encoded_id, encoded = jsonrpc.encode_frame(upstream_id), None
        is_labelled = pending.permit and label_server_response(frame)
        if not is_labelled and frame.get("id") == upstream_id and data.count(encoded_id) == 1:
            # Replacing the id in place avoids re-encoding a large response.
            encoded = data.replace(encoded_id, jsonrpc.encode_frame(pending.request["id"]))
        frame["id"] = pending.request["id"]
        meta = get_nested_object(frame, "result", "_meta")
        if meta.get(jsonrpc.SUBSCRIPTION_KEY) == upstream_id:
            meta[jsonrpc.SUBSCRIPTION_KEY] = frame["id"]
        pending.on_response(pending, frame, encoded)

    def _handle_server_request(
        self, frame: Frame, data: bytes, related_request: PendingRequest | None
    ) -> None:
        is_supported = frame["method"] in _SERVER_REQUEST_METHODS
        if (
            is_supported
            and self._session_stream
            and len(self._server_requests) < MAX_PENDING_REQUESTS
        ):
            self._server_requests[frame["id"]] = frame["method"], time.monotonic()
            self._select_stream(related_request, self._session_stream).put_frame(frame, data)
        elif not self._get_unavailable_reason():
            reason = "The gate cannot forward this request to a client."
            self.transport.send_frame(
                jsonrpc.build_error(frame["id"], jsonrpc.METHOD_NOT_FOUND, reason)
            )

    def _handle_notification(
        self, frame: Frame, data: bytes, related_request: PendingRequest | None
    ) -> None:
        method, params = frame["method"], get_nested_object(frame, "params")
        token, meta = params.get("progressToken"), get_nested_object(params, "_meta")
        self.tool_list_version += method == "notifications/tools/list_changed"
        if method == "notifications/cancelled" and (pending := self._pop_subscription(params)):
            params["requestId"] = pending.request["id"]
            if jsonrpc.SUBSCRIPTION_KEY in meta:
                meta[jsonrpc.SUBSCRIPTION_KEY] = pending.request["id"]
            pending.on_response(pending, frame, None)
        elif jsonrpc.is_request_id(subscription_id := meta.get(jsonrpc.SUBSCRIPTION_KEY)):
            if pending := self._pending_requests.get(subscription_id):
                meta[jsonrpc.SUBSCRIPTION_KEY] = pending.request["id"]
                pending.on_response(pending, frame, None)
        elif jsonrpc.is_request_id(token) and (
            pending := self._requests_by_progress_token.get(token)
        ):
            pending.last_activity_at = time.monotonic()
            params["progressToken"] = pending.request["params"]["_meta"]["progressToken"]
            for name in ("progress", "total") if pending.progress_offset else ():
                if type(params.get(name)) in (int, float):
                    params[name] += pending.progress_offset
            pending.stream.put_frame(frame)
        elif self._session_stream is None:
            if related_request:  # Otherwise the recipient is unknown.
                related_request.stream.put_frame(frame, data)
        elif method == "notifications/message":
            self._select_stream(related_request, self._session_stream).put_frame(frame, data)
        else:
            if method == "notifications/cancelled" and jsonrpc.is_request_id(
                params.get("requestId")
            ):
                self._server_requests.pop(params["requestId"], None)
            (related_request.stream if related_request else self._session_stream).put_frame(
                frame, data
            )

    def _pop_subscription(self, params: Frame) -> PendingRequest | None:
        request_id = params.get("requestId")
        pending = (
            self._pending_requests.get(request_id) if jsonrpc.is_request_id(request_id) else None
        )
        is_subscription = pending and pending.request["method"] == "subscriptions/listen"
        return self.pop_request(request_id) if is_subscription else None

    def _select_stream(
        self, related_request: PendingRequest | None, session_stream: ClientStream
    ) -> ClientStream:
        """Prefer a request's stream, since an HTTP client may never open the session stream."""
        pending = related_request or next(reversed(self._pending_requests.values()), None)
        return pending.stream if pending else session_stream


def _send_error_response(
    pending: PendingRequest, reason: str, may_have_executed: bool = True
) -> None:
    if may_have_executed and pending.request["method"] == "tools/call":
        reason = f"{reason} {_UNKNOWN_OUTCOME_MESSAGE}"
    pending.on_response(
        pending, jsonrpc.build_error(pending.request["id"], jsonrpc.INTERNAL_ERROR, reason), None
    )
