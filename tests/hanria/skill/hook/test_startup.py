"""The modules that a hook process imports, which account for most of its run time."""

import json
import subprocess
import sys

SLOW_MODULES = {"argparse", "dataclasses", "inspect", "pathlib", "subprocess", "typing"}


def test_permitted_command_imports_no_slow_module(project, bundle, tmp_path):
    command = "cd src && pytest -q | tail -20; git diff --stat"
    argv = [sys.executable, "-I", "-S", "-X", "importtime", bundle / "scripts/hanria.py", "hook"]
    with project.activate():
        process = subprocess.run(
            [*argv, "--mandate", project.mandate, "--log", tmp_path / "log.jsonl"],
            input=json.dumps({"tool_name": "Bash", "tool_input": {"command": command}}),
            capture_output=True,
            text=True,
            check=True,
        )
    modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "hanria_skill.guard.store" in modules and not process.stdout
    assert not modules & SLOW_MODULES
