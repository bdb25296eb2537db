"""The printed install commands, run with the pip that Python ships. Other tests use uv."""

import os
import re
import shutil

import pytest

from tests.examples.example_runner import run_shell
from tests.fixtures.paths import REPOSITORY_ROOT

pytestmark = pytest.mark.full

INSTALL_COMMAND_PATTERN = re.compile(r"(?m)^python3 -m venv .*\n\.venv/bin/pip install .*-r (\S+)$")
REQUIREMENTS_FILE_BY_COMMANDS = {
    match[0]: match[1]
    for page in sorted(REPOSITORY_ROOT.glob("content/**/*.md"))
    for match in INSTALL_COMMAND_PATTERN.finditer(page.read_text(encoding="utf-8"))
}


def test_every_requirements_file_is_in_an_install_command():
    files = REPOSITORY_ROOT.glob("content/examples/*/requirements*.txt")
    assert set(REQUIREMENTS_FILE_BY_COMMANDS.values()) == {file.name for file in files}


@pytest.mark.parametrize(
    "commands", REQUIREMENTS_FILE_BY_COMMANDS, ids=REQUIREMENTS_FILE_BY_COMMANDS.get
)
def test_documented_install_command_succeeds(commands, tmp_path):
    (source,) = REPOSITORY_ROOT.glob(
        f"content/examples/*/{REQUIREMENTS_FILE_BY_COMMANDS[commands]}"
    )
    shutil.copy(source, tmp_path)
    # The frameworks are too large to install. A dry run still checks that they resolve.
    dry_run_environment = {"PIP_DRY_RUN": str(source.parent.name == "frameworks")}
    process = run_shell(commands, tmp_path, os.environ | dry_run_environment)
    assert process.returncode == 0, process.stderr
