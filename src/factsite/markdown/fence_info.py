"""Parse a fence's info string: its language, title, marked lines and other options."""

import re
from functools import lru_cache
from typing import NamedTuple

_LANGUAGE_PATTERN = re.compile(r"(?:\{ *)?\.([\w+#-]+)|([^\s{\[=:]*+)(?!=)")
_LINE_RANGE_LIST_PATTERN = r"[\d\s,-]*\d[\d\s,-]*"
_INFO_ITEM_PATTERN = re.compile(
    r"\[(?P<title>(?:[^\[\]]|\[[^\[\]]*\])*+)\]"
    rf"|\{{(?P<ranges>(?>{_LINE_RANGE_LIST_PATTERN}))\}}"
    r"""|(?P<name>[\w-]++)(?:=(?:"(?P<a>[^"]*)"|'(?P<b>[^']*)'|(?P<c>\{[^{}]*\}|[^\s}]*)))?"""
)
_LINE_RANGE_PATTERN = re.compile(r"(\d{1,9})(?: *- *(\d{1,9}))?")
_TAG_BY_OPTION = {"hl_lines": "mark", "mark": "mark", "ins": "ins", "del": "del"}
_TITLE_OPTIONS = ("title", "filename", "tab")
_LINE_NUMBER_OPTIONS = ("linenums", "line-numbers", "showLineNumbers")
MAX_INFO_LENGTH = 1000


class MarkedLines(NamedTuple):
    """Lines of code, numbered from 1, and the HTML element that marks them."""

    tag: str  # `mark`, `ins` or `del`.
    lines: range


class FenceInfo(NamedTuple):
    """A parsed info string."""

    language: str
    title: str = ""
    marked_lines: tuple[MarkedLines, ...] = ()
    first_line_number: int | None = None  # None if the lines are not numbered.
    options: frozendict[str, str] = frozendict()  # The remaining words, for code filters.

    @property
    def has_prose_title(self) -> bool:
        """Whether the title needs review and translation, unlike a file name."""
        return " " in self.title or not self.title.isascii()


@lru_cache(maxsize=1024)
def parse_fence_info(info: str) -> FenceInfo:
    """Parse `info`, such as `py title="a.py" hl_lines="1 3"` or `js{1,3} [a.js]`."""
    info = info.strip()[:MAX_INFO_LENGTH]
    language_match = _LANGUAGE_PATTERN.match(info)
    title, first_line_number, options = "", None, {}
    marked_lines: list[MarkedLines] = []
    for item in _INFO_ITEM_PATTERN.finditer(info, language_match.end() if language_match else 0):
        name, value = item["name"], item["a"] or item["b"] or item["c"] or ""
        if item["ranges"] or name in _TAG_BY_OPTION:
            marked_lines += (
                MarkedLines(
                    _TAG_BY_OPTION.get(name, "mark"), range(int(first), int(last or first) + 1)
                )
                for first, last in _LINE_RANGE_PATTERN.findall(item["ranges"] or value)
            )
        elif not name or name in _TITLE_OPTIONS:
            title = (item["title"] or value).strip()
        elif name in _LINE_NUMBER_OPTIONS:
            number = _LINE_RANGE_PATTERN.match(value)
            first_line_number = int(number[1]) if number else 1
        else:
            options[name] = value
    language_name = language_match[1] or language_match[2] if language_match else ""
    return FenceInfo(
        language_name, title, tuple(marked_lines), first_line_number, frozendict(options)
    )
