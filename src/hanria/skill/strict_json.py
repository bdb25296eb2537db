"""Strict JSON parsing, canonical JSON encoding, and digests."""

from __future__ import annotations

import json
from hashlib import sha256

from .constants import MAX_BYTES, MAX_DEPTH
from .errors import DocumentError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from os import PathLike
    from typing import Any

_MAX_INTEGER_DIGITS = 4300  # Python's default limit for `int(str)`.
_INVALID_NUMBER_MESSAGE = "a number is NaN, infinite or too large; write it as a string"
_BRACES_TO_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NON_STRUCTURAL_BYTES = bytes(range(256)).translate(None, b'[]{}"')


class JsonSyntaxError(DocumentError):
    """The text is not syntactically valid JSON."""


class DuplicateKeyError(DocumentError):
    """An object has the same key twice."""


class NestingLimitError(DocumentError):
    """The document is nested more than `max_depth` levels deep."""

    def __init__(self, max_depth: int, line: int | None = None) -> None:
        location = f"line {line}: " if line else ""
        super().__init__(f"{location}it is nested more than {max_depth} levels deep")


class _UnsupportedTypeError(TypeError):
    """A value has no JSON type. The message is the name of its Python type."""


def _reject_value(value: object) -> None:
    raise _UnsupportedTypeError(type(value).__name__)


# Encodes with sorted keys and no whitespace. A circular reference raises RecursionError.
encode_canonical_json = json.JSONEncoder(
    sort_keys=True,
    separators=(",", ":"),
    allow_nan=False,
    check_circular=False,
    default=_reject_value,
).encode


def compute_action_digest(action: object) -> str:
    """Return the hex digest that identifies a parsed action."""
    return hash_action_text(encode_canonical_json(action))


def compute_mandate_digest(mandate: object) -> str:
    """Return the hex digest that identifies a parsed mandate."""
    return hash_mandate_text(encode_canonical_json(mandate))


def hash_action_text(text: str) -> str:
    """Return the digest of an action whose canonical JSON is `text`."""
    return sha256(b"hanria-action-v1" + text.encode()).hexdigest()


def hash_mandate_text(text: str) -> str:
    """Return the digest of a mandate whose canonical JSON is `text`."""
    return sha256(text.encode()).hexdigest()


def copy_json(value: Any) -> Any:
    """Return a deep copy of parsed JSON."""
    return json.loads(json.dumps(value))


def parse_json(
    data: bytes | str,
    *,
    max_bytes: int = MAX_BYTES,
    max_depth: int = MAX_DEPTH,
    decoder: json.JSONDecoder | None = None,
) -> object:
    """Parse `data`. Raise DocumentError if it is invalid, ambiguous or exceeds a limit."""
    if (len(data) if isinstance(data, bytes) else _count_utf8_bytes(data)) > max_bytes:
        raise _build_size_error(max_bytes)
    text = decode_text(data)
    try:
        value = (decoder or STRICT_DECODER).decode(text)
    except json.JSONDecodeError as error:
        from .json_locations import describe_syntax_error

        parse_error: DocumentError = JsonSyntaxError(describe_syntax_error(error))
    except (ValueError, RecursionError):
        parse_error = _build_violation_error(text, max_depth)
    else:
        if not _exceeds_depth(text, max_depth):
            return value
        parse_error = _build_violation_error(text, max_depth)
    raise parse_error  # Outside `except`, so that no chained exception references the text.


def decode_text(data: bytes | str) -> str:
    """Decode `data` as `json.loads` does, and remove a byte order mark."""
    if isinstance(data, str):
        return data.removeprefix("\ufeff")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    raise DocumentError(f"line {line}: this is not UTF-8 or UTF-16 text; save it as UTF-8")


def read_bytes(path: str | PathLike[str]) -> bytes:
    """Read at most `MAX_BYTES + 1` bytes, which is enough to detect an oversized file."""
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DocumentError(f"the file can't be read ({error.strerror})") from None


def read_file(path: str | PathLike[str]) -> bytes:
    """Like `read_bytes`, with `path` in the error message."""
    try:
        return read_bytes(path)
    except DocumentError as error:
        raise DocumentError(f"{path}: {error}") from None


def read_json(path: str | PathLike[str]) -> object:
    """Read and parse a JSON file, with `path` in the error message."""
    try:
        return parse_json(read_bytes(path))
    except DocumentError as error:
        raise DocumentError(f"{path}: {error}") from None


def encode_checked_document(value: object) -> str:
    """Return the canonical JSON of the object `value`, enforcing the same limits as for a file."""
    if not isinstance(value, dict):
        raise DocumentError("it must be a JSON object")
    try:
        text = encode_canonical_json(value)
    except RecursionError:
        raise NestingLimitError(MAX_DEPTH) from None
    except _UnsupportedTypeError as error:
        message = f"it contains a value of type {error}, which is not a JSON type"
        raise DocumentError(f"{message}; convert it to a string, list or dict") from None
    except TypeError:
        raise DocumentError("it contains an object key that is not a string") from None
    except ValueError:
        raise DocumentError(_INVALID_NUMBER_MESSAGE) from None
    if _exceeds_depth(text, MAX_DEPTH):
        raise NestingLimitError(MAX_DEPTH)
    if len(text) > MAX_BYTES:
        # ASCII escapes inflate canonical JSON, so measure the compact UTF-8 encoding instead.
        compact_text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        if _count_utf8_bytes(compact_text) > MAX_BYTES:
            raise _build_size_error(MAX_BYTES)
    return text


def _build_size_error(max_bytes: int) -> DocumentError:
    return DocumentError(f"it is larger than {max_bytes:,} bytes")


def _count_utf8_bytes(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


def _exceeds_depth(text: str, max_depth: int) -> bool:
    """Check valid JSON by its brackets, which is several times faster than traversing its value."""
    if text.count("{") + text.count("[") <= max_depth:
        return False
    if "\\" in text:  # Remove escapes, so that each remaining quote delimits a string.
        text = text.replace("\\\\", "").replace('\\"', "")
    delimiters = (
        text.encode(errors="surrogatepass")
        .translate(_BRACES_TO_BRACKETS, _NON_STRUCTURAL_BYTES)
        .replace(b'""', b"")
    )
    brackets = b"".join(delimiters.split(b'"')[::2])
    for _ in range(max_depth):
        brackets = brackets.replace(b"[]", b"")  # Removes the innermost level.
    return bool(brackets)


def _build_violation_error(text: str, max_depth: int) -> DocumentError:
    from .json_locations import ViolationKind, find_first_violation

    violation, line = find_first_violation(text, max_depth, STRICT_DECODER)
    if violation is ViolationKind.DUPLICATE_KEY:
        # Omit the key: the document has not been scanned for credentials.
        message = "a key appears twice in one object; remove one of the two"
        return DuplicateKeyError(f"line {line}: {message}")
    if violation is ViolationKind.BAD_NUMBER:
        return DocumentError(f"line {line}: {_INVALID_NUMBER_MESSAGE}")
    return NestingLimitError(max_depth, line)


def _build_unique_object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError
    return fields


def parse_finite_float(literal: str) -> float:
    """Parse a JSON number. Raise ValueError for NaN, infinity or overflow."""
    number = float(literal)
    if not abs(number) < float("inf"):
        raise ValueError
    return number


def _parse_bounded_integer(literal: str) -> int:
    if len(literal) > _MAX_INTEGER_DIGITS:
        raise ValueError
    return int(literal)


def create_strict_decoder(parse_float: Callable[[str], object]) -> json.JSONDecoder:
    """Create a decoder for `parse_json`. `parse_float` must reject non-finite numbers."""
    return json.JSONDecoder(
        object_pairs_hook=_build_unique_object,
        parse_float=parse_float,
        parse_constant=parse_finite_float,
        parse_int=_parse_bounded_integer,
    )


STRICT_DECODER = create_strict_decoder(parse_finite_float)
