"""Locate errors in JSON text by line, which `json` doesn't track. Imported only on errors."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from enum import Enum, auto

from .errors import JsonPath

_JSON_TOKEN_PATTERN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{},\n]|[^][{},:"\s]+')


def describe_syntax_error(error: json.JSONDecodeError) -> str:
    """Format `error` with its line and column, and a specific hint for common syntax mistakes."""
    text_before, text_after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not text_before and not text_after:
        message = "it is empty"
    elif text_after.startswith(("//", "/*", "#")):
        message = "JSON has no comments"
    elif text_after.startswith("```"):
        message = "remove the Markdown fence"
    elif re.match(r",\s*[]}]", text_before[-1:] + text_after) or re.match(r",\s*[]}]", text_after):
        message = "remove the comma before the closing bracket"
    elif text_after.startswith(("'", "\u201c", "\u2018")):
        message = "use straight double quotes"
    else:
        message = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"line {error.lineno}, column {error.colno}: this is not JSON ({message})"


class ViolationKind(Enum):
    """A strict-JSON rule that syntactically valid JSON can break."""

    DUPLICATE_KEY = auto()
    TOO_DEEP = auto()
    BAD_NUMBER = auto()


def find_first_violation(
    text: str, max_depth: int, decoder: json.JSONDecoder
) -> tuple[ViolationKind, int | None]:
    """Return the kind and line number of the first violation in syntactically valid `text`."""
    seen_keys: list[set[str | int]] = []  # One set per open container.
    for line, json_path, token, is_key in _iterate_tokens(text):
        if is_key:
            if json_path[-1] in seen_keys[len(json_path) - 1]:
                return ViolationKind.DUPLICATE_KEY, line
            seen_keys[len(json_path) - 1].add(json_path[-1])
        elif token in "{[":
            if len(json_path) >= max_depth:
                return ViolationKind.TOO_DEEP, line
            seen_keys[len(json_path) :] = [set()]
        elif not token.startswith('"'):
            try:
                decoder.raw_decode(token)
            except ValueError:
                return ViolationKind.BAD_NUMBER, line
    return ViolationKind.TOO_DEEP, None


def find_line_numbers(text: str, json_paths: list[JsonPath]) -> list[int]:
    """Return the line number of each of `json_paths`, or of its nearest existing ancestor."""
    ancestors = {path[:end] for path in json_paths for end in range(len(path) + 1)}
    lines: dict[JsonPath, int] = {}
    for line, path, _, _ in _iterate_tokens(text):
        if path in ancestors:
            lines.setdefault(path, line)
    return [max(lines.get(path[:end], 1) for end in range(len(path) + 1)) for path in json_paths]


def _iterate_tokens(text: str) -> Iterator[tuple[int, JsonPath, str, bool]]:
    """Yield `(line number, JSON path, token, is_key)` for each key and each start of a value."""
    line, expects_key = 1, False
    json_path: list[str | int] = []
    for match in _JSON_TOKEN_PATTERN.finditer(text):
        token = match[0]
        if token == "\n":
            line += 1
        elif token in "}]":
            json_path.pop()
            expects_key = False
        elif token == ",":
            if isinstance(json_path[-1], int):
                json_path[-1] += 1
            else:
                expects_key = True
        else:
            if expects_key:
                json_path[-1] = json.loads(token)
            yield line, tuple(json_path), token, expects_key
            expects_key = token == "{"
            if token in "{[":
                json_path.append("" if expects_key else 0)
