"""`facts.lock`: dates, reverted changes, merges and concurrent writers."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pytest

from factsite.core.diagnostics import SourceError
from factsite.tracking.lock import CurrentValue, FactsLock, sync_lock
from factsite.tracking.model import TrackedFact


def record_value(root, value, day=None, fact_id="version"):
    """Record `value` in facts.lock on `day` of March 2027, and return the previous values."""
    fact = TrackedFact(fact_id, value, file="VERSION")
    return sync_lock(root, "facts.yaml", [fact], day and date(2027, 3, day))[0].previous


def read_records(root, value):
    values = {"track.version": CurrentValue(value, "VERSION")}
    records = FactsLock(root, "facts.yaml").compute_history(values)["track.version"]
    return [(record.value, record.date.isoformat()) for record in records]


def commit_all_files(root, timestamp):
    environment = os.environ | {"GIT_COMMITTER_DATE": timestamp, "GIT_CONFIG_GLOBAL": os.devnull}
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Update"]):
        subprocess.run(
            ["git", *arguments], cwd=root, env=environment, check=True, capture_output=True
        )


@pytest.mark.parametrize(
    ("changes", "expected_previous"),
    [
        ([("1.1", 2)], ("1.0",)),
        ([("1.1", 2), ("1.2", 2)], ("1.1", "1.0")),
        ([("1.1", 2), ("1.0", 2)], ()),
        ([("1.1", 2), ("1.2", 2), ("1.0", 2)], ()),
        ([("1.1", 2), ("1.0", 3)], ("1.1",)),
    ],
)
def test_change_is_kept_unless_reverted_on_same_day(tmp_path, changes, expected_previous):
    for value, day in [("1.0", 1), *changes]:
        record_value(tmp_path, value, day)
    assert record_value(tmp_path, changes[-1][0], 9) == expected_previous


def test_change_is_dated_by_last_commit_to_its_file(tmp_path):
    record_value(tmp_path, "0.9", 1)
    lock_path = tmp_path / "facts.lock"
    lock_path.write_text(lock_path.read_text().replace("2027", "2020"))
    (tmp_path / "VERSION").write_text("1.0\n")
    commit_all_files(tmp_path, "2021-05-04T23:30:00-02:00")
    (tmp_path / "README").write_text("Unrelated.\n")
    commit_all_files(tmp_path, "2022-01-01T00:00:00Z")
    assert read_records(tmp_path, "1.0")[-1] == ("1.0", "2021-05-05")
    (tmp_path / "VERSION").write_text("1.1\n")
    assert read_records(tmp_path, "1.1")[-1] == ("1.1", str(datetime.now(UTC).date()))


def test_read_only_lock_is_used_but_not_written(tmp_path):
    record_value(tmp_path, "1.0", 1)
    lock_path = tmp_path / "facts.lock"
    lock_path.chmod(0o444)
    original_data = lock_path.read_bytes()
    assert record_value(tmp_path, "1.1", 2) == ("1.0",)
    assert lock_path.read_bytes() == original_data


def test_union_merge_is_valid(tmp_path):
    values_and_days = [("1.0", 1), ("1.1", 4), ("1.0", 1), ("1.1", 2)]
    (tmp_path / "facts.lock").write_text(
        "".join(
            f'{{"fact": "track.version", "value": "{value}", "date": "2027-03-0{day}"}}\r\n'
            for value, day in values_and_days
        ),
        encoding="utf-8-sig",
    )
    assert read_records(tmp_path, "1.1") == [("1.0", "2027-03-01"), ("1.1", "2027-03-02")]


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("<<<<<<< HEAD", "merge-conflict"),
        ('{"fact": "track.version", "value": "1", "date": "March"}', "not a record"),
        ("[]", "not a record"),
    ],
)
def test_invalid_line_is_reported_and_preserved(tmp_path, line, expected_message):
    (tmp_path / "facts.lock").write_text(f"\n{line}\n")
    with pytest.raises(SourceError, match=f"facts.lock:2: .*{expected_message}"):
        record_value(tmp_path, "1.0", 1)
    assert (tmp_path / "facts.lock").read_text() == f"\n{line}\n"


def test_concurrent_writers_lose_no_record(tmp_path):
    with ThreadPoolExecutor(8) as executor:
        list(executor.map(lambda index: record_value(tmp_path, "1", 1, f"fact{index}"), range(24)))
    assert len((tmp_path / "facts.lock").read_text().splitlines()) == 24
