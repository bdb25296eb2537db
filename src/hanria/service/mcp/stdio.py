"""The MCP stdio transport: one message per line.

The SDK's transport has no line length limit, and accepts duplicate keys.
"""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.server import Server
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from hanria.service.checker import Checker
from hanria.service.descriptors.openapi import MAX_BODY_BYTES, Json
from hanria.service.errors import BodyTooLargeError, RequestError
from hanria.service.mcp.server import (
    STDIO_CALLER,
    InvalidMessageError,
    build_error_response,
    read_message,
)
from hanria.service.responses import to_json

_DRAIN_TIMEOUT_SECONDS = 5  # Maximum wait for each pending response after EOF on stdin.


class _Transport:
    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._pending_ids: set[str | int] = set()
        self._response_written = asyncio.Event()

    async def read_messages(
        self, to_server: MemoryObjectSendStream[SessionMessage | Exception]
    ) -> None:
        """Forward stdin to the server until EOF, then wait for pending responses."""
        with to_server:
            while line := await asyncio.to_thread(_read_line):
                if not line.isspace() and (message := self._accept_line(line)):
                    await to_server.send(SessionMessage(message))
            # Closing the stream cancels in-flight calls, so wait for their responses. The timeout
            # covers cancelled requests, which get no response.
            with suppress(TimeoutError):
                while self._pending_ids:
                    self._response_written.clear()
                    await asyncio.wait_for(self._response_written.wait(), _DRAIN_TIMEOUT_SECONDS)

    async def write_messages(self, from_server: MemoryObjectReceiveStream[SessionMessage]) -> None:
        """Write the server's messages to stdout."""
        async for session_message in from_server:
            response = session_message.message.model_dump(
                mode="json", by_alias=True, exclude_unset=True
            )
            _write_line(response)
            self._pending_ids.discard(response.get("id", ""))
            self._response_written.set()

    def _accept_line(self, line: bytes) -> types.JSONRPCMessage | None:
        """Return the message in `line`, or write an error response and return None."""
        self._checker.metrics.increment("requests", STDIO_CALLER.route, STDIO_CALLER.traffic_class)
        try:
            message = _parse_line(line)
        except RequestError as error:
            self._checker.record_request_error(error)
            _write_line(build_error_response(error, line).content)
            return None
        if isinstance(message, types.JSONRPCRequest):
            self._pending_ids.add(message.id)
        return message


def _parse_line(line: bytes) -> types.JSONRPCMessage:
    if len(line) > MAX_BODY_BYTES:
        raise BodyTooLargeError
    try:
        return types.jsonrpc_message_adapter.validate_json(to_json(read_message(line.rstrip())))
    except ValidationError:
        raise InvalidMessageError from None


def _read_line() -> bytes:
    """Read one line. An oversized line is consumed and truncated to `MAX_BODY_BYTES + 1`."""
    line = remainder = sys.stdin.buffer.readline(MAX_BODY_BYTES + 1)
    while len(line) > MAX_BODY_BYTES and remainder and not remainder.endswith(b"\n"):
        remainder = sys.stdin.buffer.readline(2**16)
    return line


def _write_line(message: Json) -> None:
    print(to_json(message), flush=True)


async def serve_mcp(server: Server[Any], checker: Checker) -> None:
    """Run `server` on stdin and stdout until EOF, SIGINT or SIGTERM."""

    def handle_signal(*_: object) -> None:
        checker.metrics.flush_counts()
        os._exit(0)  # sys.exit would block on the thread that reads stdin.

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, handle_signal)
    transport = _Transport(checker)
    to_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_server = anyio.create_memory_object_stream[SessionMessage]()
    async with checker.metrics.report_daily(), asyncio.TaskGroup() as tasks, outgoing:
        tasks.create_task(transport.read_messages(to_server))
        tasks.create_task(transport.write_messages(from_server))
        await server.run(incoming, outgoing, server.create_initialization_options())
