"""GitHub Flavored Markdown renders correctly, and unsupported syntax is reported."""

import json
import re
import subprocess
import sys

import pytest

from tests.fixtures.paths import REPOSITORY_ROOT

CASES = [
    json.loads(line)
    for line in (REPOSITORY_ROOT / "tests/cases/markdown-cases.jsonl").read_text().splitlines()
]
CSP_HEADERS = (
    "/*\n  Content-Security-Policy: default-src 'none'; img-src 'self'; form-action 'none'\n"
)
CATALOG_FILE = "locales/fr/LC_MESSAGES/messages.po"
# The page body, the line of its only error, and a substring of the error message.
INVALID_BODIES = [
    ("> [!NOTE] On the same line.", 1, "alone"),
    ("> [!DANGER]\n> Words.", 1, "CAUTION"),
    ('--8<-- "a.md"', 1, "::include"),
    ("!!! note\nWords.", 1, "four spaces"),
    ('=== "Linux"\n\nWords.', 1, "tab is empty"),
    ('=== "Linux" and more', 1, "not a valid tab"),
    ("Words.\n\n::: tip\nWords.", 3, "never closed"),
    ("::: warnign\nWords.\n:::", 1, "warning"),
    ("::: tip\nA\n::: else\nB\n:::", 1, "Only `::: when`"),
    ("::: code-group\nWords.\n:::", 1, "only fenced code"),
    ("<div>\n!!! note\n    Words.\n</div>", 1, "blank line"),
    ('!!! note "A {% b %}"', 1, "template tag"),
    ("!!! note\n\n    <div>\n\nWords.", 3, "never closed"),
    ('[Words](/){onclick="go()"}', 1, "attributes"),
    ('![A](/a.png){ style="color:red" }', 1, "attributes"),
    ("One\nTwo\n: Their meaning", 3, "definition"),
    ("$$\na\n\nb", 1, "formula"),
    ("\\begin{align}\na\n\\end{align}", 1, "formula"),
    ("Words\n$\\nonesuch{a}$", 2, "nonesuch"),
    ("$\\frac{a$", 1, "braces"),
    ("$\\frac{a}$", 1, "argument"),
    ("$a^b^c$", 1, "DoubleSuperscripts"),
    ("$$\\begin{tikzcd}a\\end{tikzcd}$$", 1, "tikzcd"),
    ("$\\href{/a}{b}$", 1, "href"),
    ("```mermaid\ngraph TD\nA-->[\n```", 1, "Invalid Mermaid"),
    ('A <Badge :text="b" />', 1, "component"),
    ("/// note", 1, "not a valid block"),
    (".. note:: Words", 1, "not a valid block"),
    ("export const a = 1", 1, "MDX"),
    ("Press ++enter++", 1, "<kbd>"),
    ("A ==b==", 1, "<mark>"),
    ("A :material-check:", 1, "icon"),
    (":   Words", 1, "definition"),
    ("<<< @/snippets/a.js{2}", 1, "::include"),
    ("{!docs/a.md!}", 1, "::include"),
    ("Words.\n\n<!--@include: ./a.md-->", 3, "::include"),
    ("Words\nand <!-- @include: ./a.md -->", 2, "::include"),
    ("{{ $frontmatter.title }}", 1, "template tag"),
    ("^^Added^^", 1, "<ins>"),
    ("> [!NOTE]\nWords.", 1, "empty"),
    ("[TOC]", 1, "contents"),
    ("{{% notice %}}\nWords.\n{{% /notice %}}", 1, "shortcode"),
    ("{{<details>}}", 1, "shortcode"),
    ("{% if a %}\nWords.\n{% else %}\nOthers.\n{% endif %}", 1, "template tag"),
    ("Words.\n{% endraw %}", 2, "left over"),
    ("`a\nb` and `{% c %}`\n{% c %}", 3, "template tag"),
    ("[Words]({% link a.md %})", 1, "template tag"),
    ("<div>\n{{ page.title | upcase }}\n</div>", 2, "template tag"),
    ('See <a href="{% link a.md %}">this</a>.', 1, "template tag"),
    ("{/* private */}", 1, "comment"),
    ("import Tabs from '@theme/Tabs';", 1, "MDX"),
    ("<Tabs>\n\nWords.\n\n</Tabs>", 1, "component"),
    ("Words.\n{: .lead }", 2, "attributes"),
    ("## Words {.wide}", 1, "attributes"),
    ("## Words {anchor=false}", 1, "attributes"),
    ('## Words { #a data-label="b" }', 1, "attributes"),
    ("See [the chart]\n[chart].", 1, "no definition"),
    ("##\u3000見出し", 1, "non-ASCII space"),
    ("-\xa0Words", 1, "non-ASCII space"),
    ("<div>\n```sh\na\n\nb\n```\n</div>", 2, "hides this fence"),
    ("::: package.module", 1, "There is no `::: package.module`"),
    ("```{note}\nWords.\n```", 1, "directive"),
    ("See :func:`open`.", 1, "Sphinx"),
    ("See [[Other page]].", 1, "wiki"),
    ("| a | b |\n| --- |\n| c | d |", 2, "as many cells"),
    ("Copy <source> there.", 1, "not an HTML body element"),
    ("Write <your-name> there.", 1, "never closed"),
    ("One\n<b>two\n\nthree", 2, "never closed"),
    ("Words.\n\n</div>", 3, "closes nothing"),
    ("<div>\n\n- a </div>", 3, "outside"),
    ("::: when components.lid.status = released\n\n<div>\n\n:::\n\n</div>", 3, "never closed"),
    ('<div class="a\n\nWords.', 1, "never closed"),
    ("<!-- private\n\nWords.", 1, "never closed"),
    ("Words <!-- private", 1, "never closed"),
    ("<div markdown>\n\nWords.\n\n</div>", 1, "attribute"),
    ("```sh\na\n\nSee [b][c].\n\n```sh\nd <e>\n```", 1, "line 12 starts another"),
    ("- ```\n  a\nb\n  ```", 1, "never closed"),
    ("Words.\n\n>>>>>>> theirs", 3, "conflict"),
    ("見よ[表][chart]。", 1, "no definition"),
    ("See [this][].", 1, "no definition"),
    ("See [this](my file.md).", 1, "%20"),
    ("Words.[^nte]\n\n[^note]: More.", 1, "is undefined"),
    ("## Words\n\n# Sample", 3, "`##`"),
    ("<h1>Words</h1>", 1, "`##`"),
    ('Words\n<span style="color:red">red</span>', 2, "style-src"),
    ("<style>\np > a { color: red }\n</style>", 1, "style-src"),
    ("<script>if (a<b) go()</script>", 1, "script-src"),
    ('<button onclick="go()">Go</button>', 1, "script-src"),
    ('<video src="/a.mp4"></video>', 1, "media-src"),
    ("![A](data:image/png;base64,AAAA)", 1, "img-src"),
    ("![A][b]\n\n[b]: //other.example/a.png", 1, "img-src"),
    ('<img alt="" srcset="/a.png 1x, https://other.example/b.png 2x">', 1, "img-src"),
    ("<form><button>Go</button></form>", 1, "form-action"),
]
VALID_BODIES = [
    "rows[i][j], [1][2], [a-z][0-9], [^a-z], [^,]+, [sic], f[0](x.y), [[1, 2]] and [a](b c)",
    "a < b > c, x <= y, a == b == c, C++ and i++, {a, b}, {{ user.name }}, ${HOME}, 5% {x}",
    "Wow!!! Really??? It costs $$ or $5.",
    r"\{% a %}, \<b>, \[a][b], \[^c] and \:smile:",
    "`{% a %}` <code>{{< b >}} [c][d] :smile:</code> `<e>` `[^f]`",
    "```text\n<<<<<<< HEAD\n!!! note\n<a> [b][c] :smile:\n```\n\n    {% d %}",
    "````md\n```sh\na\n```\n````",
    "<!-- {% a %} <b> -->\n\n<pre>\n{% c %}\n</pre>",
    "<details>\n<summary>A</summary>\n\n- b<br>c\n\n</details>",
    "<ul><li>a<li>b</ul>\n\n<p>c",
    '<svg><path d="M0 0"/><g><title>A</title></g></svg>',
    '<a title="a > b" href="/">c</a> <my-map>d</my-map>',
    '<script type="application/ld+json">{"a": "<b>"}</script>',
    "![A]({{ site.url }}/a.png) ![B](a.png)",
    "[//]: # (one)\n[//]: # (two)",
    "07:30:00, 1:100:2, std::x::y, :nonesuch: and <https://a.example/a-:smile:>",
]


@pytest.fixture
def site(tiny_site):
    tiny_site.write_file("site/layouts/_headers", CSP_HEADERS)
    tiny_site.edit_file("site/layouts/page.html", "<main>", "<main><h1>{{ page.title }}</h1>")
    return tiny_site


def collect_findings(site):
    return [
        finding
        for finding in site.build_site("--no-audit").findings
        if finding["rule"] != "untranslated"
    ]


def add_translation(site, source, translation):
    entry = f"\nmsgid {json.dumps(source)}\nmsgstr {json.dumps(translation, ensure_ascii=False)}\n"
    site.write_file(CATALOG_FILE, f'{site.read_file(CATALOG_FILE)}\nmsgctxt "text"{entry}')


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_markdown_case_matches_expected_output(site, case):
    site.write_file(f"content/{case['path']}", case["text"])
    if "error_has" in case:
        [finding] = collect_findings(site)
        assert re.search(case["error_has"][0], finding["file"])
        assert finding["line"] >= 6
        return
    assert collect_findings(site) == []
    html, markdown_alternate = (
        site.read_file(f"dist{case['url']}index.{extension}") for extension in ("html", "md")
    )
    assert [pattern for pattern in case["html_has"] if not re.search(pattern, html)] == []
    assert [pattern for pattern in case["html_lacks"] if re.search(pattern, html)] == []
    assert [
        pattern for pattern in case["twin_has"] if not re.search(pattern, markdown_alternate)
    ] == []


def test_invalid_syntax_reports_one_finding_at_its_line(site):
    for number, (body, _, _) in enumerate(INVALID_BODIES):
        site.write_page(body, f"p{number}", "title: Sample\ntranslate: yes")
    findings, mismatches = collect_findings(site), []
    for number, (body, line, expected_message) in enumerate(INVALID_BODIES):
        page_findings = [
            finding for finding in findings if finding["file"] == f"content/p{number}.md"
        ]
        if [
            (finding["line"] - 6, expected_message in finding["message"])
            for finding in page_findings
        ] != [(line, True)]:
            mismatches.append((body, page_findings))
    assert mismatches == []


def test_valid_brackets_and_code_report_no_findings(site):
    site.write_page("\n\n".join(VALID_BODIES))
    assert collect_findings(site) == []
    assert "😄" not in site.read_file("dist/index.html")


def test_title_is_literal_text_in_page_list(site):
    site.write_page("A.", "a", 'title: "{% a %} :smile:"')
    site.write_page("::pages /a/")
    assert "{% a %} :smile:" in site.build_markdown()


def test_csp_is_resolved_per_url_path(site):
    relaxed_policy = "default-src 'none'; frame-src https://*.films.example/embed/; img-src data:"
    rule = f"/films/*\n  ! Content-Security-Policy\n  Content-Security-Policy: {relaxed_policy}\n"
    site.write_file("site/layouts/_headers", CSP_HEADERS + rule)
    frame = '<iframe src="https://www.films.example/embed/a"></iframe>'
    site.write_page(f"{frame}\n\n![A](data:image/png;base64,AAAA)", "films/a")
    assert collect_findings(site) == []
    site.write_page(frame)
    site.write_page(frame.replace("embed", "watch"), "films/b")
    assert {finding["file"] for finding in collect_findings(site)} == {
        "content/index.md",
        "content/films/b.md",
    }


def test_svg_inline_styles_report_one_finding_in_svg_file(site):
    shapes = '<g style="fill:red"/>\n' * 2
    site.write_file("content/_parts/a.svg", f"<svg><desc>A.</desc>\n{shapes}</svg>")
    site.write_page("::drawing _parts/a.svg")
    assert site.collect_errors("--no-audit") == [("content/_parts/a.svg", 2, "blocked-by-policy")]


@pytest.mark.parametrize(
    "translation", ["<b>Un</b> {% a %}", "</b>Un<b>", "<b>Un</b>[^a]", "<b>Un</b> [a][b]"]
)
def test_translation_errors_are_reported_in_catalog(site, translation):
    site.write_page("<b>One</b>", front="title: Sample\ntranslate: yes")
    add_translation(site, "<b>One</b>", translation)
    assert {(finding["file"], finding["rule"]) for finding in collect_findings(site)} == {
        (CATALOG_FILE, "bad-translation")
    }


def test_alerts_tasks_and_emoji_render_in_source_and_translation(site):
    body = "> [!tip]\n> - [x] Done :tada:\n> - {when components.spout.status = released} [ ] Not"
    site.write_page(body, front="title: Sample\ntranslate: yes")
    add_translation(site, "Done :tada:", "Fait :tada:")
    assert site.build_markdown() == "> [!TIP]\n> - [x] Done 🎉\n> - [ ] Not"
    html = site.read_file("dist/fr/index.html")
    assert '<p class="alert-title">Conseil</p>' in html
    assert '<label><input type="checkbox" disabled checked> Fait 🎉</label>' in html


def test_alert_title_without_builtin_translation_uses_catalog(site):
    site.edit_file("data/facts.yaml", "tag: fr", "tag: nl")
    site.write_page("> [!NOTE]\n> 1", front="title: Sample\ntranslate: yes")
    site.build_markdown()
    assert '<p class="alert-title" lang="en">Note</p>' in site.read_file("dist/fr/index.html")
    site.write_file(
        CATALOG_FILE,
        site.read_file(CATALOG_FILE) + '\nmsgctxt "alert"\nmsgid "Note"\nmsgstr "Noot"\n',
    )
    site.build_markdown()
    assert '<p class="alert-title">Noot</p>' in site.read_file("dist/fr/index.html")


def test_heading_id_includes_emoji_code(site):
    site.write_page("## :rocket: Start")
    assert site.build_markdown() == "## 🚀 Start"
    assert 'id="rocket-start"' in site.read_file("dist/index.html")


def test_emoji_library_is_imported_lazily(site):
    site.write_page("At 07:30:00, `:smile:`.")
    program = (
        "import sys; from factsite.cli.main import main; main(); print('emoji' in sys.modules)"
    )
    command = [sys.executable, "-c", program, "build", "--no-audit", "--root", site.root]
    process = subprocess.run(
        command, cwd=REPOSITORY_ROOT, capture_output=True, text=True, check=True
    )
    assert process.stdout.endswith("False\n")


def test_html_comments_are_removed_from_markdown_output(site):
    body = "A<!-- x -->b `<!-- c -->`\n\n<!-- x\n\nx -->\n\n<div>\n  <!-- x -->\nd\n</div>"
    site.write_page(body)
    site.write_page(body, "llms.txt")
    assert site.build_markdown() == "Ab `<!-- c -->`\n\n<div>\nd\n</div>"
    assert site.read_file("dist/llms.txt") == site.read_file("dist/index.md")


@pytest.mark.parametrize("front", ["title: The Kettle lid", "layout: page.html"])
def test_first_heading_is_merged_with_title(site, front):
    site.write_page("<!-- a -->\n\n# The *Kettle* lid\n\nWords.", front=front)
    assert site.build_markdown() == "Words."
    assert re.findall("<h1.*?</h1>", site.read_file("dist/index.html")) == [
        "<h1>The Kettle lid</h1>"
    ]


def test_changed_title_heading_invalidates_page_lists(site):
    site.write_page("::pages /a/")
    for title in ("One", "{{ facts.product.name }}"):
        site.write_page(f"# {title}", "a", "layout: page.html")
        page_list = site.build_markdown()
    assert "[Kettle]" in page_list


def test_translated_claim_in_untranslated_paragraph_has_lang_attribute(site):
    site.write_page("So: {{ claims.lid.status }}", front="title: Sample\ntranslate: yes")
    site.build_markdown()
    pattern = r'<span lang="en">So: <span [^>]*lang="fr">Le couvercle'
    assert re.search(pattern, site.read_file("dist/fr/index.html"))
    assert "<span lang" not in site.read_file("dist/index.html")


def test_comment_opener_in_attribute_does_not_truncate_markdown_output(site):
    body = '<div title="<!--">\nText.\n</div>'
    site.write_page(body)
    assert site.build_markdown() == body
