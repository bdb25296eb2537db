"""Tracked facts in a site: stale values, history, exemptions, and what a change reopens."""

import json

import pytest

from tests.factsite.tracking.test_lock import commit_all_files

FACTS_FILE, PAGE_FILE = "data/facts.yaml", "content/sample.md"
TRACKED_FACTS_YAML = """
track:
  version: { kind: version, source: { file: VERSION, pattern: '[\\d.]+' }, names: [Sprout] }
  sync_timeout: { value: 5 min }
"""


@pytest.fixture
def site(blank_site):
    """The blank site at version 1.2.0, with a price of $5, both recorded in the lock."""
    blank_site.write_file("VERSION", "1.2.0\n")
    blank_site.write_file(
        FACTS_FILE,
        blank_site.read_file(FACTS_FILE).replace("price: free", "price: $5") + TRACKED_FACTS_YAML,
    )
    return blank_site.build_reviewed_site()


def list_errors(site):
    findings = site.build_site().findings
    return [
        (finding["rule"], finding["file"], finding["line"])
        for finding in findings
        if finding["rule"] != "orphan-page"
    ]


def test_placeholder_follows_source_and_bump_reopens_nothing(site):
    site.write_page("Install Sprout {{ facts.track.version }}.\n")
    site.build_reviewed_site()
    site.write_file("VERSION", "1.3.0\n")
    assert list_errors(site) == []
    assert "Install Sprout 1.3.0." in site.read_file("dist/sample/index.md")
    assert site.audit_site().exit_code == 0


def test_each_stale_version_is_reported_once(site):
    site.write_page(
        "Get Sprout 1.2.0.\n\n```sh\ncurl https://example.com/sprout/1.2.0/install.sh\n```\n"
    )
    site.build_reviewed_site()
    site.write_file("VERSION", "1.3.0\n")
    assert list_errors(site) == [("wrong-value", PAGE_FILE, 6), ("stale-value", PAGE_FILE, 9)]


@pytest.mark.parametrize(
    "body",
    [
        "Before Sprout 1.2.0, plants dried out.\n",
        "This needs Sprout 1.2.0 or later.\n",
        "## Version history\n\nSprout 1.2.0 waters ferns.\n",
        "<!-- facts: ignore -->\n\nThe screenshot shows Sprout 1.2.0.\n",
        "An example: Sprout 9.9.9 <!-- facts: ignore -->\n",
        "<!-- facts: ignore-file -->\n\nGet Sprout 1.2.0.\n",
    ],
)
def test_history_and_exemptions_pass_in_pages_and_standalone_files(site, body):
    site.write_file("VERSION", "1.3.0\n")
    site.write_page(body)
    assert list_errors(site) == []
    assert site.audit_site().exit_code == 0
    assert site.audit_site(site.root / PAGE_FILE).filter_findings("wrong-value") == []


@pytest.mark.parametrize(
    ("body", "expected_line"),
    [
        ("Since Sprout 9.9.9, it rains.\n", 6),
        ("Old Sprout 1.0.0 <!-- facts: ignore -->\n\nDownload Sprout 1.0.0 here.\n", 8),
        ("<!-- facts: ignore -->\n\nGet Sprout 1.0.0.\n\nGet Sprout 1.0.0.\n", 10),
    ],
)
def test_future_version_and_unexempted_copy_are_wrong(site, body, expected_line):
    site.write_page(body)
    assert list_errors(site) == [("wrong-value", PAGE_FILE, expected_line)]


def test_unused_exemption_is_warning(site):
    site.write_page("Water daily. <!-- facts: ignore -->\n")
    assert list_errors(site) == [("unused-exemption", PAGE_FILE, 6)]
    assert site.build_site().exit_code == 0


def test_stale_value_in_audited_file_is_found_by_what_if_and_build(site):
    site.write_file("NOTES.md", "<!-- about: [] -->\n\nThe sync timeout is 5 minutes.\n")
    site.write_file(FACTS_FILE, site.read_file(FACTS_FILE) + "also_audit: [NOTES.md]\n")
    assert list_errors(site) == []
    assert "stale-value" in site.run_command("what-if", "track.sync_timeout=9 min").stdout
    site.edit_file(FACTS_FILE, "5 min", "9 min")
    assert list_errors(site) == [("stale-value", "NOTES.md", 3)]


def test_free_text_change_reopens_nothing_but_reports_reviewed_literal_as_stale(site):
    site.write_page("Keep $5 aside for the app.\n")
    site.build_reviewed_site()
    site.edit_file(FACTS_FILE, "price: $5", "price: $7")
    assert site.run_command("review").exit_code == 0
    assert list_errors(site) == [("stale-value", PAGE_FILE, 6)]


def test_free_text_change_reopens_if_lock_lacks_reviewed_value(site):
    site.write_page("The app is a bargain.\n")
    site.build_reviewed_site()
    (site.root / "data/facts.lock").unlink()
    site.edit_file(FACTS_FILE, "price: $5", "price: $7")
    assert site.build_site().filter_findings("unreviewed")


def test_value_change_that_selects_another_claim_sentence_reopens_review(blank_site):
    blank_site.write_page("The app is a bargain.\n")
    blank_site.build_reviewed_site()
    blank_site.edit_file(FACTS_FILE, "price: free", "price: $5")
    assert blank_site.build_site().filter_findings("unreviewed")


def test_status_change_reopens_passages_that_name_component_with_suspect_first(site):
    site.write_page(
        "Sprout likes ferns.\n\nSprout is coming soon to Mars.\n\n"
        "Pumps hum.\n\nPumping is _planned_.\n\n```console\n$ sprout pump\n```\n"
    )
    site.build_reviewed_site()
    site.edit_file(FACTS_FILE, "status: in_development", "status: released")
    listing = site.run_command("review", "--in", PAGE_FILE, "--format", "json")
    assert [
        (passage["text"], passage["rule"], passage["matched"])
        for passage in json.loads(listing.stdout)["passages"]
    ] == [
        ("Pumping is _planned_.", "suspect", {"word": "planned", "name": "pump"}),
        ("Pumps hum.", "unreviewed", None),
    ]
    assert "“planned” near “pump”" in site.run_command("review").stdout


def test_what_if_reports_passage_once_for_all_scenarios(site):
    scenario = "  - { components.pump.status: released }\n"
    site.edit_file(
        FACTS_FILE, scenario, scenario + scenario.replace(" }", ", track.version: 2.0.0 }")
    )
    site.write_page("Pumps hum.\n")
    site.build_reviewed_site()
    result = site.run_command("what-if")
    assert (result.stdout.count("Pumps hum."), result.stdout.count("Not ready")) == (1, 2)


def test_diff_reads_tracked_source_at_revision(site):
    commit_all_files(site.root, "2027-01-05T00:00:00Z")
    site.write_file("VERSION", "1.3.0\n")
    assert "`track.version`: “1.2.0” → “1.3.0”" in site.run_command("diff", "HEAD").stdout


def test_version_hint_names_fence_option_that_fills_placeholder(site):
    site.write_page("```sh\npip install sprout==1.1.0\n```\n")
    [finding] = site.build_site().filter_findings("wrong-value")
    assert "In a code block, also add `facts` after the fence's language." in finding["message"]
    site.write_page("```sh facts\npip install sprout=={{ facts.track.version }}\n```\n")
    site.build_reviewed_site()
    assert "pip install sprout==1.2.0" in site.read_file("dist/sample/index.md")
