"""A file operation on a directory also applies to the directory's contents."""

import json
import subprocess

import pytest

from hanria.skill.policy import directory_scan
from tests.fixtures.paths import HANRIA_EXECUTABLE
from tests.hanria.gate.gate_fixture import build_clause, get_outcome, get_reply_text


def build_operation(verb, argument="path"):
    return {"kind": "file", "verb": verb, "target": f"{{{argument}}}"}


TOOLS = {verb: [build_operation(verb)] for verb in ("read", "list", "write", "delete", "move")}
TOOLS["move_file"] = [build_operation("delete"), build_operation("write", "destination")]
TOOLS["copy_file"] = [build_operation("read"), build_operation("write", "destination")]


@pytest.fixture
def notes_directory(gate_fixture):
    notes_directory = gate_fixture.directory / "notes"
    for name in (
        "team/private/p.md team/open/a.md app/deep/.env hr/unreadable/p.md "
        "ops/readonly/p.md upload/private/p.md"
    ).split():
        (notes_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (notes_directory / name).touch()
    (notes_directory / "linked").mkdir()
    (notes_directory / "linked/link").symlink_to(notes_directory / "team/private")
    (notes_directory / "alias").symlink_to(notes_directory / "team")
    clauses = [
        build_clause(
            "private",
            "deny",
            "file",
            f"{notes_directory}/team/private/",
            f"{notes_directory}/new/private/",
        ),
        build_clause("env", "deny", "file", match={"target_name": [".env"]}),
        build_clause(
            "unreadable",
            "deny",
            "file",
            f"{notes_directory}/hr/unreadable/",
            match={"verb": ["read"]},
        ),
        build_clause(
            "readonly",
            "deny",
            "file",
            f"{notes_directory}/ops/readonly/",
            match={"verb": ["write"]},
        ),
        build_clause("files", "permit", "file", f"{gate_fixture.directory}/"),
    ]
    gate_fixture.write_mandate(tools=TOOLS, clauses=clauses)
    return notes_directory


def test_operation_on_directory_is_checked_against_its_contents(gate_fixture, notes_directory):
    gate = gate_fixture.start_gate()
    for tool, source, destination, expected_clause in [
        ("move_file", "team", "t2", "private"),
        ("move_file", "alias", "t2", "private"),
        ("copy_file", "team", "t2", "private"),
        ("move_file", "app", "t2", "env"),
        ("move_file", "hr", "t2", "unreadable"),
        ("move_file", "hr/unreadable/p.md", "p.md", "unreadable"),
        ("move_file", "upload", "new", "private"),
        ("move", "hr", "", "unreadable"),
        ("delete", "ops", "", "readonly"),
        ("write", "ops", "", "readonly"),
        ("read", "team", "", "private"),
        ("read", "linked", "", "private"),
        ("move_file", "team/open", "t2", None),
        ("move_file", "upload", "t2", None),
        ("copy_file", "ops", "t2", None),
        ("delete", "hr", "", None),
        ("list", "team", "", None),
    ]:
        reply = gate.call_tool(
            tool, path=str(notes_directory / source), destination=str(notes_directory / destination)
        )
        assert get_outcome(reply) == ("escalate" if expected_clause else "permit"), (tool, source)
        assert not expected_clause or f"clause '{expected_clause}'" in get_reply_text(reply)
    assert len(gate_fixture.list_upstream_messages()) == 5


def test_hook_and_mandate_tests_check_directory_contents(gate_fixture, notes_directory):
    def build_arguments(source):
        return {"path": str(notes_directory / source), "destination": str(notes_directory / "t2")}

    cases = [
        {
            "tool_name": "move",
            "tool_input": {"path": str(gate_fixture.directory)},
            "expect": "deny",
        },
    ]
    for source, expected in [("team", "escalate"), ("team/open", "permit")]:
        arguments = build_arguments(source)
        cases.append({"tool": "move_file", "arguments": arguments, "expect": expected})
        cases.append({"tool_name": "move_file", "tool_input": arguments, "expect": expected})
    (cases_path := gate_fixture.directory / "cases.jsonl").write_text(
        "\n".join(map(json.dumps, cases))
    )
    result = subprocess.run(
        [HANRIA_EXECUTABLE, "test", gate_fixture.mandate_path, cases_path], capture_output=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_reading_directory_that_contains_log_is_escalated(gate_fixture):
    gate_fixture.write_mandate(tools=TOOLS, clauses=[build_clause("files", "permit", "file")])
    gate = gate_fixture.start_gate()
    assert get_outcome(gate.call_tool("list", path=str(gate_fixture.directory))) == "permit"
    assert get_outcome(gate.call_tool("read", path=str(gate_fixture.directory))) == "escalate"


def test_scan_stops_at_entry_limit(gate_fixture, notes_directory, monkeypatch):
    operations = [{"kind": "file", "verb": "read", "target": f"{notes_directory}/upload/"}]
    assert (
        directory_scan.find_restricted_contents(gate_fixture.guard.load_mandate(), operations) == []
    )
    monkeypatch.setattr(directory_scan, "MAX_ENTRY_COUNT", 1)
    (reason,) = directory_scan.find_restricted_contents(
        gate_fixture.guard.load_mandate(), operations
    )
    assert "more than 1 entries" in reason
