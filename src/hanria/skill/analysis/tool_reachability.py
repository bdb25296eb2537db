"""Determine which clauses can decide a tool's calls, over all possible arguments."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from ..constants import Outcome
from ..errors import format_count
from ..policy.clauses import ALL_CLAUSES_MASK, Clause, iterate_indexes
from ..policy.descriptions import describe_clause, describe_default
from ..policy.mandate import Mandate
from ..policy.tool_mapping import PLACEHOLDER, build_default_operation

_MAX_DESCRIBED_CLAUSES = 12


class ToolReachability(NamedTuple):
    """A summary of the clauses that can decide one tool's calls."""

    is_always_denied: bool  # True only if no arguments can avoid a denial.
    lines: list[str]  # Descriptions of the candidate clauses, in mandate order.
    budgeted_clause_ids: tuple[str, ...]  # The candidate clauses that have limits.


def analyze_tool_reachability(
    mandate: Mandate, tool: str, now: datetime | None = None
) -> ToolReachability:
    """Summarize the clauses that can decide a call of `tool` at time `now`."""
    if mandate.is_expired(now):
        return ToolReachability(True, ["The mandate has expired. Nothing is allowed."], ())
    candidate_lists = find_candidate_clauses(mandate, tool)
    is_always_denied = any(
        all((clause.effect if clause else mandate.default) == Outcome.DENY for clause in candidates)
        for candidates in candidate_lists
    )
    all_candidates = {clause for candidates in candidate_lists for clause in candidates}
    clauses = sorted(filter(None, all_candidates), key=lambda clause: clause.index)
    lines = [describe_clause(clause, mandate) for clause in clauses[:_MAX_DESCRIBED_CLAUSES]]
    if omitted_clauses := clauses[_MAX_DESCRIBED_CLAUSES:]:
        lines.append(
            f"The mandate has {format_count(len(omitted_clauses), 'more rule')} that may apply."
        )
    if None in all_candidates:
        lines.append(describe_default(mandate, "Anything else" if clauses else "Every call"))
    return ToolReachability(
        is_always_denied, lines, tuple(clause.id for clause in clauses if clause.limits)
    )


def find_candidate_clauses(mandate: Mandate, tool: str) -> list[list[Clause | None]]:
    """Return the clauses that can decide each operation of `tool`. None represents the default."""
    if tool in mandate.tools:
        return [
            list(_iterate_candidates(mandate, template, True)) for template in mandate.tools[tool]
        ]
    return [list(_iterate_candidates(mandate, build_default_operation(tool), False))]


def _iterate_candidates(
    mandate: Mandate, template: dict[str, Any], is_mapped: bool
) -> Iterator[Clause | None]:
    def has_placeholder(field: str) -> bool:
        return is_mapped and bool(PLACEHOLDER.search(template.get(field, "")))

    # `possible_mask` has the clauses that match for some arguments, and `certain_mask` for all.
    index, target = mandate.index, template["target"]
    possible_mask = certain_mask = index.kinds.get(template["kind"], 0)
    for field, get_mask, omitted_mask in (
        ("verb", index.match_verb, index.any_verb_mask),
        ("counterparty", index.match_counterparty, index.any_counterparty_mask),
    ):
        mask = (
            get_mask(template[field])
            if field in template and not has_placeholder(field)
            else omitted_mask
        )
        possible_mask &= ALL_CLAUSES_MASK if has_placeholder(field) else mask
        certain_mask &= mask
    possible_mask &= ALL_CLAUSES_MASK if "amount" in template else index.any_amount_mask
    certain_mask &= index.any_amount_mask

    is_constant_target = template["kind"] != "file" and not has_placeholder("target")
    if template["kind"] == "file":  # A symbolic link can resolve to any path.
        certain_mask &= index.any_target_mask
    elif is_constant_target:
        possible_mask &= index.match_target(target)
    else:
        literal_prefix = target.partition("{")[0]
        directory = literal_prefix[: literal_prefix.rfind("/") + 1]
        possible_mask &= index.match_directory(directory) if directory else ALL_CLAUSES_MASK
        certain_mask &= index.match_target(directory) if directory else index.any_target_mask

    for clause_index in iterate_indexes(possible_mask):
        clause = mandate.clauses[clause_index]
        if is_constant_target and not clause.matches_target_name(target):
            continue
        yield clause
        if (
            clause.bit & certain_mask
            and not clause.parameter_constraints
            and (is_constant_target or not clause.target_names)
            and not index.find_overriding_clauses(clause, clause.counterparties)
        ):
            return
    yield None
