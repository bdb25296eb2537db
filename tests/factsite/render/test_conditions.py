"""Conditional content is published for matching facts, and reviewed and translated for all."""

import pytest

from factsite.build.builder import Builder
from factsite.build.project import Project

RELEASED, UNRELEASED = "components.lid.status = released", "components.lid.status != released"
TABLE_HEADER = "| h | i |\n| --- | --- |\n"
CONDITIONAL_SVG = f"""<svg xmlns="http://www.w3.org/2000/svg">
<desc data-when="{RELEASED}">Shut</desc><desc data-when="{UNRELEASED}">Open</desc>
<g data-when="{RELEASED}"><g><path d="M1"/></g><text>On top</text></g>
<path d="M2" data-when="{RELEASED}"/>
<text>Body</text></svg>"""


@pytest.mark.parametrize(
    ("body", "expected_before", "expected_after"),
    [
        (f"::: when {RELEASED}\na\n::: else\nb\n:::\nc", "b\n\nc", "a\n\nc"),
        (f"::: when {UNRELEASED} and components.spout.status = planned, released\na\n:::", "a", ""),
        (
            f"::: when {RELEASED}\n::: when {UNRELEASED}\na\n::: else\nb\n:::\n::: else\nc\n:::",
            "c",
            "b",
        ),
        (f"1. {{when {RELEASED}}} a\n   - b\n2. c", "1. c", "1. a\n   - b\n2. c"),
        (f"a\n\n- {{when {RELEASED}}} b", "a", "a\n\n- b"),
        (
            f"{TABLE_HEADER}| {{when {RELEASED}}} a | b |\n| c | d |",
            f"{TABLE_HEADER}| c | d |",
            f"{TABLE_HEADER}| a | b |\n| c | d |",
        ),
        (f"{TABLE_HEADER}| {{when {RELEASED}}} a | b |", "", f"{TABLE_HEADER}| a | b |"),
        (f"- `{{when {RELEASED}}}`", f"- `{{when {RELEASED}}}`", f"- `{{when {RELEASED}}}`"),
        ("::drawing _a/a.svg", "Description of a drawing: Open", "Description of a drawing: Shut"),
        (
            "::components unreleased",
            "- **Lid** Planned\n\n  It would shut. The lid is planned.",
            "",
        ),
    ],
)
def test_conditional_syntax_follows_fact_value(tiny_site, body, expected_before, expected_after):
    tiny_site.write_file("content/_a/a.svg", CONDITIONAL_SVG)
    tiny_site.write_page(body)
    assert tiny_site.build_markdown() == expected_before
    tiny_site.release_lid()
    assert tiny_site.build_markdown() == expected_after


def test_hidden_svg_elements_are_removed_with_their_children(tiny_site):
    tiny_site.write_file("content/_a/a.svg", CONDITIONAL_SVG)
    tiny_site.write_page("::drawing _a/a.svg")
    tiny_site.build_markdown()
    svg_content = (
        tiny_site.read_file("dist/index.html").partition('svg">')[2].partition("</svg>")[0]
    )
    assert svg_content.split() == ["<desc>Open</desc>", "<text>Body</text>"]


def test_components_are_sorted_by_status_in_custom_view(tiny_site):
    view = "{% for it in components %}{{ it.name }}:{{ it.released }} {% endfor %}"
    tiny_site.write_file("site/layouts/blocks/components-brief.md", view)
    tiny_site.write_page("::components brief")
    assert tiny_site.build_markdown() == "Spout:True Lid:False"


@pytest.mark.parametrize(
    ("body", "line", "rule"),
    [
        ("::: else", 6, "bad-directive"),
        (f"::: when {RELEASED}\n::: else\n::: else\n:::", 6, "bad-directive"),
        ("::: box a\n::: else\n:::", 6, "bad-directive"),
        ("- a\n- {when components.lid.status = gone} b", 7, "bad-directive"),
        (f"a\n\n{{when {RELEASED}}} b", 8, "bad-source"),
        (f"{TABLE_HEADER}| a | {{when {RELEASED}}} b |", 8, "bad-source"),
        ("::: each-language\n::: box a\n::: each-language\n:::\n:::\n:::", 8, "bad-directive"),
        (f"::: when {RELEASED}\n::components nothing\n:::", 7, "bad-directive"),
        (f"::: when {RELEASED}\n::pages /nowhere/\n:::", 7, "bad-directive"),
    ],
)
def test_error_in_hidden_branch_is_reported_once(tiny_site, body, line, rule):
    tiny_site.write_page(body)
    assert tiny_site.collect_errors() == [("content/index.md", line, rule)]


def test_conditional_page_is_published_only_for_matching_facts(tiny_site):
    tiny_site.write_page(f"::thread /a/\n\n::: when {RELEASED}\n[b](/b/)\n:::")
    tiny_site.write_page("", "a", "title: A\nnext: /b/")
    tiny_site.write_page("[a](/a/)", "b", f"title: B\nnext: /c/\nwhen: {RELEASED}")
    tiny_site.write_page("", "c", f"title:\n  when {RELEASED}: Now\n  else: Soon")
    assert tiny_site.collect_errors() == []
    assert "/b/" not in tiny_site.build_markdown() + tiny_site.read_file("dist/sitemap.xml")
    assert 'href="/c/">Soon<' in tiny_site.read_file("dist/a/index.html")
    assert not (tiny_site.dist / "b").exists()
    tiny_site.write_page("[b](/b/)", "d")
    assert tiny_site.collect_errors() == [("content/d.md", 6, "broken-link")]
    tiny_site.release_lid()
    assert [link_text in tiny_site.build_markdown() for link_text in ("[B]", "[Now]")] == [
        True,
        True,
    ]
    assert "/b/" in tiny_site.read_file("dist/sitemap.xml")


def test_single_build_extracts_passages_and_messages_for_all_scenarios(tiny_site):
    front_matter = f"translate: yes\ntitle:\n  when {RELEASED}: Now\n  else: Soon\ndescription: A."
    body = (
        f"## Top\n\n::: when {RELEASED}\n### Inside\n\nShown later\n::: else\nShown today\n:::\n\n"
        f"{TABLE_HEADER}| {{when {RELEASED}}} Row | Cell |\n\n::components released\n"
    )
    tiny_site.write_file("content/index.md", f"---\n{front_matter}\n---\n{body}")
    tiny_site.write_page("Hidden page", "b", f"title: B\ntranslate: yes\nwhen: {RELEASED}")

    def collect_passages_and_messages():
        results = Builder(Project(tiny_site.root)).build_sources()
        messages = {
            message.text
            for result in results.values()
            for _, message in result.render_result.value.messages
        }
        passages = [passage for result in results.values() for passage in result.passages.value]
        return {
            passage.text: (passage.heading_path, str(passage.when)) for passage in passages
        }, messages

    passages, messages = collect_passages_and_messages()
    assert passages["Shown later"] == (("Now / Soon", "Top", "Inside"), RELEASED)
    assert passages["Shown today"] == (("Now / Soon", "Top"), UNRELEASED)
    assert passages["Cell"] == (("Now / Soon", "Top", "i", "Row"), RELEASED)
    assert passages["Now"] == ((), RELEASED)
    assert passages["Hidden page"] == (("B",), RELEASED)
    assert {"Now", "Soon", "Shown later", "Cell", "Hidden page", "It shuts."} <= messages
    warning_texts = {
        finding["text"]
        for finding in tiny_site.build_site("--no-audit").filter_findings("untranslated")
    }
    assert warning_texts & {"Shown today", "Shown later", "Hidden page", "Now"} == {"Shown today"}
    tiny_site.release_lid()
    assert collect_passages_and_messages() == (passages, messages)


def test_when_with_two_colons_selects_one_branch(tiny_site):
    tiny_site.write_page("::when components.lid.status = released\nShut it.\n::else\nWait.\n:::")
    assert tiny_site.build_markdown().endswith("Wait.")
    assert "Shut it." not in tiny_site.build_markdown()


def test_directory_files_are_withheld_when_all_its_pages_are_hidden(tiny_site):
    tiny_site.write_page(
        "Run it.", "lid/index", "title: Lid\nwhen: components.lid.status = released"
    )
    tiny_site.write_file("content/lid/src/shut.py", "shut()")
    tiny_site.write_file("content/code/pour.py", "pour()")

    def build_and_list_python_files():
        assert tiny_site.build_site("--no-audit").exit_code == 0
        return {path.name for path in tiny_site.dist.rglob("*.py")}

    assert build_and_list_python_files() == {"pour.py"}
    tiny_site.write_page("Soon.", "lid/plans")
    assert build_and_list_python_files() == {"pour.py", "shut.py"}
