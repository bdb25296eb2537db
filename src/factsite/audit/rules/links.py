"""Extract internal links, resolve them to output paths, and check that their targets exist."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from urllib.parse import unquote, urljoin, urlsplit

lazy from markdown_it import MarkdownIt

from factsite.audit.extract.parsed_file import HTML_KIND, ParsedFile, parse_source
from factsite.audit.scan import Scan
from factsite.core.cloudflare_rules import REDIRECTS_FILE
from factsite.core.diagnostics import Finding, format_suggestion
from factsite.core.urls import (
    FEED_FILE,
    HTML_INDEX_FILE,
    MARKDOWN_INDEX_FILE,
    SITEMAP_FILE,
    create_slug,
)

ANCHOR_SEPARATOR = "\0"  # Separates a target's path from its anchor; a path may contain `#`.
OUTSIDE_BASE_PATH_PREFIX = "../"  # Prefix of a target that is outside the site's base path.
_URL_SCHEME_PATTERN = re.compile(r"[A-Za-z][A-Za-z\d+.-]*:")
_NON_ABSOLUTE_LINK_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"\]\((?!https?://|mailto:)",
        r"\n[ >]{0,8}\[[^^\]\n][^\]\n]{0,999}\]:",
        "href=",
        "src=",
    )
]
_URL_REMAINDER_PATTERN = r"[^\s<>\"'`()\[\]|\\*]{0,2000}+"
_BRACE_EXPANSION = re.compile(r"([^{}]*+)\{([^{},]*+,[^{}]*+)\}([^{}]*)")
_SIMPLE_URL = re.compile(r"(https?://[\w.:-]+)?/(?:[\w-][\w.-]*+/?)*+(?:#[\w-]+)?")
_MARKDOWN_HEADING_PATTERN = re.compile(r"(?m)^#{1,6} +(.*)")
_MAX_SUGGESTIONS = 30  # Each suggestion compares the link with every output path.


class LinkChecker:
    """Resolve and check the links that point at the site itself."""

    def __init__(self, *base_urls: str) -> None:
        """`base_urls[0]` is the URL being built for; links to the others also count as internal."""
        self._base_urls = [base_url.lower() for base_url in dict.fromkeys(base_urls)]
        self._base_path = urlsplit(base_urls[0]).path
        self._origin = base_urls[0].removesuffix(self._base_path)
        self._url_patterns = [
            re.compile(re.escape(base_url) + _URL_REMAINDER_PATTERN) for base_url in self._base_urls
        ]
        self._resolve_cached = lru_cache(maxsize=2**15)(self._resolve_uncached)

    def find_site_urls(self, text: str) -> Iterator[str]:
        """Yield every URL of this site in `text`, whether in a link, a command or a sentence."""
        for pattern in self._url_patterns:
            for match in pattern.finditer(text):
                if text.endswith("](", 0, match.start()):
                    yield match[0]
                    continue
                url = re.split(r"[^!-~]", match[0])[0].rstrip(".,;:!?")
                # Brace expansion, as in curl: /a/{b,c}
                if expansion := _BRACE_EXPANSION.fullmatch(url):
                    yield from (
                        expansion[1] + choice + expansion[3] for choice in expansion[2].split(",")
                    )
                elif not {"{", "$"}.intersection(url):  # Otherwise the URL is a template.
                    yield url

    def resolve_target(self, file: str, link: str) -> str | None:
        """Return the output path and anchor of `link` in `file`, or None if it is external."""
        if link[:1] == "#":
            return file + ANCHOR_SEPARATOR + unquote(link[1:])
        # Absolute links resolve identically from every file, so omit `file` from the cache key.
        return self._resolve_cached(
            "" if link.startswith(("/", "https:", "mailto:")) else file, link
        )

    def _resolve_uncached(self, file: str, link: str) -> str | None:
        link = link.strip()
        try:
            if simple_url := _SIMPLE_URL.fullmatch(link):  # Fast path: urljoin is slow.
                url = link if simple_url[1] else self._origin + link
            else:
                url = urljoin(f"{self._origin}{self._base_path}/{file}", link)
        except ValueError:
            return OUTSIDE_BASE_PATH_PREFIX + link
        for base_url in self._base_urls:
            if url.lower().startswith(base_url) and url[len(base_url) : len(base_url) + 1] in "/?#":
                url_path, _, anchor = url[len(base_url) :].partition("#")
                anchor = anchor.partition(":~:")[0]  # Drop a text fragment directive.
                path = unquote(url_path.partition("?")[0])[1:]
                path += HTML_INDEX_FILE if path[-1:] in "/" else ""
                return sys.intern(path + ANCHOR_SEPARATOR + unquote(anchor) if anchor else path)
        return (
            None
            if _URL_SCHEME_PATTERN.match(link) or link.startswith("//")
            else OUTSIDE_BASE_PATH_PREFIX + link
        )

    def find_broken_links(
        self, scans: Mapping[str, Scan], external_paths: Iterable[str]
    ) -> Iterator[Finding]:
        """Yield a finding for each link to a missing file or anchor, checking each target once.

        `external_paths` are URL paths, with an optional anchor, that another server handles.
        """
        external_targets = {
            self.resolve_target("", self._base_path + url_path) for url_path in external_paths
        }

        @cache
        def get_anchors(path: str) -> frozenset[str]:
            # A Markdown alternate has the same anchors as its HTML page.
            page = scans.get(get_html_page_path(path), scans[path])
            return frozenset(("", "top", *page.anchors))

        # Maps each target to the page that lacks its anchor, or to "" if the file is missing.
        broken_targets: dict[str, str] = {}
        messages: dict[str, str] = {}
        for target in set().union(*(scan.targets for scan in scans.values())):
            path, _, anchor = target.partition(ANCHOR_SEPARATOR)
            if target in external_targets or path in external_targets:
                continue
            if path not in scans and (path := f"{path}/{HTML_INDEX_FILE}") not in scans:
                broken_targets[target] = ""
            elif anchor and path.endswith((".html", ".md")) and anchor not in get_anchors(path):
                broken_targets[target] = path
        for index, target in enumerate(sorted(broken_targets)):
            path, _, anchor = target.partition(ANCHOR_SEPARATOR)
            should_suggest = index < _MAX_SUGGESTIONS
            if page := broken_targets[target]:
                known_anchors = (
                    sorted(f"#{name}" for name in get_anchors(page)) if should_suggest else []
                )
                hint = (
                    format_suggestion(f"#{anchor}", known_anchors) or " Correct it, or add that id."
                )
                messages[target] = (
                    f"There is no `#{anchor}` on {convert_output_to_url_path(page)}.{hint}"
                )
            elif path.startswith(OUTSIDE_BASE_PATH_PREFIX):
                messages[target] = (
                    f"This link is outside the base path {self._base_path}/. Correct it."
                )
            else:
                url_path = convert_output_to_url_path(path)
                known_paths = list(map(convert_output_to_url_path, scans)) if should_suggest else []
                hint = (
                    format_suggestion(url_path, known_paths)
                    or " Correct the link, or add the file."
                )
                messages[target] = f"Nothing is published at {url_path}.{hint}"
        for file, scan in scans.items() if broken_targets else ():
            for link, target, line in zip(scan.links, scan.targets, scan.lines, strict=True):
                if target in broken_targets:
                    yield Finding(
                        file, line, "broken-link", link, messages[target], matched_text=link
                    )


def convert_output_to_url_path(path: str) -> str:
    """Return the URL path at which the output file `path` is served."""
    return "/" + (
        path.removesuffix(HTML_INDEX_FILE) if posixpath.basename(path) == HTML_INDEX_FILE else path
    )


def get_html_page_path(path: str) -> str:
    """Return the HTML page of the Markdown alternate `path`, or `path` itself for other files."""
    return (
        path.removesuffix(MARKDOWN_INDEX_FILE) + HTML_INDEX_FILE
        if f"/{path}".endswith(f"/{MARKDOWN_INDEX_FILE}")
        else path
    )


def extract_markdown_links(text: str) -> list[str]:
    """Return the links in Markdown `text`, or [] if all are absolute.

    `find_site_urls` finds absolute links, so the slow parser is skipped for most files.
    """
    if not any(pattern.search("\n" + text) for pattern in _NON_ABSOLUTE_LINK_PATTERNS):
        return []
    without_footnotes = re.sub(r"(?m)^\[\^[^\]\n]{1,200}\]:", "", text)
    return parse_source(HTML_KIND, MarkdownIt().enable("table").render(without_footnotes)).links


def extract_heading_anchors(parsed_file: ParsedFile) -> list[str]:
    """Return the anchors that Markdown viewers generate for headings, plus any `<a id>`."""
    headings = _MARKDOWN_HEADING_PATTERN.findall(parsed_file.source)
    slugs = [create_slug(heading) for heading in headings]
    return slugs + re.findall(r'<a id="([^"]+)"', parsed_file.source)


def find_unreciprocated_alternates(scans: Mapping[str, Scan]) -> Iterator[Finding]:
    """Yield hreflang links whose target has another language or no link back.

    Search engines ignore such links.
    """
    for file, scan in scans.items():
        for language, link, target, line in scan.alternates:
            if (target_scan := scans.get(target)) is None:
                continue  # find_broken_links reports it.
            url_path = convert_output_to_url_path(target)
            if language and language != target_scan.language:
                description = f"{url_path} is not in the hreflang language `{language}`."
            elif target != file and all(
                return_target != file for _, _, return_target, _ in target_scan.alternates
            ):
                description = f"{url_path} has no hreflang link back to this page."
            else:
                continue
            message = f"{description} Give every version the same hreflang links."
            yield Finding(file, line, "broken-link", link, message, matched_text=link)


def find_orphan_pages(scans: Mapping[str, Scan]) -> Iterator[Finding]:
    """Yield a warning for each page that has no inbound link.

    Links from the page itself, its Markdown alternate, redirects, the feed and the sitemap are
    ignored.
    """
    redirect_pages = {path for path, scan in scans.items() if scan.is_redirect}
    orphan_pages = (
        {path for path in scans if path.endswith(".html")}
        - {HTML_INDEX_FILE, "404.html"}
        - redirect_pages
    )
    ignored_sources = {SITEMAP_FILE, FEED_FILE, REDIRECTS_FILE, *redirect_pages}
    visited_targets: set[str] = set()
    for file, scan in scans.items():
        if not orphan_pages:
            break
        if (page := get_html_page_path(file)) in ignored_sources:
            continue
        for target in set(scan.targets).difference(visited_targets):
            path = target.partition(ANCHOR_SEPARATOR)[0]
            if path not in scans:
                path = f"{path}/{HTML_INDEX_FILE}"
            if path != page:
                visited_targets.add(target)
                orphan_pages.discard(path)
    for path in sorted(orphan_pages):
        message = "No page links to this one, so readers won't find it. Link to it."
        yield Finding(
            path, 1, "orphan-page", convert_output_to_url_path(path), message, warning=True
        )
