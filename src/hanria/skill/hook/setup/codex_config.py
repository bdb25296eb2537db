"""Disables Codex's TTY sessions, whose input (`write_stdin`) never reaches a hook.

One marked line is added to `config.toml` as text, since the standard library has no TOML writer.
"""

from __future__ import annotations

import os
import re

from ...errors import DocumentError
from ...filesystem import lock_for_update, write_file

FEATURE = "unified_exec_tty"
_SETTING = f"{FEATURE} = false # hanria hook"
_MARKED_LINE_PATTERN = rf"(?m)(?:^|(?<=\ufeff))(?:features\.)?{_SETTING}\r?\n"
# One pattern for both, so that a `#` in a string or a quote in a comment starts no new token.
_STRING_OR_COMMENT_PATTERN = (
    r'(?s)"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n])*"' r"|'{3}.*?'{3}|'[^'\n]*'|#[^\n]*"
)


def get_config_path(settings_path: str) -> str:
    """Return the path of the `config.toml` that Codex loads with `settings_path`."""
    return os.path.join(os.path.dirname(settings_path), "config.toml")


def disable_tty(path: str) -> bool:
    """Set FEATURE to false in the file `path`. Return False if the user has set it to true."""
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    with lock_for_update(path):
        text = _read_text(path)
        masked_text = re.sub(_STRING_OR_COMMENT_PATTERN, _mask_token, text).replace("\ufeff", " ")
        if setting := re.search(rf"\b{FEATURE}\s*=\s*(\w+)", masked_text):
            return setting[1] == "false"
        if re.search(r"(?m)^[ \t]*features[ \t]*=", masked_text):
            raise DocumentError(
                f"{path} was not modified: `features` is an inline table. "
                f"Add `{FEATURE} = false` to it, and install again"
            )
        newline = "\r\n" if "\r\n" in text else "\n"
        if header := re.search(r"(?m)^[ \t]*\[[ \t]*features[ \t]*\].*\n?", masked_text):
            offset = header.end()
            line = _SETTING if header[0].endswith("\n") else newline + _SETTING
        else:
            offset, line = int(text.startswith("\ufeff")), f"features.{_SETTING}"
        _write_text(path, text[:offset] + line + newline + text[offset:])
    return True


def restore_tty(path: str) -> None:
    """Remove the line that `disable_tty` added, and the file if it has no other content."""
    if not os.path.exists(path):
        return
    with lock_for_update(path):
        text, match_count = re.subn(_MARKED_LINE_PATTERN, "", _read_text(path))
        if match_count and (text or os.path.islink(path)):
            _write_text(path, text)
        elif match_count:
            os.remove(path)


def _mask_token(match: re.Match[str]) -> str:
    """Blank a string or comment, preserving offsets. A quoted `features` or FEATURE key is kept."""
    name = match[0][1:-1]
    is_key = name in ("features", FEATURE) and not match[0].startswith("#")
    return f" {name} " if is_key else " " * len(match[0])


def _read_text(path: str) -> str:
    if not os.path.exists(path):
        return ""
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        return file.read()


def _write_text(path: str, text: str) -> None:
    write_file(path, text.encode(errors="surrogateescape"))
