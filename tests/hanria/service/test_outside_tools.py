"""Third-party clients and conformance suites, each in an isolated environment."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.fixtures.external_tools import (
    create_virtual_environment,
    find_tool,
    install_npm_packages,
)
from tests.hanria.service.clients import (
    ACTION,
    KEYS_PATH,
    MANDATE,
    encode_documents,
    http_client,
    is_valid_receipt,
)

pytestmark = pytest.mark.full
TOOLS_DIRECTORY = Path(__file__).with_name("tools")
CONFORMANCE_SCENARIOS = (
    "server-initialize ping tools-list resources-list prompts-list dns-rebinding-protection"
)


def run_command(directory, *command) -> str:
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("scenario", CONFORMANCE_SCENARIOS.split())
def test_mcp_conformance(service, tmp_path, scenario):
    program = (
        install_npm_packages(TOOLS_DIRECTORY / "package.json")
        / "node_modules"
        / ".bin"
        / "conformance"
    )
    options = ["--url", service + "/v1/mcp", "--scenario", scenario]
    output = run_command(tmp_path, find_tool("node"), program, "server", *options)
    assert "SUCCESS" in output and "0 failed" in output


def test_mcp_2025_06_18_client_gets_valid_receipt(service, tmp_path):
    python = create_virtual_environment(TOOLS_DIRECTORY / "mcp-2025.txt") / "bin" / "python"
    output = run_command(
        tmp_path, python, TOOLS_DIRECTORY / "older_client.py", service + "/mcp", encode_documents()
    )
    revision, outcome, template = json.loads(output)
    assert (revision, outcome["outcome"], template["default"]) == (
        "2025-06-18",
        "permit",
        "escalate",
    )
    assert is_valid_receipt(
        outcome["receipt"], MANDATE, ACTION, http_client.get(service + KEYS_PATH).json()
    )


def test_schemathesis_reports_no_failure(service, tmp_path):
    program = (
        create_virtual_environment(TOOLS_DIRECTORY / "schemathesis.txt") / "bin" / "schemathesis"
    )
    options = ["--url", service, "--checks", "all", "--seed", "1", "--max-examples", "50"]
    output = run_command(tmp_path, program, "run", service + "/openapi.json", *options)
    assert "Tested: 3" in output
