"""Render Mermaid diagrams as inline SVG, with the optional `merman` package.

The Content-Security-Policy blocks inline styles, so they move to a style sheet beside the page.
"""

import html
import json
import posixpath
import re

from markdown_it.token import Token

from factsite.content.blocks import DirectiveError
from factsite.content.source_files import compute_digest
from factsite.facts.model import Message
from factsite.render.inline_text import InlineText
from factsite.render.placeholders import resolve_message
from factsite.render.resolve.call import Call

MAX_DIAGRAM_LENGTH = 20_000
# Regexes can match the tags, since merman escapes `<` and `>` in text and attributes.
_STYLE_ELEMENT = re.compile(r"(?s)<style[^<>]*>(.*?)</style>")
_SHAPE_TAG = re.compile(r"<(?:circle|line|path|rect) [^<>]*>")
# merman emits these attributes on shapes for which SVG does not define them.
_INVALID_ATTRIBUTE = re.compile(r' (?:name|viewBox)="[^"]*"')
_SIZE_ATTRIBUTE = re.compile(r' (?:width|height)="[^"]*"')
_STYLED_TAG = re.compile(r'(<[A-Za-z][^<>]*?) style="([^"]*)"')


def resolve_diagram(source: str, caption: InlineText, call: Call) -> Token:
    """Return a `diagram` token for the Mermaid `source`. `meta["stylesheet"]` is (path, CSS)."""
    context, page = call.context, call.page
    if len(source) > MAX_DIAGRAM_LENGTH:
        raise DirectiveError(f"This diagram is longer than {MAX_DIAGRAM_LENGTH:,} characters.")
    message = Message("diagram", source.strip(), context.scope.file, call.line + 1)
    source = resolve_message(message, context).text
    key = repr((page.file, context.language, context.scope.file, call.line, source))
    diagram_id = f"diagram-{compute_digest(key.encode()).hex()[:12]}"
    svg = _SHAPE_TAG.sub(_remove_invalid_attributes, _render_svg(source, diagram_id))
    svg, css = _extract_styles(svg, diagram_id)
    directory = posixpath.dirname(page.translations.get(context.language, page.url_path))
    url_path = posixpath.join(directory, f"{diagram_id}.css")
    link = f'<link rel="stylesheet" href="{html.escape(context.urls.build_href(url_path))}">'
    meta = {"html": link + svg, "caption": caption, "stylesheet": (url_path, css)}
    return Token("diagram", "", 0, content=source, info="mermaid", meta=meta)


def _render_svg(source: str, diagram_id: str) -> str:
    try:
        import merman
    except ImportError:
        raise DirectiveError(
            "A Mermaid diagram needs the `mermaid` extra. Install `hanria[mermaid]`, "
            "or change the fence's language to `text` to show its source."
        ) from None
    # This pipeline emits SVG text instead of embedded HTML.
    options = json.dumps({"svg": {"pipeline": "resvg-safe", "diagram_id": diagram_id}})
    try:
        return str(merman.Merman().render_svg(source, options))
    except merman.MermanError as error:
        raise DirectiveError(
            f"Invalid Mermaid diagram: {getattr(error, 'message', error)}"
        ) from None


def _remove_invalid_attributes(shape: re.Match[str]) -> str:
    tag = _INVALID_ATTRIBUTE.sub("", shape[0])
    return tag if tag.startswith("<rect") else _SIZE_ATTRIBUTE.sub("", tag)


def _extract_styles(svg: str, diagram_id: str) -> tuple[str, str]:
    """Return `svg` without style elements and attributes, and the equivalent style sheet."""
    rules = [html.unescape(css) for css in _STYLE_ELEMENT.findall(svg)]
    index_by_style: dict[str, int] = {}

    def replace_attribute(match: re.Match[str]) -> str:
        return f'{match[1]} data-style="{index_by_style.setdefault(match[2], len(index_by_style))}"'

    svg = _STYLED_TAG.sub(replace_attribute, _STYLE_ELEMENT.sub("", svg))
    # Repeat the id for a higher specificity than the diagram's rules, like a style attribute.
    scope = f"#{diagram_id}" * 2
    for declarations, index in index_by_style.items():
        selector = f'[data-style="{index}"]'
        rules.append(f"{scope}{selector},{scope} {selector}{{{html.unescape(declarations)}}}")
    rules.append(f"#{diagram_id}{{background:#fff}}")  # The colours assume a light background.
    return svg, "\n".join(rules) + "\n"
