"""The `check` command: decide one action."""

from __future__ import annotations

from argparse import Namespace

from .. import strict_json
from ..constants import EXIT_CODES, Outcome
from ..guard.call import Call
from ..guard.guard import Guard
from ..policy import descriptions
from ..terminal import format_columns
from .output import CommandResult, add_command
from .signatures import add_signer_options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def add_commands(subparsers: Any) -> None:
    """Register the `check` command."""
    parser = add_command(subparsers, "check", run_check, "decide an action")
    parser.epilog = "Exit codes: " + ", ".join(
        f"{code} {name}" for name, code in EXIT_CODES.items()
    )
    parser.add_argument("--mandate", required=True, metavar="FILE")
    parser.add_argument("--action", required=True, metavar="FILE")
    parser.add_argument("--log", metavar="FILE", help="count budgets and record the decision")
    add_signer_options(parser)
    parser.add_argument("--explain", action="store_true", help="show whether each clause matches")


def run_check(args: Namespace) -> CommandResult:
    """Decide the action in `--action`. The exit code is the outcome's."""
    guard = Guard(args.mandate, args.log, args.signers, args.owner, random_bytes=args.random_bytes)
    mandate = guard.load_mandate()
    ruling = guard.decide(Call.of(strict_json.read_json(args.action)), args.clock, mandate)
    decision = ruling.decision
    data: dict[str, Any] = decision.to_dict()
    lines = [f"{decision.outcome}: {decision.reason}"]
    if decision.clause_note:
        lines.append(f"Note: {decision.clause_note}")
    if decision.approval and decision.outcome == Outcome.ESCALATE:
        lines.append(f"Request {decision.approval} waits for a person. Then ask again.")
    if ruling.recorded:
        data["log"] = ruling.recorded
        lines.append(f"Recorded in {args.log} as entry {data['log']['index']}.")
    if args.explain:
        rows = (
            descriptions.explain_operation(mandate, decision.action.operation)
            if decision.action
            else []
        )
        data["explanation"] = rows
        table = format_columns(
            [f"  {row['clause']}", row["effect"], _format_match_result(row)] for row in rows
        )
        lines += ["", *(table or ["This was decided before any clause was read."])]
    return CommandResult(data, lines, EXIT_CODES[decision.outcome])


def _format_match_result(row: dict[str, Any]) -> str:
    return {
        "decides": "matches, and decides",
        "matches": "matches, but an earlier clause decides",
        "misses": f"needs {' and '.join(row['needs'])}",
    }[row["result"]]
