from pathlib import Path

import pytest

from tests.fixtures.external_tools import find_tool, install_npm_packages

NO_NETWORK_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]


@pytest.fixture(scope="session")
def node_modules():
    return install_npm_packages(Path(__file__).with_name("package.json")) / "node_modules"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=find_tool("chromium"), args=NO_NETWORK_ARGUMENTS
        )
