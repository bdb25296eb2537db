"""Posts, their index and their feed."""

import re
import shutil
from xml.etree import ElementTree

import pytest

from tests.fixtures.site import read_directory

ATOM_NAMESPACES = {"": "http://www.w3.org/2005/Atom"}


def write_post(site, name, date="2027-01-02", title="A post", body="Words."):
    front_matter = f"title: '{title}'\ndescription: About it.\ndate: {date}\nabout: []"
    site.write_file(f"content/{name}.md", f"---\n{front_matter}\n---\n{body}\n")


def accept_and_collect_files_and_rules(site):
    site.accept_all_passages()
    return {(finding["file"], finding["rule"]) for finding in site.build_site().findings}


@pytest.fixture
def versioned_site(blank_site):
    blank_site.edit_file("data/facts.yaml", "\nstatuses:", "\nversion: 2.0.0\nstatuses:")
    blank_site.edit_file(
        "schemas/facts.schema.json", '"properties": {', '"properties": {"version": {},'
    )
    return blank_site


def test_feed_and_index_list_posts_newest_first(blank_site):
    write_post(blank_site, "news/a", "2027-01-04T08:00+09:00", "Salt & <pepper>")
    write_post(blank_site, "news/b", "2027-01-05 09:30")
    blank_site.accept_all_passages()
    assert blank_site.build_site("--strict", "--base-url", "https://a.example/sub").exit_code == 0
    feed = ElementTree.parse(blank_site.dist / "feed.xml").getroot()
    entries = [
        [entry.findtext(name, None, ATOM_NAMESPACES) for name in ("id", "title", "updated")]
        for entry in feed.findall("entry", ATOM_NAMESPACES)
    ]
    url = re.search(r"url: \"?([^\s\"]+)", blank_site.read_file("data/facts.yaml"))[1]
    assert feed.find("entry/link", ATOM_NAMESPACES).get("href") == "https://a.example/sub/news/b/"
    assert entries == [
        [f"{url}/news/b/", "A post", "2027-01-05T09:30:00+00:00"],
        [f"{url}/news/hello/", "Hello", "2027-01-04T00:00:00+00:00"],
        [f"{url}/news/a/", "Salt & <pepper>", "2027-01-04T08:00:00+09:00"],
    ]
    assert feed.findtext("updated", None, ATOM_NAMESPACES) == entries[0][2]
    assert feed.findtext("author/name", None, ATOM_NAMESPACES) == "Sprout"
    assert re.findall(r"/news/(\w+)/", blank_site.read_file("dist/news/index.md")) == [
        "b",
        "hello",
        "a",
    ]
    assert 'atom+xml" title="Sprout" href="/sub/feed.xml"' in blank_site.read_file(
        "dist/index.html"
    )
    assert "2027-01-05" in blank_site.read_file("dist/news/b/index.md")


@pytest.mark.parametrize(("name", "index"), [("blog/2027/a", "blog"), ("a", "posts")])
def test_index_and_feed_exist_only_while_there_are_posts(blank_site, name, index):
    shutil.rmtree(blank_site.root / "content/news")
    blank_site.edit_file("data/navigation.yaml", "  - /news/\n", "")
    assert blank_site.build_site("--strict").exit_code == 0
    before = read_directory(blank_site.dist)
    assert not any(
        b"feed.xml" in before[path] or path == "feed.xml" for path in before.keys() - {"_headers"}
    )
    write_post(blank_site, name)
    assert blank_site.build_site("--strict").exit_code == 0
    assert f"/{name}/" in blank_site.read_file(f"dist/{index}/index.md")
    assert "/feed.xml" in blank_site.read_file("dist/status/index.html")
    (blank_site.root / f"content/{name}.md").unlink()
    assert blank_site.build_site("--strict").exit_code == 0
    assert read_directory(blank_site.dist) == before


@pytest.mark.parametrize(
    ("name", "date"), [("a", "2027-02-30"), ("a", "4/1/2027"), ("README", "2027-01-04")]
)
def test_invalid_post_date_is_rejected(blank_site, name, date):
    write_post(blank_site, name, date)
    (finding,) = blank_site.build_site().findings
    assert (finding["line"], finding["rule"]) == (4, "bad-front-matter")


def test_past_version_in_post_is_allowed_in_every_listing(versioned_site):
    write_post(
        versioned_site,
        "news/sprout-1.2",
        title="Sprout 1.2 & more",
        body="Sprout 1.2.0 came today.",
    )
    versioned_site.edit_file(
        "content/news/sprout-1.2.md", "about:", "aliases: [/sprout-1.2/]\nabout:"
    )
    versioned_site.edit_file("content/llms.txt.md", "## Data", "::posts\n\n## Data")
    versioned_site.edit_file(
        "content/status.md", "translate:", "next: /news/sprout-1.2/\ntranslate:"
    )
    assert accept_and_collect_files_and_rules(versioned_site) == set()
    assert versioned_site.audit_site().findings == []


def test_past_version_exemption_excludes_other_errors(versioned_site):
    write_post(versioned_site, "news/a", title="Sprout 1.2")
    write_post(versioned_site, "news/b", body="Sprout 3.0.0 came today.")
    write_post(versioned_site, "news/c", body="The Sprout pump is released.")
    versioned_site.edit_file("content/news/index.md", "::posts", "Get Sprout 1.2 now.\n\n::posts")
    assert accept_and_collect_files_and_rules(versioned_site) == {
        ("content/news/b.md", "wrong-value"),
        ("content/news/c.md", "stale-claim"),
        ("content/news/index.md", "wrong-value"),
    }


def test_fact_change_reopens_review_of_dependent_post(blank_site):
    write_post(blank_site, "news/a", body="We are still building the pump.")
    assert accept_and_collect_files_and_rules(blank_site) == set()
    blank_site.edit_file("data/facts.yaml", "status: in_development", "status: released")
    assert {finding["file"] for finding in blank_site.build_site().findings} == {
        "content/news/a.md"
    }
