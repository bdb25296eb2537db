"""The result of analyzing one tool call, which is the input to the decision."""

from __future__ import annotations

from contextlib import contextmanager
from itertools import compress

from ..constants import Outcome
from ..policy.action import Operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ..policy.clauses import Clause
    from ..policy.mandate import Mandate


class AnalysisResult:
    """The operations, escalation reasons and denial reason of one tool call.

    Everything except `command_descriptions` and `narrow_targets` may be logged, so it must not
    contain an argument.
    """

    def __init__(self, mandate: Mandate, tool: str) -> None:
        self.mandate = mandate
        self.operations: list[dict[str, Any]] = []  # Each needs a permit.
        self.aliases: list[dict[str, Any]] = []  # Alternative targets, for restrictions only.
        self.escalation_reasons: dict[str, str] = {}  # Maps each reason to its hint, or to "".
        self.denial: str | None = None  # Set if the call is denied regardless of the mandate.
        self.command_descriptions: list[str] = []  # Expanded commands, for `hook explain`.
        self.broad_targets: set[str] = set()  # Targets whose permit would allow any action.
        # Maps each unmatched process target to the narrower targets to suggest a permit for.
        # "" represents a command that has no sufficiently narrow target.
        self.narrow_targets: dict[str, list[str]] = {}
        self._parameters = {"tool": tool}
        self._clause_cache: dict[tuple[str, ...], Clause | None] = {}
        self._added_keys: set[tuple[str, ...]] = set()

    @contextmanager
    def use_parameters(self, **parameters: str) -> Iterator[None]:
        """Attach the non-empty `parameters` to each operation added in this context."""
        saved_parameters = self._parameters
        self._parameters = saved_parameters | {
            name: value for name, value in parameters.items() if value
        }
        try:
            yield
        finally:
            self._parameters = saved_parameters

    def find_clause(self, kind: str, verb: str, target: str) -> Clause | None:
        """Return the first clause that matches the operation, or None. Results are cached."""
        key = kind, verb, target, *self._parameters.values()
        if key not in self._clause_cache:
            self._clause_cache[key] = self.mandate.find_matching_clause(
                Operation(kind, verb, target, self._parameters)
            )
        return self._clause_cache[key]

    def find_restriction(self, kind: str, verb: str, target: str) -> Clause | None:
        """Return the matching clause if its effect is deny or escalate, or else None."""
        clause = self.find_clause(kind, verb, target)
        return clause if clause and clause.effect != Outcome.PERMIT else None

    def add_operation(self, kind: str, verb: str, target: str) -> None:
        """Add an operation. A duplicate is added only if a budget must count it."""
        clause = self.find_clause(kind, verb, target)
        key = kind, verb, target, *self._parameters.values()
        if key not in self._added_keys or (clause and clause.limits):
            self._added_keys.add(key)
            operation = {"kind": kind, "verb": verb, "target": target}
            self.operations.append(operation | {"parameters": self._parameters})

    def add_restricted_operation(self, kind: str, verb: str, target: str) -> bool:
        """Add an operation only if a restriction matches it. Return whether one does."""
        if is_restricted := bool(self.find_restriction(kind, verb, target)):
            self.add_operation(kind, verb, target)
        return is_restricted

    def add_operation_variants(
        self, kind: str, variants: list[tuple[str, str]], needs_permit: bool = True
    ) -> Clause | None:
        """Add an operation with several (verb, target) `variants`, and return its clause.

        A permit for any variant is sufficient, and a restriction on any variant applies.
        """
        clauses = {variant: self.find_clause(kind, *variant) for variant in variants}
        primary = next((variant for variant in clauses if clauses[variant]), variants[0])
        if needs_permit or clauses[primary]:
            self.add_operation(kind, *primary)
        for variant, clause in clauses.items():
            if clause is not clauses[primary]:
                self.add_restricted_operation(kind, *variant)
        return clauses[primary]

    def add_exact_operation(self, verb: str, target: str, reason: str) -> None:
        """Add a process operation that escalates unless a clause lists exactly `target`."""
        self.add_operation("process", verb, target)
        self.broad_targets.add(target)
        self.escalate_unlisted_target(verb, target, reason)

    def escalate_unlisted_target(self, verb: str, target: str, reason: str) -> None:
        """Escalate with `reason` unless a process clause for `verb` has `target` as a prefix."""
        clause_mask = self.mandate.index.match_verb(verb) & self.mandate.index.kinds.get(
            "process", 0
        )
        if not any(
            target in clause.prefixes and clause.bit & clause_mask
            for clause in self.mandate.clauses
        ):
            is_broad = target in self.broad_targets
            self.add_escalation_reason(
                reason, "" if is_broad else format_permit_hint("process", verb, target)
            )

    @contextmanager
    def keep_only_restrictions(self) -> Iterator[None]:
        """Discard the escalation reasons and unrestricted operations added in this context."""
        start_index, saved_reasons = len(self.operations), dict(self.escalation_reasons)
        try:
            yield
        finally:
            new_operations = self.operations[start_index:]
            clauses = map(self._find_operation_clause, new_operations)
            restrictions = (clause and clause.is_restriction for clause in clauses)
            self.operations[start_index:], self.escalation_reasons = (
                compress(new_operations, restrictions),
                saved_reasons,
            )
            self._added_keys = {
                (
                    operation["kind"],
                    operation["verb"],
                    operation["target"],
                    *operation["parameters"].values(),
                )
                for operation in self.operations
            }

    @contextmanager
    def mark_repeated_operations(self) -> Iterator[None]:
        """Escalate budgeted operations added in this context, whose repeat count is unknown."""
        start_index = len(self.operations)
        yield
        for operation in self.operations[start_index:]:
            clause = self._find_operation_clause(operation)
            if clause and clause.limits:
                self.add_escalation_reason(
                    f"it may repeat what clause {clause.quoted_id} limits any number of times"
                )

    def _find_operation_clause(self, operation: dict[str, Any]) -> Clause | None:
        with self.use_parameters(**operation["parameters"]):
            return self.find_clause(operation["kind"], operation["verb"], operation["target"])

    def add_escalation_reason(self, reason: str, hint: str = "") -> None:
        """Record `reason` to escalate. `hint` describes a mandate change that would avoid it."""
        self.escalation_reasons.setdefault(reason, hint)

    def set_denial_reason(self, reason: str) -> None:
        """Deny the call regardless of the mandate. The first `reason` is kept."""
        self.denial = self.denial or f"No mandate can permit this call: {reason}."


def format_permit_hint(kind: str, verb: str, prefix: str) -> str:
    """Return the hint that suggests a permit clause for `kind`, `verb` and `prefix`."""
    return f"add a permit for kind {kind}, verb {verb}, target_prefix {prefix}"


def remove_url_query(action: dict[str, Any]) -> dict[str, Any]:
    """Return `action` without its URL's query and fragment, which often contain a token."""
    operation = action["operation"]
    if operation["kind"] != "network":
        return action
    target = operation["target"].partition("?")[0].partition("#")[0]
    return action | {"operation": operation | {"target": target}}
