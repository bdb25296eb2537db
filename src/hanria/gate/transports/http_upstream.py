"""The transport to an upstream server on Streamable HTTP."""

import asyncio
import re
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import httpx2

from hanria.gate import jsonrpc
from hanria.gate.jsonrpc import Frame, get_nested_object
from hanria.gate.transports import headers
from hanria.gate.transports.secret_headers import LOOPBACK_HOSTS, compile_secret_patterns
from hanria.gate.upstream_connection import UpstreamConnection, print_warning

_CONNECT_TIMEOUT_SECONDS = 10
_KEEP_ALIVE_SECONDS = 4  # Many servers close idle connections at 5 s, and calls are never resent.
_RETRY_SECONDS = 1.0
_SESSION_STREAM_KEY = "session stream"


class _ResponseError(Exception):
    """The HTTP response has no usable MCP response. The message omits the URL and headers."""


class _RejectedError(_ResponseError):
    """The server rejected the request without executing it."""


class _SessionExpiredError(_RejectedError):
    """The server returned HTTP 404 for the session id."""


class _StreamCursor:
    """The position at which to resume an event stream, and the delay before reconnecting."""

    last_event_id = ""
    retry_seconds = _RETRY_SECONDS

    def record_event(self, event: httpx2.ServerSentEvent) -> None:
        self.last_event_id = event.id if event.id.isascii() else ""
        if event.retry is not None:
            self.retry_seconds = min(max(event.retry, 100), 60_000) / 1000


class HttpUpstream:
    """Send messages to `url` with `secret_headers`, and pass the responses to `connection`."""

    is_stalled = False

    def __init__(
        self, url: str, secret_headers: dict[str, str], connection: UpstreamConnection
    ) -> None:
        self._url = url
        self._connection = connection
        # Redirects are not followed: they would send the call and the headers to another URL.
        self._http_client = httpx2.AsyncClient(
            headers={**secret_headers, "accept": "application/json, text/event-stream"},
            timeout=httpx2.Timeout(None, connect=_CONNECT_TIMEOUT_SECONDS),
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE_SECONDS),
            trust_env=httpx2.URL(url).host not in LOOPBACK_HOSTS,
        )
        self._secret_patterns = compile_secret_patterns(secret_headers)
        self._session_headers: dict[str, str] = {}  # Set by the handshake.
        self._mirrored_arguments: dict[str, list[headers.MirroredArgument]] = {}
        self._tasks: dict[object, asyncio.Task[None]] = {}
        self._ordering_lock = asyncio.Lock()
        self._has_credentials = bool(secret_headers)
        self._initialize_params: Frame = {}
        self._session_settings: dict[bytes, Frame] = {}  # Requests to repeat in a new session.
        self._renewal_task: asyncio.Task[str | None] | None = None

    @classmethod
    async def start(
        cls, url: str, secret_headers: dict[str, str], connection: UpstreamConnection
    ) -> HttpUpstream:
        """Create the transport. It opens no connection before the first message."""
        return cls(url, secret_headers, connection)

    def send_frame(self, frame: Frame) -> None:
        """Send `frame` in a background task."""
        if "method" in frame and "id" in frame:
            is_renewal = asyncio.current_task() is self._renewal_task is not None
            return self._start_task(frame["id"], self._send_request(frame, is_renewal))
        if frame.get("method") == "notifications/cancelled":
            if task := self._tasks.get(frame["params"]["requestId"]):
                task.cancel()
            if not self._session_headers:  # Closing its response cancels a stateless request.
                return None
        return self._start_task(object(), self._post_message(frame))

    async def close(self) -> None:
        """Cancel the open requests, and delete the upstream session."""
        for task in (tasks := [*self._tasks.values(), *filter(None, [self._renewal_task])]):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if headers.SESSION_HEADER in self._session_headers:
            with suppress(httpx2.HTTPError):
                await self._http_client.delete(self._url, headers=self._session_headers, timeout=1)
        await self._http_client.aclose()

    def _start_task(self, key: object, coroutine: Coroutine[Any, Any, None]) -> None:
        self._tasks[key] = task = asyncio.create_task(coroutine)
        task.add_done_callback(lambda _: self._tasks.pop(key))

    async def _post_message(self, frame: Frame) -> None:
        """POST a notification or a response. Later requests wait for it, to preserve order."""
        request_headers = self._session_headers | {"content-type": "application/json"}
        try:
            async with self._ordering_lock, asyncio.timeout(_CONNECT_TIMEOUT_SECONDS):
                body = jsonrpc.encode_frame(frame)
                async with self._http_client.stream(
                    "POST", self._url, content=body, headers=request_headers
                ):
                    pass
        except (httpx2.HTTPError, TimeoutError) as error:
            print_warning(f"Failed to send a message to the server ({type(error).__name__}).")
        if (
            frame.get("method") == "notifications/initialized"
            and _SESSION_STREAM_KEY not in self._tasks
        ):
            self._start_task(_SESSION_STREAM_KEY, self._read_session_stream())

    async def _send_request(self, request: Frame, is_renewal: bool) -> None:
        if self._renewal_task and not is_renewal:
            await asyncio.shield(self._renewal_task)
        async with self._ordering_lock:
            if request["method"] == "initialize":  # Later requests need the session id.
                self._initialize_params = get_nested_object(request, "params")
                return await self._fetch_response(request, may_renew=False)
        return await self._fetch_response(request, may_renew=not is_renewal)

    async def _post_request(self, request: Frame, cursor: _StreamCursor, may_renew: bool) -> None:
        """POST `request`. If the session has expired, POST it once more in a new session."""
        completed_renewal = (
            self._renewal_task if self._renewal_task and self._renewal_task.done() else None
        )
        try:
            await self._send_http_request(request, self._build_headers(request), cursor)
        except _SessionExpiredError:
            if not may_renew:
                raise
            # Concurrent requests share one renewal, which continues if they are cancelled.
            if self._renewal_task is None or self._renewal_task is completed_renewal:
                self._renewal_task = asyncio.create_task(self._renew_session())
            if error_message := await asyncio.shield(self._renewal_task):
                raise _RejectedError(error_message) from None
            await self._send_http_request(request, self._build_headers(request), cursor)

    async def _renew_session(self) -> str | None:
        """Repeat the handshake and the session's settings. Return an error message on failure."""
        version = self._session_headers.get(headers.VERSION_HEADER)
        if stream_task := self._tasks.get(_SESSION_STREAM_KEY):
            stream_task.cancel()
        response = await self._connection.send_internal_request(
            "initialize", self._initialize_params
        )
        if "error" in response:
            error_message = str(response["error"].get("message")).removeprefix("HANRIA gate: ")
            return f"The server's session expired, and `initialize` failed: {error_message}"
        if self._session_headers.get(headers.VERSION_HEADER) != version:
            self._connection.handle_disconnect(
                "The server's session expired, and its protocol version has changed."
            )
            return self._connection.disconnect_reason
        await self._post_message(jsonrpc.build_message("notifications/initialized", {}))
        for request in list(self._session_settings.values()):
            await self._connection.send_internal_request(
                request["method"], get_nested_object(request, "params")
            )
        return None

    def _record_session_setting(self, request: Frame) -> None:
        key = jsonrpc.encode_frame(get_nested_object(request, "params").get("uri"))
        if request["method"] in ("resources/subscribe", "logging/setLevel"):
            self._session_settings[key] = request
        elif request["method"] == "resources/unsubscribe":
            self._session_settings.pop(key, None)

    async def _fetch_response(self, request: Frame, may_renew: bool) -> None:
        """Send `request` and read its response, or send an error response for it."""
        upstream_id, cursor = request["id"], _StreamCursor()
        reason, may_have_executed = "The HTTP response ended without an MCP response.", True
        try:
            await self._post_request(request, cursor, may_renew)
            # The server may close the stream and expect the client to resume it.
            while (
                self._connection.is_pending(upstream_id)
                and cursor.last_event_id
                and self._session_headers
            ):
                await asyncio.sleep(cursor.retry_seconds)
                await self._send_http_request(
                    request, self._session_headers, cursor, is_resuming=True
                )
        except _RejectedError as error:
            reason, may_have_executed = str(error), bool(cursor.last_event_id)
        except _ResponseError as error:
            reason = str(error)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            reason = f"Cannot connect to the server ({type(error).__name__})."
            may_have_executed = bool(cursor.last_event_id)
        except httpx2.SSEError:
            reason = f"Cannot parse the server's response: {jsonrpc.TOO_LARGE_MESSAGE}."
        except Exception as error:
            reason = f"The connection to the server failed ({type(error).__name__})."
        # `fail_request` does nothing if the response has arrived.
        self._connection.fail_request(upstream_id, reason, may_have_executed=may_have_executed)

    async def _read_session_stream(self) -> None:
        """Keep the session's GET stream open, if the server offers one."""
        cursor = _StreamCursor()
        with suppress(_ResponseError):
            while True:
                with suppress(httpx2.HTTPError):
                    await self._send_http_request(
                        {}, self._session_headers, cursor, is_resuming=True
                    )
                await asyncio.sleep(cursor.retry_seconds)

    async def _send_http_request(
        self,
        request: Frame,
        request_headers: dict[str, str],
        cursor: _StreamCursor,
        is_resuming: bool = False,
    ) -> None:
        """POST `request`, or GET the stream at `cursor`, and process the HTTP response."""
        if is_resuming:
            request_headers = request_headers | (
                {"last-event-id": cursor.last_event_id} if cursor.last_event_id else {}
            )
            response_context = self._http_client.stream("GET", self._url, headers=request_headers)
        else:
            request_headers = request_headers | {"content-type": "application/json"}
            body = jsonrpc.encode_frame(request)
            response_context = self._http_client.stream(
                "POST", self._url, content=body, headers=request_headers
            )
        async with response_context as response:
            status, content_type = (
                response.status_code,
                response.headers.get("content-type", "").lower(),
            )
            if status == 404 and headers.SESSION_HEADER in request_headers:
                raise _SessionExpiredError("The server has ended the session.")
            if request.get("method") == "initialize" and headers.SESSION_HEADER in response.headers:
                self._session_headers[headers.SESSION_HEADER] = response.headers[
                    headers.SESSION_HEADER
                ]
            if status in (401, 403):
                raise _RejectedError(_describe_auth_error(response, self._has_credentials))
            if status == 200 and content_type.startswith("text/event-stream"):
                return await self._read_events(response, request, cursor)
            if request and content_type.startswith("application/json"):
                await self._read_body(response, request)
            raise _ResponseError(f"The server returned HTTP {status} without an MCP response.")

    async def _read_events(
        self, response: httpx2.Response, request: Frame, cursor: _StreamCursor
    ) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as drain_timeout:
                async for event in httpx2.EventSource(response, jsonrpc.MAX_BYTES):
                    cursor.record_event(event)
                    if event.event == "message" and event.data:
                        self._handle_message(event.data.encode(), request)
                        await self._connection.drain_output()
                    if (
                        request
                        and not self._connection.is_pending(request["id"])
                        and not drain_timeout.when()
                    ):
                        # The connection is reusable only if the stream is read to its end.
                        drain_timeout.reschedule(asyncio.get_running_loop().time() + _RETRY_SECONDS)

    async def _read_body(self, response: httpx2.Response, request: Frame) -> None:
        if (body := await jsonrpc.read_message_body(response.aiter_bytes())) is None:
            raise _ResponseError(
                f"Cannot parse the server's response: {jsonrpc.TOO_LARGE_MESSAGE}."
            )
        self._handle_message(body, request)

    def _handle_message(self, data: bytes, request: Frame) -> None:
        """Redact secrets in a message, route it, and record any session state that it sets."""
        for pattern in self._secret_patterns:
            data = pattern.sub(b"[hidden]", data)
        response = self._connection.receive_message(data, request.get("id"))
        result = get_nested_object(response, "result")
        if request and response and "result" in response:
            self._record_session_setting(request)
        if request.get("method") == "initialize":
            if isinstance(version := result.get("protocolVersion"), str):
                self._session_headers[headers.VERSION_HEADER] = headers.encode_header_value(version)
        elif request.get("method") == "tools/list":
            for tool in jsonrpc.extract_tools(result):
                self._mirrored_arguments[tool["name"]] = list(
                    headers.find_mirrored_arguments(get_nested_object(tool, "inputSchema"))
                )

    def _build_headers(self, request: Frame) -> dict[str, str]:
        """Derive the headers from the checked body. No client header is forwarded."""
        if request["method"] == "initialize":
            return {}
        if not jsonrpc.is_stateless(request):
            return self._session_headers
        values, params = headers.build_routing_headers(request), request["params"]
        if request["method"] == "tools/call":
            mirrored_arguments = self._mirrored_arguments.get(params["name"], [])
            values |= headers.build_argument_headers(
                mirrored_arguments, get_nested_object(params, "arguments")
            )
        return {name: headers.encode_header_value(value) for name, value in values.items()}


def _describe_auth_error(response: httpx2.Response, has_credentials: bool) -> str:
    status = f"(HTTP {response.status_code})"
    if has_credentials:
        message = f"The server rejected the gate's credentials {status}."
    else:
        cause = "requires credentials" if response.status_code == 401 else "denied access"
        message = f"The server {cause} {status}, and no --header-from-env was given."
    if re.search(r"(?i)(^|,)\s*bearer\b", response.headers.get("www-authenticate", "")):
        message += (
            " It asks for a bearer token. The gate has no OAuth login: obtain a token, and pass "
            "`Bearer TOKEN` with --header-from-env Authorization=VARIABLE."
        )
    return message
