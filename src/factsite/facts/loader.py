"""Load the facts file, validating its schema first and then its consistency."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import read_text
from factsite.core.yaml_loader import KeyPath, YamlFile, load_yaml
from factsite.extension import Extension, load_extensions
from factsite.facts import validation
from factsite.facts.history import load_history, simulate_history
from factsite.facts.model import FACTS_FILE, Facts
from factsite.facts.schema import BUILD_KEYS, FactsSchema
from factsite.facts.traversal import resolve_conditions
from factsite.tracking.model import TrackedFact
lazy from factsite.tracking.config import parse_tracked_facts

_RESERVED_KEY_MESSAGE = "The facts' JSON uses `history` for the lock's records. Rename this key."


def load_facts(
    root: Path, extensions: tuple[Extension, ...] | None = None, today: date | None = None
) -> Facts:
    """Load the facts file under `root`, or raise SourceError with its errors.

    `extensions`, if not None, overrides the file's `extensions` key. `today`, if not None, is the
    date for fact changes that facts.lock has not recorded.
    """
    root = root.resolve()
    source = load_yaml(read_text(root, FACTS_FILE), FACTS_FILE)
    statuses = source.data.get("statuses") if isinstance(source.data, dict) else None
    schema = FactsSchema.load_site_schema(
        root, list(statuses) if isinstance(statuses, dict) else []
    )
    tracked_facts: tuple[TrackedFact, ...] = ()
    if isinstance(source.data, dict) and "track" in source.data:
        # Reduce each entry to its value, so that it is a plain fact like any other.
        tracked_facts = tuple(parse_tracked_facts(root, source))
        values = {fact.id: fact.value for fact in tracked_facts}
        source = replace(source, data=source.data | {"track": values})
    return load_history(root, validate_facts(source, schema, extensions, tracked_facts), today)


def validate_facts(
    source: YamlFile,
    schema: FactsSchema,
    extensions: tuple[Extension, ...] | None = None,
    tracked_facts: tuple[TrackedFact, ...] = (),
) -> Facts:
    """Validate `source`, and return its facts with all conditions resolved."""
    _raise_on_errors(source, ("bad-fact", validation.check_condition_syntax(source.data)))
    all_entries = resolve_conditions(source.data, None)
    schema.validate_file(replace(source, data=all_entries), "bad-fact")
    extensions = load_extensions(source) if extensions is None else extensions
    extension_facts = {
        key: value for extension in extensions for key, value in extension.facts.items()
    }

    def create_facts(tree: dict[str, Any]) -> Facts:
        data = {key: value for key, value in tree.items() if key not in BUILD_KEYS}
        return Facts(
            source,
            data | {"surfaces": data.get("surfaces", {})} | extension_facts,
            schema,
            extensions,
            tracked_facts,
        )

    unresolved_facts = create_facts(all_entries)
    _raise_on_errors(
        source,
        ("bad-fact", validation.check_conditions(unresolved_facts)),
        ("bad-fact", validation.check_claims(unresolved_facts)),
        ("bad-fact", [(("history",), _RESERVED_KEY_MESSAGE)] if "history" in source.data else []),
    )
    facts = create_facts(resolve_conditions(source.data, unresolved_facts.settings))
    _raise_on_errors(
        source,
        ("incoherent-facts", validation.check_coherence(facts)),
        ("unknown-fact", validation.check_placeholders(facts)),
    )
    return facts


def _raise_on_errors(
    source: YamlFile, *errors_by_rule: tuple[str, Iterable[tuple[KeyPath, str]]]
) -> None:
    findings = [
        source.create_finding(key_path, rule, message)
        for rule, errors in errors_by_rule
        for key_path, message in errors
    ]
    if findings:
        raise SourceError(*findings)


def format_changes(changes: Mapping[str, str]) -> str:
    """Format `changes` as shell-quoted `what-if` arguments."""
    return shlex.join(f"{path}={value}" for path, value in changes.items())


def apply_changes(facts: Facts, changes: Mapping[str, str], today: date | None = None) -> Facts:
    """Return the facts as if `changes` were made `today`. Raises SourceError if invalid."""
    data = facts.source.data
    for path, value in changes.items():
        if path not in facts.settings:
            raise SourceError(
                Finding(FACTS_FILE, 1, "unknown-fact", path, facts.describe_unsettable_path(path))
            )
        data = _replace_value(data, path.split("."), value)
    source = replace(facts.source, data=data)
    changed_facts = validate_facts(source, facts.facts_schema, facts.extensions, facts.tracked)
    return simulate_history(changed_facts, facts.history, today)


def _replace_value(tree: Any, keys: list[str], value: str) -> Any:
    """Return a copy of `tree` with `value` at the path `keys`."""
    return tree | {keys[0]: _replace_value(tree[keys[0]], keys[1:], value)} if keys else value
