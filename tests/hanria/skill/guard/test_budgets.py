"""Budget limits, and their persistence when the state is lost or corrupt."""

import random
import shutil
from fractions import Fraction

import pytest

from hanria.skill import Call, Guard
from hanria.skill.guard import usage
from hanria.skill.log import reader, verification
from tests.fixtures.skill import build_action, build_amount, build_payment
from tests.hanria.skill.guard.guard_fixture import START_TIME, build_budgeted_mandate, get_test_time


def test_limit_is_inclusive_and_reason_gives_available_time(guard_fixture):
    assert (
        guard_fixture.check_payment("80")
        and guard_fixture.check_payment("80", hours=1)
        and guard_fixture.check_payment("40", hours=2)
    )
    for amount, available_time in (("0.01", "02T00"), ("80", "02T00")):
        ruling = guard_fixture.check_payment(amount, hours=3)
        assert (ruling.outcome, ruling.clause) == ("escalate", "petty")
        assert (
            "used 200.00 GBP" in ruling.reason
            and f"2030-01-{available_time}:00:00Z" in ruling.reason
        )
    two_payment_ruling = guard_fixture.create_guard().decide(
        Call([build_payment("50")] * 2), get_test_time(hours=3)
    )
    assert "2030-01-02T01:00:00Z" in two_payment_ruling.reason
    assert not guard_fixture.check_payment(
        "80", days=1, microseconds=-1
    ) and guard_fixture.check_payment("80", days=1)


@pytest.mark.parametrize("seed", range(4))
def test_budgets_match_reference_computation(guard_fixture, seed):
    limits = [
        {"per": "hour", "count": 3},
        {"per": "day", "amount": build_amount("300.5")},
        {"per": "mandate", "amount": build_amount("1500")},
    ]
    guard_fixture.write_mandate(build_budgeted_mandate(*limits))
    rng, long_lived_guard, charges, minutes = (
        random.Random(seed),
        guard_fixture.create_guard(),
        [],
        0,
    )
    for _ in range(120):
        minutes += rng.choice([0, 1, 20, 60, 400])
        values = [f"{rng.randrange(4000) / 100:.2f}" for _ in range(rng.choice([1, 1, 2]))]
        candidate_charges = charges + [(minutes, Fraction(value)) for value in values]
        is_within_limits = (
            sum(charged_at > minutes - 60 for charged_at, _ in candidate_charges) <= 3
            and sum(value for charged_at, value in candidate_charges if charged_at > minutes - 1440)
            <= Fraction("300.5")
            and sum(value for _, value in candidate_charges) <= 1500
        )
        guard = rng.choice([long_lived_guard, long_lived_guard, guard_fixture.create_guard()])
        ruling = guard.decide(
            Call([build_payment(value) for value in values]), get_test_time(minutes=minutes)
        )
        assert ruling.outcome == ("permit" if is_within_limits else "escalate")
        charges = candidate_charges if is_within_limits else charges
        if rng.random() < 0.05:
            shutil.rmtree(guard_fixture.state_directory)
    reported_budgets = usage.build_usage_report(
        str(guard_fixture.log), get_test_time(minutes=minutes)
    )["budgets"]
    assert reported_budgets == [
        {"mandate_id": "orchard"} | row
        for row in long_lived_guard.budgets(get_test_time(minutes=minutes))
    ]
    assert Fraction(reported_budgets[2]["used"]) == sum(value for _, value in charges)


def test_call_is_charged_atomically(guard_fixture):
    guard = guard_fixture.create_guard()
    assert guard.decide(Call([build_payment("30")] * 10), START_TIME).outcome == "escalate"
    assert (
        guard.decide(
            Call([build_payment("30"), build_action("/orchard/wages/a")]), START_TIME
        ).outcome
        == "deny"
    )
    assert (
        guard.decide(Call([build_payment("30")], doubts=["why"]), START_TIME).outcome == "escalate"
    )
    assert guard.decide(Call([build_payment("30")], denial="No."), START_TIME).reason == "No."
    assert guard_fixture.get_usage() == "0.00"
    assert guard.decide(
        Call([build_payment("30"), build_action(), build_payment("0.5")]), START_TIME
    )
    assert guard_fixture.get_usage() == "30.50"
    assert (
        usage.build_usage_report(str(guard_fixture.log))["days"][0]["permitted"][0]["total"]
        == "30.5"
    )


def test_aliases_match_only_restrictions(guard_fixture):
    def get_outcome(alias):
        return guard_fixture.create_guard().decide(Call([build_action()], aliases=[alias])).outcome

    aliases = build_action("/orchard/wages/a"), build_action("/barn/a"), build_payment("80")
    assert [get_outcome(alias) for alias in aliases] == ["deny", "permit", "permit"]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (build_action("a", "transaction"), "no amount"),
        (build_payment("1 EUR"), "another currency"),
        (build_payment("9" * 5000), "won't make room"),
        (build_payment("200." + "0" * 60 + "1"), "won't make room"),
    ],
)
def test_amount_limit_escalates_missing_foreign_or_excessive_amount(guard_fixture, action, message):
    document = build_budgeted_mandate()
    del document["clauses"][2]["match"]["max_amount"]
    guard_fixture.write_mandate(document)
    ruling = guard_fixture.create_guard().check(action)
    assert ruling.outcome == "escalate" and message in ruling.reason


def test_clause_with_limits_escalates_without_log(guard_fixture):
    ruling = Guard(guard_fixture.mandate).check(build_payment("1"))
    assert ruling.outcome == "escalate" and "log" in ruling.reason and not ruling.approval


def test_totals_persist_across_edits_and_reset_with_mandate_id(guard_fixture):
    mandate_without_limits = build_budgeted_mandate()
    del mandate_without_limits["clauses"][2]["limits"]
    assert guard_fixture.check_payment("80")
    guard_fixture.write_mandate(mandate_without_limits)
    assert guard_fixture.check_payment("80")
    guard_fixture.write_mandate(
        build_budgeted_mandate(not_valid_after="2098-01-01T00:00:00Z", purpose="Another.")
    )
    assert not guard_fixture.check_payment("80")
    guard_fixture.write_mandate(build_budgeted_mandate(mandate_id="another"))
    assert guard_fixture.check_payment("80")


def test_clock_change_does_not_reset_budget(guard_fixture):
    guard_fixture.create_guard().check(build_action(), START_TIME)
    assert guard_fixture.check_payment("80", days=-3) and guard_fixture.check_payment("80", days=-3)
    assert not guard_fixture.check_payment("80", days=-3) and not guard_fixture.check_payment(
        "80", hours=1
    )
    # Set the clock forward, then back.
    guard_fixture.create_guard().check(build_action(), get_test_time(days=3))
    assert not guard_fixture.check_payment("80", hours=2)


CORRUPTIONS = {
    "removed": lambda data, previous_data: None,
    "emptied": lambda data, previous_data: b"",
    "truncated": lambda data, previous_data: data[: len(data) // 2],
    "zeroed": lambda data, previous_data: bytes(len(data)),
    "rotated": lambda data, previous_data: data[96:] + data[:96],
    "flipped": lambda data, previous_data: bytes(
        byte ^ (index % 7 == 3) for index, byte in enumerate(data)
    ),
    "restored": lambda data, previous_data: previous_data,
}


@pytest.mark.parametrize("is_long_lived", [False, True])
@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_auxiliary_file_resets_no_budget_and_revives_no_approval(
    guard_fixture, corruption, is_long_lived
):
    def read_files():
        return {
            path: path.read_bytes()
            for path in guard_fixture.list_auxiliary_files()
            if path.is_file()
        }

    guard_fixture.check_payment("80", days=-2), guard_fixture.check_payment("80")
    guard_fixture.approve(guard_fixture.check_payment("90"))
    previous_files = read_files()
    assert guard_fixture.check_payment("90") and guard_fixture.check_payment("20")
    valid_files, log_data = read_files(), guard_fixture.log.read_bytes()
    for corrupted_paths in [
        *([path] for path in valid_files),
        [path for path in valid_files if path.parent == guard_fixture.state_directory],
    ]:
        guard_fixture.log.write_bytes(log_data)
        for path, data in valid_files.items():
            path.write_bytes(data)
        guard = guard_fixture.create_guard()
        guard.budgets(START_TIME)
        for path in corrupted_paths:
            data = CORRUPTIONS[corruption](valid_files[path], previous_files.get(path))
            path.unlink() if data is None else path.write_bytes(data)
        guard = guard if is_long_lived else guard_fixture.create_guard()
        outcomes = [
            guard.check(build_payment(amount), START_TIME).outcome for amount in ("11", "90", "10")
        ]
        is_head_invalid = corrupted_paths[0].suffix == ".head" and corruption not in (
            "removed",
            "rotated",
        )
        assert outcomes == (
            ["error"] * 3 if is_head_invalid else ["escalate", "escalate", "permit"]
        )


def test_state_is_rebuilt_after_line_endings_change(guard_fixture):
    guard_fixture.check_payment("80")
    guard_fixture.approve(guard_fixture.check_payment("90"))
    guard_fixture.log.write_bytes(guard_fixture.log.read_bytes().replace(b"\n", b"\r\n"))
    assert guard_fixture.check_payment("90") and guard_fixture.get_usage() == "170.00"


def test_rebuild_rejects_modified_log(guard_fixture):
    guard_fixture.check_payment("80"), guard_fixture.check_payment("70")
    guard_fixture.log.write_bytes(guard_fixture.log.read_bytes().replace(b'"80"', b'"10"'))
    assert guard_fixture.get_usage() == "150.00"
    shutil.rmtree(guard_fixture.state_directory)
    assert "entry 0, on line 1" in guard_fixture.check_payment("1").reason


def test_check_parses_only_last_entry(guard_fixture, monkeypatch):
    guard, parsed_lines = guard_fixture.create_guard(), []
    for minutes in range(200):
        guard.check(build_payment("1"), get_test_time(minutes=10 * minutes))
    guard_fixture.check_payment("1", days=2)
    original_parse_entry = reader.parse_entry
    monkeypatch.setattr(
        reader, "parse_entry", lambda line: parsed_lines.append(line) or original_parse_entry(line)
    )
    assert guard_fixture.check_payment("1", days=2) and len(parsed_lines) == 1


def test_record_append_cannot_write_guard_fields(guard_fixture):
    guard_fixture.check_payment("80")
    pending_ruling = guard_fixture.check_payment("90")
    guard_fixture.approve(guard_fixture.check_payment("91"))
    entries = list(verification.VerifyingReader(str(guard_fixture.log)))
    charge_record, request_record, _, answer_record = (entry.body["guard"] for entry in entries)
    answer_record["answer"] |= {
        "id": pending_ruling.approval,
        "call": request_record["request"]["call"],
    }
    for record in (charge_record, answer_record, {**charge_record, "revoked": True}):
        forged_outcome = pending_ruling.to_dict() | {"outcome": "permit", "guard": record} | record
        assert verification.append_decision(
            str(guard_fixture.log), build_payment("90"), forged_outcome, get_test_time(days=9)
        )["index"]
    assert (
        guard_fixture.get_usage() == "80.00"
        and guard_fixture.check_payment("90").approval == pending_ruling.approval
    )
    assert not guard_fixture.check_payment("90") and guard_fixture.check_payment("91")
