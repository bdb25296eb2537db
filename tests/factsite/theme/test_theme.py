"""The theme's settings, labels, generated pages and overrides."""

import re

import pytest

from factsite.theme import THEME_DIRECTORY
from factsite.theme.labels import LABELS, load_builtin_labels
from tests.fixtures.site import read_directory

THEME_FILE = "data/theme.yaml"


def test_site_without_layouts_builds_strictly(themed_site):
    assert themed_site.build_site("--strict").findings == []
    expected = {"404.html", "search/index.html", "llms.txt", "_headers", "assets/theme.css"}
    assert expected <= read_directory(themed_site.dist).keys()
    assert themed_site.parse_page("/search/").css_first("search input")


def test_feed_is_linked_once_a_change_is_recorded(themed_site):
    facts = themed_site.read_file("data/facts.yaml")
    themed_site.write_file(
        "data/facts.yaml", facts + "track: {limit: {value: 5 l, names: [limit]}}\n"
    )
    themed_site.accept_all_passages()
    assert themed_site.build_site().exit_code == 0
    assert "feed.xml" not in themed_site.read_file("dist/index.html")
    themed_site.edit_file("data/facts.yaml", "5 l", "6 l")
    assert themed_site.build_site("--today", "2027-02-01").exit_code == 0
    assert 'href="/feed.xml"' in themed_site.read_file("dist/index.html")


def test_site_with_own_page_layout_gets_no_theme_files(tiny_site):
    tiny_site.build_markdown()
    theme_paths = {"404.html", "llms.txt", "_headers", "favicon.svg", "assets/theme.css"}
    assert not theme_paths & read_directory(tiny_site.dist).keys()
    tiny_site.write_file("site/layouts/page.html", '{% extends "base.html" %}')
    assert f"create {THEME_FILE}" in tiny_site.build_site("--no-audit").findings[0]["message"]
    tiny_site.write_file(THEME_FILE, "")
    tiny_site.build_markdown()
    assert theme_paths <= read_directory(tiny_site.dist).keys()


def test_site_files_replace_theme_files_individually(themed_site):
    themed_site.write_file("site/layouts/footer.html", "<footer>Custom</footer>")
    for file in ("site/static/assets/theme.js", "site/static/404.html", "content/llms.txt"):
        themed_site.write_file(file, "custom")
    page = themed_site.build_page("/about/")
    assert (page.css_first("footer").text(), bool(page.css(".sidebar"))) == ("Custom", True)
    for path in ("assets/theme.js", "404.html", "llms.txt"):
        assert themed_site.read_file(f"dist/{path}") == "custom"


def test_copied_layouts_build_strictly_to_same_output(themed_site):
    themed_site.write_file(THEME_FILE, "")
    themed_site.build_site()
    expected = read_directory(themed_site.dist)
    for path in (THEME_DIRECTORY / "layouts").iterdir():
        themed_site.copy_theme_layout(path.name)
    assert themed_site.build_site("--strict").findings == []
    assert read_directory(themed_site.dist) == expected


def test_settings_reach_pages_and_policy(themed_site):
    themed_site.write_page("![A](https://images.example/a.png)", "guides/a b", "title: A")
    assert themed_site.collect_errors()[0][2] == "blocked-by-policy"
    themed_site.write_file("site/static/logo.svg", "<svg/>")
    themed_site.write_file(
        THEME_FILE,
        "logo: /logo.svg\nedit_url: https://a.example/edit/{path}\n"
        "image_hosts: [https://images.example]\nlabels: {Next: Onward}\n",
    )
    assert themed_site.collect_errors() == []
    page = themed_site.parse_page("/guides/a b/")
    assert page.css_first(".brand img").attributes["src"] == "/logo.svg"
    assert page.css_first(".page-links a").attributes["href"].endswith("/edit/guides/a%20b.md")
    assert page.css_first("[rel=next] small").text() == "Onward"
    assert "a.example/edit" not in themed_site.read_file("dist/404.html")


@pytest.mark.parametrize(
    ("line", "rule", "expected_message"),
    [
        ("accent: #4051b5", "bad-theme", "in quotes"),
        ("acent: a", "bad-theme", "`accent`"),
        ("edit_url: https://a.example/edit/", "bad-theme", "{path}"),
        ('image_hosts: ["https://a.example; script-src *"]', "bad-theme", "an origin"),
        ("logo: /missing.svg", "broken-link", "/missing.svg"),
    ],
)
def test_invalid_setting_is_reported_once_at_its_line(themed_site, line, rule, expected_message):
    themed_site.write_file(THEME_FILE, f"# Comment.\n{line}\n")
    (finding,) = themed_site.build_site().findings
    assert (finding["file"], finding["line"], finding["rule"]) == (THEME_FILE, 2, rule)
    assert expected_message in finding["message"]


@pytest.mark.parametrize(
    ("accent", "expected"),
    [("#000000", r"#000000, #a\w{5}"), ("#ffff00", r"#6\w6\w00, #ffff00")],
)
def test_accent_is_adjusted_only_where_contrast_is_low(themed_site, accent, expected):
    themed_site.write_file(THEME_FILE, f'accent: "{accent}"')
    themed_site.build_page("/")
    assert re.search(
        rf"--accent: light-dark\({expected}\)", themed_site.read_file("dist/assets/theme.css")
    )


@pytest.mark.parametrize("tag", ["de", "es-419", "fr", "it", "ja", "ko", "pt-BR", "zh", "zh-TW"])
def test_shipped_catalog_is_complete(tag):
    labels = load_builtin_labels(tag)
    assert labels.keys() == set(LABELS)
    assert all(label.count("{{") == text.count("{{") for label, text in labels.items())


def test_layouts_use_only_known_labels():
    source = "".join(path.read_text() for path in (THEME_DIRECTORY / "layouts").iterdir())
    assert {"Copy", "Next"} < set(re.findall(r"""label\(["'](.*?)["']\)""", source)) <= {*LABELS}


def test_shipped_labels_need_no_site_catalog(themed_site):
    themed_site.add_language("de")
    page = themed_site.build_page("/de/search/")
    assert (page.css_first("h1").text(), page.css_first(".skip").text()) == (
        "Suche",
        "Zum Inhalt springen",
    )
    themed_site.run_command("translate")
    assert 'msgctxt "theme"' not in themed_site.read_file("locales/de/LC_MESSAGES/messages.po")


def test_other_language_takes_labels_from_site_catalog(themed_site):
    themed_site.add_language("ar")
    page = themed_site.build_page("/ar/search/")
    assert page.css_first("html").attributes["dir"] == "rtl"
    assert page.css_first("h1 [lang=en]").text() == "Search"
    themed_site.run_command("translate")
    entry = 'msgctxt "theme"\nmsgid "Search"\nmsgstr "'
    themed_site.edit_file("locales/ar/LC_MESSAGES/messages.po", entry, f"{entry}بحث")
    assert themed_site.build_page("/ar/search/").css_first("h1").text() == "بحث"
