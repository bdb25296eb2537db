"""The facts file's schema: the generator's base schema, merged with the site's."""

import json
from pathlib import Path
from typing import Any

from factsite.core.filesystem import read_text
from factsite.core.schema_validation import Schema, create_schema_error, parse_json
from factsite.core.yaml_loader import KeyPath

SCHEMA_FILE = "schemas/facts.schema.json"
# Build configuration. These keys are not facts, and are never published.
BUILD_KEYS = (
    "extensions",
    "coherence",
    "rehearse",
    "also_audit",
    "allowed_spellings",
    "external_paths",
    "include",
    "exclude",
)
GENERATOR_KEYS = ("languages", "surfaces", "claims", "track", *BUILD_KEYS)


class FactsSchema(Schema):
    """The merged schema. A site can't override the subschemas of `GENERATOR_KEYS`."""

    @classmethod
    def load_site_schema(cls, root: Path, statuses: list[str]) -> FactsSchema:
        """Merge the optional site schema into the base schema, with `statuses` as an enum."""
        base_schema = json.loads(Path(__file__).with_name("base.schema.json").read_bytes())
        base_schema["$defs"]["status"] = {"enum": statuses} if statuses else {}
        exists = (root / SCHEMA_FILE).exists()
        site_schema = parse_json(read_text(root, SCHEMA_FILE), SCHEMA_FILE) if exists else {}
        try:
            Schema({**site_schema, "$defs": base_schema["$defs"] | site_schema.get("$defs", {})})
            definitions = base_schema["$defs"] | site_schema.get("$defs", {})
            merged = _merge_schemas(base_schema, site_schema, definitions) | {"$defs": definitions}
            merged["properties"] |= {key: base_schema["properties"][key] for key in GENERATOR_KEYS}
            return cls(merged)
        except (ValueError, TypeError) as error:
            raise create_schema_error(SCHEMA_FILE, error) from None

    def format_allow_hint(self, key_path: KeyPath, kind: str) -> str:
        """Return a hint that names the schema location to edit, unless the key is built in."""
        if key_path[0] in GENERATOR_KEYS:
            return ""
        parent_path = "".join(f"properties.{segment}." for segment in key_path[:-1])
        if kind == "key":
            entry = f'"{key_path[-1]}": {{"type": "string"}}'
            return f" To allow it, add `{entry}` under `{parent_path}properties` in {SCHEMA_FILE}."
        name = self.get_subschema(key_path).get("title")
        if name == "status":
            return " To allow it, add it under `statuses`."
        schema_path = f"$defs.{name}" if name else f"{parent_path}properties.{key_path[-1]}"
        return (
            f" To allow it, add it to the `enum` at `{schema_path}` in {SCHEMA_FILE}, "
            'or put `"type": "string"` there for any text.'
        )


def _merge_schemas(base_schema: Any, site_schema: Any, definitions: dict[str, Any]) -> Any:
    """Merge `properties` and `required` of two subschemas. For other keys, `site_schema` wins."""
    if not (
        isinstance(base_schema, dict)
        and isinstance(site_schema, dict)
        and base_schema.get("type") == "object"
    ):
        return site_schema
    site_schema = definitions.get(site_schema.get("$ref", "").rpartition("/")[2], site_schema)
    base_properties, additional_schema = (
        base_schema.get("properties", {}),
        base_schema.get("additionalProperties"),
    )
    if "additionalProperties" in site_schema:
        additional_schema = _merge_schemas(
            additional_schema, site_schema["additionalProperties"], definitions
        )
    fallback = additional_schema or base_schema.get("additionalProperties")
    site_properties = {
        key: _merge_schemas(base_properties.get(key, fallback), subschema, definitions)
        for key, subschema in site_schema.get("properties", {}).items()
    }
    required = list(
        dict.fromkeys([*base_schema.get("required", []), *site_schema.get("required", [])])
    )
    merged = {
        "properties": base_properties | site_properties,
        "required": required,
        "additionalProperties": additional_schema,
    }
    return base_schema | site_schema | merged
