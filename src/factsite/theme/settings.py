"""Load data/theme.yaml, and decide whether a site uses the default theme."""

import os
from dataclasses import dataclass, field
from typing import Any

from factsite.content.source_files import SourceFiles
from factsite.core.schema_validation import Schema
from factsite.core.yaml_loader import YamlFile, load_yaml
from factsite.theme.labels import LABELS

THEME_FILE = "data/theme.yaml"
DEFAULT_FAVICON = "/favicon.svg"
_PAGE_LAYOUT_FILE = "site/layouts/page.html"


def _create_string_schema(pattern: str, description: str) -> dict[str, Any]:
    return {"type": "string", "pattern": pattern, "description": description}


_URL_PATH_SCHEMA = _create_string_schema(
    r"^/[^/\n][^\n]*$", "a URL path on this site, such as /logo.svg"
)
_SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "logo": _URL_PATH_SCHEMA,
        "favicon": _URL_PATH_SCHEMA,
        "accent": _create_string_schema(
            "^#[0-9A-Fa-f]{6}$", 'a colour in quotes, such as "#4051b5"'
        ),
        "edit_url": _create_string_schema(
            r"^https?://\S+\{path\}\S*$",
            "a URL with {path}, such as https://example.com/edit/main/content/{path}",
        ),
        "repository": _create_string_schema(r"^https?://\S+$", "an http or https URL"),
        "image_hosts": {
            "type": "array",
            "items": _create_string_schema(
                r"^https?://(\*\.)?[A-Za-z0-9.-]+(:[0-9]+)?$",
                "an origin with no path, such as https://images.example.com",
            ),
        },
        "stylesheets": {"type": "array", "items": _URL_PATH_SCHEMA},
        "labels": {
            "type": "object",
            "additionalProperties": False,
            "properties": dict.fromkeys(
                LABELS, _create_string_schema(r"\S", "text that is not blank")
            ),
        },
    },
}


@dataclass(frozen=True)
class ThemeSettings:
    """The keys of data/theme.yaml. Layouts read them as `theme`."""

    logo: str = ""
    favicon: str = DEFAULT_FAVICON
    accent: str = "#3451b2"
    edit_url: str = ""
    repository: str = ""
    image_hosts: list[str] = field(default_factory=list)
    stylesheets: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)  # Source-language text by English label.


def load_optional_yaml(sources: SourceFiles, file: str) -> YamlFile | None:
    """Parse `file`, or return None if it does not exist. Raise SourceError if it is invalid."""
    if not os.path.lexists(sources.root / file):
        return None
    return load_yaml(sources.read_text(file), file)


def load_theme_settings(sources: SourceFiles) -> ThemeSettings | None:
    """Return the settings, or None for a site with its own page.html and no data/theme.yaml."""
    source = load_optional_yaml(sources, THEME_FILE)
    if source is None:
        return None if os.path.lexists(sources.root / _PAGE_LAYOUT_FILE) else ThemeSettings()
    Schema(_SCHEMA).validate_file(source, "bad-theme")
    return ThemeSettings(**source.data)
