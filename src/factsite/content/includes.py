"""Read included files, within the per-page limits on count and size."""

import posixpath
import re
import textwrap
from collections.abc import Callable

from markdown_it.token import Token

from factsite.content.blocks import DirectiveError
from factsite.core.diagnostics import Finding, SourceError

MAX_INCLUDES = 500
MAX_INCLUDED_CHARACTERS = 8 * 2**20
LANGUAGE_BY_EXTENSION = {
    "py": "python",
    "ts": "typescript",
    "rs": "rust",
    "txt": "text",
    "mod": "text",
}


def resolve_source_path(file: str, raw_path: str) -> str:
    """Resolve `raw_path` against the directory of `file`, or the project root if it is absolute."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), raw_path)).lstrip("/")


class IncludeReader:
    """Read the includes of one page, counting them against the limits."""

    def __init__(self, page_file: str, read_text: Callable[[str], str]) -> None:
        self._page_file, self._read_text = page_file, read_text
        self._file_count = self._character_count = 0

    def read_file(self, file: str) -> str:
        """Return the text of `file`.

        Raises DirectiveError if it is unreadable, and SourceError if the page exceeds a limit.
        """
        try:
            text = self._read_text(file)
        except SourceError as error:
            raise DirectiveError(f"{file}: {error.findings[0].message}") from None
        self._file_count += 1
        self._character_count += len(text)
        if self._file_count > MAX_INCLUDES or self._character_count > MAX_INCLUDED_CHARACTERS:
            message = (
                f"This page exceeds the include limits of {MAX_INCLUDES} files "
                f"and {MAX_INCLUDED_CHARACTERS >> 20} MiB. Split the page."
            )
            raise SourceError(Finding(self._page_file, 1, "bad-directive", "", message))
        return text


def create_included_fence(file: str, text: str, options: dict[str, str]) -> Token:
    """Create a fence token for `file`. The `part` option selects the lines between two markers."""
    name, extension = posixpath.basename(file), posixpath.splitext(file)[1][1:]
    code = text.rstrip("\n") + "\n"
    meta = {"source": file, "file_text": text, "options": {"file": options.get("file") or name}}
    if part := options.get("part"):
        escaped_part = re.escape(part)
        match = re.search(
            rf"\bstart: {escaped_part}\n(.*?)^[^\n]*\bend: {escaped_part}$", code, re.S | re.M
        )
        if not match:
            raise DirectiveError(f"{file} needs the comments `start: {part}` and `end: {part}`.")
        code = textwrap.dedent(match[1])
        meta |= {"options": {}, "caption": name}
    return Token(
        "fence",
        "code",
        0,
        content=code,
        info=LANGUAGE_BY_EXTENSION.get(extension, extension),
        meta=meta,
    )
