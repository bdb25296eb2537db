"""Edit a page's Markdown outside its code, while tracking the source location of each line."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat

from markdown_it.token import Token

from factsite.importer.source_site import CHANGE_RULE, NOT_IMPORTED_RULE, Location, SourceSite
from factsite.markdown.parser import parse_markdown

MASK = "\x01"  # Replaces each character of code and comments in the searched text.
_FENCE_LINE_PATTERN = re.compile(r"(?:[ \t>]|[-*+:] |\d{1,9}[.)] )*+(`{3,}+(?!.*`)|~{3,}+)(.*)")
_INLINE_LITERAL = re.compile(
    r"\\[!-/:-@\[-`{-~]|(`++)(?:[^`\n]++|\n(?![ \t]*\n)|(?!\1(?!`))`++){1,500}+\1(?!`)|`++"
    r"|<!--(?s:.*?)(?:-->|\Z)|(?<=<code>)[^<]++|\$\$(?:[^$\n]|\n(?!\n))++\$\$"
)
_INDENTED_LINE = re.compile(r"\n[ \t>]*\n[> ]*(?: {4}|\t)")


@dataclass
class Span:
    """One match in a page. Indexing gives a group's unmasked text."""

    page: PageText
    match: re.Match[str]
    location: Location

    def __getitem__(self, group: int | str) -> str:
        return self.page.text[slice(*self.match.span(group))]

    def report_change(self, message: str) -> None:
        """Report the match as a conversion that the user should check."""
        self.page.site.report(self.location, CHANGE_RULE, self[0], message)

    def report_loss(self, message: str) -> None:
        """Report the match as content that was not imported."""
        self.page.site.report(self.location, NOT_IMPORTED_RULE, self[0], message)

    def comment_out(self, message: str) -> str:
        """Report the match as lost, and return it as a comment, which is not published."""
        self.report_loss(f"{message} It is kept as a comment.")
        self.page.is_incomplete = True
        indent = self[0][: len(self[0]) - len(self[0].lstrip(" \t"))]
        text = " ".join(self[0].replace("--", "- -").split())
        return f"{indent}<!-- Not imported: {text} -->"


class PageText:
    """A page's body. `locations` has one entry for each line of `text`."""

    def __init__(self, site: SourceSite, lines: Iterable[tuple[str, Location]]) -> None:
        self.site = site
        self.is_incomplete = False  # Generated content is missing, so anchors may be too.
        self.masks_indented_code = False  # Set once other generators' blocks are converted.
        self.set_lines(lines)

    def set_lines(self, lines: Iterable[tuple[str, Location]]) -> None:
        """Replace the text. An item of `lines` may contain newlines."""
        pairs = [(line, location) for text, location in lines for line in text.split("\n")]
        self.text = "\n".join(line for line, _ in pairs)
        self.locations = [location for _, location in pairs] or [Location(self.site.config_file)]
        self._masked_text: str | None = None

    def get_lines(self) -> list[tuple[str, Location]]:
        """Return each line with its source location."""
        return list(zip(self.text.split("\n"), self.locations, strict=True))

    def enable_indented_code_mask(self) -> None:
        """Also protect indented code, which the parser can identify only in converted blocks."""
        self.masks_indented_code, self._masked_text = True, None

    def parse_tokens(self) -> list[Token]:
        """Parse the current text with the generator's parser, ignoring lint errors."""
        return parse_markdown(self.text, {"directives": (), "errors": []})

    def get_masked_text(self) -> str:
        """Return the text with code, comments and escapes replaced by `MASK`, at equal offsets."""
        if self._masked_text is None:
            lines = self.text.split("\n")
            code_indexes = set(iterate_fenced_lines(lines))
            if self.masks_indented_code and _INDENTED_LINE.search(self.text):
                for token in self.parse_tokens():
                    if token.type == "code_block" and token.map:
                        code_indexes.update(range(*token.map))
            for index in code_indexes:
                lines[index] = _mask_text(lines[index])
            self._masked_text = _INLINE_LITERAL.sub(
                lambda match: _mask_text(match[0]), "\n".join(lines)
            )
        return self._masked_text

    def replace_matches(
        self, pattern: re.Pattern[str], convert: Callable[[Span], str], *, in_code: bool = False
    ) -> None:
        """Replace each match of `pattern` outside code, or anywhere if `in_code`."""
        if not pattern.search(self.text):  # Masking is the slow step.
            return
        searched_text = self.text if in_code else self.get_masked_text()
        chunks, locations, offset, line_index = [], self.locations[:1], 0, 0
        for match in pattern.finditer(searched_text):
            preceding_text = self.text[offset : match.start()]
            start_index = line_index + preceding_text.count("\n")
            replacement = convert(Span(self, match, self.locations[start_index]))
            end_index = start_index + match[0].count("\n")
            locations += self.locations[line_index + 1 : start_index + 1]
            if replacement.count("\n") == end_index - start_index:
                locations += self.locations[start_index + 1 : end_index + 1]
            else:
                locations += repeat(self.locations[start_index], replacement.count("\n"))
            chunks += [preceding_text, replacement]
            offset, line_index = match.end(), end_index
        text = "".join([*chunks, self.text[offset:]])
        if text != self.text:
            self.text, self._masked_text = text, None
            self.locations = locations + self.locations[line_index + 1 :]


def iterate_fenced_lines(lines: list[str]) -> Iterator[int]:
    """Yield the indexes of the lines of fenced code at any indent, including the delimiters."""
    delimiter, max_indent = "", 0
    for index, line in enumerate(lines):
        fence = _FENCE_LINE_PATTERN.match(line)
        if delimiter or fence:
            yield index
        if fence and not delimiter:
            delimiter, max_indent = fence[1], fence.start(1) + 3
        elif fence and fence[1].startswith(delimiter) and not fence[2].strip():
            delimiter = "" if fence.start(1) <= max_indent else delimiter


def _mask_text(text: str) -> str:
    return "\n".join(MASK * len(line) for line in text.split("\n"))
