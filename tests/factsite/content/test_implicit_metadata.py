"""Pages that have no front matter, title or description."""

import pytest


@pytest.mark.parametrize(
    ("file", "text", "output_directory", "expected_title"),
    [
        ("a.md", "# Lids: a guide\n\nText.", "a", "Lids: a guide"),
        ("a.md", "---\n---\n# The `lid`\n\nText.", "a", "The lid"),
        ("a.md", "---\nabout: []\n---\nLids\n====\n\nText.", "a", "Lids"),
        ("a.md", "# [Lids][home]\n\nText.\n\n[home]: /", "a", "Lids"),
        ("first-steps.md", "```sh\n# A comment\n```\n\nText.", "first-steps", "First steps"),
        ("user_guide/_index.md", "Text.", "user_guide", "User guide"),
        ("a.md", '# Lids <Badge text="beta" />\n\nText.', "a", "Lids (beta)"),
        ("index.md", "Text.", ".", "Kettle"),
    ],
)
def test_title_comes_from_heading_or_path(tiny_site, file, text, output_directory, expected_title):
    tiny_site.write_file(f"content/{file}", text)
    markdown = tiny_site.build_markdown(f"{output_directory}/")
    assert markdown.endswith("Text.") and "about" not in markdown
    assert f"<title>{expected_title}</title>" in tiny_site.read_file(
        f"dist/{output_directory}/index.html"
    )


@pytest.mark.parametrize(
    "text",
    [
        "---\ndraft: true\n\nText.",
        "draft: true\n---\nText.",
        "+++\ndraft = true\n+++\nText.",
        "<!-- a -->\n---\ndraft: true\n---\nText.",
        "—\ndraft: true\n—\nText.",
    ],
)
def test_malformed_front_matter_is_not_published_as_text(tiny_site, text):
    tiny_site.write_file("content/a.md", text)
    assert tiny_site.collect_errors("--no-audit") == [("content/a.md", 1, "bad-front-matter")]


def test_page_list_omits_missing_description(tiny_site):
    tiny_site.write_file("content/a.md", "# Lids")
    tiny_site.write_page("::pages /a/")
    assert tiny_site.build_markdown() == "1. [Lids](https://kettle.example/a/)"


def test_link_to_title_heading_resolves(tiny_site):
    tiny_site.write_file("content/a.md", "# The lid\n\nText.")
    tiny_site.write_page("[Lid](a.md#the-lid) [Spout](a.md#the-spout)")
    [finding] = tiny_site.build_site().filter_findings("broken-link")
    assert "the-spout" in finding["text"]


@pytest.mark.parametrize(
    ("front_matter", "expected_ids"),
    [
        ("", "ab"),
        ("outline: deep", "abc"),
        ("outline: [3, 4]", "bc"),
        ("outline: 2", "a"),
        ("outline: false", ""),
    ],
)
def test_outline_key_selects_heading_levels(tiny_site, front_matter, expected_ids):
    tiny_site.write_file("site/layouts/page.html", "<p>{{ outline | join(attribute='id') }}</p>")
    tiny_site.write_page("## A\n### B\n#### C", front=front_matter)
    tiny_site.build_markdown()
    assert f"<p>{expected_ids}</p>" in tiny_site.read_file("dist/index.html")
