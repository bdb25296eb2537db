"""Convert other generators' block syntax that factsite doesn't parse."""

import re
import textwrap
from collections.abc import Iterator

from factsite.importer.includes import Line
from factsite.importer.page_text import MASK, PageText, Span
from factsite.importer.source_site import CHANGE_RULE, MKDOCS

_API_REFERENCE = re.compile(r"(?m)^([ \t]*):::[ \t]*\S+[ \t]*$(?:\n(?:[ \t]*\n)?\1[ \t]+\S.*)*")
_TABLE_OF_CONTENTS = re.compile(r"(?m)^(?:\[TOC\]|\[\[_?(?:TOC|toc)_?\]\])[ \t]*$")
_ABBREVIATION_DEFINITION_PATTERN = re.compile(r"(?m)^\*\[[^\]\n]+\] ?:.*\n?")
_UNINDENTED_ADMONITION = re.compile(
    r"(?m)^(( *)!!! ?\w.*\n)((?:\2 {0,3}(?![#!?=\x01])\S.*(?:\n|\Z))++)"
)
_HEADING_WITHOUT_SPACE_PATTERN = re.compile(r"(?m)^(#{1,6})(?=[^\s#!])")
_TABLE_PATTERN = re.compile(r"(?m)^.*\|.*\n[ \t>]*(?=.*\|)[-|: ]{3,}$(?:\n.*\|.*)*")
_SLASH_BLOCK = re.compile(r"([ \t]*)(/{3,}) *(?:([\w-]+) *(?:\|(.*))?)?")
_BLOCK_OPTION = re.compile(r" {4}([\w-]+): *(.*)")
_UNWRAPPED_BLOCKS = ("html", "define", "caption", "figure-caption", "table-caption")


def convert_block_syntax(page: PageText) -> None:
    """Convert API references, `///` blocks and Python-Markdown's looser syntax."""
    site = page.site
    if site.generator == MKDOCS:
        if not any("container" in name or "custom" in name for name in site.features):
            message = "A plugin generates this reference from code, and plugins are not run."
            page.replace_matches(_API_REFERENCE, lambda span: span.comment_out(message))
        page.replace_matches(_HEADING_WITHOUT_SPACE_PATTERN, lambda span: f"{span[1]} ")
        page.replace_matches(_UNINDENTED_ADMONITION, _indent_admonition)
        page.replace_matches(_TABLE_PATTERN, _escape_pipes_in_code)
    page.replace_matches(_TABLE_OF_CONTENTS, lambda _span: "")  # The theme shows an outline.
    page.replace_matches(_ABBREVIATION_DEFINITION_PATTERN, _remove_abbreviation)
    if "///" in page.text:
        page.set_lines(list(_convert_slash_blocks(page)))


def _indent_admonition(span: Span) -> str:
    span.report_change("This admonition was empty, so the paragraph below it is now inside it.")
    return span[1] + textwrap.indent(textwrap.dedent(span[3]), f"{span[2]}    ")


def _remove_abbreviation(span: Span) -> str:
    span.report_loss("The tooltip of this abbreviation is dropped. To keep it, use `<abbr title>`.")
    return ""


def _escape_pipes_in_code(span: Span) -> str:
    """Escape each `|` in a table's code spans, where only Python-Markdown treats it as text."""
    source = span[0]
    return "".join(
        "\\|" if character == "|" and masked == MASK and source[index - 1] != "\\" else character
        for index, (character, masked) in enumerate(zip(source, span.match[0], strict=True))
    )


def _convert_slash_blocks(page: PageText) -> Iterator[Line]:
    """Rewrite `/// type | Title … ///` as an indented admonition, collapsible block or tab."""
    lines, masked_lines = page.get_lines(), page.get_masked_text().split("\n")
    open_blocks: list[tuple[str, str]] = []  # Each block's delimiter and added indent.
    next_index = 0
    for index, (text, location) in enumerate(lines):
        indent = "".join(block_indent for _, block_indent in open_blocks)
        block = _SLASH_BLOCK.fullmatch(text.rstrip()) if "///" in masked_lines[index] else None
        if index < next_index:
            continue
        if block and block[3]:
            options, next_index = {}, index + 1
            while next_index < len(lines) and (
                option := _BLOCK_OPTION.fullmatch(lines[next_index][0].removeprefix(block[1]))
            ):
                options[option[1]], next_index = option[2].strip(), next_index + 1
            opening = _format_block_opening(block[3], (block[4] or "").strip(), options)
            if not opening:
                message = "This block's content is kept, without its wrapper."
                page.site.report(location, CHANGE_RULE, text, message)
            open_blocks.append((block[2], "    " if opening else ""))
            yield f"\n{indent}{block[1]}{opening}\n", location
        elif block and open_blocks and block[2] == open_blocks[-1][0]:
            open_blocks.pop()
            yield "", location
        else:
            yield indent + text if text else "", location


def _format_block_opening(name: str, title: str, options: dict[str, str]) -> str:
    quoted_title = f' "{title}"' if title else ""
    if name in _UNWRAPPED_BLOCKS:
        return ""
    if name == "tab":
        return f"==={'+' * (options.get('select', '').lower() == 'true')}{quoted_title}"
    if name == "details":
        marker = "???+" if options.get("open", "").lower() == "true" else "???"
        return f"{marker} {options.get('type', 'note')}{quoted_title}"
    return f"!!! {options.get('type', 'note') if name == 'admonition' else name}{quoted_title}"
