"""Exact comparison of amounts."""

import decimal

import pytest

from hanria import Mandate
from tests.fixtures.skill import build_clause, build_mandate, build_payment


@pytest.mark.parametrize(
    ("amount", "expected"),
    [
        ("080.000", "permit"),
        ("79." + "9" * 60, "permit"),
        ("80." + "0" * 60 + "1", "deny"),
        ("9" * 1_000_001, "deny"),
    ],
    ids=["equal", "just-below", "just-above", "beyond-default-exponent"],
)
def test_max_amount_comparison_is_exact_in_any_decimal_context(amount, expected):
    mandate = Mandate.from_dict(
        build_mandate(build_clause("permit", "transaction", max_amount="80"))
    )
    with decimal.localcontext(prec=2):
        assert mandate.check(build_payment(amount)).outcome == expected
