"""The claim coverage plugin, on small suites with injected errors."""

import os
import subprocess
import sys

import pytest

from tests.claim_coverage_plugin import get_tested_claims
from tests.fixtures.paths import REPOSITORY_ROOT

CONFTEST_TEMPLATE = """
from tests import claim_coverage_plugin as proofs
proofs.get_tested_claims = lambda: {(name, "new") for name in %r.split()}
"""
TEST_MODULE_PRELUDE = """
import subprocess, pytest
from tests.fixtures.paths import HANRIA_EXECUTABLE
proves = pytest.mark.proves
def use(): subprocess.run([HANRIA_EXECUTABLE, "--help"], check=True)

@proves("valid", "new")
def test_valid(): use()
"""
TESTS_THAT_COVER_NO_CLAIM = """
@proves("changed", "old")
def test_changed(): use()
@proves("skipped", "new")
def test_skipped(): use(); pytest.skip()
@proves("excused", "new")
@pytest.mark.xfail
def test_excused(): use()
@proves("left_out", "new")
@pytest.mark.full
def test_left_out(): use()
"""
INVALID_MARKED_TESTS = """
@pytest.fixture
def used(): use()
@proves("valid", "new")
def test_empty(used): pass
@proves("valid", "new")
def test_another_program(): subprocess.run(["true"])
@proves("valid")
def test_no_value(): use()
"""


def run_pytest(directory, claims, tests, *options):
    (directory / "pytest.ini").write_text("[pytest]\nmarkers = full\naddopts = -m 'not full'")
    (directory / "conftest.py").write_text(CONFTEST_TEMPLATE % claims)
    (directory / "test_planted.py").write_text(TEST_MODULE_PRELUDE + tests)
    env = os.environ | {"PYTHONPATH": str(REPOSITORY_ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "xdist.plugin",
        "-p",
        "tests.claim_coverage_plugin",
        *options,
    ]
    return subprocess.run(command, cwd=directory, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_only_passing_test_of_current_value_covers_claim(tmp_path, workers):
    uncovered_claims = ["changed", "excused", "left_out", "skipped", "unmarked"]
    process = run_pytest(
        tmp_path, " ".join(["valid", *uncovered_claims]), TESTS_THAT_COVER_NO_CLAIM, "-n", workers
    )
    assert process.returncode == 1
    assert [line for line in process.stdout.splitlines() if " test proves " in line] == [
        *(f"No passing test proves {name} = new." for name in uncovered_claims),
        "A test proves changed = old, which is not a tested claim.",
    ]


def test_marked_test_that_does_not_use_product_fails(tmp_path):
    process = run_pytest(tmp_path, "valid", INVALID_MARKED_TESTS)
    assert "3 failed, 1 passed" in process.stdout
    assert "This proves nothing" in process.stdout and "the claim and its value" in process.stdout


@pytest.mark.parametrize(
    ("claims", "options"),
    [("valid", []), ("valid other", ["-k", "valid"]), ("valid other", ["test_planted.py"])],
)
def test_covered_suite_and_test_selection_pass(tmp_path, claims, options):
    assert run_pytest(tmp_path, claims, "", *options).returncode == 0


def test_tested_claims_are_read_from_facts():
    claims = dict(get_tested_claims())
    assert claims["rules.expired"] == "deny" and "skill.price" not in claims
