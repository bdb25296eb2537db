"""A decision's reason names the actual cause, and suggests only what can change the outcome."""

from datetime import date
from decimal import Decimal

import pytest

from hanria.skill import evaluate_documents
from tests.fixtures.skill import SAMPLE_MANDATE, SECRET, build_action, build_clause, build_mandate


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Decimal("18.00"), "of type Decimal"),
        (date(2027, 1, 2), "of type date"),
        (SECRET.encode(), "of type bytes"),
        ({1: "a", "b": 2}, "key that is not a string"),
        (float("nan"), "NaN"),
    ],
    ids=["decimal", "date", "bytes", "key", "nan"],
)
def test_unserializable_value_is_reported_by_type(value, expected):
    decision = evaluate_documents(
        SAMPLE_MANDATE, build_action(amount={"value": value, "currency": "USD"})
    )
    assert decision.outcome == "error"
    assert expected in decision.reason and SECRET not in decision.reason
    assert ("NaN" in decision.reason) == (expected == "NaN")


@pytest.mark.parametrize(
    ("default", "expected_ids"), [("escalate", ["rows"]), ("deny", ["leases", "rows"])]
)
def test_nearest_clause_hint_lists_only_clauses_looser_than_default(default, expected_ids):
    document = build_mandate(
        build_clause("deny", id="wages", target_prefix="/wages/"),
        build_clause("escalate", id="leases", target_prefix="/leases/"),
        build_clause("permit", id="rows", target_prefix="/rows/"),
        build_clause("permit", "transaction", id="petty", target_prefix="invoices/"),
        default=default,
    )
    reason = evaluate_documents(document, build_action("/other/a")).reason
    clause_ids = [entry["id"] for entry in document["clauses"]]
    assert [name for name in clause_ids if f"'{name}' needs" in reason] == expected_ids


def test_nearest_clause_hint_is_omitted_when_no_clause_is_related():
    document = build_mandate(build_clause("deny", target_prefix="/wages/"), default="escalate")
    reason = evaluate_documents(document, build_action("/other/a")).reason
    assert reason == "No clause matches, so the default, escalate, applies."
