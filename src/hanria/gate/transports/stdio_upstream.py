"""The transport to an upstream server that runs as a child process on stdio."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from threading import Thread
from typing import IO, cast

from hanria.gate import jsonrpc
from hanria.gate.jsonrpc import Frame
from hanria.gate.transports import pipes
from hanria.gate.upstream_connection import UpstreamConnection, UpstreamError

_GRACE_SECONDS = 1

# The watchdog leads the server's process group, and blocks on a pipe from the gate. When the gate
# exits, even by SIGKILL, the pipe closes and the watchdog kills the group.
_WATCHDOG_SCRIPT = f"trap '' TERM HUP; read _; kill -TERM 0; sleep {_GRACE_SECONDS}; kill -KILL 0"


class StdioUpstream:
    """Run `command` in a new process group, which never outlives the gate."""

    _stdin: pipes.PipeWriter
    _reader_task: asyncio.Task[None]

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str] | None, directory: str | None
    ) -> None:
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG_SCRIPT],
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=DEVNULL,
            process_group=0,
        )
        try:
            self._process = subprocess.Popen(
                command,
                stdin=PIPE,
                stdout=PIPE,
                env=environment,
                cwd=directory,
                process_group=self._watchdog.pid,
            )
        except OSError as error:
            self._kill_group()
            reason = f"Cannot start the server `{command[0]}`: {error.strerror}"
            raise UpstreamError(reason) from None
        self._exited = asyncio.Event()
        Thread(
            target=self._wait_for_process, args=[asyncio.get_running_loop()], daemon=True
        ).start()

    @classmethod
    async def start(
        cls,
        command: Sequence[str],
        connection: UpstreamConnection,
        *,
        environment: Mapping[str, str] | None = None,
        directory: str | None = None,
    ) -> StdioUpstream:
        """Start `command`, and pass its output to `connection`."""
        upstream = cls(command, environment, directory)
        upstream._stdin = await pipes.PipeWriter.open(cast(IO[bytes], upstream._process.stdin))
        upstream._reader_task = asyncio.create_task(upstream._read_messages(connection))
        return upstream

    @property
    def is_stalled(self) -> bool:
        """Whether the server's stdin is closed, or more than `MAX_BYTES` is buffered for it."""
        return self._stdin.closed.is_set() or self._stdin.buffer_size > jsonrpc.MAX_BYTES

    def send_frame(self, frame: Frame) -> None:
        """Write `frame` to the server's stdin."""
        self._stdin.write_line(jsonrpc.encode_frame(frame))

    async def close(self) -> None:
        """Close the server's stdin, then send SIGTERM and SIGKILL, each after a grace period."""
        self._stdin.close()
        await asyncio.wait([self._reader_task], timeout=_GRACE_SECONDS)
        self._signal_group(signal.SIGTERM)
        await asyncio.wait([self._reader_task], timeout=_GRACE_SECONDS)
        self._kill_group()
        await self._wait_for_exit()
        self._reader_task.cancel()

    async def _read_messages(self, connection: UpstreamConnection) -> None:
        try:
            async for data, is_complete in pipes.read_lines(cast(IO[bytes], self._process.stdout)):
                if is_complete:
                    connection.receive_message(data)
                else:
                    connection.handle_unparseable_message(data, jsonrpc.TOO_LARGE_MESSAGE)
                await connection.drain_output()
            await self._wait_for_exit()
        finally:
            connection.handle_disconnect(self._describe_exit())

    def _describe_exit(self) -> str:
        match self._process.returncode:
            case None:
                return "The server closed its output."
            case exit_code if exit_code < 0:
                return f"The server was stopped by signal {-exit_code}."
            case exit_code:
                return f"The server exited with code {exit_code}."

    def _wait_for_process(self, loop: asyncio.AbstractEventLoop) -> None:
        self._process.wait()
        with suppress(RuntimeError):  # The event loop is closed.
            loop.call_soon_threadsafe(self._handle_exit)

    def _handle_exit(self) -> None:
        self._exited.set()
        # A surviving descendant could keep the server's stdout open indefinitely.
        self._signal_group(signal.SIGTERM)
        asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._kill_group)

    async def _wait_for_exit(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._exited.wait(), _GRACE_SECONDS)

    def _signal_group(self, signal_number: int) -> None:
        if self._watchdog.returncode is None:  # A reaped watchdog's pid may be reused.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watchdog.pid, signal_number)

    def _kill_group(self) -> None:
        if self._watchdog.returncode is None:
            self._signal_group(signal.SIGKILL)
            self._watchdog.communicate()
