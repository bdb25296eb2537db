"""GitHub Flavored Markdown extensions: alerts, task lists and emoji codes."""

import re
from collections.abc import Iterator

from markdown_it.rules_core import StateCore
from markdown_it.token import Token
lazy from emoji import emojize  # Slow to import, and few pages need it.

from factsite.markdown.html_tokens import classify_prose_tokens

GITHUB_ALERT_TYPES = ("NOTE", "TIP", "IMPORTANT", "WARNING", "CAUTION")
_TASK_MARKER = re.compile(r"\[([ xX])\]\s+")
# Consecutive codes with no adjacent word character, which excludes 1:100:2 and std::x::y.
EMOJI_CODES = re.compile(r"((?<![\w:/])(?::[a-z0-9_+-]{1,60}:){1,50}(?![\w:]))", re.ASCII)
_EMOJI_CODE = re.compile(":[^:]+:")


def remove_alert_titles(state: StateCore) -> None:
    """Core rule: remove the English alert titles. The resolve step adds localized ones."""
    if "[!" not in state.src:
        return
    title_indexes = (
        index
        for index, token in enumerate(state.tokens)
        if token.type == "alert_title_open" and not token.map  # Only explicit titles have `map`.
    )
    removed_indexes = {index + offset for index in title_indexes for offset in range(3)}
    state.tokens = [
        token for index, token in enumerate(state.tokens) if index not in removed_indexes
    ]


def extract_task_markers(state: StateCore) -> None:
    """Core rule: move each `[x]` from a list item's text to `meta`, out of the PO message."""
    tokens = state.tokens
    for index, item in enumerate(tokens if _TASK_MARKER.search(state.src) else ()):
        if item.type == "list_item_open" and tokens[index + 1].type == "paragraph_open":
            inline = tokens[index + 2]
            if marker := _TASK_MARKER.match(inline.content):
                item.attrs["class"] = "task"
                inline.meta["is_checked"] = marker[1] != " "
                inline.content = inline.content[marker.end() :]


def replace_emoji_codes(tokens: list[Token]) -> list[Token]:
    """Return `tokens` with each `:code:` in prose replaced by an `emoji` token."""
    return [
        replacement
        for token, is_prose in classify_prose_tokens(tokens)
        for replacement in (
            _tokenize_emoji(token.content) if is_prose and _may_contain_emoji(token) else (token,)
        )
    ]


def _may_contain_emoji(token: Token) -> bool:
    return token.type == "text" and ":" in token.content


def _tokenize_emoji(text: str) -> Iterator[Token]:
    for index, segment in enumerate(EMOJI_CODES.split(text)):
        if index % 2 == 0:
            yield Token("text", "", 0, content=segment)
            continue

        for code in _EMOJI_CODE.findall(segment):
            yield Token("emoji", "", 0, content=emojize(code, language="alias"), markup=code)
