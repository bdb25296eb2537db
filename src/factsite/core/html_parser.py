"""An HTML tokenizer that reports positions as offsets in its source."""

from html.parser import HTMLParser
from itertools import accumulate


class OffsetHtmlParser(HTMLParser):
    """A base class for parsers that are fed the whole of `markup`."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self._line_offsets = [0, *accumulate(len(line) + 1 for line in markup.split("\n"))]

    def get_offset(self) -> int:
        """Return the offset in `markup` of the token that is being handled."""
        line, column = self.getpos()
        return self._line_offsets[line - 1] + column
