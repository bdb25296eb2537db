"""`hanria console`."""

import argparse
from typing import Any

from hanria.cli.argument_types import create_integer_parser
from hanria.skill.cli.signatures import add_signer_options
lazy from hanria.console import app
lazy from hanria.console.backend import ConsoleBackend


def add_commands(subparsers: Any) -> None:
    """Add the `console` subcommand to `subparsers`."""
    parser = subparsers.add_parser("console", help="grant, approve and revoke in a browser")
    parser.description = (
        "Serve pages on this machine for the mandate's owner, and print their URL. "
        "Give it the same files as the gate. Neither has to exist yet."
    )
    parser.set_defaults(run=_run_console)
    parser.add_argument("--mandate", required=True, metavar="FILE")
    parser.add_argument("--log", required=True, metavar="FILE")
    add_signer_options(parser)
    parser.add_argument("--key", metavar="FILE", help="sign mandates and answers with this SSH key")
    parser.add_argument(
        "--port",
        type=create_integer_parser(0, 65535),
        default=0,
        metavar="N",
        help="default: any free port",
    )


def _run_console(args: argparse.Namespace) -> int:
    app.serve_console(
        ConsoleBackend(args.mandate, args.log, args.signers, args.owner, args.key), args.port
    )
    return 0
