"""Serve an output directory as Cloudflare does, applying its `_headers` and `_redirects`."""

import mimetypes
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from factsite.core.cloudflare_rules import parse_redirects, resolve_headers
from factsite.core.urls import HTML_INDEX_FILE, get_markdown_alternate, get_output_path

HTML_CONTENT_TYPE = "text/html; charset=utf-8"
_CONFIGURATION_PATHS = ("/_headers", "/_redirects")


class HttpResponse(NamedTuple):
    """The status, headers and body for one request."""

    status: int
    headers: dict[str, str]
    body: bytes = b""


@dataclass(frozen=True)
class StaticHost:
    """A static host for `directory`, mounted at `prefix`, the base URL's path."""

    directory: Path
    prefix: str

    def handle_request(self, path: str, accept: str) -> HttpResponse:
        """Return the response to a GET of the decoded `path` with the Accept header `accept`."""
        if path in ("/", self.prefix) and self.prefix:
            return HttpResponse(302, {"Location": f"{self.prefix}/"})
        if not path.startswith(f"{self.prefix}/"):
            return self._build_not_found_response(path)
        url_path = path.removeprefix(self.prefix)
        if redirect := self._find_redirect(path):
            status, target = redirect
            if status != 200:
                return HttpResponse(status, {"Location": target})
            url_path = target.removeprefix(self.prefix)
        elif not url_path.endswith("/"):
            page_path = url_path.removesuffix(f"/{HTML_INDEX_FILE}") + "/"
            if self._read_file(page_path) is not None:
                return HttpResponse(
                    308, {"Location": self.prefix + quote(re.sub("^/+", "/", page_path))}
                )
        # Unlike a static host, negotiate on Accept, to test agents that request Markdown.
        if (
            (markdown_path := get_markdown_alternate(url_path))
            and _is_markdown_preferred(accept)
            and self._read_file(markdown_path)
        ):
            url_path = markdown_path
        body = None if url_path in _CONFIGURATION_PATHS else self._read_file(url_path)
        if body is None:
            return self._build_not_found_response(self.prefix + url_path)
        media_type = (
            mimetypes.guess_type(get_output_path(url_path))[0] or "application/octet-stream"
        )
        headers = {
            "content-type": HTML_CONTENT_TYPE if media_type == "text/html" else media_type,
            "vary": "Accept",
        }
        return HttpResponse(200, headers | self._get_headers(self.prefix + url_path), body)

    def _build_not_found_response(self, path: str) -> HttpResponse:
        """Return the 404 page. As on Cloudflare, the header rules for `path` apply to it."""
        body = self._read_file("/404.html") or b"<!doctype html><title>Not found</title></body>"
        return HttpResponse(
            404, {"content-type": HTML_CONTENT_TYPE} | self._get_headers(path), body
        )

    def _read_file(self, url_path: str) -> bytes | None:
        with suppress(OSError, ValueError):
            file = (self.directory / get_output_path(url_path)).resolve()
            if file.is_relative_to(self.directory.resolve()):
                return file.read_bytes()
        return None

    def _read_text(self, url_path: str) -> str:
        return (self._read_file(url_path) or b"").decode("utf-8-sig", "replace")

    def _get_headers(self, path: str) -> dict[str, str]:
        return resolve_headers(self._read_text("/_headers"), path)

    def _find_redirect(self, path: str) -> tuple[int, str] | None:
        """Return the status and target of the first rule that matches."""
        for rule in parse_redirects(self._read_text("/_redirects")):
            if (target := rule.resolve_target(path)) is not None:
                return int(rule.status or 302), target
        return None


def _is_markdown_preferred(accept: str) -> bool:
    def get_quality(media_type: str) -> float:
        match = re.search(rf"{media_type}\b(?:[^,]*;\s*q=([01](?:\.\d*)?))?", accept)
        return float(match[1] or 1) if match else 0

    return get_quality("text/markdown") >= max(get_quality("text/html"), 0.001)
