"""Load another generator's YAML. Anchors and merge keys are resolved, and no tag is executed."""

from typing import Any

import yaml

from factsite.core.yaml_loader import MAX_DEPTH, KeyPath, YamlFile
from factsite.importer.source_site import Location, create_source_error

MAX_NODES = 200_000  # Counted after alias expansion, which can be exponential.
_STANDARD_TAG_PREFIX = "tag:yaml.org,2002:"


def load_foreign_yaml(text: str, file: str, first_line: int = 1) -> YamlFile:
    """Parse a mapping, with scalars as strings and null as None. Raises SourceError if invalid.

    `!ENV [NAME, default]` gives its default, and a `!!python/…` node gives `{"tag", "value"}`.
    """
    lines: dict[KeyPath, int] = {(): first_line}

    def convert_node(node: yaml.Node, key_path: KeyPath) -> Any:
        location = Location(file, lines.setdefault(key_path, first_line + node.start_mark.line))
        if len(key_path) > MAX_DEPTH or len(lines) > MAX_NODES:
            message = f"This YAML exceeds {MAX_DEPTH} levels or {MAX_NODES:,} values."
            raise create_source_error(location, message)
        value: Any = None if node.tag == f"{_STANDARD_TAG_PREFIX}null" else node.value
        if isinstance(node, yaml.SequenceNode):
            value = [convert_node(item, (*key_path, index)) for index, item in enumerate(value)]
        elif isinstance(node, yaml.MappingNode):
            value = convert_mapping(node, key_path)
        if node.tag == "!ENV":
            return value[-1] if isinstance(value, list) and len(value) > 1 else None
        if node.tag.startswith(f"{_STANDARD_TAG_PREFIX}python/"):
            return {"tag": node.tag, "value": value}
        return value

    def convert_mapping(node: yaml.MappingNode, key_path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, child in node.value:
            name = key.value if isinstance(key, yaml.ScalarNode) else "?"
            lines[*key_path, name] = first_line + key.start_mark.line
            mapping[name] = convert_node(child, (*key_path, name))
        merged = mapping.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            mapping = get_mapping(base) | mapping
        return mapping

    try:
        node = yaml.compose(text, yaml.SafeLoader)
    except RecursionError:
        message = f"This YAML exceeds {MAX_DEPTH} levels."
        raise create_source_error(Location(file, first_line), message) from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", "it has a control character")
        location = Location(file, first_line + (mark.line if mark else 0))
        hint = "Use ASCII spaces, not tabs or no-break spaces, and quote text that contains `: `."
        raise create_source_error(location, f"This is not valid YAML: {problem}. {hint}") from None
    data = convert_node(node, ()) if node else {}
    if not isinstance(data, dict):
        message = "This YAML is not a mapping of `key: value` lines."
        raise create_source_error(Location(file, first_line), message)
    return YamlFile(file, data, lines)


def get_mapping(value: Any) -> dict[str, Any]:
    """Return `value` if it is a mapping, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def get_list(value: Any) -> list[Any]:
    """Return `value` if it is a list, an empty list for None, and otherwise `[value]`."""
    return value if isinstance(value, list) else [] if value is None else [value]


def get_text(value: Any) -> str:
    """Return `value` on one line if it is a string, and otherwise an empty string."""
    return " ".join(value.split()) if isinstance(value, str) else ""
