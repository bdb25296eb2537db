"""Detect unparsed syntax in inline text: other generators' markup and malformed links."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from markdown_it.token import Token

from factsite.markdown.gfm import GITHUB_ALERT_TYPES
from factsite.markdown.html_tokens import classify_prose_tokens
from factsite.markdown.lint.html import LITERAL_TEXT_HINT

# Control characters that mask successfully parsed tokens in the searched text.
_CODE_MASK, _TOKEN_MASK, _ESCAPE_MASK = "\x01", "\x02", "\x03"
_MASK_BY_TOKEN_TYPE = {"text_special": _ESCAPE_MASK, "softbreak": "\n", "hardbreak": "\n"}
_EMPHASIS_TAGS = ("em", "strong", "s")
ALERT_HINT = (
    f"Write `> [!NOTE]` alone on a quote's first line, or {', '.join(GITHUB_ALERT_TYPES[1:])}."
)
_TEMPLATE_HINT = "Use a placeholder, `::include` or `::: when`, or write its output."
_LINK_LABEL_PATTERN = r"[^\[\]]{1,300}+"
_NOT_SUBSCRIPT_LOOKBEHIND = r"(?<![A-Za-z0-9_\])\x01])"  # Excludes subscripts such as rows[i][j].
_KEY_VALUE_PATTERN = r"[\w-]{1,40}+=[^{}\n]{1,200}+"
_ATTRIBUTE_LIST_PATTERN = rf"(?:(?:#[\w-]++ ++)?{_KEY_VALUE_PATTERN}|(?:#|data-)[\w-]++ *+)"


class _SyntaxRule(NamedTuple):
    pattern: str
    description: str  # The error message, after the quoted source text.


class UnparsedSyntax(NamedTuple):
    """A match of one syntax rule."""

    offset: int  # The start of the match in the block's source.
    kind: str  # A key of `_RULES`.
    source_text: str

    @property
    def message(self) -> str:
        """The error message, which quotes the matched text."""
        excerpt = re.sub(
            f"[{_CODE_MASK}{_TOKEN_MASK}{_ESCAPE_MASK}]+", "…", " ".join(self.source_text.split())
        )
        return f"`{excerpt[:80]}` {_RULES[self.kind].description} {LITERAL_TEXT_HINT}"


# These rules also apply to raw HTML. The first rule that matches is reported.
_TEMPLATE_RULES = {
    "end_tag": _SyntaxRule(
        r"\{\{[<%] */[^{}]{1,80}\}\}|\{%-? *(?:end|els)[^{}]{0,200}%\}",
        "is left over from another generator's tag. Remove it.",
    ),
    "shortcode": _SyntaxRule(
        r"\{\{(?:[<%\x02]|#[a-z])[^{}]{0,300}+\}{0,2}",
        f"is another generator's shortcode. {_TEMPLATE_HINT}",
    ),
    "tag": _SyntaxRule(
        r"\{%-?\s*[a-z#][^{}]{0,300}+\}?|<%[=-]? [^<>]{1,300}%>"
        r"|\{\{-? *(?:(?:page|config|include)\.|\$(?:frontmatter|params)\b"
        r"|\.[A-Z]|[^{}|]{1,100}+\| *[a-z])[^{}]{0,200}+\}\}",
        f"is another generator's template tag. {_TEMPLATE_HINT}",
    ),
    "comment": _SyntaxRule(
        r"\{/\*[^{}]{0,300}+\}?|\{# [^{}]{0,300}#\}",
        "is another generator's comment, and would be published. Write `<!-- … -->`.",
    ),
}
_RULES = _TEMPLATE_RULES | {
    "admonition": _SyntaxRule(
        r"^(?:!!!|\?\?\?\+?|///) ?[A-Za-z][\w-]*+(?= *(?:$|[\"|]|inline))|\A!!! [a-z]+"
        r"|^\.\. [a-z-]+::",
        'is not a valid block. Write `!!! note "Title"` alone on a line, and indent its content.',
    ),
    "alert": _SyntaxRule(r"^\[![A-Za-z]+\]", f"doesn't start an alert. {ALERT_HINT}"),
    "tabs": _SyntaxRule(
        r'^===[!+]? "[^"\n]*"', 'is not a valid tab. Write `=== "Label"` alone on a line.'
    ),
    "snippet": _SyntaxRule(
        r"^-+8<-+|^<<< *[@.\w/-]+[./]\w+|\{![^{}\n]{1,200}!\}",
        "is another generator's include. Write `::include FILE`.",
    ),
    "script": _SyntaxRule(
        r"\Aimport [^'\"]{1,300} from ['\"][^'\"\n]+['\"]|\Aexport (?:const \w+ =|function \w+\()",
        "is MDX, which this generator doesn't run. Remove it.",
    ),
    "contents": _SyntaxRule(
        r"^(?:\[TOC\]|\[\[_?(?:TOC|toc)_?\]\])$",
        "asks another generator for a table of contents. Remove it: layouts list the headings.",
    ),
    "attributes": _SyntaxRule(
        rf"\{{:(?: *[.#][A-Za-z][^{{}}\n]{{0,200}}+| *{_KEY_VALUE_PATTERN}|:?[a-z_]*toc|:[a-z]+)\}}"
        rf"|(?<![\w{{$/])\{{ *\.[A-Za-z][\w-]*+(?: [^{{}}\n]{{0,200}}+)?\}}"
        rf"|(?<=[{_CODE_MASK}{_TOKEN_MASK}*\]])\{{ *{_ATTRIBUTE_LIST_PATTERN}\}}"
        rf"|(?<![^ \n])\{{ *{_ATTRIBUTE_LIST_PATTERN}\}}$",
        "is an unsupported list of attributes. Remove it, or write the element in HTML.",
    ),
    "role": _SyntaxRule(
        rf"(?<![\w:])(?::[a-z]+(?::[a-z]+)?:|\{{[a-z:]+\}})(?={_CODE_MASK})",
        "is a Sphinx role. Write a link, or plain code.",
    ),
    "icon": _SyntaxRule(
        r":(?:material|octicons|fontawesome|simple)-[a-z0-9-]+:",
        "is another generator's icon. Use an emoji or an image.",
    ),
    "keys": _SyntaxRule(
        r"(?<![\w+])\+\+[a-z]+(?:\+[a-z0-9-]+){0,5}\+\+(?![\w+])",
        "is another generator's way to show keys. Use `<kbd>`.",
    ),
    "highlight": _SyntaxRule(
        r"(?<![\w=])==(?=\w)[^=\n]{1,200}+(?<=\S)==(?![\w=])"
        r"|(?<![\w^])\^\^(?=\w)[^^\n]{1,200}+(?<=\S)\^\^(?![\w^])",
        "is another generator's highlight. Use `<mark>` or `<ins>`.",
    ),
    "abbreviation": _SyntaxRule(
        rf"^\*\[{_LINK_LABEL_PATTERN}\]:",
        "is another generator's abbreviation. Use `<abbr title>`.",
    ),
    "definition": _SyntaxRule(
        r"(?<=\n): +(?=\S)|\A: {2,}(?=\S)",
        "is not a valid definition. Put one term on the line above, with a blank line before it.",
    ),
    "formula": _SyntaxRule(
        rf"\A\$\$(?!\$)|^{_ESCAPE_MASK}egin\{{[a-z]+\*?\}}",  # The mask hides the `\b` of `\begin`.
        "is not a valid formula. Put one between two `$$`, with no blank line inside.",
    ),
    "table": _SyntaxRule(
        r"(?<=\n)(?=[^\n|]*\|)\|? *+:?-++:? *+(?:\| *+:?-++:? *+)*+\|?$",
        "is not a valid table row. Give it as many cells as the line above.",
    ),
    "wiki": _SyntaxRule(
        rf"{_NOT_SUBSCRIPT_LOOKBEHIND}\[\[(?=[^\W\d])[^\[\],\n]{{2,200}}+\]\]",
        "is a wiki's link. Write `[text](URL)`.",
    ),
    "inline_note": _SyntaxRule(
        r"(?<=[\w.,])\^\[[^\[\] ]{1,40}+ [^\[\]]{1,500}+\]",
        "is another generator's footnote. Write `[^name]`, and `[^name]: …` below.",
    ),
    "footnote": _SyntaxRule(
        r"\[\^(?!(?:\w-\w)+_?\])[\w-]{1,100}+\](?![*+{])",  # Excludes regexes such as [^a-z].
        "is undefined in this file. Correct it, or add a line that starts with it and a colon.",
    ),
    "reference": _SyntaxRule(
        rf"{_NOT_SUBSCRIPT_LOOKBEHIND}\[(?!\d+\]\[\d+\]|[^\]\s]{{0,9}}\b\w-\w\b|[\]^]){_LINK_LABEL_PATTERN}\]"
        r"(?:\n(?=\[[^\W\d][\w.-]*+\](?! *\w)))?\[(?!\^)[^\[\]]{0,300}+\]",
        "has no definition in this file. Correct its label, or add a line `[label]: URL`.",
    ),
    "link": _SyntaxRule(
        rf"{_NOT_SUBSCRIPT_LOOKBEHIND}\[{_LINK_LABEL_PATTERN}\]\((?=[^(){{]{{0,200}}[./:]\w)[^(){{\n]{{1,300}}+\)?",
        "is a malformed link. Close its parenthesis, and encode each space in its URL as `%20`.",
    ),
    "non_ascii_space": _SyntaxRule(
        r"^(?:#{1,6}[\xa0\u3000]|[-*]\xa0)",
        "is followed by a non-ASCII space, so it is not a heading or list item. Use U+0020.",
    ),
    "open_comment": _SyntaxRule(
        "<!--", "is never closed. End it with `-->`, before any blank line."
    ),
}


@cache  # Compilation is slow, and a fully cached build never needs the pattern.
def _compile_rules(*, in_html: bool) -> re.Pattern[str]:
    rules = _TEMPLATE_RULES if in_html else _RULES
    return re.compile("|".join(f"(?P<{name}>{rule.pattern})" for name, rule in rules.items()), re.M)


# A fast check before the slow rules: text can match a rule only if it has one of these markers.
_PREFILTER_PATTERN = re.compile(
    r"\{|\[|<|\^|\||\xa0|#\u3000|:[a-z]|\n\s*:|!!!|\?\?\?|///|\.\. |==|\+\+"
)
_PREFILTER_PREFIXES = (":", "$$", "import ", "export ")


def may_contain_syntax(text: str) -> bool:
    """Return False if no rule can match in `text`."""
    return text.startswith(_PREFILTER_PREFIXES) or _PREFILTER_PATTERN.search(text) is not None


def find_unparsed_inline_syntax(source: str, tokens: list[Token]) -> Iterator[UnparsedSyntax]:
    """Yield the rule matches in a block's prose, with their offsets in `source`.

    `tokens` must not have been through `text_join`, which merges escapes into text.
    """
    prose = "".join(
        [_mask_token(token, is_prose) for token, is_prose in classify_prose_tokens(tokens)]
    )
    offset = -1
    for match in _compile_rules(in_html=False).finditer(prose) if may_contain_syntax(prose) else ():
        literal_prefix = re.split(f"[\n{_CODE_MASK}{_TOKEN_MASK}{_ESCAPE_MASK}]", match[0])[0]
        offset = max(offset + 1, match.start())  # `prose` is never longer than `source`.
        offset = max(offset, source.find(literal_prefix, offset))
        yield UnparsedSyntax(offset, match.lastgroup or "", match[0])


def find_unparsed_html_syntax(markup: str) -> Iterator[UnparsedSyntax]:
    """Yield other generators' template syntax in raw HTML."""
    for match in _compile_rules(in_html=True).finditer(markup):
        yield UnparsedSyntax(match.start(), match.lastgroup or "", match[0])


def _mask_token(token: Token, is_prose: bool) -> str:
    """Return the text of a prose token, or mask characters for any other token."""
    if not is_prose or token.type == "code_inline":
        return _CODE_MASK * (len(token.content) + 2 * (token.type == "code_inline"))
    if token.type == "text":
        return token.content
    return (
        token.markup
        if token.tag in _EMPHASIS_TAGS
        else _MASK_BY_TOKEN_TYPE.get(token.type, _TOKEN_MASK)
    )
