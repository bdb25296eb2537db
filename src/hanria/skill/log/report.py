"""Daily totals of a log's decisions, by outcome, clause, currency and counterparty."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from ..constants import Outcome
from ..policy.amounts import get_exact_context, is_plain_decimal
from ..terminal import format_columns
from . import verification
from .chain import LogEntry
from .queries import get_actions, get_nested_text
from .records import EntryBody


def build_daily_report(
    path: str, visit: Callable[[LogEntry], None] | None = None
) -> verification.Result:
    """Return the verification result, with `days` if the log is valid. `visit` gets each entry."""
    days: dict[str, _DayTotals] = defaultdict(_DayTotals)

    def add_entry(entry: LogEntry) -> None:
        if "action" in entry.body and not entry.is_carried:
            days[str(entry.body["recorded_at"])[:10]].add_decision(entry.body)
        if visit:
            visit(entry)

    result = verification.verify_log(path, visit=add_entry)
    if verification.EXIT_CODES[result["status"]]:
        return result
    return result | {"days": [{"day": day, **days[day].to_dict()} for day in sorted(days)]}


class _AmountTotal:
    def __init__(self) -> None:
        self.sum, self.count = Decimal(), 0

    def add(self, value: str) -> None:
        self.sum = get_exact_context().add(self.sum, Decimal(value))
        self.count += 1

    def to_dict(self) -> dict[str, object]:
        return {"total": f"{self.sum:f}", "count": self.count}


class _DayTotals:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.clauses: Counter[tuple[str, str]] = Counter()
        self.currencies: dict[str, _AmountTotal] = defaultdict(_AmountTotal)
        self.counterparties: dict[str, dict[str, _AmountTotal]] = defaultdict(
            lambda: defaultdict(_AmountTotal)
        )
        self.unusable_amounts = 0  # Version 0.8.0 could permit a non-numeric amount.

    def add_decision(self, body: EntryBody) -> None:
        outcome = get_nested_text(body, "outcome", "outcome")
        self.outcomes[outcome] += 1
        self.clauses[get_nested_text(body, "outcome", "clause"), outcome] += 1
        if outcome == Outcome.PERMIT:
            for action in get_actions(body):
                self._add_amount(action)

    def _add_amount(self, action: object) -> None:
        value = get_nested_text(action, "operation", "amount", "value")
        if value and not is_plain_decimal(value):
            self.unusable_amounts += 1
        elif value:
            currency = get_nested_text(action, "operation", "amount", "currency")
            self.currencies[currency].add(value)
            self.counterparties[currency][get_nested_text(action, "operation", "counterparty")].add(
                value
            )

    def to_dict(self) -> dict[str, object]:
        return {
            "outcomes": dict(sorted(self.outcomes.items())),
            "clauses": [
                {"clause": clause or None, "outcome": outcome, "count": count}
                for (clause, outcome), count in self.clauses.most_common()
            ],
            "permitted": [
                {
                    "currency": currency,
                    **total.to_dict(),
                    "counterparties": self._list_counterparty_totals(currency),
                }
                for currency, total in sorted(self.currencies.items())
            ],
            "unusable_amounts": self.unusable_amounts,
        }

    def _list_counterparty_totals(self, currency: str) -> list[dict[str, object]]:
        totals = sorted(self.counterparties[currency].items())
        return [{"counterparty": name or None, **total.to_dict()} for name, total in totals]


def format_daily_lines(days: list[dict[str, Any]]) -> Iterator[str]:
    """Yield a report's `days` as text."""
    for day in days:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in day["outcomes"].items())
        yield from ("", f"{day['day']} (UTC): {counts}")
        yield from format_columns(
            [f"  {row['clause'] or '(no clause)'}", row["outcome"], str(row["count"])]
            for row in day["clauses"]
        )
        for currency_total in day["permitted"]:
            yield f"  Permitted in all: {currency_total['total']} {currency_total['currency']}"
            yield from format_columns(
                [f"    {row['counterparty'] or '(no counterparty)'}", row["total"]]
                for row in currency_total["counterparties"]
            )
        if day["unusable_amounts"]:
            yield f"  Permitted with a non-numeric amount: {day['unusable_amounts']}"
