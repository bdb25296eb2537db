"""Numbers are checked at full decimal precision, and forwarded verbatim."""

import json

from tests.hanria.gate.gate_fixture import build_clause, get_decision, get_outcome

CALL_TEMPLATE = (
    '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":%s}}'
)
REFUND_TEMPLATE = '{"order_id":"7","currency":"EUR","amount":%s}'
INEXACT_NUMBER = "12345678901234567890.5"


def send_raw_call(gate, tool, arguments):
    gate.write_line(CALL_TEMPLATE % (tool, arguments))
    return gate.read_frame()


def read_last_action(gate_fixture):
    return json.loads(gate_fixture.log_path.read_text().splitlines()[-1])["body"]["action"]


def test_amount_is_checked_and_logged_at_full_precision(gate_fixture):
    gate = gate_fixture.start_gate()
    for number_text, logged_value, expected in [
        ("0.1", "0.1", "permit"),
        ("19.99", "19.99", "permit"),
        ("2.50", "2.5", "permit"),
        ("1e1", "10", "permit"),
        ("49.999999999999999999", "49.999999999999999999", "permit"),
        ("1e2", "100", "deny"),
        ("50.000000000000001", "50.000000000000001", "deny"),
        (INEXACT_NUMBER, INEXACT_NUMBER, "deny"),
    ]:
        assert (
            get_outcome(send_raw_call(gate, "refund", REFUND_TEMPLATE % number_text)) == expected
        ), number_text
        assert read_last_action(gate_fixture)["operation"]["amount"]["value"] == logged_value
        assert (
            (REFUND_TEMPLATE % number_text).encode() in gate_fixture.record_path.read_bytes()
        ) == (expected == "permit")
    assert gate_fixture.guard.budgets()[0]["used"] == "82.589999999999999999"


def test_unmapped_numbers_are_forwarded_verbatim(gate_fixture):
    gate = gate_fixture.start_gate()
    arguments = (
        f'{{"a":[1e2,1.0,-0.0,1E-400,0e{"9" * 30}],"b":{{"c":{INEXACT_NUMBER}}},"d":"1.50"}}'
    )
    assert get_outcome(send_raw_call(gate, "echo", arguments)) == "permit"
    assert arguments.encode() in gate_fixture.record_path.read_bytes()
    assert "Cannot parse" in send_raw_call(gate, "echo", '{"a":1e400}')["error"]["message"]


def test_server_side_rounding_cannot_evade_constraints(gate_fixture):
    gate_fixture.write_mandate(
        tools={"close": [{"kind": "process", "verb": "close", "target": "accounts/{id}/"}]},
        clauses=[
            build_clause("not-seven", "deny", "process", "accounts/7/"),
            build_clause(
                "many", "deny", "process", "tools/a/", match={"parameters": {"n": {"min": 3}}}
            ),
            build_clause(
                "few", "permit", "process", "tools/b/", match={"parameters": {"n": {"max": 3}}}
            ),
            build_clause("others", "permit", "process", "tools/a/", "accounts/"),
        ],
    )
    gate = gate_fixture.start_gate()
    for tool, arguments, expected in [
        ("a", '{"n":2.50}', "permit"),
        ("a", '{"n":2.99999999999999999999}', "deny"),
        ("b", '{"n":30e-1}', "permit"),
        ("b", '{"n":3.00000000000000000001}', "deny"),
        ("close", '{"id":8.00000000000000000001}', "permit"),
        ("close", '{"id":7.00000000000000000001}', "deny"),
    ]:
        assert get_outcome(send_raw_call(gate, tool, arguments)) == expected, (tool, arguments)


def test_approval_is_bound_to_exact_number(gate_fixture):
    gate = gate_fixture.start_gate()
    escalation = send_raw_call(gate, "publish", f'{{"n":[{INEXACT_NUMBER}]}}')
    assert INEXACT_NUMBER in json.dumps(
        gate_fixture.guard.request(get_decision(escalation)["approval"])["call"]
    )
    gate_fixture.answer_approval(escalation)
    for other_number in (INEXACT_NUMBER + "1", f'"{INEXACT_NUMBER}"', repr(float(INEXACT_NUMBER))):
        assert (
            get_outcome(send_raw_call(gate, "publish", f'{{"n":[{other_number}]}}')) == "escalate"
        ), other_number
    assert get_outcome(send_raw_call(gate, "publish", f'{{"n":[{INEXACT_NUMBER}]}}')) == "permit"
