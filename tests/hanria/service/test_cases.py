"""Every protocol returns the skill's outcome for each mandate case."""

import asyncio
import json
from typing import NamedTuple

import mcp
import pytest
from a2a.client import create_client
from a2a.helpers import get_data_parts, new_data_part, new_message, new_text_part
from a2a.types import Role, SendMessageRequest
from a2a.utils.errors import A2AError

from hanria.skill import constants, evaluate_documents, validate_mandate
from hanria.skill.errors import DocumentError
from hanria.skill.strict_json import parse_json
from tests.fixtures.paths import REPOSITORY_ROOT
from tests.hanria.service.clients import (
    KEYS_PATH,
    MANDATE,
    PROTOCOL_PATHS,
    encode_documents,
    http_client,
    is_valid_receipt,
    post_request,
    request_outcome,
)

pytestmark = pytest.mark.proves("check.evaluator", "same_as_skill")


class Case(NamedTuple):
    name: str
    expect: dict
    body: bytes
    documents: dict | None  # None if the skill can't read one of the files


def _encode_case_file(case, name) -> bytes:
    text = case.get(f"{name}_text") or json.dumps(case[name])
    return text.encode(case.get(f"{name}_encoding", "utf-8")).ljust(case.get(f"{name}_pad_to", 0))


def _parse_case(line) -> Case:
    case = json.loads(line)
    files = {name: _encode_case_file(case, name) for name in ("mandate", "action")}
    limits = {"max_bytes": constants.MAX_BYTES, "max_depth": constants.MAX_DEPTH}
    try:
        documents = {name: parse_json(data, **limits) for name, data in files.items()}
    except DocumentError:
        return Case(case["name"], case["expect"], encode_documents(**files), None)
    # An embedded document has no encoding or byte order mark of its own.
    utf8_files = {
        name: data.decode(json.detect_encoding(data)).encode() for name, data in files.items()
    }
    return Case(case["name"], case["expect"], encode_documents(**utf8_files), documents)


CASE_LINES = (REPOSITORY_ROOT / "tests/cases/mandate-cases.jsonl").read_bytes().splitlines()
CASES = [_parse_case(line) for line in CASE_LINES]
PARSEABLE_CASES = [case for case in CASES if case.documents]


def assert_matches_skill(case, outcome, jwks):
    receipt = outcome.pop("receipt", None)
    assert outcome == evaluate_documents(**case.documents).to_dict(), case.name
    assert outcome["outcome"] in case.expect["outcome"], case.name
    if outcome["outcome"] == "error":
        assert receipt is None, case.name
    else:
        assert is_valid_receipt(receipt, **case.documents, jwks=jwks), case.name
        for field in ("outcome", "clause", "mandate_ref"):
            assert receipt.get(field) == outcome.get(field), case.name


@pytest.mark.proves("check.receipts", "signed")
def test_http_outcomes_match_skill(service):
    jwks, credential_count = http_client.get(service + KEYS_PATH).json(), 0
    for case in CASES:
        response = post_request(service, "http", case.body)
        if case.documents and not evaluate_documents(**case.documents).found_credential:
            assert response.status_code == 200, case.name
            assert_matches_skill(case, response.json(), jwks)
        else:
            assert response.status_code == 400, case.name
            assert response.json().keys() == {"error", "reason"}
            assert response.json()["error"] == "bad_request"
            assert case.expect["outcome"] != "permit"
            credential_count += "secret material" in response.text
        assert case.expect.get("must_not_echo", "\0") not in response.text, case.name
    assert credential_count >= 15


@pytest.mark.parametrize(("path", "mode"), [("/v1/mcp", "auto"), ("/mcp", "legacy")])
def test_mcp_sdk_outcomes_match_skill(service, path, mode):
    jwks = http_client.get(service + KEYS_PATH).json()

    async def run_cases():
        async with mcp.Client(service + path, mode=mode) as client:
            assert client.protocol_version == {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
            for case in PARSEABLE_CASES:
                result = await client.call_tool("check_action", case.documents)
                assert json.loads(result.content[0].text) == result.structured_content
                assert_matches_skill(case, result.structured_content, jwks)
                if case.name.startswith(("shadow", "expiry", "mandate-shape", "tiers")):
                    mandate = case.documents["mandate"]
                    result = await client.call_tool("validate_mandate", {"mandate": mandate})
                    assert result.structured_content == validate_mandate(mandate), case.name

    asyncio.run(run_cases())


async def send_part(client, part):
    request = SendMessageRequest(message=new_message([part], role=Role.ROLE_USER))
    (response,) = [response async for response in client.send_message(request)]
    data_part, summary_part = response.message.parts
    (result,) = get_data_parts([data_part])
    assert result["reason"][:10] in summary_part.text and "\n" not in summary_part.text
    return result


@pytest.mark.parametrize("kind", ["data", "text"])
def test_a2a_sdk_outcomes_match_skill(service, kind):
    jwks = http_client.get(service + KEYS_PATH).json()

    async def run_cases():
        async with await create_client(service) as client:
            for case in PARSEABLE_CASES:
                text_part = new_text_part(case.body.decode())
                part = new_data_part(case.documents) if kind == "data" else text_part
                assert_matches_skill(case, await send_part(client, part), jwks)
            assert await send_part(client, new_data_part({"mandate": MANDATE})) == validate_mandate(
                MANDATE
            )
            with pytest.raises(A2AError, match="can't be read"):
                await send_part(client, new_text_part("May I read the ledger?"))

    asyncio.run(run_cases())


@pytest.mark.parametrize("protocol", PROTOCOL_PATHS)
def test_unparseable_documents_are_rejected(service, protocol):
    # Trailing padding counts towards a document's size only in protocols that keep its source text.
    skipped_name_part = {"mcp": "byte-over", "a2a": "byte-over", "a2a-text": "latin-1"}.get(
        protocol, "\0"
    )
    cases = [case for case in CASES if not case.documents and skipped_name_part not in case.name]
    assert len(cases) >= 7
    for case in cases:
        assert request_outcome(service, protocol, case.body).keys() == {"rejected"}, case.name
