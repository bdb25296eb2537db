"""Find TeX formulas. The resolve step converts them to MathML.

The rule in mdit-py-plugins is not used: it reads `$HOME/$USER` and `${A}-${B}` as formulas.
"""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

MAX_FORMULA_LENGTH = 10_000
_TEX_CONTENT_PATTERN = r"((?:[^$\\`]|\\.){1,1000}+)"
DOLLAR_FORMULA = re.compile(
    rf"(?s)(?<![A-Za-z0-9$])(?:\$\${_TEX_CONTENT_PATTERN}\$\$|\$`([^`]{{1,1000}})`\$"
    # Prices, placeholders and shell variables are text. So is "$5 or 10$".
    rf"|\$(?!\s|\{{\{{|[\d.,]++ [^\W\d_]{{2}}){_TEX_CONTENT_PATTERN}"
    rf"(?<![\s(\[\"'])\$(?![0-9A-Z_{{($]|[a-z]{{3}}))"
)
# `\(` is also a CommonMark escape, so the content must have a TeX command or operator.
_PARENTHESIS_FORMULA = re.compile(
    r"(?s)\\\((?=[^`]{0,1000}?\\\))((?:[^\\^_=]*+(?=[\^_=]|\\[A-Za-z]))(?:[^\\]|\\[^()])++)\\\)"
)
_CLOSER_BY_OPENER = {"$$": "$$", "\\[": "\\]"}


def parse_inline_math(state: StateInline, silent: bool) -> bool:
    r"""Inline rule for `$…$`, `$$…$$` and `\(…\)`."""
    opener = state.src[state.pos]
    if opener not in "$\\":
        return False
    pattern = DOLLAR_FORMULA if opener == "$" else _PARENTHESIS_FORMULA
    if not (match := pattern.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("math_inline", "math", 0).content = " ".join("".join(match.groups("")).split())
    state.pos = match.end()
    return True


def parse_math_block(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    r"""Block rule for `$$ … $$`, and for `\[` alone on a line, up to `\]`."""
    start = state.bMarks[line] + state.tShift[line]
    opener = state.src[start : start + 2]
    if opener not in _CLOSER_BY_OPENER or state.is_code_block(line):
        return False
    closer, last_line = _CLOSER_BY_OPENER[opener], line
    text = state.src[start + 2 : state.eMarks[line]].strip()
    if opener != "$$" and text:
        return False
    lines = [text]
    while closer not in lines[-1]:
        last_line += 1
        if last_line >= end_line or state.isEmpty(last_line):
            return False
        line_start = state.bMarks[last_line] + state.tShift[last_line]
        lines.append(state.src[line_start : state.eMarks[last_line]].strip())
        if opener != closer and lines[-1] == opener:
            return False
    formula, _, remainder = "\n".join(lines).partition(closer)
    if remainder or not formula.strip():
        return False
    if not silent:
        token = state.push("math_block", "math", 0)
        token.content, token.map = formula.strip(), [line, last_line + 1]
        state.line = last_line + 1
    return True
