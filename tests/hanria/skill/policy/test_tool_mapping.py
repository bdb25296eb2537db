"""Mapping tool calls to operations, and tool reachability."""

import pytest

from hanria.skill import Mandate
from hanria.skill.analysis.tool_reachability import analyze_tool_reachability
from hanria.skill.policy.tool_mapping import map_tool_call
from tests.fixtures.skill import SECRET, build_clause, build_current_mandate


def build_refund_mapping(target, value, **amount_fields):
    amount = {"value": value, "currency": "EUR", **amount_fields}
    return [{"kind": "transaction", "verb": "refund", "target": target, "amount": amount}]


MANDATE = Mandate.from_dict(
    build_current_mandate(
        build_clause("deny", "process", target_prefix="tools/wipe/"),
        build_clause(
            "permit", "process", target_prefix="tools/scale/", parameters={"spec.n": {"max": 3}}
        ),
        build_clause("permit", "transaction", target_prefix="orders/", max_amount="50 EUR")
        | {"limits": [{"per": "day", "count": 2}]},
        default="escalate",
        tools={
            "refund": build_refund_mapping("orders/{id}", "{sum}"),
            "cents": build_refund_mapping("orders/{id}", "{sum}", decimals=2),
            "batch": build_refund_mapping("orders/{items.id}", "{items.sum}"),
            "read": [{"kind": "file", "verb": "read", "target": "{path}"}],
        },
    )
)


def map_to_amounts(tool, **arguments):
    operations = map_tool_call(MANDATE, tool, arguments).operations
    return [(operation["target"], operation["amount"]["value"]) for operation in operations]


@pytest.mark.parametrize(
    ("tool", "argument", "expected"),
    [
        ("refund", 19.99, "19.99"),
        ("refund", 1e-7, "0.0000001"),
        ("refund", 1e22, "1" + "0" * 22),
        ("refund", "5.00", "5.00"),
        ("cents", 5, "0.05"),
        ("cents", 1999.0, "19.99"),
    ],
)
def test_numeric_argument_converts_to_exact_decimal(tool, argument, expected):
    assert map_to_amounts(tool, id=7, sum=argument) == [("orders/7", expected)]


def test_list_argument_maps_to_one_operation_per_item():
    assert map_to_amounts("refund", id=[1, 1], sum=5) == [("orders/1", "5")] * 2
    items = [{"id": 1, "sum": 5}, {"id": 2, "sum": 6}]
    assert map_to_amounts("batch", items=items) == [("orders/1", "5"), ("orders/2", "6")]


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("refund", {"id": 1}, "lacks the argument 'sum'"),
        ("refund", None, "lacks"),
        ("refund", [], "not an object"),
        ("refund", {"id": [], "sum": 1}, "empty list"),
        ("refund", {"id": True, "sum": 1}, "not text or a number"),
        ("refund", {"id": {"a": 1}, "sum": 1}, "not text or a number"),
        ("refund", {"id": 1, "sum": -1}, "non-negative"),
        ("refund", {"id": 1, "sum": 1, "SUM": 900}, "another case"),
        ("refund", {"id": [1] * 40, "sum": [1] * 40}, "more than 1,000"),
        ("refund", {"id": 1, "sum": 1, "password": SECRET}, "credential"),
        ("cents", {"id": 1, "sum": 1.5}, "whole number"),
        ("read", {"path": "notes.txt"}, "relative"),
        ("read", {"path": "/a\0"}, "not text"),
        ("scale/x", {}, "'/'"),
    ],
)
def test_invalid_argument_denies_call(tool, arguments, message):
    mapping = map_tool_call(MANDATE, tool, arguments)
    assert message in mapping.denial and SECRET not in repr(mapping)


def test_parameters_contain_only_mapped_or_constrained_arguments():
    arguments = {"id": 1, "sum": 2, "spec": {"n": 2, "label": "private"}, "memo": "private"}

    def get_parameters(tool):
        return map_tool_call(MANDATE, tool, arguments).operations[0].get("parameters")

    assert get_parameters("refund") == {"id": 1, "sum": 2}
    assert get_parameters("scale") == {"spec": {"n": 2}}
    assert get_parameters("other") is None


def test_file_target_resolves_symlink_and_keeps_alias(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    mapping = map_tool_call(MANDATE, "read", {"path": f"{tmp_path}/link"})
    assert [operation["target"] for operation in mapping.operations] == [
        f"{tmp_path.resolve()}/real"
    ]
    assert f"{tmp_path}/link" in [operation["target"] for operation in mapping.aliases]


def test_tool_reachability_lists_candidate_clauses():
    assert analyze_tool_reachability(MANDATE, "wipe").is_always_denied
    assert analyze_tool_reachability(MANDATE, "other") == (
        False,
        ["Every call: ask the operator first."],
        (),
    )
    is_always_denied, (description, _), budgeted_ids = analyze_tool_reachability(MANDATE, "refund")
    assert not is_always_denied and budgeted_ids == ("c2",)
    assert "at most 50 EUR" in description and "2 actions in any 24 hours" in description
