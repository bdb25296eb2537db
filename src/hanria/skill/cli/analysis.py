"""The commands that analyze a mandate before it is used: `test` and `diff`."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from ..analysis.case_runner import CaseResult, read_cases, run_cases
from ..analysis.replay import replay_log
from ..analysis.semantic_diff import Change, compare_mandates
from ..constants import Outcome
from ..credentials.scanner import mask_credentials
from ..errors import DocumentError, format_count
from ..guard.call import Ruling
from ..guard.guard import Guard
from ..hook import main as hook
from ..hook.tool_calls import ToolCall
from ..policy.decision import Decision
from ..policy.mandate import Mandate
from ..policy.mandate_file import load_mandate
from .output import CommandResult, add_command

_MAX_TEXT_RESULTS = 20  # For each category of replayed decision.
_MAX_JSON_RESULTS = 10_000


def add_commands(subparsers: Any) -> None:
    """Register the `test` and `diff` commands."""
    parser = add_command(subparsers, "test", run_test, "run cases that have expected answers")
    parser.epilog = (
        'CASES is a JSON list, or has one case on each line: {"operation": {"kind": "file", '
        '"verb": "read", "target": "/a/.env"}, "expect": "deny"}. In place of "operation" there '
        'may be a whole "action", a "tool" and its "arguments", or the "tool_name" and '
        '"tool_input" that the hook would get. Exit 1 if a case fails.'
    )
    parser.add_argument("mandate", metavar="MANDATE")
    parser.add_argument("cases", metavar="CASES")

    parser = add_command(subparsers, "diff", run_diff, "say what became looser or tighter")
    parser.add_argument("old", metavar="OLD")
    parser.add_argument("new", metavar="NEW")
    parser.add_argument("--log", metavar="FILE", help="replay its decisions under both")
    parser.add_argument("--strict", action="store_true", help="exit 1 if anything is looser")


def run_test(args: Namespace) -> CommandResult:
    """Run a file of cases against the mandate. Exit with code 1 if any fails."""
    results = list(run_cases(args.mandate, read_cases(args.cases), args.clock, _decide_hook_event))
    failures = [_serialize_failure(result) for result in results if not result.passed]
    lines = []
    for failure in failures:
        name = f"{failure['name']}: " if failure["name"] else ""
        lines.append(f"{args.cases}:{failure['line']}: {name}expected {failure['expected']},")
        lines.append(f"  but got {failure['outcome']}: {failure['reason']}")
    case_count_text = format_count(len(results), "case")
    lines.append(
        f"failed: {len(failures)} of {case_count_text}."
        if failures
        else f"passed: {case_count_text}."
    )
    counts = {"passed": len(results) - len(failures), "failed": len(failures)}
    status = "failed" if failures else "passed"
    return CommandResult(
        {"status": status, **counts, "failures": failures}, lines, int(bool(failures))
    )


def _decide_hook_event(guard: Guard, event: dict[str, Any], now: datetime | None) -> Ruling:
    try:
        call = ToolCall(event, guard.load_mandate(), guard.list_protected_paths())
    except DocumentError as error:
        return Ruling(Decision(Outcome.ERROR, f"{error}."))
    return hook.decide_tool_call(guard, call, now, "claude-code")


def _serialize_failure(result: CaseResult) -> dict[str, Any]:
    case: Any = mask_credentials(result.case)
    clause_suffix = f" by clause {case['clause']!r}" if "clause" in case else ""
    return {
        "line": result.line,
        "name": case.get("name"),
        "expected": result.case["expect"] + clause_suffix,
        "outcome": result.decision.outcome,
        "clause": result.decision.clause,
        "reason": result.decision.reason,
    }


def run_diff(args: Namespace) -> CommandResult:
    """Compare two mandates, and replay `--log` under both if it is given."""
    old, new = load_mandate(args.old), load_mandate(args.new)
    changes = compare_mandates(old, new)
    is_looser = any(change.direction == "looser" for change in changes)
    data: dict[str, Any] = {
        "looser": is_looser,
        "changes": [change.to_dict() for change in changes],
    }
    lines = [line for change in changes for line in _format_change(change)]
    if not is_looser:
        lines.append("Nothing is looser." if changes else "The two mandates are equivalent.")
    if args.log is not None:
        data["replay"] = _summarize_replay(args.log, old, new)
        lines += ["", *_format_replay(args.log, data["replay"])]
    return CommandResult(data, lines, int(is_looser and args.strict))


def _format_change(change: Change) -> Iterator[str]:
    yield f"{change.direction}: {change.description}"
    if change.example:
        yield f"  For example: {json.dumps(change.example['operation'], ensure_ascii=False)}"
        yield f"  {change.example_effect}"


def _summarize_replay(log_path: str, old: Mandate, new: Mandate) -> dict[str, Any]:
    counts = {"decisions": 0, "changed": 0, "unknown": 0}
    results: dict[str, list[Any]] = {"changed": [], "unknown": []}
    for result in replay_log(log_path, old, new):
        counts["decisions"] += 1
        if result.unknown_reason or result.old_outcome != result.new_outcome:
            category = "unknown" if result.unknown_reason else "changed"
            counts[category] += 1
            if counts[category] <= _MAX_JSON_RESULTS:
                results[category].append(result.to_dict())
    return {**counts, "changes": results["changed"], "unknowns": results["unknown"]}


def _format_replay(log_path: str, summary: dict[str, Any]) -> Iterator[str]:
    if not summary["decisions"]:
        yield f"{log_path} contains no decisions to replay."
        return
    decision_count_text = format_count(summary["decisions"], "decision")
    yield f"Of {decision_count_text} in {log_path}, {summary['changed']} would change."
    for result in summary["changes"][:_MAX_TEXT_RESULTS]:
        operation = json.dumps(result["operation"], ensure_ascii=False)
        change = f"from {result['before']} to {result['after']}"
        yield f"  Entry {result['entry']}, {change}: {operation}"
    if summary["unknown"]:
        yield f"For {summary['unknown']} more, the log has too little data for a replay."
    for result in summary["unknowns"][:_MAX_TEXT_RESULTS]:
        yield f"  Entry {result['entry']}: {result['unknown']}."
    if max(summary["changed"], summary["unknown"]) > _MAX_TEXT_RESULTS:
        json_hint = f"--json lists up to {_MAX_JSON_RESULTS:,}."
        yield f"Only the first {_MAX_TEXT_RESULTS} are shown. {json_hint}"
