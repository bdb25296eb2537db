"""The `approvals` commands, which list, show and answer approval requests."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from ..guard import approvals, guard
from ..guard.store import Store
from ..log.verification import require_existing
from ..terminal import format_columns
from .logs import summarize_operation
from .output import CommandResult, add_command
from .signatures import add_signer_options


def add_commands(subparsers: Any) -> None:
    """Register the `approvals` command group."""
    group = subparsers.add_parser("approvals", help="see and decide what was escalated")
    group_subparsers = group.add_subparsers(required=True, metavar="COMMAND")
    list_parser = add_command(
        group_subparsers, "list", run_list, "list the requests that are pending"
    )
    list_parser.add_argument("--all", action="store_true", help="the last day's decided ones too")
    show_parser = add_command(group_subparsers, "show", run_show, "show a request's call in full")
    decide_parser = add_command(
        group_subparsers, "decide", run_decide, "approve or refuse a request"
    )
    for parser in (show_parser, decide_parser):
        parser.add_argument("id", metavar="ID")
    for parser in (list_parser, show_parser, decide_parser):
        parser.add_argument("--log", required=True, metavar="FILE")
        add_signer_options(parser)
    for parser in (list_parser, show_parser):
        parser.add_argument("--mandate", metavar="FILE", help="only requests under this mandate")
    decide_parser.add_argument("--mandate", required=True, metavar="FILE")
    decide_parser.add_argument("--decision", required=True, choices=["approve", "deny"])
    decide_parser.add_argument("--by", required=True, metavar="NAME", help="who decides")
    decide_parser.add_argument("--note", metavar="TEXT", help="for the agent and the log")
    decide_parser.add_argument("--key", metavar="FILE", help="sign the decision with this SSH key")


def _create_guard(args: Namespace) -> guard.Guard:
    return guard.Guard(args.mandate, args.log, args.signers, args.owner)


def _load_mandate_digest(args: Namespace) -> str | None:
    """Require the log to exist. Return the verified digest of `--mandate`, if it was given."""
    require_existing(args.log)
    return None if args.mandate is None else _create_guard(args).load_mandate().digest


def run_list(args: Namespace) -> CommandResult:
    """List the pending requests, or with `--all` every request of the last day."""
    digest = _load_mandate_digest(args)
    requests = [
        request
        for request in approvals.list_requests(Store(args.log), args.clock)
        if (args.all or request["status"] == "pending")
        and digest in (None, request["mandate_digest"])
    ]
    table = format_columns(map(_build_table_row, requests))
    return CommandResult({"approvals": requests}, table or ["No request is pending."])


def _build_table_row(request: dict[str, Any]) -> list[str]:
    summary = summarize_operation(request["operation"])
    if "server" in request:
        summary += f"  on {request['server']}"
    opened_at = f"{request['opened_at'][:19]}Z"
    return [request["id"], request["status"], opened_at, str(request["agent"]), summary]


def run_show(args: Namespace) -> CommandResult:
    """Show one request, with its unredacted call if it is pending."""
    digest = _load_mandate_digest(args)
    request = guard.get_log_request(Store(args.log), args.id, args.clock)
    lines = list(_format_request(request))
    if digest not in (None, request["mandate_digest"]):
        lines.append(f"warning: it was not opened under the current version of {args.mandate}.")
    return CommandResult(request, lines)


def _format_request(request: dict[str, Any]) -> Iterator[str]:
    yield f"Request {request['id']}: {request['status']}"
    yield f"Asked by {request['agent']} at {request['opened_at'][:19]}Z"
    if "server" in request:
        yield f"Server: {request['server']}"
    yield f"Under the mandate {request['mandate_id']}"
    yield f"Escalated because: {request['reason']}"
    if "definition_difference" in request:
        yield "The tool's definition has changed, and an approval accepts it. The server wrote:"
        yield from (f"  {line}" for line in request["definition_difference"])
    if "by" in request:
        yield f"Decided by {request['by']} at {request['decided_at'][:19]}Z"
    if request.get("note"):
        yield f"Note: {request['note']}"
    if request["call"] is None:
        summary = summarize_operation(request["operation"])
        yield f"The full call is no longer stored. The log shows: {summary}"
        return
    yield from (
        f"Operation: {summarize_operation(action.get('operation'))}"
        for action in request["actions"]
    )
    yield from ("", *json.dumps(request["call"], indent=2, ensure_ascii=False).split("\n"))


def run_decide(args: Namespace) -> CommandResult:
    """Approve or deny one request."""
    require_existing(args.log)
    is_approved = args.decision == "approve"
    result = _create_guard(args).answer(
        args.id, is_approved, args.by, args.note, args.key, args.clock
    )
    effect = (
        "goes through once, if it is asked" if is_approved else "is denied whenever it is asked"
    )
    message = f"Request {result['id']} is {result['status']}. The same call {effect}"
    return CommandResult(result, [f"{message} before {result['holds_until']}."])
