"""Findings, the exception that carries them, and helpers for formatting their messages."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
lazy from difflib import get_close_matches

REVIEW_RULES = ("unreviewed", "suspect")
PROGRAM_NAME = "hanria-site"
# C0 and C1 controls, bidirectional controls, which reorder the displayed text, and surrogates.
_CONTROL_CHARACTER = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_program, _root = PROGRAM_NAME, Path()


class Finding(NamedTuple):
    """An error or warning at a source location."""

    file: str
    line: int
    rule: str
    text: str  # The offending passage.
    message: str  # The cause, then a hint for fixing it.
    warning: bool = False
    matched_text: str = ""  # Used to trace a finding in a built file to its source.


class SourceError(Exception):
    """Raised when invalid sources stop a step. `findings` lists the errors."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = list(findings)

    def __str__(self) -> str:
        return "\n".join(
            f"{finding.file}:{finding.line}: {finding.message}" for finding in self.findings
        )


def sort_by_severity(findings: Iterable[Finding]) -> list[Finding]:
    """Order for a display that truncates: source errors, review findings, then warnings."""
    return sorted(findings, key=lambda finding: (finding.warning, finding.rule in REVIEW_RULES))


def format_suggestion(name: str, candidates: Iterable[str]) -> str:
    """Return " Did you mean …?" with the candidate closest to `name`, or an empty string."""

    close_matches = get_close_matches(name, list(candidates), n=1, cutoff=0.7)
    return f" Did you mean `{close_matches[0]}`?" if close_matches else ""


def escape_terminal_text(text: str) -> str:
    """Collapse whitespace and escape control characters, which a terminal or CI would execute."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], " ".join(text.split()))


def set_invocation(program: str, root: Path) -> None:
    """Set the shell-quoted `program` and the `--root` value that `format_command` uses."""
    global _program, _root
    _program, _root = program, root


def format_command(arguments: str) -> str:
    """Return a command line for a hint, with the program and `--root` of this invocation."""
    needs_root = _root != Path() and "--root" not in arguments
    root_option = f" --root {shlex.quote(str(_root))}" if needs_root else ""
    return f"{_program} {arguments}{root_option}"
