"""Aliases, custom redirect rules and `next` cycles."""

import pytest

from factsite.preview.static_host import StaticHost

REDIRECTS_FILE = "site/static/_redirects"


@pytest.fixture
def aliased_site(tiny_site):
    aliases = '[/old, /faq/#why, /a.html, /古い/, "/{language}/old/"]'
    tiny_site.write_page("## Why", "new", f"title: New\naliases: {aliases}\ntranslate: yes")
    tiny_site.write_page("[New](/new/) [Nouveau](/fr/new/)")
    return tiny_site


@pytest.mark.parametrize("prefix", ["", "/sub"])
def test_alias_generates_rule_refresh_page_and_preview_redirect(aliased_site, prefix):
    aliased_site.write_file(
        REDIRECTS_FILE,
        "\ufeff# Ours\r\n/b /new/\r\n/docs/* /:splat 308\r\n/c https://c.example/\r\n",
    )
    aliased_site.accept_all_passages()
    result = aliased_site.build_site("--base-url", f"https://a.example{prefix}")
    assert {finding["rule"] for finding in result.findings} == {"untranslated"}
    expected = {
        "/old": (301, "/new/"),
        "/old/": (301, "/new/"),
        "/old/index.md": (301, "/new/index.md"),
        "/faq/": (301, "/new/#why"),
        "/a.html": (301, "/new/"),
        "/古い/": (301, "/new/"),
        "/fr/old/": (301, "/fr/new/"),
        "/b": (302, "/new/"),
        "/docs/new/": (308, "/new/"),
    }
    for path, (status, target) in expected.items():
        response = StaticHost(aliased_site.dist, prefix).handle_request(prefix + path, "")
        assert (response.status, response.headers) == (status, {"Location": prefix + target})
    assert f"{prefix}/c https://c.example/\n" in aliased_site.read_file("dist/_redirects")
    assert f'content="0; url={prefix}/new/#why"' in aliased_site.read_file("dist/faq/index.html")
    assert f"(https://a.example{prefix}/new/index.md)" in aliased_site.read_file(
        "dist/old/index.md"
    )
    assert 'lang="fr"' in aliased_site.read_file("dist/fr/old/index.html")
    assert "/old" not in aliased_site.read_file("dist/sitemap.xml")
    assert aliased_site.audit_site().exit_code == 0


@pytest.mark.parametrize(
    ("alias", "rule"),
    [
        *((alias, "bad-redirect") for alias in ("/", "/new/", "/NEW", "/fr/new/", "/z/", "/OLD/")),
        *((alias, "bad-redirect") for alias in ("/robots.txt", "/sitemap.xml", "/new/index.md")),
        *(
            (alias, "bad-front-matter")
            for alias in ("x/", "/../x/", "/%2e%2e/x/", "/x/*", "/x?y", "//x")
        ),
        *(
            (alias, "bad-front-matter")
            for alias in ("https://x.example/", "/{language}/x/", "/x%0Ay/")
        ),
        ("/x/#nowhere", "broken-link"),
    ],
)
def test_invalid_alias_is_reported_at_its_line(aliased_site, alias, rule):
    aliased_site.write_page("Z.", "z", f'title: Z\naliases:\n  - /fine/\n  - "{alias}"')
    assert ("content/z.md", 5, rule) in aliased_site.collect_errors()
    assert {(file, rule_id) for file, _, rule_id in aliased_site.collect_errors()} == {
        ("content/z.md", rule)
    }


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("/x /gone/ 301", "broken-link"),
        ("/x /new/#gone", "broken-link"),
        ("/x /x", "broken-link"),
        ("/x/* /gone/:splat", "bad-redirect"),
        ("/x/* /:name", "bad-redirect"),
        ("/old/ /", "bad-redirect"),
        ("/new/ /", "bad-redirect"),
        ("/fr/* /", "bad-redirect"),
        ("/x /new/ 301!", "bad-redirect"),
        ("/x /new/ 404", "bad-redirect"),
        ("/x", "bad-redirect"),
        ("/x?a=b /new/", "bad-redirect"),
        ("/x https://a.example/ 200", "bad-redirect"),
        (f"/{'x' * 1000} /new/", "bad-redirect"),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_custom_rule_is_reported_at_its_line(aliased_site, line, rule):
    aliased_site.write_file(REDIRECTS_FILE, f"/fine /\n{line}\n")
    assert aliased_site.collect_errors() == [(REDIRECTS_FILE, 2, rule)]


@pytest.mark.parametrize(("first_rule", "max_rules"), [("/a /", 2000), ("/a/* /", 100)])
def test_rule_count_over_cloudflare_limit_is_rejected(tiny_site, first_rule, max_rules):
    rules = [first_rule, *(f"/{number} /" for number in range(max_rules))]
    tiny_site.write_file(REDIRECTS_FILE, "\n".join(rules[:max_rules]))
    assert tiny_site.collect_errors() == []
    tiny_site.write_file(REDIRECTS_FILE, "\n".join(rules))
    assert tiny_site.collect_errors() == [(REDIRECTS_FILE, max_rules + 1, "bad-redirect")]


def test_cached_build_detects_alias_collision_and_removal(aliased_site):
    aliased_site.build_markdown()
    aliased_site.write_file("site/static/a.html", "<p>A")
    assert aliased_site.collect_errors("--no-audit") == [("content/new.md", 3, "bad-redirect")]
    aliased_site.write_page("New.", "new", "title: New\ntranslate: yes")
    aliased_site.build_markdown()
    assert not (aliased_site.dist / "_redirects").exists()
    assert not (aliased_site.dist / "old").exists()


def test_alias_does_not_prevent_orphan_warning(tiny_site):
    tiny_site.write_page("New.", "new", "title: New\naliases: [/old/]")
    assert [
        finding["text"] for finding in tiny_site.build_site().filter_findings("orphan-page")
    ] == ["/new/"]


def test_deployment_audit_accepts_redirect_for_alias(tiny_site):
    tiny_site.write_page("## Why", front="title: Home\naliases: [/old/, /faq/#why]")
    tiny_site.accept_all_passages()
    with tiny_site.serve_site("--no-reload") as url:
        assert {finding["rule"] for finding in tiny_site.audit_site(url).findings} <= {"headers"}


def test_next_cycle_reports_one_warning(tiny_site):
    for name, next_name in ("ab", "bc", "cb"):
        tiny_site.write_page("A.", name, f"title: A\nnext: /{next_name}/")
    result = tiny_site.build_site("--no-audit")
    assert result.exit_code == 0
    assert [(finding["file"], finding["line"], finding["rule"]) for finding in result.findings] == [
        ("content/c.md", 3, "next-loop")
    ]
    assert "/b/ → /c/ → /b/" in result.findings[0]["message"]
    tiny_site.write_page("A.", "c")
    assert tiny_site.build_site("--no-audit").findings == []
