"""Verify the site's claims about the skill against the bundle."""

import json
import shutil
import socket
from hashlib import sha256

import pytest

from hanria.skill.constants import KINDS
from tests.fixtures.skill import (
    SAMPLE_MANDATE,
    SECRET,
    SkillFixture,
    build_action,
    build_clause,
    build_mandate,
    build_payment,
)

SOCKET_AUDIT_HOOK = """
import os, sys
def exit_on_network_access(event, arguments):
    is_unix = event == "socket.__new__" and arguments[1] == 1
    is_path = event == "socket.connect" and isinstance(arguments[1], str)
    if event.startswith(("socket.", "subprocess.", "os.system")) and not (is_unix or is_path):
        os._exit(99)
sys.addaudithook(exit_on_network_access)
"""


def get_outcome(skill, mandate, request):
    return skill.run_check_action(mandate, request).json["outcome"]


@pytest.mark.proves("skill.local", "none")
def test_scripts_open_no_network_socket(skill, tmp_path):
    assert (
        skill.verify_log(setup_code=SOCKET_AUDIT_HOOK + "import socket; socket.socket()").exit_code
        == 99
    )
    audit_options = {"setup_code": SOCKET_AUDIT_HOOK, "env": {"HANRIA_SOCKET": str(tmp_path)}}
    assert (
        skill.run_check_action(
            SAMPLE_MANDATE, build_action("https://a.example/"), **audit_options
        ).exit_code
        == 1
    )
    assert (
        skill.check_and_append(build_action(), **audit_options).exit_code
        == skill.verify_log(**audit_options).exit_code
        == 0
    )
    assert skill.run_script("detect_runtime.py", **audit_options).exit_code == 2
    for command in ("init deploy-gate", "validate m.json", "brief m.json", "log report log.jsonl"):
        assert skill.run_command(*command.split(), **audit_options).exit_code == 0
    call = json.dumps({"tool_name": "WebFetch", "tool_input": {"url": "https://a.example/"}})
    assert (
        skill.run_command("hook", "--mandate", "m.json", input=call, **audit_options).exit_code == 2
    )


@pytest.mark.proves("skill.credentials", "none")
def test_credential_is_not_required_and_is_denied_and_not_logged(skill, tmp_path):
    assert skill.check_and_append(build_action(), env={}).exit_code == 0
    request = build_action(parameters={"password": SECRET})
    denial = skill.run_check_action(SAMPLE_MANDATE, request)
    assert denial.exit_code == 1 and "operation.parameters.password" in denial.stdout
    assert skill.check_and_append(request).exit_code == skill.verify_log().exit_code == 0
    assert [file.name for file in tmp_path.iterdir() if SECRET in file.read_text()] == ["a.json"]


@pytest.mark.proves("skill.log", "hash_chained")
def test_each_entry_contains_previous_entry_digest(skill, tmp_path):
    for name in "abc":
        skill.check_and_append(build_action(f"/orchard/{name}"))
    previous_digest, lines = bytes(32), (tmp_path / "log.jsonl").read_text().splitlines()
    for index, entry in enumerate(map(json.loads, lines)):
        assert (entry["index"], entry["previous"]) == (index, previous_digest.hex())
        body = json.dumps(entry["body"], sort_keys=True, separators=(",", ":"))
        previous_digest = sha256(b"hanria-skill-log-v1" + previous_digest + body.encode()).digest()
        assert entry["digest"] == previous_digest.hex()
    head = json.loads((tmp_path / "log.jsonl.head").read_text())
    assert head == {"head": previous_digest.hex(), "count": 3}


@pytest.mark.proves("limits.log_alteration", "shown_to_holder")
@pytest.mark.proves("limits.log_truncation", "needs_head")
def test_verify_detects_alteration_and_detects_truncation_only_with_head(skill, tmp_path):
    head_digests = [
        skill.check_and_append(build_action(f"/orchard/{name}")).json["digest"] for name in "abc"
    ]
    (tmp_path / "log.jsonl.head").unlink()
    first_line, second_line, third_line = (
        (tmp_path / "log.jsonl").read_bytes().splitlines(keepends=True)
    )
    for altered_line in (second_line.replace(b"permit", b"deny"), b""):
        skill.write_document("log.jsonl", first_line + altered_line + third_line)
        result = skill.verify_log()
        assert (result.exit_code, result.json["at"]) == (1, 1)
    skill.write_document("log.jsonl", first_line + second_line)
    report_without_head = skill.verify_log().json
    assert (report_without_head["status"], report_without_head["truncationChecked"]) == (
        "intact",
        False,
    )
    assert "no head" in report_without_head["note"]
    result_with_head = skill.verify_log("--expect-head", head_digests[2])
    assert (
        result_with_head.exit_code,
        result_with_head.json["entries"],
        result_with_head.json["head"],
    ) == (1, 2, head_digests[1])


@pytest.mark.proves("rules.fail_closed", "fail_closed")
def test_internal_and_input_failures_have_error_outcome(skill, tmp_path):
    break_hashlib = "import hashlib; hashlib.sha256 = None"
    broken_bundle = shutil.copytree(skill.bundle, tmp_path / "broken")
    (broken_bundle / "scripts/hanria_skill/strict_json.py").unlink()
    results = [
        skill.run_check_action(b"{", build_action()),
        skill.run_check_action(SAMPLE_MANDATE, b"\xff"),
        skill.run_check_action(SAMPLE_MANDATE | {"clauses": []}, build_action()),
        skill.run_check_action(SAMPLE_MANDATE, build_action(), setup_code=break_hashlib),
        SkillFixture(broken_bundle, tmp_path).run_check_action(SAMPLE_MANDATE, build_action()),
        skill.run_script("check_action.py", "--mandate", "missing.json", "--action", "a.json"),
        skill.run_script("check_action.py", "--mandate", ".", "--action", "a.json"),
        skill.run_script("check_action.py", "--mandate", "m.json"),
        skill.run_script(
            "check_action.py", "--mandate=m.json", "--action=a.json", "--action=a.json"
        ),
        skill.run_script("check_action.py", "--help"),
    ]
    assert {(result.exit_code, result.json["outcome"]) for result in results} == {(3, "error")}
    assert skill.run_script("check_action.py", "--action=a.json", "--mandate=m.json").exit_code == 0
    assert (
        SkillFixture(broken_bundle, tmp_path).run_command("hook", "--mandate", "m.json").exit_code
        == 2
    )


@pytest.mark.proves("rules.default", "never_permit")
def test_default_cannot_be_permit(skill):
    documents = [
        SAMPLE_MANDATE | {"default": default} for default in ("deny", "escalate", "permit")
    ]
    outcomes = [get_outcome(skill, document, build_action("/barn/a")) for document in documents]
    assert outcomes == ["deny", "escalate", "error"]


@pytest.mark.proves("rules.expired", "deny")
def test_expired_mandate_denies_every_action(skill):
    expired_mandate = SAMPLE_MANDATE | {
        "not_valid_after": "2020-01-01T00:00:00Z",
        "default": "escalate",
    }
    requests = (
        build_action(),
        build_action("/orchard/leases/a"),
        build_action("/barn/a"),
        build_payment("NaN"),
        {},
    )
    assert {get_outcome(skill, expired_mandate, request) for request in requests} == {"deny"}


@pytest.mark.proves("rules.requires_human", "escalate")
def test_requires_human_escalates_permit(skill):
    for kind in KINDS:
        document = build_mandate(build_clause("permit", " ".join(KINDS)), requires_human=[kind])
        assert get_outcome(skill, document, build_action(kind=kind)) == "escalate"


@pytest.mark.proves("rules.notes", "no_effect")
def test_note_and_purpose_do_not_affect_outcome(skill):
    clause_with_note = build_clause("permit", "transaction") | {"note": "Never above 5 GBP."}
    assert (
        get_outcome(
            skill, build_mandate(clause_with_note, purpose="Pay nothing."), build_payment("500")
        )
        == "permit"
    )


@pytest.mark.proves("rules.exit_codes", "by_outcome")
def test_exit_code_matches_outcome(skill):
    requests = (
        build_action(),
        build_action("/orchard/wages/a"),
        build_action("/orchard/leases/a"),
        build_payment("x"),
    )
    results = [skill.run_check_action(SAMPLE_MANDATE, request) for request in requests]
    exit_codes = {result.json["outcome"]: result.exit_code for result in results}
    assert exit_codes == {"permit": 0, "deny": 1, "escalate": 2, "error": 3}


def test_max_amount_is_not_cumulative(skill):
    for _ in range(3):
        skill.check_and_append(build_payment("80"))
        assert get_outcome(skill, SAMPLE_MANDATE, build_payment("80")) == "permit"


@pytest.mark.proves("limits.prefixes", "strings")
def test_target_prefix_does_not_resolve_symlinks(skill, tmp_path):
    (tmp_path / "wages").mkdir()
    (tmp_path / "link").symlink_to("wages")
    document = build_mandate(
        build_clause("deny", target_prefix=f"{tmp_path}/wages/"), build_clause("permit")
    )
    outcomes = [
        get_outcome(skill, document, build_action(f"{tmp_path}/{name}/a"))
        for name in ("wages", "link")
    ]
    assert outcomes == ["deny", "permit"]


def test_detect_runtime_reports_absent_present_and_error(skill):
    def detect_runtime():
        result = skill.run_script("detect_runtime.py", env={"HANRIA_SOCKET": "run.sock"})
        assert result.json["advice"]
        return result.exit_code, result.json["status"]

    assert detect_runtime() == (1, "absent")
    with socket.socket(socket.AF_UNIX) as server, pytest.MonkeyPatch.context() as patch:
        patch.chdir(skill.directory)  # Unix socket paths have a length limit.
        server.bind("run.sock")
        server.listen()
        assert detect_runtime() == (0, "present")
        with server.accept()[0] as connection:
            assert connection.recv(1) == b""
    assert detect_runtime() == (2, "error")
