"""JSON responses, sent directly over ASGI."""

import json
from collections.abc import Awaitable, Sequence
from typing import NamedTuple

from starlette.types import Send

from hanria.service.descriptors.openapi import Json

to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

_JSON_HEADERS = [(b"content-type", b"application/json"), (b"cache-control", b"no-store")]


class JsonResponse(NamedTuple):
    """A non-cacheable response with a JSON body."""

    status: int
    content: Json
    headers: Sequence[tuple[bytes, bytes]] = ()

    async def send_to(self, send: Send, before_close: Awaitable[None] | None = None) -> None:
        """Send the response. If `before_close` is given, await it and close the connection."""
        body = to_json(self.content).encode()
        headers = [*_JSON_HEADERS, (b"content-length", b"%d" % len(body)), *self.headers]
        if before_close:
            headers.append((b"connection", b"close"))
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": body, "more_body": bool(before_close)})
        if before_close:
            await before_close
            await send({"type": "http.response.body"})


def create_error_response(status: int, error: str, reason: str) -> JsonResponse:
    """Build a response with the body `{"error", "reason"}`."""
    return JsonResponse(status, {"error": error, "reason": reason})
