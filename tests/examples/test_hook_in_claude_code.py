"""The bundle's hook in the real Claude Code, with the settings that `hook config` prints."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hanria.skill.hook.setup import settings
from tests.examples.scripted_model import ScriptedModel, build_isolated_environment
from tests.fixtures.external_tools import create_virtual_environment
from tests.fixtures.loopback_server import serve_http
from tests.fixtures.paths import REPOSITORY_ROOT

pytestmark = pytest.mark.full


class Project:
    """A project that permits writes, except in `secrets` (deny) and `public` (escalate)."""

    def __init__(self, directory, bundle):
        self.directory, self.work = directory, directory / "work"
        self.mandate, self.log = directory / "mandate.json", directory / "log.jsonl"
        self.skill = shutil.copytree(bundle, directory / "the skill")
        for name in ("secrets", "public"):
            (self.work / name).mkdir(parents=True)
        clauses = [
            ("no-secrets", "deny", "file", f"{self.work}/secrets/"),
            ("ask-to-publish", "escalate", "file", f"{self.work}/public/"),
            ("work", "permit", "file", f"{self.work}/"),
        ]
        mandate = {"schema_version": "0.2-draft", "mandate_id": "notes", "purpose": "Keep notes."}
        mandate["default"] = "deny"
        mandate["clauses"] = [
            {"id": name, "effect": effect, "match": {"kind": [kind], "target_prefix": [prefix]}}
            for name, effect, kind, prefix in clauses
        ] + [{"id": "commands", "effect": "permit", "match": {"kind": ["process"]}}]
        self.mandate.write_text(json.dumps(mandate))
        self.configure_hook()

    def configure_hook(self, *options):
        arguments = ["hook", "config", "--mandate", self.mandate, "--log", self.log, *options]
        output = subprocess.check_output(
            [sys.executable, "scripts/hanria.py", *arguments], cwd=self.skill
        )
        self.settings = json.loads(output)

    def call_tool(self, tool, arguments, *, person="yes", pre_approved=True):
        """Have the model call `tool`. With the default options, only the hook can block it."""
        venv = create_virtual_environment(
            REPOSITORY_ROOT / "content/examples/frameworks/requirements-claude.txt"
        )
        host_command = [venv / "bin/python", Path(__file__).with_name("claude_code.py")]
        model = ScriptedModel((tool, arguments))
        with serve_http(model) as url:
            process = subprocess.run(
                [
                    *host_command,
                    json.dumps(self.settings),
                    person,
                    *([tool] if pre_approved else []),
                ],
                cwd=self.work,
                env=build_isolated_environment(url, self.directory / "home"),
                capture_output=True,
                text=True,
                timeout=120,
            )
        assert process.returncode == 0, process.stderr
        self.questions, (self.tool_result,) = json.loads(process.stdout), model.tool_results

    def try_write_file(self, name, **options):
        """Have the model write the file `name`, and return whether it then exists."""
        self.call_tool("Write", {"file_path": str(self.work / name), "content": "text"}, **options)
        return (self.work / name).exists()

    def read_logged_outcomes(self):
        entries = map(json.loads, self.log.read_text().splitlines())
        return [entry["body"]["outcome"]["outcome"] for entry in entries]


@pytest.fixture
def project(tmp_path, bundle):
    return Project(tmp_path.resolve(), bundle)


def test_permit_runs_tool_and_is_logged(project):
    assert project.try_write_file("notes.txt")
    assert (project.questions, project.read_logged_outcomes()) == ([], ["permit"])


def test_permit_keeps_host_prompt(project):
    assert not project.try_write_file("notes.txt", pre_approved=False, person="no")
    assert (len(project.questions), project.read_logged_outcomes()) == (1, ["permit"])


def test_allow_option_skips_host_prompt(project):
    project.configure_hook("--allow")
    assert project.try_write_file("notes.txt", pre_approved=False, person="no")
    assert project.questions == []


def test_crash_blocks_without_on_failure_setting(project):
    del project.settings["hooks"]["PreToolUse"][0]["hooks"][0]["onFailure"]
    (project.skill / "scripts/hanria.py").write_text("raise SystemExit(1)")
    assert not project.try_write_file("notes.txt")


def test_shell_free_command_form_works(project):
    (entry,) = project.settings["hooks"]["PreToolUse"][0]["hooks"]
    argv = shlex.split(entry["command"].partition(" || ")[0])
    project.settings = settings.build_host_settings("claude", argv, windows=True)
    assert project.try_write_file("notes.txt")
    assert not project.try_write_file("secrets/notes.txt")


def test_deny_returns_reason_to_model(project):
    assert not project.try_write_file("secrets/notes.txt")
    assert "no-secrets" in project.tool_result
    assert (project.questions, project.read_logged_outcomes()) == ([], ["deny"])


def test_same_call_runs_without_hook(project):
    project.settings = {}
    assert project.try_write_file("secrets/notes.txt")


def test_read_through_symlink_is_denied(project):
    (project.work / "secrets/plan.txt").write_text("Launch on Tuesday.")
    (project.work / "plan.txt").symlink_to("secrets/plan.txt")
    project.call_tool("Read", {"file_path": str(project.work / "plan.txt")})
    assert "no-secrets" in project.tool_result
    assert "Tuesday" not in project.tool_result


@pytest.mark.parametrize("person", ["yes", "no"])
def test_escalation_prompts_user(project, person):
    assert project.try_write_file("public/notes.txt", person=person) == (person == "yes")
    (question,) = project.questions
    assert "ask-to-publish" in question


@pytest.mark.parametrize(
    ("command", "runs"), [("ls | wc && touch made", True), ("touch made public/a", False)]
)
def test_compound_command_needs_permit_for_every_part(project, command, runs):
    project.call_tool("Bash", {"command": command}, person="no")
    assert (project.work / "made").exists() == runs
    assert len(project.questions) == (0 if runs else 1)


@pytest.mark.parametrize(
    "break_hook",
    [
        pytest.param(lambda project: project.mandate.write_text("{"), id="malformed mandate"),
        pytest.param(lambda project: project.mandate.unlink(), id="missing mandate"),
        pytest.param(lambda project: project.log.mkdir(), id="unwritable log"),
        pytest.param(lambda project: shutil.rmtree(project.skill), id="missing skill"),
        pytest.param(
            lambda project: (project.skill / "scripts/hanria.py").write_text("raise SystemExit(1)"),
            id="crash",
        ),
    ],
)
def test_hook_failure_blocks_tool(project, break_hook):
    break_hook(project)
    assert not project.try_write_file("notes.txt")
    assert project.questions == []


def test_hook_timeout_blocks_tool(project):
    (project.skill / "scripts/hanria.py").write_text("import time; time.sleep(20)")
    project.settings["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] = 1
    assert not project.try_write_file("notes.txt")


@pytest.mark.parametrize(
    ("person", "suffix", "expected"),
    [
        ("yes", "", ["escalate", "permit"]),
        ("yes", "; false", ["escalate", "permit"]),
        ("no", "", ["escalate"]),
    ],
)
def test_log_records_whether_the_person_allowed_the_call(project, person, suffix, expected):
    project.call_tool("Bash", {"command": f"touch public/a{suffix}"}, person=person)
    assert project.read_logged_outcomes() == expected
