"""Describe mandates, clauses and match results in plain language for lay readers."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from ..constants import Outcome
from ..errors import format_count
from .action import Operation
from .clauses import Clause
from .mandate import Mandate
from .tool_mapping import build_default_operation

_EFFECT_LABELS = {
    Outcome.PERMIT: "Allowed",
    Outcome.ESCALATE: "Ask the operator first",
    Outcome.DENY: "Not allowed",
}
_PERIOD_LABELS = {"hour": "in any 60 minutes", "day": "in any 24 hours", "mandate": "in all"}
_LINE_WIDTH = 78


def describe_mandate(mandate: Mandate, now: datetime | None = None) -> list[str]:
    """Return the lines of `brief`. Nothing is truncated or reordered, since it may be signed."""
    issuer = f", issued by {mandate.issued_by}" if mandate.issued_by else ""
    lines = _wrap_text(f"Mandate {mandate.id}{issuer}")
    lines += _wrap_text(f"Purpose (not checked): {mandate.purpose}")
    for field, text in mandate.intent.items():
        lines += _wrap_text(f"{field.capitalize()} (not checked): {text}")
    if mandate.is_expired(now):
        return [*lines, f"It expired at {mandate.not_valid_after}. Nothing is allowed."]
    expiry = mandate.not_valid_after
    lines += [f"It holds until {expiry}." if expiry else "It has no expiry.", ""]
    lines.append("The first rule that fits an action decides it.")
    for number, clause in enumerate(mandate.clauses, 1):
        note = f" Note (not checked): {clause.note}" if clause.note else ""
        lines += _wrap_text(describe_clause(clause, mandate) + note, f"{number}. ")
    lines += ["", describe_default(mandate)]
    if any(clause.limits for clause in mandate.clauses):
        lines += _wrap_text("Limits are counted in a log. Without one, ask the operator first.")
    if mandate.approvers:
        lines += _wrap_text(
            f"Only {_join_alternatives(mandate.approvers)} may answer for the operator."
        )
    if mandate.tools:
        lines += ["", "What a call of each tool counts as, with {name} for an argument:"]
    for tool in mandate.tools:
        lines += _wrap_text(f"{tool}: {describe_tool_mapping(mandate, tool)}.", "- ")
    return lines


def describe_default(mandate: Mandate, subject: str = "Anything else") -> str:
    """Describe the default effect in a sentence that starts with `subject`."""
    return f"{subject}: {_EFFECT_LABELS[mandate.default].lower()}."


def describe_clause(clause: Clause, mandate: Mandate, scope: str = "") -> str:
    """Describe the effect, conditions and limits of `clause`, but not its unchecked note.

    `scope` replaces the description of its kinds, verbs and prefixes.
    """
    effect = clause.effect
    escalated_kinds = [
        kind for kind in clause.kinds if mandate.resolve_effect(effect, kind) != effect
    ]
    if len(escalated_kinds) == len(clause.kinds):
        effect, escalated_kinds = Outcome.ESCALATE, []
    sentences = [f"{_EFFECT_LABELS[effect]}: {', '.join(_describe_conditions(clause, scope))}."]
    if clause.limits:
        limits = " and ".join(map(describe_limit, clause.limits))
        sentences.append(f"At most {limits}; beyond that, ask the operator first.")
    if escalated_kinds:
        sentences.append(
            f"For a {_join_alternatives(tuple(escalated_kinds))} action, ask the operator first."
        )
    return " ".join(sentences)


def _describe_conditions(clause: Clause, scope: str) -> Iterator[str]:
    kinds, is_restriction = _join_alternatives(clause.kinds), clause.is_restriction
    verbs = f"{_join_alternatives(clause.verbs)} ({kinds})" if clause.verbs else ""
    yield scope or verbs or f"any {kinds} action"
    if clause.prefixes and not scope:
        yield f"under {_join_alternatives(clause.prefixes)}"
    if clause.name_patterns:
        subject = "anything named, or in a folder named," if is_restriction else "anything named"
        yield f"on {subject} {clause.name_patterns.describe_patterns(_join_alternatives)}"
    if clause.counterparties:
        yield f"with {_join_alternatives(clause.counterparties)}"
    for constraint in clause.parameter_constraints:
        suffix = " (or is missing, or of another type)" if is_restriction else ""
        yield f"where {constraint.name} is {constraint.describe_constraint()}{suffix}"
    if clause.max_amount:
        yield f"for at most {clause.max_amount.value} {clause.max_amount.currency} each time"


def describe_limit(limit: dict[str, Any]) -> str:
    """Describe one of a clause's limits, as in "200.00 EUR in any 24 hours"."""
    if amount := limit.get("amount"):
        return f"{amount['value']} {amount['currency']} {_PERIOD_LABELS[limit['per']]}"
    return f"{format_count(limit['count'], 'action')} {_PERIOD_LABELS[limit['per']]}"


def describe_tool_mapping(mandate: Mandate, tool: str) -> str:
    """Describe the operations that a call of `tool` maps to."""
    descriptions = []
    for template in mandate.tools.get(tool) or [build_default_operation(tool)]:
        description = f"{template['verb']} ({template['kind']}) on {template['target']}"
        if "counterparty" in template:
            description += f" with {template['counterparty']}"
        if amount := template.get("amount"):
            description += f" for {amount['value']} {amount['currency']}"
            if amount.get("decimals"):
                description += f" (in minor units, {10 ** amount['decimals']:,} to one)"
        descriptions.append(description)
    return " and ".join(descriptions)


def _join_alternatives(values: tuple[str, ...]) -> str:
    return " or ".join(values)


def _wrap_text(text: str, label: str = "") -> list[str]:
    # Indent continuation lines, so that text from the mandate can't imitate a numbered rule.
    indent = " " * max(len(label), 2)
    return textwrap.wrap(
        label + text,
        _LINE_WIDTH,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def explain_operation(mandate: Mandate, operation: Operation) -> list[dict[str, Any]]:
    """Return one row per clause: `decides`, `matches` or `misses`, and its unmet conditions."""
    match_masks = mandate.index.compute_match_masks(operation)
    deciding_clause = mandate.index.find_first_match(match_masks, operation)
    rows = []
    for clause in mandate.index.clauses:
        unmet_conditions = clause.describe_unmet_conditions(match_masks, operation)
        result = (
            "misses" if unmet_conditions else "decides" if clause is deciding_clause else "matches"
        )
        rows.append(
            {
                "clause": clause.id,
                "effect": clause.effect,
                "result": result,
                "needs": unmet_conditions,
            }
        )
    return rows
