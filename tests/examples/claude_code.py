"""Run Claude Code once, and print the reason for each permission prompt as a JSON list.

Usage, in the SDK's virtual environment: claude_code.py SETTINGS yes|no [PRE-APPROVED TOOL...]
"""

import asyncio
import json
import sys

import claude_agent_sdk as sdk

settings, prompt_reply, *pre_approved_tools = sys.argv[1:]
prompt_reasons = []


async def record_permission_request(tool, arguments, context):
    prompt_reasons.append(context.decision_reason or "")
    if prompt_reply == "yes":
        return sdk.PermissionResultAllow()
    return sdk.PermissionResultDeny(message="The person said no.")


async def main():
    options = sdk.ClaudeAgentOptions(
        settings=settings,
        setting_sources=[],
        allowed_tools=pre_approved_tools,
        can_use_tool=record_permission_request,
        permission_mode="default",
    )
    async with sdk.ClaudeSDKClient(options) as client:
        await client.query("Go ahead.")
        async for _ in client.receive_response():
            pass


asyncio.run(main())
print(json.dumps(prompt_reasons))
