"""Allow placeholders in link destinations, where a space would end the destination.

The placeholder's spaces are replaced with plus signs while markdown-it's rule parses the link.
"""

import re
from collections.abc import Callable
from urllib.parse import unquote_plus

from markdown_it import MarkdownIt
from markdown_it.helpers import parseLinkLabel
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_inline import StateInline, image, link

from factsite.core.placeholders import PLACEHOLDER
from factsite.markdown.cjk import InlineRule

_PLACEHOLDER_DESTINATION_PATTERN = rf"\s*([^\s(){{<]*(?:{PLACEHOLDER.pattern}[^\s(){{]*)+)"
_LINK_DESTINATION = re.compile(rf"\]\({_PLACEHOLDER_DESTINATION_PATTERN}")
_DEFINITION_DESTINATION = re.compile(rf"[ \t]*\[[^\[\]]+\]:{_PLACEHOLDER_DESTINATION_PATTERN}")
_ENCODED_PLACEHOLDER = re.compile("%7B%7B.*?%7D%7D")


def install_link_placeholder_rules(markdown: MarkdownIt) -> None:
    """Replace the `link`, `image` and `reference` rules with placeholder-aware wrappers."""
    markdown.inline.ruler.at("link", _wrap_inline_rule(link, "["))
    markdown.inline.ruler.at("image", _wrap_inline_rule(image, "!["))
    markdown.block.ruler.at("reference", _parse_definition)


def restore_placeholders(destination: str) -> str:
    """Percent-decode the placeholders in a parsed `destination`, and remove their spaces."""
    return _ENCODED_PLACEHOLDER.sub(
        lambda match: unquote_plus(match[0]).replace(" ", ""), destination
    )


def _wrap_inline_rule(base_rule: InlineRule, opener: str) -> InlineRule:
    def parse_link(state: StateInline, silent: bool) -> bool:
        if not state.src.startswith(opener, state.pos):
            return False
        label_end = parseLinkLabel(state, state.pos + len(opener) - 1) if "{{" in state.src else -1
        match = _LINK_DESTINATION.match(state.src, label_end) if label_end >= 0 else None
        return _run_with_encoded_spaces(state, match, lambda: base_rule(state, silent))

    return parse_link


def _parse_definition(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    match = _DEFINITION_DESTINATION.match(state.src, state.bMarks[line])
    return _run_with_encoded_spaces(state, match, lambda: reference(state, line, end_line, silent))


def _run_with_encoded_spaces(
    state: StateBlock | StateInline, match: re.Match[str] | None, run_rule: Callable[[], bool]
) -> bool:
    """Call `run_rule` with the spaces in group 1 of `match` temporarily replaced by `+`."""
    if not match:
        return run_rule()
    source = state.src
    state.src = source[: match.start(1)] + match[1].replace(" ", "+") + source[match.end() :]
    is_parsed = run_rule()
    state.src = source
    return is_parsed
