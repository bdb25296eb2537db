"""Emphasis and line-break rules for CJK text, which has no spaces around words or particles."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

type InlineRule = Callable[[StateInline, bool], bool]

_HANGUL = re.compile("[\u1100-\u11ff\u3130-\u318f\uac00-\ud7af]")
_SHARED_PUNCTUATION = "“”‘’…—―·"  # Also used in Latin text.
_VARIATION_SELECTOR = re.compile("[\ufe00-\ufe0e\U000e0100-\U000e01ef]")
_CONTEXT_LENGTH = 20  # Characters on each side that decide the script of shared punctuation.


def _is_cjk(character: str) -> bool:
    is_wide = unicodedata.east_asian_width(character) in ("W", "F", "H")
    return is_wide and unicodedata.category(character) != "So"  # Emoji are wide but not CJK.


def wrap_emphasis_rule(base_rule: InlineRule) -> InlineRule:
    """Extend `base_rule` so that `*` and `~~` also delimit between CJK punctuation and letters."""

    def parse_delimiter_run(state: StateInline, silent: bool) -> bool:
        start, delimiter_count = state.pos, len(state.delimiters)
        if not base_rule(state, silent):
            return False
        text, end = state.src, state.pos
        if text[start] == "_" or start == 0 or end >= state.posMax:
            return True
        previous_character, next_character = text[start - 1], text[end]
        if _VARIATION_SELECTOR.match(previous_character):
            previous_character = "字"
        if previous_character.isspace() or next_character.isspace():
            return True
        has_shared_punctuation = (
            previous_character in _SHARED_PUNCTUATION or next_character in _SHARED_PUNCTUATION
        )
        context = (
            text[max(0, start - _CONTEXT_LENGTH) : end + _CONTEXT_LENGTH]
            if has_shared_punctuation
            else previous_character + next_character
        )
        # A placeholder expands to text, so its braces do not count as punctuation.
        adjoins_placeholder = text.endswith("}}", 0, start) or text.startswith("{{", end)
        if adjoins_placeholder or any(map(_is_cjk, context)):
            for delimiter in state.delimiters[delimiter_count:]:
                delimiter.open |= previous_character.isalnum()
                delimiter.close |= next_character.isalnum()
        return True

    return parse_delimiter_run


def join_wrapped_lines(tokens: list[Token]) -> list[Token]:
    """Remove soft breaks inside Japanese and Chinese text, which browsers render as spaces."""

    def is_unspaced_script(indexes: Iterable[int], edge_index: int) -> bool:
        """Test the character at `edge_index` of the first text token among `indexes`."""
        for token in map(tokens.__getitem__, indexes):
            if token.type.endswith("break"):
                break
            if token.type != "html_inline" and (text := token.content.strip(_SHARED_PUNCTUATION)):
                character = text[edge_index]
                return not _HANGUL.match(character) and bool(
                    _is_cjk(character) or _VARIATION_SELECTOR.match(character)
                )
        return False

    return [
        token
        for index, token in enumerate(tokens)
        if token.type != "softbreak"
        or not (
            is_unspaced_script(range(index - 1, -1, -1), -1)
            and is_unspaced_script(range(index + 1, len(tokens)), 0)
        )
    ]
