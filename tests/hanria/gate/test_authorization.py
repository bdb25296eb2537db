"""What the gate forwards to the server and returns to the agent, tested through its CLI."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.fixtures.paths import HANRIA_EXECUTABLE
from tests.hanria.gate.gate_fixture import (
    REFUND_ARGUMENTS,
    build_clause,
    build_stateless_meta,
    get_decision,
    get_outcome,
    get_reply_text,
)

LIST_CHANGED_METHOD = "notifications/tools/list_changed"
CALL_TEMPLATE = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":%s}'
AMBIGUOUS_MESSAGES = [
    "[%s]" % (CALL_TEMPLATE % '{"name":"echo"}'),
    CALL_TEMPLATE % '{"name":"erase","name":"echo"}',
    CALL_TEMPLATE % '{"name":"echo","n\\u0061me":"erase"}',
    CALL_TEMPLATE % '{"name":"echo","Name":"erase"}',
    CALL_TEMPLATE % '{"name":"echo","arguments":{"n":NaN}}',
    CALL_TEMPLATE % '{"name":"echo","arguments":[]}',
    CALL_TEMPLATE % '{"name":["erase"]}',
    CALL_TEMPLATE % '["erase"]',
    CALL_TEMPLATE % '{"name":"echo"}' + CALL_TEMPLATE % '{"name":"erase"}',
    CALL_TEMPLATE % ('{"name":"echo","arguments":{"n":' + "[" * 5000 + "]" * 5000 + "}}"),
    '{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call","params":{"name":"erase"}}',
    '{"jsonrpc":"2.0","id":1,"result":{},"method":"tools/call","params":{"name":"erase"}}',
    '{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"erase"}}',
    '{"jsonrpc":"2.0","id":1,"method":"Tools/Call","params":{"name":"erase"}}',
    '{"jsonrpc":"2.0","id":1,"method":"admin/erase"}',
    b"\xff{",
]


def test_only_permitted_calls_are_forwarded_and_all_are_logged(gate_fixture):
    gate = gate_fixture.start_gate()
    assert json.loads(get_reply_text(gate.call_tool("echo", text="a private thought"))) == {
        "text": "a private thought"
    }
    denial = gate.call_tool("erase")
    assert denial["result"]["isError"] and "no-erasing" in get_reply_text(denial)
    assert get_outcome(gate.call_tool("refund", **REFUND_ARGUMENTS | {"amount": "50.01"})) == "deny"
    assert get_outcome(gate.call_tool("refund", **REFUND_ARGUMENTS, Amount="5000")) == "deny"
    assert get_outcome(gate.call_tool("refund", order_id="7")) == "deny"
    assert [frame["params"]["name"] for frame in gate_fixture.list_upstream_messages()] == ["echo"]
    bodies = [json.loads(line)["body"] for line in gate_fixture.log_path.read_text().splitlines()]
    assert [body["outcome"]["outcome"] for body in bodies] == ["permit"] + ["deny"] * 4
    assert bodies[0]["action"]["requested_by"]["agent"] == "tester"
    assert "private thought" not in gate_fixture.log_path.read_text()


def test_ambiguous_messages_are_rejected(gate_fixture):
    gate = gate_fixture.start_gate()
    for line in AMBIGUOUS_MESSAGES:
        gate.write_line(line)
        assert "error" in gate.read_frame(), line
    gate.write_line(CALL_TEMPLATE % '{"name":"a","name":"b"}')
    assert gate.read_frame()["id"] == 1
    gate.send_message(method="tools/call", params={"name": "echo"})
    gate.send_message(id=99, result={})
    assert "result" in gate.send_request("ping")
    methods = [
        json.loads(line)["method"] for line in gate_fixture.record_path.read_text().splitlines()
    ]
    assert methods == ["initialize", "notifications/initialized", "ping"]


def test_server_receives_checked_value(gate_fixture):
    gate = gate_fixture.start_gate()
    arguments = '{"order_id":"7","currency":"EUR","amount":50.00,"a":"\u2028"}'
    gate.write_line(
        b"\xef\xbb\xbf"
        + (CALL_TEMPLATE % f'{{"name":"refund","arguments":{arguments}}}\r').encode()
    )
    assert get_outcome(gate.read_frame()) == "permit"
    assert b'"amount":50.00,"a":"\\u2028"' in gate_fixture.record_path.read_bytes()


def test_pending_request_id_is_rejected_and_reused_id_is_checked(gate_fixture):
    gate = gate_fixture.start_gate()
    gate.send_message(
        id=1, method="tools/call", params={"name": "echo", "arguments": {"behavior": "defer"}}
    )
    gate.send_message(id=1, method="tools/call", params={"name": "echo"})
    assert "Duplicate request id 1" in get_reply_text(gate.read_frame())
    gate.call_tool("echo", behavior="release")
    assert [(frame["id"], get_reply_text(frame)) for frame in gate.unsolicited_frames] == [
        (1, "released")
    ]
    gate.send_message(id=1, method="tools/call", params={"name": "erase"})
    assert get_outcome(gate.read_frame()) == "deny"
    assert len(gate_fixture.list_upstream_messages()) == 2


def test_approval_permits_identical_call_once(gate_fixture):
    gate = gate_fixture.start_gate()
    escalation = gate.call_tool("publish", text="a")
    approval = get_decision(escalation)["approval"]
    assert approval in get_reply_text(escalation)
    assert get_reply_text(gate.call_tool("hanria_approvals")).startswith(f"{approval}: pending")
    gate_fixture.answer_approval(escalation)
    other_escalation = gate.call_tool("publish", text="b")
    assert get_outcome(other_escalation) == "escalate"
    assert get_outcome(gate.call_tool("publish", text="a")) == "permit"
    assert get_outcome(gate.call_tool("publish", text="a")) == "escalate"
    gate_fixture.answer_approval(other_escalation, False, "Not on a Friday.")
    assert "Not on a Friday." in get_reply_text(gate.call_tool("publish", text="b"))
    assert "Friday" in get_reply_text(
        gate.call_tool("hanria_approvals", id=get_decision(other_escalation)["approval"])
    )
    assert [frame["params"]["arguments"] for frame in gate_fixture.list_upstream_messages()] == [
        {"text": "a"}
    ]


def test_approval_requests_expire_when_mandate_changes(gate_fixture):
    gate = gate_fixture.start_gate()
    gate_fixture.answer_approval(gate.call_tool("publish", text="a"))
    gate.call_tool("publish", text="b")
    gate_fixture.write_mandate(purpose="Another.")
    lines = get_reply_text(gate.call_tool("hanria_approvals")).splitlines()
    assert [line.partition(": ")[2] for line in lines] == [
        "expired. Make the call again to open a new request."
    ] * 2


def test_gates_sharing_log_share_budget(gate_fixture):
    gates = [gate_fixture.start_gate(), gate_fixture.start_gate()]
    for _ in range(10):
        for gate in gates:
            gate.start_request(
                "tools/call", {"name": "refund", "arguments": REFUND_ARGUMENTS | {"amount": "10"}}
            )
    outcomes = [get_outcome(gate.read_frame()) for gate in gates for _ in range(10)]
    assert (
        outcomes.count("permit")
        == outcomes.count("escalate")
        == len(gate_fixture.list_upstream_messages())
        == 10
    )


def test_tool_list_omits_denied_tools_and_shows_limits(gate_fixture):
    gate = gate_fixture.start_gate()
    initialize_result = gate.initialize_response["result"]
    assert initialize_result["instructions"].startswith("Be kind.")
    assert "Try the gate." in initialize_result["instructions"]
    assert initialize_result["capabilities"]["tools"] == {"listChanged": True}
    gate.call_tool("refund", **REFUND_ARGUMENTS)
    tools = gate.list_tools()
    assert set(tools) == set(
        "echo refund read move publish hanria_mandate hanria_approvals".split()
    )
    for expected in ("Upstream description.", "50.00 EUR", "60.00 EUR left", "2099-01-01"):
        assert expected in tools["refund"]
    assert "60.00 EUR left" in get_reply_text(gate.call_tool("hanria_mandate"))


def test_mandate_change_expiry_and_removal_apply_and_are_announced(gate_fixture):
    gate = gate_fixture.start_gate()

    def is_change_announced():
        return (gate.unsolicited_frames.pop() if gate.unsolicited_frames else gate.read_frame())[
            "method"
        ] == LIST_CHANGED_METHOD

    gate_fixture.write_mandate(
        clauses=[build_clause("erasing", "permit", "process", "tools/erase/")]
    )
    assert (get_outcome(gate.call_tool("echo")), get_outcome(gate.call_tool("erase"))) == (
        "deny",
        "permit",
    )
    assert is_change_announced() and "echo" not in gate.list_tools()
    for invalidate_mandate in (
        gate_fixture.mandate_path.unlink,
        lambda: gate_fixture.mandate_path.write_text(gate_fixture.mandate_path.read_text()[:99]),
        gate_fixture.guard.revoke,
    ):
        invalidate_mandate()
        assert get_outcome(gate.call_tool("echo")) == "error"
        assert is_change_announced() and set(gate.list_tools()) == {
            "hanria_mandate",
            "hanria_approvals",
        }
        assert gate.send_request("resources/list")["result"] == {"resources": []}
        assert "error" in gate.send_request("completion/complete")
        gate_fixture.write_mandate(purpose=f"After {invalidate_mandate.__name__}.")
        assert is_change_announced()
    expiry = datetime.now(UTC) + timedelta(seconds=3)
    gate_fixture.write_mandate(not_valid_after=expiry.isoformat())
    while is_change_announced() and "echo" in gate.list_tools():
        pass
    assert "expired" in get_reply_text(gate.call_tool("echo"))
    assert len(gate_fixture.list_upstream_messages()) == 1


def test_recovery_from_brief_mandate_outage_is_announced(gate_fixture):
    gate = gate_fixture.start_gate()
    gate_fixture.mandate_path.unlink()
    assert "echo" not in gate.list_tools()
    gate.unsolicited_frames.clear()
    gate_fixture.write_mandate()
    assert gate.read_frame()["method"] == LIST_CHANGED_METHOD


def test_stateless_subscriber_is_notified_of_mandate_change(gate_fixture):
    gate = gate_fixture.start_gate(initialize=False)
    params = {"notifications": {"toolsListChanged": True}, "_meta": build_stateless_meta()}
    subscription_id = gate.start_request("subscriptions/listen", params)
    assert gate.read_frame()["params"]["notifications"] == {"toolsListChanged": True}
    gate_fixture.mandate_path.unlink()
    notification = gate.read_frame()
    assert (notification["method"], *notification["params"]["_meta"].values()) == (
        LIST_CHANGED_METHOD,
        subscription_id,
    )


def test_call_is_not_forwarded_if_log_is_unwritable(gate_fixture):
    gate_fixture.log_path.mkdir()
    assert get_outcome(gate_fixture.start_gate().call_tool("echo")) == "error"
    assert gate_fixture.list_upstream_messages() == []


def test_signers_option_requires_signed_mandate(gate_fixture):
    key, signers = gate_fixture.directory / "key", gate_fixture.directory / "signers"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"owner {key.with_suffix('.pub').read_text()}")
    gate = gate_fixture.start_gate("--signers", str(signers), "--elicit", elicitation={})
    assert get_outcome(gate.call_tool("echo")) == "error"
    subprocess.run(
        [HANRIA_EXECUTABLE, "sign", gate_fixture.mandate_path, "--key", key],
        check=True,
        capture_output=True,
    )
    assert get_outcome(gate.call_tool("echo")) == "permit"
    # With `--signers`, the gate does not elicit approval, since the result would be unsigned.
    assert get_outcome(gate.call_tool("publish")) == "escalate"
    gate_fixture.write_mandate(purpose="Altered.")
    assert get_outcome(gate.call_tool("echo")) == "error"


def test_resources_prompts_and_files_are_checked(gate_fixture):
    gate, directory = gate_fixture.start_gate(), gate_fixture.directory
    (directory / "link").symlink_to("secrets")
    permitted_uris = [
        f"file://{directory}/notes.txt",
        f"file:{directory}/notes.txt",
        "demo://anything",
    ]
    denied_uris = [
        f"{scheme}{directory}/{path}"
        for scheme in ("file://", "FILE://localhost", " file://", "fi\tle://", "file://elsewhere")
        for path in ("secrets/a", "%73ecrets/a", "link/a", "a?/../link/a", "log.jsonl")
    ] + ["file:///etc/hostname", "file:notes.txt", f"file://{directory}/%00"]
    for uri in permitted_uris + denied_uris:
        expected = "permit" if uri in permitted_uris else "deny"
        assert get_outcome(gate.send_request("resources/read", {"uri": uri})) == expected, uri
    assert len(gate_fixture.list_upstream_messages("resources/read")) == len(permitted_uris)
    assert get_outcome(gate.send_request("prompts/get", {"name": "rude"})) == "deny"
    assert get_outcome(gate.send_request("prompts/get", {"name": "kind"})) == "permit"
    for tool, path, expected in [
        ("read", gate_fixture.mandate_path, "permit"),
        ("read", directory, "escalate"),
        ("read", "notes.txt", "deny"),
        ("read", f"{gate_fixture.log_path}.state/key", "deny"),
        ("move", gate_fixture.mandate_path, "deny"),
        ("move", directory, "deny"),
        ("move", directory / "notes.txt", "permit"),
        ("echo", gate_fixture.mandate_path, "escalate"),
        ("echo", "./mandate.json", "escalate"),
        ("echo", f"file://{gate_fixture.log_path}.state/key", "escalate"),
        ("echo", directory / "another/mandate.json", "permit"),
    ]:
        assert get_outcome(gate.call_tool(tool, path=str(path))) == expected, (tool, path)


def test_elicitation_result_decides_escalated_call(gate_fixture):
    gate = gate_fixture.start_gate("--elicit", elicitation={})
    for text, result, expected in [
        ("a", {"action": "accept", "content": {"approve": True}}, "permit"),
        ("b", {"action": "accept", "content": {"approve": False}}, "deny"),
        ("c", {"action": "decline"}, "deny"),
        ("d", {"action": "accept", "content": {}}, "escalate"),
        ("e", {"action": "cancel"}, "escalate"),
    ]:
        gate.start_request("tools/call", {"name": "publish", "arguments": {"text": text}})
        elicitation = gate.read_frame()
        assert f'"text": "{text}"' in elicitation["params"]["message"]
        gate.send_message(id=elicitation["id"], result=result)
        assert get_outcome(gate.read_frame()) == expected
    assert get_outcome(gate.call_tool("publish", text="too long to show " * 400)) == "escalate"

    request_id = gate.start_request("tools/call", {"name": "publish"})
    elicitation = gate.read_frame()
    gate.send_message(method="notifications/cancelled", params={"requestId": request_id})
    assert gate.read_frame()["params"]["requestId"] == elicitation["id"]
    gate.send_message(
        id=elicitation["id"], result={"action": "accept", "content": {"approve": True}}
    )
    gate.send_request("ping")
    assert len(gate_fixture.list_upstream_messages()) == 1


@pytest.mark.parametrize(
    ("options", "capabilities"), [([], {"elicitation": {}}), (["--elicit"], {})]
)
def test_elicitation_requires_option_and_client_capability(gate_fixture, options, capabilities):
    gate = gate_fixture.start_gate(*options, **capabilities)
    gate.start_request("tools/call", {"name": "publish"})
    assert get_outcome(gate.read_frame()) == "escalate"


def test_stateless_elicitation_result_is_single_use_and_bound_to_call(gate_fixture):
    gate = gate_fixture.start_gate("--elicit", initialize=False)
    call = {
        "name": "publish",
        "arguments": {"text": "a"},
        "_meta": build_stateless_meta(elicitation={}),
    }
    input_required = gate.send_request("tools/call", call)["result"]
    accept_responses = {
        key: {"action": "accept", "content": {"approve": True}}
        for key in input_required["inputRequests"]
    }
    continuation = call | {
        "requestState": input_required["requestState"],
        "inputResponses": accept_responses,
    }
    for overrides in (
        {"arguments": {"text": "b"}},
        {"requestState": input_required["requestState"] + "0"},
    ):
        assert (
            "inputRequests" in gate.send_request("tools/call", continuation | overrides)["result"]
        )
    assert get_reply_text(gate.send_request("tools/call", continuation)) == '{"text": "a"}'
    assert "inputRequests" in gate.send_request("tools/call", continuation)["result"]
    assert [frame["params"] for frame in gate_fixture.list_upstream_messages()] == [call]


def test_input_required_continuation_is_charged_once(gate_fixture):
    gate = gate_fixture.start_gate(initialize=False)
    call = {
        "name": "refund",
        "arguments": REFUND_ARGUMENTS | {"behavior": "require input"},
        "_meta": build_stateless_meta(),
    }
    assert gate.send_request("tools/call", call)["result"]["requestState"] == "server-state"
    continuation = call | {"requestState": "server-state", "inputResponses": {}}
    used_amounts = []
    for _ in range(2):
        assert get_outcome(gate.send_request("tools/call", continuation)) == "permit"
        used_amounts.append(gate_fixture.guard.budgets()[0]["used"])
    assert used_amounts == ["40.00", "80.00"]
    assert gate_fixture.list_upstream_messages()[1]["params"]["requestState"] == "server-state"


def test_continuation_is_decided_again_if_symlink_target_changes(gate_fixture):
    gate, link = gate_fixture.start_gate(initialize=False), gate_fixture.directory / "link"
    link.symlink_to("notes")
    arguments = {"path": f"{link}/a", "behavior": "require input"}
    call = {"name": "read", "arguments": arguments, "_meta": build_stateless_meta()}
    assert gate.send_request("tools/call", call)["result"]["requestState"] == "server-state"
    link.unlink()
    link.symlink_to("secrets")
    continuation = call | {"requestState": "server-state", "inputResponses": {}}
    assert get_outcome(gate.send_request("tools/call", continuation)) == "deny"


def test_unmapped_argument_naming_mandate_is_escalated(gate_fixture):
    gate, notes_path = gate_fixture.start_gate(), str(gate_fixture.directory / "notes.txt")
    assert (
        get_outcome(gate.call_tool("move", path=notes_path, to=str(gate_fixture.mandate_path)))
        == "escalate"
    )
    assert get_outcome(gate.call_tool("move", path=notes_path, to=f"{notes_path}.old")) == "permit"


def test_symlinked_mandate_is_protected_by_real_path(gate_fixture):
    gate_fixture.mandate_path.symlink_to(
        gate_fixture.mandate_path.rename(real_path := gate_fixture.directory / "real.json")
    )
    assert (
        get_outcome(gate_fixture.start_gate().call_tool("echo", path=str(real_path))) == "escalate"
    )


def test_prompt_arguments_are_checked_and_logged_like_tool_arguments(gate_fixture):
    tone_constraint = {"parameters": {"tone": {"one_of": ["kind"]}}}
    gate_fixture.write_mandate(
        clauses=[
            build_clause("letters", "permit", "process", "prompts/letter/", match=tone_constraint),
            build_clause("poems", "permit", "process", "prompts/poem/"),
        ]
    )
    gate = gate_fixture.start_gate()
    for name, arguments, expected in [
        ("letter", {"tone": "kind"}, "permit"),
        ("letter", {"tone": "rude"}, "deny"),
        ("letter", {"tone": "kind", "Tone": "rude"}, "deny"),
        ("poem", {"tone": "a private thought"}, "permit"),
    ]:
        assert (
            get_outcome(gate.send_request("prompts/get", {"name": name, "arguments": arguments}))
            == expected
        )
    assert "private thought" not in gate_fixture.log_path.read_text()


def test_in_place_mandate_save_is_rejected_until_complete(gate_fixture):
    gate = gate_fixture.start_gate()
    text = json.dumps(json.loads(gate_fixture.mandate_path.read_text()), indent=2).replace(
        "\n", "\r\n"
    )
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        data = text.encode(encoding)
        for length in (0, 1, 2, len(data) // 2, len(data) - 1):
            gate_fixture.mandate_path.write_bytes(data[:length])
            response = gate.call_tool("refund", **REFUND_ARGUMENTS)
            assert get_outcome(response) == "error" and "mandate.json" in get_reply_text(response)
        gate_fixture.mandate_path.write_bytes(data)
        assert (
            get_outcome(gate.call_tool("refund", **REFUND_ARGUMENTS | {"amount": "1"})) == "permit"
        )
    assert len(gate_fixture.list_upstream_messages()) == 3


def test_each_mandate_error_is_reported_once(gate_fixture):
    gate_fixture.write_mandate(not_valid_after="2020-01-01T00:00:00Z")
    gate = gate_fixture.start_gate()
    gate_fixture.mandate_path.unlink()
    gate.list_tools(), gate.list_tools()
    expired_message, missing_file_message = gate.close().splitlines()
    assert (
        "expired" in expired_message
        and "mandate.json: the file can't be read" in missing_file_message
    )
