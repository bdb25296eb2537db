import itertools
from datetime import date

import pytest

from factsite.facts.conditions import ConditionError, parse_alternatives, parse_condition
from factsite.facts.loader import apply_changes
from tests.factsite.facts.helpers import FACTS, capture_finding, load_test_facts

PUMP_STATUS_FACT, APP_STATUS_FACT, APP_PRICE_FACT = (
    "components.pump.status",
    "components.app.status",
    "components.app.price",
)


@pytest.mark.parametrize(
    ("text", "is_match"),
    [
        ("a = x", True),
        ("a=y", False),
        ("a = y, x", True),
        ("a != y,x", False),
        ("a != y and b = y", True),
        ("a = x  and\n b != y", False),
    ],
)
def test_condition_evaluates_negates_and_round_trips(text, is_match):
    condition, values = parse_condition(text), {"a": "x", "b": "y"}
    assert condition.matches_values(values) is is_match
    assert condition.build_negation().matches_values(values) is not is_match
    assert parse_condition(str(condition)) == condition


@pytest.mark.parametrize(
    "text", ["", "a", "a =", "a == x", "a = x,", "a = x or b = y", "a = x and"]
)
def test_invalid_condition_syntax_is_rejected(text):
    with pytest.raises(ConditionError):
        parse_condition(text)


def test_only_first_matching_alternative_is_selected():
    alternatives = parse_alternatives({"when a = x and b = x": "1", "when a = x": "2", "else": "3"})
    selected_texts = [
        [
            branch.text
            for branch in alternatives
            if branch.condition.matches_values({"a": a, "b": b})
        ]
        for a, b in itertools.product("xy", repeat=2)
    ]
    assert selected_texts == [["1"], ["2"], ["3"], ["3"]]


def test_apply_changes_equals_loading_edited_file(tmp_path):
    current_facts = load_test_facts(tmp_path)
    scenario_facts = apply_changes(current_facts, {PUMP_STATUS_FACT: "released"}, date(2027, 1, 2))
    assert (
        scenario_facts.data
        == load_test_facts(tmp_path, ("status: planned", "status: released")).data
    )
    assert (
        current_facts["components.pump.summary"],
        scenario_facts["components.pump.summary"],
    ) == (
        "Would water for you.",
        "Waters for you.",
    )
    assert (current_facts.data["never"], scenario_facts.data["never"]) == (
        {"pump": {"say": "that the pump is for sale"}},
        {},
    )
    assert scenario_facts.text_variants == current_facts.text_variants
    assert not {"rehearse", "coherence"} & current_facts.data.keys()


@pytest.mark.parametrize(
    ("price", "sentence"), [("free", "The app is free."), ("$1,000", "The app costs $1,000.")]
)
def test_free_text_claim_falls_back_to_else_sentence(tmp_path, price, sentence):
    scenario_facts = apply_changes(load_test_facts(tmp_path), {APP_PRICE_FACT: price})
    assert (
        scenario_facts.fill_placeholders(scenario_facts.claims["app.price"].get_message().text)
        == sentence
    )


def test_claim_sentence_supports_multiple_values_and_conditions(tmp_path):
    alternatives = f"{{ when {PUMP_STATUS_FACT} = released: Both., else: Alone. }}"
    edit = (
        "released: The app is out., planned: The app is planned.",
        f'"released, planned": {alternatives}',
    )
    current_facts = load_test_facts(tmp_path, edit)
    assert current_facts.claims["app.status"].get_message("planned").text == "Alone."
    assert (
        apply_changes(current_facts, {PUMP_STATUS_FACT: "released"})
        .claims["app.status"]
        .get_message()
        .text
        == "Both."
    )


def test_scenarios_exclude_applied_and_incoherent_changes(tmp_path):
    assert load_test_facts(tmp_path).scenarios == [{PUMP_STATUS_FACT: "released"}]
    assert load_test_facts(tmp_path, ("status: planned", "status: released")).scenarios == []
    assert load_test_facts(tmp_path, ("status: released,", "status: planned,")).scenarios == []
    finding = capture_finding(
        apply_changes,
        load_test_facts(tmp_path),
        {PUMP_STATUS_FACT: "released", APP_STATUS_FACT: "planned"},
    )
    assert finding.rule == "incoherent-facts"
    assert "The app drives the pump." in finding.message


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("status: planned", "status: soon", "add it under `statuses`"),
        (
            "    name: Pump",
            "    colour: red\n    name: Pump",
            "`properties.components.properties.pump",
        ),
        ("languages:", "team: us\nlanguages:", "under `properties` in schemas/facts.schema.json"),
        ("status != released", "status != relased", "can't be `relased`"),
        ("when: components.pump.status !=", "when: components.pmp.status !=", "Did you mean"),
        ("status != released", "status is released", "is not a condition"),
        ("pump.status != released", "pump.name != Pump", "is prose"),
        ("    summary:\n      when", "    summary:\n      x: y\n      when", "a last key `else`"),
        ("pump.status: released }", "pump.status: out }", "can't be `out`"),
        ("require: components.app", "require: components.ap", "Did you mean"),
        ("fact: components.app.status", "fact: components.app.state", "Did you mean"),
        ("planned: The app is", "planed: The app is", "Did you mean `planned`"),
        (
            "text:\n      free: The app is free.\n      else:",
            "text:\n      a: A.\n      b:",
            "`else`",
        ),
        ("price: free", 'price: { "when updated = x": a, else: b }', "Only prose"),
        ("price: free", "price: Free", "its claim has `free`"),
        ("price: free", "price: ' '", "is blank"),
        ("    status: planned", "    staus: planned", "Did you mean `status`"),
        ("2027-01-02", "02/01/2027", "a date such as"),
        ("    name: Pump", "\tname: Pump", "a tab"),
        ("updated:", "extensions: [nothing]\nupdated:", "No extension named `nothing`"),
    ],
)
def test_invalid_fact_reports_one_finding_at_its_line(tmp_path, old, new, expected_message):
    finding = capture_finding(load_test_facts, tmp_path, (old, new))
    assert expected_message in finding.message
    assert finding.line == FACTS[: FACTS.index(old)].count("\n") + 1


def test_enum_error_names_schema_path(tmp_path):
    components = {"properties": {"app": {"properties": {"price": {"enum": ["gratis"]}}}}}
    finding = capture_finding(
        load_test_facts, tmp_path, schema={"properties": {"components": components, "never": {}}}
    )
    assert "`properties.components.properties.app.properties.price` in schemas/" in finding.message


@pytest.mark.parametrize("schema", [{"properties": []}, {"$defs": 1}, {"$ref": "#/$defs/gone"}])
def test_invalid_schema_is_reported_in_schema_file(tmp_path, schema):
    assert (
        capture_finding(load_test_facts, tmp_path, schema=schema).file
        == "schemas/facts.schema.json"
    )
