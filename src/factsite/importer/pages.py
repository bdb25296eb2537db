"""Convert each source page, except for its links, which depend on all other pages."""

import posixpath
from dataclasses import dataclass
from typing import Any

from factsite.core.filesystem import read_text
from factsite.core.urls import CONTENT_DIRECTORY, convert_source_to_url_path
from factsite.importer.block_syntax import convert_block_syntax
from factsite.importer.front_matter import convert_front_matter, format_yaml
from factsite.importer.headings import PageHeadings, convert_headings
from factsite.importer.includes import IncludeExpander, split_lines
from factsite.importer.inline_syntax import convert_inline_syntax
from factsite.importer.page_text import PageText
from factsite.importer.raw_html import convert_raw_html, separate_markdown_in_html
from factsite.importer.source_site import Location, SourceSite
from factsite.importer.templates import convert_templates

_INDEX_STEMS = ("index", "README", "_index")


@dataclass
class ImportedPage:
    """A converted page."""

    source_path: str  # Relative to the docs directory.
    file: str  # In the new site.
    front_matter: dict[str, Any]
    body: PageText
    headings: PageHeadings

    @property
    def url_path(self) -> str:
        """The page's URL path in the new site."""
        return convert_source_to_url_path(self.file)

    def add_alias(self, url_path: str) -> None:
        """Redirect `url_path` to this page."""
        self.front_matter.setdefault("aliases", []).append(url_path)

    def format_source(self) -> str:
        """Return the text of the page's file."""
        front_matter = f"---\n{format_yaml(self.front_matter)}---\n\n" if self.front_matter else ""
        return f"{front_matter}{self.body.text.strip('\n')}\n"


def convert_page(site: SourceSite, source_path: str, source_file: str) -> ImportedPage:
    """Convert `source_file`, whose path in the docs directory is `source_path`."""
    text = read_text(site.root, source_file)
    front_matter, generated_text, offset = convert_front_matter(site, source_file, text)
    start = Location(source_file, text.count("\n", 0, offset) + 1)
    lines = IncludeExpander(site).expand_page(split_lines(text[offset:], start), source_file)
    body = PageText(site, [(generated_text, Location(source_file)), *lines])
    convert_templates(body)
    convert_block_syntax(body)
    separate_markdown_in_html(body)
    body.enable_indented_code_mask()
    convert_raw_html(body)
    convert_inline_syntax(body)
    headings = convert_headings(body, front_matter)
    return ImportedPage(source_path, get_content_file(source_path), front_matter, body, headings)


def get_old_url_path(source_path: str) -> str:
    """Return the directory-style URL path that other generators give the page at `source_path`."""
    directory, name = posixpath.split(f"/{source_path}")
    stem = name.rpartition(".")[0]
    return posixpath.join(directory, "" if stem in _INDEX_STEMS else f"{stem}/")


def get_content_file(source_path: str) -> str:
    """Return the file that publishes the page at `source_path`, at its old URL if possible."""
    *directories, name = source_path.split("/")
    stem = name.rpartition(".")[0]
    if stem in _INDEX_STEMS:
        name = "index.md"
    elif stem == "SKILL" or stem.endswith(".txt"):  # The generator publishes these as Markdown.
        name = f"{stem}/index.md"
    # The generator doesn't publish a directory whose name starts with `_`.
    return "/".join([CONTENT_DIRECTORY, *(part.lstrip("_") or "-" for part in directories), name])
