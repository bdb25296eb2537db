"""Other generators' syntax renders in HTML, in the Markdown alternate and in translations."""

import json
import sys

import pytest
from selectolax.lexbor import LexborHTMLParser

CATALOG_FILE = "locales/fr/LC_MESSAGES/messages.po"
TRANSLATED_FRONT_MATTER = "title: Sample\ntranslate: yes"
EXPECTED_TIP_MARKDOWN = "> [!TIP]\n> **More**\n>\n> Text."
EXPECTED_TABS_MARKDOWN = "+ **One**\n\n  ```sh\n  a\n  ```\n\n+ **Two**\n\n  ```sh\n  b\n  ```"
# The page body, a CSS selector, the text of each match, and the Markdown alternate.
RENDERED_BODIES = [
    ("!!! note\n    Text.", "[data-alert=note] > p", ["Note", "Text."], "> [!NOTE]\n> Text."),
    (
        '!!! tip inline end "More"\n\n\n\n\tText.',
        "div.alert > p",
        ["More", "Text."],
        EXPECTED_TIP_MARKDOWN,
    ),
    ("!!! tip More\n  Text.", "div.alert > p", ["More", "Text."], EXPECTED_TIP_MARKDOWN),
    (
        '??? hint "More"\n    Text.',
        "details:not([open]) > summary",
        ["More"],
        EXPECTED_TIP_MARKDOWN,
    ),
    ('???+ tip "More"\n    Text.', "details[open] > summary", ["More"], EXPECTED_TIP_MARKDOWN),
    ("::: tip More\nText.\n:::", "[data-alert=tip] > p", ["More", "Text."], EXPECTED_TIP_MARKDOWN),
    (":::tip[More]\nText.\n:::", "[data-alert=tip] > p", ["More", "Text."], EXPECTED_TIP_MARKDOWN),
    ('!!! note ""\n    A\nB', ".alert > p", ["A"], "> [!NOTE]\n> A\n\nB"),
    ("::: tip {no-title}\nA\n:::", ".alert > p", ["A"], "> [!TIP]\n> A"),
    ("!!! bug\n    A", "[data-alert=caution] > p", ["Bug", "A"], "> [!CAUTION]\n> **Bug**\n>\n> A"),
    (
        ":::: details `a` {open}\n::: warning\nA\n:::\n::::",
        "details[open] > :is(summary, div)",
        ["a", "Warning A"],
        "**`a`**\n\n> [!WARNING]\n> A",
    ),
    (
        "1. A\n\n    !!! note\n\n        B\n\n    C\n2. D",
        "li > .alert > p",
        ["Note", "B"],
        "1. A\n\n   > [!NOTE]\n   > B\n\n   C\n\n2. D",
    ),
    (
        '=== "One"\n\n    ```sh\n    a\n    ```\n\n===+ "Two"\n    ```sh\n    b\n    ```',
        ".tabs > [checked] + label + .tab-panel",
        ["b"],
        EXPECTED_TABS_MARKDOWN,
    ),
    (
        "::: code-group\n```sh [One]\na\n```\n\n```sh [Two]\nb\n```\n:::",
        ".tabs > [checked] + label, figcaption",
        ["One"],
        EXPECTED_TABS_MARKDOWN,
    ),
    (
        '=== "A"\n    === "B"\n        b\n===! "C"\n    c',
        "[checked] + label[for='tabs.2.1'], main > .tabs > label",
        ["A", "B", "C"],
        "+ **A**\n\n  + **B**\n\n    b\n\n+ **C**\n\n  c",
    ),
    ("```py title='a b'\nc\n```", "figcaption", ["a b"], "a b\n\n```py\nc\n```"),
    ("```js [[id].js]\nc\n```", "figcaption", ["[id].js"], "\\[id\\].js\n\n```js\nc\n```"),
    ('``` { .py title="a" }\nc\n```', "figcaption + pre .language-py", ["c"], "a\n\n```py\nc\n```"),
    ('```title="a"\nc\n```', "figcaption", ["a"], "a\n\n```\nc\n```"),
    (
        '```py hl_lines="2 4-99"\n"""a\nb\nc\nd"""\n```',
        "mark.line > span",
        ["b", 'd"""'],
        '```py {2,4-99}\n"""a\nb\nc\nd"""\n```',
    ),
    ("```js{2}\na\nb\n```", "mark.line", ["b"], "```js {2}\na\nb\n```"),
    ("```js del={1}\na\nb\n```", "del.line", ["a"], "```js del={1}\na\nb\n```"),
    ("```js\na // [!code ++]\n```", "ins.line", ["a"], "```js\na // [!code ++]\n```"),
    ("```js:line-numbers=7\na\n```", "code:has([data-line='7'])", ["a"], "```js\na\n```"),
    ("Lid\n\n:   A\n\n    B", "dt, dd > p", ["Lid", "A", "B"], "Lid\n\n: A\n\n  B"),
    ("Lid\n\\: A", "main > p", ["Lid : A"], "Lid : A"),
    (
        "[A](/){: .md-button target=_blank }",
        "a.button[target=_blank]",
        ["A"],
        "[A](https://kettle.example/)",
    ),
    (
        '![A](/a.png#only-dark){ width="30px" align=left }',
        "img.only-dark.align-left[width='30'][src='/a.png']",
        [""],
        "![A](https://kettle.example/a.png#gh-dark-mode-only)",
    ),
    ('![A](/a.png){: style="height:5px; width:9px"}', "[width='9'][height='5']", [""], None),
    ('## A <Badge type="danger" text="b" />', "h2#a [data-badge=caution]", ["b"], "## A (b)"),
    ("A <Badge>b</Badge>", "span.badge", ["b"], "A (b)"),
    ("`#!py a` `#!/bin/sh -e`", "code", ["a", "#!/bin/sh -e"], "`a` `#!/bin/sh -e`"),
    ("[](){#here}A", "a#here:not([href])", [""], "A"),
    (
        "(See https://a.example/_b_(c).) 見よhttps://b.example/を。",
        "a",
        ["https://a.example/_b_(c)", "https://b.example/"],
        None,
    ),
    (
        "[https://a.example](/) <code>https://b.example</code> https://c.example/{id}",
        "a",
        ["https://a.example"],
        None,
    ),
    ("So $a_1 < b_2$, \\(c^2\\)", "p > math", ["a1<b2", "c2"], "So $a_1 < b_2$, $c^2$"),
    ("$$\n\\text{<b>}\n$$", ".math > [display=block]", ["<b>"], "$$\n\\text{<b>}\n$$"),
    ("```math\na\n```", ".math > math", ["a"], "$$\na\n$$"),
    ("$$\\begin{aligned}a&=b\\\\c&=d\\end{aligned}$$", "mtr", ["a=b", "c=d"], None),
    ("$5 or $10, $5-$9, $HOME/$USER, ${a}-${b}, $a/$dir, \\(a\\)", "math", [], None),
    ("\\$a\\$", "main > p", ["$a$"], "\\$a\\$"),
]


def select_text(site, selector, file="dist/index.html"):
    nodes = LexborHTMLParser(site.read_file(file)).css(selector)
    return [" ".join(node.text().split()) for node in nodes]


def add_translations(site, *entries):
    for entry in entries:
        template = "\nmsgctxt {}\nmsgid {}\nmsgstr {}\n"
        site.write_file(
            CATALOG_FILE, site.read_file(CATALOG_FILE) + template.format(*map(json.dumps, entry))
        )


@pytest.mark.parametrize(
    ("body", "selector", "expected_texts", "expected_markdown"), RENDERED_BODIES
)
def test_syntax_renders_in_html_and_markdown(
    tiny_site, body, selector, expected_texts, expected_markdown
):
    tiny_site.write_page(body)
    markdown = tiny_site.build_markdown()
    assert select_text(tiny_site, selector) == expected_texts
    assert expected_markdown in (markdown, None)


def test_titles_labels_and_terms_are_translated(tiny_site):
    body = (
        '??? tip "More"\n    === "Lid"\n        ::: danger\n        1\n        :::\n\n'
        'Lid\n: ```sh title="The output"\n  a\n  ```\n\n'
        "::: code-group\n```sh [The lid]\na\n```\n```sh [npm]\nb\n```\n:::"
    )
    tiny_site.write_page(body, front=TRANSLATED_FRONT_MATTER)
    add_translations(
        tiny_site,
        ("text", "More", "Plus"),
        ("text", "Lid", "Couvercle"),
        ("text", "The lid", "Le couvercle"),
        ("caption", "The output", "La sortie"),
    )
    markdown = tiny_site.build_markdown("fr/")
    texts = select_text(tiny_site, ".alert-title, label, dt, figcaption", "dist/fr/index.html")
    assert texts == ["Plus", "Couvercle", "Danger", "Couvercle", "La sortie", "Le couvercle", "npm"]
    assert all(text in markdown for text in texts)


@pytest.mark.parametrize(
    ("translation", "is_valid"),
    [
        ("[Un](/){.big} $a$ https://a.example/fr", True),
        ("[Un](/) $a$ https://a.example", False),
        ("[Un](/){.big} $b$ https://a.example", False),
        ("[Un](/){.big} $a$", False),
    ],
)
def test_translation_must_keep_attributes_formulas_and_urls(tiny_site, translation, is_valid):
    source = "[One](/){.big} $a$ https://a.example"
    tiny_site.write_page(source, front=TRANSLATED_FRONT_MATTER)
    add_translations(tiny_site, ("text", source, translation))
    rules = {rule for _, _, rule in tiny_site.collect_errors("--no-audit")}
    assert rules == (set() if is_valid else {"bad-translation"})


def test_titles_and_labels_are_reviewed(tiny_site):
    tiny_site.write_file(
        "content/index.md",
        '!!! note "Title one"\n\n=== "Label two"\n    ```sh title="Title three"\n    ```\n',
    )
    passages = json.loads(tiny_site.run_command("review", "--format", "json").stdout)["passages"]
    assert {"Title one", "Label two", "Title three"} <= {passage["text"] for passage in passages}


def test_diagram_is_translated_and_has_no_inline_style(tiny_site):
    source = "graph TD\n  Inspect --> Repair"
    tiny_site.write_page(f"```mermaid\n{source}\n```", front=TRANSLATED_FRONT_MATTER)
    add_translations(tiny_site, ("diagram", source, "graph TD\n  Examiner --> Corriger"))
    assert tiny_site.build_markdown() == f"```mermaid\n{source}\n```"
    page = LexborHTMLParser(tiny_site.read_file("dist/fr/index.html"))
    assert "Corriger" in page.css_first("figure.diagram svg").text()
    assert not page.css("style, [style]")
    assert "fill:" in tiny_site.read_file(f"dist{page.css_first('link').attributes['href']}")


def test_diagram_without_extra_reports_install_hint(tiny_site, monkeypatch):
    monkeypatch.setitem(sys.modules, "merman", None)
    tiny_site.write_page("```mermaid\ngraph TD\n  A --> B\n```")
    [finding] = tiny_site.build_site("--no-audit").findings
    assert finding["line"] == 6 and "hanria[mermaid]" in finding["message"]
