"""Malformed, oversized, deeply nested, truncated and slow request bodies."""

import codecs
import json
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hanria.service.descriptors.openapi import MAX_BODY_BYTES
from hanria.service.endpoints import MAX_BUFFERED_BYTES
from hanria.skill.constants import MAX_BYTES, MAX_DEPTH
from tests.hanria.service import clients
from tests.hanria.service.clients import (
    MANDATE,
    PROTOCOL_PATHS,
    encode_documents,
    encode_raw_parameters,
    http_client,
    open_post_connection,
    request_outcome,
)

ENDPOINT_PATHS = sorted({*PROTOCOL_PATHS.values(), "/mcp"})
parametrize_protocols = pytest.mark.parametrize("protocol", PROTOCOL_PATHS)
parametrize_paths = pytest.mark.parametrize("path", ENDPOINT_PATHS)


def read_until_close(connection) -> str:
    with connection, connection.makefile() as stream:
        return stream.read()


@parametrize_protocols
@pytest.mark.parametrize(
    "body",
    [
        encode_raw_parameters(b'{"a": 1, "a": 2}'),
        encode_raw_parameters(rb'{"a": 1, "\u0061": 2}'),
        encode_raw_parameters(b'{"a": NaN}'),
        encode_raw_parameters(b'{"a": 1e999}'),
        encode_raw_parameters(b'{"a": %b}' % (b"9" * 5000)),
        b'{"action": {},' + encode_documents()[1:],
        b'{"now": "2020-01-01T00:00:00Z",' + encode_documents()[1:],
        b'{"action": {}}',
        b"[]",
        b"",
    ],
    ids=lambda body: str(len(body)),
)
def test_unparseable_or_incomplete_documents_are_rejected(service, protocol, body):
    assert request_outcome(service, protocol, body).keys() == {"rejected"}


@pytest.mark.parametrize("protocol", ["mcp", "a2a"])
def test_duplicate_envelope_key_is_rejected_with_request_id(service, protocol):
    body = clients.wrap_request(protocol, encode_documents()).replace(
        b'"params":', b'"params":{},"params":'
    )
    response = http_client.post(service + PROTOCOL_PATHS[protocol], content=body).json()
    assert (response["id"], response["error"]["code"]) == (7, -32700)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("protocol", ["http", "mcp", "a2a"])
def test_body_with_bom_and_crlf_is_accepted(service, protocol, encoding):
    text = json.dumps(
        json.loads(clients.wrap_request(protocol, encode_documents())), indent=1
    ).replace("\n", "\r\n")
    response = http_client.post(
        service + PROTOCOL_PATHS[protocol], content=codecs.encode(text, encoding)
    ).json()
    assert clients.unwrap_response(response)["outcome"] == "permit"


@parametrize_protocols
def test_depth_limit_applies_per_document(service, protocol):
    def encode_nested_request(depth):
        list_depth = depth - 3  # The action, operation and parameters objects add 3 levels.
        return encode_raw_parameters(b'{"a":%b%b}' % (b"[" * list_depth, b"]" * list_depth))

    assert (
        request_outcome(service, protocol, encode_nested_request(MAX_DEPTH))["outcome"] == "permit"
    )
    for depth in (MAX_DEPTH + 1, 500_000):
        assert (
            f"{MAX_DEPTH} levels deep"
            in request_outcome(service, protocol, encode_nested_request(depth))["rejected"]
        )


@parametrize_protocols
def test_size_limit_applies_per_document(service, protocol):
    def pad_document(document, field, size):
        padding_length = size - len(clients.encode_canonical_json({**document, field: ""}))
        return clients.encode_canonical_json(
            {**document, field: ("go on " * size)[:padding_length]}
        )

    mandate = pad_document(MANDATE, "purpose", MAX_BYTES)
    action = pad_document(clients.ACTION, "justification", MAX_BYTES)
    assert (
        request_outcome(service, protocol, encode_documents(mandate, action))["outcome"] == "permit"
    )
    action = pad_document(clients.ACTION, "justification", MAX_BYTES + 1)
    outcome = request_outcome(service, protocol, encode_documents(MANDATE, action))
    if protocol in ("http", "a2a-text"):
        assert "too large" in outcome["rejected"]
    else:
        assert outcome["outcome"] == "error" and "larger than" in outcome["reason"]


@parametrize_paths
def test_oversized_body_is_rejected_before_it_ends(service, path):
    with open_post_connection(service, path, f"Content-Length: {10**12}") as declared_connection:
        assert b"too large" in read_response(declared_connection)
    chunk = b"%x\r\n%b\r\n" % (MAX_BODY_BYTES + 1, b" " * (MAX_BODY_BYTES + 1))
    with open_post_connection(
        service, path, "Transfer-Encoding: chunked", chunk
    ) as chunked_connection:
        assert b"too large" in read_response(chunked_connection)


def read_response(connection) -> bytes:
    response = b""
    while not response.endswith(b"}") and (chunk := connection.recv(4096)):
        response += chunk
    return response


def test_error_response_is_readable_after_oversized_upload(service):
    response = http_client.post(service + "/v1/check", content=b" " * 20 * 2**20)
    assert (response.status_code, response.json()["error"]) == (400, "bad_request")
    assert request_outcome(service)["outcome"] == "permit"


def test_buffer_limit_rejects_only_large_bodies(service):
    body_prefix, framing = b" " * (MAX_BODY_BYTES - 1), f"Content-Length: {MAX_BODY_BYTES}"
    connections = [
        open_post_connection(service, "/v1/check", framing, body_prefix)
        for _ in range(MAX_BUFFERED_BYTES // 2**21)
    ]
    rejected_connections, _, _ = select.select(connections, [], [], 30)
    response = read_response(rejected_connections[0])
    assert response.startswith(b"HTTP/1.1 503") and b"retry-after: 5" in response
    assert request_outcome(service)["outcome"] == "permit"
    for connection in connections:
        connection.shutdown(socket.SHUT_WR)
        read_until_close(connection)
    assert (
        request_outcome(service, "http", encode_documents().ljust(MAX_BODY_BYTES))["outcome"]
        == "permit"
    )


@parametrize_paths
def test_truncated_body_gets_no_response(service, path):
    connection = open_post_connection(service, path, "Content-Length: 5000", encode_documents())
    connection.shutdown(socket.SHUT_WR)
    assert read_until_close(connection) == ""


def test_slow_requests_time_out_without_blocking_others(service):
    stalled_connections = [
        open_post_connection(service, path, "Content-Length: 900", b"{")
        for path in ENDPOINT_PATHS * 10
    ]
    slow_connection = open_post_connection(service, "/v1/check", "Content-Length: 900")

    def generate_steady_chunks():
        yield encode_documents()[:1]
        for _ in range(11):
            time.sleep(0.5)
            yield b" " * 2**15
        yield encode_documents()[1:]

    with ThreadPoolExecutor() as pool:
        steady_future = pool.submit(
            http_client.post, service + "/v1/check", content=generate_steady_chunks()
        )
        for _ in range(3):
            slow_connection.sendall(b" ")
            assert [
                request_outcome(service, protocol)["outcome"] for protocol in PROTOCOL_PATHS
            ] == ["permit"] * 4
            time.sleep(0.5)
        for connection in [slow_connection, *stalled_connections]:
            response = read_until_close(connection)
            assert response.startswith("HTTP/1.1 408") and "too slowly" in response
        assert steady_future.result().json()["outcome"] == "permit"


@pytest.mark.parametrize(
    ("number", "data_part_value"),
    [(1, 1), (1.0, 1), (1.5, 1.5), (2**53 + 1, 2**53 + 1), (1e20, 1e20), (True, True)],
)
@parametrize_protocols
def test_numbers_are_digested_as_written_except_in_a_data_part(
    service, protocol, number, data_part_value
):
    outcome = request_outcome(
        service, protocol, encode_documents(action=clients.build_action(parameters={"n": [number]}))
    )
    expected_value = data_part_value if protocol == "a2a" else number
    assert outcome["action_digest"] == clients.compute_action_digest(
        clients.build_action(parameters={"n": [expected_value]})
    )


@pytest.mark.parametrize("text", ["]" * 99, "[" * 99, '"]]', "\\", '\\"[', "", "é]"])
def test_brackets_inside_strings_are_not_counted_as_depth(service, text):
    for depth, expected in ((MAX_DEPTH, "outcome"), (MAX_DEPTH + 1, "rejected")):
        value = text
        for _ in range(depth - 3):
            value = {text: [], "a": text, "b": value} if value != text else [text]
        body = encode_documents(action=clients.build_action(parameters={"a": value}))
        assert expected in request_outcome(service, "http", body)
