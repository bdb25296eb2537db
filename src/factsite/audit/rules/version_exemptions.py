"""Remove the `wrong-value` findings for versions that history or an exemption justifies."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from html import unescape

from factsite.audit.rules.values import ValueRules, is_version
from factsite.core.diagnostics import Finding
lazy from factsite.tracking.document import Document

type Findings = tuple[Finding, ...]
_WORD_PATTERN = re.compile(r"\w+")


def is_version_finding(finding: Finding) -> bool:
    """Return whether `finding` reports a wrong version."""
    return finding.rule == "wrong-value" and is_version(finding.matched_text)


def remove_exempt_version_findings(
    findings: Iterable[Finding],
    rules: ValueRules,
    documents: Sequence[Document],
    *,
    allows_history: bool = True,
) -> Findings:
    """Return `findings` without those for versions in historical or exempted source text.

    `documents` are the sources of the file that has the findings. Without `allows_history`, only
    their exemption comments count.
    """
    return tuple(
        finding
        for finding in findings
        if not (
            is_version_finding(finding)
            and _is_exempt(
                finding, documents, allows_history and rules.is_past_version(finding.matched_text)
            )
        )
    )


def _is_exempt(finding: Finding, documents: Sequence[Document], allows_history: bool) -> bool:
    """Return whether each occurrence in `documents` that best matches `finding` is exempt."""
    version, tokens = finding.matched_text, set(_WORD_PATTERN.findall(finding.text))
    results_by_similarity: dict[float, list[bool]] = {}
    for document in documents:
        for start, end in _find_occurrences(document, version):
            source_tokens = set(
                _WORD_PATTERN.findall(version.join(document.get_excerpt(start, end)))
            )
            similarity = len(tokens & source_tokens) / len(tokens | source_tokens)
            results_by_similarity.setdefault(similarity, []).append(
                (allows_history and document.is_history(start, end)) or document.is_exempt(start)
            )
    return bool(results_by_similarity) and all(results_by_similarity[max(results_by_similarity)])


def find_exempt_lines(document: Document, version: str) -> set[int]:
    """Return the numbers of the lines in `document` where a comment exempts `version`."""
    starts = (start for start, _ in _find_occurrences(document, version))
    return {document.locate_line(start)[0] for start in starts if document.is_exempt(start)}


def mark_used_exemptions(document: Document, rules: ValueRules) -> None:
    """Mark as used each exemption in `document` that covers a wrong version."""
    for version in {error.culprit for _, error in rules.check_blocks(document.text)}:
        for start, _ in _find_occurrences(document, version) if is_version(version) else ():
            document.is_exempt(start)  # Marks the matching exemption as used.


def _find_occurrences(document: Document, version: str) -> Iterator[tuple[int, int]]:
    pattern = rf"(?<!\d)(?<!\d\.){re.escape(version)}(?!\.?\d)"
    return (match.span() for match in re.finditer(pattern, document.text))


def remove_past_version_findings(findings: Findings, rules: ValueRules) -> Findings:
    """Return `findings` without those for past versions, which a post may mention."""
    return tuple(finding for finding in findings if not _is_past_version_finding(finding, rules))


def remove_quoted_version_findings(
    findings: Findings, rules: ValueRules, quoted: Collection[str], source_texts: Iterable[str]
) -> Findings:
    """Return `findings` without those for past versions that occur only in text from posts.

    `quoted` is the post text that the build inserted, and `source_texts` is the file's own text.
    """
    past_version_findings = [
        finding for finding in findings if _is_past_version_finding(finding, rules)
    ]
    if not past_version_findings:
        return findings
    # Text that the source also contains is not exempt. Otherwise a post titled "Sprout 1.2" would
    # exempt "Download Sprout 1.2" on a page that lists the post.
    source_text = "\n".join(text for text in source_texts if text not in quoted)
    exempt_findings = []
    for finding in past_version_findings:
        remainder = unescape(finding.text)
        matching_quotes = [
            text for text in quoted if finding.matched_text in text and text not in source_text
        ]
        for quote in sorted(matching_quotes, key=len, reverse=True):
            remainder = remainder.replace(quote, "")
        if finding.matched_text not in remainder:
            exempt_findings.append(finding)
    return tuple(finding for finding in findings if finding not in exempt_findings)


def _is_past_version_finding(finding: Finding, rules: ValueRules) -> bool:
    return finding.rule == "wrong-value" and rules.is_past_version(finding.matched_text)
