"""Style sheets, `_headers`, `_redirects` and the feed, as hosts and clients parse them."""

from urllib.request import urlopen
from xml.etree import ElementTree

import pytest

ATOM_NAMESPACES = {"": "http://www.w3.org/2005/Atom"}
BASE_URL_OPTION = ("--base-url", "https://a.example/shop")


def build_feed(site, *options):
    result = site.build_site("--no-audit", *options)
    assert result.exit_code == 0, result.stdout
    return ElementTree.parse(site.dist / "feed.xml").getroot()


@pytest.mark.parametrize(
    "rule",
    [
        "a { background: url(/img/a.svg) }",
        "a { background: URL( '/img/a.svg#b' ) }",
        '@import "/img/a.svg";',
        'a { background: image-set("/img/a.svg" type("image/svg+xml") 1x) }',
    ],
)
def test_css_urls_follow_base_url_and_are_checked(tiny_site, rule):
    unchanged_css = (
        '/* url(/gone) */ a[href="/b"] { mask: url(#m), url(//b.example/c), url(data:,a) }'
    )
    tiny_site.write_file("site/static/a.css", f"{unchanged_css}\n{rule}")
    tiny_site.write_page(f"<style>{rule}</style>")
    assert sorted(tiny_site.collect_errors(*BASE_URL_OPTION)) == [
        ("content/index.md", 6, "broken-link"),
        ("site/static/a.css", 2, "broken-link"),
    ]
    tiny_site.write_file("site/static/img/a.svg", "<svg/>")
    tiny_site.accept_all_passages()
    assert tiny_site.build_site(*BASE_URL_OPTION).exit_code == 0
    expected = rule.replace("/img", "/shop/img")
    assert tiny_site.read_file("dist/a.css") == f"{unchanged_css}\n{expected}"
    assert expected in tiny_site.read_file("dist/index.html")


def test_style_attribute_follows_base_url_and_is_checked(tiny_site):
    tiny_site.write_page('<p style="background: url(&quot;/a.png&quot;)">A.</p>')
    assert tiny_site.collect_errors(*BASE_URL_OPTION) == [("content/index.md", 6, "broken-link")]
    assert tiny_site.build_site("--no-audit", *BASE_URL_OPTION).exit_code == 0
    assert "url(&quot;/shop/a.png&quot;)" in tiny_site.read_file("dist/index.html")


@pytest.mark.parametrize("directory", ["site/layouts", "site/static"])
def test_header_rules_follow_base_url(tiny_site, directory):
    tiny_site.write_file(f"{directory}/_headers", "/index.md\n  A: /b\n/shop/*\n  C: d\n")
    assert tiny_site.build_site("--no-audit", *BASE_URL_OPTION).exit_code == 0
    assert tiny_site.read_file("dist/_headers") == "/shop/index.md\n  A: /b\n/shop/*\n  C: d\n"


def test_preview_matches_header_rules_against_full_path(tiny_site):
    tiny_site.write_file("site/layouts/_headers", "/index.md\n  A: b\n/shop/*\n  C: d\n")
    with (
        tiny_site.serve_site("--no-reload", *BASE_URL_OPTION) as url,
        urlopen(f"{url}index.md") as response,
    ):
        assert (response.headers["A"], response.headers["C"]) == ("b", "d")


@pytest.mark.parametrize("directory", ["site/layouts", "site/static"])
@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("/*/docs/*\n  A: b", 1),
        ("/*/:splat\n  A: b", 1),
        ("http://a.example/*\n  A: b", 1),
        ("https://a.example:8443/*\n  A: b", 1),
        ("A: b\n/*\n  A: b", 1),
        ("/a\n/b\n  A: b", 1),
        ("/*\n  A: b\n  C d", 3),
        ("/*\n  A: b\n  C d: e", 3),
        ("/*\n  A: b\n  C:", 3),
        ("/*\n  A: b\n/*\n  C: d", 3),
        pytest.param(f"/*\n  A: b\n  C: {'d' * 2000}", 3, id="line-length"),
        pytest.param("".join(f"/{index}\n  A: b\n" for index in range(101)), 201, id="rule-count"),
    ],
)
def test_header_rule_that_cloudflare_drops_is_rejected(tiny_site, directory, text, line):
    tiny_site.write_file(f"{directory}/_headers", text)
    assert tiny_site.collect_errors("--no-audit") == [(f"{directory}/_headers", line, "bad-header")]


@pytest.mark.parametrize("rule", ["/a http://b.example/", "/b/ /index.html", "/c/* /index"])
def test_redirect_that_cloudflare_drops_is_rejected(tiny_site, rule):
    tiny_site.write_file(
        "site/static/_redirects", f"/d /index.html\n/e/ https://b.example/index\n{rule}"
    )
    assert tiny_site.collect_errors("--no-audit") == [("site/static/_redirects", 3, "bad-redirect")]


@pytest.mark.parametrize("escape", [r"\x01", r"\e", r"\0", r"\uFFFE"])
def test_feed_is_well_formed_with_control_characters(tiny_site, escape):
    tiny_site.write_page("A.", "news/a", f'title: "A{escape}b"\ndate: 2027-01-02')
    assert build_feed(tiny_site).findtext("entry/title", None, ATOM_NAMESPACES) == "Ab"


def test_feed_ids_survive_base_url_change_and_move(tiny_site):
    def get_ids(*options):
        return [
            element.text
            for element in build_feed(tiny_site, *options).iterfind(".//id", ATOM_NAMESPACES)
        ]

    tiny_site.write_page("A.", "news/a", "title: A\ndate: 2027-01-02")
    expected = ["https://kettle.example/feed.xml", "https://kettle.example/news/a/"]
    assert get_ids() == get_ids(*BASE_URL_OPTION) == expected
    (tiny_site.root / "content/news/a.md").unlink()
    tiny_site.write_page("A.", "news/b", f"title: A\ndate: 2027-01-02\nfeed_id: {expected[1]}")
    assert get_ids() == expected
    tiny_site.write_page("A.", "news/a", "title: A\ndate: 2027-01-02")
    assert tiny_site.collect_errors("--no-audit") == [("content/news/b.md", 4, "bad-front-matter")]


def test_feed_reports_updated_timestamp(tiny_site):
    tiny_site.write_page("A.", "news/a", "title: A\ndate: 2027-01-01\nupdated: 2027-01-03")
    tiny_site.write_page("B.", "news/b", "title: B\ndate: 2027-01-02")
    updated_dates = [
        element.text[:10]
        for element in build_feed(tiny_site).iterfind(".//updated", ATOM_NAMESPACES)
    ]
    assert updated_dates == ["2027-01-03", "2027-01-02", "2027-01-03"]
    tiny_site.edit_file("content/news/a.md", "2027-01-03", "2026-01-03")
    assert tiny_site.collect_errors("--no-audit") == [("content/news/a.md", 4, "bad-front-matter")]


@pytest.mark.parametrize("output_format", ["github", "text"])
def test_findings_escape_bidirectional_controls(tiny_site, output_format):
    tiny_site.write_page("The lid \u202eis \u2066out\u200f.")
    stdout = tiny_site.run_command("build", "--format", output_format).stdout
    assert r"The lid \u202eis \u2066out\u200f." in stdout
    assert "\u202e" not in stdout
