"""Map findings in output files back to the source lines that caused them.

The renderer records the source location of each link and text block. A finding's `matched_text`
selects one of them.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from urllib.parse import unquote

from factsite.audit.rules.version_exemptions import find_exempt_lines, is_version_finding
from factsite.build.builder import Builder
from factsite.build.cache import BuildResult, map_outputs_to_sources
from factsite.content.blocks import extract_plain_text
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.urls import SEARCH_INDEX_DIRECTORY
from factsite.facts.model import FACTS_FILE
from factsite.render.context import SourceLocation
from factsite.render.dependencies import get_recorded_file_digest
from factsite.render.site import Site
from factsite.theme.navigation_loader import NAVIGATION_FILE
from factsite.theme.settings import THEME_FILE
lazy from factsite.tracking.document import Document

type _Location = tuple[str, int]  # A file and a line number.
type _SourceLines = list[tuple[_Location, str]]


def map_findings_to_sources(
    findings: Iterable[Finding], results: dict[str, BuildResult], builder: Builder
) -> Iterator[Finding]:
    """Yield `findings` at their source locations, once even if several outputs repeat them."""
    sources_by_output, urls = map_outputs_to_sources(results), builder.site.urls
    get_shared_lines = cache(lambda: _split_lines(_iterate_shared_locations(builder.site)))
    shared_matches: dict[str, list[_Location]] = {}

    @cache
    def get_source_lines(source: str) -> _SourceLines:
        # Source locations are too large to cache, so a source with findings is rendered again.
        return _split_lines(builder.render_source(source)[1].source_locations)

    @cache
    def get_link_locations(source: str) -> dict[str, list[_Location]]:
        locations: dict[str, list[_Location]] = {}
        for href, file, line in results[source].render_result.value.links:
            locations.setdefault(unquote(href), []).append((file, line))
        return locations

    @cache
    def get_exempt_lines(file: str, version: str) -> set[int]:
        with suppress(SourceError):  # A built-in template is not a file of the site.
            return find_exempt_lines(Document(file, builder.site.sources.read_text(file)), version)
        return set()

    def find_version_locations(source: str, finding: Finding) -> list[_Location]:
        """Return the best-matching line that isn't exempt, and every identical line."""
        version = finding.matched_text
        lines = [
            ((file, line), text)
            for (file, line), text in get_source_lines(source)
            if version in text and line not in get_exempt_lines(file, version)
        ]
        best_locations = _find_best_line(lines, (version,), finding)
        best_texts = {text for location, text in lines if location in best_locations}
        return [location for location, text in lines if text in best_texts]

    def find_locations(source: str, finding: Finding, needle: str) -> list[_Location]:
        source_digest = get_recorded_file_digest(results[source].dependencies, source)
        if results[source].digests.get(finding.file) == source_digest:
            return [(source, finding.line)]  # The file was copied unchanged.
        if not needle:
            return []
        if is_version_finding(finding) and (locations := find_version_locations(source, finding)):
            return locations
        links = get_link_locations(source)
        needles = finding.matched_text, needle.removeprefix(urls.prefix)
        return (
            links.get(needle)
            or links.get(f"#{needle.partition('#')[2]}")
            or shared_matches.get(finding.text)
            or _find_best_line(get_source_lines(source), needles, finding)
            or shared_matches.setdefault(
                finding.text, _find_best_line(get_shared_lines(), needles, finding)
            )
        )

    # The search index repeats the pages, so report it only for rules that no other file violates.
    findings = list(findings)
    page_rules = {
        finding.rule for finding in findings if not finding.file.startswith(SEARCH_INDEX_DIRECTORY)
    }
    reported_keys = set()
    for finding in findings:
        if finding.file.startswith(SEARCH_INDEX_DIRECTORY) and finding.rule in page_rules:
            continue
        source = sources_by_output.get(finding.file.partition("!")[0])
        if source is None:
            yield finding
            continue
        needle = unquote(finding.matched_text).removeprefix(urls.origin)
        locations = find_locations(source, finding, needle)
        deduplication_key = needle.rpartition("#")[2] if locations and needle else finding.message
        for file, line in locations or [(results[source].file, 1)]:
            if (file, line, finding.rule, deduplication_key) not in reported_keys:
                reported_keys.add((file, line, finding.rule, deduplication_key))
                message = f"{finding.message} (Seen in /{finding.file}.)"
                yield finding._replace(file=file, line=line, message=message)


def _find_best_line(
    lines: _SourceLines, needles: tuple[str, ...], finding: Finding
) -> list[_Location]:
    """Return the line, if any, that contains a needle and shares the most words with `finding`."""
    finding_words = set(finding.text.split())
    candidates = [
        (-len(finding_words.intersection(text.split())), location)
        for location, text in lines
        if any(needle in text for needle in needles)
    ]
    return [min(candidates)[1]] if candidates else []


def _split_lines(locations: Iterable[SourceLocation]) -> _SourceLines:
    """Split each location into lines. All lines of a catalog entry map to the entry's line."""
    return [
        ((file, line + (0 if file.endswith(".po") else offset)), text)
        for file, line, content in locations
        for offset, text in enumerate(
            (content if isinstance(content, str) else extract_plain_text(content, "\n")).split("\n")
        )
    ]


def _iterate_shared_locations(site: Site) -> Iterator[SourceLocation]:
    """Yield the text that any page can get from the layouts, the facts and the claims."""
    facts = site.facts
    for file, (static_text, literals) in site.templates.text_by_file.items():
        yield SourceLocation(file, 1, static_text)
        for literal in literals:
            yield SourceLocation(file, literal.line, facts.fill_placeholders(literal.text))
    for file in (THEME_FILE, NAVIGATION_FILE):
        with suppress(SourceError):  # Both files are optional.
            yield SourceLocation(file, 1, site.sources.read_text(file))
    for path in facts.values:
        yield SourceLocation(FACTS_FILE, facts.source.get_line(*path.split(".")), facts[path])
    for message in (claim.get_message() for claim in facts.claims.values()):
        translations = (
            site.catalogs.find_translation(language, message)
            for language in facts.translated_languages
        )
        for entry in filter(None, (message, *translations)):
            yield SourceLocation(entry.file, entry.line, facts.fill_placeholders(entry.text))
