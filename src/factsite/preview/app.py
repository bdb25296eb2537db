"""The preview's ASGI application: the static site, with a findings bar added to each page."""

import asyncio
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from html import escape
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from factsite.content.source_files import compute_digest
from factsite.core.diagnostics import Finding, sort_by_severity
from factsite.facts.loader import format_changes
from factsite.preview.static_host import HTML_CONTENT_TYPE, StaticHost

_PREVIEW_PREFIX = "/.preview"
_MAX_LISTED_FINDINGS = 50
_LONG_POLL_SECONDS = 20


@dataclass
class PreviewState:
    """State shared by the build thread and the server thread."""

    host: StaticHost
    reload: bool
    requested_changes: dict[str, str]  # The selected scenario; empty for today's facts.
    scenarios: list[dict[str, str]] = field(default_factory=list)  # The selectable ones.
    findings: list[Finding] = field(default_factory=list)
    build_id: str = ""
    build_listeners: set[Callable[[], object]] = field(default_factory=set)

    def publish_findings(self, findings: list[Finding]) -> None:
        """Store the findings of a finished build, and make the open pages reload."""
        # Random, since a restarted server could repeat a counter value to an open page.
        self.findings, self.build_id = findings, uuid.uuid4().hex
        for notify in self.build_listeners.copy():
            notify()


def create_app(preview: PreviewState) -> Starlette:
    """Return the application that serves `preview.host` and the preview's own endpoints."""

    async def wait_for_build(request: Request) -> Response:
        """Long-poll until the build id differs from the one in the query."""
        rebuilt = asyncio.Event()
        notify = partial(asyncio.get_running_loop().call_soon_threadsafe, rebuilt.set)
        preview.build_listeners.add(notify)
        if preview.build_id == request.url.query:
            with suppress(TimeoutError):
                await asyncio.wait_for(rebuilt.wait(), _LONG_POLL_SECONDS)
        preview.build_listeners.remove(notify)
        return PlainTextResponse(preview.build_id, headers={"Cache-Control": "no-store"})

    async def select_scenario(request: Request) -> Response:
        label = (await request.body()).decode(errors="replace")
        preview.requested_changes = next(
            (changes for changes in preview.scenarios if format_changes(changes) == label), {}
        )
        return Response(status_code=204)

    async def serve_site(request: Request) -> Response:
        accept = request.headers.get("Accept", "")
        status, headers, body = preview.host.handle_request(request.scope["path"], accept)
        if headers.get("content-type") == HTML_CONTENT_TYPE:
            before, end, after = body.rpartition(b"</body>")
            body = before + _render_injected_markup(preview).encode(errors="replace") + end + after
        if preview.reload:
            headers["cache-control"] = "no-store" if "Location" in headers else "no-cache"
        if "Location" in headers and request.url.query and "?" not in headers["Location"]:
            target, mark, fragment = headers["Location"].partition("#")
            headers["Location"] = f"{target}?{request.url.query}{mark}{fragment}"
        # LinkChecker lifts its rate limit only for a server that names it.
        headers |= {"etag": f'W/"{compute_digest(body).hex()}"', "LinkChecker": "1"}
        if status == 200 and request.headers.get("If-None-Match") == headers["etag"]:
            status, body = 304, b""
        return Response(body, status, headers)

    assets = Path(__file__).parent
    return Starlette(
        routes=[
            Route(f"{_PREVIEW_PREFIX}/build", wait_for_build),
            # PUT needs a CORS preflight, so another origin can't send it.
            Route(f"{_PREVIEW_PREFIX}/scenario", select_scenario, methods=["PUT"]),
            Route(f"{_PREVIEW_PREFIX}/preview.js", lambda _: FileResponse(assets / "preview.js")),
            Route(f"{_PREVIEW_PREFIX}/preview.css", lambda _: FileResponse(assets / "preview.css")),
            Route("/{path:path}", serve_site),
        ],
        middleware=[
            # Protect unpublished pages from DNS rebinding.
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(GZipMiddleware, compresslevel=6),
        ],
    )


def _render_injected_markup(preview: PreviewState) -> str:
    script_url = f"{_PREVIEW_PREFIX}/preview.js"
    script = f'<script src="{script_url}" data-build="{preview.build_id}" defer></script>'
    parts = _render_scenario_selector(preview) + _render_findings(preview.findings)
    bar = (
        f'<link rel="stylesheet" href="{_PREVIEW_PREFIX}/preview.css">'
        f'<aside class="preview-bar" lang="en" aria-label="Preview">{parts}</aside>'
    )
    return (script if preview.reload else "") + (bar if parts else "")


def _render_scenario_selector(preview: PreviewState) -> str:
    if not preview.reload or not preview.scenarios:
        return ""
    options = "".join(
        f"<option{' selected' * (changes == preview.requested_changes)}>"
        f"{escape(format_changes(changes))}</option>"
        for changes in preview.scenarios
    )
    select = f"<select><option>as they are today</option>{options}</select>"
    return f"<label>Facts: {select}</label> <output></output>"


def _render_findings(findings: list[Finding]) -> str:
    items = "".join(
        f"<li><b>{escape(f'{finding.file}:{finding.line}')}</b> {escape(finding.message)} "
        f"<q>{escape(finding.text[:200])}</q> <i>{finding.rule}</i></li>"
        for finding in sort_by_severity(findings)[:_MAX_LISTED_FINDINGS]
    )
    if (omitted_count := len(findings) - _MAX_LISTED_FINDINGS) > 0:
        items += f"<li>{omitted_count:,} more are listed in the terminal.</li>"
    summary = f"<summary>Findings: {len(findings):,}</summary>"
    return f"<details open>{summary}<ol>{items}</ol></details>" if items else ""
