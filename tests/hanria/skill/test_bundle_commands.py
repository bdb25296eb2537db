"""The operator commands of the bundle and of the installed package."""

import io
import json
import subprocess
import sys
import zipfile
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

import pytest

from hanria.skill import evaluate_documents
from hanria.skill.log import verification as log
from hanria.skill.policy import templates
from hanria.website.bundle import build_archives, collect_program_files
from tests.fixtures.skill import (
    SAMPLE_MANDATE,
    SECRET,
    build_action,
    build_clause,
    build_mandate,
    build_payment,
)

CHECK_ARGUMENTS = "check", "--mandate", "m.json", "--action", "a.json"


@pytest.mark.parametrize("name", templates.TEMPLATE_NAMES)
def test_init_writes_valid_mandate_with_30_day_expiry(skill, name):
    assert skill.run_command("init", name).exit_code == 0
    document = json.loads((skill.directory / "mandate.json").read_text())
    lifetime = datetime.fromisoformat(document["not_valid_after"]) - datetime.now(UTC)
    assert timedelta(days=29) < lifetime <= timedelta(days=30) and document["default"] == "escalate"
    report = skill.run_command("validate", "mandate.json", "--json").json
    assert (report["valid"], report["warnings"]) == (True, [])


def test_init_never_overwrites(skill):
    result = skill.run_command("init", "deploy-gate", skill.write_document("mine.json", b"mine"))
    assert result.exit_code == 3 and "mine.json already exists" in result.stderr
    assert (skill.directory / "mine.json").read_bytes() == b"mine"


def test_validate_lists_every_problem_with_its_line(skill):
    document = build_mandate(
        build_clause("permit", id="all"),
        build_clause("allow", target_prefix="/b"),
        build_clause("deny", id="all", target_prefix="/a/"),
        purpose=f"Use ghp_{SECRET}",
    )
    problems = skill.run_command(
        "validate", skill.write_document("m.json", document), "--json"
    ).json["problems"]
    lines = (skill.directory / "m.json").read_text().splitlines()
    assert {problem["place"]: lines[problem["line"] - 1].strip()[:16] for problem in problems} == {
        "purpose": '"purpose": "Use ',
        "clauses[1].effect": '"effect": "allow',
        "clauses[1].match.target_prefix[0]": '"/b"',
        "clauses[2].id": '"id": "all",',
        "clauses[2]": "{",
    }
    text_result = skill.run_command("validate", "m.json")
    assert text_result.exit_code == 1 and SECRET not in text_result.stdout
    assert "m.json: line 4: The mandate is malformed" in skill.run_command(*CHECK_ARGUMENTS).stderr
    assert "m.json:4: purpose looks like a credential" in text_result.stdout
    assert (
        'Example operation: {"kind": "file", "verb": "example", "target": "/a/example"}'
        in text_result.stdout
    )


def test_check_logs_decision_and_explains_clauses(skill):
    script_output = skill.run_check_action(SAMPLE_MANDATE, build_action("/orchard/leases/a")).json
    assert skill.run_command(*CHECK_ARGUMENTS, "--json").json == script_output
    result = skill.run_command(*CHECK_ARGUMENTS, "--log", "log.jsonl", "--explain", "--json")
    assert (result.exit_code, result.json["log"]["index"], skill.verify_log().json["entries"]) == (
        2,
        0,
        1,
    )
    match_results = [row["result"] for row in result.json["explanation"]]
    assert match_results == ["misses", "decides", "matches", "misses"]
    assert (
        "needs a target under '/orchard/wages/'"
        in skill.run_command(*CHECK_ARGUMENTS, "--explain").stdout
    )
    skill.write_document("a.json", {})
    assert "before any clause" in skill.run_command(*CHECK_ARGUMENTS, "--explain").stdout


def test_log_write_failure_turns_permit_into_error(skill):
    skill.run_check_action(SAMPLE_MANDATE, build_action())
    result = skill.run_command(
        *CHECK_ARGUMENTS, "--log", skill.write_document("log.jsonl", b"junk\n"), "--json"
    )
    assert (result.exit_code, result.json["outcome"]) == (3, "error")


@pytest.mark.parametrize(
    "arguments", ["", "check", "check --mandate x --action y", "init x", "log"]
)
def test_usage_error_exits_with_error_code(skill, arguments):
    result = skill.run_command(*arguments.split())
    assert result.exit_code == 3 and result.stderr.startswith("error: ")


def test_brief_describes_every_clause(skill):
    document = SAMPLE_MANDATE | {"requires_human": ["transaction"]}
    assert skill.run_command("brief", skill.write_document("m.json", document)).stdout.splitlines()[
        5:
    ] == [
        "1. Not allowed: any file action, under /orchard/wages/.",
        "2. Ask the operator first: any file action, under /orchard/leases/.",
        "3. Allowed: any file action, under /orchard/.",
        "4. Ask the operator first: any transaction action, for at most 80 GBP each",
        "   time.",
        "",
        "Anything else: not allowed.",
    ]
    skill.write_document("m.json", document | {"not_valid_after": "2020-01-01T00:00:00Z"})
    assert skill.run_command("brief", "m.json").stdout.endswith("Nothing is allowed.\n")


def test_terminal_output_escapes_control_characters(skill):
    control_text = "\x1b[2J\r\u202e\ud800\npermit: yes"
    skill.run_check_action(
        build_mandate(
            build_clause("deny", id=control_text) | {"note": control_text}, purpose=control_text
        ),
        build_action(),
    )
    for arguments in (
        [*CHECK_ARGUMENTS, "--explain", "--log", "l"],
        ["brief", "m.json"],
        ["log", "report", "l"],
    ):
        lines = skill.run_command(*arguments).stdout.split("\n")
        assert any("\\x1b[2J" in line for line in lines)
        assert all(line.isprintable() and not line.startswith("permit") for line in lines)


def test_log_report_sums_daily_amounts_exactly(skill):
    small_amount = "0." + "0" * 40 + "1"
    for day, request in [
        (1, build_payment("0.10", counterparty="a")),
        (1, build_payment("0.20", counterparty="a")),
        (1, build_payment(small_amount)),
        (1, build_payment("81")),
        (2, {"no": "shape"}),
    ]:
        outcome, now = (
            evaluate_documents(SAMPLE_MANDATE, request).to_dict(),
            datetime(2030, 1, day, tzinfo=UTC),
        )
        log.append_decision(str(skill.directory / "log.jsonl"), request, outcome, now)
    first_day, second_day = skill.run_command("log", "report", "log.jsonl", "--json").json["days"]
    assert (first_day["outcomes"], second_day["outcomes"]) == (
        {"deny": 1, "permit": 3},
        {"deny": 1},
    )
    assert first_day["clauses"][0] == {"clause": "petty", "outcome": "permit", "count": 3}
    (payment_totals,) = first_day["permitted"]
    assert payment_totals["total"] == "0.3" + small_amount[3:]
    assert payment_totals["counterparties"][1] == {"counterparty": "a", "total": "0.30", "count": 2}
    assert (
        "2030-01-01 (UTC): 1 deny, 3 permit"
        in skill.run_command("log", "report", "log.jsonl").stdout
    )
    skill.write_document("log.jsonl", b"")
    assert {
        skill.run_command("log", verb, "log.jsonl").exit_code for verb in ("report", "verify")
    } == {1}


def test_installed_command_includes_service_subcommands(tmp_path):
    def run_installed_command(*arguments):
        command = [Path(sys.executable).with_name("hanria"), *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    run_installed_command("init", "file-sandbox")
    assert run_installed_command("validate", "mandate.json").stdout.startswith("valid: ")
    assert {"serve", "receipt", "hook"} <= set(run_installed_command("--help").stdout.split())


def test_archives_are_reproducible_and_match_their_digests():
    files = {"SKILL.md": b"text", **collect_program_files()}
    archives = build_archives(files, name="hanria", description="About.")
    assert archives == build_archives(
        dict(reversed(files.items())), name="hanria", description="About."
    )
    (index_entry,) = json.loads(archives[".well-known/agent-skills/index.json"])["skills"]
    download_archive, unprefixed_archive = (
        archives["skill/hanria-skill.zip"],
        archives[f".well-known/agent-skills/{index_entry['url']}"],
    )
    assert index_entry["digest"] == f"sha256:{sha256(unprefixed_archive).hexdigest()}"
    checksum = archives["skill/hanria-skill.zip.sha256"].decode()
    assert checksum == f"{sha256(download_archive).hexdigest()}  hanria-skill.zip\n"
    for data, path_prefix in ((download_archive, "hanria/"), (unprefixed_archive, "")):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            extracted_files = {name: archive.read(name) for name in archive.namelist()}
        assert extracted_files == {path_prefix + name: content for name, content in files.items()}
