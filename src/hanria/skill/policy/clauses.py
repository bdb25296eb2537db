"""Clauses, and an index that finds the matching ones without a linear scan.

A set of clauses is a bitmask in which bit n represents clause n. Each of the five indexed
conditions yields the mask of clauses that it satisfies, and the lowest bit of their intersection
is the first match. `target_name` and `parameters` are unindexed: they are evaluated only for the
clauses in that intersection.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from operator import or_

from .. import normalization
from ..constants import EFFECTS, Outcome
from ..errors import JsonPath, format_alternatives, quote_text, truncate_text
from ..strict_json import copy_json
from .amounts import Amount
from .lookup_tables import AmountIndex, NameTable, PrefixTree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .action import Operation
    from .name_patterns import TargetNames
    from .parameter_constraints import ParameterConstraint

# The clauses satisfied by an operation's kind, verb, target, counterparty and amount.
MatchMasks = tuple[int, int, int, int, int]
ALL_CLAUSES_MASK = -1  # Every bit is set.
_EFFECT_BY_NAME: dict[str, Outcome] = {effect: effect for effect in EFFECTS}


def combine_masks(masks: Iterable[int]) -> int:
    """Return the union of `masks`."""
    return reduce(or_, masks, 0)


def get_lowest_index(mask: int) -> int:
    """Return the index of the lowest set bit, or -1 if `mask` is 0."""
    return (mask & -mask).bit_length() - 1


def iterate_indexes(mask: int) -> Iterator[int]:
    """Yield the indexes of the set bits in ascending order. `mask` must not be negative."""
    while mask:
        yield get_lowest_index(mask)
        mask &= mask - 1


def intersect_masks(match_masks: MatchMasks) -> int:
    """Return the mask of clauses whose indexed conditions are all satisfied."""
    kind, verb, target, counterparty, amount = match_masks
    return kind & verb & target & counterparty & amount


class Clause:
    """A schema-valid clause. An empty tuple represents an omitted condition."""

    target_names: tuple[str, ...] = ()
    name_patterns: TargetNames | None = None
    parameter_constraints: tuple[ParameterConstraint, ...] = ()
    limits: tuple[dict[str, Any], ...] = ()

    def __init__(self, document: dict[str, Any], index: int, json_path: JsonPath) -> None:
        match = document["match"]
        self.json_path = json_path
        self.index = index
        self.bit = 1 << index
        self.id: str = document["id"]
        self.effect = _EFFECT_BY_NAME[document["effect"]]  # Faster than calling `Outcome`.
        self.strictness = EFFECTS.index(self.effect)
        self.is_restriction = self.strictness > 0
        self.note: str | None = document.get("note")
        self.kinds: tuple[str, ...] = tuple(match["kind"])
        self.verbs: tuple[str, ...] = tuple(match.get("verb", ()))
        self.prefixes: tuple[str, ...] = tuple(match.get("target_prefix", ()))
        self.counterparties: tuple[str, ...] = tuple(match.get("counterparty", ()))
        self.max_amount = Amount.from_dict(match["max_amount"]) if "max_amount" in match else None
        # Most mandates have no unindexed condition, so these modules are imported on demand.
        if "target_name" in match:
            from .name_patterns import TargetNames

            self.target_names = tuple(match["target_name"])
            self.name_patterns = TargetNames(self.target_names, self.is_restriction)
        if "parameters" in match:
            from .parameter_constraints import ParameterConstraint

            self.parameter_constraints = tuple(
                ParameterConstraint(name, constraint, self.is_restriction)
                for name, constraint in match["parameters"].items()
            )
        if "limits" in document:
            self.limits = tuple(copy_json(document["limits"]))

    @cached_property
    def quoted_id(self) -> str:
        """`id`, quoted for use in a message."""
        return quote_text(self.id)

    @cached_property
    def _condition_descriptions(self) -> dict[int, str]:
        """The description of each indexed condition, keyed by its index in `MatchMasks`."""
        labeled_values = (
            ("the kind", self.kinds),
            ("the verb", self.verbs),
            ("a target under", self.prefixes),
            ("the counterparty", self.counterparties),
        )
        descriptions = {
            index: f"{label} {format_alternatives(values)}"
            for index, (label, values) in enumerate(labeled_values)
            if values
        }
        if self.max_amount:
            amount_text = " ".join(map(truncate_text, self.max_amount))
            descriptions[len(labeled_values)] = f"an amount of at most {amount_text}"
        return descriptions

    def matches_target_name(self, target: str) -> bool:
        """Return whether `target` satisfies the `target_name` condition, if there is one."""
        return self.name_patterns is None or self.name_patterns.matches_target(target)

    def matches_unindexed_conditions(self, operation: Operation) -> bool:
        """Return whether `operation` satisfies the `target_name` and `parameters` conditions."""
        return self.matches_target_name(operation.target) and all(
            constraint.matches_parameters(operation.parameters)
            for constraint in self.parameter_constraints
        )

    def describe_unmet_conditions(self, match_masks: MatchMasks, operation: Operation) -> list[str]:
        """Describe each condition that `operation` doesn't satisfy."""
        bit = self.bit
        descriptions = [
            description
            for index, description in self._condition_descriptions.items()
            if not match_masks[index] & bit
        ]
        if self.name_patterns and not self.name_patterns.matches_target(operation.target):
            patterns_text = self.name_patterns.describe_patterns(format_alternatives)
            descriptions.append(f"a target named {patterns_text}")
        for constraint in self.parameter_constraints:
            if not constraint.matches_parameters(operation.parameters):
                constraint_text = constraint.describe_constraint(truncate=True)
                descriptions.append(f"{quote_text(constraint.name)} to be {constraint_text}")
        return descriptions


def _group_by_values(value_lists: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], int]:
    """Map each distinct tuple in `value_lists` to its clause mask, to normalize it only once."""
    masks: dict[tuple[str, ...], int] = {}
    for index, values in enumerate(value_lists):
        masks[values] = masks.get(values, 0) | 1 << index
    return masks


class ClauseIndex:
    """Lookup tables from an operation's fields to clause masks.

    Each `any_*` attribute is the mask of clauses that omit that condition. Each pair of tables
    has the permits, in strict normal form, and then the restrictions, in lenient normal form.
    """

    def __init__(self, clauses: Sequence[Clause]) -> None:
        self.clauses = clauses
        self.kinds: dict[str, int] = {}
        for kinds, mask in _group_by_values([clause.kinds for clause in clauses]).items():
            self.kinds |= {kind: self.kinds.get(kind, 0) | mask for kind in kinds}
        self._permit_mask = combine_masks(
            [clause.bit for clause in clauses if not clause.is_restriction]
        )
        unindexed_clauses = [
            clause for clause in clauses if clause.target_names or clause.parameter_constraints
        ]
        self.unindexed_mask = combine_masks([clause.bit for clause in unindexed_clauses])
        self._clauses_with_names = [clause for clause in unindexed_clauses if clause.target_names]
        full_mask = (1 << len(clauses)) - 1
        self.any_name = full_mask - combine_masks(clause.bit for clause in self._clauses_with_names)

        self._verbs = (
            NameTable(normalization.normalize_verb_strict),
            NameTable(normalization.normalize_verb_lenient),
        )
        self.any_verb_mask = self._fill_tables([clause.verbs for clause in clauses], self._verbs)
        self._counterparties = (
            NameTable(str),
            NameTable(normalization.normalize_counterparty_lenient),
        )
        self.any_counterparty_mask = self._fill_tables(
            [clause.counterparties for clause in clauses], self._counterparties
        )
        self._case_variants = _find_case_variants(clauses)
        self._targets = permit_tree, restriction_tree = PrefixTree(), PrefixTree()
        self.any_target_mask = combine_masks(
            [clause.bit for clause in clauses if not clause.prefixes]
        )
        entries_by_currency: dict[str, list[tuple[Amount, int]]] = {}
        for clause in clauses:
            bit = clause.bit
            for prefix in clause.prefixes:
                if clause.is_restriction:
                    restriction_tree.add_prefix(normalization.split_target_lenient(prefix), bit)
                else:
                    permit_tree.add_prefix(normalization.split_target_strict(prefix), bit)
            if max_amount := clause.max_amount:
                entries_by_currency.setdefault(max_amount.currency, []).append((max_amount, bit))
        self.amount_indexes = {
            currency: AmountIndex(entries) for currency, entries in entries_by_currency.items()
        }
        self.any_amount_mask = full_mask - combine_masks(
            amount_index.clause_mask for amount_index in self.amount_indexes.values()
        )

    def _fill_tables(
        self, value_lists: list[tuple[str, ...]], tables: tuple[NameTable, NameTable]
    ) -> int:
        """Add each clause's values to `tables`. Return the mask of clauses that have none."""
        permits, restrictions = tables
        masks = _group_by_values(value_lists)
        for values, mask in masks.items():
            if mask & self._permit_mask:
                permits.add_names(values, mask & self._permit_mask)
            if mask & ~self._permit_mask:
                restrictions.add_names(values, mask & ~self._permit_mask)
        return masks.get((), 0)

    def compute_match_masks(self, operation: Operation) -> MatchMasks:
        """Evaluate the indexed conditions of all clauses for `operation`."""
        kind, verb, target, _, amount, counterparty = operation
        return (
            self.kinds.get(kind, 0),
            self.match_verb(verb),
            self.match_target(target),
            self.match_counterparty(counterparty) if counterparty else self.any_counterparty_mask,
            self.match_amount(amount) if amount else self.any_amount_mask,
        )

    def find_first_match(self, match_masks: MatchMasks, operation: Operation) -> Clause | None:
        """Return the first matching clause, or the later restriction that overrides it."""
        candidate_mask = intersect_masks(match_masks)
        deciding_clause = None
        while candidate_mask:
            clause = self.clauses[get_lowest_index(candidate_mask)]
            candidate_mask ^= clause.bit
            if clause.bit & self.unindexed_mask and not clause.matches_unindexed_conditions(
                operation
            ):
                continue
            if not (self._case_variants and operation.counterparty):
                return clause
            deciding_clause = clause
            candidate_mask &= self.find_overriding_clauses(clause, [operation.counterparty])
        return deciding_clause

    def find_overriding_clauses(self, clause: Clause, counterparties: Iterable[str]) -> int:
        """Return the mask of restrictions that override `clause` for any of `counterparties`.

        Validation treats email addresses that differ in case as distinct, so it accepts a later,
        stricter clause that lists an address of `clause` in another case. Restrictions match in
        any case, so both clauses can match one operation, and then the stricter one decides.
        """
        overriding_mask = 0
        for counterparty in counterparties if self._case_variants else ():
            address = normalization.normalize_counterparty_lenient(counterparty)
            masks = self._case_variants.get(address, ())
            if same_case_mask := combine_masks(mask for mask in masks if mask & clause.bit):
                overriding_mask |= combine_masks(masks) & ~same_case_mask
        return overriding_mask and (
            overriding_mask & self._stricter_masks[clause.strictness] & -clause.bit
        )

    @cached_property
    def _stricter_masks(self) -> list[int]:
        """For each strictness, the mask of clauses with a higher one."""
        return [
            combine_masks(clause.bit for clause in self.clauses if clause.strictness > strictness)
            for strictness in range(len(EFFECTS))
        ]

    def match_target_name(self, target: str, mask: int = ALL_CLAUSES_MASK) -> int:
        """Return the clauses in `mask` whose `target_name` condition `target` satisfies."""
        return (mask & self.any_name) | combine_masks(
            clause.bit
            for clause in self._clauses_with_names
            if clause.bit & mask and clause.matches_target_name(target)
        )

    def match_verb(self, verb: str) -> int:
        """Return the mask of clauses whose `verb` condition `verb` satisfies."""
        permits, restrictions = self._verbs
        if verb.isascii() and verb.isalpha() and verb.islower():  # Already in normal form.
            return self.any_verb_mask | permits.masks.get(verb, 0) | restrictions.masks.get(verb, 0)
        return self.any_verb_mask | permits.get_mask(verb) | restrictions.get_mask(verb)

    def match_counterparty(self, counterparty: str) -> int:
        """Return the mask of clauses whose `counterparty` condition `counterparty` satisfies."""
        permits, restrictions = self._counterparties
        return (
            self.any_counterparty_mask
            | permits.get_mask(counterparty)
            | restrictions.get_mask(counterparty)
        )

    def match_target(self, target: str) -> int:
        """Return the mask of clauses whose `target_prefix` condition `target` satisfies."""
        permits, restrictions = self._targets
        if normalization.is_plain_path(target):
            segments = target.split("/")
            mask = self.any_target_mask | permits.get_mask(segments[:-1])
            segments[0] = "/"
            return mask | restrictions.get_mask(segments)
        mask = self.any_target_mask | permits.get_mask(normalization.split_target_strict(target))
        if restrictions.children:
            for segments in normalization.list_normalized_forms(target):
                mask |= restrictions.get_mask(segments)
        return mask

    def match_directory(self, directory: str) -> int:
        """Return the mask of clauses whose `target_prefix` matches some target in `directory`."""
        permits, restrictions = self._targets
        mask = self.any_target_mask | permits.get_mask(
            normalization.split_target_strict(directory), include_descendants=True
        )
        for segments in normalization.list_normalized_forms(directory):
            mask |= restrictions.get_mask(segments, include_descendants=True)
        return mask

    def match_amount(self, amount: Amount) -> int:
        """Return the mask of clauses whose `max_amount` condition `amount` satisfies."""
        amount_index = self.amount_indexes.get(amount.currency)
        return self.any_amount_mask | (amount_index.get_mask(amount) if amount_index else 0)


def _find_case_variants(clauses: Sequence[Clause]) -> dict[str, list[int]]:
    """Map each email address that is listed in several cases to one clause mask per variant."""
    variants = NameTable(normalization.normalize_counterparty_cased)
    for names, mask in _group_by_values([clause.counterparties for clause in clauses]).items():
        variants.add_names([name for name in names if "@" in name or not name.isascii()], mask)
    masks_by_address: dict[str, list[int]] = {}
    for variant, mask in variants.masks.items():
        address = normalization.normalize_counterparty_lenient(variant)
        masks_by_address.setdefault(address, []).append(mask)
    return {address: masks for address, masks in masks_by_address.items() if len(masks) > 1}
