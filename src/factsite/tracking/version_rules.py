"""The rule for the kind `version`, and the syntax of version numbers."""

import operator
import re
from collections.abc import Iterator

from factsite.tracking.blocks import Block
from factsite.tracking.document import Document
from factsite.tracking.history_rules import split_sentence
from factsite.tracking.model import TrackedFact
from factsite.tracking.rules import Match, Rule, get_block_text
from factsite.tracking.subjects import (
    PIN_PREFIX,
    Attachment,
    find_attachment,
    has_other_owner,
    is_in_code_span,
)

_NUMERIC_VERSION_PATTERN = r"\d{1,9}(?:\.\d{1,9})*+"
VERSION_PATTERN = re.compile(
    # Starting with a character class, not a lookbehind, lets `re` skip ahead to each digit.
    r"[0-9](?<![\d%].)(?<!\d\..)\d{0,8}(?:\.\d{1,9})*+"
    r"(?:[-.]?(?:alpha|beta|rc|dev|post|pre|[ab](?=\d))(?:\.?\d+)?(?![A-Za-z]))?+(?![A-Za-z\d])"
)
_PLACEHOLDER_VERSION = re.compile(r"\d\.0\.0|0\.1\.0|0\.0\.1")  # Common in examples.
_VERSION_LIST_BEFORE = re.compile(
    r"\d\.[\dx]+[`*]*(?:\s*[,、/–-]\s*|,?\s+(?:and|or|to|through)\s+)[`*v]*$"
)
_VERSION_LIST_AFTER = re.compile(
    r"[`*]*(?:\s*[,、/–-]\s*|,?\s+(?:and|or|to|through)\s+)[`*v]*\d+\.\d"
)
OR_LATER_SUFFIX = re.compile(
    r"(?:\.x)?[`*_)]*(?:\+(?!\w)|,?\s*\(?(?:or|and)\s+(?:later|newer|higher|above|greater|up)\b"
    r"|\s*(?:及|或)?(?:以上|以降|更高|이상))"
)
_UPPER_BOUND = re.compile(rf"(<=?|!=)\s*v?({_NUMERIC_VERSION_PATTERN})")
_BOUND_OPERATORS = {"<": operator.lt, "<=": operator.le, "!=": operator.ne}
EXCLUDING_OPERATOR = re.compile(r"(?:<=?|!=|&lt;=?)\s*v?$")
_MINIMUM_SETTING = re.compile(r"(?i)(?<![a-z])min(?:imum)?[-_ ]version\W*v?$")
_HEX_DIGEST_PATTERN = re.compile(r"\b[\da-f]{40}")
_INTEGRITY_HASH = re.compile(r"\bsha(?:256|384|512)-")  # Subresource Integrity.
HYPOTHETICAL_CONTEXT = re.compile(
    r"\b(?:if|when|whether|example(?!\.\w)|instance|suppose|say|imagine|such as|like)\b|\be\.g\.",
    re.IGNORECASE,
)
_PERMALINK_PREFIX = re.compile(r"/(?:blob|tree|tag|compare|commits?)/\S*$")
# The end of a token, key or option that a version is the argument of. A key such as `is:` is prose.
_ARGUMENT_PREFIX = re.compile(
    r"""(?:\w[-_/:@]|[=^~<>]=?\s*["']?|(?:^\W*[\w.-]+"?:|(?<!\S)--?\w[\w-]*)\s+["']?|":\s*")v?$"""
)
_CURRENT_KEYWORD = re.compile(
    r"(?i)\b(?:current|latest|newest|now at|this is|(?:install|download)(?!ed))"
    r"|最新|現在|当前|최신|현재"
)
_EXAMPLE_KEYWORD_PATTERN = re.compile(
    r"(?i)\bexamples?\b(?!\.com|\.org)|\be\.g\.|\b(?:adapt|adjust|replace)\b|例"
)
_DOWNGRADE_KEYWORD_PATTERN = re.compile(
    r"(?i)\b(?:downgrad|roll(?:ing)? ?back|revert|legacy|(?:old|older|earlier|previous|last)"
    r" (?:\w+ )?(?:version|release))"
)


def parse_version(text: str) -> tuple[int, ...]:
    """Return the leading numeric components of `text`, or `()` if there are none."""
    match = re.match(_NUMERIC_VERSION_PATTERN, text.removeprefix("v"))
    return tuple(map(int, match[0].split("."))) if match else ()


def _is_prerelease(version: str) -> bool:
    return not re.fullmatch(_NUMERIC_VERSION_PATTERN, version)


def trim_zeros(version: tuple[int, ...]) -> tuple[int, ...]:
    """Return `version` without its trailing zero components."""
    while version and not version[-1]:
        version = version[:-1]
    return version


def _is_fixed_reference(before: str, after: str) -> bool:
    """Return whether a version is a bound or in a permalink, which no later release outdates."""
    is_lower_bound = re.search(r"(?:>=?|≥|&gt;=?)\s*v?$", before[-8:])
    return bool(
        OR_LATER_SUFFIX.match(after)
        or (is_lower_bound and not _UPPER_BOUND.search(after[:8]))
        or EXCLUDING_OPERATOR.search(before[-8:])
        or _MINIMUM_SETTING.search(before[-40:])
        or _PERMALINK_PREFIX.search(before[-60:])
    )


class VersionRule(Rule):
    """Finds a previous version near a name, or in a pin, URL or image tag that has the name."""

    def __init__(self, fact: TrackedFact) -> None:
        super().__init__(fact)
        self._current = fact.value.removeprefix("v")
        self._previous = {text.removeprefix("v") for text in fact.previous} - {self._current}
        self.distinctive_values = [text for text in self._previous if _is_prerelease(text)]
        current = parse_version(self._current)
        releases = self._previous.difference(self.distinctive_values)
        if releases and _is_prerelease(self._current):  # Users still install the last release.
            self._previous.remove(last_release := max(releases, key=parse_version))
            current = parse_version(last_release)
        # `_recent`: versions in facts.lock, and the highest previous release and prerelease.
        # A mention of any other version outlasted a release, so it is more often deliberate.
        self._recent = {text.removeprefix("v") for text in fact.recorded}
        for group in (releases & self._previous, self.distinctive_values):
            highest = max(map(parse_version, group), default=None)
            self._recent.update(text for text in group if parse_version(text) == highest)
        self._recent.update(".".join(text.split(".")[:2]) for text in list(self._recent))
        # A pin may omit the patch number, as in Cargo's `name = "0.3"`. From 1.0, that is a
        # compatible range, which only a new major version outdates.
        self._previous_series = {
            f"{version[0]}.{version[1]}"
            for version in map(parse_version, self._previous)
            if len(version) > 2
            and version[: 1 if version[0] else 2] != current[: 1 if version[0] else 2]
        }

    def find_matches(self, document: Document) -> Iterator[Match]:
        """Yield each previous version, except bounds, permalinks and samples."""
        candidates = [
            match
            for match in VERSION_PATTERN.finditer(document.text)
            if match[0] in self._previous or match[0] in self._previous_series
        ]
        results = [
            (match[0], block, self._classify_match(document, block, match))
            for match in candidates
            if (block := document.find_block(match.start()))
        ]
        # Copies must change together: a link's text and URL, or `curl …/1.2.zip` and a later
        # `unzip 1.2.zip`. An unfixed copy disables fixes in its block, or for code, its section.
        unfixed_keys = {
            (text, block.headings if block.is_code else block.start)
            for text, block, result in results
            if not (result and result.replacement)
        }
        for text, block, result in results:
            if result:
                is_partial = (text, block.headings) in unfixed_keys or (
                    text,
                    block.start,
                ) in unfixed_keys
                yield result._replace(replacement=None) if is_partial else result

    def _classify_match(
        self, document: Document, block: Block, match: re.Match[str]
    ) -> Match | None:
        start, end = match.span()
        before, after = document.get_excerpt(start, end)
        if _is_fixed_reference(before, after):
            return None
        name = self._find_owner_name(document, block, match, before)
        if name is None:
            return None
        is_recent = match[0] in self._recent
        is_code = block.is_code or is_in_code_span(before)
        line = before.rpartition("\n")[2]
        is_url = "://" in line.rpartition(" ")[2]
        if is_url or _ARGUMENT_PREFIX.search(line[-100:] if is_code else line[-3:]):
            introduction = document.get_introduction(start)
            context = " ".join((document.file, *block.headings, introduction, after))
            is_certain = not _DOWNGRADE_KEYWORD_PATTERN.search(introduction)
            if not is_recent and (not is_certain or _EXAMPLE_KEYWORD_PATTERN.search(context)):
                return None
        else:
            sentence = split_sentence(before, after)[0]
            is_certain = bool(_CURRENT_KEYWORD.search(sentence[-60:]))
            # In code, any other version is sample output.
            is_sample = (block.is_code and not is_certain) or HYPOTHETICAL_CONTEXT.search(sentence)
            if is_sample or not (is_recent or is_certain):
                return None
        block_text = get_block_text(document, block, start)
        # A hash of the previous release would reject the new one, and may be on another line.
        has_hash = _INTEGRITY_HASH.search(block_text) or (
            block.is_code
            and _HEX_DIGEST_PATTERN.search(block_text)
            and "sha256" in block_text.lower()
        )
        is_fixable = (
            is_recent
            and is_certain
            and not has_hash
            and self.names.find_name(block_text)
            and (_is_prerelease(match[0]) or not _is_prerelease(self._current))
            and self._is_replaceable(before, after)
        )
        is_series = match[0] not in self._previous
        replacement = ".".join(self._current.split(".")[:2]) if is_series else self._current
        return Match(start, end, name, replacement if is_fixable else None)

    def _find_owner_name(
        self, document: Document, block: Block, match: re.Match[str], before: str
    ) -> str | None:
        """Return the name that `match` is a version of, "" if it needs none, or else None."""
        is_code = block.is_code or is_in_code_span(before)
        attachment, name = find_attachment(self.names, before, is_code)
        is_pin = PIN_PREFIX.search(before[-100:])
        is_placeholder = _PLACEHOLDER_VERSION.fullmatch(match[0])
        if match[0] not in self._previous:
            return name if attachment == Attachment.EXACT and is_pin else None
        if attachment == Attachment.NONE:
            start = match.start()
            preceding_lines = document.text[max(block.start, start - 200) : start]
            if is_placeholder or has_other_owner(self.names, preceding_lines):
                return None
            is_distinctive = _is_prerelease(match[0])
            return self.find_nearby_name(document, start) or ("" if is_distinctive else None)
        # A related package, such as `name-core>=2.0.0`, has its own versions.
        is_related = attachment == Attachment.PARTIAL and is_pin and is_placeholder
        return None if attachment == Attachment.OTHER or is_related else name

    def _is_replaceable(self, before: str, after: str) -> bool:
        """Return False in a version list, beside a digest, or if a bound excludes `_current`."""
        line = f"{before.rpartition('\n')[2]} {after.partition('\n')[0]}"
        if (
            _VERSION_LIST_BEFORE.search(before[-30:])
            or _VERSION_LIST_AFTER.match(after)
            or _HEX_DIGEST_PATTERN.search(line)
        ):
            return False
        current = trim_zeros(parse_version(self._current))
        return all(
            _BOUND_OPERATORS[symbol](current, trim_zeros(parse_version(bound)))
            for symbol, bound in _UPPER_BOUND.findall(line)
        )
