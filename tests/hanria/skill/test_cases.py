"""Run the conformance cases in tests/cases/ through the bundle."""

import json
import shutil
import subprocess

import jsonschema_rs
import pytest

from hanria.resources import SOURCES_DIRECTORY
from hanria.skill.constants import EXIT_CODES, MIN_PYTHON_VERSION
from tests.fixtures.external_tools import TOOL_CACHE_DIRECTORY, find_tool
from tests.fixtures.paths import CASES_DIRECTORY
from tests.fixtures.skill import SAMPLE_MANDATE, SkillFixture

LINES = (CASES_DIRECTORY / "mandate-cases.jsonl").read_text(encoding="utf-8").split("\n")
MANDATE_CASES = [json.loads(line) for line in LINES if line]
OUTCOME_VALIDATOR = jsonschema_rs.validator_for(
    json.loads((SOURCES_DIRECTORY / "schemas/action-outcome.schema.json").read_bytes())
)


def encode_document(case, name):
    if name in case:
        return json.dumps(case[name]).encode()
    data = case[f"{name}_text"].encode(case.get(f"{name}_encoding", "utf-8"))
    return data.ljust(case.get(f"{name}_pad_to", 0))


def assert_case_passes(skill, case):
    result = skill.run_check_action(
        encode_document(case, "mandate"), encode_document(case, "action")
    )
    decision, expected = result.json, dict(case["expect"])
    outcomes = expected.pop("outcome")
    assert decision["outcome"] in ([outcomes] if isinstance(outcomes, str) else outcomes), case[
        "name"
    ]
    assert result.exit_code == EXIT_CODES[decision["outcome"]]
    assert "unexpected exception" not in decision["reason"]
    OUTCOME_VALIDATOR.validate(decision)
    if "must_not_echo" in expected:
        assert expected.pop("must_not_echo") not in result.stdout
    assert {field: decision.get(field) for field in expected} == expected


@pytest.mark.parametrize("case", MANDATE_CASES, ids=lambda case: case["name"])
def test_conformance_case(skill, case):
    assert_case_passes(skill, case)


@pytest.mark.full
@pytest.mark.parametrize("version", [MIN_PYTHON_VERSION, "3.15"])
def test_bundle_runs_on_minimum_and_latest_python(bundle, tmp_path, version):
    prefix = TOOL_CACHE_DIRECTORY / f"python-{version}"
    python = prefix / "bin" / f"python{version}"
    if not python.exists():
        create = [find_tool("micromamba"), "create", "-qy", "-p", prefix, "-c", "conda-forge"]
        subprocess.run([*create, f"python={version}"], check=True)
    skill = SkillFixture(bundle, tmp_path, python)
    for case in MANDATE_CASES:
        assert_case_passes(skill, case)

    shutil.copytree(CASES_DIRECTORY / "log-sample", tmp_path, dirs_exist_ok=True)
    call = json.dumps({"tool_name": "Read", "tool_input": {"file_path": "/orchard/wages/a"}})
    hook = "hook", "--mandate", skill.write_document("m.json", SAMPLE_MANDATE), "--log", "log.jsonl"
    assert "'wages' denies" in skill.run_command(*hook, input=call).stderr
    assert skill.verify_log().json["entries"] == 6
    for command in ("init deploy-gate", "validate mandate.json", "brief mandate.json", "--help"):
        assert skill.run_command(*command.split()).exit_code == 0
    assert skill.run_command("log", "report", "log.jsonl").exit_code == 0
    assert (
        skill.run_script(
            "detect_runtime.py", env={"HANRIA_SOCKET": str(tmp_path / "none")}
        ).exit_code
        == 1
    )
