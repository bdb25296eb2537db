"""Receipt signing and verification, and the key file."""

import json
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Barrier

import jsonschema_rs
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hanria.resources import SOURCES_DIRECTORY
from hanria.service import keys, receipts
from tests.hanria.service.clients import (
    ACTION,
    KEYS_PATH,
    MANDATE,
    build_action,
    encode_documents,
    http_client,
    is_valid_receipt,
    request_outcome,
    run_hanria,
)
from tests.hanria.service.service_fixture import start_service

RECEIPT_SCHEMA = json.loads((SOURCES_DIRECTORY / "schemas" / "receipt.schema.json").read_text())


@pytest.fixture
def verification_inputs(service):
    """The arguments of a verification that succeeds."""
    receipt, jwks = request_outcome(service)["receipt"], http_client.get(service + KEYS_PATH).json()
    return {"receipt": receipt, "mandate": MANDATE, "action": ACTION, "jwks": jwks}


def get_failed_fields(verification_inputs, now=None):
    """Return the fields that fail verification, and check that the independent verifier agrees."""
    failed_fields = list(
        receipts.find_receipt_errors(*verification_inputs.values(), now or datetime.now(UTC))
    )
    assert is_valid_receipt(**verification_inputs, now=now) == (not failed_fields)
    return failed_fields


@pytest.mark.proves("check.receipts", "signed")
@pytest.mark.parametrize(
    ("verb", "outcome"), {"read": "permit", "write": "escalate", "burn": "deny"}.items()
)
def test_each_outcome_has_receipt_valid_for_15_minutes(service, verification_inputs, verb, outcome):
    action = build_action(verb=verb)
    receipt = request_outcome(service, "http", encode_documents(action=action))["receipt"]
    verification_inputs |= {"receipt": receipt, "action": action}
    jsonschema_rs.validate(RECEIPT_SCHEMA, receipt, validate_formats=True)
    assert receipt["outcome"] == outcome
    assert get_failed_fields(verification_inputs) == []
    expiry_time = datetime.fromisoformat(receipt["issued_at"]) + timedelta(minutes=15)
    assert get_failed_fields(verification_inputs, expiry_time - timedelta(seconds=1)) == []
    assert get_failed_fields(verification_inputs, expiry_time) == ["not_after"]


@pytest.mark.parametrize("field", RECEIPT_SCHEMA["properties"])
def test_changed_or_missing_field_invalidates_receipt(verification_inputs, field):
    original = verification_inputs["receipt"][field]
    verification_inputs["receipt"][field] = ("3" if original[0] != "3" else "4") + original[1:]
    assert get_failed_fields(verification_inputs)[0] == (
        field if field in ("type", "kid") else "signature"
    )
    for invalid_value in (None, 5, [], {}):
        verification_inputs["receipt"][field] = invalid_value
        assert receipts.find_receipt_errors(*verification_inputs.values(), datetime.now(UTC))
    del verification_inputs["receipt"][field]
    assert receipts.find_receipt_errors(*verification_inputs.values(), datetime.now(UTC))


def test_different_document_key_or_extra_field_invalidates_receipt(verification_inputs, tmp_path):
    assert get_failed_fields(verification_inputs | {"action": build_action(target="/b")}) == [
        "action_digest"
    ]
    assert get_failed_fields(verification_inputs | {"mandate": MANDATE | {"purpose": "?"}}) == [
        "mandate_digest"
    ]
    assert get_failed_fields(
        verification_inputs | {"receipt": verification_inputs["receipt"] | {"a": "b"}}
    ) == ["signature"]
    unrelated_jwks = keys.build_jwks(keys.load_or_create_key_ring(tmp_path / "key.pem"))
    assert get_failed_fields(verification_inputs | {"jwks": unrelated_jwks}) == ["kid"]
    unrelated_jwks["keys"][0]["kid"] = verification_inputs["receipt"]["kid"]
    assert get_failed_fields(verification_inputs | {"jwks": unrelated_jwks}) == ["signature"]


def test_non_canonical_signature_encoding_is_rejected(verification_inputs):
    signature = verification_inputs["receipt"]["signature"]
    for variant in (signature + "==", signature[:-1] + chr(ord(signature[-1]) + 1)):
        verification_inputs["receipt"]["signature"] = variant
        assert list(
            receipts.find_receipt_errors(*verification_inputs.values(), datetime.now(UTC))
        ) == ["signature"]


def test_verify_command_reports_failed_fields(service, verification_inputs, tmp_path):
    def run_verify(*options, **overrides):
        for name, content in (verification_inputs | overrides).items():
            (tmp_path / name).write_text(json.dumps(content), encoding="utf-8-sig")
        file_options = [f"--{name}={name}" for name in verification_inputs]
        result = run_hanria(tmp_path, "receipt", "verify", *file_options, *options)
        output = json.loads(result.stdout)
        return result.returncode, output.get("failed") or output.get("outcome") or output["reason"]

    outcome = request_outcome(service)
    assert run_verify() == run_verify(receipt=outcome) == (0, "permit")
    assert run_verify(receipt=outcome | {"outcome": "deny"}) == (1, ["outcome"])
    assert run_verify("--now=2099-01-01T00:00:00Z", action={}) == (
        1,
        ["action_digest", "not_after"],
    )
    assert run_verify(jwks=[]) == (1, ["kid"])
    exit_code, reason = run_verify("--jwks=absent.json")
    assert exit_code == 3 and "absent.json" in reason


def test_concurrent_key_creation_yields_one_key(tmp_path):
    path, barrier = tmp_path / "new" / "key.pem", Barrier(8)

    def create_key(_):
        barrier.wait()
        return keys.load_or_create_key_ring(path).kid

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(create_key, range(8))) == {keys.load_key_ring(path).kid}
    assert list(path.parent.iterdir()) == [path]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_workers_and_replicas_share_a_key_and_rotation_keeps_the_old_one(tmp_path):
    key_path = tmp_path / "one" / ".hanria" / "receipt-key.pem"
    with start_service(tmp_path / "one", "--workers", 2) as first_replica:
        close_headers = {"connection": "close"}
        old_receipts = [
            request_outcome(first_replica.url, headers=close_headers)["receipt"] for _ in range(20)
        ]
        assert {receipt["kid"] for receipt in old_receipts} == {keys.load_key_ring(key_path).kid}
        assert run_hanria(tmp_path, "receipt", "rotate-key", "--key", key_path).returncode == 0
        with start_service(tmp_path / "two", "--key", key_path) as second_replica:
            new_receipt = request_outcome(second_replica.url)["receipt"]
            assert new_receipt["kid"] != old_receipts[0]["kid"]
            cli_jwks = json.loads(run_hanria(tmp_path, "receipt", "keys", "--key", key_path).stdout)
            for jwks in (
                cli_jwks,
                *(
                    http_client.get(replica.url + KEYS_PATH).json()
                    for replica in (first_replica, second_replica)
                ),
            ):
                assert is_valid_receipt(
                    old_receipts[0], MANDATE, ACTION, jwks
                ) and is_valid_receipt(new_receipt, MANDATE, ACTION, jwks)
                assert [sorted(jwk) for jwk in jwks["keys"]] == [
                    ["alg", "crv", "kid", "kty", "use", "x"]
                ] * 2
        assert first_replica.stop() == 0
    assert (
        sum(
            line.get("requests", {}).get("/v1/check", {}).get("real", 0)
            for line in first_replica.read_metrics()
        )
        == 20
    )
    assert key_path.read_text().count("BEGIN PRIVATE") == 1
    assert stat.S_IMODE(key_path.stat().st_mode) == 0o600


def test_concatenated_key_files_load(tmp_path):
    key_rings = [keys.load_or_create_key_ring(tmp_path / name) for name in "ab"]
    text = (
        b"\xef\xbb\xbf"
        + key_rings[0].encode_pem()
        + b"# retired in May\n"
        + key_rings[1].encode_pem()
    )
    (tmp_path / "both").write_bytes(text.replace(b"\n", b"\r\n"))
    assert keys.build_jwks(keys.load_key_ring(tmp_path / "both")) == keys.build_jwks(*key_rings)


def test_invalid_key_file_is_reported_and_unchanged(tmp_path):
    valid_pem = keys.load_or_create_key_ring(tmp_path / "good").encode_pem()
    other_curve_pem = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    for content, line_number in {
        b"": 1,
        valid_pem[:60]: 1,
        other_curve_pem: 1,
        valid_pem + valid_pem[:60]: 4,
    }.items():
        (tmp_path / "bad").write_bytes(content)
        for load_function in (keys.load_or_create_key_ring, keys.rotate_key_ring):
            with pytest.raises(keys.KeyFileError, match=f"bad:{line_number}: "):
                load_function(tmp_path / "bad")
        assert (tmp_path / "bad").read_bytes() == content
