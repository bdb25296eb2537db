"""Syntax highlighting with Pygments, reduced to the CSS classes of the style sheet."""

import html
from functools import cache, lru_cache

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

_MAX_HIGHLIGHTED_LENGTH = 20_000  # In characters. Some lexers take quadratic time.
# The first matching token type prefix wins.
_CSS_CLASSES = (
    ("Token.Comment", "c"),
    ("Token.Keyword", "k"),
    ("Token.Operator.Word", "k"),
    ("Token.Literal.String", "s"),
    ("Token.Literal.Number", "m"),
    ("Token.Name.Tag", "n"),
    ("Token.Name.Function", "n"),
    ("Token.Name.Builtin", "n"),
    ("Token.Name.Variable", "n"),
)


def highlight_code(code: str, language: str) -> str:
    """Return `code` as HTML. It is only escaped if it is too long or `language` is unknown."""
    lexer = _find_lexer(language) if len(code) <= _MAX_HIGHLIGHTED_LENGTH else None
    if lexer is None:
        return html.escape(code, quote=False)
    parts, open_tag = [], ""
    for _, token_type, text in lexer.get_tokens_unprocessed(code):
        if (tag := _get_opening_tag(token_type)) != open_tag:
            parts.append(f"</span>{tag}" if open_tag else tag)
            open_tag = tag
        parts.append(_escape_text(text))
    return "".join(parts) + ("</span>" if open_tag else "")


@lru_cache(maxsize=4096)
def _escape_text(text: str) -> str:
    return html.escape(text, quote=False)


@cache
def _get_opening_tag(token_type: object) -> str:
    return next(
        (
            f'<span class="{name}">'
            for prefix, name in _CSS_CLASSES
            if str(token_type).startswith(prefix)
        ),
        "",
    )


@lru_cache(maxsize=256)
def _find_lexer(language: str) -> Lexer | None:
    try:
        return None if language in ("", "text") else get_lexer_by_name(language)
    except ClassNotFound:
        return None
