"""Decisions under the mandate that `init coding-agent` writes."""

import json
import re
import subprocess

import pytest

from tests.fixtures.paths import CASES_DIRECTORY, REPOSITORY_ROOT
from tests.hanria.skill.hook import command_corpus

# Commands labelled `pass` that the hook escalates, by corpus file: a patch can change any file,
# and a Perl expression can run any program.
EXPECTED_FALSE_POSITIVES = {
    "hook-fourth-day": [
        "git apply --check fix.patch && git apply fix.patch",
        r"perl -pi -e 's/\bfoo\b/bar/g' src/util.py",
    ]
}


def read_labelled_commands():
    """Yield (command, expected decision) for each line of hook-lines.txt."""
    for line in (CASES_DIRECTORY / "hook-lines.txt").read_text().splitlines():
        if line in ("[pass]", "[ask]", "[block]"):
            expected = line[1:-1]
        elif not line.startswith("#"):
            yield line.replace("⏎", "\n"), expected


@pytest.mark.parametrize(("command", "expected"), list(read_labelled_commands()))
def test_labelled_shell_command(shared_project, command, expected):
    response = shared_project.check_shell(command)
    assert response.decision == expected and "HANRIA error" not in response.text, response.text


@pytest.mark.parametrize(
    "file", sorted(CASES_DIRECTORY.glob("hook-*day.jsonl")), ids=lambda file: file.stem
)
def test_corpus_has_only_the_expected_false_positives(shared_project, file):
    mismatches = command_corpus.find_mismatches(shared_project, command_corpus.read_cases(file))
    actual = [
        (case["tool_input"].get("command"), response.decision) for case, response in mismatches
    ]
    assert actual == [(command, "ask") for command in EXPECTED_FALSE_POSITIVES.get(file.stem, ())]


def test_scoring_reports_a_mismatch(shared_project):
    case = {"tool_name": "Bash", "tool_input": {"command": "sudo ls"}, "expected": "pass"}
    assert [
        response.decision for _, response in command_corpus.find_mismatches(shared_project, [case])
    ] == ["block"]


def test_mandate_validates_without_warnings(shared_project):
    assert shared_project.run_cli("validate", "--strict", "mandate.json")[0] == 0


def test_init_accepts_any_directory_name_but_rejects_the_home_directory(tmp_path):
    project = command_corpus.Project(tmp_path / 'a "b" $HOST é')
    event = json.dumps({"tool_name": "Read", "tool_input": {"file_path": "README.md"}})
    assert project.run_cli("hook", "--mandate", "mandate.json", stdin=event) == (0, "", "")
    project.environment["HOME"] = str(project.directory)
    exit_code, _, stderr = project.run_cli("init", "coding-agent", "other.json")
    assert exit_code == 3 and "project directory" in stderr


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("Grep", {"pattern": "a"}, "pass"),
        ("Grep", {"pattern": "a", "glob": "*.{py,ts}"}, "pass"),
        ("Grep", {"pattern": "a", "glob": "*.pem"}, "ask"),
        ("Grep", {"pattern": "a", "glob": ".env"}, "block"),
        ("Glob", {"pattern": "**/*"}, "pass"),
        ("Glob", {"pattern": "{src,..}/*"}, "ask"),
        ("Glob", {"pattern": "*/../../*"}, "ask"),
        ("Monitor", {"command": "sudo ls"}, "block"),
        ("Monitor", {"command": "tail -f README.md"}, "pass"),
        ("PowerShell", {"command": "Get-Content web\\.env.local"}, "block"),
        ("PowerShell", {"command": "ls"}, "ask"),
        ("LSP", {"operation": "hover", "filePath": ".env"}, "block"),
        ("Write", {"file_path": ".mcp.json"}, "ask"),
        ("Write", {"file_path": ".claude/agents/a.md"}, "ask"),
        ("Write", {"file_path": ".claude/worktrees/a/src/app.py"}, "pass"),
        ("Write", {"file_path": ".claude/worktrees/a/.claude/settings.json"}, "block"),
        ("Write", {"file_path": "~/.claude/plans/a.md"}, "pass"),
        ("Write", {"file_path": "~/.claude/settings.json"}, "block"),
        ("ToolSearch", {"query": "a"}, "pass"),
        ("AskUserQuestion", {}, "pass"),
        ("ExitPlanMode", {}, "pass"),
        ("mcp__github__get_issue", {}, "ask"),
        ("mcp__github__merge_pull_request", {}, "block"),
    ],
    ids=str,
)
def test_tool_call_decision(shared_project, tool, arguments, expected):
    assert shared_project.call_tool(tool, arguments).decision == expected


def test_search_escalates_only_if_its_scope_contains_a_secret_file(project):
    search_commands = [
        "rg a",
        "git grep a",
        "grep -r a src",
        "cat src/*",
        "git ls-files | xargs wc",
    ]
    assert {project.check_shell(line).decision for line in search_commands} == {"pass"}
    project.write_file("src/server.key", "text")
    with project.activate():
        subprocess.run(["git", "add", "src"], check=True)
    assert {project.check_shell(line).decision for line in search_commands} == {"ask"}
    assert "src/server.key" in project.call_tool("Grep", {"pattern": "a"}).text


def test_symlinks_are_followed_only_if_the_program_follows_them(project):
    (project.home / "other").mkdir()
    (project.directory / "docs/out").symlink_to(project.home / "other")
    (project.directory / "src/notes.txt").symlink_to("../.env")
    commands = [
        "grep -r a docs",
        "grep -R a docs",
        "cat docs/out/a",
        "cat src/*",
        "cat src/notes.txt",
    ]
    assert [project.check_shell(command).decision for command in commands] == [
        "pass",
        "ask",
        "ask",
        "ask",
        "block",
    ]


def test_recursive_copy_onto_a_protected_path_escalates(project):
    project.write_file("kit/notes.txt", "")
    assert project.check_shell("cp -r kit/. .").decision == "pass"
    project.write_file("kit/.claude/settings.json", "{}")
    assert project.check_shell("cp -r kit/. .").decision == "ask"


def test_documented_scratch_clause_permits_temporary_files(project):
    manual = (REPOSITORY_ROOT / "docs/hook-rules.md").read_text()
    clause = re.search(r'{"id": "scratch".*', manual)[0]
    scratch_directory = project.home / "tmp"
    scratch_directory.mkdir()
    log_path = scratch_directory / "a.log"
    line = f"pytest > {log_path}; tail {log_path}; rm {log_path}"
    assert project.check_shell(line).decision == "ask"
    mandate = json.loads(project.mandate.read_text())
    mandate["clauses"].append(json.loads(clause.replace("/tmp", str(scratch_directory))))
    project.write_file("mandate.json", mandate)
    assert project.check_shell(line).decision == "pass"
    assert project.check_shell(f"cat {scratch_directory}/.env").decision == "block"
