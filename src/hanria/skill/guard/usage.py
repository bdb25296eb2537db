"""Budget usage for `log report`, computed from the log's entries without a mandate or the state."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

from ..log.chain import LogEntry
from ..log.report import build_daily_report
from ..terminal import format_columns
from . import units
from .budgets import PERIOD_DESCRIPTIONS, Limit, MemoryChargeHistory


def build_usage_report(log_path: str, now: datetime | None = None) -> dict[str, Any]:
    """Return the log's verification result, with `days` and `budgets` if the log is valid."""
    collector = _UsageCollector((now or datetime.now(timezone.utc)).timestamp())
    result = build_daily_report(log_path, collector.add_entry)
    return result | {"budgets": collector.build_rows()} if "days" in result else result


class _UsageCollector:
    def __init__(self, now: float) -> None:
        self._now, self._clock = now, 0.0
        self._history = MemoryChargeHistory()
        # The limits in the latest charge, by mandate id and clause id.
        self._limits: dict[tuple[str, str], list[dict[str, Any]]] = {}

    def add_entry(self, entry: LogEntry) -> None:
        if not (record := entry.body.get("guard")) or entry.is_rotation:
            return
        self._clock = max(self._clock, units.parse_recorded_time(entry.body["recorded_at"]))
        charges = record.get("charges", [])
        self._history.add_charges(record["mandate_id"], charges, self._clock, self._now)
        for charge in charges:
            self._limits[record["mandate_id"], charge["clause"]] = charge.get("limits", [])

    def build_rows(self) -> list[dict[str, Any]]:
        return [
            {"mandate_id": mandate_id}
            | Limit(mandate_id, clause_id, document).build_usage_row(self._history, self._now)
            for (mandate_id, clause_id), documents in sorted(self._limits.items())
            for document in documents
        ]


def format_budget_lines(budgets: list[dict[str, Any]]) -> Iterator[str]:
    """Yield a report's `budgets` as a table with a heading."""
    if budgets:
        yield from ("", "Budgets, with their limits as they were when last charged:")
        yield from format_columns(
            [
                f"  {row['mandate_id']}",
                row["clause"],
                f"{row['used']} of {row['limit']} {row['currency'] or 'actions'}",
                PERIOD_DESCRIPTIONS[row["per"]],
                f"{row['left']} left",
            ]
            for row in budgets
        )
