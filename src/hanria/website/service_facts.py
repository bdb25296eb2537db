"""Extract the check service's facts. As a script, print the bundled site's facts as JSON."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from factsite.core.diagnostics import SourceError
from factsite.core.filesystem import read_text
from factsite.core.schema_validation import parse_json
from factsite.facts.loader import load_facts
from factsite.facts.model import Facts
from hanria.resources import SOURCES_DIRECTORY
from hanria.service.descriptors.facts import ServiceFacts

_SCHEMA_FILE_STEMS = {
    "Mandate": "mandate",
    "Action": "action-request",
    "Outcome": "action-outcome",
    "Receipt": "receipt",
}


def extract_service_facts(facts: Facts, root: Path | None = None) -> ServiceFacts:
    """Convert `facts` to plain data. The schemas are read from `root`, and are empty without it."""
    first_claims = {claim.fact: claim for claim in reversed(facts.claims.values())}
    return ServiceFacts(
        values={path: facts[path] for path in facts.values},
        claims={
            path: facts.fill_placeholders(claim.get_message().text)
            for path, claim in first_claims.items()
        },
        schemas=_load_document_schemas(root) if root else {},
    )


def _load_document_schemas(root: Path) -> dict[str, dict[str, Any]]:
    """Load the schemas for embedding in another document. They must not contain `$ref`."""
    schemas = {}
    for name, stem in _SCHEMA_FILE_STEMS.items():
        path = f"schemas/{stem}.schema.json"
        schema = parse_json(read_text(root.resolve(), path), path)
        schemas[name] = {key: value for key, value in schema.items() if key != "$schema"}
    schemas["Outcome"]["properties"]["receipt"] = schemas["Receipt"]
    return schemas


def _print_package_facts() -> None:
    try:
        facts = extract_service_facts(load_facts(SOURCES_DIRECTORY), SOURCES_DIRECTORY)
    except SourceError as error:
        sys.exit(str(error))
    print(json.dumps(asdict(facts)))


if __name__ == "__main__":
    _print_package_facts()
