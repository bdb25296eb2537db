"""Verify the site's claims about budgets, approvals and signatures against the bundle."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.fixtures.skill import build_payment
from tests.hanria.skill.guard.guard_fixture import CHECK_ARGUMENTS, GuardFixture

DECIDE_ARGUMENTS = "approvals", "decide", "--log", "log.jsonl", "--mandate", "m.json", "--decision"


@pytest.fixture
def guard_fixture(tmp_path):
    return GuardFixture(tmp_path)


def check_payment(skill, amount, *argv, **operation):
    skill.write_document("a.json", build_payment(amount, **operation))
    return skill.run_script(*CHECK_ARGUMENTS, *argv)


@pytest.mark.proves("skill.budgets", "counted_in_log")
def test_budget_escalates_sum_of_individually_permitted_actions(skill, guard_fixture):
    results = [check_payment(skill, amount) for amount in ("80", "80", "80", "40")]
    assert [result.exit_code for result in results] == [0, 0, 2, 0]
    assert "160.00 GBP" in results[2].json["reason"] and "200.00 GBP" in results[2].json["reason"]
    assert skill.verify_log().json["entries"] == 4


@pytest.mark.proves("limits.totals", "need_a_log")
def test_clause_with_limits_escalates_without_log(skill, guard_fixture):
    skill.write_document("a.json", build_payment("1"))
    result = skill.run_script(*CHECK_ARGUMENTS[:-2])
    assert result.exit_code == 2 and "without a log" in result.json["reason"]
    assert (
        not guard_fixture.list_auxiliary_files()
        and skill.run_script(*CHECK_ARGUMENTS).exit_code == 0
    )


@pytest.mark.proves("skill.approvals", "one_use")
def test_approval_permits_escalated_call_once(skill, guard_fixture):
    request_id = check_payment(skill, "90").json["approval"]
    approval_rows = skill.run_command("approvals", "list", "--log", "log.jsonl", "--json").json[
        "approvals"
    ]
    assert [(row["id"], row["status"]) for row in approval_rows] == [(request_id, "pending")]
    assert (
        skill.run_command(*DECIDE_ARGUMENTS, "approve", request_id, "--by", "picker").exit_code == 3
    )
    assert skill.run_command(*DECIDE_ARGUMENTS, "approve", request_id, "--by", "ann").exit_code == 0
    assert [check_payment(skill, amount).exit_code for amount in ("91", "90", "90")] == [2, 0, 2]


@pytest.mark.proves("limits.pending", "kept_whole")
def test_pending_call_is_stored_privately_until_answered_or_expired(skill, guard_fixture):
    def list_stored_ids():
        return [row[0] for row in guard_fixture.query_state("SELECT id FROM pending_requests")]

    yesterday = datetime.now(UTC) - timedelta(days=1)
    old_id = guard_fixture.create_guard().check(build_payment("91"), yesterday).approval
    assert list_stored_ids() == [old_id]
    request_id = check_payment(skill, "90", parameters={"for": "ladders"}).json["approval"]
    assert list_stored_ids() == [request_id]
    assert b"ladders" in guard_fixture.database.read_bytes()
    assert guard_fixture.database.stat().st_mode & 0o077 == 0
    assert skill.run_command(*DECIDE_ARGUMENTS, "deny", request_id, "--by", "ann").exit_code == 0
    assert not list_stored_ids()


@pytest.mark.proves("skill.signatures", "ssh")
def test_mandate_requires_owner_signature(skill, guard_fixture):
    def get_exit_codes():
        verify_result = skill.run_command("verify", "m.json", "--signers", "signers")
        return verify_result.exit_code, check_payment(
            skill, "1", "--signers", "signers", "--owner", "ann"
        ).exit_code

    key = guard_fixture.generate_key("ann")
    assert get_exit_codes() == (1, 3)
    assert skill.run_command("sign", "m.json", "--key", key).exit_code == 0
    assert get_exit_codes() == (0, 0)
    signed_text = guard_fixture.mandate.read_text()
    guard_fixture.mandate.write_text(signed_text.replace('"80"', '"800"'))
    assert get_exit_codes() == (1, 3)
    guard_fixture.mandate.write_text(signed_text)
    assert skill.run_command("revoke", "m.json", "--log", "log.jsonl").exit_code == 0
    assert get_exit_codes() == (0, 3)
