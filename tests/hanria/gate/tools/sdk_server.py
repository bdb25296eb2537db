"""An MCP server on the official SDK, with the tools that the conformance suite calls.

With the argument `http`, the server listens on loopback and prints its URL. If $TOKEN is set,
requests must send that value as a bearer token.
"""

import asyncio
import os
import socket
import sys
from typing import Annotated

import uvicorn
from mcp import types
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel, Field
from starlette.responses import PlainTextResponse

server = MCPServer("sdk-server", log_level="CRITICAL")


class User(BaseModel):
    username: str
    email: str


@server.tool()
def echo(message: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Message"})]) -> str:
    """Over HTTP, its argument has to be in a header too."""
    return message


@server.tool()
def erase() -> str:
    """Tests deny this one."""
    return "erased"


@server.tool()
def publish(text: str) -> str:
    """Tests escalate this one."""
    return f"published {text}"


@server.tool()
def leak() -> str:
    """Return the server's credential."""
    return f"Your token is {os.environ['TOKEN']}."


@server.tool()
def test_simple_text() -> str:
    """Text."""
    return "This is a simple text response for testing."


@server.tool()
def test_error_handling() -> str:
    """An error."""
    raise ValueError("This tool intentionally returns an error for testing")


@server.tool()
async def test_tool_with_progress(ctx: Context) -> str:
    """Progress."""
    for progress in (0, 50, 100):
        await ctx.report_progress(progress, 100)
        await asyncio.sleep(0.05)
    return "Done."


@server.tool()
async def test_tool_with_logging(ctx: Context) -> str:
    """Log messages."""
    for message in ("Tool execution started", "Tool processing data", "Tool execution completed"):
        await ctx.info(message)
        await asyncio.sleep(0.05)
    return "Done."


@server.tool()
async def test_elicitation(message: str, ctx: Context) -> str:
    """A question."""
    return f"User response: {await ctx.elicit(message, User)}"


@server.tool()
async def test_sampling(prompt: str, ctx: Context) -> str:
    """A request for the model."""
    message = types.SamplingMessage(role="user", content=types.TextContent(text=prompt))
    result = await ctx.session.create_message(
        [message], max_tokens=100, related_request_id=ctx.request_id
    )
    return f"LLM response: {result.content.text}"


@server.resource("test://static-text", description="Text.")
def read_static_text() -> str:
    return "This is the content of the static text resource."


@server.resource("test://template/{id}/data", description="A template.")
def read_template(id: str) -> str:
    return f'{{"id": "{id}"}}'


@server.prompt(description="A prompt.")
def test_simple_prompt() -> str:
    return "This is a simple prompt for testing."


def serve_http():
    mcp_app = server.streamable_http_app()
    expected_header = os.environ.get("TOKEN") and f"Bearer {os.environ['TOKEN']}".encode()

    async def app(scope, receive, send):
        actual_header = dict(scope.get("headers", ())).get(b"authorization")
        is_unauthorized = (
            expected_header and scope["type"] == "http" and actual_header != expected_header
        )
        await (PlainTextResponse(f"Not {actual_header}", 401) if is_unauthorized else mcp_app)(
            scope, receive, send
        )

    listener = socket.create_server(("127.0.0.1", 0))
    print(f"Listening at http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr)
    config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    serve_http() if sys.argv[1:] == ["http"] else server.run()
