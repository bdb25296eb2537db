"""The evaluator. A mandate is validated once, and then checks any number of actions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from .. import strict_json
from ..constants import EFFECTS, MANDATE_VERSIONS, Outcome
from ..credentials import scanner as credentials
from ..errors import DocumentError, HanriaError, Problem, quote_text, truncate_text
from ..normalization import has_parent_segment
from . import schema
from .action import Action, Operation
from .clauses import (
    Clause,
    ClauseIndex,
    MatchMasks,
    combine_masks,
    get_lowest_index,
    iterate_indexes,
)
from .decision import Decision
from .shadowing import find_shadowed_restrictions
from .timestamps import has_passed, parse_rfc3339

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from typing import Any

_MAX_NEAREST_CLAUSES = 3
_EFFECT_DESCRIPTIONS = {
    Outcome.PERMIT: "permits this action",
    Outcome.ESCALATE: "leaves this action to the operator",
    Outcome.DENY: "denies this action",
}


class MandateError(HanriaError, ValueError):
    """The mandate is malformed. `problems` lists every problem; the message has the first."""

    def __init__(self, problems: Sequence[Problem], found_credential: bool = False) -> None:
        super().__init__(problems, found_credential)
        self.problems = problems
        self.found_credential = found_credential

    def __str__(self) -> str:
        return f"The mandate is malformed: {_summarize_problems(self.problems)}"


class Mandate:
    """A well-formed mandate, which may have expired. Create one with `from_dict`."""

    def __init__(self, document: dict[str, Any], digest: str, index: ClauseIndex) -> None:
        self.id: str = document["mandate_id"]
        self.purpose: str = document["purpose"]
        self.issued_by: str | None = document.get("issued_by")
        self.not_valid_after: str | None = document.get("not_valid_after")
        self.default = Outcome(document["default"])
        self.requires_human: tuple[str, ...] = tuple(document.get("requires_human", ()))
        self.version: str = document["schema_version"]
        self.approvers: tuple[str, ...] = tuple(document.get("approvers", ()))
        self.intent: dict[str, str] = dict(document.get("intent", ()))
        self.tools: dict[str, list[dict[str, Any]]] = {}
        if "tools" in document:
            self.tools = strict_json.copy_json(document["tools"])
        self.clauses = index.clauses
        self.digest = digest
        self.index = index
        self._expiry = parse_rfc3339(self.not_valid_after) if self.not_valid_after else None

    @classmethod
    def from_dict(cls, document: Any) -> Mandate:
        """Validate and index a parsed mandate. Raise MandateError if it is malformed."""
        try:
            text = strict_json.encode_checked_document(document)
        except DocumentError as error:
            problem = Problem(f"can't be used: {error}", "Correct it")
            raise MandateError([problem]) from None
        credential_problems = _find_mandate_credentials(document, text)
        if credential_problems:  # Mask credentials, so that no schema problem quotes one.
            document = credentials.mask_credentials(document)
        masked_paths = {problem.json_path for problem in credential_problems}
        schema_problems = [
            problem
            for problem in schema.validate_mandate_schema(document)
            if problem.json_path not in masked_paths
        ]
        index = ClauseIndex(_parse_valid_clauses(document, credential_problems + schema_problems))
        is_version_0_2 = document.get("schema_version") == MANDATE_VERSIONS[0]
        if problems := [
            *credential_problems,
            *schema_problems,
            *_find_duplicate_ids(index),
            *find_shadowed_restrictions(index, tier_may_omit_counterparty=not is_version_0_2),
        ]:
            raise MandateError(problems, found_credential=bool(credential_problems))
        return cls(document, strict_json.hash_mandate_text(text), index)

    @cached_property
    def constrained_parameters(self) -> frozenset[str]:
        """The top-level parameter names that any clause's `parameters` condition refers to."""
        return frozenset(
            constraint.path[0]
            for clause in self.clauses
            for constraint in clause.parameter_constraints
        )

    def resolve_effect(self, effect: Outcome, kind: str) -> Outcome:
        """Apply `requires_human`: a permit for an operation of a listed `kind` escalates."""
        if kind in self.requires_human and effect == Outcome.PERMIT:
            return Outcome.ESCALATE
        return effect

    def is_expired(self, now: datetime | None = None) -> bool:
        """Return whether `not_valid_after` has passed at `now`, by default the current time."""
        return has_passed(self._expiry, now)

    def check(
        self, action: object, now: datetime | None = None, *, counted: bool = False
    ) -> Decision:
        """Evaluate the parsed `action`. Never raises: any failure is an `error` outcome.

        Pass `counted=True` only if the caller enforces the matching clause's limits.
        Otherwise a permit with limits escalates.
        """
        try:
            return self._evaluate_action(action, now, counted)
        except DocumentError as error:
            return Decision(
                Outcome.ERROR, f"The action can't be used: {error}.", self.id, self.digest
            )
        except Exception as error:
            return Decision.from_exception(error)

    def _evaluate_action(self, action: Any, now: datetime | None, counted: bool) -> Decision:
        text = strict_json.encode_checked_document(action)
        digest = strict_json.hash_action_text(text)
        credential_problems = credentials.find_credential_problems(action, text)
        if reason := self._find_denial_reason(action, credential_problems, now):
            return Decision(
                Outcome.DENY,
                reason,
                self.id,
                self.digest,
                digest,
                found_credential=bool(credential_problems),
            )

        parsed_action = Action.from_dict(action)
        operation = parsed_action.operation
        if operation.amount and (problems := schema.validate_decimal(operation.amount.value)):
            reason = f"The amount can't be used: it {problems[0].message}. {problems[0].hint}."
            return Decision(Outcome.ERROR, reason, self.id, self.digest)

        match_masks = self.index.compute_match_masks(operation)
        if not (clause := self.index.find_first_match(match_masks, operation)):
            outcome, near_misses = (
                self.default,
                self._describe_nearest_clauses(match_masks, operation),
            )
            reason = (
                f"No clause matches, so the default, {outcome}, applies. {near_misses}".rstrip()
            )
            return Decision(
                outcome, reason, self.id, self.digest, digest, None, None, parsed_action
            )

        outcome, description = (
            self.resolve_effect(clause.effect, operation.kind),
            _EFFECT_DESCRIPTIONS[clause.effect],
        )
        if outcome is not clause.effect:
            description = "matches, but a person decides every action of this kind"
        elif clause.limits and not counted:
            outcome, description = (
                Outcome.ESCALATE,
                "matches, but its limits can't be counted without a log",
            )
        reason = f"Clause {clause.quoted_id} {description}."
        return Decision(
            outcome, reason, self.id, self.digest, digest, clause.id, clause.note, parsed_action
        )

    def find_matching_clause(self, operation: Operation) -> Clause | None:
        """Return the clause that decides `operation`, skipping the expiry and input checks."""
        return self.index.find_first_match(self.index.compute_match_masks(operation), operation)

    def find_budgeted_clauses(self, action: dict[str, Any]) -> list[Clause]:
        """Return the clauses with limits that match `action`, ignoring amount and parameters."""
        operation = Operation.from_dict(action["operation"])._replace(amount=None)
        kind, verb, target, counterparty, _ = self.index.compute_match_masks(operation)
        candidates = (
            self.clauses[index] for index in iterate_indexes(kind & verb & target & counterparty)
        )
        return [
            clause
            for clause in candidates
            if clause.limits and clause.matches_target_name(operation.target)
        ]

    def _find_denial_reason(
        self, action: Any, credential_problems: list[Problem], now: datetime | None
    ) -> str | None:
        """Return the reason to deny `action` before clause matching, if there is one."""
        if self.is_expired(now):
            return f"The mandate expired at {truncate_text(self.not_valid_after or '')}."
        if credential_problems:  # Checked before the schema, whose problems quote keys.
            return f"The action is refused: {_summarize_problems(credential_problems)}"
        if schema_problems := schema.validate_action_schema(action):
            return f"The action is malformed: {_summarize_problems(schema_problems)}"
        if has_parent_segment(action["operation"]["target"]):
            return "The target has a '..' segment, so no prefix can tell where it leads."
        return None

    def _describe_nearest_clauses(self, match_masks: MatchMasks, operation: Operation) -> str:
        """Describe the unmet conditions of the closest clauses that are looser than the default."""
        kind, verb, target, counterparty, amount = match_masks
        base_mask = kind & counterparty & amount
        prefix_mask = target & ~self.index.any_target_mask
        ranked_masks = (
            kind & verb & target,
            base_mask & target,
            base_mask & verb,
            kind or prefix_mask,
        )
        descriptions: list[str] = []
        described_mask = 0
        for mask in ranked_masks:
            while len(descriptions) < _MAX_NEAREST_CLAUSES and (
                remaining_mask := mask & self._looser_than_default_mask & ~described_mask
            ):
                clause = self.clauses[get_lowest_index(remaining_mask)]
                described_mask |= clause.bit
                conditions = " and ".join(clause.describe_unmet_conditions(match_masks, operation))
                descriptions.append(f"{clause.quoted_id} needs {conditions}")
        return f"Nearest: {'; '.join(descriptions)}." if descriptions else ""

    @cached_property
    def _looser_than_default_mask(self) -> int:
        strictness = EFFECTS.index(self.default)
        return combine_masks(
            clause.bit for clause in self.clauses if clause.strictness < strictness
        )


def evaluate_documents(mandate: object, action: object, now: datetime | None = None) -> Decision:
    """Check a parsed action against a parsed mandate, each of any type. Never raises."""
    try:
        return Mandate.from_dict(mandate).check(action, now)
    except MandateError as error:
        found_credential = error.found_credential or _contains_credential(action)
        return Decision(Outcome.ERROR, str(error), found_credential=found_credential)
    except Exception as error:
        return Decision.from_exception(error)


def _find_mandate_credentials(mandate: dict[str, Any], text: str) -> list[Problem]:
    problems = credentials.find_credential_problems(mandate, text)
    if problems and isinstance(tools := mandate.get("tools"), dict):
        # A key such as `reset_password` under `tools` names a tool, so rescan with it as a value.
        restructured = mandate | {"tools": [{"tool": name, "does": tools[name]} for name in tools]}
        if not credentials.find_credential_problems(
            restructured, strict_json.encode_canonical_json(restructured)
        ):
            return []
    return problems


def _contains_credential(action: object) -> bool:
    try:
        return bool(
            credentials.find_credential_problems(
                action, strict_json.encode_checked_document(action)
            )
        )
    except Exception:
        return False  # The outcome is `error` regardless.


def _summarize_problems(problems: Sequence[Problem]) -> str:
    return (
        f"{problems[0]} Other problems: {len(problems) - 1}." if problems[1:] else str(problems[0])
    )


def _parse_valid_clauses(document: dict[str, Any], problems: list[Problem]) -> list[Clause]:
    """Parse the clauses that have no problem, so that conflicts among them are reported too."""
    clause_documents = document.get("clauses")
    invalid_paths = {problem.json_path[:2] for problem in problems}
    clauses: list[Clause] = []
    for source_index, clause in enumerate(
        clause_documents if isinstance(clause_documents, list) else []
    ):
        json_path = ("clauses", source_index)
        if json_path not in invalid_paths:
            clauses.append(Clause(clause, len(clauses), json_path))
    return clauses


def _find_duplicate_ids(index: ClauseIndex) -> Iterator[Problem]:
    seen_ids = set()
    for clause in index.clauses:
        if clause.id in seen_ids:
            message = f"repeats {quote_text(clause.id)}"
            yield Problem(message, "Give each clause its own id", (*clause.json_path, "id"))
        seen_ids.add(clause.id)
