"""The heading id algorithms of other generators."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from factsite.importer.foreign_yaml import get_mapping, get_text


def select_mkdocs_slug_function(toc_options: dict[str, Any]) -> Callable[[str], str]:
    """Return the equivalent of the `toc` extension's `slugify` option, identified by its name."""
    slugify = get_mapping(toc_options.get("slugify"))
    name, separator = get_text(slugify.get("tag")), get_text(toc_options.get("separator")) or "-"
    case = get_mapping(get_mapping(slugify.get("value")).get("kwds")).get("case")

    def create_pymdownx_slug(text: str) -> str:
        text = unicodedata.normalize("NFC", text).strip()
        if case in ("lower", "fold", "lower-ascii") or name.endswith(("uslugify", "gfm")):
            text = text.lower()
        return re.sub(r"[^\w\- ]", "", text).replace(" ", separator)

    def create_toc_slug(text: str) -> str:
        if not name.endswith("slugify_unicode"):
            text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        text = re.sub(r"[^\w\s-]", "", text).strip().lower()
        return re.sub(rf"[{re.escape(separator)}\s]+", separator, text)

    return create_pymdownx_slug if "pymdownx.slugs" in name else create_toc_slug


def create_vitepress_slug(text: str) -> str:
    """Create a heading id as VitePress does: punctuation separates words."""
    text = re.sub(r"[\u0300-\u036f\x00-\x1f]", "", unicodedata.normalize("NFKD", text))
    slug = re.sub(r"[\s!-/:-@\[-`{-~“”‘’]+", "-", text).strip("-").lower()
    return f"_{slug}" if slug[:1].isdigit() else slug
