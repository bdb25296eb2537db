"""The `build`, `review`, `translate` and `serve` commands. Each returns its exit code."""

import os
import signal
import sys
from argparse import Namespace
from pathlib import Path

from factsite.build.builder import Builder
from factsite.build.cache import BuildResult
from factsite.build.pipeline import BuildReport, build_site, collect_source_findings, has_failures
from factsite.build.project import Project
from factsite.build.review_runner import build_review
from factsite.cli.diagnostics_output import (
    format_count,
    format_totals,
    print_findings,
)
from factsite.core.diagnostics import Finding, SourceError, escape_terminal_text, format_command
from factsite.facts.history import save_history
from factsite.facts.loader import apply_changes, load_facts
from factsite.facts.model import FACTS_FILE
lazy from factsite.cli.claims_table import format_claims_table
lazy from factsite.cli.review import run_review_command
lazy from factsite.cli.site_import import run_translation_import
lazy from factsite.i18n.catalog_update import update_catalog
lazy from factsite.preview.server import serve_preview

_MAX_LISTED_MESSAGES = 10


def print_summary(args: Namespace, summary: str) -> None:
    """Print a closing line: to stderr if stdout carries JSON."""
    print(summary, file=sys.stderr if args.format == "json" else sys.stdout)


def write_job_summary(args: Namespace, project: Project, report: BuildReport) -> None:
    """Under `--format github`, append the claims table to the job's summary file."""
    if args.format == "github" and report.scans and (file := os.getenv("GITHUB_STEP_SUMMARY")):
        table = format_claims_table(
            project.auditor, report.scans, markdown=True, absent=report.hidden_paths
        )
        with open(file, "a", encoding="utf-8") as stream:
            print(table, file=stream)


def run_build_command(args: Namespace) -> int:
    """Build and audit the site. Return 1 if it was not published."""
    project = Project(args.root, args.base_url, today=args.explicit_today)
    output_directory = args.out or args.root / "dist"
    report = build_site(
        project, output_directory, args.today, audit=not args.no_audit, strict=args.strict
    )
    print_findings(report.findings, args.format, args.root)
    write_job_summary(args, project, report)
    totals = format_totals(report.findings)
    if not report.is_published:
        print_summary(args, f"Not published: {totals}. {output_directory} is unchanged.")
        return 1
    save_history(project.root, project.facts)
    page_count = format_count(report.page_count, "page")
    audit_summary = "not audited" if args.no_audit else totals
    print_summary(args, f"Published {page_count} to {output_directory}: {audit_summary}.")
    if report.scenario_backlog_count:
        passage_count = format_count(report.scenario_backlog_count, "passage")
        hint = f"`{format_command('review --rehearsed')}` lists them."
        print_summary(args, f"Not reviewed for every scenario: {passage_count}. {hint}")
    return 0


def load_and_run_review(args: Namespace) -> int:
    """Collect the site's passages, and run `review` on them."""
    project = Project(args.root)
    review = build_review(project, _build_valid_sources(project))
    return run_review_command(args, project.root, review)


def run_translate_command(args: Namespace) -> int:
    """Merge the current messages into each catalog. Return 1 if a translation is invalid."""
    project = Project(args.root)
    imported = {}
    if args.import_source:
        language, directory = args.import_source
        _check_language(project, language)
        _build_valid_sources(project)  # Fail before the import edits any front matter.
        imported[language] = run_translation_import(args.root, language, Path(directory))
    results = _build_valid_sources(project).values()
    all_messages = dict.fromkeys([*result.render_result.value.messages for result in results])
    for language in project.facts.translated_languages:
        messages = [message for code, message in all_messages if code == language]
        file, total, untranslated = update_catalog(
            project.root, project.facts, language, messages, imported.get(language, {})
        )
        for line, state, text in untranslated[:_MAX_LISTED_MESSAGES]:
            print(f"{file}:{line}: {state}: {escape_terminal_text(text)[:80]}")
        if len(untranslated) > _MAX_LISTED_MESSAGES:
            print(f"…and {len(untranslated) - _MAX_LISTED_MESSAGES:,} more in {file}.")
        translated_count = total - len(untranslated)
        percent = translated_count * 100 // total if total else 100
        print(f"{language}: {translated_count} of {total} messages translated ({percent}%).")
    if not project.facts.translated_languages:
        print(f"The site has no target language. Add one under `languages` in {FACTS_FILE}.")
    # Rebuild, since the update has changed the catalogs' line numbers.
    findings = [
        finding
        for finding in collect_source_findings(Builder(Project(args.root)).build_sources())
        if finding.rule in ("bad-translation", "copied-translation")
    ]
    print_findings(findings)
    return int(has_failures(findings, strict=False))


def _check_language(project: Project, language: str) -> None:
    if language not in project.facts.translated_languages:
        message = (
            f"`{language}` is not a target language. Add it under `languages`, "
            "after the first, as in `ja: { name: 日本語, tag: ja }`."
        )
        raise SourceError(
            project.facts.source.create_finding(("languages",), "bad-import", message)
        )


def run_serve_command(args: Namespace) -> int:
    """Serve the preview until SIGINT or SIGTERM."""

    def report_build(findings: list[Finding], status: str) -> None:
        print_findings(findings)
        print(f"{status} with {format_totals(findings)}. Ctrl-C stops it.", flush=True)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as on Ctrl-C.
    root, changes = args.root.resolve(), dict(args.changes)
    if changes:
        apply_changes(load_facts(root), changes)  # Reject a mistyped fact before serving.
    serve_preview(
        root,
        args.port,
        args.base_url or "",
        args.today,
        changes,
        reload=not args.no_reload,
        report_build=report_build,
    )
    return 0


def _build_valid_sources(project: Project) -> dict[str, BuildResult]:
    """Build all sources, or raise SourceError: a failed source's messages would appear deleted."""
    build_results = Builder(project).build_sources()
    errors = [
        finding
        for finding in collect_source_findings(build_results)
        if not finding.warning and finding.rule != "bad-translation"
    ]
    if errors:
        raise SourceError(*errors)
    return build_results
