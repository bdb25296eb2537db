"""Recognize files, sections and sentences that record history, where old values are true."""

import re

from factsite.tracking.blocks import get_front_matter

MAX_SENTENCE_RADIUS = 300  # Characters searched on each side of a value.
_HISTORY_PATH = re.compile(
    r"(?:^|[/_.-])(?:change[-_]?logs?|release[-_]?notes?|whats[-_]?new|migrat(?:ion|ions|ing|e)"
    r"|upgrad(?:e|ing)[-_](?:from|to|guide|v?\d+))(?:$|[/_.-])"
    r"|(?:^|/)(?:changes|history|news|releases|upgrading|deprecations)(?:[._-][^/]*)?\.\w+$"
    r"|(?:^|/)(?:changes|\.changeset|news|releases|blog|_?posts|adrs?|rfcs?|archived?"
    r"|versioned_docs|announce(?:ments)?|news[-_]?fragments)/|(?:^|/)release[-_]v?\d"
    r"|(?:^|/)(?:third[-_]?party|notice)[^/]*$"
    r"|(?<!\d)(?:19|20)\d\d[-_/](?:0\d|1[0-2])(?!\d)|[.-]lock(?:\.json|\.ya?ml)?$",
    re.IGNORECASE,
)
_HISTORY_HEADING = re.compile(
    r"change ?log|release notes|(?:version|release|revision) history|what['’]s new"
    r"|(?:migrating|migration|upgrading|upgrade) (?:from|to v?\d)|^\W*(?:history|changes|news)\W*$"
    r"|\.\. version(?:added|changed|removed)::"
    r"|(?:19|20)\d\d-\d\d-\d\d|変更履歴|更新履歴|更新日志|变更日志|변경 (?:이력|내역)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?][)*_\"']*\s|[。！？]|\n\s*\n")
# The text between a keyword and the value: markup and at most two words, as in "since uv v1.2".
_KEYWORD_GAP_PATTERN = r"[\s`*_\[(:]+(?:(?!(?:with|use|run|install)\b)[\w.-]+[\s`*_\[\]]+){0,2}v?$"
_HISTORY_PREFIX = re.compile(
    r"(?:\b(?:since|before|prior to|until|as of|after|(?:older|earlier|newer|later) than"
    r"|(?:starting|beginning) (?:with|in|from|at)|up to and including"
    r"|(?:new|added|introduced|changed|fixed|removed|deprecated|arrived|landed|released|shipped"
    r"|appeared|stabili[sz]ed|debuted) (?:in|with)|(?:upgrad|migrat|mov)\w+ from"
    rf"|version(?:added|changed|removed)|deprecated(?=::)){_KEYWORD_GAP_PATTERN})"
    r"|(?:自|从|從|早于)[^，。]{0,12}$",
    re.IGNORECASE,
)
_HISTORY_SUFFIX = re.compile(
    r"[`*_\])]*\s*(?:(?:and|or) (?:earlier|older|before|below|lower)\b|→|->"
    r"|(?:added|introduced|changed|fixed|removed)\b"
    r"|(?:版本?)?\s*(?:より前|以前|まで|から|で(?:追加|導入)|之前|起|开始|中?(?:新增|引入)|이전|부터|까지))"
)
_TRANSITION_PREFIX = re.compile(rf"\bfrom{_KEYWORD_GAP_PATTERN}", re.IGNORECASE)
_TRANSITION_SUFFIX = re.compile(r"[`*_]*\s+(?:\w+\s+)?(?:to|onwards?|on)\b")
_PAST_TENSE = re.compile(
    r"\b(?:previously|formerly|originally|historically|no longer|renamed|dropped|graduated"
    r"|(?<!\bis )(?<!\bbe )(?<!\bare )used to be|was|(?<!\bit )were|back (?:then|in)"
    r"|(?:old|older|earlier|previous|former|last) (?:name|default|limit|releases?|versions?))\b"
    r"|以前は|かつて|旧称|でした|だった|曾经|曾經|此前|原名|不再|이전에는|예전|였습니다|었습니다",
    re.IGNORECASE,
)


def is_history_file(file: str, text: str = "") -> bool:
    """Return whether `file` is a changelog, release note, lock file, notice or dated record."""
    if _HISTORY_PATH.search(file):
        return True
    # Hugo and others put a date on every manual page, so under docs/ it doesn't indicate a post.
    has_date = re.search(r"(?m)^date\s*[:=]", get_front_matter(text))
    return bool(has_date) and not re.search(r"(?:^|/)docs?/", file)


def is_history_heading(heading: str) -> bool:
    """Return whether the section under `heading` records history."""
    return bool(_HISTORY_HEADING.search(heading))


def split_sentence(before: str, after: str) -> tuple[str, str]:
    """Trim the texts `before` and `after` a value to the sentence that contains it."""
    return _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after, maxsplit=1)[0]


def is_history_sentence(text: str, start: int, end: int) -> bool:
    """Return whether the sentence around the value `text[start:end]` describes the past."""
    before, after = split_sentence(
        text[max(0, start - MAX_SENTENCE_RADIUS) : start], text[end : end + MAX_SENTENCE_RADIUS]
    )
    return bool(
        _HISTORY_PREFIX.search(before[-80:])
        or _HISTORY_SUFFIX.match(after)
        or (_TRANSITION_SUFFIX.match(after) and _TRANSITION_PREFIX.search(before[-80:]))
        or _PAST_TENSE.search(f"{before} {after}")
    )
