"""The entry points of the bundle's scripts. All but `hanria.py` always print one JSON object."""

from __future__ import annotations

import json
import os

from ..constants import EXIT_CODES, Outcome
from ..errors import HanriaError, UsageError
from ..policy.decision import Decision
from ..strict_json import read_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from datetime import datetime

    ScriptResult = tuple[Mapping[str, object], int]  # The JSON output and the exit code.

_USAGE_BY_SCRIPT = {
    "check_action.py": "check_action.py --mandate FILE --action FILE [--log FILE] "
    "[--signers FILE [--owner NAME]...]",
    "record.py": "record.py append --log FILE --action FILE --outcome FILE, "
    "or record.py verify --log FILE [--expect-head HEX]",
    "detect_runtime.py": "detect_runtime.py",
}


def run_script(
    script: str,
    argv: list[str],
    *,
    templates: str | os.PathLike[str],
    now: datetime | None = None,
    random_bytes: Callable[[int], bytes] = os.urandom,
) -> int:
    """Run the script with the file name `script`, and return its exit code.

    `now` and `random_bytes` replace the clock and the random source, for reproducible examples.
    """
    if script == "hanria.py":
        if (exit_code := try_hook_fast_path(argv, now)) is not None:
            return exit_code
        from .main import main

        return main(argv, program=script, templates=templates, now=now, random_bytes=random_bytes)
    handlers: dict[str, Callable[[], ScriptResult]] = {
        "check_action.py": lambda: _run_check_action(argv, now, random_bytes),
        "record.py": lambda: _run_record(argv, now),
        "detect_runtime.py": lambda: _run_detect_runtime(argv),
    }
    handler = handlers[script]
    try:
        output, exit_code = handler()
    except UsageError:
        output, exit_code = build_failure_output(script, f"Usage: {_USAGE_BY_SCRIPT[script]}")
    except HanriaError as error:
        output, exit_code = build_failure_output(script, f"{error}.")
    except (Exception, KeyboardInterrupt) as error:
        output, exit_code = build_failure_output(script, Decision.from_exception(error).reason)
    print(json.dumps(output, indent=2))
    return exit_code


def try_hook_fast_path(argv: list[str], now: datetime | None = None) -> int | None:
    """Run the hook without argparse if `argv` is as `hook install` writes it, or return None."""
    if argv[:1] != ["hook"]:
        return None
    from ..hook.main import try_run_hook

    return try_run_hook(argv[1:], now)


def build_failure_output(script: str, reason: str) -> ScriptResult:
    """Return the JSON output and the exit code of `script` for a failure with `reason`."""
    if script == "check_action.py":
        return Decision(Outcome.ERROR, reason).to_dict(), EXIT_CODES[Outcome.ERROR]
    return {"status": "error", "reason": reason}, 2 if script == "detect_runtime.py" else 3


def _run_check_action(
    argv: list[str], now: datetime | None, random_bytes: Callable[[int], bytes]
) -> ScriptResult:
    owners: list[str] = []
    options = _parse_options(
        argv, "--mandate", "--action", optional=("--log", "--signers"), owners=owners
    )
    if owners or options.keys() & {"--log", "--signers"}:
        from ..guard.guard import Guard

        guard = Guard(
            options["--mandate"],
            options.get("--log"),
            options.get("--signers"),
            owners,
            random_bytes=random_bytes,
        )
        decision = guard.check(read_json(options["--action"]), now).decision
    else:
        from ..policy.mandate import evaluate_documents

        decision = evaluate_documents(
            read_json(options["--mandate"]), read_json(options["--action"]), now
        )
    return decision.to_dict(), EXIT_CODES[decision.outcome]


def _run_record(argv: list[str], now: datetime | None) -> ScriptResult:
    from ..log import verification

    match argv:
        case ["append", *arguments]:
            options = _parse_options(arguments, "--log", "--action", "--outcome")
            result = verification.append_decision(
                options["--log"],
                read_json(options["--action"]),
                read_json(options["--outcome"]),
                now,
            )
        case ["verify", *arguments]:
            options = _parse_options(arguments, "--log", optional=("--expect-head",))
            result = verification.verify_log(options["--log"], options.get("--expect-head"))
        case _:
            raise UsageError
    return result, verification.EXIT_CODES[result["status"]]


def _run_detect_runtime(argv: list[str]) -> ScriptResult:
    from . import runtime

    _parse_options(argv)
    result = runtime.detect_runtime()
    return result, runtime.EXIT_CODES[result["status"]]


def _parse_options(
    argv: list[str], *required: str, optional: tuple[str, ...] = (), owners: list[str] | None = None
) -> dict[str, str]:
    """Parse `--name value` and `--name=value`. Append each `--owner` to `owners`, if given.

    argparse exits 2 on an error and 0 on --help, which here would mean escalate and permit.
    """
    options, arguments = {}, iter(argv)
    for argument in arguments:
        name, separator, value = argument.partition("=")
        value = value if separator else next(arguments, "")
        if value and name == "--owner" and owners is not None:
            owners.append(value)
        elif value and name not in options and name in (*required, *optional):
            options[name] = value
        else:
            raise UsageError
    if not options.keys() >= set(required):
        raise UsageError
    return options
