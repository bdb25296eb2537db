"""The Jinja filters, and the automatic escaping of Markdown templates."""

import json
import re

from markupsafe import Markup

from factsite.render.inline_text import InlineText
from factsite.render.writers.markdown import escape_line_starts, escape_markdown, format_code_span


def escape_markdown_value(value: object) -> object:
    """Escape `value` for a Markdown template, unless it is `Markup`."""
    if isinstance(value, Markup):
        return value
    return escape_line_starts(escape_markdown(str(value)))


def _escape_table_cell(value: object) -> Markup:
    return Markup(escape_markdown(str(value)).replace("|", "\\|"))


def _format_code_cell(value: object) -> Markup:
    return Markup(format_code_span(" ".join(str(value).split())).replace("|", "\\|"))


def _escape_outside_code_spans(value: object) -> Markup:
    """Escape plain text that marks `code` with backticks, such as a schema description."""
    parts = re.split(r"(`[^`]+`)", " ".join(str(value).split()))
    text = "".join(part if index % 2 else escape_markdown(part) for index, part in enumerate(parts))
    if isinstance(value, InlineText) and "lang" in value.attributes:  # An untranslated value.
        text = f'<span lang="{value.attributes["lang"]}">{text}</span>'
    return Markup(escape_line_starts(text))


def mark_current_links(markup: Markup, href: str) -> Markup:
    """Add `aria-current` to the links to `href` in `markup`."""
    return Markup(str(markup).replace(f'href="{href}">', f'href="{href}" aria-current="page">'))


def _quote_yaml_string(value: object) -> Markup:
    """Quote `value`, and escape `---`, at which front matter parsers stop even inside quotes."""
    return Markup(json.dumps(str(value), ensure_ascii=False).replace("---", "-\\x2d-"))


TEMPLATE_FILTERS = {
    "cell": _escape_table_cell,
    "code": _format_code_cell,
    "with_code": _escape_outside_code_spans,
    "quoted": _quote_yaml_string,
    "plain": str,
    "current": mark_current_links,
    "tuple": tuple,
}
