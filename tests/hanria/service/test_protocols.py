"""MCP and A2A protocol behaviour other than the check's outcome."""

import asyncio
import json
import subprocess

import jsonschema_rs
import mcp
import pytest
from mcp.shared.exceptions import MCPError

from hanria.skill import validate_mandate
from hanria.skill.constants import __version__
from tests.fixtures.paths import HANRIA_EXECUTABLE
from tests.hanria.service import clients
from tests.hanria.service.clients import (
    ACTION,
    INITIALIZE,
    MANDATE,
    encode_documents,
    encode_raw_parameters,
    http_client,
)
from tests.hanria.service.service_fixture import build_isolated_environment

TEMPLATE_NAMES = "payments-ceiling file-sandbox outbound-email deploy-gate read-only-research"


async def assert_mcp_capabilities(client):
    assert (client.server_info.name, client.server_info.version) == ("hanria-check", __version__)
    check_tool, validate_tool = (await client.list_tools()).tools
    assert (check_tool.name, validate_tool.name) == ("check_action", "validate_mandate")
    (example,) = check_tool.input_schema["examples"]
    jsonschema_rs.validate(check_tool.input_schema, example)
    assert not jsonschema_rs.is_valid(check_tool.input_schema, example | {"action": {}})
    outcome = (await client.call_tool("check_action", example)).structured_content
    assert outcome["outcome"] == outcome["receipt"]["outcome"] == "permit"
    missing_action_result = await client.call_tool("check_action", {"mandate": MANDATE})
    assert (
        missing_action_result.is_error
        and missing_action_result.structured_content["outcome"] == "error"
    )

    uris = [resource.uri for resource in (await client.list_resources()).resources]
    assert sorted(uris) == sorted(f"hanria://mandates/{name}" for name in TEMPLATE_NAMES.split())
    for uri in uris:
        template = json.loads((await client.read_resource(uri)).contents[0].text)
        assert template["default"] == "escalate" and validate_mandate(template)["valid"]

    prompt = await client.get_prompt("write_mandate", {"task": "water the ferns"})
    prompt_text = prompt.messages[0].content.text
    assert all(part in prompt_text for part in ["water the ferns", "validate_mandate", *uris])
    for client_method in (client.call_tool, client.read_resource, client.get_prompt):
        with pytest.raises(MCPError, match="No such"):
            await client_method("hanria://mandates/../facts")


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_mcp_tools_resources_and_prompt(service, tmp_path, transport):
    stdio_parameters = mcp.StdioServerParameters(
        command=HANRIA_EXECUTABLE,
        args=["serve", "--stdio"],
        env=build_isolated_environment(tmp_path),
    )

    async def run_client():
        async with mcp.Client(
            stdio_parameters if transport == "stdio" else service + "/mcp"
        ) as client:
            await assert_mcp_capabilities(client)

    asyncio.run(run_client())


def test_stdio_rejects_invalid_lines_and_continues(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [HANRIA_EXECUTABLE, "serve", "--stdio"]
    with subprocess.Popen(command, env=build_isolated_environment(tmp_path), **pipes) as server:

        def send_line(line):
            server.stdin.write(line + b"\r\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline())

        assert (
            send_line(json.dumps(INITIALIZE).encode())["result"]["protocolVersion"] == "2025-06-18"
        )
        for raw_parameters, message in {
            b'{"a":1,"a":2}': "key",
            b'{"a":NaN}': "NaN",
            b"[" * 9999 + b"]" * 9999: "deep",
            b'"%b"' % (b"a" * 5_000_000): "too large",
        }.items():
            response = send_line(clients.wrap_request("mcp", encode_raw_parameters(raw_parameters)))
            assert response["id"] == 7 and message in response["error"]["message"]
        action = clients.build_action(parameters={"n": [1, 1.0, 2**70], "s": "é\u2028"})
        outcome = clients.unwrap_response(
            send_line(clients.wrap_request("mcp", encode_documents(action=action)))
        )
        assert outcome["action_digest"] == clients.compute_action_digest(action)
        server.terminate()
        assert server.wait(30) == 0
        assert server.stdout.read() == b""
        metrics = json.loads(server.stderr.readlines()[-1])
    assert metrics["answers"] == {"stdio": {"check_action": {"permit": {"real": 1}}}}


def test_stdio_drains_pending_requests_at_eof(tmp_path):
    large_request = encode_raw_parameters(
        json.dumps({"rows": [{"key": index} for index in range(50_000)]}).encode()
    )
    lines = [json.dumps(INITIALIZE), clients.wrap_request("mcp", large_request).decode()]
    result = clients.run_hanria(tmp_path, "serve", "--stdio", input="\n".join(lines))
    assert clients.unwrap_response(json.loads(result.stdout.splitlines()[1]))["outcome"] == "permit"
    assert result.returncode == 0


def build_a2a_request(method="SendMessage", **message_overrides):
    data = {"data": {"mandate": MANDATE, "action": ACTION}}
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [data]} | message_overrides
    return {"jsonrpc": "2.0", "id": "r", "method": method, "params": {"message": message}}


@pytest.mark.parametrize(
    ("request_", "version", "code"),
    [
        (build_a2a_request(), "", -32009),
        (build_a2a_request(), "2.0", -32009),
        (build_a2a_request("message/send"), "", -32009),
        (build_a2a_request("GetTask"), "9.0", -32009),
        (build_a2a_request("message/send"), "1.0", -32601),
        (build_a2a_request("GetTask"), "1.0", -32001),
        (build_a2a_request("SendStreamingMessage"), "1.0", -32004),
        (build_a2a_request(taskId="t"), "1.0", -32001),
        (build_a2a_request(role="ROLE_AGENT"), "1.0", -32602),
        (build_a2a_request(contextId=5), "1.0", -32602),
        (build_a2a_request(parts=[]), "1.0", -32602),
        (build_a2a_request(parts=[{"data": {"mandate": {}}}] * 2), "1.0", -32602),
        (build_a2a_request(parts=[{"data": {"mandate": {}}}, {"text": "{}"}]), "1.0", -32602),
        (build_a2a_request(parts=[{"url": "file:///a"}]), "1.0", -32005),
        (build_a2a_request() | {"jsonrpc": "1.0"}, "1.0", -32600),
    ],
)
def test_invalid_a2a_request_returns_error_code(service, request_, version, code):
    response = http_client.post(
        service + "/v1/a2a", json=request_, headers={"a2a-version": version}
    )
    assert response.status_code == 200
    assert (response.json()["id"], response.json()["error"]["code"]) == ("r", code)


def test_a2a_preserves_context_id_and_ignores_prose_part(service):
    request = build_a2a_request(contextId="c")
    request["params"]["message"]["parts"].insert(0, {"text": "Please check this."})
    message = http_client.post(service + "/v1/a2a", json=request).json()["result"]["message"]
    assert message["contextId"] == "c" and message["parts"][1]["text"].startswith("permit: ")


def test_a2a_lists_no_tasks(service):
    page = http_client.post(service + "/v1/a2a", json=build_a2a_request("ListTasks")).json()[
        "result"
    ]
    assert (page["tasks"], page["nextPageToken"], page["totalSize"]) == ([], "", 0)


def test_unparseable_id_is_omitted_by_mcp_and_null_in_a2a(service, tmp_path):
    lines = ["{", json.dumps([INITIALIZE]), json.dumps(INITIALIZE | {"id": None}), "{}"]
    stdio_lines = clients.run_hanria(
        tmp_path, "serve", "--stdio", input="\n".join(lines)
    ).stdout.splitlines()
    responses = [http_client.post(service + "/v1/mcp", content=line).json() for line in lines]
    assert responses == [json.loads(line) for line in stdio_lines]
    assert [response["error"]["code"] for response in responses] == [-32700, -32600, -32600, -32600]
    assert not any("id" in response for response in responses) and "Batches" in stdio_lines[1]
    assert http_client.post(service + "/v1/a2a", content="{").json()["id"] is None
