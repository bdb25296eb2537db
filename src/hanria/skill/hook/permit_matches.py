"""Derives the narrowest `match` of a clause that would permit an escalated operation."""

from __future__ import annotations

import os
import re

from ..constants import Outcome
from ..errors import DocumentError, quote_text
from ..policy.action import Operation
from ..policy.path_resolver import convert_path_to_target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..policy.clauses import Clause
    from ..policy.mandate import Mandate
    from .analysis_result import AnalysisResult

    Match = dict[str, Any]


class PermitError(DocumentError):
    """No narrow change to the mandate would permit the call."""


def plan_call_permit(analysis: AnalysisResult) -> tuple[list[Match], list[tuple[str, str]]]:
    """Return the matches to permit, and each `(clause id, prefix)` to stop escalating.

    Raise PermitError if the call would still escalate. `analysis` must not be of a denied call.
    """
    if reason := next(iter(analysis.escalation_reasons), None):
        hint = analysis.escalation_reasons[reason]
        raise PermitError(f"{reason}; {hint}" if hint else reason)
    mandate, matches, removals = analysis.mandate, [], []
    for operation in map(Operation.from_dict, analysis.operations):
        clause = mandate.find_matching_clause(operation)
        if clause and _is_removable_prefix(clause, operation.target, analysis):
            removals.append((clause.id, operation.target))
        elif needs_permit(mandate, operation):
            for target in analysis.narrow_targets.get(operation.target, [operation.target]):
                matches.append(build_narrowest_match(mandate, operation, target))
    return matches, removals


def _is_removable_prefix(clause: Clause, target: str, analysis: AnalysisResult) -> bool:
    """Return whether `clause` escalates exactly the subcommand or option `target`."""
    return (
        clause.effect == Outcome.ESCALATE
        and clause.kinds == ("process",)
        and not (clause.target_names or clause.parameter_constraints)
        and target in clause.prefixes
        and target.count("/") > 1
        and target not in analysis.broad_targets
    )


def needs_permit(mandate: Mandate, operation: Operation) -> bool:
    """Return whether no clause covers `operation`. Raise PermitError if a permit can't help."""
    clause = mandate.find_matching_clause(operation)
    if clause and clause.effect != Outcome.PERMIT:
        raise PermitError(f"clause {clause.quoted_id} restricts it; narrow or remove that clause")
    if not clause and mandate.default == Outcome.DENY:
        raise PermitError("the mandate's default denies it")
    if operation.kind in mandate.requires_human:
        raise PermitError(f"a person decides it; remove {operation.kind} from requires_human")
    return not clause


def build_narrowest_match(mandate: Mandate, operation: Operation, target: str) -> Match:
    """Return the match for `operation` on `target`. Raise PermitError if it would be too broad.

    `target` is empty for a command whose every target would allow arbitrary actions.
    """
    match: Match = {"kind": [operation.kind], "verb": [operation.verb]}
    if "://" in target:
        segments = target.partition("?")[0].partition("#")[0].split("/")
        return match | {"target_prefix": ["/".join(segments[:3] + segments[3:-1]) + "/"]}
    directory, _, name = target.rpartition("/")
    uses_name = name and mandate.version != "0.2-draft"
    home = convert_path_to_target(os.path.realpath(os.path.expanduser("~")))
    covers_home = home.startswith(f"{directory}/") and not uses_name
    if not target or name == "*" or name.startswith("!") or covers_home:
        raise PermitError(f"any permit for {quote_text(operation.target)} would be too broad")
    match["target_prefix"] = [f"{directory}/"]
    if uses_name:
        match["target_name"] = [re.sub(r"[*?\[]", r"[\g<0>]", name)]
    if is_api_read(operation):
        match["parameters"] = {"access": {"one_of": ["read"]}}
    return match


def is_api_read(operation: Operation) -> bool:
    """Return whether `operation` is a `gh api` request that changes nothing."""
    return isinstance(operation.parameters, dict) and operation.parameters.get("access") == "read"
