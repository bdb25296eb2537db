"""Load `track`, `include` and `exclude` from a facts file, and read each fact's source."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from factsite.core.diagnostics import Finding, SourceError, format_command, format_suggestion
from factsite.core.filesystem import read_text
from factsite.core.yaml_loader import KeyPath, YamlFile, load_yaml
from factsite.tracking.model import Kind, TrackedFact
from factsite.tracking.sources import Source, extract_value

FACTS_FILES = ("facts.yaml", "data/facts.yaml")
TRACKING_KEYS = ("track", "include", "exclude")
_FACT_KEYS = ("kind", "value", "source", "previous", "names")


class Configuration(NamedTuple):
    """What `check` reads from the facts file `file`."""

    file: str
    facts: list[TrackedFact]
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    is_site: bool  # If True, `facts` is empty: the site's loader supplies the tracked facts.


def find_facts_file(root: Path) -> str | None:
    """Return the first of `FACTS_FILES` that exists under `root`."""
    return next((file for file in FACTS_FILES if (root / file).exists()), None)


def load_configuration(root: Path) -> Configuration:
    """Load the facts file under the resolved `root`. Raises SourceError if missing or invalid."""
    if not (file := find_facts_file(root)):
        message = (
            f"There is no facts file in {root}. Pass the directory that has one to --root, "
            f"or run `{format_command('init')}`."
        )
        raise SourceError(Finding(FACTS_FILES[0], 1, "bad-source", "", message))
    source = load_yaml(read_text(root, file), file)
    is_site = file == FACTS_FILES[1] and isinstance(source.data, dict) and "claims" in source.data
    if not is_site:  # The build validates a site's other keys.
        _validate_mapping(source, (), source.data, TRACKING_KEYS)
        if not source.data.get("track"):
            raise _create_error(source, ("track",), "`track` has no facts, so nothing is checked.")
    include, exclude = (
        _parse_strings(source, (key,), source.data.get(key, [])) for key in TRACKING_KEYS[1:]
    )
    facts = [] if is_site else parse_tracked_facts(root, source)
    return Configuration(file, facts, include, exclude, is_site)


def parse_tracked_facts(root: Path, source: YamlFile) -> list[TrackedFact]:
    """Return the facts under `track` in `source`, reading their sources under the resolved `root`.

    Raises SourceError with one finding for each invalid fact.
    """
    entries = source.data.get("track") or {}
    _validate_mapping(source, ("track",), entries)
    facts, findings = [], []
    for fact_id, entry in entries.items():
        try:
            facts.append(_parse_fact(root, source, fact_id, entry))
        except SourceError as error:
            findings += error.findings
    if findings:
        raise SourceError(*findings)
    return facts


def _parse_fact(root: Path, source: YamlFile, fact_id: str, entry: Any) -> TrackedFact:
    key_path = ("track", fact_id)
    _validate_mapping(source, key_path, entry, _FACT_KEYS)
    kind = _parse_string(source, (*key_path, "kind"), entry.get("kind", Kind.VALUE))
    if kind not in Kind:
        message = f"Unknown kind `{kind}`. Use one of: {', '.join(Kind)}."
        raise _create_error(source, (*key_path, "kind"), message)
    if ("value" in entry) == ("source" in entry):
        message = f"`{fact_id}` needs exactly one of `value` and `source`."
        raise _create_error(source, key_path, message)
    if "value" in entry:
        value, file = _parse_string(source, (*key_path, "value"), entry["value"]), source.file
    else:
        value, file = _read_source(root, source, (*key_path, "source"), entry["source"])
    if kind == Kind.MINIMUM and not re.fullmatch(r"v?\d{1,9}(\.\d{1,9})*", value):
        message = (
            f"The minimum `{fact_id}` is `{value}`, not a version such as 3.12. "
            "Correct `value`, or select the number with the source's `pattern`."
        )
        raise _create_error(source, key_path, message)
    previous, names = (
        _parse_strings(source, (*key_path, key), entry.get(key, []))
        for key in ("previous", "names")
    )
    fact = TrackedFact(fact_id, value, Kind(kind), (), names or (fact_id.replace("_", " "),), file)
    return fact._replace(previous=tuple(text for text in dict.fromkeys(previous) if text != value))


def _read_source(root: Path, source: YamlFile, key_path: KeyPath, entry: Any) -> tuple[str, str]:
    """Return the value that the `source:` mapping `entry` selects, and the file that has it."""
    _validate_mapping(source, key_path, entry, Source._fields)
    if "file" not in entry:
        raise _create_error(source, key_path, "`source` needs a `file`.")
    location = Source(
        **{key: _parse_string(source, (*key_path, key), text) for key, text in entry.items()}
    )
    try:
        return extract_value(location, read_text(root, location.file)), location.file
    except SourceError as error:
        message = f"{location.file}: {error.findings[0].message}"
    except ValueError as error:
        message = str(error)
    raise _create_error(source, key_path, message)


def _validate_mapping(
    source: YamlFile, key_path: KeyPath, data: Any, allowed_keys: Collection[str] = ()
) -> None:
    if not isinstance(data, dict):
        subject = f"`{key_path[-1]}`" if key_path else "The facts file"
        raise _create_error(source, key_path, f"{subject} must be a mapping of `key: value` pairs.")
    for key in data:
        if allowed_keys and key not in allowed_keys:
            hint = format_suggestion(key, allowed_keys) or f" Use: {', '.join(allowed_keys)}."
            raise _create_error(source, (*key_path, key), f"Unknown key `{key}`.{hint}")


def _parse_string(source: YamlFile, key_path: KeyPath, data: Any) -> str:
    if not isinstance(data, str) or not data.strip():
        raise _create_error(source, key_path, f"`{key_path[-1]}` must be a non-empty string.")
    return data.strip()


def _parse_strings(source: YamlFile, key_path: KeyPath, data: Any) -> tuple[str, ...]:
    """Accept a list of strings, or one string."""
    items = data if isinstance(data, list) else [data]
    return tuple(_parse_string(source, key_path, item) for item in items)


def _create_error(source: YamlFile, key_path: KeyPath, message: str) -> SourceError:
    return SourceError(source.create_finding(key_path, "bad-fact", message))
