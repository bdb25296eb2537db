"""Raw requests for each protocol, and a receipt verifier that shares no code with the service."""

import base64
import copy
import hashlib
import json
import socket
import subprocess
from datetime import UTC, datetime
from urllib.parse import urlsplit

import httpx
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from tests import claim_coverage_plugin
from tests.fixtures.paths import HANRIA_EXECUTABLE
from tests.hanria.service.service_fixture import build_isolated_environment

KEYS_PATH = "/.well-known/hanria-receipt-keys.json"
PROTOCOL_PATHS = {"http": "/v1/check", "mcp": "/v1/mcp", "a2a": "/v1/a2a", "a2a-text": "/v1/a2a"}
HEADERS = {"content-type": "application/json", "accept": "application/json", "a2a-version": "1.0"}
MANDATE = {
    "schema_version": "0.2-draft",
    "mandate_id": "library-desk",
    "purpose": "Look after the catalogue.",
    "not_valid_after": "2099-01-01T00:00:00Z",
    "default": "deny",
    "clauses": [
        {"id": "look", "effect": "permit", "match": {"kind": ["file"], "verb": ["read"]}},
        {"id": "ask", "effect": "escalate", "match": {"kind": ["file"], "verb": ["write"]}},
    ],
}
ACTION = {
    "schema_version": "0.1-draft",
    "requested_by": {"agent": "librarian"},
    "operation": {"kind": "file", "verb": "read", "target": "/books/ledger.txt"},
    "justification": "A reader asked.",
}
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 0,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "Cursor 3", "version": "1"},
    },
}
http_client = httpx.Client(trust_env=False, timeout=30, headers=HEADERS)
# The client reuses connections, so the coverage plugin cannot detect requests by connect().
http_client.event_hooks["response"] = [lambda _: claim_coverage_plugin.record_product_use()]


def build_action(**operation):
    """Return a copy of `ACTION` with the `operation` fields replaced."""
    action = copy.deepcopy(ACTION)
    action["operation"].update(operation)
    return action


def encode_documents(mandate=MANDATE, action=ACTION) -> bytes:
    """Encode a check request. An argument of type bytes is embedded unchanged."""
    encoded_documents = [
        document if isinstance(document, bytes) else json.dumps(document).encode()
        for document in (mandate, action)
    ]
    return b'{"mandate":%b,"action":%b}' % tuple(encoded_documents)


def encode_raw_parameters(raw: bytes) -> bytes:
    """Encode a check request whose `parameters` value is the JSON text `raw`."""
    return encode_documents().replace(b'"kind": "file"', b'"parameters": %b, "kind": "file"' % raw)


def wrap_request(protocol: str, documents_json: bytes) -> bytes:
    """Wrap `documents_json` in the envelope of `protocol`."""
    if protocol == "http":
        return documents_json
    if protocol == "mcp":
        method, params = b"tools/call", b'{"name":"check_action","arguments":%b}' % documents_json
    else:
        text_part = json.dumps({"text": documents_json.decode(errors="replace")}).encode()
        part = text_part if protocol == "a2a-text" else b'{"data":%b}' % documents_json
        method = b"SendMessage"
        params = b'{"message":{"messageId":"m","role":"ROLE_USER","parts":[%b]}}' % part
    return b'{"jsonrpc":"2.0","id":7,"method":"%b","params":%b}' % (method, params)


def post_request(url: str, protocol: str, documents_json: bytes, **options) -> httpx.Response:
    """POST `documents_json` to the endpoint of `protocol`."""
    return http_client.post(
        url + PROTOCOL_PATHS[protocol], content=wrap_request(protocol, documents_json), **options
    )


def unwrap_response(response: dict) -> dict:
    """Return the outcome in any protocol's response, or `{"rejected": reason}`."""
    if "error" in response:
        return {"rejected": response.get("reason") or response["error"]["message"]}
    result = response.get("result", response)
    if result.get("isError"):
        return {"rejected": result["structuredContent"]["reason"]}
    if "message" in result:
        return result["message"]["parts"][0]["data"]
    return result.get("structuredContent", result)


def request_outcome(
    url: str, protocol: str = "http", documents_json: bytes = encode_documents(), **options
) -> dict:
    """POST a check request, and return the unwrapped response."""
    return unwrap_response(post_request(url, protocol, documents_json, **options).json())


def open_post_connection(
    url: str, path: str, framing: str, body_prefix: bytes = b""
) -> socket.socket:
    """Return a socket on which the POST headers and `body_prefix` have been sent."""
    url_parts = urlsplit(url)
    connection = socket.create_connection((url_parts.hostname, url_parts.port), timeout=30)
    head = f"POST {path} HTTP/1.1\r\nHost: {url_parts.netloc}\r\n{framing}\r\n\r\n"
    connection.sendall(head.encode() + body_prefix)
    return connection


def run_hanria(directory, *arguments, **options) -> subprocess.CompletedProcess:
    """Run `hanria` with `directory` as its home and working directory."""
    command = [HANRIA_EXECUTABLE, *map(str, arguments)]
    isolation_options = {"cwd": directory, "env": build_isolated_environment(directory)}
    return subprocess.run(
        command, capture_output=True, text=True, timeout=60, **isolation_options, **options
    )


def encode_canonical_json(value) -> bytes:
    """Encode `value` with sorted keys and no whitespace."""
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def compute_action_digest(action) -> str:
    """Compute a receipt's `action_digest` for `action`."""
    return hashlib.sha256(b"hanria-action-v1" + encode_canonical_json(action)).hexdigest()


def is_valid_receipt(receipt, mandate, action, jwks, now=None) -> bool:
    """Verify the signature, digests and expiry of `receipt`."""
    unsigned_fields = {name: value for name, value in receipt.items() if name != "signature"}
    try:
        (public_key,) = (key["x"] for key in jwks["keys"] if key["kid"] == receipt["kid"])
        Ed25519PublicKey.from_public_bytes(base64.urlsafe_b64decode(public_key + "=")).verify(
            base64.urlsafe_b64decode(receipt["signature"] + "=="),
            b"hanria-receipt-v1\n" + encode_canonical_json(unsigned_fields),
        )
    except InvalidSignature, ValueError:
        return False
    return (
        receipt["type"] == "hanria-receipt-v1"
        and receipt["action_digest"] == compute_action_digest(action)
        and receipt["mandate_digest"] == hashlib.sha256(encode_canonical_json(mandate)).hexdigest()
        and (now or datetime.now(UTC)) < datetime.fromisoformat(receipt["not_after"])
    )
