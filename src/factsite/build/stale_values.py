"""Run the stale-value matcher over a site's sources and its `also_audit` files."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial

from factsite.audit.extract.parsed_file import get_file_kind
from factsite.audit.rules.version_exemptions import mark_used_exemptions
from factsite.build.builder import Builder
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import decode_text
from factsite.core.urls import CONTENT_DIRECTORY
from factsite.facts.history import list_tracked_facts
from factsite.facts.model import FACTS_FILE
from factsite.tracking.model import STALE_RULE, Kind
lazy from factsite.tracking.document import Document
lazy from factsite.tracking.matcher import Matcher

_CODE_SUFFIXES = (".css", ".js", ".mjs")  # Under site/, these have no text for readers.


class StaleValueFinder:
    """Finds previous values of the site's tracked facts. Results are cached per file."""

    def __init__(self, builder: Builder) -> None:
        self._project, self._site = builder.project, builder.site
        self._tracked_facts = [
            fact
            for fact in list_tracked_facts(self._project.facts)
            if fact.previous or fact.kind == Kind.MINIMUM
        ]

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._tracked_facts)

    def collect_findings(self, extra_files: Iterable[tuple[str, bytes]]) -> list[Finding]:
        """Return the findings in the sources, and in `extra_files`, given as (path, content)."""
        get_cached_result, findings = self._project.cache.get_cached_result, []
        for file in self._list_source_files():
            with suppress(SourceError):  # Rendering reports an unreadable source.
                digest = self._site.sources.load_file(file)
                check_file = partial(self._check_source, file)
                findings += get_cached_result(f"{STALE_RULE} {file}", digest, check_file)
        if not self._tracked_facts:
            return findings
        for file, data in extra_files:
            with suppress(SourceError):  # The audit reports a document that is not UTF-8.
                check_file = partial(self._check_extra_file, file, data)
                findings += get_cached_result(f"{STALE_RULE} /{file}", data, check_file)
        findings += self._check_fact_messages()
        digest = self._site.sources.get_directory_fingerprint("locales")
        return findings + get_cached_result(STALE_RULE, digest, self._check_translations)

    def _list_source_files(self) -> list[str]:
        """Return the published text sources. With no fact to check, only pages with `facts:`."""
        sources, pages = self._site.sources, self._site.page_index.pages
        if not self._tracked_facts:
            return [file for file in pages if "facts:" in sources.read_text(file)]
        site_files = (
            file for file in sources.list_files("site") if not file.endswith(_CODE_SUFFIXES)
        )
        return [
            file
            for file in (*sources.list_files(CONTENT_DIRECTORY), *site_files)
            if get_file_kind(file)
            and (
                pages[file].exists and not pages[file].date
                if file in pages
                else self._site.is_file_published(file)
            )
        ]

    def _check_source(self, file: str) -> list[Finding]:
        text = self._site.sources.read_text(file)
        document = Document(file, self._fill_product_name(text))
        findings = self._check_document(document)
        if document.find_unused_exemptions():
            mark_used_exemptions(document, self._project.auditor.value_rules)
        return findings + document.find_unused_exemptions()

    def _check_extra_file(self, file: str, data: bytes) -> list[Finding]:
        # Unused exemptions are not reported, since `check` may use them for other facts.
        return self._check_document(Document(file, decode_text(data, file)))

    def _check_document(self, document: Document) -> list[Finding]:
        return [value.to_finding() for value in self._matcher.find_stale_values(document)]

    def _check_message(self, text: str, file: str, line: int) -> Iterator[Finding]:
        for finding in self._check_document(Document("message.md", self._fill_product_name(text))):
            yield finding._replace(file=file, line=line)

    def _check_fact_messages(self) -> Iterator[Finding]:
        """Check the prose facts and the claim sentences that the current values select."""
        facts = self._project.facts
        for message in (
            *facts.prose.values(),
            *(claim.get_message() for claim in facts.claims.values()),
        ):
            yield from self._check_message(message.text, FACTS_FILE, message.line)

    def _check_translations(self) -> list[Finding]:
        """Check each translation for stale values that its source text doesn't also contain."""
        return [
            finding
            for (_, _, source_text), translation in self._project.catalogs.entries.items()
            for finding in self._check_message(*translation)
            if finding.matched_text not in source_text
        ]

    def _fill_product_name(self, text: str) -> str:
        """Resolve the product name placeholder in `text`, so that the matcher sees the name."""
        return text.replace("{{ facts.product.name }}", self._project.facts["product.name"])


def remove_duplicate_stale_values(findings: list[Finding]) -> list[Finding]:
    """Remove each `stale-value` finding whose value on that line is also a `wrong-value`."""
    wrong_values = {
        (finding.file, finding.line, finding.matched_text)
        for finding in findings
        if finding.rule == "wrong-value"
    }
    return [
        finding
        for finding in dict.fromkeys(findings)
        if finding.rule != STALE_RULE
        or (finding.file, finding.line, finding.matched_text) not in wrong_values
    ]
