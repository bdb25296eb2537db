"""Split a document into blocks, each with the headings and table header above it.

Markdown and reStructuredText are scanned by line, not parsed: blocks need exact source offsets,
every dialect must be accepted, and a full parse would dominate the run time of `check`.
"""

import re
from itertools import accumulate
from typing import NamedTuple

lazy from factsite.tracking.html_blocks import split_html

_FRONT_MATTER = re.compile(r"\ufeff?(---|\+\+\+)[ \t]*\r?\n((?:.*\n)*?)\1[ \t]*\r?$", re.MULTILINE)
_FRONT_MATTER_TITLE_PATTERN = re.compile(r"^title\s*[:=](.*)", re.MULTILINE)
_FENCE_OPENING_PATTERN = re.compile(r"(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})")
_ATX_HEADING = re.compile(r"(#{1,6})\s|<h([1-6])\b")
_HEADING_UNDERLINE_PATTERN = re.compile(r"""([-=~^"'#*+_])\1{2,}""")
_LIST_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)]|#\.)\s|\[[^\]]+\]:\s|<(?:li|tr)\b")
_TABLE_DELIMITER = re.compile(r"(?=.*\|)(?=.*-)[-|: ]+|=+(?: +=+)+|\+[=+]+")
_RST_CODE_INTRO_PATTERN = re.compile(r"\.\. (?:code|code-block|sourcecode)::.*|(?!\.\. ).*::")
_DIRECTIVE_LEVEL = 100  # Deeper than any section title.
_MAX_HEADING_DEPTH = 12
MAX_CONTEXT_LENGTH = 500  # Caps headings and table headers, which are searched per block.


class Block(NamedTuple):
    """A paragraph, heading, list item, table row, code block or catalog entry."""

    start: int
    end: int
    headings: tuple[str, ...] = ()  # Innermost first, then the title.
    table_header: str = ""
    is_code: bool = False


def get_front_matter(text: str) -> str:
    """Return the YAML or TOML front matter of `text`, with its delimiters, or an empty string."""
    match = _FRONT_MATTER.match(text)
    return match[0] if match else ""


def split_blocks(text: str, suffix: str) -> list[Block]:
    """Return the blocks of `text` in order. `suffix` is the lowercase file extension."""
    if suffix in (".html", ".htm"):
        return [Block(*fields) for fields in split_html(text, MAX_CONTEXT_LENGTH)]
    if suffix in (".po", ".pot"):
        return [Block(*entry.span()) for entry in re.finditer(r"(?m)(?:^[^\r\n].*\n?)+", text)]
    return _LineScanner(text, is_rst=suffix == ".rst").scan()


class _LineScanner:
    def __init__(self, text: str, is_rst: bool) -> None:
        self._raw_lines = text.split("\n")
        self._offsets = [0, *accumulate(len(line) + 1 for line in self._raw_lines)]
        self._lines = [line.lstrip("\ufeff \t>").rstrip() for line in self._raw_lines]
        self._front_matter = get_front_matter(text)
        self._is_rst = is_rst
        self._heading_stack: list[tuple[int, str]] = []
        self._headings: tuple[str, ...] = ()
        self._underline_characters = [] if is_rst else ["=", "-"]
        self._blocks: list[Block] = []

    def scan(self) -> list[Block]:
        index = 0
        if self._front_matter:
            if title := _FRONT_MATTER_TITLE_PATTERN.search(self._front_matter):
                self._set_heading(0, title[1])
            index = self._add_block(0, self._front_matter.count("\n") + 1)
        while index < len(self._lines):
            index = self._scan_block(index) if self._lines[index] else index + 1
        return self._blocks

    def _get_line(self, index: int) -> str:
        return self._lines[index] if index < len(self._lines) else ""

    def _add_block(self, start: int, end: int, header: str = "", is_code: bool = False) -> int:
        """Append the block of lines `start` to `end` (exclusive), and return `end`."""
        end = min(end, len(self._lines))
        span = self._offsets[start], self._offsets[end] - 1
        self._blocks.append(Block(*span, self._headings, header[:MAX_CONTEXT_LENGTH], is_code))
        return end

    def _set_heading(self, level: int, text: str) -> None:
        """End the sections at `level` or deeper, and start one unless `text` is empty."""
        parents = [entry for entry in self._heading_stack if entry[0] < level]
        self._heading_stack = parents[:_MAX_HEADING_DEPTH] + [
            (level, text[:MAX_CONTEXT_LENGTH])
        ] * bool(text)
        self._headings = tuple(heading for _, heading in reversed(self._heading_stack))

    def _track_directive(self, index: int) -> None:
        """Treat a directive, such as `.. option:: NAME`, as the heading of its indented body."""
        line, level = self._lines[index], _DIRECTIVE_LEVEL + self._get_indent(index)
        self._set_heading(level, line if line.startswith(".. ") and "::" in line else "")

    def _scan_block(self, start: int) -> int:
        line, next_line = self._lines[start], self._get_line(start + 1)
        if not self._is_rst and (fence := _FENCE_OPENING_PATTERN.match(line)):
            end = start + 1
            while end < len(self._lines) and not (
                self._lines[end].startswith(fence[1]) and not self._lines[end].strip(fence[1][0])
            ):
                end += 1
            return self._add_block(start, end + 1, is_code=True)
        if not self._is_rst and (heading := _ATX_HEADING.match(line)):
            self._set_heading(len(heading[1]) if heading[1] else int(heading[2]), line)
            return self._add_block(start, start + 1)
        if self._is_rst:
            self._track_directive(start)
        if _HEADING_UNDERLINE_PATTERN.fullmatch(
            line
        ):  # A thematic break, or the overline of a title.
            return start + 1
        if _TABLE_DELIMITER.fullmatch(next_line):
            end = self._add_block(start, start + 2)
            while self._get_line(end):
                end = self._add_block(end, end + 1, header=line)
            return end
        if _HEADING_UNDERLINE_PATTERN.fullmatch(next_line) and (
            self._is_rst or not _FENCE_OPENING_PATTERN.match(next_line)
        ):
            if next_line[0] not in self._underline_characters:
                self._underline_characters.append(next_line[0])
            self._set_heading(self._underline_characters.index(next_line[0]) + 1, line)
            return self._add_block(start, start + 2)
        return self._scan_paragraph(start)

    def _scan_paragraph(self, start: int) -> int:
        end = start + 1
        while (line := self._get_line(end)) and not (
            _LIST_ITEM.match(line)
            or line[0] == "|"
            or (
                not self._is_rst
                and (_FENCE_OPENING_PATTERN.match(line) or _ATX_HEADING.match(line))
            )
        ):
            end += 1
        self._add_block(start, end)
        if not (self._is_rst and _RST_CODE_INTRO_PATTERN.fullmatch(self._lines[end - 1])):
            return end
        code_end, indent = end, self._get_indent(end - 1)
        while code_end < len(self._lines) and (
            not self._lines[code_end] or self._get_indent(code_end) > indent
        ):
            code_end += 1
        if code_end > end:  # The introducing paragraph and its literal block are one block.
            self._blocks.pop()
            self._add_block(start, code_end)
        return code_end

    def _get_indent(self, index: int) -> int:
        return len(self._raw_lines[index]) - len(self._raw_lines[index].lstrip())
