"""Seeded property tests of evaluation, validation, normalization and parsing."""

import copy
import json
import re
import unicodedata
from datetime import datetime, timedelta, timezone
from functools import reduce
from operator import getitem
from urllib.parse import quote, unquote

import jsonschema_rs
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hanria.resources import SOURCES_DIRECTORY
from hanria.skill import (
    DocumentError,
    encode_canonical_json,
    evaluate_documents,
    parse_json,
    validate_mandate,
)
from hanria.skill.credentials.scanner import mask_credentials
from hanria.skill.normalization import decode_percent_escapes, normalize_unicode
from hanria.skill.policy.timestamps import parse_rfc3339
from tests.fixtures.skill import (
    SAMPLE_MANDATE,
    SECRET,
    build_action,
    build_amount,
    build_clause,
    build_mandate,
)
from tests.hanria.skill import reference

PROPERTY_SETTINGS = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
random_strategy = st.randoms(use_true_random=True)  # Draws bypass Hypothesis, so they are fast.

KINDS = ["file", "device"]
VERBS = ["read", "READ", "read ", "write"]
TARGET_PREFIXES = [
    "/",
    "/a/",
    "/a/b/",
    "/a//b/",
    "/%61/",
    "/ab/",
    "/a/\u00e9/",
    "/a/e\u0301/",
    "/a/./c/",
]
COUNTERPARTIES = ["x", "M\u00fcller", "Mu\u0308ller"]
AMOUNTS = ["5", "05.0", "10", "9.99", "5 EUR"]


def generate_mandate(rng):
    def generate_clause():
        pools = {"verb": VERBS, "target_prefix": TARGET_PREFIXES, "counterparty": COUNTERPARTIES}
        conditions = {
            name: rng.sample(pool, rng.randint(1, 2))
            for name, pool in pools.items()
            if rng.random() < (0.8 if name == "target_prefix" else 0.3)
        }
        if rng.random() < 0.3:
            conditions["max_amount"] = rng.choice(AMOUNTS)
        kinds = " ".join(rng.sample(KINDS, rng.randint(1, 2)))
        return build_clause(rng.choice(["permit", "escalate", "deny"]), kinds, **conditions)

    clauses = [generate_clause() for _ in range(rng.randint(1, 4))]
    if rng.random() < 0.3:  # Prepend a permit that is usually a lower amount tier of clause 0.
        lower_tier_match = clauses[0]["match"] | {"max_amount": build_amount(rng.choice(AMOUNTS))}
        clauses.insert(0, {"id": None, "effect": "permit", "match": lower_tier_match})
    default, requires_human_kinds = (
        rng.choice(["deny", "escalate"]),
        rng.sample(KINDS, rng.randint(0, 1)),
    )
    return build_mandate(*clauses, default=default, requires_human=requires_human_kinds)


def generate_action(rng):
    target = rng.choice(TARGET_PREFIXES) + rng.choice(["", "b", "b/x", "c\\x", "%2e%2e/x", "..x"])
    optional_fields = {
        "counterparty": rng.choice(COUNTERPARTIES),
        "amount": build_amount(rng.choice(AMOUNTS)),
    }
    fields = {name: value for name, value in optional_fields.items() if rng.random() < 0.6}
    return build_action(target, rng.choice(KINDS), rng.choice(VERBS), **fields)


@PROPERTY_SETTINGS
@given(random_strategy)
def test_decisions_match_reference_evaluator(rng):
    while not validate_mandate(document := generate_mandate(rng))["valid"]:
        pass
    for request in (generate_action(rng) for _ in range(20)):
        decision = evaluate_documents(document, request)
        assert (decision.outcome, decision.clause) == reference.evaluate_operation(
            document, request["operation"]
        )


@settings(PROPERTY_SETTINGS, max_examples=300)
@given(random_strategy)
def test_mandate_is_invalid_iff_operation_bypasses_restriction(rng):
    document = generate_mandate(rng)
    report = validate_mandate(document)
    has_bypass = any(
        reference.bypasses_restriction(document, operation)
        for operation in reference.generate_boundary_operations(document)
    )
    assert report["valid"] == (not has_bypass)
    for problem in report.get("problems", []):
        assert reference.bypasses_restriction(document, problem["example"]["operation"])


def encode_randomly(rng, path):
    def encode_character(character):
        if character == "/":
            return rng.choice(["/", "/", "//", "/./", "\\", "%2F", "/%2e/", "%5c"])
        character = unicodedata.normalize(rng.choice(["NFC", "NFD"]), character)
        escaped = "".join(rng.choice(["%%%02x", "%%%02X"]) % byte for byte in character.encode())
        return rng.choice(
            [character, character, escaped, quote(escaped), escaped.replace("6", "%36")]
        )

    return "".join(map(encode_character, path))


@PROPERTY_SETTINGS
@given(random_strategy)
def test_target_encoding_does_not_bypass_deny(rng):
    def generate_origin():
        scheme = "".join(rng.choice([c, c.upper()]) for c in "https")
        host = "".join(rng.choice([c, c.upper()]) for c in "ads.example")
        return f"{scheme}://{host}{rng.choice(['', '.'])}{rng.choice(['', ':443', ':'])}"

    for generate_root in (str, generate_origin):
        prefix = generate_root() + encode_randomly(rng, "/caf\u00e9/wages") + "/"
        document = build_mandate(build_clause("deny", target_prefix=prefix), build_clause("permit"))
        for suffix in ("", "/", "/may.csv", "?a=1", "#a"):
            target = generate_root() + encode_randomly(rng, "/caf\u00e9/wages") + suffix
            assert evaluate_documents(document, build_action(target)).clause == "c0"
        assert (
            evaluate_documents(
                document, build_action(generate_root() + encode_randomly(rng, "/caf\u00e9/wages2"))
            ).clause
            == "c1"
        )


@PROPERTY_SETTINGS
@given(
    st.lists(st.sampled_from(["%", "%", "25", "2", "5", "e", "3", "%32", "/", "z"])).map("".join)
)
def test_single_pass_percent_decoding_reaches_fixed_point(text):
    fixed_point = text
    while (decoded := unquote(fixed_point, errors="surrogateescape")) != fixed_point:
        fixed_point = decoded
    assert decode_percent_escapes(text) == fixed_point


@PROPERTY_SETTINGS
@given(st.text("ae\u0301\u0323\u0f73\u1112\u1161\u11ab\u212b\uff76\uff9e\ufb01\ud55c"))
def test_normalize_unicode_matches_unicodedata(text):
    for normal_form in ("NFC", "NFKC"):
        assert normalize_unicode(text, normal_form) == unicodedata.normalize(normal_form, text)


@PROPERTY_SETTINGS
@given(st.datetimes(), st.integers(-1439, 1439), st.integers(28, 32))
def test_parse_rfc3339_matches_fromisoformat(naive_datetime, offset_minutes, late_day):
    text = naive_datetime.replace(tzinfo=timezone(timedelta(minutes=offset_minutes))).isoformat()
    for variant in (text, f"{text[:8]}{late_day}{text[10:]}"):
        try:
            expected = pytest.approx(datetime.fromisoformat(variant).timestamp(), abs=1e-3)
        except ValueError:
            expected = None
        assert parse_rfc3339(variant) == expected


def iterate_json_paths(value, json_path=()):
    yield json_path
    keys = value if isinstance(value, dict) else range(len(value) if isinstance(value, list) else 0)
    for key in keys:
        yield from iterate_json_paths(value[key], (*json_path, key))


def replace_at_path(document, json_path, value):
    if not json_path:
        return value
    document = copy.deepcopy(document)
    parent = reduce(getitem, json_path[:-1], document)
    if value is ...:
        del parent[json_path[-1]]
    else:
        parent[json_path[-1]] = value
    return document


CONSTRAINT = {"min": 0, "max": 9, "one_of": [1], "max_items": 2}
LIMITS = [{"per": "day", "amount": build_amount("9")}, {"per": "hour", "count": 2}]
AMOUNT_MAPPING = {"value": "{sum}", "currency": "EUR", "decimals": 2}
TOOL_MAPPING = {
    "kind": "file",
    "verb": "v",
    "target": "t/{a.b}",
    "amount": AMOUNT_MAPPING,
    "counterparty": "{c}",
}
FULL_MANDATE = build_mandate(
    build_clause("permit", verb="read", target_prefix="/a/", counterparty="x", max_amount="5")
    | {"note": "n"},
    build_clause("permit", target_name=["*.md"], parameters={"n": CONSTRAINT}) | {"limits": LIMITS},
    issued_by="Mara",
    requires_human=["device"],
    schema_version="0.3-draft",
    tools={"pay": [TOOL_MAPPING]},
    intent={"problem": "p", "objective": "o", "tradeoffs": "t"},
    approvers=["Mara"],
)
FULL_ACTION = build_action(
    "/a/b", parameters={"p": ["q"]}, amount=build_amount("1"), counterparty="x"
) | {
    "requested_by": {"agent": "a", "session": "b", "on_behalf_of": "c"},
    "mandate_ref": "m",
    "idempotency_key": "k",
}
EDGE_CASE_VALUES = [
    *("0.2-draft", "!", "*.{a,b}", "{", "{}", "{a.}", "{a} {b}", "day", -1, 37),
    *(..., None, True, 0, 1.5, "", " ", "x", "x/", "x/\n", "file", "permit", "deny", "0.1-draft"),
    *("5", "5.", ".5", "5\n", "-5", "1e2", "\uff15", [], [""], [" "], ["x/"], ["file"], [[]], {}),
    *("2099-01-01", "2099-01-01t00:00:00.5+01:00", "2099-02-30T00:00:00Z", "2099-01-01 00:00:00Z"),
    *(
        "2099-01-01T00:00:00+24:00",
        "2099-01-01T00:00:61Z",
        "2099-06-30T23:59:60Z",
        build_amount("1"),
    ),
]


def load_validator(name):
    text = (SOURCES_DIRECTORY / f"schemas/{name}.schema.json").read_bytes()
    return jsonschema_rs.validator_for(json.loads(text), validate_formats=True)


def generate_mutations(document):
    for json_path in iterate_json_paths(document):
        yield from (
            replace_at_path(document, json_path, value) for value in EDGE_CASE_VALUES if json_path
        )
        if isinstance(nested_value := reduce(getitem, json_path, document), dict):
            yield replace_at_path(document, json_path, nested_value | {"extra": "x"})


def test_validation_matches_published_schemas_for_single_mutations():
    mandate_validator, action_validator = (
        load_validator("mandate"),
        load_validator("action-request"),
    )
    for document in generate_mutations(FULL_MANDATE):
        report = validate_mandate(document)
        # Skip the validation errors that JSON Schema cannot express.
        if not re.search("pre-empted|above its max|repeats", report["reason"]):
            assert report["valid"] == mandate_validator.is_valid(document), document
    for request in generate_mutations(FULL_ACTION):
        is_malformed = "malformed" in evaluate_documents(FULL_MANDATE, request).reason
        assert is_malformed != action_validator.is_valid(request), request


json_strategy = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@settings(PROPERTY_SETTINGS, max_examples=40)
@given(json_strategy, random_strategy)
def test_arbitrary_json_value_causes_no_unexpected_exception(value, rng):
    for document in (
        replace_at_path(FULL_MANDATE, json_path, value)
        for json_path in iterate_json_paths(FULL_MANDATE)
    ):
        assert "unexpected exception" not in validate_mandate(document)["reason"]
    request = replace_at_path(FULL_ACTION, rng.choice(list(iterate_json_paths(FULL_ACTION))), value)
    decision = evaluate_documents(FULL_MANDATE, request)
    assert "unexpected exception" not in decision.reason
    assert (decision.action_digest is None) == (decision.outcome == "error")


@settings(PROPERTY_SETTINGS, max_examples=5)
@given(st.text(max_size=5), st.sampled_from(["ghp_%s", "Bearer %s", "pwd=%s", "a://b:%s@c"]))
def test_credential_at_any_path_is_detected_and_never_echoed(leading_text, template):
    text = f"{leading_text} {template % SECRET}"
    for value in (text, [text], {text: 1}, {"a": {"password": SECRET}}):
        for json_path in list(iterate_json_paths(FULL_MANDATE))[1:]:
            document = replace_at_path(FULL_MANDATE, json_path, value)
            decision = evaluate_documents(document, FULL_ACTION)
            assert decision.outcome == "error" and decision.found_credential
            assert SECRET not in encode_canonical_json(
                [decision.to_dict(), validate_mandate(document)]
            )
        for json_path in list(iterate_json_paths(FULL_ACTION))[1:]:
            request = replace_at_path(FULL_ACTION, json_path, value)
            decision = evaluate_documents(SAMPLE_MANDATE, request)
            assert decision.outcome == "deny" and decision.found_credential
            assert SECRET not in encode_canonical_json(
                [decision.to_dict(), mask_credentials(request)]
            )


@settings(PROPERTY_SETTINGS, max_examples=400)
@given(st.lists(st.sampled_from([*'{}[],:"\\\n1', '"a"', '{"a":', "NaN", "1e999"])).map("".join))
def test_parse_json_matches_json_loads_or_raises_document_error(text):
    try:
        value = parse_json(text, max_depth=3)
    except DocumentError as error:
        assert str(error).startswith("line ")
    else:
        assert value == json.loads(text)
