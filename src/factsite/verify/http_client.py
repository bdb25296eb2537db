"""Fetch the files of one deployed site, without ever sending a request to another host."""

import time
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple
lazy import ssl

lazy import httpx2

from factsite.core.filesystem import MAX_FILE_BYTES

_MAX_REDIRECTS = 5
_MAX_TIMEOUTS = 16  # After this many timeouts, further requests fail without being sent.


class FetchError(Exception):
    """A request failed. The message is a complete sentence that gives the reason."""


class HttpResponse(NamedTuple):
    """A successful response with its complete body."""

    url: str  # The final URL, after redirects.
    data: bytes
    headers: Mapping[str, str]  # Case-insensitive.


class SiteClient:
    """A thread-safe HTTP client for the files under `base_url`."""

    def __init__(self, base_url: str, timeout: float) -> None:
        """`timeout` is the limit in seconds for one file, including its redirects."""
        self.base_url, self._timeout = base_url.rstrip("/"), timeout
        self._timeout_count = 0

    def build_url(self, url_path: str) -> str:
        """Return the absolute URL of `url_path`, which starts with a slash."""
        return self.base_url + url_path

    def fetch_path(self, url_path: str) -> HttpResponse:
        """GET `url_path`, following same-host redirects. Raise FetchError unless it ends in 2xx."""
        if self._timeout_count >= _MAX_TIMEOUTS:
            raise FetchError(f"The request was skipped after {_MAX_TIMEOUTS} timeouts.")
        try:
            return self._fetch_url(self.build_url(url_path))
        except httpx2.TimeoutException, TimeoutError:
            self._timeout_count += 1
            raise FetchError(f"The request timed out after {self._timeout:g} seconds.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
            raise FetchError(f"The request failed: {str(error).rstrip('.')}.") from None

    def _fetch_url(self, url: str) -> HttpResponse:
        deadline = time.monotonic() + self._timeout
        # `identity` requests the stored bytes: decoding could alter a published `.gz` file.
        headers = {"User-Agent": "factsite-audit", "Accept-Encoding": "identity"}
        # One client per file, so that callers have no connection pool to close.
        with httpx2.Client(
            headers=headers, timeout=self._timeout, verify=_get_ssl_context()
        ) as client:
            for _ in range(_MAX_REDIRECTS + 1):
                with client.stream("GET", url) as response:
                    if response.is_success:
                        return HttpResponse(url, _read_body(response, deadline), response.headers)
                    url = _get_redirect_url(response)
                if time.monotonic() > deadline:
                    raise TimeoutError
        raise FetchError(f"The URL redirects more than {_MAX_REDIRECTS} times.")


@cache
def _get_ssl_context() -> ssl.SSLContext:
    """Return one shared context, since loading the CA certificates is slow."""
    return ssl.create_default_context()


def _read_body(response: httpx2.Response, deadline: float) -> bytes:
    body = bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > MAX_FILE_BYTES:
            raise FetchError(f"The response is larger than {MAX_FILE_BYTES >> 20} MiB.")
        if time.monotonic() > deadline:  # The client's timeout applies per read, not in total.
            raise TimeoutError
    return bytes(body)


def _get_redirect_url(response: httpx2.Response) -> str:
    """Return the redirect target if it has the same origin or only upgrades to HTTPS."""
    if response.next_request is None:
        raise FetchError(f"The server returned HTTP {response.status_code}.")
    source, target = response.url, response.next_request.url
    is_same_port = (target.scheme, target.port) == (source.scheme, source.port)
    is_upgrade = target.scheme == "https" and source.port is None and target.port is None
    if target.host != source.host or not (is_same_port or is_upgrade):
        raise FetchError(f"The URL redirects to another host, which was not requested: {target}.")
    return str(target)
