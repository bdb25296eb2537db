"""A minimal MCP client, for `gate init` and `gate demo`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hanria.gate import jsonrpc
from hanria.gate.jsonrpc import Frame, get_nested_object
from hanria.gate.upstream_connection import (
    Connector,
    PendingRequest,
    UpstreamConnection,
    UpstreamError,
)
from hanria.skill.constants import __version__
from hanria.skill.errors import DeadlineError

_MAX_PAGES = 10_000


class RemoteCallError(UpstreamError):
    """The server returned a JSON-RPC error."""


class Client:
    """Send requests to one server, and wait up to `timeout` seconds for each response."""

    def __init__(self, timeout: float) -> None:
        self.connection = UpstreamConnection(self, lambda: None)
        self._timeout = timeout
        self._stateless_params: Frame = {}

    async def initialize_session(self, name: str) -> None:
        """Initialize a session as client `name`, or fall back to the stateless protocol."""
        client_info = {"name": name, "version": __version__}
        params = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client_info}
        try:
            await self.send_request("initialize", params)
            self.connection.forward_frame(jsonrpc.build_message("notifications/initialized", {}))
        except RemoteCallError:  # The server may support only stateless revisions.
            meta = {jsonrpc.VERSION_KEY: "2026-07-28", jsonrpc.CAPABILITIES_KEY: {}}
            self._stateless_params = {"_meta": meta | {jsonrpc.CLIENT_KEY: client_info}}

    async def list_tools(self) -> list[Frame]:
        """Fetch every page of `tools/list`."""
        tools, cursor = [], None
        for _ in range(_MAX_PAGES):
            page = await self.send_request(
                "tools/list", {} if cursor is None else {"cursor": cursor}
            )
            tools += jsonrpc.extract_tools(page)
            if (cursor := page.get("nextCursor")) is None:
                return tools
        raise UpstreamError(f"The server's list of tools has more than {_MAX_PAGES:,} pages")

    async def send_request(self, method: str, params: Frame) -> Frame:
        """Send a request and return its result. An error response raises `RemoteCallError`."""
        if self.connection.disconnect_reason:
            raise UpstreamError(self.connection.disconnect_reason.removesuffix("."))
        response: asyncio.Future[Frame] = asyncio.Future()
        request = jsonrpc.build_message(method, params | self._stateless_params, 0)
        pending = PendingRequest(request, self, lambda _, frame, __: response.set_result(frame))
        self.connection.forward_request(pending)
        if not (await asyncio.wait([response], timeout=self._timeout))[0]:
            raise DeadlineError(
                f"The server did not respond to `{method}` in {self._timeout:g} seconds"
            )
        if "error" in (frame := response.result()):
            message = str(frame["error"].get("message")).removesuffix(".")
            raise RemoteCallError(f"`{method}` failed: {message}")
        return get_nested_object(frame, "result")

    def put_frame(self, frame: Frame, encoded: bytes | None = None) -> None:
        """Reject a request from the server, and ignore a notification."""
        if "id" in frame:
            self.connection.forward_frame(
                jsonrpc.build_error(frame["id"], jsonrpc.METHOD_NOT_FOUND, "Unsupported method.")
            )

    def end_stream(self) -> None:
        """Do nothing: the client has no response stream to close."""

    async def drain_output(self) -> None:
        """Return at once: the client buffers nothing."""


@asynccontextmanager
async def open_client(connect: Connector, name: str, timeout: float) -> AsyncIterator[Client]:
    """Connect and initialize a client, and close its transport on exit."""
    client = Client(timeout)
    client.connection.transport = await connect(client.connection)
    try:
        await client.initialize_session(name)
        yield client
    finally:
        await client.connection.transport.close()
