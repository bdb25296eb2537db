"""The console's routes and server."""

import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import (
    FileResponse,
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.routing import Route

from factsite.theme import THEME_DIRECTORY
from hanria import loopback
from hanria.console.auth_middleware import AuthMiddleware
from hanria.console.backend import ConsoleBackend, MandateStatus
from hanria.console.editor.views import EditorViews
from hanria.console.responses import TEMPLATE_ENVIRONMENT, Download, Page, RequestContext, View
from hanria.console.views import activity, approvals, mandate
from hanria.resources import PACKAGE_DIRECTORY, SOURCES_DIRECTORY
from hanria.skill.errors import DocumentError, HanriaError
from hanria.skill.terminal import print_lines

_STATIC_DIRECTORY = PACKAGE_DIRECTORY / "console/static"
_STATIC_FILES = (
    THEME_DIRECTORY / "styles/base.css",
    THEME_DIRECTORY / "styles/content.css",
    SOURCES_DIRECTORY / "site/static/assets/site.css",
    SOURCES_DIRECTORY / "site/static/favicon.svg",
    _STATIC_DIRECTORY / "console.css",
    _STATIC_DIRECTORY / "live.js",
)


def create_app(backend: ConsoleBackend) -> AuthMiddleware:
    """Build the ASGI app. All routes are siblings, so links between pages can be relative."""
    editor = EditorViews()
    get_views: dict[str, View] = {
        "": mandate.show_mandate,
        "revoke": mandate.show_revocation_form,
        "grant": editor.show_templates,
        "bounds": editor.show_bounds_form,
        "intent": editor.show_intent_form,
        "review": editor.show_review,
        "inbox": approvals.show_inbox,
        "request": approvals.show_request,
        "call": approvals.download_call,
        "activity": activity.show_activity,
    }
    post_views: dict[str, View] = {
        "revoke": mandate.revoke_mandate,
        "grant": editor.create_draft,
        "renew": editor.create_renewal_draft,
        "permit": editor.create_permit_draft,
        "bounds": editor.submit_bounds,
        "intent": editor.submit_intent,
        "review": editor.grant_draft,
        "request": approvals.answer_request,
    }

    def handle_poll(request: Request) -> Response:
        """Return 204 if `seen` is the current version, else the version and the pending count."""
        if (version := backend.compute_version()) == request.query_params.get("seen"):
            return Response(status_code=204)
        return JSONResponse(
            {
                "version": version,
                "pendingCount": _count_pending_requests(backend, backend.load_status()),
            }
        )

    routes = [
        Route(f"/{name}", _create_endpoint(backend, view), methods=[method])
        for method, views in (("GET", get_views), ("POST", post_views))
        for name, view in views.items()
    ]
    routes += [Route("/pulse", handle_poll), *map(_create_file_route, _STATIC_FILES)]
    return AuthMiddleware(Starlette(routes=routes))


def serve_console(backend: ConsoleBackend, port: int) -> None:
    """Print the login URL, and serve on loopback `port` until SIGINT or SIGTERM."""
    backend.validate_options()
    listener, app = loopback.open_listener(port), create_app(backend)
    backend.load_status()  # Index the log before serving, so that progress is printed.
    print_lines(
        ["Open this address in your browser. It works once. Ctrl-C stops the console."], sys.stderr
    )
    print(f"http://127.0.0.1:{listener.getsockname()[1]}{app.login_path}", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        loopback.create_server(app).run([listener])


def _create_file_route(path: Path) -> Route:
    return Route(f"/{path.name}", lambda _: FileResponse(path))


def _create_endpoint(
    backend: ConsoleBackend, view: View
) -> Callable[[Request], Awaitable[Response]]:
    """Adapt the blocking `view` to a Starlette endpoint that runs it in a thread."""

    async def handle_request(request: Request) -> Response:
        form = QueryParams(await request.body() if request.method == "POST" else b"")
        parameters = {**request.query_params, **form}
        return await run_in_threadpool(_render_view, backend, view, parameters)

    return handle_request


def _render_view(backend: ConsoleBackend, view: View, parameters: dict[str, str]) -> Response:
    """Call `view` and convert its result or error to a response."""
    version, mandate_status = backend.compute_version(), backend.load_status()
    try:
        result = view(RequestContext(backend, mandate_status, parameters))
    except HanriaError as error:
        result = Page("error.html", {"error": str(error)}, 409)
    except OSError as error:
        result = Page("error.html", {"error": f"{error.filename}: {error.strerror}"}, 500)
    if isinstance(result, str):
        return RedirectResponse(result, 303)
    if isinstance(result, Download):
        headers = {"content-disposition": f'attachment; filename="{result.filename}"'}
        return PlainTextResponse(result.text, headers=headers)
    html = TEMPLATE_ENVIRONMENT.get_template(result.template).render(
        backend=backend,
        mandate_status=mandate_status,
        parameters=parameters,
        version=version,
        pending_request_count=_count_pending_requests(backend, mandate_status),
        **result.variables,
    )
    return HTMLResponse(html, result.status_code)


def _count_pending_requests(backend: ConsoleBackend, mandate_status: MandateStatus) -> int:
    try:
        return len(backend.list_pending_requests(mandate_status))
    except DocumentError:  # The inbox page reports the log error.
        return 0
