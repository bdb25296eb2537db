"""Serve one client on the gate's standard input and output."""

import asyncio
import os
import stat
import time
from contextlib import suppress
from threading import Thread
from typing import IO

from hanria.gate import jsonrpc
from hanria.gate.context import GateContext
from hanria.gate.jsonrpc import Frame, RequestError
from hanria.gate.proxy import Proxy
from hanria.gate.transports import pipes
from hanria.gate.upstream_connection import UpstreamError

_DRAIN_TIMEOUT_SECONDS = 5  # Maximum wait for pending responses after EOF on stdin.
_MAX_QUEUED_JOBS = 100  # Above this many queued jobs, stdin is not read.


class _StdoutStream:
    """The `ClientStream` that writes to standard output."""

    def __init__(self, writer: pipes.PipeWriter) -> None:
        self._writer = writer

    def put_frame(self, frame: Frame, encoded: bytes | None = None) -> None:
        self._writer.write_line(
            pipes.remove_line_breaks(encoded) if encoded else jsonrpc.encode_frame(frame)
        )

    def end_stream(self) -> None:
        pass

    async def drain_output(self) -> None:
        await self._writer.writable.wait()


async def serve_stdio(gate: GateContext, stop_event: asyncio.Event) -> None:
    """Serve until EOF or until `stop_event` is set. Raise if the server disconnects first."""
    output_pipe, copy_thread = _open_pipe(1)
    writer = await pipes.PipeWriter.open(output_pipe)
    output = _StdoutStream(writer)
    proxy = Proxy(gate, output, stop_event.set, is_sole_client=True)
    await proxy.connect_upstream()
    reader_task = asyncio.create_task(_read_requests(proxy, output))
    tasks = [
        reader_task,
        *(asyncio.create_task(event.wait()) for event in (stop_event, writer.closed)),
    ]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        disconnect_reason = proxy.connection.disconnect_reason
    finally:
        for task in tasks:
            task.cancel()
        await proxy.close_connections()
        writer.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(writer.closed.wait(), _DRAIN_TIMEOUT_SECONDS)
        if copy_thread:
            copy_thread.join(_DRAIN_TIMEOUT_SECONDS)
    if disconnect_reason:
        raise UpstreamError(disconnect_reason.removesuffix("."))


async def _read_requests(proxy: Proxy, output: _StdoutStream) -> None:
    """Pass each input message to `proxy`. After EOF, wait for the pending responses."""
    async for data, is_complete in pipes.read_lines(_open_pipe(0)[0]):
        try:
            if not is_complete:
                raise jsonrpc.create_size_error(data)
            proxy.receive_frame(jsonrpc.parse_client_frame(data), output)
        except RequestError as error:
            output.put_frame(error.frame)
        await output.drain_output()
        while proxy.queued_job_count > _MAX_QUEUED_JOBS:
            await asyncio.sleep(0.01)
    deadline = time.monotonic() + _DRAIN_TIMEOUT_SECONDS
    while proxy.has_pending_requests and time.monotonic() < deadline:
        await asyncio.sleep(0.01)


def _open_pipe(descriptor: int) -> tuple[IO[bytes], Thread | None]:
    """Return a pipe for `descriptor`, and the thread that copies its data, if one is needed.

    The event loop cannot poll a regular file, so a file or a terminal is copied through a pipe.
    """
    is_input, file_mode = descriptor == 0, os.fstat(descriptor).st_mode
    mode = "rb" if is_input else "wb"
    if stat.S_ISFIFO(file_mode) or stat.S_ISSOCK(file_mode):
        return os.fdopen(descriptor, mode, buffering=0), None
    read_end, write_end = os.pipe()
    source, destination = (descriptor, write_end) if is_input else (read_end, descriptor)

    def copy_data() -> None:
        with suppress(OSError), open(destination, "wb", closefd=is_input) as file:
            while data := os.read(source, 2**16):
                file.write(data)
                file.flush()

    thread = Thread(target=copy_data, daemon=True)
    thread.start()
    return os.fdopen(read_end if is_input else write_end, mode, buffering=0), thread
