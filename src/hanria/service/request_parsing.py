"""Parse request bodies with the skill's strict JSON rules and limits."""

import json
import re
from collections.abc import Iterator
from typing import Any

from hanria.service.descriptors.openapi import MAX_BODY_BYTES
from hanria.service.errors import InvalidJsonError, InvalidParamsError, RequestError
from hanria.skill.constants import MAX_BYTES, MAX_DEPTH
from hanria.skill.errors import DocumentError
from hanria.skill.strict_json import (
    DuplicateKeyError,
    JsonSyntaxError,
    NestingLimitError,
    decode_text,
    parse_json,
)

_MEMBER_NAME_PATTERN = re.compile(r'\s*[{,]\s*"[^"]*"\s*:\s*')
_METRIC_LABELS = {
    JsonSyntaxError: "syntax",
    DuplicateKeyError: "duplicate_key",
    NestingLimitError: "too_deep",
}


def read_json(body: bytes, envelope_depth: int) -> Any:
    """Parse a body in which `envelope_depth` levels surround each document."""
    try:
        return parse_json(body, max_bytes=MAX_BODY_BYTES, max_depth=MAX_DEPTH + envelope_depth)
    except DocumentError as error:
        metric_label, message = _METRIC_LABELS.get(type(error), "other"), str(error)
        if isinstance(error, NestingLimitError):  # The error's limit includes `envelope_depth`.
            message = f"a document is nested more than {MAX_DEPTH} levels deep"
        raise InvalidJsonError(metric_label, f"The request can't be read: {message}.") from None


def read_documents(body: bytes) -> Any:
    """Parse `{"mandate", "action"}`, and limit each document's source text to `MAX_BYTES`."""
    documents = read_json(body, envelope_depth=1)
    if len(body) > MAX_BYTES and isinstance(documents, dict) and len(documents) <= 2:
        max_document_bytes = max(
            (len(text.encode()) for text in _iterate_member_texts(decode_text(body))), default=0
        )
        if max_document_bytes > MAX_BYTES:
            reason = f"A document is too large: the limit for each is {MAX_BYTES} bytes."
            raise RequestError("document_too_large", reason)
    return documents


def _iterate_member_texts(text: str) -> Iterator[str]:
    """Yield the source text of each value in the JSON object `text`."""
    end = 0
    while name_match := _MEMBER_NAME_PATTERN.match(text, end):
        end = json.JSONDecoder().raw_decode(text, name_match.end())[1]
        end = len(text) - len(text[end:].lstrip())
        yield text[name_match.end() : end]


def require_fields(documents: Any, fields: tuple[str, ...]) -> None:
    """Raise InvalidParamsError unless `documents` is an object with exactly `fields`."""
    if not isinstance(documents, dict):
        metric_label = "not_an_object"
    elif documents.keys() == set(fields):
        return
    else:
        metric_label = next(
            (f"no_{name}" for name in fields if name not in documents), "unknown_field"
        )
    expected_fields = " and ".join(f"`{name}`" for name in fields)
    reason = f"Send a JSON object with only {expected_fields}."
    raise InvalidParamsError(metric_label, reason)
