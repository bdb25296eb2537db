"""The build pipeline: render every source, audit the output, and publish it if it passes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from factsite.audit.scan import Scan
from factsite.build.builder import Builder, find_output_collisions, get_copied_file_url_path
from factsite.build.cache import BuildResult
from factsite.build.partial_languages import omit_untranslated_versions
from factsite.build.project import Project
from factsite.build.publish import open_staging_area
from factsite.build.review_runner import run_review
from factsite.build.source_map import map_findings_to_sources
from factsite.build.stale_values import remove_duplicate_stale_values
from factsite.content.page import guess_url_paths
from factsite.content.page_index import PageIndex
from factsite.core.diagnostics import Finding
from factsite.core.urls import get_markdown_alternate, get_output_path, is_markdown
from factsite.facts.model import FACTS_FILE
from factsite.render.site import Site


@dataclass
class BuildReport:
    """The findings and per-source results of one build or audit."""

    findings: list[Finding]
    build_results: dict[str, BuildResult] = field(default_factory=dict)
    page_count: int = 0
    is_published: bool = False
    scenario_backlog_count: int = 0  # Passages with no review record for some listed scenario.
    hidden_paths: frozenset[str] = frozenset()  # Output paths that only other scenarios publish.

    @cached_property
    def scans(self) -> dict[str, Scan]:
        """The scan of each output file, by output path."""
        return {**result.scans.value for result in self.build_results.values()}

    @property
    def digests(self) -> dict[str, bytes]:
        """The digest of each output file, by output path."""
        return {**result.digests for result in self.build_results.values()}


def collect_source_findings(build_results: dict[str, BuildResult]) -> list[Finding]:
    """Return the distinct findings from rendering, including output path collisions."""
    findings = [*result.findings for result in build_results.values()]
    return list(dict.fromkeys([*findings, *find_output_collisions(build_results)]))


def has_failures(findings: Iterable[Finding], *, strict: bool) -> bool:
    """Return whether `findings` has an error or, if `strict`, a warning."""
    return any(strict or not finding.warning for finding in findings)


def build_site(
    project: Project,
    output_directory: Path,
    today: date,
    *,
    audit: bool = True,
    strict: bool = False,
    preview: bool = False,
    published_digests: Mapping[str, bytes] | None = None,
) -> BuildReport:
    """Build `project`, and publish it to `output_directory` unless a finding fails the build.

    With `preview`, a failing build is published too, so that the page can show the findings.
    `published_digests` maps the paths in `output_directory` to digests, to avoid reading the files.
    Pass it only if no other process writes there.
    """
    with open_staging_area(project.root, output_directory, published_digests) as staging_area:
        builder = Builder(project, staging_area, audit)
        builder.site, language_findings = omit_untranslated_versions(builder.site)
        build_results = builder.build_sources(save=False)
        site = builder.site
        report = BuildReport(
            [*collect_source_findings(build_results), *language_findings],
            build_results,
            page_count=len(site.page_summaries),
            hidden_paths=get_hidden_paths(site.page_index),
        )
        report.findings += site.page_index.find_future_posts(today)
        if audit:
            findings = _audit_output(builder, report, today)
            findings = _remove_cascading_findings(findings, report, site)
            report.findings += map_findings_to_sources(findings, build_results, builder)
            findings, report.scenario_backlog_count = run_review(builder, build_results, today)
            report.findings = remove_duplicate_stale_values(report.findings + findings)
        project.save_cache()
        if preview or not has_failures(report.findings, strict=strict):
            staging_area.publish_files(report.digests, project.urls.base)
            report.is_published = True
    return report


def _audit_output(builder: Builder, report: BuildReport, today: date) -> list[Finding]:
    """Audit all scans together. The result is cached, since most edits change no scan."""
    project = builder.project
    scan_digests = [result.scans_digest for result in report.build_results.values()]
    inputs = (today, sorted(report.hidden_paths), builder.site.claims_fingerprint)
    findings = project.cache.get_cached_result(
        "audit",
        b"".join([repr(inputs).encode(), *scan_digests]),
        lambda: project.auditor.audit_scans(report.scans, today, report.hidden_paths),
        # A broken link's finding has a line number, which the digests don't cover.
        should_cache=lambda findings: all(finding.rule != "broken-link" for finding in findings),
    )
    # Rendering has already reported each `bad-source`.
    return [finding for finding in findings if finding.rule != "bad-source"]


def get_hidden_paths(page_index: PageIndex) -> frozenset[str]:
    """Return the output paths of the pages that today's facts don't publish."""
    url_paths = (
        url_path
        for page in page_index.pages.values()
        if page_index.find_page(page.url_path) is page and not page.exists
        for url_path in (page.url_path, *page.translations.values())
    )
    return frozenset(map(get_output_path, _add_markdown_alternates(url_paths)))


def _add_markdown_alternates(url_paths: Iterable[str]) -> set[str]:
    return {*filter(None, (url_path, get_markdown_alternate(url_path))) for url_path in url_paths}


def _remove_cascading_findings(
    findings: list[Finding], report: BuildReport, site: Site
) -> list[Finding]:
    """Remove audit findings that result from a reported source failure or missing translation."""
    untranslated_claims = {
        site.facts.fill_placeholders(finding.text)
        for finding in report.findings
        if finding.rule == "missing-translation"
    }
    findings = [
        finding
        for finding in findings
        if finding.rule != "missing-claim" or finding.text not in untranslated_claims
    ]
    failed_files = [result.file for result in report.build_results.values() if result.failed]
    if not failed_files:
        return findings
    if FACTS_FILE in failed_files:
        return []  # A site-wide output failed, so the missing paths are unknown.
    missing_url_paths = set(map(get_copied_file_url_path, failed_files))
    for file in filter(is_markdown, failed_files):
        url_paths = guess_url_paths(site.sources, file, site.facts)
        missing_url_paths |= _add_markdown_alternates(url_paths)
    missing_paths = set(map(get_output_path, missing_url_paths))

    def is_missing_target(link: str) -> bool:
        url = unquote(link.partition("#")[0])
        url_path = url.removeprefix(site.urls.origin).removeprefix(site.urls.prefix) or "/"
        return bool(link) and url_path in missing_url_paths

    return [
        finding
        for finding in findings
        if not finding.warning
        and finding.file not in missing_paths
        and not is_missing_target(finding.matched_text)
    ]
