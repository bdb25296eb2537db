"""Appending to a log and verifying it, under kills, races and corruption."""

import json
import os
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from hanria.skill import Call, Guard, evaluate_documents
from hanria.skill.log import chain, queries, verification
from hanria.skill.log.paths import list_log_paths
from tests.fixtures.paths import CASES_DIRECTORY
from tests.fixtures.skill import SAMPLE_MANDATE, SECRET, build_action, build_payment
from tests.hanria.skill.guard.guard_fixture import START_TIME

# Kills the process after %d file operations (open, flock, write, ...), before the next one.
KILL_SCRIPT = """
import os, sys
remaining = %d
def profile_call(frame, event, function):
    global remaining
    is_traced = os.path.basename(frame.f_code.co_filename) in ("writer.py", "filesystem.py")
    names = "open flock truncate write fsync replace"
    if is_traced and event == "c_call" and function.__name__ in names:
        remaining -= 1
        if remaining < 0:
            os.kill(os.getpid(), 9)
sys.setprofile(profile_call)
"""


@pytest.fixture
def log_path(tmp_path):
    return tmp_path / "log.jsonl"


@pytest.fixture
def sample_log(log_path):
    shutil.copytree(CASES_DIRECTORY / "log-sample", log_path.parent, dirs_exist_ok=True)
    return log_path.read_bytes()


def append_entry(log_path, action=None):
    action = action or build_action()
    return verification.append_decision(
        str(log_path), action, evaluate_documents(SAMPLE_MANDATE, action).to_dict()
    )


def get_status(log_path, *expected_head):
    return verification.verify_log(str(log_path), *expected_head)["status"]


def test_sample_log_verifies_and_accepts_appends(skill, sample_log, log_path):
    assert skill.verify_log().json["entries"] == 5
    append_result = skill.check_and_append(build_action()).json
    assert (append_result["status"], append_result["index"], append_result["head"]) == (
        "appended",
        5,
        "log.jsonl.head",
    )
    verify_result = skill.verify_log().json
    assert (verify_result["head"], verify_result["truncationChecked"]) == (
        append_result["digest"],
        True,
    )
    assert log_path.read_bytes().startswith(sample_log)


@pytest.mark.parametrize("initial_state", ["empty", "valid", "lagging_head", "partial_line"])
def test_kill_at_any_step_loses_no_acknowledged_entry(skill, log_path, initial_state):
    skill.write_document("o.json", skill.run_check_action(SAMPLE_MANDATE, build_action()).json)
    head_path = log_path.with_name("log.jsonl.head")
    for step in count():
        log_path.unlink(missing_ok=True)
        head_path.unlink(missing_ok=True)
        acknowledged_digests = (
            [] if initial_state == "empty" else [append_entry(log_path)["digest"]]
        )
        if initial_state in ("lagging_head", "partial_line"):  # The state after an earlier kill.
            old_head = head_path.read_bytes()
            append_entry(log_path)
            head_path.write_bytes(old_head)
            log_path.write_bytes(
                log_path.read_bytes()[: -40 if initial_state == "partial_line" else None]
            )
        exit_code = skill.append_entry(setup_code=KILL_SCRIPT % step).exit_code
        assert exit_code in (0, -signal.SIGKILL)
        assert get_status(log_path) in ("intact", "empty") or not (
            acknowledged_digests or log_path.exists()
        )
        acknowledged_digests.append(append_entry(log_path)["digest"])
        assert get_status(log_path, acknowledged_digests[-1]) == "intact"
        assert all(digest in log_path.read_text() for digest in acknowledged_digests)
        if exit_code == 0:
            break
    assert step > 8


def test_partial_last_line_is_ignored_at_every_length(sample_log, log_path):
    head_path = log_path.with_name("log.jsonl.head")
    old_head = head_path.read_bytes()
    append_entry(log_path)
    complete_log = log_path.read_bytes()
    for length in range(len(sample_log), len(complete_log) + 1):
        log_path.write_bytes(complete_log[:length])
        head_path.write_bytes(old_head)
        expected_entry_count = 5 + (length >= len(complete_log) - 1)
        assert (
            verification.verify_log(str(log_path))["entries"] == expected_entry_count
            and get_status(log_path) == "intact"
        )
        if length % 50 == 0 or expected_entry_count == 6:
            assert (
                append_entry(log_path)["index"] == expected_entry_count
                and get_status(log_path) == "intact"
            )


@pytest.mark.parametrize("free_bytes", [-5000, 0, 100])
def test_full_disk_returns_error_and_leaves_log_unchanged(skill, sample_log, log_path, free_bytes):
    size = max(10, len(sample_log) + free_bytes)
    result = skill.check_and_append(
        build_action(), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    )
    assert (result.exit_code, result.json["status"]) == (3, "error")
    assert log_path.read_bytes() == sample_log and get_status(log_path) == "intact"
    assert skill.append_entry().json["index"] == 5


def test_concurrent_writers_and_reader(skill):
    skill.check_and_append(build_action())
    with ThreadPoolExecutor(9) as pool:
        reader = pool.submit(lambda: {skill.verify_log().exit_code for _ in range(3)})
        indexes = pool.map(lambda _: skill.append_entry().json["index"], range(24))
        assert sorted(indexes) == list(range(1, 25)) and reader.result() == {0}
    assert skill.verify_log().json["entries"] == 25


@pytest.mark.parametrize(
    "transform",
    [
        bytes.rstrip,
        lambda data: data.replace(b"\n", b"\r\n\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: b"\xef\xbb\xbf\r\n" + data,
    ],
    ids=["no-final-newline", "crlf-and-blank-lines", "bom", "bom-and-blank-line"],
)
def test_log_accepts_bom_crlf_and_blank_lines(sample_log, log_path, transform):
    log_path.write_bytes(transform(sample_log))
    assert get_status(log_path) == "intact"
    assert append_entry(log_path)["index"] == 5 and get_status(log_path) == "intact"


def test_log_with_only_bom_is_empty(log_path):
    log_path.write_bytes(b"\xef\xbb\xbf")
    assert get_status(log_path) == "empty"
    assert append_entry(log_path)["index"] == 0 and get_status(log_path) == "intact"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_utf16_log_is_reported_and_left_unchanged(sample_log, log_path, encoding):
    log_path.write_bytes(encoded_log := sample_log.decode().encode(encoding))
    assert (
        "UTF-16" in verification.verify_log(str(log_path))["reason"]
        and "UTF-16" in append_entry(log_path)["reason"]
    )
    assert log_path.read_bytes() == encoded_log


def test_verify_detects_changed_bytes_and_truncation(sample_log, log_path):
    for offset in range(0, len(sample_log) - 1, 3):
        log_path.write_bytes(
            sample_log[:offset] + bytes([sample_log[offset] ^ 1]) + sample_log[offset + 1 :]
        )
        assert verification.verify_log(str(log_path))["at"] == sample_log.count(b"\n", 0, offset)
        log_path.write_bytes(sample_log[:offset])
        assert get_status(log_path) == "broken"
    log_path.unlink()
    assert get_status(log_path) == "broken"


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: lines[:-1],
        lambda lines: [*lines[:-1], lines[-1][:-30]],
        lambda lines: [*lines[:-1], lines[-1].replace(b"pump-2", b"pump-3")],
        lambda lines: [*lines[:-1], lines[-1].replace(b'"index"', b'"extra":1,"index"')],
        lambda lines: [*lines[:-1], lines[-1].replace(b'"index":4', b'"index":4.0')],
        lambda lines: [*lines[:-1], lines[-1].replace(b'"verb"', b'"verb":"x","verb"')],
        lambda lines: [*lines, b"a note"],
        lambda lines: [],
    ],
)
def test_append_rejects_corrupt_last_entry(sample_log, log_path, change):
    corrupt_log = b"".join(change(sample_log.splitlines(keepends=True)))
    log_path.write_bytes(corrupt_log)
    assert get_status(log_path) == append_entry(log_path)["status"] == "broken"
    assert log_path.read_bytes() == corrupt_log


@pytest.mark.parametrize(
    "head", ["", "[]", '{"head": "x", "count": 5}', "lags by two entries", "wrong count"]
)
def test_invalid_head_is_reported_and_expect_head_overrides_it(sample_log, log_path, head):
    digests = [json.loads(line)["digest"] for line in sample_log.splitlines()]
    invalid_head = {"lags by two entries": (digests[2], 3), "wrong count": (digests[4], 4)}.get(
        head
    )
    text = json.dumps({"head": invalid_head[0], "count": invalid_head[1]}) if invalid_head else head
    log_path.with_name("log.jsonl.head").write_text(text)
    assert get_status(log_path) == append_entry(log_path)["status"] == "broken"
    assert get_status(log_path, digests[4].upper()) == "intact"
    assert [get_status(log_path, digests[2]), get_status(log_path, "xyz")] == ["broken", "error"]


def test_concatenated_entries_are_not_a_partial_line(sample_log, log_path):
    log_path.with_name("log.jsonl.head").unlink()
    log_path.write_bytes(sample_log.replace(b"\n", b"\r"))
    assert get_status(log_path) == append_entry(log_path)["status"] == "broken"


def test_all_zero_expected_head_is_rejected(log_path):
    append_entry(log_path)
    assert get_status(log_path, chain.EMPTY_HEAD.digest) == "broken"


def test_append_rejects_outcome_of_another_action(log_path):
    for outcome in (
        evaluate_documents(SAMPLE_MANDATE, build_action("/orchard/b")),
        evaluate_documents({}, build_action()),
    ):
        assert (
            verification.append_decision(str(log_path), build_action(), outcome.to_dict())["status"]
            == "error"
        )
    assert verification.append_decision(str(log_path), build_action(), [])["status"] == "error"
    assert get_status(log_path) == "error" and not any(log_path.parent.iterdir())


def test_malformed_and_maximal_actions_round_trip(log_path):
    nested_value = json.loads("[" * 61 + "]" * 61)
    for action in (
        {"no": "shape"},
        build_action(parameters={"p": nested_value, "q": "\x7f" * 10**6 + "\ud800"}),
    ):
        assert append_entry(log_path, action)["status"] == "appended"
    assert append_entry(log_path)["index"] == 2 and get_status(log_path) == "intact"


def test_log_from_0_8_0_verifies_and_accepts_guard_entries(guard_fixture, log_path):
    shutil.copytree(CASES_DIRECTORY / "log-0.8.0", log_path.parent, dirs_exist_ok=True)
    original_log = log_path.read_bytes()
    assert verification.verify_log(str(log_path))["entries"] == 5
    assert append_entry(log_path)["index"] == 5
    guard_fixture.approve(guard_fixture.check_payment("90"))
    assert guard_fixture.check_payment("90") and guard_fixture.get_usage() == "90.00"
    assert (
        verification.verify_log(str(log_path))["entries"]
        == len(list(queries.iterate_events(str(log_path))))
        == 9
    )
    assert log_path.read_bytes().startswith(original_log)


@pytest.mark.parametrize("source", ["append", "guard", "redaction"])
def test_redacted_entry_has_no_action_digest_or_receipt(guard_fixture, log_path, source):
    action = build_action(parameters={"note" if source == "redaction" else "password": SECRET})
    outcome = evaluate_documents(SAMPLE_MANDATE, action).to_dict()
    digest = outcome["action_digest"]
    if source == "append":
        receipt = {"action_digest": digest, "signature": "SIGNED"}
        verification.append_decision(str(log_path), action, outcome | {"receipt": receipt})
    else:
        redact = (lambda _: build_action()) if source == "redaction" else None
        ruling = guard_fixture.create_guard().decide(Call([action], shown=redact))
        assert ruling.decision.action_digest == digest
    assert [row["partial"] for row in queries.iterate_decisions(str(log_path))] == [True]
    assert not any(text in guard_fixture.read_all_files() for text in (SECRET, digest, "SIGNED"))


def test_secret_is_masked_when_its_keyword_is_redacted(guard_fixture):
    action = build_action(f"/orchard/{SECRET}", parameters={"password": SECRET})
    guard_fixture.create_guard().decide(
        Call([action], shown=lambda _: build_action(f"/orchard/{SECRET}"))
    )
    assert (
        "[masked]" in guard_fixture.read_all_files()
        and SECRET not in guard_fixture.read_all_files()
    )


def test_log_and_auxiliary_files_are_private(guard_fixture, log_path):
    old_umask = os.umask(0)
    try:
        guard_fixture.check_payment("10"), guard_fixture.check_payment("90")
    finally:
        os.umask(old_umask)
    files = [log_path, *guard_fixture.list_auxiliary_files()]
    assert len(files) == 6 and {file.stat().st_mode & 0o077 for file in files} == {0}
    assert all(any(map(file.is_relative_to, list_log_paths(str(log_path)))) for file in files)


@pytest.mark.parametrize(
    "command", ["log verify", "log report", "log show", "approvals list --log"]
)
def test_commands_reject_missing_log(skill, command):
    result = skill.run_command(*command.split(), "typo.jsonl")
    assert (
        result.exit_code == 3
        and "typo.jsonl: there is no such log" in result.stdout + result.stderr
    )
    assert not any(skill.directory.iterdir())


def test_record_py_verify_rejects_missing_log(skill):
    assert (skill.verify_log().exit_code, skill.verify_log().json["status"]) == (3, "error")


def test_symlink_shares_auxiliary_files(guard_fixture, log_path):
    link = log_path.with_name("link")
    link.symlink_to(log_path.name)
    for name in (link, log_path, link):
        assert append_entry(name)["status"] == "appended"
        Guard(guard_fixture.mandate, name).check(build_payment("10"), START_TIME)
        assert get_status(log_path) == get_status(link) == "intact"
    assert guard_fixture.get_usage() == "30.00" and not list(log_path.parent.glob("link.*"))


def test_error_for_moved_log_names_head_file(guard_fixture, log_path):
    guard_fixture.check_payment("10"), guard_fixture.check_payment("90")
    log_path.rename(log_path.with_name("old"))
    for reason in (
        append_entry(log_path)["reason"],
        verification.verify_log(str(log_path))["reason"],
        guard_fixture.check_payment("1").reason,
    ):
        assert "log.jsonl.head" in reason and "move its head file too" in reason
    log_path.with_name("log.jsonl.head").rename(log_path.with_name("old.head"))
    assert guard_fixture.check_payment("1") and guard_fixture.get_usage() == "1.00"
    assert get_status(log_path.with_name("old")) == "intact" and not guard_fixture.query_state(
        "SELECT id FROM pending_requests"
    )


def test_long_lived_guard_syncs_once_per_call_and_tolerates_lagging_head(
    guard_fixture, log_path, monkeypatch
):
    guard, fsync_calls, head_path = (
        guard_fixture.create_guard(),
        [],
        log_path.with_name("log.jsonl.head"),
    )
    guard.check(build_payment("1"), START_TIME)
    synced_head = head_path.read_bytes()
    monkeypatch.setattr(os, "fsync", fsync_calls.append)
    for amount in ["1", "90"] * 50:
        guard.check(build_payment(amount), START_TIME)
    assert len(fsync_calls) == 100
    head_path.write_bytes(synced_head)
    assert get_status(log_path) == "intact" and guard_fixture.get_usage() == "51.00"
    guard_fixture.check_payment("1"), guard_fixture.check_payment("1")
    head_path.write_bytes(synced_head)  # Both appends synced the head file, so it can't lag.
    assert get_status(log_path) == "broken" and guard_fixture.check_payment("1").outcome == "error"
