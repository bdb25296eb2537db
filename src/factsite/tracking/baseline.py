"""The baseline: accepted findings, identified by their text so that they survive moved lines."""

import json
import posixpath
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import decode_text, read_bytes, write_file
from factsite.tracking.model import StaleValue

BASELINE_NAME = "facts.baseline"


class _BaselineEntry(NamedTuple):
    file: str
    fact: str
    value: str
    text: str


def _create_entry(stale_value: StaleValue) -> _BaselineEntry:
    text = " ".join(stale_value.source_line.split())
    return _BaselineEntry(stale_value.file, stale_value.fact.id, stale_value.text, text)


class Baseline:
    """The JSON Lines file beside `facts_file`. Raises SourceError if a line is invalid."""

    def __init__(self, root: Path, facts_file: str) -> None:
        self._root = root
        self.file = posixpath.join(posixpath.dirname(facts_file), BASELINE_NAME)
        exists = (root / self.file).exists()
        text = decode_text(read_bytes(root, self.file), self.file) if exists else ""
        self._entries = Counter(
            self._parse_line(line, line_number)
            for line_number, line in enumerate(text.split("\n"), start=1)
            if line.strip()
        )

    def _parse_line(self, line: str, line_number: int) -> _BaselineEntry:
        try:
            entry = _BaselineEntry(**json.loads(line))
            if all(isinstance(field, str) for field in entry):
                return entry
        except ValueError, TypeError, RecursionError:
            pass
        keys = ", ".join(_BaselineEntry._fields)
        message = f"This line is not a JSON object with the strings {keys}. Delete it."
        raise SourceError(Finding(self.file, line_number, "bad-baseline", line, message))

    def select_new(self, stale_values: Iterable[StaleValue]) -> list[StaleValue]:
        """Return the `stale_values` that the baseline lacks. One entry accepts one occurrence."""
        counts: Counter[_BaselineEntry] = Counter()
        new_values = []
        for stale_value in stale_values:
            entry = _create_entry(stale_value)
            counts[entry] += 1
            if counts[entry] > self._entries[entry]:
                new_values.append(stale_value)
        return new_values

    def update(self, stale_values: Iterable[StaleValue], checked_files: Collection[str]) -> None:
        """Replace the entries of `checked_files` with `stale_values`. Prune deleted files."""
        entries = [
            entry
            for entry in self._entries.elements()
            if entry.file not in checked_files and (self._root / entry.file).exists()
        ]
        entries += map(_create_entry, stale_values)
        self._entries = Counter(entries)
        lines = (json.dumps(entry._asdict(), ensure_ascii=False) for entry in sorted(entries))
        data = "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")
        write_file(self._root, self.file, data)
