"""The budget computation, shared by the guard, `log report`, replay and the console.

A budget is read from a charge history: for each total key, a sequence of running totals in
timestamp order. `MemoryChargeHistory` keeps it in memory, and charge_table.py in the database.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from ..errors import truncate_text
from ..policy.amounts import Amount
from ..records import Record
from ..strict_json import encode_canonical_json
from . import units

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from typing import Any, Protocol

    from ..log.records import ChargeRecord
    from ..policy.clauses import Clause
    from ..policy.mandate import Mandate
    from .units import Quantity

    class RunningTotals(Protocol):
        """The rows of one total key. Neither timestamps nor totals ever decrease."""

        def __len__(self) -> int: ...
        def __getitem__(self, index: int, /) -> RunningTotal: ...

    class ChargeHistory(Protocol):
        """A source of running totals."""

        def get_rows(self, total_key: str) -> RunningTotals:
            """Return the rows of `total_key`, oldest first."""


_INFINITY = float("inf")
PERIOD_SECONDS = {"hour": units.HOUR_SECONDS, "day": units.DAY_SECONDS, "mandate": _INFINITY}
PERIOD_DESCRIPTIONS = {
    "hour": "in the last hour",
    "day": "in the last 24 hours",
    "mandate": "in all",
}


class RunningTotal(Record):
    """The sum of all charges up to and including the one at `timestamp`."""

    timestamp: float
    total: Quantity


def build_total_key(mandate_id: str, clause_id: str, currency: str | None) -> str:
    """Return the key of a clause's total in `currency`, or of its action count for None."""
    return encode_canonical_json([mandate_id, clause_id, currency])


def iterate_increments(
    mandate_id: str, charges: Iterable[ChargeRecord]
) -> Iterator[tuple[str, Quantity]]:
    """Yield each total key that `charges` affect, with the quantity to add to it."""
    for charge in charges:
        yield build_total_key(mandate_id, charge["clause"], None), charge["count"]
        for currency, value in charge.get("amounts", {}).items():
            yield build_total_key(mandate_id, charge["clause"], currency), units.parse_charge(value)


def get_total(rows: RunningTotals) -> Quantity:
    """Return the sum of all charges in `rows`."""
    return rows[len(rows) - 1].total if len(rows) else 0


def sum_charges_after(rows: RunningTotals, timestamp: float) -> Quantity:
    """Return the sum of the charges later than `timestamp`, reading O(log n) rows."""
    row_count = len(rows)
    # A power-of-two range probes the same indexes as `rows` grows, so cached rows are reused.
    index = bisect_right(
        range(1 << row_count.bit_length()),
        timestamp,
        key=lambda index: rows[index].timestamp if index < row_count else _INFINITY,
    )
    return units.subtract_quantities(get_total(rows), rows[index - 1].total if index else 0)


class Charge:
    """The actions of one call that are charged to one clause."""

    def __init__(self, clause: Clause) -> None:
        self.clause = clause
        self.action_count = 0
        self.amounts: dict[str | None, Quantity] = {}  # By currency; None for "no amount".

    def add_action(self, action: Any) -> None:
        """Add a validated action document to the count and the amounts."""
        self.action_count += 1
        if (document := action["operation"].get("amount")) is None:
            self.amounts[None] = 0
            return
        value, currency = Amount.from_dict(document)
        self.amounts[currency] = units.add_quantities(
            self.amounts.get(currency, 0), units.parse_charge(value)
        )

    def to_record(self) -> ChargeRecord:
        """Return the charge as the log stores it."""
        record: ChargeRecord = {"clause": self.clause.id, "count": self.action_count}
        if amounts := {
            currency: units.format_quantity(total)
            for currency, total in self.amounts.items()
            if currency
        }:
            record["amounts"] = amounts
        if self.clause.limits:
            record["limits"] = list(self.clause.limits)
        return record


def group_charges(clause_actions: Iterable[tuple[Clause, Any]]) -> list[Charge]:
    """Sum `(clause, action)` pairs into one charge for each clause."""
    charges: dict[str, Charge] = {}
    for clause, action in clause_actions:
        if clause.id not in charges:
            charges[clause.id] = Charge(clause)
        charges[clause.id].add_action(action)
    return list(charges.values())


class Limit:
    """One item of a clause's `limits`. `currency` is None for a limit on the action count."""

    def __init__(self, mandate_id: str, clause_id: str, document: Mapping[str, Any]) -> None:
        self.clause_id = clause_id
        self.period: str = document["per"]
        amount = Amount.from_dict(document["amount"]) if "amount" in document else None
        self.currency = amount.currency if amount else None
        self.source_text = amount.value if amount else str(int(document["count"]))
        self.maximum = units.parse_limit(self.source_text)
        self.total_key = build_total_key(mandate_id, clause_id, self.currency)

    def compute_usage(self, history: ChargeHistory, now: float) -> Quantity:
        """Return the sum of the charges in the period that ends at `now`, and any later ones."""
        rows = history.get_rows(self.total_key)
        if self.period == "mandate":
            return get_total(rows)
        return sum_charges_after(rows, now - PERIOD_SECONDS[self.period])

    def find_available_time(self, history: ChargeHistory, requested: Quantity) -> float:
        """Return the earliest time at which `requested` is within the limit, or infinity."""
        if self.period == "mandate" or requested > self.maximum:
            return _INFINITY
        rows = history.get_rows(self.total_key)
        new_total = units.add_quantities(get_total(rows), requested)
        excess = units.subtract_quantities(new_total, self.maximum)
        index = bisect_left(range(len(rows)), excess, key=lambda index: rows[index].total)
        return rows[index].timestamp + PERIOD_SECONDS[self.period]

    def format_quantity(self, quantity: Quantity) -> str:
        """Format `quantity` with this limit's unit, such as `5.00 EUR` or `2 actions`."""
        text = truncate_text(units.format_quantity(quantity, self.source_text))
        if self.currency:
            return f"{text} {truncate_text(self.currency)}"
        return f"{text} action{'' if quantity == 1 else 's'}"

    def build_usage_row(self, history: ChargeHistory, now: float) -> dict[str, Any]:
        """Return the limit and its usage at `now`, as `Guard.budgets` lists it."""
        used = self.compute_usage(history, now)
        remaining = max(0, units.subtract_quantities(self.maximum, used))
        return {
            "clause": self.clause_id,
            "per": self.period,
            "currency": self.currency,
            "limit": self.source_text,
            "used": units.format_quantity(used, self.source_text),
            "left": units.format_quantity(remaining, self.source_text),
        }


def compute_budget_usage(
    mandate: Mandate, history: ChargeHistory, now: float
) -> list[dict[str, Any]]:
    """Return a usage row for each limit in `mandate`."""
    return [
        Limit(mandate.id, clause.id, document).build_usage_row(history, now)
        for clause in mandate.clauses
        for document in clause.limits
    ]


def find_exceeded_limit(
    mandate: Mandate, charge: Charge, history: ChargeHistory, now: float
) -> str | None:
    """Return the escalation reason if `charge` would exceed a limit of its clause."""
    clause, exceeded_limits = charge.clause, []
    for document in clause.limits:
        limit = Limit(mandate.id, clause.id, document)
        if limit.currency and charge.amounts.keys() != {limit.currency}:
            mismatch = "no amount" if None in charge.amounts else "an amount in another currency"
            maximum = limit.format_quantity(limit.maximum)
            return f"Clause {clause.quoted_id} has a limit of {maximum}, and this has {mismatch}."
        requested = charge.amounts[limit.currency] if limit.currency else charge.action_count
        used = limit.compute_usage(history, now)
        if units.add_quantities(used, requested) > limit.maximum:
            exceeded_limits.append(
                (limit.find_available_time(history, requested), limit, used, requested)
            )
    if not exceeded_limits:
        return None
    available_time, limit, used, requested = max(
        exceeded_limits, key=lambda candidate: candidate[0]
    )
    hint = "Waiting won't make room"
    if available_time < _INFINITY:
        hint = f"There will be room at {units.format_rfc3339(available_time)}"
    return (
        f"Clause {clause.quoted_id} has used {limit.format_quantity(used)} "
        f"{PERIOD_DESCRIPTIONS[limit.period]}, and {limit.format_quantity(requested)} more would "
        f"pass its limit of {limit.format_quantity(limit.maximum)}. {hint}."
    )


class MemoryChargeHistory:
    """A charge history that keeps only the rows that the longest finite period needs."""

    def __init__(self) -> None:
        self._rows: dict[str, list[RunningTotal]] = {}

    def get_rows(self, total_key: str) -> RunningTotals:
        """Return the rows of `total_key`, oldest first."""
        return self._rows.get(total_key, [])

    def add_charges(
        self, mandate_id: str, charges: Iterable[ChargeRecord], timestamp: float, now: float
    ) -> None:
        """Add `charges` at `timestamp`. No later query may be for a time before `now`."""
        for total_key, quantity in iterate_increments(mandate_id, charges):
            rows = self._rows.setdefault(total_key, [])
            rows.append(RunningTotal(timestamp, units.add_quantities(get_total(rows), quantity)))
            if rows[middle := len(rows) // 2].timestamp <= now - units.DAY_SECONDS:
                del rows[:middle]


class BudgetSimulator:
    """Apply a mandate's limits in memory, starting from unused budgets."""

    def __init__(self, mandate: Mandate) -> None:
        self._mandate = mandate
        self._history = MemoryChargeHistory()
        self._clock = -_INFINITY

    def try_charge(self, clause_actions: Iterable[tuple[Clause, Any]], timestamp: float) -> bool:
        """Charge all `(clause, action)` pairs of one call, or return False and charge none."""
        now = self._clock = max(self._clock, timestamp)
        charges = group_charges(pair for pair in clause_actions if pair[0].limits)
        mandate, history = self._mandate, self._history
        if any(find_exceeded_limit(mandate, charge, history, now) for charge in charges):
            return False
        history.add_charges(mandate.id, map(Charge.to_record, charges), now, now)
        return True
