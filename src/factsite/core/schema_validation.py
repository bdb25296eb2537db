"""Validate a YAML file against a JSON Schema, with a hint for fixing each error."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jsonschema_rs

from factsite.core.diagnostics import Finding, SourceError, format_suggestion
from factsite.core.filesystem import read_text
from factsite.core.yaml_loader import KeyPath, YamlFile

_TYPE_NAMES = {"object": "a mapping", "array": "a list", "string": "text"}


def parse_json(text: str, file: str) -> dict[str, Any]:
    """Parse `text` as a JSON object, or raise SourceError for `file`."""
    try:
        document = json.loads(text)
        if not isinstance(document, dict):
            raise ValueError("the top level must be an object")
    except (ValueError, RecursionError) as error:
        message = f"Invalid JSON: {error}. Correct it."
        line = getattr(error, "lineno", 1)
        raise SourceError(Finding(file, line, "bad-source", "", message)) from None
    return document


def create_schema_error(file: str, error: Exception) -> SourceError:
    """Create the SourceError for a schema `file` that failed to compile with `error`."""
    message = f"This is not a valid JSON Schema: {str(error).splitlines()[0]}. Correct it."
    return SourceError(Finding(file, 1, "bad-source", "", message))


class Schema:
    """A compiled JSON Schema."""

    def __init__(self, schema: dict[str, Any]) -> None:
        """Compile `schema`. Raises ValueError if it is invalid."""
        self.schema = schema
        # `offline` stops a site's `$ref` from reading a local file or fetching a URL.
        self._validator = jsonschema_rs.validator_for(schema, validate_formats=True, offline=True)

    @classmethod
    def load_file(cls, root: Path, file: str) -> Schema:
        """Load the schema `file` under `root`, or raise SourceError."""
        try:
            return cls(parse_json(read_text(root, file), file))
        except ValueError as error:
            raise create_schema_error(file, error) from None

    def format_allow_hint(self, key_path: KeyPath, kind: str) -> str:
        """Return a hint on extending the schema at `key_path`. `kind` is `key` or `value`."""
        return ""

    def get_subschema(self, key_path: KeyPath) -> dict[str, Any]:
        """Return the subschema for `key_path`, or `{}`. A `$ref` sets `title` to its name."""
        subschema = self.schema
        for segment in key_path:
            child_schema = subschema.get("properties", {}).get(segment) or subschema.get(
                "additionalProperties"
            )
            subschema = subschema.get("items") or child_schema or {}
            subschema = subschema if isinstance(subschema, dict) else {}
            if "$ref" in subschema:
                name = subschema["$ref"].rpartition("/")[2]
                subschema = {**self.schema.get("$defs", {}).get(name, {}), "title": name}
        return subschema

    def validate_file(self, source: YamlFile, rule: str) -> None:
        """Raise SourceError with a `rule` finding for each schema violation in `source`."""
        findings: dict[object, Finding] = {}
        for error in self._validator.iter_errors(source.data):
            for key_path, message in self._describe_error(error):
                # Report a string once, even if it violates several keywords.
                error_key = key_path if isinstance(error.instance, str) else (key_path, message)
                findings.setdefault(error_key, source.create_finding(key_path, rule, message))
        if findings:
            raise SourceError(*findings.values())

    def _describe_error(
        self, error: jsonschema_rs.ValidationError
    ) -> Iterator[tuple[KeyPath, str]]:
        key_path = tuple(error.instance_path)
        name = f"`{'.'.join(map(str, key_path))}`" if key_path else "the top level"
        subschema, error_kinds = self.get_subschema(key_path), jsonschema_rs.ValidationErrorKind
        match error.kind:
            case error_kinds.AdditionalProperties(unexpected=keys):
                known_keys = subschema.get("properties", {})
                for key in keys:
                    hint = (
                        format_suggestion(key, known_keys) or f" Use only {', '.join(known_keys)}."
                    )
                    hint += self.format_allow_hint((*key_path, key), "key")
                    yield (*key_path, key), f"Unknown key `{key}` in {name}.{hint}"
            case error_kinds.Required(property=key):
                # A misspelled required key is already reported as an unknown key.
                if not _has_misspelled_key(str(key), error.instance, subschema):
                    yield key_path, f"The key `{key}` is missing from {name}. Add it."
            case error_kinds.Enum(options=options):
                hint = f"Use one of: {', '.join(map(str, options))}."
                hint += self.format_allow_hint(key_path, "value")
                yield key_path, f"{name} can't be `{error.instance}`. {hint}"
            case error_kinds.Type(types=[kind]) if kind in _TYPE_NAMES:
                yield key_path, f"{name} must be {_TYPE_NAMES[kind]}. Change its type."
            case error_kinds.Type():
                hint = 'Give it `"type": "string"` in the schema, with a `pattern` if needed.'
                yield key_path, f"{name} is read as text, like every YAML scalar. {hint}"
            case error_kinds.Pattern() if "description" in subschema and error.instance:
                yield (
                    key_path,
                    f"{name} can't be `{error.instance}`. Expected: {subschema['description']}.",
                )
            case _:
                expected = subschema.get("description") or subschema.get("format")
                hint = f"Expected: {expected}." if expected else "Correct it."
                yield key_path, f"In {name}, {error.message}. {hint}"


def _has_misspelled_key(key: str, instance: Any, subschema: dict[str, Any]) -> bool:
    """Return whether an unknown key of `instance` is a likely typo of the required `key`."""
    known_keys = subschema.get("properties", {})
    unknown_keys = (
        instance.keys() - known_keys.keys()
        if subschema.get("additionalProperties") is False
        else ()
    )
    return any(
        f"`{key}`" in format_suggestion(unknown_key, known_keys) for unknown_key in unknown_keys
    )
