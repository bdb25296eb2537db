"""The activity view: budget usage, a chart of totals, and log entries."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple
from urllib.parse import urlencode

from hanria.console import formatting
from hanria.console.responses import Page, RequestContext
from hanria.skill.constants import Outcome
from hanria.skill.guard import units
from hanria.skill.guard.budgets import PERIOD_DESCRIPTIONS, build_total_key
from hanria.skill.guard.store import Store
from hanria.skill.log.queries import Row, get_nested_text, read_latest_rows
from hanria.skill.policy.mandate import Mandate
from hanria.skill.strict_json import encode_canonical_json

_PAGE_SIZE = 25
# Text that is displayed but not stored in the log, so it cannot prefilter the log's bytes.
_GENERATED_TEXT = (
    "use the tool with a malformed action a request the mandate the log earlier entries are in"
)
_FILTER_PARAMETERS = ("total", "span", "outcome", "rule", "words")


class BudgetBar(NamedTuple):
    """The usage of one budget."""

    clause: str
    used: str
    limit: str
    left: str
    unit: str
    period: str
    percent: int


class ChartColumn(NamedTuple):
    """The total of one hour or day."""

    label: str
    total: str
    percent: int  # Relative to the chart's largest total.


class EntrySummary(NamedTuple):
    """The displayed text of one log entry."""

    timestamp: str
    actor: str
    summary: str
    details: list[str]
    outcome: str
    label: str
    reason: str
    parts: Sequence[tuple[str, list[str]]] = ()  # (summary, details) of each operation.
    log_index: int = 0


def show_activity(context: RequestContext) -> Page:
    """Show budgets, the selected chart and one page of filtered log entries."""
    parameters, mandate = context.parameters, context.mandate_status.mandate
    totals = _list_chart_totals(mandate) if mandate else []
    selected_index = min(context.get_integer("total"), len(totals) - 1)
    columns = []
    if mandate and totals:
        key = build_total_key(mandate.id, *totals[selected_index])
        columns = _build_chart_columns(
            context.backend.store, key, parameters.get("span") == "hours"
        )
    entries, next_offset = _search_entries(context)
    filters = {key: parameters[key] for key in _FILTER_PARAMETERS if parameters.get(key)}
    variables = {
        "bars": build_budget_bars(context),
        "totals": totals,
        "selected_index": selected_index,
        "columns": columns,
        "entries": entries,
        "newest_query": urlencode(filters),
        "earlier_query": next_offset and urlencode(filters | {"before": str(next_offset)}),
    }
    return Page("activity.html", variables)


def build_budget_bars(context: RequestContext) -> list[BudgetBar]:
    """Return a bar for each budget, by descending usage."""
    if not context.mandate_status.mandate or context.mandate_status.is_unsigned:
        return []
    bars = [
        BudgetBar(
            **{name: budget[name] for name in ("clause", "used", "limit", "left")},
            unit=budget["currency"] or "actions",
            period=PERIOD_DESCRIPTIONS[budget["per"]],
            percent=_compute_percent(
                units.parse_charge(budget["used"]), units.parse_limit(budget["limit"])
            ),
        )
        for budget in context.backend.guard.budgets()
    ]
    return sorted(bars, key=lambda bar: -bar.percent)


def _compute_percent(value: int | Decimal, maximum: int | Decimal) -> int:
    """Return a percentage that is 0 only for zero, and 100 only if `value >= maximum`."""
    return 100 if value >= maximum else max(Fraction(value) * 100 // Fraction(maximum), value > 0)


def _list_chart_totals(mandate: Mandate) -> list[tuple[str, str | None]]:
    """Return each permit's (clause id, currency) pairs. A currency of None is the action count."""
    permits = [clause for clause in mandate.clauses if clause.effect == Outcome.PERMIT]
    totals: list[tuple[str, str | None]] = []
    for clause in sorted(permits, key=lambda clause: not clause.limits):
        totals += [
            (clause.id, limit["amount"]["currency"]) for limit in clause.limits if "amount" in limit
        ]
        totals += [(clause.id, clause.max_amount.currency)] if clause.max_amount else []
        totals.append((clause.id, None))
    return list(dict.fromkeys(totals))


def _build_chart_columns(store: Store, total_key: str, is_hourly: bool) -> list[ChartColumn]:
    """Build 24 hourly or 14 daily columns from the budget totals, without reading the log."""
    now = datetime.now().replace(minute=0, second=0, microsecond=0)
    if is_hourly:
        interval_starts = [
            datetime.fromtimestamp(now.timestamp() - offset * units.HOUR_SECONDS)
            for offset in range(24)
        ]
    else:
        interval_starts = [now.replace(hour=0) - timedelta(days=offset) for offset in range(14)]
    interval_starts.reverse()

    interval_totals = store.sum_charges_by_interval(
        total_key, [start.timestamp() for start in interval_starts]
    )
    return [
        ChartColumn(
            f"{start:%H:%M}" if is_hourly else f"{start.day} {start:%b}",
            units.format_quantity(total),
            _compute_percent(total, max(interval_totals) or 1),
        )
        for start, total in zip(interval_starts, interval_totals, strict=True)
    ]


def _search_entries(context: RequestContext) -> tuple[list[EntrySummary], int]:
    """Return one page of matching entries, and the log offset at which to continue."""
    outcome, clause_id, search_text = (
        context.parameters.get(name, "") for name in ("outcome", "rule", "words")
    )
    search_terms = search_text.lower().split()
    required_substrings = [
        f'"{key}":{encode_canonical_json(value)}'
        for key, value in (("outcome", outcome), ("clause", clause_id))
        if value
    ]
    required_substrings += [
        encode_canonical_json(term)[1:-1]
        for term in search_terms
        if term.isascii() and term not in _GENERATED_TEXT
    ]

    def matches_filters(row: Row) -> bool:
        entry = _summarize_entry(row)
        part_texts = [*(summary, *details) for summary, details in entry.parts]
        texts = [entry.actor, entry.summary, *entry.details, entry.reason, *part_texts]
        entry_text = " ".join(texts).lower()
        return (
            outcome in ("", get_nested_text(row, "outcome", "outcome"))
            and clause_id in ("", get_nested_text(row, "outcome", "clause"))
            and all(term in entry_text for term in search_terms)
        )

    end_offset = context.get_integer("before") or None
    rows, next_offset = read_latest_rows(
        context.backend.log_path, _PAGE_SIZE, end_offset, required_substrings, matches_filters
    )
    return list(map(_summarize_entry, rows)), next_offset


def _summarize_entry(row: Row) -> EntrySummary:
    timestamp = formatting.format_local_time(get_nested_text(row, "recorded_at"))
    if row["event"] == "rotation":
        details = [f"earlier entries are in {row['archive']}"]
        return EntrySummary(timestamp, "", "the log", details, "", "Rotated", "")
    if row["event"] == "definitions":
        tool_names = ", ".join(tool["name"] for tool in row["tools"])
        details = [f"on {row['server']}"] + [f"request {row['approval']}"] * bool(row["approval"])
        status = "Changed" if row["approval"] else "Recorded"
        return EntrySummary(timestamp, "", "tool definitions", details, "", status, tool_names)
    if row["event"] == "revocation":
        return EntrySummary(
            timestamp, "", "the mandate", [row["mandate_id"]], Outcome.DENY, "Revoked", ""
        )
    if row["event"] == "answer":
        outcome_and_label = (
            (Outcome.PERMIT, "Approved")
            if row["verdict"] == "approve"
            else (Outcome.DENY, "Refused")
        )
        # An answer logged by version 0.9.0 has no `operation`.
        summary, details = (
            formatting.describe_operation(row["operation"])
            if row["operation"]
            else ("a request", [])
        )
        details.append(f"request {row['id']}")
        return EntrySummary(
            timestamp, row["by"], summary, details, *outcome_and_label, row["note"] or ""
        )
    action, outcome = row["action"], get_nested_text(row, "outcome", "outcome")
    summary, details = _describe_action(action)
    details += [f"on {row['server']}"] if "server" in row else []
    actor, reason = (
        get_nested_text(action, "requested_by", "agent"),
        get_nested_text(row, "outcome", "reason"),
    )
    return EntrySummary(
        timestamp,
        actor,
        summary,
        details,
        outcome,
        formatting.OUTCOME_LABELS.get(outcome, "Error"),
        reason,
        list(map(_describe_action, row["actions"])) if len(row["actions"]) > 1 else (),
        row["index"],
    )


def _describe_action(action: object) -> tuple[str, list[str]]:
    return formatting.describe_operation(
        action.get("operation") if isinstance(action, dict) else None
    )
