"""Generate one operation for each equivalence class that two mandates define.

Operations are built one condition at a time, from the values that either mandate lists and
from adjacent values. Partial operations that match the same clauses are equivalent, so only
one is kept.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count, pairwise, product
from typing import Any

from ..constants import KINDS
from ..normalization import has_parent_segment
from ..policy.amounts import Amount
from ..policy.clauses import ALL_CLAUSES_MASK, Clause, ClauseIndex, combine_masks
from ..policy.mandate import Mandate
from ..policy.parameter_constraints import MISSING, ParameterConstraint, expand_dotted_keys

_MAX_STEP_COUNT = 2_000_000
_MAX_PAIRED_PATTERN_COUNT = 24
_MAX_LIST_LENGTH = 1000


class SearchLimitError(Exception):
    """The search exceeded its step limit."""


def generate_boundary_operations(
    old: Mandate, new: Mandate, pairs: list[tuple[Clause, Clause]], focus: tuple[int, int] | None
) -> Iterator[dict[str, Any]]:
    """Return one operation per equivalence class, or raise SearchLimitError.

    `pairs` has the old and new version of each edited clause. `focus` restricts the search to
    operations that match a clause in its old or new mask.
    """
    clauses = [*old.clauses, *new.clauses]
    old_focus, new_focus = focus or (ALL_CLAUSES_MASK, ALL_CLAUSES_MASK)
    # A key is (old mask, new mask, flags). The masks have the clauses that still match. `flags` has
    # a bit for the kind and a bit for each condition on which the clauses of a pair differ, so that
    # each edit of a clause gets an example.
    equivalence_classes: dict[tuple[int, int, int], dict[str, Any]] = {
        (old.index.kinds.get(kind, 0), new.index.kinds.get(kind, 0), 1 << flag_index): {
            "kind": kind
        }
        for flag_index, kind in enumerate(KINDS)
    }
    step_count = 0
    extra_costs = Counter(
        f".{constraint.name}" for clause in clauses for constraint in clause.parameter_constraints
    )
    extra_costs["target"] = sum(10 for clause in clauses if clause.target_names)  # Per value.
    conditions = _iterate_conditions(old, new)
    for flag_index, (field, values, get_mask) in enumerate(conditions, len(KINDS)):
        values_by_masks: dict[tuple[int, int], object] = {}
        cost = 1 + extra_costs[field]
        for value in values:
            masks = get_mask(old.index, value), get_mask(new.index, value)
            values_by_masks.setdefault(masks, value)
            if (step_count := step_count + cost) > _MAX_STEP_COUNT:
                raise SearchLimitError
        step_count += (len(equivalence_classes) + len(pairs)) * len(values_by_masks)
        if step_count > _MAX_STEP_COUNT:
            raise SearchLimitError
        extended_classes: dict[tuple[int, int, int], dict[str, Any]] = {}
        for (old_mask, new_mask), value in values_by_masks.items():
            differing_pairs = [
                (old_clause, new_clause)
                for old_clause, new_clause in pairs
                if bool(old_clause.bit & old_mask) != bool(new_clause.bit & new_mask)
            ]
            old_differing_mask, new_differing_mask = (
                combine_masks(old_clause.bit for old_clause, _ in differing_pairs),
                combine_masks(new_clause.bit for _, new_clause in differing_pairs),
            )
            for (old_remaining, new_remaining, flags), operation in equivalence_classes.items():
                differs = old_remaining & old_differing_mask or new_remaining & new_differing_mask
                flag = bool(differs) << flag_index
                key = old_remaining & old_mask, new_remaining & new_mask, flags | flag
                if key not in extended_classes and (
                    not focus or key[0] & old_focus or key[1] & new_focus
                ):
                    extended_classes[key] = operation | {field: value}
        equivalence_classes = extended_classes
    return map(_build_operation, equivalence_classes.values())


def _build_operation(values: dict[str, Any]) -> dict[str, Any]:
    operation = {field: value for field, value in values.items() if value and field[0] != "."}
    if "amount" in operation:
        operation["amount"] = operation["amount"].to_dict()
    parameters = expand_dotted_keys(
        {field[1:]: value for field, value in values.items() if field[0] == "."}
    )
    return operation | ({"parameters": parameters} if parameters else {})


def _iterate_conditions(
    old: Mandate, new: Mandate
) -> Iterator[tuple[str, Iterable[Any], Callable[[ClauseIndex, Any], int]]]:
    """Yield `(field, values to try, function from a value to its clause mask)`.

    A field `.name` is a parameter. The simplest value comes first, so that examples are
    minimal.
    """
    clauses = [*old.clauses, *new.clauses]
    verbs = [verb for clause in clauses for verb in clause.verbs if verb.strip()]
    counterparties = [counterparty for clause in clauses for counterparty in clause.counterparties]
    max_amounts = [clause.max_amount for clause in clauses if clause.max_amount]
    yield (
        "verb",
        dict.fromkeys([_generate_unused_name(verbs, "use"), *verbs]),
        ClauseIndex.match_verb,
    )
    yield "target", _generate_targets(old, new), _match_target
    yield (
        "counterparty",
        dict.fromkeys([None, *counterparties]),
        lambda index, counterparty: (
            index.match_counterparty(counterparty) if counterparty else index.any_counterparty_mask
        ),
    )
    yield (
        "amount",
        dict.fromkeys([None, *max_amounts, *map(_build_larger_amount, max_amounts)]),
        lambda index, amount: index.match_amount(amount) if amount else index.any_amount_mask,
    )
    constraints_by_name: dict[str, list[ParameterConstraint]] = {}
    for constraint in (
        constraint for clause in clauses for constraint in clause.parameter_constraints
    ):
        constraints_by_name.setdefault(constraint.name, []).append(constraint)
    for name, constraints in constraints_by_name.items():
        yield f".{name}", _list_test_values(constraints), _build_parameter_matcher(name)


def _build_parameter_matcher(name: str) -> Callable[[ClauseIndex, object], int]:
    @cache
    def list_constraints(index: ClauseIndex) -> list[tuple[ParameterConstraint, int]]:
        return [
            (constraint, clause.bit)
            for clause in index.clauses
            for constraint in clause.parameter_constraints
            if constraint.name == name
        ]

    return lambda index, value: (
        ~combine_masks(
            bit
            for constraint, bit in list_constraints(index)
            if not constraint.matches_value(value)
        )
    )


def _generate_unused_name(used_values: Iterable[object], stem: str = "other") -> str:
    used_names = {str(value).strip().casefold() for value in used_values}
    return next(name for suffix in count() if (name := f"{stem}{suffix or ''}") not in used_names)


def _build_larger_amount(amount: Amount) -> Amount:
    return Amount("1" + amount.value, amount.currency)


def _match_target(index: ClauseIndex, target: str) -> int:
    return index.match_target_name(target, index.match_target(target))


def _generate_targets(old: Mandate, new: Mandate) -> Iterator[str]:
    clauses = [*old.clauses, *new.clauses]
    prefixes = dict.fromkeys(prefix for clause in clauses for prefix in clause.prefixes)
    clauses_with_names = [clause for clause in clauses if clause.name_patterns]
    patterns = list(
        dict.fromkeys(
            pattern.removeprefix("!")
            for clause in clauses_with_names
            for pattern in clause.target_names
        )
    )
    samples = [
        name
        for clause in clauses_with_names
        if clause.name_patterns
        for name in clause.name_patterns.generate_samples()
    ]
    names = dict.fromkeys(["sample", *samples])
    if len(patterns) <= _MAX_PAIRED_PATTERN_COUNT:
        # Add names that match two patterns, and nested names.
        names |= dict.fromkeys(
            pattern.replace("*", sample)
            for pattern in patterns
            for sample in samples
            if "*" in pattern
        )
        names |= dict.fromkeys(map("/".join, product(dict.fromkeys(samples), repeat=2)))
    names |= dict.fromkeys(map(str.swapcase, samples))  # Only restrictions ignore case.
    unlisted_directory = f"/{_generate_unused_name(prefix.strip('/') for prefix in prefixes)}/"
    # Names that match the same clauses are equivalent, so only one is combined with each prefix.
    representatives: dict[tuple[int, int], str] = {}
    for name in names:
        if not has_parent_segment(target := unlisted_directory + name):
            representatives.setdefault(
                (old.index.match_target_name(target), new.index.match_target_name(target)), name
            )
            yield target
    # The empty suffix tests the prefix itself, whose last segment may match a name pattern.
    suffixes = [
        *representatives.values(),
        *([""] if clauses_with_names else []),
    ]
    for prefix, suffix in product(prefixes, suffixes):
        if not has_parent_segment(prefix + suffix):
            yield prefix + suffix


def _list_test_values(constraints: list[ParameterConstraint]) -> list[object]:
    bounds = sorted(
        {
            bound
            for constraint in constraints
            for bound in (constraint.min, constraint.max)
            if bound is not None
        }
    )
    choices = [choice for constraint in constraints for choice in constraint.one_of]
    adjacent_values = [bound + step for bound in bounds for step in (1, -1)]
    # A mandate's integers may be too large for a float.
    midpoints = [(low + high) / 2 for low, high in pairwise(bounds) if -1e15 < low < high < 1e15]
    items = [*choices, *bounds, *adjacent_values, *midpoints, _generate_unused_name(choices)]
    max_lengths = {
        constraint.max_items for constraint in constraints if constraint.max_items is not None
    }
    lengths = sorted({1, *max_lengths, *(length + 1 for length in max_lengths)})
    lists = [[item] * length for length in lengths if length <= _MAX_LIST_LENGTH for item in items]
    return [MISSING, *items, *lists]
