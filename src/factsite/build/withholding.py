"""Find the copied files that only unpublished pages and branches reference."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import starmap

from factsite.audit.auditor import Auditor
from factsite.audit.extract.parsed_file import JSON_KIND, PROGRAM_KIND, get_file_kind
from factsite.audit.rules.links import ANCHOR_SEPARATOR, LinkChecker
from factsite.build.cache import BuildResult
from factsite.core.diagnostics import SourceError
from factsite.core.urls import HTML_INDEX_FILE
from factsite.render.site import Site

# Clients request these by convention, without a link.
_CONVENTIONAL_PATHS = (".well-known/", "favicon.ico", "apple-touch-icon.png", "robots.txt")


def find_withheld_files(
    site: Site,
    auditor: Auditor,
    results: Mapping[str, BuildResult],
    copied_files: Mapping[str, str],
    render_source: Callable[[str], Mapping[str, bytes] | None],
) -> frozenset[str]:
    """Return the files that are reachable from hidden content and from nothing published.

    `results` has the rendered sources, and `copied_files` maps output paths to source files.
    `render_source` renders a source that has no scans, so `--no-audit` gives the same result.
    """
    link_checker = LinkChecker(site.urls.base, site.facts["product.url"])

    def match_paths(targets: Iterable[str | None]) -> set[str]:
        paths = {target.partition(ANCHOR_SEPARATOR)[0] for target in targets if target}
        return copied_files.keys() & (paths | {f"{path}/{HTML_INDEX_FILE}" for path in paths})

    @cache
    def get_references(path: str) -> set[str]:
        with suppress(SourceError):  # Copying the file reports the error.
            data = site.sources.read_bytes(copied_files[path])
            references = match_paths(auditor.scan_file(path, data).targets)
            # In JSON and in programs, links are indistinguishable from other strings.
            if get_file_kind(path) in (JSON_KIND, PROGRAM_KIND):
                references |= {
                    candidate for candidate in candidates if f"/{candidate}".encode() in data
                }
            return references
        return set()

    def find_reachable(roots: Iterable[str]) -> set[str]:
        pending = list(reachable := set(roots))
        while pending:
            pending += (discovered := get_references(pending.pop()) - reachable)
            reachable |= discovered
        return reachable

    def find_published_references() -> Iterator[set[str]]:
        """Yield the cheapest sources of references first, since the caller stops early."""
        output_paths = {file: path for path, file in copied_files.items()}
        for result in results.values():
            metadata = result.render_result.value
            yield match_paths(
                link_checker.resolve_target(HTML_INDEX_FILE, href) for href, _, _ in metadata.links
            )
            yield match_paths(map(output_paths.get, metadata.included_files))
        for source, result in results.items():
            outputs = {} if result.scans_digest else render_source(source) or {}
            scans = [
                *result.scans.value.values(),
                *starmap(auditor.scan_file, outputs.items()),
            ]
            yield match_paths(target for scan in scans for target in scan.targets)
        for path, file in copied_files.items():
            if path not in candidates and site.page_index.has_file(file):
                yield get_references(path)

    hrefs = {href for result in results.values() for href in result.hidden_links}
    candidates: set[str] = set()
    candidates = find_reachable(
        match_paths(link_checker.resolve_target(HTML_INDEX_FILE, href) for href in hrefs)
    )
    get_references.cache_clear()  # The results so far were computed without `candidates`.
    withheld_paths = candidates - find_reachable(
        path for path in candidates if path.startswith(_CONVENTIONAL_PATHS)
    )
    published_references = find_published_references()
    while withheld_paths and (references := next(published_references, None)) is not None:
        withheld_paths -= find_reachable(references & withheld_paths)
    return frozenset(copied_files[path] for path in withheld_paths)
