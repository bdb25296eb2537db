"""Convert other generators' inline syntax that factsite doesn't parse."""

import html
import re

from factsite.importer.page_text import MASK, PageText, Span
from factsite.importer.source_site import MKDOCS, VITEPRESS, Location

_ATTRIBUTE_ITEM = r"""(?:[.#][\w:.-]++|[\w-]++=(?:"[^"\n]*"|'[^'\n]*'|[^\s{}]++)|data-[\w-]++)"""
ATTRIBUTE_LIST = rf"\{{:? *(?:{_ATTRIBUTE_ITEM}[ ,]*+)++\}}"
_ICON_SHORTCODE_PATTERN = re.compile(
    rf":(?:material|octicons|fontawesome|simple|lucide)-[a-z0-9-]+:(?:{ATTRIBUTE_LIST})? ?"
)
_ATTRIBUTE_LIST_PATTERN = re.compile(rf"(?<![{{$])(?:\n[ \t]*)?{ATTRIBUTE_LIST}")
_KEYBOARD_KEYS_PATTERN = re.compile(
    r"""(?<![\w+])\+\+((?:[\w-]+|"[^"\n]+")(?:\+(?:[\w-]+|"[^"\n]+"))*)\+\+"""
)
_CODE_LANGUAGE = re.compile(r"(?<!`)`#![\w+-]+ (?=[^`\n]+`)")
_DELIMITED_ELEMENTS = (
    ("pymdownx.mark", "mark", re.compile(r"(?<![\w=])==(?=[^\s=])([^=\n]{1,200})(?<=\S)==(?!=)")),
    ("pymdownx.caret", "ins", re.compile(r"\^\^(?=\S)([^^\n]{1,200})(?<=\S)\^\^")),
    ("pymdownx.caret", "sup", re.compile(r"(?<![\[^])\^([\w+-]{1,40})\^(?!\^)")),
    ("pymdownx.tilde", "sub", re.compile(r"(?<![~/])~([\w+-]{1,40})~(?!~)")),
)
_TEMPLATE_SYNTAX = re.compile(r"\{\{[^{}]{1,300}\}\}|\{%[^{}]{1,300}%\}")
_INLINE_FOOTNOTE = re.compile(r"(?<=[\w.,。])\^\[([^\[\]\n]{4,500})\]")
_WIKI_LINK = re.compile(r"(?<![\w\]])\[\[[^\W\d][^\[\],\n]{1,200}\]\](?![(\[])")
_SUPPORTED_ATTRIBUTE_PATTERN = re.compile(
    r"\.|data-|(?:width|height|align|title|target|loading|rel|class)="
    r"""|style=["'](?: *(?:width|height): *\d+px *;? *){1,2}["']"""
)


def convert_inline_syntax(page: PageText) -> None:
    """Convert icons, keys, highlights and attribute lists, and escape template syntax."""
    features = page.site.features
    page.replace_matches(_ICON_SHORTCODE_PATTERN, _convert_icon)
    if "pymdownx.keys" in features:
        page.replace_matches(_KEYBOARD_KEYS_PATTERN, _convert_keyboard_keys)
    if "pymdownx.inlinehilite" in features:
        page.replace_matches(_CODE_LANGUAGE, _remove_code_language, in_code=True)
    for feature, element, pattern in _DELIMITED_ELEMENTS:
        if feature in features:
            page.replace_matches(pattern, lambda span, tag=element: f"<{tag}>{span[1]}</{tag}>")  # type: ignore[misc]
    page.replace_matches(_ATTRIBUTE_LIST_PATTERN, _convert_attribute_list)
    page.replace_matches(_TEMPLATE_SYNTAX, _escape_template_syntax)
    page.replace_matches(_WIKI_LINK, _escape_wiki_link)
    _convert_inline_footnotes(page)


def _convert_inline_footnotes(page: PageText) -> None:
    """Replace each `^[text]` with a reference to a definition at the end of the page."""
    definitions: list[tuple[str, Location]] = []

    def add_definition(span: Span) -> str:
        label = f"[^inline-{len(definitions) + 1}]"
        definitions.append((f"\n{label}: {span[1]}", span.location))
        return label

    page.replace_matches(_INLINE_FOOTNOTE, add_definition)
    if definitions:
        page.set_lines([*page.get_lines(), *definitions])


def _convert_icon(span: Span) -> str:
    """Replace an icon that carries a meaning, as in a feature table, with a character."""
    words = set(re.findall(r"[a-z]+", span[0].partition("{")[0]))
    suffix = " " * span[0].endswith(" ")
    if "check" in words:
        return f"✓{suffix}"
    if words & {"close", "x", "xmark", "cancel"} and "twitter" not in words:
        return f"✗{suffix}"
    if {"arrow", "right"} <= words:
        return f"→{suffix}"
    text, (start, end) = span.page.text, span.match.span()
    if text[start - 1 : start] == "[" and text[end : end + 1] == "]":
        span.report_change("This icon is a link's only text, so it is replaced by its name.")
        return span[0].split(":")[1].partition("-")[2]
    span.report_change("The theme has no icon set, so this icon is removed.")
    return ""


def _convert_keyboard_keys(span: Span) -> str:
    keys = re.findall(r'"([^"]+)"|([^+]+)', span[1])
    labels = (quoted or name.replace("-", " ").title() for quoted, name in keys)
    return "+".join(f"<kbd>{html.escape(label)}</kbd>" for label in labels)


def _remove_code_language(span: Span) -> str:
    """Remove the `#!python` prefix of a code span, unless the span is shown in a fence."""
    masked_text, start = span.page.get_masked_text(), span.match.start()
    end = masked_text.find("\n", start) % (len(masked_text) + 1)
    line = masked_text[masked_text.rfind("\n", 0, start) + 1 : end]
    return "`" if line.strip(MASK) else span[0]


def _convert_attribute_list(span: Span) -> str:
    """Keep the attributes that the generator supports on the preceding heading, link or image."""
    text, start = span.page.text, span.match.start()
    items = re.findall(_ATTRIBUTE_ITEM, span[0].strip()[1:-1].removeprefix(":"))
    ids = [item[1:] for item in items if item.startswith("#")]
    is_heading = text[text.rfind("\n", 0, start) + 1 : start].lstrip(" >").startswith("#")
    is_heading &= not span[0].startswith("\n") and text[span.match.end() :][:1] in "\n "
    if is_heading and ids:
        supported_items, replacement = [f"#{ids[0]}"], f"{{#{ids[0]}}}"
    elif span[0].startswith("{") and text[start - 1 : start] in (")", "]") and not ids:
        supported_items = [item for item in items if _SUPPORTED_ATTRIBUTE_PATTERN.match(item)]
        replacement = f"{{ {' '.join(supported_items)} }}" if supported_items else ""
    else:
        supported_items = [f"#{name}" for name in ids]
        replacement = "".join(f'<a id="{name}"></a>' for name in ids)
    if supported_items == items and not ids:
        return span[0]
    site = span.page.site
    has_extension = site.features.keys() & {"attr_list", "extra", "pymdownx.extra"}
    if site.generator == MKDOCS and not (has_extension or is_heading):
        return span[0].replace("{", "\\{", 1)  # The old site showed it as text.
    if removed_items := [item for item in items if item not in supported_items]:
        span.report_change(f"These attributes are removed: {' '.join(removed_items)}.")
    return replacement


def _escape_template_syntax(span: Span) -> str:
    if span.page.site.generator == VITEPRESS:
        span.report_loss("Vue expressions are not evaluated, so this is shown as text.")
    elif span.page.site.generator != MKDOCS or "markdownextradata" in span.page.site.features:
        span.report_loss("Templates are not run, so this is shown as text.")
    return span[0].replace("{", "&#123;")  # Unlike a backslash, this also works in raw HTML.


def _escape_wiki_link(span: Span) -> str:
    span.report_change("Wiki links are not resolved, so this is shown as text.")
    return f"\\[\\{span[0][1:]}"
