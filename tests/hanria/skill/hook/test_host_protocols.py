"""Host-specific path resolution, tool names and response formats."""

import json
import os
import re

import pytest

GEMINI_OPTIONS = "--host", "gemini"


@pytest.mark.parametrize("tool", ["write_file", "replace"])
@pytest.mark.parametrize(
    "path",
    [
        "@mandate.json",
        "@/mandate.json",
        "@\\/mandate.json",
        "@.gemini/settings.json",
        "@secrets/new.txt",
        "%6dandate.json",
        "@%256dandate.json",
        "/PROJECT/src%2F..%2Fmandate.json",
    ],
)
def test_gemini_path_rewriting_cannot_bypass_a_denial(shared_project, tool, path):
    assert shared_project.call_tool(tool, {"file_path": path}, *GEMINI_OPTIONS).decision == "block"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("read_file", {"file_path": "@secrets/notes.txt"}),
        ("read_file", {"file_path": "%2Eenv"}),
        ("read_file", {"file_path": "~/../secrets/notes.txt"}),
        ("grep_search", {"pattern": "a", "dir_path": "%73ecrets"}),
        ("read_many_files", {"include": ["%2Eenv"]}),
    ],
)
def test_gemini_reads_are_checked_after_path_rewriting(shared_project, tool, arguments):
    assert shared_project.call_tool(tool, arguments, *GEMINI_OPTIONS).text.startswith("HANRIA deny")


def test_gemini_permits_ordinary_paths_with_special_characters(project):
    project.write_file("@secrets/index.js", "text")
    for path in ("@secrets/index.js", "@src/app.py", "docs/100%.md", "docs/a%20b.md"):
        assert (
            project.call_tool("read_file", {"file_path": path}, *GEMINI_OPTIONS).decision == "pass"
        )


def test_gemini_replace_requires_an_existing_or_absolute_path(project):
    project.write_file(".githooks/pre-commit", "text")
    response = project.call_tool("replace", {"file_path": "pre-commit"}, *GEMINI_OPTIONS)
    assert response.decision == "block"
    assert "absolute" in response.text and "another route" not in response.text
    for path in ("src/app.py", "/PROJECT/src/new.py"):
        assert project.call_tool("replace", {"file_path": path}, *GEMINI_OPTIONS).decision == "pass"


def test_gemini_in_an_ide_requires_absolute_paths(project):
    project.environment["GEMINI_CLI_IDE_WORKSPACE_PATH"] = str(project.directory)
    assert (
        "absolute" in project.call_tool("write_file", {"file_path": "a.py"}, *GEMINI_OPTIONS).text
    )
    assert (
        project.call_tool("write_file", {"file_path": "/PROJECT/a.py"}, *GEMINI_OPTIONS).decision
        == "pass"
    )


def test_gemini_escalation_opens_an_approval_and_never_overrides_host_policy(project):
    call = "run_shell_command", {"command": "git push"}, *GEMINI_OPTIONS, "--log", "log.jsonl"
    response = project.call_tool(*call)
    assert response.decision == "block"
    argv = re.search(r"hanria\.py (approvals decide .* --by) NAME", response.text)[1].split()
    assert project.run_cli(*argv, "owner")[0] == 0
    assert project.call_tool(*call) == ("pass", "")


@pytest.mark.parametrize(
    "tool",
    [
        *(f"multi_agent_v1{name}" for name in ("wait_agent", "close_agent", "resume_agent")),
        *("multi_agent_v1send_input", "list_agent_models", "get_goal", "create_goal"),
        *("update_goal", "ListAgents", "ReportFindings", "ScheduleWakeup", "EnterWorktree"),
    ],
)
def test_session_management_tools_pass(shared_project, tool):
    assert shared_project.call_tool(tool, {}, "--host", "codex").decision == "pass"


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("multi_agent_v1unknown", {}, "ask"),
        ("EnterWorktree", {"path": "/elsewhere"}, "ask"),
        ("ExitWorktree", {"action": "keep"}, "pass"),
        ("ExitWorktree", {"action": "remove"}, "ask"),
        ("SendMessage", {"to": "a0123456789abcdef"}, "pass"),
        ("SendMessage", {"to": "another-session"}, "ask"),
    ],
)
def test_tools_with_effects_outside_the_session_escalate(shared_project, tool, arguments, expected):
    assert shared_project.call_tool(tool, arguments).decision == expected


def test_restriction_applies_to_a_namespaced_codex_tool(project):
    mandate = json.loads(project.mandate.read_text())
    match = {"kind": ["process"], "target_prefix": ["tools/send_input/"]}
    mandate["clauses"].insert(0, {"id": "no-input", "effect": "deny", "match": match})
    project.write_file("mandate.json", mandate)
    assert "no-input" in project.call_tool("multi_agent_v1send_input", {}, "--host", "codex").text


@pytest.mark.parametrize(
    ("options", "fields"), [(["--host", "cursor"], {}), ([], {"cursor_version": "2"})]
)
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat .env", "secret-files"),
        ("git push", "approvals decide"),
        ("", "command must be a non-blank string"),
    ],
)
def test_cursor_receives_the_reason_as_json(project, options, fields, command, expected):
    event = json.dumps({"tool_name": "Shell", "tool_input": {"command": command}, **fields})
    argv = "hook", "--mandate", "mandate.json", "--log", "log.jsonl", *options
    exit_code, stdout, _ = project.run_cli(*argv, stdin=event)
    response = json.loads(stdout)
    assert (exit_code, response["permission"]) == (2, "deny")
    assert expected in response["agent_message"] and expected in response["user_message"]


@pytest.mark.parametrize("variable", ["TMPDIR", "CLAUDE_CODE_TMPDIR"])
def test_claude_code_may_read_only_this_projects_task_output(project, variable):
    project.environment[variable] = str(project.home / "tmp")
    project.mandate.unlink()
    project.run_cli("init", "coding-agent")
    root = project.home / f"tmp/claude-{os.getuid()}"
    project_slug = re.sub("[^A-Za-z0-9]", "-", str(project.directory))
    output_path, other_path = (
        f"{root}/{name}/s/tasks/a.output" for name in (project_slug, "-other")
    )
    assert project.call_tool("Read", {"file_path": output_path}).decision == "pass"
    assert project.check_shell(f"tail {output_path}").decision == "pass"
    assert project.call_tool("Write", {"file_path": output_path}).decision == "ask"
    assert project.call_tool("Read", {"file_path": other_path}).decision == "ask"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (".agents/skills/x/SKILL.md", "ask"),
        (".agents/plugins/marketplace.json", "ask"),
        ("web/.agents/skills/x/run.sh", "ask"),
        (".vscode/mcp.json", "ask"),
        (".vscode/tasks.json", "ask"),
        (".vscode/extensions.json", "pass"),
        ("src/agents/skills/x.py", "pass"),
    ],
)
def test_write_to_host_skill_plugin_or_task_file_escalates(shared_project, path, expected):
    assert shared_project.call_tool("Write", {"file_path": path}).decision == expected
    assert shared_project.check_shell(f"echo a > {path}").decision == expected


def test_recursive_copy_into_a_shared_skill_directory_escalates(project):
    project.write_file("staging/.agents/skills/x/SKILL.md", "text")
    assert project.check_shell("cp -r staging/. .").decision == "ask"
