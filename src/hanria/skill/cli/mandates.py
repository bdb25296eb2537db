"""The commands that create, validate, renew and describe a mandate."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from .. import filesystem, strict_json
from ..constants import EXIT_CODES, Outcome
from ..errors import DocumentError, Problem, UsageError, format_count
from ..hook.setup import template
from ..json_locations import find_line_numbers
from ..policy import descriptions, templates
from ..policy.mandate_file import load_mandate, parse_mandate
from ..policy.renewal import MAX_DAYS, replace_expiry
from ..policy.templates import TEMPLATE_NAMES
from ..policy.validation import Validation
from .output import CommandResult, add_command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def add_commands(subparsers: Any) -> None:
    """Register the `init`, `validate`, `renew` and `brief` commands."""
    parser = add_command(subparsers, "init", run_init, "write a mandate from a template")
    template_names = (template.TEMPLATE_NAME, *TEMPLATE_NAMES)
    parser.add_argument(
        "template", choices=template_names, metavar="TEMPLATE", help=", ".join(template_names)
    )
    parser.add_argument(
        "file", nargs="?", default="mandate.json", metavar="FILE", help="default mandate.json"
    )

    parser = add_command(subparsers, "validate", run_validate, "list a mandate's problems")
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--strict", action="store_true", help="exit 1 for a warning too")

    parser = add_command(subparsers, "renew", run_renew, "move a mandate's expiry")
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--days", required=True, type=int, metavar="N", help="counted from now")

    parser = add_command(subparsers, "brief", run_brief, "say in plain words what is allowed")
    parser.add_argument("file", metavar="FILE")


def run_init(args: Namespace) -> CommandResult:
    """Write a new mandate from a template. An existing file is never overwritten."""
    if args.template == template.TEMPLATE_NAME:
        mandate = template.build_coding_agent_mandate(Path.cwd(), args.clock)
        option = "" if args.file == "mandate.json" else f" --mandate {args.file}"
        advice = f"It covers this directory without edits. Enable it with `hook install{option}`."
    else:
        mandate = templates.instantiate_template(Path(args.templates), args.template, args.clock)
        advice = "Edit its clauses, then validate it."
    try:
        filesystem.create_file(args.file, (templates.format_mandate_json(mandate) + "\n").encode())
    except FileExistsError:
        raise DocumentError(
            f"{args.file} already exists, and was not overwritten. Pass another path"
        ) from None
    expiry = mandate["not_valid_after"]
    return CommandResult(
        {"status": "written", "file": args.file, "not_valid_after": expiry},
        [f"Wrote {args.file}, which expires at {expiry}.", advice],
    )


def run_renew(args: Namespace) -> CommandResult:
    """Set the mandate's expiry to `--days` from now, leaving its other bytes unchanged."""
    if not 1 <= args.days <= MAX_DAYS:
        raise UsageError(f"--days must be from 1 to {MAX_DAYS}")
    data = strict_json.read_file(args.file)
    previous_expiry = parse_mandate(data, args.file).not_valid_after
    expiry = templates.compute_expiry(timedelta(days=args.days), args.clock)
    renewed_data = replace_expiry(data, expiry)
    mandate = parse_mandate(renewed_data, args.file)
    filesystem.replace_file(args.file, renewed_data, expected=data)
    lines = [f"{args.file} now expires at {expiry}. Its expiry was {previous_expiry or 'not set'}."]
    if expiry != previous_expiry:
        lines.append("Any pending request or unused answer is void, so the agent has to ask again.")
    if os.path.exists(f"{args.file}.sig"):
        lines.append("Its signatures no longer match, so sign it again.")
    fields = {
        "not_valid_after": expiry,
        "previous": previous_expiry,
        "mandate_digest": mandate.digest,
    }
    return CommandResult({"status": "renewed", "file": args.file, **fields}, lines)


def run_validate(args: Namespace) -> CommandResult:
    """List the mandate's problems and warnings with their line numbers."""
    data = None
    try:
        data = strict_json.read_bytes(args.file)
        validation = Validation(strict_json.parse_json(data), args.clock)
    except DocumentError as error:
        reason = f"{args.file}: {error}."
        exit_code = EXIT_CODES[Outcome.ERROR] if data is None else 1
        return CommandResult({"valid": False, "reason": reason}, [f"invalid: {reason}"], exit_code)

    result, problems = validation.to_dict(), validation.problems
    diagnostics = problems + validation.warnings
    line_numbers = find_line_numbers(
        strict_json.decode_text(data), [diagnostic.json_path for diagnostic in diagnostics]
    )
    for problem, line_number in zip(result.get("problems", []), line_numbers, strict=False):
        problem["line"] = line_number
    lines = [
        line
        for index, (diagnostic, line_number) in enumerate(
            zip(diagnostics, line_numbers, strict=True)
        )
        for line in _format_diagnostic(
            f"{args.file}:{line_number}", diagnostic, is_problem=index < len(problems)
        )
    ]
    if validation.valid and validation.warnings and args.strict:
        warning_count_text = format_count(len(validation.warnings), "warning")
        return CommandResult(
            result, [*lines, f"warning: {args.file} is valid, but has {warning_count_text}."], 1
        )
    if validation.valid:
        lines.append(f"valid: {args.file} has {format_count(result['clauses'], 'clause')}.")
    else:
        summary = f"{args.file} has {format_count(len(problems), 'problem')}."
        lines.append(f"invalid: {summary if problems else validation.reason}")
    return CommandResult(result, lines, 0 if validation.valid else 1)


def _format_diagnostic(location: str, diagnostic: Problem, is_problem: bool) -> Iterator[str]:
    severity = "" if is_problem else "warning: "
    yield f"{location}: {severity}{diagnostic.formatted_path} {diagnostic.message}."
    if diagnostic.example:
        operation = json.dumps(diagnostic.example["operation"], ensure_ascii=False)
        yield f"  Example operation: {operation}"
    yield f"  {diagnostic.hint}."


def run_brief(args: Namespace) -> CommandResult:
    """Describe the mandate in plain language."""
    mandate = load_mandate(args.file)
    lines = descriptions.describe_mandate(mandate, args.clock)
    return CommandResult({"brief": "\n".join(lines), "mandate_digest": mandate.digest}, lines)
