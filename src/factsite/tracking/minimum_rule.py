"""The rule for the kind `minimum`."""

import re
from collections.abc import Iterable, Iterator

from factsite.tracking.blocks import Block
from factsite.tracking.document import Document
from factsite.tracking.history_rules import split_sentence
from factsite.tracking.model import Kind, TrackedFact
from factsite.tracking.rules import Match, Rule
from factsite.tracking.subjects import PIN_PREFIX, Attachment, find_attachment, is_in_code_span
from factsite.tracking.version_rules import (
    EXCLUDING_OPERATOR,
    HYPOTHETICAL_CONTEXT,
    OR_LATER_SUFFIX,
    VERSION_PATTERN,
    parse_version,
    trim_zeros,
)

_REQUIREMENT_KEYWORD_PATTERN = re.compile(
    r"\b(?:requir|need|minim|prerequisite|at (?:the )?least|oldest|msrv|must|supports"
    r"|supported (?:\w+ )?versions)|必要|必須|要件|需要|要求|最低|필요|요구|최소",
    re.IGNORECASE,
)
_SUPPORT_KEYWORD_PATTERN = re.compile(
    r"\b(?:support|compatib|depends on|(?:runs?|works?|tested|builds?) (?:on|with|against))"
    r"|対応|サポート|支持|지원",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"\b(?:not|never|cannot|unsupported|drops?|dropping|end[- ]of[- ]life|eol)\b|n['’]t\b"
    r"|不支持|非対応|지원하지",
    re.IGNORECASE,
)
# The file names and headings where a project states its own requirements.
_SETUP_FILE = re.compile(
    r"(?i)readme|^(?:[^/]+/){0,2}_?index\.|(?:install|setup|start|contribut|develop|build)[^/]*$"
)
_SETUP_HEADING = re.compile(
    r"(?i)install|set ?up|get\w* started|quick ?start|requirements|prerequisite|msrv|minimum"
    r"|supported|インストール|要件|安装|要求|설치|요구"
)
# The requirement belongs to one feature, or to the reader's project.
_OTHER_SUBJECT = re.compile(
    r"(?i)\b(?:your (?:own )?(?:project|package|library|crate|module|code|app)"
    r"|(?:this|that|these|the) (?:\S+ )?(?:feature|option|function|method|syntax|example|rule))"
)
_CODE_SPAN = re.compile(r"(`+)[^`]+\1")
_CI_MATRIX_PREFIX = re.compile(r"""([\w.-]+):\s*\[[\d.x,"' ]*$""")
_LIST_ITEM_PREFIX = re.compile(r"\s*(?:[-*+]|\d+\.)\s+\W*([\w.]+)\D{0,30}")
_LOWER_BOUND_PREFIX = re.compile(r"(?:>=|≥|&gt;=|%3E%3D)\s*[`v]*$")


class MinimumRule(Rule):
    """Finds a previous or lower version that is stated as required or supported near a name."""

    def __init__(self, fact: TrackedFact, all_facts: Iterable[TrackedFact]) -> None:
        super().__init__(fact)
        self._current = parse_version(fact.value)
        self._previous = {trim_zeros(parse_version(text)) for text in fact.previous}
        # Two components may need different versions of one runtime, and both values are true.
        self._current_minimums = {
            trim_zeros(parse_version(other_fact.value))
            for other_fact in all_facts
            if other_fact.kind == Kind.MINIMUM and not set(other_fact.names).isdisjoint(fact.names)
        }

    def find_matches(self, document: Document) -> Iterator[Match]:
        """Yield each outdated minimum."""
        for match in VERSION_PATTERN.finditer(document.text):
            version = parse_version(match[0])
            if trim_zeros(version) in self._current_minimums:
                continue
            is_previous = trim_zeros(version) in self._previous
            is_lower = version < self._current[: len(version)]
            # In "Python 3", the number is the current series. Skip other bare integers too.
            is_comparable = len(version) > 1 or len(trim_zeros(self._current)) == 1
            if (is_previous or (is_lower and is_comparable)) and (
                name := self._find_requirement_name(document, match, is_previous)
            ):
                yield Match(*match.span(), name)

    def _find_requirement_name(
        self, document: Document, match: re.Match[str], is_previous: bool
    ) -> str | None:
        """Return the fact's name if the text gives the version `match` as its required version."""
        if not (block := document.find_block(match.start())):
            return None
        excerpt = document.get_excerpt(*match.span())
        before, after = split_sentence(*excerpt)
        if matrix := _CI_MATRIX_PREFIX.search(before[-80:]):
            return self.names.find_name(matrix[1]) if is_previous else None
        if _is_other_requirement(block, before, after):
            return None
        if not is_previous and self.fact.value in f"{before} {after}":
            return None  # The current minimum is in the sentence, so `match` is unrelated.
        item = _LIST_ITEM_PREFIX.fullmatch(excerpt[0])
        item_name = self.names.find_name(item[1]) if item else None
        attachment, name = find_attachment(self.names, before, block.is_code)
        version = parse_version(match[0])
        if attachment == Attachment.NONE:
            # After another version, `match` continues a list or a row of a compatibility table.
            is_first = not re.search(r"\d\.[\dx]", before)
            is_same_series = len(version) > 1 and version[0] == self._current[0]
            if not item_name and not (is_first and (is_previous or is_same_series)):
                return None
            if block.table_header and not self.names.find_name(excerpt[0]):
                return None  # The row is about another package or release.
            name = item_name or self.find_nearby_name(document, match.start()) or ""
        elif attachment != Attachment.EXACT:
            return None
        # A keyword in a code span, as in `requires-python`, is an identifier.
        context = () if block.is_code else (block.table_header, *block.headings[:1])
        texts = [_CODE_SPAN.sub("", text) for text in (before, after, *context)]
        # A patch-level minimum is specific enough to need no keyword, in any language.
        if is_previous and attachment == Attachment.EXACT and len(trim_zeros(version)) > 2:
            return name
        keyword_patterns = (
            (_REQUIREMENT_KEYWORD_PATTERN, _SUPPORT_KEYWORD_PATTERN)
            if is_previous
            else (_REQUIREMENT_KEYWORD_PATTERN,)
        )
        if not _is_setup_section(document, block):
            # Outside setup sections, only a direct statement counts: "It requires Python 3.9."
            is_direct = attachment == Attachment.EXACT and not _CODE_SPAN.search(before)
            has_keyword = any(pattern.search(before[-40:]) for pattern in keyword_patterns)
            return name if is_direct and has_keyword and not block.is_code else None
        has_keyword = any(pattern.search(text) for pattern in keyword_patterns for text in texts)
        # "3.6 or later" may describe a language feature, unless 3.6 really was the minimum.
        is_bound = OR_LATER_SUFFIX.match(after) or _LOWER_BOUND_PREFIX.search(before[-12:])
        return name if item_name or has_keyword or (is_previous and is_bound) else None


def _is_setup_section(document: Document, block: Block) -> bool:
    """Return whether `block` is in a file or section about installing or building the project."""
    headings = (block.table_header, *block.headings)
    return bool(_SETUP_FILE.search(document.file) or any(map(_SETUP_HEADING.search, headings)))


def _is_other_requirement(block: Block, before: str, after: str) -> bool:
    """Return whether the version between `before` and `after` is negated, or not the project's."""
    # A setting such as `requires-python` describes an example project.
    pin = PIN_PREFIX.search(before[-100:])
    if pin and block.is_code and "#" not in before:
        return True
    if pin and is_in_code_span(before) and re.search("[-_\"']", pin[0]):
        return True
    return bool(
        EXCLUDING_OPERATOR.search(before[-8:])
        or HYPOTHETICAL_CONTEXT.search(before)
        or _OTHER_SUBJECT.search(before)
        or _NEGATION.search(f"{before[-60:]} {after[:40]}")
    )
