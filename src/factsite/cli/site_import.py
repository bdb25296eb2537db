"""The `import` command."""

import os
import shlex
from argparse import Namespace
from collections import Counter
from pathlib import Path

from factsite.cli.diagnostics_output import format_count, print_findings
from factsite.core.diagnostics import Finding, SourceError, format_command
from factsite.i18n.catalog_update import ImportedTranslation, MessageKey
from factsite.importer.settings import load_source_site
from factsite.importer.site_import import convert_site
from factsite.importer.source_site import CHANGE_RULE, NOT_IMPORTED_RULE
from factsite.importer.translations import import_translations
from factsite.scaffold.create import check_directory_is_empty, write_new_site


def run_import_command(args: Namespace) -> int:
    """Create a site in `args.directory` from `args.source`, and list what was not imported."""
    directory = args.root / args.directory
    check_directory_is_empty(directory)
    site = load_source_site(args.root / args.source)
    if directory.resolve().is_relative_to(site.root / site.docs_directory):
        message = "This directory is inside the source's pages. Name one outside them."
        raise SourceError(Finding(str(directory), 1, "bad-output", "", message))
    site.url = args.url or site.url
    result = convert_site(site, args.today)
    write_new_site(directory, result.files)
    findings = [
        finding._replace(file=os.path.relpath(site.root / finding.file))
        for finding in result.findings
    ]
    print_findings(findings, args.format)
    counts = Counter(finding.rule for finding in findings)
    build_command = format_command(f"build --root {shlex.quote(str(directory))}")
    if args.format != "json":
        print(
            f"Imported {format_count(result.page_count, 'page')} into {directory}: "
            f"{format_count(counts[NOT_IMPORTED_RULE], 'item')} not imported, "
            f"{format_count(counts[CHANGE_RULE], 'change')} to check.\nNext: {build_command}"
        )
    return 0


def run_translation_import(
    root: Path, language: str, directory: Path
) -> dict[MessageKey, ImportedTranslation]:
    """Align the translated pages in `directory`, print the report, and return the translations."""
    translations, marked_files, findings = import_translations(root, language, directory)
    print_findings(findings)
    if marked_files:
        print(f"Added `{language}` to `translate` in {format_count(len(marked_files), 'page')}.")
    fuzzy_count = sum(bool(translation.fuzzy_reason) for translation in translations.values())
    print(
        f"Aligned {format_count(len(translations), 'distinct block')} of {directory}. "
        f"Uncertain, so fuzzy and not published: {fuzzy_count:,}."
    )
    return translations
