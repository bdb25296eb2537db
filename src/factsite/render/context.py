"""The context that is passed to every render step, and the result that the steps report to."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from markdown_it.token import Token

from factsite.content.blocks import Scope
from factsite.content.page import Page
from factsite.core.diagnostics import Finding
from factsite.core.urls import UrlBuilder
from factsite.facts.model import Facts, Message
from factsite.facts.passage import Passage
from factsite.render.dependencies import Dependencies, TrackedSite
from factsite.render.site import PageSummary, SearchEntry, Site


class EmbeddedFile(NamedTuple):
    """Content that is not Markdown, such as code or SVG, to extract review passages from."""

    name: str  # The extension selects the parser.
    data: bytes
    scope: Scope
    line_offset: int = 0  # The number of lines before `data` in `scope.file`.


class SourceLocation(NamedTuple):
    """Published content, with the source file and line on which it starts."""

    file: str
    line: int
    content: str | list[Token]


@dataclass
class RenderResult:
    """Metadata collected while one source is rendered, for the cache, the audit and the review."""

    dependencies: Dependencies = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    messages: list[tuple[str, Message]] = field(default_factory=list)  # (language, message)
    links: list[tuple[str, str, int]] = field(default_factory=list)  # (href, file, line)
    hidden_links: list[str] = field(default_factory=list)  # Hrefs in unpublished content.
    included_files: set[str] = field(default_factory=set)  # From `::include` and `::drawing`.
    page_summaries: list[PageSummary] = field(default_factory=list)
    search_entries: list[SearchEntry] = field(default_factory=list)
    # True for posts, and for outputs that only repeat the text of pages.
    allows_past_versions: bool = False
    # The titles, descriptions and URL paths of referenced posts, which may name past versions.
    post_metadata: set[str] = field(default_factory=set)
    embedded_files: list[EmbeddedFile] = field(default_factory=list)
    source_locations: list[SourceLocation] = field(default_factory=list)
    _memoized_values: dict[Hashable, Any] = field(default_factory=dict)

    def compute_cached[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Call `compute` once per `key` for this source, across all its languages."""
        if key not in self._memoized_values:
            self._memoized_values[key] = compute()
        value: Value = self._memoized_values[key]
        return value


class Context(NamedTuple):
    """A render step's language, scope and result. `site` records each read as a dependency."""

    site: TrackedSite
    render_result: RenderResult
    urls: UrlBuilder
    language: str
    scope: Scope

    @classmethod
    def create_root(cls, site: Site, file: str) -> Context:
        """Create the context for rendering the source `file`, with an empty result."""
        result = RenderResult()
        tracked_site = TrackedSite(site, result.dependencies)
        return cls(tracked_site, result, site.urls, site.facts.source_language, Scope(file))

    @property
    def facts(self) -> Facts:
        """The site's facts."""
        return self.site.facts

    @property
    def is_translating(self) -> bool:
        """Whether `language` differs from the source language."""
        return self.language != self.site.facts.source_language

    def copy_with_scope(self, scope: Scope) -> Context:
        """Return a copy with `scope`, and with the scope's language if it sets one."""
        language = scope.language or self.language
        return Context(self.site, self.render_result, self.urls, language, scope)

    def copy_with_language(self, language: str) -> Context:
        """Return a copy that renders in `language`."""
        return self._replace(language=language, scope=self.scope._replace(language=""))

    def text(self, file: str) -> str:
        """Read and decode `file`, a path relative to the site's root."""
        return self.site.read_text(file)

    def data(self, file: str) -> bytes:
        """Read the bytes of `file`, a path relative to the site's root."""
        return self.site.read_bytes(file)

    def files(self, directory: str) -> list[str]:
        """List the files below `directory`, sorted."""
        return self.site.list_files(directory)

    def page(self, url_path: str) -> Page | None:
        """Return the page at `url_path`, even if the current facts hide it."""
        return self.site.find_page(url_path)

    def report_finding(
        self,
        line: int,
        rule: str,
        text: str,
        message: str,
        *,
        file: str = "",
        warning: bool = False,
    ) -> None:
        """Report a finding at `line` of `file`, which defaults to the scope's file."""
        self.report_findings([Finding(file or self.scope.file, line, rule, text, message, warning)])

    def report_findings(self, findings: Iterable[Finding]) -> None:
        """Report `findings` and continue. Raise SourceError instead to abort the source."""
        self.render_result.findings.extend(findings)

    def add_file_to_review(self, file: str, data: bytes) -> None:
        """Submit `data`, which is not Markdown, for review under this scope's conditions."""
        scope = self.scope._replace(file=file)
        self.render_result.embedded_files.append(EmbeddedFile(file, data, scope))


# Generates files, and returns their contents by output path.
type Output = Callable[[Context], Mapping[str, bytes]]
