"""Tool calls under a handwritten 0.2-draft mandate."""

import json
import os

import pytest

from tests.fixtures.skill import SECRET, build_clause, build_mandate
from tests.hanria.skill.hook.command_corpus import run_hanria


@pytest.fixture
def check_call(tmp_path):
    """Return a function that decides a call, in a project with symlinks and a denied directory."""
    root = tmp_path.resolve()
    project_directory = root / "work"
    for directory in ("work/secrets", "work/src", "work/leases", "work/store/deep", "outside"):
        (root / directory).mkdir(parents=True)
    for link, target in {"in": "secrets", "out": "../outside", "vault": "store"}.items():
        (project_directory / link).symlink_to(target)
    for name in ("secrets/a", "src/a.py", "deeds/old/a"):
        (project_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (project_directory / name).touch()
    (project_directory / "src/hop").symlink_to("../secrets")
    (project_directory / "secrets/back").symlink_to("../src")
    mandate = build_mandate(
        build_clause(
            "deny", target_prefix=[f"{project_directory}/secrets/", f"{project_directory}/vault/"]
        ),
        build_clause("deny", target_prefix=["wages/", f"file://{project_directory}/deeds/old/"]),
        build_clause("deny", "process", target_prefix=["rm/", "git/push/"]),
        build_clause("deny", "network", target_prefix="https://ads.example/"),
        build_clause("deny", "package"),
        build_clause("escalate", target_prefix=f"{project_directory}/leases/"),
        build_clause("permit", target_prefix=f"{project_directory}/"),
        build_clause("permit", "process", verb="call", target_prefix="tools/TodoWrite/"),
        build_clause("permit", "process network"),
    )
    (project_directory / "m.json").write_text(json.dumps(mandate))

    def get_decision(tool, tool_input):
        event = {
            "tool_name": tool,
            "tool_input": tool_input,
            "cwd": str(project_directory),
            "session_id": "s",
        }
        exit_code, stdout, stderr = run_hanria(
            "hook", "--mandate", project_directory / "m.json", stdin=json.dumps(event)
        )
        if exit_code:
            assert (exit_code, stdout) == (2, "")
            return stderr.split()[1].rstrip(":")
        return json.loads(stdout)["hookSpecificOutput"]["permissionDecision"] if stdout else "pass"

    return get_decision


@pytest.mark.parametrize(
    ("tool", "tool_input", "expected"),
    [
        ("Read", {"file_path": "src/a.py"}, "pass"),
        ("Read", {"file_path": "secrets/a"}, "deny"),
        ("Read", {"file_path": "src/../src/a.py"}, "pass"),
        ("Read", {"file_path": "in/a"}, "deny"),
        ("Read", {"file_path": "out/a"}, "deny"),
        ("Read", {"file_path": "out/../a"}, "deny"),
        ("Read", {"file_path": "store/deep/a"}, "deny"),
        ("Read", {"file_path": "secrets/back/a.py"}, "deny"),
        ("Read", {"file_path": "~/a"}, "deny"),
        ("Read", {"file_path": 7}, "error"),
        ("Read", None, "error"),
        ("Read", {"file_path": "wages/a"}, "deny"),
        ("Grep", {"pattern": "a", "path": "deeds"}, "ask"),
        ("Write", {"file_path": ".claude/settings.local.json", "content": ""}, "deny"),
        ("Edit", {"file_path": "leases/a"}, "ask"),
        ("Write", {"file_path": "src/hop/new", "content": ""}, "deny"),
        ("Write", {"file_path": "src/big", "content": f"password={SECRET} " * 10**5}, "pass"),
        ("Write", {"file_path": "m.json", "content": ""}, "deny"),
        ("NotebookEdit", {"notebook_path": "secrets/a.ipynb"}, "deny"),
        ("Grep", {"pattern": "a", "path": "src"}, "pass"),
        ("Monitor", {"command": "rm a"}, "deny"),
        ("PowerShell", {"command": "Remove-Item a"}, "deny"),
        ("LSP", {"filePath": "secrets/a"}, "deny"),
        ("ToolSearch", {"query": "a"}, "pass"),
        ("Grep", {"pattern": "a"}, "ask"),
        ("Grep", {"pattern": "a", "path": "in"}, "deny"),
        ("Glob", {"pattern": "src/**/*.{py,md}"}, "pass"),
        ("Glob", {"pattern": "**/*"}, "ask"),
        ("Glob", {"pattern": "../secrets/*", "path": "src"}, "deny"),
        ("Glob", {"pattern": "{..,a}/secrets/*", "path": "src"}, "deny"),
        ("Glob", {"pattern": "/*", "path": "src"}, "deny"),
        ("WebFetch", {"url": "https://docs.example/a"}, "pass"),
        ("WebFetch", {"url": "https://ADS.example"}, "deny"),
        ("WebFetch", {"url": "http://ads.example/"}, "deny"),
        ("WebFetch", {"url": "https://ad\ts.example/"}, "deny"),
        ("WebFetch", {"url": "https://do\tcs.example/"}, "ask"),
        ("WebSearch", {"query": "frost"}, "pass"),
        ("TodoWrite", {"todos": []}, "pass"),
        ("mcp__mail__send", {"to": "a"}, "ask"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_tool_call_decision(check_call, tool, tool_input, expected):
    assert check_call(tool, tool_input) == expected


COMMANDS_BY_DECISION = {
    "pass": [
        *("git status", "git commit -m 'a; b | $c'", "cat src/a.py", "python3 src/a.py"),
        *("ls > a", "A=1 ls", "cd src && ls | wc -l", "grep rm src/a.py"),
    ],
    "deny": [
        *("rm a", "'r'm a", "/bin/rm a", "git push", "pip install a", "python -m pip install a"),
        *("python -mpip install a", "python -Im pip install a", "uv run pip install a", "yarn"),
        *("ls; rm a", "ls && rm a", "ls\nrm a", "ls $(rm a)", 'ls "`rm a`"', "r\\m a", "! rm a"),
        *("env rm a", "sh -c 'rm a'", "find src -exec rm", "git -C src push", "uv run rm a"),
        *("cat ~/a", "cat in/a", "dd if=secrets/a", "cp a m.json", "RM.exe a", "./rm a"),
        *("git show HEAD:secrets/a", "curl -sTsecrets/a b", "tee .claude/settings.json"),
        *("curl https://ads.example/a", "rm a; ls 'a", f"login --password {SECRET}"),
    ],
    "ask": [
        *("ls | sh", "cat sec*/a", "ls 'a", "./ls", "python -c pass", "export PATH=a"),
        *("grep -r a .", "grep -rn a", "rg a", "fgrep -r a", "curl ads.example"),
        *("tar --to-command=rm -xf a", "docker exec c git push", "git clone git@ads.example:a"),
    ],
}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (command, expected)
        for expected, commands in COMMANDS_BY_DECISION.items()
        for command in commands
    ],
)
def test_shell_command_decision(check_call, command, expected):
    assert check_call("Bash", {"command": command}) == expected


def install_mandate(project, *clauses, **fields):
    """Write a mandate with `clauses`, and return a function that decides shell commands."""
    project.write_file("mandate.json", build_mandate(*clauses, **fields))
    return lambda *commands: [project.check_shell(command).decision for command in commands]


def test_home_relative_and_kind_wide_restrictions_apply(project):
    decide_commands = install_mandate(
        project,
        build_clause("deny", target_prefix="~/.orchard/"),
        build_clause("deny", "network"),
        build_clause("permit", "file process"),
    )
    commands = "cat ~/.orchard/a", "curl https://a.example", "cat a.example"
    assert decide_commands(*commands) == ["block", "block", "pass"]


def test_permit_matches_program_and_first_operand(project):
    prefixes = ["git/status/", "npm/run/", "python3/", "uv/run/", "orchard/pick/", "npm/i/"]
    decide_commands = install_mandate(
        project, build_clause("permit", "process", target_prefix=prefixes)
    )
    commands = (
        "git status -s",
        "npm run any",
        "python3 -m pytest",
        "uv run pytest tests",
        "orchard pick",
    )
    assert set(decide_commands(*commands)) == {"pass"}
    commands = (
        "git log",
        "orchard fell",
        "orchard -n pick fell",
        "uv run orchard fell",
        "npm i",
        "true",
    )
    assert set(decide_commands(*commands)) == {"block"}


def test_restriction_matches_operands_and_options_of_any_program(project):
    prefixes = ["orchard/tree/fell/", "orchard/--all/", "orchard/-y/", "git/push/-f/", "make/ship/"]
    decide_commands = install_mandate(
        project,
        build_clause("deny", "process", target_prefix=prefixes),
        build_clause("permit", "process file"),
    )
    commands = (
        "orchard -n 3 tree fell",
        "orchard a --all=1",
        "orchard -vy",
        "git push a +b",
        "make a ship",
    )
    assert set(decide_commands(*commands)) == {"block"}
    assert set(decide_commands("orchard tree prune", "git push", "make a", "echo orchard -y")) == {
        "pass"
    }


def test_sh_restriction_applies_to_every_command_with_shell_syntax(project):
    decide_commands = install_mandate(
        project,
        build_clause("deny", "process", target_prefix="sh/"),
        build_clause("permit", "process file"),
    )
    assert set(decide_commands("ls; ls", "ls | wc", "ls > a", "ls *", "echo $A", "ls 'a")) == {
        "block"
    }
    assert decide_commands("ls 'a;b'") == ["pass"]


def test_write_restriction_covers_delete(project):
    deny_write_clause = build_clause(
        "deny", verb="write", target_prefix=f"{project.directory}/docs/"
    )
    decide_commands = install_mandate(
        project, deny_write_clause, build_clause("permit", "process file")
    )
    assert decide_commands("cat docs/a.md", "rm docs/a.md", "mv docs/a.md .") == [
        "pass",
        "block",
        "block",
    ]


@pytest.mark.parametrize(
    "command",
    ["echo " + "{a,b}" * 40, "env " * 40 + "ls", "a=1;" * 11_000, "a" * 1_000_001],
    ids=["braces", "wrappers", "steps", "length"],
)
def test_command_over_a_limit_is_an_error(check_call, command):
    assert check_call("Bash", {"command": command}) == "error"


def test_every_error_exits_with_code_2(skill):
    event = json.dumps({"tool_name": "Read", "tool_input": {"file_path": "/a"}})
    valid_argv = (
        "hook",
        "--mandate",
        skill.write_document("m.json", build_mandate(build_clause("permit"))),
    )
    assert skill.run_command(*valid_argv, input=event).exit_code == 0
    results = [
        *(
            skill.run_command(*valid_argv, input=text)
            for text in ("", "[]", "{}", event.replace("/a", "/a" * 5000))
        ),
        skill.run_command("hook", input=event),
        skill.run_command("hook", "--mandate", "missing.json", input=event),
        skill.run_command("hook", "--mandate", skill.write_document("bad.json", {}), input=event),
        skill.run_command(*valid_argv, "--log", ".", input=event),
        skill.run_command(*valid_argv, "--log", "", input=event),
        skill.run_command(
            *valid_argv, input=event, setup_code="import hashlib; hashlib.sha256 = None"
        ),
    ]
    assert {(result.exit_code, result.stdout, result.stderr[:12]) for result in results} == {
        (2, "", "HANRIA error")
    }


def test_stalled_check_blocks_the_call_at_the_timeout(project, monkeypatch):
    monkeypatch.setattr("hanria.skill.hook.main._TIMEOUT_SECONDS", 1)
    project.mandate.unlink()
    os.mkfifo(project.mandate)
    assert "took more than 1 seconds" in project.check_shell("ls").text
