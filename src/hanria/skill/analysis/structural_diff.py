"""List and describe the edits between two mandates. `semantic_diff.py` finds their effects."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..constants import PERIODS, Outcome
from ..errors import quote_text
from ..policy.action import Operation
from ..policy.amounts import Amount
from ..policy.clauses import Clause
from ..policy.descriptions import describe_clause, describe_limit, describe_tool_mapping
from ..policy.mandate import Mandate

ClausePair = tuple[Clause | None, Clause | None]  # The old and new version of a clause.
# A clause pair and the edited field. Both clauses are None for a top-level field.
EditKey = tuple[Clause | None, Clause | None, str]

# For each list-valued condition: its getter, and the text that describes an omitted condition.
_LIST_CONDITIONS: dict[str, tuple[Callable[[Clause], tuple[str, ...]], str]] = {
    "kind": (lambda clause: clause.kinds, ""),
    "verb": (lambda clause: clause.verbs, "any verb"),
    "target_prefix": (lambda clause: clause.prefixes, "any target"),
    "counterparty": (lambda clause: clause.counterparties, "any counterparty"),
    "target_name": (lambda clause: clause.target_names, "any name"),
}
# In the order of the masks that `ClauseIndex.compute_match_masks` returns.
_INDEXED_FIELDS = (
    "kind",
    "verb",
    "target_prefix",
    "counterparty",
    "max_amount",
)


def pair_clauses(old: Mandate, new: Mandate) -> list[ClausePair]:
    """Pair old and new clauses by id, or else by content. None marks an addition or a removal."""
    new_clauses_by_id = {clause.id: clause for clause in new.clauses}
    old_ids = {clause.id for clause in old.clauses}
    unpaired_by_content: dict[object, list[Clause]] = {}
    for clause in new.clauses:
        if clause.id not in old_ids:
            unpaired_by_content.setdefault(_build_content_key(clause), []).append(clause)
    pairs: list[ClausePair] = []
    for clause in old.clauses:
        equivalents = (
            []
            if clause.id in new_clauses_by_id
            else unpaired_by_content.get(_build_content_key(clause))
        )
        pairs.append(
            (clause, equivalents.pop(0) if equivalents else new_clauses_by_id.get(clause.id))
        )
    return pairs + [
        (None, clause) for unpaired in unpaired_by_content.values() for clause in unpaired
    ]


def _build_content_key(clause: Clause) -> object:
    value_sets = tuple(frozenset(get_values(clause)) for get_values, _ in _LIST_CONDITIONS.values())
    return (
        clause.effect,
        value_sets,
        clause.max_amount,
        frozenset(constraint.comparison_key for constraint in clause.parameter_constraints),
    )


def list_decision_edits(old: Mandate, new: Mandate, pairs: list[ClausePair]) -> dict[EditKey, str]:
    """Describe the edits that can change which clause decides an action, or its outcome."""
    edits: dict[EditKey, str] = {}
    for old_clause, new_clause in pairs:
        if old_clause and new_clause:
            for field, description in _compare_clauses(old_clause, new_clause):
                edits[old_clause, new_clause, field] = (
                    f"Clause {new_clause.quoted_id} ({new_clause.effect}) {description}."
                )
        elif old_clause:
            description = describe_clause(old_clause, old)
            edits[old_clause, None, "clause"] = (
                f"Clause {old_clause.quoted_id} is gone. It said: {description}"
            )
        elif new_clause:
            description = describe_clause(new_clause, new)
            edits[None, new_clause, "clause"] = (
                f"Clause {new_clause.quoted_id} is new. {description}"
            )
    new_indexes = [
        new_clause.index for old_clause, new_clause in pairs if old_clause and new_clause
    ]
    if new_indexes != sorted(new_indexes):
        edits[None, None, "order"] = "The clauses are in another order."
    if old.default != new.default:
        edits[None, None, "default"] = f"The default was {old.default}, and is now {new.default}."
    if description := _describe_list_change(old.requires_human, new.requires_human):
        edits[None, None, "requires_human"] = (
            f"The list of kinds that a person decides {description}."
        )
    return edits


def _compare_clauses(old_clause: Clause, new_clause: Clause) -> Iterator[tuple[str, str]]:
    """Yield `(field, description)` for each edited field. A parameter's `field` is `.NAME`."""
    if old_clause.effect != new_clause.effect:
        yield "effect", f"had the effect {old_clause.effect}, and now has {new_clause.effect}"
    for field, (get_values, omitted_text) in _LIST_CONDITIONS.items():
        old_values, new_values = get_values(old_clause), get_values(new_clause)
        if old_values and not new_values:
            yield (
                field,
                f"now holds for {omitted_text}, and not only for {_format_values(old_values)}",
            )
        elif new_values and not old_values:
            yield field, f"held for {omitted_text}, and now only for {_format_values(new_values)}"
        elif description := _describe_list_change(old_values, new_values):
            yield field, f"{description} in {field}"
    if old_clause.max_amount != new_clause.max_amount:
        old_amount_text, new_amount_text = (
            f"a ceiling of {' '.join(version.max_amount)}" if version.max_amount else "no ceiling"
            for version in (old_clause, new_clause)
        )
        yield "max_amount", f"had {old_amount_text}, and now has {new_amount_text}"
    constraints = [
        {constraint.name: constraint for constraint in version.parameter_constraints}
        for version in (old_clause, new_clause)
    ]
    for name in constraints[0] | constraints[1]:
        keys = [
            by_name[name].comparison_key if name in by_name else None for by_name in constraints
        ]
        if keys[0] != keys[1]:
            texts = [
                by_name[name].describe_constraint() if name in by_name else "anything"
                for by_name in constraints
            ]
            yield f".{name}", f"held where {name} is {texts[0]}, and now where it is {texts[1]}"


def _describe_list_change(old_values: Sequence[str], new_values: Sequence[str]) -> str:
    old_set, new_set = set(old_values), set(new_values)
    added, removed = (
        [value for value in new_values if value not in old_set],
        [value for value in old_values if value not in new_set],
    )
    parts = [f"gains {_format_values(added)}"] * bool(added) + [
        f"loses {_format_values(removed)}"
    ] * bool(removed)
    return " and ".join(parts)


def _format_values(values: Sequence[str]) -> str:
    return ", ".join(map(repr, values))


def find_unmet_fields(mandate: Mandate, clause: Clause, document: dict[str, Any]) -> list[str]:
    """Return the `EditKey` fields of `clause` that the operation `document` doesn't satisfy."""
    operation = Operation.from_dict(document)
    masks_by_field = zip(_INDEXED_FIELDS, mandate.index.compute_match_masks(operation), strict=True)
    fields = [field for field, mask in masks_by_field if not mask & clause.bit]
    fields += [] if clause.matches_target_name(operation.target) else ["target_name"]
    return fields + [
        f".{constraint.name}"
        for constraint in clause.parameter_constraints
        if not constraint.matches_parameters(operation.parameters)
    ]


def is_change_to_deny(key: EditKey, new: Mandate) -> bool:
    """Return whether the edit sets a clause's effect or the default to deny, which can't loosen."""
    _, new_clause, field = key
    if field == "default":
        return new.default == Outcome.DENY
    return field == "effect" and new_clause is not None and new_clause.effect == Outcome.DENY


def may_loosen_target_names(key: EditKey) -> bool:
    """Return whether a `target_name` edit may loosen the mandate for a name not sampled."""
    old_clause, new_clause, field = key
    if not (old_clause and new_clause and field == "target_name"):
        return False
    # The edit loosens if `superset_clause` matches a name that `subset_clause` doesn't.
    subset_clause, superset_clause = (
        (old_clause, new_clause)
        if new_clause.effect == Outcome.PERMIT
        else (new_clause, old_clause)
    )
    if not (subset_clause.name_patterns and superset_clause.name_patterns):
        return not superset_clause.target_names
    subset_names, superset_names = subset_clause.name_patterns, superset_clause.name_patterns
    added_patterns = set(superset_names.included.patterns) - set(subset_names.included.patterns)
    return bool(
        added_patterns
        or set(subset_names.excluded.patterns) - set(superset_names.excluded.patterns)
    )


def compare_limits(
    old_clause: Clause, new_clause: Clause
) -> Iterator[tuple[dict[str, Any] | None, str]]:
    """Yield `(loosened limit, description)` for edited limits, with None for a tightening."""
    old_text, new_text = (
        " and ".join(map(describe_limit, clause.limits)) or "any total"
        for clause in (old_clause, new_clause)
    )
    description = f"Clause {new_clause.quoted_id} allowed {old_text}, and now allows {new_text}."
    for limit in old_clause.limits:
        if not any(_implies_limit(other, limit) for other in new_clause.limits):
            yield limit, description
            break
    if not all(
        any(_implies_limit(other, limit) for other in old_clause.limits)
        for limit in new_clause.limits
    ):
        yield None, description


def _implies_limit(limit: dict[str, Any], other: dict[str, Any]) -> bool:
    """Return whether any usage within `limit` is also within `other`."""
    if PERIODS.index(limit["per"]) < PERIODS.index(other["per"]):
        return False
    if "count" in limit or "count" in other:
        return "count" in limit and "count" in other and limit["count"] <= other["count"]
    amount, other_amount = Amount.from_dict(limit["amount"]), Amount.from_dict(other["amount"])
    return amount.currency == other_amount.currency and amount.sort_key <= other_amount.sort_key


def compare_tool_mappings(old: Mandate, new: Mandate) -> Iterator[tuple[str, str]]:
    """Yield `(tool, description)` for each tool whose mapping changed."""
    for tool in old.tools | new.tools:
        if old.tools.get(tool) != new.tools.get(tool):
            old_text, new_text = (describe_tool_mapping(mandate, tool) for mandate in (old, new))
            subject = f"A call of {quote_text(tool)}"
            yield tool, f"{subject} counted as {old_text}, and now counts as {new_text}."


def compare_descriptions(old: Mandate, new: Mandate) -> Iterator[str]:
    """Describe the edits to fields that don't affect any outcome."""
    for field in ("version", "purpose", "issued_by", "intent"):
        if getattr(old, field) != getattr(new, field):
            yield f"Its {field} has changed, which limits nothing."
    notes = {clause.id: clause.note for clause in old.clauses}
    for clause in new.clauses:
        if notes.get(clause.id, clause.note) != clause.note:
            yield f"The note of clause {clause.quoted_id} has changed, which limits nothing."
