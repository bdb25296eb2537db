"""`hanria gate demo`: a scripted agent calls the mock shop through the real gate."""

import shlex
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path

from hanria.gate.client import Client, open_client
from hanria.gate.demo import refunds
from hanria.gate.jsonrpc import Frame, get_nested_object
from hanria.gate.transports.stdio_upstream import StdioUpstream
from hanria.refund_template import build_refund_mandate
from hanria.skill import filesystem
from hanria.skill.policy.templates import format_mandate_json
from hanria.skill.terminal import print_lines

SHOP_COMMAND = [sys.executable, "-P", "-m", refunds.__name__]
_HANRIA_COMMAND = [sys.executable, "-P", "-m", "hanria.cli.main"]


async def run_demo(directory: Path) -> None:
    """Run and print the demo. It creates `mandate.json` and `decisions.jsonl` in `directory`."""
    filesystem.create_file(
        str(directory / "mandate.json"), f"{format_mandate_json(build_refund_mandate())}\n".encode()
    )
    file_options = [
        "--mandate",
        str(directory / "mandate.json"),
        "--log",
        str(directory / "decisions.jsonl"),
    ]
    connect = partial(
        StdioUpstream.start, [*_HANRIA_COMMAND, "gate", *file_options, "--", *SHOP_COMMAND]
    )

    _print_heading("1. The operator's mandate stands in front of a pretend shop's MCP server.")
    _run_operator_command(directory, "brief", "mandate.json")
    async with open_client(connect, "demo-agent", timeout=60) as agent:
        _print_heading(f"2. The shop has {', '.join(refunds.TOOLS)}. The agent sees:")
        _print_indented(", ".join(tool["name"] for tool in await agent.list_tools()))

        _print_heading("3. Refunds within the bounds reach the shop.")
        await _request_refund(agent, "1001", "40.00")
        await _request_refund(agent, "1002", "45.00")

        _print_heading("4. A call outside the mandate doesn't.")
        await _call_tool(agent, "delete_customer", {"customer": "c-17"})

        _print_heading("5. A third refund would pass the day's budget, so it waits for a person.")
        approval_id = (await _request_refund(agent, "1003", "30.00"))["approval"]

        _print_heading("6. The operator approves it.")
        decide_options = [
            "--log",
            "decisions.jsonl",
            "--mandate",
            "mandate.json",
            "--by",
            "operator",
        ]
        _run_operator_command(
            directory, "approvals", "decide", approval_id, *decide_options, "--decision", "approve"
        )

        _print_heading("7. The same call now goes through, once.")
        await _request_refund(agent, "1003", "30.00")
    _print_heading("8. Each step is in the log.")
    _run_operator_command(directory, "log", "verify", "decisions.jsonl")


async def _request_refund(agent: Client, order_id: str, amount: str) -> Frame:
    arguments = {"order_id": order_id, "amount": amount, "currency": "EUR", "customer": "c-17"}
    return await _call_tool(agent, "refund", arguments)


async def _call_tool(agent: Client, tool: str, arguments: Frame) -> Frame:
    """Call `tool` and print the result. Return the gate's decision, which is empty for a permit."""
    _print_indented(
        f"agent> {tool} {' '.join(f'{name}={value}' for name, value in arguments.items())}"
    )
    result = await agent.send_request("tools/call", {"name": tool, "arguments": arguments})
    decision = get_nested_object(result, "_meta", "ai.hanria/decision")
    _print_indented(f"{'gate' if decision else 'shop'}> {result['content'][0]['text']}")
    return decision


def _run_operator_command(directory: Path, *arguments: str) -> None:
    print_lines([f"   $ hanria {shlex.join(arguments)}"])
    process = subprocess.run(
        [*_HANRIA_COMMAND, *arguments], cwd=directory, capture_output=True, text=True
    )
    print_lines(f"   {line}".rstrip() for line in (process.stdout + process.stderr).splitlines())
    process.check_returncode()


def _print_heading(text: str) -> None:
    print_lines([text] if text.startswith("1.") else ["", text])


def _print_indented(text: str) -> None:
    print_lines(
        textwrap.wrap(
            text, 88, initial_indent="   ", subsequent_indent=" " * 9, break_on_hyphens=False
        )
    )
