"""Block-level checks: fences, conflict markers, tables, and duplicate or unused labels."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from markdown_it.token import Token

from factsite.markdown.fence_info import MAX_INFO_LENGTH
from factsite.markdown.html_tokens import mask_code_elements
from factsite.markdown.lint.html import LintError

_CONFLICT_MARKER = re.compile(r"[ \t]*(<{7}|>{7})(?: (?!>)|$)")
_CELL_SEPARATOR = re.compile(r"(?<!\\)\|")
_BACKTICK_FENCE_PATTERN = re.compile(r"(?m)^[ \t]*+```+[^`\n]*$")
_FENCE_DIRECTIVE = re.compile(r"\s*\{\s*(?:=|[A-Za-z][\w:-]*+(?!=))")
_FENCE_WITH_INFO = re.compile(r"(?m)^ {0,3}(`{3,}+|~{3,}+) *+[^\s`~][^`\n]*$")


def find_conflict_markers(source: str, tokens: list[Token]) -> Iterator[LintError]:
    """Report each merge conflict once. Markers in code blocks may be examples, and are allowed."""
    if "<<<<<<<" not in source and ">>>>>>>" not in source:
        return
    code_ranges = (
        token.map for token in tokens if token.type in ("fence", "code_block") and token.map
    )
    code_lines = {line for start, end in code_ranges for line in range(start, end)}
    previous_marker = ""
    for index, line in enumerate(source.split("\n")):
        if index not in code_lines and (match := _CONFLICT_MARKER.match(line)):
            if match[1][0] == "<" or previous_marker != "<":
                yield (
                    index + 1,
                    "Merge conflict marker. Resolve the conflict and remove the markers.",
                )
            previous_marker = match[1][0]


def find_unclosed_fences(tokens: list[Token]) -> Iterator[LintError]:
    """Report the first fence that is unclosed or inside an HTML block. Later fences mispair."""
    for token in tokens:
        if token.type == "html_block" and token.map and "```" in token.content:
            markup = mask_code_elements(token.content)
            if hidden_fence := _BACKTICK_FENCE_PATTERN.search(markup):
                line = token.map[0] + 1 + token.content.count("\n", 0, hidden_fence.start())
                yield line, "The HTML above hides this fence. Put a blank line between them."
                return
        if token.type != "fence" or not token.map:
            continue
        (start, end), code, delimiter = token.map, token.content, token.markup
        hint = f"End it with {delimiter}, and indent all its lines alike."
        nested_openings = (
            match for match in _FENCE_WITH_INFO.finditer(code) if match[1].startswith(delimiter)
        )
        if delimiter in code and (opening := next(nested_openings, None)):
            line = start + 2 + code.count("\n", 0, opening.start())
            message = f"This fence is still open where line {line} starts another. {hint}"
            yield start + 1, f"{message} To nest fences, lengthen the outer delimiter."
            return
        if end - start - 2 < code.count("\n") + (code[-1:] not in "\n"):
            yield start + 1, f"This fence is never closed. {hint}"
            return


def find_unsupported_fences(tokens: list[Token]) -> Iterator[LintError]:
    """Report MyST and R Markdown fences such as `{note}`, and overlong info strings."""
    for token in tokens:
        if token.type != "fence" or not token.map:
            continue
        if len(token.info) > MAX_INFO_LENGTH:
            yield (
                token.map[0] + 1,
                f"This fence's info string exceeds {MAX_INFO_LENGTH:,} characters.",
            )
        elif _FENCE_DIRECTIVE.match(token.info):
            message = f"`{token.info.strip()[:80]}` is another generator's directive."
            yield token.map[0] + 1, f"{message} Start a fence with its language, or with nothing."


def find_empty_containers(tokens: list[Token]) -> Iterator[LintError]:
    """Report alerts that have no title or content, and tabs that have no content."""
    for index, token in enumerate(tokens):
        if token.type == "alert_open" and token.map and tokens[index + 1].type == "alert_close":
            hint = "`>`" if token.markup == ">" else "four spaces"
            yield token.map[0] + 1, f"This alert is empty. Start each of its lines with {hint}."
        elif token.type == "tab_open" and token.map and tokens[index + 4].type == "tab_close":
            yield token.map[0] + 1, "This tab is empty. Start each of its lines with four spaces."


def find_overfull_rows(source: str, tokens: list[Token]) -> Iterator[LintError]:
    """Report table rows whose excess cells the parser dropped, as after a `|` in a code span."""
    lines = source.split("\n") if "|" in source else []
    column_count = 0
    for token in tokens if lines else ():
        if token.type == "tr_open" and token.map:
            row = lines[token.map[0]].lstrip("> \t").removeprefix("|")
            if column_count and any(map(str.strip, _CELL_SEPARATOR.split(row)[column_count:])):
                message = "This row has more cells than the header. Escape a literal `|` as `\\|`."
                yield token.map[0] + 1, message
        elif token.type == "th_open":
            column_count += 1
        elif token.type == "table_close":
            column_count = 0


def find_duplicate_labels(env: Mapping[str, Any]) -> Iterator[LintError]:
    """Report link labels that are defined again with a different URL."""
    for duplicate in env.get("duplicate_refs", ()):
        original = env["references"][duplicate["label"]]
        if duplicate["href"] != original["href"]:
            message = (
                f"Line {original['map'][0] + 1} defines this label with another URL. Rename one."
            )
            yield duplicate["map"][0] + 1, message


def find_unused_footnotes(tokens: list[Token], env: Mapping[str, Any]) -> Iterator[LintError]:
    """Report footnote definitions that have no reference."""
    for token in tokens if "footnotes" in env else ():
        if token.type == "footnote_reference_open" and token.map:
            label = token.meta["label"]
            if env["footnotes"]["refs"][f":{label}"] < 0:
                message = f"Footnote `[^{label}]` is not cited in this file and would be dropped."
                yield token.map[0] + 1, f"{message} Cite it or remove it."
