"""Approval requests of gates that share a log: binding to a server, and display of the server."""

import json
import subprocess

import pytest

from tests.fixtures.loopback_server import build_json_reply, serve_http
from tests.fixtures.paths import HANRIA_EXECUTABLE
from tests.hanria.console.client import ConsoleClient
from tests.hanria.gate.gate_fixture import (
    StdioClient,
    build_initialize_params,
    get_decision,
    get_outcome,
    get_reply_text,
)

STAGING_ENVIRONMENT, PRODUCTION_ENVIRONMENT = {"STAGE": "staging"}, {"STAGE": "production"}


def run_approvals(gate_fixture, *arguments):
    command = [HANRIA_EXECUTABLE, "approvals", *arguments, "--log", gate_fixture.log_path]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def assert_approval_is_not_shared(gate_fixture, first_gate, second_gate):
    gate_fixture.answer_approval(first_gate.call_tool("publish"))
    assert get_outcome(second_gate.call_tool("publish")) == "escalate"
    assert len({request["server"] for request in gate_fixture.guard.list_requests()}) == 2
    assert get_outcome(first_gate.call_tool("publish")) == "permit"


def test_approval_is_bound_to_environment_without_server_name(gate_fixture):
    assert_approval_is_not_shared(
        gate_fixture,
        gate_fixture.start_gate(env=STAGING_ENVIRONMENT),
        gate_fixture.start_gate(env=PRODUCTION_ENVIRONMENT),
    )


def test_approval_is_bound_to_server_name(gate_fixture):
    assert_approval_is_not_shared(
        gate_fixture,
        gate_fixture.start_gate("--server", "a"),
        gate_fixture.start_gate("--server", "b"),
    )


def test_approval_is_bound_to_arguments_despite_equal_server_name(gate_fixture):
    gates = [
        gate_fixture.start_gate(
            "--server", "a", server=[*gate_fixture.recorder_command, extra_tool_count]
        )
        for extra_tool_count in "01"
    ]
    assert_approval_is_not_shared(gate_fixture, *gates)


def test_approval_is_bound_to_url_whose_path_is_not_logged(gate_fixture):
    def handle_request(request):
        return build_json_reply(
            {"jsonrpc": "2.0", "id": json.loads(request.body)["id"], "result": {}}
        )

    with serve_http(handle_request) as url:
        gates = [
            gate_fixture.start_gate("--upstream", f"{url}/tenant-{name}", initialize=False)
            for name in "ab"
        ]
        assert_approval_is_not_shared(gate_fixture, *gates)
    assert (
        url in gate_fixture.log_path.read_text()
        and "tenant-" not in gate_fixture.log_path.read_text()
    )


@pytest.mark.parametrize(
    ("options", "environment"), [((), STAGING_ENVIRONMENT), (("--server", "a"), {})]
)
def test_approval_survives_restart(gate_fixture, options, environment):
    gate_fixture.answer_approval(
        gate_fixture.start_gate(*options, env=STAGING_ENVIRONMENT).call_tool("publish")
    )
    assert (
        get_outcome(gate_fixture.start_gate(*options, env=environment).call_tool("publish"))
        == "permit"
    )


def test_cli_and_elicitation_show_server_without_credentials(gate_fixture):
    password = "b7Qx9fLm2Zk4TtW"
    command = [
        *gate_fixture.recorder_command,
        "0",
        "eu-west",
        f"postgres://app:{password}@db.example/shop",
    ]
    gate = gate_fixture.start_gate(
        "--server", "staging", "--elicit", server=command, elicitation={}
    )
    gate.start_request("tools/call", {"name": "publish"})
    message = gate.read_frame()["params"]["message"]
    (request,) = gate_fixture.guard.pending()
    for output in (
        message,
        run_approvals(gate_fixture, "list"),
        run_approvals(gate_fixture, "show", request["id"]),
    ):
        assert "staging" in output and "eu-west" in output and password not in output
    gate_fixture.guard.answer(request["id"], True, by="operator")
    assert "staging" in run_approvals(gate_fixture, "list", "--all")
    assert "eu-west" not in gate_fixture.log_path.read_text()


def test_console_and_log_show_server(gate_fixture):
    request_id = get_decision(gate_fixture.start_gate("--server", "staging").call_tool("publish"))[
        "approval"
    ]
    console = ConsoleClient(gate_fixture.directory)
    for url_path in ("inbox", "activity", f"request?id={request_id}"):
        assert "staging: " in console.open(url_path).text
    console.press("Approve", {"by": "operator"})
    assert "staging: " in console.open("inbox").text
    assert "staging: " in subprocess.check_output(
        [HANRIA_EXECUTABLE, "log", "show", gate_fixture.log_path], text=True
    )


def test_request_under_another_mandate_is_not_reported_as_expired(gate_fixture):
    other_mandate_path = gate_fixture.directory / "other.json"
    other_mandate_path.write_text(
        json.dumps(json.loads(gate_fixture.mandate_path.read_text()) | {"purpose": "B."})
    )
    command = gate_fixture.build_command()
    command[command.index("--mandate") + 1] = str(other_mandate_path)
    other_gate, gate = StdioClient(command), gate_fixture.start_gate()
    gate_fixture.callback(other_gate.close)
    other_gate.send_request("initialize", build_initialize_params())
    request_id = get_decision(other_gate.call_tool("publish"))["approval"]
    assert request_id not in get_reply_text(gate.call_tool("hanria_approvals"))
    for client in (gate, other_gate):
        assert f"{request_id}: pending" in get_reply_text(
            client.call_tool("hanria_approvals", id=request_id)
        )
