"""Serve clients on loopback Streamable HTTP.

Each session has a separate upstream connection. Stateless clients share one.
"""

import asyncio
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from hanria import loopback
from hanria.gate import jsonrpc
from hanria.gate.context import GateContext
from hanria.gate.jsonrpc import Frame, RequestError, get_nested_object
from hanria.gate.proxy import Proxy
from hanria.gate.transports import headers
from hanria.gate.transports.response_queue import ResponseQueue
from hanria.gate.upstream_connection import UpstreamError, print_warning

MAX_SESSIONS = 32
_IDLE_TIMEOUT_SECONDS = 3600
_SESSION_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_STATELESS_STATUS_BY_ERROR_CODE = {
    jsonrpc.METHOD_NOT_FOUND: 404,
    -32020: 400,
    -32021: 400,
    -32022: 400,
}


class _HttpError(Exception):
    """The gate rejects an HTTP request with `status`."""

    def __init__(self, status: int, reason: str) -> None:
        self.response = _build_json_response(
            jsonrpc.build_error(None, jsonrpc.INVALID_REQUEST, reason), status
        )


class _Session:
    """A client's session: its proxy, its GET stream and its time of last use."""

    proxy: Proxy

    def __init__(self) -> None:
        self.id = secrets.token_urlsafe(24)
        self.session_stream = ResponseQueue(is_session_stream=True)
        self.has_open_stream = False
        self.open_response_count = 0
        self.last_used_at = time.monotonic()

    @contextmanager
    def track_response(self) -> Iterator[None]:
        """Count an open response, so that the session is not evicted as idle."""
        self.open_response_count += 1
        try:
            yield
        finally:
            self.open_response_count -= 1
            self.last_used_at = time.monotonic()


class _Endpoint:
    """The ASGI application."""

    def __init__(self, gate: GateContext) -> None:
        self._gate = gate
        self._sessions: dict[str, _Session] = {}
        self._stateless_proxy: Proxy | None = None
        self._connect_lock = asyncio.Lock()
        self._close_tasks: set[asyncio.Task[None]] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            _validate_request(request)
            if request.method == "POST":
                return await self._handle_post(request, send)
            if request.method == "GET":
                return await self._handle_get(request, send)
            self._close_session(self._require_session(request))
            response = Response()
        except ClientDisconnect:
            return None
        except _HttpError as error:
            response = error.response
        except RequestError as error:
            response = _build_json_response(error.frame, 400)
        except UpstreamError as error:
            print_warning(f"{error}.")
            response = _HttpError(502, "Cannot start the upstream server.").response
        return await response(scope, receive, send)

    async def close(self) -> None:
        """Close every session and the stateless proxy."""
        async with self._connect_lock:
            for session in list(self._sessions.values()):
                self._close_session(session)
            self._close_stateless_proxy()
        await asyncio.gather(*self._close_tasks)

    async def close_idle_sessions(self) -> None:
        """Periodically close the sessions that have exceeded the idle timeout."""
        while True:
            await asyncio.sleep(60)
            for session in self._list_idle_sessions():
                if time.monotonic() - session.last_used_at > _IDLE_TIMEOUT_SECONDS:
                    self._close_session(session)

    async def _handle_post(self, request: Request, send: Send) -> None:
        frame = jsonrpc.parse_client_frame(await _read_body(request))
        is_request = "method" in frame and "id" in frame
        _require_matching_headers(request, frame)
        if is_request and jsonrpc.is_stateless(frame):
            return await _send_response(
                await self._get_stateless_proxy(), frame, request, send, None
            )
        if is_request and frame["method"] == "initialize":
            session = await self._create_session()
        elif not is_request and headers.SESSION_HEADER not in request.headers:
            return await Response(status_code=202)(request.scope, request.receive, send)
        else:
            session = self._require_session(request)
        with session.track_response():
            if is_request:
                await _send_response(session.proxy, frame, request, send, session)
                if frame["method"] == "initialize" and not session.proxy.is_initialized:
                    self._close_session(session)
                return None
            session.proxy.receive_frame(frame, session.session_stream)
            return await Response(status_code=202)(request.scope, request.receive, send)

    async def _handle_get(self, request: Request, send: Send) -> None:
        if headers.SESSION_HEADER not in request.headers:
            raise _HttpError(405, "GET requires an Mcp-Session-Id header.")
        session = self._require_session(request)
        if session.has_open_stream:
            raise _HttpError(409, "This session's stream is already open.")
        session.has_open_stream = True
        try:
            with session.track_response():
                await _build_event_response(session.session_stream, {})(
                    request.scope, request.receive, send
                )
        finally:
            session.has_open_stream = False

    def _require_session(self, request: Request) -> _Session:
        if headers.SESSION_HEADER not in request.headers:
            raise _HttpError(400, "Send `initialize` first, and then its Mcp-Session-Id header.")
        if session := self._sessions.get(request.headers[headers.SESSION_HEADER]):
            supported_versions = (*_SESSION_VERSIONS, session.proxy.protocol_version, None)
            if request.headers.get(headers.VERSION_HEADER) not in supported_versions:
                raise _HttpError(
                    400, "The MCP-Protocol-Version header names an unsupported version."
                )
            return session
        raise _HttpError(404, "This session has ended. Open another with `initialize`.")

    async def _create_session(self) -> _Session:
        async with self._connect_lock:
            if len(self._sessions) >= MAX_SESSIONS:
                if not (idle_sessions := self._list_idle_sessions()):
                    raise _HttpError(503, f"Session limit reached: {MAX_SESSIONS} are in use.")
                self._close_session(min(idle_sessions, key=lambda session: session.last_used_at))
            session = _Session()
            session.proxy = Proxy(
                self._gate, session.session_stream, lambda: self._close_session(session)
            )
            await session.proxy.connect_upstream()
            self._sessions[session.id] = session
            return session

    async def _get_stateless_proxy(self) -> Proxy:
        async with self._connect_lock:
            if self._stateless_proxy is None:
                proxy = Proxy(self._gate, None, self._close_stateless_proxy)
                await proxy.connect_upstream()
                self._stateless_proxy = proxy
            return self._stateless_proxy

    def _list_idle_sessions(self) -> list[_Session]:
        return [session for session in self._sessions.values() if not session.open_response_count]

    def _close_session(self, session: _Session) -> None:
        if self._sessions.pop(session.id, None):
            session.session_stream.end_stream()
            self._schedule_close(session.proxy)

    def _close_stateless_proxy(self) -> None:
        proxy, self._stateless_proxy = self._stateless_proxy, None
        if proxy:
            self._schedule_close(proxy)

    def _schedule_close(self, proxy: Proxy) -> None:
        if proxy.connection.disconnect_reason:
            print_warning(proxy.connection.disconnect_reason)
        self._close_tasks.add(task := asyncio.create_task(proxy.close_connections()))
        task.add_done_callback(self._close_tasks.discard)


async def serve_http(gate: GateContext, port: int, stop_event: asyncio.Event) -> None:
    """Serve on 127.0.0.1:`port` until `stop_event` is set."""
    listener, endpoint = loopback.open_listener(port), _Endpoint(gate)
    server = loopback.create_server(endpoint)
    print(f"Listening at http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr)
    server_task = asyncio.create_task(server.serve([listener]))
    other_tasks = [
        asyncio.create_task(coroutine)
        for coroutine in (stop_event.wait(), endpoint.close_idle_sessions())
    ]
    await asyncio.wait([server_task, *other_tasks], return_when=asyncio.FIRST_COMPLETED)
    server.should_exit = True
    await endpoint.close()
    await server_task
    await endpoint.close()  # Close any session that was opened during shutdown.


def _validate_request(request: Request) -> None:
    """Raise `_HttpError` unless the host, origin, path, method and content type are acceptable."""
    if loopback.has_foreign_host(request):
        raise _HttpError(421, "The Host header must be 127.0.0.1, localhost or [::1].")
    if loopback.has_foreign_origin(request):
        raise _HttpError(403, "The Origin header does not match the Host header.")
    if request.scope["path"] not in ("/mcp", "/mcp/", "/"):
        raise _HttpError(404, "Unknown path. The MCP endpoint is /mcp.")
    if request.method not in ("POST", "GET", "DELETE"):
        raise _HttpError(405, "Use POST, GET or DELETE.")
    content_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method == "POST" and content_type != "application/json":
        raise _HttpError(415, "Content-Type must be application/json.")


async def _read_body(request: Request) -> bytes:
    if (body := await jsonrpc.read_message_body(request.stream())) is None:
        raise _HttpError(413, f"Cannot parse the message: {jsonrpc.TOO_LARGE_MESSAGE}.")
    return body


def _require_matching_headers(request: Request, frame: Frame) -> None:
    """Reject routing headers that differ from the body, which is what the gate checks."""
    if "method" not in frame or "id" not in frame:
        return
    for name, value in headers.build_routing_headers(frame).items():
        actual_values = request.headers.getlist(name)
        accepted_values = (
            [headers.encode_header_value(value)],
            [headers.encode_base64_value(value)],
        )
        if (actual_values or jsonrpc.is_stateless(frame)) and actual_values not in accepted_values:
            reason = f"The {name} header doesn't match the body."
            raise RequestError(jsonrpc.HEADER_MISMATCH, reason, frame["id"])


async def _send_response(
    proxy: Proxy, frame: Frame, request: Request, send: Send, session: _Session | None
) -> None:
    """Pass a request to `proxy`, and send its response as JSON or as an event stream."""
    response_headers = {headers.SESSION_HEADER: session.id} if session else {}
    response_queue = ResponseQueue(session_stream=session.session_stream if session else None)
    proxy.receive_frame(frame, response_queue)
    # The body has been read, so the next event is a disconnect.
    disconnect_task = asyncio.ensure_future(request.receive())
    disconnect_task.add_done_callback(lambda _: proxy.handle_client_disconnect(response_queue))
    try:
        if (body := await response_queue.wait_for_single_response()) is None:
            response: Response = _build_event_response(response_queue, response_headers)
        else:
            code = get_nested_object(response_queue.response, "error").get("code")
            has_stateless_error = jsonrpc.is_stateless(frame) and isinstance(code, int)
            status = (
                _STATELESS_STATUS_BY_ERROR_CODE.get(code or 0, 200) if has_stateless_error else 200
            )
            response = Response(body, status, response_headers, "application/json")
        await response(request.scope, request.receive, send)
    finally:
        disconnect_task.cancel()
        response_queue.end_stream()


def _build_event_response(
    response_queue: ResponseQueue, response_headers: dict[str, str]
) -> Response:
    response_headers = response_headers | {"cache-control": "no-cache, no-transform"}
    return StreamingResponse(
        response_queue.stream_events(), 200, response_headers, "text/event-stream"
    )


def _build_json_response(frame: Frame, status: int) -> Response:
    allow_header = {"allow": "POST, GET, DELETE"} if status == 405 else None
    return Response(jsonrpc.encode_frame(frame), status, allow_header, "application/json")
