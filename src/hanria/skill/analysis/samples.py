"""Generate actions at and just beyond a mandate's bounds, and evaluate them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from ..constants import Outcome
from ..guard.budgets import BudgetSimulator
from ..policy.action import build_action_document
from ..policy.amounts import Amount, get_exact_context
from ..policy.clauses import Clause
from ..policy.mandate import Mandate
from ..policy.parameter_constraints import find_satisfying_parameters
from ..policy.tool_mapping import build_default_operation

_MAX_CLAUSE_SAMPLES = 12


class Sample(NamedTuple):
    """An operation, and its outcome while every budget is unused."""

    operation: dict[str, Any]
    outcome: Outcome


def generate_samples(mandate: Mandate) -> list[Sample]:
    """Return samples for the least strict clauses first, then one for an unlisted tool."""
    clauses = sorted(mandate.clauses, key=lambda clause: clause.strictness)
    candidates = (
        operation for clause in clauses for operation in _generate_operations(clause, mandate)
    )
    operations = [*islice(candidates, _MAX_CLAUSE_SAMPLES)]
    operations.append(build_default_operation("not_in_this_mandate"))
    return [Sample(operation, _evaluate_operation(mandate, operation)) for operation in operations]


def _evaluate_operation(mandate: Mandate, operation: dict[str, Any]) -> Outcome:
    action = build_action_document(operation, "sample", "A sample.")
    decision = mandate.check(action, counted=True)
    if not (decision and decision.action):
        return decision.outcome
    clause = mandate.find_matching_clause(decision.action.operation)
    if clause and not BudgetSimulator(mandate).try_charge([(clause, action)], timestamp=0):
        return Outcome.ESCALATE
    return Outcome.PERMIT


def _generate_operations(clause: Clause, mandate: Mandate) -> Iterator[dict[str, Any]]:
    """Yield an operation that matches `clause` and, if it has a maximum amount, one above it."""
    names = clause.name_patterns.generate_samples() if clause.name_patterns else []
    prefix = clause.prefixes[0] if clause.prefixes else ""
    tool = get_clause_tool(clause)
    default_verb = (
        mandate.tools.get(tool, [build_default_operation(tool)])[0]["verb"] if tool else "use"
    )
    operation: dict[str, Any] = {
        "kind": clause.kinds[0],
        "verb": clause.verbs[0] if clause.verbs else default_verb,
        "target": prefix + (names[0] if names else "" if tool else "example"),
    }
    if clause.counterparties:
        operation["counterparty"] = clause.counterparties[0]
    if clause.parameter_constraints and (
        parameters := find_satisfying_parameters(list(clause.parameter_constraints))
    ):
        operation["parameters"] = parameters
    budgets = (Amount.from_dict(limit["amount"]) for limit in clause.limits if "amount" in limit)
    if not (max_amount := clause.max_amount or next(budgets, None)):
        yield operation
        return
    excess_value = get_exact_context().add(max_amount.to_decimal(), 1)
    for value in (max_amount.value, f"{excess_value:f}"):
        yield operation | {"amount": Amount(value, max_amount.currency).to_dict()}


def get_clause_tool(clause: Clause) -> str | None:
    """Return NAME if the only target prefix of `clause` is `tools/NAME/`."""
    match clause.prefixes[0].split("/") if len(clause.prefixes) == 1 else []:
        case ["tools", name, ""] if name:
            return name
    return None
