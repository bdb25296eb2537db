"""Find a subject's name in text, by stem and in any word order."""

import re
from collections.abc import Iterable
from functools import lru_cache

from Stemmer import Stemmer

MAX_NAME_SPAN = 12  # The words of one name occur within this many consecutive words.
# Latin, Greek and Cyrillic letters. CJK characters, digits and `_` separate words.
_WORD_PATTERN = re.compile(r"[a-z\u00df-\u00f6\u00f8-\u052f]+")
_STEMMABLE_NAME = re.compile(r"[a-z\u00df-\u052f\s._'-]+")
_STOP_WORDS = frozenset("a an the of for to in on s".split())
_stemmer = Stemmer("english")


@lru_cache(maxsize=1 << 16)
def get_stem(word: str) -> str:
    """Return the English stem of the lowercase `word`."""
    return str(_stemmer.stemWord(word))


def split_words(text: str) -> list[str]:
    """Return the lowercase words of `text`, including the parts of identifiers."""
    return _WORD_PATTERN.findall(text.lower())


@lru_cache(maxsize=256)  # Headings and blocks are searched once for each value in them.
def _index_stems(text: str) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for index, word in enumerate(split_words(text)):
        positions.setdefault(get_stem(word), []).append(index)
    return positions


class Name:
    """One name. It matches by stem, or literally if it has digits, symbols or CJK characters."""

    def __init__(self, text: str) -> None:
        self.text = text
        words = split_words(text)
        self._literal: re.Pattern[str] | None = None
        self.stem_sets: list[frozenset[str]] = []  # Alternatives; empty for a literal name.
        if words and _STEMMABLE_NAME.fullmatch(text.lower()):
            significant_words = [word for word in words if word not in _STOP_WORDS] or words
            self.stem_sets = [frozenset(map(get_stem, significant_words))]
            if len(words) > 1:  # "Node.js" is also written "nodejs".
                self.stem_sets.append(frozenset([get_stem("".join(words))]))
        else:
            self._literal = re.compile(build_token_pattern(text), re.IGNORECASE)

    def occurs_in(self, text: str) -> bool:
        """Return whether `text` contains this name."""
        if self._literal:
            return bool(self._literal.search(text))
        positions = _index_stems(text)
        return any(
            stems <= positions.keys() and _are_within_name_span(stems, positions)
            for stems in self.stem_sets
        )


def _are_within_name_span(stems: frozenset[str], positions: dict[str, list[int]]) -> bool:
    last_positions: dict[str, int] = {}
    occurrences = sorted((index, stem) for stem in stems for index in positions[stem])
    for index, stem in occurrences:
        last_positions[stem] = index
        is_complete = len(last_positions) == len(stems)
        if is_complete and index - min(last_positions.values()) < MAX_NAME_SPAN:
            return True
    return False


def build_token_pattern(text: str) -> str:
    """Return a pattern for `text` as a whole token. CJK characters may touch it."""
    prefix = "(?<![A-Za-z0-9])" if text[0].isascii() and text[0].isalnum() else ""
    suffix = "(?![A-Za-z0-9])" if text[-1].isascii() and text[-1].isalnum() else ""
    return prefix + r"\s+".join(map(re.escape, text.split())) + suffix


class NameMatcher:
    """The alternative names of one subject."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = [Name(text) for text in names if text.strip()]

    def find_name(self, *texts: str) -> str | None:
        """Return the first name that one of `texts` contains, preferring earlier texts."""
        return next(
            (name.text for text in texts for name in self.names if name.occurs_in(text)), None
        )
