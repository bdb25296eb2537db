"""`_headers`: apply the base URL, and reject the lines that Cloudflare would drop."""

import re
from collections.abc import Iterator

from factsite.core.cloudflare_rules import prefix_header_rules
from factsite.render.context import Context

_MAX_RULE_COUNT, _MAX_LINE_LENGTH = 100, 2000  # Cloudflare's limits.
_URL_PATTERN_START = re.compile(r"/|\S+://")
_VALID_URL_PATTERN = re.compile(r"/.*|https://(?![^/]*:\d+(?:/|$))[^/]+(?:/.*)?")
_VALID_HEADER = re.compile(r"! [^\s:]+|[^\s:]+\s*:\s*\S.*")


def resolve_headers(source_text: str, context: Context) -> str:
    """Return the text to publish as `_headers`, and report errors against the context's file."""
    rules = prefix_header_rules(source_text, context.urls.prefix)
    lines = [line.strip() for line in rules.split("\n")]
    for line_number, message in _find_errors(lines):
        context.report_finding(line_number, "bad-header", lines[line_number - 1], message)
    return rules


def _find_errors(lines: list[str]) -> Iterator[tuple[int, str]]:
    numbered_lines = [
        (number, line) for number, line in enumerate(lines, 1) if line and not line.startswith("#")
    ]
    patterns: set[str] = set()
    for index, (line_number, line) in enumerate(numbered_lines):
        if len(line) > _MAX_LINE_LENGTH:
            message = f"Cloudflare drops lines over {_MAX_LINE_LENGTH:,} characters. Shorten it."
        elif _URL_PATTERN_START.match(line):
            next_lines = numbered_lines[index + 1 : index + 2]
            has_headers = any(not _URL_PATTERN_START.match(text) for _, text in next_lines)
            message = _check_pattern(line, patterns, has_headers=has_headers)
            patterns.add(line)
        elif not patterns:
            message = "Cloudflare drops a header before the first pattern. Put `/*` above it."
        elif not _VALID_HEADER.fullmatch(line):
            message = "Cloudflare drops this line. Write `Name: value` or `! Name`."
        else:
            continue
        if message:
            yield line_number, message


def _check_pattern(pattern: str, earlier_patterns: set[str], *, has_headers: bool) -> str:
    """Return the error message for a rule's first line, or an empty string."""
    if not _VALID_URL_PATTERN.fullmatch(pattern):
        return "Cloudflare accepts only a path, or an https URL without a port. Correct it."
    if pattern.count("*") > 1 or ("*" in pattern and re.search(r"(?i):splat\b", pattern)):
        return "Cloudflare accepts one `*` or `:splat` in a pattern. Use `:name` for the others."
    if pattern in earlier_patterns:
        return f"Duplicate pattern {pattern}: Cloudflare keeps only the last rule. Merge them."
    if not has_headers:
        return "Cloudflare drops a pattern without headers. Add its headers below it."
    if len(earlier_patterns) == _MAX_RULE_COUNT:
        return f"Cloudflare accepts {_MAX_RULE_COUNT} header rules. Merge some with a pattern."
    return ""
