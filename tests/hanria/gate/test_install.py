"""`gate install` and `gate uninstall`."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from hanria.gate.setup.jsonc import Document
from hanria.skill.filesystem import lock_for_update
from tests.fixtures.paths import HANRIA_EXECUTABLE
from tests.hanria.gate.gate_fixture import (
    StdioClient,
    build_initialize_params,
    get_outcome,
    wait_until,
)
from tests.hanria.gate.test_cli import run_gate

COMMENTED_SETTINGS = """// Servers for this project
{
\t"inputs": [], /* "servers": {} */
\t"servers": {
\t\t"nötes": {"type": "stdio", "args": [ // The directory
\t\t\t"--", "https://example.com/*a*/", "x,]",
\t\t], "command": "notes", "env": {"LEVEL": "${input:level}"},},
\t\t"bare": {"command": "bare"}, // No arguments
\t\t"empty": {"command": "empty", "args": []},
\t\t"events": {"type": "sse", "url": "http://127.0.0.1:1/sse"},
\t},
\t"projects": {"/work": {"mcpServers": {"bare": {"command": "other"}}}},
\t"number": 1.10
}"""
# Runs `hanria`, and sends SIGKILL after argv[1] file operations, just before the next. It counts
# rename, link, remove, chmod, and the opening of settings.json or a temporary `.new` file.
KILL_SCRIPT = """
import os, sys
from hanria.cli.main import main
remaining_count, sys.argv = int(sys.argv[1]), sys.argv[2:]
def count_event(event, arguments):
    global remaining_count
    is_temporary = event == "open" and str(arguments[0]).endswith((".new", "settings.json"))
    if is_temporary or event in ("os.rename", "os.link", "os.remove", "os.chmod"):
        if (remaining_count := remaining_count - 1) < 0:
            os.kill(os.getpid(), 9)
sys.addaudithook(count_event)
sys.exit(main())
"""


def write_settings(gate_fixture, **servers):
    (path := gate_fixture.directory / "settings.json").write_text(
        json.dumps({"mcpServers": servers}, indent=2)
    )
    return path


def build_recorder_entry(gate_fixture, *arguments):
    program, *recorder_arguments = gate_fixture.recorder_command
    return {"command": program, "args": [*recorder_arguments, *arguments]}


def start_gate_from_entry(gate_fixture, entry):
    gate = StdioClient([entry["command"], *entry["args"]], entry.get("env"))
    gate_fixture.callback(gate.close)
    gate.send_request("initialize", build_initialize_params())
    return gate


def test_install_drafts_one_mandate_for_local_and_remote_servers(gate_fixture):
    remote_entry = {
        "type": "http",
        "url": gate_fixture.start_http_gate(),
        "headers": {"X-Key": "abc"},
    }
    path = write_settings(
        gate_fixture,
        shop=build_recorder_entry(gate_fixture) | {"env": {"LEVEL": "1"}},
        remote=remote_entry,
        broken={"command": "false"},
        missing={"url": remote_entry["url"] + "/missing"},
        variables=build_recorder_entry(gate_fixture, "${UNSET_TOOL_COUNT:-1}"),
    )
    original_bytes = path.read_bytes()
    process = run_gate(path.parent, "install", path, "--mandate", "all.json", "--log", "a/b")
    output = process.stdout
    assert process.returncode == 1
    assert "no clauses were drafted for broken" in output and "missing is NOT behind" in output
    mandate = json.loads((path.parent / "all.json").read_text())
    clauses = {clause["id"]: clause for clause in mandate["clauses"]}
    assert {"mcp__shop__echo", "mcp__variables__tool_0"} < clauses.keys()
    clauses["mcp__remote__echo"]["effect"] = "permit"
    (path.parent / "all.json").write_text(json.dumps(mandate))

    servers = json.loads(path.read_text())["mcpServers"]
    assert servers["shop"]["env"] == {"LEVEL": "1"} and "abc" not in servers["remote"]["args"]
    for name, expected in ("shop", "escalate"), ("remote", "permit"):
        assert (
            get_outcome(start_gate_from_entry(gate_fixture, servers[name]).call_tool("echo"))
            == expected
        )
    run_gate(path.parent, "uninstall", path)
    assert path.read_bytes() == original_bytes


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_install_and_uninstall_keep_comments_and_encoding(gate_fixture, encoding, newline):
    original_bytes = COMMENTED_SETTINGS.replace("\n", newline).encode(encoding)
    (target := gate_fixture.directory / "target.json").write_bytes(original_bytes)
    target.chmod(0o600)
    (path := target.with_name("settings.json")).symlink_to(target)
    assert run_gate(path.parent, "install", path).stdout.count("is now behind") == 4
    installed_bytes = target.read_bytes()
    server = Document(installed_bytes.decode(encoding)).root.value["servers"]["nötes"]
    expected = ["--server", "nötes", "--", "notes", "--", "https://example.com/*a*/", "x,]"]
    assert server["args"][-7:] == expected
    assert run_gate(path.parent, "install", path).stdout.count("already") == 4
    assert target.read_bytes() == installed_bytes
    run_gate(path.parent, "uninstall", path)
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (original_bytes, 0o600)


def test_uninstall_after_client_reformats_settings(gate_fixture):
    servers = {
        "a": {"command": "a", "args": ["1", "2"]},
        "b": {"url": gate_fixture.start_http_gate()},
    }
    path = write_settings(gate_fixture, **servers)
    assert run_gate(path.parent, "install", path).stdout.count("is now behind") == 2
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True))
    run_gate(path.parent, "uninstall", path)
    assert json.loads(path.read_text())["mcpServers"] == servers


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('// Comment\n{"mcpServers": {\n"a" 1}}', "line 3, column 5"),
        ('{"mcpServers": {"a": {"command": "a"}}}\n/* Unclosed', "line 2"),
        ('{"mcpServers": {"a": {"command": "a", "args": [,]}}}', "line 1"),
        ('{"mcpServers": {"a": {"command": "a"},\n"a": {}}}', "line 2"),
        ("[]", "has no server"),
        ('{"servers": {"a": {"command": "a", "args": "b"}}}', "not a list of strings"),
        ('{"servers": {"a": {"command": "a"},\n"a__b": {}}}', "line 2: rename this server"),
        ('{"servers": {"a": {"command": "false"}}}', "No server lists a tool"),
    ],
)
def test_invalid_settings_are_not_modified(tmp_path, text, expected):
    (path := tmp_path / "settings.json").write_text(text)
    process = run_gate(tmp_path, "install", path)
    assert process.returncode == 3 and expected in process.stderr
    assert (path.read_text(), list(tmp_path.iterdir())) == (text, [path])


@pytest.mark.parametrize("task", ["install", "uninstall"])
def test_kill_at_each_file_operation_leaves_old_or_new_settings(gate_fixture, task):
    path = write_settings(gate_fixture, shop=build_recorder_entry(gate_fixture))
    mandate_path, original_bytes = gate_fixture.mandate_path, path.read_bytes()
    run_gate(path.parent, "install", path)
    initial_bytes, final_bytes = (original_bytes, path.read_bytes())[
        :: 1 if task == "install" else -1
    ]
    for kill_index in count():
        path.write_bytes(initial_bytes)
        mandate_path.unlink(missing_ok=True)
        command = [
            sys.executable,
            "-c",
            KILL_SCRIPT,
            str(kill_index),
            HANRIA_EXECUTABLE,
            "gate",
            task,
            path,
        ]
        exit_code = subprocess.run(command, cwd=path.parent, capture_output=True).returncode
        assert path.read_bytes() in (initial_bytes, final_bytes)
        if task == "install" and (path.read_bytes() == final_bytes or mandate_path.exists()):
            assert len(json.loads(mandate_path.read_text())["clauses"]) == 6
        if exit_code != -signal.SIGKILL:
            break
    assert (exit_code, path.read_bytes()) == (0, final_bytes) and kill_index > 3


def test_concurrent_installs_wrap_once_and_keep_concurrent_edit(gate_fixture):
    entry = build_recorder_entry(gate_fixture)
    path = write_settings(gate_fixture, shop=entry)
    gate_fixture.mandate_path.unlink()
    with ThreadPoolExecutor() as pool:
        with lock_for_update(path):
            futures = [pool.submit(run_gate, path.parent, "install", path) for _ in range(3)]
            wait_until(lambda: len(gate_fixture.list_upstream_messages("tools/list")) == 6)
            write_settings(gate_fixture, shop=entry, added=entry)
        output = "".join(future.result().stdout for future in futures)
    assert (output.count("is now behind"), output.count("Wrote")) == (2, 1)
    servers = json.loads(path.read_text())["mcpServers"]
    assert [server["args"].count("gate") for server in servers.values()] == [1, 1]
