"""`--server` tool names, `--notify` and `--wait`."""

import json
import shlex
import subprocess

import pytest

from tests.fixtures.paths import HANRIA_EXECUTABLE
from tests.hanria.gate.gate_fixture import (
    REFUND_ARGUMENTS,
    build_clause,
    get_decision,
    get_outcome,
    wait_until,
)


def build_append_command(path):
    return shlex.join(["sh", "-c", 'tee -a "$0"', str(path)])


def run_hook(gate_fixture, tool, *options):
    file_options = ["--mandate", gate_fixture.mandate_path, "--log", gate_fixture.log_path]
    event = {"tool_name": tool, "tool_input": {"text": "private words"}}
    command = [HANRIA_EXECUTABLE, "hook", *file_options, "--unattended", *options]
    return subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)


def test_one_mandate_decides_qualified_names_for_gate_and_hook(gate_fixture):
    clause = build_clause("echo", "permit", "process", "tools/mcp__my_shop__echo/")
    gate_fixture.write_mandate(clauses=[clause])
    gate = gate_fixture.start_gate("--server", "my.shop")
    assert list(gate.list_tools()) == ["echo", "hanria_mandate", "hanria_approvals"]
    assert [get_outcome(gate.call_tool(name)) for name in ("echo", "erase")] == ["permit", "deny"]
    assert run_hook(gate_fixture, "mcp__my_shop__echo").returncode == 0
    other_gate = gate_fixture.start_gate("--server", "other")
    for name in ("echo", "mcp__my_shop__echo"):
        assert get_outcome(other_gate.call_tool(name)) == "deny"


def test_unqualified_mandate_decides_the_same_with_server_name(gate_fixture):
    gate = gate_fixture.start_gate("--server", "shop")
    replies = [gate.call_tool(name) for name in ("echo", "erase", "publish")]
    replies += [gate.call_tool("refund", **REFUND_ARGUMENTS) for _ in range(3)]
    expected = "permit deny escalate permit permit escalate"
    assert list(map(get_outcome, replies)) == expected.split()


@pytest.mark.parametrize("names", [("echo", "mcp__shop__echo"), ("mcp__shop__echo", "echo")])
def test_restriction_applies_under_either_name(gate_fixture, names):
    gate_fixture.write_mandate(
        clauses=[
            build_clause(effect, effect, "process", f"tools/{name}/")
            for effect, name in zip(("permit", "deny"), names, strict=True)
        ]
    )
    assert get_outcome(gate_fixture.start_gate("--server", "shop").call_tool("echo")) == "deny"


def test_gate_notifies_once_per_request_without_arguments(gate_fixture):
    path = gate_fixture.directory / "notifications.jsonl"
    gate = gate_fixture.start_gate("--server", "shop", "--notify", build_append_command(path))
    replies = [gate.call_tool("refund", **REFUND_ARGUMENTS) for _ in range(4)]
    gate.close()
    assert json.loads(path.read_text()) == {
        "id": get_decision(replies[-1])["approval"],
        "server": "shop",
        "tool": "mcp__shop__refund",
        "reason": "The call would exceed a budget of clause 'refunds'.",
    }


def test_hook_notifies_once_per_request_without_arguments(gate_fixture):
    gate_fixture.write_mandate(default="escalate", clauses=[build_clause("a", "deny", "file")])
    path = gate_fixture.directory / "notifications.jsonl"
    for _ in range(2):
        process = run_hook(gate_fixture, "mcp__shop__send", "--notify", build_append_command(path))
        assert (process.returncode, process.stdout) == (2, "")
    (request,) = gate_fixture.guard.pending()
    expected = {"server": "shop", "tool": "mcp__shop__send", "reason": "No clause matches."}
    assert json.loads(path.read_text()) == expected | {"id": request["id"]}


@pytest.mark.parametrize("command", ["false", "no-such-program", "echo 'unclosed"])
def test_failing_notify_command_loses_no_request(gate_fixture, command):
    gate = gate_fixture.start_gate("--notify", command)
    gate_fixture.answer_approval(gate.call_tool("publish"))
    assert get_outcome(gate.call_tool("publish")) == "permit"
    assert "The --notify command" in gate.close()
    assert "is still pending" in run_hook(gate_fixture, "publish", "--notify", command).stderr
    assert len(gate_fixture.guard.pending()) == 1


def start_held_call(gate_fixture, gate):
    """Start an escalated call, await a progress message, and return (JSON-RPC id, approval id)."""
    params = {"name": "publish", "arguments": {"behavior": "progress"}}
    request_id = gate.start_request("tools/call", params | {"_meta": {"progressToken": "token"}})
    progress = gate.read_frame()["params"]
    (request,) = gate_fixture.guard.pending()
    assert (progress["progressToken"], progress["progress"]) == ("token", 0)
    assert request["id"] in progress["message"]
    return request_id, request["id"]


@pytest.mark.parametrize(("is_approved", "expected"), [(True, "permit"), (False, "deny")])
def test_held_call_ends_with_answer(gate_fixture, is_approved, expected):
    gate = gate_fixture.start_gate("--wait", "600")
    request_id, approval_id = start_held_call(gate_fixture, gate)
    assert get_outcome(gate.call_tool("echo")) == "permit"
    gate_fixture.guard.answer(approval_id, is_approved, "operator")
    frames = gate.unsolicited_frames
    while "id" not in (reply := gate.read_frame()):
        frames.append(reply)
    assert (reply["id"], get_outcome(reply)) == (request_id, expected)
    assert len(gate_fixture.list_upstream_messages()) == 1 + is_approved
    if is_approved:  # The server's progress value, 1, is offset to follow the gate's values.
        assert frames[-1]["params"]["progress"] == len(frames) + 1


def test_held_call_returns_escalation_at_deadline(gate_fixture):
    gate = gate_fixture.start_gate("--wait", "2", "--timeout", "1")
    gate_fixture.answer_approval(gate.call_tool("publish"))
    assert get_outcome(gate.call_tool("publish")) == "permit"


def test_cancelled_call_is_not_sent_after_approval(gate_fixture):
    gate = gate_fixture.start_gate("--wait", "600")
    request_id, approval_id = start_held_call(gate_fixture, gate)
    gate.send_message(method="notifications/cancelled", params={"requestId": request_id})
    gate.send_request("ping")
    gate_fixture.guard.answer(approval_id, True, "operator")
    # A second held call completes only after the poll that would have resumed the cancelled call.
    gate.start_request("tools/call", {"name": "publish"})
    wait_until(gate_fixture.guard.pending)
    gate_fixture.guard.answer(gate_fixture.guard.pending()[0]["id"], True, "operator")
    wait_until(gate_fixture.list_upstream_messages)
    gate.close()
    assert [frame["params"] for frame in gate_fixture.list_upstream_messages()] == [
        {"name": "publish"}
    ]
    assert gate_fixture.guard.request(approval_id)["status"] == "approved"


def test_held_call_is_decided_again_after_mandate_change(gate_fixture):
    gate = gate_fixture.start_gate("--wait", "600")
    start_held_call(gate_fixture, gate)
    gate_fixture.write_mandate(clauses=[build_clause("none", "deny", "process")])
    while "id" not in (reply := gate.read_frame()):
        pass
    assert get_outcome(reply) == "deny"
