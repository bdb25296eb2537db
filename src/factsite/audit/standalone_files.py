"""Audit a file that is not part of the site, such as a draft post or a README."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cached_property

from factsite.audit.auditor import Auditor
from factsite.audit.extract.archives import ARCHIVE_SUFFIXES, unpack_documents
from factsite.audit.extract.parsed_file import MARKDOWN_KIND, TEXT_KIND, parse_file
from factsite.audit.extract.passages import extract_file_passages
from factsite.audit.rules.version_exemptions import (
    is_version_finding,
    remove_exempt_version_findings,
)
from factsite.core.diagnostics import Finding
from factsite.core.placeholders import PLACEHOLDER
from factsite.facts.passage import Passage
from factsite.review.ledger import Ledger, get_passage_key
from factsite.review.status import Review
lazy from factsite.tracking.document import Document

_SOFT_LINE_BREAK = re.compile(r"(?<![.!?。\f])\f[ >]*+(?=[a-z])")
_LINK_TARGET_OR_NON_ALPHANUMERIC_PATTERN = re.compile(r"\]\([^()\s]*+\)|[\W_]+")
_ACCEPT_HINT = "publish it as it is, or list its file under `also_audit` and review it"


def find_value_errors(auditor: Auditor, name: str, data: bytes, today: date) -> list[Finding]:
    """Return wrong values and stale claims in the file `name`. Omit `missing-claim`."""
    if name.endswith(ARCHIVE_SUFFIXES):
        members = unpack_documents(name, data)
        return [
            finding for member in members for finding in find_value_errors(auditor, *member, today)
        ]
    if (parsed_file := parse_file(name, data)) is None:
        return []
    # Unlike generated files, standalone Markdown and text may be hard-wrapped.
    if parsed_file.kind in (MARKDOWN_KIND, TEXT_KIND):
        parsed_file.words = _SOFT_LINE_BREAK.sub("\n", parsed_file.words)
    findings = auditor.scan_text(name, parsed_file).get_findings(today)
    if any(map(is_version_finding, findings)):
        documents = [Document(name, parsed_file.source)]
        findings = list(remove_exempt_version_findings(findings, auditor.value_rules, documents))
    return [finding for finding in findings if finding.rule != "missing-claim"]


def remove_claim_sentences(auditor: Auditor, passage: Passage) -> Passage:
    """Replace current claim sentences in `passage` with placeholders, which need no review."""
    text, sentences = " ".join(passage.text.replace("\\", "").split()), auditor.sentences
    current_sentences = [
        sentence for sentence in sentences.find_sentences(text) if sentences.is_current(sentence)
    ]
    for sentence in current_sentences:
        text = text.replace(sentence.text, f"{{{{ claims.{sentence.claim} }}}}")
    return passage._replace(text=text) if current_sentences else passage


class StandaloneAuditor:
    """Audit files that have no ledger, reporting only passages that mention a subject.

    If `site_review` is given, text that the site has already reviewed is accepted.
    """

    def __init__(self, auditor: Auditor, site_review: Review | None = None) -> None:
        self._auditor, self._site_review = auditor, site_review
        self._review = Review(Ledger(), auditor.vocabulary, ())

    def audit_file(self, name: str, data: bytes, today: date) -> list[Finding]:
        """Return the value errors and unreviewed passages in the file `name`, sorted by line."""
        findings = find_value_errors(self._auditor, name, data, today)
        matched_texts_by_line: dict[int, list[str]] = {}
        for finding in findings:
            if finding.rule in ("wrong-value", "stale-claim"):
                matched_texts_by_line.setdefault(finding.line, []).append(finding.matched_text)
        for passage in extract_file_passages(name, data, self._auditor.facts, about=()):
            lines = range(passage.line, passage.line + passage.text.count("\n") + 1)
            findings += self._audit_passage(
                passage, [text for line in lines for text in matched_texts_by_line.get(line, ())]
            )
        return sorted(findings, key=lambda finding: finding.line)

    def _audit_passage(self, passage: Passage, matched_texts: list[str]) -> Iterator[Finding]:
        """Yield a review finding for `passage`, ignoring the already reported `matched_texts`."""
        text = " ".join(
            remove_claim_sentences(self._auditor, passage).text.replace("\\", "").split()
        )
        invalid_values = [value for value in matched_texts if value in text]
        for invalid_value in invalid_values:
            text = text.replace(invalid_value, "~")
        for remainder in self._auditor.vocabulary.select_reviewable_passages(
            [passage._replace(text=text)]
        ):
            if not self._is_reviewed_on_site(passage):
                self._review.passages = {(key := get_passage_key(remainder)): remainder}
                finding = self._review.build_finding(
                    self._review.build_pending_review(key, {}), _ACCEPT_HINT
                )
                # Defer an `unreviewed` finding until the passage's value errors are fixed.
                if finding.rule == "suspect" or not invalid_values:
                    yield finding._replace(text=passage.text)

    def _is_reviewed_on_site(self, passage: Passage) -> bool:
        """Return whether the site has reviewed this text, and no heading changes its subject."""
        if (headings := self._reviewed_texts.get(_strip_markup(passage.text))) is None:
            return False
        find_components = self._auditor.vocabulary.find_mentioned_components
        is_independent_of_headings = bool(find_components(passage.text)) or not any(
            map(find_components, passage.heading_path)
        )
        return is_independent_of_headings or any(
            _strip_markup(heading) in headings for heading in passage.heading_path
        )

    @cached_property
    def _reviewed_texts(self) -> dict[str, set[str]]:
        """Map the normalized text of each visible, reviewed site passage to its headings."""
        headings_by_text: dict[str, set[str]] = {}
        if review := self._site_review:
            unreviewed_keys = set(review.find_unreviewed_keys({}))
            for key, passage in review.passages.items():
                if key not in unreviewed_keys and review.is_visible(key, review.facts.settings):
                    text, *headings = (
                        self._render_text(part, key.language)
                        for part in (key.text, *passage.heading_path)
                    )
                    headings_by_text.setdefault(text, set()).update(headings)
        return headings_by_text

    def _render_text(self, text: str, language: str) -> str:
        """Resolve the placeholders in `text` and strip its markup."""
        facts = self._auditor.facts

        def resolve_placeholder(match: re.Match[str]) -> str:
            namespace, _, key = match[1].partition(".")
            if namespace == "claims" and key in facts.claims and language in facts.languages:
                return self._auditor.sentences.get_current_sentence(key, language)
            return facts.fill_placeholders(match[0])

        return _strip_markup(PLACEHOLDER.sub(resolve_placeholder, text))


def _strip_markup(text: str) -> str:
    """Keep only letters and digits, which are identical in Markdown and HTML."""
    return _LINK_TARGET_OR_NON_ALPHANUMERIC_PATTERN.sub("", text)
