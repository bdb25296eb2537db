"""Time checks with a budget on short and long logs, and the work that must grow with the job.

Usage: python bench/log.py [--entries 100000] [--pending 1000] [--rounds 9] [--directory DIR]

Times are CPU time, so waiting for the disk is left out, unless they say "wall". Short and long logs
alternate, and each figure is a median. Every timed check must give the answer expected of it.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hanria import Guard
from hanria.skill.log import chain
from hanria.skill.log.verification import VerifyingReader
from hanria.skill.log.writer import format_timestamp
from hanria.website.bundle import collect_program_files

LIMITS = [
    {"per": "day", "amount": {"value": "99000000.00", "currency": "EUR"}},
    {"per": "hour", "count": 99_000_000},
]
MATCH = {"kind": ["transaction"], "max_amount": {"value": "50", "currency": "EUR"}}
MANDATE = {
    "schema_version": "0.3-draft",
    "mandate_id": "bench",
    "purpose": "Refund orders.",
    "default": "escalate",
    "clauses": [{"id": "refunds", "effect": "permit", "match": MATCH, "limits": LIMITS}],
}
PEAK_MEMORY_SCRIPT = """import os, re, runpy, sys
os._exit = sys.exit  # which the scripts end with, and which would skip the `finally`
sys.argv.pop(0)
try: runpy.run_path(sys.argv[0])
finally: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr)
"""
CHECK_ARGUMENTS = ["scripts/check_action.py", "--mandate", "m.json", "--action", "a.json", "--log"]


def build_refund_action(value: str) -> dict[str, object]:
    """Return an action that refunds `value` EUR."""
    amount = {"value": value, "currency": "EUR"}
    return {
        "schema_version": "0.1-draft",
        "requested_by": {"agent": "bench"},
        "operation": {"kind": "transaction", "verb": "refund", "target": "o/1", "amount": amount},
        "justification": "It arrived broken.",
    }


def write_log(path: str, entries: int, span: timedelta) -> None:
    """Write `entries` budgeted permits to `path`, evenly spaced over the `span` that ends now."""
    Guard("m.json", "sample").check(build_refund_action("12.50"))
    body, head, start = (
        next(iter(VerifyingReader("sample"))).body,
        chain.EMPTY_HEAD,
        datetime.now(UTC) - span,
    )
    with open(path, "wb") as file:
        for number in range(entries):
            timestamp = format_timestamp(start + span * number / entries)
            entry, line = chain.create_entry(head, body | {"recorded_at": timestamp})
            file.write(line)
            head = entry.head


def measure_process(*argv: str) -> tuple[float, str]:
    """Run Python with `argv`, assert that it exits 0, and return its CPU seconds and stderr."""
    child = subprocess.Popen(
        [sys.executable, "-S", *argv], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    with child:
        stderr_text = child.stderr.read() if child.stderr else ""
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, stderr_text
    return usage.ru_utime + usage.ru_stime, stderr_text


def measure_checks(
    get_guard: Callable[[], Guard], clock: Callable[[], float] = time.process_time
) -> float:
    """Return the mean seconds per check by `clock`, calling `get_guard()` before each check."""
    action, start = build_refund_action("12.50"), clock()
    assert all(get_guard().check(action) for _ in range(64))
    return (clock() - start) / 64


def measure_log_lengths(entries: int, rounds: int, span: timedelta) -> None:
    """Compare a log of `entries` entries, spread over `span`, with a log of 10 entries."""
    print(f"\n{entries:,} entries in the last {span / timedelta(hours=1):.0f} hours, against 10")
    write_log("long", entries, span)
    for name, argv in (
        ("first check, with no side files", CHECK_ARGUMENTS),
        ("log verify", ["scripts/hanria.py", "log", "verify"]),
    ):
        cpu_seconds, peak_kb = measure_process("-c", PEAK_MEMORY_SCRIPT, *argv, "long")
        print(
            f"  {name:34} {cpu_seconds / entries * 1e6:.0f} µs an entry, {int(peak_kb) // 1024} MB"
        )

    def measure_reused_guard(log: str, clock: Callable[[], float]) -> float:
        guard = Guard("m.json", log)
        guard.check(build_refund_action("1"))
        return measure_checks(lambda: guard, clock)

    variants: dict[str, Callable[[str], float]] = {
        "check_action.py --log": lambda log: measure_process(*CHECK_ARGUMENTS, log)[0],
        "a new Guard for each check": lambda log: measure_checks(lambda: Guard("m.json", log)),
        "one Guard": lambda log: measure_reused_guard(log, time.process_time),
        "one Guard, wall": lambda log: measure_reused_guard(log, time.perf_counter),
    }
    for name, measure_variant in variants.items():
        samples_by_round = []
        for _ in range(rounds):
            remove_log("short")
            write_log("short", 9, timedelta(minutes=1))
            Guard("m.json", "short").check(build_refund_action("1"))
            samples_by_round.append((measure_variant("long"), measure_variant("short")))
        long_ms, short_ms = (
            statistics.median(samples) * 1e3 for samples in zip(*samples_by_round, strict=True)
        )
        print(f"  {name:34} {long_ms:.2f} ms, at 10 {short_ms:.2f} ms: {long_ms / short_ms:.2f}x")
    cpu_seconds, _ = measure_process("scripts/hanria.py", "log", "rotate", "long")
    print(f"  {'log rotate':34} {cpu_seconds:.1f} s")
    remove_log("long")


def measure_pending_requests(count: int) -> None:
    """Open `count` approval requests, and print the CPU time of operations on them."""
    guard, cpu_times = Guard("m.json", "requests"), [time.process_time()]
    request_ids = [
        guard.check(build_refund_action(str(100 + number))).approval or ""
        for number in range(count)
    ]
    cpu_times.append(time.process_time())
    assert [request["id"] for request in guard.pending()] == request_ids
    cpu_times.append(time.process_time())
    assert all(Guard("m.json", "requests").check(build_refund_action("1")) for _ in range(count))
    cpu_times.append(time.process_time())
    assert all(guard.answer(request, True, "owner") for request in request_ids)
    cpu_times.append(time.process_time())
    assert all(guard.check(build_refund_action(str(100 + number))) for number in range(count))
    cpu_times.append(time.process_time())
    steps = zip(
        ("open", "list", "other check", "approve", "use"), cpu_times, cpu_times[1:], strict=False
    )
    summary = ", ".join(f"{name} {(end - start) / count * 1e3:.2f}" for name, start, end in steps)
    print(f"  {count:6,} pending, ms for each: {summary}")
    remove_log("requests")


def remove_log(log: str) -> None:
    """Delete `log` and its sidecar files from the working directory."""
    for path in Path().glob(f"{log}*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def main() -> None:
    """Parse the options, and run the measurements in a temporary directory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--pending", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--directory", help="where the logs go; default the temporary directory")
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory(dir=args.directory) as directory:
        os.chdir(directory)
        documents = {"m.json": MANDATE, "a.json": build_refund_action("12.50")}
        files = {name: json.dumps(document).encode() for name, document in documents.items()}
        for name, content in (collect_program_files() | files).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
        for span in (timedelta(hours=23), timedelta(days=30)):
            measure_log_lengths(args.entries, args.rounds, span)
        print("\nRequests for approval")
        for count in (args.pending // 10, args.pending):
            measure_pending_requests(count)


if __name__ == "__main__":
    main()
