"""Counterparty matching: amount tiers that omit it, and email addresses that differ in case."""

import itertools

import pytest

from hanria import Mandate
from hanria.skill import validate_mandate
from hanria.skill.analysis.tool_reachability import find_candidate_clauses
from tests.fixtures.skill import build_clause, build_current_mandate, build_mandate, build_payment

CAPITALIZED_ADDRESS, LOWERCASE_ADDRESS = "Pat@example.com", "pat@example.com"


def build_payment_clause(effect, counterparty, **conditions):
    return build_clause(effect, "transaction", counterparty=counterparty, **conditions)


def get_outcome(mandate, counterparty, amount="5"):
    return mandate.check(build_payment(amount, counterparty=counterparty)).outcome


@pytest.mark.parametrize(("version", "is_valid"), [("0.2-draft", False), ("0.3-draft", True)])
def test_higher_tier_may_omit_counterparty_only_in_version_0_3(version, is_valid):
    document = build_mandate(
        build_payment_clause("permit", "a", max_amount="9"),
        build_clause("deny", "transaction"),
        schema_version=version,
    )
    assert validate_mandate(document)["valid"] == is_valid


@pytest.mark.parametrize("version", ["0.2-draft", "0.3-draft"])
@pytest.mark.parametrize(
    ("loose", "strict"), list(itertools.combinations(["permit", "escalate", "deny"], 2))
)
def test_later_restriction_overrides_clause_with_address_in_another_case(version, loose, strict):
    document = build_mandate(
        build_payment_clause(loose, [CAPITALIZED_ADDRESS, "sam@example.com"]),
        build_payment_clause(strict, LOWERCASE_ADDRESS),
        schema_version=version,
    )
    mandate = Mandate.from_dict(document)
    assert {
        get_outcome(mandate, name)
        for name in (CAPITALIZED_ADDRESS, LOWERCASE_ADDRESS, CAPITALIZED_ADDRESS.upper())
    } == {strict}
    assert get_outcome(mandate, "sam@example.com") == loose
    (warning,) = validate_mandate(document)["warnings"]
    assert "that 'c1' lists in another case" in warning


def test_override_applies_only_where_restriction_matches():
    mandate = Mandate.from_dict(
        build_mandate(
            build_payment_clause("permit", CAPITALIZED_ADDRESS),
            build_payment_clause("escalate", LOWERCASE_ADDRESS, max_amount="9"),
        )
    )
    assert [get_outcome(mandate, CAPITALIZED_ADDRESS, amount) for amount in ("9", "10")] == [
        "escalate",
        "permit",
    ]


def test_tiers_with_address_in_same_case_are_not_overridden():
    mandate = Mandate.from_dict(
        build_mandate(
            build_payment_clause(
                "permit", [CAPITALIZED_ADDRESS, LOWERCASE_ADDRESS], max_amount="9"
            ),
            build_payment_clause("deny", [CAPITALIZED_ADDRESS, LOWERCASE_ADDRESS]),
        )
    )
    assert [get_outcome(mandate, CAPITALIZED_ADDRESS, amount) for amount in ("9", "10")] == [
        "permit",
        "deny",
    ]


def test_permit_before_restriction_with_identical_address_is_malformed():
    clauses = (
        build_payment_clause("permit", LOWERCASE_ADDRESS),
        build_payment_clause("deny", LOWERCASE_ADDRESS),
    )
    assert not validate_mandate(build_mandate(*clauses))["valid"]


def test_overriding_restriction_is_candidate_for_tool():
    template = {
        "kind": "transaction",
        "verb": "pay",
        "target": "a/",
        "counterparty": CAPITALIZED_ADDRESS,
    }
    document = build_current_mandate(
        build_payment_clause("permit", CAPITALIZED_ADDRESS),
        build_payment_clause("deny", LOWERCASE_ADDRESS),
        tools={"pay": [template]},
    )
    (candidates,) = find_candidate_clauses(Mandate.from_dict(document), "pay")
    assert "c1" in [clause.id for clause in candidates if clause]
