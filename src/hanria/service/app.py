"""The ASGI application: the POST endpoints, the public keys and the service descriptions."""

import hashlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from hanria.service import keys
from hanria.service.checker import Checker
from hanria.service.descriptors import cards, openapi
from hanria.service.descriptors.facts import ServiceFacts
from hanria.service.endpoints import Endpoints
from hanria.service.mcp.server import create_mcp_server
from hanria.service.settings import Settings

_BASE_URL_PLACEHOLDER = "<address>"
_PUBLIC_CORS_HEADERS = {"access-control-allow-origin": "*"}


def create_app(settings: Settings, checker: Checker, facts: ServiceFacts) -> ASGIApp:
    """Build the ASGI application for one worker."""
    server = create_mcp_server(checker, facts)
    session_manager = StreamableHTTPSessionManager(server, stateless=True, json_response=True)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with checker.metrics.report_daily(), session_manager.run():
            yield

    async def get_health(request: Request) -> Response:
        return JSONResponse({"status": "ok", "version": facts["code.version"]})

    async def get_public_keys(request: Request) -> Response:
        # Reload the file: during a rotation, other replicas may already sign with a newer key.
        try:
            key_rings = [checker.key_ring, keys.load_key_ring(settings.key_path)]
        except keys.KeyFileError:
            key_rings = [checker.key_ring]
        return JSONResponse(
            keys.build_jwks(*key_rings),
            headers=_PUBLIC_CORS_HEADERS | {"cache-control": "no-cache"},
        )

    routes = [
        Route(openapi.HEALTH_PATH, get_health),
        Route(openapi.KEYS_PATH, get_public_keys),
        *_create_document_routes(settings, facts),
    ]
    fallback_app = Starlette(
        routes=routes, lifespan=lifespan, exception_handlers={HTTPException: _handle_http_exception}
    )
    fallback_app.router.redirect_slashes = False
    app = Endpoints(fallback_app, settings, checker, session_manager.handle_request)
    if origins := settings.allowed_origins:
        return CORSMiddleware(app, origins, allow_methods=["GET", "POST"], allow_headers=["*"])
    return app


def _create_document_routes(settings: Settings, facts: ServiceFacts) -> list[Route]:
    """Return routes for the cards and the OpenAPI document, with the request's base URL."""

    def create_endpoint(text: str, media_type: str) -> Callable[[Request], Awaitable[Response]]:
        async def serve_document(request: Request) -> Response:
            # `Endpoints` has already validated the Host header.
            host = dict(request.scope["headers"])[b"host"].decode()
            base_url = settings.public_url or f"http://{host}"
            body = text.replace(_BASE_URL_PLACEHOLDER, base_url).encode()
            etag = f'"{hashlib.sha256(body).hexdigest()[:32]}"'
            headers = _PUBLIC_CORS_HEADERS | {"cache-control": "max-age=300", "etag": etag}
            if etag in request.headers.get("if-none-match", ""):
                return Response(status_code=304, headers=headers)
            return Response(body, headers=headers, media_type=media_type)

        return serve_document

    documents = cards.build_service_documents(facts, _BASE_URL_PLACEHOLDER)
    texts = {path: json.dumps(document, indent=2) for path, document in documents.items()}
    mcp_card = create_endpoint(texts[cards.MCP_CARD], "application/mcp-server-card+json")
    return [
        *(
            Route(f"/{path}", create_endpoint(text, "application/json"))
            for path, text in texts.items()
        ),
        *(Route(f"{path}/server-card", mcp_card) for path in (openapi.MCP_PATH, "/mcp")),
    ]


async def _handle_http_exception(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    status = HTTPStatus(error.status_code)
    content = {"error": status.name.lower(), "reason": f"{status.phrase}. See /openapi.json."}
    return JSONResponse(content, status, error.headers)
