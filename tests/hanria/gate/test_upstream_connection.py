"""Upstream failures, limits, and messages that are forwarded unchecked."""

import json
import signal
import subprocess

import pytest

from tests.hanria.gate.gate_fixture import (
    TIMEOUT_SECONDS,
    build_initialize_params,
    get_outcome,
    get_reply_text,
    is_running,
    wait_until,
)

DEFERRED_CALL = {"name": "echo", "arguments": {"behavior": "defer"}}


def test_slow_call_is_concurrent_and_cancellable(gate_fixture):
    gate = gate_fixture.start_gate()
    slow_id = gate.start_request("tools/call", DEFERRED_CALL)
    assert get_outcome(gate.call_tool("echo")) == "permit"
    gate.send_message(method="notifications/cancelled", params={"requestId": slow_id})
    gate.call_tool("echo", behavior="release")
    (cancellation,) = gate_fixture.list_upstream_messages("notifications/cancelled")
    assert cancellation["params"]["requestId"] == gate_fixture.list_upstream_messages()[0]["id"]
    assert gate.unsolicited_frames == []


def test_progress_and_server_requests_are_forwarded(gate_fixture):
    gate = gate_fixture.start_gate()
    call = {"name": "echo", "arguments": {"behavior": "progress"}, "_meta": {"progressToken": 3}}
    gate.send_request("tools/call", call)
    assert gate.unsolicited_frames.pop()["params"] == {"progressToken": 3, "progress": 1}
    gate.call_tool("echo", behavior="send request", method="roots/list")
    gate.send_message(id=gate.unsolicited_frames.pop()["id"], result={"roots": []})
    gate.call_tool("echo", behavior="send request", method="something/else")
    gate.send_request("ping")
    responses = gate_fixture.list_upstream_messages(None)
    assert (responses[0]["result"], responses[1]["error"]["code"]) == ({"roots": []}, -32601)
    assert gate.unsolicited_frames == []


def test_server_exit_fails_request_and_stops_gate(gate_fixture):
    gate = gate_fixture.start_gate()
    assert "exited with code 7. It may or may not" in get_reply_text(
        gate.call_tool("echo", behavior="exit")
    )
    assert gate.process.wait(TIMEOUT_SECONDS) == 3
    assert "exited with code 7" in gate.close()


def test_unresponsive_server_times_out(gate_fixture):
    gate = gate_fixture.start_gate("--timeout", "2")
    gate.call_tool("echo", behavior="stop reading")
    assert "no response or progress in 2 seconds" in get_reply_text(
        gate.call_tool("echo", text="x" * 300_000)
    )
    assert get_outcome(gate.call_tool("erase")) == "deny"


def test_stale_elicitation_does_not_extend_later_request_timeout(gate_fixture):
    gate = gate_fixture.start_gate("--timeout", "2")
    gate.call_tool("echo", behavior="send request", method="elicitation/create")
    assert "no response or progress" in get_reply_text(
        gate.send_request("tools/call", DEFERRED_CALL)
    )


def test_request_above_pending_limit_is_rejected_before_decision(gate_fixture):
    gate = gate_fixture.start_gate()
    for _ in range(1024):
        gate.start_request("tools/call", DEFERRED_CALL)
    wait_until(lambda: gate_fixture.record_path.read_bytes().count(b"defer") == 1024)
    last_id = gate.start_request("tools/call", DEFERRED_CALL)
    rejection = gate.read_frame()
    assert rejection["id"] == last_id and "1,024 requests" in get_reply_text(rejection)
    assert len(gate_fixture.log_path.read_bytes().splitlines()) == 1024
    gate.process.terminate()
    assert "closed before a response. It may or may not" in get_reply_text(gate.read_frame())


def test_invalid_output_is_skipped_and_response_is_verbatim(gate_fixture):
    gate = gate_fixture.start_gate()
    assert (
        get_reply_text(gate.call_tool("echo", behavior="invalid output"))
        == '{"behavior": "invalid output"}'
    )
    gate.call_tool("echo", behavior="literal", text='{"total": 12345678901234567890.10}')
    assert b"12345678901234567890.10" in gate.last_line
    for text in ('{"total": NaN}', '{"a": 1, "a": 2}', "{"):
        assert "Cannot parse the server's response" in get_reply_text(
            gate.call_tool("echo", behavior="literal", text=text)
        )
    assert "not MCP" in gate.close()


def test_message_size_limit_applies_in_both_directions(gate_fixture):
    gate = gate_fixture.start_gate()
    assert (
        len(get_reply_text(gate.call_tool("echo", behavior="size", bytes=50_000_000))) == 50_000_000
    )
    assert "larger than 64 MiB" in get_reply_text(
        gate.call_tool("echo", behavior="size", bytes=70_000_000)
    )
    assert "larger than 64 MiB" in get_reply_text(gate.call_tool("echo", text="x" * 70_000_000))
    assert len(get_reply_text(gate.call_tool("echo", text="word " * 400_000))) > 2_000_000


@pytest.mark.parametrize("signal_number", [None, signal.SIGTERM, signal.SIGKILL])
def test_child_processes_do_not_outlive_gate(gate_fixture, signal_number):
    gate = gate_fixture.start_gate()
    pids = json.loads(get_reply_text(gate.call_tool("echo", behavior="ignore sigterm")))
    assert all(map(is_running, pids))
    gate.process.send_signal(signal_number) if signal_number else gate.close()
    wait_until(lambda: not any(map(is_running, pids)))


def test_stdin_and_stdout_may_be_regular_files(gate_fixture):
    requests = [("initialize", build_initialize_params()), ("tools/call", {"name": "echo"})]
    (gate_fixture.directory / "in").write_text(
        "\n".join(
            json.dumps({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
            for request_id, (method, params) in enumerate(requests)
        )
    )
    with (
        open(gate_fixture.directory / "in") as source,
        open(gate_fixture.directory / "out", "w") as destination,
    ):
        subprocess.run(
            gate_fixture.build_command(),
            stdin=source,
            stdout=destination,
            check=True,
            timeout=TIMEOUT_SECONDS,
        )
    responses = (gate_fixture.directory / "out").read_text().splitlines()
    assert ["result" in json.loads(line) for line in responses] == [True, True]


def test_server_exit_fails_call_awaiting_elicitation(gate_fixture):
    gate = gate_fixture.start_gate("--elicit", elicitation={})
    request_id = gate.start_request("tools/call", {"name": "publish"})
    gate.read_frame()
    gate.start_request("tools/call", {"name": "echo", "arguments": {"behavior": "exit"}})
    while (frame := gate.read_frame()).get("id") != request_id:
        pass
    assert "exited with code 7" in get_reply_text(frame)
