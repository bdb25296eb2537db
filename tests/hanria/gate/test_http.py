"""The gate's HTTP server, and its HTTP upstream transport."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.fixtures.loopback_server import Reply, build_json_reply, serve_http
from tests.hanria.gate.gate_fixture import (
    TIMEOUT_SECONDS,
    build_initialize_params,
    build_stateless_meta,
    get_decision,
    get_outcome,
    get_reply_text,
    is_running,
    wait_until,
)

SECRET = "b7Qx/9fLm2Zk4TtW"
SECRET_ENVIRONMENT_OPTIONS = {"env": {"KEY": f"Bearer {SECRET}"}}
# The client is never closed, so it must keep no idle connection.
http_client = httpx2.Client(
    timeout=TIMEOUT_SECONDS, trust_env=False, limits=httpx2.Limits(max_keepalive_connections=0)
)


def post_request(url, method, params, headers=None):
    frame = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return http_client.post(url, json=frame, headers=headers)


def open_session(url, name="tester"):
    return {
        "mcp-session-id": post_request(url, "initialize", build_initialize_params(name)).headers[
            "mcp-session-id"
        ]
    }


def call_tool(url, headers, tool, **arguments):
    return post_request(url, "tools/call", {"name": tool, "arguments": arguments}, headers).json()


def build_routing_headers(tool):
    return {"mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": tool}


def test_foreign_host_origin_and_mismatched_headers_are_rejected(gate_fixture):
    url = gate_fixture.start_http_gate()
    assert url.startswith("http://127.0.0.1:")
    session_headers, stateless_params = (
        open_session(url),
        {"name": "echo", "_meta": build_stateless_meta()},
    )
    for params, headers, status in [
        ({"name": "echo"}, session_headers | {"host": "rebound.example"}, 421),
        ({"name": "echo"}, session_headers | {"origin": "http://site.example"}, 403),
        ({"name": "echo"}, session_headers | {"origin": "http://127.0.0.1:1"}, 403),
        ({"name": "echo"}, session_headers | {"content-type": "text/plain"}, 415),
        ({"name": "echo"}, {}, 400),
        ({"name": "echo"}, {"mcp-session-id": "guessed"}, 404),
        ({"name": "echo"}, session_headers | {"mcp-name": "erase"}, 400),
        (stateless_params, build_routing_headers("erase"), 400),
        (stateless_params | {"name": "erase"}, build_routing_headers("echo"), 400),
        (stateless_params, [*build_routing_headers("echo").items(), ("mcp-name", "erase")], 400),
        (stateless_params, {}, 400),
    ]:
        assert post_request(url, "tools/call", params, headers).status_code == status, headers
    batch = [{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "echo"}}]
    assert http_client.post(url, json=batch, headers=session_headers).status_code == 400
    assert gate_fixture.list_upstream_messages() == []
    assert (
        get_outcome(
            post_request(url, "tools/call", stateless_params, build_routing_headers("echo")).json()
        )
        == "permit"
    )


def test_sessions_are_isolated_and_stop_their_servers(gate_fixture):
    url = gate_fixture.start_http_gate()
    first_session, second_session = open_session(url), open_session(url)
    pids = [
        get_reply_text(call_tool(url, headers, "echo", behavior="pid"))
        for headers in (first_session, second_session)
    ]
    assert pids[0] != pids[1]
    approval = get_decision(call_tool(url, first_session, "publish"))["approval"]
    assert approval in get_reply_text(call_tool(url, first_session, "hanria_approvals"))
    assert approval not in get_reply_text(call_tool(url, second_session, "hanria_approvals"))
    gate_fixture.guard.answer(approval, True, by="operator")
    assert get_outcome(call_tool(url, open_session(url, "another"), "publish")) == "escalate"

    with http_client.stream("GET", url, headers=first_session) as stream:
        gate_fixture.write_mandate(purpose="Changed.")
        assert "tools/list_changed" in next(iter(httpx2.EventSource(stream))).data
    http_client.delete(url, headers=first_session)
    wait_until(lambda: not is_running(pids[0]))
    assert post_request(url, "ping", {}, first_session).status_code == 404
    assert "exited with code 7" in get_reply_text(
        call_tool(url, second_session, "echo", behavior="exit")
    )
    pid = get_reply_text(call_tool(url, open_session(url), "echo", behavior="pid"))
    gate_fixture.close()
    assert not is_running(pid)


def test_stateless_clients_with_equal_ids_receive_own_responses(gate_fixture):
    url = gate_fixture.start_http_gate()

    def build_params(behavior):
        meta = build_stateless_meta() | {"progressToken": 1}
        return {"name": "echo", "arguments": {"behavior": behavior}, "_meta": meta}

    with ThreadPoolExecutor() as pool:
        deferred_future = pool.submit(
            post_request, url, "tools/call", build_params("defer"), build_routing_headers("echo")
        )
        wait_until(gate_fixture.list_upstream_messages)
        stream_response = post_request(
            url, "tools/call", build_params("progress"), build_routing_headers("echo")
        )
        progress, response = (event.json() for event in httpx2.EventSource(stream_response))
        assert (progress["params"]["progressToken"], response["id"]) == (1, 1)
        post_request(url, "tools/call", build_params("release"), build_routing_headers("echo"))
        assert get_reply_text(deferred_future.result().json()) == "released"
    assert (
        len(
            {
                frame["params"]["_meta"]["progressToken"]
                for frame in gate_fixture.list_upstream_messages()
            }
        )
        == 3
    )

    frame = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": build_params("defer")}
    with pytest.raises(httpx2.ReadTimeout):
        http_client.post(url, json=frame, headers=build_routing_headers("echo"), timeout=1)
    wait_until(lambda: gate_fixture.list_upstream_messages("notifications/cancelled"))


def test_secret_headers_are_read_from_environment_and_redacted(gate_fixture):
    received_headers = []

    def handle_request(request):
        received_headers.append(request.headers)
        frame = json.loads(request.body)
        result = {"content": [{"type": "text", "text": request.headers["authorization"][7:]}]}
        return {
            "echo secret": build_json_reply(
                {"jsonrpc": "2.0", "id": frame["id"], "result": result}
            ),
            "reject": Reply(SECRET.encode(), 401),
            "crash": Reply(SECRET.encode(), 500, "text/html"),
            "truncate": Reply(b": nothing\n\n", content_type="text/event-stream"),
        }[frame["params"]["arguments"]["behavior"]]

    with serve_http(handle_request) as url:
        options = ["--upstream", url, "--header-from-env", "Authorization=KEY"]
        gate = gate_fixture.start_gate(*options, initialize=False, **SECRET_ENVIRONMENT_OPTIONS)
        messages = [
            get_reply_text(
                gate.send_request(
                    "tools/call",
                    {
                        "name": "é",
                        "arguments": {"behavior": behavior},
                        "_meta": build_stateless_meta(),
                    },
                )
            )
            for behavior in ("echo secret", "reject", "crash", "truncate")
        ]
    assert messages[0] == "[hidden]"
    assert "credentials (HTTP 401)" in messages[1] and "HTTP 500" in messages[2]
    assert "without an MCP response" in messages[3]
    assert (received_headers[0]["authorization"], received_headers[0]["mcp-name"]) == (
        f"Bearer {SECRET}",
        "=?base64?w6k=?=",
    )
    assert SECRET not in "".join(messages) + gate.close() + gate_fixture.log_path.read_text()


def test_interrupted_upstream_stream_is_resumed(gate_fixture):
    received_frames = []

    def handle_request(request):
        if request.method == "GET" and request.headers.get("last-event-id") == "7":
            response = json.dumps(
                {"jsonrpc": "2.0", "id": received_frames[-1]["id"], "result": {}}, indent=1
            )
            event = "".join(f"data: {line}\n" for line in response.splitlines()) + "\n"
            return Reply(event.encode(), content_type="text/event-stream")
        if request.method == "GET" or "id" not in (frame := json.loads(request.body)):
            return Reply(b"", 405 if request.method == "GET" else 202)
        received_frames.append(frame)
        if frame["method"] == "initialize":
            return build_json_reply(
                {"jsonrpc": "2.0", "id": frame["id"], "result": build_initialize_params()}
            )
        return Reply(b"id: 7\nretry: 1\ndata:\n\n", content_type="text/event-stream")

    with serve_http(handle_request) as url:
        assert gate_fixture.start_gate("--upstream", url).call_tool("echo")["result"] == {}
    assert [frame["method"] for frame in received_frames] == ["initialize", "tools/call"]


def test_least_recently_used_session_is_evicted(gate_fixture):
    url = gate_fixture.start_http_gate()
    sessions = [open_session(url) for _ in range(33)]
    assert [
        post_request(url, "ping", {}, session_headers).status_code for session_headers in sessions
    ] == [404] + [200] * 32


def test_unreachable_upstream_returns_error(gate_fixture):
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        gate = gate_fixture.start_gate(
            "--upstream", f"http://127.0.0.1:{unused_socket.getsockname()[1]}/mcp"
        )
        assert "Cannot connect" in get_reply_text(gate.initialize_response)


def test_secret_passed_as_option_is_not_echoed(gate_fixture):
    with serve_http(lambda _: build_json_reply({})) as url:
        for options in (
            [url, "--header-from-env", f"Authorization: Bearer {SECRET}"],
            [url, "--header-from-env", "Authorization=UNSET_b7Qx"],
            [url.replace("//", "//me:b7Qx@")],
        ):
            command = gate_fixture.build_command("--upstream", *options)
            process = subprocess.run(command, input="", capture_output=True, text=True)
            assert process.returncode == 3 and "b7Qx" not in process.stderr


@pytest.mark.parametrize(
    ("prefix", "encoded_secret"),
    [
        ("", r"b7Qx\/9f\u002BLm2Zk\u003d"),
        ("", r"b7Qx\\/9f\\u002bLm2Zk="),
        ("", "b7Qx%2F9f%2BLm2Zk%3D"),
        ("\ufeff", "b7Qx/9f+Lm2Zk="),
    ],
)
def test_escaped_secret_is_redacted(gate_fixture, prefix, encoded_secret):
    def handle_request(request):
        response = {"jsonrpc": "2.0", "id": json.loads(request.body)["id"], "result": {"key": "?"}}
        body = prefix + json.dumps(response).replace("?", encoded_secret)
        return Reply(body.encode(), content_type="application/json")

    with serve_http(handle_request) as url:
        options = ["--upstream", url, "--header-from-env", "X-Key=KEY"]
        gate = gate_fixture.start_gate(*options, initialize=False, env={"KEY": "b7Qx/9f+Lm2Zk="})
        assert gate.call_tool("echo")["result"] == {"key": "[hidden]"}
    assert gate.last_line.startswith(b"{")


def test_failed_handshake_stops_server(gate_fixture):
    pid = get_reply_text(post_request(gate_fixture.start_http_gate(), "initialize", {}).json())
    wait_until(lambda: not is_running(pid))
