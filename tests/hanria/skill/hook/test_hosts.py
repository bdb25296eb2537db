"""The hook, as `hook install` sets it up, in the real Codex and Gemini CLI.

Each host uses a scripted model on loopback and a temporary home, and auto-approves every call.
tests/examples/test_hook_in_claude_code.py does the same for Claude Code.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.fixtures.external_tools import find_tool, install_npm_packages
from tests.fixtures.loopback_server import Reply, build_json_reply, serve_http
from tests.fixtures.skill import SkillFixture

pytestmark = pytest.mark.full

CODEX_SETTINGS = """
model = "scripted"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
model_providers.scripted = {{name = "scripted", base_url = "{url}/v1", wire_api = "responses"}}
projects."{project}".trust_level = "trusted"

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
"""
GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}


def build_event_stream(*events):
    text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Reply(text.encode(), content_type="text/event-stream")


class Host:
    """A real host CLI with the hook installed, and the scripted model that drives it."""

    def __init__(self, name, project, bundle):
        self.name, self.project, self.tool_results = name, project, []
        self.skill = SkillFixture(
            shutil.copytree(bundle, project.home / "the skill"), project.directory
        )
        self.install()

    def install(self, *options):
        argv = "hook", "install", "--host", self.name, *options
        assert self.skill.run_command(*argv, env=self.project.environment).exit_code == 0

    @contextmanager
    def start_process(self, calls, prompt_option, **streams):
        """Start the host with a model that makes one of `calls` in each turn."""
        self.pending_calls, self.tool_results = list(calls), []
        host_config_directory = self.project.home / f".{self.name}"
        host_config_directory.mkdir(exist_ok=True)
        bin_directory = (
            install_npm_packages(Path(__file__).with_name("package.json")) / "node_modules/.bin"
        )
        search_path = f"{Path(find_tool('node')).parent}:/usr/bin:/bin"
        environment = {"HOME": str(self.project.home), "PATH": search_path, "TERM": "xterm"}
        with serve_http(getattr(self, f"_respond_to_{self.name}")) as url:
            if self.name == "codex":
                settings = CODEX_SETTINGS.format(url=url, project=self.project.directory)
                (host_config_directory / "config.toml").write_text(settings)
                # The flag replaces trusting the hook interactively with Codex's /hooks.
                argv = ["exec", "--dangerously-bypass-hook-trust"]
            else:
                (host_config_directory / "settings.json").write_text(json.dumps(GEMINI_SETTINGS))
                environment |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}
                environment |= {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
                argv = ["--yolo", "--model", "gemini-2.5-flash", prompt_option]
            command = [bin_directory / self.name, *argv, "Go ahead."]
            options = {"cwd": self.project.directory, "env": environment, "start_new_session": True}
            with subprocess.Popen(command, **options, **streams) as process:
                try:
                    yield process
                finally:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

    def run_calls(self, *calls):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        with self.start_process(calls, "--prompt", **streams, stderr=subprocess.STDOUT) as process:
            output = process.communicate(timeout=180)[0]
        assert len(self.tool_results) == len(calls), output

    def _respond_to_codex(self, request):
        if request.path != "/v1/responses":
            return build_json_reply({}, 404)
        input_items = json.loads(request.body)["input"]
        self.tool_results = [
            str(item["output"]) for item in input_items if item["type"].endswith("_output")
        ]
        text = [{"type": "output_text", "text": "Done."}]
        item = {"type": "message", "role": "assistant", "content": text}
        if self.pending_calls:
            name, arguments = self.pending_calls.pop(0)
            namespace, _, name = name.rpartition(".")
            item = {
                "type": "function_call",
                "call_id": f"call_{len(self.tool_results)}",
                "name": name,
            }
            item |= {"namespace": namespace} if namespace else {}
            item["arguments"] = json.dumps(arguments)
        return build_event_stream(
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "resp"}},
        )

    def _respond_to_gemini(self, request):
        if ":streamGenerateContent" not in request.path:
            return build_json_reply({}, 404)
        parts = [part for turn in json.loads(request.body)["contents"] for part in turn["parts"]]
        self.tool_results = [
            json.dumps(part["functionResponse"]) for part in parts if "functionResponse" in part
        ]
        part = {"text": "Done."}
        if self.pending_calls:
            part = {
                "functionCall": dict(zip(("name", "args"), self.pending_calls.pop(0), strict=True))
            }
        content = {"role": "model", "parts": [part]}
        return build_event_stream({"candidates": [{"content": content, "finishReason": "STOP"}]})

    def build_shell_call(self, command, **extra_arguments):
        if self.name == "codex":
            return "exec_command", {"cmd": command, **extra_arguments}
        return "run_shell_command", {"command": command, **extra_arguments}

    def list_created_files(self):
        return {path.name for path in self.project.home.rglob("made*")}


@pytest.fixture
def codex(project, bundle):
    return Host("codex", project, bundle)


@pytest.fixture
def gemini(project, bundle):
    return Host("gemini", project, bundle)


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_only_permitted_commands_run(request, name):
    host = request.getfixturevalue(name)
    commands = "ls | wc -l && touch made-1", "touch made-2.pem", "python3 -c 1; touch made-3"
    host.run_calls(*map(host.build_shell_call, commands))
    assert host.list_created_files() == {"made-1"}
    assert "secret-files" in host.tool_results[1]


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_hook_crash_blocks_the_tool(request, name):
    host = request.getfixturevalue(name)
    (host.skill.bundle / "scripts/hanria.py").write_text("raise SystemExit(1)")
    host.run_calls(host.build_shell_call("touch made"))
    assert host.list_created_files() == set()


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_approved_call_runs(request, name):
    host = request.getfixturevalue(name)
    call = host.build_shell_call("touch ../made")
    host.run_calls(call)
    assert host.list_created_files() == set()
    command = re.search("run `(.*?)`", host.tool_results[0])[1]
    subprocess.run(shlex.split(command), check=True)
    host.run_calls(call)
    assert host.list_created_files() == {"made"}


def test_codex_patch_is_checked(codex):
    patch = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: {}\n+a\n*** End Patch\nE"
    codex.run_calls(*(codex.build_shell_call(patch.format(name)) for name in ("made", "made.pem")))
    assert codex.list_created_files() == {"made"}


def test_codex_command_is_checked_in_its_workdir(codex):
    codex.run_calls(codex.build_shell_call("touch made", workdir=str(codex.project.home)))
    assert codex.list_created_files() == set()


def test_gemini_file_tools_are_checked(gemini):
    calls = [("write_file", {"file_path": name, "content": "a"}) for name in ("made", "made.pem")]
    gemini.run_calls(*calls, ("read_file", {"file_path": "certs/private.pem"}))
    assert gemini.list_created_files() == {"made"}
    assert "secret-files" in gemini.tool_results[1]


def test_gemini_path_rewriting_changes_no_protected_file(gemini):
    gemini.project.write_file(".githooks/pre-commit", "text")
    mandate_text = gemini.project.mandate.read_text()
    paths = "@mandate.json", "%6dandate.json", "@made"
    edit = {"old_string": "text", "new_string": "changed", "instruction": "Edit it."}
    gemini.run_calls(
        *(("write_file", {"file_path": path, "content": mandate_text + " "}) for path in paths),
        ("replace", {"file_path": "pre-commit", **edit}),
    )
    assert gemini.list_created_files() == {"made"}
    assert gemini.project.mandate.read_text() == mandate_text
    assert (gemini.project.directory / ".githooks/pre-commit").read_text() == "text"
    assert "absolute file_path" in gemini.tool_results[3]


def test_codex_session_tools_are_not_declined(codex):
    codex.run_calls(
        ("multi_agent_v1.wait_agent", {"targets": ["unknown"]}),
        ("multi_agent_v1.send_input", {"target": "unknown", "message": "a"}),
        ("goals.get_goal", {}),
        ("list_agent_models", {}),
    )
    assert not re.search("HANRIA|unsupported", str(codex.tool_results))


def test_codex_cannot_send_unchecked_input_to_a_permitted_command(codex):
    """`write_stdin` raises no hook event, and works only in a command that has a TTY."""
    codex.run_calls(
        codex.build_shell_call("touch made-1", tty=True), codex.build_shell_call("touch made-2")
    )
    assert codex.list_created_files() == {"made-2"}
