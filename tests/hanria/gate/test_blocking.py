"""The gate's behaviour while a decision waits for the log's lock."""

import fcntl
import os
from contextlib import contextmanager

from hanria.gate import call_mapping
from hanria.gate.jsonrpc import build_message
from hanria.skill.guard.protected_operations import ProtectedPaths
from tests.hanria.gate.gate_fixture import (
    REFUND_ARGUMENTS,
    TIMEOUT_SECONDS,
    get_outcome,
    get_reply_text,
)


@contextmanager
def lock_log(gate_fixture):
    with open(f"{gate_fixture.log_path}.lock", "a") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        yield


def build_echo_params(**arguments):
    return {"name": "echo", "arguments": arguments}


def test_locked_log_does_not_block_ping_or_cancellation(gate_fixture):
    gate = gate_fixture.start_gate()
    deferred_id = gate.start_request("tools/call", build_echo_params(behavior="defer"))
    gate.call_tool("echo")
    with lock_log(gate_fixture):
        first_id, second_id, last_id = (
            gate.start_request("tools/call", build_echo_params(n=n)) for n in (1, 2, 3)
        )
        assert "result" in gate.send_request("ping")
        for request_id in (deferred_id, first_id, second_id):
            gate.send_message(method="notifications/cancelled", params={"requestId": request_id})
        gate.send_request("ping")
        assert len(gate_fixture.list_upstream_messages("notifications/cancelled")) == 1
    assert gate.read_frame()["id"] == last_id and gate.unsolicited_frames == []
    assert [frame["params"] for frame in gate_fixture.list_upstream_messages()[2:]] == [
        build_echo_params(n=3)
    ]


def test_call_times_out_while_log_is_locked(gate_fixture):
    gate = gate_fixture.start_gate("--timeout", "2")
    with lock_log(gate_fixture):
        assert "hold the log's lock" in get_reply_text(gate.call_tool("echo", n=1))
    gate.call_tool("echo", n=2)
    assert [frame["params"] for frame in gate_fixture.list_upstream_messages()] == [
        build_echo_params(n=2)
    ]


def test_gate_starts_and_stops_while_log_is_locked(gate_fixture):
    gate_fixture.log_path.touch()
    with lock_log(gate_fixture):
        gate = gate_fixture.start_gate(initialize=False)
        gate.start_request("tools/call", build_echo_params())
        assert "result" in gate.send_request("ping")
        gate.process.terminate()
        assert "closed" in get_reply_text(gate.read_frame())
        assert gate.process.wait(TIMEOUT_SECONDS) == 0
    assert gate_fixture.list_upstream_messages() == []


def test_backpressure_admits_burst_above_pending_limit(gate_fixture):
    gate = gate_fixture.start_gate()
    request_template = '{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"erase"}}'
    gate.write_line("\n".join(request_template % request_id for request_id in range(1200)))
    assert {get_outcome(gate.read_frame()) for _ in range(1200)} == {"deny"}


def test_budgeted_call_calls_fsync_once(gate_fixture, monkeypatch):
    protected_paths, synced_descriptors = (
        ProtectedPaths(gate_fixture.guard.list_protected_paths()),
        [],
    )
    monkeypatch.setattr(os, "fsync", synced_descriptors.append)
    request = build_message(
        "tools/call", {"name": "refund", "arguments": REFUND_ARGUMENTS | {"amount": "0.01"}}
    )
    for index in range(151):
        if index == 1:  # The first call also creates the log and its head file.
            synced_descriptors.clear()
        call = call_mapping.convert_request_to_call(
            gate_fixture.guard.load_mandate(), protected_paths, request, "tester", "session"
        )
        assert gate_fixture.guard.decide(call)
    assert len(synced_descriptors) == 150
