"""Connection limits that uvicorn lacks.

uvicorn times out only between requests, so a client that sends nothing, or sends headers slowly,
could hold a connection forever. Its httptools protocol also has no header size limit, and drops the
body of a request with an Upgrade header.
"""

import asyncio
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from http import HTTPStatus
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from hanria.service.descriptors.openapi import MAX_BODY_BYTES
from hanria.service.errors import RequestTimeoutError
from hanria.service.responses import JsonResponse, create_error_response, to_json

READ_TIMEOUT_SECONDS = 5
MIN_PROGRESS_BYTES = 2**16  # Minimum growth of an incomplete body per read timeout.
IDLE_TIMEOUT_SECONDS = 75  # Above typical load balancer timeouts, so the balancer closes first.
MAX_HEAD_BYTES = 2**16
# The remainder of a rejected body is discarded, so that the client can read the response.
_MAX_READ_BYTES = MAX_BODY_BYTES + 2**26
_HEAD_TOO_LARGE = create_error_response(
    431, "bad_request", f"The headers are too large: the limit is {MAX_HEAD_BYTES} bytes."
)
_MALFORMED_REQUEST = create_error_response(
    400, "bad_request", "This is not a valid HTTP/1.1 request."
)


class _Phase(Enum):
    """The part of a request that is being received."""

    NONE = auto()
    HEAD = auto()
    BODY = auto()


class LimitedHttpProtocol(asyncio.Protocol):
    """Wrap uvicorn's HTTP protocol, and enforce size and time limits for each phase.

    uvicorn has no public hook for phase changes, so a second httptools parser reports them through
    the `on_*` callbacks.
    """

    _transport: asyncio.Transport
    _timer: asyncio.TimerHandle

    def __init__(self, **protocol_options: Any) -> None:
        self._uvicorn_protocol = HttpToolsProtocol(**protocol_options)
        self._parser: Any = httptools.HttpRequestParser(self)
        # Match uvicorn's parser settings.
        self._parser.set_dangerous_leniencies(lenient_data_after_close=True)
        self._partial_line = b""
        self._phase = _Phase.NONE
        self._has_phase_timer = False  # Whether the timer was started for the current phase.
        self._body_bytes = 0
        self._non_body_bytes = 0  # Consecutive header, chunk framing or trailer bytes.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        """Start the timeout for the first byte."""
        self._transport = cast(asyncio.Transport, transport)
        self._timer = asyncio.get_running_loop().call_later(READ_TIMEOUT_SECONDS, transport.close)
        self._uvicorn_protocol.connection_made(self._transport)

    def connection_lost(self, exc: Exception | None) -> None:
        """Cancel the timer and release the parser."""
        self._timer.cancel()
        self._parser = None  # Break the reference cycle.
        self._uvicorn_protocol.connection_lost(exc)

    def pause_writing(self) -> None:
        """Forward flow control to uvicorn."""
        self._uvicorn_protocol.pause_writing()

    def resume_writing(self) -> None:
        """Forward flow control to uvicorn."""
        self._uvicorn_protocol.resume_writing()

    def data_received(self, data: bytes) -> None:
        """Check `data` against the limits, and forward it to uvicorn."""
        try:
            data = self._parse_data(self._partial_line + data)
        except httptools.HttpParserError, httptools.HttpParserUpgrade:
            self._reject_request(_MALFORMED_REQUEST)
            return
        if self._non_body_bytes + len(self._partial_line) > MAX_HEAD_BYTES:
            self._reject_request(_HEAD_TOO_LARGE)
        elif self._body_bytes > _MAX_READ_BYTES:
            self._transport.abort()
        elif data:
            self._uvicorn_protocol.data_received(data)
        if not self._has_phase_timer:
            self._has_phase_timer = True
            self._start_phase_timer()

    def _parse_data(self, data: bytes) -> bytes:
        """Parse `data`, and return the bytes to forward. An incomplete header line is buffered."""
        chunks, start = [], 0
        while self._phase is not _Phase.BODY and start < len(data):
            self.on_message_begin()  # The parser does not call this for leading blank lines.
            end = data.find(b"\n", start) + 1
            if not end or self._non_body_bytes + end - start > MAX_HEAD_BYTES:
                break
            line, start = data[start:end], end
            if line[:8].lower() == b"upgrade:":
                # Java's client offers h2c by default, which makes httptools skip the body.
                line = b"ignored:" + line[8:]
            chunks.append(self._feed_parser(line))
        if self._phase is _Phase.BODY:
            chunks.append(self._feed_parser(data[start:]))
            start = len(data)
        self._partial_line = data[start:]
        return b"".join(chunks)

    def _feed_parser(self, chunk: bytes) -> bytes:
        self._non_body_bytes += len(chunk)
        self._parser.feed_data(chunk)
        return chunk

    def on_message_begin(self) -> None:
        """Enter the HEAD phase if no request is in progress."""
        if self._phase is _Phase.NONE:
            self._enter_phase(_Phase.HEAD)

    def on_headers_complete(self) -> None:
        """Enter the BODY phase."""
        self._enter_phase(_Phase.BODY)

    def on_body(self, body: bytes) -> None:
        """Count the bytes of `body`."""
        self._body_bytes += len(body)
        self._non_body_bytes = 0

    def on_message_complete(self) -> None:
        """Enter the idle phase."""
        self._enter_phase(_Phase.NONE)

    def _enter_phase(self, phase: _Phase) -> None:
        self._phase, self._has_phase_timer = phase, False
        self._body_bytes = self._non_body_bytes = 0

    def _start_phase_timer(self) -> None:
        if self._phase is _Phase.NONE:
            self._restart_timer(IDLE_TIMEOUT_SECONDS, self._transport.abort)
        elif self._phase is _Phase.HEAD:
            self._restart_timer(
                READ_TIMEOUT_SECONDS,
                partial(self._reject_request, RequestTimeoutError().to_http_response()),
            )
        else:
            self._require_body_bytes(0)

    def _require_body_bytes(self, min_bytes: int) -> None:
        """Abort the connection if fewer than `min_bytes` of the body have arrived.

        This limits a body that no endpoint reads. An endpoint that reads it sends a 408 earlier.
        """
        if self._body_bytes < min_bytes:
            self._transport.abort()
        else:
            check_progress = partial(
                self._require_body_bytes, self._body_bytes + MIN_PROGRESS_BYTES
            )
            self._restart_timer(2 * READ_TIMEOUT_SECONDS, check_progress)

    def _restart_timer(self, seconds: float, callback: Callable[[], None]) -> None:
        self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, callback)

    def _reject_request(self, response: JsonResponse) -> None:
        """Close the connection. Send `response` first, unless the app may have responded."""
        if self._phase is not _Phase.BODY and not self._transport.is_closing():
            body = to_json(response.content)
            self._transport.write(
                f"HTTP/1.1 {response.status} {HTTPStatus(response.status).phrase}\r\n"
                f"content-type: application/json\r\ncontent-length: {len(body)}\r\n"
                f"connection: close\r\n\r\n{body}".encode()
            )
        self._transport.close()
        # close() waits until the peer has read the buffer.
        self._restart_timer(READ_TIMEOUT_SECONDS, self._transport.abort)
