"""Run the lint checks on a document or a translated block, and suppress follow-on errors."""

import re
from collections.abc import Iterable, Iterator

from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from factsite.markdown.html_tokens import mask_code_elements
from factsite.markdown.lint import blocks
from factsite.markdown.lint.html import LintError, TagBalanceChecker
from factsite.markdown.lint.inline import (
    UnparsedSyntax,
    find_unparsed_html_syntax,
    find_unparsed_inline_syntax,
    may_contain_syntax,
)

_COMMENT_INCLUDE = re.compile(r"<!--\s*@include:")
_CONTAINER_NAMES = ("list_item", "blockquote", "alert", "footnote_reference", "tab", "dd")
_CONTAINER_START_TYPES = {"region_start", *(f"{name}_open" for name in _CONTAINER_NAMES)}
_CONTAINER_END_TYPES = {"region_end", *(f"{name}_close" for name in _CONTAINER_NAMES)}


def lint_document(state: StateCore) -> None:
    """Core rule: append the document's lint errors to `env["errors"]`.

    A conflict marker or unclosed fence invalidates all later tokens. In that case, set
    `env["unparseable"]` and skip the other checks.
    """
    source, tokens, env = state.src, state.tokens, state.env
    if fatal_errors := [*blocks.find_conflict_markers(source, tokens)] or [
        *blocks.find_unclosed_fences(tokens)
    ]:
        env["errors"], env["unparseable"] = fatal_errors, True
        return
    row_errors = dict(blocks.find_overfull_rows(source, tokens))
    env["errors"] += (*row_errors.items(), *blocks.find_duplicate_labels(env))
    if env.get("generated"):  # Template output contains data values and the site's own tags.
        return
    matches = [
        (line, match) for line, match in _find_unparsed_syntax(tokens) if line not in row_errors
    ]
    env["errors"] += _convert_to_errors(matches)
    env["errors"] += blocks.find_unsupported_fences(tokens)
    env["errors"] += blocks.find_empty_containers(tokens)
    if "@include:" in source:
        env["errors"] += _find_comment_includes(tokens)
    if "<" in source:
        # A shortcode such as {{<name>}} also parses as an HTML tag.
        shortcode_lines = {line for line, match in matches if match.kind == "shortcode"}
        env["errors"] += (error for error in _check_html(tokens) if error[0] not in shortcode_lines)
    # A footnote reference may be misspelled, or lie in indented text that was parsed as code.
    if not any(match.kind in ("footnote", "admonition", "tabs") for _, match in matches):
        env["errors"] += blocks.find_unused_footnotes(tokens, env)


def lint_block(block: Token) -> list[str]:
    """Return the error messages for one `inline` or `html_block` token, checked in isolation."""
    return [
        message
        for _, message in (
            *_convert_to_errors(_find_unparsed_syntax([block])),
            *_check_html([block]),
        )
    ]


def _get_first_line(token: Token) -> int:
    return token.map[0] + 1 if token.map else 1


def _find_unparsed_syntax(tokens: list[Token]) -> Iterator[tuple[int, UnparsedSyntax]]:
    for token in tokens:
        source = token.content
        if token.type == "inline" and may_contain_syntax(source):
            matches = [*find_unparsed_inline_syntax(source, token.children or [])]
            if "<" in source and "{" in source:
                matches += (
                    match._replace(offset=offset)
                    for offset, tag in _iterate_inline_tags(token)
                    for match in find_unparsed_html_syntax(mask_code_elements(tag))
                )
        elif token.type == "html_block":
            matches = [*find_unparsed_html_syntax(mask_code_elements(source))]
        else:
            continue
        line, previous_offset = _get_first_line(token), 0
        for match in sorted(matches):
            line, previous_offset = (
                line + source.count("\n", previous_offset, match.offset),
                match.offset,
            )
            yield line, match


def _find_comment_includes(tokens: list[Token]) -> Iterator[LintError]:
    """Report VitePress's `<!--@include: FILE-->`, which would be dropped as a comment."""
    for token in tokens:
        for child in token.children or [token]:
            if child.type.startswith("html") and (match := _COMMENT_INCLUDE.search(child.content)):
                offset = max(0, token.content.find(match[0]))
                line = _get_first_line(token) + token.content.count("\n", 0, offset)
                yield line, "`@include` is another generator's include. Write `::include FILE`."
                break


def _convert_to_errors(matches: Iterable[tuple[int, UnparsedSyntax]]) -> Iterator[LintError]:
    """Yield an error per match, except for template end tags after a reported start tag."""
    has_start_tag = False
    for line, match in matches:
        if not (has_start_tag and match.kind == "end_tag"):
            yield line, match.message
        has_start_tag |= match.kind in ("shortcode", "tag")


def _iterate_inline_tags(inline: Token) -> Iterator[tuple[int, str]]:
    """Yield each `html_inline` child of `inline`, with its offset in `inline.content`."""
    offset = 0
    for token in inline.children or ():
        if token.type in ("html_inline", "code_inline"):  # A code span may contain the same tag.
            prefix = token.content.partition("\n" if token.type == "html_inline" else " ")[0]
            offset = max(offset, inline.content.find(prefix, offset))
            if token.type == "html_inline":
                yield offset, token.content
            offset += len(prefix)


def _check_html(tokens: list[Token]) -> list[LintError]:
    checker = TagBalanceChecker()
    for token in tokens:
        token_type = token.type
        if token_type == "html_block":
            checker.check_markup(token.content, _get_first_line(token))
        elif token_type == "inline" and "<" in token.content:
            line, previous_offset = _get_first_line(token), 0
            for offset, tag in _iterate_inline_tags(token):
                line, previous_offset = (
                    line + token.content.count("\n", previous_offset, offset),
                    offset,
                )
                checker.check_markup(tag, line)
        elif token_type in _CONTAINER_END_TYPES:
            checker.exit_container()
        elif token_type in _CONTAINER_START_TYPES:
            if token_type == "region_start" and token.info == "else":
                checker.exit_container()
            checker.enter_container()
    checker.exit_container()
    return checker.errors
