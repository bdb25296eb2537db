"""Concurrent processes and threads, and processes that are killed."""

import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from hanria.skill.log import verification
from tests.fixtures.paths import CASES_DIRECTORY
from tests.fixtures.skill import build_payment
from tests.hanria.skill.guard.guard_fixture import START_TIME, get_test_time

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
MUTATING_CALLS = {"open", "truncate", "write", "fsync", "replace", "remove", "mkdir", "execute"}


def fork_process(callback):
    """Run `callback` in a child process, which exits with 0 if its result is truthy."""
    if pid := os.fork():
        return pid
    try:
        os._exit(0 if callback() else 1)
    finally:
        os._exit(70)


def wait_for_exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def count_concurrent_successes(callback):
    """Start `callback` in 16 processes at once, and return how many get a truthy result."""
    read_descriptor, write_descriptor = os.pipe()
    pids = [fork_process(lambda: os.read(read_descriptor, 1) and callback()) for _ in range(16)]
    os.write(write_descriptor, bytes(16))
    exit_codes = [wait_for_exit_code(pid) for pid in pids]
    os.close(read_descriptor), os.close(write_descriptor)
    assert set(exit_codes) <= {0, 1}
    return exit_codes.count(0)


def run_until_killed(step, callback):
    """Run `callback` in a child process, killed after `step` calls from `MUTATING_CALLS`."""
    countdown = count(step, -1)

    def profile_call(frame, event, function):
        if event == "c_call" and function.__name__ in MUTATING_CALLS and next(countdown) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    return wait_for_exit_code(fork_process(lambda: sys.setprofile(profile_call) or callback()))


@pytest.mark.parametrize("deletes_lock_file", [False, True])
def test_concurrent_processes_do_not_exceed_budget(guard_fixture, deletes_lock_file):
    def check_payment():
        if deletes_lock_file:
            guard_fixture.log.with_name("log.jsonl.lock").unlink(missing_ok=True)
        return guard_fixture.check_payment("30")

    assert count_concurrent_successes(check_payment) == 6 and guard_fixture.get_usage() == "180.00"
    assert verification.verify_log(str(guard_fixture.log))["entries"] == 16
    assert len(guard_fixture.create_guard().pending(START_TIME)) == 1


def test_concurrent_processes_answer_and_use_approval_once(guard_fixture):
    pending_ruling = guard_fixture.check_payment("90")

    def try_approve():
        try:
            return guard_fixture.approve(pending_ruling)
        except ValueError:
            return False

    assert count_concurrent_successes(try_approve) == 1
    assert (
        count_concurrent_successes(lambda: guard_fixture.check_payment("90")) == 1
        and guard_fixture.get_usage() == "90.00"
    )


def test_threads_sharing_guard_do_not_exceed_budget(guard_fixture):
    guard = guard_fixture.create_guard()
    with ThreadPoolExecutor(8) as pool:
        rulings = list(pool.map(lambda _: guard.check(build_payment("3"), START_TIME), range(100)))
    assert [
        sum(ruling.outcome == outcome for ruling in rulings) for outcome in ("permit", "escalate")
    ] == [66, 34]


@pytest.mark.parametrize("scenario", ["charge", "rebuild", "request", "approve", "use"])
def test_kill_at_any_step_loses_no_charge_and_revives_no_approval(guard_fixture, scenario):
    for step in count():
        for path in guard_fixture.directory.glob("log.jsonl*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        guard_fixture.check_payment("50")
        pending_ruling = guard_fixture.check_payment("90") if scenario != "request" else None
        if scenario == "use":
            guard_fixture.approve(pending_ruling)
        if scenario == "rebuild":
            shutil.rmtree(guard_fixture.state_directory)
        callback = {
            "request": lambda: guard_fixture.check_payment("90").approval,
            "approve": lambda pending_ruling=pending_ruling: guard_fixture.approve(pending_ruling),
            "use": lambda: guard_fixture.check_payment("90"),
        }.get(scenario, lambda: guard_fixture.check_payment("7"))
        exit_code = run_until_killed(step, callback)
        assert exit_code in (0, -signal.SIGKILL)

        assert {
            guard_fixture.check_payment("90").outcome,
            guard_fixture.check_payment("90").outcome,
        } <= {"permit", "escalate"}
        bodies = [entry.body for entry in verification.VerifyingReader(str(guard_fixture.log))]
        approval_count = sum("action" not in body for body in bodies)
        permitted_amounts = [
            int(body["action"]["operation"]["amount"]["value"])
            for body in bodies
            if body.get("outcome", {}).get("outcome") == "permit"
        ]
        assert (
            permitted_amounts.count(90) == approval_count <= 1
            and guard_fixture.get_usage() == f"{sum(permitted_amounts)}.00"
        )
        assert len(guard_fixture.create_guard().pending(START_TIME)) == 1
        guard_fixture.check_payment("1", days=1)
        assert not guard_fixture.create_guard().pending(get_test_time(days=1))
        assert not guard_fixture.query_state("SELECT id FROM pending_requests")
        if exit_code == 0:
            assert scenario == "request" or len(permitted_amounts) == 2
            break
    assert step > 10


def test_kill_during_migration_loses_no_pending_request(guard_fixture):
    for step in count():
        shutil.rmtree(guard_fixture.state_directory, ignore_errors=True)
        shutil.copytree(
            CASES_DIRECTORY / "log-state-2", guard_fixture.directory, dirs_exist_ok=True
        )
        exit_code = run_until_killed(step, lambda: guard_fixture.create_guard().pending(START_TIME))
        (request,) = guard_fixture.create_guard().pending(START_TIME)
        assert guard_fixture.check_payment("90").approval == request["id"]
        assert all(
            path.name.startswith("state.sqlite3")
            for path in guard_fixture.state_directory.iterdir()
        )
        if exit_code == 0:
            break
    assert step > 10
