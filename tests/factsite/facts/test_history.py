"""A site's fact history: when the lock is written, and what the site publishes from it."""

import json
from xml.etree import ElementTree

import jsonschema
import pytest

FACTS_FILE, LOCK_FILE = "data/facts.yaml", "data/facts.lock"
ATOM_NAMESPACE = "{http://www.w3.org/2005/Atom}"
PUMP_RELEASE_EDIT = ("status: in_development", "status: released")


@pytest.fixture
def site(blank_site):
    """The blank site, with its first records and a page that lists its history."""
    blank_site.write_page("::history\n\n## First recorded\n\n::history first *.status *.price\n")
    return blank_site.build_reviewed_site()


def publish_change(site, old, new, today):
    site.edit_file(FACTS_FILE, old, new)
    site.accept_all_passages()
    result = site.build_site("--today", today)
    assert result.exit_code == 0, result.stdout


def read_manifest(site):
    return json.loads(site.read_file("dist/.well-known/facts.json"))


def list_history_entries(site):
    lines = site.read_file("dist/sample/index.md").splitlines()
    return [line[2:].replace("\\", "") for line in lines if line.startswith("- 2027")]


def list_feed_titles(site):
    entries = ElementTree.fromstring(site.read_file("dist/feed.xml")).iter(f"{ATOM_NAMESPACE}entry")
    return [entry.findtext(f"{ATOM_NAMESPACE}title") for entry in entries]


def test_first_records_take_updated_date_and_are_not_changes(site):
    assert {json.loads(line)["date"] for line in site.read_file(LOCK_FILE).splitlines()} == {
        "2027-01-04"
    }
    assert site.read_file("dist/sample/index.md").split("## First")[0].count("- 2027") == 0
    assert not any(title.startswith("2027") for title in list_feed_titles(site))


def test_one_edit_publishes_change_with_its_date(site):
    site.edit_file(FACTS_FILE, *PUMP_RELEASE_EDIT)
    assert site.build_site("--today", "2027-03-01").exit_code == 0
    manifest = read_manifest(site)
    jsonschema.validate(manifest, json.loads(site.read_file("dist/schemas/facts.schema.json")))
    assert manifest["updated"] == manifest["claims"]["pump.status"]["since"] == "2027-03-01"
    assert manifest["claims"]["app.status"]["since"] == "2027-01-04"
    assert manifest["history"]["components.pump.status"] == [
        {"value": "in_development", "date": "2027-01-04"},
        {"value": "released", "date": "2027-03-01"},
    ]
    change = "2027-03-01: The Sprout pump is released."
    assert list_history_entries(site)[0] == change
    assert change in list_feed_titles(site)
    assert (
        "2027-01-04: The Sprout pump is in development and is not released."
        in list_history_entries(site)
    )
    assert site.build_site("--today", "2027-06-01").exit_code == 0
    assert read_manifest(site) == manifest
    assert site.audit_site().exit_code == 0


def test_past_sentence_is_stale_without_its_recorded_date(site):
    publish_change(site, *PUMP_RELEASE_EDIT, "2027-03-01")
    site.edit_file(
        "dist/sample/index.md", "2027-01-04: The Sprout pump", "2027-03-01: The Sprout pump"
    )
    assert [
        finding["file"].rpartition("dist/")[2]
        for finding in site.audit_site().filter_findings("stale-claim")
    ] == ["sample/index.md"]


def test_past_sentence_quotes_past_value(site):
    publish_change(site, "price: free", "price: $5", "2027-02-01")
    publish_change(site, "price: $5", "price: $7", "2027-03-01")
    assert list_history_entries(site)[:2] == [
        "2027-03-01: The app costs $7.",
        "2027-02-01: The app costs $5.",
    ]


def test_only_successful_build_writes_lock(site):
    original_lock = site.read_file(LOCK_FILE)
    assert "The Sprout pump is released." in site.run_command("what-if").stdout
    site.edit_file(FACTS_FILE, *PUMP_RELEASE_EDIT)
    site.write_page("[Broken](/missing/)\n", "broken")
    assert site.build_site().exit_code == 1
    site.run_command("review")
    assert site.read_file(LOCK_FILE) == original_lock


def test_site_without_posts_gets_feed_at_first_change(site):
    for path in (site.root / "content/news").iterdir():
        path.unlink()
    (site.root / "data/navigation.yaml").unlink()  # The navigation links to the deleted posts.
    assert site.build_site("--no-audit").exit_code == 0
    assert not (site.dist / "feed.xml").exists()
    site.edit_file(FACTS_FILE, *PUMP_RELEASE_EDIT)
    site.build_site("--no-audit", "--today", "2027-03-01")
    assert list_feed_titles(site) == ["2027-03-01: The Sprout pump is released."]


def test_unknown_history_pattern_is_reported(site):
    site.write_page("::history pomp.*\n")
    assert any("`pomp.*`" in finding["message"] for finding in site.build_site().findings)
