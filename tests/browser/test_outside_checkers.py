"""Third-party validators and installers, run against the served site."""

import json
import os
import subprocess

import pytest

from tests.fixtures.external_tools import find_tool
from tests.fixtures.site import read_directory

pytestmark = pytest.mark.full


def test_nu_validator_reports_only_injected_error(node_modules, site):
    site.write_file("dist/planted.html", "<!doctype html><html lang=en><title>a</title><p><li>")
    jar = node_modules / "vnu-jar/build/dist/vnu.jar"
    command = [find_tool("java"), "-jar", jar, "--skip-non-html", "--errors-only", site.dist]
    errors = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert errors
    assert [error for error in errors if "planted.html" not in error] == []


def test_every_afdocs_check_passes(node_modules, preview_url):
    options = ["--sampling", "deterministic", "--format", "json", "--request-delay", "0"]
    command = [find_tool("node"), node_modules / ".bin/afdocs", "check", preview_url, *options]
    process = subprocess.run(command, capture_output=True, text=True)
    results = json.loads(process.stdout)["results"]
    assert len(results) > 20
    assert [
        (check["id"], check["message"])
        for check in results
        if check["status"] not in ("pass", "skip")
    ] == []


def test_npx_skills_add_installs_the_bundle(node_modules, preview_url, bundle, tmp_path):
    command = [
        find_tool("node"),
        node_modules / ".bin/skills",
        "add",
        preview_url.rstrip("/"),
        "-y",
        "-a",
        "claude-code",
    ]
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "DISABLE_TELEMETRY": "1"}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    bundle_files = {
        path: data for path, data in read_directory(bundle).items() if "__pycache__" not in path
    }
    assert read_directory(tmp_path / ".claude/skills/hanria") == bundle_files
