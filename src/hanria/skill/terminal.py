"""Terminal output. Control characters are escaped, so document text can't inject sequences."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

_ANSI_COLORS = {
    "permit": 32,
    "valid": 32,
    "intact": 32,
    "passed": 32,
    "looser": 33,
    "escalate": 33,
    "warning": 33,
}
_ANSI_COLORS |= dict.fromkeys(("deny", "error", "invalid", "broken", "failed"), 31)
_MAX_COLUMN_WIDTH = 40


def escape_control_characters(text: str) -> str:
    """Replace each non-printable character in `text` with its Python escape sequence."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def print_lines(lines: Iterable[str], stream: TextIO | None = None) -> None:
    """Print escaped `lines`. On a TTY, color a leading status word that precedes a colon."""
    stream = stream or sys.stdout
    use_color = stream.isatty() and not os.environ.get("NO_COLOR")
    encoding = stream.encoding or "utf-8"
    for line in lines:
        text = escape_control_characters(line)
        status, colon, remainder = text.partition(":")
        if use_color and status in _ANSI_COLORS:
            text = f"\x1b[1;{_ANSI_COLORS[status]}m{status}\x1b[0m{colon}{remainder}"
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def format_columns(rows: Iterable[list[str]]) -> list[str]:
    """Format `rows` as left-aligned columns, padding cells to at most 40 characters."""
    table = list(rows)
    widths = [min(_MAX_COLUMN_WIDTH, max(map(len, cells))) for cells in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
