"""Every command works after installation in a clean environment outside the checkout."""

import json
import shutil
import subprocess
import sys

import httpx2
import pytest

from tests.fixtures.external_tools import find_tool
from tests.fixtures.paths import REPOSITORY_ROOT
from tests.fixtures.site import read_directory
from tests.hanria.console.client import start_console

pytestmark = pytest.mark.full
UV_COMMAND = [sys.executable, "-m", "uv"]


def build_wheel(checkout):
    subprocess.run(
        [*UV_COMMAND, "build", "--wheel", "--out-dir", checkout.parent, checkout], check=True
    )
    return next(checkout.parent.glob("*.whl"))


def create_git_url(checkout):
    identity_options = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], [*identity_options, "commit", "-qm", "All"]):
        subprocess.run([find_tool("git"), *arguments], cwd=checkout, check=True)
    return f"git+{checkout.as_uri()}"


def run_installed_hook(project, line):
    """Run the installed hook on the command `line` as its host does, and return the exit code."""
    settings = json.loads((project / ".claude/settings.local.json").read_text())
    command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    call = json.dumps({"tool_name": "Bash", "tool_input": {"command": line}})
    return subprocess.run(command, shell=True, cwd=project, input=call, text=True).returncode


@pytest.mark.parametrize("create_source", [build_wheel, create_git_url])
def test_commands_work_after_installation(create_source, built_site, tmp_path):
    ignore_filter = shutil.ignore_patterns(
        ".git", ".venv", ".cache", ".*_cache", "dist", "__pycache__"
    )
    checkout = shutil.copytree(REPOSITORY_ROOT, tmp_path / "checkout", ignore=ignore_filter)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)

    def run_program(program, *arguments, directory=tmp_path):
        command = [tmp_path / "venv/bin" / program, *arguments]
        return subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, text=True, check=True)

    run_program(
        "pip", "install", "-q", "-c", REPOSITORY_ROOT / "constraints.txt", create_source(checkout)
    )
    shutil.rmtree(checkout)
    run_program("hanria-site", "new", "site")
    run_program("hanria-site", "build", "--root", "site")
    assert read_directory(tmp_path / "site/dist") == read_directory(built_site.dist)
    triage_directory = tmp_path / "site/dist/examples/triage"
    file_options = [
        "--mandate",
        triage_directory / "mandate.json",
        "--action",
        triage_directory / "read-ticket.json",
    ]
    assert (
        json.loads(run_program("hanria", "check", "--json", *file_options).stdout)["outcome"]
        == "permit"
    )
    run_program("hanria-site", "new", "blank", "--blank")
    run_program("hanria-site", "build", "--root", "blank", "--strict")
    assert "Ready" in run_program("hanria-site", "what-if", "--root", "blank").stdout
    (tmp_path / "old/docs").mkdir(parents=True)
    (tmp_path / "old/mkdocs.yml").write_text("site_name: Kettle\nsite_url: https://kettle.example")
    (tmp_path / "old/docs/index.md").write_text("# Kettle\n\n!!! tip\n    Install `kettle==1.4.2`.")
    run_program("hanria-site", "import", "old/mkdocs.yml", "imported")
    run_program("hanria-site", "build", "--root", "imported")
    assert "kettle==1.4.2" in (tmp_path / "imported/dist/index.html").read_text()
    for version in ("1.4.2", "1.5.0"):
        (tmp_path / "old/package.json").write_text(
            json.dumps({"name": "kettle", "version": version})
        )
        arguments = ["init"] if version == "1.4.2" else ["check", "--fix"]
        run_program("hanria-site", *arguments, directory=tmp_path / "old")
    assert "kettle==1.5.0" in (tmp_path / "old/docs/index.md").read_text()
    assert "intact: " in run_program("hanria", "gate", "demo").stdout
    run_program("hanria", "init", "coding-agent", directory=tmp_path / "blank")
    run_program("hanria", "hook", "install", "--log", "../hook.jsonl", directory=tmp_path / "blank")
    assert [
        run_installed_hook(tmp_path / "blank", line) for line in ("ls | wc -l", "cat .env")
    ] == [0, 2]
    run_program("hanria", "init", "file-sandbox")
    file_options = ["--mandate", tmp_path / "mandate.json", "--log", tmp_path / "log.jsonl"]
    with (
        start_console(tmp_path / "venv/bin/hanria", *file_options) as login_url,
        httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as client,
    ):
        home_url = client.get(login_url).url
        assert "File sandbox" in client.get(home_url.join("grant")).text
        assert (
            client.get(home_url.join("site.css")).content
            == (built_site.dist / "assets/site.css").read_bytes()
        )
