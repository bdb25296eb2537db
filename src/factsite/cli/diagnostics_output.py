"""Print findings as text, JSON or GitHub annotations."""

import json
import os
import re
import sys
from pathlib import Path

from factsite.core.diagnostics import REVIEW_RULES, Finding, escape_terminal_text, sort_by_severity

OUTPUT_FORMATS = ("text", "json", "github")
_MAX_EXCERPT_LENGTH = 160


def format_count(number: int, noun: str) -> str:
    """Return `number` and `noun`, pluralized with "s" unless `number` is 1."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def print_findings(findings: list[Finding], style: str = "text", root: Path = Path()) -> None:
    """Print `findings`, whose relative paths start at the site's `root`."""
    sorted_findings = sorted(findings, key=_get_sort_key)
    if style == "json":
        print(json.dumps({"findings": serialize_findings(sorted_findings)}, indent=2))
        return
    if style == "github":  # GitHub shows only a step's first 10 errors and first 10 warnings.
        sorted_findings = sort_by_severity(
            convert_to_repository_paths(sorted_findings, root.resolve())
        )
    for finding in sorted_findings:
        print(
            _format_github_annotation(finding)
            if style == "github"
            else _format_with_excerpt(finding)
        )
    sys.stdout.flush()


def convert_to_repository_paths(findings: list[Finding], root: Path) -> list[Finding]:
    """Make paths relative to the git work tree that contains `root`, as annotations require."""
    repository = next((path for path in (root, *root.parents) if (path / ".git").exists()), root)

    def convert_path(file: str) -> str:
        path = Path(os.path.normpath(root / file))
        if "://" in file or not path.is_relative_to(repository):
            return file
        return path.relative_to(repository).as_posix()

    return [finding._replace(file=convert_path(finding.file)) for finding in findings]


def _get_sort_key(finding: Finding) -> tuple[object, ...]:
    """Sort warnings before errors. In each, review findings come first, in their input order."""
    if finding.rule in REVIEW_RULES:
        return not finding.warning, False
    return not finding.warning, True, finding.file, finding.line, finding.rule


def serialize_findings(findings: list[Finding]) -> list[dict[str, object]]:
    """Return `findings` as the objects of `--format json`."""
    keys = ("file", "line", "rule", "text", "message")
    return [{key: getattr(finding, key) for key in keys} for finding in findings]


def format_totals(findings: list[Finding]) -> str:
    """Return the error and warning counts of `findings`, such as "1 problem, 2 warnings"."""
    warning_count = sum(finding.warning for finding in findings)
    return (
        f"{format_count(len(findings) - warning_count, 'problem')}, "
        f"{format_count(warning_count, 'warning')}"
    )


def _get_severity(finding: Finding) -> str:
    return "warning" if finding.warning else "error"


def format_location_line(finding: Finding, column: int | None = None) -> str:
    """Format the location, level, rule and message of `finding` as one line."""
    level = f"{_get_severity(finding)} [{finding.rule}]"
    if sys.stdout.isatty():
        level = f"\x1b[1;{33 if finding.warning else 31}m{level}\x1b[0m"
    location = f"{escape_terminal_text(finding.file)}:{finding.line}"
    location += f":{column}" if column else ""
    return f"{location}: {level} {escape_terminal_text(finding.message)}"


def _format_with_excerpt(finding: Finding) -> str:
    text = escape_terminal_text(finding.text)
    excerpt = (
        f"\n    | {text[:_MAX_EXCERPT_LENGTH]}{'…' * (len(text) > _MAX_EXCERPT_LENGTH)}"
        if text
        else ""
    )
    return format_location_line(finding) + excerpt


def _format_github_annotation(finding: Finding) -> str:
    def percent_encode(text: str, characters: str) -> str:
        return re.sub(
            f"[{characters}]", lambda match: f"%{ord(match[0]):02X}", escape_terminal_text(text)
        )

    properties = (
        f"file={percent_encode(finding.file, '%:,')},line={finding.line},title={finding.rule}"
    )
    message = "%0A".join(
        percent_encode(text, "%") for text in (finding.message, finding.text) if text
    )
    return f"::{_get_severity(finding)} {properties}::{message}"
