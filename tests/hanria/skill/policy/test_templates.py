"""A template's denial applies however the counterparty is spelled, or if it is omitted."""

import pytest

from hanria.resources import SOURCES_DIRECTORY
from hanria.skill import evaluate_documents, validate_mandate
from hanria.skill.policy import templates
from tests.fixtures.skill import build_action, build_clause, build_current_mandate, build_payment


def get_outcome(template_name, request):
    return evaluate_documents(
        templates.instantiate_template(SOURCES_DIRECTORY / "data/templates", template_name), request
    ).outcome


@pytest.mark.parametrize("counterparty", ["supplier-a", "Supplier-A", "stranger", None])
def test_max_amount_applies_to_every_counterparty(counterparty):
    fields = {"counterparty": counterparty} if counterparty else {}
    amounts = ["100.00 USD", "1000.00 USD", "1000.01 USD", "50000 USD", "5 EUR"]
    outcomes = [
        get_outcome("payments-ceiling", build_payment(amount, **fields)) for amount in amounts
    ]
    lowest_tier_outcome = "permit" if counterparty == "supplier-a" else "escalate"
    assert outcomes == [lowest_tier_outcome, "escalate", "deny", "deny", "deny"]


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("Everyone@Example.COM", "deny"),
        ("team@example.com", "permit"),
        ("Team@example.com", "escalate"),
    ],
)
def test_only_restrictions_ignore_email_address_case(address, expected):
    request = build_action("https://mail.example.com/send", "network", "send", counterparty=address)
    assert get_outcome("outbound-email", request) == expected


@pytest.mark.parametrize(
    ("permit_conditions", "deny_conditions", "is_valid"),
    [
        ({"counterparty": "a", "max_amount": "9"}, {}, True),
        ({"counterparty": "a"}, {}, False),
        ({"counterparty": "a", "max_amount": "9"}, {"max_amount": "9"}, False),
        ({"max_amount": "9"}, {"counterparty": "a"}, False),
        ({"counterparty": "a", "max_amount": "9"}, {"counterparty": ["a", "b"]}, False),
    ],
)
def test_higher_tier_may_omit_counterparty(permit_conditions, deny_conditions, is_valid):
    document = build_current_mandate(
        build_clause("permit", "transaction", **permit_conditions),
        build_clause("deny", "transaction", **deny_conditions),
    )
    assert validate_mandate(document)["valid"] == is_valid
