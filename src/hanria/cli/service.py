"""`hanria serve` and `hanria receipt`.

Modules that need the `service` extra are imported lazily, so `--help` works without it.
"""

import argparse
import json
import os
import re
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Any
lazy import subprocess

from hanria.cli.argument_types import create_integer_parser
from hanria.service.settings import Settings, parse_host_name
from hanria.skill.constants import EXIT_CODES
from hanria.skill.errors import DocumentError
from hanria.skill.strict_json import read_json
lazy from hanria.service import keys, receipts, server
lazy from hanria.service.descriptors.facts import ServiceFacts

type _Command = Callable[[argparse.Namespace], int]
_DEFAULT_KEY_PATH = "~/.hanria/receipt-key.pem"
_ERROR_EXIT_CODE = EXIT_CODES["error"]
_VERIFY_FILE_OPTIONS = {
    "receipt": "the receipt, or the outcome that contains it",
    "mandate": "the mandate that was sent",
    "action": "the action that was sent",
    "jwks": "a saved copy of the service's /.well-known/hanria-receipt-keys.json",
}


def add_commands(subparsers: Any) -> None:
    """Register the `serve` and `receipt` subcommands."""
    serve_parser = subparsers.add_parser("serve", help="run the check service")
    serve_parser.description = "Run the check service: HTTP, MCP and A2A, with signed receipts."
    serve_parser.set_defaults(run=_run_serve)
    add_option = serve_parser.add_argument
    add_option(
        "--port",
        type=create_integer_parser(0, 65535),
        default=8787,
        help="default 8787; 0 picks a free one",
    )
    add_option("--host", default="127.0.0.1", help="the address to listen on; default 127.0.0.1")
    add_option("--stdio", action="store_true", help="serve MCP on stdin and stdout instead")
    add_option(
        "--workers", type=create_integer_parser(1, 256), default=1, metavar="N", help="default 1"
    )
    add_option("--public-url", type=_parse_url, metavar="URL", help="the base URL in the cards")
    repeatable_options = {"action": "append", "default": []}
    add_option(
        "--allow-host",
        **repeatable_options,
        type=_parse_host,
        metavar="NAME",
        help="an additional allowed Host",
    )
    add_option(
        "--allow-origin",
        **repeatable_options,
        type=_parse_origin,
        metavar="URL",
        help="an additional allowed Origin",
    )
    add_option(
        "--daily-limit",
        type=create_integer_parser(0, 10**12),
        metavar="N",
        help="checks per worker and day",
    )

    receipt_parser = subparsers.add_parser(
        "receipt", help="verify a receipt; list or rotate the keys"
    )
    commands = receipt_parser.add_subparsers(required=True, metavar="COMMAND")
    verify_parser = commands.add_parser("verify", help="check a receipt offline")
    verify_parser.description = (
        "Check a receipt offline. Exits 0 if it is valid, 1 if not, 3 on an error."
    )
    verify_parser.set_defaults(run=_run_verify)
    for name, help_text in _VERIFY_FILE_OPTIONS.items():
        verify_parser.add_argument(
            f"--{name}", required=True, type=Path, metavar="FILE", help=help_text
        )
    verify_parser.add_argument(
        "--now", type=_parse_timestamp, metavar="TIME", help="verify at this time"
    )
    keys_parser = commands.add_parser("keys", help="print the JWKS of a key file")
    keys_parser.set_defaults(run=_run_keys, rotate=False)
    rotate_parser = commands.add_parser(
        "rotate-key", help="sign with a new key, and retire the old one"
    )
    rotate_parser.set_defaults(run=_run_keys, rotate=True)
    for parser in (serve_parser, keys_parser, rotate_parser):
        help_text = (
            f"the key file, which `serve` creates if it is missing; default {_DEFAULT_KEY_PATH}"
        )
        parser.add_argument(
            "--key", type=_parse_path, default=_DEFAULT_KEY_PATH, metavar="FILE", help=help_text
        )


def _report_failure(message: object) -> int:
    """Print `message` to stderr, and return the error exit code."""
    print(f"hanria: {message}", file=sys.stderr)
    return _ERROR_EXIT_CODE


def _report_errors(command: _Command) -> _Command:
    """Decorate `command` to report a missing `service` extra or an unusable key file."""

    @wraps(command)
    def run_command(args: argparse.Namespace) -> int:
        try:
            try:
                return command(args)
            except keys.KeyFileError as error:
                return _report_failure(error)
        except ModuleNotFoundError as error:
            hint = 'In a copy of the project, run: pip install ".[service]"'
            return _report_failure(
                f"The `service` extra is required (`{error.name}` is missing). {hint}"
            )

    return run_command


@_report_errors
def _run_serve(args: argparse.Namespace) -> int:
    settings = Settings(
        key_path=args.key,
        host=args.host,
        port=args.port,
        workers=args.workers,
        public_url=args.public_url,
        allowed_hosts=tuple(args.allow_host),
        allowed_origins=tuple(args.allow_origin),
        daily_limit=args.daily_limit,
    )
    # A child process reads data/facts.yaml at each start, so the descriptions cannot be stale and
    # no serving process loads the generator. It runs during the lazy import of `server`.
    command = [sys.executable, "-P", "-m", "hanria.website.service_facts"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as extractor:
        try:
            serve_stdio, serve_http = server.serve_stdio, server.serve_http
        finally:
            facts_json, _ = extractor.communicate()
    if extractor.returncode:
        return _report_failure("The facts for the service's descriptions can't be loaded.")
    facts = ServiceFacts(**json.loads(facts_json))

    key_ring = keys.load_or_create_key_ring(args.key)
    print(f"Signing with key {key_ring.kid} from {args.key}", file=sys.stderr)
    if os.name == "posix" and args.key.stat().st_mode & 0o077:
        print(f"Warning: other users can access {args.key}. Set its mode to 600.", file=sys.stderr)
    if args.stdio:
        serve_stdio(settings, facts)
        return 0
    try:
        listener = server.open_listener(settings)
    except OSError as error:
        base_url = f"{settings.host_in_url}:{settings.port}"
        return _report_failure(
            f"Can't listen on {base_url}: {error.strerror}. Try another --port or --host."
        )
    serve_http(settings, facts, listener)
    return 0


@_report_errors
def _run_keys(args: argparse.Namespace) -> int:
    key_ring = keys.rotate_key_ring(args.key) if args.rotate else keys.load_key_ring(args.key)
    print(json.dumps(keys.build_jwks(key_ring), indent=2))
    return 0


@_report_errors
def _run_verify(args: argparse.Namespace) -> int:
    document: Any
    try:
        document, mandate, action, jwks = (
            read_json(getattr(args, name)) for name in _VERIFY_FILE_OPTIONS
        )
    except DocumentError as error:
        print(json.dumps({"status": "error", "valid": False, "reason": str(error)}))
        return _ERROR_EXIT_CODE
    errors = receipts.find_receipt_errors(
        document, mandate, action, jwks, args.now or datetime.now(UTC)
    )
    if errors:
        details: dict[str, Any] = {"failed": list(errors), "reason": " ".join(errors.values())}
    else:
        reason = "The receipt is unexpired, signed by a JWKS key, and matches both documents."
        details = {"outcome": document["outcome"], "reason": reason}
    print(json.dumps({"status": "invalid" if errors else "valid", "valid": not errors, **details}))
    return 1 if errors else 0


def _parse_path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _parse_timestamp(text: str) -> datetime:
    try:
        if (timestamp := datetime.fromisoformat(text)).tzinfo:
            return timestamp
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("expected a time with an offset, such as 2030-01-31T12:00:00Z")


def _parse_host(text: str) -> str:
    if not parse_host_name(text):
        raise argparse.ArgumentTypeError("expected a host name, such as check.example.org")
    return text


def _parse_url(text: str) -> str:
    match = re.fullmatch(r"https?://([^/]+)(/[\w.~/-]*)?", text, re.ASCII)
    if not match or not parse_host_name(match[1]):
        raise argparse.ArgumentTypeError("expected a URL such as https://check.example.org")
    return text.rstrip("/")


def _parse_origin(text: str) -> str:
    if (origin := _parse_url(text.lower())).count("/") > 2:
        raise argparse.ArgumentTypeError("expected a URL without a path")
    return origin
