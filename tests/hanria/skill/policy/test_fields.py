"""The fields added in 0.3-draft: `target_name`, `parameters`, `limits` and `tools`."""

import json

import pytest

from hanria.resources import SOURCES_DIRECTORY
from hanria.skill import Mandate, evaluate_documents, validate_mandate
from hanria.skill.policy import templates
from tests.fixtures.skill import (
    SECRET,
    build_action,
    build_clause,
    build_current_mandate,
    build_mandate,
    build_payment,
)

SECRET_FILE_PATTERNS = [".env", ".env.*", "!.env.example", "*.pem", "a#*"]
DAILY_LIMIT = {"limits": [{"per": "day", "count": 2}]}


def clause_matches(effect, request, **conditions):
    return (
        evaluate_documents(
            build_current_mandate(build_clause(effect, **conditions)), request
        ).clause
        == "c0"
    )


@pytest.mark.parametrize(
    ("target", "permit_matches", "deny_matches"),
    [
        ("/a/b/.env.local", True, True),
        (".env", True, True),
        ("/a/.env/", True, True),
        ("/a/.env.example", False, False),
        ("/a/env", False, False),
        ("/a/.ENV", False, True),
        ("/a/.env /x", False, True),
        ("/a/%2Eenv", False, True),
        ("C:\\a\\.env", False, True),
        ("/a/.env/x", False, True),
        ("/.env/.env.example", False, True),
        ("https://x.example/key.pem?v=1", False, True),
        ("https://x.example/other?v=.pem", False, True),
        ("/a/.env.x%2Fother", False, True),
        ("/a/a%231", False, True),
    ],
)
def test_target_name_matches_strictly_in_permit_and_leniently_in_restriction(
    target, permit_matches, deny_matches
):
    assert (
        clause_matches("permit", build_action(target), target_name=SECRET_FILE_PATTERNS)
        == permit_matches
    )
    assert (
        clause_matches("deny", build_action(target), target_name=SECRET_FILE_PATTERNS)
        == deny_matches
    )


@pytest.mark.parametrize(
    ("constraint", "value", "permit_matches", "deny_matches"),
    [
        ({"max": 3}, 3, True, True),
        ({"max": 3}, 3.5, False, False),
        ({"max": 3}, "2", False, True),
        ({"max": 3}, True, False, True),
        ({"max": 3}, [1, 4], False, True),
        ({"min": 1}, [], False, True),
        ({"min": 1}, None, False, True),
        ({"one_of": ["prod"]}, " PROD", False, True),
        ({"one_of": ["prod"]}, "pr%6Fd", False, True),
        ({"one_of": ["prod"]}, ["test"], False, False),
        ({"one_of": [1]}, 1.0, True, True),
        ({"one_of": [1]}, True, False, True),
        ({"max_items": 2}, [], True, True),
        ({"max_items": 2}, [1, 2, 3], False, False),
        ({"max_items": 2}, "a, b, c", False, True),
    ],
)
def test_constraint_matches_strictly_in_permit_and_leniently_in_restriction(
    constraint, value, permit_matches, deny_matches
):
    for parameters in ({"a": {"b": value}}, {"a": [{"b": value}]}):
        request = build_action(parameters=parameters)
        assert clause_matches("permit", request, parameters={"a.b": constraint}) == permit_matches
        assert clause_matches("deny", request, parameters={"a.b": constraint}) == deny_matches


def test_restriction_pattern_ignores_surrounding_whitespace():
    assert clause_matches("deny", build_action("/a/.env"), target_name=[".env\t "])


def build_constrained_clause(effect, **constraint):
    return build_clause(effect, parameters={"n": constraint})


@pytest.mark.parametrize(
    ("clauses", "is_valid"),
    [
        (
            [
                build_constrained_clause("permit", max=3),
                build_constrained_clause("escalate", max=9),
                build_clause("deny"),
            ],
            True,
        ),
        (
            [build_constrained_clause("permit", max=3), build_constrained_clause("deny", min=4)],
            True,
        ),
        (
            [build_constrained_clause("permit", max=3), build_constrained_clause("deny", min=3)],
            False,
        ),
        (
            [
                build_constrained_clause("permit", one_of=["test"]),
                build_constrained_clause("deny", one_of=["prod"]),
            ],
            True,
        ),
        (
            [
                build_constrained_clause("permit", one_of=["test"]),
                build_constrained_clause("deny", one_of=["prod", "TEST"]),
            ],
            False,
        ),
        (
            [build_constrained_clause("escalate", max=3), build_constrained_clause("deny", min=4)],
            False,
        ),
        ([build_clause("permit"), build_constrained_clause("deny", min=4)], False),
        (
            [
                build_clause("permit", target_prefix="/a/"),
                build_clause("deny", target_name=SECRET_FILE_PATTERNS),
            ],
            False,
        ),
        (
            [build_clause("permit", target_name="*.md"), build_clause("deny", target_name="*.pem")],
            False,
        ),
        (
            [
                build_clause("deny", target_name=SECRET_FILE_PATTERNS),
                build_clause("permit"),
                build_clause("deny", target_prefix="/a/"),
            ],
            False,
        ),
        (
            [
                build_clause("deny", target_name=SECRET_FILE_PATTERNS),
                build_clause("permit"),
                build_clause("deny", target_name=SECRET_FILE_PATTERNS),
            ],
            True,
        ),
        ([build_clause("permit") | DAILY_LIMIT, build_clause("deny")], False),
    ],
)
def test_shadowing_with_unindexed_conditions_allows_only_tiers(clauses, is_valid):
    report = validate_mandate(build_current_mandate(*clauses))
    assert report["valid"] == is_valid
    assert is_valid or report["problems"][0]["example"]


def test_version_0_3_field_in_version_0_2_reports_required_version():
    report = validate_mandate(
        build_mandate(build_clause("permit", target_name="x") | DAILY_LIMIT, approvers=["Mara"])
    )
    assert ["0.3-draft" in problem["remedy"] for problem in report["problems"]] == [True] * 3


def test_permit_with_limits_escalates_unless_caller_tracks_usage():
    mandate = Mandate.from_dict(
        build_current_mandate(build_clause("permit", "transaction", max_amount="5") | DAILY_LIMIT)
    )
    decision = mandate.check(build_payment("5"))
    assert (decision.outcome, decision.clause) == ("escalate", "c0") and "log" in decision.reason
    assert mandate.check(build_payment("5"), counted=True)
    assert [clause.id for clause in mandate.find_budgeted_clauses(build_payment("6"))] == ["c0"]
    assert not mandate.find_budgeted_clauses(build_action())


def test_decision_is_immutable_and_constraints_are_copied():
    document = build_current_mandate(build_constrained_clause("permit", one_of=["a"]))
    mandate = Mandate.from_dict(document)
    document["clauses"][0]["match"]["parameters"]["n"]["one_of"].append("b")
    decision = mandate.check(build_action(parameters={"n": "b"}))
    assert not decision and "'n' to be \"a\"" in decision.reason
    with pytest.raises(AttributeError):
        decision.outcome = "permit"


def test_credential_scan_skips_tool_name_but_not_its_mapping():
    def validate_with_target(target):
        tool_mapping = [{"kind": "network", "verb": "post", "target": target}]
        return validate_mandate(
            build_current_mandate(build_clause("permit"), tools={"reset_password": tool_mapping})
        )

    assert validate_with_target("users/{id}")["valid"]
    assert "credential" in validate_with_target(f"https://a:{SECRET}@b.example/")["reason"]


@pytest.mark.parametrize(
    ("name", "action", "outcome"),
    [
        ("file-sandbox", build_action("/workspace/.env.local"), "deny"),
        ("file-sandbox", build_action("/workspace/app/.env"), "deny"),
        ("file-sandbox", build_action("/workspace/app/secrets/db.txt"), "deny"),
        ("file-sandbox", build_action("/workspace/.env.example"), "permit"),
        ("read-only-research", build_action("/research/a", verb="move"), "deny"),
        ("read-only-research", build_action("/research/a"), "permit"),
        ("read-only-research", build_action("/research/.aws/credentials"), "deny"),
        ("read-only-research", build_action("/research/old/id_rsa"), "deny"),
        ("deploy-gate", build_action("production/db", "process", "remove"), "deny"),
        ("deploy-gate", build_action("production/db", "process", "drop"), "deny"),
    ],
)
def test_template_has_expected_outcome(name, action, outcome):
    document = templates.instantiate_template(SOURCES_DIRECTORY / "data/templates", name)
    assert (
        evaluate_documents(json.loads(templates.format_mandate_json(document)), action).outcome
        == outcome
    )
