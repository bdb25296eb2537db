"""Run the review over a project: the site's passages and the files listed under `also_audit`."""

from collections.abc import Iterator
from datetime import date

from factsite.audit.extract.passages import extract_file_passages
from factsite.audit.standalone_files import find_value_errors, remove_claim_sentences
from factsite.build.builder import Builder
from factsite.build.cache import BuildResult
from factsite.build.incremental_review import count_backlog_incrementally
from factsite.build.project import Project
from factsite.build.stale_values import StaleValueFinder
from factsite.content.source_files import compute_digest
from factsite.core.diagnostics import Finding, SourceError, format_command
from factsite.core.filesystem import read_bytes
from factsite.facts.passage import Passage
from factsite.review.ledger import Ledger, read_ledger_bytes
from factsite.review.status import Review

type _FileContents = list[tuple[str, bytes]]


def build_review(project: Project, build_results: dict[str, BuildResult]) -> Review:
    """Build the project's `Review`.

    Raise SourceError if a listed file is unreadable, since its records would otherwise appear
    unused.
    """
    extra_passages = _extract_extra_passages(project, list(_read_extra_files(project)))
    return _create_review(project, build_results, extra_passages, read_ledger_bytes(project.root))


def run_review(
    builder: Builder, build_results: dict[str, BuildResult], today: date
) -> tuple[list[Finding], int]:
    """Return the stale values and review findings, and the backlog count of the scenarios."""
    project = builder.project

    def compute_result() -> tuple[list[Finding], int]:
        value_errors = [
            finding
            for file in extra_files
            for finding in find_value_errors(project.auditor, *file, today)
        ]
        extra_passages = _extract_extra_passages(project, extra_files)
        review_inputs = project, build_results, extra_passages, ledger_bytes
        if (backlog_count := count_backlog_incrementally(*review_inputs)) is not None:
            return value_errors, backlog_count
        review = _create_review(*review_inputs)
        return [*value_errors, *review.collect_findings()], review.count_scenario_backlog()

    try:
        extra_files, ledger_bytes = (
            list(_read_extra_files(project)),
            read_ledger_bytes(project.root),
        )
        file_digests = (
            compute_digest(ledger_bytes),
            [(name, compute_digest(data)) for name, data in extra_files],
        )
        configuration = repr(
            (today, format_command(""), builder.site.claims_fingerprint, file_digests)
        )
        inputs = b"".join(
            [configuration.encode(), *(result.passages.data for result in build_results.values())]
        )
        findings, backlog_count = project.cache.get_cached_result("review", inputs, compute_result)
        return StaleValueFinder(builder).collect_findings(extra_files) + findings, backlog_count
    except SourceError as error:
        return error.findings, 0


def _create_review(
    project: Project,
    build_results: dict[str, BuildResult],
    extra_passages: list[Passage],
    ledger_bytes: bytes,
) -> Review:
    site_passages = (
        passage for result in build_results.values() for passage in result.passages.value
    )
    passages = [*site_passages, *extra_passages]
    return Review(Ledger.parse_bytes(ledger_bytes), project.vocabulary, passages)


def _extract_extra_passages(project: Project, extra_files: _FileContents) -> list[Passage]:
    return project.vocabulary.select_reviewable_passages(
        remove_claim_sentences(project.auditor, passage)
        for name, data in extra_files
        for passage in extract_file_passages(name, data, project.facts)
    )


def _read_extra_files(project: Project) -> Iterator[tuple[str, bytes]]:
    """Yield (relative path, content) for each file that `also_audit` matches."""
    root = project.root
    for index, entry in enumerate(project.facts.also_audit):
        is_inside_root = entry and not entry.startswith("/") and ".." not in entry.split("/")
        pattern = f"{entry}/**/*" if (root / entry).is_dir() else entry
        paths = (
            sorted(path for path in root.glob(pattern) if path.is_file()) if is_inside_root else []
        )
        if not paths:
            message = f"The project has no file `{entry}`. Correct the path, or remove it."
            key_path = ("also_audit", index)
            raise SourceError(project.facts.source.create_finding(key_path, "bad-fact", message))
        for name in (path.relative_to(root).as_posix() for path in paths):
            yield name, read_bytes(root, name)
