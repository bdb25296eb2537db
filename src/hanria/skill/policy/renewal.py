"""Replace a mandate's expiry while preserving every other byte of its file."""

from __future__ import annotations

import json
import re

from ..strict_json import STRICT_DECODER

MAX_DAYS = 3650
_EXPIRY_KEY = "not_valid_after"
# Codecs with explicit endianness treat the BOM as an ordinary character, and so preserve it.
_ENDIANNESS_BY_BOM = {b"\xff\xfe": "-le", b"\xfe\xff": "-be", b"\0\0": "-be"}


def replace_expiry(data: bytes, expiry: str) -> bytes:
    """Return the well-formed mandate `data` with `not_valid_after` set to `expiry`."""
    encoding = detect_encoding(data)
    text = data.decode(encoding)
    fields = locate_top_level_fields(text)
    if _EXPIRY_KEY in fields:
        _, _, start, end = fields[_EXPIRY_KEY]
        replacement = json.dumps(expiry)
    else:
        whitespace, separator, _, end = fields["purpose"]
        start, replacement = end, f',{whitespace}"{_EXPIRY_KEY}"{separator}{json.dumps(expiry)}'
    return (text[:start] + replacement + text[end:]).encode(encoding)


def detect_encoding(data: bytes) -> str:
    """Return the codec that decodes the JSON `data` and encodes it again to the same bytes."""
    encoding = json.detect_encoding(data).removesuffix("-sig")
    return encoding + _ENDIANNESS_BY_BOM[data[:2]] if encoding in ("utf-16", "utf-32") else encoding


def locate_top_level_fields(text: str) -> dict[str, tuple[str, str, int, int]]:
    """Map each top-level key to `(leading whitespace, separator, value start, value end)`."""
    field_start_pattern = re.compile(r'\s*[{,](\s*)("(?:[^"\\]|\\.)*")(\s*:\s*)')
    fields, end = {}, text.index("{")
    while match := field_start_pattern.match(text, end):
        _, end = STRICT_DECODER.raw_decode(text, match.end())
        fields[json.loads(match[2])] = match[1], match[3], match.end(), end
    return fields
