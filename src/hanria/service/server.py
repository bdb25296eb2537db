"""Run the service over HTTP or stdio."""

import asyncio
import gc
import logging
import multiprocessing
import signal
import socket
import sys
import threading
from functools import partial
from typing import TextIO

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from hanria.service import keys
from hanria.service.app import create_app
from hanria.service.checker import Checker
from hanria.service.connection_limits import IDLE_TIMEOUT_SECONDS, LimitedHttpProtocol
from hanria.service.descriptors.facts import ServiceFacts
from hanria.service.mcp import stdio
from hanria.service.mcp.server import create_mcp_server
from hanria.service.metrics import DailyMetrics
from hanria.service.settings import Settings

_BACKLOG = 2048


def _create_checker(settings: Settings, metrics_output: TextIO) -> Checker:
    # Disable logging: SDK and server log records, and warnings, can quote request data.
    logging.captureWarnings(True)
    logging.disable(logging.CRITICAL)
    return Checker(
        keys.load_key_ring(settings.key_path), DailyMetrics(metrics_output), settings.daily_limit
    )


def _stop_with_parent() -> None:
    """Stop this worker when its parent exits, so that an orphan does not keep the port open."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


def _create_worker_app(settings: Settings, facts: ServiceFacts) -> ASGIApp:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    app = create_app(settings, _create_checker(settings, sys.stdout), facts)
    # At the default threshold, a large mandate triggers several collections (7% of a check).
    gc.freeze()
    gc.set_threshold(10_000)
    return app


def serve_stdio(settings: Settings, facts: ServiceFacts) -> None:
    """Serve MCP on stdin and stdout. Metrics go to stderr."""
    checker = _create_checker(settings, sys.stderr)
    asyncio.run(stdio.serve_mcp(create_mcp_server(checker, facts), checker))


def open_listener(settings: Settings) -> socket.socket:
    """Bind and listen on the host and port in `settings`."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    return socket.create_server((settings.host, settings.port), family=family, backlog=_BACKLOG)


def serve_http(settings: Settings, facts: ServiceFacts, listener: socket.socket) -> None:
    """Serve on `listener` with `settings.workers` workers until SIGINT or SIGTERM."""
    # Report start-up errors once, before any worker is spawned.
    app = _create_worker_app(settings, facts)
    factory = partial(_create_worker_app, settings, facts) if settings.workers > 1 else lambda: app
    config = uvicorn.Config(
        factory,
        factory=True,
        workers=settings.workers,
        http=LimitedHttpProtocol,
        ws="none",
        lifespan="on",
        backlog=_BACKLOG,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=IDLE_TIMEOUT_SECONDS,
        timeout_graceful_shutdown=10,
        timeout_worker_healthcheck=30,
    )
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        # uvicorn re-raises the signal after its shutdown.
        signal.signal(signal_number, lambda *_: sys.exit(0))
    server = Multiprocess(config, [listener]) if settings.workers > 1 else uvicorn.Server(config)
    base_url = f"http://{settings.host_in_url}:{listener.getsockname()[1]}"
    print(f"Serving at {base_url}", file=sys.stderr, flush=True)
    if isinstance(server, Multiprocess):
        server.run()
    else:
        server.run([listener])
