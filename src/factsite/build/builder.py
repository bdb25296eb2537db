"""Build every source, reusing the cached results whose dependencies are unchanged."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import filterfalse, starmap
from typing import NamedTuple

from factsite.audit.extract.parsed_file import JSON_KIND, PROGRAM_KIND, get_file_kind
from factsite.audit.extract.passages import extract_file_passages
from factsite.audit.rules.version_exemptions import (
    is_version_finding,
    remove_exempt_version_findings,
    remove_past_version_findings,
    remove_quoted_version_findings,
)
from factsite.audit.scan import Scan
from factsite.build.cache import BuildResult, pack_value
from factsite.build.process_pool import map_in_processes
from factsite.build.project import Project
from factsite.build.publish import OUTPUT_MARKER_FILE, StagingArea
from factsite.build.withholding import find_withheld_files
from factsite.content.page_index import is_utf8, load_page_index
from factsite.content.source_files import SourceFiles, compute_digest
from factsite.core.cloudflare_rules import HEADERS_FILE
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import decode_text
from factsite.core.urls import (
    CONTENT_DIRECTORY,
    SEARCH_INDEX_DIRECTORY,
    STATIC_DIRECTORY,
    convert_source_to_url_path,
)
from factsite.facts.model import FACTS_FILE
from factsite.facts.passage import Passage
from factsite.outputs.headers import resolve_headers
from factsite.outputs.redirects import CUSTOM_REDIRECT_FILES
from factsite.outputs.site_files import AGGREGATE_OUTPUTS, INDEPENDENT_OUTPUTS
from factsite.render.context import Context, Output, RenderResult
from factsite.render.dependencies import compute_fingerprint
from factsite.render.message_extraction import extract_fact_messages, extract_layout_messages
from factsite.render.site import Site
from factsite.render.templates import Templates
from factsite.theme.pages import add_theme_pages
lazy from factsite.render.page import render_page
lazy from factsite.render.resolve.inline import resolve_css
lazy from factsite.tracking.document import Document


class Task(NamedTuple):
    """How to build one source."""

    file: str  # The source file. Output functions use the facts file.
    render: Output


class Builder:
    """Builds a project's sources: pages, copied files and output functions.

    Files are written only if there is a `staging` area, and scanned only if `scanning` is true.
    """

    def __init__(
        self, project: Project, staging: StagingArea | None = None, scanning: bool = False
    ) -> None:
        self.project, self._staging, self._scanning = project, staging, scanning
        self._cache = project.cache
        sources, facts = SourceFiles(project.root), project.facts
        subjects = project.vocabulary.subjects
        page_index = load_page_index(sources, facts, subjects, self._cache.page_index)
        templates = Templates(sources, self._cache.template_cache)
        if templates.theme:
            add_theme_pages(page_index, sources, facts)
        self.site = Site(facts, project.urls, sources, page_index, project.catalogs, templates)
        self._page_index = page_index  # As loaded, with every language version, for the cache.
        self._tasks = _create_tasks(self.site)

    def build_sources(self, *, save: bool = True) -> dict[str, BuildResult]:
        """Return the result of every source. If `save` is true, write the cache file.

        The phases are pages and independent outputs, then copied files, then aggregate outputs.
        """
        rendered_sources, copied_files, aggregate_sources = [], [], []
        for source, task in self._tasks.items():
            if task.render is _copy_file:
                copied_files.append(source)
            elif task.render in AGGREGATE_OUTPUTS:
                aggregate_sources.append(source)
            else:
                rendered_sources.append(source)
        results = self._build_phase(rendered_sources)
        if any(result.hidden_links for result in results.values()):
            withheld_files = find_withheld_files(
                self.site,
                self.project.auditor,
                results,
                {
                    get_copied_file_url_path(file)[1:]: file
                    for file in filter(is_utf8, copied_files)
                },
                lambda source: self.render_source(source)[0],
            )
            self.site = replace(self.site, withheld_files=withheld_files)
        results |= self._build_phase(copied_files)
        self.site = _add_aggregate_inputs(self.site, list(results.values()))
        results |= self._build_phase(aggregate_sources)
        self._cache.store_results(self._page_index, results)
        if save:
            self.project.save_cache()
        return results

    def render_source(self, source: str) -> tuple[Mapping[str, bytes] | None, RenderResult]:
        """Render `source` without the cache. Its files are None if it raised SourceError."""
        file, render = self._tasks[source]
        context = Context.create_root(self.site, file)
        try:
            outputs = render(context)
        except SourceError as error:
            context.report_findings(error.findings)
            outputs = None
        if context.render_result.findings:
            context.site.record_command_name()
        return outputs, context.render_result

    def _build_phase(self, sources: list[str]) -> dict[str, BuildResult]:
        get_fingerprint = cache(partial(compute_fingerprint, self.site))
        reused = {
            source: result
            for source in sources
            if (result := self._cache.build_results.get(source))
            and all(get_fingerprint(key) == value for key, value in result.dependencies.items())
            and (result.scans_digest or not self._scanning)
            and (
                not self._staging
                or all(starmap(self._staging.has_published_file, result.digests.items()))
            )
        }
        stale_sources = [source for source in sources if source not in reused]
        rebuilt = map_in_processes(self._build_source, stale_sources)
        return {source: reused.get(source) or rebuilt[source] for source in sources}

    def _build_source(self, source: str) -> BuildResult:
        outputs, result = self.render_source(source)
        files, scans = outputs or {}, {}
        for path, data in files.items():
            if self._scanning:
                scans[path] = self._scan_output(self._tasks[source].file, path, data, result)
            if self._staging:
                self._staging.stage_file(path, data)
        passages, extraction_errors = self._collect_passages(result)
        return BuildResult(
            file=self._tasks[source].file,
            failed=outputs is None,
            digests={path: compute_digest(data) for path, data in files.items()},
            dependencies=result.dependencies,
            findings=result.findings + extraction_errors,
            page_summaries=result.page_summaries,
            search_entries=result.search_entries,
            passages=pack_value(passages),
            hidden_links=tuple(dict.fromkeys(result.hidden_links)),
            render_result=pack_value(
                RenderResult(
                    messages=result.messages,
                    links=result.links,
                    included_files=result.included_files,
                )
            ),
            scans=pack_value(scans),
            scans_digest=_compute_scans_digest(scans) if self._scanning else b"",
        )

    def _scan_output(self, file: str, path: str, data: bytes, result: RenderResult) -> Scan:
        """Scan output `path` of source `file`. Drop findings for historical or exempt versions."""
        auditor = self.project.auditor
        scan = auditor.scan_file(path, data)
        if not any(map(is_version_finding, scan.findings)):
            return scan
        if path.startswith(SEARCH_INDEX_DIRECTORY):  # It repeats the pages, where exemptions apply.
            findings = tuple(filterfalse(is_version_finding, scan.findings))
        elif result.allows_past_versions:
            findings = remove_past_version_findings(scan.findings, auditor.value_rules)
        else:
            texts = (self.site.facts.fill_placeholders(passage.text) for passage in result.passages)
            findings = remove_quoted_version_findings(
                scan.findings, auditor.value_rules, result.post_metadata, texts
            )
        documents = list(self._load_documents({file, *result.included_files} - {FACTS_FILE}))
        # A page that lists posts describes the present, although its name may be "news".
        allows_history = result.allows_past_versions or not result.post_metadata
        findings = remove_exempt_version_findings(
            findings, auditor.value_rules, documents, allows_history=allows_history
        )
        return scan._replace(findings=findings)

    def _load_documents(self, files: set[str]) -> Iterator[Document]:
        for file in files:
            with suppress(SourceError):  # A binary file has no exemptions.
                yield Document(file, self.site.sources.read_text(file))

    def _collect_passages(self, result: RenderResult) -> tuple[list[Passage], list[Finding]]:
        """Return the reviewable passages of `result` and its embedded files, and parse errors."""
        passages, errors, facts = list(result.passages), [], self.project.facts
        select_reviewable = self.project.vocabulary.select_reviewable_passages
        for name, data, scope, line_offset in result.embedded_files:
            if (
                name == scope.file
                and scope.heading_path
                and get_file_kind(name) in (PROGRAM_KIND, JSON_KIND)
            ):
                # An included example is reviewed once, not once for each page that includes it.
                scope = scope._replace(about=(), heading_path=())
            try:
                extracted = extract_file_passages(
                    name, data, facts, scope.about, scope.heading_path
                )
            except SourceError as error:
                errors += error.findings
                continue
            if scope.when:  # Filter first: a branch's condition doesn't make a passage reviewable.
                extracted = [
                    passage._replace(when=scope.when & passage.when, mentioned_facts=None)
                    for passage in select_reviewable(extracted)
                ]
            if name != scope.file:  # A fenced code block: `name` only selects the parser.
                extracted = [
                    passage._replace(file=scope.file, line=line_offset + passage.line)
                    for passage in extracted
                ]
            passages += extracted
        return select_reviewable(dict.fromkeys(passages)), errors


def get_copied_file_url_path(file: str) -> str:
    """Return the URL path at which the content or static `file` is published."""
    if file.startswith(CONTENT_DIRECTORY):
        return convert_source_to_url_path(file)
    return file.removeprefix(STATIC_DIRECTORY)


def find_output_collisions(results: dict[str, BuildResult]) -> Iterator[Finding]:
    """Report the sources whose output paths conflict on a case-insensitive file system."""
    file_owners = {OUTPUT_MARKER_FILE: "the output marker file"}
    directory_owners: dict[str, str] = {}
    collisions: dict[tuple[str, str], str] = {}
    for source, result in results.items():
        for path in result.digests:
            directory = key = path.casefold()
            if owner := file_owners.get(key) or directory_owners.get(key):
                collisions.setdefault((source, owner), path)
            file_owners[key] = source
            while (directory := directory.rpartition("/")[0]) and directory not in directory_owners:
                directory_owners[directory] = source
                if owner := file_owners.get(directory):
                    collisions.setdefault((source, owner), directory)
    for (source, owner), path in collisions.items():
        if results[source].file == FACTS_FILE and owner in results:
            source, owner = owner, source  # Report it at the file that the user can rename.
        message = f"Duplicate output path /{path}: {owner} also writes it. Rename or remove one."
        yield Finding(results[source].file, 1, "duplicate-path", path, message)


def _add_aggregate_inputs(site: Site, results: list[BuildResult]) -> Site:
    """Return `site` with the data from `results` that the aggregate outputs read."""
    summaries = (summary for result in results for summary in result.page_summaries)
    search_entries = (entry for result in results for entry in result.search_entries)
    return replace(
        site,
        page_summaries=tuple(sorted(summaries)),
        search_entries=tuple(sorted(search_entries)),
        output_sources={path: result.file for result in results for path in result.digests},
    )


def _compute_scans_digest(scans: dict[str, Scan]) -> bytes:
    """Hash `scans` without their links' line numbers, which any edit to a page can shift."""
    # Unlike a pickle, `repr` does not depend on which equal strings are the same object.
    comparable_scans = {path: scan._replace(lines=()) for path, scan in scans.items()}
    return compute_digest(repr(comparable_scans).encode())


def _create_tasks(site: Site) -> dict[str, Task]:
    """Return the task of every source, keyed by file name or by output function name."""
    builtin_outputs = (
        extract_fact_messages,
        extract_layout_messages,
        *INDEPENDENT_OUTPUTS,
        *AGGREGATE_OUTPUTS,
    )
    tasks = {
        f"{output.__module__}.{output.__name__}": Task(FACTS_FILE, output)
        for output in builtin_outputs
    }
    outputs = (output for extension in site.facts.extensions for output in extension.outputs)
    for index, output in enumerate(outputs):
        tasks[f"extension output {index}"] = Task(FACTS_FILE, output)
    for file in sorted([*site.page_index.pages, *site.page_index.load_errors]):
        tasks[file] = Task(file, _render_page_file)
    for file in (*site.page_index.files, *site.sources.list_files(STATIC_DIRECTORY)):
        if file not in CUSTOM_REDIRECT_FILES:
            tasks[file] = Task(file, _copy_file)
    return tasks


def _render_page_file(context: Context) -> Mapping[str, bytes]:
    page = context.site.get_page_by_file(context.scope.file)
    context.page(page.url_path)  # Record a dependency on the page's language versions.
    return render_page(page, context)


def _copy_file(context: Context) -> Mapping[str, bytes]:
    """Publish the scope's file, with the base URL applied if it is CSS or `_headers`."""
    file = context.scope.file
    if not is_utf8(file):
        message = "This file name is not UTF-8. Rename the file."
        raise SourceError(Finding(ascii(file), 1, "bad-source", "", message))
    data = context.data(file)
    context.add_file_to_review(file, data)
    path = get_copied_file_url_path(file)[1:]
    if path == HEADERS_FILE:
        data = resolve_headers(decode_text(data, file), context).encode()
    elif path.lower().endswith(".css"):
        # `surrogateescape` keeps every byte; the scan reports a file that is not UTF-8.
        css = resolve_css(data.decode(errors="surrogateescape"), 1, context)
        data = css.encode(errors="surrogateescape")
    return {path: data} if context.site.is_file_published(file) else {}
