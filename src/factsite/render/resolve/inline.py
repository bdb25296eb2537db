"""Resolve the placeholders and links in inline tokens, raw HTML and CSS."""

import html
import re
from itertools import cycle

from markdown_it.token import Token

from factsite.content.blocks import create_text_token, extract_plain_text, wrap_tokens
from factsite.core.css import find_url_spans
from factsite.core.urls import add_path_prefix, resolve_link_target
from factsite.markdown.html_tokens import LITERAL_HTML
from factsite.markdown.link_placeholders import restore_placeholders
from factsite.markdown.links import COLOR_SCHEME_FRAGMENT
from factsite.markdown.parser import HTML_TAG
from factsite.render.context import Context
from factsite.render.inline_text import InlineText
from factsite.render.page_references import localize_url_path
from factsite.render.placeholders import fill_placeholders, resolve_placeholder
from factsite.render.resolve.math import resolve_math

_CODE_TAG = re.compile(r"(?i)<(/?)code\b")
_URL_ATTRIBUTE = re.compile(
    r"""(?i)(\s((?:xlink:)?href|src|poster|srcset|data|style)\s*=\s*)("[^"]*"|'[^']*'|[^\s>]+)"""
)
_INLINE_LANGUAGE = re.compile(r"#![a-z][\w+-]* +(?=\S)")  # MkDocs: `#!python range()`.
_STYLE_TAG = re.compile(r"(?i)<style[\s>]")


def resolve_inline(tokens: list[Token], line: int, context: Context) -> list[Token]:
    """Resolve the children of an `inline` token that starts on `line`, copying changed ones."""
    resolved, in_code = [], False
    for token in tokens:
        match token.type:
            case "text":
                pass
            case "placeholder" if in_code:
                token = create_text_token(token.info)
            case "placeholder":
                resolved += _resolve_placeholder_token(token, line, context)
                continue
            case "footnote_ref":
                token = qualify_footnote_label(token, line, context)
            case "code_inline" if prefix := _INLINE_LANGUAGE.match(token.content):
                token = token.copy(content=token.content[prefix.end() :])
            case "math_inline":
                token = resolve_math(token, line, context)
            case "link_open":
                token = _resolve_link(token, "href", line, context)
            case "image":
                token = _resolve_link(token, "src", line, context)
                token.children = resolve_inline(token.children or [], line, context)
                token.content = extract_plain_text(token.children)
            case "html_inline":
                if code := _CODE_TAG.match(token.content):
                    in_code = not code[1]
                markup = resolve_html(token.content, line, context)
                # The Markdown alternate omits the HTML that a template generated.
                token = token.copy(content=markup, hidden=context.scope.is_generated)
            case "softbreak" | "hardbreak":
                line += 1
        resolved.append(token)
    return resolved


def qualify_footnote_label(token: Token, line: int, context: Context) -> Token:
    """Copy a footnote reference or definition, with a key that is unique per file and language."""
    file = context.scope.file
    key = file, context.language, token.meta["label"]
    return token.copy(meta=token.meta | {"key": key, "location": (file, line)})


def resolve_html(source: str, line: int, context: Context) -> str:
    """Resolve the HTML `source`, which starts on `line`. Code text and comments are unchanged."""

    def resolve_attribute(match: re.Match[str]) -> str:
        quote = match[3][0] if match[3][0] in "\"'" else ""
        raw_value = html.unescape(match[3].removeprefix(quote).removesuffix(quote))
        if match[2].lower() == "style":
            css = resolve_css(raw_value, line, context)
            return match[0] if css == raw_value else f'{match[1]}"{html.escape(css)}"'
        url_pattern = r"(^|,\s*)([^\s,]+)" if match[2] == "srcset" else r"()(.+)"
        hrefs = re.sub(
            url_pattern, lambda url: url[1] + _resolve_href(url[2], line, context), raw_value
        )
        return f'{match[1]}"{html.escape(hrefs)}"'

    chunks: list[str] = []
    for is_literal, segment in zip(cycle((False, True)), LITERAL_HTML.split(source)):
        parts = [segment] if segment.startswith("<!--") else HTML_TAG.split(segment)
        for is_tag, chunk in zip(cycle((False, True)), parts):
            if is_tag:
                resolved_tag = fill_placeholders(
                    chunk, line, context, lambda value: html.escape(value.text)
                )
                chunks.append(_URL_ATTRIBUTE.sub(resolve_attribute, resolved_tag))
            elif chunks and not is_literal and _STYLE_TAG.match(chunks[-1]):
                chunks.append(resolve_css(fill_placeholders(chunk, line, context), line, context))
            elif is_literal:
                chunks.append(chunk)
            else:
                chunks.append(fill_placeholders(chunk, line, context, InlineText.__html__))
            line += chunk.count("\n")
    return "".join(chunks)


def resolve_css(css: str, line: int, context: Context) -> str:
    """Add the base URL's path to root-relative URLs in `css`, which starts on `line`."""
    chunks, offset = [], 0
    for start, end in find_url_spans(css):
        line += css.count("\n", offset, start)
        url = add_path_prefix(context.urls.prefix, css[start:end])
        _record_link(url, line, context)
        chunks += [css[offset:start], url]
        offset = end
    return "".join([*chunks, css[offset:]])


def _record_link(href: str, line: int, context: Context) -> None:
    if context.scope.is_visible:
        context.render_result.links.append((href, context.scope.file, line))
    else:
        context.render_result.hidden_links.append(context.urls.origin * href.startswith("/") + href)


def _resolve_href(raw_value: str, line: int, context: Context) -> str:
    href = raw_value
    if target := resolve_link_target(raw_value, context.scope.file):
        url_path, query_and_fragment = target
        href = context.urls.build_href(localize_url_path(url_path, context)) + query_and_fragment
    _record_link(href, line, context)
    return href


def _resolve_link(token: Token, attribute: str, line: int, context: Context) -> Token:
    raw_value = fill_placeholders(restore_placeholders(str(token.attrs[attribute])), line, context)
    attributes = dict(token.attrs)
    if token.type == "image" and (fragment := COLOR_SCHEME_FRAGMENT.search(raw_value)):
        raw_value = raw_value[: fragment.start()]
        scheme = fragment[1] or fragment[2]
        attributes["class"] = f"{attributes.get('class', '')} only-{scheme}".lstrip()
    if raw_value or "id" not in attributes:  # `[](){#id}` is an anchor.
        attributes[attribute] = _resolve_href(raw_value, line, context)
    else:
        del attributes[attribute]
    if title := attributes.get("title"):
        attributes["title"] = fill_placeholders(str(title), line, context)
    return Token(token.type, token.tag, token.nesting, attributes, children=token.children)


def _resolve_placeholder_token(token: Token, line: int, context: Context) -> list[Token]:
    text, attributes = resolve_placeholder(token.content, line, context)
    tokens = [create_text_token(text)]
    if token.markup == "<":
        href = _resolve_href(f"mailto:{text}" if "@" in text else text, line, context)
        return wrap_tokens("link", "a", {"href": href}, tokens)
    return wrap_tokens("span", "span", attributes, tokens) if attributes else tokens
