"""Match vocabulary phrases in text.

In a phrase, `a/b` matches either word, `block*` matches any word with that prefix, and `...` skips
up to 30 characters. A phrase with an uppercase letter is case-sensitive. Spaces are optional in the
text, so they also delimit Japanese and Chinese words in a phrase.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache

from factsite.tracking.names import Name, get_stem, split_words

_WILDCARD = "..."
_MAX_GAP_LENGTH = 30
_MAX_CACHED_WORDS = 200_000
_WORD_TRANSLATION_TABLE = bytes(
    ord(letter.lower()) if letter.isascii() and letter.isalnum() else ord(" ")
    for letter in map(chr, range(256))
)


def split_phrases(phrases: str) -> list[str]:
    """Split a comma-separated list, accepting CJK commas too."""
    return [phrase for raw_phrase in re.split("[,，、]", phrases) if (phrase := raw_phrase.strip())]


def normalize_text(text: str) -> str:
    """Apply NFKC normalization and replace typographic apostrophes."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("’", "'")


def build_phrase_pattern(phrases: Iterable[str]) -> str:
    """Return a regular expression that matches any of `phrases`, with bounded backtracking."""
    return "(?:" + ("|".join(map(_convert_phrase_to_regex, phrases)) or "(?!)") + ")"


def _convert_phrase_to_regex(phrase: str) -> str:
    # Apply IGNORECASE only to literals: a case-insensitive character class compiles several times
    # slower.
    flag, suffix_class = ("i", "[A-Za-z]") if phrase == phrase.lower() else ("", "[a-z]")

    def convert_word_to_regex(token: str) -> str:
        stem = token.rstrip("*")
        left_boundary = "(?<![A-Za-z])" if stem[:1].isascii() and stem[:1].isalpha() else ""
        right_boundary = "(?![A-Za-z])" if stem[-1:].isascii() and stem[-1:].isalpha() else ""
        right_boundary = f"{suffix_class}{{0,12}}+" if stem != token else right_boundary
        return f"{left_boundary}(?{flag}:{re.escape(stem)}){right_boundary}"

    slots = (
        f"[^.。]{{0,{_MAX_GAP_LENGTH}}}?"
        if slot == _WILDCARD
        else "|".join(map(convert_word_to_regex, slot.split("/")))
        for slot in phrase.split()
    )
    body = r"[\s-]{0,40}+".join(f"(?:{slot})" for slot in slots)
    return f"(?-i:{body})"


@cache
def _compile_phrase(phrase: str) -> re.Pattern[str]:
    return re.compile(_convert_phrase_to_regex(phrase))


@cache
def _get_slot_stems(phrase: str) -> list[list[str]]:
    """Return the lowercase alternatives for each word position of `phrase`."""
    return [
        slot.replace("*", "").split("/") for slot in phrase.lower().split() if slot != _WILDCARD
    ]


def _split_ascii_words(text: str) -> list[bytes]:
    return text.encode("ascii", "replace").translate(_WORD_TRANSLATION_TABLE, b"*").split()


def _estimate_rarity(slot: list[str]) -> tuple[int, bool, int]:
    """Return a sort key that is highest for the rarest `slot`: one word's alternatives."""
    return -len(slot), not slot[0].endswith("*"), len(slot[0])


class PhraseMatcher:
    """Labelled phrases, each indexed by its rarest word and tried only on text with that word."""

    def __init__(self, phrases_by_label: Mapping[str, str]) -> None:
        self._phrases_by_word: dict[bytes, list[tuple[str, str]]] = {}  # A prefix key ends in `*`.
        # For scripts without word delimiters.
        self._phrases_by_substring: dict[str, list[tuple[str, str]]] = {}
        self._candidate_cache: dict[bytes, list[tuple[str, str]]] = {}
        self._unindexed_words: set[bytes] = set()
        for label, phrases in phrases_by_label.items():
            for phrase in split_phrases(normalize_text(phrases)):
                self._index_phrase(label, phrase)

    def _index_phrase(self, label: str, phrase: str) -> None:
        slots = [slot.split("/") for slot in phrase.lower().split() if slot != _WILDCARD]
        for word in max(slots, key=_estimate_rarity, default=[]):
            if word.isascii() and (parts := _split_ascii_words(word)):
                key = parts[-1] + b"*" if word.endswith("*") else max(parts, key=len)
                self._phrases_by_word.setdefault(key, []).append((label, phrase))
            else:
                self._phrases_by_substring.setdefault(word.rstrip("*"), []).append((label, phrase))

    def can_match_text(self, text: str) -> bool:
        """Prefilter Markdown `text`. False guarantees that no phrase matches."""
        if not text.isascii():
            return True
        if self._unindexed_words.issuperset(_split_ascii_words(text)):
            return False
        return bool(self.find_labels(text.replace("*", "").replace("`", "")))

    def find_labels(self, text: str) -> set[str]:
        """Return the labels that have a phrase in `text`."""
        labels: set[str] = set()
        for label, phrase in self._find_candidates(text):
            if label not in labels and _compile_phrase(phrase).search(text):
                labels.add(label)
        return labels

    def remove_phrases(self, text: str) -> str:
        """Return `text` with each matching phrase replaced by `~`."""
        for _, phrase in sorted(self._find_candidates(text)):
            text = _compile_phrase(phrase).sub(" ~ ", text)
        return text

    def _find_candidates(self, text: str) -> list[tuple[str, str]]:
        """Return the (label, phrase) pairs whose words all occur in `text`."""
        candidates = []
        for word in (
            set(_split_ascii_words(text)) - self._unindexed_words if self._phrases_by_word else ()
        ):
            candidates += self._candidate_cache.get(word) or self._look_up_word(word)
        if self._phrases_by_substring and not text.isascii():
            for substring in filter(text.lower().__contains__, self._phrases_by_substring):
                candidates += self._phrases_by_substring[substring]
        # Compiling and running a pattern is slow, so first check that each slot has a substring
        # match.
        lowercase_text = text.lower() if candidates else ""
        return [
            candidate
            for candidate in candidates
            if all(
                any(map(lowercase_text.__contains__, slot))
                for slot in _get_slot_stems(candidate[1])
            )
        ]

    def _look_up_word(self, word: bytes) -> list[tuple[str, str]]:
        prefix_keys = (word[:end] + b"*" for end in range(1, min(len(word), 20) + 1))
        candidates = [
            entry for key in (word, *prefix_keys) for entry in self._phrases_by_word.get(key, ())
        ]
        if candidates:
            self._candidate_cache[word] = candidates
        elif len(self._unindexed_words) < _MAX_CACHED_WORDS:
            self._unindexed_words.add(word)
        return candidates


class StemMatcher:
    """Labelled names, indexed by one stem each. They match by stem and in any word order."""

    def __init__(self, names_by_label: Mapping[str, str]) -> None:
        self._names_by_stem: dict[str, list[tuple[str, Name]]] = {}
        self._unindexed_words: set[str] = set()
        for label, names in names_by_label.items():
            for name in map(Name, split_phrases(names)):
                for stems in name.stem_sets:
                    stem = max(sorted(stems), key=len)
                    self._names_by_stem.setdefault(stem, []).append((label, name))

    def find_labels(self, text: str) -> set[str]:
        """Return the labels that have a name in `text`."""
        if not self._names_by_stem:
            return set()
        candidates = []
        for word in set(split_words(text)) - self._unindexed_words:
            if entries := self._names_by_stem.get(get_stem(word)):
                candidates += entries
            elif len(self._unindexed_words) < _MAX_CACHED_WORDS:
                self._unindexed_words.add(word)
        return {label for label, name in candidates if name.occurs_in(text)}
