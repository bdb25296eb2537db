"""Split HTML into blocks at the source offsets of its block-level tags."""

from factsite.core.html_parser import OffsetHtmlParser

_HEADING_LEVELS = {"title": 0} | {f"h{level}": level for level in range(1, 7)}
_BLOCK_TAGS = frozenset(
    "article aside blockquote body caption details div dl dt figure footer head header li main "
    "meta nav ol p pre script section style summary table tr ul".split()
) | set(_HEADING_LEVELS)
type BlockFields = tuple[int, int, tuple[str, ...], str, bool]


def split_html(text: str, max_context_length: int) -> list[BlockFields]:
    """Return the fields of each `Block`. Styles and inline SVG are left out."""
    splitter = _BlockSplitter(text, max_context_length)
    splitter.feed(text)
    splitter.end_block(len(text))
    return splitter.blocks


class _BlockSplitter(OffsetHtmlParser):
    def __init__(self, text: str, max_context_length: int) -> None:
        super().__init__(text)
        self.blocks: list[BlockFields] = []
        self._text, self._max_context_length = text, max_context_length
        self._start, self._tag = 0, ""
        self._headings: dict[int, str] = {}
        self._table_header, self._has_data_cell = "", False

    def end_block(self, end: int, next_tag: str = "") -> None:
        """Close the current block at offset `end`, and start one for `next_tag`."""
        source_text = self._text[self._start : end]
        context = source_text[: self._max_context_length]
        if (level := _HEADING_LEVELS.get(self._tag)) is not None:
            parents = {key: text for key, text in self._headings.items() if key < level}
            self._headings = parents | {level: context}
        if self._tag == "tr" and not self._has_data_cell:
            self._table_header = context
        if source_text.strip() and self._tag not in ("style", "svg"):
            headings = tuple(reversed(self._headings.values()))
            self.blocks.append((self._start, end, headings, self._table_header, self._tag == "pre"))
        self._start, self._tag, self._has_data_cell = end, next_tag, False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._has_data_cell |= tag == "td"
        if tag == "svg" or (tag in _BLOCK_TAGS and self._tag not in ("tr", "svg")) or tag == "tr":
            self.end_block(self.get_offset(), tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in (self._tag, "table"):
            offset = self.get_offset()
            self.end_block(self._text.find(">", offset) + 1 or offset)
        if tag == "table":
            self._table_header = ""
