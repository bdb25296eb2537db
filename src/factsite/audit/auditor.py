"""Audit a built site in two phases: scan each file independently, then check all scans together."""

import re
import sys
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from functools import cached_property

from factsite.audit.extract.archives import ARCHIVE_SUFFIXES, MEMBER_SEPARATOR, unpack_documents
from factsite.audit.extract.parsed_file import (
    BLOCK_SEPARATOR,
    HTML_KIND,
    MARKDOWN_KIND,
    ParsedFile,
    find_css_links,
    parse_file,
)
from factsite.audit.rules import links
from factsite.audit.rules.claims import ClaimSentenceIndex, compare_manifest
from factsite.audit.rules.product import Fault, ProductRules
from factsite.audit.rules.required_claims import RequiredClaims
from factsite.audit.rules.values import ValueRules
from factsite.audit.scan import Scan, flatten_scans
from factsite.core.cloudflare_rules import PATH_PARAMETER, REDIRECTS_FILE, parse_redirects
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.urls import FEED_FILE
from factsite.facts.history import list_history_entries
from factsite.facts.model import Facts
from factsite.i18n.catalogs import Catalogs
from factsite.review.vocabulary import Vocabulary

_COMMENT_OR_STRIKETHROUGH = re.compile(r"(?<![\\`])<!--(?:(?!<!--).)*?-->|~~[^~\f]++~~", re.DOTALL)
_HISTORY_ENTRY_DATE_PATTERN = re.compile(r"2\d{3}-\d\d-\d\d(?=: )")
_ATOM_ID_PATTERN = re.compile(r"<id>[^<]*+</id>")


class Auditor:
    """Apply every rule that needs no human review to the files of a site at `base_url`."""

    def __init__(
        self, facts: Facts, catalogs: Catalogs, base_url: str, vocabulary: Vocabulary
    ) -> None:
        self.facts = facts
        self.catalogs = catalogs
        self.base_url = base_url
        self.vocabulary = vocabulary
        self._link_checker = links.LinkChecker(base_url, facts["product.url"])

    @cached_property
    def sentences(self) -> ClaimSentenceIndex:
        """The index of claim sentences for every value and language."""
        return ClaimSentenceIndex(self.catalogs)

    @cached_property
    def product_rules(self) -> list[ProductRules]:
        """One instance of each `ProductRules` subclass that an enabled extension lists."""
        rule_classes = (
            rule_class for extension in self.facts.extensions for rule_class in extension.rules()
        )
        return [rule_class(self.facts, self.base_url) for rule_class in rule_classes]

    @cached_property
    def value_rules(self) -> ValueRules:
        """The rules for names, URLs, versions, licences and prices."""
        return ValueRules(
            self.facts, self.base_url, self.vocabulary.get_value_phrases, self.product_rules
        )

    @cached_property
    def required_claims(self) -> RequiredClaims:
        """The rules for which files must state which claims."""
        return RequiredClaims(self.facts, self.sentences, self.product_rules)

    def scan_file(self, path: str, data: bytes) -> Scan:
        """Scan one file.

        The result depends on neither other files nor the date, so it is cacheable.
        """
        try:
            if path.endswith(ARCHIVE_SUFFIXES):
                members = unpack_documents(path, data)
                return Scan(
                    members=tuple((name, self.scan_file(name, body)) for name, body in members)
                )
            if (parsed_file := parse_file(path, data)) is None:
                return Scan()
        except SourceError as error:
            return Scan(findings=tuple(error.findings))
        scan = self._add_links(path, parsed_file, self.scan_text(path, parsed_file))
        if parsed_file.refreshes:
            return scan._replace(is_redirect=True)
        if path == self.required_claims.manifest_path:
            differences = list(compare_manifest(path, parsed_file, self.catalogs, self.base_url))
            findings = (*scan.findings, *(finding for _, finding in differences))
            return scan._replace(
                altered_claims=tuple(claim for claim, _ in differences), findings=findings
            )
        return scan

    def scan_text(self, path: str, parsed_file: ParsedFile) -> Scan:
        """Check the values and claims in `parsed_file`.

        Standalone files get only this part of a scan.
        """
        top_directory = path.partition("/")[0]
        language = (
            top_directory if top_directory in self.facts.languages else self.facts.source_language
        )
        if parsed_file.tag and top_directory != language:
            language = self.sentences.get_language_code(parsed_file.tag) or language
        parsed_file.words = self._remove_history_entries(parsed_file.words)
        value_findings = list(self._find_value_errors(path, parsed_file))
        findings = [finding for start_date, finding in value_findings if not start_date]
        element_claims, altered_claims = [], []
        for element in parsed_file.marks:
            element_language = self.sentences.get_language_code(element.language_tag) or language
            if (
                element_language == self.facts.source_language
                and self.sentences.check_claim_element(element, element_language)
            ):
                element_language = language  # An untranslated passage has translated claims.
            if error := self.sentences.check_claim_element(element, element_language):
                line = parsed_file.find_line(element.text or element.claim, element.claim)
                rule, message = error
                findings.append(
                    Finding(path, line, rule, element.text, message, matched_text=element.text)
                )
                altered_claims.append(element.claim)
            else:
                element_claims.append((element.claim, element_language))
        sentence_claims, line, invalid_element_count = [], 0, len(altered_claims)
        for sentence in self.sentences.find_sentences(_get_visible_text(parsed_file)):
            if self.sentences.is_current(sentence):
                sentence_claims.append((sentence.claim, sentence.language))
            elif sentence.claim not in altered_claims[:invalid_element_count]:
                line = parsed_file.find_line(sentence.text, sentence.text[:12], after=line)
                findings.append(self.sentences.build_stale_finding(path, line, sentence))
                altered_claims.append(sentence.claim)
        dated_findings = [
            (start_date, finding) for start_date, finding in value_findings if start_date
        ]
        claims, sentences = tuple(sorted(element_claims)), tuple(sorted(sentence_claims))
        if parsed_file.kind != HTML_KIND or claims == sentences:
            claims = sentences
        return Scan(
            language,
            claims,
            sentences,
            tuple(altered_claims),
            tuple(findings),
            tuple(dated_findings),
        )

    def _remove_history_entries(self, text: str) -> str:
        """Remove from `text` the sentences for past values that follow their recorded date."""
        for entry_date in set(_HISTORY_ENTRY_DATE_PATTERN.findall(text)):
            for entry_text in self._history_texts.get(entry_date, ()):
                text = text.replace(entry_text, entry_date)
        return text

    @cached_property
    def _history_texts(self) -> dict[str, list[str]]:
        """Each history entry that is not a current claim, in each language, by its ISO date."""
        texts: dict[str, list[str]] = {}
        for entry in list_history_entries(self.facts):
            for code in self.facts.languages:
                text = self.catalogs.render_history_entry(entry, code)
                current_sentence = entry.claim and self.sentences.get_current_sentence(
                    entry.claim, code
                )
                if text != f"{entry.date}: {current_sentence}":
                    texts.setdefault(entry.date.isoformat(), []).append(text)
        # Longest first, since one entry can be a prefix of another.
        return {day: sorted(group, key=len, reverse=True) for day, group in texts.items()}

    def _find_value_errors(
        self, path: str, parsed_file: ParsedFile
    ) -> Iterator[tuple[date | None, Finding]]:
        """Yield (start date or None, finding) for each wrong value, once per source line."""
        rules = self.value_rules
        external_links = [
            link
            for link in parsed_file.links
            if ":" in link and not link.startswith(self.base_url + "/")
        ]
        block_errors = list(
            rules.check_blocks(BLOCK_SEPARATOR.join([parsed_file.words, *external_links]))
        )
        field_errors: list[Fault] = [
            error for document in parsed_file.documents for error in rules.check_document(document)
        ]
        for product_rules in self.product_rules:
            field_errors += product_rules.in_file(path, parsed_file)
            for key, value in product_rules.fields(path, parsed_file):
                field_errors += rules.check_field(key, value)
        last_lines: dict[tuple[str, Fault], int] = {}
        block_errors += ((error.culprit, error) for error in field_errors)
        for block, error in block_errors:
            text = next((part for part in block.split("\n") if error.culprit in part), block)
            text = text.replace("`", "") if parsed_file.kind == HTML_KIND else text
            start = max(0, text.find(error.culprit) - 30)
            line = parsed_file.find_line(
                text[start:], error.culprit, after=last_lines.get((block, error), 0)
            )
            if line != last_lines.get((block, error)):
                finding = Finding(
                    path, line, error.rule, text.strip(), error.message, matched_text=error.culprit
                )
                yield error.since, finding
            last_lines[block, error] = line

    def _add_links(self, path: str, parsed_file: ParsedFile, scan: Scan) -> Scan:
        """Return `scan` with the file's anchors, internal links and hreflang alternates added."""
        # An Atom id is not a link: it stays the same when its post moves.
        text = (
            _ATOM_ID_PATTERN.sub("", parsed_file.words) if path == FEED_FILE else parsed_file.words
        )
        raw_links = [*parsed_file.links, *self._link_checker.find_site_urls(text)]
        if path.lower().endswith(".css"):
            raw_links += find_css_links(parsed_file.source)
        if parsed_file.kind == MARKDOWN_KIND or path.startswith("llms"):
            raw_links += links.extract_markdown_links(parsed_file.source)
            if links.get_html_page_path(path) == path:
                parsed_file.anchors = links.extract_heading_anchors(parsed_file)
        elif path == REDIRECTS_FILE:
            redirect_targets = (redirect.target for redirect in parse_redirects(parsed_file.source))
            raw_links = [target for target in redirect_targets if not PATH_PARAMETER.search(target)]
        targets_by_link = {}
        local_anchor_targets = {
            path + links.ANCHOR_SEPARATOR + anchor for anchor in parsed_file.anchors
        }
        for link in dict.fromkeys(raw_links):
            # In an archive member, only an absolute URL refers to the site.
            target = (
                self._link_checker.resolve_target(path, link)
                if MEMBER_SEPARATOR not in path or ":" in link
                else None
            )
            if target and target not in local_anchor_targets:
                targets_by_link[sys.intern(link)] = target
        lines = dict(
            zip(targets_by_link, parsed_file.find_link_lines(targets_by_link), strict=True)
        )
        alternates = tuple(
            (self.sentences.get_language_code(tag) or "", link, targets_by_link[link], lines[link])
            for tag, link in parsed_file.alternates
            if link in targets_by_link
        )
        anchors = tuple(map(sys.intern, parsed_file.anchors))
        return scan._replace(
            anchors=anchors,
            links=tuple(targets_by_link),
            targets=tuple(targets_by_link.values()),
            lines=tuple(lines.values()),
            alternates=alternates,
        )

    def audit_scans(
        self, scans: Mapping[str, Scan], today: date, absent: Collection[str] = ()
    ) -> list[Finding]:
        """Return all findings for the site whose files were scanned into `scans`.

        `absent` lists output paths that exist only in other scenarios, and so are not required.
        """
        files = flatten_scans(scans)
        findings = [finding for scan in files.values() for finding in scan.get_findings(today)]
        findings += self.required_claims.collect_findings(files, absent)
        findings += (finding for rules in self.product_rules for finding in rules.in_folder(files))
        external_paths = self.facts.source.data.get("external_paths", ())
        findings += self._link_checker.find_broken_links(files, external_paths)
        findings += links.find_unreciprocated_alternates(files)
        findings += links.find_orphan_pages(scans)
        return findings


def _get_visible_text(parsed_file: ParsedFile) -> str:
    """Return the file's text without Markdown comments and strikethrough."""
    text = parsed_file.words.replace("\n", " ")
    has_hiding_markup = parsed_file.kind != HTML_KIND and ("<!--" in text or "~~" in text)
    return _COMMENT_OR_STRIKETHROUGH.sub("", text) if has_hiding_markup else text
