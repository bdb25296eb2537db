"""Print the results of `check`: for a terminal, as JSON, as SARIF or as GitHub annotations."""

import json
from pathlib import Path, PurePosixPath
lazy from unicodedata import combining, east_asian_width
lazy from urllib.parse import quote

from factsite.cli.diagnostics_output import (
    convert_to_repository_paths,
    format_location_line,
    print_findings,
    serialize_findings,
)
from factsite.core.diagnostics import PROGRAM_NAME, Finding, escape_terminal_text, format_command
from factsite.tracking.document import UNUSED_EXEMPTION_RULE
from factsite.tracking.model import STALE_RULE, StaleValue

_MAX_PREFIX_LENGTH, _MAX_SUFFIX_LENGTH = 60, 30  # So that the underlined line doesn't wrap.
_COMMENT_FORMATS = {
    ".md": "<!-- {} -->",
    ".markdown": "<!-- {} -->",
    ".html": "<!-- {} -->",
    ".htm": "<!-- {} -->",
    ".mdx": "{{/* {} */}}",
    ".rst": ".. {}",
}
_RULE_DESCRIPTIONS = {
    STALE_RULE: "A document has a previous value of a tracked fact.",
    UNUSED_EXEMPTION_RULE: "A `facts: ignore` comment suppresses no finding.",
}


def print_check_results(
    stale_values: list[StaleValue], findings: list[Finding], output_format: str, root: Path
) -> None:
    """Print `stale_values` and the other `findings`, with paths relative to the resolved `root`."""
    if output_format == "text":
        for stale_value in stale_values:
            print(_format_stale_value(stale_value))
        print_findings(findings)
        return
    findings = [*(stale_value.to_finding() for stale_value in stale_values), *findings]
    if output_format == "github":
        print_findings(findings, output_format, root)
    elif output_format == "json":
        entries = serialize_findings(findings)
        for entry, stale_value in zip(entries, stale_values, strict=False):
            entry |= {
                "column": stale_value.column,
                "fact": stale_value.fact.id,
                "found": stale_value.text,
                "expected": stale_value.fact.value,
                "name": stale_value.matched_name,
                "replacement": stale_value.replacement,
            }
        print(json.dumps({"findings": entries}, indent=2))
    else:
        log = _build_sarif_log(convert_to_repository_paths(findings, root), stale_values)
        print(json.dumps(log, indent=2))


def _measure_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(char) in "WF" else not combining(char) for char in text)


def _format_stale_value(stale_value: StaleValue) -> str:
    start, line = stale_value.source_line_index, stale_value.source_line
    end = start + len(stale_value.text)
    # The `|` sentinels preserve a space next to the value, which escaping would strip.
    prefix = escape_terminal_text(f"{line[:start]}|")[:-1]
    suffix = escape_terminal_text(f"|{line[end:]}")[1:]
    value = escape_terminal_text(line[start:end])
    if len(prefix) > _MAX_PREFIX_LENGTH:
        prefix = f"…{prefix[-_MAX_PREFIX_LENGTH:]}"
    if len(suffix) > _MAX_SUFFIX_LENGTH:
        suffix = f"{suffix[:_MAX_SUFFIX_LENGTH]}…"
    comment_format = _COMMENT_FORMATS.get(PurePosixPath(stale_value.file).suffix.lower(), "# {}")
    action = f"Run `{format_command('check --fix')}`" if stale_value.replacement else "Update it"
    finding = stale_value.to_finding()._replace(message=stale_value.format_cause())
    return (
        f"{format_location_line(finding, stale_value.column)}\n"
        f"    | {prefix}{value}{suffix}\n"
        f"    | {' ' * _measure_width(prefix)}{'^' * _measure_width(value)}\n"
        f"    {action}, or put `{comment_format.format('facts: ignore')}` above its block."
    )


def _build_sarif_log(findings: list[Finding], stale_values: list[StaleValue]) -> dict[str, object]:
    """Build a SARIF 2.1.0 log. `findings` starts with one finding for each of `stale_values`."""
    results = []
    for index, finding in enumerate(findings):
        start, end = 1, 2
        if index < len(stale_values):
            start = stale_values[index].column
            end = start + len(stale_values[index].text)
        region = {"startLine": finding.line, "startColumn": start}
        region |= {"endLine": finding.line, "endColumn": end}
        uri = quote(finding.file, errors="surrogateescape")
        location = {"artifactLocation": {"uri": uri}, "region": region}
        results.append(
            {
                "ruleId": finding.rule,
                "level": "warning" if finding.warning else "error",
                "message": {"text": finding.message},
                "locations": [{"physicalLocation": location}],
            }
        )
    rules = []
    for rule in sorted({*_RULE_DESCRIPTIONS, *(finding.rule for finding in findings)}):
        description = {"text": _RULE_DESCRIPTIONS.get(rule, "An input is invalid or unreadable.")}
        rules.append(
            {"id": rule}
            | dict.fromkeys(("shortDescription", "fullDescription", "help"), description)
        )
    run = {
        "tool": {"driver": {"name": PROGRAM_NAME, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}
