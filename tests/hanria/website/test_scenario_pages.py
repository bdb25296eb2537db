"""Page content under `what-if` fact changes, and the explainers' statements of mandate limits."""

import json
import re

import pytest

GATE_RELEASED_CHANGE = "components.gate.status=released"
RUNTIME_RELEASED_CHANGE = "components.runtime.status=released"
NO_PURCHASES_TEXT = "no accounts or purchases"


def build_scenario(site, *changes):
    """Build `site` with `changes`. Return a reader of output files that collapses whitespace."""
    output_directory = site.root.parent / "scenario"
    result = site.run_command("what-if", *changes, "--out", output_directory)
    assert result.exit_code == 0, result.stdout
    return lambda path: " ".join((output_directory / path).read_text().split())


@pytest.mark.parametrize(
    "changes",
    [[GATE_RELEASED_CHANGE], [GATE_RELEASED_CHANGE, RUNTIME_RELEASED_CHANGE]],
    ids=["gate", "gate-and-runtime"],
)
def test_pages_on_enforcement_include_released_gate(site, changes):
    read_output = build_scenario(site, *changes)
    for page in ("how-it-works", "runtime", "skill-checks-runtime-enforces"):
        assert "Only from there" not in read_output(f"{page}/index.md")
        assert "That job belongs to" not in read_output(f"{page}/index.md")
    for page in ("fail-closed-mandates", "governed-habitats", "skill-checks-runtime-enforces"):
        text = read_output(f"{page}/index.md")
        assert "[The gate](" in text
        assert not re.search("depends on the agent|the agent or its host", text)
    for path in ("llms.txt", "operators/index.md"):
        assert re.search(r"gate[^.]* calls that pass through it", read_output(path))


def test_withheld_skill_is_stated_and_budgets_are_qualified(site):
    read_output = build_scenario(site, "components.skill.distribution=withheld")
    assert "package is withheld" in read_output("boundaries/index.md")
    assert "can set a budget" not in read_output("index.md")
    for page in (".", "how-it-works", "operators", "developers"):
        assert "hosted check cannot count a budget" in read_output(f"{page}/index.md")


def test_released_payment_withdraws_no_purchases_claim(site):
    assert NO_PURCHASES_TEXT in site.read_file("dist/boundaries/index.md")
    changes = [f"components.{name}.status=released" for name in ("review", "payment")]
    read_output = build_scenario(site, *changes)
    assert NO_PURCHASES_TEXT not in read_output("boundaries/index.md")
    assert "accounts" not in json.loads(read_output(".well-known/hanria.json"))["product"]


def test_priced_check_withdraws_no_purchases_claim(site):
    schema = json.loads(site.read_file("schemas/facts.schema.json"))
    check_schema = schema["properties"]["components"]["properties"]["check"]
    check_schema["properties"]["price"]["enum"].append("paid")
    site.write_file("schemas/facts.schema.json", json.dumps(schema))
    claim = "      free: The hosted check is free.\n"
    site.edit_file("data/facts.yaml", claim, f"{claim}      paid: The hosted check has a price.\n")
    result = site.run_command("what-if", "components.check.price=paid")
    assert re.search(rf"- .*{NO_PURCHASES_TEXT}", result.stdout), result.stdout


def test_explainers_state_what_a_mandate_does_not_check(built_site):
    explainer = built_site.read_file("dist/how-it-works/index.md")
    assert "#let-a-budget-catch-it" in explainer and "only describe in words" in explainer
    assert "order of steps" in built_site.read_file("dist/what-is-an-agent-mandate/index.md")
