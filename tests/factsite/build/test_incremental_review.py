"""A review by file parses part of the ledger, and has the result of reviewing all of it."""

import shutil

import pytest

from factsite.build import incremental_review
from factsite.review.ledger import LEDGER_FILE, Ledger
from tests.fixtures.site import SiteFixture

FIRST_TEXT, SECOND_TEXT = "The pump hums at night.", "The app shows a chart."
SHARED_TEXT = "The pump has a hose."


@pytest.fixture(scope="module")
def _reviewed_site(tmp_path_factory):
    site = SiteFixture.create_site(tmp_path_factory.mktemp("review") / "site", "--blank")
    site.write_file("content/first.md", f"# First\n\n{FIRST_TEXT}\n")
    site.write_file("content/second.md", f"# Second\n\n{SECOND_TEXT}\n")
    for name in ("copy", "other-copy"):  # Their passages have the same keys.
        site.write_file(f"content/{name}.md", f"# Copy\n\n{SHARED_TEXT}\n")
    site.accept_all_passages()
    return site


@pytest.fixture
def site(_reviewed_site, tmp_path, monkeypatch):
    monkeypatch.setattr(incremental_review, "_MIN_LEDGER_BYTES", 0)
    site = _reviewed_site.copy_site(tmp_path / "site")
    assert "Not reviewed for every scenario" in site.run_command("build").stdout
    return site


def test_accepted_edit_does_not_parse_the_records_of_other_pages(site, monkeypatch):
    site.edit_file("content/first.md", "at night", "by day")
    site.accept_all_passages()
    parsed_data, parse_bytes = [], Ledger.parse_bytes
    monkeypatch.setattr(
        Ledger, "parse_bytes", lambda data: parsed_data.append(data) or parse_bytes(data)
    )
    assert site.build_site().exit_code == 0
    parsed_text = b"".join(parsed_data).decode()
    assert "by day" in parsed_text and SECOND_TEXT not in parsed_text


@pytest.mark.parametrize(
    ("marker", "edit_line", "expected_rule"),
    [
        (SECOND_TEXT, lambda line: "", "unreviewed"),
        (SECOND_TEXT, lambda line: line.replace("a chart", "a map"), "unreviewed"),
        (SHARED_TEXT, lambda line: "", "unreviewed"),
        (SHARED_TEXT, lambda line: line, None),
        ('"world"', lambda line: f" {line}", None),
        ('"world"', lambda line: "", "unreviewed"),
        (SECOND_TEXT, lambda line: line + line[:-3] + "\n", "bad-ledger"),
        (SECOND_TEXT, lambda line: line + '{"file": "deleted.md"}\n', "bad-ledger"),
        (SECOND_TEXT, lambda line: line + "=======\n", "bad-ledger"),
        (SECOND_TEXT, lambda line: line.replace("second.md", "first.md"), None),
        (SECOND_TEXT, lambda line: line.replace('": ', '":'), None),
    ],
)
def test_ledger_edit_gives_the_result_of_a_whole_review(
    site, monkeypatch, marker, edit_line, expected_rule
):
    lines = site.read_file(LEDGER_FILE).splitlines(keepends=True)
    site.write_file(
        LEDGER_FILE, "".join(edit_line(line) if marker in line else line for line in lines)
    )
    result = site.build_site()
    rules = {finding["rule"] for finding in result.findings}
    assert expected_rule in rules if expected_rule else not rules
    shutil.rmtree(site.root / ".cache")
    monkeypatch.undo()
    assert site.build_site() == result


def test_edited_page_is_reviewed_although_the_ledger_is_unchanged(site):
    site.edit_file("content/first.md", "at night", "by day")
    (finding,) = site.build_site().findings
    assert (finding["rule"], finding["file"]) == ("unreviewed", "content/first.md")
