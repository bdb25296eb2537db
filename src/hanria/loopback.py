"""Loopback-only HTTP serving, for the gate and the console.

A web page can make a browser send requests to loopback, but cannot set their Host or Origin.
"""

import re
import socket

import uvicorn
from starlette.requests import Request
from starlette.types import ASGIApp

from hanria.skill.errors import ListenError

_LOOPBACK_HOST_PATTERN = r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?"


def open_listener(port: int) -> socket.socket:
    """Return a listening socket on 127.0.0.1. A `port` of 0 selects a free port."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ListenError(f"Cannot listen on port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def create_server(app: ASGIApp) -> uvicorn.Server:
    """Create a uvicorn server for `app`, without logging or proxy header support."""
    return uvicorn.Server(
        uvicorn.Config(
            app,
            interface="asgi3",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=3,
        )
    )


def has_foreign_host(request: Request) -> bool:
    """Return whether the Host header is anything other than one loopback host."""
    return not re.fullmatch(_LOOPBACK_HOST_PATTERN, _get_host(request))


def has_foreign_origin(request: Request) -> bool:
    """Return whether an Origin header differs from the request's host."""
    expected_origin = f"http://{_get_host(request)}"
    return any(origin.lower() != expected_origin for origin in request.headers.getlist("origin"))


def _get_host(request: Request) -> str:
    return ",".join(request.headers.getlist("host")).lower()
