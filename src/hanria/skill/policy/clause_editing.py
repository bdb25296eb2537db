"""Replace a mandate's clauses while preserving the text of everything that is unchanged."""

from __future__ import annotations

import re
from typing import Any

from ..strict_json import STRICT_DECODER
from .renewal import detect_encoding, locate_top_level_fields
from .templates import format_mandate_json

_ITEM_SEPARATOR_PATTERN = re.compile(r"\s*[\[,](\s*)(?=\{)")


def replace_clauses(data: bytes, clauses: list[dict[str, Any]]) -> bytes:
    """Return the well-formed mandate `data` with `clauses`, in its encoding and line endings."""
    encoding = detect_encoding(data)
    text = data.decode(encoding)
    _, _, start, end = locate_top_level_fields(text)["clauses"]
    separator, originals_by_id, offset = "\n    ", {}, start
    while offset < end and (match := _ITEM_SEPARATOR_PATTERN.match(text, offset)):
        clause, offset = STRICT_DECODER.raw_decode(text, match.end())
        separator = match[1]
        originals_by_id[clause["id"]] = clause, text[match.start(1) : offset]
    newline = "\r\n" if "\r\n" in text else "\n"
    items = []
    for clause in clauses:
        old_clause, source_text = originals_by_id.get(clause["id"], (None, ""))
        if clause != old_clause:
            formatted = format_mandate_json(clause, separator.lstrip("\r\n"))
            source_text = separator + formatted.replace("\n", newline)
        items.append(source_text)
    suffix = text[offset:] if originals_by_id else f"]{text[end:]}"
    return f"{text[:start]}[{','.join(items)}{suffix}".encode(encoding)
