"""The `hook permit` and `hook suggest` commands."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from .. import filesystem, strict_json
from ..analysis.semantic_diff import compare_mandates
from ..errors import DocumentError, UsageError, format_count
from ..guard.mandate_update import replace_signed_mandate
from ..guard.signature_file import SIGNATURE_SUFFIX
from ..hook.options import HookOptions
from ..hook.permits import permit_line, permit_operations
from ..hook.suggestions import MIN_APPROVAL_COUNT, list_suggestions
from ..policy.clause_editing import replace_clauses
from ..policy.mandate import Mandate
from ..policy.mandate_file import parse_mandate
from ..terminal import print_lines
from .output import CommandResult

_MAX_SUGGESTIONS = 10
Document = dict[str, Any]


def add_arguments(parser: ArgumentParser, takes_line: bool) -> None:
    """Add the arguments of `hook permit` if `takes_line`, and otherwise those of `hook suggest`."""
    if takes_line:
        parser.add_argument("line", metavar="LINE", help="a quoted shell command")
        parser.add_argument("--cwd", default=os.curdir, metavar="DIR", help="where LINE starts")
    parser.add_argument("--yes", action="store_true", help="save without asking")
    key_help = "sign the changed mandate with this SSH key; may be repeated"
    parser.add_argument("--key", action="append", default=[], metavar="FILE", help=key_help)
    parser.epilog = "Exit codes: 0 saved or nothing to change, 1 declined, 3 refused or error"


def run_permit(args: Namespace, options: HookOptions) -> CommandResult:
    """Change the mandate so that it permits the shell command `args.line`."""
    edit = partial(
        permit_line,
        line=args.line,
        directory=os.path.abspath(args.cwd),
        guard_paths=options.create_guard().list_protected_paths(),
    )
    result = _update_mandate(args, options, edit)
    messages = {
        "saved": [f"Saved {options.mandate}. The line now passes."],
        "declined": [f"{options.mandate} is unchanged. To save it, answer y or give --yes."],
        "unchanged": ["That line passes already, within any limits of its clauses."],
    }
    return CommandResult(result, messages[result["status"]], int(result["status"] == "declined"))


def run_suggest(args: Namespace, options: HookOptions) -> CommandResult:
    """Offer a permit for each of the calls that the log shows were allowed most often."""
    if not options.log:
        raise UsageError("No hook with a log is installed here. Give --log FILE")
    _, mandate = _read_mandate(args, options)
    has_log = os.path.lexists(options.log)  # The hook creates it at the first call.
    suggestions, skipped_count = list_suggestions(options.log, mandate) if has_log else ([], 0)
    results = []
    for operations, approval_count in suggestions[:_MAX_SUGGESTIONS]:
        edit = partial(permit_operations, operations=operations)
        result = _update_mandate(args, options, edit, f"Allowed {approval_count} times:")
        results.append(result | {"approvals": approval_count})
    saved_count = sum(result["status"] == "saved" for result in results)
    lines = [f"Saved {saved_count} of {format_count(len(results), 'suggestion')}."]
    if not results:
        frequency = f"{MIN_APPROVAL_COUNT} times or more"
        lines = [f"No call that needs a permit was allowed {frequency} in {options.log}."]
    if skipped_count:
        lines.append(
            f"Skipped {format_count(skipped_count, 'allowed call')} whose permit would be too "
            "broad, or that a clause restricts. Give such a line to `hook permit`."
        )
    return CommandResult({"suggestions": results, "skipped": skipped_count}, lines)


def _read_mandate(args: Namespace, options: HookOptions) -> tuple[bytes, Mandate]:
    """Return the mandate's bytes and parsed form. Raise if it is expired, revoked or unverified.

    Otherwise, saving and signing an edit would make such a mandate valid again.
    """
    path, guard = options.mandate, options.create_guard()
    if not options.signers and (args.key or os.path.exists(path + SIGNATURE_SUFFIX)):
        raise UsageError(f"To change the signed mandate {path}, give --signers and --key")
    with filesystem.lock_for_update(path):
        data, mandate = strict_json.read_file(path), guard.load_mandate()
    if parse_mandate(data, path).digest != mandate.digest:
        raise filesystem.ChangedError(f"{path} changed while it was read. Try again")
    if guard.is_expired(mandate, args.clock):
        raise DocumentError(f"{path} has expired. Extend it with `renew`")
    return data, mandate


def _update_mandate(
    args: Namespace, options: HookOptions, edit: Callable[[Document], Document], *heading: str
) -> dict[str, Any]:
    """Apply `edit`, show the changes under `heading`, and save them once they are confirmed."""
    path = options.mandate
    while True:
        data, mandate = _read_mandate(args, options)
        document: Any = strict_json.parse_json(data)
        if (new_document := edit(document)) == document:
            return {"status": "unchanged", "file": path, "changes": []}
        if options.signers and not args.key:
            raise UsageError(f"{path} must stay signed, so give your key with --key")
        new_data = replace_clauses(data, new_document["clauses"])
        changes = compare_mandates(mandate, parse_mandate(new_data, path))
        result = {"file": path, "changes": [change.to_dict() for change in changes]}
        lines = [f"{change.direction}: {change.description}" for change in changes]
        print_lines([*heading, *lines], sys.stderr if args.json else sys.stdout)
        if not (args.yes or _confirm_save(path)):
            return {"status": "declined", **result}
        # After a concurrent change, recompute the edit and repeat the confirmation prompt.
        with suppress(filesystem.ChangedError):
            if options.signers:
                replace_signed_mandate(
                    path, new_data, data, args.key, options.signers, options.owner
                )
            else:
                filesystem.replace_file(path, new_data, expected=data)
            return {"status": "saved", **result}
        print_lines([f"{path} was changed by another process. Starting again."], sys.stderr)


def _confirm_save(path: str) -> bool:
    sys.stdout.flush()
    print(f"Save this to {path}? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):  # No terminal has echoed a newline.
        print(file=sys.stderr)
    return answer.strip().lower() in ("y", "yes")
