"""Restrict the console to the browser that opened the single-use login URL."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hanria import loopback
from hanria.skill.constants import MAX_BYTES

_COOKIE_NAME = "hanria-console"
_SECURITY_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "cache-control": "no-store",
    "referrer-policy": "same-origin",  # with no-referrer, a form's Origin would be "null"
    "x-content-type-options": "nosniff",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}
_NO_SESSION_MESSAGE = (
    "This browser has no session with the console.\n\n"
    "Open the address that `hanria console` printed. It works once, so if it has been used, "
    "stop the console and start it again."
)


class AuthMiddleware:
    """Authenticate requests, and serve `app` under a random path prefix.

    Browsers send a cookie to every port of its host, where an agent may run another server. The
    session cookie is therefore scoped to the prefix, which no other server knows.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._path_prefix = f"/{secrets.token_urlsafe(12)}/"
        self._login_token: str | None = secrets.token_urlsafe(24)
        self._session_token = secrets.token_urlsafe(32)
        self.login_path = f"{self._path_prefix}?token={self._login_token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_security_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        handler = self._intercept_request(Request(scope)) or self._app
        await handler(
            {**scope, "root_path": self._path_prefix[:-1]}, receive, send_with_security_headers
        )

    def _intercept_request(self, request: Request) -> Response | None:
        """Return a rejection or login response, or None if `request` may reach the app."""
        if loopback.has_foreign_host(request):
            return PlainTextResponse("The Host header must be 127.0.0.1 or localhost.", 421)
        is_post = request.method == "POST"
        if loopback.has_foreign_origin(request) or (is_post and "origin" not in request.headers):
            return PlainTextResponse("The Origin header must be the console's own origin.", 403)
        if not _matches_secret(request.scope["path"][: len(self._path_prefix)], self._path_prefix):
            return PlainTextResponse(_NO_SESSION_MESSAGE, 403)
        if request.method == "GET" and _matches_secret(
            request.query_params.get("token"), self._login_token
        ):
            return self._create_session(request)
        if not _matches_secret(request.cookies.get(_COOKIE_NAME), self._session_token):
            return PlainTextResponse(_NO_SESSION_MESSAGE, 403)
        content_length = request.headers.get("content-length", "")
        if is_post and not (content_length.isdecimal() and int(content_length) <= MAX_BYTES):
            return PlainTextResponse(f"A form may have up to {MAX_BYTES:,} bytes.", 413)
        return None

    def _create_session(self, request: Request) -> Response:
        self._login_token = None
        response: Response = RedirectResponse(self._path_prefix, 303)
        if request.headers.get("sec-fetch-site") == "cross-site":
            # A redirect after a cross-site navigation would omit the SameSite=Strict cookie.
            response = PlainTextResponse("Opening…", headers={"refresh": f"0; {self._path_prefix}"})
        response.set_cookie(
            _COOKIE_NAME,
            self._session_token,
            path=self._path_prefix,
            httponly=True,
            samesite="strict",
        )
        return response


def _matches_secret(candidate: str | None, secret: str | None) -> bool:
    """Compare in constant time. An empty or missing value never matches."""
    return bool(
        candidate and secret and candidate.isascii() and secrets.compare_digest(candidate, secret)
    )
