"""Align the blocks of a page with those of its translation.

As in patience diff, blocks with a signature that is unique on both sides are matched first. The
blocks between two such matches are aligned with certainty only if their structure is identical.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from markdown_it.token import Token

from factsite.content.blocks import extract_plain_text
from factsite.core.urls import create_slug
from factsite.markdown.parser import MAX_NESTING, parse_markdown, unwrap_lines

_MAX_FUZZY_BLOCKS = 200  # SequenceMatcher is quadratic, so longer gaps get no suggestions.
_CODE_COMMENT = re.compile(r"(?m)(?:^|\s)(?://|#|/\*|<!--).*$")


class TextBlock(NamedTuple):
    """A block of a page, with the features that alignment compares."""

    structure: tuple[str, ...]  # The tags of the enclosing blocks, then its own kind.
    signature: str  # The parts that a translation keeps: ids, code and URLs. May be empty.
    context: str  # The message's msgctxt. Empty for code, which is not translated.
    text: str


class AlignedPair(NamedTuple):
    """A source block and its translation."""

    source: TextBlock
    target: TextBlock
    is_certain: bool


def extract_text_blocks(body: str) -> list[TextBlock]:
    """Parse `body`. The title is omitted: it is aligned as front matter."""
    blocks: list[TextBlock] = []
    open_tokens: list[Token] = []
    for token in parse_markdown(body, {"directives": (), "errors": []}):
        structure = tuple(opening.type for opening in open_tokens)
        if token.nesting > 0:
            open_tokens.append(token)
        elif token.nesting < 0:
            open_tokens.pop()
        elif token.type in ("fence", "code_block"):
            code = "".join(_CODE_COMMENT.sub("", token.content).split())
            blocks.append(TextBlock((*structure, "code"), code, "", ""))
        elif token.type == "html_block" and not token.content.lstrip().startswith("<!--"):
            blocks.append(TextBlock((*structure, "html"), "", "html", token.content.strip()))
        elif token.type == "inline" and open_tokens[-1].tag != "h1":
            blocks.append(_create_inline_block(token, open_tokens[-1], structure))
    return blocks


def _create_inline_block(token: Token, opening: Token, structure: tuple[str, ...]) -> TextBlock:
    children, text = token.children or [], unwrap_lines(token.content)
    if opening.type == "heading_open":
        heading_id = str(opening.attrs.get("id") or create_slug(extract_plain_text(children)))
        return TextBlock((*structure, opening.tag), heading_id, "heading", text)
    literals = [child.content for child in children if child.type == "code_inline"]
    literals += [url for child in children if "://" in (url := str(child.attrs.get("href")))]
    return TextBlock(structure, "\n".join(sorted(literals)), "text", text)


def align_blocks(
    sources: Sequence[TextBlock], targets: Sequence[TextBlock], depth: int = 0
) -> Iterator[AlignedPair]:
    """Yield the pairs of `sources` and `targets` in order. Unmatched blocks are omitted."""
    anchors = _find_anchors(sources, targets) if depth < MAX_NESTING else []
    if not anchors:
        yield from _align_by_structure(sources, targets)
        return
    source_start = target_start = 0
    for source_index, target_index in anchors:
        source_gap = sources[source_start:source_index]
        yield from align_blocks(source_gap, targets[target_start:target_index], depth + 1)
        yield AlignedPair(sources[source_index], targets[target_index], True)
        source_start, target_start = source_index + 1, target_index + 1
    yield from align_blocks(sources[source_start:], targets[target_start:], depth + 1)


def _find_anchors(
    sources: Sequence[TextBlock], targets: Sequence[TextBlock]
) -> list[tuple[int, int]]:
    """Return the longest ordered list of index pairs whose signature is unique on both sides."""
    target_indexes = _index_unique_blocks(targets)
    pairs = [
        (index, target_indexes[key])
        for key, index in _index_unique_blocks(sources).items()
        if key in target_indexes
    ]
    tails: list[tuple[int, int]] = []  # The last pair of the best subsequence of each length.
    predecessors: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect_left(tails, pair[1], key=lambda tail: tail[1])
        predecessors[pair] = tails[length - 1] if length else None
        tails[length : length + 1] = [pair]
    anchors = tails[-1:]
    while anchors and (predecessor := predecessors[anchors[-1]]):
        anchors.append(predecessor)
    return anchors[::-1]


def _index_unique_blocks(blocks: Sequence[TextBlock]) -> dict[object, int]:
    counts = Counter(block[:2] for block in blocks)
    return {
        block[:2]: index
        for index, block in enumerate(blocks)
        if block.signature and counts[block[:2]] == 1
    }


def _align_by_structure(
    sources: Sequence[TextBlock], targets: Sequence[TextBlock]
) -> Iterator[AlignedPair]:
    source_structure, target_structure = (
        [block.structure for block in blocks] for blocks in (sources, targets)
    )
    if source_structure == target_structure:
        for source, target in zip(sources, targets, strict=True):
            yield AlignedPair(source, target, True)
    elif max(len(sources), len(targets)) <= _MAX_FUZZY_BLOCKS:
        matcher = SequenceMatcher(None, source_structure, target_structure, autojunk=False)
        for source_start, target_start, size in matcher.get_matching_blocks():
            for offset in range(size):
                source, target = sources[source_start + offset], targets[target_start + offset]
                yield AlignedPair(source, target, False)
