"""Encode one page's search entry. outputs/search.py combines the entries into the index.

A full-text entry is the page's text. A sliced entry is its distinct words, from which the browser
selects the pages to fetch. outputs/search_scripts/text.js must tokenize and normalize identically.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from html import unescape
from itertools import chain

_SLICE_COUNT = 61  # A word list has one line per slice, selected by the start of each word.
# Each word in a slice ends with a letter that names the most prominent field containing it.
_TITLE_SUFFIX, _HEADING_SUFFIX, _FREQUENT_SUFFIX, _PROSE_SUFFIX, _CODE_SUFFIX = "THFPC"
_MIN_FREQUENT_COUNT = 3
_MAX_WORD_LENGTH = 64  # Longer words, such as encoded data, would only enlarge the slices.
_CJK_RANGES = "\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
_ACCENTS = re.compile("[\u0300-\u036f]")
# Letters that Unicode does not decompose into a base letter and an accent.
_BASE_LETTERS = str.maketrans("łøđð\u0131ħς", "loddih\u03c3") | str.maketrans(
    {"ß": "ss", "þ": "th", "æ": "ae", "œ": "oe"}
)
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNINDEXED_HTML = re.compile(r"<!--.*?-->|<(svg|script|style|template)\b.*?</\1>", re.DOTALL)
_HEADING_PATTERN = re.compile(r'<h[1-6] id="([^"]*)"[^<>]*>(.*?)</h[1-6]>', re.DOTALL)
_CODE_BLOCK = re.compile(r"<pre\b[^<>]*>(.*?)</pre>", re.DOTALL)
_BLOCK_END = re.compile(r"</(?:p|li|t[dh]|d[dt]|div|figcaption|summary|label)>")
_HTML_TAG_PATTERN = re.compile(r"<[^<>]*>")


def encode_page_sections(title: str, description: str, body: str) -> bytes:
    """Return JSON with `[id, heading, *blocks]` per section of the HTML `body`, preamble first.

    A block of prose is a string, and a block of code is a list of one string.
    """
    preamble, *groups = _HEADING_PATTERN.split(_UNINDEXED_HTML.sub("", body))
    sections = [["", title, description, *_extract_blocks(preamble)]]
    for heading_id, heading, text in zip(groups[::3], groups[1::3], groups[2::3], strict=True):
        sections.append([unescape(heading_id), _extract_text(heading), *_extract_blocks(text)])
    return json.dumps(sections, ensure_ascii=False, separators=(",", ":")).encode()


def compute_page_signature(title: str, description: str, body: str) -> bytes:
    """Return the page's distinct words, each with its field suffix, with one line per slice."""
    parts = _CODE_BLOCK.split(_BLOCK_END.sub(" ", _UNINDEXED_HTML.sub("", body)))
    prose, code = " ".join(parts[::2]), " ".join(parts[1::2])
    headings = " ".join(heading for _, heading in _HEADING_PATTERN.findall(prose))
    suffix_by_word = dict.fromkeys(_iterate_words(_strip_tags(code)), _CODE_SUFFIX)
    for word, count in Counter(_iterate_words(_strip_tags(prose))).items():
        suffix_by_word[word] = _FREQUENT_SUFFIX if count >= _MIN_FREQUENT_COUNT else _PROSE_SUFFIX
    suffix_by_word |= dict.fromkeys(
        _iterate_words(f"{description} {_strip_tags(headings)}"), _HEADING_SUFFIX
    )
    suffix_by_word |= dict.fromkeys(_iterate_words(title), _TITLE_SUFFIX)
    lines: list[list[str]] = [[] for _ in range(_SLICE_COUNT)]
    for (slice_index, text), suffix in suffix_by_word.items():
        lines[slice_index].append(text + suffix)
    return "\n".join(["".join(sorted(line)) for line in lines]).encode()


def _strip_tags(markup: str) -> str:
    return unescape(_HTML_TAG_PATTERN.sub("", markup))


def _extract_text(markup: str) -> str:
    return " ".join(_strip_tags(markup).split())


def _extract_blocks(markup: str) -> Iterator[str | list[str]]:
    for index, part in enumerate(_CODE_BLOCK.split(markup)):
        if index % 2:
            yield [_extract_text(part)]
        else:
            yield from filter(None, map(_extract_text, _BLOCK_END.split(part)))


def _iterate_words(text: str) -> Iterator[tuple[int, str]]:
    return chain.from_iterable(map(_split_words, text.split()))


@lru_cache(maxsize=2**16)
def _split_words(text: str) -> tuple[tuple[int, str], ...]:
    """Return the slice index and normalized form of each word of `text`, which has no spaces."""
    words: list[tuple[str, str]] = []  # (slice key, word)
    # The Unicode pattern is slow to compile, and is equivalent on ASCII text.
    pattern = (
        r"()([a-zA-Z\d]+)" if text.isascii() else rf"([{_CJK_RANGES}]+)|([^\W_{_CJK_RANGES}]+)"
    )
    for cjk_run, token in re.findall(pattern, unicodedata.normalize("NFKC", text)):
        # CJK text has no word boundaries, so index the bigram at each offset.
        words += [(letter, cjk_run[offset : offset + 2]) for offset, letter in enumerate(cjk_run)]
        if 0 < len(token) <= _MAX_WORD_LENGTH:
            forms = map(_normalize_word, {token, *_CAMEL_CASE_BOUNDARY.split(token)})
            words += [(form[:2], form) for form in forms]
    return tuple([(int.from_bytes(key.encode()) % _SLICE_COUNT, word) for key, word in words])


def _normalize_word(word: str) -> str:
    if word.isascii():
        return word.lower()
    unaccented = _ACCENTS.sub("", unicodedata.normalize("NFKD", word))
    return unicodedata.normalize("NFC", unaccented).lower().translate(_BASE_LETTERS)
