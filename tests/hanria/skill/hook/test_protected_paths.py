"""The hook with a log, budgets, approvals and signatures, and the protection of their files."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.fixtures.skill import SkillFixture, build_clause, build_mandate

PASSWORD = "hunter2x"
LOG_OPTIONS = "--log", "log.jsonl"


@pytest.mark.parametrize(
    "line",
    [
        *("mysql -p{}", "sshpass -p {} ssh a", "redis-cli -a {}", "docker login -p {}"),
        *("unzip -P {} a.zip", "echo {} | sudo -S ls", "orchard {}", "orchard /{}", "a ../{}/b"),
        *("A={} pytest", "export A={}", "pytest --word={}", "git commit -m {}", "grep -r {} src"),
        *("curl -u a:{} https://a.example/{}?a={}", "git clone https://a.example/{}", "cat <<< {}"),
        *("uv run --word {} pytest", "npm --otp {} publish", "sudo -p {} ls", "head --word {} a"),
        *("python -c 'a(\"{}\")'", "echo '{}", "a=(\n{}\n)", "cat <<E\n{}", "make A={}"),
        *(
            "npm test -- {}",
            "sed -i '' s/a/{}/ README.md",
        ),
        *(
            "cd secrets && mysql -p{} a/{}",
            "for p in {}; do a $p; done",
        ),
    ],
)
def test_arguments_are_absent_from_the_log_and_the_reason(project, line):
    (project.directory / "secrets").mkdir()
    response = project.check_shell(line.replace("{}", PASSWORD), *LOG_OPTIONS)
    (entry,) = (project.directory / "log.jsonl").read_text().splitlines()
    assert PASSWORD not in entry + response.text.partition(" hook permit ")[0]


def test_each_call_is_logged_once_with_its_targets(project):
    project.check_shell("git status -s && head -n 3 README.md", *LOG_OPTIONS)
    project.call_tool("WebFetch", {"url": f"https://a.example/b?c={PASSWORD}"}, *LOG_OPTIONS)
    project.call_tool("mcp__mail__send", {"body": PASSWORD}, *LOG_OPTIONS)
    project.call_tool("TodoWrite", {"todos": []}, *LOG_OPTIONS)
    shell_entry, fetch_entry, tool_entry = (
        (project.directory / "log.jsonl").read_text().splitlines()
    )
    targets = set(re.findall(r'"target":"(.*?)"', shell_entry))
    assert targets == {"git/status/", "head/", f"{project.directory}/README.md"}
    assert "https://a.example/b" in fetch_entry and PASSWORD not in fetch_entry + tool_entry
    assert project.run_cli("log", "verify", "log.jsonl")[0] == 0
    project.write_file("log.jsonl", "")
    assert project.check_shell("ls", *LOG_OPTIONS).text.startswith("HANRIA error")


def test_tool_mappings_and_budgets_apply(project):
    refund_mapping = {"kind": "transaction", "verb": "refund", "target": "orders/{id}"}
    refund_mapping["amount"] = {"value": "{amount}", "currency": "EUR"}
    daily_limit = {"limits": [{"per": "day", "count": 2}]}
    mandate = build_mandate(
        build_clause("permit", "transaction", max_amount="100 EUR") | daily_limit,
        build_clause("permit", "process", id="pushes", target_prefix="git/push/") | daily_limit,
        schema_version="0.3-draft",
        tools={"mcp__shop__refund": [refund_mapping]},
    )
    project.write_file("mandate.json", mandate)
    decisions = [
        project.call_tool("mcp__shop__refund", {"id": 1, "amount": amount}, *LOG_OPTIONS).decision
        for amount in (5000, 50, 50, 50)
    ]
    assert decisions == ["block", "pass", "pass", "ask"]
    assert project.check_shell("git push; git push", *LOG_OPTIONS).decision == "pass"
    assert (
        "raise the limits of clause 'pushes'" in project.check_shell("git push", *LOG_OPTIONS).text
    )


@pytest.mark.parametrize(
    ("options", "tool", "event"),
    [
        (["--host", "codex"], "Bash", {}),
        (["--unattended"], "Bash", {}),
        (["--host", "cursor"], "Shell", {}),
        ([], "Shell", {"cursor_version": "2"}),  # Cursor, reading Claude Code's settings
    ],
)
def test_approval_permits_the_call_once_if_the_host_cannot_prompt(project, options, tool, event):
    def check_push(command="git push"):
        return project.call_tool(tool, {"command": command}, *LOG_OPTIONS, *options, **event)

    response = check_push()
    assert response.decision == "block"
    assert " 'git push'\nAsk the person" in response.text  # A newline follows `hook permit`.
    approval_command = re.search(r"hanria\.py (approvals decide .*? --by) NAME", response.text)[1]
    assert "HANRIA deny" in check_push(f"python3 hanria.py {approval_command} me").text
    assert project.run_cli(*approval_command.split(), "Mara")[0] == 0
    decisions = [check_push(line).decision for line in ("git push other", "git push", "git push")]
    assert decisions == ["block", "pass", "block"]


def test_each_host_gets_its_response_format(shared_project):
    def get_response(host, tool, *options, **arguments):
        response = shared_project.call_tool(tool, arguments, "--host", host, *options)
        return json.loads(response.text) if response.text.startswith("{") else response.decision

    assert get_response("gemini", "run_shell_command", command="git push") == "block"
    assert (
        get_response("gemini", "run_shell_command", command="cat .env.local", dir_path="web")
        == "block"
    )
    assert get_response("gemini", "read_many_files", include=["src/*.py", ".env"]) == "block"
    assert get_response("gemini", "grep_search", pattern="a") == "pass"
    assert get_response("cursor", "Read", file_path="README.md") == {"permission": "allow"}
    patch = "*** Begin Patch\n*** Update File: src/app.py\n{}@@\n+a\n*** End Patch"
    assert get_response("codex", "apply_patch", command=patch.format("")) == "pass"
    assert (
        get_response("codex", "apply_patch", command=patch.format("*** Move to: .env\n")) == "block"
    )
    hook_output = get_response("claude", "Bash", "--allow", command="ls")["hookSpecificOutput"]
    assert hook_output["permissionDecision"] == "allow"
    # --allow must not auto-approve ExitPlanMode: the user has to review the plan.
    assert get_response("claude", "ExitPlanMode", "--allow") == "pass"


def test_signature_is_required_and_guard_files_are_protected(project):
    subprocess.run("ssh-keygen -q -t ed25519 -N '' -f owner", shell=True, cwd=project.home)
    project.write_file("signers", f"mara {(project.home / 'owner.pub').read_text()}")
    options = *LOG_OPTIONS, "--signers", "signers"
    assert project.check_shell("ls", *options).text.startswith("HANRIA error")
    assert project.run_cli("sign", "mandate.json", "--key", project.home / "owner")[0] == 0
    assert project.check_shell("ls", *options).decision == "pass"
    os.link(project.mandate, project.directory / "hard-link.json")
    files = (
        "signers mandate.json.sig log.jsonl log.jsonl.head log.jsonl.state/a hard-link.json".split()
    )
    assert {project.check_shell(f"echo > {name}", *options).decision for name in files} == {"block"}
    assert project.check_shell("cat log.jsonl.state/key", *options).decision == "block"


def test_relocated_settings_directory_is_protected(project):
    project.environment["CLAUDE_CONFIG_DIR"] = str(project.directory / "config")
    commands = "echo > config/settings.json", "echo > config/skills/a/SKILL.md"
    assert [project.check_shell(line).decision for line in commands] == ["block", "ask"]


def test_bundle_inside_the_project_is_protected(project, bundle):
    skill = SkillFixture(shutil.copytree(bundle, project.directory / "hanria"), project.directory)
    for path in ("hanria_skill/hook/main.py", "json.py"):
        call = {"tool_name": "Write", "tool_input": {"file_path": f"hanria/scripts/{path}"}}
        result = skill.run_command("hook", "--mandate", "mandate.json", input=json.dumps(call))
        assert (result.exit_code, result.stderr[:11]) == (2, "HANRIA deny")


@pytest.mark.parametrize(
    "line",
    [
        "while true; do git push; done",
        "for i in $(seq 50); do git push; done",
        "seq 50 | xargs -I % git push",
        r"find src -exec git push \;",
    ],
)
def test_budgeted_operation_in_an_unbounded_loop_escalates(project, line):
    mandate = build_mandate(
        build_clause("permit", "process", id="pushes", target_prefix="git/push/")
        | {"limits": [{"per": "day", "count": 9}]},
        build_clause("permit", "process", id="programs"),
        build_clause("permit", "file", id="files"),
        schema_version="0.3-draft",
    )
    project.write_file("mandate.json", mandate)
    assert (
        project.check_shell(line.replace("git push", "git status"), *LOG_OPTIONS).decision == "pass"
    )
    assert project.check_shell("for i in 1 2; do git push; done", *LOG_OPTIONS).decision == "pass"
    response = project.check_shell(line, *LOG_OPTIONS)
    assert response.decision == "ask" and "any number of times" in response.text


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("WebFetch", {"url": "https://mara:Hunter2Secret99@a.example/"}),
        ("Bash", {"command": "git push https://mara:Hunter2Secret99@a.example/r"}),
        ("Bash", {"command": "git push; echo password=Hunter2Secret99"}),
        ("Write", {"file_path": "/elsewhere/a", "content": "password = 'Hunter2Secret99'"}),
    ],
)
def test_credential_is_neither_echoed_nor_stored_for_approval(project, tool, arguments):
    response = project.call_tool(tool, arguments, *LOG_OPTIONS, "--unattended")
    assert response.text.startswith("HANRIA deny") and "credential" in response.text
    stored_bytes = b"".join(file.read_bytes() for file in project.home.rglob("*") if file.is_file())
    assert b'"deny"' in stored_bytes and b"Hunter2" not in stored_bytes + response.text.encode()
