"""The units of budgets: exact quantities, and timestamps in seconds since the epoch."""

from __future__ import annotations

from datetime import datetime, timezone

from ..policy.amounts import get_exact_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from decimal import Decimal
    from typing import TypeAlias

    # Whole numbers stay `int`, so that counting actions does not import `decimal`.
    Quantity: TypeAlias = int | Decimal

HOUR_SECONDS, DAY_SECONDS = 3600, 86400
# Digit limits for a parsed quantity, so that one action cannot inflate every later running total.
_MAX_FRACTION_DIGITS, _MAX_INTEGER_DIGITS = 40, 100
_SMALLEST_FRACTION = "0." + "1".rjust(_MAX_FRACTION_DIGITS, "0")


def parse_quantity(text: str) -> Quantity:
    """Parse a plain decimal without rounding."""
    return int(text) if text.isdigit() else get_exact_context().create_decimal(text)


def parse_charge(text: str) -> Quantity:
    """Parse a charged amount, rounding up if it has too many digits."""
    quantity, is_exact = _parse_truncated(text)
    return quantity if is_exact else add_quantities(quantity, parse_quantity(_SMALLEST_FRACTION))


def parse_limit(text: str) -> Quantity:
    """Parse a limit, rounding down if it has too many digits."""
    return _parse_truncated(text)[0]


def _parse_truncated(text: str) -> tuple[Quantity, bool]:
    """Return `text` truncated to the digit limits, and whether that is its exact value."""
    integer, _, fraction = text.partition(".")
    integer, fraction = integer.lstrip("0") or "0", fraction.rstrip("0")
    if len(integer) > _MAX_INTEGER_DIGITS:
        return 10**_MAX_INTEGER_DIGITS, False
    truncated = f"{integer}.{fraction[:_MAX_FRACTION_DIGITS]}" if fraction else integer
    return parse_quantity(truncated), len(fraction) <= _MAX_FRACTION_DIGITS


def add_quantities(left: Quantity, right: Quantity) -> Quantity:
    """Return `left + right`. The operator would round a `Decimal` to 28 digits."""
    if isinstance(left, int) and isinstance(right, int):
        return left + right
    return get_exact_context().add(left, right)


def subtract_quantities(left: Quantity, right: Quantity) -> Quantity:
    """Return `left - right` without rounding."""
    if isinstance(left, int) and isinstance(right, int):
        return left - right
    return get_exact_context().subtract(left, right)


def format_quantity(quantity: Quantity, template: str = "") -> str:
    """Format `quantity` as a plain decimal with at least the fraction digits of `template`."""
    text = str(quantity) if isinstance(quantity, int) else f"{quantity:f}"
    integer, _, fraction = text.partition(".")
    min_digits = min(len(template.partition(".")[2]), _MAX_FRACTION_DIGITS)
    fraction = fraction.rstrip("0").ljust(min_digits, "0")
    return f"{integer}.{fraction}" if fraction else integer


def parse_recorded_time(recorded_at: str) -> float:
    """Convert a timestamp that the log's writer formatted to seconds since the epoch."""
    return datetime.fromisoformat(recorded_at).timestamp()


def format_rfc3339(timestamp: float) -> str:
    """Format `timestamp` in UTC, rounded up to the second."""
    return datetime.fromtimestamp(-(-timestamp // 1), timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
