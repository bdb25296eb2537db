"""Load data/search.yaml: the help page, and the synonyms of each language."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from factsite.core.diagnostics import Finding, SourceError, format_suggestion
from factsite.core.schema_validation import Schema
from factsite.core.yaml_loader import YamlFile, load_yaml
from factsite.render.context import Context

SEARCH_CONFIG_FILE = "data/search.yaml"
_FINDING_RULE = "bad-search"
_DEFAULT_HELP_PATHS = ("/faq/", "/help/", "/support/", "/")
_MAX_RULE_COUNT, _MAX_RULE_LENGTH = 1000, 1000
_PHRASE_SEPARATOR_PATTERN = re.compile(
    "[,\u3001\uff0c]"
)  # Also the ideographic and the fullwidth comma.
_RULE_ARROW_PATTERN = re.compile("[=-]>|\u2192|\u21d2")

# `[equivalent_phrases]` for `a, b`, or `[query_phrases, target_phrases]` for `a => b`.
type SynonymRule = list[list[str]]


class SearchConfig(NamedTuple):
    """The validated contents of `SEARCH_CONFIG_FILE`, with defaults."""

    help_url_path: str  # Empty if the site has no such page.
    synonyms: dict[str, list[SynonymRule]]  # By language code.


def load_search_config(context: Context) -> SearchConfig:
    """Read `SEARCH_CONFIG_FILE` if it exists. Raise SourceError if it is invalid."""
    text = context.text(SEARCH_CONFIG_FILE) if context.site.has_file(SEARCH_CONFIG_FILE) else ""
    source = load_yaml(text, SEARCH_CONFIG_FILE)
    if source.data:
        _compile_schema().validate_file(source, _FINDING_RULE)
    data = source.data or {}
    synonyms = {
        language: list(map(_parse_rule, rules))
        for language, rules in data.get("synonyms", {}).items()
    }
    if errors := list(_find_errors(source, synonyms, context)):
        raise SourceError(*errors)
    candidates = [data["help"]] if "help" in data else _DEFAULT_HELP_PATHS
    published_paths = (path for path in candidates if (page := context.page(path)) and page.exists)
    return SearchConfig(next(published_paths, ""), synonyms)


@cache
def _compile_schema() -> Schema:
    rule = {
        "type": "string",
        "maxLength": _MAX_RULE_LENGTH,
        "description": f"a line of at most {_MAX_RULE_LENGTH:,} characters",
    }
    synonyms = {"type": "object", "additionalProperties": {"type": "array", "items": rule}}
    properties = {"help": {"type": "string"}, "synonyms": synonyms}
    return Schema({"type": "object", "properties": properties, "additionalProperties": False})


def _parse_rule(rule: str) -> SynonymRule:
    return [
        [phrase.strip() for phrase in _PHRASE_SEPARATOR_PATTERN.split(side) if phrase.strip()]
        for side in _RULE_ARROW_PATTERN.split(rule)
    ]


def _find_errors(
    source: YamlFile, synonyms: dict[str, list[SynonymRule]], context: Context
) -> Iterator[Finding]:
    help_path = (source.data or {}).get("help")
    if help_path is not None and not (
        context.page(help_path) or context.site.has_load_error(help_path)
    ):
        message = f"There is no page at `{help_path}`. Set `help` to a URL path such as /faq/."
        yield source.create_finding(("help",), _FINDING_RULE, message)
    for language, rules in synonyms.items():
        if language not in context.facts.languages:
            codes = list(context.facts.languages)
            hint = format_suggestion(language, codes) or f" Use one of: {', '.join(codes)}."
            message = f"`{language}` is not one of the site's languages.{hint}"
            yield source.create_finding(("synonyms", language), _FINDING_RULE, message)
        if len(rules) > _MAX_RULE_COUNT:
            message = f"`{language}` has {len(rules):,} rules. Keep at most {_MAX_RULE_COUNT:,}."
            yield source.create_finding(("synonyms", language), _FINDING_RULE, message)
        for index, sides in enumerate(rules):
            phrases = [phrase for side in sides for phrase in side]
            if len(sides) > 2 or not all(sides) or len(phrases) < 2:
                message = "Write a synonym rule as `price, cost` or as `price, fee => cost`."
            elif symbols := [phrase for phrase in phrases if not any(map(str.isalnum, phrase))]:
                message = f"`{symbols[0]}` has no letter or digit, so it cannot match. Remove it."
            else:
                continue
            yield source.create_finding(("synonyms", language, index), _FINDING_RULE, message)
