"""Guard state that must survive log rotation, a clock set back and invalid arguments."""

import gc
import shutil

import pytest

from hanria.skill import Call, DocumentError, Guard
from hanria.skill.guard import signatures
from tests.fixtures.paths import CASES_DIRECTORY
from tests.fixtures.skill import build_action, build_payment
from tests.hanria.skill.guard.guard_fixture import START_TIME, build_budgeted_mandate, get_test_time

MANDATE_EXPIRY = "2030-01-01T01:00:00Z"


def move_log_to_archive(guard_fixture, *suffixes):
    (archive_directory := guard_fixture.directory / "archive").mkdir(exist_ok=True)
    for suffix in ("", ".head", *suffixes):
        shutil.move(f"{guard_fixture.log}{suffix}", archive_directory / f"log{suffix}")


@pytest.mark.parametrize("approve", ["deny", "false", "", 1, 0, None, [False]])
def test_answer_rejects_non_boolean_approve(guard_fixture, approve):
    request_id = guard_fixture.check_payment("90").approval
    with pytest.raises(DocumentError, match="`approve` must be True or False"):
        guard_fixture.create_guard().answer(request_id, approve, "owner", now=START_TIME)
    assert [request["id"] for request in guard_fixture.create_guard().pending(START_TIME)] == [
        request_id
    ]


@pytest.mark.parametrize("parameter", ["request_id", "by", "note"])
def test_answer_rejects_non_string_argument(guard_fixture, parameter):
    arguments = {
        "request_id": guard_fixture.check_payment("90").approval,
        "by": "owner",
        parameter: ["text"],
    }
    with pytest.raises(DocumentError, match=f"`{parameter}` must be a string"):
        guard_fixture.create_guard().answer(approve=True, now=START_TIME, **arguments)


def test_guard_rejects_string_as_owners(guard_fixture):
    with pytest.raises(DocumentError, match="`owners` must be a sequence"):
        Guard(guard_fixture.mandate, signers=guard_fixture.signers, owners="owner")


@pytest.mark.parametrize("is_running", [False, True])
@pytest.mark.parametrize("suffixes", [(), (".state", ".lock")])
def test_revocation_survives_log_rotation(guard_fixture, is_running, suffixes):
    running_guard = guard_fixture.create_guard()
    assert running_guard.check(build_action())
    guard_fixture.create_guard().revoke()
    move_log_to_archive(guard_fixture, *suffixes)
    guard = running_guard if is_running else guard_fixture.create_guard()
    with pytest.raises(DocumentError, match="revoked"):
        guard.load_mandate()
    assert "revoked" in guard.check(build_action()).reason
    guard_fixture.write_mandate(build_budgeted_mandate(purpose="Another."))
    assert guard.check(build_action())


def test_replacement_survives_log_rotation(guard_fixture):
    key, guard_fixture.options = (
        guard_fixture.generate_key("owner"),
        {"signers": guard_fixture.signers},
    )
    outcomes = []
    for purpose in ("First.", "Second.", "First."):
        if len(outcomes) == 2:
            move_log_to_archive(guard_fixture)
        guard_fixture.write_mandate(build_budgeted_mandate(purpose=purpose))
        signatures.sign_mandate_file(str(guard_fixture.mandate), key)
        outcomes.append(guard_fixture.check_payment("1").outcome)
    assert outcomes == ["permit", "permit", "error"]


def test_running_guard_restores_moved_revocations_file(guard_fixture):
    (guard := guard_fixture.create_guard()).revoke()
    move_log_to_archive(guard_fixture, ".state", ".revocations")
    assert "revoked" in guard.check(build_action()).reason
    assert "revoked" in guard_fixture.create_guard().check(build_action()).reason


def test_revocations_file_is_rebuilt_with_the_mode_of_the_log(guard_fixture):
    guard_fixture.create_guard().revoke()
    (path := guard_fixture.directory / "log.jsonl.revocations").unlink()
    guard_fixture.log.chmod(0o660)
    assert "revoked" in guard_fixture.check_payment("1").reason
    assert path.stat().st_mode & 0o777 == 0o660
    assert str(path) in guard_fixture.create_guard().list_protected_paths()


def test_invalid_revocations_file_fails_closed(guard_fixture):
    guard_fixture.create_guard().revoke()
    move_log_to_archive(guard_fixture)
    path = guard_fixture.directory / "log.jsonl.revocations"
    path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    assert "has been revoked" in guard_fixture.check_payment("1").reason
    path.write_bytes(path.read_bytes()[:30])
    assert "log.jsonl.revocations: line 1: expected" in guard_fixture.check_payment("1").reason


@pytest.mark.parametrize("rebuilds_state", [False, True])
def test_clock_set_back_does_not_revive_expired_mandate(guard_fixture, rebuilds_state):
    guard_fixture.write_mandate(build_budgeted_mandate(not_valid_after=MANDATE_EXPIRY))
    pending_ruling = guard_fixture.check_payment("90")
    assert (
        guard_fixture.check_payment("1", hours=2).reason
        == f"The mandate expired at {MANDATE_EXPIRY}."
    )
    if rebuilds_state:
        shutil.rmtree(guard_fixture.state_directory)
    else:
        with pytest.raises(DocumentError, match="expired"):
            guard_fixture.approve(pending_ruling)
    for _ in range(2):
        result = guard_fixture.check_payment("1")
        assert result.outcome == "deny" and "2030-01-01T02:00:00Z" in result.reason


def test_expiry_uses_timestamp_logged_under_another_mandate(guard_fixture):
    guard_fixture.write_mandate(build_budgeted_mandate(not_valid_after=MANDATE_EXPIRY))
    assert guard_fixture.check_payment("1")
    guard_fixture.write_mandate(build_budgeted_mandate(mandate_id="another"))
    assert guard_fixture.check_payment("1", hours=2)
    guard_fixture.write_mandate(build_budgeted_mandate(not_valid_after=MANDATE_EXPIRY))
    assert guard_fixture.check_payment("1").outcome == "deny"


def test_renewal_recovers_from_clock_that_was_far_ahead(guard_fixture):
    guard_fixture.write_mandate(build_budgeted_mandate(not_valid_after=MANDATE_EXPIRY))
    assert not guard_fixture.check_payment("1", days=999) and not guard_fixture.check_payment("1")
    guard_fixture.write_mandate(build_budgeted_mandate(not_valid_after="2030-01-02T00:00:00Z"))
    assert guard_fixture.check_payment("1") and guard_fixture.check_payment("1")


def test_clock_set_back_keeps_pending_request(guard_fixture):
    request_id = guard_fixture.check_payment("90").approval
    guard_fixture.create_guard().list_requests(get_test_time(days=-3))
    assert guard_fixture.create_guard().check(build_action(), get_test_time(days=-3))
    assert guard_fixture.create_guard().request(request_id, START_TIME)["call"] == build_payment(
        "90"
    )


def test_future_dated_request_does_not_delay_purge_of_other_calls(guard_fixture):
    request_id = guard_fixture.check_payment("90", days=30).approval
    guard_fixture.create_guard().decide(Call([build_payment("91")], whole="PRIVATE"), START_TIME)
    assert "PRIVATE" in guard_fixture.read_all_files()
    assert [
        request["id"] for request in guard_fixture.create_guard().pending(get_test_time(days=2))
    ] == [request_id]
    assert "PRIVATE" not in guard_fixture.read_all_files()


def test_state_in_previous_format_is_migrated(guard_fixture):
    shutil.copytree(CASES_DIRECTORY / "log-state-2", guard_fixture.directory, dirs_exist_ok=True)
    (request,) = guard_fixture.create_guard().pending(START_TIME)
    assert guard_fixture.get_usage() == "80.00"
    assert {path.name for path in guard_fixture.state_directory.iterdir()} == {
        "state.sqlite3",
        "state.sqlite3-journal",
    }
    assert guard_fixture.check_payment("90").approval == request["id"]  # The HMAC key was migrated.
    assert guard_fixture.create_guard().request(request["id"], START_TIME)["call"] == build_payment(
        "90"
    )
    guard_fixture.create_guard().answer(request["id"], True, "owner", now=START_TIME)
    assert guard_fixture.check_payment("90")
    move_log_to_archive(guard_fixture)
    guard_fixture.write_mandate(build_budgeted_mandate(purpose="Revoked."))
    assert "revoked" in guard_fixture.check_payment("1").reason


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE charges SET total = '1'",
        "UPDATE charges SET timestamp = 0",
        "UPDATE charges SET total = NULL",
        "DELETE FROM charges WHERE row_index = 1",
        """UPDATE checkpoint SET data = replace(data, ']":2', ']":1')""",
        "DELETE FROM checkpoint",
    ],
)
def test_modified_row_causes_rebuild_that_keeps_pending_requests(guard_fixture, sql):
    guard_fixture.check_payment("80"), guard_fixture.check_payment("80")
    request_id = guard_fixture.check_payment("90").approval
    guard_fixture.query_state(sql)
    assert guard_fixture.get_usage() == "160.00"
    assert [request["id"] for request in guard_fixture.create_guard().pending(START_TIME)] == [
        request_id
    ]


def test_database_with_later_schema_version_is_rejected_unchanged(guard_fixture):
    guard_fixture.check_payment("90")
    guard_fixture.query_state("PRAGMA user_version = 99")
    assert "schema version 99 requires a later version" in guard_fixture.check_payment("1").reason
    assert len(guard_fixture.query_state("SELECT id FROM pending_requests")) == 1


def test_corruption_found_after_append_is_repaired_without_second_entry(guard_fixture):
    guard_fixture.check_payment("80")
    guard_fixture.query_state("DROP TABLE mandate_paths")
    assert "state.sqlite3 was corrupt" in guard_fixture.check_payment("90").reason
    assert len(guard_fixture.log.read_text().splitlines()) == 2
    assert guard_fixture.check_payment("90").approval and guard_fixture.get_usage() == "80.00"


def test_guard_collected_in_reference_cycle_emits_no_resource_warning(guard_fixture, recwarn):
    guard = guard_fixture.create_guard()
    guard.cycle = guard
    assert guard.check(build_action())
    del guard
    gc.collect()
    assert not recwarn.list


def test_new_guard_sees_requests_and_answers_of_running_guard(guard_fixture):
    running_guard = guard_fixture.create_guard()
    request_ids = [
        running_guard.check(build_payment(amount), START_TIME).approval for amount in ("90", "91")
    ]
    running_guard.answer(request_ids[0], True, "ann", now=START_TIME)
    assert [
        request["id"] for request in guard_fixture.create_guard().pending(START_TIME)
    ] == request_ids[1:]
    assert guard_fixture.check_payment("90")
    assert not running_guard.check(build_payment("90"), START_TIME)


def test_request_is_reopened_when_log_is_restored_from_earlier_backup(guard_fixture):
    running_guard = guard_fixture.create_guard()
    assert running_guard.check(build_payment("1"), START_TIME)
    paths = guard_fixture.log, guard_fixture.log.with_suffix(".jsonl.head")
    backup = {path: path.read_bytes() for path in paths}
    assert running_guard.check(build_payment("90"), START_TIME).approval
    for path, data in backup.items():
        path.write_bytes(data)
    request_ids = [guard_fixture.check_payment("90").approval]
    assert [
        request["id"] for request in guard_fixture.create_guard().pending(START_TIME)
    ] == request_ids
