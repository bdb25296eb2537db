"""Approval requests: opening, answering, using and expiring them."""

import json

import pytest

from hanria.skill import Call, DocumentError, compute_action_digest
from hanria.skill.log import queries
from tests.fixtures.skill import SECRET, build_action, build_payment
from tests.hanria.skill.guard.guard_fixture import START_TIME, build_budgeted_mandate, get_test_time


def list_statuses(guard_fixture, **time_offset):
    return [
        request["status"]
        for request in guard_fixture.create_guard().list_requests(get_test_time(**time_offset))
    ]


def test_approval_permits_identical_call_once_and_is_charged(guard_fixture):
    first_ruling = guard_fixture.check_payment("150")
    assert (
        guard_fixture.check_payment("150").approval
        == first_ruling.approval
        != guard_fixture.check_payment("151").approval
    )
    assert guard_fixture.create_guard().request(first_ruling.approval, START_TIME)[
        "call"
    ] == build_payment("150")
    guard_fixture.approve(first_ruling)
    assert list_statuses(guard_fixture) == ["approved", "pending"]
    action_with_new_justification = build_payment("150") | {"justification": "In other words."}
    assert (
        guard_fixture.create_guard().check(action_with_new_justification, START_TIME)
        and guard_fixture.get_usage() == "150.00"
    )
    assert guard_fixture.check_payment("150").approval not in (None, first_ruling.approval)
    assert list_statuses(guard_fixture) == ["used", "pending", "pending"]
    with pytest.raises(DocumentError, match="no longer pending"):
        guard_fixture.approve(first_ruling)
    events = [row["event"] for row in queries.iterate_events(str(guard_fixture.log))]
    assert events == ["decision"] * 3 + ["answer"] + ["decision"] * 2


def test_revocation_expires_requests(guard_fixture):
    guard_fixture.approve(guard_fixture.check_payment("150"))
    pending_ruling = guard_fixture.check_payment("151")
    guard_fixture.create_guard().revoke(START_TIME)
    assert list_statuses(guard_fixture) == ["expired", "expired"]
    assert (
        guard_fixture.create_guard().request(pending_ruling.approval, START_TIME)["status"]
        == "expired"
    )


@pytest.mark.parametrize(
    "other_call",
    [
        Call([build_payment("150.0")], whole="a"),
        Call([build_payment("150", parameters={"to": "x"})], whole="a"),
        Call([build_payment("150") | {"requested_by": {"agent": "another"}}], whole="a"),
        Call([build_payment("150")] * 2, whole="a"),
        Call([build_payment("150")], whole="b"),
        Call([build_payment("150")]),
    ],
)
def test_approval_does_not_apply_to_different_call(guard_fixture, other_call):
    guard, call = guard_fixture.create_guard(), Call([build_payment("150")], whole="a")
    guard_fixture.approve(guard.decide(call, START_TIME))
    assert not guard.decide(other_call, START_TIME) and guard.decide(call, START_TIME)


@pytest.mark.parametrize(("minutes", "is_permitted"), [(14.9, True), (15, False), (-2, False)])
def test_approval_expires_after_15_minutes(guard_fixture, minutes, is_permitted):
    guard_fixture.approve(guard_fixture.check_payment("90"))
    assert list_statuses(guard_fixture, minutes=minutes) == [
        "approved" if is_permitted else "expired"
    ]
    assert bool(guard_fixture.check_payment("90", minutes=minutes)) == is_permitted


def test_clock_set_back_does_not_revive_approval(guard_fixture):
    guard_fixture.approve(guard_fixture.check_payment("90"))
    guard_fixture.check_payment("1", minutes=20)
    assert not guard_fixture.check_payment("90", minutes=1)


def test_approval_is_invalid_after_mandate_expires_or_changes(guard_fixture):
    guard_fixture.write_mandate(build_budgeted_mandate(not_valid_after="2030-01-01T00:05:00Z"))
    guard_fixture.approve(guard_fixture.check_payment("90"))
    pending_ruling = guard_fixture.check_payment("91")
    assert guard_fixture.check_payment("90", minutes=6).outcome == "deny"
    with pytest.raises(DocumentError, match="expired"):
        guard_fixture.approve(pending_ruling, minutes=6)
    guard_fixture.write_mandate(build_budgeted_mandate())
    assert guard_fixture.check_payment("90").outcome == "escalate"
    with pytest.raises(DocumentError, match="another version"):
        guard_fixture.approve(pending_ruling)


def test_approval_does_not_override_deny(guard_fixture):
    call = Call([build_action("/barn/a")], whole="the same")
    guard_fixture.approve(guard_fixture.create_guard().decide(call, START_TIME))
    aliased_call = call._replace(aliases=[build_action("/orchard/wages/a")])
    assert guard_fixture.create_guard().decide(aliased_call, START_TIME).outcome == "deny"


def test_denial_applies_for_15_minutes_even_with_budget_available(guard_fixture):
    (
        guard_fixture.check_payment("80", days=-1, minutes=5),
        guard_fixture.check_payment("80", days=-1, minutes=5),
    )
    guard_fixture.create_guard().answer(
        guard_fixture.check_payment("80").approval, False, "ann", "Not today.", now=START_TIME
    )
    for minutes in (0, 14):
        denial = guard_fixture.check_payment("80", minutes=minutes)
        assert denial.outcome == "deny" and "Not today." in denial.reason
    assert list_statuses(guard_fixture) == ["denied"] and guard_fixture.check_payment(
        "80", minutes=15
    )


@pytest.mark.parametrize(
    ("approvers", "by", "message"),
    [
        ([], "picker", "opened this request"),
        ([], " Picker", "opened this request"),
        (["picker"], "picker", "opened this request"),
        (["ann"], "bob", "Only 'ann'"),
        ([], " ", "must be non-blank"),
    ],
)
def test_answer_rejects_invalid_approver(guard_fixture, approvers, by, message):
    guard_fixture.write_mandate(
        build_budgeted_mandate(**{"approvers": approvers} if approvers else {})
    )
    with pytest.raises(DocumentError, match=message):
        guard_fixture.approve(guard_fixture.check_payment("90"), by)
    assert list_statuses(guard_fixture) == [
        "pending"
    ] and guard_fixture.create_guard().allows_anonymous_approval() != any(approvers)


@pytest.mark.parametrize("request_id", ["", "0" * 16, "../key", "\0" * 16])
def test_answer_rejects_unknown_request_id(guard_fixture, request_id):
    guard_fixture.check_payment("90")
    with pytest.raises(DocumentError, match="has no request"):
        guard_fixture.create_guard().answer(request_id, True, "ann", now=START_TIME)


def test_answer_rejects_note_with_credential(guard_fixture):
    with pytest.raises(DocumentError, match="credential"):
        guard_fixture.create_guard().answer(
            guard_fixture.check_payment("90").approval,
            True,
            "a",
            f"password={SECRET}",
            now=START_TIME,
        )


@pytest.mark.parametrize("closed_by", ["answer", "day"])
def test_unredacted_call_is_stored_only_while_pending(guard_fixture, closed_by):
    action = build_action("/barn/a", parameters={"words": "PRIVATE"})
    call = Call([action], shown=lambda _: build_action("/barn/a"), whole={"line": "PRIVATE"})
    ruling = guard_fixture.create_guard().decide(call, START_TIME)
    assert guard_fixture.create_guard().request(ruling.approval, get_test_time(hours=23))[
        "call"
    ] == {"line": "PRIVATE"}
    assert not any(
        text in guard_fixture.log.read_text() for text in ("PRIVATE", compute_action_digest(action))
    )
    guard_fixture.approve(ruling) if closed_by == "answer" else guard_fixture.check_payment(
        "1", days=1
    )
    assert "PRIVATE" not in guard_fixture.read_all_files()


def test_modified_pending_request_cannot_be_approved(guard_fixture):
    ruling = guard_fixture.check_payment("9000")
    guard_fixture.query_state(
        """UPDATE pending_requests SET data = replace(data, '"9000"', '"90"')"""
    )
    with pytest.raises(DocumentError, match="no longer pending"):
        guard_fixture.approve(ruling)


@pytest.mark.parametrize(
    ("change", "expected_status"),
    [("renew", "expired"), ("reformat", "approved"), ("move", "approved")],
)
def test_list_all_shows_approval_voided_by_renewal_as_expired(
    guard_fixture, skill, change, expected_status
):
    guard = guard_fixture.create_guard()
    guard.answer(guard.check(build_payment("90")).approval, True, "ann")
    if change == "renew":
        assert skill.run_command("renew", "m.json", "--days", "3").exit_code == 0
    elif change == "reformat":
        guard_fixture.mandate.write_text(json.dumps(build_budgeted_mandate()))
    else:
        guard_fixture.mandate.rename(guard_fixture.directory / "moved.json")
    result = skill.run_command("approvals", "list", "--all", "--json", "--log", "log.jsonl")
    assert [request["status"] for request in result.json["approvals"]] == [expected_status]


def test_host_prompt_opens_no_request(guard_fixture):
    ruling = guard_fixture.create_guard().decide(
        Call([build_payment("90")], host_asks=True), START_TIME
    )
    assert (ruling.outcome, ruling.approval, list_statuses(guard_fixture)) == ("escalate", None, [])


def test_long_lived_guard_detects_file_changes(guard_fixture):
    guard = guard_fixture.create_guard()
    original_mandate = guard.load_mandate()
    guard_fixture.approve(guard.check(build_payment("90"), START_TIME))
    assert guard.check(build_payment("90"), START_TIME) and guard.load_mandate() is original_mandate
    guard_fixture.mandate.write_text(guard_fixture.mandate.read_text().replace('"80"', '"10"'))
    assert not guard.check(build_payment("20"), START_TIME)
    assert "changed" in guard.decide(Call.of(build_action()), START_TIME, original_mandate).reason
    guard_fixture.create_guard().revoke(START_TIME)
    with pytest.raises(DocumentError, match="revoked"):
        guard.load_mandate()
    assert "revoked" in guard.check(build_action(), START_TIME).reason
    guard_fixture.mandate.unlink()
    assert guard.check(build_action(), START_TIME).outcome == "error"


def test_commands_escape_control_characters_and_apply_filters(guard_fixture, skill):
    guard = guard_fixture.create_guard()
    guard.check(build_action(), get_test_time(days=-4000))
    guard.check(build_payment("10"))
    ruling = guard.check(build_action("/barn/\x1b[2J"))
    for argv in (["list"], ["show", ruling.approval.upper()]):
        output = skill.run_command("approvals", *argv, "--log", "log.jsonl").stdout
        assert ruling.approval in output and "/barn/" in output and "\x1b" not in output
    for filters, expected_indexes in {
        "--outcome permit --since 2d": [1],
        "--clause rest": [0],
        "--until 2020-01-01": [0],
        "--since yesterday": None,
        "--last 2": [1, 2],
    }.items():
        result = skill.run_command("log", "show", "log.jsonl", "--json", *filters.split())
        rows = json.loads(result.stdout).get("entries")
        assert expected_indexes == (rows and [row["index"] for row in rows])
    assert guard.load_mandate().digest[:8] in skill.run_command("log", "show", "log.jsonl").stdout
    assert "10.00 of 200.00 GBP" in skill.run_command("log", "report", "log.jsonl").stdout
