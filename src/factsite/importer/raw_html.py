"""Convert the raw HTML and component tags that the generator or its security policy rejects."""

import html
import re
from collections.abc import Iterator

from factsite.importer.includes import Line
from factsite.importer.page_text import PageText, Span
from factsite.importer.source_site import MKDOCS
from factsite.markdown.html_tokens import iterate_tags
from factsite.markdown.lint.html import is_body_element

ATTRIBUTE = re.compile(r"""\s+([^\s"'<>/=]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s"'<>]+))?""")
_TAG_ATTRIBUTES_PATTERN = (
    r"""(?:\s++[^\s"'<>/=]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++))?)*+"""
)
TAG = re.compile(
    rf"<(?P<end>/?)(?P<name>[A-Za-z][\w-]*+)(?P<attributes>{_TAG_ATTRIBUTES_PATTERN})\s*/?>"
)
_SCRIPT_OR_STYLE_PATTERN = re.compile(r"(?is)[ \t]*<(script|style)\b[^<>]*>.*?(?:</\1\s*>|\Z)")
_EMBED_ELEMENT_PATTERN = re.compile(
    r"(?is)<(iframe|video|audio|object)\b[^<>]*?(?:/>|>(?:(?!<\1).){0,2000}?</\1\s*>)"
)
_EMBED_URL = re.compile(r"""(?i)\s(?:src|data)\s*=\s*["']?([^\s"'>]+)""")
_SVG_OR_MATH_PATTERN = re.compile(r"(?is)<(svg|math)\b.*?(?:</\1>|\Z)")
_MARKDOWN_ATTRIBUTE = re.compile(r"""\smarkdown(?:=["']?\w*["']?)?(?=[\s>])""")
_MDX_STATEMENT = re.compile(r"""(?m)^import [^'"\n]+ from ['"][^'"\n]+['"];?$""")


def separate_markdown_in_html(page: PageText) -> None:
    """Surround the content of each `<div markdown>` with blank lines, as CommonMark requires."""
    if _MARKDOWN_ATTRIBUTE.search(page.text):
        page.set_lines(list(_separate_lines(page)))


def convert_raw_html(page: PageText) -> None:
    """Remove scripts, styles and component tags, and replace embedded frames with links."""
    message = "The security policy blocks a page's own scripts and styles."
    page.replace_matches(_SCRIPT_OR_STYLE_PATTERN, lambda span: span.comment_out(message))
    if page.site.generator != MKDOCS:
        page.replace_matches(_MDX_STATEMENT, lambda span: span.comment_out("MDX is not run."))
    page.replace_matches(_EMBED_ELEMENT_PATTERN, _convert_embed)
    svg_or_math_offsets = {
        offset
        for match in _SVG_OR_MATH_PATTERN.finditer(page.text)
        for offset in range(*match.span())
    }
    page.replace_matches(
        TAG, lambda span: _convert_tag(span, span.match.start() in svg_or_math_offsets)
    )


def parse_attributes(source: str) -> dict[str, str]:
    """Return the unquoted, unescaped attribute values in `source`, by lowercase name."""
    return {
        name.lower(): html.unescape(value[1:-1] if value[:1] in "\"'" else value)
        for name, value in ATTRIBUTE.findall(source)
    }


def _separate_lines(page: PageText) -> Iterator[Line]:
    lines, masked_lines = page.get_lines(), page.get_masked_text().split("\n")
    # For each open element: its name, and the indent to remove inside it (None if not Markdown).
    open_elements: list[tuple[str, int | None]] = []
    for index, (text, location) in enumerate(lines):
        outer_width = sum(width or 0 for _, width in open_elements)
        indent = text[: len(text) - len(text.lstrip(" "))]
        chunks, offset = [], 0
        for tag in TAG.finditer(masked_lines[index]):
            name, is_boundary = tag["name"].lower(), False
            if tag["end"] and open_elements and open_elements[-1][0] == name:
                is_boundary = open_elements.pop()[1] is not None
                outer_width = min(outer_width, sum(width or 0 for _, width in open_elements))
            elif _MARKDOWN_ATTRIBUTE.search(tag[0]):
                is_boundary = name not in ("span", "a") and not text.lstrip().startswith("|")
                next_lines = (lines[later_index][0] for later_index in range(index + 1, len(lines)))
                next_text = next(filter(str.strip, next_lines), "")
                width = len(next_text) - len(next_text.lstrip(" ")) - len(indent)
                open_elements.append((name, max(width, 0) if is_boundary else None))
            elif not tag["end"] and open_elements and open_elements[-1][0] == name:
                open_elements.append((name, None))
            if is_boundary:
                chunks += [text[offset : tag.start()], text[tag.start() : tag.end()]]
                offset = tag.end()
        new_indent = indent[outer_width:]
        if not chunks:
            yield new_indent + text[len(indent) :], location
            continue
        parts = [chunk.strip() for chunk in (*chunks, text[offset:]) if chunk.strip()]
        yield "".join(f"\n{new_indent}{part}\n" for part in parts), location


def _convert_embed(span: Span) -> str:
    source = _EMBED_URL.search(span[0])
    is_media = span[1].lower() in ("video", "audio")
    if not source or (is_media and not re.match(r"(?:https?:)?//", source[1])):
        return span[0]
    span.report_change("The security policy blocks this embedded content, so it is now a link.")
    attributes = parse_attributes(span[0].partition(">")[0])
    label = html.escape(attributes.get("title") or html.unescape(source[1]))
    return f'<a href="{source[1]}">{label}</a>'


def _convert_tag(span: Span, is_in_svg_or_math: bool) -> str:
    name = span["name"]
    if name == "Badge":
        return span[0]  # The generator renders it.
    is_component = span.page.site.generator != MKDOCS and name[0].isupper() and not name.isupper()
    if is_component and not is_in_svg_or_math:
        if not span["end"]:
            span.report_loss("Components are not run. The tag is removed, and its content is kept.")
        return ""
    if not is_in_svg_or_math and not all(map(is_body_element, iterate_tags(span[0], 1))):
        span.report_change("This is not an HTML element, so it is now shown as text.")
        return f"&lt;{span[0][1:]}"

    def convert_attribute(attribute: re.Match[str]) -> str:
        key = attribute[1].lower()
        if key == "style" or key.startswith(("on", ":", "@", "v-bind", "v-if", "v-for")):
            span.report_change(f"The `{key}` attribute is removed: no inline style or script runs.")
            return ""
        if key == "classname":
            return f" class={attribute[2]}"
        return "" if key in ("markdown", "v-pre") else attribute[0]

    start, end = (offset - span.match.start() for offset in span.match.span("attributes"))
    opening = re.sub(r"(?i)^(</?)h1$", r"\1h2", span[0][:start])  # Only the title is level 1.
    return opening + ATTRIBUTE.sub(convert_attribute, span["attributes"]) + span[0][end:]
