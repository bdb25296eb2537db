"""Read a tracked fact's value from another file, by key, by pattern or by both."""

import re
from pathlib import PurePosixPath
from typing import Any, NamedTuple
lazy import json
lazy import tomllib

from factsite.core.diagnostics import SourceError, format_suggestion
from factsite.core.yaml_loader import load_yaml


class Source(NamedTuple):
    """The location of a value. `key` is dotted, and `pattern` is a regular expression."""

    file: str
    key: str = ""
    pattern: str = ""


def extract_value(source: Source, text: str) -> str:
    """Return the value in `text`, the content of `source.file`. Raises ValueError if none."""
    subject = source.file
    if source.key:
        text = _get_scalar(parse_data(source.file, text), source)
        subject = f"`{source.key}` in {source.file}"
    if source.pattern:
        try:
            match = re.search(source.pattern, text, re.MULTILINE)
        except re.PatternError as error:
            raise ValueError(f"`pattern` is not a valid regular expression: {error}.") from None
        if not match:
            raise ValueError(f"The pattern `{source.pattern}` matches nothing in {subject}.")
        text = match[1 if match.re.groups else 0] or ""
    if not (value := text.strip()):
        raise ValueError(f"The value from {subject} is empty.")
    if "\n" in value:
        raise ValueError(f"The value from {subject} has several lines. Add a `key` or `pattern`.")
    return value


def parse_data(file: str, text: str) -> Any:
    """Parse `text` by the extension of `file`. Floats stay strings, so 3.10 is not 3.1."""
    try:
        match PurePosixPath(file).suffix.lower():
            case ".toml":
                return tomllib.loads(text, parse_float=str)
            case ".json":
                return json.loads(text, parse_float=str)
            case ".yaml" | ".yml":
                return load_yaml(text, file).data
    except (ValueError, RecursionError, SourceError) as error:
        raise ValueError(f"{file} can't be parsed: {error}") from None
    raise ValueError(f"`key` needs a .toml, .json or .yaml file. Use `pattern` for {file}.")


def _get_scalar(data: Any, source: Source) -> str:
    segments = source.key.split(".")
    while segments:
        if isinstance(data, list):
            data = {str(index): item for index, item in enumerate(data)}
        members = data if isinstance(data, dict) else {}
        # A key may itself contain dots, so try each prefix of the remaining segments.
        for length in range(1, len(segments) + 1):
            if (key := ".".join(segments[:length])) in members:
                data, segments = members[key], segments[length:]
                break
        else:
            suggestion = format_suggestion(segments[0], members)
            raise ValueError(f"{source.file} has no key `{source.key}`.{suggestion}")
    if data is None or isinstance(data, dict | list):
        raise ValueError(f"`{source.key}` in {source.file} is not a string or a number.")
    return str(data).lower() if isinstance(data, bool) else str(data)
