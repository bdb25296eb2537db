"""The load step: validate a Markdown file's front matter and create its `Page`."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from factsite.content.defaults import apply_defaults
from factsite.content.front_matter import (
    TRANSLATED_URL_PATTERN,
    Alias,
    check_languages,
    get_translation_url_paths,
    parse_aliases,
    parse_post_date,
    parse_updated,
)
from factsite.content.source_files import SourceFiles, compute_digest
from factsite.core.diagnostics import Finding, SourceError, format_suggestion
from factsite.core.schema_validation import Schema, create_schema_error, parse_json
from factsite.core.urls import convert_source_to_url_path
from factsite.core.yaml_loader import KeyPath, YamlFile, load_yaml
from factsite.facts.conditions import (
    ALWAYS,
    Condition,
    ConditionError,
    is_conditional,
    parse_alternatives,
)
from factsite.facts.model import Facts, Message
lazy from factsite.content.title import derive_title_from_path, find_title_heading

SCHEMA_FILE = "schemas/front-matter.schema.json"
_FRONT_MATTER = re.compile(r"\s*^---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_VALUE_WITH_COMMENT = re.compile(r"(?m)^(title|description):[ \t]+[^\s\"'>|][^#\n]*[ \t]#\S.*")
_TRANSLATE_KEY = re.compile(r"(?m)^translate:[ \t\"'\[]*([^\s\"',\]]+)")
_TEXT = {"type": "string", "pattern": r"\S", "description": "text that is not blank"}
_PROSE = _TEXT | {"title": "prose"}
_URL_PATH = {"type": "string", "pattern": "^/(.*/)?$", "description": "a URL path such as /a/b/"}
_HEADING_LEVEL = {"type": "string", "pattern": "^[1-6]$"}
FRONT_MATTER_KEYS: dict[str, dict[str, Any]] = {
    "title": _PROSE,
    "description": _PROSE,
    "about": {"type": "array", "items": _TEXT},
    "when": _TEXT,
    "layout": _TEXT,
    "outline": {
        "anyOf": [
            {"type": "string", "pattern": "^([1-6]|deep|(?i:no|false))$"},
            {"type": "array", "items": _HEADING_LEVEL, "minItems": 2, "maxItems": 2},
        ],
        "description": "`deep`, `false`, a heading level, or a range such as [2, 4]",
    },
    "up": _URL_PATH,
    "next": _URL_PATH,
    "translate": {
        "anyOf": [
            {
                "type": "string",
                "pattern": f"^((?i:yes|no|true|false)|{TRANSLATED_URL_PATTERN})$",
            },
            {"type": "array", "items": _TEXT},
        ],
        "description": "`yes`, `no`, a list such as [ja, ko], or a URL path such as /{language}/",
    },
    "aliases": {"type": "array", "items": _TEXT},
    "date": _TEXT,
    "updated": _TEXT,
    "feed_id": {
        "type": "string",
        "pattern": r"^[A-Za-z][A-Za-z0-9+.-]*:\S+$",
        "description": "an absolute URL, such as the post's first one",
    },
    "draft": {
        "type": "string",
        "pattern": "^(?i:yes|no|true|false)$",
        "description": "`true` or `false`",
    },
}
_NON_PROSE_KEYS = [key for key, schema in FRONT_MATTER_KEYS.items() if schema is not _PROSE]
_BUILTIN_KEY_PATTERN = rf"[{{ \"']*(?:{'|'.join(FRONT_MATTER_KEYS)})[\"']?\s*:"
_BUILTIN_KEY = re.compile(f"(?m)^{_BUILTIN_KEY_PATTERN}")
# Front matter that is unclosed, misplaced or not YAML. As text, it would publish a draft.
_MALFORMED_FRONT_MATTER = re.compile(
    r"(?s)\s*+(?><!--.*?-->\s*+)*+"
    rf"(?:[-–—]++\w*+\s++[\w-]++ *+[:=]|\+\+\+|;;;|{_BUILTIN_KEY_PATTERN})"
)


@dataclass(frozen=True)
class Page:
    """A page's metadata, from its file path and front matter."""

    file: str
    url_path: str
    front_matter: YamlFile  # With conditional text resolved for the current facts.
    text_variants: dict[str, list[tuple[Message, Condition]]]  # By prose key, for all scenarios.
    when: Condition
    exists: bool  # `when` matches the current facts, and the page is not a draft.
    is_draft: bool
    translations: dict[str, str]  # URL path by language code, excluding the source language.
    aliases: tuple[Alias, ...]
    date: datetime | None  # Set only for a post.
    updated: datetime | None  # A post's last revision. Defaults to `date`.
    fingerprint: bytes  # Of the front matter, the only part that other pages depend on.

    def __getitem__(self, key: str) -> Any:
        return self.front_matter.data.get(key)

    @property
    def about(self) -> tuple[str, ...] | None:
        """The page's subjects, or None if the `about` key is absent."""
        return None if self["about"] is None else tuple(self["about"])

    @property
    def review_title(self) -> str:
        """All title variants joined, so that review records match in every scenario."""
        return " / ".join(message.text for message, _ in self.text_variants["title"])


class FrontMatterSchema(Schema):
    """The built-in front matter keys, merged with the site's custom keys."""

    @classmethod
    def load_site_schema(cls, sources: SourceFiles) -> FrontMatterSchema:
        """Load the optional site schema, and merge the built-in keys into it."""
        exists = (sources.root / SCHEMA_FILE).exists()
        site_schema = parse_json(sources.read_text(SCHEMA_FILE), SCHEMA_FILE) if exists else {}
        try:
            overrides = {
                "required": sorted({"title", *site_schema.get("required", [])}),
                "properties": site_schema.get("properties", {}) | FRONT_MATTER_KEYS,
            }
            return cls(site_schema | overrides | {"type": "object", "additionalProperties": False})
        except (ValueError, TypeError) as error:
            raise create_schema_error(SCHEMA_FILE, error) from None

    def format_allow_hint(self, key_path: KeyPath, kind: str) -> str:
        """Return a hint to edit the site schema, unless `key_path` is a built-in key."""
        return (
            ""
            if key_path[0] in FRONT_MATTER_KEYS
            else f" To allow this {kind}, add it to {SCHEMA_FILE}."
        )


def load_page(
    text: str,
    file: str,
    schema: Schema,
    facts: Facts,
    subjects: Collection[str],
    defaults: Sequence[YamlFile] = (),
) -> Page:
    """Parse and validate the front matter of `text`. Raises SourceError if it is invalid."""
    match = _FRONT_MATTER.match(text)
    if not match and _MALFORMED_FRONT_MATTER.match(text):
        message = (
            "Malformed front matter. Start the file with a `---` line, "
            "then `key: value` lines, then another `---` line."
        )
        raise SourceError(Finding(file, 1, "bad-front-matter", "", message))
    yaml_text, yaml_offset = (match[1], match.start(1)) if match else ("", 0)
    raw_yaml = load_yaml(yaml_text, file, first_line=text.count("\n", 0, yaml_offset) + 1)
    raw_yaml = apply_defaults(raw_yaml, defaults)
    raw_values = raw_yaml.data if isinstance(raw_yaml.data, dict) else {}
    text_variants = {
        key: list(_parse_text_variants(raw_yaml, key, facts))
        for key, value in raw_values.items()
        if (is_conditional(value) and key not in ("when", "translate"))
        or (isinstance(value, str) and schema.get_subschema((key,)).get("title") == "prose")
    }
    implicit_title = None
    if "title" not in raw_values and (raw_values or not raw_yaml.data):
        title, line = find_title_heading(extract_body(text)) or ("", 1)
        implicit_title = Message("title", title or derive_title_from_path(file), file, line)
        text_variants["title"] = [(implicit_title, ALWAYS)]
    selected_texts = {
        key: message.text
        for key, variants in text_variants.items()
        for message, condition in variants
        if facts.matches_condition(condition)
    }
    front_matter = (
        replace(raw_yaml, data=raw_values | selected_texts) if selected_texts else raw_yaml
    )
    schema.validate_file(front_matter, "bad-front-matter")
    if truncated := _VALUE_WITH_COMMENT.search(yaml_text):
        message = "YAML treats ` #` as the start of a comment. Put the value in quotes."
        raise SourceError(
            Finding(
                file, front_matter.get_line(truncated[1]), "bad-front-matter", truncated[0], message
            )
        )
    for subject in front_matter.data.get("about", ()):
        if subject not in subjects:
            hint = format_suggestion(subject, subjects) or f" Use one of: {', '.join(subjects)}."
            message = f"`{subject}` is not a subject of the facts.{hint}"
            raise SourceError(front_matter.create_finding(("about",), "bad-front-matter", message))
    try:
        when = (
            facts.parse_condition(front_matter.data["when"])
            if "when" in front_matter.data
            else ALWAYS
        )
    except ConditionError as error:
        raise SourceError(
            front_matter.create_finding(("when",), "bad-front-matter", str(error))
        ) from None
    url_path = convert_source_to_url_path(file)
    check_languages(front_matter, facts)
    translations = get_translation_url_paths(
        url_path, front_matter.data.get("translate", "no"), facts
    )
    is_draft = front_matter.data.get("draft", "no").lower() in ("yes", "true")
    published = parse_post_date(front_matter, url_path)
    return Page(
        file=file,
        url_path=url_path,
        front_matter=front_matter,
        text_variants={
            key: variants for key, variants in text_variants.items() if key not in _NON_PROSE_KEYS
        },
        when=when,
        exists=facts.matches_condition(when) and not is_draft,
        is_draft=is_draft,
        translations=translations,
        aliases=tuple(parse_aliases(front_matter, translations, facts)),
        date=published,
        updated=published and parse_updated(front_matter, published),
        fingerprint=compute_digest(
            f"{file}\n{match and match[0]}{implicit_title}{defaults}".encode()
        ),
    )


def _parse_text_variants(
    front_matter: YamlFile, key: str, facts: Facts
) -> Iterator[tuple[Message, Condition]]:
    key_path: KeyPath = (key,)
    try:
        for variant_key, condition, text in parse_alternatives(front_matter.data[key]):
            key_path = (key, variant_key)
            if variant_key.startswith("when "):
                facts.parse_condition(variant_key.removeprefix("when "))
            yield (
                Message(
                    key, " ".join(text.split()), front_matter.file, front_matter.get_line(*key_path)
                ),
                condition,
            )
    except ConditionError as error:
        raise SourceError(
            front_matter.create_finding(key_path, "bad-front-matter", str(error))
        ) from None


def guess_url_paths(sources: SourceFiles, file: str, facts: Facts) -> list[str]:
    """Return the likely URL paths of a page that failed to load, to suppress broken-link errors."""
    url_path, pattern = convert_source_to_url_path(file), "yes"
    with suppress(SourceError):
        pattern = match[1] if (match := _TRANSLATE_KEY.search(sources.read_text(file))) else "no"
    return [url_path, *get_translation_url_paths(url_path, pattern, facts).values()]


def extract_body(text: str) -> str:
    """Return `text` with its front matter replaced by blank lines, preserving line numbers."""
    match = _FRONT_MATTER.match(text)
    return "\n" * match[0].count("\n") + text[match.end() :] if match else text


def extract_included_body(text: str) -> str:
    """Like `extract_body`, but keep leading text between thematic breaks that has no page key."""
    match = _FRONT_MATTER.match(text)
    return extract_body(text) if match and _BUILTIN_KEY.search(match[1]) else text
