"""Parse a file of any supported type into its text, links, anchors and claim elements."""

import html
import json
import re
from bisect import bisect
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from factsite.audit.extract.attributes import find_attribute_texts
from factsite.core.css import find_content_strings, find_url_spans
from factsite.core.filesystem import decode_text
from factsite.core.urls import is_search_slice

# Separates text blocks. HTML treats it as whitespace, so it can be inserted anywhere.
BLOCK_SEPARATOR = "\f"
HTML_KIND, MARKDOWN_KIND, JSON_KIND, TEXT_KIND, PROGRAM_KIND = (
    "html",
    "markdown",
    "json",
    "text",
    "program",
)
_KIND_BY_EXTENSION = {
    **dict.fromkeys(("html", "htm", "xhtml", "svg"), HTML_KIND),
    **dict.fromkeys(("md", "markdown"), MARKDOWN_KIND),
    **dict.fromkeys(("json", "jsonld", "webmanifest"), JSON_KIND),
    **dict.fromkeys(("txt", "text", "xml", "license", "rst", "csv", "tsv", "vtt"), TEXT_KIND),
    **dict.fromkeys(("py", "js", "mjs", "ts", "go", "rs", "sh", "css"), PROGRAM_KIND),
    **dict.fromkeys(("toml", "yaml", "yml", "mod", "in", "jsonl"), PROGRAM_KIND),
    **dict.fromkeys(("sum", "lock", "map", "sha256", "_headers", "_redirects"), PROGRAM_KIND),
}
_BINARY_SUFFIXES = (
    ".pdf",
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".webp",
    ".ico",
    ".woff",
    ".woff2",
    ".bin",
    ".gz",
)
_BLOCK_TAG = re.compile(
    r"<(?=/?(?:p|li|t[dh]|h[1-6r]|br|d[dt]|div|pre|nav|title|desc|text|script|style|section|header"
    r"|footer|main|aside|article|summary|blockquote|(?:fig)?caption|button|option|label"
    r"|x-template)[\s/>])"
)
_EXTRACTED_ELEMENT_SELECTOR = (
    ":is([href], [id], [src], [srcset], [alt], [title], [aria-label], [placeholder], [data-claim],"
    " [srcdoc], [style], [poster], object[data], a[name], input[value], meta, script, style)"
)
_TEXT_ATTRIBUTES = ("alt", "title", "aria-label", "content", "placeholder", "value")
_EMBEDDING_ATTRIBUTES = frozenset(("srcdoc", "style", "poster", "data"))
_HIDING_TAGS = ("head", "noscript", "dialog", "s", "del", "strike")
# The parser leaves a template's content out of the tree, so the element is renamed before parsing.
_TEMPLATE_TAG = re.compile(r"<(/?)template(?=[\s/>])", re.IGNORECASE)
_MAX_SRCDOC_DEPTH = 8
_HIDING_STYLE = re.compile(r"display\s*+:\s*+none|visibility\s*+:\s*+hidden", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*+>")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_MAX_ELEMENT_DEPTH = 512  # The nesting limit that browsers apply.
_LINK_SEARCH_WINDOW = 2**15
# Each failed search reads the whole file; the cap avoids quadratic time.
_MAX_FAILED_SEARCHES = 200


class ClaimElement(NamedTuple):
    """An HTML element with a `data-claim` attribute."""

    claim: str
    value: str
    language_tag: str  # The nearest `lang` attribute.
    text: str
    hidden: bool


@dataclass
class ParsedFile:
    """The content extracted from one file. `ProductRules` methods receive it as `contents`."""

    kind: str  # HTML, MARKDOWN, JSON, TEXT or PROGRAM.
    source: str  # The decoded file content.
    words: str = ""  # The extracted text blocks, joined by BLOCK_SEPARATOR.
    links: list[str] = field(default_factory=list)  # URLs as written.
    anchors: list[str] = field(default_factory=list)  # Element ids and `<a name>` values.
    alternates: list[tuple[str, str]] = field(default_factory=list)  # (hreflang, link)
    marks: list[ClaimElement] = field(default_factory=list)  # `data-claim` elements.
    # The parsed JSON file, or each JSON-LD script.
    documents: list[Any] = field(default_factory=list)
    # Text from attributes, `srcdoc` and CSS `content`.
    embedded_texts: list[str] = field(default_factory=list)
    tag: str = ""  # The `lang` attribute of the root element, if any.
    refreshes: bool = False  # True for a `<meta http-equiv="refresh">` redirect page.
    _failed_search_count: int = 0

    def find_line(self, *texts: str, after: int = 0) -> int:
        """Return the line of the first of `texts` that occurs, preferring lines below `after`.

        If none occurs, return `after`, or 1 if it is 0.
        """
        for text in texts if self._failed_search_count < _MAX_FAILED_SEARCHES else ():
            for first_line in dict.fromkeys((after, 0)):
                for view, line_offsets in self._search_views:
                    start = line_offsets[min(first_line, len(line_offsets) - 1)]
                    if (offset := view.find(text.strip().partition("\n")[0][:60], start)) >= 0:
                        return bisect(line_offsets, offset)
                self._failed_search_count += 1
        return max(after, 1)

    def find_link_lines(self, links: Iterable[str]) -> Iterator[int]:
        """Yield the line of each link.

        `links` are mostly in source order, so one pass is enough.
        """
        source, offset, line = self.source, 0, 1
        for link in links:
            search_text = f'"{link}"' if self.kind in (HTML_KIND, JSON_KIND) else link
            if (
                match_offset := source.find(search_text, offset, offset + _LINK_SEARCH_WINDOW)
            ) >= 0:
                line += source.count("\n", offset, match_offset)
                offset = match_offset
                yield line
            elif (match_offset := source.find(search_text, 0, _LINK_SEARCH_WINDOW)) >= 0:
                yield source.count("\n", 0, match_offset) + 1
            else:
                yield self.find_line(link)

    @cached_property
    def _search_views(self) -> list[tuple[str, list[int]]]:
        """The raw and unescaped forms of the source, each with the offsets of its source lines."""
        views = [self.source]
        if self.kind == HTML_KIND:
            without_tags = _TAG.sub(lambda tag: "\n" * tag[0].count("\n"), self.source)
            views = [html.unescape(without_tags), html.unescape(self.source), self.source]
        elif "\\" in self.source:
            views.append(_ESCAPE.sub(r"\1", self.source))
        return [
            (view.replace("\n", " "), [0, *(newline.end() for newline in re.finditer("\n", view))])
            for view in views
        ]


def get_file_kind(name: str) -> str | None:
    """Return the kind of the file or archive member `name`, or None if its extension is unknown."""
    basename = name.rpartition("/")[2].rpartition("!")[2].lower()
    return (
        PROGRAM_KIND
        if basename.startswith("requirements")
        else _KIND_BY_EXTENSION.get(basename.rpartition(".")[2])
    )


def parse_file(name: str, data: bytes) -> ParsedFile | None:
    """Parse the file `name`. Return None if it is binary; raise SourceError if it is not UTF-8."""
    if is_search_slice(name):  # Sorted words from pages that are audited in their own files.
        return None
    kind = get_file_kind(name)
    if kind is None and b"\0" in data and not data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return None
    if kind is None and name.lower().endswith(_BINARY_SUFFIXES):
        return None
    if b"\0" in data:  # UTF-16 without a BOM would decode as UTF-8, so force the error.
        data = b"\xff"
    return parse_source(kind or TEXT_KIND, decode_text(data, name))


def parse_source(kind: str, source: str) -> ParsedFile:
    """Parse decoded `source` as `kind`. Invalid JSON is parsed as plain text."""
    parsed_file = ParsedFile(kind, source)
    if kind == HTML_KIND:
        _parse_html(parsed_file)
    elif kind == JSON_KIND and (blocks := _parse_json(parsed_file, source)) is not None:
        parsed_file.words = BLOCK_SEPARATOR.join(blocks)
    else:
        unescaped = (
            _ESCAPE.sub(r"\1", source) if kind != PROGRAM_KIND and "\\" in source else source
        )
        parsed_file.words = unescaped.replace(BLOCK_SEPARATOR, " ").replace("\n", BLOCK_SEPARATOR)
    return parsed_file


def iterate_json_scalars(document: Any) -> Iterator[tuple[dict[str, Any], str, Any]]:
    """Yield (enclosing object, key, value) for each scalar of `document`, in document order."""
    stack: list[tuple[dict[str, Any], str, Any]] = [({}, "", document)]
    while stack:
        parent, key, value = stack.pop()
        if isinstance(value, dict):
            stack += [(value, *pair) for pair in reversed(value.items())]
        elif isinstance(value, list):
            stack += [(parent, key, item) for item in reversed(value)]
        else:
            yield parent, key, value


def _parse_json(parsed_file: ParsedFile, text: str) -> list[str] | None:
    """Add the JSON `text` to `parsed_file` and return its strings, or None if it is invalid."""
    try:
        document = json.loads(text)
    except ValueError, RecursionError:
        return None
    parsed_file.documents.append(document)
    blocks = []
    for _, key, value in iterate_json_scalars(document):
        if isinstance(value, str):
            blocks.append(value)
            if key == "url":
                parsed_file.links.append(value)
    return blocks


def find_css_links(css: str) -> list[str]:
    """Return the URLs that `css` loads. A lone fragment refers to the page that uses the CSS."""
    urls = (css[start:end] for start, end in find_url_spans(css))
    return [url for url in urls if not url.startswith(("#", "data:"))]


def _parse_embedded_content(parsed_file: ParsedFile, node: LexborNode, srcdoc_depth: int) -> None:
    """Add the links and text of the CSS, media and `srcdoc` document that `node` embeds."""
    attributes = node.attributes
    parsed_file.links += filter(None, map(attributes.get, ("poster", "data")))
    if css := node.text() if node.tag == "style" else attributes.get("style"):
        parsed_file.links += find_css_links(css)
        parsed_file.embedded_texts += find_content_strings(css)
    if srcdoc := attributes.get("srcdoc"):
        document = ParsedFile(
            HTML_KIND, srcdoc, words=srcdoc
        )  # Past the depth limit, markup is text.
        if srcdoc_depth < _MAX_SRCDOC_DEPTH:
            _parse_html(document, srcdoc_depth + 1)
        parsed_file.links += (link for link in document.links if not link.startswith("#"))
        parsed_file.embedded_texts += document.words.split(BLOCK_SEPARATOR)


def _parse_html(parsed_file: ParsedFile, srcdoc_depth: int = 0) -> None:
    """Populate `parsed_file` from its HTML source."""
    # A backtick marks the end of inline code, so that rules can tell where a command ends.
    markup = parsed_file.source.replace(BLOCK_SEPARATOR, " ").replace("</code>", "`</code>")
    markup, template_count = _TEMPLATE_TAG.subn(r"<\1x-template", markup)
    tree = LexborHTMLParser(
        _BLOCK_TAG.sub(BLOCK_SEPARATOR + "<", markup), options=LexborDocumentOptions.WO_EVENTS
    )
    metadata_texts: list[str] = []
    code_nodes = []
    parsed_file.embedded_texts += find_attribute_texts(tree)
    # A script fills in an inert template, so its links and ids are not the page's.
    inert_nodes = tree.css("x-template:not([shadowrootmode]) *") if template_count else []
    inert_node_ids = {node.mem_id for node in inert_nodes}
    for node in tree.css(_EXTRACTED_ELEMENT_SELECTOR):
        attributes = node.attributes
        if inert_node_ids and node.mem_id in inert_node_ids:
            names = attributes.keys() & {*_TEXT_ATTRIBUTES, "data-claim"}
            attributes = {name: attributes[name] for name in names}
        if node.tag == "style" or not _EMBEDDING_ATTRIBUTES.isdisjoint(attributes):
            _parse_embedded_content(parsed_file, node, srcdoc_depth)
        link = attributes.get("href") or attributes.get("src")
        if link:
            parsed_file.links.append(link)
            if len(attributes) == 1 and node.tag != "script":
                continue
        if anchor := attributes.get("id") or (node.tag == "a" and attributes.get("name")):
            parsed_file.anchors.append(anchor)
        metadata_texts += filter(None, map(attributes.get, _TEXT_ATTRIBUTES))
        if "data-claim" in attributes:
            parsed_file.marks.append(_parse_claim_element(node))
        elif link and "hreflang" in attributes and node.tag == "link":
            parsed_file.alternates.append((attributes["hreflang"] or "", link))
        elif candidates := attributes.get("srcset"):
            parsed_file.links += [
                candidate.split()[0] for candidate in candidates.split(", ") if candidate.strip()
            ]
        elif attributes.get("http-equiv") == "refresh":
            parsed_file.refreshes = True
        elif node.tag in ("script", "style"):
            code_nodes.append(node)
            if attributes.get("type") == "application/ld+json":
                metadata_texts += _parse_json(
                    parsed_file, node.text().replace(BLOCK_SEPARATOR, "")
                ) or [node.text()]
    for node in code_nodes:
        node.decompose()
    if root := tree.root:
        parsed_file.tag = root.attributes.get("lang") or ""
        parsed_file.words = BLOCK_SEPARATOR.join(
            [root.text(), *metadata_texts, *parsed_file.embedded_texts]
        )


def _parse_claim_element(node: LexborNode) -> ClaimElement:
    attributes = node.attributes
    claim, value = attributes["data-claim"] or "", attributes.get("data-value") or ""
    language_tag, hidden, ancestor = attributes.get("lang"), False, node.parent
    for _ in range(_MAX_ELEMENT_DEPTH):
        if ancestor is None or not ancestor.is_element_node:
            hidden = hidden or any(map(_is_hiding_element, node.traverse()))
            return ClaimElement(
                claim, value, language_tag or "", " ".join(node.text().split()), hidden
            )
        if "data-claim" in ancestor.attributes:
            break
        language_tag, hidden = (
            language_tag or ancestor.attributes.get("lang"),
            hidden or _is_hiding_element(ancestor),
        )
        ancestor = ancestor.parent
    # Nested in another claim, or too deep.
    return ClaimElement(claim, value, language_tag or "", "", hidden)


def _is_hiding_element(node: LexborNode) -> bool:
    """Return whether `node` hides or strikes through its content."""
    attributes = node.attributes
    return (
        node.tag in _HIDING_TAGS
        or (node.tag == "x-template" and "shadowrootmode" not in attributes)
        or "hidden" in attributes
        or attributes.get("aria-hidden") == "true"
        or ("style" in attributes and bool(_HIDING_STYLE.search(attributes["style"] or "")))
    )
