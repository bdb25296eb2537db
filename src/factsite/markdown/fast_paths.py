"""Fast paths for the parser, the slowest build step. They produce the same tokens."""

import re

from markdown_it.rules_block import StateBlock, heading, paragraph
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_PLAIN_TEXT = r"[^\W_](?:[^\W_]|[ ,.-]++(?=[^\W_]))*+"
_SIMPLE_SPAN = re.compile(
    r"([^\n\\`*_~&<{!\[\]$]++)(?!\n)"
    rf"|(?<![^ ])(\*\*?)({_PLAIN_TEXT})\2(?![^ ,.;:)])"
    r"|`([^`\s](?:[^`\n]*[^`\s])?)`(?!`)"
)


def parse_single_line_block(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Block rule: parse a one-line paragraph or heading without trying the other rules."""
    if not state.isEmpty(line + 1) or state.is_code_block(line):
        return False
    first_character = state.src[state.bMarks[line] + state.tShift[line]]
    if first_character.isalpha():
        return paragraph(state, line, end_line, silent)
    return first_character == "#" and heading(state, line, end_line, silent)


def parse_inline_content(state: StateCore) -> None:
    """Core rule: tokenize each block's simple prefix directly, and parse only the remainder.

    No later text can change how such a prefix parses.
    """
    for block in state.tokens:
        if block.type == "inline":
            block.children, remainder = _tokenize_simple_prefix(block.content)
            if remainder:
                block.children += state.md.inline.parse(remainder, state.md, state.env, [])


def _tokenize_simple_prefix(text: str) -> tuple[list[Token], str]:
    """Return the tokens of the simple prefix of `text`, and the remainder, split after a space."""
    tokens: list[Token] = []
    offset = prefix_length = prefix_token_count = 0
    while match := _SIMPLE_SPAN.match(text, offset):
        plain_text, delimiter, emphasized_text, code = match.groups()
        if plain_text and "://" in plain_text:
            break
        offset = match.end()
        if plain_text:
            tokens.append(Token("text", "", 0, content=plain_text))
            if plain_text[-1] == " ":
                prefix_length, prefix_token_count = offset, len(tokens)
        elif code:
            tokens.append(Token("code_inline", "code", 0, content=code, markup="`"))
        else:
            tag = "em" if delimiter == "*" else "strong"
            tokens += (
                Token(f"{tag}_open", tag, 1, markup=delimiter),
                Token("text", "", 0, level=1, content=emphasized_text),
                Token(f"{tag}_close", tag, -1, markup=delimiter),
            )
    return (
        (tokens, "") if offset == len(text) else (tokens[:prefix_token_count], text[prefix_length:])
    )
