"""The pre-commit hook and the composite action, installed from a copy of this repository."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.factsite.tracking.repository_fixture import RepositoryFixture
from tests.fixtures.paths import REPOSITORY_ROOT

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    ignored = shutil.ignore_patterns(".git", ".venv", ".cache", ".*_cache", "dist", "__pycache__")
    path = shutil.copytree(
        REPOSITORY_ROOT, tmp_path_factory.mktemp("hook") / "hanria", ignore=ignored
    )
    return RepositoryFixture.create_repository(path, {}).root


def test_pre_commit_hook_fails_until_the_value_is_fixed(checkout, tmp_path):
    repository = RepositoryFixture.create_stale_repository(tmp_path / "kettle")
    revision = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=checkout, text=True)
    entry = {"repo": str(checkout), "rev": revision.strip(), "hooks": [{"id": "stale-facts"}]}
    repository.commit_files({".pre-commit-config.yaml": json.dumps({"repos": [entry]})})

    def run_pre_commit():
        command = [sys.executable, "-m", "pre_commit", "run"]
        environment = os.environ | {"PRE_COMMIT_HOME": str(tmp_path / "home")}
        return subprocess.run(
            command, cwd=repository.root, env=environment, stdout=subprocess.PIPE, text=True
        )

    process = run_pre_commit()
    assert process.returncode == 1
    assert "README.md:3:26: error [stale-value]" in process.stdout
    repository.run_check("--fix")
    repository.run_git("add", "-A")
    assert run_pre_commit().returncode == 0


def test_action_scripts_annotate_and_write_sarif(checkout, tmp_path):
    repository = RepositoryFixture.create_stale_repository(tmp_path / "kettle")
    action = yaml.safe_load((checkout / "action.yml").read_text())
    expressions = {f"inputs.{key}": entry["default"] for key, entry in action["inputs"].items()}
    expressions["inputs.sarif-file"] = "my results.sarif"
    expressions["steps.python.outputs.python-path"] = sys.executable
    processes = []
    for step in action["runs"]["steps"]:
        if "run" in step:
            environment = {
                key: expressions[text.strip("${} ")] for key, text in step["env"].items()
            }
            environment |= {"GITHUB_ACTION_PATH": str(checkout), "RUNNER_TEMP": str(tmp_path)}
            command = [step["shell"], "-eo", "pipefail", "-c", step["run"]]
            processes.append(
                subprocess.run(
                    command,
                    cwd=repository.root,
                    env=os.environ | environment,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
    assert [process.returncode for process in processes] == [0, 1]
    assert processes[1].stdout.startswith("::error file=README.md,line=3,")
    assert len(json.loads(repository.read_file("my results.sarif"))["runs"][0]["results"]) == 1
