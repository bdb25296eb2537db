"""Mandate templates. They are stored without an expiry, which is added on instantiation."""

from __future__ import annotations

import json
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

TEMPLATE_NAMES = (
    "payments-ceiling",
    "file-sandbox",
    "outbound-email",
    "deploy-gate",
    "read-only-research",
)
DEFAULT_LIFETIME = timedelta(days=30)
_INLINE_OBJECT_KEYS = {
    "value",
    "currency",
    "decimals",
    "per",
    "count",
    "min",
    "max",
    "max_items",
    "one_of",
}


def instantiate_template(directory: Path, name: str, now: datetime | None = None) -> dict[str, Any]:
    """Load the template `name` from `directory`, with an expiry `DEFAULT_LIFETIME` after `now`."""
    if name not in TEMPLATE_NAMES:
        raise ValueError(f"There is no such template. Choose from {', '.join(TEMPLATE_NAMES)}.")
    return instantiate_document(json.loads((directory / f"{name}.json").read_bytes()), now)


def instantiate_document(template: dict[str, Any], now: datetime | None = None) -> dict[str, Any]:
    """Return `template` with `not_valid_after` inserted after `purpose`."""
    leading_fields = {key: template[key] for key in ("schema_version", "mandate_id", "purpose")}
    return {**leading_fields, "not_valid_after": compute_expiry(DEFAULT_LIFETIME, now), **template}


def compute_expiry(lifetime: timedelta, now: datetime | None = None) -> str:
    """Return `now + lifetime` as an RFC 3339 timestamp in UTC."""
    expiry = (now or datetime.now(timezone.utc)).astimezone(timezone.utc) + lifetime
    return f"{expiry:%Y-%m-%dT%H:%M:%SZ}"


def format_mandate_json(value: object, indent: str = "") -> str:
    """Format JSON for hand editing: one field per line, with scalar lists and amounts inline."""
    child_indent = indent + "  "
    if isinstance(value, dict) and value and not value.keys() <= _INLINE_OBJECT_KEYS:
        fields = (
            f"{child_indent}{json.dumps(key)}: {format_mandate_json(value[key], child_indent)}"
            for key in value
        )
        return "{\n" + ",\n".join(fields) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return (
            "[\n"
            + ",\n".join(child_indent + format_mandate_json(item, child_indent) for item in value)
            + f"\n{indent}]"
        )
    return json.dumps(value)
