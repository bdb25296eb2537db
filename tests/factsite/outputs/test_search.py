"""Generation of the search index. tests/browser/test_search.py tests the queries."""

import json

import pytest

from tests.fixtures.site import read_directory

FRONT_MATTER = "---\ntitle: Moss\ndescription: On moss.\nabout: []\n---\n\n"


def read_sections_by_url_path(site):
    return {
        row[0]: row[2] for row in json.loads(site.read_file("dist/search/index/en.json"))["pages"]
    }


def test_index_contains_visible_text_of_each_section(blank_site):
    body = (
        "Top *words*.\n\n<!-- unseen -->\n\n## Damp & `<cool>`\n\n- one\n- two\n\n```\nx = 1\n```\n"
    )
    blank_site.write_file("content/moss.md", FRONT_MATTER + body)
    assert blank_site.build_site().exit_code == 0
    pages = read_sections_by_url_path(blank_site)
    assert pages["/moss/"][0] == ["", "Moss", "On moss.", "Top words."]
    assert pages["/moss/"][1][1:] == ["Damp & <cool>", "one", "two", ["x = 1"]]
    assert f'id="{pages["/moss/"][1][0]}"' in blank_site.read_file("dist/moss/index.html")
    assert "/search/" not in pages


def test_index_does_not_mask_orphans_or_duplicate_findings(blank_site):
    blank_site.write_file("data/navigation.yaml", "sidebar: [/how-it-works/, /status/, /news/]")
    blank_site.write_file("content/moss.md", FRONT_MATTER + "Damp.\n")
    assert [
        finding["file"] for finding in blank_site.build_site().filter_findings("orphan-page")
    ] == ["content/moss.md"]
    blank_site.write_file(
        "content/moss.md", FRONT_MATTER + "The {{ facts.product.name }} pump is released.\n"
    )
    findings = blank_site.build_site().filter_findings("stale-claim")
    assert [(finding["file"], finding["line"]) for finding in findings] == [("content/moss.md", 7)]


def test_audit_reports_stale_claim_in_index(blank_site):
    blank_site.build_site()
    index = "dist/search/index/en.json"
    blank_site.edit_file(index, "pump is in development and is not released.", "pump is released.")
    assert [
        finding["file"].endswith(index)
        for finding in blank_site.audit_site().filter_findings("stale-claim")
    ] == [True]


def test_index_is_omitted_without_search_page(tiny_site):
    tiny_site.write_page("Search.", "search")
    tiny_site.build_site("--no-audit")
    assert (tiny_site.dist / "search/index/en.json").exists()
    (tiny_site.root / "content/search.md").unlink()
    tiny_site.build_site("--no-audit")
    assert [path for path in read_directory(tiny_site.dist) if path.startswith("search/")] == []


@pytest.mark.parametrize("extra_page_count", [0, 150])
def test_incremental_index_equals_cold_build(blank_site, tmp_path, extra_page_count):
    for number in range(extra_page_count):
        blank_site.write_file(f"content/p{number}.md", FRONT_MATTER + "Stone.\n")
    blank_site.write_file("content/moss.md", FRONT_MATTER + "Damp.\n")
    blank_site.build_site()
    before = read_directory(blank_site.dist / "search")
    blank_site.write_file("content/moss.md", FRONT_MATTER + "Damp lichen.\n")
    assert blank_site.build_site().exit_code == 0
    warm_files = read_directory(blank_site.dist / "search")
    assert sum(warm_files[path] != before[path] for path in warm_files) == 1
    assert ("index/en-0.txt" in warm_files) == bool(extra_page_count)
    (blank_site.root / ".cache/build.pickle").unlink()
    blank_site.build_site("--out", tmp_path / "cold")
    assert read_directory(tmp_path / "cold/search") == warm_files


def test_config_edit_updates_index(blank_site):
    blank_site.build_site()
    assert json.loads(blank_site.read_file("dist/search/index/en.json"))["help"]["urlPath"] == "/"
    rules = "    - price\uff0c cost\n    - fee, how much => cost\n"
    blank_site.write_file("data/search.yaml", f"help: /status/\nsynonyms:\n  en:\n{rules}")
    assert blank_site.build_site().exit_code == 0
    index = json.loads(blank_site.read_file("dist/search/index/en.json"))
    assert index["synonyms"] == [[["price", "cost"]], [["fee", "how much"], ["cost"]]]
    assert index["help"]["urlPath"] == "/status/"


@pytest.mark.parametrize(
    ("text", "expected_line", "expected_message"),
    [
        ("help: /absent/\n", 1, "no page at `/absent/`"),
        ("help: /\nsynonym: {}\n", 2, "`synonyms`"),
        ("synonyms:\n  eng:\n    - a, b\n", 2, "not one of the site's languages"),
        ("synonyms:\n  en:\n    - a, b\n    - price cost\n", 4, "`price, cost`"),
        ("synonyms:\n  en:\n    - a, b =>\n", 3, "`price, cost`"),
        ("synonyms:\n  en:\n    - dollar, $\n", 3, "no letter or digit"),
        ("synonyms:\n  en:\n    - [a, b]\n", 3, "must be text"),
        ("synonyms:\n  en:\n" + "    - a, b\n" * 1001, 2, "at most 1,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_config_is_reported_by_line(blank_site, text, expected_line, expected_message):
    blank_site.write_file("data/search.yaml", text)
    [finding] = blank_site.build_site().filter_findings("bad-search")
    assert (finding["file"], finding["line"]) == ("data/search.yaml", expected_line)
    assert expected_message in finding["message"]
