"""Locate URLs and generated text in CSS by offset, so that a rewrite keeps every other byte."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

lazy import tinycss2

type _Span = tuple[int, int]
_NEWLINE = re.compile(r"\r\n|[\r\n\f]")
_URL_CONTEXTS = ("@import", "url(", "image-set(", "-webkit-image-set(")


def find_url_spans(css: str) -> Iterator[_Span]:
    """Yield the start and end offset of each URL in `url()`, `@import` and `image-set()`."""
    return (span for span, context in _find_values(css) if context in _URL_CONTEXTS)


def find_content_strings(css: str) -> Iterator[str]:
    """Yield the strings of `content` declarations, which a browser renders as text."""
    return (css[start:end] for (start, end), context in _find_values(css) if context == "content:")


@lru_cache(maxsize=1)  # The audit calls both public functions on the same text.
def _find_values(css: str) -> list[tuple[_Span, str]]:
    """Return the span and context of each non-empty string and unquoted URL, in source order.

    The context is the enclosing function (`url(`), at-rule (`@import`) or property (`content:`).
    """
    line_offsets = [0, *(match.end() for match in _NEWLINE.finditer(css))]
    values: list[tuple[_Span, str]] = []
    # An explicit stack, because nesting in `css` is unbounded.
    stack: list[tuple[list[Any], int, str]] = [
        (tinycss2.parse_component_value_list(css), len(css), "")
    ]
    while stack:
        siblings, end_offset, context = stack.pop()
        # tinycss2 gives start positions only, so a token ends where its next sibling starts.
        tokens = [token for token in siblings if not getattr(token, "kind", "").startswith("eof")]
        offsets = [
            line_offsets[token.source_line - 1] + token.source_column - 1 for token in tokens
        ]
        offsets.append(end_offset)
        identifier = ""
        for token, start, end in zip(tokens, offsets, offsets[1:], strict=False):
            match token.type:
                case "literal" if token.value == ";":
                    context = ""
                case _ if context == "@namespace":  # Its URL is an identifier, and is not loaded.
                    pass
                case "at-keyword":
                    context = f"@{token.lower_value}"
                case "ident":
                    identifier = token.lower_value
                case "literal" if token.value == ":":
                    context = f"{identifier}:"
                case "string" if token.value:
                    values.append(((start + 1, end - (css[end - 1] == css[start])), context))
                case "url" if token.value:
                    url = css[start:end].partition("(")[2].removesuffix(")").strip()
                    url_start = css.index(url, css.index("(", start))
                    values.append(((url_start, url_start + len(url)), "url("))
                case "function":
                    content_end = end - (css[end - 1] == ")")
                    stack.append((token.arguments, content_end, f"{token.lower_name}("))
                case "{} block" | "() block" | "[] block":
                    stack.append((token.content, end - (css[end - 1] == token.type[1]), ""))
                    context = "" if token.type == "{} block" else context
    return sorted(values)
