"""`import`: the conversion of other generators' syntax. Every result must build."""

import pytest

EXTENSIONS_CONFIG = """\
markdown_extensions:
  [attr_list, pymdownx.snippets, pymdownx.keys, pymdownx.mark, pymdownx.inlinehilite, mdx_include]
"""
CONVERSIONS = {
    '```py\n--8<-- "a.py:body"\n```': "```py\nx = 1\n```",
    '- Item\n\n    --8<-- "part.md:2:2"': "- Item\n\n    Two.",
    "{* ../a.py ln[2,4] *}": "```py\nx = 1\ny = 2\n```",
    "{* ../part.md hl[1:2] *}": "```md{1-2}\nOne.\nTwo.\n```",
    "{! ../part.md !}": "One.\nTwo.",
    '{%\n  include-markdown "../part.md"\n  start="One.\\n"\n%}': "Two.",
    "/// tip | Hot\nText.\n///": '!!! tip "Hot"\n\n    Text.',
    "!!! note\nText.": "!!! note\n    Text.",
    '<div class="a" markdown>\n    **Bold**\n</div>': '<div class="a">\n\n**Bold**\n\n</div>',
    "Press ++ctrl+c++, ==now==.": "Press <kbd>Ctrl</kbd>+<kbd>C</kbd>, <mark>now</mark>.",
    ":material-star: Call `#!py f()` :material-check:": "Call `f()` ✓",
    "Run cp <name> {{ a | b }} [x][y]": "Run cp &lt;name> &#123;&#123; a | b }} \\[x\\]\\[y\\]",
    "| A |\n| --- |\n| `a|b` |": "| A |\n| --- |\n| `a\\|b` |",
    "#One\n\n# Two\n\n## Three { .wide }": "# One\n\n## Two\n\n### Three",
    '<h1 style="margin: 0">A</h1>': "<h2>A</h2>",
    '<iframe src="https://video.example/1" title="Demo"></iframe>': (
        '<a href="https://video.example/1">Demo</a>'
    ),
    "---\ntitle: Old\nhide: [toc]\n---\n# New": "# New",
}


@pytest.mark.parametrize(("source", "expected"), CONVERSIONS.items())
def test_syntax_is_converted(importer, source, expected):
    importer.source.write_file("a.py", "# --8<-- [start:body]\nx = 1\n# --8<-- [end:body]\ny = 2\n")
    importer.source.write_file("part.md", "One.\nTwo.\n")
    assert importer.convert_page(source, EXTENSIONS_CONFIG) == f"{expected}\n"


def test_code_and_supported_syntax_are_unchanged(importer):
    code = '<Tabs style="a"> ++ctrl++ :material-star: [a](gone.md) {{ a }}'
    source = (
        f'# Title\n\n`{code}`\n\n    {code}\n\n=== "Tab"\n\n    ````md title="a.md"\n    ```\n'
        f"    {code}\n    ::: module\n    # One\n    ````\n\n<!-- {code} -->\n"
    )
    assert importer.convert_page(source, EXTENSIONS_CONFIG) == source
    assert not [item for item in importer.report if item[0] == "page.md"]


def test_report_names_line_in_included_file(importer):
    importer.source.write_file("part.md", "Text.\n\n::: kettle.Lid\n    options: {}\n")
    page = importer.convert_page(
        '---\ndescription: A.\n---\n--8<-- "part.md"\n\n<script>a()</script>\n\n--8<-- "page.md"\n',
        EXTENSIONS_CONFIG,
    )
    assert "<!-- Not imported: ::: kettle.Lid options: {} -->" in page
    assert [item[:2] for item in importer.report if item[2] == "not-imported"] == [
        ("page.md", 6),
        ("page.md", 8),
        ("part.md", 3),
    ]


def test_custom_macro_delimiters_preserve_double_braces(importer):
    page = importer.convert_page(
        "`{{ litres }}` is <[ litres ]>\n",
        "plugins: [macros: {j2_variable_start_string: '<[', j2_variable_end_string: ']>'}]\n"
        "extra: {litres: 2}\n",
    )
    assert page == "`{{ litres }}` is 2\n"


def test_macro_variables_are_substituted_and_expressions_are_not_evaluated(importer):
    page = importer.convert_page(
        "{{ litres }} and {{ 1 + 1 }}\n\n```\n{% raw %}{{ litres }}{% endraw %}\n```\n",
        "plugins: [macros]\nextra: {litres: 1.50}\n",
    )
    assert page == "1.50 and <!-- Not imported: {{ 1 + 1 }} -->\n\n```\n{{ litres }}\n```\n"
