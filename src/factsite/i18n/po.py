"""Parse gettext PO files as strictly as msgfmt does, keeping each entry's source text.

Babel and polib are not used. Both reject valid files, misread octal escapes, and accept duplicate
entries and unterminated strings. Both also rewrap entries on writing, and `translate` is documented
to preserve other tools' wrapping.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from factsite.core.diagnostics import Finding, SourceError

_PO_TOKEN_PATTERN = re.compile(
    r"""\s*(?:
        (?P<obsolete>\#~(?!\|))
      | (?P<comment>\#.*)
      | (?P<keyword>msgctxt|msgid_plural|msgid|msgstr\s*\[\s*\d+\s*\]|msgstr)(?!\w)
      | (?P<string>"[^"\\\n]*(?:\\.[^"\\\n]*)*")
      | (?P<other>\S.*)
    )""",
    re.VERBOSE,
)
_ESCAPE_SEQUENCE_PATTERN = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]+)|(.))")
_ESCAPE_BYTES = dict(zip(b'abfnrtv\\"', b'\a\b\f\n\r\t\v\\"', strict=True))
_PLURAL_KEYWORD = "msgstr[n]"
# The keywords that may follow each keyword in an entry. None marks the entry's start or end.
_NEXT_KEYWORDS: dict[str | None, tuple[str | None, ...]] = {
    None: ("msgid", "msgctxt"),
    "msgctxt": ("msgid",),
    "msgid": ("msgstr", "msgid_plural"),
    "msgid_plural": (_PLURAL_KEYWORD,),
    "msgstr": (None,),
    _PLURAL_KEYWORD: (_PLURAL_KEYWORD, None),
}


@dataclass
class CatalogEntry:
    """A PO entry. `str()` returns its comments and body as they were read."""

    comments: list[str] = field(default_factory=list)  # Complete lines, including `#`.
    strings: dict[str, str] = field(default_factory=dict)  # Unescaped, by keyword.
    body: str = ""  # Source text of the keywords and strings. Empty for trailing comments.
    line: int = 0  # The line number of the `msgid`.
    obsolete: bool = False

    @property
    def key(self) -> tuple[str, str]:
        """The msgctxt and msgid."""
        return self.strings.get("msgctxt", ""), self.strings.get("msgid", "")

    @property
    def translation(self) -> str:
        """The msgstr without surrounding whitespace."""
        return self.strings.get("msgstr", "").strip()

    @property
    def fuzzy(self) -> bool:
        """Whether the entry has the `fuzzy` flag."""
        return any(comment.startswith("#,") and "fuzzy" in comment for comment in self.comments)

    def __str__(self) -> str:
        return "\n".join(filter(None, [*self.comments, self.body]))


class _PoSyntaxError(Exception):
    """A syntax error at the parser's current line."""


def parse_po(text: str, file: str) -> list[CatalogEntry]:
    """Return all entries in order, including the header and obsolete ones, or raise SourceError."""
    parser = _PoParser(text)
    try:
        return list(parser.iterate_entries())
    except _PoSyntaxError as error:
        message = f"This catalog is malformed: {error}. Correct it."
        source_line = text.split("\n")[parser.line - 1]
        raise SourceError(Finding(file, parser.line, "bad-catalog", source_line, message)) from None


class _PoParser:
    def __init__(self, text: str) -> None:
        self.line = 1  # The line number of the current token.
        self._text = text

    def iterate_entries(self) -> Iterator[CatalogEntry]:
        """Yield the entries, rejecting duplicate keys."""
        first_lines: dict[tuple[str, str], int] = {}
        for entry in self._parse_entries():
            is_active = entry.body and not entry.obsolete
            if is_active and first_lines.setdefault(entry.key, entry.line) != entry.line:
                self.line = entry.line
                raise _PoSyntaxError(
                    f"this duplicates the message on line {first_lines[entry.key]}"
                )
            yield entry

    def _parse_entries(self) -> Iterator[CatalogEntry]:
        entry, start = CatalogEntry(), 0
        keyword: str | None = None
        for kind, token, span, obsolete in self._iterate_tokens():
            if kind == "string" and keyword:
                entry.strings[keyword] = entry.strings.get(keyword, "") + _unescape_string(
                    token[1:-1]
                )
                entry.body = self._text[start : span[1]]
                continue
            if kind in ("string", "other"):
                raise _PoSyntaxError('expected a keyword such as `msgid`, then a "quoted string"')
            if keyword and keyword not in entry.strings:
                raise _PoSyntaxError(f'`{keyword}` has no "quoted string"')
            name = None if kind == "comment" else _PLURAL_KEYWORD if "[" in token else token
            if (
                keyword
                and None in _NEXT_KEYWORDS[keyword]
                and name in (None, *_NEXT_KEYWORDS[None])
            ):
                yield entry
                entry, keyword = CatalogEntry(), None
            if name is None and keyword is None:
                entry.comments += filter(None, [token])
            elif name not in _NEXT_KEYWORDS[keyword]:
                raise _PoSyntaxError(f"expected `{_NEXT_KEYWORDS[keyword][0] or 'msgid'}`")
            else:
                if keyword is None:
                    start, entry.obsolete = span[0], obsolete
                if name == "msgid":
                    entry.line = self.line
                keyword = name
        if entry.comments:
            yield entry

    def _iterate_tokens(self) -> Iterator[tuple[str, str, tuple[int, int], bool]]:
        """Yield each token's kind, text and span, and whether `#~` precedes it on its line.

        A final empty comment terminates the last entry.
        """
        previous_offset, obsolete_line, obsolete_offset = 0, 0, 0
        for match in _PO_TOKEN_PATTERN.finditer(self._text.rstrip()):
            kind = match.lastgroup or ""
            start, end = match.span(kind)
            self.line += self._text.count("\n", previous_offset, start)
            previous_offset = start
            if kind == "obsolete":
                obsolete_line, obsolete_offset = self.line, start
            else:
                obsolete = obsolete_line == self.line
                yield (
                    kind,
                    match[kind].rstrip(),
                    (obsolete_offset if obsolete else start, end),
                    obsolete,
                )
        yield "comment", "", (0, 0), False


def _unescape_string(text: str) -> str:
    def decode_escape(match: re.Match[bytes]) -> bytes:
        octal, hexadecimal, letter = match.groups()
        if letter and letter[0] not in _ESCAPE_BYTES:
            raise _PoSyntaxError("unknown escape sequence; write `\\\\` for a backslash")
        code = (
            _ESCAPE_BYTES[letter[0]] if letter else int(octal, 8) if octal else int(hexadecimal, 16)
        )
        return bytes([code & 0xFF])

    try:
        return (
            _ESCAPE_SEQUENCE_PATTERN.sub(decode_escape, text.encode()).decode()
            if "\\" in text
            else text
        )
    except UnicodeDecodeError:
        raise _PoSyntaxError("the escape sequences are not valid UTF-8") from None
