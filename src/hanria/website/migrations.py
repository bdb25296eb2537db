"""Migrate a site that 0.8.0's `new` created, when the generator had no extensions."""

import json
import re
from pathlib import Path

from factsite.core.filesystem import decode_text, read_bytes, read_text
from factsite.core.yaml_loader import load_yaml
from factsite.facts.model import FACTS_FILE
from factsite.review.ledger import LEDGER_FILE
from hanria.resources import SOURCES_DIRECTORY

# Review records for the passages in 0.8.0's sources that its review didn't cover.
_RECORDS_FILE = Path(__file__).resolve().with_name("upgrade-verdicts.jsonl")
_ADDED_FACTS = """
# Code that adds to the generator: the skill's bundle, computed examples and `facts.code`.
extensions: [hanria]

# Facts that can't be true together.
coherence:
  - when: components.skill.status != released
    require: components.skill.distribution = withheld
    because: A skill that is not released can't have a download.
  - when: components.skill.distribution = withheld
    require: components.check.status = released
    because: A withheld skill sends readers to the hosted check.
  - when: components.payment.status = released
    require: components.review.status = released
    because: Payment follows review, so it can't be released first.
"""


def build_upgraded_files(root: Path) -> dict[str, str]:
    """Return the new text of each file to migrate: none unless `root` is a 0.8.0 HANRIA site."""
    text = read_text(root, FACTS_FILE)
    if not (root / "schemas/hanria.schema.json").exists():  # 0.8.0 required this file.
        return {}
    if "extensions" in load_yaml(text, FACTS_FILE).data:
        return {}
    # The facts file is written last, since its `extensions` key marks the migration as complete.
    facts = f"{text.rstrip()}\n{_ADDED_FACTS}"
    return {**_remove_next_cycle(root), LEDGER_FILE: _merge_ledger(root), FACTS_FILE: facts}


def _remove_next_cycle(root: Path) -> dict[str, str]:
    """Remove `next` from /boundaries/ if it and /status/ still point to each other."""
    status_file, boundaries_file = "content/status.md", "content/boundaries.md"

    def remove_next_key(file: str, url_path: str) -> str:
        text = read_text(root, file) if (root / file).is_file() else ""
        match = re.search(rf"(?m)^next: {url_path}\n", text.partition("\n---")[0] + "\n")
        return text[: match.start()] + text[match.end() :] if match else ""

    text = remove_next_key(boundaries_file, "/status/")
    return {boundaries_file: text} if text and remove_next_key(status_file, "/boundaries/") else {}


def _merge_ledger(root: Path) -> str:
    """Return the ledger plus the bundled review records, which match by text and heading path."""

    def read_lines(directory: Path, file: str) -> list[str]:
        text = decode_text(read_bytes(directory, file), file) if (directory / file).exists() else ""
        return [line for line in text.split("\n") if line.strip()]

    # The cards' text comes from this release's code, so they need this release's records.
    card_records = [
        line
        for line in read_lines(SOURCES_DIRECTORY, LEDGER_FILE)
        if json.loads(line).get("file", "/")[0] == "/"
    ]
    page_records = read_lines(_RECORDS_FILE.parent, _RECORDS_FILE.name)
    return (
        "\n".join(dict.fromkeys([*read_lines(root, LEDGER_FILE), *page_records, *card_records]))
        + "\n"
    )
