"""The `init` and `check` commands. Outside a site, they import none of the generator."""

import sys
from argparse import Namespace
from datetime import date
from pathlib import Path

from factsite.cli.check_output import print_check_results
from factsite.cli.diagnostics_output import format_count
from factsite.core.diagnostics import Finding, SourceError, format_command
from factsite.core.filesystem import write_file
from factsite.core.progress import show_progress
from factsite.tracking.baseline import Baseline
from factsite.tracking.checker import Checker
from factsite.tracking.config import FACTS_FILES, Configuration, find_facts_file, load_configuration
from factsite.tracking.discovery import list_documents
from factsite.tracking.lock import sync_lock
from factsite.tracking.model import TrackedFact
lazy from factsite.facts.history import list_tracked_facts, save_history
lazy from factsite.facts.loader import load_facts
lazy from factsite.tracking.manifests import MANIFEST_FILES, generate_facts_file, list_limitations


def run_init_command(args: Namespace) -> int:
    """Write `facts.yaml` from the package manifests, then run `check`."""
    root, file = args.root.resolve(), FACTS_FILES[0]
    if existing_file := find_facts_file(root):
        message = f"This file exists. Edit its `track`, and run `{format_command('check')}`."
        raise SourceError(Finding(existing_file, 1, "bad-output", "", message))
    try:
        text, fact_ids = generate_facts_file(root)
    except ValueError as error:
        raise SourceError(Finding(file, 1, "bad-source", "", str(error))) from None
    if not fact_ids:
        message = (
            f"{root} has no version, minimum runtime or licence in {', '.join(MANIFEST_FILES)}. "
            "Write this file by hand, such as: "
            "`track: {timeout: {value: 10 min, previous: [5 min]}}`."
        )
        raise SourceError(Finding(file, 1, "bad-source", "", message))
    write_file(root, file, text.encode())
    print(f"Wrote {file}, which tracks: {', '.join(fact_ids)}. Commit it, and facts.lock.")
    for limitation in list_limitations(root, fact_ids):
        print(limitation)
    return run_check_command(args)


def _record_facts(
    root: Path, configuration: Configuration, today: date | None
) -> list[TrackedFact]:
    """Append changed values to the lock, and return the facts with their previous values."""
    if not configuration.is_site:
        return sync_lock(root, configuration.file, configuration.facts, today)
    site_facts = load_facts(root, today=today)
    save_history(root, site_facts)
    return list_tracked_facts(site_facts)


def run_check_command(args: Namespace) -> int:
    """Report stale values. Return 1 for a new one, an error, or a warning under `--strict`."""
    root = args.root.resolve()
    try:
        configuration = load_configuration(root)
        files = list_documents(root, configuration, args.paths)
        baseline = Baseline(root, configuration.file)
        facts = _record_facts(root, configuration, args.explicit_today)
    except SourceError as error:
        print_check_results([], error.findings, args.format, root)
        print(f"Not checked: {format_count(len(error.findings), 'error')}.", file=sys.stderr)
        return 1
    # In a site, an exemption may serve another rule, so only the build can call it unused.
    checker = Checker(root, facts, baseline, report_unused_exemptions=not configuration.is_site)
    for file in show_progress(files, len(files), "Checked", "documents"):
        checker.check_file(file, args.fix)
    if args.update_baseline:
        baseline.update(checker.stale_values, checker.checked_files)
    new_values = baseline.select_new(checker.stale_values)
    print_check_results(new_values, checker.findings, args.format, root)

    warning_count = sum(finding.warning for finding in checker.findings)
    error_count = len(checker.findings) - warning_count
    optional_totals = (
        (error_count, format_count(error_count, "error")),
        (warning_count, format_count(warning_count, "warning")),
        (checker.fixed_count, f"{checker.fixed_count:,} fixed"),
        (count := len(checker.stale_values) - len(new_values), f"{count:,} in {baseline.file}"),
    )
    totals = [format_count(len(new_values), "stale value")]
    totals += (text for count, text in optional_totals if count)
    scope = format_count(len(checker.checked_files), "document")
    summary = f"Checked {scope} for {format_count(len(facts), 'fact')}: {', '.join(totals)}."
    if new_values and args.format == "text":
        command = format_command("check --update-baseline")
        summary += f" To fail only on later ones, run `{command}`."
    print(summary, file=sys.stderr if args.format in ("json", "sarif") else sys.stdout)
    return int(bool(new_values or error_count or (args.strict and warning_count)))
