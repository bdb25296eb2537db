"""The per-file result that the site-wide audit rules consume."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from factsite.core.diagnostics import Finding

type ClaimOccurrences = tuple[tuple[str, str], ...]  # One (claim id, language) per occurrence.


class Scan(NamedTuple):
    """Everything that `Auditor.audit_scans` needs from one file. The build caches it."""

    language: str = ""
    claims: ClaimOccurrences = ()  # Current claims. In HTML, only valid `data-claim` elements.
    sentences: ClaimOccurrences = ()  # Current claim sentences, with or without `data-claim`.
    altered_claims: tuple[str, ...] = ()  # Ids of the claims that have a finding in this file.
    findings: tuple[Finding, ...] = ()
    dated_findings: tuple[tuple[date, Finding], ...] = ()  # Each applies from its date onward.
    anchors: tuple[str, ...] = ()
    links: tuple[str, ...] = ()  # As written in the file. `targets` and `lines` are parallel.
    targets: tuple[str, ...] = ()
    lines: tuple[int, ...] = ()
    alternates: tuple[tuple[str, str, str, int], ...] = ()  # (language, link, target, line)
    members: tuple[tuple[str, Scan], ...] = ()  # For an archive, (member path, scan).
    is_redirect: bool = False

    def get_findings(self, today: date) -> list[Finding]:
        """Return `findings` and the dated findings that apply on `today`."""
        due_findings = (
            finding for start_date, finding in self.dated_findings if start_date <= today
        )
        return [*self.findings, *due_findings]


def flatten_scans(scans: Mapping[str, Scan]) -> dict[str, Scan]:
    """Return `scans` plus one entry for each archive member."""
    return {**scans, **{path: member for scan in scans.values() for path, member in scan.members}}
