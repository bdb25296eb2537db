"""The `sign`, `verify` and `revoke` commands."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..errors import format_count
from ..guard.guard import Guard
from .output import CommandResult, add_command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def add_signer_options(parser: ArgumentParser, required: bool = False) -> None:
    """Add `--signers` and `--owner` to `parser`."""
    parser.add_argument(
        "--signers",
        required=required,
        metavar="FILE",
        help="require a signature by a key in this allowed-signers file",
    )
    parser.add_argument(
        "--owner",
        action="append",
        default=[],
        metavar="NAME",
        help="require this signer's signature; may be repeated",
    )


def add_commands(subparsers: Any) -> None:
    """Register the `sign`, `verify` and `revoke` commands."""
    parser = add_command(subparsers, "sign", run_sign, "add your SSH signature to a mandate")
    parser.add_argument("file", metavar="MANDATE")
    parser.add_argument(
        "--key", required=True, metavar="FILE", help="a private key, or a public one in ssh-agent"
    )
    parser = add_command(subparsers, "verify", run_verify, "show who signed a mandate")
    parser.epilog = "Exit codes: 0 signed, 1 not, 3 error"
    parser.add_argument("file", metavar="MANDATE")
    add_signer_options(parser, required=True)
    parser = add_command(subparsers, "revoke", run_revoke, "revoke a mandate permanently in a log")
    parser.add_argument("file", metavar="MANDATE")
    parser.add_argument("--log", required=True, metavar="FILE")


def run_sign(args: Namespace) -> CommandResult:
    """Sign the mandate with `--key`."""
    from ..guard import signatures

    result = signatures.sign_mandate_file(args.file, args.key, args.clock)
    signature_count = format_count(result["signatures"], "signature")
    lines = [f"Signed {args.file}. {result['file']} has {signature_count}."]
    if result["dropped"]:
        lines.append(
            f"Dropped {format_count(result['dropped'], 'signature')} that no longer matched."
        )
    return CommandResult(result, lines)


def run_verify(args: Namespace) -> CommandResult:
    """Verify the mandate's signatures. Exit with code 1 if a required one is missing."""
    from ..guard import signatures

    try:
        signer_names = signatures.verify_mandate_file(args.file, args.signers, args.owner)
    except signatures.UnsignedError as error:
        data = {"status": "unsigned", "signed_by": [], "reason": f"{error}."}
        return CommandResult(data, [f"invalid: {error}."], 1)
    message = f"valid: {args.file} is signed by {', '.join(signer_names)}."
    return CommandResult({"status": "signed", "signed_by": signer_names}, [message])


def run_revoke(args: Namespace) -> CommandResult:
    """Record the mandate's revocation in `--log`."""
    result = Guard(args.file, args.log).revoke(args.clock)
    lines = [f"Revoked {args.file}. Every check of it with the log {args.log} now fails."]
    if not result["earlier_entries"]:
        lines.append(f"warning: {args.log} had no entries. Is it the log that the agent uses?")
    return CommandResult(result, lines)
