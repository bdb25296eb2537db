"""The `hanria` command line. Each command group is a module with an `add_commands` function."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module

from ..constants import EXIT_CODES, Outcome, __version__
from ..errors import HanriaError, UsageError
from ..policy.decision import Decision
from ..terminal import print_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from typing import Any, NoReturn

# The module of each command. Only the selected one is imported, to keep start-up fast.
COMMANDS = {
    "init": "mandates",
    "validate": "mandates",
    "renew": "mandates",
    "brief": "mandates",
    "test": "analysis",
    "diff": "analysis",
    "check": "check",
    "log": "logs",
    "approvals": "approvals",
    "sign": "signatures",
    "verify": "signatures",
    "revoke": "signatures",
    "hook": "hook",
}
_HOOK_SUBCOMMANDS = {"install", "uninstall", "explain", "config", "permit", "suggest"}


class _ArgumentParser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(formatter_class=partial(argparse.HelpFormatter, width=80), **options)

    def error(self, message: str) -> NoReturn:
        """Raise UsageError. argparse would exit with code 2, which means escalate."""
        raise UsageError(f"{message}. See `{self.prog} --help`")


def main(
    argv: list[str],
    *,
    program: str,
    templates: str | os.PathLike[str],
    now: datetime | None = None,
    random_bytes: Callable[[int], bytes] = os.urandom,
    add_commands: Callable[[Any], None] | None = None,
) -> int:
    """Run the command in `argv`, report any error, and return the exit code.

    `now` and `random_bytes` replace the clock and the random source. `add_commands` registers
    additional commands on the subparsers.
    """
    try:
        parser = _build_parser(program, argv[0] if argv else "", add_commands)
        parser.set_defaults(templates=templates, clock=now, random_bytes=random_bytes)
        args = parser.parse_args(argv)
        return int(args.run(args))
    except SystemExit as exit_request:  # --help and --version
        return (
            exit_request.code if isinstance(exit_request.code, int) else EXIT_CODES[Outcome.ERROR]
        )
    except HanriaError as error:
        reason = f"{error}."
    except BrokenPipeError:
        reason = "The output was closed."
    except OSError as error:
        reason = f"{error.filename or program}: {error.strerror}."
    except (Exception, KeyboardInterrupt) as error:
        reason = Decision.from_exception(error).reason

    if argv[:1] == ["hook"] and _HOOK_SUBCOMMANDS.isdisjoint(argv):
        from ..hook.main import block_call

        return block_call(f"error: {reason}")
    if "--json" not in argv:
        print_lines([f"error: {reason}"], sys.stderr)
    elif argv[:1] == ["check"]:
        print(json.dumps(Decision(Outcome.ERROR, reason).to_dict(), indent=2))
    else:
        print(json.dumps({"status": "error", "reason": reason}, indent=2))
    return EXIT_CODES[Outcome.ERROR]


def _build_parser(
    program: str, command_name: str, add_commands: Callable[[Any], None] | None
) -> _ArgumentParser:
    parser = _ArgumentParser(
        prog=program, description="Write a mandate, and check actions against it."
    )
    parser.add_argument("--version", action="version", version=f"hanria {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    modules = (
        [COMMANDS[command_name]] if command_name in COMMANDS else dict.fromkeys(COMMANDS.values())
    )
    for module in modules:
        import_module(f".{module}", __package__).add_commands(subparsers)
    if add_commands:
        add_commands(subparsers)
    return parser
