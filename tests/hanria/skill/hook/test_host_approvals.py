"""Calls that the user allows at Claude Code's prompt are logged and charged to budgets."""

import json
import os

import pytest

from tests.fixtures.skill import build_clause, build_mandate

LOG_OPTIONS = "--log", "log.jsonl"


@pytest.fixture
def refund_project(project):
    """A project with a maximum of 150 EUR per refund and a budget of 200 EUR per day."""
    refund_mapping = {"kind": "transaction", "verb": "refund", "target": "orders/"}
    refund_mapping["amount"] = {"value": "{amount}", "currency": "EUR"}
    limits = [{"per": "day", "amount": {"value": "200", "currency": "EUR"}}]
    document = build_mandate(
        build_clause("permit", "transaction", id="refunds", max_amount="150 EUR")
        | {"limits": limits},
        build_clause("escalate", "transaction", id="large-refunds"),
        schema_version="0.3-draft",
        default="escalate",
        tools={"refund": [refund_mapping]},
    )
    project.write_file("mandate.json", document)
    assert project.run_cli("hook", "install", *LOG_OPTIONS)[0] == 0
    return project


def request_refund(project, amount, call_id):
    fields = {"tool_use_id": call_id, "session_id": "s"}
    return project.call_tool("refund", {"amount": amount}, *LOG_OPTIONS, **fields).decision


def send_post_tool_event(project, call_id, name="PostToolUse", **fields):
    """Run the command that `hook install` registered for the event `name`."""
    settings = json.loads((project.directory / ".claude/settings.local.json").read_text())
    argv = settings["hooks"][name][0]["hooks"][0]["command"].split()
    event = {"hook_event_name": name, "tool_use_id": call_id, "session_id": "s", **fields}
    return project.run_cli(*argv[argv.index("hook") :], stdin=json.dumps(event))


def get_used_amount(project):
    budgets = json.loads(project.run_cli("log", "report", "log.jsonl", "--json")[1])["budgets"]
    return sum(float(budget["used"]) for budget in budgets)


@pytest.mark.parametrize("event_name", ["PostToolUse", "PostToolUseFailure"])
def test_allowed_call_is_charged_once(refund_project, event_name):
    assert request_refund(refund_project, 190, "first") == "ask"
    for _ in range(2):
        assert send_post_tool_event(refund_project, "first", event_name) == (0, "", "")
    assert get_used_amount(refund_project) == 190
    assert request_refund(refund_project, 100, "second") == "ask"
    assert request_refund(refund_project, 10, "third") == "pass"


def test_rejected_call_is_not_charged_and_permitted_call_is_not_charged_twice(refund_project):
    assert request_refund(refund_project, 190, "refused") == "ask"
    assert request_refund(refund_project, 100, "permitted") == "pass"
    assert send_post_tool_event(refund_project, "permitted") == (0, "", "")
    assert send_post_tool_event(refund_project, "refused", session_id="other") == (0, "", "")
    assert get_used_amount(refund_project) == 100


def test_log_links_the_approval_to_its_escalation(refund_project):
    request_refund(refund_project, 1, "permitted")
    request_refund(refund_project, 190, "allowed")
    send_post_tool_event(refund_project, "allowed")
    rows = json.loads(refund_project.run_cli("log", "show", "log.jsonl", "--json")[1])["entries"]
    assert [row["outcome"]["outcome"] for row in rows] == ["permit", "escalate", "permit"]
    assert [row["host_approval"] for row in rows] == [None, None, {"escalation_index": 1}]
    assert rows[2]["actions"] == rows[1]["actions"]
    assert "allowed at the host's prompt" in refund_project.run_cli("log", "show", "log.jsonl")[1]


def test_charge_depends_on_neither_the_current_mandate_nor_the_tool_response(refund_project):
    request_refund(refund_project, 190, "first")
    refund_project.mandate.unlink()
    response = json.loads("[" * 200 + '"\\ud800", NaN' + "]" * 200)
    assert send_post_tool_event(refund_project, "first", tool_response=response)[0] == 0
    assert get_used_amount(refund_project) == 190


def test_pending_call_stores_no_arguments(refund_project):
    arguments = {"url": "https://a.example/b?q=private-text"}
    assert (
        refund_project.call_tool(
            "WebFetch", arguments, *LOG_OPTIONS, tool_use_id="a", session_id="s"
        ).decision
        == "ask"
    )
    (pending_file,) = refund_project.directory.glob("log.jsonl.state/prompts/*")
    assert "a.example" in pending_file.read_text()
    assert "private-text" not in pending_file.read_text()


def test_stale_pending_calls_are_purged(refund_project):
    request_refund(refund_project, 190, "old")
    (old_file,) = refund_project.directory.glob("log.jsonl.state/prompts/*")
    os.utime(old_file, (0, 0))
    request_refund(refund_project, 190, "new")
    assert not old_file.exists()


def test_failure_to_record_is_reported(refund_project):
    request_refund(refund_project, 190, "first")
    refund_project.write_file("log.jsonl", "")
    exit_code, _, stderr = send_post_tool_event(refund_project, "first")
    assert exit_code == 2 and "log.jsonl" in stderr and "has already run" in stderr
