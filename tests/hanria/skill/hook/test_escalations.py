"""Script names, discarded edits, hints and size limits under the `coding-agent` mandate."""

import json

import pytest

from tests.fixtures.paths import CASES_DIRECTORY
from tests.hanria.skill.hook import command_corpus


@pytest.mark.parametrize(
    "case",
    command_corpus.read_cases(CASES_DIRECTORY / "hook-cases.jsonl"),
    ids=lambda case: case["tool_input"]["command"],
)
def test_decision_matches_case_label(shared_project, case):
    assert (
        shared_project.call_tool(case["tool_name"], case["tool_input"]).decision == case["expected"]
    )


@pytest.mark.parametrize(
    "command",
    [
        "make testflight",
        "make test-flight",
        "npm run build-and-upload",
        "yarn build:ship",
        "make formatdisk",
        "just test deploy",
        "task lint release",
        "git checkout $(git diff --name-only)",
        "git checkout `git ls-files -m`",
        "git diff --name-only | xargs -I{} git checkout {}",
        'git ls-files -m | while read -r f; do git checkout "$f"; done',
        "find src -name '*.py' -exec git checkout {} +",
    ],
)
def test_unlisted_script_or_dynamic_checkout_escalates(shared_project, command):
    assert shared_project.check_shell(command).decision == "ask"


def test_script_with_a_permitted_first_word_passes(shared_project):
    command = (
        "make tests build-docs lint_py; pnpm check:types; just test tests/a.py; task test -- a"
    )
    assert shared_project.check_shell(command).decision == "pass"


@pytest.mark.parametrize(
    "command",
    ["bash -c ls", "echo ls | sh", "git -c a.b=c status", "git config -e", "mise run", "ls /"],
)
def test_escalation_message_never_suggests_a_broad_permit(shared_project, command):
    response = shared_project.check_shell(command)
    assert response.decision == "ask" and "can't stop this question" in response.text


def test_hint_names_the_url_directory(shared_project):
    response = shared_project.call_tool("WebFetch", {"url": "https://docs.example/a/b.html?c=d/e"})
    assert "target_prefix https://docs.example/a/." in response.text


def test_target_name_selects_the_next_word_of_an_unknown_program(project):
    mandate = json.loads(project.mandate.read_text())
    match = {"kind": ["process"], "target_prefix": ["runner/run/"], "target_name": ["test*"]}
    mandate["clauses"].append({"id": "runner", "effect": "permit", "match": match})
    project.write_file("mandate.json", mandate)
    assert project.check_shell("runner run test:unit").decision == "pass"
    for command in ("runner run release", "runner run release test", "runner exec test"):
        assert project.check_shell(command).decision == "ask"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cat " + " ".join(map(str, range(30_000))), "25,000 arguments"),
        ("cat " + "{1..999} " * 30, "25,000 arguments"),
        ("a=aa;" + "a=$a$a;" * 24, "16,000,000 characters"),
        ("".join(f"a{index}=1;" for index in range(501)), "500 variables"),
    ],
    ids=["arguments", "braces", "length", "variables"],
)
def test_oversized_command_is_rejected(shared_project, command, message):
    response = shared_project.check_shell(command)
    assert response.decision == "block" and message in response.text
