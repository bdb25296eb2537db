"""Connection timeouts, size limits, pipelining and Upgrade headers."""

import asyncio
import re
import socket
import time
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import uvicorn
from starlette.responses import Response

from hanria.service import connection_limits
from tests.hanria.service.clients import (
    encode_documents,
    encode_raw_parameters,
    open_post_connection,
    request_outcome,
)

REQUEST_HEAD = b"POST /v1/check HTTP/1.1\r\nHost: localhost\r\n"
UPGRADE_HEADERS = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n"
CLOSE_HEADER = b"Connection: close\r\n"


def encode_request(body, headers=b""):
    return REQUEST_HEAD + headers + b"Content-Length: %d\r\n\r\n" % len(body) + body


def open_connection(url):
    connection = socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def collect_statuses(url, *segments):
    """Send `segments`, and return the status of each response until the connection closes."""
    responses = b""
    with open_connection(url) as connection, suppress(ConnectionError):
        for segment in segments:
            connection.sendall(segment)
            time.sleep(0.002)
        while chunk := connection.recv(2**16):
            responses += chunk
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d{3}) ", responses)]


def test_pipelined_requests_are_ordered_at_any_split_offset(service):
    first_request = encode_request(encode_documents())
    pipelined_requests = first_request + encode_request(b"[]", CLOSE_HEADER)
    for split_offset in (0, *range(len(first_request) - 2, len(pipelined_requests))):
        assert collect_statuses(
            service, pipelined_requests[:split_offset], pipelined_requests[split_offset:]
        ) == [200, 400]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (b"X-Long: " + b"a" * 60_000 + b"\r\n", 200),
        (b"X-Long: " + b"a" * 70_000 + b"\r\n", 431),
        (b"X-Many: a\r\n" * 7_000, 431),
        (b"Not a header\r\n", 400),
    ],
    ids=["long", "too long", "too many", "malformed"],
)
def test_header_size_and_syntax_are_enforced(service, headers, status):
    assert collect_statuses(
        service, encode_request(encode_documents(), headers + CLOSE_HEADER)
    ) == [status]


def test_header_limit_applies_to_second_request(service):
    with open_connection(service) as connection:
        connection.sendall(encode_request(encode_documents()))
        responses = connection.recv(2**16)
        connection.sendall(REQUEST_HEAD + b"X-Long: " + b"a" * 70_000)
        while b"too large" not in responses and (chunk := connection.recv(2**16)):
            responses += chunk
    assert b"HTTP/1.1 431" in responses


@pytest.mark.parametrize(
    ("path", "framing", "initial_bytes", "mebibytes"),
    [
        ("/v1/check", f"Content-Length: {10**12}", b"", 200),
        ("/nowhere", f"Content-Length: {10**12}", b"", 200),
        ("/v1/check", "Transfer-Encoding: chunked", b"0\r\nX-Trailer: ", 40),
    ],
)
def test_endless_request_is_aborted(service, path, framing, initial_bytes, mebibytes):
    with (
        open_post_connection(service, path, framing, initial_bytes) as connection,
        pytest.raises(ConnectionError),
    ):
        for _ in range(mebibytes):
            connection.sendall(b"a" * 2**20)


def test_upgrade_header_is_ignored(service):
    """Java's HttpClient and `curl --http2` send `Upgrade: h2c` with every cleartext request."""
    upgrade_headers = {
        "connection": "Upgrade, HTTP2-Settings",
        "upgrade": "h2c",
        "http2-settings": "",
    }
    for body in (encode_documents(), encode_raw_parameters(b'{"a": "%b"}' % (b"go on " * 100_000))):
        assert (
            request_outcome(service, "http", body, headers=upgrade_headers)["outcome"] == "permit"
        )
    request_bytes = encode_request(encode_documents(), UPGRADE_HEADERS)
    split_offset = request_bytes.index(b"grade: h2c")
    assert collect_statuses(
        service,
        request_bytes[:split_offset],
        request_bytes[split_offset:],
        encode_request(b"[]", CLOSE_HEADER),
    ) == [200, 400]


GET_REQUEST = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.mark.parametrize(
    ("initial_bytes", "repeated_bytes", "expected"),
    [
        (b"", b"", []),
        (REQUEST_HEAD, b"", [408]),
        (REQUEST_HEAD, b"X-Slow: a\r\n", [408]),
        (b"", b"\r\n", [408]),
        (GET_REQUEST, b"", [204]),
        (GET_REQUEST, b"G", [204, 408]),
        (GET_REQUEST + REQUEST_HEAD, b"", [204, 408]),
        (REQUEST_HEAD + b"Content-Length: 99999\r\n\r\n", b"a", [204]),
    ],
)
def test_idle_or_slow_connection_times_out(monkeypatch, initial_bytes, repeated_bytes, expected):
    monkeypatch.setattr(connection_limits, "READ_TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(connection_limits, "IDLE_TIMEOUT_SECONDS", 0.4)
    options = {"lifespan": "off", "log_config": None, "timeout_keep_alive": 999}
    config = uvicorn.Config(
        Response(status_code=204), http=connection_limits.LimitedHttpProtocol, **options
    )

    async def read_responses(listener):
        server = uvicorn.Server(config)
        server_task = asyncio.create_task(server.serve([listener]))
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        writer.write(initial_bytes)
        received = b""
        try:
            async with asyncio.timeout(30):
                while not reader.at_eof():
                    with suppress(TimeoutError):
                        received += await asyncio.wait_for(reader.read(2**16), 0.03)
                        continue
                    writer.write(repeated_bytes)
        except ConnectionError:
            pass
        finally:
            writer.close()
            server.should_exit = True
            await server_task
        return received

    with socket.create_server(("127.0.0.1", 0)) as listener:
        status_codes = re.findall(rb"HTTP/1.1 (\d{3}) ", asyncio.run(read_responses(listener)))
    assert list(map(int, status_codes)) == expected
