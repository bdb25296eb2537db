"""Time the hook, as `hook install` sets it up, beside a bare interpreter.

Usage: python bench/hook.py [--rounds 40] [--files 20000] [--entries 10000]

Each figure is the shortest of the rounds, for a whole process that decides under the coding-agent
mandate and logs. It is given against `python -I -c pass` in an empty virtual environment, and
against the same with `-S`, which the hook's own command also has. That command is the one that
`hook install` wrote, without the shell that a host starts it in.
`hook suggest` runs once, on a log in which the user allowed every call at the host's prompt.
"""

import argparse
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
import venv
from itertools import cycle, islice
from pathlib import Path

from hanria.skill.log import chain
from hanria.skill.log.verification import VerifyingReader
from hanria.website.bundle import collect_program_files

COMPOUND_COMMAND = "cd src && pytest -q tests 2>&1 | tail -20; git --no-pager diff --stat HEAD~1"
SESSION_FIELDS = {"session_id": "123e4567-e89b-12d3-a456-426614174000"}
TOOL_CALLS_BY_LABEL = {
    "a compound command": ("Bash", {"command": COMPOUND_COMMAND}),
    "a simple command": ("Bash", {"command": "git status"}),
    "an edit": ("Edit", {"file_path": "src/0/0.py", "new_string": "a"}),
    "a search of the project": ("Grep", {"pattern": "a"}),
    "a glob of 100 files": ("Bash", {"command": "wc -l src/0/*.py"}),
}


def run_process(
    argv: list[str], directory: Path, stdin_text: str = ""
) -> tuple[bytes, float, float]:
    """Run `argv`, and return its stdout, and its wall time and CPU time in milliseconds."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    process = subprocess.run(
        argv, cwd=directory, input=stdin_text.encode(), capture_output=True, check=True
    )
    wall_time, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return process.stdout, wall_time * 1e3, (sum(after[:2]) - sum(before[:2])) * 1e3


def measure_process(argv: list[str], directory: Path, stdin_text: str) -> tuple[float, float]:
    """Return the wall time and CPU time of `argv`, which prints nothing if the call passes."""
    stdout, wall_time, cpu_time = run_process(argv, directory, stdin_text)
    assert not stdout, stdout
    return wall_time, cpu_time


def install_test_project(temporary_directory: Path, file_count: int) -> list[str]:
    """Make a project with the hook installed, and return the hook's command."""
    contents = {f"skill/{name}": data for name, data in collect_program_files().items()}
    contents |= {f"project/src/{n // 100}/{n}.py": b"" for n in range(file_count)}
    contents |= {"project/.env": b"", "project/.gitignore": b".env\n"}
    for name, data in contents.items():
        (temporary_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (temporary_directory / name).write_bytes(data)
    script = [sys.executable, str(temporary_directory / "skill/scripts/hanria.py")]
    steps = [["git", "init"], ["git", "add", "-A"], [*script, "init", "coding-agent"]]
    for argv in (
        *steps,
        [*script, "hook", "install", "--log", str(temporary_directory / "log.jsonl")],
    ):
        subprocess.run(argv, cwd=temporary_directory / "project", check=True, capture_output=True)
    settings = json.loads((temporary_directory / "project/.claude/settings.local.json").read_text())
    return shlex.split(settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].split(" || ")[0])


def measure_suggestions(hook_argv: list[str], project: Path, entry_count: int) -> float:
    """Return the CPU seconds of `hook suggest` on `entry_count` approvals of 20 commands."""
    source_log, log = project.parent / "approvals.jsonl", project.parent / "repeated.jsonl"
    for number in range(20):
        tool_input = {"command": f"cd src && make task-{number} 2>&1 | tail -20"}
        event = {"tool_name": "Bash", "tool_input": tool_input, "tool_use_id": str(number)}
        for options in ([], ["--after"]):
            argv = [*hook_argv, "--log", str(source_log), *options]
            run_process(argv, project, json.dumps(event | SESSION_FIELDS))
    bodies = [entry.body for entry in VerifyingReader(str(source_log))][1::2]
    head = chain.EMPTY_HEAD
    with log.open("wb") as file:
        for body in islice(cycle(bodies), entry_count):
            entry, line = chain.create_entry(head, body)
            file.write(line)
            head = entry.head
    Path(f"{log}.head").write_text(json.dumps({"head": head.digest, "count": entry_count}))
    argv = [*hook_argv[: hook_argv.index("hook") + 1], "suggest", "--log", str(log)]
    stdout, _, cpu_time = run_process(argv, project)
    assert b"Saved 0 of 10 suggestions" in stdout, stdout
    return cpu_time / 1e3


def main() -> None:
    """Parse the options, and time the hook in a temporary project."""
    parser = argparse.ArgumentParser(description="Time the hook.")
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--entries", type=int, default=10_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        temporary_directory = Path(os.path.realpath(name))
        hook_argv, project = (
            install_test_project(temporary_directory, args.files),
            temporary_directory / "project",
        )
        venv.create(temporary_directory / "empty", symlinks=True)
        python = str(temporary_directory / "empty/bin/python")
        jobs = {
            "python -I -c pass": ([python, "-I", "-c", "pass"], ""),
            "python -I -S -c pass": ([python, "-I", "-S", "-c", "pass"], ""),
            "that, with json and hashlib": ([python, "-I", "-S", "-c", "import json, hashlib"], ""),
        }
        for label, (tool, tool_input) in TOOL_CALLS_BY_LABEL.items():
            jobs[label] = (
                hook_argv,
                json.dumps({"tool_name": tool, "tool_input": tool_input} | SESSION_FIELDS),
            )
        # Interleaved, so that background load affects all jobs equally.
        rounds = [
            [measure_process(argv, project, stdin_text) for argv, stdin_text in jobs.values()]
            for _ in range(args.rounds)
        ]
        suggest_seconds = measure_suggestions(hook_argv, project, args.entries)
    minima = [
        [min(samples) for samples in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)
    ]
    for label, (wall_time, cpu_time) in zip(jobs, minima, strict=True):
        ratios = (
            f"{wall_time / minima[0][0]:.1f}x bare, {wall_time / minima[1][0]:.1f}x bare with -S"
        )
        cpu_summary = f"CPU {cpu_time:5.1f} ms, {cpu_time / minima[0][1]:.1f}x"
        print(f"{label:28} {wall_time:6.1f} ms, {ratios}; {cpu_summary}")
    print(f"hook suggest, {args.entries:,} entries: CPU {suggest_seconds:.1f} s")


if __name__ == "__main__":
    main()
