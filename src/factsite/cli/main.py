"""The entry point of `hanria-site`, which `python build.py` also runs."""

import atexit
import gc
import io
import os
import sys
from argparse import Namespace
from pathlib import Path

from factsite.cli.arguments import parse_arguments
from factsite.cli.diagnostics_output import format_totals, print_findings
from factsite.core.diagnostics import PROGRAM_NAME, SourceError, set_invocation

# Lazy, so that a command loads only its own part of the generator.
lazy from factsite.cli import audit, check, commands, compare, scaffold, site_import
lazy from factsite.facts.model import FACTS_FILE
lazy from factsite.scaffold.upgrade import check_upgrade_required


def main(argv: list[str] | None = None, program: str = PROGRAM_NAME) -> int:
    """Run one command. Return 0 on success, 1 for findings or invalid sources, 2 for bad usage.

    `program` is the shell command that hints tell the user to run.
    """
    args = parse_arguments(sys.argv[1:] if argv is None else argv)
    # A library caller's `argv` is not a command line that the user could repeat.
    set_invocation(program, args.root if argv is None else Path())
    gc.set_threshold(500_000)  # A build allocates millions of short-lived tokens and few cycles.
    atexit.register(gc.freeze)  # Skip the final collection over all surviving objects.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Findings quote text in any language.
    try:
        return _run_command(args)
    except SourceError as error:
        findings = error.findings
        if any(finding.file == FACTS_FILE for finding in findings):
            findings = check_upgrade_required(args.root) or findings
        print_findings(findings, getattr(args, "format", "text"), args.root)
        print(f"Stopped, with nothing changed: {format_totals(findings)}.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 0 if args.command == "serve" else 130
    except BrokenPipeError:  # As under `| head`. Redirect stdout, or the flush at exit fails too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"hanria-site: {error}", file=sys.stderr)
        return 1


def _run_command(args: Namespace) -> int:
    match args.command:
        case "build":
            return commands.run_build_command(args)
        case "review":
            return commands.load_and_run_review(args)
        case "translate":
            return commands.run_translate_command(args)
        case "serve":
            return commands.run_serve_command(args)
        case "check":
            return check.run_check_command(args)
        case "init":
            return check.run_init_command(args)
        case "audit":
            return audit.run_audit_command(args)
        case "what-if":
            return compare.run_what_if_command(args)
        case "diff":
            return compare.run_diff_command(args)
        case "new":
            return scaffold.run_new_command(args)
        case "import":
            return site_import.run_import_command(args)
        case "upgrade":
            return scaffold.run_upgrade_command(args)
    raise AssertionError(f"Command {args.command!r} has no handler.")
