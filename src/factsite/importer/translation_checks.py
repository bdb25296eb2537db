"""Language-independent evidence that an aligned translation is wrong or out of date."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable
from statistics import median

_LINK_DESTINATION_PATTERN = re.compile(r"(?<=\]\()[^\s()]+")
_NON_PROSE = re.compile(r"`[^`]*`|\]\([^()]*\)|<[^<>]*>|https?://\S+|[*_\[]")
_NUMBER_PATTERN = re.compile(r"\d+(?:\.\d+)*")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)[,.](?=\d{3}(?!\d))")
_LATIN_WORD = re.compile(r"[A-Za-z]{3,}")
_NON_LATIN_LETTER = re.compile(r"[^\W\d_\x00-\u024f\u1e00-\u1eff]")
_MIN_SAMPLE_LENGTH = 40  # Shorter blocks vary too much to estimate the length ratio from.
_MAX_LENGTH_FACTOR = 1.5
_LENGTH_TOLERANCE = 12
_MAX_UNTRANSLATED_WORDS = 5  # A longer copy of the source is not a name or a label.


def _extract_prose(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", _NON_PROSE.sub("", text)).split())


def _extract_numbers(prose: str) -> set[str]:
    return set(_NUMBER_PATTERN.findall(_THOUSANDS_SEPARATOR.sub("", prose)))


def estimate_length_ratio(pairs: Iterable[tuple[str, str]]) -> float | None:
    """Return the median length of a translation relative to its source, if there is a sample."""
    lengths = [(len(_extract_prose(source)), len(_extract_prose(text))) for source, text in pairs]
    ratios = [target / source for source, target in lengths if source >= _MIN_SAMPLE_LENGTH]
    return median(ratios) if ratios else None


def is_untranslated_copy(source: str, translation: str) -> bool:
    """Return whether `translation` is a sentence that was left in the source language."""
    prose = _extract_prose(source)
    return prose == _extract_prose(translation) and len(prose.split()) > _MAX_UNTRANSLATED_WORDS


def find_mismatch(source: str, translation: str, length_ratio: float | None) -> str:
    """Return the reason why `translation` may not say what `source` says, or an empty string."""
    source_prose, translation_prose = _extract_prose(source), _extract_prose(translation)
    if "\ufffd" in translation and "\ufffd" not in source:
        return "it has a damaged character"
    # A translation may write "one" as a digit, but it must keep the source's numbers.
    if _extract_numbers(source_prose) - _extract_numbers(translation_prose.replace(",", ".")):
        return "its numbers differ from the source's"
    if _NON_LATIN_LETTER.search(translation_prose) and not _NON_LATIN_LETTER.search(source_prose):
        source_letters = re.sub(r"[\s.-]", "", source.lower())
        if any(
            word.lower() not in source_letters for word in _LATIN_WORD.findall(translation_prose)
        ):
            return "it has a term that the source lacks"
    if length_ratio and translation_prose != source_prose:
        # Latin terms are copied, so allow for their length in a long translation.
        copied_length = sum(
            len(word) for word in _LATIN_WORD.findall(translation_prose) if word in source_prose
        )
        shorter, longer = sorted([len(translation_prose), len(source_prose) * length_ratio])
        if longer > shorter * _MAX_LENGTH_FACTOR + _LENGTH_TOLERANCE + copied_length * (
            longer == len(translation_prose)
        ):
            return "its length is unusual for the source's"
    return ""


def copy_source_links(source: str, translation: str) -> str:
    """Replace each link of `translation` within the site by the source's link to the same page.

    Translated files link to translated anchors and paths. The build localizes the source's links.
    """
    source_urls = {url for url in _LINK_DESTINATION_PATTERN.findall(source) if "://" not in url}

    def replace_url(match: re.Match[str]) -> str:
        url = match[0]
        candidates = [
            source_url
            for source_url in source_urls
            if _get_page_name(source_url) == _get_page_name(url)
        ]
        if len(candidates) > 1:  # The order of links may differ, so only the anchor can decide.
            anchor = url.partition("#")[2]
            candidates = [
                source_url for source_url in candidates if source_url.partition("#")[2] == anchor
            ]
        return candidates[0] if len(candidates) == 1 and "://" not in url else url

    return _LINK_DESTINATION_PATTERN.sub(replace_url, translation)


def _get_page_name(url: str) -> str:
    """Return the last segment of the page's URL path, `index` for a root, or "" for this page."""
    path = url.partition("#")[0]
    stem = re.sub(r"(?:(?:^|/)(?:index|README))?(?:\.md|\.html|/)?$", "", path)
    return posixpath.basename(stem).strip(".") or ("index" if path else "")
