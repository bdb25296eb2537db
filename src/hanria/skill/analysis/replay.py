"""Replay a log's decisions under two mandates, to find the outcomes that differ."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from ..constants import EFFECTS, Outcome
from ..credentials.scanner import MASK
from ..guard.budgets import BudgetSimulator
from ..log import queries
from ..policy.action import Operation
from ..policy.clauses import intersect_masks, iterate_indexes
from ..policy.mandate import Mandate
from ..policy.tool_mapping import PLACEHOLDER, build_default_operation, list_placeholders
from ..strict_json import encode_canonical_json


class ReplayResult(NamedTuple):
    """The outcomes of the log entry at index `entry_index` under the old and the new mandate."""

    entry_index: int
    recorded_at: str
    operation: Any
    old_outcome: Outcome
    new_outcome: Outcome
    unknown_reason: str | None  # Set if the log is insufficient to determine `new_outcome`.

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `diff --log --json` prints."""
        return {
            "entry": self.entry_index,
            "recorded_at": self.recorded_at,
            "operation": self.operation,
            "before": self.old_outcome,
            "after": None if self.unknown_reason else self.new_outcome,
            "unknown": self.unknown_reason,
        }


def replay_log(log: str, old: Mandate, new: Mandate) -> Iterator[ReplayResult]:
    """Evaluate each logged decision at its recorded time, with empty budgets and no approvals."""
    old_simulation, new_simulation = _Simulation(old), _Simulation(new)
    changed_templates = [
        template
        for tool in old.tools | new.tools
        if old.tools.get(tool) != new.tools.get(tool)
        for template in old.tools.get(tool) or [build_default_operation(tool)]
    ]
    for row in queries.iterate_decisions(log):
        actions, timestamp = row["actions"], datetime.fromisoformat(row["recorded_at"])
        (old_outcome, _), (new_outcome, operations) = (
            old_simulation.evaluate_call(actions, timestamp),
            new_simulation.evaluate_call(actions, timestamp),
        )
        reasons = (
            _describe_missing_data(operation, old, new, changed_templates)
            for operation in operations
        )
        logged_operation = (
            row["action"].get("operation") if isinstance(row["action"], dict) else None
        )
        unknown_reason = next(filter(None, reasons), None)
        yield ReplayResult(
            row["index"],
            row["recorded_at"],
            logged_operation,
            old_outcome,
            new_outcome,
            unknown_reason,
        )


def _describe_missing_data(
    operation: Operation, old: Mandate, new: Mandate, changed_templates: list[dict[str, Any]]
) -> str | None:
    """Return why the logged `operation` is insufficient for evaluation under `new`, or None."""
    if MASK in encode_canonical_json(operation):
        return "a value was masked"
    if any(_matches_template(operation, template) for template in changed_templates):
        return "its tool's mapping changed, and the log has only the old operations"
    new_paths = _find_constrained_paths(new, operation) - _find_constrained_paths(old, operation)
    for path in sorted(new_paths):
        value: Any = operation.parameters
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        # For a mapped, unconstrained list, each logged operation has only one item.
        if value is None or _is_mapped_argument(old, operation, path[0]):
            return f"the parameter {'.'.join(path)!r} may be truncated in the log"
    return None


def _is_mapped_argument(mandate: Mandate, operation: Operation, argument: str) -> bool:
    return any(
        name.partition(".")[0] == argument
        for templates in mandate.tools.values()
        for template in templates
        if _matches_template(operation, template)
        for name in list_placeholders(template)
    )


def _find_constrained_paths(mandate: Mandate, operation: Operation) -> set[tuple[str, ...]]:
    """Return the parameter paths that are tested before a clause matches unconditionally."""
    paths: set[tuple[str, ...]] = set()
    if not mandate.constrained_parameters:
        return paths
    candidate_mask = intersect_masks(mandate.index.compute_match_masks(operation))
    for clause_index in iterate_indexes(candidate_mask):
        if (clause := mandate.clauses[clause_index]).matches_target_name(operation.target):
            if not clause.parameter_constraints:
                break
            paths.update(constraint.path for constraint in clause.parameter_constraints)
    return paths


def _matches_template(operation: Operation, template: dict[str, Any]) -> bool:
    """Return whether `operation` could have been produced from the tool's `template`."""

    def matches_field(field: str, value: str) -> bool:
        literal_prefix, *remainder = PLACEHOLDER.split(template[field])
        return value.startswith(literal_prefix) if remainder else value == literal_prefix

    return (
        operation.kind == template["kind"]
        and matches_field("verb", operation.verb)
        and (operation.kind == "file" or matches_field("target", operation.target))
    )


class _Simulation:
    """Evaluates calls under one mandate, with budgets counted in memory."""

    def __init__(self, mandate: Mandate) -> None:
        self.mandate = mandate
        self.clauses = {clause.id: clause for clause in mandate.clauses}
        self.budgets = BudgetSimulator(mandate)

    def evaluate_call(self, actions: list[Any], now: datetime) -> tuple[Outcome, list[Operation]]:
        """Return the strictest outcome of `actions`, and the operations tested against clauses."""
        decisions = [self.mandate.check(action, now, counted=True) for action in actions]
        operations = [decision.action.operation for decision in decisions if decision.action]
        outcome = max(
            (decision.outcome for decision in decisions), key=(*EFFECTS, Outcome.ERROR).index
        )
        if outcome != Outcome.PERMIT:
            return outcome, operations
        clauses = (self.clauses[decision.clause or ""] for decision in decisions)
        if not self.budgets.try_charge(zip(clauses, actions, strict=True), now.timestamp()):
            return Outcome.ESCALATE, operations
        return Outcome.PERMIT, operations
