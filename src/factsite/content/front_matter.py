"""Parse the front matter keys for translations, aliases and dates."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import unquote

from factsite.core.diagnostics import SourceError, format_suggestion
from factsite.core.urls import HTML_INDEX_FILE
from factsite.core.yaml_loader import KeyPath, YamlFile
from factsite.facts.model import Facts

LANGUAGE_VARIABLE = "{language}"
TRANSLATED_URL_PATTERN = r"/([\w-]+/)*\{language\}/([\w-]+/)*"
_ALIAS_URL_PATTERN = re.compile(
    r"(/(?:(?!\.\.?(?:[/#]|$))[^/?#*:\\{}\x00-\x1f]{1,200}+/?)*+)(?:#([^\s#]+))?"
)
_FILE_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z\d]{1,4}$")


class Alias(NamedTuple):
    """A URL path that redirects to a page."""

    url_path: str
    language: str  # The language code of the redirect's target page.
    anchor: str
    line: int


def get_translation_url_paths(
    url_path: str, raw_value: str | list[str], facts: Facts
) -> dict[str, str]:
    """Map each language selected by `raw_value`, the `translate` key, to the page's URL path."""
    entries = [raw_value] if isinstance(raw_value, str) else raw_value
    if not entries or (isinstance(raw_value, str) and raw_value.lower() in ("no", "false")):
        return {}
    pattern = next(
        (entry for entry in entries if entry.startswith("/")), f"/{LANGUAGE_VARIABLE}{url_path}"
    )
    selected_codes = facts.languages.keys() & entries if isinstance(raw_value, list) else ()
    codes = (
        code for code in facts.translated_languages if code in selected_codes or not selected_codes
    )
    return {code: pattern.replace(LANGUAGE_VARIABLE, code) for code in codes}


def check_languages(front_matter: YamlFile, facts: Facts) -> None:
    """Raise SourceError if a `translate` list names an unknown language."""
    raw_value = front_matter.data.get("translate")
    for index, entry in enumerate(raw_value) if isinstance(raw_value, list) else ():
        if entry not in facts.languages and (
            index or not re.fullmatch(TRANSLATED_URL_PATTERN, entry)
        ):
            known_codes = ", ".join(facts.translated_languages) or "none yet"
            hint = (
                format_suggestion(entry, facts.languages)
                or f" The facts file lists: {known_codes}."
            )
            raise _create_error(
                front_matter, ("translate", index), f"`{entry}` is not a language.{hint}"
            )


def parse_aliases(
    front_matter: YamlFile, translations: dict[str, str], facts: Facts
) -> Iterator[Alias]:
    """Yield the `aliases`, expanding `{language}`. Raises SourceError for an invalid path."""
    for index, raw_value in enumerate(front_matter.data.get("aliases", ())):
        key_path = ("aliases", index)
        languages = (
            list(translations) if LANGUAGE_VARIABLE in raw_value else [facts.source_language]
        )
        if not languages:
            message = f"`{LANGUAGE_VARIABLE}` needs a translation, and this page has none."
            raise _create_error(front_matter, key_path, message)
        for language in languages:
            normalized = unicodedata.normalize(
                "NFC", unquote(raw_value.replace(LANGUAGE_VARIABLE, language))
            )
            if not (match := _ALIAS_URL_PATTERN.fullmatch(normalized)):
                message = (
                    f"`{raw_value}` is not a URL path on this site. Write one such as /old/, with "
                    "no host, `..` or query. A pattern belongs in site/static/_redirects."
                )
                raise _create_error(front_matter, key_path, message)
            yield Alias(
                _normalize_url_path(match[1]),
                language,
                match[2] or "",
                front_matter.get_line(*key_path),
            )


def _normalize_url_path(url_path: str) -> str:
    """Normalize `/old` and `/old/index.html` to `/old/`."""
    directory, name = posixpath.split(url_path)
    if name == HTML_INDEX_FILE:
        return posixpath.join(directory, "")
    return url_path if _FILE_EXTENSION.search(name) else posixpath.join(url_path, "")


def parse_post_date(front_matter: YamlFile, url_path: str) -> datetime | None:
    """Return the `date` key, or None. A naive time is UTC, so that builds are reproducible."""
    if "date" not in front_matter.data:
        return None
    if not url_path.endswith("/"):
        message = f"Only an ordinary page can be a post, and this is {url_path}. Remove `date`."
        raise _create_error(front_matter, ("date",), message)
    return _parse_timestamp(front_matter, "date")


def parse_updated(front_matter: YamlFile, published: datetime) -> datetime:
    """Return a post's `updated` timestamp, or `published` if the key is absent."""
    updated = (
        _parse_timestamp(front_matter, "updated") if "updated" in front_matter.data else published
    )
    if updated.date() < published.date():
        message = f"`updated` is earlier than `date` ({published.date()}). Correct or remove it."
        raise _create_error(front_matter, ("updated",), message)
    return max(updated, published)


def _parse_timestamp(front_matter: YamlFile, key: str) -> datetime:
    raw_value = front_matter.data[key]
    try:
        timestamp = datetime.fromisoformat(raw_value)
    except ValueError:
        message = f"`{raw_value}` is not a date. Write it as 2027-01-31 or 2027-01-31T09:30+09:00."
        raise _create_error(front_matter, (key,), message) from None
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


def _create_error(front_matter: YamlFile, key_path: KeyPath, message: str) -> SourceError:
    return SourceError(front_matter.create_finding(key_path, "bad-front-matter", message))
