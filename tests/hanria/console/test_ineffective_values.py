"""A value that can never match is rejected by the console and reported by `validate`."""

import pytest

from hanria.gate import mandate_generator
from hanria.refund_template import build_refund_mandate
from hanria.skill.hook import tool_calls
from hanria.skill.hook.setup.template import build_coding_agent_mandate
from hanria.skill.policy.mandate import Mandate
from hanria.skill.policy.validation import validate_mandate


@pytest.fixture
def hook_mandate(tmp_path):
    return build_coding_agent_mandate(tmp_path)


def submit_bounds(console, form):
    return console.open("grant").press("Continue", {"from": "present"}).press("Continue", form)


def get_unmatchable_value_warnings(mandate, effect, **match):
    clause = {"id": "new", "effect": effect, "match": match}
    clauses = mandate["clauses"]
    clauses = [*clauses, clause] if effect == "permit" else [clause, *clauses]
    return [
        warning
        for warning in validate_mandate(mandate | {"clauses": clauses})["warnings"]
        if ", but " in warning
    ]


@pytest.mark.parametrize(
    "tool", ["Bash", "Edit", "WebFetch", "bash", "Bash(git commit)", "mcp__github__*", "curl"]
)
def test_rule_for_a_name_that_the_hook_never_checks_is_rejected(empty_console, hook_mandate, tool):
    empty_console.write_mandate(hook_mandate)
    assert submit_bounds(empty_console, {"add": tool}).response.status_code == 422
    assert empty_console.page.css_first("#add").attributes["value"] == tool


@pytest.mark.parametrize("tool", ["mcp__github__create_issue", "TodoWrite"])
def test_added_tool_rule_matches_hook_operation(empty_console, hook_mandate, tool):
    empty_console.write_mandate(hook_mandate)
    submit_bounds(empty_console, {"add": tool}).press("Continue").press("Continue").press("Grant")
    mandate = Mandate.from_dict(empty_console.read_mandate())
    analysis = tool_calls.ToolCall(
        {"tool_name": tool}, mandate, [str(empty_console.mandate_path)]
    ).analysis
    (operation,) = analysis.operations
    assert (
        analysis.find_clause(operation["kind"], operation["verb"], operation["target"]).id == tool
    )


@pytest.mark.parametrize(
    ("clause_id", "prefix", "expected"),
    [
        ("forced-push", "git commit", "git/commit/"),
        ("project-files", "~/notes", "absolute path"),
        ("project-files", "notes", "absolute path"),
        ("secret-folders", "/var/*.log", "no wildcard"),
    ],
)
def test_unmatchable_prefix_is_rejected(empty_console, hook_mandate, clause_id, prefix, expected):
    empty_console.write_mandate(hook_mandate)
    index = [clause["id"] for clause in hook_mandate["clauses"]].index(clause_id)
    submit_bounds(empty_console, {f"rule{index}-target_prefix": prefix})
    assert expected in empty_console.page.css_first("main [role=alert]").text()


def test_existing_unmatchable_value_does_not_block_other_edits(console):
    mandate = build_refund_mandate()
    mandate["clauses"][0]["match"]["verb"] = ["*"]
    console.write_mandate(mandate)
    assert "no wildcard" in console.create_draft(bounds={"rule1-ceiling": "5"}).text
    assert "Granted" in console.press("Grant").text


@pytest.mark.parametrize(
    ("effect", "kind", "condition", "value", "warning_count"),
    [
        ("deny", "process", "target_prefix", "git commit/", 1),
        ("deny", "process", "target_prefix", "git/commit -m/", 1),
        ("deny", "process", "target_prefix", "~/bin/deploy/", 1),
        ("permit", "process", "target_prefix", "./run.sh/", 1),
        ("permit", "process", "target_prefix", "/my scripts/run.sh/", 0),
        ("permit", "file", "target_prefix", "~/notes/", 1),
        ("deny", "file", "target_prefix", "~/notes/", 0),
        ("deny", "file", "target_prefix", "/data/a,b/", 0),
        ("deny", "file", "verb", "edit", 1),
        ("deny", "file", "target_name", "*.db, *.sql", 1),
        ("deny", "network", "target_prefix", "example.com/", 1),
        ("deny", "network", "target_prefix", "https://example.com/", 0),
        ("deny", "transaction", "counterparty", "party-a, party-b", 1),
        ("deny", "transaction", "counterparty", "Acme, Inc.", 0),
    ],
)
def test_validate_reports_unmatchable_values(
    hook_mandate, effect, kind, condition, value, warning_count
):
    warnings = get_unmatchable_value_warnings(
        hook_mandate, effect, kind=[kind], **{condition: [value]}
    )
    assert len(warnings) == warning_count


def test_validate_reports_each_tool_that_the_hook_translates(hook_mandate):
    tools = {
        *tool_calls._SHELL_TOOL_NAMES,
        *tool_calls._FILE_VERBS,
        "Grep",
        "WebFetch",
        "apply_patch",
    }
    # A Monitor call without a command is checked by tool name, so its prefix can match.
    prefixes = [f"tools/{tool}/" for tool in tools - {"Monitor"}]
    warnings = get_unmatchable_value_warnings(
        hook_mandate, "deny", kind=["process"], target_prefix=prefixes
    )
    assert len(warnings) == len(prefixes)


def test_server_tool_named_like_host_tool_causes_no_warning():
    assert (
        validate_mandate(mandate_generator.generate_mandate(["read_file", "write_file", "Bash"]))[
            "warnings"
        ]
        == []
    )


@pytest.mark.parametrize(
    ("currency", "is_code"),
    [("Euro", False), ("EURO", False), ("US dollars", False), ("USDC", True), ("usd", True)],
)
def test_currency_must_be_a_code(console, currency, is_code):
    amount = {"value": "5", "currency": currency}
    warnings = get_unmatchable_value_warnings(
        build_refund_mandate(), "deny", kind=["device"], max_amount=amount
    )
    assert len(warnings) == (not is_code)
    submit_bounds(console, {"rule1-currency": currency})
    assert console.response.status_code == (200 if is_code else 422)


def test_party_with_a_comma_must_be_quoted(console):
    for parties in ("party-a, party-b", "Ann Lee; Bob Ray"):
        assert "a line of its own" in submit_bounds(console, {"rule1-counterparty": parties}).text
    console.create_draft(bounds={"rule1-counterparty": '"Acme, Inc."', "rule2-placing": "remove"})
    console.press("Grant").create_draft(bounds={"rule1-counterparty": "Acme, Inc.\r\nb"}).press(
        "Grant"
    )
    assert console.read_mandate()["clauses"][1]["match"]["counterparty"] == ["Acme, Inc.", "b"]
