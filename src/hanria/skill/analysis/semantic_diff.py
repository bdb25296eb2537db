"""Classify the edits between two mandates as looser, tighter or other, with examples.

Test operations are evaluated under both mandates, and each differing outcome is attributed to
the edit that caused it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..constants import EFFECTS, Outcome
from ..errors import quote_text
from ..policy.action import Operation, build_action_document
from ..policy.clauses import Clause, combine_masks
from ..policy.descriptions import describe_limit
from ..policy.mandate import Mandate
from ..policy.timestamps import parse_rfc3339
from . import structural_diff
from .counterexamples import SearchLimitError, generate_boundary_operations
from .tool_reachability import find_candidate_clauses

DIRECTIONS = ("looser", "tighter", "other")
_BUDGET_RESET_TEXT = "It is permitted again where the old limits were used up."


class Change(NamedTuple):
    """One edit. `direction` is one of `DIRECTIONS`, and `description` describes the edit."""

    direction: str
    description: str
    example: dict[str, Any] | None = None  # An action that demonstrates a loosening.
    example_effect: str | None = None  # Describes how the outcome of `example` changes.

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `diff --json` prints."""
        return {
            "direction": self.direction,
            "words": self.description,
            "example": self.example,
            "effect": self.example_effect,
        }


class _TestCase(NamedTuple):
    """An operation, and the clause that decides it in each mandate."""

    operation: dict[str, Any]
    old_clause: Clause | None
    new_clause: Clause | None


def compare_mandates(old: Mandate, new: Mandate) -> list[Change]:
    """Return all changes, loosenings first. An edit not shown to be harmless counts as looser."""
    if old.digest == new.digest:
        return []
    changes = list(_Comparison(old, new).iterate_changes())
    return sorted(changes, key=lambda change: DIRECTIONS.index(change.direction))


def get_effective_outcome(mandate: Mandate, clause: Clause | None, kind: str) -> Outcome:
    """Return the outcome when `clause`, or the default if None, decides an operation of `kind`."""
    return mandate.resolve_effect(clause.effect if clause else mandate.default, kind)


class _Comparison:
    """The edits between two mandates, and the outcome differences observed for each."""

    def __init__(self, old: Mandate, new: Mandate) -> None:
        self.old, self.new = old, new
        self.pairs = structural_diff.pair_clauses(old, new)
        self.new_by_old = {
            old_clause: new_clause for old_clause, new_clause in self.pairs if old_clause
        }
        self.old_by_new = {
            new_clause: old_clause for old_clause, new_clause in self.pairs if new_clause
        }
        self.edits = structural_diff.list_decision_edits(old, new, self.pairs)
        # For each edit, one change per direction.
        self.observed_changes: dict[structural_diff.EditKey, dict[str, Change]] = {}
        self.examples_by_clause: dict[Clause | None, dict[str, Any]] = {}
        self.examples_by_outcome: dict[Outcome, dict[str, Any]] = {}
        self.is_complete = True
        try:
            self._run_test_cases()
        except SearchLimitError:
            self.is_complete = False

    def _run_test_cases(self) -> None:
        edited_pairs = list(dict.fromkeys(key[:2] for key in self.edits))
        modified_pairs = [
            (old_clause, new_clause)
            for old_clause, new_clause in edited_pairs
            if old_clause and new_clause
        ]
        try:
            operations = generate_boundary_operations(self.old, self.new, modified_pairs, None)
        except SearchLimitError:
            if (None, None) in edited_pairs:
                raise
            # Only operations that match an edited clause can have a different outcome.
            focus = (
                combine_masks(old_clause.bit for old_clause, _ in edited_pairs if old_clause),
                combine_masks(new_clause.bit for _, new_clause in edited_pairs if new_clause),
            )
            operations = generate_boundary_operations(self.old, self.new, modified_pairs, focus)
        attributed_changes = []
        for operation in operations:
            parsed_operation = Operation.from_dict(operation)
            test_case = _TestCase(
                operation,
                self.old.find_matching_clause(parsed_operation),
                self.new.find_matching_clause(parsed_operation),
            )
            self.examples_by_clause.setdefault(test_case.new_clause, operation)
            self.examples_by_outcome.setdefault(
                get_effective_outcome(self.new, test_case.new_clause, parsed_operation.kind),
                operation,
            )
            if change := self._classify_difference(test_case):
                attributed_changes.append((self._attribute_to_edits(test_case), change))
        # Prefer examples that are attributed to the fewest edits.
        for edit_keys, change in sorted(attributed_changes, key=lambda item: len(item[0])):
            for edit_key in edit_keys:
                self.observed_changes.setdefault(edit_key, {}).setdefault(change.direction, change)

    def _classify_difference(self, test_case: _TestCase) -> Change | None:
        """Return a change with no description if the outcome or budget of `test_case` differs."""
        operation, old_clause, new_clause = test_case
        old_outcome = get_effective_outcome(self.old, old_clause, operation["kind"])
        new_outcome = get_effective_outcome(self.new, new_clause, operation["kind"])
        if old_outcome != new_outcome:
            if EFFECTS.index(new_outcome) > EFFECTS.index(old_outcome):
                return Change("tighter", "")
            return Change(
                "looser",
                "",
                _build_example_action(operation),
                f"It got {old_outcome}, and now gets {new_outcome}.",
            )
        if (
            old_outcome != Outcome.PERMIT
            or not (old_clause and new_clause)
            or self.new_by_old[old_clause] is new_clause
        ):
            return None
        if old_clause.limits:
            effect = f"It no longer counts against the limits of {old_clause.quoted_id}."
            return Change("looser", "", _build_example_action(operation), effect)
        return Change("tighter", "") if new_clause.limits else None

    def _attribute_to_edits(self, test_case: _TestCase) -> list[structural_diff.EditKey]:
        """Return the edits that made the old clause stop deciding, or the new clause start."""
        operation, old_clause, new_clause = test_case

        def list_candidate_fields(mandate: Mandate, counterpart: Clause | None) -> list[str]:
            if counterpart is None:
                return ["clause"]
            # The effect also selects strict or lenient matching of the conditions.
            return [*structural_diff.find_unmet_fields(mandate, counterpart, operation), "effect"]

        keys: list[structural_diff.EditKey] = []
        if old_clause:
            successor = self.new_by_old[old_clause]
            keys += [
                (old_clause, successor, field)
                for field in list_candidate_fields(self.new, successor)
            ]
        if new_clause:
            predecessor = self.old_by_new[new_clause]
            keys += [
                (predecessor, new_clause, field)
                for field in list_candidate_fields(self.old, predecessor)
            ]
        kind = operation["kind"]
        if any(
            self.old.resolve_effect(clause.effect, kind)
            != self.new.resolve_effect(clause.effect, kind)
            for clause in filter(None, (old_clause, new_clause))
        ):
            keys.append((None, None, "requires_human"))
        edit_keys = [key for key in dict.fromkeys(keys) if key in self.edits]
        return edit_keys or [(None, None, "order" if old_clause or new_clause else "default")]

    def iterate_changes(self) -> Iterator[Change]:
        """Yield every change, in no particular order of direction."""
        for key, description in self.edits.items():
            if observed_changes := self.observed_changes.get(key):
                yield from (
                    change._replace(description=description) for change in observed_changes.values()
                )
            elif not self.is_complete and structural_diff.is_change_to_deny(key, self.new):
                yield Change("tighter", description)
            elif not self.is_complete or structural_diff.may_loosen_target_names(key):
                yield Change("looser", f"{description} No example was found, but it may loosen.")
            else:
                yield Change("other", f"{description} No answer was found that this changes.")
        for old_clause, new_clause in self.pairs:
            if old_clause and new_clause:
                yield from self._compare_budgets(old_clause, new_clause)
        yield from self._compare_top_level_fields()
        yield from self._compare_tools()
        yield from (
            Change("other", description)
            for description in structural_diff.compare_descriptions(self.old, self.new)
        )

    def _build_loosening(
        self, description: str, operation: dict[str, Any] | None, effect: str
    ) -> Change:
        if operation is None:
            return Change("looser", description)
        return Change("looser", description, _build_example_action(operation), effect)

    def _compare_budgets(self, old_clause: Clause, new_clause: Clause) -> Iterator[Change]:
        example = self.examples_by_clause.get(new_clause)
        if old_clause.id != new_clause.id:
            description = f"Clause {old_clause.quoted_id} is now called {new_clause.quoted_id}"
            if old_clause.limits:
                description += ", so its limits are counted afresh."
                yield self._build_loosening(description, example, _BUDGET_RESET_TEXT)
            else:
                yield Change("other", f"{description}.")
        if old_clause.effect == new_clause.effect == Outcome.PERMIT:
            for loosened_limit, description in structural_diff.compare_limits(
                old_clause, new_clause
            ):
                if loosened_limit:
                    effect = f"It got escalate beyond {describe_limit(loosened_limit)}."
                    yield self._build_loosening(description, example, effect)
                else:
                    yield Change("tighter", description)

    def _compare_top_level_fields(self) -> Iterator[Change]:
        old, new, permitted_example = (
            self.old,
            self.new,
            self.examples_by_outcome.get(Outcome.PERMIT),
        )
        if old.id != new.id:
            description = (
                f"The mandate's id was {quote_text(old.id)}, and is now {quote_text(new.id)}"
            )
            if budgeted_clauses := [clause for clause in old.clauses if clause.limits]:
                example = self.examples_by_clause.get(
                    self.new_by_old[budgeted_clauses[0]] or budgeted_clauses[0], permitted_example
                )
                yield self._build_loosening(
                    f"{description}, so every limit is counted afresh.", example, _BUDGET_RESET_TEXT
                )
            else:
                yield Change("other", f"{description}.")
        expiries = (parse_rfc3339(version.not_valid_after or "") for version in (old, new))
        old_expiry, new_expiry = (float("inf") if expiry is None else expiry for expiry in expiries)
        if old_expiry != new_expiry:
            expiry_texts = (version.not_valid_after or "none" for version in (old, new))
            description = "The expiry was {}, and is now {}.".format(*expiry_texts)
            if new_expiry > old_expiry:
                effect = f"It got deny from {old.not_valid_after}."
                yield self._build_loosening(
                    description,
                    permitted_example or self.examples_by_outcome.get(Outcome.ESCALATE),
                    effect,
                )
            else:
                yield Change("tighter", description)
        if set(old.approvers) != set(new.approvers):
            approver_texts = (" or ".join(version.approvers) or "anyone" for version in (old, new))
            description = "An escalation was for {} to decide, and is now for {}.".format(
                *approver_texts
            )
            if old.approvers and not set() < set(new.approvers) <= set(old.approvers):
                budgeted_examples = (
                    self.examples_by_clause.get(clause) for clause in new.clauses if clause.limits
                )
                example = self.examples_by_outcome.get(Outcome.ESCALATE) or next(
                    filter(None, budgeted_examples), None
                )
                yield self._build_loosening(
                    description, example, "More people can approve it if it escalates."
                )
            else:
                yield Change("tighter", description)

    def _compare_tools(self) -> Iterator[Change]:
        for tool, description in structural_diff.compare_tool_mappings(self.old, self.new):
            (_, old_max_strictness), (new_min_strictness, _) = (
                _compute_strictness_range(mandate, tool) for mandate in (self.old, self.new)
            )
            if new_min_strictness < max(old_max_strictness, 1):
                candidates = (
                    clause
                    for clauses in find_candidate_clauses(self.new, tool)
                    for clause in clauses
                )
                clause = min(
                    filter(None, candidates),
                    key=lambda candidate: candidate.strictness,
                    default=None,
                )
                yield self._build_loosening(
                    description, self.examples_by_clause.get(clause), "A call may count as this."
                )
            else:
                yield Change(
                    "tighter"
                    if new_min_strictness > _compute_strictness_range(self.old, tool)[0]
                    else "other",
                    description,
                )


def _compute_strictness_range(mandate: Mandate, tool: str) -> tuple[int, int]:
    """Return the minimum and maximum strictness of the outcomes that `tool` calls can get."""
    kinds = [template["kind"] for template in mandate.tools.get(tool, [{"kind": "process"}])]
    strictness_lists = [
        [EFFECTS.index(get_effective_outcome(mandate, clause, kind)) for clause in candidates]
        for kind, candidates in zip(kinds, find_candidate_clauses(mandate, tool), strict=True)
    ]
    return max(map(min, strictness_lists)), max(map(max, strictness_lists))


def _build_example_action(operation: dict[str, Any]) -> dict[str, Any]:
    return build_action_document(operation, "example", "Shows what a change lets through.")
