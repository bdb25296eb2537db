"""Read and write newline-delimited messages on pipes."""

import asyncio
from collections.abc import AsyncIterator
from typing import IO, NamedTuple

from hanria.gate.jsonrpc import MAX_BYTES

_TRUNCATED_END_BYTES = 4096


class Line(NamedTuple):
    """One input line. If it exceeds `MAX_BYTES`, `data` has only its first and last bytes."""

    data: bytes
    is_complete: bool


async def read_lines(pipe: IO[bytes]) -> AsyncIterator[Line]:
    """Yield each non-blank line of `pipe` until EOF."""
    # The reader pauses at twice its limit, which bounds its memory use.
    reader = asyncio.StreamReader(limit=2**18)
    protocol = asyncio.StreamReaderProtocol(reader)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe)
    chunks: list[bytes] = []
    size = 0
    try:
        while not reader.at_eof():
            try:
                last_chunk = await reader.readuntil(b"\n")
            except asyncio.LimitOverrunError as overrun:
                chunks.append(await reader.readexactly(overrun.consumed))
                if (size := size + overrun.consumed) > MAX_BYTES:
                    chunks = [chunks[0][:_TRUNCATED_END_BYTES], chunks[-1][-_TRUNCATED_END_BYTES:]]
                continue
            except asyncio.IncompleteReadError as incomplete_read:
                last_chunk = incomplete_read.partial
            except ConnectionError:
                return
            line = Line(
                b"".join([*chunks, last_chunk]).strip(), size + len(last_chunk) <= MAX_BYTES
            )
            chunks, size = [], 0
            if line.data:
                yield line
    finally:
        transport.close()


class PipeWriter(asyncio.Protocol):
    """A non-blocking pipe writer. It buffers whatever the reader has not consumed."""

    _transport: asyncio.WriteTransport

    def __init__(self) -> None:
        self.writable = asyncio.Event()
        self.closed = asyncio.Event()
        self.writable.set()

    @classmethod
    async def open(cls, pipe: IO[bytes]) -> PipeWriter:
        """Create a writer for `pipe`."""
        writer = cls()
        loop = asyncio.get_running_loop()
        writer._transport, _ = await loop.connect_write_pipe(lambda: writer, pipe)
        return writer

    @property
    def buffer_size(self) -> int:
        """The number of buffered bytes."""
        return self._transport.get_write_buffer_size()

    def write_line(self, data: bytes) -> None:
        """Write `data` and a newline, unless the pipe is closing."""
        if not self._transport.is_closing():
            self._transport.write(data + b"\n")

    def close(self) -> None:
        """Close the pipe after the buffer is flushed."""
        self._transport.close()

    def pause_writing(self) -> None:
        """Clear `writable`: the buffer is above its high-water mark."""
        self.writable.clear()

    def resume_writing(self) -> None:
        """Set `writable`: the buffer is below its low-water mark."""
        self.writable.set()

    def connection_lost(self, exc: Exception | None) -> None:
        """Wake all waiters: the pipe has closed."""
        self.writable.set()
        self.closed.set()


def remove_line_breaks(data: bytes) -> bytes:
    """Replace line breaks with spaces. In valid JSON, they occur only as whitespace."""
    return data.replace(b"\n", b" ").replace(b"\r", b" ")
