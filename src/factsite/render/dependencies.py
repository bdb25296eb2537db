"""Dependency tracking for incremental builds.

Render steps cannot reach the `Site`. They call the accessors of `TrackedSite`, each of which
records a fingerprint of what it returned. A cached result is reused while all its fingerprints
are unchanged. The facts and the base URL are untracked, as they are part of the cache key.
"""

import os
from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any

from factsite.content.page import Page
from factsite.content.secret_scan import reject_secret_file
from factsite.content.source_files import compute_digest
from factsite.core.diagnostics import Finding, SourceError, format_command
from factsite.facts.history import HistoryEntry
from factsite.facts.model import Message
from factsite.i18n.catalogs import Translation
from factsite.manifest import build_manifest_files
from factsite.render.site import PageSummary, SearchEntry, SearchMode, Site
from factsite.render.templates import LAYOUTS_DIRECTORY, Templates
from factsite.theme.navigation_loader import NAVIGATION_FILE
from factsite.theme.navigation_tree import NavigationTree
from factsite.theme.settings import THEME_FILE

# A fingerprint function, and its arguments after the site. Pickle stores the function by name.
type DependencyKey = tuple[Callable[..., object], *tuple[object, ...]]
type Dependencies = dict[DependencyKey, object]  # The values are fingerprints.


def compute_fingerprint(site: Site, key: DependencyKey) -> object:
    """Return a small value that changes whenever the input identified by `key` changes."""
    return key[0](site, *key[1:])


def get_recorded_file_digest(dependencies: Dependencies, file: str) -> object:
    """Return the digest that `file` had when it was read, or None if it was not read."""
    return dependencies.get((_compute_file_fingerprint, file))


class TrackedSite:
    """A read-only view of `site` that records every read in `dependencies`."""

    def __init__(self, site: Site, dependencies: Dependencies) -> None:
        self.facts, self.urls = site.facts, site.urls
        self._site, self._dependencies = site, dependencies
        # Every output is audited against every claim in every language.
        self._record_dependency(_compute_claims_fingerprint)

    def _record_dependency[*Arguments](
        self, fingerprint: Callable[[Site, *Arguments], object], *arguments: *Arguments
    ) -> None:
        key: DependencyKey = (fingerprint, *arguments)
        if key not in self._dependencies:
            self._dependencies[key] = fingerprint(self._site, *arguments)

    def create_detached_view(self, dependencies: Dependencies) -> TrackedSite:
        """Return a view of the same site that records its reads in `dependencies` instead."""
        return TrackedSite(self._site, dependencies)

    def get_shared_fragment[Value](
        self, key: Hashable, render: Callable[[TrackedSite], Value]
    ) -> Value:
        """Call `render` once per `key` for all sources, and record its reads for this source."""
        fragments = self._site.shared_fragments
        if key not in fragments:
            dependencies: Dependencies = {}
            fragments[key] = render(self.create_detached_view(dependencies)), dependencies
        value: Value = fragments[key][0]
        self._dependencies.update(fragments[key][1])
        return value

    def record_command_name(self) -> None:
        """Record how the generator was invoked, which the hints in findings quote."""
        self._record_dependency(_compute_command_fingerprint)

    def read_text(self, file: str) -> str:
        """Return the decoded `file`. Raise SourceError if it is unreadable or contains a secret."""
        try:
            text = self._site.sources.read_text(file)
        finally:
            self._record_dependency(_compute_file_fingerprint, file)
        reject_secret_file(file, text)
        return text

    def read_bytes(self, file: str) -> bytes:
        """Return the bytes of `file`. Raise SourceError as `read_text` does."""
        try:
            data = self._site.sources.read_bytes(file)
        except SourceError:
            self._record_dependency(_compute_file_fingerprint, file)
            raise
        # Binary files are not buffered, so a second read could see a different version.
        self._dependencies[_compute_file_fingerprint, file] = compute_digest(data)
        reject_secret_file(file, data.decode("latin-1"))
        return data

    def has_file(self, file: str) -> bool:
        """Return whether `file` exists, even as a broken symlink."""
        self._record_dependency(_compute_file_fingerprint, file)
        return os.path.lexists(self._site.sources.root / file)

    def is_file_published(self, file: str) -> bool:
        """Return whether the copied source `file` goes into the output directory."""
        self._record_dependency(Site.is_file_published, file)
        return self._site.is_file_published(file)

    def list_files(self, directory: str) -> list[str]:
        """Return the files below `directory`, sorted."""
        self._record_dependency(_compute_directory_fingerprint, directory)
        return self._site.sources.list_files(directory)

    def get_directory_path(self, directory: str) -> Path:
        """Return the absolute path of `directory`, for code that opens its files directly."""
        self._record_dependency(_compute_directory_fingerprint, directory)
        return self._site.sources.root / directory

    def get_templates(self) -> Templates:
        """Return the template loader."""
        self._record_dependency(_compute_directory_fingerprint, LAYOUTS_DIRECTORY)
        self._record_dependency(_compute_file_fingerprint, THEME_FILE)
        return self._site.templates

    def get_navigation_tree(self, url_path: str = "") -> NavigationTree:
        """Return the navigation tree. With `url_path`, depend only on that page's part."""
        self._record_dependency(_compute_navigation_fingerprint, url_path)
        return self._site.navigation_tree

    def get_navigation_diagnostics(self) -> tuple[list[Message], list[Finding]]:
        """Return the navigation tree's labels and errors, or empty lists if it is unused."""
        self._record_dependency(_get_navigation_diagnostics)
        return _get_navigation_diagnostics(self._site)

    def get_page_by_file(self, file: str) -> Page:
        """Return the page whose source is `file`. Raise SourceError if it failed to load."""
        if errors := self.get_load_errors(file):
            raise SourceError(*errors)
        return self._site.page_index.pages[file]

    def get_load_errors(self, file: str) -> list[Finding]:
        """Return the errors that prevented the page in `file` from loading."""
        self._record_dependency(_compute_file_fingerprint, file)
        self._record_dependency(_compute_page_load_fingerprint, file)
        return self._site.page_index.load_errors.get(file, [])

    def find_page(self, url_path: str) -> Page | None:
        """Return the page at `url_path`, even if the current facts hide it."""
        self._record_dependency(_compute_page_fingerprint, url_path)
        return self._site.page_index.find_page(url_path)

    def has_load_error(self, url_path: str) -> bool:
        """Return whether the page at `url_path` failed to load."""
        self._record_dependency(_compute_page_fingerprint, url_path)
        return self._site.page_index.has_load_error(url_path)

    def find_pages_with_key(self, key: str) -> list[Page]:
        """Return the published pages whose front matter has `key`."""
        self._record_dependency(_compute_pages_with_key_fingerprint, key)
        return self._site.page_index.find_pages_with_key(key)

    def list_posts(self) -> list[Page]:
        """Return the published posts, newest first."""
        posts = self.find_pages_with_key("date")
        return sorted(posts, key=lambda post: (post.date, post.url_path), reverse=True)

    def find_posts_index(self) -> Page | None:
        """Return the page that lists the posts, or None if there are no posts."""
        self._record_dependency(_compute_posts_index_fingerprint)
        url_path = self._site.page_index.posts_index
        return self.find_page(url_path) if url_path else None

    def find_translation(self, language: str, message: Message) -> Translation | None:
        """Return the catalog's translation of `message` into `language`."""
        self._record_dependency(
            _compute_translation_fingerprint, language, message.context, message.text
        )
        return self._site.catalogs.find_translation(language, message)

    def render_claim_sentence(self, claim_id: str, language: str) -> str:
        """Return the claim's current sentence. The constructor records the dependency."""
        return self._site.catalogs.render_claim_sentence(claim_id, language)

    def render_history_entry(self, entry: HistoryEntry, language: str) -> str:
        """Return the dated sentence of `entry`. The constructor records the dependency."""
        return self._site.catalogs.render_history_entry(entry, language)

    def build_manifest_files(self, base_url: str) -> dict[str, dict[str, Any]]:
        """Return the manifest and its schema by path. The constructor records the dependency."""
        return build_manifest_files(self._site.catalogs, base_url)

    def check_claim_translations(self) -> Iterator[Finding]:
        """Yield the errors of the catalogs, such as untranslated claims."""
        self._record_dependency(_compute_directory_fingerprint, "locales")
        return self._site.catalogs.check_claim_translations()

    def get_search_mode(self) -> SearchMode:
        """Return the format of the search index."""
        self._record_dependency(Site.get_search_mode)
        return self._site.get_search_mode()

    def get_page_summaries(self) -> tuple[PageSummary, ...]:
        """Return every published page version. Only aggregate outputs may call this."""
        self._record_dependency(_compute_page_summaries_fingerprint)
        return self._site.page_summaries

    def get_search_entries(self) -> tuple[SearchEntry, ...]:
        """Return the indexed pages with their data. Only aggregate outputs may call this."""
        self._record_dependency(_compute_page_summaries_fingerprint)
        self._record_dependency(_compute_search_data_fingerprint)
        return self._site.search_entries

    def get_indexed_pages(self) -> list[PageSummary]:
        """Return the pages of `get_search_entries`, without depending on their text."""
        self._record_dependency(_compute_page_summaries_fingerprint)
        self._record_dependency(Site.get_search_mode)
        return [entry.page for entry in self._site.search_entries]

    def get_output_sources(self) -> Mapping[str, str]:
        """Return the source file of each output path. Only aggregate outputs may call this."""
        self._record_dependency(_compute_output_sources_fingerprint)
        return self._site.output_sources


def _compute_file_fingerprint(site: Site, file: str) -> bytes:
    return site.sources.get_file_fingerprint(file)


def _compute_directory_fingerprint(site: Site, directory: str) -> bytes:
    return site.sources.get_directory_fingerprint(directory)


def _compute_navigation_fingerprint(site: Site, url_path: str) -> bytes:
    tree = site.navigation_tree
    return tree.compute_page_fingerprint(url_path) if url_path else tree.digest


def _get_navigation_diagnostics(site: Site) -> tuple[list[Message], list[Finding]]:
    if site.templates.theme or os.path.lexists(site.sources.root / NAVIGATION_FILE):
        return site.navigation_tree.labels, site.navigation_tree.errors
    return [], []


def _compute_page_load_fingerprint(site: Site, file: str) -> object:
    """Return the page's digest, which covers its inherited defaults, or its load errors."""
    return site.page_index.digests.get(file) or site.page_index.load_errors.get(file)


def _compute_page_fingerprint(site: Site, url_path: str) -> bytes | bool:
    page = site.page_index.find_page(url_path)
    return page.fingerprint if page else site.page_index.has_load_error(url_path)


def _compute_pages_with_key_fingerprint(site: Site, key: str) -> bytes:
    pages = site.page_index.find_pages_with_key(key)
    return compute_digest(b"".join([page.fingerprint for page in pages]))


def _compute_posts_index_fingerprint(site: Site) -> str:
    return site.page_index.posts_index


def _compute_translation_fingerprint(
    site: Site, language: str, message_context: str, text: str
) -> object:
    translation = site.catalogs.find_translation(language, Message(message_context, text, "", 0))
    return translation and tuple(translation)  # A plain tuple pickles much faster.


def _compute_claims_fingerprint(site: Site) -> bytes:
    return site.claims_fingerprint


def _compute_command_fingerprint(_: Site) -> str:
    return format_command("")


def _compute_page_summaries_fingerprint(site: Site) -> bytes:
    return compute_digest(repr(list(map(tuple, site.page_summaries))).encode())


def _compute_search_data_fingerprint(site: Site) -> bytes:
    return compute_digest(b"\0\0\0".join([entry.data for entry in site.search_entries]))


def _compute_output_sources_fingerprint(site: Site) -> bytes:
    return compute_digest(repr(site.output_sources).encode())
