"""Granting, changing, renewing and revoking, through the forms."""

import json
from copy import deepcopy
from datetime import date, timedelta

import pytest

from hanria.console.editor.drafts import load_templates
from hanria.gate import mandate_generator
from hanria.gate.demo import refunds
from hanria.refund_template import build_refund_mandate
from hanria.skill.guard import signatures
from hanria.skill.hook.setup.template import build_coding_agent_mandate
from tests.hanria.console.client import ConsoleClient, create_signer

VERSION_0_2_MANDATE = {
    "schema_version": "0.2-draft",
    "mandate_id": "older",
    "purpose": "Read.",
    "default": "deny",
    "clauses": [{"id": "reading", "effect": "permit", "match": {"kind": ["file"]}}],
}


def get_refund_outcomes(console, *amounts):
    return [console.request_refund(amount).outcome for amount in amounts]


def test_first_grant_enforces_budget(empty_console):
    bounds = {"rule1-ceiling": " ３０ ", "rule1-amount-day": "50.00"}
    empty_console.create_draft("refunds", bounds, {"problem": "Slow.\r\nVery."})
    assert "Allowed refund 30 EUR" in empty_console.text
    assert "Ask first refund 31 EUR" in empty_console.text
    assert not empty_console.mandate_path.exists()
    assert "is in force" in empty_console.press("Grant").text
    assert get_refund_outcomes(empty_console, "31", "30", "21", "20") == ["escalate", "permit"] * 2
    assert empty_console.read_mandate()["intent"] == {"problem": "Slow.\nVery."}


@pytest.mark.parametrize("name", load_templates())
def test_each_template_is_grantable_unchanged(empty_console, name):
    empty_console.create_draft(name).press("Grant")
    assert empty_console.read_mandate()["clauses"] == load_templates()[name]["clauses"]


@pytest.mark.parametrize(("decimals", "scale"), [("", 1), ("2", 100)])
def test_generated_mandate_accepts_amount_limits(empty_console, decimals, scale):
    empty_console.write_mandate(mandate_generator.generate_mandate(list(refunds.TOOLS)))
    amount_fields = {"ceiling": "30", "amount-day": "50", "currency": "eur", "decimals": decimals}
    bounds = {
        f"rule1-{name}": value for name, value in (amount_fields | {"effect": "permit"}).items()
    }
    empty_console.create_draft(bounds=bounds | {"rule2-effect": "deny", "rule2-placing": "up"})
    assert "Ask first refund 31 EUR" in empty_console.text and "{" not in empty_console.text
    assert empty_console.press("Grant").read_mandate()["clauses"][1]["id"] == "delete_customer"
    amounts = (scale * amount for amount in (31, 30, 21, 20))
    assert get_refund_outcomes(empty_console, *amounts) == ["escalate", "permit"] * 2
    assert empty_console.request_refund(0, currency="USD").outcome == "escalate"
    assert empty_console.call_tool("delete_customer").outcome == "deny"
    assert empty_console.call_tool("get_order").outcome == "escalate"


def test_mapped_tool_clauses_can_be_removed_and_added(console):
    console.create_draft(bounds={"rule1-placing": "remove", "rule2-placing": "remove"}).press(
        "Grant"
    )
    assert "A gate hides it" in console.text
    console.open("grant").press("Continue").press("Add the rule", {"add": "refund"})
    console.press("Continue").press("Continue").press("Grant")
    assert get_refund_outcomes(console, "1") == ["escalate"]


def test_tools_can_be_renamed_and_rules_added_and_removed(console):
    bounds = {"tool0": "pay_back", "tool0-0-value": "sum", "rule0-placing": "remove", "add": "ping"}
    console.open("grant").press("Continue").press("Add the rule", bounds)
    console.press("Continue").press("Continue").press("Grant")
    assert console.call_tool("pay_back", sum=5, currency="EUR", order_id=1, customer="c")
    outcomes = [console.call_tool(name).outcome for name in ("ping", "get_order", "refund")]
    assert outcomes == ["escalate", "deny", "deny"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unedited_forms_preserve_file_bytes(console, tmp_path, encoding):
    for mandate in (
        build_coding_agent_mandate(tmp_path, None),
        build_edge_case_mandate(),
        VERSION_0_2_MANDATE,
    ):
        mandate = mandate | {"not_valid_after": "9999-12-31T23:59:59-11:00"}
        data = json.dumps(mandate, indent=3).replace("\n", "\r\n").encode(encoding)
        console.mandate_path.write_bytes(data)
        assert "Granted" in console.create_draft().press("Grant").text
        assert console.mandate_path.read_bytes() == data


def build_edge_case_mandate():
    """Return a mandate with values that no field displays, or that a rewrite would alter."""
    mandate = build_refund_mandate() | {"issued_by": "ops", "requires_human": ["device"]}
    mandate |= {"purpose": " Two\nlines\u202e ", "intent": {"tradeoffs": "\na\r\nb \ud800"}}
    clause = mandate["clauses"][1]
    del mandate["clauses"][2]
    clause["note"] = "Kept."
    clause["match"] = clause["match"] | {
        "counterparty": [" padded ", "two\nlines"],
        "parameters": {"n": {"max": 1e30, "one_of": [1, True, "1"]}},
    }
    clause["limits"] += [{"per": "day", "amount": {"value": "9", "currency": "USD"}}]
    clause["limits"] += [{"per": "hour", "count": 3}, {"per": "hour", "count": 4}]
    return mandate


def test_edit_changes_only_the_edited_value(console):
    console.write_mandate(mandate := build_edge_case_mandate())
    assert "Looser" in console.create_draft(bounds={"rule1-amount-day": "150"}).text
    console.press("Grant")
    expected = deepcopy(mandate)
    expected["clauses"][1]["limits"][0]["amount"]["value"] = "150"
    assert console.read_mandate() == expected


def test_version_0_2_mandate_accepts_budget(console):
    console.write_mandate(VERSION_0_2_MANDATE)
    console.create_draft(bounds={"rule0-count-day": "3"}).press("Grant")
    assert [budget["limit"] for budget in console.guard.budgets()] == ["3"]


def test_template_preserves_approvers_and_id(console):
    console.write_mandate(build_refund_mandate() | {"approvers": ["ann"]})
    console.create_draft("refunds").press("Grant")
    assert (console.read_mandate()["approvers"], console.read_mandate()["mandate_id"]) == (
        ["ann"],
        "demo-refunds",
    )


@pytest.mark.parametrize(
    ("field_values", "expected"),
    [
        ({"rule1-ceiling": "1,000"}, "no commas"),
        ({"rule1-ceiling": "-5"}, "Write digits"),
        ({"rule1-count-day": "0"}, "1 or more"),
        ({"rule1-currency": ""}, "Name the currency"),
        ({"rule1-effect": "deny"}, "Only what is allowed has a budget"),
        ({"rule1-effect": "maybe"}, "Choose one"),
        ({"rule2-target_prefix": ""}, "move “large-refunds” above"),
        ({"expiry": "2001-01-01"}, "from today"),
        ({"expiry": ""}, "Fill this in"),
        ({"tool0-0-value": "a b"}, "without spaces"),
        ({"add": "refund"}, "already"),
        ({f"rule{index}-placing": "remove" for index in range(3)}, "The list of rules is empty"),
    ],
)
def test_invalid_field_is_reported_and_input_is_preserved(console, field_values, expected):
    console.open("grant").press("Continue").press("Continue", field_values | {"approvers": "ann"})
    assert console.response.status_code == 422
    assert expected in console.page.css_first("main [role=alert]").text()
    assert console.page.css_first("#approvers").text() == "ann"


@pytest.mark.parametrize("template_name", ["present", "refunds"])
@pytest.mark.parametrize(
    "concurrent_content", [b"{ not finished", json.dumps(VERSION_0_2_MANDATE).encode(), None]
)
def test_concurrent_file_change_is_not_overwritten(console, template_name, concurrent_content):
    console.create_draft(template_name, {"rule1-ceiling": "5"})
    console.mandate_path.write_bytes(
        concurrent_content
    ) if concurrent_content else console.mandate_path.unlink()
    assert "nothing was written" in console.press("Grant").text
    assert (
        console.mandate_path.read_bytes() if console.mandate_path.exists() else None
    ) == concurrent_content


@pytest.mark.parametrize("file_exists", [True, False])
def test_file_change_during_signing_is_not_overwritten(tmp_path, monkeypatch, file_exists):
    key, signers = create_signer(tmp_path, "ann")
    console, original_sign_mandate_file = (
        ConsoleClient(tmp_path, signers, key),
        signatures.sign_mandate_file,
    )
    if file_exists:
        console.write_mandate(build_refund_mandate())
    monkeypatch.setattr(
        signatures,
        "sign_mandate_file",
        lambda *arguments: (
            console.write_mandate(VERSION_0_2_MANDATE),
            original_sign_mandate_file(*arguments),
        ),
    )
    assert "nothing was written" in console.create_draft("refunds").press("Sign and grant").text
    assert console.read_mandate() == VERSION_0_2_MANDATE
    assert not (tmp_path / "mandate.json.sig").exists()


def test_unparseable_mandate_is_not_overwritten(console):
    console.open("grant").mandate_path.write_text('{"purpose": ')
    assert "line 1" in console.press("Continue", {"from": "refunds"}).text
    assert "can't be read" in console.open("./").text


@pytest.mark.parametrize(
    ("field_values", "hint"),
    [
        ({"rule1-currency": "€"}, "such as EUR"),
        ({"rule1-currency": "US$"}, "such as EUR"),
        ({"approvers": "ann, bob"}, "a line of its own"),
    ],
)
def test_unmatchable_field_value_is_rejected(console, field_values, hint):
    console.open("grant").press("Continue", {"from": "present"}).press("Continue", field_values)
    assert console.response.status_code == 422 and hint in console.text


def test_signers_file_syntax_error_is_reported(tmp_path):
    key, signers = create_signer(tmp_path, "Ann Lee")
    assert (
        "line 1: bad options"
        in ConsoleClient(tmp_path, signers, key).create_draft("refunds").press("Sign").text
    )


def test_grant_is_signed_only_with_listed_key(tmp_path):
    (key, signers), (unlisted_key, _) = (create_signer(tmp_path, name) for name in ("ann", "bob"))
    console = ConsoleClient(tmp_path, signers, key)
    assert "Signed by ann" in console.create_draft("refunds").press("Sign and grant").text
    assert "Anyone but the agent, with a key that" in console.text
    console.open(f"request?id={console.request_refund('60').request_id}").press("Approve")
    assert console.request_refund("60")

    unlisted_console = ConsoleClient(tmp_path, signers, unlisted_key).create_draft(
        bounds={"rule1-ceiling": "99"}
    )
    assert "doesn't accept the key" in unlisted_console.press("Sign and grant").text
    assert get_refund_outcomes(console, "40") == ["permit"]

    console.write_mandate(console.read_mandate() | {"default": "escalate"})
    assert "someone else may have changed it" in console.open("./").press("Review and sign").text
    assert get_refund_outcomes(console, "0") == ["error"]
    assert get_refund_outcomes(console.press("Sign and grant"), "0") == ["permit"]


def test_renewal_and_revocation_change_outcomes(console):
    console.write_mandate(build_refund_mandate() | {"not_valid_after": "2020-01-01T00:00:00Z"})
    assert "has expired" in console.open("./").text
    assert "from 1 to" in console.press("renewal", {"days": "0"}).text
    console.open("./").press("renewal", {"days": "3"}).press("Grant")
    assert console.request_refund("1")

    console.create_draft()
    console.guard.revoke()
    assert "was revoked" in console.press("Grant").text
    last_day = str(date.today() + timedelta(2))
    console.create_draft(bounds={"expiry": last_day}).press("Grant").follow_link("Revoke")
    assert console.request_refund("1")
    assert "is revoked" in console.press("Revoke").text
    assert get_refund_outcomes(console, "1") == ["error"]


def test_bounds_form_paginates_1000_clauses(empty_console):
    empty_console.write_mandate(
        mandate_generator.generate_mandate([f"tool_{index}" for index in range(1000)])
    )
    empty_console.open("grant").press("Continue")
    assert len(empty_console.response.content) < 100_000
    empty_console.press("show those", {"rule0-effect": "deny", "turn": "49"})
    empty_console.press("Continue", {"rule999-effect": "permit"}).press("Continue").press("Grant")
    outcomes = [empty_console.call_tool(f"tool_{index}").outcome for index in (0, 500, 999)]
    assert outcomes == ["deny", "escalate", "permit"]
