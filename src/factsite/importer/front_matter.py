"""Convert another generator's front matter."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from factsite.core.diagnostics import SourceError
from factsite.importer.foreign_yaml import get_list, get_mapping, get_text, load_foreign_yaml
from factsite.importer.source_site import NOT_IMPORTED_RULE, Location, SourceSite

FRONT_MATTER = re.compile(r"---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_TEXT_KEYS = ("title", "description")


def convert_front_matter(site: SourceSite, file: str, text: str) -> tuple[dict[str, Any], str, int]:
    """Return the keys to keep, Markdown generated from other keys, and the body's offset.

    Raises SourceError for invalid YAML, since ignoring it could publish a draft.
    """
    if not (match := FRONT_MATTER.match(text)):
        return {}, "", 0
    try:
        source = load_foreign_yaml(match[1], file, first_line=2)
    except SourceError:
        if not re.match(r"\s*[\w-]+:", match[1]):
            return {}, "", 0  # Text between two thematic breaks.
        raise
    values = dict(source.data)
    converted: dict[str, Any] = {
        key: value for key in _TEXT_KEYS if (value := get_text(values.pop(key, None)))
    }
    if get_text(values.pop("draft", None)).lower() in ("true", "yes"):
        converted["draft"] = True
    if not isinstance(values.get("outline", {}), dict):
        converted["outline"] = values.pop("outline")
    home_blocks = list(_convert_home_page(values)) if values.get("layout") == "home" else []
    if values:
        location = Location(file, source.get_line(next(iter(values))))
        message = "The generator has no equivalent of these front matter keys."
        site.report(location, NOT_IMPORTED_RULE, ", ".join(values), message)
    return converted, "".join(f"{block}\n\n" for block in home_blocks), match.end()


def format_yaml(data: dict[str, Any]) -> str:
    """Serialize `data` in block style, without anchors or line wrapping."""
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        """Disable anchors, which the generator's YAML loader rejects."""
        return True


def _convert_home_page(values: dict[str, Any]) -> Iterator[str]:
    """Yield VitePress's `hero` and `features` as Markdown blocks, and remove them from `values`."""
    hero, features = get_mapping(values.pop("hero", None)), get_list(values.pop("features", None))
    del values["layout"]
    if hero.get("image"):
        values["hero"] = hero  # The image is not converted, so the key is reported.
    if name := get_text(hero.get("name")):
        yield f"# {name}"
    yield from filter(None, (get_text(hero.get(key)) for key in ("text", "tagline")))
    for action in map(get_mapping, get_list(hero.get("actions"))):
        yield f"- [{get_text(action.get('text'))}]({get_text(action.get('link'))})"
    for feature in map(get_mapping, features):
        title, link = get_text(feature.get("title")), get_text(feature.get("link"))
        yield f"## [{title}]({link})" if link else f"## {title}"
        yield get_text(feature.get("details"))
