"""The build cache: the result of each source, and memoized whole-site computations.

It stores no output. Unchanged files are reused from the output directory, verified by digest.
"""

import os
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from factsite.audit.scan import Scan
from factsite.build.cache_file import CacheFile
from factsite.content.page import Page
from factsite.content.page_index import PageIndex
from factsite.content.source_files import compute_digest, iterate_files
from factsite.core.diagnostics import Finding
from factsite.extension import list_extension_packages
from factsite.facts.passage import Passage
from factsite.render.context import RenderResult
from factsite.render.dependencies import Dependencies
from factsite.render.site import PageSummary, SearchEntry
from factsite.render.templates import TemplateCache


class LazyPickle[Value]:
    """A value that is unpickled on first access, since most builds use few cached values."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    @cached_property
    def value(self) -> Value:
        """The unpickled value."""
        value: Value = pickle.loads(self.data)
        return value

    def __reduce__(self) -> tuple[object, ...]:
        return LazyPickle, (self.data,)


def pack_value[Value](value: Value) -> LazyPickle[Value]:
    """Pickle `value`, and keep the original for reads in this process."""
    result: LazyPickle[Value] = LazyPickle(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    result.value = value
    return result


class BuildResult(NamedTuple):
    """The cached result of one source. Fields that not every build reads are `LazyPickle`s."""

    file: str  # Findings without a more precise location are attributed to this file.
    failed: bool
    digests: dict[str, bytes]  # By output path.
    dependencies: Dependencies
    findings: list[Finding]
    page_summaries: list[PageSummary]
    search_entries: list[SearchEntry]
    hidden_links: tuple[str, ...]  # Hrefs in unpublished content.
    passages: LazyPickle[list[Passage]]
    render_result: LazyPickle[RenderResult]  # Only its messages, links and included files.
    scans: LazyPickle[dict[str, Scan]]
    scans_digest: bytes  # Excludes the links' line numbers. Empty if the source was not scanned.


def map_outputs_to_sources(results: dict[str, BuildResult]) -> dict[str, str]:
    """Return the source of each output path."""
    return {path: source for source, result in results.items() for path in result.digests}


@dataclass
class _CacheEntries:
    """The payload of the cache file."""

    build_results: dict[str, BuildResult] = field(default_factory=dict)
    pages: LazyPickle[dict[str, Page]] = field(default_factory=lambda: pack_value({}))
    page_digests: dict[str, bytes] = field(default_factory=dict)
    # The input digest and the result of each named computation.
    memoized: dict[str, tuple[bytes, LazyPickle[Any]]] = field(default_factory=dict)
    template_cache: TemplateCache = field(default_factory=TemplateCache)


class Cache:
    """The build cache. Without a `file` it exists only in memory, as in the preview server."""

    def __init__(self, file: CacheFile | None = None) -> None:
        self._file, self._key, self._is_dirty = file, b"", False
        self._entries = _CacheEntries()

    @property
    def build_results(self) -> dict[str, BuildResult]:
        """The previous build's results, by source."""
        return self._entries.build_results

    @property
    def page_index(self) -> PageIndex:
        """The previous build's pages, with the digests of their files."""
        return PageIndex(self._entries.pages.value, {}, [], self._entries.page_digests)

    @property
    def template_cache(self) -> TemplateCache:
        """The compiled templates."""
        return self._entries.template_cache

    def load_entries(self, shared_inputs: object) -> None:
        """Keep or load only the entries that were built with this code and `shared_inputs`."""
        key = _compute_cache_key(shared_inputs)
        if key != self._key:
            payload = self._file.read_payload(key) if self._file else None
            self._key = key
            self._entries = pickle.loads(payload) if payload else _CacheEntries()

    def store_results(self, page_index: PageIndex, results: dict[str, BuildResult]) -> None:
        """Replace the previous build's pages and results."""
        entries = self._entries
        if any(result is not self.build_results.get(source) for source, result in results.items()):
            self._is_dirty = True
        if page_index.pages != entries.pages.value:
            entries.pages = pack_value(page_index.pages)
        entries.page_digests, entries.build_results = page_index.digests, results

    def get_cached_result[Value](
        self,
        name: str,
        inputs: bytes,
        compute: Callable[[], Value],
        should_cache: Callable[[Value], bool] = lambda _: True,
    ) -> Value:
        """Return the result stored under `name` if `inputs` are unchanged, or else call `compute`.

        A new result is stored only if `should_cache` accepts it.
        """
        digest, entry = compute_digest(inputs), self._entries.memoized.get(name)
        if entry and entry[0] == digest:
            value: Value = entry[1].value
        elif should_cache(value := compute()):
            self._entries.memoized[name], self._is_dirty = (digest, pack_value(value)), True
        return value

    def save_file(self, shared_inputs: object) -> None:
        """Write the file, or discard the entries if `shared_inputs` changed since loading."""
        if _compute_cache_key(shared_inputs) != self._key:
            self._entries = _CacheEntries()  # Entries may be built from both versions.
        elif self._file and self._is_dirty:
            payload = pickle.dumps(self._entries, pickle.HIGHEST_PROTOCOL)
            self._file.write_payload(self._key, payload)
            self._is_dirty = False


def _compute_cache_key(shared_inputs: object) -> bytes:
    return compute_digest(repr((_compute_generator_digest(), shared_inputs)).encode())


@cache
def _compute_generator_digest() -> bytes:
    """Hash the code of the generator and its extensions, and the Python and library versions."""
    packages = sorted({"factsite", *list_extension_packages()})
    files = (file for package in packages for file in _list_package_files(package))
    code_digests = [compute_digest(file.read_bytes()) for file in files]
    directories = [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]
    distributions = sorted(
        name for path in directories for name in os.listdir(path) if name.endswith("-info")
    )
    return compute_digest(repr([sys.version, code_digests, distributions]).encode())


def _list_package_files(name: str) -> list[Path]:
    """Return the files of the installed package or single-file module `name`."""
    if (spec := find_spec(name)) is None:
        return []
    if spec.submodule_search_locations is None:
        return [Path(str(spec.origin))]
    directories = [Path(location).resolve() for location in spec.submodule_search_locations]
    return [directory / file for directory in directories for file in iterate_files(directory, ".")]
