"""Create upstream connectors, and run the gate until it is stopped."""

import asyncio
import os
import shutil
import signal
from collections.abc import Mapping, Sequence
from functools import partial

from hanria.gate.context import GateContext
from hanria.gate.transports import stdio_server
from hanria.gate.transports.stdio_upstream import StdioUpstream
from hanria.gate.upstream_connection import Connector
from hanria.skill.errors import UsageError

# On stdio, the gate starts faster without the HTTP libraries.
lazy from hanria.gate.transports import http_server, http_upstream, secret_headers


def create_connector(
    command: Sequence[str], url: str | None, header_variables: Sequence[str]
) -> Connector:
    """Validate the upstream options, and return the connector that they specify."""
    if bool(command) == bool(url):
        raise UsageError(
            "Specify exactly one server: its command after `--`, or its URL with --upstream"
        )
    if url:
        return create_http_connector(url, header_variables)
    if header_variables:
        raise UsageError("--header-from-env requires --upstream")
    if not shutil.which(command[0]):
        raise UsageError(f"The server `{command[0]}` is not an executable")
    return create_stdio_connector(command)


def create_stdio_connector(
    command: Sequence[str],
    environment: Mapping[str, str] | None = None,
    directory: str | None = None,
) -> Connector:
    """Return a connector that starts `command` as the upstream server."""
    return partial(StdioUpstream.start, command, environment=environment, directory=directory)


def create_http_connector(
    url: str, header_variables: Sequence[str], environment: Mapping[str, str] = os.environ
) -> Connector:
    """Return a connector for `url`. Each of `header_variables` is `NAME=VARIABLE`."""
    return partial(
        http_upstream.HttpUpstream.start,
        url,
        secret_headers.read_secret_headers(url, header_variables, environment),
    )


async def serve_gate(gate: GateContext, port: int | None) -> None:
    """Serve on stdio, or on HTTP if `port` is given, until EOF or a termination signal."""
    stop_event = asyncio.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(signal_number, stop_event.set)
    watcher_task = asyncio.create_task(gate.run_watcher())
    try:
        if port is None:
            await stdio_server.serve_stdio(gate, stop_event)
        else:
            await http_server.serve_http(gate, port, stop_event)
    finally:
        watcher_task.cancel()
