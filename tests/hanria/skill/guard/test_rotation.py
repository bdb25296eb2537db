"""`log rotate`, and reading a log across its archives."""

import json
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from random import Random

import pytest

from hanria import DocumentError
from hanria.skill.guard.rotation import rotate_log
from hanria.skill.guard.usage import build_usage_report
from hanria.skill.log.queries import iterate_events
from hanria.skill.log.verification import verify_log
from tests.fixtures.paths import CASES_DIRECTORY, HANRIA_EXECUTABLE
from tests.fixtures.skill import build_amount, build_payment
from tests.hanria.skill.guard.guard_fixture import (
    START_TIME,
    GuardFixture,
    build_budgeted_mandate,
    get_test_time,
)
from tests.hanria.skill.guard.test_races import run_until_killed

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def rotate_fixture_log(fixture, *, keep_only_live_file=False, **time_offset):
    result = rotate_log(str(fixture.log), get_test_time(**time_offset))
    if keep_only_live_file and result["status"] == "rotated":
        shutil.rmtree(Path(result["archive"]).parent)
        fixture.query_state("DELETE FROM checkpoint")
    return result


def list_archives(fixture):
    return sorted(fixture.directory.glob("log.jsonl.archive/*"))


def run_random_history(directory, seed, *, rotates):
    """Return the outcomes of random calls, some under a clock that was set back."""
    directory.mkdir()
    fixture, rng, minutes, results = GuardFixture(directory), Random(seed), 0, []
    limits = [
        {"per": "day", "amount": build_amount("200.00")},
        {"per": "hour", "count": 2},
        {"per": "mandate", "amount": build_amount("900.00")},
    ]
    fixture.write_mandate(build_budgeted_mandate(*limits))
    guard = fixture.create_guard()
    for _ in range(60):
        minutes += rng.choice([2, 2, 2, 5, 40, 300, 900, -120])
        now = get_test_time(minutes=minutes)
        if rng.random() < 0.2 and rotates and results:
            rotate_fixture_log(fixture, keep_only_live_file=True, minutes=minutes)
        if rng.random() < 0.3 and (pending := guard.pending(now)):
            guard.answer(pending[-1]["id"], rng.random() < 0.7, "ann", now=now)
        ruling = guard.check(build_payment(rng.choice(["10.25", "70", "90"])), now)
        results.append((ruling.outcome, guard.budgets(now), len(guard.pending(now))))
    return results


@pytest.mark.parametrize("seed", range(4))
def test_rotation_changes_no_decision_budget_or_request(tmp_path, seed):
    expected = run_random_history(tmp_path / "plain", seed, rotates=False)
    assert {outcome for outcome, *_ in expected} >= {"permit", "escalate"}
    assert run_random_history(tmp_path / "rotated", seed, rotates=True) == expected


def test_rotation_shrinks_log_and_keeps_totals(guard_fixture):
    guard = guard_fixture.create_guard()
    for index in range(200):
        assert guard.check(build_payment("0.50"), get_test_time(seconds=index))
    size_before_rotation = guard_fixture.log.stat().st_size
    assert rotate_fixture_log(guard_fixture, minutes=5)["entries"] == 200
    assert guard_fixture.log.stat().st_size < size_before_rotation / 20
    assert rotate_fixture_log(guard_fixture, minutes=6)["status"] == "unchanged"
    for _ in ("with the archive", "without it"):
        report = build_usage_report(str(guard_fixture.log), get_test_time(minutes=7))
        assert report["budgets"][0]["used"] == guard_fixture.get_usage(minutes=7) == "100.00"
        shutil.rmtree(guard_fixture.directory / "log.jsonl.archive", ignore_errors=True)


def test_revocation_and_logged_expiry_survive_rotation(guard_fixture):
    guard_fixture.write_mandate(build_budgeted_mandate(not_valid_after="2030-01-02T00:00:00Z"))
    assert guard_fixture.check_payment("1")
    assert not guard_fixture.check_payment("1", days=2)
    rotate_fixture_log(guard_fixture, keep_only_live_file=True)
    assert "has expired" in guard_fixture.check_payment("1").reason
    guard_fixture.write_mandate(build_budgeted_mandate())
    guard_fixture.create_guard().revoke(START_TIME)
    rotate_fixture_log(guard_fixture, keep_only_live_file=True, days=9)
    guard_fixture.log.with_name("log.jsonl.revocations").unlink()
    assert "revoked" in guard_fixture.check_payment("1", days=9).reason


def test_log_of_previous_release_keeps_pending_request_through_rotation(guard_fixture):
    shutil.copytree(CASES_DIRECTORY / "log-state-2", guard_fixture.directory, dirs_exist_ok=True)
    rotate_fixture_log(guard_fixture, keep_only_live_file=True)
    assert len(guard_fixture.create_guard().pending(START_TIME)) == 1


@pytest.fixture
def rotated_fixture(guard_fixture):
    """A log with three archives and a live file, each with two decisions."""
    for index in range(8):
        guard_fixture.check_payment(str(index + 1))
        if index in (1, 3, 5):
            rotate_fixture_log(guard_fixture)
    return guard_fixture


def test_verify_and_show_read_every_archive(rotated_fixture):
    result = verify_log(str(rotated_fixture.log))
    assert result["status"] == "intact" and "firstIndex" not in result
    events = [row["event"] for row in iterate_events(str(rotated_fixture.log))]
    assert events == ["decision", "decision", "rotation"] * 3 + ["decision"] * 2
    assert verify_log(str(list_archives(rotated_fixture)[1]))["status"] == "intact"


@pytest.mark.parametrize("damage", ["alter", "truncate", "delete", "empty", "swap"])
def test_verify_detects_corrupt_archive(rotated_fixture, damage):
    first_archive, archive, _ = list_archives(rotated_fixture)
    lines = archive.read_bytes().splitlines(keepends=True)
    content_by_damage = {
        "alter": b"".join(lines).replace(b'"value":"4"', b'"value":"1"'),
        "truncate": b"".join(lines[:-1]),
        "empty": b"",
        "swap": first_archive.read_bytes(),
    }
    archive.unlink() if damage == "delete" else archive.write_bytes(content_by_damage[damage])
    assert verify_log(str(rotated_fixture.log))["status"] == "broken"


def test_verify_reports_deleted_oldest_archive(rotated_fixture):
    list_archives(rotated_fixture)[0].unlink()
    result = verify_log(str(rotated_fixture.log))
    assert (result["status"], result["firstIndex"]) == ("intact", 2)
    assert "Entries before 2 weren't checked" in result["note"]


def test_broken_or_missing_log_is_not_rotated(guard_fixture):
    with pytest.raises(DocumentError, match="no such log"):
        rotate_fixture_log(guard_fixture)
    guard_fixture.check_payment("11"), guard_fixture.check_payment("2")
    guard_fixture.log.write_bytes(guard_fixture.log.read_bytes().replace(b'"11"', b'"10"'))
    with pytest.raises(DocumentError, match="altered"):
        rotate_fixture_log(guard_fixture)
    assert list_archives(guard_fixture) == []


def test_rotation_keeps_file_mode(guard_fixture):
    guard_fixture.check_payment("1")
    guard_fixture.log.chmod(0o640)
    archive = Path(rotate_fixture_log(guard_fixture)["archive"])
    modes = [path.stat().st_mode & 0o777 for path in (guard_fixture.log, archive, archive.parent)]
    assert modes == [0o640, 0o640, 0o750]


def test_kill_at_any_step_of_rotation_loses_nothing(tmp_path):
    for step in count():
        (tmp_path / str(step)).mkdir()
        fixture = GuardFixture(tmp_path / str(step))
        fixture.check_payment("30")
        fixture.approve(fixture.check_payment("90"))
        exit_code = run_until_killed(step, lambda fixture=fixture: rotate_fixture_log(fixture))
        assert verify_log(str(fixture.log))["status"] == "intact"
        assert fixture.check_payment("90") and not fixture.check_payment("90")
        assert rotate_fixture_log(fixture)["status"] == "rotated"
        assert fixture.get_usage() == "120.00"
        assert sum(row["event"] == "decision" for row in iterate_events(str(fixture.log))) == 4
        if exit_code == 0:
            break
    assert step > 10


def test_concurrent_rotations_and_checks_lose_no_entry(guard_fixture):
    guard_fixture.check_payment("2")

    def check_payments(_):
        guard = guard_fixture.create_guard()
        return sum(bool(guard.check(build_payment("2"), START_TIME)) for _ in range(40))

    def rotate_and_read():
        for _ in range(10):
            rotate_fixture_log(guard_fixture)
            assert verify_log(str(guard_fixture.log))["status"] == "intact"
            assert len(guard_fixture.create_guard().list_requests(START_TIME)) <= 1

    with ThreadPoolExecutor(5) as executor:
        rotations = [executor.submit(rotate_and_read) for _ in range(2)]
        assert sum(executor.map(check_payments, range(3))) == 99
        for rotation in rotations:
            rotation.result()
    assert sum(row["event"] == "decision" for row in iterate_events(str(guard_fixture.log))) == 121


def test_follow_prints_each_entry_once_across_rotations(guard_fixture):
    guard_fixture.check_payment("1"), guard_fixture.check_payment("2")
    follow_command = [
        HANRIA_EXECUTABLE,
        "log",
        "show",
        guard_fixture.log,
        "--follow",
        "--jsonl",
        "--from-index",
        "1",
    ]
    with subprocess.Popen(follow_command, stdout=subprocess.PIPE, text=True) as process:
        try:
            records = [json.loads(process.stdout.readline())]
            process.send_signal(signal.SIGSTOP)  # Both rotations then happen between two polls.
            for amount in ("3", "4"):
                guard_fixture.check_payment(amount)
                rotate_command = [HANRIA_EXECUTABLE, "log", "rotate", guard_fixture.log]
                assert subprocess.check_output(rotate_command).startswith(b"rotated: archived")
            guard_fixture.check_payment("5")
            process.send_signal(signal.SIGCONT)
            records += [json.loads(process.stdout.readline()) for _ in range(5)]
        finally:
            process.kill()
    labels = [
        record["action"]["operation"]["amount"]["value"] if "action" in record else record["event"]
        for record in records
    ]
    assert labels == ["2", "3", "rotation", "4", "rotation", "5"]
