"""Read and run a file of test cases: actions and tool calls with their expected outcomes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from .. import strict_json
from ..constants import EXIT_CODES, MAX_BYTES, Outcome
from ..credentials.scanner import mask_credentials
from ..errors import DocumentError, Problem
from ..guard.call import Call, Ruling
from ..guard.guard import Guard
from ..json_locations import find_line_numbers
from ..policy import schema
from ..policy.action import build_action_document
from ..policy.decision import Decision
from ..policy.directory_scan import find_restricted_contents
from ..policy.mandate import Mandate
from ..policy.tool_mapping import map_tool_call

# Decides a case that calls a coding agent's built-in tool, as the hook would.
HostToolEvaluator = Callable[[Guard, dict[str, Any], datetime | None], Ruling]
_INPUT_FIELDS = ("action", "operation", "tool", "tool_name")
_REQUIRED_FIELD_BY_FIELD = {"arguments": "tool", "tool_input": "tool_name", "cwd": "tool_name"}
_MAX_REPEAT_COUNT = 1000


def _validate_case_input(case: Any) -> Sequence[Problem]:
    if sum(field in case for field in _INPUT_FIELDS) != 1:
        return [Problem("needs one of action, operation, tool and tool_name", "Give exactly one")]
    for field, required_field in _REQUIRED_FIELD_BY_FIELD.items():
        if field in case and required_field not in case:
            return [Problem(f"requires {required_field}", "Remove it", (field,))]
    # Otherwise a malformed action would pass `"expect": "deny"` under any mandate.
    if "action" in case:
        return [
            problem.prepend_path("action")
            for problem in schema.validate_action_schema(case["action"])
        ]
    return ()


_validate_case = schema.combine_rules(
    schema.build_object_rule(
        {"expect": schema.build_enum_rule(*EXIT_CODES)},
        {
            "name": schema.validate_text,
            "action": schema.validate_object,
            "operation": schema.validate_operation_schema,
            "tool": schema.validate_text,
            "arguments": schema.validate_object,
            "tool_name": schema.validate_text,
            "tool_input": schema.validate_object,
            "cwd": schema.validate_text,
            "clause": schema.validate_text,
            "times": schema.build_integer_rule(1, _MAX_REPEAT_COUNT),
        },
    ),
    _validate_case_input,
)


class CaseResult(NamedTuple):
    """The decision for the test case at `line`."""

    line: int
    case: dict[str, Any]
    decision: Decision

    @property
    def passed(self) -> bool:
        """Whether the outcome, and the clause if the case names one, are as expected."""
        clause = self.decision.clause
        has_expected_outcome = self.decision.outcome == self.case["expect"]
        return bool(has_expected_outcome and self.case.get("clause", clause) == clause)


def read_cases(file: str) -> list[tuple[int, dict[str, Any]]]:
    """Return `(line number, case)` pairs from a JSON array or a JSON Lines file."""
    try:
        cases = _parse_cases(strict_json.read_bytes(file))
        for line, case in cases:
            if _validate_case(case):
                # Validate a masked copy, since the message quotes keys.
                problem = (_validate_case(mask_credentials(case)) or _validate_case({}))[0]
                raise DocumentError(
                    f"line {line}: {str(problem.prepend_path('case')).removesuffix('.')}"
                )
        if not cases:
            raise DocumentError("it has no cases")
    except DocumentError as error:
        raise DocumentError(f"{file}: {error}") from None
    return cases


def _parse_cases(data: bytes) -> list[tuple[int, Any]]:
    if len(data) > MAX_BYTES:
        raise DocumentError(f"it is larger than {MAX_BYTES:,} bytes")
    text = re.sub("\r\n?", "\n", strict_json.decode_text(data))
    if not re.match(r"\s*\{.*\}\s*\n", text):
        document = strict_json.parse_json(text)
        if not isinstance(document, list):
            return [(1, document)]
        return list(
            zip(
                find_line_numbers(text, [(index,) for index in range(len(document))]),
                document,
                strict=True,
            )
        )
    cases = []
    for line_number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                cases.append((line_number, strict_json.parse_json(line)))
            except DocumentError:
                # Parse again with padding, so that the error has the file's line number.
                strict_json.parse_json("\n" * (line_number - 1) + line)
    return cases


def run_cases(
    file: str,
    cases: list[tuple[int, dict[str, Any]]],
    now: datetime | None,
    evaluate_host_tool: HostToolEvaluator,
) -> Iterator[CaseResult]:
    """Run `cases` against the mandate in `file`. Each case has its own budgets and log."""
    logless_guard = Guard(file)
    mandate = logless_guard.load_mandate()
    has_limits = any(clause.limits for clause in mandate.clauses)

    def evaluate_case(guard: Guard, case: dict[str, Any]) -> Decision:
        if "tool_name" in case:
            return evaluate_host_tool(guard, case, now).decision
        return guard.decide(_build_call(mandate, case), now, mandate).decision

    for line, case in cases:
        decision = evaluate_case(logless_guard, case)
        if has_limits and decision.outcome == Outcome.ESCALATE:
            with TemporaryDirectory() as temporary_directory:
                guard = Guard(file, os.path.join(temporary_directory, "log.jsonl"))
                for _ in range(case.get("times", 1)):
                    decision = evaluate_case(guard, case)
        yield CaseResult(line, case, decision)


def _build_call(mandate: Mandate, case: dict[str, Any]) -> Call:
    def build_actions(operations: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [
            build_action_document(operation, "test", "A test of the mandate.")
            for operation in operations
        ]

    if "tool" in case:
        mapping = map_tool_call(mandate, case["tool"], case.get("arguments"))
        escalation_reasons = find_restricted_contents(mandate, mapping.operations)
        return Call(
            build_actions(mapping.operations),
            build_actions(mapping.aliases),
            escalation_reasons,
            denial=mapping.denial,
        )
    return Call([case["action"]] if "action" in case else build_actions([case["operation"]]))
