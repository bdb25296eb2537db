"""Build the manifest, a JSON document of the facts and translated claims, and its schema."""

from copy import deepcopy
from functools import reduce
from typing import Any

from factsite.facts.history import get_published_history
from factsite.facts.model import Facts
from factsite.i18n.catalogs import Catalogs

_STRING_SCHEMA = {"type": "string"}
_DATE_SCHEMA = {"type": "string", "format": "date"}
_HISTORY_SCHEMA = {
    "type": "object",
    "description": "The values of each tracked or claimed fact, oldest first, by its path.",
    "additionalProperties": {
        "type": "array",
        "items": {
            "type": "object",
            "additionalProperties": False,
            "required": ["value", "date"],
            "properties": {"value": _STRING_SCHEMA, "date": _DATE_SCHEMA},
        },
    },
}
_CLAIM_SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "required": ["value", "since", "evidence", "text"],
    "properties": {
        "value": _STRING_SCHEMA
        | {"description": "Today's value of the fact that the claim states."},
        "since": _DATE_SCHEMA | {"description": "The date on which `value` was first recorded."},
        "evidence": {
            "enum": ["tested", "stated"],
            "description": "Whether a test tries the claim, or it rests on the owner's word.",
        },
        "text": {
            "type": "object",
            "description": "The claim's sentence, in each language that has it.",
            "additionalProperties": _STRING_SCHEMA,
        },
    },
}


def get_manifest_url_path(facts: Facts) -> str:
    """Return the URL path at which the manifest is published."""
    return f"/.well-known/{_get_manifest_name(facts)}.json"


def _get_schema_url_path(facts: Facts) -> str:
    return f"/schemas/{_get_manifest_name(facts)}.schema.json"


def build_manifest_files(catalogs: Catalogs, base_url: str) -> dict[str, dict[str, Any]]:
    """Return the manifest and its schema, by path relative to the output directory."""
    facts = catalogs.facts
    return {
        get_manifest_url_path(facts)[1:]: build_manifest(catalogs, base_url),
        _get_schema_url_path(facts)[1:]: _build_manifest_schema(facts),
    }


def build_manifest(catalogs: Catalogs, base_url: str) -> dict[str, Any]:
    """Return the published facts with placeholders filled, and each claim in every language."""
    facts = catalogs.facts

    def fill_placeholders_recursively(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: fill_placeholders_recursively(child) for key, child in node.items()}
        if isinstance(node, list):
            return [fill_placeholders_recursively(item) for item in node]
        return facts.fill_placeholders(node.strip()) if isinstance(node, str) else node

    claims = {
        claim.id: {
            "value": claim.value,
            "since": facts.history[claim.fact][-1].date.isoformat(),
            "evidence": claim.evidence,
            "text": {
                code: catalogs.render_claim_sentence(claim.id, code)
                for code in facts.languages
                if catalogs.has_claim_sentence(claim.id, code)
            },
        }
        for claim in facts.claims.values()
    }
    header = {"$schema": base_url + _get_schema_url_path(facts), "base_url": base_url}
    data = fill_placeholders_recursively(facts.data)
    for *parent_keys, key in _get_unpublished_key_paths(facts):
        del reduce(dict.__getitem__, parent_keys, data)[key]
    history = {
        path: [{"value": record.value, "date": record.date.isoformat()} for record in records]
        for path, records in get_published_history(facts).items()
    }
    return {**header, **data, "claims": claims, "history": history}


def _get_unpublished_key_paths(facts: Facts) -> list[list[str]]:
    return [path.split(".") for path in facts.unpublished_paths]


def _get_manifest_name(facts: Facts) -> str:
    return next(
        (extension.manifest_name for extension in facts.extensions if extension.manifest_name),
        "facts",
    )


def _build_manifest_schema(facts: Facts) -> dict[str, Any]:
    """Return the facts schema, extended with the manifest's additional keys."""
    extension_schema = {"description": "Read from the product's code."}
    manifest_properties = {
        "$schema": _STRING_SCHEMA | {"description": "The address of this schema."},
        "base_url": _STRING_SCHEMA | {"description": "The address that the site was built for."},
        **{key: extension_schema for extension in facts.extensions for key in extension.facts},
        "claims": {
            "type": "object",
            "description": "Each claim, by its id.",
            "additionalProperties": _CLAIM_SCHEMA,
        },
        "history": _HISTORY_SCHEMA,
    }
    schema = deepcopy(facts.schema)
    for *parent_keys, key in _get_unpublished_key_paths(facts):
        subschema = reduce(
            lambda parent, key: parent.get("properties", {}).get(key, {}), parent_keys, schema
        )
        subschema["required"] = [name for name in subschema.get("required", []) if name != key]
    return schema | {
        "title": f"{_get_manifest_name(facts)}.json",
        "description": "The site's facts as data, under the keys of its facts file.",
        "required": list(dict.fromkeys([*schema["required"], *manifest_properties])),
        "properties": schema["properties"] | manifest_properties,
    }
