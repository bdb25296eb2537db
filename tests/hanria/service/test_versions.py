"""Service support for each mandate schema version, and for a key file from release 0.8.0."""

import json
import shutil
from datetime import datetime
from pathlib import Path

import jsonschema_rs
import pytest

from hanria.service import keys
from hanria.skill.constants import MANDATE_VERSIONS
from tests.fixtures.paths import CASES_DIRECTORY
from tests.hanria.service.clients import (
    ACTION,
    KEYS_PATH,
    MANDATE,
    PROTOCOL_PATHS,
    encode_documents,
    http_client,
    is_valid_receipt,
    request_outcome,
)
from tests.hanria.service.service_fixture import start_service

STORED_KEY_DIRECTORY = CASES_DIRECTORY / "key-0.8.0"
MANDATE_WITH_LIMITS = MANDATE | {
    "schema_version": "0.3-draft",
    "clauses": [MANDATE["clauses"][0] | {"limits": [{"count": 5, "per": "day"}]}],
}


def call_mcp_method(service, method, **params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return http_client.post(service + "/v1/mcp", json=request).json()["result"]


@pytest.mark.parametrize("protocol", PROTOCOL_PATHS)
@pytest.mark.parametrize("version", MANDATE_VERSIONS)
def test_each_mandate_version_is_evaluated(service, protocol, version):
    outcome = request_outcome(
        service, protocol, encode_documents(MANDATE | {"schema_version": version})
    )
    assert outcome["outcome"] == "permit"


@pytest.mark.parametrize("protocol", PROTOCOL_PATHS)
def test_a_clause_with_limits_escalates(service, protocol):
    outcome = request_outcome(service, protocol, encode_documents(MANDATE_WITH_LIMITS))
    assert outcome["outcome"] == outcome["receipt"]["outcome"] == "escalate"
    assert outcome["clause"] == "look" and "limits" in outcome["reason"]
    assert is_valid_receipt(
        outcome["receipt"], MANDATE_WITH_LIMITS, ACTION, http_client.get(service + KEYS_PATH).json()
    )


def test_published_schemas_and_prompt_support_both_mandate_versions(service):
    schemas = [
        http_client.get(service + "/openapi.json").json()["components"]["schemas"]["Mandate"]
    ]
    for tool in call_mcp_method(service, "tools/list")["tools"]:
        schemas.append(tool["inputSchema"]["properties"]["mandate"])
    for schema in schemas:
        assert '"$ref"' not in json.dumps(schema)  # A $ref would not resolve once embedded.
        assert jsonschema_rs.is_valid(schema, MANDATE) and jsonschema_rs.is_valid(
            schema, MANDATE_WITH_LIMITS
        )
        assert not jsonschema_rs.is_valid(schema, MANDATE | {"schema_version": "0.4-draft"})
    prompt_text = call_mcp_method(service, "prompts/get", name="write_mandate")["messages"][0][
        "content"
    ]["text"]
    assert all(part in prompt_text for part in (*MANDATE_VERSIONS, "`limits` escalates"))


def test_stored_key_file_signs_rotates_and_verifies_old_receipts(tmp_path):
    key_path = Path(shutil.copy(STORED_KEY_DIRECTORY / "key.txt", tmp_path))
    jwks, stored_receipt = (
        json.loads((STORED_KEY_DIRECTORY / name).read_text())
        for name in ("jwks.json", "receipt.json")
    )
    with start_service(tmp_path, "--key", key_path) as server:
        assert http_client.get(server.url + KEYS_PATH).json() == jwks
        assert is_valid_receipt(request_outcome(server.url)["receipt"], MANDATE, ACTION, jwks)
    assert key_path.read_bytes() == (STORED_KEY_DIRECTORY / "key.txt").read_bytes()
    rotated_jwks = keys.build_jwks(keys.rotate_key_ring(key_path))
    assert rotated_jwks["keys"][1:] == jwks["keys"]
    assert is_valid_receipt(
        stored_receipt,
        MANDATE,
        ACTION,
        rotated_jwks,
        now=datetime.fromisoformat(stored_receipt["issued_at"]),
    )
