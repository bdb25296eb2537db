"""Substitute the variables of the MkDocs `macros` plugin. No expression is evaluated."""

import re
from typing import Any

from factsite.importer.foreign_yaml import get_text
from factsite.importer.page_text import MASK, PageText, Span
from factsite.importer.source_site import SourceSite

_DEFAULT_DELIMITERS = {"block": ("{%", "%}"), "variable": ("{{", "}}"), "comment": ("{#", "#}")}


def get_template_delimiters(site: SourceSite, kind: str) -> tuple[str, str]:
    """Return the start and end delimiter of a Jinja `block`, `variable` or `comment`."""
    options, (start, end) = site.features.get("macros", {}), _DEFAULT_DELIMITERS[kind]
    return (
        get_text(options.get(f"j2_{kind}_start_string")) or start,
        get_text(options.get(f"j2_{kind}_end_string")) or end,
    )


def convert_templates(page: PageText) -> None:
    """Substitute variables, unwrap `raw` blocks, and report other template syntax, also in code."""
    if "macros" not in page.site.features:
        return

    def build_pattern(kind: str, content: str) -> str:
        start, end = map(re.escape, get_template_delimiters(page.site, kind))
        return f"{start}-?{content}-?{end}"

    raw_start, raw_end = (build_pattern("block", rf"\s*{name}\s*") for name in ("raw", "endraw"))
    alternatives = (
        rf"{raw_start}\n?(?P<raw>.*?)(?:{raw_end}|\Z)",
        build_pattern("comment", r"\s.{0,500}?"),
        build_pattern("block", ".{1,500}?"),
        build_pattern("variable", "(?P<expression>.{1,500}?)"),
    )
    page.replace_matches(re.compile("|".join(alternatives), re.S), _convert_template, in_code=True)


def _convert_template(span: Span) -> str:
    if span.match["raw"] is not None:
        return span["raw"]
    value: Any = span.page.site.variables
    for key in span["expression"].strip().split("."):
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, str):
        return value
    if span.page.get_masked_text()[span.match.start()] != MASK:
        return span.comment_out("Templates are not run.")
    span.report_loss("Templates are not run, so this code shows the expression itself.")
    return span[0]
