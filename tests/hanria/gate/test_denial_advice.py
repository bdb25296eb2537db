"""A denial states whether correcting the arguments can help."""

from tests.hanria.gate.gate_fixture import get_outcome, get_reply_text


def test_denial_of_malformed_call_advises_correcting_arguments(gate_fixture):
    gate = gate_fixture.start_gate()
    response = gate.call_tool("read", path="notes.txt")
    assert get_outcome(response) == "deny"
    message = get_reply_text(response)
    assert "absolute path" in message and "another route" not in message
    assert "another route" in get_reply_text(gate.call_tool("erase"))
