"""Conformance to MCP: tasks, caching, sessions, notifications, errors and pagination."""

import json
import subprocess
from datetime import UTC, datetime
from itertools import count

import pytest

from hanria.skill.policy.action import build_action_document
from tests.fixtures.loopback_server import Reply, build_json_reply, serve_http
from tests.fixtures.paths import HANRIA_EXECUTABLE
from tests.hanria.gate.gate_fixture import (
    META_PREFIX,
    build_initialize_params,
    build_stateless_meta,
    get_outcome,
    get_reply_text,
)
from tests.hanria.gate.test_http import http_client, open_session, post_request

LIST_KINDS = ("tools", "prompts", "resources")


def build_response(request, **fields):
    return build_json_reply({"jsonrpc": "2.0", "id": json.loads(request.body)["id"], **fields})


def build_event_stream(*frames):
    events = (f"data: {json.dumps({'jsonrpc': '2.0', **frame})}\n\n" for frame in frames)
    return Reply("".join(events).encode(), content_type="text/event-stream")


@pytest.mark.parametrize("method", ["tasks/get", "tasks/update", "tasks/cancel"])
def test_stateless_task_request_is_forwarded_with_task_id_header(gate_fixture, method):
    def handle_request(request):
        return build_response(request, result={"header": request.headers.get("mcp-name")})

    params = {"taskId": "task-1", "_meta": build_stateless_meta()}
    headers = {"mcp-protocol-version": "2026-07-28", "mcp-method": method, "mcp-name": "task-1"}
    with serve_http(handle_request) as upstream_url:
        url = gate_fixture.start_http_gate("--upstream", upstream_url)
        assert post_request(url, method, params, headers).json()["result"] == {"header": "task-1"}
        assert (
            post_request(url, method, params, headers | {"mcp-name": "task-2"}).status_code == 400
        )


def test_results_that_depend_on_mandate_are_not_cacheable(gate_fixture):
    result = {"resultType": "complete", "ttlMs": 3_600_000, "cacheScope": "public"}
    with serve_http(lambda request: build_response(request, result=result)) as url:
        gate = gate_fixture.start_gate("--upstream", url, initialize=False)
        for method, params in [
            ("resources/read", {"uri": "note:1"}),
            ("resources/list", {}),
            ("resources/templates/list", {}),
            ("prompts/list", {}),
        ]:
            reply = gate.send_request(method, params | {"_meta": build_stateless_meta()})
            assert reply["result"] == result | {"ttlMs": 0, "cacheScope": "private"}


class SessionServer:
    """An upstream MCP server whose session expires when `session_id` is set to None."""

    def __init__(self):
        self.session_id, self.is_available = None, True
        self.accepted_methods = []
        self._counter = count()

    def handle_request(self, request):
        if request.method == "GET":
            return Reply(b"", 405)
        frame, session_id = json.loads(request.body), request.headers.get("mcp-session-id")
        if frame["method"] == "initialize" and not session_id:
            if not self.is_available:
                return Reply(b"", 503)
            self.session_id, self.accepted_methods = f"session-{next(self._counter)}", []
            result = build_initialize_params() | {"capabilities": {"prompts": {}, "resources": {}}}
            reply = build_response(request, result=result)
            return reply._replace(headers=[("mcp-session-id", self.session_id)])
        if not session_id or session_id != self.session_id:
            return Reply(b"", 404)
        self.accepted_methods.append(frame["method"])
        return build_response(request, result={}) if "id" in frame else Reply(b"", 202)


def test_expired_upstream_session_is_reinitialized_once_with_its_subscriptions(gate_fixture):
    server = SessionServer()
    with serve_http(server.handle_request) as url:
        gate = gate_fixture.start_gate("--upstream", url)
        gate.send_request("resources/subscribe", {"uri": "note:1"})
        gate.send_request("resources/subscribe", {"uri": "note:2"})
        gate.send_request("resources/unsubscribe", {"uri": "note:2"})
        server.session_id = None
        request_ids = [gate.start_request("tools/call", {"name": "echo"}) for _ in range(4)]
        replies = [gate.read_frame() for _ in request_ids]
    assert [reply.get("result") for reply in replies] == [{}] * 4
    assert server.session_id == "session-1"
    restoring_methods = ["notifications/initialized", "resources/subscribe"]
    assert server.accepted_methods == restoring_methods + ["tools/call"] * 4


def test_failed_reinitialization_is_retried_by_next_request(gate_fixture):
    server = SessionServer()
    with serve_http(server.handle_request) as url:
        gate = gate_fixture.start_gate("--upstream", url)
        server.session_id, server.is_available = None, False
        message = get_reply_text(gate.call_tool("echo"))
        assert "HTTP 503" in message and "may or may not" not in message
        server.is_available = True
        assert gate.call_tool("echo")["result"] == {}


def test_mandate_change_is_announced_for_every_list_in_session(gate_fixture):
    with serve_http(SessionServer().handle_request) as url:
        gate = gate_fixture.start_gate("--upstream", url)
        capabilities = gate.initialize_response["result"]["capabilities"]
        assert capabilities == {kind: {"listChanged": True} for kind in LIST_KINDS}
        gate_fixture.write_mandate(purpose="Changed.")
        methods = {gate.read_frame()["method"] for _ in LIST_KINDS}
    assert methods == {f"notifications/{kind}/list_changed" for kind in LIST_KINDS}


def test_mandate_change_is_announced_for_subscribed_lists(gate_fixture):
    gate = gate_fixture.start_gate(initialize=False)
    gate.send_request("tools/list", {"_meta": build_stateless_meta()})
    requested_notifications = {"promptsListChanged": True, "resourcesListChanged": True}
    gate.start_request(
        "subscriptions/listen",
        {"notifications": requested_notifications, "_meta": build_stateless_meta()},
    )
    assert gate.read_frame()["params"]["notifications"] == requested_notifications
    gate_fixture.write_mandate(purpose="Changed.")
    methods = {gate.read_frame()["method"] for _ in requested_notifications}
    assert methods == {f"notifications/{kind}/list_changed" for kind in LIST_KINDS[1:]}


def test_retry_after_url_elicitation_reuses_approval_once(gate_fixture):
    responses = [{"error": {"code": -32042, "message": "Log in."}}, {"result": {}}]
    with serve_http(lambda request: build_response(request, **responses.pop(0))) as url:
        gate = gate_fixture.start_gate("--upstream", url, initialize=False)
        gate_fixture.answer_approval(gate.call_tool("publish", text="a"))
        assert gate.call_tool("publish", text="a")["error"]["code"] == -32042
        assert get_outcome(gate.call_tool("publish", text="b")) == "escalate"
        assert gate.call_tool("publish", text="a")["result"] == {}
        assert get_outcome(gate.call_tool("publish", text="a")) == "escalate"


@pytest.mark.parametrize(
    ("status", "headers", "expected"),
    [
        (401, [("www-authenticate", 'Bearer resource_metadata="/metadata"')], "OAuth"),
        (401, [], "requires credentials"),
        (403, [], "denied access"),
    ],
)
def test_authorization_error_without_credentials_names_cause(
    gate_fixture, status, headers, expected
):
    with serve_http(lambda _: Reply(b"", status)._replace(headers=headers)) as url:
        message = get_reply_text(
            gate_fixture.start_gate("--upstream", url, initialize=False).call_tool("echo")
        )
    assert expected in message and "--header-from-env" in message
    assert "rejected the gate's credentials" not in message and "may or may not" not in message


def test_init_follows_empty_cursor(tmp_path):
    def handle_request(request):
        if "id" not in (frame := json.loads(request.body or "{}")):
            return Reply(b"", 405)
        if frame["params"].get("cursor") == "":
            return build_response(request, result={"tools": [{"name": "second"}]})
        return build_response(request, result={"tools": [{"name": "first"}], "nextCursor": ""})

    with serve_http(handle_request) as url:
        command = [HANRIA_EXECUTABLE, "gate", "init", "--server", "shop", "--upstream", url]
        settings = subprocess.check_output(command, cwd=tmp_path)
    clauses = json.loads((tmp_path / "mandate.json").read_text())["clauses"]
    assert [clause["id"] for clause in clauses] == ["mcp__shop__first", "mcp__shop__second"]
    assert "--server shop" in " ".join(json.loads(settings)["mcpServers"]["shop"]["args"])


@pytest.mark.parametrize("has_meta", [False, True])
def test_server_cancellation_ends_subscription_under_client_id(gate_fixture, has_meta):
    def handle_request(request):
        request_id = json.loads(request.body)["id"]
        meta = {"_meta": {META_PREFIX + "subscriptionId": request_id}} if has_meta else {}
        params = {"requestId": request_id, **meta}
        return build_event_stream({"method": "notifications/cancelled", "params": params})

    with serve_http(handle_request) as url:
        gate = gate_fixture.start_gate("--upstream", url, initialize=False)
        for _ in range(2):  # The id is free again after the first cancellation.
            gate.send_message(
                id=7, method="subscriptions/listen", params={"_meta": build_stateless_meta()}
            )
            assert gate.read_frame()["params"]["requestId"] == 7


def test_denial_code_is_outside_reserved_range(gate_fixture):
    code = gate_fixture.start_gate().send_request("prompts/get", {"name": "rude"})["error"]["code"]
    assert not -32768 <= code <= -32000


def test_unsupported_version_header_is_rejected_in_session(gate_fixture):
    url = gate_fixture.start_http_gate()
    headers = open_session(url)
    for version, expected_status in [("2025-11-25", 200), ("2025-06-18", 200), ("1999-01-01", 400)]:
        response = post_request(url, "ping", {}, headers | {"mcp-protocol-version": version})
        assert response.status_code == expected_status
    assert (
        http_client.delete(url, headers=headers | {"mcp-protocol-version": "x"}).status_code == 400
    )


def test_error_for_unparseable_message_omits_id(gate_fixture):
    gate = gate_fixture.start_gate()
    gate.write_line("{")
    assert gate.read_frame().keys() == {"jsonrpc", "error"}


def test_logged_mandate_expiry_empties_lists_and_invalidates_retry_permit(gate_fixture):
    error = {"code": -32042, "message": "Log in."}
    with serve_http(lambda request: build_response(request, error=error)) as url:
        gate = gate_fixture.start_gate("--upstream", url, initialize=False)
        assert gate.call_tool("echo")["error"] == error
        action = build_action_document(
            {"kind": "process", "verb": "call", "target": "a"}, "a", "Test."
        )
        assert gate_fixture.guard.check(action, datetime(2100, 1, 1, tzinfo=UTC)).outcome == "deny"
        assert "expired" in get_reply_text(gate.call_tool("echo"))
        assert gate.send_request("prompts/list")["result"] == {"prompts": []}
