"""`gate init`, `gate demo`, and usage errors."""

import json
import shutil
import socket
import subprocess

import pytest

from tests.fixtures.paths import HANRIA_EXECUTABLE
from tests.hanria.gate.gate_fixture import (
    TIMEOUT_SECONDS,
    TOOLS_DIRECTORY,
    StdioClient,
    build_initialize_params,
    get_outcome,
)


def run_gate(directory, *arguments):
    options = {"capture_output": True, "text": True, "timeout": 3 * TIMEOUT_SECONDS, "input": ""}
    return subprocess.run([HANRIA_EXECUTABLE, "gate", *arguments], cwd=directory, **options)


def test_init_escalates_1000_tools_and_prints_absolute_paths(gate_fixture):
    shutil.copy(TOOLS_DIRECTORY / "recorder.py", gate_fixture.directory)
    arguments = [
        "init",
        "--mandate",
        "shop.json",
        "--",
        gate_fixture.recorder_command[0],
        "recorder.py",
    ]
    arguments += [str(gate_fixture.record_path), "994"]
    settings = json.loads(run_gate(gate_fixture.directory, *arguments).stdout)["mcpServers"]["shop"]
    gate = StdioClient([settings["command"], *settings["args"]])
    gate_fixture.callback(gate.close)
    assert (
        len(gate.send_request("initialize", build_initialize_params())["result"]["instructions"])
        < 7000
    )
    assert len(gate.list_tools()) == 1002
    assert get_outcome(gate.call_tool("tool_993")) == "escalate"

    mandate = json.loads((mandate_path := gate_fixture.directory / "shop.json").read_text())
    mandate["clauses"][-1]["effect"] = "permit"
    mandate_path.write_text(json.dumps(mandate))
    assert get_outcome(gate.call_tool("tool_993")) == "permit"
    assert "exists already" in run_gate(gate_fixture.directory, *arguments).stderr
    assert json.loads(mandate_path.read_text()) == mandate


def test_default_init_draft_decides_with_and_without_server_name(gate_fixture):
    gate_fixture.mandate_path.unlink()
    output = run_gate(gate_fixture.directory, "init", "--", *gate_fixture.recorder_command).stdout
    assert "--server gate --" in " ".join(json.loads(output)["mcpServers"]["gate"]["args"])
    mandate = json.loads(gate_fixture.mandate_path.read_text())
    mandate["clauses"][0]["effect"] = "deny"
    gate_fixture.mandate_path.write_text(json.dumps(mandate))
    for options in (), ("--server", "gate"):
        assert get_outcome(gate_fixture.start_gate(*options).call_tool("echo")) == "deny"


def test_demo_shows_permit_deny_escalation_and_approval(tmp_path):
    process = run_gate(tmp_path, "demo", "--keep", "output")
    assert process.returncode == 0, process.stderr
    responses = [
        line.split()[:3] for line in process.stdout.splitlines() if line[3:8] in ("shop>", "gate>")
    ]
    assert [" ".join(line) for line in responses] == [
        "shop> Refunded 40.00",
        "shop> Refunded 45.00",
        "gate> HANRIA deny:",
        "gate> HANRIA escalate:",
        "shop> Refunded 30.00",
    ]
    assert (tmp_path / "output/decisions.jsonl").exists()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("-- cat", "--mandate and --log are required"),
        ("--mandate m --log l", "exactly one server"),
        ("--mandate m --log l cat", "Put `--` before"),
        ("--mandate m --log l -- no-such-program --json", "`no-such-program` is not an executable"),
        ("init -- true", "exited with code 0"),
        ("init --timeout 1 -- sleep 60", "did not respond to `initialize` in 1 seconds"),
    ],
)
def test_usage_error_names_cause(tmp_path, arguments, expected):
    process = run_gate(tmp_path, *arguments.split())
    assert (process.returncode, process.stdout, list(tmp_path.iterdir())) == (3, "", [])
    assert expected in process.stderr


def test_busy_port_error_names_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        process = run_gate(tmp_path, *f"--mandate m --log l --listen {port} -- cat".split())
    assert process.returncode == 3 and f"Cannot listen on port {port}" in process.stderr
