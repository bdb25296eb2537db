"""Monetary amounts. Documents store them as text, and arithmetic uses `Decimal`.

Comparison uses a sort key instead, since importing `decimal` adds about 10% to the start-up
time of a check.
"""

from __future__ import annotations

from functools import cache

from ..records import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from decimal import Context, Decimal

SortKey = tuple[int, str, str]  # The integer part's length and digits, and the fraction's digits.


class Amount(Record):
    """An amount in one currency. `value` is the decimal's source text."""

    value: str
    currency: str

    @classmethod
    def from_dict(cls, document: Mapping[str, str]) -> Amount:
        """Build an amount from its JSON object."""
        return cls(document["value"], document["currency"])

    def to_dict(self) -> dict[str, str]:
        """Return the amount's JSON object."""
        return {"value": self.value, "currency": self.currency}

    @property
    def sort_key(self) -> SortKey:
        """A key that orders plain decimal values numerically, ignoring `currency`."""
        integer, _, fraction = self.value.partition(".")
        integer = integer.lstrip("0")
        return len(integer), integer, fraction.rstrip("0")

    def to_decimal(self) -> Decimal:
        """Return `value` without rounding. Raise ValueError unless it is a plain decimal."""
        if not is_plain_decimal(self.value):
            raise ValueError("`value` is not a plain non-negative decimal")
        return get_exact_context().create_decimal(self.value)


def is_plain_decimal(text: str) -> bool:
    """Return whether `text` is ASCII digits with an optional fraction: no sign or exponent."""
    integer, point, fraction = text.partition(".")
    return text.isascii() and integer.isdigit() and (fraction.isdigit() or not point)


@cache
def get_exact_context() -> Context:
    """Return a context whose `add` and `subtract` never round. The operators round to 28 digits."""
    import decimal

    return decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
