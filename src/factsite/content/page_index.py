"""The metadata of all pages, loaded before any page is rendered."""

import posixpath
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cached_property

from factsite.content.defaults import DEFAULTS_NAMES, DirectoryDefaults
from factsite.content.page import FRONT_MATTER_KEYS, FrontMatterSchema, Page, load_page
from factsite.content.source_files import SourceFiles
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.progress import show_progress
from factsite.core.schema_validation import Schema
from factsite.core.urls import (
    CONTENT_DIRECTORY,
    MARKDOWN_INDEX_FILE,
    convert_source_to_url_path,
    is_markdown,
)
from factsite.facts.model import Facts

_POSTS_INDEX_MARKDOWN = (
    "---\ntitle: Posts\ndescription: Every post, newest first.\nabout: []\n---\n::posts\n"
)


@dataclass(frozen=True)
class PageIndex:
    """The pages and other files under the content directory."""

    pages: dict[str, Page]  # By file, including drafts and pages whose condition is false.
    load_errors: dict[str, list[Finding]]  # By file.
    files: list[str]  # Other content files, which are copied unchanged.
    digests: dict[str, bytes]  # Of each page's source and its defaults files, by file.

    def find_page(self, url_path: str) -> Page | None:
        """Return the page at `url_path`, preferring one that exists for the current facts."""
        return self._pages_by_url_path.get(unicodedata.normalize("NFC", url_path))

    def has_load_error(self, url_path: str) -> bool:
        """Return whether the page at `url_path` failed to load."""
        return unicodedata.normalize("NFC", url_path) in map(
            convert_source_to_url_path, self.load_errors
        )

    def find_pages_with_key(self, key: str) -> list[Page]:
        """Return the existing pages whose front matter has a non-empty `key`."""
        return [page for page in self.pages.values() if page.exists and page[key]]

    def find_future_posts(self, today: date) -> Iterator[Finding]:
        """Report posts dated after `today`. Hiding them would make output depend on the clock."""
        end_of_day = datetime.combine(today, time.max, UTC)
        for page in self.find_pages_with_key("date"):
            if page.date and page.date.date() > today and page.date > end_of_day:
                message = (
                    f"`date` is after today ({today}), and the post would be published now. "
                    "Add `draft: true` to withhold it, or correct the date."
                )
                yield page.front_matter.create_finding(("date",), "future-post", message)

    def has_file(self, file: str) -> bool:
        """Return False if the nearest ancestor of `file` with pages has only unpublished pages."""
        directory = file
        while directory := posixpath.dirname(directory):
            if directory in self._directory_visibility:
                return self._directory_visibility[directory]
        return True

    @cached_property
    def _directory_visibility(self) -> dict[str, bool]:
        """For each directory with pages under it, whether any of those pages exists."""
        directories: dict[str, bool] = {}
        for file in (*self.pages, *self.load_errors):
            directory, exists = file, file in self.load_errors or self.pages[file].exists
            while (directory := posixpath.dirname(directory)) and not directories.get(directory):
                directories[directory] = exists
        return directories

    @cached_property
    def posts_index(self) -> str:
        """The URL path of the top-level directory with all posts, else /posts/. Empty if none."""
        url_paths = [page.url_path for page in self.find_pages_with_key("date")]
        directories = {path.split("/")[1] if path.count("/") > 2 else "posts" for path in url_paths}
        return (
            f"/{directories.pop()}/" if len(directories) == 1 else "/posts/" if directories else ""
        )

    @cached_property
    def _pages_by_url_path(self) -> dict[str, Page]:
        # Pages with different conditions may share a URL path. The existing one sorts last.
        return {
            page.url_path: page
            for page in sorted(self.pages.values(), key=lambda page: page.exists)
        }


def load_page_index(
    sources: SourceFiles, facts: Facts, subjects: Collection[str], previous_index: PageIndex | None
) -> PageIndex:
    """Load all pages, reusing unchanged ones from `previous_index`.

    `previous_index` must have been loaded with the same `facts`.
    """
    schema = FrontMatterSchema.load_site_schema(sources)
    page_index = PageIndex({}, {}, [], {})
    files = sources.list_files(CONTENT_DIRECTORY)
    directory_defaults = DirectoryDefaults(sources, files)
    for file in show_progress(files, len(files), "Read", "files"):
        if "/_" in file.rpartition("/")[0] or file.rpartition("/")[2] in DEFAULTS_NAMES:
            continue
        if not is_markdown(file) or not is_utf8(file):
            page_index.files.append(file)
            continue
        try:
            defaults, defaults_digest = directory_defaults.load_for_page(file)
            page_index.digests[file] = sources.load_file(file) + defaults_digest
            is_unchanged = (
                previous_index and previous_index.digests.get(file) == page_index.digests[file]
            )
            cached_page = (
                previous_index.pages.get(file) if previous_index and is_unchanged else None
            )
            page_index.pages[file] = cached_page or load_page(
                sources.read_text(file), file, schema, facts, subjects, defaults
            )
        except SourceError as error:
            page_index.load_errors[file] = error.findings
    posts_url_path = page_index.posts_index
    if posts_url_path and posts_url_path not in map(
        convert_source_to_url_path, [*page_index.pages, *page_index.load_errors]
    ):
        file = f"{CONTENT_DIRECTORY}{posts_url_path}{MARKDOWN_INDEX_FILE}"
        sources.override_file(file, _POSTS_INDEX_MARKDOWN.encode())
        # The generated page lacks any custom keys that the site schema requires.
        builtin_schema = Schema({"properties": FRONT_MATTER_KEYS})
        page_index.pages[file] = load_page(
            _POSTS_INDEX_MARKDOWN, file, builtin_schema, facts, subjects
        )
    return page_index


def is_utf8(name: str) -> bool:
    """Return whether a file `name` is valid UTF-8. Python decodes invalid bytes to surrogates."""
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)
