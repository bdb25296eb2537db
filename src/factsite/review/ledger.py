"""The review ledger: which passages were reviewed, by whom, and for which scenarios.

The file is JSON Lines. A review record lists scenario ids under `holds`, and each scenario has one
line, with its id under `world`. The id is a digest of the scenario's facts and its line is never
removed, so the union of two ledgers is valid. Unknown keys are preserved.
"""

import hashlib
import io
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from factsite.core.diagnostics import Finding, SourceError, format_command
from factsite.core.filesystem import MAX_FILE_BYTES, decode_text, read_bytes, write_file
from factsite.facts.passage import Passage

LEDGER_FILE = "data/review-ledger.jsonl"
_CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
_CJK_LINE_BREAK = re.compile("(?<=[\u3000-\u9fff\uff00-\uffef])\n(?=[\u3000-\u9fff\uff00-\uffef])")

type LedgerRecord = dict[str, Any]
# Fact path -> the reviewed value. A review for any value stores the list of values that existed at
# the time, or None for a free-text fact.
type Scenario = Mapping[str, str | list[str] | None]


class PassageKey(NamedTuple):
    """The identity of a passage, independent of its file name and line wrapping.

    Passage ids are digests of this tuple, so the field order must not change.
    """

    text: str
    language: str
    source: str = ""  # Set only for a translation, which leaves the remaining fields empty.
    heading_path: tuple[str, ...] = ()
    about: tuple[str, ...] | None = None
    when: str = ""


def serialize_passage_key(key: PassageKey) -> dict[str, Any]:
    """Return `key` with the field names of the ledger and of `review --format json`."""
    return {
        "text": key.text,
        "language": key.language,
        "source": key.source,
        "place": key.heading_path,
        "about": key.about,
        "when": key.when,
    }


def _normalize_whitespace(text: str) -> str:
    if "\n" in text:
        text = _CJK_LINE_BREAK.sub("", text)
    elif "  " not in text and text.isprintable():
        return text.strip()
    return " ".join(text.split())


def get_passage_key(passage: Passage) -> PassageKey:
    """Return the key under which the review records of `passage` are stored."""
    _, _, language, text, about, heading_path, when, source, _, _ = passage
    if source:
        return PassageKey(_normalize_whitespace(text), language, _normalize_whitespace(source))
    about = about and tuple(sorted(about))
    return PassageKey(
        _normalize_whitespace(text),
        language,
        "",
        _normalize_heading_path(heading_path),
        about,
        str(when) if when else "",
    )


@lru_cache(maxsize=1024)  # Adjacent passages share a heading path.
def _normalize_heading_path(headings: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(_normalize_whitespace, headings))


def read_ledger_bytes(root: Path) -> bytes:
    """Return the content of the ledger under `root`, or b"" if there is none."""
    exists = os.path.lexists(root / LEDGER_FILE)
    return read_bytes(root.resolve(), LEDGER_FILE, 8 * MAX_FILE_BYTES) if exists else b""


def split_ledger_by_file(data: bytes) -> tuple[bytes, dict[str, bytes]]:
    """Group the lines of the ledger content `data` by their `file`, without parsing the JSON.

    The first result has the scenario lines. A line in an unexpected format gets a wrong group.
    """
    scenario_lines, lines_by_file = [], defaultdict[bytes, list[bytes]](list)
    for line in io.BytesIO(data + b"\n"):
        if line.startswith(b'{"world"'):
            scenario_lines.append(line)
        else:
            lines_by_file[line.partition(b'"file": "')[2].partition(b'"')[0]].append(line)
    groups = {os.fsdecode(file): b"".join(lines) for file, lines in lines_by_file.items()}
    return b"".join(scenario_lines), groups


class Ledger:
    """The review records and scenarios of one ledger file."""

    def __init__(self) -> None:
        self.scenarios: dict[str, Scenario] = {}
        # One record per reviewer. A git merge can leave duplicates, and all of them are valid.
        self.records: dict[PassageKey, list[LedgerRecord]] = {}
        # First-format records, until `migrate_legacy_records` converts them.
        self.legacy_records: dict[PassageKey, list[LedgerRecord]] = {}

    @classmethod
    def load_file(cls, root: Path) -> Self:
        """Load the ledger under `root`. A missing file gives an empty ledger."""
        return cls.parse_bytes(read_ledger_bytes(root))

    @classmethod
    def parse_bytes(cls, data: bytes) -> Self:
        """Parse the ledger content `data`. Raise SourceError at the first invalid line."""
        ledger = cls()
        numbered_lines = enumerate(decode_text(data, LEDGER_FILE).split("\n"), start=1)
        lines = {line_number: line for line_number, line in numbered_lines if line.strip()}
        records = _parse_lines(list(lines.values()))
        for line_number, line in lines.items():
            try:
                ledger._add_record(next(records))
            except ValueError, TypeError, KeyError, AttributeError, RecursionError:
                raise SourceError(_build_invalid_line_finding(line_number, line)) from None
        return ledger

    def _add_record(self, record: LedgerRecord) -> None:
        """Validate and store one parsed line."""
        if "world" in record:
            parts = (part for value in record["facts"].values() for part in value or ())
            _require_strings([record["world"], *parts])
            self.scenarios[record["world"]] = record["facts"]
            return
        if "unconverted" in record:  # First-format records whose passage was absent at migration.
            for legacy_record in record["unconverted"]:
                self._add_record(legacy_record)
            return
        get_field = record.get
        about = None if get_field("about") is None else tuple(record["about"])
        key = PassageKey(
            record["text"],
            record["language"],
            get_field("source", ""),
            tuple(get_field("place", ())),
            about,
            get_field("when", ""),
        )
        is_legacy = "facts" in record
        values = record["facts"].values() if is_legacy else record["holds"].copy()
        _require_strings(
            [
                key.text,
                key.language,
                key.source,
                key.when,
                *key.heading_path,
                *(about or ()),
                *values,
            ]
        )
        (self.legacy_records if is_legacy else self.records).setdefault(key, []).append(record)

    def get_scenario_ids(self, key: PassageKey) -> list[str]:
        """Return the ids of the scenarios for which the passage `key` was accepted."""
        records = self.records.get(key, ())
        return [
            scenario_id
            for record in records
            for scenario_id in record["holds"]
            if scenario_id in self.scenarios
        ]

    def get_files(self, key: PassageKey) -> set[str]:
        """Return the files that contained the passage `key` when each reviewer accepted it."""
        return {str(record.get("file", "")) for record in self.records.get(key, ())}

    def register_scenario(self, scenario: Scenario) -> str:
        """Add `scenario` to the ledger if it is new, and return its id."""
        scenario = dict(sorted(scenario.items()))
        scenario_id = hashlib.sha256(json.dumps(scenario).encode()).hexdigest()[:8]
        self.scenarios[scenario_id] = scenario
        return scenario_id

    def accept_passage(
        self,
        key: PassageKey,
        file: str,
        scenario_ids: list[str],
        reviewer: str,
        extra_fields: Mapping[str, Any] = frozendict(),
    ) -> None:
        """Add `scenario_ids` to `reviewer`'s record for `key`. A new record gets `extra_fields`."""
        records = self.records.setdefault(key, [])
        record = next((candidate for candidate in records if candidate.get("by") == reviewer), None)
        if record is None:
            # Omit empty key fields. An empty `about` differs from an absent one, so it is kept.
            record = {
                name: value
                for name, value in serialize_passage_key(key).items()
                if value or name == "text"
            }
            if key.about is not None:
                record["about"] = key.about
            record |= {"file": file, "holds": [], "by": reviewer, **extra_fields}
            records.append(record)
        record["holds"] = sorted({*record["holds"], *scenario_ids})

    def save_file(self, root: Path) -> None:
        """Write the ledger under `root` atomically, sorted and without duplicate lines."""
        lines = dict.fromkeys(
            json.dumps(record, ensure_ascii=False) + "\n" for record in self._iterate_records()
        )
        write_file(root, LEDGER_FILE, "".join(lines).encode(errors="backslashreplace"))

    def _iterate_records(self) -> Iterator[LedgerRecord]:
        for key in sorted(self.records, key=lambda key: (key[:4], repr(key[4:]))):
            yield from self.records[key]
        for scenario_id in sorted(self.scenarios):
            yield {"world": scenario_id, "facts": self.scenarios[scenario_id]}


def _require_strings(values: list[str]) -> None:
    """Raise TypeError unless all `values` are strings. `join` is the fastest such check."""
    "".join(values)


def _parse_lines(lines: list[str]) -> Iterator[LedgerRecord]:
    """Parse all `lines` in one call, which is 3x faster, or lazily if one of them is invalid."""
    with suppress(ValueError, RecursionError):
        records: list[LedgerRecord] = json.loads(f"[{','.join(lines)}]")
        if len(records) == len(lines):
            return iter(records)
    return map(json.loads, lines)


def _build_invalid_line_finding(line_number: int, line: str) -> Finding:
    description = "This line is not a JSON review record or scenario. Delete it"
    if line.startswith(_CONFLICT_MARKERS):
        description = "This is a merge-conflict marker. Delete the markers and keep both sides"
    message = f"{description}, then run `{format_command('review')}`."
    return Finding(LEDGER_FILE, line_number, "bad-ledger", line, message)
