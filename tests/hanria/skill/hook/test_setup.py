"""`hook install`, `uninstall`, `config` and `explain`."""

import json
import shutil
import subprocess

import pytest

from hanria.skill.hook.hosts import HOSTS
from hanria.skill.hook.options import parse_installed_options
from hanria.skill.hook.setup import settings
from tests.fixtures.skill import SkillFixture

SETTINGS_PATH = ".claude/settings.local.json"
USER_SETTINGS = {
    "permissions": {"allow": ["Bash(ls)"]},
    "note": "é",
    "hooks": {"PreToolUse": [{"matcher": "Edit", "hooks": [{"command": "lint hook --mandate"}]}]},
}


@pytest.mark.parametrize("host", HOSTS)
def test_install_is_idempotent_and_uninstall_removes_the_file(project, host):
    settings_path = project.directory / HOSTS[host].settings
    assert "Added" in project.run_cli("hook", "install", "--host", host)[1]
    assert "Replaced" in project.run_cli("hook", "--host", host, "install")[1]
    assert settings_path.read_text().count("--mandate") == 1 + len(HOSTS[host].after_events)
    assert project.run_cli("hook", "uninstall", "--host", host)[0] == 0
    assert not settings_path.parent.exists()
    assert "has no hook" in project.run_cli("hook", "uninstall", "--host", host)[1]


@pytest.mark.parametrize(("indent", "newline"), [(2, "\n"), ("\t", "\r\n")])
def test_user_settings_are_preserved(project, indent, newline):
    original_text = (json.dumps(USER_SETTINGS, indent=indent, ensure_ascii=False) + "\n").replace(
        "\n", newline
    )
    project.write_file(SETTINGS_PATH, original_text)
    project.run_cli("hook", "install")
    merged_settings = json.loads((project.directory / SETTINGS_PATH).read_text())
    assert "hanria.py" in merged_settings["hooks"]["PreToolUse"].pop()["hooks"][0]["command"]
    del merged_settings["hooks"]["PostToolUse"], merged_settings["hooks"]["PostToolUseFailure"]
    assert merged_settings == USER_SETTINGS
    project.run_cli("hook", "uninstall")
    assert (project.directory / SETTINGS_PATH).read_bytes() == original_text.encode()


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [("{\n// mine\n}", "line 2"), ("[]", "objects"), ('{"hooks": {"PreToolUse": {}}}', "a list")],
)
def test_invalid_settings_file_is_not_modified(project, text, expected_message):
    project.write_file(SETTINGS_PATH, text)
    exit_code, _, stderr = project.run_cli("hook", "install")
    assert (
        exit_code == 3
        and SETTINGS_PATH in stderr
        and expected_message in stderr
        and "another route" not in stderr
    )
    assert (project.directory / SETTINGS_PATH).read_text() == text


def test_reinstall_keeps_path_options_and_resets_flags(project):
    project.mandate.rename(project.directory / "mine.json")
    project.run_cli("hook", "install", "--mandate", "mine.json", "--log", "mine.jsonl", "--allow")
    assert project.run_cli("hook", "install", "--unattended")[0] == 0
    path_options = [
        "--mandate",
        f"{project.directory}/mine.json",
        "--log",
        f"{project.directory}/mine.jsonl",
    ]
    assert settings.read_installed_options(str(project.directory / SETTINGS_PATH), "claude") == [
        *path_options,
        "--unattended",
    ]


def test_reinstall_keeps_the_signers_option(project):
    project.run_cli("hook", "install")
    signed_settings = (
        (project.directory / SETTINGS_PATH).read_text().replace(" --log", " --signers keys --log")
    )
    project.write_file(SETTINGS_PATH, signed_settings)
    assert project.run_cli("hook", "install")[0] == 3
    assert (project.directory / SETTINGS_PATH).read_text() == signed_settings


def test_explain_accepts_unquoted_arguments_and_reports_a_missing_mandate(project):
    assert project.run_cli("hook", "explain", "git", "status")[0] == 0
    project.mandate.unlink()
    assert "init coding-agent" in project.run_cli("hook", "explain", "ls")[2]


def test_install_requires_a_valid_mandate(project):
    project.write_file("mandate.json", "{}")
    assert project.run_cli("hook", "install")[0] == 3
    project.mandate.unlink()
    assert "init coding-agent" in project.run_cli("hook", "install")[2]
    assert not (project.directory / SETTINGS_PATH).exists()


def test_installed_command_runs_from_any_directory_and_fails_closed(project, bundle):
    skill = SkillFixture(shutil.copytree(bundle, project.home / "it's $mine"), project.directory)
    skill.run_command("hook", "install", env=project.environment)
    (matcher_group,) = json.loads((project.directory / SETTINGS_PATH).read_text())["hooks"][
        "PreToolUse"
    ]
    (hook_entry,) = matcher_group["hooks"]
    assert (matcher_group["matcher"], hook_entry["onFailure"]) == ("*", "block")

    def get_exit_code(name):
        call = {"tool_name": "Read", "tool_input": {"file_path": str(project.directory / name)}}
        options = {"shell": True, "cwd": "/", "input": json.dumps(call).encode()}
        return subprocess.run(hook_entry["command"], **options).returncode

    assert (get_exit_code("README.md"), get_exit_code(".env")) == (0, 2)
    assert len(list(project.home.glob(".hanria/logs/project-*.jsonl"))) == 1
    (skill.bundle / "scripts/hanria.py").write_text("raise SystemExit(1)")
    assert get_exit_code("README.md") == 2


def test_config_prints_settings_and_writes_nothing(project):
    document = json.loads(project.run_cli("hook", "config", "--mandate", "m.json", "--log", "l")[1])
    assert (
        f"--log {project.directory}/l" in document["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    )
    assert not (project.directory / SETTINGS_PATH).exists()


def test_windows_entry_for_claude_code_needs_no_shell():
    argv = ["C:\\Program Files\\python.exe", "hanria.py", "hook", "--mandate", "m.json"]
    (hook_entry,) = settings.build_host_settings("claude", argv, windows=True)["hooks"][
        "PreToolUse"
    ][0]["hooks"]
    assert [hook_entry["command"], *hook_entry["args"]] == argv


def test_explain_lists_commands_and_operations_without_logging(project):
    project.mandate.rename(project.directory / "mine.json")
    project.run_cli("hook", "install", "--mandate", "mine.json", "--log", "log.jsonl")
    exit_code, stdout, _ = project.run_cli(
        "hook", "explain", "cd web && timeout 9 npm publish > $OUT"
    )
    assert exit_code == 1 and not (project.directory / "log.jsonl").exists()
    for expected in ("  npm publish\n", "publishing", "npm/publish/", "unknown until run time"):
        assert expected in stdout
    response = json.loads(project.run_cli("hook", "explain", "--json", "rm log.jsonl")[1])
    assert (response["outcome"], response["commands"]) == ("deny", ["rm log.jsonl"])


def test_git_ignores_hook_files_until_uninstall(project):
    def list_untracked_files():
        argv = ["git", "ls-files", "--others", "--exclude-standard"]
        with project.activate():
            return subprocess.check_output(argv, text=True).splitlines()

    original_text = (project.directory / ".git/info/exclude").read_text()
    project.mandate.rename(project.directory / "my [rules].json")
    project.run_cli("hook", "install", "--mandate", "my [rules].json")
    assert list_untracked_files() == []
    project.run_cli("hook", "uninstall")
    assert list_untracked_files() == ["my [rules].json"]
    assert (project.directory / ".git/info/exclude").read_text() == original_text


def test_explain_applies_requires_human_to_each_operation(project):
    mandate = json.loads(project.mandate.read_text())
    project.write_file("mandate.json", mandate | {"requires_human": ["process"]})
    result = json.loads(project.run_cli("hook", "explain", "--json", "cat README.md")[1])
    effects = {row["kind"]: row["effect"] for row in result["operations"]}
    assert (result["outcome"], effects) == ("escalate", {"process": "escalate", "file": "permit"})
    assert "remove process from requires_human" in result["reason"]


def test_fast_parser_reads_every_option_that_argparse_accepts(project):
    argv = ["--mandate", "/m.json", "--log", "/log.jsonl", "--signers", "/signers"]
    argv += ["--owner", "a", "--owner", "b", "--host", "codex", "--unattended"]
    document = json.loads(project.run_cli("hook", "config", *argv)[1])
    assert f" hook {' '.join(argv)} ||" in document["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    argv += ["--allow", "--after"]
    assert sorted(parse_installed_options(argv).build_argv()) == sorted(argv)
    assert parse_installed_options(["--mandate", "m.json", "--host", "other"]) is None


def test_allow_option_is_rejected_for_other_hosts(project):
    exit_code, _, stderr = project.run_cli("hook", "install", "--host", "codex", "--allow")
    assert exit_code == 3 and "--allow requires --host claude" in stderr
