"""Audit an existing output directory or standalone files against the project's sources."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path

from factsite.audit.extract.passages import extract_file_passages
from factsite.audit.standalone_files import StandaloneAuditor
from factsite.build.builder import Builder
from factsite.build.cache import map_outputs_to_sources
from factsite.build.pipeline import BuildReport, collect_source_findings, get_hidden_paths
from factsite.build.project import Project
from factsite.build.publish import read_output_marker
from factsite.build.review_runner import build_review, run_review
from factsite.content.source_files import compute_digest, iterate_files
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import read_bytes
from factsite.facts.passage import Passage
from factsite.manifest import get_manifest_url_path
from factsite.review.ledger import Ledger
from factsite.review.status import Review

_STANDALONE_SUFFIXES = (".html", ".htm", ".md", ".markdown", ".txt", ".json", ".svg")


def get_built_base_url(path: Path, project: Project) -> str | None:
    """Return the base URL that the directory `path` was built for.

    Return None if it has no output marker or manifest; it is then audited as standalone files.
    """
    if marker := read_output_marker(path):
        return marker[0]
    manifest_file = get_manifest_url_path(project.facts)[1:]
    with suppress(SourceError, ValueError, KeyError, TypeError):
        return str(json.loads(read_bytes(path.resolve(), manifest_file))["base_url"])
    return None


class ReferenceBuild:
    """An in-memory build of the sources, with which a copy of the site is compared."""

    def __init__(self, project: Project) -> None:
        self.project, self._builder = project, Builder(project, scanning=True)
        self._build_results = self._builder.build_sources()
        self._source_by_output = map_outputs_to_sources(self._build_results)
        self.paths = self._source_by_output.keys()

    def has_identical_file(self, path: str, data: bytes) -> bool:
        """Return whether the sources build exactly `data` at `path`."""
        return path in self.paths and self._build_results[self._source_by_output[path]].digests[
            path
        ] == compute_digest(data)

    def read_output(self, path: str) -> bytes:
        """Render `path` again, since the cache stores no output. Return b"" if it is not built."""
        outputs = (
            self._builder.render_source(self._source_by_output[path])[0]
            if path in self.paths
            else None
        )
        return (outputs or {}).get(path, b"")

    def audit_copy(self, files: Mapping[str, bytes | None], today: date) -> BuildReport:
        """Apply every rule to `files`. A value of None means that the file is assumed unchanged."""
        auditor, vocabulary = self.project.auditor, self.project.vocabulary
        report, added_passages = (
            BuildReport([], hidden_paths=get_hidden_paths(self._builder.site.page_index)),
            [],
        )
        for path, data in files.items():
            if data is None or self.has_identical_file(path, data):
                report.scans[path] = self._build_results[self._source_by_output[path]].scans.value[
                    path
                ]
                continue
            report.scans[path] = auditor.scan_file(path, data)
            if path in self.paths or path.endswith(_STANDALONE_SUFFIXES):
                with suppress(SourceError):  # scan_file has already reported the error.
                    added_passages += self._find_added_passages(path, data)
        review = Review(Ledger(), vocabulary, vocabulary.select_reviewable_passages(added_passages))
        accept_hint = "put it in the sources and review it there"
        review_findings = [
            review.build_finding(review.build_pending_review(key, {}), accept_hint)
            for key in review.passages
        ]
        report.findings = (
            auditor.audit_scans(report.scans, today, report.hidden_paths) + review_findings
        )
        return report

    def _find_added_passages(self, path: str, data: bytes) -> list[Passage]:
        """Return the passages in `data` that the sources don't build, which are unreviewed."""
        facts = self.project.facts
        expected_texts = {
            passage.text for passage in extract_file_passages(path, self.read_output(path), facts)
        }
        return [
            passage
            for passage in extract_file_passages(path, data, facts)
            if passage.text not in expected_texts
        ]

    def get_source_findings(self, today: date) -> list[Finding]:
        """Return the source errors and review findings, which the output does not reveal."""
        return (
            collect_source_findings(self._build_results)
            + run_review(self._builder, self._build_results, today)[0]
        )


def audit_output_directory(project: Project, output_directory: Path, today: date) -> BuildReport:
    """Audit every file in `output_directory`, and the sources that it was built from."""
    reference, resolved_directory = ReferenceBuild(project), output_directory.resolve()
    paths = (file.removeprefix("./") for file in iterate_files(resolved_directory, "."))
    report = reference.audit_copy(
        {path: read_bytes(resolved_directory, path) for path in paths}, today
    )
    report.findings = [
        finding._replace(file=f"{output_directory}/{finding.file}") for finding in report.findings
    ]
    report.findings += reference.get_source_findings(today)
    return report


def audit_standalone_files(project: Project, paths: list[Path], today: date) -> Iterator[Finding]:
    """Yield the findings for each file in `paths`, searching directories recursively."""
    auditor = StandaloneAuditor(
        project.auditor, build_review(project, Builder(project).build_sources())
    )
    for path in paths:
        descendants = (
            descendant
            for descendant in sorted(path.rglob("*"))
            if descendant.suffix.lower() in _STANDALONE_SUFFIXES
        )
        for file in filter(Path.is_file, descendants) if path.is_dir() else [path]:
            try:
                if path.is_dir():
                    data = read_bytes(path.resolve(), file.relative_to(path).as_posix())
                else:
                    data = read_bytes(file.resolve().parent, file.resolve().name)
                yield from auditor.audit_file(str(file), data, today)
            except SourceError as error:
                yield from (finding._replace(file=str(file)) for finding in error.findings)
