"""The service retains no request data, and reports only daily counters."""

import asyncio
import gc
import io
import json
import socket
import time

import httpx
import pytest

from factsite.facts.loader import load_facts
from hanria.resources import SOURCES_DIRECTORY
from hanria.service import checker, keys
from hanria.service.app import create_app
from hanria.service.metrics import DailyMetrics
from hanria.service.settings import Settings
from hanria.website.service_facts import extract_service_facts
from tests import claim_coverage_plugin
from tests.hanria.service import clients
from tests.hanria.service.clients import (
    INITIALIZE,
    MANDATE,
    PROTOCOL_PATHS,
    build_action,
    encode_documents,
    http_client,
    post_request,
    request_outcome,
)
from tests.hanria.service.service_fixture import start_service

MARKER = "zebra7marker"


def build_marked_documents(marker):
    mandate = MANDATE | {"mandate_id": marker, "purpose": marker}
    match = {"kind": ["network"], "target_prefix": [f"https://{marker}.example/"]}
    mandate["clauses"] = [{"id": marker, "effect": "deny", "match": match}, *MANDATE["clauses"]]
    valid_body = encode_documents(
        mandate, build_action(target=f"/{marker}", parameters={marker: marker})
    )
    return [
        valid_body,
        encode_documents(
            mandate, build_action(kind="network", target=f"https://{marker}.example/%41")
        ),
        encode_documents(mandate | {marker: 1}),
        encode_documents(action=build_action(kind=marker)),
        encode_documents(action=build_action(parameters={"password": marker})),
        valid_body[:-9],
        valid_body.replace(b'"default"', b'"purpose"'),
        json.dumps({marker: marker}).encode(),
    ]


def build_marked_messages(marker):
    def encode_rpc(method, params):
        return json.dumps({"jsonrpc": "2.0", "id": marker, "method": method, "params": params})

    client_params = {"clientInfo": {"name": marker, "version": marker}}
    return [
        encode_rpc("initialize", INITIALIZE["params"] | client_params),
        encode_rpc("initialize", {marker: marker}),
        encode_rpc(marker, {}),
        encode_rpc("tools/call", {"name": marker}),
        encode_rpc("tools/call", {"name": [marker], "arguments": marker}),
        encode_rpc(
            "tools/call", {"name": "validate_mandate", "arguments": {"mandate": {marker: 1}}}
        ),
        encode_rpc("resources/read", {"uri": f"hanria://{marker}"}),
        encode_rpc("prompts/get", {"name": "write_mandate", "arguments": {"task": marker}}),
        encode_rpc("SendMessage", {"message": {"parts": marker}}),
        json.dumps({"jsonrpc": "2.0", "method": marker}),
        json.dumps({"jsonrpc": marker, "id": [marker]}),
    ]


def generate_marked_posts(marker):
    """Yield (path, body, headers) tuples that contain `marker`."""
    for protocol, path in PROTOCOL_PATHS.items():
        bodies = [
            clients.wrap_request(protocol, documents_json)
            for documents_json in build_marked_documents(marker)
        ]
        for body in [*bodies, *build_marked_messages(marker)]:
            yield f"{path}?{marker}", body, {"user-agent": marker, "x-hanria-flag": marker}
        for name in ("host", "origin", "mcp-session-id", "mcp-protocol-version", "a2a-version"):
            yield path, bodies[0], {name: marker}
    yield f"/{marker}", marker, {}


@pytest.mark.proves("check.retention", "none")
@pytest.mark.proves("check.telemetry", "daily_counts")
def test_request_data_is_absent_from_logs_files_and_metrics(tmp_path):
    with start_service(tmp_path) as server:
        url = server.url
        responses = [
            http_client.post(url + path, content=body, headers=headers).text
            for path, body, headers in generate_marked_posts(MARKER)
        ]
        for path in PROTOCOL_PATHS.values():
            http_client.post(url + path, content=MARKER * 200_000)
            for framing in ("Content-Length: 99", f"Content-Length: {MARKER}"):
                with clients.open_post_connection(
                    url, path, framing, MARKER.encode()
                ) as connection:
                    connection.shutdown(socket.SHUT_WR)
                    assert connection.recv(12) in (b"", b"HTTP/1.1 400")
        digest = request_outcome(url)["action_digest"]
    lines = [
        *build_marked_messages(MARKER),
        *(
            clients.wrap_request("mcp", documents_json).decode()
            for documents_json in build_marked_documents(MARKER)
        ),
    ]
    stdio_result = clients.run_hanria(tmp_path, "serve", "--stdio", input="\n".join(lines))

    assert sum(MARKER in response for response in responses) > 20 and MARKER in stdio_result.stdout
    files = sorted(file for file in tmp_path.rglob("*") if file.is_file())
    assert [file.name for file in files] == ["receipt-key.pem", "stderr", "stdout"]
    retained_text = stdio_result.stderr + "".join(file.read_text() for file in files)
    assert MARKER not in retained_text and digest not in retained_text
    # The only stderr lines are the two startup messages, about the key and the URL.
    assert (tmp_path / "stderr").read_text().count("\n") == 2
    assert "127.0.0.1" not in (tmp_path / "stdout").read_text()
    assert server.read_metrics()[-1]["failures"]["cut_off"] == 4


async def post_in_process(directory, output, posts):
    """Send `posts`, and return the statuses and the app, which keeps its caches reachable."""
    settings = Settings(directory / "key.pem")
    service_checker = checker.Checker(
        keys.load_or_create_key_ring(settings.key_path), DailyMetrics(output), None
    )
    app = create_app(
        settings,
        service_checker,
        extract_service_facts(load_facts(SOURCES_DIRECTORY), SOURCES_DIRECTORY),
    )
    events, sent_messages = asyncio.Queue(), asyncio.Queue()
    lifespan_task = asyncio.create_task(app({"type": "lifespan"}, events.get, sent_messages.put))
    await events.put({"type": "lifespan.startup"})
    await sent_messages.get()
    statuses = []
    for path, body, headers in posts:
        request_headers = {"host": "localhost", **clients.HEADERS, **headers}
        path, _, query = path.partition("?")
        scope = {"type": "http", "method": "POST", "path": path, "query_string": query.encode()}
        scope["headers"] = [
            (name.encode(), text.encode()) for name, text in request_headers.items()
        ]
        await app(
            scope,
            _create_receive(httpx.Request("POST", "/", content=body).content),
            sent_messages.put,
        )
        statuses.append(sent_messages.get_nowait()["status"])
        sent_messages.get_nowait()
    await events.put({"type": "lifespan.shutdown"})
    await lifespan_task
    claim_coverage_plugin.record_product_use()
    return statuses, app


def _create_receive(body):
    async def receive():
        return {"type": "http.request", "body": body, "more_body": False}

    return receive


@pytest.mark.proves("check.retention", "none")
def test_no_object_retains_request_data(tmp_path):
    def count_marked_objects():
        gc.collect()
        object_count, queue = 0, gc.get_objects()
        while queue:
            for referent in gc.get_referents(queue.pop()):
                if type(referent) in (str, bytes):
                    object_count += (
                        "okapi" if type(referent) is str else b"okapi"
                    ) in referent and has_marker(referent)
                elif type(referent) in (dict, tuple) and not gc.is_tracked(referent):
                    queue.append(referent)
        return object_count

    def has_marker(value):
        return "okapi" + str(7 * 11) in str(value)

    posts = generate_marked_posts("okapi" + str(7 * 11))
    statuses, _app = asyncio.run(post_in_process(tmp_path, io.StringIO(), posts))
    assert statuses.count(200) > 30
    assert count_marked_objects() == 0
    _control_object = {"last": "okapi" + str(7 * 11), "in": []}
    assert count_marked_objects() == 1


def test_internal_error_is_counted_without_its_message(tmp_path, monkeypatch, capsys):
    def raise_error(*_):
        raise RuntimeError(MARKER)

    monkeypatch.setattr(checker, "evaluate_documents", raise_error)
    posts = [
        (path, clients.wrap_request(protocol, encode_documents()), {})
        for protocol, path in PROTOCOL_PATHS.items()
    ]
    statuses, _ = asyncio.run(post_in_process(tmp_path, output := io.StringIO(), posts))
    assert statuses == [500, 200, 500, 500]
    assert json.loads(output.getvalue())["errors"] == {"internal": 4}
    assert MARKER not in output.getvalue() + "".join(capsys.readouterr())


@pytest.mark.proves("check.telemetry", "daily_counts")
def test_metrics_match_requests_and_daily_limit_applies_to_every_protocol(tmp_path):
    with start_service(tmp_path, "--daily-limit", 3) as server:
        url = server.url
        for unparseable_body in (b"{", b'{"a":1,"a":1}', b"[" * 99 + b"]" * 99):
            assert "rejected" in request_outcome(url, "http", unparseable_body)
        assert (
            request_outcome(url, "http", headers={"x-hanria-flag": "probe"})["outcome"] == "permit"
        )
        assert (
            request_outcome(url, "mcp", encode_documents({}), headers={"x-hanria-flag": "test"})[
                "outcome"
            ]
            == "error"
        )
        assert (
            request_outcome(url, "a2a", encode_documents(action=build_action(verb="burn")))[
                "outcome"
            ]
            == "deny"
        )
        http_client.post(url + "/v1/mcp", json=INITIALIZE)
        assert "limit" in request_outcome(url, "mcp")["rejected"]
        limited_responses = {
            protocol: post_request(url, protocol, encode_documents())
            for protocol in ("http", "a2a")
        }
        for response in limited_responses.values():
            assert response.status_code == 503
            assert 0 < int(response.headers["retry-after"]) <= 86_400
        assert limited_responses["http"].json()["error"] == "service_unavailable"
        assert http_client.get(url + "/healthz").status_code == 200
        assert server.stop() == 0
    (line,) = server.read_metrics()
    assert line == {
        "day": time.strftime("%Y-%m-%d", time.gmtime()),
        "requests": {
            "/v1/check": {"probe": 1, "real": 4},
            "/v1/mcp": {"test": 1, "real": 2},
            "/v1/a2a": {"real": 2},
        },
        "answers": {
            "/v1/check": {"check_action": {"permit": {"probe": 1}}},
            "/v1/mcp": {"check_action": {"error": {"test": 1}}},
            "/v1/a2a": {"check_action": {"deny": {"real": 1}}},
        },
        "errors": {"mandate": 1},
        "failures": {
            "bad_json": {"syntax": 1, "duplicate_key": 1, "too_deep": 1},
            "daily_limit": 3,
        },
        "mcp": {"initialize": {"cursor": 1}, "tools/call": 2},
    }


def test_midnight_flushes_metrics_and_resets_limit_while_idle():
    output, now = io.StringIO(), [86_400 - 0.01]
    metrics = DailyMetrics(output, lambda: now[0])

    async def cross_midnight():
        async with metrics.report_daily():
            metrics.increment("errors", "mandate")
            assert [metrics.try_consume_quota(1), metrics.try_consume_quota(1)] == [True, False]
            await asyncio.sleep(0)
            now[0] += 1
            await asyncio.sleep(0.1)
            assert json.loads(output.getvalue()) == {"day": "1970-01-01", "errors": {"mandate": 1}}
            assert metrics.try_consume_quota(1)

    asyncio.run(cross_midnight())
    assert json.loads(output.getvalue().splitlines()[1]) == {"day": "1970-01-02"}
