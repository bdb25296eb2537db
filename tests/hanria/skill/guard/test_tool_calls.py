"""`Guard.check_tool` and `Guard.protect_tool`."""

import asyncio
import inspect
import pickle
from datetime import date
from decimal import Decimal

import pytest

import hanria
from tests.hanria.skill.guard.guard_fixture import build_budgeted_mandate

TOOL_MAPPINGS = {
    "pay": [
        {
            "kind": "transaction",
            "verb": "pay",
            "target": "invoices/{invoice}",
            "amount": {"value": "{amount}", "currency": "{currency}"},
        }
    ],
    "save": [{"kind": "file", "verb": "write", "target": "{path}"}],
}


@pytest.fixture
def guard(guard_fixture):
    guard_fixture.write_mandate(build_budgeted_mandate(tools=TOOL_MAPPINGS))
    return guard_fixture.create_guard()


@pytest.mark.parametrize(
    ("amount", "expected_outcome"),
    [
        (80, "permit"),
        (79.99, "permit"),
        ("80.00", "permit"),
        (Decimal("80.00"), "permit"),
        (Decimal("8E+1"), "permit"),
        (Decimal("80.0000000000000000000001"), "escalate"),
        (-1, "deny"),
        (True, "deny"),
        (Decimal("NaN"), "error"),
        (Decimal("1E+999"), "error"),
        (float("inf"), "error"),
        (date(2030, 1, 1), "error"),
    ],
)
def test_check_tool_compares_amount_exactly(guard, amount, expected_outcome):
    ruling = guard.check_tool("pay", {"invoice": 1, "amount": amount, "currency": "GBP"})
    assert ruling.outcome == expected_outcome, ruling.reason


@pytest.mark.parametrize(("name", "arguments"), [("", {}), (None, {}), ("pay", [1]), ("a", {1: 2})])
def test_check_tool_returns_error_for_invalid_parameter(guard, name, arguments):
    assert guard.check_tool(name, arguments).outcome == "error"


def test_check_tool_denies_write_to_mandate(guard, guard_fixture):
    assert guard.check_tool("save", {"path": "/orchard/a.txt"})
    assert guard.check_tool("save", {"path": guard_fixture.mandate}).outcome == "deny"


@pytest.mark.parametrize("is_async", [False, True])
def test_protected_function_runs_only_after_permit_or_approval(guard, is_async):
    payments = []

    def pay(invoice, amount, currency="GBP", memo=""):
        payments.append(amount)
        return "paid"

    async def pay_async(invoice, amount, currency="GBP", memo=""):
        return pay(invoice, amount, currency, memo)

    tool = guard.protect_tool(name="pay")(pay_async) if is_async else guard.protect_tool(pay)
    assert inspect.signature(tool) == inspect.signature(pay)
    assert inspect.iscoroutinefunction(tool) == is_async

    def call_tool(*args, **kwargs):
        return asyncio.run(tool(*args, **kwargs)) if is_async else tool(*args, **kwargs)

    assert call_tool(1, Decimal("10")) == "paid"
    with pytest.raises(hanria.NotPermittedError, match=r"^escalate: ") as error:
        call_tool(2, 90)
    assert pickle.loads(pickle.dumps(error.value)).request_id == error.value.request_id
    guard.answer(error.value.request_id, True, "ann")
    with pytest.raises(hanria.NotPermittedError):
        call_tool(2, 90, memo="An argument that was not approved.")
    assert call_tool(invoice=2, amount=90) == "paid"
    assert payments == [10, 90] and guard.budgets()[0]["used"] == "100.00"


def test_self_and_excluded_parameters_are_not_checked(guard):
    class Account:
        @guard.protect_tool(exclude=["context"])
        def pay(self, context, **fields):
            return fields["amount"]

    assert Account().pay(object(), invoice=1, amount=5, currency="GBP") == 5
    with pytest.raises(TypeError, match="contxt"):
        guard.protect_tool(exclude=["contxt"])(Account.pay)
