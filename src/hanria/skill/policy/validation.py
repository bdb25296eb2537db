"""The `validate` report: whether a mandate is usable now, with its problems and warnings."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice

from ..constants import Outcome
from ..errors import DocumentError, Problem, quote_text
from ..strict_json import encode_checked_document, hash_mandate_text
from .clauses import (
    ALL_CLAUSES_MASK,
    Clause,
    ClauseIndex,
    combine_masks,
    get_lowest_index,
    iterate_indexes,
)
from .decision import Decision
from .mandate import Mandate, MandateError
from .shadowing import has_subset_of_conditions
from .timestamps import has_passed, parse_rfc3339
from .unmatchable import UnmatchableValues

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from typing import Any

_MAX_REPORTED_COUNT = 1000  # Applies separately to problems and to warnings.
_EXPIRY_WARNING_DAYS = 7


def validate_mandate(mandate: object, now: datetime | None = None) -> dict[str, Any]:
    """Return the JSON report for a parsed document of any type. Never raises."""
    return Validation(mandate, now).to_dict()


class Validation:
    """The result of validating `document` at time `now`. The constructor never raises."""

    def __init__(self, document: Any, now: datetime | None = None) -> None:
        self.valid = False
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self._metadata: dict[str, object] = {}
        try:
            self.reason = self._validate_document(document, now)
        except Exception as error:
            self.valid, self.reason = False, Decision.from_exception(error).reason

    def _validate_document(self, document: Any, now: datetime | None) -> str:
        """Fill in the attributes, and return the report's `reason`."""
        try:
            mandate = Mandate.from_dict(document)
        except MandateError as error:
            self.problems = list(error.problems[:_MAX_REPORTED_COUNT])
            if not error.found_credential:  # A digest would allow brute-forcing the credential.
                self._metadata = _extract_malformed_metadata(document, now)
            return str(error)
        is_expired = mandate.is_expired(now)
        self._metadata = {
            "clauses": len(mandate.clauses),
            "expired": is_expired,
            "mandate_digest": mandate.digest,
        }
        self.warnings = list(islice(_generate_warnings(mandate, now), _MAX_REPORTED_COUNT))
        if is_expired:
            message = "has passed, so every action is denied"
            self.problems = [Problem(message, "Set a new expiry", ("not_valid_after",))]
            return "The mandate has expired, and denies every action."
        self.valid = True
        return "The mandate is well formed and in force."

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""
        report: dict[str, Any] = {"valid": self.valid, "reason": self.reason, **self._metadata}
        if self._metadata:
            report["warnings"] = [str(warning) for warning in self.warnings]
        if self.problems:
            report["problems"] = [_serialize_problem(problem) for problem in self.problems]
        return report


def _serialize_problem(problem: Problem) -> dict[str, object]:
    fields: dict[str, object] = {
        "place": problem.formatted_path,
        "cause": problem.message,
        "remedy": problem.hint,
    }
    return fields | {"example": problem.example} if problem.example else fields


def _extract_malformed_metadata(document: Any, now: datetime | None) -> dict[str, object]:
    try:
        digest = hash_mandate_text(encode_checked_document(document))
    except DocumentError:
        return {}
    clauses, expiry = document.get("clauses"), parse_rfc3339(str(document.get("not_valid_after")))
    return {
        "clauses": len(clauses) if isinstance(clauses, list) else 0,
        "expired": has_passed(expiry, now),
        "mandate_digest": digest,
    }


def _generate_warnings(mandate: Mandate, now: datetime | None) -> Iterator[Problem]:
    if mandate.not_valid_after is None:
        yield Problem("has no expiry", "Add not_valid_after, with a near date")
    elif not mandate.is_expired(now):
        expiry = parse_rfc3339(mandate.not_valid_after) or 0
        if has_passed(expiry - _EXPIRY_WARNING_DAYS * 86400, now):
            yield Problem(
                f"is less than {_EXPIRY_WARNING_DAYS} days away, and then every action is denied",
                "Renew the mandate if it is still needed",
                ("not_valid_after",),
            )
    unmatchable_values = UnmatchableValues(mandate)
    for clause in mandate.clauses:
        yield from _check_clause_order(mandate.index, clause)
        yield from unmatchable_values.find_problems(clause)
        yield from _check_clause_bounds(clause)


def _build_warning(clause: Clause, message: str, hint: str) -> Problem:
    return Problem(f"({clause.quoted_id}) {message}", hint, clause.json_path)


def _check_clause_order(index: ClauseIndex, clause: Clause) -> Iterator[Problem]:
    """Warn if `clause` is unreachable, or is overridden by a later restriction."""
    for clause_index in iterate_indexes(_find_covering_clauses(index, clause)):
        earlier_clause = index.clauses[clause_index]
        if not index.find_overriding_clauses(earlier_clause, clause.counterparties) & clause.bit:
            message = f"can never decide, because {earlier_clause.quoted_id} always matches first"
            yield _build_warning(
                clause, message, f"Remove it, or narrow {earlier_clause.quoted_id}"
            )
            break
    overriding_mask = index.find_overriding_clauses(clause, clause.counterparties)
    if overriding_mask := overriding_mask & combine_masks(
        map(index.kinds.__getitem__, clause.kinds)
    ):
        restriction_id = index.clauses[get_lowest_index(overriding_mask)].quoted_id
        yield _build_warning(
            clause,
            f"lists an email address that {restriction_id} lists in another case, "
            f"so {restriction_id} decides where both match",
            "Write the address in the same case in both",
        )


def _check_clause_bounds(clause: Clause) -> Iterator[Problem]:
    """Warn about an upper bound on a deny, and about conflicting currencies."""
    if clause.effect is Outcome.DENY:
        if clause.max_amount:
            message = "denies amounts up to its ceiling, and not those above it"
            yield _build_warning(clause, message, "To cap an amount, put the ceiling on a permit")
        for constraint in clause.parameter_constraints:
            has_upper_bound = constraint.max is not None or constraint.max_items is not None
            if has_upper_bound and constraint.min is None:
                message = f"denies {quote_text(constraint.name)} up to its bound, not above it"
                yield _build_warning(clause, message, "To cap a value, put the bound on a permit")
    currencies = {limit["amount"]["currency"] for limit in clause.limits if "amount" in limit}
    if len(currencies | ({clause.max_amount.currency} if clause.max_amount else set())) > 1:
        message = "can never permit, because it names two currencies"
        yield _build_warning(clause, message, "Give each currency a clause of its own")


def _find_covering_clauses(index: ClauseIndex, clause: Clause) -> int:
    """Return the mask of earlier clauses that match every operation that `clause` matches."""

    def match_all(values: tuple[str, ...], match: Callable[[str], int], omitted_mask: int) -> int:
        mask = ALL_CLAUSES_MASK if values else omitted_mask
        for value in values:
            mask &= match(value)
        return mask

    covering_mask = (
        (clause.bit - 1)
        & match_all(clause.kinds, index.kinds.__getitem__, 0)
        & match_all(clause.verbs, index.match_verb, index.any_verb_mask)
        & match_all(clause.prefixes, index.match_target, index.any_target_mask)
        & match_all(clause.counterparties, index.match_counterparty, index.any_counterparty_mask)
        & (index.match_amount(clause.max_amount) if clause.max_amount else index.any_amount_mask)
    )
    for clause_index in iterate_indexes(covering_mask & index.unindexed_mask):
        if not has_subset_of_conditions(index.clauses[clause_index], clause):
            covering_mask ^= 1 << clause_index
    return covering_mask
