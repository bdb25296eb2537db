"""Execute a built page's instructions: download, install and run an example."""

import os
import re
import subprocess
from pathlib import Path
from urllib.request import urlopen

from tests.fixtures.external_tools import (
    TOOL_CACHE_DIRECTORY,
    create_virtual_environment,
    find_tool,
    install_npm_packages,
)
from tests.fixtures.paths import REPOSITORY_ROOT

_CHECK_URL_EXPORT_PATTERN = re.compile(r"export HANRIA_CHECK_URL=https://\S+")


def prepare_example(page_url: str, directory: Path) -> list[str]:
    """Run the page's download and install commands in `directory`, and return its run commands."""
    with urlopen(page_url) as response:
        page = response.read().decode()
    *download_blocks, install_block, run_block = re.findall(
        r"^```sh\b.*\n((?s:.*?))^```", page, re.MULTILINE
    )
    download_commands = "".join(download_blocks)
    assert all(
        url.startswith("http://127.0.0.1:") for url in re.findall(r"\w+://\S+", download_commands)
    )
    find_tool("curl")
    _run_successfully(download_commands, directory)
    _install_dependencies(install_block, directory)
    # Omit the `export` line, because each test sets HANRIA_CHECK_URL itself.
    export_line, *commands = run_block.splitlines()
    assert _CHECK_URL_EXPORT_PATTERN.fullmatch(export_line)
    return commands


def _install_dependencies(commands: str, directory: Path) -> None:
    """Link cached pip or npm packages into `directory`, or run any other install `commands`."""
    if match := re.search(r"\.venv/bin/pip install .*-r (\S+)", commands):
        (directory / ".venv").symlink_to(
            create_virtual_environment(_find_source_file(directory / match[1]))
        )
    elif commands == "npm install\n":
        packages = install_npm_packages(_find_source_file(directory / "package.json"))
        (directory / "node_modules").symlink_to(packages / "node_modules")
    else:
        find_tool(commands.split()[0])
        _run_successfully(commands, directory)


def _find_source_file(downloaded_file: Path) -> Path:
    (source,) = REPOSITORY_ROOT.glob(f"content/examples/*/{downloaded_file.name}")
    assert source.read_bytes() == downloaded_file.read_bytes()
    return source


def _run_successfully(commands: str, directory: Path) -> None:
    cargo_environment = {
        "CARGO_BUILD_BUILD_DIR": str(TOOL_CACHE_DIRECTORY / "cargo"),
        "CARGO_PROFILE_DEV_DEBUG": "false",
    }
    process = run_shell(commands, directory, os.environ | cargo_environment)
    assert process.returncode == 0, process.stderr


def run_shell(commands: str, directory: Path, environment: dict, stdin_text: str = ""):
    return subprocess.run(
        [find_tool("bash"), "-ec", commands],
        cwd=directory,
        env=environment,
        input=stdin_text,
        capture_output=True,
        text=True,
        timeout=600,
    )
