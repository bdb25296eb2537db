"""The POST endpoints: plain HTTP, A2A and MCP.

They are dispatched before Starlette's router, which would add about 15 µs to each check.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qs

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hanria.service import a2a
from hanria.service.checker import MAX_INLINE_BODY_BYTES, Caller, Checker
from hanria.service.connection_limits import MIN_PROGRESS_BYTES, READ_TIMEOUT_SECONDS
from hanria.service.descriptors import openapi
from hanria.service.errors import (
    BodyTooLargeError,
    CapacityError,
    RequestError,
    RequestTimeoutError,
)
from hanria.service.mcp import server as mcp
from hanria.service.request_parsing import read_documents
from hanria.service.responses import JsonResponse, create_error_response
from hanria.service.settings import Settings
from hanria.skill.strict_json import decode_text

MAX_BUFFERED_BYTES = 2**26  # Total size of the request bodies buffered by one worker.
_FLAG_HEADER = openapi.FLAG_HEADER.lower().encode()
_TRAFFIC_CLASS_BY_FLAG = {b"probe": "probe", b"test": "test"}
type _Headers = dict[bytes, bytes]


class _Endpoint(NamedTuple):
    handle_request: Callable[[Scope, bytes, Caller, Send], Awaitable[None]]
    build_error_response: Callable[[RequestError, bytes], JsonResponse]


class Endpoints:
    """Validate Host and Origin, serve the POST routes, and pass other routes to `fallback_app`."""

    def __init__(
        self, fallback_app: ASGIApp, settings: Settings, checker: Checker, mcp_transport: ASGIApp
    ) -> None:
        self._fallback_app = fallback_app
        self._settings = settings
        self._checker = checker
        self._mcp_transport = mcp_transport
        self._buffered_bytes = 0
        self._endpoints = {
            openapi.CHECK_PATH: _Endpoint(
                self._handle_check, lambda error, _: error.to_http_response()
            ),
            openapi.A2A_PATH: _Endpoint(self._handle_a2a, a2a.build_error_response),
            **dict.fromkeys(
                (openapi.MCP_PATH, "/mcp"), _Endpoint(self._handle_mcp, mcp.build_error_response)
            ),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Health checks are exempt from Host validation: load balancers probe by IP address.
        if scope["type"] != "http" or (route := scope["path"]) == openapi.HEALTH_PATH:
            return await self._fallback_app(scope, receive, send)
        headers, endpoint = dict(scope["headers"]), self._endpoints.get(route)
        if rejection := self._validate_request(scope, headers, endpoint):
            return await rejection.send_to(send)
        if endpoint is None:
            return await self._fallback_app(scope, receive, send)
        traffic_class = _TRAFFIC_CLASS_BY_FLAG.get(headers.get(_FLAG_HEADER, b"").lower(), "real")
        self._checker.metrics.increment("requests", route, traffic_class)
        body, buffer, chunks = None, bytearray(), _receive_chunks(receive)
        try:
            body = await self._read_body(headers, chunks, buffer)
            await endpoint.handle_request(
                scope, body, Caller(route, traffic_class, len(body)), send
            )
        except RequestError as error:
            self._checker.record_request_error(error)
            self._buffered_bytes -= len(buffer)
            buffer.clear()
            response = endpoint.build_error_response(error, body or b"")
            await response.send_to(
                send, before_close=_discard_body(chunks) if body is None else None
            )
        except Exception:
            # Never log the exception: its message may quote the request.
            self._checker.metrics.increment("errors", "internal")
            await create_error_response(
                500, "internal_error", "The check failed. Act as on a deny."
            ).send_to(send)
        finally:
            self._buffered_bytes -= len(buffer)
        return None

    async def _read_body(
        self, headers: _Headers, chunks: AsyncIterator[bytes], buffer: bytearray
    ) -> bytes:
        if int(headers.get(b"content-length", b"").lstrip(b"0") or 0) > openapi.MAX_BODY_BYTES:
            raise BodyTooLargeError
        async for chunk in chunks:
            buffer += chunk
            self._buffered_bytes += len(chunk)
            if len(buffer) > openapi.MAX_BODY_BYTES:
                raise BodyTooLargeError
            if self._buffered_bytes > MAX_BUFFERED_BYTES and len(buffer) > MAX_INLINE_BODY_BYTES:
                raise CapacityError("busy", "Too many large requests are in flight.", retry_after=5)
        return bytes(buffer)

    def _validate_request(
        self, scope: Scope, headers: _Headers, endpoint: _Endpoint | None
    ) -> JsonResponse | None:
        """Return an error response for an invalid Host, Origin or method, or else None."""
        origin = headers.get(b"origin") if endpoint else None
        if not self._settings.allows_host(headers.get(b"host", b"").decode("latin-1")):
            reason = "The Host header is not allowed. The operator can add --allow-host."
            metric_label, response = (
                "host",
                create_error_response(421, "misdirected_request", reason),
            )
        elif origin is not None and not self._settings.allows_origin(origin.decode("latin-1")):
            reason = "The Origin header is not allowed. The operator can add --allow-origin."
            metric_label, response = "origin", create_error_response(403, "forbidden", reason)
        elif endpoint and scope["method"] != "POST":
            metric_label, response = (
                "method",
                create_error_response(405, "method_not_allowed", "Use POST."),
            )
            response = response._replace(headers=[(b"allow", b"POST")])
        else:
            return None
        self._checker.metrics.increment("failures", f"wrong_{metric_label}")
        return response

    async def _handle_check(self, scope: Scope, body: bytes, caller: Caller, send: Send) -> None:
        documents = await caller.run_job(read_documents, body)
        outcome = await self._checker.check_action(documents, caller, reject_credentials=True)
        await JsonResponse(200, outcome).send_to(send)

    async def _handle_a2a(self, scope: Scope, body: bytes, caller: Caller, send: Send) -> None:
        query_versions = parse_qs(scope["query_string"].decode("latin-1")).get("A2A-Version", [""])
        version = (
            dict(scope["headers"]).get(b"a2a-version", b"").decode("latin-1") or query_versions[0]
        )
        response = await a2a.handle_request(self._checker, body, caller, version)
        await response.send_to(send)

    async def _handle_mcp(self, scope: Scope, body: bytes, caller: Caller, send: Send) -> None:
        await caller.run_job(mcp.read_message, body)
        pending_messages: list[Message] = [
            {"type": "http.request", "body": decode_text(body).encode()}
        ]

        async def replay_body() -> Message:
            return pending_messages.pop() if pending_messages else {"type": "http.disconnect"}

        await self._mcp_transport({**scope, mcp.CALLER_SCOPE_KEY: caller}, replay_body, send)


async def _receive_chunks(receive: Receive) -> AsyncIterator[bytes]:
    """Yield the body's chunks. Raise RequestError on a timeout or a disconnect."""
    get_time = asyncio.get_running_loop().time
    deadline, progress_bytes, has_more = get_time() + READ_TIMEOUT_SECONDS, 0, True
    while has_more:
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise RequestTimeoutError from None
        if message["type"] != "http.request":
            raise RequestError("cut_off", "The client disconnected before the end of the body.")
        yield message["body"]
        has_more = message["more_body"]
        if (progress_bytes := progress_bytes + len(message["body"])) >= MIN_PROGRESS_BYTES:
            deadline, progress_bytes = get_time() + READ_TIMEOUT_SECONDS, 0


async def _discard_body(chunks: AsyncIterator[bytes]) -> None:
    """Drain a rejected body. Closing with unread data would reset the connection."""
    with suppress(RequestError):
        async for _ in chunks:  # LimitedHttpProtocol aborts an endless body.
            pass
