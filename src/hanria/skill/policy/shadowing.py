"""Detect restrictions that are shadowed by an earlier, less strict clause.

Counterparties are compared case-sensitively here. `ClauseIndex.find_overriding_clauses` resolves
overlaps between email addresses that differ only in case.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import count, product
from operator import attrgetter

from ..constants import EFFECTS
from ..errors import Problem
from ..normalization import (
    list_normalized_forms,
    normalize_counterparty_cased,
    normalize_verb_lenient,
    split_target_lenient,
)
from .action import Operation, build_action_document
from .clauses import (
    ALL_CLAUSES_MASK,
    Clause,
    ClauseIndex,
    combine_masks,
    intersect_masks,
    iterate_indexes,
)
from .lookup_tables import NameTable, PrefixTree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# An overlap is harmless if an even earlier restriction covers all of it. Proving that can take one
# test case per combination of the two clauses' values, so the test cases of one mandate may read
# at most this many characters. Past the limit, an overlap is reported as a problem.
_WORK_LIMIT = 4_000_000
_TEST_CASE_OVERHEAD = 200  # In characters, added to the size of the two clauses.
_MAX_NAME_SAMPLES = 3  # Per clause, when searching for an example.


class ShadowingProblem(Problem):
    """A restriction that an earlier, looser clause takes precedence over."""

    earlier_clause: Clause
    shadowed_clause: Clause


def find_shadowed_restrictions(
    index: ClauseIndex, *, tier_may_omit_counterparty: bool
) -> Iterator[Problem]:
    """Yield a problem for each restriction whose operations a less strict clause can decide."""
    analyzer = _OverlapAnalyzer(index, tier_may_omit_counterparty)
    earlier_masks = [0] * len(EFFECTS)  # Indexed by strictness.
    for clause in index.clauses:
        if clause.is_restriction:
            same_kind_mask = combine_masks(index.kinds[kind] for kind in clause.kinds)
            looser_mask = same_kind_mask & combine_masks(earlier_masks[: clause.strictness])
            if looser_mask and (problem := analyzer.find_problem(clause, looser_mask)):
                yield problem
        earlier_masks[clause.strictness] |= clause.bit


class _OverlapAnalyzer:
    """Tests pairs of clauses for harmful overlaps, within one work limit per mandate."""

    def __init__(self, index: ClauseIndex, tier_may_omit_counterparty: bool) -> None:
        self._index = index
        self._tier_may_omit_counterparty = tier_may_omit_counterparty
        self._remaining_work = _WORK_LIMIT

    @cached_property
    def _overlap_index(self) -> _OverlapIndex:
        return _OverlapIndex(self._index, self._tier_may_omit_counterparty)

    def find_problem(self, stricter_clause: Clause, looser_mask: int) -> Problem | None:
        """Return a problem if one of the clauses in `looser_mask` shadows `stricter_clause`."""
        overlap_index = self._overlap_index
        overlap_mask = looser_mask & overlap_index.find_overlap_candidates(stricter_clause)
        tier_mask = overlap_index.find_lower_tiers(stricter_clause) if overlap_mask else 0
        for clause_index in iterate_indexes(overlap_mask & ~tier_mask):
            looser_clause = self._index.clauses[clause_index]
            cost = sum(
                map(overlap_index.get_clause_size, (looser_clause, stricter_clause)),
                _TEST_CASE_OVERHEAD,
            )
            if self._remaining_work < 0:
                return _build_problem(looser_clause, stricter_clause, None)
            if _find_common_parameters(looser_clause, stricter_clause) is None:
                self._remaining_work -= cost
                continue
            for operation in _generate_common_operations(
                looser_clause, stricter_clause, overlap_index.unused_name
            ):
                self._remaining_work -= cost
                if operation:
                    first_match = self._find_guaranteed_match(
                        operation, looser_clause, stricter_clause
                    )
                    is_lower_tier = first_match.bit & tier_mask
                    if first_match.strictness < stricter_clause.strictness and not is_lower_tier:
                        example = self._find_example(operation, first_match, stricter_clause)
                        return _build_problem(first_match, stricter_clause, example)
                    if first_match.index > looser_clause.index:
                        return _build_problem(looser_clause, stricter_clause, None)
                if self._remaining_work < 0:
                    return _build_problem(looser_clause, stricter_clause, None)
        return None

    def _find_guaranteed_match(
        self, operation: dict[str, Any], looser_clause: Clause, stricter_clause: Clause
    ) -> Clause:
        """Return the first clause that matches for all names and parameters both clauses match."""
        index = self._index
        mask = intersect_masks(index.compute_match_masks(Operation.from_dict(operation)))
        if counterparty := operation.get("counterparty"):
            cased_mask = self._overlap_index.counterparties.get_mask(counterparty)
            mask &= index.any_counterparty_mask | cased_mask
        for clause_index in iterate_indexes(mask):
            clause = index.clauses[clause_index]
            if clause is looser_clause or not clause.bit & index.unindexed_mask:
                return clause
            self._remaining_work -= self._overlap_index.get_clause_size(clause)
            if clause.is_restriction and (
                has_subset_of_conditions(clause, stricter_clause)
                or has_subset_of_conditions(clause, looser_clause)
            ):
                return clause
        return stricter_clause

    def _find_example(
        self, operation: dict[str, Any], looser_clause: Clause, stricter_clause: Clause
    ) -> dict[str, Any] | None:
        """Complete `operation` with a name and parameters that both clauses match, if possible."""
        if not self._index.unindexed_mask:
            return operation
        if parameters := _find_common_parameters(looser_clause, stricter_clause):
            operation = operation | {"parameters": parameters}
        directory, separator, basename = operation["target"].rpartition("/")
        loose_names, strict_names = (
            clause.name_patterns.generate_samples()[:_MAX_NAME_SAMPLES]
            if clause.name_patterns
            else [basename]
            for clause in (looser_clause, stricter_clause)
        )
        nested_names = map("/".join, product(strict_names, loose_names))
        for name in [*strict_names, *loose_names, *nested_names]:
            example = operation | {"target": directory + separator + name}
            candidate = Operation.from_dict(example)
            match_masks = self._index.compute_match_masks(candidate)
            looser_clause_decides = (
                self._index.find_first_match(match_masks, candidate) is looser_clause
            )
            if looser_clause_decides and not stricter_clause.describe_unmet_conditions(
                match_masks, candidate
            ):
                return example
        return None


def has_subset_of_conditions(clause: Clause, other: Clause) -> bool:
    """Return whether each unindexed condition of `clause` is also a condition of `other`."""
    if clause.target_names and set(clause.target_names) != set(other.target_names):
        return False
    other_keys = {constraint.comparison_key for constraint in other.parameter_constraints}
    return all(
        constraint.comparison_key in other_keys for constraint in clause.parameter_constraints
    )


def _find_common_parameters(
    looser_clause: Clause, stricter_clause: Clause
) -> dict[str, Any] | None:
    """Return parameters that satisfy the constraints of both clauses, or None if none do."""
    if not (looser_clause.parameter_constraints or stricter_clause.parameter_constraints):
        return {}
    from .parameter_constraints import find_satisfying_parameters

    return find_satisfying_parameters(
        [*looser_clause.parameter_constraints, *stricter_clause.parameter_constraints]
    )


class _OverlapIndex:
    """Over-approximates the clauses that overlap a clause, by normalizing permits leniently too.

    `target_name` is ignored: a restriction's pattern can match a parent directory of any target.
    """

    def __init__(self, index: ClauseIndex, tier_may_omit_counterparty: bool) -> None:
        self._index = index
        self._verbs = NameTable(normalize_verb_lenient)
        self.counterparties = NameTable(normalize_counterparty_cased)
        self._targets = PrefixTree()
        self._scopes = [_build_scope_key(clause, clause.counterparties) for clause in index.clauses]
        self._masks_by_scope: dict[object, int] = {}
        self._clause_sizes: dict[int, int] = {}
        used_names: set[str] = set()
        for clause, scope in zip(index.clauses, self._scopes, strict=True):
            self._verbs.add_names(clause.verbs, clause.bit)
            self.counterparties.add_names(clause.counterparties, clause.bit)
            for prefix in clause.prefixes:
                for segments in list_normalized_forms(prefix):
                    self._targets.add_prefix(segments, clause.bit)
                    used_names.update(segments)
            higher_tier_scopes = [scope]
            if tier_may_omit_counterparty and clause.counterparties:
                higher_tier_scopes.append(_build_scope_key(clause, ()))
            for key in higher_tier_scopes:
                self._masks_by_scope[key] = self._masks_by_scope.get(key, 0) | clause.bit
        used_names.update(self._verbs.masks)
        candidates = (f"example{number or ''}" for number in count())
        self.unused_name = next(name for name in candidates if name not in used_names)

    def get_clause_size(self, clause: Clause) -> int:
        """Return the approximate number of characters that a test case reads from `clause`."""
        if clause.index not in self._clause_sizes:
            values = (*clause.verbs, *clause.prefixes, *clause.counterparties, *clause.target_names)
            descriptions = (
                constraint.describe_constraint() for constraint in clause.parameter_constraints
            )
            self._clause_sizes[clause.index] = sum(map(len, (*values, *descriptions)))
        return self._clause_sizes[clause.index]

    def find_overlap_candidates(self, clause: Clause) -> int:
        """Return a mask that includes every clause that overlaps `clause`, ignoring `kind`."""
        index, mask = self._index, ALL_CLAUSES_MASK
        if clause.verbs:
            mask &= index.any_verb_mask | combine_masks(map(self._verbs.get_mask, clause.verbs))
        if clause.counterparties:
            counterparty_masks = map(self.counterparties.get_mask, clause.counterparties)
            mask &= index.any_counterparty_mask | combine_masks(counterparty_masks)
        if clause.prefixes:
            mask &= index.any_target_mask | combine_masks(
                self._targets.get_mask(split_target_lenient(prefix), include_descendants=True)
                for prefix in clause.prefixes
            )
        if clause.max_amount:
            mask &= (
                index.any_amount_mask | index.amount_indexes[clause.max_amount.currency].clause_mask
            )
        return mask

    def find_lower_tiers(self, clause: Clause) -> int:
        """Return the mask of earlier clauses with the scope of `clause` and narrower bounds."""
        index, max_amount = self._index, clause.max_amount
        same_scope_mask = self._masks_by_scope[self._scopes[clause.index]] & (clause.bit - 1)
        tier_mask = 0
        if not clause.parameter_constraints:
            not_lower_mask = index.match_amount(max_amount) if max_amount else index.any_amount_mask
            tier_mask = same_scope_mask & ~not_lower_mask & ~index.unindexed_mask
        for clause_index in iterate_indexes(same_scope_mask & index.unindexed_mask):
            earlier_clause = index.clauses[clause_index]
            if _has_bounds_within(earlier_clause, clause) and not _has_bounds_within(
                clause, earlier_clause
            ):
                tier_mask |= earlier_clause.bit
        return tier_mask


def _has_bounds_within(inner: Clause, outer: Clause) -> bool:
    """Return whether `max_amount` and the constraints of `inner` imply those of `outer`."""
    if outer.max_amount and (
        not inner.max_amount or inner.max_amount.sort_key > outer.max_amount.sort_key
    ):
        return False
    constraints = {constraint.name: constraint for constraint in inner.parameter_constraints}
    return all(
        constraint.name in constraints and constraints[constraint.name].is_subset(constraint)
        for constraint in outer.parameter_constraints
    )


def _build_scope_key(clause: Clause, counterparties: tuple[str, ...]) -> object:
    """Return a key that is equal for clauses that differ only in `max_amount` and `parameters`."""
    return (
        frozenset(clause.kinds),
        frozenset(map(normalize_verb_lenient, clause.verbs)),
        frozenset(tuple(split_target_lenient(prefix)) for prefix in clause.prefixes),
        frozenset(map(normalize_counterparty_cased, counterparties)),
        frozenset(clause.target_names),
    )


def _generate_common_operations(
    looser_clause: Clause, stricter_clause: Clause, unused_name: str
) -> Iterator[dict[str, Any] | None]:
    """Yield operations that both clauses match and that a third clause is least likely to match.

    None is yielded for each pair of disjoint prefixes, so that the caller can count its cost.
    """
    max_amounts = [
        clause.max_amount for clause in (looser_clause, stricter_clause) if clause.max_amount
    ]
    amount = min(max_amounts, key=attrgetter("sort_key")).to_dict() if max_amounts else None
    for kind, verb, counterparty, loose_prefix, strict_prefix in product(
        _intersect_values(looser_clause.kinds, stricter_clause.kinds, str),
        _intersect_values(looser_clause.verbs, stricter_clause.verbs, normalize_verb_lenient)
        or [unused_name],
        _intersect_values(
            looser_clause.counterparties,
            stricter_clause.counterparties,
            normalize_counterparty_cased,
        )
        or [""],
        looser_clause.prefixes or [""],
        stricter_clause.prefixes or [""],
    ):
        directory = _find_common_directory(loose_prefix, strict_prefix)
        if directory is None:
            yield None
            continue
        optional_fields = {"counterparty": counterparty, "amount": amount}
        yield {
            "kind": kind,
            "verb": verb,
            "target": directory + unused_name,
            **{name: value for name, value in optional_fields.items() if value},
        }


def _intersect_values(
    loose_values: tuple[str, ...], strict_values: tuple[str, ...], normalize: Callable[[str], str]
) -> list[str]:
    """Return the values that satisfy both conditions. An empty tuple accepts every value."""
    if not loose_values or not strict_values:
        return list(loose_values or strict_values)
    restricted_values = set(map(normalize, strict_values))
    return [value for value in loose_values if normalize(value) in restricted_values]


def _find_common_directory(loose_prefix: str, strict_prefix: str) -> str | None:
    """Return a directory under both prefixes, starting with `loose_prefix` so a permit matches."""
    if not (loose_prefix and strict_prefix):
        return loose_prefix or strict_prefix
    strict_segments = split_target_lenient(strict_prefix)
    for segments in list_normalized_forms(loose_prefix):
        if segments[: len(strict_segments)] == strict_segments[: len(segments)]:
            remainder = strict_segments[len(segments) :]
            return loose_prefix + "".join(f"{segment}/" for segment in remainder)
    return None


def _build_problem(
    looser_clause: Clause, stricter_clause: Clause, operation: dict[str, Any] | None
) -> Problem:
    problem = ShadowingProblem(
        f"({stricter_clause.quoted_id}, {stricter_clause.effect}) is pre-empted by the "
        "earlier clause "
        f"{looser_clause.quoted_id} ({looser_clause.effect}), which matches some of the "
        "same actions",
        f"Move {stricter_clause.quoted_id} above {looser_clause.quoted_id}, or narrow one "
        "of the two",
        stricter_clause.json_path,
        build_action_document(operation, "example", "Shows an overlap between two clauses.")
        if operation
        else None,
    )
    problem.earlier_clause, problem.shadowed_clause = looser_clause, stricter_clause
    return problem
