"""The commands that author a mandate: init, renew, validate, brief, test and diff."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

from hanria.resources import SOURCES_DIRECTORY
from hanria.skill.cli.main import main
from hanria.skill.guard.guard import Guard
from tests.fixtures.skill import (
    SECRET,
    ScriptResult,
    build_action,
    build_amount,
    build_clause,
    build_current_mandate,
    build_payment,
)

NOW = datetime(2030, 1, 1, tzinfo=UTC)
PAYMENT_OPERATION = {"kind": "transaction", "verb": "pay", "target": "invoices/1"}
TOOL_MAPPINGS = {"pay": [PAYMENT_OPERATION | {"amount": {"value": "{sum}", "currency": "GBP"}}]}


def build_payment_clause(*, max_amount="50", limit_amount="100", per="day", id="pay", **conditions):
    limits = [{"per": per, "amount": build_amount(limit_amount)}]
    return build_clause("permit", "transaction", id, max_amount=max_amount, **conditions) | {
        "limits": limits
    }


@pytest.fixture
def hanria(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run_command(command_line, **files):
        for name, content in files.items():
            data = content if isinstance(content, bytes) else json.dumps(content, indent=1).encode()
            Path(name).write_bytes(data)
        exit_code = main(
            command_line.split(),
            program="hanria",
            templates=SOURCES_DIRECTORY / "data/templates",
            now=NOW,
        )
        return ScriptResult(exit_code, *capsys.readouterr())

    return run_command


def test_failed_init_or_renew_leaves_directory_unchanged(hanria, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    result = hanria("init file-sandbox m")
    assert result.exit_code == 3 and "m: No space" in result.stderr and not os.listdir()
    original_bytes = json.dumps(build_current_mandate(build_payment_clause())).encode()
    assert hanria("renew m --days 1", m=original_bytes).exit_code == 3
    assert os.listdir() == ["m"] and Path("m").read_bytes() == original_bytes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_renew_changes_the_expiry_and_no_other_byte(hanria, encoding):
    document = {"issued_by": '"not_valid_after": "é"'} | build_current_mandate(
        build_clause_with_expiry_parameter()
    )
    text = json.dumps(document, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    Path("link").symlink_to("m")
    Path("m").touch(0o640)
    assert hanria("renew link --days 10", m=text.encode(encoding)).exit_code == 0
    assert Path("m").read_bytes() == text.replace("2099-01-01", "2030-01-11").encode(encoding)
    assert Path("link").is_symlink() and Path("m").stat().st_mode & 0o777 == 0o640


def build_clause_with_expiry_parameter():
    return build_clause("permit", parameters={"not_valid_after": {"max": 1e3}})


def test_renew_adds_missing_expiry_and_rejects_invalid_input(hanria):
    document = build_current_mandate(build_payment_clause())
    del document["not_valid_after"]
    assert hanria("renew m --days 0", m=document).exit_code == 3
    assert hanria("renew m --days 1").exit_code == 0
    assert json.loads(Path("m").read_text()) == document | {
        "not_valid_after": "2030-01-02T00:00:00Z"
    }
    assert hanria("renew m --days 1", m=b"{}").exit_code == 3 and Path("m").read_bytes() == b"{}"


def test_strict_validation_fails_within_7_days_of_expiry(hanria):
    expires_in_8_days, expires_in_6_days = (
        build_current_mandate(build_payment_clause(), not_valid_after=f"2030-01-0{day}T00:00:00Z")
        for day in (9, 7)
    )
    assert hanria("validate m --strict", m=expires_in_8_days).exit_code == 0
    assert hanria("validate m --strict", m=expires_in_6_days).exit_code == 1
    result = hanria("validate m")
    assert (
        result.exit_code == 0
        and "m:5: warning: not_valid_after is less than 7 days" in result.stdout
    )


def test_brief_describes_version_0_3_fields_and_marks_unchecked_text(hanria):
    clause = build_payment_clause(
        target_name=["*.pdf", "!x*"], parameters={"n": {"min": 1, "max_items": 4}}
    )
    fields = {
        "tools": TOOL_MAPPINGS,
        "approvers": ["Mara"],
        "intent": {"tradeoffs": "Thrift first."},
    }
    stdout = hanria(
        "brief m", m=build_current_mandate(clause | {"note": "Not on Fridays."}, **fields)
    ).stdout
    for expected_text in (
        "*.pdf but not x*",
        "n is a list of at most 4 items, each at least 1",
        "At most 100 GBP in any 24 hours",
        "Note (not checked): Not on Fridays.",
        "Tradeoffs (not checked): Thrift first.",
        "Only Mara",
        "pay: pay (transaction) on invoices/1 for {sum} GBP",
    ):
        assert expected_text in " ".join(stdout.split())


PAYMENT_CASES = [
    {"action": build_payment("50"), "expect": "permit", "clause": "pay"},
    {"tool": "pay", "arguments": {"sum": 50}, "times": 2, "expect": "permit"},
    {"tool": "pay", "arguments": {"sum": 50}, "times": 3, "expect": "escalate"},
    {"tool": "pay", "expect": "deny"},
    {"operation": PAYMENT_OPERATION, "expect": "deny"},
]


def encode_json_lines(cases):
    return "\r\n\r\n".join(map(json.dumps, cases)).encode("utf-8-sig")


@pytest.mark.parametrize("serialize", [list, encode_json_lines])
def test_failed_case_is_reported_with_line_number(hanria, serialize):
    assert (
        hanria(
            "test m c",
            m=build_current_mandate(build_payment_clause(), tools=TOOL_MAPPINGS),
            c=serialize(PAYMENT_CASES),
        ).exit_code
        == 0
    )
    failing_cases = [
        PAYMENT_CASES[4],
        PAYMENT_CASES[4] | {"expect": "permit"},
        PAYMENT_CASES[0] | {"clause": "other"},
    ]
    result = hanria("test m c --json", c=serialize(failing_cases))
    assert (result.exit_code, result.json["passed"], result.json["failed"]) == (1, 1, 2)
    assert result.json["failures"][0]["line"] == (10 if serialize is list else 3)


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([], "no cases"),
        (b"", "empty"),
        ([{"expect": "deny"}], "line 2: case needs one of"),
        (
            [{"action": {"operation": PAYMENT_OPERATION}, "expect": "deny"}],
            "lacks 'schema_version'",
        ),
        (
            [{"operation": PAYMENT_OPERATION, "expect": "allow"}],
            "case.expect is not an allowed value",
        ),
        (
            [{"operation": PAYMENT_OPERATION, "expect": "deny", f"ghp_{SECRET}": 1}],
            "not a known field",
        ),
        (encode_json_lines(PAYMENT_CASES[:2]) + b"\n{,}", "line 4"),
    ],
)
def test_malformed_case_file_is_error(hanria, cases, message):
    result = hanria("test m c", m=build_current_mandate(build_payment_clause()), c=cases)
    assert result.exit_code == 3 and message in result.stderr and SECRET not in result.stderr


def test_host_tool_case_is_evaluated_by_hook(hanria):
    document = build_current_mandate(DENY_SECRETS_CLAUSE, build_clause("permit", "file process"))
    cases = [
        {"tool_name": "Bash", "tool_input": {"command": f"ls && cat {name}"}, "expect": outcome}
        for name, outcome in ((".env", "deny"), ("notes", "permit"))
    ]
    assert hanria("test m c", m=document, c=cases).stdout == "passed: 2 cases.\n"


DENY_SECRETS_CLAUSE = build_clause("deny", id="env", target_name=[".env", "*.pem"])
READ_FILES_CLAUSE = build_clause("permit", id="files", verb="read", target_prefix="/a/")
BASE_MANDATE = build_current_mandate(
    DENY_SECRETS_CLAUSE, READ_FILES_CLAUSE, build_payment_clause(), approvers=["Mara"]
)


def replace_clauses(*clauses):
    return BASE_MANDATE | {"clauses": list(clauses)}


@pytest.mark.parametrize(
    ("new", "expected_text"),
    [
        (replace_clauses(READ_FILES_CLAUSE, build_payment_clause()), "'env' is gone"),
        (
            replace_clauses(
                build_clause("deny", id="env", target_name=".env"),
                READ_FILES_CLAUSE,
                build_payment_clause(),
            ),
            "'*.pem'",
        ),
        (
            replace_clauses(
                DENY_SECRETS_CLAUSE,
                build_clause("permit", id="files", target_prefix="/a/"),
                build_payment_clause(),
            ),
            "any verb",
        ),
        (
            replace_clauses(
                DENY_SECRETS_CLAUSE, READ_FILES_CLAUSE, build_payment_clause(max_amount="51")
            ),
            "ceiling of 51 GBP",
        ),
        (
            replace_clauses(
                DENY_SECRETS_CLAUSE, READ_FILES_CLAUSE, build_payment_clause(limit_amount="101")
            ),
            "101 GBP in any 24 hours",
        ),
        (
            replace_clauses(
                DENY_SECRETS_CLAUSE, READ_FILES_CLAUSE, build_payment_clause(per="hour")
            ),
            "in any 60 minutes",
        ),
        (
            replace_clauses(
                DENY_SECRETS_CLAUSE,
                READ_FILES_CLAUSE,
                build_clause("permit", "transaction", "x"),
                build_payment_clause(),
            ),
            "'x' is new",
        ),
        (BASE_MANDATE | {"default": "escalate"}, "default"),
        (BASE_MANDATE | {"not_valid_after": "2099-01-02T00:00:00Z"}, "expiry"),
        (BASE_MANDATE | {"approvers": ["Mara", "Ines"]}, "Ines"),
        (BASE_MANDATE | {"tools": TOOL_MAPPINGS}, "A call of 'pay'"),
    ],
)
def test_loosening_has_example_and_reverse_diff_is_tighter(hanria, new, expected_text):
    result = hanria("diff a b --json --strict", a=BASE_MANDATE, b=new)
    (change,) = result.json["changes"]
    assert (
        result.exit_code == 1
        and change["direction"] == "looser"
        and expected_text in change["words"]
    )
    assert change["example"]["operation"]
    reverse_result = hanria("diff b a --strict")
    assert (
        reverse_result.exit_code == 0
        and reverse_result.stdout.startswith("tighter: ")
        and "Nothing is looser" in reverse_result.stdout
    )


@pytest.mark.parametrize(
    "new",
    [
        BASE_MANDATE | {"mandate_id": "other"},
        replace_clauses(DENY_SECRETS_CLAUSE, READ_FILES_CLAUSE, build_payment_clause(id="other")),
    ],
)
def test_new_id_with_limits_is_loosening(hanria, new):
    stdout = hanria("diff a b", a=BASE_MANDATE, b=new).stdout
    assert stdout.startswith("looser: ") and "afresh" in stdout and "For example" in stdout


def build_constraint_mandate(*constraints):
    return build_current_mandate(
        *(build_clause("permit", parameters={"n": constraint}) for constraint in constraints)
    )


PERMIT_NON_MARKDOWN_CLAUSE = build_clause("permit", id="rest", target_name="!*.md")


@pytest.mark.parametrize(
    ("old", "new", "expected_text"),
    [
        (BASE_MANDATE | {"not_valid_after": "1970-01-01T00:00:00Z"}, BASE_MANDATE, "expiry"),
        (
            build_constraint_mandate({"max": 1}, {"min": 2}),
            build_constraint_mandate({"max": 1}, {"min": 1}),
            "1.5",
        ),
        (
            build_current_mandate(PERMIT_NON_MARKDOWN_CLAUSE),
            build_current_mandate(
                build_clause("escalate", target_name="!*.md"), PERMIT_NON_MARKDOWN_CLAUSE
            ),
            "SAMPLE.MD",
        ),
    ],
    ids=["expiry-at-zero", "between-two-bounds", "another-case"],
)
def test_loosening_at_boundary_value_is_reported(hanria, old, new, expected_text):
    result = hanria("diff a b --strict", a=old, b=new)
    assert (
        result.exit_code == 1
        and result.stdout.startswith("looser: ")
        and expected_text in result.stdout
    )


def test_log_show_reports_empty_result(hanria):
    hanria("validate m", m=BASE_MANDATE)
    Guard("m", "log").check(build_payment("1"), NOW)
    assert hanria("log show log --clause typo").stdout == "No entry matches.\n"
    assert "No entry" not in hanria("log show log --clause pay").stdout


def test_each_clause_edit_has_separate_example(hanria):
    widened_clause = build_clause(
        "permit", id="files", verb=["read", "write"], target_prefix=["/a/", "/b/"]
    )
    changes = hanria(
        "diff a b --json",
        a=build_current_mandate(READ_FILES_CLAUSE),
        b=build_current_mandate(widened_clause),
    ).json["changes"]
    examples = [change["example"]["operation"] for change in changes]
    assert [(example["verb"], example["target"][:3]) for example in examples] == [
        ("write", "/a/"),
        ("read", "/b/"),
    ]


def test_replay_counts_budgets_and_reports_unknown_outcomes(hanria):
    constrained_clause = build_clause(
        "permit", id="files", target_prefix="/a/", parameters={"size": {"max": 9}}
    )
    hanria(
        "diff a b",
        a=BASE_MANDATE,
        b=replace_clauses(
            DENY_SECRETS_CLAUSE, constrained_clause, build_payment_clause(limit_amount="60")
        ),
    )
    assert hanria("diff a b --log log").exit_code == 3
    guard = Guard("a", "log")
    for request in (
        build_payment("40"),
        build_payment("40"),
        build_action("/a/x"),
        build_action("/a/.env"),
    ):
        guard.check(request, NOW)
    guard.check(build_payment("40"), NOW.replace(day=3))
    replay = hanria("diff a b --log log --json").json["replay"]
    assert [(row["entry"], row["after"]) for row in replay["changes"]] == [(1, "escalate")]
    assert [row["entry"] for row in replay["unknowns"]] == [2]
    assert "too little data" in hanria("diff a b --log log").stdout
