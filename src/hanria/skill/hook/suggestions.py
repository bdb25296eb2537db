"""Finds the calls that the user has approved most often, and that still escalate."""

from __future__ import annotations

import json
from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

from ..constants import Outcome
from ..log.queries import iterate_decisions
from ..policy.mandate import Mandate
from ..policy.schema import validate_action_schema
from .permits import PermitError, list_missing_matches

MIN_APPROVAL_COUNT = 2
_MAX_CACHED_CALLS = 1024


class Suggestion(NamedTuple):
    """The `operations` of one call, and how many approved calls need the same permits."""

    operations: list[dict[str, Any]]
    approval_count: int


def list_suggestions(log_path: str, mandate: Mandate) -> tuple[list[Suggestion], int]:
    """Return the suggestions, most frequent first, and the count of calls that were skipped."""

    @lru_cache(_MAX_CACHED_CALLS)  # An agent repeats the same few calls.
    def compute_permit_key(operations_json: str) -> str | None:
        """Identify the permits that a call lacks. Return None if it can't be permitted."""
        try:
            matches = list_missing_matches(mandate, json.loads(operations_json))
        except PermitError:
            return None
        return "".join(sorted(set(map(json.dumps, matches))))

    counts: Counter[str] = Counter()
    examples: dict[str, list[dict[str, Any]]] = {}
    skipped_count = 0
    for row in iterate_decisions(log_path, outcome=Outcome.PERMIT):
        if not (row["host_approval"] or row["approval"]):
            continue
        if any(map(validate_action_schema, row["actions"])):  # Redaction can invalidate an action.
            skipped_count += 1
            continue
        operations = [action["operation"] for action in row["actions"]]
        if (key := compute_permit_key(json.dumps(operations))) is None:
            skipped_count += 1
        elif key:
            counts[key] += 1
            examples.setdefault(key, operations)
    suggestions = [
        Suggestion(examples[key], approval_count)
        for key, approval_count in counts.most_common()
        if approval_count >= MIN_APPROVAL_COUNT
    ]
    return suggestions, skipped_count
