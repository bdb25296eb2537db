"""`hanria gate init`, `hanria gate install` and `hanria gate uninstall`."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path
lazy import asyncio

from hanria.skill.errors import UsageError
from hanria.skill.terminal import print_lines
lazy from hanria.gate import mandate_generator
lazy from hanria.gate.server import create_connector
lazy from hanria.gate.server_identity import validate_server_name
lazy from hanria.gate.setup import installer
lazy from hanria.gate.tool_names import qualify_tool_name
lazy from hanria.skill import filesystem
lazy from hanria.skill.guard.guard import Guard
lazy from hanria.skill.guard.notification import resolve_notify_command
lazy from hanria.skill.policy.templates import format_mandate_json

_TOOL_LIST_TIMEOUT_SECONDS = 60


def run_init(args: argparse.Namespace) -> None:
    """Draft a mandate from one server's tools, and print the client's settings."""
    gate_argv = _build_gate_argv(args)
    if os.path.lexists(args.mandate):
        raise UsageError(f"{args.mandate} exists already. Pass another path to --mandate")
    default_name = Path(args.mandate).stem.removesuffix("mandate").strip("-_.") or "gate"
    validate_server_name(name := default_name if args.server is None else args.server)
    connect = create_connector(args.command, args.upstream, args.header_from_env)
    timeout = args.timeout or _TOOL_LIST_TIMEOUT_SECONDS
    tools = asyncio.run(mandate_generator.fetch_tool_names(connect, timeout))
    if args.server:  # Plain names also match in a gate that is started without `--server`.
        tools = [qualify_tool_name(name, tool) for tool in tools]
    mandate = mandate_generator.generate_mandate(tools)
    filesystem.create_file(args.mandate, f"{format_mandate_json(mandate)}\n".encode())
    lines = mandate_generator.describe_draft(args.mandate, mandate)
    lines.append("Give your MCP client these settings, in place of the server's own:")
    print_lines(lines, sys.stderr)
    argv = [*gate_argv, "--server", name, *_build_server_arguments(args)]
    print(json.dumps({"mcpServers": {name: {"command": argv[0], "args": argv[1:]}}}, indent=2))


def run_install(args: argparse.Namespace, settings_path: str) -> int:
    """Wrap each server in `settings_path` with the gate. Return 1 if any server is skipped."""
    if args.command or args.upstream or args.header_from_env or args.server is not None:
        raise UsageError("`install` takes each server's name, command and URL from SETTINGS")
    gate_argv = _build_gate_argv(args)
    if os.path.lexists(args.mandate):  # An invalid or expired mandate would block every server.
        guard = Guard(args.mandate, args.log, args.signers, args.owner)
        if guard.is_expired(guard.load_mandate()):
            raise UsageError(f"{args.mandate} has expired. Extend it with `renew`")
    os.makedirs(os.path.dirname(os.path.abspath(args.log)), mode=0o700, exist_ok=True)
    timeout = args.timeout or _TOOL_LIST_TIMEOUT_SECONDS
    lines, is_complete = installer.install_gate(settings_path, args.mandate, gate_argv, timeout)
    print_lines(lines)
    return 0 if is_complete else 1


def run_uninstall(settings_path: str) -> None:
    """Remove the gate from each server in `settings_path`."""
    print_lines(installer.uninstall_gate(settings_path))


def _build_gate_argv(args: argparse.Namespace) -> list[str]:
    """Apply the default paths to `args`, and return the gate's command line without its server.

    Paths are absolute, since the client's working directory varies.
    """
    if args.listen is not None:
        raise UsageError("A client starts the gate on stdio. Pass --listen to `hanria gate`")
    args.mandate, args.log = args.mandate or "mandate.json", args.log or "decisions.jsonl"
    argv = [os.path.abspath(sys.argv[0]), "gate"]
    for name in ("mandate", "log", "signers"):
        argv += [f"--{name}", os.path.abspath(path)] if (path := getattr(args, name)) else []
    for name in ("agent", "timeout", "wait"):
        argv += [f"--{name}", str(value)] if (value := getattr(args, name)) else []
    argv += [argument for owner in args.owner for argument in ("--owner", owner)]
    argv += [] if args.notify is None else ["--notify", resolve_notify_command(args.notify)]
    return argv + ["--elicit"] * args.elicit


def _build_server_arguments(args: argparse.Namespace) -> list[str]:
    if args.upstream:
        headers = [word for item in args.header_from_env for word in ("--header-from-env", item)]
        return ["--upstream", args.upstream, *headers]
    program, *arguments = args.command
    program = os.path.abspath(shutil.which(program) or program)
    return ["--", program, *map(_make_path_absolute, arguments)]


def _make_path_absolute(argument: str) -> str:
    """Make `argument` absolute if it is an existing path that contains a dot or a slash.

    A bare word such as `run` is unchanged, since it may match a directory by coincidence.
    """
    return (
        os.path.abspath(argument)
        if {".", "/"} & set(argument) and os.path.exists(argument)
        else argument
    )
