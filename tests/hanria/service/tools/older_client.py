"""Usage: older_client.py URL ARGUMENTS. Runs on the 1.x MCP SDK."""

import asyncio
import json
import sys

from mcp import ClientSession
from mcp.client.streamable_http import streamablehttp_client


async def main(url, arguments):
    async with (
        streamablehttp_client(url) as (read_stream, write_stream, _),
        ClientSession(read_stream, write_stream) as client,
    ):
        protocol_version = (await client.initialize()).protocolVersion
        result = await client.call_tool("check_action", json.loads(arguments))
        first_resource = (await client.list_resources()).resources[0]
        template = (await client.read_resource(first_resource.uri)).contents[0].text
    print(json.dumps([protocol_version, result.structuredContent, json.loads(template)]))


asyncio.run(main(*sys.argv[1:]))
