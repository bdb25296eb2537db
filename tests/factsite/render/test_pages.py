"""Rendering Markdown sources as HTML pages and Markdown alternates."""

import base64
import json
import re
from html import unescape
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tests.fixtures.paths import REPOSITORY_ROOT
from tests.fixtures.site import FRONT_MATTER, read_directory

CASES = [
    json.loads(line)
    for line in (REPOSITORY_ROOT / "tests/cases/page-cases.jsonl").read_text().splitlines()
]
TRANSLATED_FRONT_MATTER = FRONT_MATTER.replace("about:", "translate: yes\nabout:")
SPECIAL_CHARACTERS = """a <b>&amp; "c" 'd' </script> *e* _f_ [g](h) `i` \\ | ~~j~~"""


def write_case_page(site, case):
    text = base64.b64decode(case["base64"]) if "base64" in case else case["text"]
    site.write_file(f"content/{case['path']}", text)


def parse_prose(site, name="sample"):
    return LexborHTMLParser(site.read_file(f"dist/{name}/index.html")).css_first(".prose")


@pytest.fixture(scope="module")
def site_with_cases(built_site, tmp_path_factory):
    site = built_site.copy_site(tmp_path_factory.mktemp("cases") / "site")
    for case in CASES:
        if "error_has" not in case:
            write_case_page(site, case)
    assert {finding["rule"] for finding in site.build_site().findings} <= {
        "unreviewed",
        "orphan-page",
    }
    assert site.build_site("--no-audit").exit_code == 0
    return site


@pytest.mark.parametrize(
    "case", [case for case in CASES if "html_has" in case], ids=lambda case: case["name"]
)
def test_valid_page_case_renders_expected_output(site_with_cases, case):
    directory = f"dist/{case['path'].removesuffix('.md').removesuffix('/_index')}"
    html, markdown = (
        site_with_cases.read_file(f"{directory}/index.html"),
        site_with_cases.read_file(f"{directory}/index.md"),
    )
    assert [pattern for pattern in case["html_has"] if not re.search(pattern, html)] == []
    assert [pattern for pattern in case["html_lacks"] if re.search(pattern, html)] == []
    assert [pattern for pattern in case["twin_has"] if not re.search(pattern, markdown)] == []


@pytest.mark.parametrize(
    "case", [case for case in CASES if "error_has" in case], ids=lambda case: case["name"]
)
def test_invalid_page_case_reports_expected_error(small_site, case):
    write_case_page(small_site, case)
    result = small_site.run_command("build")
    assert result.exit_code == 1
    assert [pattern for pattern in case["error_has"] if not re.search(pattern, result.stdout)] == []


def test_bom_and_crlf_sources_produce_identical_output(site):
    before = read_directory(site.dist)
    for file in site.root.rglob("*"):
        is_excluded = file.is_relative_to(site.dist) or "examples" in file.parts[-4:]
        if file.suffix in (".md", ".yaml", ".po", ".html") and not is_excluded:
            file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert site.build_site().exit_code == 0
    assert read_directory(site.dist) == before


def test_placeholders_work_in_text_links_and_raw_html(bare_site):
    bare_site.write_page(
        "{{facts.code.max_depth}} [a]({{ facts.components.check.url }}/v1/check) "
        "<{{ facts.product.contact }}> \\{{ facts.updated }} {{ user.name }} {{ 1 + 1 }}\n\n"
        '<p title="{{ facts.updated }}"><a href="/status/">{{ claims.runtime.status }}</a>'
        "<code>{{ facts.updated }}</code></p>\n"
    )
    assert bare_site.build_site("--no-audit", "--base-url", "https://x.example/sub").exit_code == 0
    body = parse_prose(bare_site)
    assert [link.attributes["href"] for link in body.css("a")] == [
        "https://check.hanria.ai/v1/check",
        "mailto:inquiries@hanria.ai",
        "/sub/status/",
    ]
    assert body.css_first("p").text().startswith("64 a")
    assert "{{ facts.updated }} {{ user.name }} {{ 1 + 1 }}" in body.text()
    assert body.css_first("code").text() == "{{ facts.updated }}"
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", body.css_first("p[title]").attributes["title"])
    assert body.css_first("a [data-claim='runtime.status']")
    assert 'href="https://x.example/sub/status/"' in bare_site.read_file("dist/sample/index.md")


def test_nested_regions_render_only_matching_branch(bare_site):
    bare_site.write_page(
        "::: box note\n::: when legal.trademark = pending\n- apple\n:::\n"
        "::: when legal.trademark = registered\n## Pear\n```\n:::\n```\n:::\n:::\nplum\n"
    )
    assert bare_site.build_site("--no-audit").exit_code == 0
    assert parse_prose(bare_site).css_first(".note").text().split() == ["apple"]
    assert parse_prose(bare_site).text().split() == ["apple", "plum"]
    assert "Pear" not in bare_site.read_file("dist/sample/index.md")


def test_include_inserts_markdown_code_and_code_regions(site):
    site.write_file("content/_bits/part.md", "See [status](../status.md#how-you-can-tell).\n")
    site.write_file(
        "content/_bits/a.py", "x = 1\nif x:\n    # start: core\n    y = 2\n    # end: core\n"
    )
    site.write_page(
        "::include _bits/part.md\n::include _bits/a.py part=core\n::include _bits/a.py\n"
    )
    assert site.build_site().exit_code == 0
    body = parse_prose(site)
    assert body.css_first("a").attributes["href"] == "/status/#how-you-can-tell"
    assert [node.text() for node in body.css("pre")] == [
        "y = 2\n",
        site.read_file("content/_bits/a.py"),
    ]
    assert body.css_first("pre .k").text() == "if"
    assert not (site.dist / "_bits").exists()


def test_example_output_is_computed_from_mandate(site):
    assert '<b data-outcome="escalate">' in site.read_file("dist/requires-human/index.html")
    site.edit_file("data/examples/triage/mandate.json", '"50.00"', '"5.00"')
    result = site.build_site("--no-audit")
    assert result.exit_code == 1
    failed_files = {finding["file"] for finding in result.filter_findings("bad-example")}
    assert "content/developers.md" in failed_files


def test_footnotes_tables_and_headings_get_distinct_ids(site):
    site.write_page(
        '<p id="a">x[^n]</p>\n\n## A\n\n## fn1\n\nOne[^n] and two[^n].\n\n'
        "| a | b |\n| --: | :-: |\n| `x\\|y` | ~~2~~ |\n\n[^n]: The note.\n"
    )
    assert site.build_site().exit_code == 0
    page = LexborHTMLParser(site.read_file("dist/sample/index.html"))
    ids = [node.attributes["id"] for node in page.css("[id]")]
    assert len(ids) == len(set(ids))
    assert not page.css("[style]")
    markdown = site.read_file("dist/sample/index.md")
    assert "| --: | :-: |\n| `x\\|y` | ~~2~~ |" in markdown
    assert "[^1]: The note." in markdown


def test_facts_titles_and_translations_are_escaped_in_every_format(bare_site):
    json_text = json.dumps(SPECIAL_CHARACTERS)
    bare_site.edit_file("data/facts.yaml", "name: HANRIA", f"name: {json_text}")
    bare_site.write_file(
        "content/a&b.md",
        f"---\ntitle: {json_text}\ndescription: {json_text}\n---\n\n{{{{ facts.product.name }}}}\n",
    )
    bare_site.write_file("content/index.md", f"{TRANSLATED_FRONT_MATTER}## A\n\n## B\n\n## C\n")
    catalog = "locales/ja/LC_MESSAGES/messages.po"
    entry = f'\nmsgctxt "theme"\nmsgid "On this page"\nmsgstr {json_text}\n'
    bare_site.write_file(catalog, bare_site.read_file(catalog) + entry)
    assert bare_site.build_site("--no-audit").exit_code == 0
    page = LexborHTMLParser(bare_site.read_file("dist/a&b/index.html"))
    assert (
        page.css_first("h1").text() == page.css_first(".prose").text().strip() == SPECIAL_CHARACTERS
    )
    assert page.css_first("meta[name=description]").attributes["content"] == SPECIAL_CHARACTERS
    assert json.loads(page.css_first("script[type$=json]").text())["name"] == SPECIAL_CHARACTERS
    assert (
        LexborHTMLParser(bare_site.read_file("dist/ja/index.html")).css_first("summary").text()
        == SPECIAL_CHARACTERS
    )
    markdown = (
        MarkdownIt("commonmark")
        .enable("strikethrough")
        .render(bare_site.read_file("dist/a&b/index.md"))
    )
    assert [unescape(text) for text in re.findall(r"<(?:h1|p)>(a [^<]*)</", markdown)] == [
        SPECIAL_CHARACTERS
    ] * 2
    sitemap_urls = [
        element.text
        for element in ElementTree.parse(bare_site.dist / "sitemap.xml").iterfind(".//{*}loc")
    ]
    assert "https://hanria.ai/a%26b/" in sitemap_urls
    assert (
        json.loads(bare_site.read_file("dist/.well-known/hanria.json"))["product"]["name"]
        == SPECIAL_CHARACTERS
    )


SYNTAX_VARIANTS = [
    ("**{{ facts.code.max_depth }}**s", "<strong>64</strong>s"),
    ("{{ item.name }} {{ state.value }}", "{{ item.name }} {{ state.value }}"),
    ("他说**“你好”**ABC", "<strong>“你好”</strong>ABC"),
    ("これは~~「削除」~~です", "<s>「削除」</s>です"),
    ("葛\U000e0100**「a」**と**b**", "<strong>「a」</strong>と<strong>b</strong>"),
    ("待って……\nください", "待って……ください"),
    ("## 持ち物{#d}", '<h2 id="d">'),
    ("## B {: #b.2 .wide }", '<h2 id="b.2">'),
    ("a <code>{{ facts.updated }}</code>", "<code>{{ facts.updated }}</code>"),
    ("<div>\\{{ facts.updated }}</div>", "<div>{{ facts.updated }}</div>"),
    (
        '<img alt="" srcset="/favicon.svg 1x, /favicon.svg 2x">',
        "/s/favicon.svg 1x, /s/favicon.svg 2x",
    ),
    ('<pre><a href="/status/">a</a></pre>', 'href="/s/status/"'),
    ('<p\nid="y">a</p>\n\n## Y', '<h2 id="y-1">'),
    ("::include _bits/ruled.md", "<p>First.</p>"),
]


def test_syntax_variants_render_expected_html(bare_site):
    bare_site.write_file("content/_bits/ruled.md", "---\n\nFirst.\n\n---\n\nSecond.\n")
    bare_site.write_file("content/README.md", FRONT_MATTER + "[a](#pin)\n\n## Things {#pin}\n")
    bare_site.write_page("\n\n".join(source for source, _ in SYNTAX_VARIANTS) + "\n")
    result = bare_site.build_site("--no-audit", "--base-url", "https://example.com/s")
    assert result.exit_code == 0, result.stdout
    page = bare_site.read_file("dist/sample/index.html")
    assert [expected for _, expected in SYNTAX_VARIANTS if expected not in page] == []


def test_footnotes_are_scoped_by_branch_and_file(bare_site):
    bare_site.write_file("content/_bits/noted.md", "b[^1]\n\n[^1]: Of the part.\n")
    bare_site.write_page(
        "a[^1]\n\n[^1]: Of the page.\n\n::include _bits/noted.md\n"
        "::: when legal.trademark = registered\nc[^2]\n\n[^2]: Hidden.\n:::\n"
    )
    assert bare_site.build_site("--no-audit").exit_code == 0
    footnote_texts = [
        node.text().strip("↩\ufe0e \n") for node in parse_prose(bare_site).css(".footnotes li")
    ]
    assert footnote_texts == ["Of the page.", "Of the part."]
    assert "b[^2]\n\n[^1]: Of the page.\n\n[^2]: Of the part.\n" in bare_site.read_file(
        "dist/sample/index.md"
    )


def test_editor_backups_are_ignored_and_markdown_extensions_are_pages(small_site):
    small_site.write_page("Sharp.", "C#/intro")
    small_site.write_file("content/#sample.md#", "An editor's backup.")
    small_site.write_file("content/long.markdown", FRONT_MATTER + "Long.\n")
    small_site.write_page("::pages /long/\n")
    assert small_site.build_site().exit_code == 0
    assert "Sharp." in small_site.read_file("dist/C#/intro/index.html")
    assert not (small_site.dist / "#sample.md#").exists()
    assert "/long/" in small_site.read_file("dist/sample/index.md")


def test_service_cards_are_omitted_until_check_is_released(bare_site):
    cards = [".well-known/agent-card.json", ".well-known/mcp/server-card.json", "openapi.json"]
    assert all((bare_site.dist / card).exists() for card in cards)
    bare_site.edit_file(
        "data/facts.yaml", "check:\n    status: released", "check:\n    status: design"
    )
    assert bare_site.build_site("--no-audit").exit_code == 0
    assert not any((bare_site.dist / card).exists() for card in cards)


def test_example_with_approval_id_is_reproducible(bare_site):
    scripts, examples = "python3 hanria/scripts", "hanria/examples/triage"
    bare_site.write_page(
        f"```sh run exit=2\n{scripts}/check_action.py --log log.jsonl "
        f"--mandate {examples}/mandate.json --action {examples}/refund-small.json\n```\n\n"
        f"```sh run\n{scripts}/hanria.py log verify log.jsonl\n```\n"
    )
    markdown_builds = []
    for _ in range(2):
        result = bare_site.build_site("--no-audit")
        assert result.exit_code == 0, result.stdout
        markdown_builds.append(bare_site.read_file("dist/sample/index.md"))
        (bare_site.dist / "sample/index.md").unlink()  # Force a rebuild of the page.
    assert re.search(r'"approval": "[0-9a-f]{16}"', markdown_builds[0])
    assert markdown_builds[0] == markdown_builds[1]
