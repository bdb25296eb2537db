"""The console on a coding agent's mandate."""

import json

import pytest

from tests.hanria.console.client import ConsoleClient
from tests.hanria.skill.hook.command_corpus import run_hanria


@pytest.fixture
def agent_console(tmp_path, monkeypatch):
    """A console in a project that has the `coding-agent` mandate."""
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    assert run_hanria("init", "coding-agent")[0] == 0
    return ConsoleClient(project)


def run_hook(console, command):
    """Return the hook's exit code as Codex, which can't prompt: 0 only if `command` passes."""
    event = {
        "tool_name": "Bash",
        "tool_input": {"command": command},
        "cwd": str(console.log_path.parent),
    }
    options = [
        "--mandate",
        str(console.mandate_path),
        "--log",
        str(console.log_path),
        "--host",
        "codex",
    ]
    return run_hanria("hook", *options, stdin=json.dumps(event))[0]


def get_summary_text(console, outcome):
    return console.open("./").page.css_first(f"#summary-{outcome}").text()


def test_summary_groups_commands_by_outcome(agent_console):
    assert "git add" in get_summary_text(agent_console, "permit")
    assert "git push --force" in get_summary_text(agent_console, "deny")
    assert "Anything not listed: git push" in get_summary_text(agent_console, "escalate")
    assert "awk/" not in agent_console.text and "git/reset" not in agent_console.text


def test_added_command_is_permitted_only_after_grant(agent_console):
    agent_console.open("./").press("Review the change", {"line": "git push origin main"})
    assert "Looser" in agent_console.text and run_hook(agent_console, "git push origin main") == 2
    agent_console.press("Grant")
    assert run_hook(agent_console, "git push origin main") == 0
    assert run_hook(agent_console, "git push --force") == 2


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [("sudo ls", "denies it"), ("ls", "passes already"), (" ", "Type a command")],
)
def test_denied_permitted_or_blank_command_leaves_mandate_unchanged(
    agent_console, line, expected_message
):
    original_bytes = agent_console.mandate_path.read_bytes()
    agent_console.open("./").press("Review the change", {"line": line})
    assert (
        expected_message in agent_console.text
        and agent_console.mandate_path.read_bytes() == original_bytes
    )


def test_activity_finds_any_part_of_compound_call(agent_console):
    run_hook(agent_console, "pytest -q | tail -3; git push")
    run_hook(agent_console, "git status")
    entries = agent_console.open("activity?words=pytest").page.css("#lines > ul > li")
    assert [entry.css_first("b").text() for entry in entries] == ["run git push"]
    assert [part.text().strip() for part in entries[0].css("details[open] li")] == [
        "run pytest",
        "run tail",
        "run git push",
    ]


def test_activity_shows_what_was_approved(agent_console):
    run_hook(agent_console, "git push")
    agent_console.guard.answer(agent_console.guard.pending()[0]["id"], True, "ann")
    entry = agent_console.open("activity?words=push").page.css_first("#lines > ul > li")
    assert "Approved" in entry.text() and entry.css_first("b").text() == "run git push"


def test_order_error_offers_to_move_the_rule(empty_console):
    def build_clause(name, effect, prefix):
        return {
            "id": name,
            "effect": effect,
            "match": {"kind": ["file"], "target_prefix": [prefix]},
        }

    clauses = [build_clause("notes", "permit", "/a/"), build_clause("keys", "permit", "/a/keys/")]
    empty_console.write_mandate(
        {
            "schema_version": "0.3-draft",
            "mandate_id": "files",
            "purpose": "Keep notes.",
            "default": "deny",
            "clauses": clauses,
        }
    )
    empty_console.open("./").press("Change it").press("Continue", {"rule1-effect": "deny"})
    assert "“notes” comes first" in empty_console.text and "pre-empted" not in empty_console.text
    empty_console.press("Move it up").press("Continue").press("Continue").press("Grant")
    saved_clauses = empty_console.read_mandate()["clauses"]
    assert [(clause["id"], clause["effect"]) for clause in saved_clauses] == [
        ("keys", "deny"),
        ("notes", "permit"),
    ]
