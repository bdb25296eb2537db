"""`hanria gate`: its options, the proxy and the demo. `gate_setup.py` has the other tasks."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
lazy import asyncio
lazy from tempfile import TemporaryDirectory

from hanria.cli import gate_setup
from hanria.cli.argument_types import create_integer_parser
from hanria.skill.cli.signatures import add_signer_options
from hanria.skill.errors import UsageError
lazy from hanria.gate.context import GateContext
lazy from hanria.gate.demo import scenario
lazy from hanria.gate.server import create_connector, serve_gate
lazy from hanria.gate.server_identity import identify_server
lazy from hanria.gate.upstream_connection import print_warning
lazy from hanria.skill.guard.guard import Guard
lazy from hanria.skill.guard.notification import resolve_notify_command

_USAGE = """\
hanria gate --mandate FILE --log FILE [OPTIONS] -- COMMAND...
       hanria gate --mandate FILE --log FILE [OPTIONS] --upstream URL
       hanria gate init [OPTIONS] (-- COMMAND... | --upstream URL)
       hanria gate install SETTINGS [OPTIONS]
       hanria gate uninstall SETTINGS
       hanria gate demo [--keep DIRECTORY]"""
_DEFAULT_TIMEOUT_SECONDS = 300


def add_commands(subparsers: Any, server_command: Sequence[str] = ()) -> None:
    """Add the `gate` subcommand. `server_command` followed `--`, so argparse must not parse it."""
    parser = subparsers.add_parser(
        "gate", usage=_USAGE, help="put a mandate in front of an MCP server", allow_abbrev=False
    )
    parser.description = (
        "Stand in front of an MCP server, and pass on only the calls that the mandate permits. "
        "`init` drafts a mandate from the server's tools and prints the client's settings. "
        "`install` puts the gate in front of each server in a client's JSON settings. "
        "`demo` runs a scripted example against a mock shop."
    )
    parser.set_defaults(run=_run_gate, command=list(server_command))
    add_option = parser.add_argument
    add_option("task", nargs="*", help=argparse.SUPPRESS)
    add_option("--mandate", metavar="FILE", help="for init and install, default mandate.json")
    add_option("--log", metavar="FILE", help="for init and install, default decisions.jsonl")
    add_signer_options(parser)
    add_option(
        "--listen",
        type=create_integer_parser(0, 65535),
        metavar="PORT",
        help="serve HTTP on 127.0.0.1",
    )
    add_option(
        "--upstream", metavar="URL", help="a server on Streamable HTTP, in place of a command"
    )
    help_text = "send the upstream this header, with the value of this environment variable"
    add_option(
        "--header-from-env", action="append", default=[], metavar="NAME=VARIABLE", help=help_text
    )
    help_text = "the server's name in requests, and in the mandate's tool names: mcp__NAME__TOOL"
    add_option("--server", metavar="NAME", help=help_text)
    help_text = "run this with each new approval request as JSON on its input"
    add_option("--notify", metavar="COMMAND", help=help_text)
    help_text = "hold an escalated call for up to this long, until it is decided"
    add_option("--wait", type=create_integer_parser(0, 86_400), metavar="SECONDS", help=help_text)
    add_option(
        "--elicit", action="store_true", help="ask the person at the client about escalations"
    )
    add_option(
        "--agent", metavar="NAME", help="the agent's name in the log; default the client's own"
    )
    help_text = (
        f"fail a request after this long without progress; default {_DEFAULT_TIMEOUT_SECONDS}"
    )
    add_option("--timeout", type=create_integer_parser(1, 10**6), metavar="SECONDS", help=help_text)
    add_option(
        "--keep", type=Path, metavar="DIRECTORY", help="for demo, keep its mandate and log here"
    )


def _run_gate(args: argparse.Namespace) -> int:
    if os.name != "posix":
        raise UsageError("The gate runs on Linux and macOS. On Windows, run it under WSL")
    try:
        match args.task:
            case []:
                _run_proxy(args)
            case ["init"]:
                gate_setup.run_init(args)
            case ["install", settings_path]:
                return gate_setup.run_install(args, settings_path)
            case ["uninstall", settings_path]:
                gate_setup.run_uninstall(settings_path)
            case ["install" | "uninstall" as task, *_]:
                raise UsageError(f"`{task}` requires the path of one settings file")
            case ["demo"]:
                _run_demo(args)
            case _:
                raise UsageError("Put `--` before the server's command. See `hanria gate --help`")
    except ModuleNotFoundError as error:
        raise UsageError(
            f"This needs the `gate` extra (`{error.name}` is missing). "
            'In a copy of the project, run: pip install ".[gate]"'
        ) from None
    return 0


def _run_proxy(args: argparse.Namespace) -> None:
    if not args.mandate or not args.log:
        raise UsageError("--mandate and --log are required. `hanria gate init` drafts a mandate")
    guard = Guard(args.mandate, args.log, args.signers, args.owner)
    connect = create_connector(args.command, args.upstream, args.header_from_env)
    server = identify_server(args.server, args.command, args.upstream)
    if args.notify is not None:
        try:
            args.notify = resolve_notify_command(args.notify)
        except UsageError as error:  # Not fatal: approval requests work without notifications.
            print_warning(f"{error}.")
    gate = GateContext(
        guard,
        connect,
        server,
        args.timeout or _DEFAULT_TIMEOUT_SECONDS,
        args.elicit,
        args.agent,
        args.notify,
        args.wait or 0,
    )
    asyncio.run(serve_gate(gate, args.listen))


def _run_demo(args: argparse.Namespace) -> None:
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
        if any(args.keep.iterdir()):
            raise UsageError(f"{args.keep} is not empty. Pass an empty or new directory to --keep")
        asyncio.run(scenario.run_demo(args.keep))
    else:
        with TemporaryDirectory() as directory:
            asyncio.run(scenario.run_demo(Path(directory)))
