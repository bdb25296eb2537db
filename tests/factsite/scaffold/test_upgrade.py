"""The `upgrade` command, on archived sites that earlier releases created."""

import json
import tarfile

import pytest

from factsite.facts.loader import apply_changes, load_facts
from factsite.i18n.catalogs import load_catalogs
from tests.factsite.facts.helpers import capture_finding
from tests.fixtures.paths import CASES_DIRECTORY
from tests.fixtures.site import SiteFixture, read_directory

FACTS_FILE, LEDGER_FILE = "data/facts.yaml", "data/review-ledger.jsonl"


def extract_site(archive_name, directory):
    with tarfile.open(CASES_DIRECTORY / archive_name) as archive:
        archive.extractall(directory / "site", filter="data")
    return SiteFixture(directory / "site")


@pytest.fixture
def legacy_site(tmp_path):
    return extract_site("site-0.8.0.tar.xz", tmp_path)


def test_legacy_site_requires_upgrade_and_keeps_its_content(legacy_site):
    original_files = read_directory(legacy_site.root)
    assert [finding["rule"] for finding in legacy_site.build_site().findings] == ["needs-upgrade"]
    assert legacy_site.run_command("upgrade").exit_code == 0
    upgraded_files = read_directory(legacy_site.root)
    cyclic_page = "content/boundaries.md"
    assert {file for file in original_files if original_files[file] != upgraded_files[file]} == {
        FACTS_FILE,
        LEDGER_FILE,
        cyclic_page,
    }
    assert upgraded_files[cyclic_page] == original_files[cyclic_page].replace(
        b"next: /status/\n", b""
    )
    assert all(
        upgraded_files[file].startswith(original_files[file]) for file in (FACTS_FILE, LEDGER_FILE)
    )
    assert "up to date" in legacy_site.run_command("upgrade").stdout
    assert read_directory(legacy_site.root) == upgraded_files
    facts = load_facts(legacy_site.root)
    assert len(load_catalogs(legacy_site.root, facts).entries) == 3 * 177
    incoherent_changes = {"components.payment.status": "released"}
    assert capture_finding(apply_changes, facts, incoherent_changes).rule == "incoherent-facts"


def test_upgraded_site_builds_but_custom_passages_need_review(legacy_site):
    legacy_site.edit_file("content/carry.md", "\n## ", "\nCarry can be bought today.\n\n## ")
    assert legacy_site.run_command("upgrade").exit_code == 0
    assert [finding["text"] for finding in legacy_site.build_site().findings] == [
        "Carry can be bought today."
    ]
    legacy_site.edit_file("content/carry.md", "\nCarry can be bought today.\n", "")
    assert legacy_site.build_site("--strict", "--today", "2027-01-04").findings == []
    claims = json.loads(legacy_site.read_file("dist/.well-known/hanria.json"))["claims"]
    assert claims["skill.status"]["text"]["ja"] == "HANRIA スキルはリリース済みです。"


def test_upgrade_does_not_change_blank_site(blank_site):
    original_files = read_directory(blank_site.root)
    assert "up to date" in blank_site.run_command("upgrade").stdout
    assert read_directory(blank_site.root) == original_files


@pytest.mark.parametrize("archive_name", ["site-0.9.0.tar.xz", "blank-site-0.9.0.tar.xz"])
def test_site_of_previous_release_passes_audit_after_upgrade(archive_name, tmp_path):
    site = extract_site(archive_name, tmp_path)
    original_files = read_directory(site.root)
    assert site.run_command("upgrade").exit_code == 0
    assert site.build_site("--strict", "--today", "2027-01-07").findings == []
    assert all(
        site.read_file(file).encode().startswith(original_files[file])
        for file in (FACTS_FILE, LEDGER_FILE)
    )
    site.edit_file("content/status.md", "\n::", "\nEverything is released today.\n\n::")
    assert site.build_site().exit_code == 1
