"""`hook permit` and `hook suggest`, as the operator runs them."""

import json
import subprocess

import pytest


def get_escalation_message(response):
    return json.loads(response.text)["hookSpecificOutput"]["permissionDecisionReason"]


def run_hook_permit(project, line, *options):
    return project.run_cli("hook", "permit", line, "--yes", *options)


@pytest.mark.parametrize(
    ("line", "other_lines"),
    [
        ("make deploy", ["make release", "make deploy release"]),
        ("git push origin main", ["git push", "git push origin main --delete"]),
        ("git push --dry-run", ["git push"]),
        ("git fetch && gh pr view 7", ["gh pr close 7"]),
        ("mytool plan a; mytool show", ["mytool apply", "mytool plan b"]),
        ("mytool --check", ["mytool apply"]),
        ("docker compose ps", ["docker compose down"]),
        ("./scripts/deploy.sh", ["./scripts/other.sh"]),
        ("python src/app.py", ["python src/util.py"]),
        ("npm install left-pad", ["npm install right-pad", "pip install left-pad"]),
        ("uv add httpx", ["uv run --with other pytest"]),
        ("cat /etc/passwd", ["cat /etc/group", "echo a > /etc/passwd"]),
        ("rm 'docs/[a].md'", ["rm docs/a.md"]),
        ("git stash drop", ["git stash clear"]),
        ("gh api repos/a/b", ["gh api -X DELETE repos/a/b", "gh api repos/a/b -f c=d", "gh api a"]),
    ],
)
def test_permitted_command_passes_and_similar_commands_still_escalate(project, line, other_lines):
    assert "hook permit" in get_escalation_message(project.check_shell(line))
    exit_code, stdout, _ = run_hook_permit(project, line)
    assert exit_code == 0 and "looser: " in stdout
    assert project.check_shell(line).decision == "pass"
    assert {project.check_shell(other).decision for other in other_lines} == {"ask"}
    assert project.run_cli("validate", "--strict", "mandate.json")[0] == 0
    original_bytes = project.mandate.read_bytes()
    assert (
        "already" in run_hook_permit(project, line)[1]
        and project.mandate.read_bytes() == original_bytes
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("make deploy && git push --force", "'forced-push' denies it"),
        ("cat .env", "'secret-files' denies it"),
        ("echo > mandate.json", "denies it under every mandate"),
        ("python -c pass", "can run any program"),
        ("curl https://example.com/", "too broad"),
        ("gh api -X POST repos/a/b/issues", "too broad"),
        ("docker run --rm image", "too broad"),
        ("ls ~", "too broad"),
        ("echo > .git/HEAD", "'inside-git' restricts it"),
        ("cat $UNSET_NAME", "unknown until run time"),
    ],
)
def test_rejected_command_leaves_mandate_unchanged(shared_project, line, message):
    original_bytes = shared_project.mandate.read_bytes()
    exit_code, _, stderr = run_hook_permit(shared_project, line)
    assert exit_code == 3 and message in stderr
    assert shared_project.mandate.read_bytes() == original_bytes
    assert "operator can run" not in shared_project.check_shell(line).text


def test_default_denial_and_a_broader_escalation_are_kept(project):
    mandate = json.loads(project.mandate.read_text())
    match = {"kind": ["process"], "target_prefix": ["mytool/", "gh/pr/"]}
    mandate["clauses"].insert(9, {"id": "mine", "effect": "escalate", "match": match})
    project.write_file("mandate.json", mandate | {"default": "deny"})
    assert "default denies" in run_hook_permit(project, "make deploy")[2]
    for line in ("mytool plan", "gh pr view 7"):
        assert "'mine' restricts it" in run_hook_permit(project, line)[2]


@pytest.mark.parametrize(("answer", "expected"), [("y\n", "pass"), ("n\n", "ask"), ("", "ask")])
def test_nothing_is_saved_without_confirmation(project, answer, expected):
    exit_code, stdout, stderr = project.run_cli("hook", "permit", "make deploy", stdin=answer)
    assert "make/deploy/" in stdout and "[y/N]" in stderr and exit_code == (expected == "ask")
    assert project.check_shell("make deploy").decision == expected


@pytest.mark.parametrize(
    ("encoding", "indent"), [("utf-8", None), ("utf-8-sig", 4), ("utf-16", "\t")]
)
def test_other_bytes_of_the_mandate_are_preserved(project, encoding, indent):
    text = json.dumps(json.loads(project.mandate.read_text()), indent=indent).replace("\n", "\r\n")
    project.mandate.write_bytes(text.encode(encoding))
    assert run_hook_permit(project, "make deploy")[0] == 0
    new_text = project.mandate.read_bytes().decode(encoding)
    offset = text.rindex("}", 0, text.rindex("]")) + 1
    assert new_text.startswith(text[:offset]) and new_text.endswith(text[offset:])
    assert not indent or "\n" not in new_text.replace("\r\n", "")


@pytest.mark.parametrize("line", ['make deploy "A=it\'s $(pwd)"', "echo 'a\\b'\n\tmake deploy"])
def test_escalation_message_quotes_command_and_log_omits_it(project, tmp_path, line):
    log_path = tmp_path / "log.jsonl"
    escalation_message = get_escalation_message(project.check_shell(line, "--log", log_path))
    quoted_line = escalation_message.partition(" hook permit ")[2]
    output = subprocess.check_output(["bash", "-c", f"printf %s {quoted_line}"], text=True)
    assert output == line
    assert "hook permit" not in log_path.read_text() and "A=it" not in log_path.read_text()


def test_escalation_message_omits_command_with_credential(shared_project):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    escalation_message = get_escalation_message(
        shared_project.check_shell(f"echo {token}; make deploy")
    )
    assert escalation_message.endswith("hook permit LINE")


def test_escalation_message_names_the_working_directory(project):
    environment = {"CLAUDE_PROJECT_DIR": str(project.directory)}
    project.environment |= environment
    response = project.call_tool("Bash", {"command": "rm a.md"}, cwd="/PROJECT/docs")
    assert f"--cwd {project.directory}/docs 'rm a.md'" in get_escalation_message(response)
    assert run_hook_permit(project, "rm a.md", "--cwd", "docs")[0] == 0
    assert project.check_shell("rm docs/a.md").decision == "pass"


def test_revoked_mandate_is_not_revived(project, tmp_path):
    log_path = tmp_path / "log.jsonl"
    project.run_cli("revoke", "mandate.json", "--log", log_path)
    exit_code, _, stderr = run_hook_permit(project, "make deploy", "--log", log_path)
    assert exit_code == 3 and "revoked" in stderr


def test_suggest_offers_the_calls_that_were_allowed_most_often(project, tmp_path):
    log_options = "--log", tmp_path / "log.jsonl"
    assert "No call" in project.run_cli("hook", "suggest", *log_options)[1]
    call_counts = {
        "make deploy": 2,
        "git push": 3,
        "make once": 1,
        "python -c pass": 4,
        "mytool a": 2,
    }
    calls = [
        ("Bash", {"command": line}) for line, count in call_counts.items() for _ in range(count)
    ]
    calls += [("mcp__docs__search", {})] * 2
    for index, (tool, arguments) in enumerate(calls):
        for options in (log_options, (*log_options, "--after")):
            project.call_tool(tool, arguments, *options, tool_use_id=f"call-{index}")
    for _ in range(5):  # Escalated but never approved, so `suggest` must omit this command.
        project.check_shell("make refused", *log_options)

    exit_code, stdout, _ = project.run_cli("hook", "suggest", *log_options, stdin="y\nn\ny\n")
    assert exit_code == 0 and stdout.startswith("Allowed 3 times:")
    assert "Saved 2 of 3 suggestions" in stdout and "Skipped 6 allowed calls" in stdout
    assert [line for line in call_counts if project.check_shell(line).decision == "pass"] == [
        "git push"
    ]
    assert project.call_tool("mcp__docs__search", {}).decision == "pass"
    assert "Saved 1 of 1" in project.run_cli("hook", "suggest", *log_options, "--yes")[1]
    assert project.check_shell("make deploy").decision == "pass"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("repos/a/b/pulls/7/comments --paginate --jq '.[].body'", "pass"),
        ("-X GET search/issues -f q=a -H 'Accept: text/plain'", "pass"),
        ("graphql -f query='query { viewer { login } }'", "pass"),
        ("graphql -f query='mutation { a }'", "ask"),
        ("graphql -F query=@README.md", "ask"),
        ("repos/a/b -XDELETE", "ask"),
        ("repos/a/b -X GET --method=PUT", "ask"),
        ("repos/a/b/issues -ftitle=a", "ask"),
        ("repos/a/b/issues --input README.md", "ask"),
        ("repos/a/b -H 'X-HTTP-Method-Override: DELETE'", "ask"),
        ("https://example.com/a", "ask"),
        ("--hostname example.com a", "ask"),
        ("repos/a/b && gh api -X DELETE repos/a/b", "ask"),
        ("-X PUT repos/a/b/pulls/7/merge", "block"),
    ],
)
def test_clause_distinguishes_api_reads_from_writes(project, arguments, expected):
    mandate = json.loads(project.mandate.read_text())
    match = {"target_prefix": ["gh/api/"], "parameters": {"access": {"one_of": ["read"]}}}
    mandate["clauses"].append(
        {"id": "a", "effect": "permit", "match": {"kind": ["process"], **match}}
    )
    project.write_file("mandate.json", mandate)
    assert project.check_shell(f"gh api {arguments}").decision == expected


def test_permits_and_restrictions_apply_in_a_registered_worktree(project):
    commands = """git -c user.name=a -c user.email=a@example.com commit -qm a
        git worktree add -q ../linked; cp -r ../linked ../copy
        mkdir ../linked/secrets; echo a > ../linked/secrets/a"""
    with project.activate():
        subprocess.run(["sh", "-ec", commands], check=True)
    expected = {
        "cd ../linked && pytest && echo a > src/new.py && cat src/*": "pass",
        "git -C ../linked status": "pass",
        "rm -r ../linked/dist": "pass",
        "rm ../linked/README.md": "ask",
        "grep -r a ../linked": "ask",
        "echo > ../linked/.git": "ask",
        "cat ../copy/README.md": "ask",
        "cat ../linked/secrets/a": "block",
        "echo > ../linked/.husky/pre-commit": "block",
    }
    assert {line: project.check_shell(line).decision for line in expected} == expected
