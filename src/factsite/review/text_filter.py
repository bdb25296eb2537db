"""Decide whether a text can make a statement, and therefore needs review."""

import html
import re
from functools import cache

from factsite.facts.model import Facts

# Left uncompiled: wide character classes compile slowly, and ASCII text never needs the pattern.
CJK = "[\u3040-\u9fff\uac00-\ud7af]"
# A letter, digit, check mark, cross or emoji. Tables often give a status as a symbol.
_MEANINGFUL_CHARACTER = re.compile(
    "[^\\W_]|[\u00d7\u221a\u25a0-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]"
)
_CODE_SPAN = re.compile(r"(`++)(.*?)\1")
_TAG_OR_EMPHASIS_PATTERN = re.compile(
    r"</?[A-Za-z]\w*+ ?/?>|(?<![\w/.])_(?=[^\W_])|(?<=[^\W_])_(?![\w/])"
)
_EMOJI_CODE = re.compile(r"(?<!\S):[a-z0-9_+-]++:(?!\S)")
_COMPLETE_SENTENCE_PATTERN = re.compile(r"[A-Z][A-Za-z]*+,?(?: [\w,']++){2,}[.!]")
_NON_PROSE_SYNTAX = re.compile(
    r"\{\{\s*(?:claims|site|facts\.product)\.[^{}]*\}\}|^:::.*|\]\([^()\s]*+\)|\[\^[^\]]*\]|<\w+:[^<>\s]*>"
)
_SINGLE_IDENTIFIER = re.compile(r"[\s\[*]*+[!-~]*?(?:[/_=@#\\]|\w\.\w)[!-~]*+\s*")
_MULTIPLE_WORDS = re.compile(r"[^\W\d]\W{0,3}\s\W{0,3}\w")


def has_multiple_words(text: str) -> bool:
    """Return whether `text` has two or more words. Any CJK text counts as several."""
    return bool(_MULTIPLE_WORDS.search(text) or (not text.isascii() and re.search(CJK, text)))


def is_reviewable_text(text: str, facts: Facts) -> bool:
    """Return False if `text` has only claim placeholders, commands, file names or punctuation."""
    if "{{" in text or "]" in text or "<" in text or ":::" in text:
        text = _NON_PROSE_SYNTAX.sub("", text)
    prose = _CODE_SPAN.sub(_keep_sentence_span, text) if "`" in text else text
    if "<" in prose or "_" in prose or "&" in prose:
        prose = html.unescape(_TAG_OR_EMPHASIS_PATTERN.sub(" ", _EMOJI_CODE.sub("emoji", prose)))
    is_identifier = (
        " " not in prose.strip() and "{{" not in prose and _SINGLE_IDENTIFIER.fullmatch(prose)
    )
    return bool(not is_identifier and _MEANINGFUL_CHARACTER.search(prose)) or contains_status_value(
        text, facts
    )


def _keep_sentence_span(span: re.Match[str]) -> str:
    """Return the content of a code span if it is a complete sentence, else ""."""
    return span[2] if _COMPLETE_SENTENCE_PATTERN.fullmatch(span[2]) else ""


def contains_status_value(code: str, facts: Facts) -> bool:
    """Return whether `code` uses one of the facts' statuses as a value."""
    return _compile_status_pattern(tuple(facts.data["statuses"])).search(code) is not None


@cache
def _compile_status_pattern(statuses: tuple[str, ...]) -> re.Pattern[str]:
    """Match `status: released` or `<b>released</b>`, but not the CSS selector `[a="released"]`."""
    alternatives = "|".join(re.escape(status).replace("_", "[_ -]") for status in statuses)
    return re.compile(
        rf"""[:=>`][ "']{{0,4}}(?:{alternatives})(?![\w./-]| \w|["']?\])""", re.IGNORECASE
    )
