"""A document under check: its blocks, its history sections and its exemption comments."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import accumulate
from pathlib import PurePosixPath
from typing import NamedTuple

from factsite.core.diagnostics import Finding
from factsite.tracking import history_rules
from factsite.tracking.blocks import Block, split_blocks

UNUSED_EXEMPTION_RULE = "unused-exemption"
MAX_INTRODUCTION_LENGTH = 400  # The maximum number of characters that `get_introduction` returns.
_EXEMPTION_COMMENT_PATTERN = re.compile(
    r"(?P<opener><!--|\{?/\*|\{#|(?<!\S)(?:#\.?|//|\.\.))[ \t]*facts:[ \t]*ignore(?P<file>-file)?"
    r"(?![\w-])(?:.{0,200}?(?:-->|\*/\}?|#\})|.*)"
)


class _Exemption(NamedTuple):
    offset: int  # The start of the comment.
    start: int  # `start` and `end` delimit the exempted text.
    end: int
    is_whole_file: bool = False


class Document:
    """The text of `file`, a POSIX path from the project root. Parsed only on demand."""

    def __init__(self, file: str, text: str) -> None:
        self.file, self.text = file, text
        self._used_exemptions: set[_Exemption] = set()

    @cached_property
    def suffix(self) -> str:
        """The lowercase file extension, with its dot."""
        return PurePosixPath(self.file).suffix.lower()

    @cached_property
    def is_history_file(self) -> bool:
        """Whether the whole document records history."""
        return history_rules.is_history_file(self.file, self.text)

    @cached_property
    def _blocks(self) -> list[Block]:
        return split_blocks(self.text, self.suffix)

    @cached_property
    def _line_offsets(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def find_block(self, offset: int) -> Block | None:
        """Return the block that contains `offset`."""
        index = bisect_right(self._blocks, offset, key=lambda block: block.start) - 1
        return self._blocks[index] if index >= 0 and offset < self._blocks[index].end else None

    def get_introduction(self, offset: int) -> str:
        """Return the text before `offset` in its block, and for code in the preceding block too."""
        index = bisect_right(self._blocks, offset, key=lambda block: block.start) - 1
        index -= index > 0 and self._blocks[index].is_code
        start = max(self._blocks[index].start, offset - MAX_INTRODUCTION_LENGTH)
        return self.text[start:offset]

    def locate_line(self, offset: int) -> tuple[int, int, int]:
        """Return the 1-based number, start offset and end offset of the line at `offset`."""
        line = bisect_right(self._line_offsets, offset)
        return line, self._line_offsets[line - 1], self._line_offsets[line] - 1

    def get_excerpt(self, start: int, end: int) -> tuple[str, str]:
        """Return the text before `start` and after `end` in their block (in code, their line)."""
        block = self.find_block(start)
        if block and not block.is_code:
            min_offset, max_offset = block.start, block.end
        else:
            min_offset, max_offset = self.locate_line(start)[1:]
        radius = history_rules.MAX_SENTENCE_RADIUS
        before = self.text[max(min_offset, start - radius) : start]
        return before, self.text[end : min(max_offset, end + radius)]

    def is_history(self, start: int, end: int) -> bool:
        """Return whether the value at this span is in a file, section or sentence of history."""
        if self.is_history_file:
            return True
        block = self.find_block(start)
        if block and any(map(history_rules.is_history_heading, block.headings)):
            return True
        before, after = self.get_excerpt(start, end)
        if self.suffix in (".po", ".pot") and before.rpartition("\n")[2].startswith("#"):
            return True  # An obsolete entry, a previous msgid or a comment.
        return history_rules.is_history_sentence(
            before + self.text[start:end] + after, len(before), len(before) + end - start
        )

    def is_exempt(self, offset: int) -> bool:
        """Return whether a comment exempts `offset`, and mark that comment as used."""
        exemptions = self._exemptions_by_line.get(self.locate_line(offset)[0], [])
        exemption = next(
            (entry for entry in exemptions if entry.start <= offset < entry.end),
            self._file_exemption,
        )
        if exemption:
            self._used_exemptions.add(exemption)
        return exemption is not None

    def find_unused_exemptions(self) -> list[Finding]:
        """Return a warning for each comment that no `is_exempt` call has used."""
        findings = []
        for exemption in self._exemptions:
            if exemption not in self._used_exemptions:
                line, start, end = self.locate_line(exemption.offset)
                message = "This `facts: ignore` comment suppresses no finding. Delete it."
                text = self.text[start : min(end, start + 500)].strip()
                findings.append(
                    Finding(self.file, line, UNUSED_EXEMPTION_RULE, text, message, warning=True)
                )
        return findings

    @cached_property
    def _exemptions(self) -> list[_Exemption]:
        if "facts:" not in self.text:
            return []
        exemptions = map(self._parse_exemption, _EXEMPTION_COMMENT_PATTERN.finditer(self.text))
        return [exemption for exemption in exemptions if exemption]

    @cached_property
    def _file_exemption(self) -> _Exemption | None:
        return next((entry for entry in self._exemptions if entry.is_whole_file), None)

    @cached_property
    def _exemptions_by_line(self) -> dict[int, list[_Exemption]]:
        index: dict[int, list[_Exemption]] = {}
        for exemption in self._exemptions:
            first_line, last_line = (self.locate_line(offset)[0] for offset in exemption[1:3])
            for line in range(first_line, last_line + 1):
                entries = index.setdefault(line, [])
                if any(
                    entry.start <= exemption.start <= exemption.end <= entry.end
                    for entry in entries
                ):
                    break  # An earlier comment covers all of this one's span.
                entries.append(exemption)
        return index

    def _parse_exemption(self, comment: re.Match[str]) -> _Exemption | None:
        """Return the span that `comment` exempts, or None if it is a quoted example."""
        offset, block = comment.start(), self.find_block(comment.start())
        _, line_start, line_end = self.locate_line(offset)
        before, after = self.get_excerpt(*comment.span())
        before, after = before.rpartition("\n")[2], after.partition("\n")[0]
        is_code = bool(block and block.is_code)
        if is_code and (comment["file"] or comment["opener"] not in ("#", "//", "/*")):
            return None
        if not is_code and before.count("`") % 2:
            return None
        if comment["file"]:
            return _Exemption(offset, offset, offset, is_whole_file=True)
        if before.strip("\ufeff \t>") or after.strip():
            return _Exemption(offset, line_start, line_end)
        line_prefix = self.text[max(line_start, offset - 80) : offset]
        if line_prefix.strip("\ufeff \t>"):  # After a closing HTML tag, which ends its block.
            return _Exemption(offset, line_start, line_end)
        if is_code:
            return _Exemption(offset, *self.locate_line(min(line_end + 1, len(self.text)))[1:])
        if block and self.text[line_end : min(block.end, line_end + 200)].strip():
            return _Exemption(offset, line_end, block.end)
        index = bisect_left(self._blocks, line_end, key=lambda block: block.start)
        start, end = self._blocks[index][:2] if index < len(self._blocks) else (offset, offset)
        return _Exemption(offset, start, min(end, len(self.text)))
