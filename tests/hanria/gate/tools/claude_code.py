"""Run Claude Code once, with every tool of one MCP server allowed: claude_code.py COMMAND..."""

import asyncio
import sys

import claude_agent_sdk as sdk


async def main():
    server = {"command": sys.argv[1], "args": sys.argv[2:]}
    options = sdk.ClaudeAgentOptions(
        mcp_servers={"shop": server}, allowed_tools=["mcp__shop"], setting_sources=[]
    )
    async with sdk.ClaudeSDKClient(options) as client:
        while (await client.get_mcp_status())["mcpServers"][0]["status"] == "pending":
            await asyncio.sleep(0.1)
        await client.query("Go ahead.")
        async for _ in client.receive_response():
            pass


asyncio.run(main())
