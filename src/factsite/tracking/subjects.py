"""Identify a version number's subject from the pin, URL, key or word that precedes it."""

import re
import string
from enum import Enum, auto

from factsite.tracking.names import NameMatcher, get_stem, split_words

_TOKEN_CHARACTERS = f"{string.ascii_letters}{string.digits}_.:/@%#=+~?&-"
_IDENTIFIER_PATTERN = r"(?<![\w.-])(-{0,2}[A-Za-z][\w.-]*)"
# `name==`, `name (>=`, `name[extra]>=`, `name = "^`, `name: `, `name = { version = "`.
PIN_PREFIX = re.compile(
    rf"""{_IDENTIFIER_PATTERN}(?:\[[^\]]*\])?["'`*\]]*(?:\s*=\s*\{{\s*version)?"""
    r"""(?:\s*\(?(?:[=~><!]=|[=@<>^])\s*|:\s*)["']?[=^~><]*\s*v?$""",
    re.ASCII,
)
_PRECEDING_WORD = re.compile(
    rf"{_IDENTIFIER_PATTERN}(?:\]\([^)]*\))?[`*_\])]*,?\s+(?:\(?(?i:version)\s+)?[`*_\[(]*v?$",
    re.ASCII,
)
# In configuration, the key that says what a following `version:` or `rev:` belongs to.
_OWNER_KEY = re.compile(r"""(?m)^[\s"-]*(?:name|repo|uses|image|id)"?\s*[:=]\s*(\S+)""")
# Keys and words that introduce a version without saying whose version it is.
_GENERIC_WORDS = frozenset(
    "v ver version versions rev ref tag release latest current stable image required min minimum "
    "the a an on in to of for with at is use using install installing download get pin "
    "requires require supports needs only and or".split()
)


class Attachment(Enum):
    """How a version number relates to a fact's names."""

    EXACT = auto()  # `uv==1.2`, `uv 1.2`, `UV_VERSION: 1.2`, `https://host/uv/1.2`.
    PARTIAL = auto()  # `uv_build==1.2`, `https://host/uv/download/1.2`.
    NONE = auto()  # No subject precedes the version, so a nearby name decides.
    OTHER = auto()  # `matplotlib>=1.2`, `Ruff 1.2`.


def find_attachment(names: NameMatcher, before: str, is_code: bool) -> tuple[Attachment, str]:
    """Classify the version that follows the text `before`, and return the attached name."""
    token = before[len(before.rstrip(_TOKEN_CHARACTERS)) :]
    line = before[-100:]
    if "/" in token and token.isascii():
        segments = [text for text in token.split("/") if {*split_words(text)} - _GENERIC_WORDS]
        subject = segments[-1] if segments else ""
    elif (pin := PIN_PREFIX.search(line)) and (is_code or not re.search(r":\s+v?$", line)):
        subject = pin[1]
    elif len(token.strip("v.:=~-")) > 1:
        subject = token
    elif word := _PRECEDING_WORD.search(line):
        is_ordinary_word = not is_code and word[1].isalpha() and word[1].islower()
        subject = "" if is_ordinary_word and not names.find_name(word[1]) else word[1]
    else:
        subject = ""
    words = {word for word in split_words(subject) if word not in _GENERIC_WORDS}
    if name := names.find_name(subject):
        name_words = split_words(" ".join(name.text for name in names.names))
        name_stems = {*map(get_stem, name_words), get_stem("".join(split_words(name)))}
        is_exact = {*map(get_stem, words)} <= name_stems
        return Attachment.EXACT if is_exact else Attachment.PARTIAL, name
    if name := names.find_name(token):
        return Attachment.PARTIAL, name
    return Attachment.OTHER if words else Attachment.NONE, ""


def is_in_code_span(before: str) -> bool:
    """Return whether the text `before` ends inside an inline code span."""
    return len(re.findall("`+", before)) % 2 == 1


def has_other_owner(names: NameMatcher, preceding_lines: str) -> bool:
    """Return whether the last `name:`, `repo:` or `uses:` value matches none of `names`."""
    owners = _OWNER_KEY.findall(preceding_lines)
    return bool(owners) and not names.find_name(owners[-1])
