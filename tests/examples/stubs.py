"""Stub check services that hang or modify responses."""

import base64
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from threading import Event

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.fixtures.loopback_server import Reply, Request, build_json_reply, serve_http


def forward_request(request: Request, service: str) -> Reply:
    headers = {name: text for name, text in request.headers.items() if name.lower() != "host"}
    connection = HTTPConnection(service.removeprefix("http://"), timeout=30)
    try:
        connection.request(request.method, request.path, request.body, headers)
        response = connection.getresponse()
        return Reply(response.read(), response.status)
    finally:
        connection.close()


@contextmanager
def start_unresponsive_server() -> Iterator[str]:
    """Yield the URL of a server that accepts requests and never responds."""
    shutdown = Event()

    def wait_for_shutdown(request: Request) -> Reply:
        shutdown.wait()
        return Reply(b"", 504)

    with serve_http(wait_for_shutdown) as url:
        try:
            yield url
        finally:
            shutdown.set()


@contextmanager
def start_modifying_proxy(
    service: str, modify: Callable[[dict], object], *, sign: bool
) -> Iterator[str]:
    """Proxy `service`, passing each outcome to `modify`. With `sign`, re-sign its receipt."""
    key = Ed25519PrivateKey.generate()

    def handle_request(request: Request) -> Reply:
        reply = forward_request(request, service)
        if sign and request.path.endswith("keys.json"):
            (service_key,) = json.loads(reply.body)["keys"]
            proxy_key = service_key | {"x": _encode_base64url(key.public_key().public_bytes_raw())}
            return build_json_reply({"keys": [service_key | {"kid": "older"}, proxy_key]})
        if b'"hanria-receipt-v1"' not in reply.body or b"inputSchema" in reply.body:
            return reply
        body = json.loads(reply.body)
        outcome = body["result"]["structuredContent"] if "result" in body else body
        modify(outcome)
        if sign:
            receipt = outcome["receipt"]
            del receipt["signature"]
            signed_text = json.dumps(receipt, sort_keys=True, separators=(",", ":"))
            receipt["signature"] = _encode_base64url(
                key.sign(f"hanria-receipt-v1\n{signed_text}".encode())
            )
        return build_json_reply(body)

    with serve_http(handle_request) as url:
        yield url


def _encode_base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
