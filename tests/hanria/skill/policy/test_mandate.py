"""Normalization, shadowing, size limits and the Python API, beyond the conformance cases."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import hanria
from hanria.resources import SOURCES_DIRECTORY
from hanria.skill import DocumentError, evaluate_documents, parse_json, validate_mandate
from hanria.skill.constants import MAX_BYTES, MAX_DEPTH
from tests.fixtures.skill import (
    SAMPLE_MANDATE,
    SECRET,
    build_action,
    build_clause,
    build_mandate,
    build_payment,
)

ETHEREUM_ADDRESS = "0x" + "aB" * 20


@pytest.mark.parametrize(
    ("prefix", "target"),
    [
        ("https://ads.example/", "https://bob@ads.example/x"),
        ("https://ads.example/", "https://good.example%2F@ads.example/x"),
        ("https://ads.example/", "https://ads.example\\@good.example/x"),
        ("https://ads.example/", "https://bob@ads.example\\@good.example/x"),
        ("https://ads.example/", "https:ads.example/x"),
        ("https://ads.example/", " https://ads.example?x"),
        ("https://ads.example/", "https://ads.example:0443#x"),
        ("https://ads.example/", "https://\uff41ds\u3002example/"),
        ("https://xn--bcher-kva.example/", "https://B\u00dcCHER.example/"),
        ("HTTP://Ads.Example:80/", "http://ads.example"),
        ("http://[::1]/", "http://[::1]:80/x"),
        ("ads.example/", "ADS.example/x"),
        ("https://", "HTTPS://anything.example"),
        ("/a/wages/", "file:///a/wages/x"),
        ("/a/wages/", "/a/wages/."),
        ("/a/wages/", "//a/wages"),
        ("wages/", "./wages/x"),
        ("Wages.d/", "./Wages.d/x"),
        ("/\udce9/", "/\udce9/%41"),
        ("C:/a/", "c:\\a\\x"),
        ("C:/a/", "file:///c:/a/x"),
        ("sftp://files.example/", "sftp://files.example:22/x"),
        ("postgres://db.example:5432/a/", "postgres://db.example/a"),
        ("https://ads.example/", "\x01ht\ntps://bob@ad\ts.example/"),
        ("/a/wages/", "/a/wages%00"),
        (f"eip155:1/{ETHEREUM_ADDRESS}/", f"eip155:1/{ETHEREUM_ADDRESS.upper()}/transfer"),
    ],
)
def test_restriction_matches_target_leniently_and_permit_strictly(prefix, target):
    restricting_mandate = build_mandate(
        build_clause("escalate", target_prefix=prefix), build_clause("permit")
    )
    assert evaluate_documents(restricting_mandate, build_action(target)).outcome == "escalate"
    is_permitted = (
        evaluate_documents(
            build_mandate(build_clause("permit", target_prefix=prefix)), build_action(target)
        ).outcome
        == "permit"
    )
    assert is_permitted == target.startswith(prefix)


@pytest.mark.parametrize(
    ("prefix", "target"),
    [
        ("https://ads.example/", "https://ads.example:8443/x"),
        ("https://ads.example/", "http://ads.example/x"),
        ("https://ads.example/", "https://good.example/@ads.example/"),
        ("https://ads.example/a/", "https://ads.example/A/x"),
        ("ssh://root@host/", "ssh://deploy@host/"),
        ("/a/", "a/x"),
        ("./", "/a"),
    ],
)
def test_restriction_does_not_match_distinct_target(prefix, target):
    document = build_mandate(build_clause("deny", target_prefix=prefix), build_clause("permit"))
    assert evaluate_documents(document, build_action(target)).outcome == "permit"


@pytest.mark.parametrize(
    ("is_valid", "clauses"),
    [
        (
            False,
            [build_clause("permit", max_amount="80"), build_clause("deny", counterparty="rot")],
        ),
        (False, [build_clause("permit", verb="pay", max_amount="80"), build_clause("deny")]),
        (False, [build_clause("permit"), build_clause("deny", max_amount="80")]),
        (False, [build_clause("permit", verb="pay "), build_clause("deny", verb="PAY")]),
        (
            False,
            [
                build_clause("permit", counterparty="0xAB"),
                build_clause("deny", counterparty="0xab"),
            ],
        ),
        (
            False,
            [
                build_clause("permit", target_prefix="https://bob@A.example/"),
                build_clause("deny", target_prefix="https://a.example/x/"),
            ],
        ),
        (
            False,
            [
                build_clause("deny", verb="example"),
                build_clause("permit"),
                build_clause("escalate"),
            ],
        ),
        (
            True,
            [
                build_clause("permit", max_amount="9"),
                build_clause("escalate", max_amount="10"),
                build_clause("deny"),
            ],
        ),
        (
            True,
            [
                build_clause("deny", target_prefix="/a/"),
                build_clause("permit"),
                build_clause("deny", target_prefix="/a/b/"),
            ],
        ),
    ],
)
def test_shadowed_restriction_is_reported_with_example(is_valid, clauses):
    report = validate_mandate(build_mandate(*clauses))
    assert report["valid"] == is_valid
    assert all("example" in problem for problem in report.get("problems", []))


@pytest.mark.parametrize("suffix", [".\t./x", "%2\ne%2e/x", "..%00", "..\r\n/x", "%252e.%5cx"])
def test_encoded_parent_segment_is_denied(suffix):
    assert (
        "'..' segment"
        in evaluate_documents(SAMPLE_MANDATE, build_action(f"/orchard/{suffix}")).reason
    )


def test_overlap_past_work_limit_is_reported():
    verbs, counterparties = ([f"{word}{n}" for n in range(300)] for word in "vp")
    broad_permit = build_clause("permit", verb=verbs, counterparty=counterparties)
    assert (
        "pre-empted"
        in validate_mandate(
            build_mandate(build_clause("deny"), broad_permit, build_clause("deny"))
        )["reason"]
    )


@pytest.mark.parametrize(
    ("warning", "clauses"),
    [
        (
            "can never decide",
            [
                build_clause("deny", target_prefix="/a/"),
                build_clause("permit", target_prefix="/a/b/"),
            ],
        ),
        (
            "can never decide",
            [
                build_clause("permit", max_amount="9"),
                build_clause("permit", verb="a", max_amount="8"),
            ],
        ),
        ("no wildcard", [build_clause("permit", target_prefix="/a/*/")]),
        ("no target may contain", [build_clause("deny", target_prefix="/a/../b/")]),
        ("not those above", [build_clause("deny", max_amount="9")]),
    ],
)
def test_validation_reports_warning(warning, clauses):
    report = validate_mandate(build_mandate(*clauses))
    assert report["valid"]
    assert [warning in text for text in report["warnings"]] == [True]


def test_default_reason_lists_three_nearest_clauses():
    unrelated_clauses = [
        build_clause("permit", verb=f"v{n}", target_prefix=f"/{n}/") for n in range(50)
    ]
    document = build_mandate(
        *unrelated_clauses,
        build_clause("permit", id="near", verb="list", target_prefix="/orchard/"),
    )
    reason = evaluate_documents(document, build_action()).reason
    assert "Nearest: 'near' needs the verb 'list'; " in reason
    assert reason.count("needs") == 3


def test_mandate_expires_exactly_at_not_valid_after():
    document = SAMPLE_MANDATE | {"not_valid_after": "2030-01-01T05:30:00+05:30"}
    expiry, mandate = datetime(2030, 1, 1, tzinfo=UTC), hanria.Mandate.from_dict(document)
    assert mandate.check(build_action(), expiry - timedelta(microseconds=1))
    assert not mandate.check(build_action(), expiry)
    assert mandate.check(build_payment("NaN"), expiry).outcome == "deny"
    assert mandate.check(build_action(), datetime(2020, 1, 1)).outcome == "error"
    report = validate_mandate(document, expiry)
    assert (report["valid"], report["expired"], report["clauses"]) == (False, True, 4)


def test_mutating_source_document_does_not_affect_mandate():
    document = build_mandate(build_clause("permit", "transaction", max_amount="5"))
    mandate = hanria.Mandate.from_dict(document)
    document["clauses"][0]["match"]["max_amount"]["value"] = "500"
    assert "at most 5 GBP" in mandate.check(build_payment("50")).reason
    with pytest.raises(hanria.MandateError, match="lacks 'schema_version'"):
        hanria.Mandate.from_dict({})


def build_nested_list(depth):
    return json.loads("[" * depth + "]" * depth)


def test_size_and_depth_limits_apply_to_text_and_parsed_values():
    max_depth_action, too_deep_action = (
        build_action(parameters={"p": build_nested_list(MAX_DEPTH - n)}) for n in (3, 2)
    )
    assert (
        evaluate_documents(SAMPLE_MANDATE, parse_json(json.dumps(max_depth_action))).outcome
        == "permit"
    )
    assert "64 levels" in evaluate_documents(SAMPLE_MANDATE, too_deep_action).reason
    for text in (json.dumps(too_deep_action), "[" * 500_000):
        with pytest.raises(DocumentError, match=r"line 1: .* 64 levels"):
            parse_json(text)
    assert (
        evaluate_documents(
            SAMPLE_MANDATE, build_action(parameters={"p": "\u6536" * 340_000})
        ).outcome
        == "permit"
    )
    assert (
        "larger than"
        in evaluate_documents(
            SAMPLE_MANDATE, build_action(parameters={"p": "a" * MAX_BYTES})
        ).reason
    )


def test_non_json_python_value_is_error():
    cycle = {}
    cycle["self"] = cycle
    for value in (cycle, {1, 2}, b"a", float("nan"), 10**5000, {1: 1, "a": 2}):
        assert (
            evaluate_documents(SAMPLE_MANDATE, build_action(parameters={"p": value})).outcome
            == "error"
        )
        assert not validate_mandate(SAMPLE_MANDATE | {"purpose": value})["valid"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'{{"a": [{{}}, {{"ghp_{SECRET}": 1,\n"ghp_{SECRET}": 2}}]}}', "appears twice"),
        ('{"a": "NaN",\n"b": NaN}', "NaN"),
        ("[1,\n" + "9" * 5000 + "]", "too large"),
        (f'{{"a": 1,\n"password" "{SECRET}"}}', "not JSON"),
        (b'[1,\n"\xe9"]', "save it as UTF-8"),
        ("[1,\n2,]", "remove the comma"),
        ("[1,\n// two\n2]", "no comments"),
    ],
    ids=["duplicate", "nan", "digits", "syntax", "latin-1", "comma", "comment"],
)
def test_parse_error_reports_line_and_cause(text, message):
    with pytest.raises(DocumentError, match=f"^line 2.*{message}") as raised:
        parse_json(text)
    assert SECRET not in str(raised.value)


def test_triage_example_has_documented_outcomes():
    directory = SOURCES_DIRECTORY / "data/examples/triage"
    documents = {path.stem: json.loads(path.read_bytes()) for path in directory.glob("*.json")}
    # The site build fills in these two fields.
    triage_mandate = documents.pop("mandate") | {
        "schema_version": "0.3-draft",
        "not_valid_after": "2099-01-01T00:00:00Z",
    }
    assert {
        name: evaluate_documents(triage_mandate, request).outcome
        for name, request in documents.items()
    } == {
        "read-ticket": "permit",
        "read-secrets": "deny",
        "post-reply": "permit",
        "refund-small": "escalate",
        "refund-large": "deny",
        "install-package": "deny",
    }
