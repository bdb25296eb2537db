"""Mark and number the lines of highlighted code."""

import re

from factsite.markdown.fence_info import FenceInfo
from factsite.render.writers.highlight import highlight_code

# VitePress and Shiki mark a line with a trailing comment such as `// [!code ++]`.
_LINE_NOTATION_PATTERN = re.compile(
    r"(?:(?://|#|--|;|/\*|<!--) *+)?"
    r"\[!code (highlight|hl|focus|warning|error|\+\+|--)(?::(\d{1,4}))?\] *+(?:\*/|-->)? *+$"
)
_TAG_BY_NOTATION = {"++": "ins", "--": "del"}
_LITERAL_LANGUAGES = ("", "text", "md", "markdown")  # Here `[!code …]` may be an example.
_HIGHLIGHT_SPAN_PATTERN = re.compile(r'(<span class="[^"]*">)([^<]*)</span>')


def render_code(code: str, language: str, info: FenceInfo | None) -> str:
    """Return `code` as highlighted HTML, with the line marks and numbers that `info` selects."""
    has_notation = "[!code " in code and language not in _LITERAL_LANGUAGES
    if not info or not (has_notation or info.marked_lines or info.first_line_number is not None):
        return highlight_code(code, language)
    lines = code.removesuffix("\n").split("\n")
    tags = [""] * len(lines)
    for tag, numbers in info.marked_lines:
        _set_tags(tags, tag, max(0, numbers.start - 1), numbers.stop - 1)
    for index, line in enumerate(lines if has_notation else ()):
        if "[!code " in line and (match := _LINE_NOTATION_PATTERN.search(line)):
            comment_end = re.search(r"\*/|-->", match[0]) if match[0][0] == "[" else None
            lines[index] = line[: match.start()].rstrip() + (
                f" {comment_end[0]}" if comment_end else ""
            )
            _set_tags(
                tags, _TAG_BY_NOTATION.get(match[1], "mark"), index, index + int(match[2] or 1)
            )
    markup = _HIGHLIGHT_SPAN_PATTERN.sub(
        _split_span, highlight_code("\n".join(lines) + "\n", language)
    )
    parts = []
    for index, (tag, line) in enumerate(zip(tags, markup.split("\n"), strict=False)):
        if info.first_line_number is not None:
            number = info.first_line_number + index
            line = f'<span class="line-number" data-line="{number}"></span>{line}'
        parts.append(f'<{tag} class="line">{line}\n</{tag}>' if tag else f"{line}\n")
    return "".join(parts)


def _set_tags(tags: list[str], tag: str, start: int, stop: int) -> None:
    tags[start:stop] = [tag] * len(tags[start:stop])


def _split_span(span: re.Match[str]) -> str:
    """Close and reopen `span` at each newline, so that every line is balanced HTML."""
    return "\n".join(text and f"{span[1]}{text}</span>" for text in span[2].split("\n"))
