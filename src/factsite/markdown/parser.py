"""Configure markdown-it: CommonMark, plus placeholders, directives and conditions."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis, strikethrough
from markdown_it.token import Token
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from factsite.core.diagnostics import format_suggestion
from factsite.core.placeholders import PLACEHOLDER, is_reserved_placeholder
from factsite.facts.conditions import ELSE, WHEN
from factsite.markdown.badges import parse_badge
from factsite.markdown.cjk import wrap_emphasis_rule
from factsite.markdown.containers import (
    ALERT_TYPE_BY_NAME,
    parse_admonition,
    parse_tabs,
    push_region_title,
)
from factsite.markdown.fast_paths import parse_inline_content, parse_single_line_block
from factsite.markdown.gfm import (
    EMOJI_CODES,
    extract_task_markers,
    remove_alert_titles,
    replace_emoji_codes,
)
from factsite.markdown.link_placeholders import install_link_placeholder_rules
from factsite.markdown.links import parse_attribute_list, parse_bare_url
from factsite.markdown.lint.runner import lint_document
from factsite.markdown.math import parse_inline_math, parse_math_block

MAX_NESTING = 40
HTML_TAG = re.compile(r"(<[A-Za-z/][^<>]*>)")
_SOFT_BREAK = re.compile(r"(?<!  )(?<!\\)\n[ \t]*")
_DIRECTIVE_LINE_PATTERN = re.compile(
    r"(?::::+\s*([a-z][\w-]*)?|:: ?([A-Za-z][\w-]*))(?:(?:\s+|(?=[\[{]))(.*))?"
)
_PLACEHOLDER_AUTOLINK_PATTERN = re.compile(f"<{PLACEHOLDER.pattern}>")
_HEADING_ID = re.compile(r"(?<![\\{])\{:? *#([\w.:-]+)(?: +\.[\w-]+)* *\}$")
_MALFORMED_PLACEHOLDER = re.compile(
    r"\{\{-? *((?:facts|claims|status)[.\[][^\s{}]{0,200})[^{}\n]{0,20}\}*"
)
_WHEN_PREFIX_PATTERN = re.compile(rf"\{{ ?{WHEN}\s+([^{{}}]*)\}}\s*")
# Each rule slows down every line, so a feature is enabled only if the text may use it.
_FEATURE_MARKERS = {
    "footnotes": ("[^",),
    "admonitions": ("!!!", "???"),
    "tabs": ("===",),
    "math": ("$", "\\(", "\\["),
    "bare_urls": ("://",),
    "badges": ("<Badge",),
    "attributes": ("){", "]{"),
}
_DEFINITION_MARKER = re.compile(r"\n[ \t>]*+:[ \t]")
# Disabled for template output, so that interpolated values are not parsed as markup.
_PROSE_FEATURES = {"math", "bare_urls", "definitions"}


def _detect_features(text: str) -> set[str]:
    features = {
        name for name, markers in _FEATURE_MARKERS.items() if any(map(text.__contains__, markers))
    }
    return features | {"definitions"} if _DEFINITION_MARKER.search(text) else features


@cache
def get_parser(features: frozenset[str]) -> MarkdownIt:
    """Return the cached parser that has the optional `features`."""
    # markdown-it silently drops content past maxNesting. The margin lets us report an error first.
    markdown = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING + 2, "alerts": True})
    markdown.enable(["table", "strikethrough"]).use(install_link_placeholder_rules)
    if "footnotes" in features:
        markdown.use(footnote_plugin, inline=False, move_to_end=False)
    interrupted_rules = ["paragraph", "reference", "blockquote", "list"]
    markdown.block.ruler.after("fence", "directive", _parse_directive, {"alt": interrupted_rules})
    for name, rule in (
        ("admonitions", parse_admonition),
        ("tabs", parse_tabs),
        ("math", parse_math_block),
    ):
        if name in features:
            markdown.block.ruler.before("table", name, rule, {"alt": interrupted_rules})
    if "definitions" in features:  # The single-line rule would parse a term as a paragraph.
        markdown.use(deflist_plugin)
    else:
        markdown.block.ruler.before("table", "single_line", parse_single_line_block)
    for name, inline_rule in (
        ("math", parse_inline_math),
        ("bare_urls", parse_bare_url),
        ("attributes", parse_attribute_list),
        ("badges", parse_badge),
    ):
        if name in features:
            markdown.inline.ruler.before("escape", name, inline_rule)
    markdown.core.ruler.before("inline", "heading_id", _extract_heading_ids)
    markdown.core.ruler.before("inline", "conditions", _extract_conditions)
    markdown.core.ruler.before("inline", "tasks", extract_task_markers)
    markdown.core.ruler.after("block", "alerts", remove_alert_titles)
    # These two run before text_join, while escaped characters are still separate tokens.
    markdown.core.ruler.before("text_join", "lint", lint_document)
    markdown.core.ruler.before("text_join", "emoji", _replace_document_emoji)
    markdown.core.ruler.at("inline", parse_inline_content)
    markdown.inline.ruler.at("emphasis", wrap_emphasis_rule(emphasis.tokenize))
    markdown.inline.ruler.at("strikethrough", wrap_emphasis_rule(strikethrough.tokenize))
    markdown.inline.ruler.before("autolink", "placeholder", _parse_placeholder)
    return markdown


def unwrap_lines(text: str) -> str:
    """Replace soft breaks with spaces, so that rewrapping changes no message or passage."""
    return _SOFT_BREAK.sub(" ", text) if "\n" in text else text


def parse_markdown(text: str, env: dict[str, Any]) -> list[Token]:
    """Parse a document into tokens.

    `env["directives"]` holds the known directive names. Lint errors are appended to `env["errors"]`
    as (line, message), and `env["unparseable"]` is set if the tokens are unusable.
    """
    features = _detect_features(text) - (_PROSE_FEATURES if env.get("generated") else set())
    return get_parser(frozenset(features)).parse(text, env)


def parse_translation(text: str, env: Mapping[str, Any]) -> list[Token]:
    """Parse one block's inline `text`, using the link and footnote labels in the page's `env`."""
    labels = env.get("footnotes", {}).get("refs", {})
    translation_env = {**env, "footnotes": {"refs": dict.fromkeys(labels, -1), "list": {}}}
    markdown = get_parser(frozenset(_detect_features(text) - (set() if labels else {"footnotes"})))
    return markdown.inline.parse(text, markdown, translation_env, [])


def finish_translation(tokens: list[Token]) -> list[Token]:
    """Apply the parser's final steps to translated `tokens`: replace emoji, and unescape text."""
    result = replace_emoji_codes(tokens)
    for token in result:
        if token.type == "text_special":
            token.type = "text"
    return result


def _parse_directive(state: StateBlock, line: int, _end_line: int, silent: bool) -> bool:
    """Block rule for `::name ARGUMENTS`, `::: name ARGUMENTS` and the closing `:::`."""
    start = state.bMarks[line] + state.tShift[line]
    if not state.src.startswith("::", start) or state.is_code_block(line):
        return False
    match = _DIRECTIVE_LINE_PATTERN.fullmatch(state.src[start : state.eMarks[line]].rstrip())
    if not match:
        return False
    region_name, directive_name, arguments = match.groups("")
    if directive_name in (WHEN, ELSE):  # As text, `::when` would publish both branches.
        region_name, directive_name = directive_name, ""
    # `::before` is ordinary text, but `::inclde` is a typo that must not be published.
    known_names = state.env["directives"]
    if (
        directive_name
        and directive_name not in known_names
        and not format_suggestion(directive_name, known_names)
    ):
        return False
    if not silent:
        token_type = (
            "directive"
            if directive_name
            else "region_start"
            if region_name or arguments
            else "region_end"
        )
        token = state.push(token_type, "", 0)
        token.info, token.content, token.map = (
            directive_name or region_name,
            arguments,
            [line, line + 1],
        )
        if region_name in ALERT_TYPE_BY_NAME:
            push_region_title(state, token)
        state.line = line + 1
    return True


def _parse_placeholder(state: StateInline, silent: bool) -> bool:
    """Inline rule for `{{ name }}` and the autolink form `<{{ name }}>`."""
    opener = state.src[state.pos]
    if opener not in "{<":
        return False
    match = (PLACEHOLDER if opener == "{" else _PLACEHOLDER_AUTOLINK_PATTERN).match(
        state.src, state.pos, state.posMax
    )
    if match and is_reserved_placeholder(match[1]):
        name = match[1]
    elif match := _MALFORMED_PLACEHOLDER.match(state.src, state.pos, state.posMax):
        name = match[0]  # Not a valid name, so the resolve step reports it.
    else:
        return False
    if not silent:
        token = state.push("placeholder", "", 0)
        token.content, token.markup, token.info = name, opener, match[0]
    state.pos = match.end()
    return True


def _extract_heading_ids(state: StateCore) -> None:
    """Core rule: move a trailing `{#id}` from each heading's text to its `id` attribute."""
    for opening, inline in zip(state.tokens, state.tokens[1:], strict=False):
        if opening.type == "heading_open" and (match := _HEADING_ID.search(inline.content)):
            opening.attrs["id"] = match[1]
            inline.content = inline.content[: match.start()].rstrip()


def _extract_conditions(state: StateCore) -> None:
    """Move each `{when …}` from the start of a list item or a table row to its opening token."""
    for index, token in enumerate(state.tokens if WHEN in state.src else ()):
        if (
            token.type == "inline"
            and token.map
            and (match := _WHEN_PREFIX_PATTERN.match(token.content))
        ):
            container, opening = state.tokens[index - 2], state.tokens[index - 1]
            if container.type in ("list_item_open", "tr_open") and opening.type != "th_open":
                container.meta[WHEN], token.content = match[1], token.content[match.end() :]
            else:
                message = "`{when …}` can only start a list item or a table row. Use `::: when`."
                state.env["errors"].append((token.map[0] + 1, message))


def _replace_document_emoji(state: StateCore) -> None:
    for token in () if state.env.get("generated") else state.tokens:
        if token.children and ":" in token.content and EMOJI_CODES.search(token.content):
            token.children = replace_emoji_codes(token.children)
