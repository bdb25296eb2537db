"""Run `hanria serve` on loopback with a temporary home directory and key."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.claim_coverage_plugin import SERVICE_PORTS
from tests.fixtures.paths import HANRIA_EXECUTABLE


@dataclass
class RunningService:
    """A service subprocess and its base URL."""

    url: str
    directory: Path  # The home, working and temporary directory; contains stdout and stderr.
    process: subprocess.Popen

    def stop(self) -> int:
        """Send SIGTERM, and return the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def read_metrics(self) -> list[dict]:
        """Parse the metrics lines on the service's stdout."""
        return [json.loads(line) for line in (self.directory / "stdout").read_text().splitlines()]


def build_isolated_environment(directory: Path) -> dict[str, str]:
    """Return an environment without HANRIA_ variables, with HOME and TMPDIR at `directory`."""
    environment = {
        name: text for name, text in os.environ.items() if not name.startswith("HANRIA_")
    }
    return {**environment, "HOME": str(directory), "TMPDIR": str(directory)}


@contextmanager
def start_service(directory: Path, *options: str) -> Iterator[RunningService]:
    """Start `hanria serve --port 0` with `options`, and stop the process on exit."""
    directory.mkdir(parents=True, exist_ok=True)
    with open(directory / "stdout", "w") as stdout, open(directory / "stderr", "w") as stderr:
        process = subprocess.Popen(
            [HANRIA_EXECUTABLE, "serve", "--port", "0", *map(str, options)],
            cwd=directory,
            env=build_isolated_environment(directory),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            process_group=0,  # Lets a test find workers that outlive the parent process.
        )
    server = RunningService("", directory, process)
    try:
        deadline = time.monotonic() + 60
        while not (
            ready_match := re.search(r"Serving at (\S+)\n", (directory / "stderr").read_text())
        ):
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"The service did not start:\n{(directory / 'stderr').read_text()}")
            time.sleep(0.02)
        server.url = ready_match[1]
        SERVICE_PORTS.add(int(server.url.rpartition(":")[2]))
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="session")
def service(tmp_path_factory) -> Iterator[str]:
    """The base URL of a service with default options, without a final slash."""
    with start_service(tmp_path_factory.mktemp("service")) as server:
        yield server.url
