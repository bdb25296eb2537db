"""Scores the hook on a labelled corpus of tool calls, under the `coding-agent` mandate.

Usage: python -m tests.hanria.skill.hook.command_corpus FILE.jsonl

Each line has `tool_name`, `tool_input`, and `expected`: pass, ask or block. `/PROJECT` is replaced
by the path of a small repository whose secret files exist and are ignored by git.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from hanria.skill.cli import scripts
from tests.fixtures.paths import REPOSITORY_ROOT

PROJECT_FILES = """
    README.md Makefile package.json .env.example src/app.py src/util.py tests/test_app.py docs/a.md
    web/package.json web/src/env.ts web/.env.example scripts/deploy.sh node_modules/left/index.js
    .env web/.env.local certs/private.pem
""".split()


class HookResponse(NamedTuple):
    """The hook's decision, and its stdout and stderr concatenated."""

    decision: str  # pass, ask or block
    text: str


def run_hanria(*argv, stdin=""):
    """Run the bundle's CLI in this process. Return its exit code, stdout and stderr."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()))),
        mock.patch.object(sys, "argv", ["/opt/skill/scripts/hanria.py"]),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        exit_code = scripts.run_script(
            "hanria.py", list(map(str, argv)), templates=REPOSITORY_ROOT / "data/templates"
        )
    return exit_code, stdout.getvalue(), stderr.getvalue()


class Project:
    """A git repository under a temporary home directory, with the `coding-agent` mandate."""

    def __init__(self, directory):
        self.home = directory.resolve() / "home"
        self.directory = self.home / "project"
        self.mandate = self.directory / "mandate.json"
        self.environment = {"HOME": str(self.home), "PATH": os.environ["PATH"]}
        for name in PROJECT_FILES:
            self.write_file(name, "text\n")
        self.write_file(".gitignore", ".env\n.env.local\n*.pem\nnode_modules/\n")
        with self.activate():
            subprocess.run("git init -q . && git add -A", shell=True, check=True)
        assert self.run_cli("init", "coding-agent")[0] == 0

    def write_file(self, name, text):
        """Write `text` to the project's file `name`. A non-string is serialized as JSON."""
        (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (self.directory / name).write_text(text if isinstance(text, str) else json.dumps(text))

    @contextmanager
    def activate(self):
        """Switch to the project's working directory and environment."""
        with chdir(self.directory), mock.patch.dict(os.environ, self.environment, clear=True):
            yield

    def run_cli(self, *argv, stdin=""):
        """Run the CLI in the project."""
        with self.activate():
            return run_hanria(*argv, stdin=stdin)

    def call_tool(self, tool, arguments, *options, **event):
        """Send one tool call to the hook, with CLI `options` and extra `event` fields."""
        event = {"tool_name": tool, "tool_input": arguments, "cwd": "/PROJECT", **event}
        stdin = json.dumps(event).replace("/PROJECT", str(self.directory))
        exit_code, stdout, stderr = self.run_cli(
            "hook", "--mandate", self.mandate, *options, stdin=stdin
        )
        assert exit_code in (0, 2)
        return HookResponse(
            "block" if exit_code else "ask" if '"ask"' in stdout else "pass", stdout + stderr
        )

    def check_shell(self, command, *options):
        """Send `command` to the hook as a Bash tool call."""
        return self.call_tool("Bash", {"command": command}, *options)


def find_mismatches(project, cases):
    """Return (case, response) for each case whose decision differs from its label."""
    responses = [(case, project.call_tool(case["tool_name"], case["tool_input"])) for case in cases]
    return [
        (case, response) for case, response in responses if response.decision != case["expected"]
    ]


def read_cases(path):
    """Return the cases in the JSON Lines file `path`."""
    return [json.loads(line) for line in Path(path).read_text().splitlines() if line.strip()]


def main(path):
    """Print the mismatches and the confusion matrix for the corpus at `path`."""
    cases = read_cases(path)
    with tempfile.TemporaryDirectory() as directory:
        mismatches = find_mismatches(Project(Path(directory)), cases)
    for case, response in mismatches:
        print(f"expected {case['expected']}, got {response.decision}: {case['tool_input']}")
        print(f"  {response.text}")
    for expected in ("pass", "ask", "block"):
        decisions = [
            response.decision for case, response in mismatches if case["expected"] == expected
        ]
        decisions += [expected] * (
            sum(case["expected"] == expected for case in cases) - len(decisions)
        )
        counts = ", ".join(
            f"{decisions.count(decision)} {decision}" for decision in ("pass", "ask", "block")
        )
        print(f"of {len(decisions)} that should {expected}: {counts}")


if __name__ == "__main__":
    main(sys.argv[1])
