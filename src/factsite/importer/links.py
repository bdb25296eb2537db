"""Rewrite the links whose target would change or be missing in the new site."""

import html
import posixpath
import re
from collections.abc import Collection, Iterator
from functools import partial
from urllib.parse import quote, unquote, urlsplit

from markdown_it.common.utils import normalizeReference

from factsite.core.urls import EXTERNAL_URL_PREFIX, SITEMAP_FILE, is_markdown, resolve_link_target
from factsite.importer.page_text import Span
from factsite.importer.pages import ImportedPage, get_old_url_path
from factsite.importer.raw_html import ATTRIBUTE, TAG
from factsite.importer.source_site import MKDOCS, SourceSite, join_path

_LINK_LABEL_PATTERN = r"(?:[^\[\]]|\[[^\[\]]{0,300}+\]){0,500}+"
_LINK_DESTINATION_PATTERN = r"""<[^<>\n]*+>|(?:[^\s()]|\([^\s()]*+\)|[ ](?![ "')]))*+"""
_INLINE_LINK = re.compile(rf"\]\(\s*+(?P<url>{_LINK_DESTINATION_PATTERN})(?=\s*(?:\)|[\"']))")
_LINK_DEFINITION_PATTERN = re.compile(
    r"(?m)^[ \t>]*\[(?!\^)(?P<label>[^\[\]]+)\]:\s*+(?P<url><[^<>\n]*>|\S+)"
)
_REFERENCE_LINK_PATTERN = re.compile(
    rf"(?<![\w\])])\[(?P<text>{_LINK_LABEL_PATTERN})\]\[(?!\^)(?P<label>[^\[\]]*)\]"
)
_URL_PARTS = re.compile(r"([^?#]*)([^#]*)#?(.*)", re.DOTALL)
_URL_ORIGIN_PATTERN = re.compile(r"(?:https?:)?//[\w.-]+(?::\d+)?")
_GENERATED_URL_PATHS = ("/llms.txt", f"/{SITEMAP_FILE}", "/search/", "/404.html")


class LinkConverter:
    """Resolve links as the old generator did, and collect image origins and external paths."""

    def __init__(
        self, site: SourceSite, pages: Collection[ImportedPage], asset_paths: Collection[str]
    ) -> None:
        self.image_origins: set[str] = set()
        self.external_paths: set[str] = set()  # Under the site's URL, but not in the new site.
        self._site, self._base_path = site, urlsplit(site.url).path
        self._asset_paths = {f"/{path}" for path in asset_paths} | set(_GENERATED_URL_PATHS)
        self._pages = {
            path: page
            for page in pages
            for path in (
                *page.front_matter.get("aliases", ()),
                get_old_url_path(page.source_path),
                page.url_path,
            )
        }
        self._pages_by_anchor = {
            anchor: page
            for page in pages
            for anchor in (*page.headings.ids, page.headings.title_id)
        }
        self._site_url = re.compile(re.escape(site.url) + r"(/[^\s<>\"'`()\[\]|\\*{}$]*)")

    def find_page(self, url_path: str) -> ImportedPage | None:
        """Return the page that `url_path` names: by source path, URL path or alias."""
        if is_markdown(url_path) or url_path.endswith(".html"):
            return self._pages.get(get_old_url_path(url_path[1:])) or self._pages.get(url_path)
        directory_path = posixpath.join(url_path, "")
        return self._pages.get(directory_path) or self._pages.get(url_path.removesuffix("index"))

    def convert_links(self, page: ImportedPage) -> None:
        """Rewrite the links and images of `page` in place."""
        body = page.body
        labels: set[str] = set()
        body.replace_matches(
            _LINK_DEFINITION_PATTERN, partial(self._convert_definition, page, labels)
        )
        body.replace_matches(_INLINE_LINK, partial(self._convert_markdown_link, page))
        body.replace_matches(_REFERENCE_LINK_PATTERN, partial(self._convert_reference, labels))
        body.replace_matches(TAG, partial(self._convert_tag, page))
        body.replace_matches(self._site_url, self._check_site_url, in_code=True)
        for token in body.parse_tokens() if "![" in body.text else ():
            for image in (child for child in token.children or () if child.type == "image"):
                self._add_image_origin(str(image.attrs["src"]))

    def create_old_site_url(self, url_path: str) -> str:
        """Return the old site's URL for `url_path`, and exempt it from the link check."""
        if is_markdown(url_path):
            url_path = get_old_url_path(url_path[1:])
            if self._site.has_html_urls and url_path != "/":
                url_path = f"{url_path[:-1]}.html"
        self.external_paths.add(url_path)
        return self._site.url + quote(url_path)

    def _add_image_origin(self, url: str) -> None:
        if origin := _URL_ORIGIN_PATTERN.match(url):
            self.image_origins.add(origin[0] if url[0] == "h" else f"https:{origin[0]}")

    def _convert_definition(self, page: ImportedPage, labels: set[str], span: Span) -> str:
        labels.add(normalizeReference(span["label"]))
        return self._convert_markdown_link(page, span)

    def _convert_markdown_link(self, page: ImportedPage, span: Span) -> str:
        url = span["url"].removeprefix("<").removesuffix(">")
        new_url = self._convert_url(page, url, span, is_html=False)
        if new_url == url and (" " not in url or span["url"].startswith("<")):
            return span[0]
        return span[0].removesuffix(span["url"]) + new_url.replace(" ", "%20")

    def _convert_reference(self, labels: set[str], span: Span) -> str:
        """Resolve a reference with no definition as the `autorefs` plugin does: by heading id."""
        label = span["label"] or span["text"]
        if normalizeReference(label) in labels or self._site.generator != MKDOCS:
            return span[0]
        if not any(name == "autorefs" or "mkdocstrings" in name for name in self._site.features):
            span.report_change("This reference has no definition, so it stays text.")
            return f"\\[{span['text']}\\]\\[{span['label']}\\]"
        for anchor in (label.strip("`"), self._site.create_slug(label)):
            if target := self._pages_by_anchor.get(anchor):
                fragment = f"#{anchor}" if anchor in target.headings.ids else ""
                return f"[{span['text']}]({quote(target.url_path)}{fragment})"
        span.report_loss("The target of this reference is generated, so only its text is kept.")
        return span["text"]

    def _convert_tag(self, page: ImportedPage, span: Span) -> str:
        is_image = span["name"].lower() in ("img", "source", "image")

        def convert_attribute(attribute: re.Match[str]) -> str:
            key, raw_value = attribute[1].lower(), attribute[2] or ""
            if key not in ("href", "src", "poster", "srcset"):
                return attribute[0]
            url = html.unescape(raw_value.strip("\"'"))
            if key == "srcset":
                new_url = re.sub(r"(?:^|(?<=, ))[^\s,]+", lambda match: convert_url(match[0]), url)
            else:
                new_url = convert_url(url)
            return attribute[0] if new_url == url else f' {key}="{html.escape(new_url)}"'

        def convert_url(url: str) -> str:
            new_url = self._convert_url(page, url, span, is_html=True)
            if is_image:
                self._add_image_origin(new_url)
            return new_url

        return ATTRIBUTE.sub(convert_attribute, span[0])

    def _convert_url(self, page: ImportedPage, url: str, span: Span, *, is_html: bool) -> str:
        """Return `url` if it leads to the same target in the new site, and otherwise a new URL."""
        is_absolute = f"{url}/".startswith(f"{self._site.url}/")
        if EXTERNAL_URL_PREFIX.match(url) and not is_absolute:
            return url
        local_url = url.removeprefix(self._site.url) or "/" * is_absolute
        raw_path, query, fragment = _URL_PARTS.fullmatch(local_url).groups()  # type: ignore[union-attr]
        suffix = query + f"#{fragment}" * bool(fragment)
        candidates = list(self._iterate_candidates(page, unquote(raw_path), span, is_html))
        for path in candidates:
            if path in self._asset_paths:
                url_path = path
                break
            if target := self.find_page(path):
                url_path, anchor = target.url_path, unquote(fragment)
                if anchor and anchor not in target.headings.ids and anchor != "top":
                    if target.body.is_incomplete and anchor != target.headings.title_id:
                        span.report_change(
                            "This anchor is not imported. The link points to the old site."
                        )
                        self.external_paths.add(f"{url_path}#{anchor}")
                        return self._site.url + quote(url_path) + suffix
                    if anchor != target.headings.title_id:
                        span.report_change(
                            f"There is no `#{anchor}` on {url_path}, so the link now points "
                            "to the page."
                        )
                    return quote(url_path) + query
                break
        else:
            return url if is_absolute else self._convert_missing_target(candidates, span) + suffix
        if not raw_path or resolve_link_target(local_url, page.file) == (url_path, suffix):
            return url
        return quote(url_path) + suffix

    def _iterate_candidates(
        self, page: ImportedPage, path: str, span: Span, is_html: bool
    ) -> Iterator[str]:
        """Yield the paths from the docs directory that `path` may mean, the likeliest first."""
        if not path:
            yield page.url_path
        elif path.startswith("/"):
            yield posixpath.normpath(path.removeprefix(self._base_path) or "/")
            yield posixpath.normpath(path)
        else:
            bases = [posixpath.dirname(page.source_path), get_old_url_path(page.source_path)[1:]]
            site = self._site
            # MkDocs resolves only Markdown links to source files. A browser resolves the others.
            is_source_link = not is_html and "." in posixpath.basename(path).strip(".")
            if site.generator == MKDOCS and not site.has_html_urls and not is_source_link:
                bases.reverse()
            # A link in an included file may be relative to that file.
            source_directory = posixpath.dirname(span.location.file) or "."
            bases.append(posixpath.relpath(source_directory, site.docs_directory))
            for base in bases:
                file = join_path(site.docs_directory, base, path)
                yield "/" + posixpath.relpath(file, site.docs_directory).removesuffix(".")

    def _convert_missing_target(self, candidates: list[str], span: Span) -> str:
        site = self._site
        for path in candidates if site.repository_url else ():
            file = join_path(site.docs_directory, path[1:])
            if not file.startswith("..") and (site.root / file).exists():
                span.report_change(
                    "This file is not in the site, so the link points to the repository."
                )
                is_image = re.search(r"(?i)\.(png|jpe?g|gif|svg|webp)$", file)
                return f"{site.repository_url}/{'raw' if is_image else 'blob'}/HEAD/{quote(file)}"
        span.report_change("This link's target is not in the source, so it points to the old site.")
        return self.create_old_site_url(posixpath.normpath(candidates[0]))

    def _check_site_url(self, span: Span) -> str:
        """Exempt an absolute URL that the new site lacks: the link check also reads code."""
        raw_path, _, fragment = _URL_PARTS.fullmatch(span[1].rstrip(".,;:!?")).groups()  # type: ignore[union-attr]
        path, anchor = unquote(raw_path), unquote(fragment)
        target = self.find_page(path)
        if target and not path.endswith((".md", ".html")):
            is_published, path = not anchor or anchor in target.headings.ids, f"{path}#{anchor}"
        else:
            is_published = path in self._asset_paths
        if not is_published and path not in self.external_paths:
            span.report_change("This URL is not in the new site, so the link check skips it.")
            self.external_paths.add(path)
        return span[0]
