"""The official Python client, in both protocol modes, on each pair of transports."""

import asyncio
import sys

import mcp
import pytest
from mcp import types

from tests.hanria.gate.gate_fixture import TIMEOUT_SECONDS, TOOLS_DIRECTORY, start_listener

SERVER_COMMAND = [sys.executable, str(TOOLS_DIRECTORY / "sdk_server.py")]
TOKEN = "k3Vd8sPq1Lx7"
TOKEN_ENVIRONMENT = {"TOKEN": TOKEN, "AUTHORIZATION": f"Bearer {TOKEN}"}
REVISION_BY_MODE = {"auto": "2026-07-28", "legacy": "2025-11-25"}
FAST_CASES = [("auto", "http", "http"), ("legacy", "stdio", "http")]
CASES = [
    pytest.param(
        mode,
        client_transport,
        upstream_transport,
        marks=[]
        if (mode, client_transport, upstream_transport) in FAST_CASES
        else pytest.mark.full,
    )
    for mode in REVISION_BY_MODE
    for client_transport in ("stdio", "http")
    for upstream_transport in ("stdio", "http")
]


@pytest.fixture(scope="module")
def upstream_options():
    with start_listener([*SERVER_COMMAND, "http"], TOKEN_ENVIRONMENT) as url:
        yield ["--upstream", url, "--header-from-env", "Authorization=AUTHORIZATION"]


@pytest.mark.parametrize(("mode", "client_transport", "upstream_transport"), CASES)
def test_python_client_works_through_gate(
    gate_fixture, upstream_options, mode, client_transport, upstream_transport
):
    options = ["--elicit", *(upstream_options if upstream_transport == "http" else [])]
    if client_transport == "http":
        target = gate_fixture.start_http_gate(
            *options, server=SERVER_COMMAND, env=TOKEN_ENVIRONMENT
        )
    else:
        program, *arguments = gate_fixture.build_command(*options, server=SERVER_COMMAND)
        target = mcp.StdioServerParameters(command=program, args=arguments, env=TOKEN_ENVIRONMENT)
    asyncio.run(
        asyncio.wait_for(
            exercise_client(gate_fixture, target, mode, upstream_transport), 2 * TIMEOUT_SECONDS
        )
    )


async def exercise_client(gate_fixture, target, mode, upstream_transport):
    list_changed, progress_values = asyncio.Event(), []

    async def accept_elicitation(context, params):
        is_gate_elicitation = "approve" in params.requested_schema["properties"]
        content = (
            {"approve": True}
            if is_gate_elicitation
            else {"username": "ada", "email": "a@example.org"}
        )
        return types.ElicitResult(action="accept", content=content)

    async def handle_message(message):
        if isinstance(message, types.ToolListChangedNotification):
            list_changed.set()

    async def record_progress(progress_value, total, message):
        progress_values.append(progress_value)

    async with mcp.Client(
        target, mode=mode, elicitation_callback=accept_elicitation, message_handler=handle_message
    ) as client:

        async def call_tool(tool, **arguments):
            return (await client.call_tool(tool, arguments)).content[0].text

        async def list_tool_names():
            return {tool.name for tool in (await client.list_tools()).tools}

        assert client.protocol_version == REVISION_BY_MODE[mode]
        assert "Try the gate." in client.instructions
        assert {"echo", "erase", "hanria_mandate"} - await list_tool_names() == {"erase"}
        assert await call_tool("echo", message="héllo") == "héllo"
        assert (await call_tool("erase")).startswith("HANRIA deny")
        assert await call_tool("publish", text="news") == "published news"
        assert "Try the gate." in await call_tool("hanria_mandate")
        await client.call_tool("test_tool_with_progress", {}, progress_callback=record_progress)
        assert progress_values == [0, 50, 100]
        assert "static text" in (await client.read_resource("test://static-text")).contents[0].text
        assert (await client.get_prompt("test_simple_prompt")).messages
        if upstream_transport == "http":
            assert await call_tool("leak") == "Your token is [hidden]."
        if mode == "legacy":
            assert "ada" in await call_tool("test_elicitation", message="Who are you?")
            gate_fixture.mandate_path.unlink()
            await list_changed.wait()
        else:
            async with client.listen(tools_list_changed=True) as changes:
                gate_fixture.mandate_path.unlink()
                await anext(changes)
        assert await list_tool_names() == {"hanria_mandate", "hanria_approvals"}
