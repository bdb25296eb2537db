"""Buffer messages for an HTTP client, to send as one JSON body or as server-sent events."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress

from hanria.gate import jsonrpc
from hanria.gate.jsonrpc import Frame
from hanria.gate.transports.pipes import remove_line_breaks

_KEEP_ALIVE_SECONDS = 10
_MAX_SESSION_BUFFER_BYTES = 2**20


class ResponseQueue:
    """A request's stream, which ends with its response, or a session's stream.

    Requests and notifications that arrive after the end go to `session_stream`, if it is given.
    """

    def __init__(
        self, is_session_stream: bool = False, session_stream: ResponseQueue | None = None
    ) -> None:
        self._session_stream = session_stream
        self.has_ended = False
        self.response: Frame | None = None
        self._is_session_stream = is_session_stream
        self._messages: deque[bytes] = deque()
        self._buffer_size = 0
        self._changed = asyncio.Event()

    def put_frame(self, frame: Frame, encoded: bytes | None = None) -> None:
        """Append `frame`. A response ends the stream."""
        if self.has_ended:
            if self._session_stream and "method" in frame:  # The client closed this stream.
                self._session_stream.put_frame(frame, encoded)
            return
        # If the client does not read, drop the oldest messages, which never include the response.
        while self._buffer_size > (
            _MAX_SESSION_BUFFER_BYTES if self._is_session_stream else jsonrpc.MAX_BYTES
        ):
            self._buffer_size -= len(self._messages.popleft())
        self._messages.append(data := encoded or jsonrpc.encode_frame(frame))
        self._buffer_size += len(data)
        self._changed.set()
        if "method" not in frame:
            self.response, self.has_ended = frame, True

    def end_stream(self) -> None:
        """End the stream after the buffered messages."""
        self.has_ended = True
        self._changed.set()

    async def drain_output(self) -> None:
        """Return at once: `put_frame` drops old messages instead of applying backpressure."""

    async def wait_for_single_response(self) -> bytes | None:
        """Return the encoded response if it is the only message within `_KEEP_ALIVE_SECONDS`."""
        await self._wait_for_message()
        return self._messages[0] if self.response and len(self._messages) == 1 else None

    async def stream_events(self) -> AsyncIterator[bytes]:
        """Yield the messages as server-sent events, with keep-alive comments while idle."""
        while self._messages or not self.has_ended:
            if self._messages:
                self._buffer_size -= len(data := self._messages.popleft())
                yield b"event: message\ndata: %b\n\n" % remove_line_breaks(data)
            else:
                yield b": open\n\n"
                await self._wait_for_message()

    async def _wait_for_message(self) -> None:
        if not self._messages and not self.has_ended:
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                    await self._changed.wait()
