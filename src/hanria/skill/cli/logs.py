"""The `log` commands."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentTypeError, Namespace
from collections import deque
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from itertools import chain

from ..constants import EFFECTS
from ..errors import UsageError, truncate_text
from ..log import queries, verification
from ..log.queries import get_nested_text
from ..policy.timestamps import parse_rfc3339
from ..terminal import print_lines
from .output import CommandResult, add_command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_DURATION_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


def add_commands(subparsers: Any) -> None:
    """Register the `log` command group."""
    group = subparsers.add_parser("log", help="verify, list, summarize or rotate a log")
    group_subparsers = group.add_subparsers(required=True, metavar="COMMAND")
    parser = add_command(group_subparsers, "verify", run_verify, "check the chain and its head")
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--expect-head", metavar="HEX", help="a head digest stored separately")
    parser = add_command(
        group_subparsers, "report", run_report, "show totals by day, and each budget's use"
    )
    parser.add_argument("file", metavar="FILE")
    parser = add_command(group_subparsers, "show", run_show, "list the entries, oldest first")
    parser.epilog = (
        "A TIME is 2027-03-01 or 2027-03-01T14:30 in UTC, RFC 3339, or 30m, 2h or 7d ago."
    )
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--outcome", choices=EFFECTS)
    parser.add_argument("--clause", metavar="ID")
    parser.add_argument("--since", type=_parse_time, metavar="TIME", help="at this time or later")
    parser.add_argument("--until", type=_parse_time, metavar="TIME", help="before this time")
    parser.add_argument("--last", type=_parse_count, metavar="N", help="only the last N that match")
    parser.add_argument(
        "--from-index", type=_parse_count, default=0, metavar="N", help="start at entry N"
    )
    parser.add_argument("--follow", action="store_true", help="keep printing new entries")
    parser.add_argument("--jsonl", action="store_true", help="print one JSON record on each line")
    parser = add_command(
        group_subparsers, "rotate", run_rotate, "archive the entries, and keep the log's state"
    )
    parser.add_argument("file", metavar="FILE")


def _parse_time(text: str) -> datetime | timedelta:
    """Parse an absolute time, or a duration before now such as `2h`."""
    if text[-1:] in _DURATION_UNITS and text[:-1].isdecimal() and len(text) < 7:
        return timedelta(**{_DURATION_UNITS[text[-1]]: int(text[:-1])})
    for suffix in ("", "Z", ":00Z", "T00:00:00Z"):
        if (timestamp := parse_rfc3339(text.replace(" ", "T") + suffix)) is not None:
            return datetime.fromtimestamp(timestamp, timezone.utc)
    raise ArgumentTypeError("write a time such as 2027-03-01, 2027-03-01T14:30 or 2h")


def _parse_count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("write a whole number")
    return int(text)


def run_show(args: Namespace) -> CommandResult:
    """List the entries that match the filters."""
    now = args.clock or datetime.now(timezone.utc)
    since, until = (
        now - bound if isinstance(bound, timedelta) else bound for bound in (args.since, args.until)
    )
    if args.json and (args.follow or args.jsonl):
        raise UsageError("--json prints one object at the end. Use --jsonl alone, or with --follow")
    filters = {
        "outcome": args.outcome,
        "clause": args.clause,
        "since": since,
        "until": until,
        "min_index": args.from_index,
    }
    if args.follow:
        with suppress(KeyboardInterrupt):
            _stream_rows(queries.follow_events(args.file, args.last, **filters), args.jsonl)
        return CommandResult({}, ())
    rows: Iterable[queries.Row] = queries.iterate_events(args.file, **filters)
    if args.last is not None:
        rows = deque(rows, args.last)
    if args.jsonl:
        _stream_rows(rows, as_json=True)
        return CommandResult({}, ())
    if args.json:
        return CommandResult({"entries": list(rows)}, ())
    lines = map(_format_row, rows)
    return CommandResult({}, chain([next(lines, "No entry matches.")], lines))


def _stream_rows(rows: Iterable[queries.Row], as_json: bool) -> None:
    for row in rows:
        if as_json:
            print(json.dumps(row, separators=(",", ":")))
        else:
            print_lines([_format_row(row)])
        sys.stdout.flush()


def _format_row(row: queries.Row) -> str:
    if row["event"] == "answer":
        label, description = row["verdict"], f"request {row['id']}, decided by {row['by']}"
        if row["operation"]:
            description += f": {summarize_operation(row['operation'])}"
    elif row["event"] == "rotation":
        label, description = "rotate", f"earlier entries are in {row['archive']}"
    elif row["event"] == "definitions":
        tool_names = truncate_text(", ".join(tool["name"] for tool in row["tools"]))
        cause = f"changed, request {row['approval']}" if row["approval"] else "first seen"
        label, description = "tools", f"{tool_names}  ({cause}, on {row['server']})"
    elif row["event"] == "revocation":
        label, description = "revoke", row["mandate_id"]
    else:
        label, clause = (get_nested_text(row, "outcome", name) for name in ("outcome", "clause"))
        operation = row["action"].get("operation") if isinstance(row["action"], dict) else None
        details = [
            f"clause {clause}" if clause else "no clause",
            f"one of {len(row['actions'])} operations" if len(row["actions"]) > 1 else "",
            f"request {row['approval']}" if row["approval"] else "",
            f"on {row['server']}" if "server" in row else "",
            "allowed at the host's prompt" if row["host_approval"] else "",
            "" if row["counted"] else "appended by the caller",
        ]
        description = f"{summarize_operation(operation)}  ({', '.join(filter(None, details))})"
    recorded_at, mandate_digest = str(row["recorded_at"])[:19], row["mandate_digest"] or "-"
    return f"{row['index']:>4}  {recorded_at}Z  {mandate_digest:8.8}  {label:8}  {description}"


def summarize_operation(operation: object) -> str:
    """Return a one-line summary of `operation`, which may have any structure."""
    json_paths = ["kind"], ["verb"], ["target"], ["amount", "value"], ["amount", "currency"]
    parts = [truncate_text(get_nested_text(operation, *json_path)) for json_path in json_paths]
    if counterparty := get_nested_text(operation, "counterparty"):
        parts += ["with", truncate_text(counterparty)]
    return " ".join(filter(None, parts)) or "(no operation)"


def run_verify(args: Namespace) -> CommandResult:
    """Verify the hash chain and the head."""
    return _build_verification_result(
        args.file, verification.verify_log(args.file, args.expect_head)
    )


def run_rotate(args: Namespace) -> CommandResult:
    """Archive the log's entries."""
    from ..guard.rotation import rotate_log

    result = rotate_log(args.file, args.clock)
    if result["status"] == "unchanged":
        return CommandResult(result, [f"unchanged: {args.file} has no new entry to archive."])
    entry_count_text = _format_entry_count(result["entries"])
    return CommandResult(result, [f"rotated: archived {entry_count_text} as {result['archive']}."])


def _format_entry_count(count: int) -> str:
    return "1 entry" if count == 1 else f"{count} entries"


def run_report(args: Namespace) -> CommandResult:
    """Verify the log, and report its daily totals and budget usage."""
    from ..guard import usage
    from ..log import report

    result = _build_verification_result(args.file, usage.build_usage_report(args.file, args.clock))
    days, budgets = (result.data.get(name, []) for name in ("days", "budgets"))
    return result._replace(
        lines=[*result.lines, *report.format_daily_lines(days), *usage.format_budget_lines(budgets)]
    )


def _build_verification_result(log_path: str, result: verification.Result) -> CommandResult:
    status = result["status"]
    if status == "intact":
        entry_count_text = _format_entry_count(result["entries"])
        lines = [
            f"intact: {log_path} has {entry_count_text}.",
            f"Head: {result['head']}",
            result["note"],
        ]
    else:
        lines = [f"{status}: {result.get('reason', f'{log_path} has no entries.')}"]
    return CommandResult(result, lines, verification.EXIT_CODES[status])
