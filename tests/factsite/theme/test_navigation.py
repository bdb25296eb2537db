"""The sidebar, header, breadcrumbs, previous and next links, and the index in llms.txt."""

import pytest

from tests.fixtures.site import read_directory

NAVIGATION_FILE = "data/navigation.yaml"
NAVIGATION_YAML = """\
header:
  - /guides/
  - Forum: https://forum.example/?a=1&b=2
sidebar:
  - Who <we> are: /about/
  - Learn:
      - /guides/
      - /guides/step-10/
      - /guides/*
  - Feed: /sitemap.xml
"""


def get_texts(page, selector):
    return [node.text() for node in page.css(selector)]


def get_hrefs(page, selector):
    return [node.attributes["href"] for node in page.css(selector)]


def write_flat_pages(site, page_count):
    for number in range(page_count):
        site.write_page("Text.", f"many/page-{number}", f"title: Page {number}")


def test_default_tree_follows_directories_and_titles(themed_site):
    page = themed_site.build_page("/guides/step-2/")
    expected = ["Home", "About", "Api reference", "Lid", "Guides", "Overview", "Fill", "Pour"]
    assert get_texts(page, ".tree :is(a, summary)") == expected
    assert get_texts(page, ".tree [aria-current]") == ["Fill"]
    assert get_hrefs(page, ".site-links a") == ["/api_reference/lid/", "/guides/"]
    assert get_texts(page, ".site-links [aria-current]") == ["Guides"]
    assert get_hrefs(page, ".breadcrumbs a") == ["/guides/"]
    assert get_hrefs(page, ".pager a") == ["/guides/", "/guides/step-10/"]


def test_navigation_file_sets_order_labels_and_index(themed_site):
    themed_site.write_file(NAVIGATION_FILE, NAVIGATION_YAML)
    page = themed_site.build_page("/guides/step-10/", "--base-url", "https://a.example/b")
    expected = ["Who <we> are", "Learn", "Guides", "Pour", "Fill", "Feed"]
    assert get_texts(page, ".tree :is(a, summary)") == expected
    assert get_hrefs(page, ".site-links a") == ["/b/guides/", "https://forum.example/?a=1&b=2"]
    assert get_hrefs(page, ".tree a")[-1] == "/b/sitemap.xml"
    assert get_texts(page, ".breadcrumbs a") == ["Learn"]
    assert get_hrefs(page, ".pager a") == ["/b/guides/", "/b/guides/step-2/"]
    assert themed_site.read_file("dist/llms.txt").partition("## Learn\n\n")[2].splitlines()[:2] == [
        "- [Guides](https://a.example/b/guides/index.md): A.",
        "- [Pour](https://a.example/b/guides/step-10/index.md): A.",
    ]


def test_up_and_next_override_tree(themed_site):
    themed_site.write_page(
        "Text.", "about", "title: About\nup: /guides/step-2/\nnext: /guides/step-10/"
    )
    page = themed_site.build_page("/about/")
    assert get_texts(page, ".breadcrumbs a") == ["Guides", "Fill"]
    assert get_hrefs(page, ".pager [rel=next]") == ["/guides/step-10/"]


@pytest.mark.parametrize("navigation", ["", "sidebar:\n  - Secret plans: [/secret/a/]\n  - /\n"])
def test_unpublished_page_and_its_section_are_omitted(themed_site, navigation):
    themed_site.write_file(NAVIGATION_FILE, navigation)
    themed_site.write_page("Text.", "secret/a", "title: Secret\ndraft: true")
    themed_site.build_page("/")
    assert [
        path for path, data in read_directory(themed_site.dist).items() if b"ecret" in data
    ] == []


@pytest.mark.parametrize(
    ("entry", "rule", "expected_message"),
    [
        ("/guides/step2/", "bad-navigation", "/guides/step-2/"),
        ("about.md", "bad-navigation", "There is no page at about.md"),
        ("Run: javascript:alert(1)", "bad-navigation", "There is no page"),
        ("https://forum.example", "bad-navigation", "Label: https://forum.example"),
        ("About:\xa0/about/", "bad-navigation", "no-break space"),
        ("Empty:", "bad-navigation", "above an indented list"),
        ("{A: /, B: /}", "bad-navigation", "not a sidebar entry"),
        ("/none/*", "bad-navigation", "No page is below /none/"),
        ("Manual: /manual.pdf", "broken-link", "Nothing is published at /manual.pdf"),
        ('"{{ facts.none }}": /about/', "unknown-fact", "facts.none"),
    ],
)
def test_invalid_entry_is_reported_once_at_its_line(themed_site, entry, rule, expected_message):
    themed_site.write_file(NAVIGATION_FILE, f"sidebar:\n  - /*\n  - {entry}\n")
    (finding,) = themed_site.build_site().findings
    assert (finding["file"], finding["line"], finding["rule"]) == (NAVIGATION_FILE, 3, rule)
    assert expected_message in finding["message"]


def test_large_sidebar_is_bounded_and_reaches_every_page(themed_site):
    write_flat_pages(themed_site, 200)
    themed_site.build_page("/")
    visited, pending = set(), {"/"}
    while pending:
        visited.add(url_path := pending.pop())
        page = themed_site.parse_page(url_path)
        assert len(page.css(".tree a")) < 40
        assert get_hrefs(page, ".tree [aria-current]") == [url_path]
        pending |= set(get_hrefs(page, ".tree a")) - visited
    assert len(visited) == 206
    page = themed_site.parse_page("/many/page-15/")
    assert get_texts(page, ".tree [open] > summary") == ["Many", "Page 15 – Page 29"]
    assert get_texts(page, ".breadcrumbs a") == ["Many"]
    assert get_hrefs(page, ".pager a") == ["/many/page-14/", "/many/page-16/"]


@pytest.mark.parametrize("page_count", [0, 150])
def test_incremental_build_equals_cold_build(themed_site, tmp_path, page_count):
    write_flat_pages(themed_site, page_count)
    themed_site.add_language("de")
    themed_site.write_page("", "about", "title: About\ntranslate: yes")
    themed_site.write_page("", "guides/step-2", "title: Fill\ntranslate: yes")
    themed_site.build_page("/")
    catalog = 'msgctxt "title"\nmsgid "About"\nmsgstr "Über"\n'
    edits = [
        lambda: themed_site.edit_file("content/guides/step-10.md", "title: Pour", "title: Serve"),
        lambda: themed_site.write_file("locales/de/LC_MESSAGES/messages.po", catalog),
        lambda: themed_site.write_page("Text.", "guides/step-1", "title: Buy"),
        lambda: themed_site.write_file(NAVIGATION_FILE, "header: [/about/]"),
        lambda: themed_site.write_file("data/theme.yaml", "repository: https://a.example"),
    ]
    for index, apply_edit in enumerate(edits):
        previous_files = read_directory(themed_site.dist)
        apply_edit()
        themed_site.build_page("/")
        cold_site = themed_site.copy_site(tmp_path / f"cold-{index}")
        (cold_site.root / ".cache/build.pickle").unlink()
        cold_site.build_site("--no-audit")
        assert previous_files != read_directory(themed_site.dist) == read_directory(cold_site.dist)
