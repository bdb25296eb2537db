"""Detect secrets assigned to a name, as in `password=...`, `"token": "..."` or `--api-key ...`.

The text is often source code, where the assigned value may be a variable or a call. Every
quantifier is bounded, so that a search takes linear time.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .heuristics import (
    AMBIGUOUS_NAME_CLASS,
    PROSE_PATTERN,
    SECRET_NAME_CLASS,
    classify_name,
    is_random_text,
    is_secret,
    split_identifier,
)

_LOOKBEHIND_LENGTH, _LOOKAHEAD_LENGTH = 128, 512  # Characters of context around a name.
# A possible assignment target. The lookaheads exclude most words in natural-language text.
_ASSIGNMENT_TARGET_PATTERN = (
    r"(?a)(?<![\w-])(?:[\w-]{3,64}(?=[\\\"'=:>(]|[ \t]{1,32}[=:]| string =)|--[\w-]{1,64}(?= )"
    r"|(?<=[<:])\w{3,64}(?= )|(?<=name: )[\w-]{3,64}(?=\s)|(?i:password)(?= ))"
)
_TYPE_ANNOTATION_PATTERN = (
    r"&?(?:'static )?[A-Za-z][\w.]{0,31}(?:[\[<][\w, |]{1,32}[\]>])?\??(?: ?\| ?\w{1,16})?"
)
_OPERATOR_PATTERN = (
    # A name and a value as adjacent strings or attributes: `define('KEY', '...')`, `name= value=`.
    r"\\?[\"'](?P<pair>, ?| [Vv]alue=)(?=\\?[\"'])"
    # A value on a later line: YAML's `name:` and `value:`, or a Terraform variable's default.
    r"|(?P<next_line>[\"']?\s{1,64}value: {1,8}|\" \{[^{}]{0,256}?\sdefault {0,32}= )"
    r"|(?P<element>(?: [\w:]{1,32}=\"[^\"<>]{0,64}\"){0,4}>\s{0,16}(?:<!\[CDATA\[)?)(?!<)"
    rf"|(?:\\?[\"']\]?)?(?:(?:: ?{_TYPE_ANNOTATION_PATTERN}| string)(?= = ))?"
    r"(?P<operator>[ \t]{0,32}(?:=>|=(?!=+ )|:=?)[ \t]{0,8}|\((?=[\"'])| )"
)
_VALUE_PATTERN = (
    r"(?:[bfru@]?(?P<quote>\\?[\"'`]))?(?:(?i:token|api-?key|bot|bearer) )?"
    r"(?P<value>\$\{[^\s{}]{1,128}\}|<%|[^\s\"'`&;,\\]{1,128})(?P<last>\s{0,2}\Z)?"
)
_IDENTIFIER_PATTERN = r"[$@]?[A-Za-z_][A-Za-z_]*(?:\d{1,3}[a-z_]*)?"
_MEMBER_PATH_PATTERN = rf"{_IDENTIFIER_PATTERN}(?:(?:\??\.|::|->){_IDENTIFIER_PATTERN}){{0,8}}"
_EXPRESSION_START_PATTERN = (
    r"\(?(?:await|new|lambda|yield|try|not|!Ref|!Sub|!GetAtt|!secret|!vault)[ :]"
    r"|(?:\[\]?|\{\}?|\(\)?)[,;]?\s*\Z"
)
_GENERIC_TYPE_PATTERN = r"&?(?:[A-Z][a-z]+)+<[A-Za-z&][\w&', <>]{0,64}>(?:[\s,;)]|\Z)"
_RECEIVER_NAMES = (
    "self this var local data module config cfg conf settings env args opts options req form"
)
_SECRET_NOUNS = {"password", "passwd", "pass", "pwd", "pw", "secret", "key", "token", "credentials"}
_STRING_LITERAL_PATTERN = r"\\?[\"'](?P<text>[^\"'\\]{1,128})\\?[\"']"
_LOOKUP_KEY_PATTERN = r"[A-Za-z]*\d?(?:[-_/.:][A-Za-z]*\d?)+|[A-Za-z][a-z]+(?:[A-Z][a-z]+)+[A-Z]?"
# Precedes a literal that is the expression's value, as opposed to a lookup key.
_VALUE_CONTEXT_PATTERN = (
    r"(?:\|\||\?\?|\?:|\bor|\belse|\bdefault ?[=:(]|(?:unwrap_or|orElse)\("
    r"|(?i:env\w*|get|fetch|getProperty|config)\([\"'][\w.-]+[\"'],"
    r"|\b(?:Secret\w*|[sS]tr(?:ing)?|bytes?|from|Some)\() ?b?\Z"
)


def find_assigned_secret(text: str, keywords: Sequence[str]) -> str | None:
    """Return the first secret assigned to a name that contains one of `keywords`."""
    for name_match in re.finditer(_ASSIGNMENT_TARGET_PATTERN, text):
        name = name_match[0]
        if any(keyword in name.lower() for keyword in keywords) and (
            name_class := classify_name(name)
        ):
            preceding_text = text[
                max(name_match.start() - _LOOKBEHIND_LENGTH, 0) : name_match.start()
            ]
            following_text = text[name_match.end() : name_match.end() + _LOOKAHEAD_LENGTH]
            if match := re.match(
                f"(?a)(?:{_OPERATOR_PATTERN})(?={_VALUE_PATTERN})", following_text
            ):
                for value, value_class in _iterate_literals(
                    name, name_class, preceding_text, match
                ):
                    if is_secret(value, value_class):
                        return value
    return None


def _iterate_literals(
    name: str, name_class: str, preceding_text: str, match: re.Match[str]
) -> Iterator[tuple[str, str]]:
    """Yield each literal that may be the value of `name`, with the name class to test it by."""
    value, operator = match["value"], (match["operator"] or "").strip()
    line = match.string[match.end() :].partition("\n")[0]
    if match["element"]:
        if re.search(r"<(?:\w+:)?\Z", preceding_text) and f"{name}>" in match.string:
            yield re.split(r"<|\]\]>", line)[0].strip(), name_class
    elif match["next_line"]:
        if re.search(r"\b(?:name: {1,8}[\"']?|variable \")\Z", preceding_text):
            yield value, name_class
    elif match["pair"]:
        if match["pair"][0] != "," or re.search(
            r"(?i)(?:define|set|put)\w*\( ?\\?[\"']\Z", preceding_text
        ):
            yield value, name_class
    elif operator == "(":
        if split_identifier(name)[0] in ("set", "with"):
            yield value, name_class
    elif not operator:
        if name.startswith("--") and not value.startswith("-"):
            yield value, name_class if match["quote"] else AMBIGUOUS_NAME_CLASS
        elif re.search(
            r"\b(?:login \S+\s+|(?i:user|role) \S+ (?i:with )?(?i:\w+ )?)\Z", preceding_text
        ):
            yield value, name_class if match["quote"] else AMBIGUOUS_NAME_CLASS  # .netrc or SQL.
    elif match["operator"] == ":" and re.search(r"\b(?:arn|urn):\S*:\Z", preceding_text):
        return  # A segment of a resource name.
    elif preceding_text.endswith("${"):
        if value.startswith("-"):  # The default in `${NAME:-default}`.
            yield value[1:].partition("}")[0], name_class
    elif match["quote"]:
        # In NAME=`...`, the backticks are a shell command substitution.
        is_command = match["quote"] == "`" and operator == "=" == match["operator"]
        # In `input("Password: ")` the quote closes a string.
        is_prompt = (
            match["operator"] in (": ", ":") and match.start("operator") == 0 and value[0] == ")"
        )
        if not (is_command or is_prompt or _is_label(name, value, line)):
            yield value, name_class
    elif _is_expression(name, preceding_text, match, line):
        yield from _iterate_expression_literals(line, name_class)
    elif ("=" in operator and match["operator"] != "= ") or _is_trailing_password(name, match):
        yield value, name_class
    elif not re.fullmatch(PROSE_PATTERN, value := value.rstrip(".!?)")):
        yield value, AMBIGUOUS_NAME_CLASS  # Text after a colon is often prose.


def _is_label(name: str, value: str, line: str) -> bool:
    """Return whether `value` repeats `name`, as in `API_KEY = "api-key"` or an input prompt."""
    phrase = re.match(r"[\"'`]([A-Z][a-z]*(?: [A-Za-z]+,?){1,12})[.?!:]?[\"'`]", line)
    if phrase and split_identifier(name)[-1] in split_identifier(phrase[1]):
        return True
    return not re.search(r"\d", value) and split_identifier(value) == split_identifier(name)


def _is_trailing_password(name: str, match: re.Match[str]) -> bool:
    value = match["value"]
    ends_text = match["last"] is not None and not value.endswith((".", "?", "ed", "ing"))
    return ends_text and len(value) > 6 and "passw" in name.lower()


def _is_expression(name: str, preceding_text: str, match: re.Match[str], line: str) -> bool:
    """Return whether the unquoted value is code, as opposed to a literal in a .env file or URL."""
    if re.match(_EXPRESSION_START_PATTERN, line):
        return True
    if match["operator"] == ": " and re.match(_GENERIC_TYPE_PATTERN, line):
        return True
    if not (path := re.match(rf"[&*]?({_MEMBER_PATH_PATTERN})(?=[\s,;)}}(\[]|!?\Z|![;,(])", line)):
        return False
    receiver, *members = re.split(r"\??\.|::|->", path[1])
    remainder, terms = line[path.end() :], split_identifier(path[1])
    if re.match(r"!?\((?:.*\)|\s*\Z)|\[.*\]", remainder):
        return True
    if not terms or (not members and re.search(r"\d", receiver)):
        return False
    if members and (
        receiver.lstrip("$") in _RECEIVER_NAMES.split() or not _SECRET_NOUNS.isdisjoint(terms)
    ):
        return True
    is_spaced = match["operator"].startswith(" ")
    in_statement = is_spaced and (remainder.startswith(";") or preceding_text.endswith((".", "->")))
    is_bracketed = re.match(r"[^()]*\(\w|[^{}]*\{", preceding_text[::-1])  # Scans backwards.
    is_argument = remainder.rstrip() == "," or (is_bracketed and re.match(r"\s*[,)}]", remainder))
    in_env_file = name.isupper() and match["operator"] in ("=", ": ") and not receiver.isupper()
    is_secret_variable = terms == split_identifier(name)[-1:] or (
        len(terms) > 1 and terms[-1] in _SECRET_NOUNS
    )
    is_type = match["operator"] == ": " and re.fullmatch(r"(?:[A-Z][a-z]+){2,}(?:[,;]| \|.*)", line)
    return bool(in_statement or is_argument or is_type or (is_secret_variable and not in_env_file))


def _iterate_expression_literals(line: str, name_class: str) -> Iterator[tuple[str, str]]:
    """Yield defaults and wrapped values, as in `env.KEY || "..."`, and random-looking literals."""
    expression = _extract_first_expression(line)
    for literal in re.finditer(_STRING_LITERAL_PATTERN, expression):
        text = literal["text"]
        if re.search(_VALUE_CONTEXT_PATTERN, expression[: literal.start()]):
            yield text, name_class
        elif is_random_text(text) and not re.fullmatch(_LOOKUP_KEY_PATTERN, text):
            yield text, SECRET_NAME_CLASS


def _extract_first_expression(line: str) -> str:
    """Return `line` up to the comma, bracket or semicolon that ends its first expression."""
    depth = 0
    for token in re.finditer(r"\"[^\"]*\"|'[^']*'|[][(){},;#]", line):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth < 0 or (depth == 0 and token[0] in ",;#"):
            return line[: token.start()]
    return line
