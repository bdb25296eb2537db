"""The files that `hook install` modifies: git exclusion, atomic writes and locking."""

import json
import resource
import subprocess
import sys
import tomllib

import pytest

from hanria.skill.filesystem import lock_for_update

SETTINGS_PATH = ".claude/settings.local.json"
GIT_EXCLUDE_PATH = ".git/info/exclude"
CODEX_CONFIG_PATH = ".codex/config.toml"


def run_git(project, *argv):
    identity_options = "-c", "user.name=test", "-c", "user.email=test@example.com"
    with project.activate():
        return subprocess.check_output(["git", *identity_options, *argv], text=True)


def start_install(project, bundle, **options):
    argv = [sys.executable, "-B", bundle / "scripts/hanria.py", "hook", "install"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(
        argv, cwd=project.directory, env=project.environment, **streams, **options
    )


@pytest.mark.parametrize("location", ["web", "../linked", "../linked/web"])
def test_stash_keeps_the_hook_in_a_subdirectory_or_worktree(project, location):
    root = project.directory
    run_git(project, "commit", "-qm", "Initial")
    run_git(project, "worktree", "add", "-q", "../linked")
    project.run_cli("hook", "install", "--settings", "root-settings.json")
    root_exclusions = (root / GIT_EXCLUDE_PATH).read_text()

    project.directory = (root / location).resolve()
    project.run_cli("init", "coding-agent")
    assert project.run_cli("hook", "install")[0] == 0
    project.write_file("untracked.txt", "text")
    run_git(project, "stash", "-u")
    assert not (project.directory / "untracked.txt").exists()
    assert (project.directory / SETTINGS_PATH).exists() and (
        project.directory / "mandate.json"
    ).exists()

    project.run_cli("hook", "uninstall")
    assert (root / GIT_EXCLUDE_PATH).read_text() == root_exclusions


def test_symlinked_settings_file_is_excluded(project):
    project.write_file("local.json", "{}")
    (project.directory / ".claude").mkdir()
    (project.directory / SETTINGS_PATH).symlink_to("../local.json")
    project.run_cli("hook", "install")
    assert run_git(project, "ls-files", "--others", "--exclude-standard") == ""


def test_uninstall_removes_an_exclusion_block_saved_with_crlf(project):
    project.run_cli("hook", "install")
    block = "# hanria hook for claude\r\n/mandate.json\r\n# end of hanria hook for claude\r\n"
    project.write_file(GIT_EXCLUDE_PATH, f"*.tmp\r\n{block}")
    project.run_cli("hook", "uninstall")
    assert (project.directory / GIT_EXCLUDE_PATH).read_bytes() == b"*.tmp\r\n"


@pytest.mark.parametrize("name", [GIT_EXCLUDE_PATH, SETTINGS_PATH])
def test_failed_write_preserves_the_file_and_names_it(project, bundle, name):
    content = json.dumps({"note": "x" * 8000})
    project.write_file(name, content)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    process = start_install(project, bundle, preexec_fn=limit_file_size)
    output = process.communicate()[0]
    assert (project.directory / name).read_text() == content
    assert process.returncode == 3 and name in output


@pytest.mark.parametrize("name", [GIT_EXCLUDE_PATH, SETTINGS_PATH])
def test_install_waits_for_a_concurrent_update(project, bundle, name):
    project.write_file(name, "{}")
    with lock_for_update(project.directory / name):
        process = start_install(project, bundle)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)
        project.write_file(name, {"concurrent": True})
    process.communicate()
    content = (project.directory / name).read_text()
    assert "concurrent" in content and "mandate.json" in content


@pytest.mark.parametrize(
    "content",
    [
        'model = "a"',
        "\ufeff[ features ] # mine\r\napps = false\r\n",
        "[features]",
        "features.apps = false\n[tui]\ntheme = 'a'\n",
        "[features.network]\nenabled = true\n",
        'note = """\n[features]\n"""\n# unified_exec_tty = true\n',
    ],
)
def test_codex_install_disables_tty_sessions_and_uninstall_restores_them(project, content):
    project.write_file(CODEX_CONFIG_PATH, content)
    config_path = project.directory / CODEX_CONFIG_PATH
    for _ in range(2):
        assert project.run_cli("hook", "install", "--host", "codex")[0] == 0
    expected = tomllib.loads(content.removeprefix("\ufeff"))
    expected.setdefault("features", {})["unified_exec_tty"] = False
    assert tomllib.loads(config_path.read_text("utf-8-sig")) == expected
    project.run_cli("hook", "uninstall", "--host", "codex")
    assert config_path.read_bytes().rstrip() == content.encode().rstrip()


@pytest.mark.parametrize(
    ("content", "expected_exit_code"),
    [("[features]\nunified_exec_tty = true\n", 0), ("features = {apps = false}\n", 3)],
)
def test_codex_install_preserves_an_explicit_or_inline_setting(
    project, content, expected_exit_code
):
    project.write_file(CODEX_CONFIG_PATH, content)
    exit_code, stdout, stderr = project.run_cli("hook", "install", "--host", "codex")
    assert exit_code == expected_exit_code and "unified_exec_tty" in stdout + stderr
    assert (project.directory / CODEX_CONFIG_PATH).read_text() == content
