"""The `what-if` and `diff` commands."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from factsite.build.project import Project
from factsite.build.publish import create_output_error
from factsite.cli.diagnostics_output import (
    format_count,
    format_totals,
    print_findings,
    serialize_findings,
)
from factsite.compare.manifest_diff import describe_changes
from factsite.compare.output_diff import OutputDiff
from factsite.compare.reference_manifest import load_reference_manifest
from factsite.compare.scenarios import ScenarioResult, build_scenarios
from factsite.core.diagnostics import REVIEW_RULES, Finding, escape_terminal_text, format_command
from factsite.facts.loader import format_changes
from factsite.facts.model import FACTS_FILE
from factsite.manifest import build_manifest

_MAX_LISTED_URL_PATHS = 6


def run_what_if_command(args: Namespace) -> int:
    """Build each scenario. Return 1 if any of them would fail `build --strict`."""
    if args.out and args.out.resolve().is_relative_to((args.root / "dist").resolve()):
        message = (
            "A scenario can't be written to the site's output directory. Pass another to --out."
        )
        raise create_output_error(args.out, message)
    project = Project(args.root, today=args.explicit_today)
    scenarios = [dict(args.changes)] if args.changes else project.facts.scenarios
    results = []
    for result in build_scenarios(project, scenarios, args.today, args.out) if scenarios else ():
        results.append(result)
        if args.format != "json":
            _print_result(result, args.format, args.root)
    if args.format != "json" and (review_findings := _merge_review_findings(results)):
        print_findings(review_findings, args.format, args.root)
        print()
    if args.format == "json":
        print(json.dumps({"worlds": list(map(_serialize_result, results))}, indent=2))
    lines = list(map(_format_status, results)) or [
        f"No `rehearse` scenario in {FACTS_FILE} differs from the current facts."
    ]
    print(*lines, sep="\n", file=sys.stderr if args.format == "json" else sys.stdout)
    return int(any(result.findings for result in results))


def run_diff_command(args: Namespace) -> int:
    """Print how the facts and claims differ from those of the site `args.old`."""
    project = Project(args.root, today=args.explicit_today)
    old_manifest = load_reference_manifest(args.old, project.root, project.facts)
    print(describe_changes(old_manifest, build_manifest(project.catalogs, ""), args.old))
    return 0


def _print_result(result: ScenarioResult, output_format: str, root: Path) -> None:
    title = f"If {escape_terminal_text(format_changes(result.changes))}"
    findings = [finding for finding in result.findings if finding.rule not in REVIEW_RULES]
    print(f"::group::{title}" if output_format == "github" else f"{title}:\n")
    _print_output_diff(result.output_diff)
    if output_format == "github":
        print("::endgroup::")
        # GitHub shows annotations outside the log, so each one names its scenario.
        findings = [finding._replace(message=f"{title}: {finding.message}") for finding in findings]
    print_findings(findings, output_format, root)
    print(end="\n" if findings else "", flush=True)


def _merge_review_findings(results: list[ScenarioResult]) -> list[Finding]:
    """Return one finding per pending passage, naming its scenarios. `suspect` ones sort first."""
    findings: dict[tuple[str, int, str], Finding] = {}
    titles: dict[tuple[str, int, str], dict[str, None]] = {}
    for result in results:
        for finding in result.findings:
            if finding.rule in REVIEW_RULES:
                key = finding.file, finding.line, finding.text
                title = format_changes(result.changes)
                titles.setdefault(key, {})[title] = None
                is_first_suspect = key in findings and (findings[key].rule, finding.rule) == (
                    "unreviewed",
                    "suspect",
                )
                if key not in findings or is_first_suspect:
                    findings[key], titles[key] = finding, {title: None} | titles[key]
    merged_findings = (
        finding._replace(message=f"{_format_scenarios(list(titles[key]))}: {finding.message}")
        for key, finding in findings.items()
    )
    return sorted(merged_findings, key=lambda finding: finding.rule != "suspect")


def _format_scenarios(titles: list[str]) -> str:
    other_count = len(titles) - 1
    suffix = f", and in {format_count(other_count, 'other scenario')}" if other_count else ""
    return f"If {titles[0]}{suffix}"


def _print_output_diff(output_diff: OutputDiff) -> None:
    for before, after, url_paths in output_diff.text_changes:
        locations = ", ".join(url_paths[:_MAX_LISTED_URL_PATHS])
        if (omitted_count := len(url_paths) - _MAX_LISTED_URL_PATHS) > 0:
            locations += f" and {omitted_count:,} more"
        print(f"  At {escape_terminal_text(locations)}")
        for sign, sentences in (("-", before), ("+", after)):
            for sentence in sentences:
                print(f"    {sign} {escape_terminal_text(sentence)}")
    for label, url_paths in (
        ("New", output_diff.added),
        ("Gone", output_diff.removed),
        ("Also changed", output_diff.changed_binaries),
    ):
        if url_paths:
            print(f"  {label}: {escape_terminal_text(', '.join(url_paths))}")
    print("" if any(output_diff) else "  No surface changes.\n")


def _format_status(result: ScenarioResult) -> str:
    changes, output_diff, findings, output_directory = result
    scenario = escape_terminal_text(format_changes(changes))
    location = f" It is in {output_directory}." if output_directory else ""
    if not findings:
        change_count = format_count(len(output_diff.text_changes), "rewording")
        return f"Ready: {scenario}, with {change_count}.{location}"
    hint = ""
    if any(finding.rule in REVIEW_RULES for finding in findings):
        options = (f"--if {format_changes({path: value})}" for path, value in changes.items())
        command = format_command(f"review {' '.join(options)}")
        hint = f" Read its passages with `{escape_terminal_text(command)}`."
    return f"Not ready: {scenario}, with {format_totals(findings)}.{location}{hint}"


def _serialize_result(result: ScenarioResult) -> dict[str, object]:
    output_diff = result.output_diff
    return {
        "changes": result.changes,
        "ready": not result.findings,
        "rewordings": [
            {"before": change.before, "after": change.after, "surfaces": change.url_paths}
            for change in output_diff.text_changes
        ],
        "added": output_diff.added,
        "removed": output_diff.removed,
        "replaced": output_diff.changed_binaries,
        "findings": serialize_findings(result.findings),
    }
