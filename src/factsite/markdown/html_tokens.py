"""Tokenize raw HTML as written, with line numbers.

This uses the tokenizer in `html.parser`. A tree builder such as selectolax would repair the
unbalanced tags that the linter must report, and keeps no source positions.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, override

from markdown_it.token import Token

from factsite.core.html_parser import OffsetHtmlParser

LITERAL_HTML = re.compile(r"(?is)(<!--.*?(?:-->|\Z)|<(?:pre|code)\b.*?(?:</(?:pre|code)>|\Z))")
_CODE_TAG = re.compile(r"(?i)<(/?)(?:code|kbd|samp|tt)\b")
_MARKUP_OPENER = re.compile(r"<!--|<!\[CDATA\[|</?[A-Za-z?][\w-]*")
_MAX_QUOTED_NAME_LENGTH = 40


class Tag(NamedTuple):
    """A start or end tag, or the opener of malformed markup."""

    line: int
    name: str  # Lowercase. Empty for a malformed or unterminated tag or comment.
    source_text: str  # In its original case, without attributes.
    attributes: Mapping[str, str] = frozendict()
    is_end_tag: bool = False
    is_self_closing: bool = False


class _Tokenizer(OffsetHtmlParser):
    """Collect the tags and the comment spans of `markup`, which starts on `first_line`."""

    # The content of `iframe` and of SVG's `title` is checked as markup, unlike in the base class.
    CDATA_CONTENT_ELEMENTS = ("script", "style")  # type: ignore[misc]
    RCDATA_CONTENT_ELEMENTS = ("textarea",)  # type: ignore[misc]

    def __init__(self, markup: str, first_line: int = 1) -> None:
        super().__init__(markup)
        self.tags: list[Tag] = []
        self.comment_spans: list[tuple[int, int]] = []
        self._markup, self._first_line = markup, first_line
        self.feed(markup)
        raw_text_elements = (*self.CDATA_CONTENT_ELEMENTS, *self.RCDATA_CONTENT_ELEMENTS)
        last_tag = self.tags[-1] if self.tags else Tag(first_line, "", "")
        is_open = not (last_tag.is_end_tag or last_tag.is_self_closing)
        if is_open and last_tag.name in raw_text_elements:
            return  # The unparsed remainder is that element's text.
        # Until `close`, the parser stays at the start of an unterminated construct.
        self._add_malformed_tag()
        if markup.startswith("<!--", offset := self.get_offset()):
            self.comment_spans.append((offset, len(markup)))

    @override
    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add_tag(tag, attrs)

    @override
    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add_tag(tag, attrs, is_self_closing=True)

    @override
    def handle_endtag(self, tag: str) -> None:
        self._add_tag(tag, [], is_end_tag=True)

    @override
    def handle_pi(self, data: str) -> None:
        self._add_malformed_tag()

    @override
    def handle_comment(self, data: str) -> None:
        if self._markup.startswith("<!--", start := self.get_offset()):
            end = self._markup.index(">", start + len("<!--") + len(data)) + 1
            self.comment_spans.append((start, end))

    def _get_line(self) -> int:
        return self._first_line + self.getpos()[0] - 1

    def _add_tag(
        self,
        name: str,
        attribute_pairs: list[tuple[str, str | None]],
        *,
        is_end_tag: bool = False,
        is_self_closing: bool = False,
    ) -> None:
        # A browser keeps the first of two attributes with the same name.
        attributes = {key: value or "" for key, value in reversed(attribute_pairs)}
        if not set("<\"'").isdisjoint("".join([name, *attributes])):
            self._add_malformed_tag()  # A missing `>` or quote has absorbed the following text.
            return
        start = self.get_offset() + len("</" if is_end_tag else "<")
        source_name = self._markup[start : start + min(len(name), _MAX_QUOTED_NAME_LENGTH)]
        self.tags.append(
            Tag(self._get_line(), name, f"<{source_name}>", attributes, is_end_tag, is_self_closing)
        )

    def _add_malformed_tag(self) -> None:
        if opener := _MARKUP_OPENER.match(self._markup, self.get_offset()):
            self.tags.append(Tag(self._get_line(), "", opener[0]))


def iterate_tags(markup: str, line: int) -> Iterator[Tag]:
    """Yield the tags of `markup`, which starts on `line`, up to the first malformed one."""
    for tag in _Tokenizer(markup, line).tags:
        yield tag
        if not tag.name:
            return


def remove_comments(markup: str, replacement: str = "") -> str:
    """Replace each comment with `replacement`. `<!--` in an attribute or raw text is kept."""
    if "<!--" not in markup:
        return markup
    segments, offset = [], 0
    for start, end in _Tokenizer(markup).comment_spans:
        segments.append(markup[offset:start])
        offset = end
    return replacement.join([*segments, markup[offset:]])


def classify_prose_tokens(tokens: list[Token]) -> Iterator[tuple[Token, bool]]:
    """Yield each inline token with a flag that is False inside code elements and autolinks."""
    is_literal = False
    for token in tokens:
        if token.markup == "autolink":
            is_literal = token.nesting > 0
        elif token.type == "html_inline" and (tag := _CODE_TAG.match(token.content)):
            is_literal = not tag[1]
        yield token, not is_literal


def mask_code_elements(markup: str) -> str:
    """Replace `pre` and `code` elements and comments with spaces, preserving offsets."""
    return LITERAL_HTML.sub(lambda match: " " * len(match[0]), markup)
