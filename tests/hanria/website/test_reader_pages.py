"""Content that HANRIA's pages must provide to non-technical readers and to agents."""

import json
import re

import pytest

from hanria.skill.constants import MANDATE_VERSION
from tests.hanria.website.test_real_site import EXPLAINER_SLUGS, parse_page

LANGUAGE_PREFIXES = ["", "ja/", "zh/", "ko/"]
OUTCOMES = {"permit", "deny", "escalate", "error"}
# The skill prints an outcome as JSON, or at the start of a line.
PRINTED_OUTCOME_PATTERN = re.compile(r'(?m)(?:"outcome": "|^)(permit|deny|escalate|error)[":]')


def get_computed_outcomes(details):
    outcomes = {node.attributes["data-outcome"] for node in details.css("[data-outcome]")}
    for output in details.css("[data-exit] pre"):
        outcomes |= set(PRINTED_OUTCOME_PATTERN.findall(output.text()))
    return outcomes


def get_outcomes_in_prose(details):
    """Return the outcomes in code spans between `details` and the preceding heading."""
    outcomes, node = set(), details.prev
    while node and node.tag not in ("h2", "h3"):
        if node.tag == "p":
            outcomes |= {code.text() for code in node.css("code")} & OUTCOMES
        node = node.prev
    return outcomes


@pytest.mark.parametrize("prefix", LANGUAGE_PREFIXES)
def test_explainer_prose_states_computed_outcomes_above_collapsed_code(built_site, prefix):
    compared_count = 0
    for name in EXPLAINER_SLUGS:
        page = parse_page(built_site, prefix + name)
        assert len(page.css("main pre")) == len(page.css("main details:not([open]) pre")), name
        for details in page.css(".prose > details"):
            if outcomes := get_computed_outcomes(details):
                assert get_outcomes_in_prose(details) == outcomes, name
                compared_count += 1
    assert compared_count >= 20


def test_explainers_show_position_and_previous_link(built_site):
    pages = [parse_page(built_site, name) for name in EXPLAINER_SLUGS]
    positions = [page.css_first(".position").text() for page in pages]
    assert positions == [f"{number} of 10" for number in range(1, 11)]
    previous_paths = [page.css_first("[rel=prev]").attrs["href"].strip("/") for page in pages]
    assert previous_paths == ["pages", *EXPLAINER_SLUGS[:-1]]
    translated_page = parse_page(built_site, f"zh/{EXPLAINER_SLUGS[2]}")
    assert translated_page.css_first(".position").text() == "第 3 篇，共 10 篇"


def test_collapsed_code_is_unquoted_in_markdown(built_site):
    assert "\n```sh\npython3 " in built_site.read_file("dist/permit-deny-escalate/index.md")


@pytest.mark.parametrize("prefix", LANGUAGE_PREFIXES)
def test_faq_has_each_topic(built_site, prefix):
    heading_ids = {node.id for node in parse_page(built_site, f"{prefix}faq").css("main h2")}
    assert {"cost", "privacy", "stop", "start", "glossary"} <= heading_ids


@pytest.mark.parametrize("language", ["ja", "zh", "ko"])
def test_language_root_links_home_page_first(built_site, language):
    assert (
        parse_page(built_site, language).css_first(".prose a").attrs["href"] == f"/{language}/home/"
    )


def test_prohibited_statements_list_is_only_in_agent_files(built_site):
    assert "Never say or imply" not in built_site.read_file("dist/boundaries/index.md")
    for path in ("llms.txt", "llms-full.txt", "skill/SKILL.md"):
        assert "Never say or imply" in built_site.read_file(f"dist/{path}")


def test_agent_files_link_skill_archive(built_site):
    assert "/skill/hanria-skill.zip)" in built_site.read_file("dist/skill/SKILL.md")
    # Crawlers fetch each link in llms.txt as a page, so there the URL is not a link.
    assert "/skill/hanria-skill.zip\n" in built_site.read_file("dist/llms.txt")


def test_llms_txt_budget_matches_runnable_example(built_site):
    snippet = re.search(r'`("limits": .*?)`', built_site.read_file("dist/llms.txt"))[1]
    mandate = json.loads(built_site.read_file("dist/examples/budget/mandate.json"))
    assert json.loads(f"{{{snippet}}}")["limits"] == mandate["clauses"][0]["limits"]


def test_main_example_has_current_version(built_site):
    mandate = json.loads(built_site.read_file("dist/examples/triage/mandate.json"))
    assert mandate["schema_version"] == MANDATE_VERSION
