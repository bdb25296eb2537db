"""The inputs of a build. Render steps read them through `TrackedSite`."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from factsite.content.page_index import PageIndex
from factsite.content.source_files import SourceFiles, compute_digest
from factsite.core.urls import SEARCH_URL_PATH, UrlBuilder
from factsite.facts.model import Facts
from factsite.i18n.catalogs import Catalogs
from factsite.render.templates import Templates
from factsite.theme.navigation_loader import load_navigation_tree
from factsite.theme.navigation_tree import NavigationTree

_MAX_FULL_TEXT_PAGES = 150


class SearchMode(Enum):
    """The format of the search index."""

    DISABLED = auto()  # The site has no search page.
    FULL_TEXT = auto()  # One file per language contains the text of every page.
    SLICED = auto()  # Page signatures are split across files, which are fetched on demand.


class PageSummary(NamedTuple):
    """One language version of a published page, for the outputs that list all pages."""

    url_path: str
    language: str
    title: str
    description: str
    source_url_path: str  # The source-language version; empty if this is that version.


class SearchEntry(NamedTuple):
    """A page's part of the search index, encoded for the site's `SearchMode`."""

    page: PageSummary
    data: bytes


@dataclass(frozen=True)
class Site:
    """Everything that a source can read. The fields with defaults are set as the build proceeds."""

    facts: Facts
    urls: UrlBuilder
    sources: SourceFiles
    page_index: PageIndex
    catalogs: Catalogs
    templates: Templates
    # Copied files that only hidden content references.
    withheld_files: frozenset[str] = frozenset()
    page_summaries: tuple[PageSummary, ...] = ()
    search_entries: tuple[SearchEntry, ...] = ()
    output_sources: Mapping[str, str] = field(default_factory=dict)  # Output path to source file.

    def is_file_published(self, file: str) -> bool:
        """Return whether the copied source `file` goes into the output directory."""
        return file not in self.withheld_files and self.page_index.has_file(file)

    def get_search_mode(self) -> SearchMode:
        """Select the search index format from the page count."""
        if not self.page_index.find_page(SEARCH_URL_PATH):
            return SearchMode.DISABLED
        is_small = len(self.page_index.pages) <= _MAX_FULL_TEXT_PAGES
        return SearchMode.FULL_TEXT if is_small else SearchMode.SLICED

    @cached_property
    def navigation_tree(self) -> NavigationTree:
        """The header's links and the sidebar's tree."""
        return load_navigation_tree(self.sources, self.page_index)

    @cached_property
    def shared_fragments(self) -> dict[Hashable, Any]:
        """The memoized values of `TrackedSite.get_shared_fragment`."""
        return {}

    @cached_property
    def claims_fingerprint(self) -> bytes:
        """A digest of every translation of every claim."""
        translations = (
            self.catalogs.find_translation(language, variant.message)
            for language in self.facts.translated_languages
            for variant in self.facts.text_variants
            if variant.claim
        )
        texts = [translation and translation.text for translation in translations]
        return compute_digest(repr(texts).encode())
