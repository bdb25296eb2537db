"""Differential tests of the HTML and Markdown output against unmodified markdown-it."""

import re
from random import Random

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

REFERENCE_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
INLINE_FRAGMENTS = [
    *["word", "two words", "é", "snake_case", "2 * 3", "a < b", "&amp;", "&copy;"],
    *["\\*", "\\[x\\]"],
    *["*em*", "**strong**", "_em_", "`code`", "`` a`b ``", "~~gone~~", "(**a**)", "a**(b)**c", "!"],
    *["[link](https://example.com/a_(b))", '[t](https://example.com "a \\"b\\"")', "<kbd>k</kbd>"],
    *["![alt](https://hanria.ai/a.png)", "<https://example.com>", "{{ x }}", "{#id} x", "a::b"],
    *["::before", "1\\.", "\\#", "\\-", "|", "+", "x\ny", "x\\\ny", "😀**(a)**b"],
    "ftp://a.example",
]


def generate_block(rng, depth=0):
    def generate_inline():
        return " ".join(rng.choices(INLINE_FRAGMENTS, k=rng.randint(1, 5)))

    def generate_container(marker, indent):
        children = "\n\n".join(generate_block(rng, depth + 1) for _ in range(rng.randint(1, 2)))
        return marker + children.replace("\n", f"\n{indent}")

    line = f"a {generate_inline()}".replace("\\\n", " ").replace("\n", " ")
    leaf_generators = [
        generate_inline,
        generate_inline,
        lambda: f"### {line}",
        lambda: "````js\n```\n{{ facts.nothing }}\n\n::: box\n````",
        lambda: "***",
        lambda: f"| h | i |\n| --- | --- |\n| {line.replace('|', '')} | \\| |",
        lambda: "<div>\nraw *html*\n</div>",
    ]
    container_generators = [
        lambda: generate_container("> ", "> "),
        lambda: "\n".join(generate_container("- ", "  ") for _ in range(2)),
        lambda: "\n".join(
            generate_container(f"{number}. ", " " * (len(str(number)) + 2)) for number in (9, 10)
        ),
    ]
    return rng.choice(leaf_generators + container_generators * (depth < 2))()


def normalize_html(html):
    """Return the body HTML without the site's wrappers around headings, tables and code."""
    tree = LexborHTMLParser(html)
    body = tree.css_first(".prose") or tree.body
    wrapper_selector = "figure.code, div.table, pre span, :is(h1, h2, h3) > a[href^='#']"
    for node in body.css(wrapper_selector):
        node.unwrap(delete_empty=True)
    markup = re.sub(r' (id|tabindex)="[^"]*"', "", body.inner_html)
    return " ".join(markup.replace(">\n", ">").replace("\n<", "<").split())


@pytest.fixture(scope="module")
def samples(built_bare_site, tmp_path_factory):
    site, rng = built_bare_site.copy_site(tmp_path_factory.mktemp("commonmark") / "site"), Random(7)
    texts = ["\n\n".join(generate_block(rng) for _ in range(4)) + "\n" for _ in range(150)]
    for number, text in enumerate(texts):
        site.write_page(text, f"random/{number}")
    result = site.build_site("--no-audit")
    assert result.exit_code == 0, result.stdout
    return [
        (
            text,
            site.read_file(f"dist/random/{number}/index.html"),
            site.read_file(f"dist/random/{number}/index.md"),
        )
        for number, text in enumerate(texts)
    ]


def test_html_matches_reference_parser(samples):
    for text, html, _ in samples:
        assert normalize_html(html) == normalize_html(REFERENCE_PARSER.render(text)), text


def test_markdown_alternate_renders_like_its_source(samples):
    for text, _, markdown_alternate in samples:
        body = markdown_alternate.split("llms.txt)\n\n", 1)[1].rsplit("\n---\n", 1)[0]
        assert normalize_html(REFERENCE_PARSER.render(body)) == normalize_html(
            REFERENCE_PARSER.render(text)
        ), text
