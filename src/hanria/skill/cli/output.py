"""The result type of the commands, and its output as text or JSON."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable

from ..records import Record
from ..terminal import print_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class CommandResult(Record):
    """A command's output: `data` under `--json`, and `lines` otherwise."""

    data: dict[str, Any]
    lines: Iterable[str]
    exit_code: int = 0


def add_command(
    subparsers: Any, name: str, handler: Callable[[Namespace], CommandResult], summary: str
) -> ArgumentParser:
    """Add the subcommand `name`, which calls `handler` and prints its result."""

    def run_handler(args: Namespace) -> int:
        result = handler(args)
        if args.json:
            print(json.dumps(result.data, indent=2))
        else:
            print_lines(result.lines)
        return result.exit_code

    parser: ArgumentParser = subparsers.add_parser(name, help=summary)
    parser.description = f"{summary[0].upper()}{summary[1:]}."
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.set_defaults(run=run_handler)
    return parser
