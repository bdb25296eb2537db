"""The order of findings in the preview and in GitHub annotations, and the annotations' paths."""

import re

import pytest
from starlette.testclient import TestClient

from factsite.core.diagnostics import Finding
from factsite.preview.app import PreviewState, create_app
from factsite.preview.static_host import StaticHost


def list_annotations(result):
    return re.findall(r"(?m)^::(\w+) file=(.*?),line=\d+,title=(.*?)::", result.stdout)


def test_preview_lists_errors_before_warnings(tmp_path):
    warnings = [Finding("a.md", line, "orphan-page", "", "Warning.", True) for line in range(60)]
    unreviewed = [Finding("a.md", line, "unreviewed", "", "Unread.") for line in range(60)]
    error = Finding("z.md", 1, "broken-link", "", "Error.")
    preview = PreviewState(
        StaticHost(tmp_path, ""), False, {}, findings=[*warnings, *unreviewed, error]
    )
    page = TestClient(create_app(preview), base_url="http://127.0.0.1").get("/").text
    assert re.findall("<i>(.*?)</i>", page) == ["broken-link", *["unreviewed"] * 49]
    assert "71 more" in page


def test_annotations_list_source_errors_before_review_findings(tiny_site):
    paragraphs = [f"The lid has {number} hinges." for number in range(12)]
    tiny_site.write_page("\n\n".join([*paragraphs, "[Link](/missing/)"]))
    annotations = list_annotations(tiny_site.run_command("build", "--format", "github"))
    assert len(annotations) > 10
    assert annotations[0][::2] == ("error", "broken-link")


@pytest.mark.parametrize(
    ("file", "content", "arguments"),
    [
        ("content/index.md", "[Link](/missing/)", ["build"]),
        ("content/index.md", "[Link](/missing/)", ["what-if", "components.lid.status=released"]),
        ("data/facts.yaml", "a: [", ["build"]),
        ("content/notes.txt", "The lid is available now.", ["audit", "notes.txt"]),
    ],
)
def test_annotation_paths_are_relative_to_repository(
    tiny_site, monkeypatch, file, content, arguments
):
    (tiny_site.root.parent / ".git").mkdir()
    monkeypatch.chdir(tiny_site.root / "content")
    if file.endswith(".md"):
        tiny_site.write_page(content)
    else:
        tiny_site.write_file(file, content)
    annotations = list_annotations(tiny_site.run_command(*arguments, "--format", "github"))
    assert f"tiny/{file}" in [path for _, path, _ in annotations]
