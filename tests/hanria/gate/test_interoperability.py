"""Interoperability with third-party servers and clients, the conformance suite and Claude Code."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mcp
import pytest

from hanria.gate.demo import scenario
from hanria.refund_template import build_refund_mandate
from tests.examples.scripted_model import ScriptedModel, build_isolated_environment
from tests.fixtures.external_tools import (
    create_virtual_environment,
    find_tool,
    install_npm_packages,
)
from tests.fixtures.loopback_server import serve_http
from tests.fixtures.paths import HANRIA_EXECUTABLE, REPOSITORY_ROOT
from tests.hanria.gate.gate_fixture import TOOLS_DIRECTORY, build_clause, start_listener, wait_until

pytestmark = pytest.mark.full
DISABLE_TOOL_SEARCH = {"ENABLE_TOOL_SEARCH": "false"}
SDK_SERVER_COMMAND = [sys.executable, str(TOOLS_DIRECTORY / "sdk_server.py")]


@pytest.fixture(scope="module")
def npm_directory():
    directory = install_npm_packages(TOOLS_DIRECTORY / "package.json")
    shutil.copy(TOOLS_DIRECTORY / "client.mjs", directory)
    return directory


def build_node_command(npm_directory, name, *options):
    return [find_tool("node"), *options, str(npm_directory / "node_modules/.bin" / name)]


def run_command(command, **options):
    process = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def set_up_filesystem_server(gate_fixture, npm_directory):
    """Return a server command and its test cases: (tool, arguments, expected text)."""
    (secrets_directory := gate_fixture.directory / "secrets").mkdir()
    (secrets_directory / "plan.txt").write_text("Launch on Tuesday.")
    (gate_fixture.directory / "plan.txt").symlink_to("secrets/plan.txt")
    gate_fixture.write_mandate(
        tools={
            "read_text_file": [{"kind": "file", "verb": "read", "target": "{path}"}],
            "read_multiple_files": [{"kind": "file", "verb": "read", "target": "{paths}"}],
            "write_file": [{"kind": "file", "verb": "write", "target": "{path}"}],
        }
    )
    notes_path, plan_path = (
        str(gate_fixture.directory / "notes.txt"),
        str(gate_fixture.directory / "plan.txt"),
    )
    return [
        *build_node_command(npm_directory, "mcp-server-filesystem"),
        str(gate_fixture.directory),
    ], [
        ("write_file", {"path": notes_path, "content": "Buy milk."}, "Successfully wrote"),
        ("read_text_file", {"path": notes_path}, "Buy milk."),
        ("read_multiple_files", {"paths": [notes_path, plan_path]}, "HANRIA deny"),
        ("write_file", {"path": str(gate_fixture.mandate_path), "content": "{}"}, "HANRIA deny"),
    ]


def set_up_git_server(gate_fixture, npm_directory):
    run_command(
        [find_tool("git"), "init", "-q", "-b", "trunk", gate_fixture.directory / "repository"]
    )
    gate_fixture.write_mandate(
        clauses=[build_clause("look", "permit", "process", "tools/git_status/")]
    )
    repository_arguments = {"repo_path": str(gate_fixture.directory / "repository")}
    return [
        str(create_virtual_environment(TOOLS_DIRECTORY / "git-server.txt") / "bin/python"),
        "-m",
        "mcp_server_git",
    ], [
        ("git_status", repository_arguments, "On branch trunk"),
        ("git_commit", repository_arguments | {"message": "No"}, "HANRIA deny"),
    ]


def set_up_everything_server(gate_fixture, npm_directory):
    constraint = {"parameters": {"a": {"max": 10}}}
    gate_fixture.write_mandate(
        clauses=[build_clause("sums", "permit", "process", "tools/get-sum/", match=constraint)]
    )
    return [*build_node_command(npm_directory, "mcp-server-everything"), "stdio"], [
        ("get-sum", {"a": 2, "b": 3}, "is 5"),
        ("get-sum", {"a": 11, "b": 3}, "HANRIA deny"),
    ]


def set_up_sdk_server(gate_fixture, npm_directory):
    return SDK_SERVER_COMMAND, [
        ("echo", {"message": "héllo"}, "héllo"),
        ("erase", {}, "HANRIA deny"),
        ("publish", {"text": "news"}, "published news"),
    ]


def run_typescript_client(npm_directory, mode, target, calls):
    arguments = [mode, json.dumps(target), json.dumps(calls)]
    return json.loads(run_command([find_tool("node"), npm_directory / "client.mjs", *arguments]))


def run_python_client(npm_directory, mode, target, calls):
    async def accept_elicitation(context, params):
        return mcp.types.ElicitResult(action="accept", content={"approve": True})

    async def call_tools(server):
        async with mcp.Client(server, mode=mode, elicitation_callback=accept_elicitation) as client:
            tool_names = [tool.name for tool in (await client.list_tools()).tools]
            messages = [(await client.call_tool(*call)).content[0].text for call in calls]
            return client.protocol_version, tool_names, messages

    if isinstance(target, list):
        target = mcp.StdioServerParameters(command=target[0], args=target[1:])
    return asyncio.run(call_tools(target))


@pytest.mark.parametrize("client_transport", ["stdio", "http"])
@pytest.mark.parametrize(
    "set_up_server",
    [set_up_filesystem_server, set_up_git_server, set_up_everything_server, set_up_sdk_server],
)
def test_official_clients_reach_third_party_server(
    gate_fixture, npm_directory, set_up_server, client_transport
):
    server_command, cases = set_up_server(gate_fixture, npm_directory)
    target = (
        gate_fixture.start_http_gate if client_transport == "http" else gate_fixture.build_command
    )("--elicit", server=server_command)
    for run_client in (run_python_client, run_typescript_client):
        for mode in ("legacy", "auto"):
            revision, tool_names, messages = run_client(
                npm_directory, mode, target, [call[:2] for call in cases]
            )
            # With servers other than the SDK server, clients fall back to revision 2025-11-25.
            is_stateless = mode == "auto" and set_up_server is set_up_sdk_server
            assert revision == ("2026-07-28" if is_stateless else "2025-11-25")
            assert {cases[0][0], "hanria_mandate"} <= set(tool_names)
            for (_, _, expected), text in zip(cases, messages, strict=True):
                assert expected in text


@pytest.mark.parametrize("name", ["everything", "sdk"])
def test_gate_preserves_passing_conformance_scenarios(gate_fixture, npm_directory, name):
    def list_passing_scenarios(url):
        command = [*build_node_command(npm_directory, "conformance"), "server", "--url", url]
        options = {
            "capture_output": True,
            "text": True,
            "timeout": 600,
            "cwd": gate_fixture.directory,
        }
        return set(re.findall(r"✓ ([\w-]+):", subprocess.run(command, **options).stdout))

    stdio_command, http_command = SDK_SERVER_COMMAND, [*SDK_SERVER_COMMAND, "http"]
    if name == "everything":
        stdio_command = [*build_node_command(npm_directory, "mcp-server-everything"), "stdio"]
        preload = ["--require", str(TOOLS_DIRECTORY / "on_loopback.cjs")]
        http_command = [
            *build_node_command(npm_directory, "mcp-server-everything", *preload),
            "streamableHttp",
        ]
    gate_fixture.write_mandate(
        clauses=[build_clause(kind, "permit", kind) for kind in ("process", "file")]
    )
    with start_listener(http_command) as url:
        baseline = list_passing_scenarios(url)
        print(f"{len(baseline)} pass without the gate: {sorted(baseline)}")
        assert len(baseline) >= 10, "The conformance suite requires Node.js on PATH."
        assert (
            baseline - list_passing_scenarios(gate_fixture.start_http_gate("--upstream", url))
            == set()
        )
    assert (
        baseline - list_passing_scenarios(gate_fixture.start_http_gate(server=stdio_command))
        == set()
    )


def test_claude_code_handles_permit_deny_and_approval(gate_fixture):
    venv = create_virtual_environment(
        REPOSITORY_ROOT / "content/examples/frameworks/requirements-claude.txt"
    )
    gate_fixture.mandate_path.write_text(json.dumps(build_refund_mandate()))

    def run_refunds(*refunds):
        order = {"order_id": "1001", "currency": "EUR", "customer": "c-17"}
        model = ScriptedModel(*(("refund", order | refund) for refund in refunds))
        with serve_http(model) as url:
            run_command(
                [
                    venv / "bin/python",
                    TOOLS_DIRECTORY / "claude_code.py",
                    # Each run has a different environment, so the approval needs `--server`.
                    *gate_fixture.build_command("--server", "shop", server=scenario.SHOP_COMMAND),
                ],
                cwd=gate_fixture.directory,
                env=build_isolated_environment(url, gate_fixture.directory / "home")
                | DISABLE_TOOL_SEARCH,
            )
        return model.tool_results

    small_result, negative_result, large_result = run_refunds(
        {"amount": "10"}, {"amount": "-10"}, {"amount": "80"}
    )
    assert "Refunded 10.00" in small_result and "HANRIA deny" in negative_result
    (request,) = gate_fixture.guard.pending()
    assert request["id"] in large_result
    gate_fixture.guard.answer(request["id"], True, by="operator")
    assert "Refunded 80.00" in run_refunds({"amount": "80"})[0]


def test_claude_code_completes_held_call_through_installed_gate(gate_fixture, npm_directory):
    venv = create_virtual_environment(
        REPOSITORY_ROOT / "content/examples/frameworks/requirements-claude.txt"
    )
    program, *arguments = build_node_command(npm_directory, "mcp-server-everything")
    settings_path = gate_fixture.directory / ".mcp.json"
    servers = {"shop": {"command": program, "args": [*arguments, "stdio"]}}
    settings_path.write_text(json.dumps({"mcpServers": servers}))
    gate_fixture.mandate_path.unlink()
    options = ["--log", gate_fixture.log_path, "--wait", "50"]
    run_command(
        [HANRIA_EXECUTABLE, "gate", "install", settings_path, *options], cwd=gate_fixture.directory
    )
    entry = json.loads(settings_path.read_text())["mcpServers"]["shop"]
    model = ScriptedModel(("get-sum", {"a": 2, "b": 3}))
    with serve_http(model) as url, ThreadPoolExecutor() as pool:
        client_future = pool.submit(
            run_command,
            [
                venv / "bin/python",
                TOOLS_DIRECTORY / "claude_code.py",
                entry["command"],
                *entry["args"],
            ],
            cwd=gate_fixture.directory,
            env=build_isolated_environment(url, gate_fixture.directory / "home")
            | DISABLE_TOOL_SEARCH,
        )
        wait_until(gate_fixture.guard.pending)
        (request,) = gate_fixture.guard.pending()
        assert request["clause"] == "mcp__shop__get-sum"
        gate_fixture.guard.answer(request["id"], True, by="operator")
        client_future.result()
    assert "is 5" in model.tool_results[0]
