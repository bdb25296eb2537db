"""Convert TeX formulas to MathML, which needs no script, font or style sheet."""

import html
import re
from functools import lru_cache
lazy from xml.etree.ElementTree import Element, tostring

from markdown_it.token import Token
lazy from latex2mathml.converter import convert_to_element

from factsite.markdown.math import MAX_FORMULA_LENGTH
from factsite.render.context import Context

_ENVIRONMENT_COMMAND_PATTERN = re.compile(r"\\(begin|end) *\{([^{}]*)\}")
_SUPPORTED_ENVIRONMENT = re.compile(r"(?:[pbBvV]|small)?matrix\*?|array|cases|split|align\*?")
# latex2mathml ignores these environments, so each maps to a supported equivalent.
_ENVIRONMENT_ALIASES = dict.fromkeys(("aligned", "alignat", "eqnarray"), "split") | dict.fromkeys(
    ("gather", "gathered", "equation", "multline"), "matrix"
)
_BACKSLASH_ESCAPE_PATTERN = re.compile(r"(?s)\\.")
_MIN_CHILD_COUNTS = dict.fromkeys(("mfrac", "mroot", "msub", "msup", "mover", "munder"), 2)


def resolve_math(token: Token, line: int, context: Context) -> Token:
    """Copy the formula `token` with its MathML in `meta["html"]`, or report it at `line`."""
    try:
        markup = _convert_formula(token.content, is_block=token.type == "math_block")
    except ValueError as error:
        message = f"Invalid formula: {error}. For a literal dollar sign, write `\\$`."
        context.report_finding(line, "bad-source", token.content[:200], message)
        markup = ""
    return token.copy(meta={"html": markup})


@lru_cache(maxsize=1024)
def _convert_formula(formula: str, *, is_block: bool) -> str:
    if len(formula) > MAX_FORMULA_LENGTH:
        raise ValueError(f"it is longer than {MAX_FORMULA_LENGTH:,} characters")
    unescaped_text = _BACKSLASH_ESCAPE_PATTERN.sub("", formula)
    if unescaped_text.count("{") != unescaped_text.count("}"):
        raise ValueError("its braces are unbalanced")
    formula = _ENVIRONMENT_COMMAND_PATTERN.sub(_normalize_environment, formula)
    try:
        root = convert_to_element(formula, display="block" if is_block else "inline")
    except Exception as error:  # The converter's exceptions have no common base class.
        raise ValueError(f"the TeX parser raised {type(error).__name__}") from None
    for element in root.iter():
        _validate_element(element)
        # latex2mathml leaves entity references in the text, which `tostring` would escape again.
        element.text = element.text and html.unescape(element.text)
    return tostring(root, encoding="unicode", short_empty_elements=False)


def _normalize_environment(match: re.Match[str]) -> str:
    name = _ENVIRONMENT_ALIASES.get(match[2].removesuffix("*"), match[2])
    if not _SUPPORTED_ENVIRONMENT.fullmatch(name):
        raise ValueError(f"the environment `{name}` is not supported")
    return f"\\{match[1]}{{{name}}}"


def _validate_element(element: Element) -> None:
    """Raise ValueError for input that the converter passed through instead of rejecting."""
    text = element.text or ""
    if element.tag == "mi" and (text == "&" or (text.startswith("\\") and len(text) > 1)):
        raise ValueError(f"`{text}` is not supported here")
    if len(element) < _MIN_CHILD_COUNTS.get(element.tag, 0):
        raise ValueError("a command is missing an argument")
    if names := element.attrib.keys() & {"href", "style"}:
        raise ValueError(f"`\\{min(names)}` is not supported")
