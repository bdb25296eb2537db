"""Broken links, hreflang alternates and orphan pages."""

import pytest

from factsite.build.project import Project
from tests.factsite.audit.helpers import InMemoryOutput, get_files_and_rules
from tests.fixtures.site import read_directory

PAGE_PATH = "carry/index.html"


def audit_with_markup(built_output, markup):
    return built_output.audit_with_replacement(PAGE_PATH, "</main>", f"\n{markup}</main>")


@pytest.mark.parametrize(
    ("link", "hint"),
    [
        ("/developrs/", "Did you mean `/developers/`?"),
        ("../developers/#exampel", "Did you mean `#example`?"),
        ("/developers/index.md#nowhere", "no `#nowhere`"),
        ("/skill/SKILL.md#limit", "Did you mean `#limits`?"),
        ("#nowhere", "no `#nowhere` on /carry/"),
        ("https://hanria.ai/Developers/", "Nothing is published"),
    ],
)
def test_broken_link_reports_line_and_suggestion(built_output, link, hint):
    (finding,) = audit_with_markup(built_output, f'<a href="{link}">x</a>')
    line = built_output.read_text(PAGE_PATH).partition("</main>")[0].count("\n") + 2
    assert (finding.file, finding.line, finding.rule, finding.matched_text) == (
        PAGE_PATH,
        line,
        "broken-link",
        link,
    )
    assert hint in finding.message


@pytest.mark.parametrize(
    "link",
    [
        "#",
        "#top",
        "?a=1",
        "/developers",
        "/%64evelopers/?a=1#faq",
        "//example.com/x",
        "https://hanria.ai",
    ],
)
def test_valid_link_has_no_finding(built_output, link):
    assert (
        audit_with_markup(built_output, f'<a href="{link}">x</a><!-- <a href="/gone/"> -->') == []
    )


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("llms.txt", "Read https://hanria.ai/gone/."),
        ("llms.txt", "curl -O https://hanria.ai/{llms.txt,gone}"),
        ("carry/index.md", "[a](../gone/)"),
        ("carry/index.md", "[a][b]\n\n[b]: /gone/"),
        ("carry/index.md", '<img src="gone.png">'),
        ("skill/hanria-skill.zip!hanria/SKILL.md", "[a](https://hanria.ai/gone/)"),
        ("robots.txt", "Sitemap: https://hanria.ai/gone.xml"),
        ("sitemap.xml", "<loc>https://hanria.ai/gone/</loc>"),
    ],
)
def test_broken_link_in_text_file_is_reported(built_output, path, text):
    (finding,) = built_output.audit_with_changes(
        {path: f"{built_output.read_text(path)}\n{text}\n"}
    )
    assert (finding.file, finding.rule) == (path, "broken-link") and "gone" in finding.matched_text


def test_markdown_in_code_and_url_templates_are_not_links(built_output):
    text = (
        "`[a](/gone/)`\n\n```\n[a](/gone/) https://hanria.ai/$PAGE/ https://hanria.ai/{page}\n```"
    )
    assert (
        built_output.audit_with_changes(
            {"llms.txt": f"{built_output.read_text('llms.txt')}\n{text}"}
        )
        == []
    )


def test_broken_link_in_json_is_reported(built_output):
    path = ".well-known/agent-skills/index.json"
    assert get_files_and_rules(
        built_output.audit_with_replacement(path, "hanria.zip", "gone.zip")
    ) == {(path, "broken-link")}


def test_hreflang_must_be_reciprocal_and_match_language(built_output):
    link = '<link rel="alternate" hreflang="ja" href="https://hanria.ai/ja/">'
    assert get_files_and_rules(built_output.audit_with_replacement("ko/index.html", link, "")) == {
        ("ja/index.html", "broken-link")
    }
    findings = built_output.audit_with_replacement(
        "ko/index.html", link, link + link.replace("/ja/", "/zh/")
    )
    assert get_files_and_rules(findings) == {("ko/index.html", "broken-link")}


def test_page_linked_only_by_alternate_and_sitemap_is_orphan(built_output):
    link = " https://hanria.ai/lonely/ "
    new_files = {
        f"lonely/{name}": built_output.read_text(f"carry/{name}").replace("hreflang=", "data-x=")
        + link
        for name in ("index.html", "index.md")
    }
    (finding,) = built_output.audit_with_changes(
        {**new_files, "sitemap.xml": built_output.read_text("sitemap.xml") + link}
    )
    assert (finding.file, finding.rule, finding.warning) == (
        "lonely/index.html",
        "orphan-page",
        True,
    )
    assert (
        built_output.audit_with_changes(
            {**new_files, "llms.txt": built_output.read_text("llms.txt") + link}
        )
        == []
    )


def test_links_resolve_under_base_path(clean_site):
    base_url = "https://x.example/sub"
    assert clean_site.build_site("--base-url", base_url).findings == []
    built_output = InMemoryOutput(
        Project(clean_site.root, base_url).auditor, read_directory(clean_site.dist)
    )
    assert audit_with_markup(built_output, '<a href="https://x.example/other/">x</a>') == []
    for link in ("/developers/", "/sub/gone/", "https://hanria.ai/gone/"):
        assert [
            finding.matched_text
            for finding in audit_with_markup(built_output, f'<a href="{link}">x</a>')
        ] == [link]
