"""Time the skill beside cedarpy and a bare interpreter, in a clean virtual environment.

Usage: python bench/skill.py [--rounds 7] [--only check|process|loading|sizes]

cedarpy gets the same rules as a pre-parsed policy set, and only decides. `Mandate.check` also
validates, scans and digests each action, and its decision is made a dict.
Every action is distinct, and both must agree on all.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import uuid
import venv
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from hanria.skill import Mandate, evaluate_documents
from hanria.skill.analysis.semantic_diff import compare_mandates
from hanria.website.bundle import collect_program_files

CEDARPY_REQUIREMENT = "cedarpy==4.12.2"
ROOT = Path(__file__).resolve().parents[1]
VENV_DIRECTORY = ROOT / ".cache/tools/bench-skill"
Json = dict[str, Any]


def build_mandate(count: int) -> Json:
    """Return a mandate of `count` clauses. A quarter deny a subdirectory of a permitted path."""
    denials = [("deny", f"/srv/team-{n}/private/") for n in range(count // 4)]
    permits = [("permit", f"/srv/team-{n}/") for n in range(count - count // 4)]
    match = {"kind": ["file"], "verb": ["read", "list"]}
    return {
        "schema_version": "0.2-draft",
        "mandate_id": "bench",
        "purpose": "Read the teams' folders.",
        "not_valid_after": "2099-01-01T00:00:00Z",
        "default": "deny",
        "clauses": [
            {"id": f"c{n}", "effect": effect, "match": {**match, "target_prefix": [prefix]}}
            for n, (effect, prefix) in enumerate(denials + permits)
        ],
    }


def build_action(target: str, **parameters: object) -> Json:
    """Return an action that reads the file `target`, with optional `parameters`."""
    operation: Json = {"kind": "file", "verb": "read", "target": target}
    return {
        "schema_version": "0.1-draft",
        "requested_by": {"agent": "bench"},
        "operation": operation | ({"parameters": parameters} if parameters else {}),
        "justification": "Needed for the weekly summary.",
    }


def measure_fastest(rounds: int, *jobs: Callable[[], object]) -> list[float]:
    """Return each job's shortest time. Jobs are interleaved to share background load."""
    return [
        min(times)
        for times in zip(*(map(measure_cpu_seconds, jobs) for _ in range(rounds)), strict=True)
    ]


def measure_cpu_seconds(job: Callable[[], object]) -> float:
    """Return the CPU time of `job`, with that of any process that it starts."""

    def read_cpu_time() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = read_cpu_time()
    job()
    return read_cpu_time() - start


def compare_checks(count: int, needs_full_scan: bool, rounds: int) -> None:
    """Time a check against `count` clauses, in the skill and in cedarpy."""
    import cedarpy  # type: ignore[import-not-found]

    document, rng = build_mandate(count), random.Random(count)
    mandate = Mandate.from_dict(document)
    policies = cedarpy.PolicySet.from_str(
        "".join(
            f"{'permit' if clause['effect'] == 'permit' else 'forbid'}(principal, "
            'action in [Action::"read", Action::"list"], resource) when { context.kind == "file" '
            f'&& context.target like "{clause["match"]["target_prefix"][0]}*" }};'
            for clause in document["clauses"]
        )
    )
    entities = cedarpy.Entities.from_json_str("[]")
    targets = [  # About a quarter match no clause, which is the skill's slowest case.
        f"/srv/team-{rng.randrange(count)}/{rng.choice(['private', 'a', 'b'])}/{n}.txt"
        for n in range(300 if count > 100 else 2000)
    ]
    scanned_parameters = {
        "author": "Mara",
        "max_tokens": 200,
        "run": str(uuid.UUID(int=count << 90)),
    }
    actions = [
        build_action(target, **(scanned_parameters if needs_full_scan else {}))
        for target in targets
    ]
    principal_fields = {
        "principal": 'Agent::"bench"',
        "action": 'Action::"read"',
        "resource": 'File::"any"',
    }
    requests = [
        principal_fields | {"context": {"kind": "file", "target": target}} for target in targets
    ]

    def run_hanria() -> list[bool]:
        return [mandate.check(action).to_dict()["outcome"] == "permit" for action in actions]

    def run_cedar() -> list[bool]:
        return [cedarpy.is_authorized(request, policies, entities).allowed for request in requests]

    assert run_hanria() == run_cedar() and any(run_hanria()) and not all(run_hanria())
    hanria_rate, cedar_rate = (
        len(targets) / duration for duration in measure_fastest(rounds, run_hanria, run_cedar)
    )
    label = f"check, {count} clauses{', words that need a full scan' * needs_full_scan}"
    print(
        f"{label:52} {hanria_rate:8,.0f}/s, cedarpy {cedar_rate:7,.0f}/s: "
        f"{hanria_rate / cedar_rate:.1f}x"
    )


def measure_checks(args: argparse.Namespace, _: Path) -> None:
    """Run `compare_checks` for mandates of 4 to 1,000 clauses."""
    for count, needs_full_scan in ((4, False), (100, False), (1000, False), (4, True)):
        compare_checks(count, needs_full_scan, args.rounds)


def measure_process(args: argparse.Namespace, directory: Path) -> None:
    """Time a check in a new process, including the interpreter's start-up."""
    (directory / "m.json").write_text(json.dumps(build_mandate(4)))
    (directory / "a.json").write_text(json.dumps(build_action("/srv/team-1/a.txt")))

    def build_python_job(*argv: str) -> Callable[[], object]:
        options: Json = {"cwd": directory, "stdout": subprocess.DEVNULL}
        return lambda: subprocess.run([sys.executable, "-I", *argv], check=True, **options)

    bare_seconds, check_seconds = measure_fastest(
        args.rounds * 5,
        build_python_job("-c", "pass"),
        build_python_job("scripts/check_action.py", "--mandate", "m.json", "--action", "a.json"),
    )
    print(
        f"{'check_action.py':52} {check_seconds * 1e3:.1f} ms, "
        f"bare {bare_seconds * 1e3:.1f}: {check_seconds / bare_seconds:.1f}x"
    )


def measure_loading(args: argparse.Namespace, _: Path) -> None:
    """Time loading and comparing mandates of up to 1,000 clauses."""
    for count in (4, 200, 1000):
        (duration,) = measure_fastest(
            args.rounds * 3, partial(Mandate.from_dict, build_mandate(count))
        )
        print(f"{f'from_dict, {count} clauses':52} {duration * 1e3:.2f} ms")
    old, new = build_mandate(1000), build_mandate(1000)
    del new["clauses"][:250:5]
    (duration,) = measure_fastest(
        2, partial(compare_mandates, Mandate.from_dict(old), Mandate.from_dict(new))
    )
    print(f"{'diff, 1000 clauses with 50 removed':52} {duration * 1e3:.0f} ms")


def measure_large_inputs(_: argparse.Namespace, __: Path) -> None:
    """Time worst-case inputs at 125 kB and 1 MB. Linear time gives a ratio near 8."""

    def build_target_input(repeated_text: str) -> Callable[[int], tuple[Json, Json]]:
        width = len(repeated_text.encode())
        return lambda size: (
            build_mandate(4),
            build_action("/srv/%" + repeated_text * (size // width)),
        )

    def build_overlapping_input(size: int) -> tuple[Json, Json]:
        mandate = build_mandate(size // 130)
        return mandate | {"clauses": mandate["clauses"][::-1]}, build_action("/srv/a")

    def build_pattern_input(size: int) -> tuple[Json, Json]:
        mandate = build_mandate(4) | {"schema_version": "0.3-draft"}
        mandate["clauses"][0]["match"] = {"kind": ["file"], "target_name": ["*a*a*b", ".env.*"]}
        return mandate, build_action("/srv/" + "a" * (size // 2) + "/a" * (size // 4))

    inputs = {
        "patterns for a long target": build_pattern_input,
        "many clauses": lambda size: (build_mandate(size // 130), build_action("/srv/a")),
        "many overlapping clauses": build_overlapping_input,
        "many parameters": lambda size: (
            build_mandate(4),
            build_action("/srv/a", **{f"key{n}": n for n in range(size // 20)}),
        ),
        **{
            f"a target of {repeated_text!a}": build_target_input(repeated_text)
            for repeated_text in (
                "a",
                "a/",
                "25",
                "\u0301\u0323",
                "key=",
                "sk-",
                "basic ",
                "a://b:",
            )
        },
    }
    for name, build_input in inputs.items():
        small, large = build_input(125_000), build_input(1_000_000)
        assert "larger than" not in evaluate_documents(*large).reason
        small_seconds, large_seconds = measure_fastest(
            2, partial(evaluate_documents, *small), partial(evaluate_documents, *large)
        )
        print(
            f"{name + ', 1 MB':52} {large_seconds * 1e3:6.0f} ms, "
            f"{large_seconds / small_seconds:.1f}x an eighth of it"
        )


def main() -> None:
    """Parse the options, and run the selected measurements."""
    benchmarks = {
        "check": measure_checks,
        "process": measure_process,
        "loading": measure_loading,
        "sizes": measure_large_inputs,
    }
    parser = argparse.ArgumentParser(description="Time the skill.")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", choices=benchmarks)
    args = parser.parse_args()
    if Path(sys.prefix) != VENV_DIRECTORY:
        interpreter = str(VENV_DIRECTORY / "bin/python")
        venv.create(VENV_DIRECTORY, symlinks=True, with_pip=True)
        install = [interpreter, "-m", "pip", "install", "-q", CEDARPY_REQUIREMENT]
        subprocess.run([*install, "--disable-pip-version-check"], check=True)
        os.execve(
            interpreter, [interpreter, *sys.argv], os.environ | {"PYTHONPATH": str(ROOT / "src")}
        )
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name, content in collect_program_files().items():
            Path(temporary_directory, name).parent.mkdir(parents=True, exist_ok=True)
            Path(temporary_directory, name).write_bytes(content)
        for name in [args.only] if args.only else benchmarks:
            benchmarks[name](args, Path(temporary_directory))


if __name__ == "__main__":
    main()
