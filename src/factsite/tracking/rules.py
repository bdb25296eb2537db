"""The rules for the kinds `value`, `stage` and `name`, and the base class of all rules."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from factsite.tracking.blocks import Block
from factsite.tracking.document import Document
from factsite.tracking.history_rules import split_sentence
from factsite.tracking.model import TrackedFact
from factsite.tracking.names import NameMatcher, build_token_pattern
from factsite.tracking.stages import compile_stage_pattern

MAX_BLOCK_RADIUS = 2000  # In a larger block, a name must be within this many characters.
_QUANTITY_PATTERN = re.compile(r"([$€£¥]?)(\d{1,3}(?:,\d{3})+|\d+)(\.\d+)?\s*([A-Za-z]*)")
_LIST_SEPARATOR_BEFORE = re.compile(r"(?:[,、]|\b(?:and|or))\s*[`*\"']*$")
_LIST_SEPARATOR_AFTER = re.compile(r"[`*\"']*(?:[,、]|\s+(?:and|or)\b)")
_UNIT_SYNONYMS = (
    "ms msec millisecond milliseconds ミリ秒 毫秒 밀리초",
    "s sec secs second seconds 秒 초",
    "min mins minute minutes 分 분",
    "h hr hrs hour hours 時間 小时 小時 시간",
    "d day days 日 天 일",
)


class Match(NamedTuple):
    """The span of an outdated value, before history and exemptions are applied."""

    start: int
    end: int
    name: str
    replacement: str | None = None


class Rule:
    """Finds one fact's outdated values. A document is searched only if it has one of `names`."""

    def __init__(self, fact: TrackedFact) -> None:
        self.fact = fact
        self.names = NameMatcher(fact.names)
        # A document that contains one of these values is searched even if it has none of `names`.
        self.distinctive_values: list[str] = []

    def find_matches(self, document: Document) -> Iterator[Match]:
        """Yield the matches in `document`."""
        raise NotImplementedError

    def find_nearby_name(self, document: Document, offset: int) -> str | None:
        """Return a name in the block at `offset`, or in its table header, headings or title."""
        if not (block := document.find_block(offset)):
            return None
        text = get_block_text(document, block, offset)
        return self.names.find_name(text, block.table_header, *block.headings)


def get_block_text(document: Document, block: Block, offset: int) -> str:
    """Return the text of `block`, limited to about `MAX_BLOCK_RADIUS` around `offset`."""
    # Align the window, so that nearby values get the same text and reuse its cached stems.
    aligned_offset = block.start + (offset - block.start) // MAX_BLOCK_RADIUS * MAX_BLOCK_RADIUS
    start = max(block.start, aligned_offset - MAX_BLOCK_RADIUS)
    return document.text[start : min(block.end, aligned_offset + 2 * MAX_BLOCK_RADIUS)]


def build_value_pattern(value: str) -> str:
    """Return a pattern for `value` as a whole token, in the usual spellings of a quantity."""
    if not (quantity := _QUANTITY_PATTERN.fullmatch(value)):
        return rf"(?<!\d\.){build_token_pattern(value)}(?![.-]\d)"
    currency, integer, fraction, unit = quantity.groups("")
    digits = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", "[,_]?", integer.replace(",", ""))
    pattern = rf"(?<![A-Za-z0-9])(?<!\d[.,:-]){re.escape(currency)}{digits}{re.escape(fraction)}"
    if not unit:
        return rf"{pattern}(?![A-Za-z0-9]|[.,:-]\d)"
    synonyms = next((words for words in _UNIT_SYNONYMS if unit.lower() in words.split()), unit)
    units = (word + "(?![A-Za-z0-9])" * word.isascii() for word in synonyms.split())
    return rf"{pattern}[`*]*(?:[\s-]*|&nbsp;)(?:{'|'.join(units)})"


def _compile_value_patterns(
    fact: TrackedFact, patterns: list[str], flags: int = 0
) -> re.Pattern[str]:
    """Compile `patterns`, for `fact.value` and then `fact.previous`, to match longest first."""
    patterns = [f"(?P<current>{patterns[0]})", *patterns[1:]]
    pairs = zip((fact.value, *fact.previous), patterns, strict=True)
    ordered_pairs = sorted(pairs, key=lambda pair: -len(pair[0]))
    return re.compile("|".join(pattern for _, pattern in ordered_pairs), flags)


class ValueRule(Rule):
    """Finds a previous value near one of the fact's names."""

    _pattern: re.Pattern[str] | None = None

    def find_matches(self, document: Document) -> Iterator[Match]:
        """Yield each previous value that is not part of the current value."""
        if not self._pattern:
            patterns = [*map(build_value_pattern, (self.fact.value, *self.fact.previous))]
            self._pattern = _compile_value_patterns(self.fact, patterns, re.IGNORECASE)
        for match in self._pattern.finditer(document.text):
            if match["current"]:
                continue
            name = self.find_nearby_name(document, match.start())
            if name and not self._is_incidental(document, match):
                yield Match(*match.span(), name)

    def _is_incidental(self, document: Document, match: re.Match[str]) -> bool:
        """Return True for a list marker, an option's argument or one of several listed choices."""
        before, after = document.get_excerpt(*match.span())
        if match[0].isdigit() and after.startswith((". ", ") ")) and not before.strip():
            return True
        if re.search(r"(?<![\w-])--[\w-]+ $", before[-60:]):
            return True
        is_listed = _LIST_SEPARATOR_BEFORE.search(before[-12:]) or _LIST_SEPARATOR_AFTER.match(
            after
        )
        sentence = " ".join(split_sentence(before, after))
        current_pattern = build_value_pattern(self.fact.value)
        return bool(is_listed and re.search(current_pattern, sentence, re.IGNORECASE))


class StageRule(Rule):
    """Finds a word for a previous release stage near one of the fact's names."""

    def __init__(self, fact: TrackedFact) -> None:
        super().__init__(fact)
        self._pattern = compile_stage_pattern(fact.previous, fact.value)

    def find_matches(self, document: Document) -> Iterator[Match]:
        """Yield the stage words in prose. Those in options, paths and URLs are skipped."""
        text = document.text
        for match in self._pattern.finditer(text) if self._pattern else ():
            start, end = match.span()
            if text.endswith(("-", "/", "#", "."), 0, start) or re.match(
                r"[-_./=][A-Za-z0-9]", text[end : end + 2]
            ):
                continue
            if name := self.find_nearby_name(document, start):
                yield Match(start, end, name)


class NameRule(Rule):
    """Finds a previous name anywhere, as a whole, case-sensitive token."""

    def __init__(self, fact: TrackedFact) -> None:
        super().__init__(fact)
        self.names = NameMatcher(fact.previous)
        patterns = [
            rf"(?<![A-Za-z0-9][-_]){build_token_pattern(name)}(?![-_][A-Za-z0-9])"
            for name in (fact.value, *fact.previous)
        ]
        self._pattern = _compile_value_patterns(fact, patterns)

    def find_matches(self, document: Document) -> Iterator[Match]:
        """Yield each previous name. URLs and paths get no fix: the new one may not exist."""
        for match in self._pattern.finditer(document.text):
            if not match["current"]:
                start, end = match.span()
                is_path = document.text.endswith(("/", "#"), 0, start) or re.match(
                    r"/|\.[A-Za-z]", document.text[end : end + 2]
                )
                yield Match(start, end, "", None if is_path else self.fact.value)
