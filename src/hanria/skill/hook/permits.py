"""Extend a mandate document with the narrowest clauses that permit a given call."""

from __future__ import annotations

import re
from itertools import count
from typing import Any

from ..constants import Outcome
from ..credentials.scanner import mask_credentials
from ..policy.action import Operation
from ..policy.mandate import Mandate, MandateError
from .permit_matches import (
    PermitError,
    build_narrowest_match,
    is_api_read,
    needs_permit,
    plan_call_permit,
)
from .programs.narrow_targets import is_broad_target
from .tool_calls import ToolCall

__all__ = ["PermitError", "list_missing_matches", "permit_line", "permit_operations"]

Document = dict[str, Any]
# A permit can expose more operations: the hook only traverses a directory that is permitted.
_MAX_ANALYSIS_ROUNDS = 5
_MAX_NEW_CLAUSES = 20
_MAX_ID_LENGTH = 48


def permit_line(document: Document, line: str, directory: str, guard_paths: list[str]) -> Document:
    """Return the mandate `document`, changed to permit the shell `line` in `directory`.

    `guard_paths` is the result of `Guard.list_protected_paths`. Raise PermitError if the line is
    denied, or if no narrow change permits it.
    """
    event = {"tool_name": "Bash", "tool_input": {"command": line}, "cwd": directory}
    try:
        for _ in range(_MAX_ANALYSIS_ROUNDS):
            analysis = ToolCall(event, Mandate.from_dict(document), guard_paths).analysis
            if analysis.denial:
                raise PermitError("the hook denies it under every mandate")
            _require_no_denial(analysis.mandate, analysis.operations)
            matches, removals = plan_call_permit(analysis)
            if not (matches or removals):
                return document
            document = _add_permits(_remove_prefixes(document, removals), matches)
        raise PermitError("no clause matches all of its operations")
    except PermitError as error:
        raise PermitError(f"That line can't be permitted: {error}") from None


def permit_operations(document: Document, operations: list[dict[str, Any]]) -> Document:
    """Return the mandate `document` with permits for the `operations` of one logged call.

    Raise PermitError if one is restricted, or if its permit would be too broad.
    """
    try:
        matches = list_missing_matches(Mandate.from_dict(document), operations)
        return _add_permits(document, matches)
    except PermitError as error:
        raise PermitError(f"That call can't be permitted: {error}") from None


def list_missing_matches(mandate: Mandate, operations: list[dict[str, Any]]) -> list[Document]:
    """Return the match for each of the logged `operations` that no clause covers."""
    matches = []
    for operation in map(Operation.from_dict, operations):
        if not needs_permit(mandate, operation):
            continue
        if operation.amount or operation.counterparty or operation.kind == "transaction":
            raise PermitError("it needs a clause that limits its amount or counterparty")
        target = operation.target
        if operation.kind == "process" and is_broad_target(target) and not is_api_read(operation):
            target = ""
        matches.append(build_narrowest_match(mandate, operation, target))
    return matches


def _require_no_denial(mandate: Mandate, operations: list[dict[str, Any]]) -> None:
    if mask_credentials(operations) != operations:
        raise PermitError("it contains a credential")
    for operation in map(Operation.from_dict, operations):
        if (clause := mandate.find_matching_clause(operation)) and clause.effect == Outcome.DENY:
            raise PermitError(f"clause {clause.quoted_id} denies it")


def _remove_prefixes(document: Document, removals: list[tuple[str, str]]) -> Document:
    """Remove each `(clause id, prefix)`, and any clause that is left without a prefix."""
    clauses = []
    for clause in document["clauses"]:
        prefixes = clause["match"].get("target_prefix", [])
        remaining = [prefix for prefix in prefixes if (clause["id"], prefix) not in removals]
        if remaining == prefixes:
            clauses.append(clause)
        elif remaining:
            clauses.append(clause | {"match": clause["match"] | {"target_prefix": remaining}})
    return document | {"clauses": clauses}


def _add_permits(document: Document, matches: list[Document]) -> Document:
    """Append a permit for each distinct match. As the last clauses, they shadow no restriction."""
    clauses = list(document["clauses"])
    for index, match in enumerate(matches):
        if match in matches[:index]:
            continue
        if len(clauses) - len(document["clauses"]) == _MAX_NEW_CLAUSES:
            raise PermitError(f"it needs more than {_MAX_NEW_CLAUSES} clauses")
        clause_id = _generate_clause_id(match, {clause["id"] for clause in clauses})
        clauses.append({"id": clause_id, "effect": "permit", "match": match})
    document = document | {"clauses": clauses}
    try:
        Mandate.from_dict(document)
    except MandateError as error:
        problem = str(error.problems[0]).removesuffix(".")
        raise PermitError(f"the mandate would be malformed: {problem}") from None
    return document


def _generate_clause_id(match: Document, used_ids: set[str]) -> str:
    """Return an unused id from the verb and the last words of the target: `run-git-push`."""
    target = "".join(match["target_prefix"] + match.get("target_name", [])).lower()
    base_id = "-".join([*match["verb"], *re.findall("[a-z0-9]+", target)[-4:]])[:_MAX_ID_LENGTH]
    candidates = (f"{base_id}-{number}" if number > 1 else base_id for number in count(1))
    return next(candidate for candidate in candidates if candidate not in used_ids)
