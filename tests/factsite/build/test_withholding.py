"""Unpublished sources stay out of the output directory."""

import pytest

from tests.fixtures.site import read_directory

HIDDEN_FRONT_MATTER = "title: Lid\nwhen: components.lid.status = released"


def build_files(site, *options):
    site.accept_all_passages()
    result = site.build_site(*options)
    assert result.exit_code == 0, result.stdout
    return read_directory(site.dist)


@pytest.mark.parametrize("options", [(), ("--no-audit", "--base-url", "https://a.example/sub")])
@pytest.mark.parametrize(
    ("body", "front"),
    [
        ("[Plan](/plan.pdf#page=2)", HIDDEN_FRONT_MATTER),
        ("[Plan]({{ site.url }}/plan.pdf)", HIDDEN_FRONT_MATTER),
        ('<object data="/plan.pdf"></object>', HIDDEN_FRONT_MATTER),
        ("::: when components.lid.status = released\n[Plan](plan.pdf)\n:::", "title: Lid"),
    ],
)
def test_file_linked_only_from_hidden_content_is_withheld_until_release(
    tiny_site, body, front, options
):
    tiny_site.write_file("content/plan.pdf", b"%PDF")
    tiny_site.write_file("content/unlinked.pdf", b"%PDF")
    tiny_site.write_page(body, "lid", front)
    assert {"plan.pdf", "unlinked.pdf"} & build_files(tiny_site, *options).keys() == {
        "unlinked.pdf"
    }
    tiny_site.release_lid()
    assert "plan.pdf" in build_files(tiny_site, *options)


def test_withholding_follows_links_includes_and_front_matter(tiny_site):
    tiny_site.write_file("schemas/front-matter.schema.json", '{"properties": {"image": {}}}')
    tiny_site.write_file("site/static/demo/index.html", '<link rel="stylesheet" href="demo.css">')
    tiny_site.write_file("site/static/demo/demo.css", "a { background: url(../lid.png) }")
    for name in ("site/static/lid.png", "site/static/cover.png", "content/shut.py"):
        tiny_site.write_file(name, "shut()")
    tiny_site.write_page(
        "[Demo](/demo/)\n\n::include shut.py", "lid", f"{HIDDEN_FRONT_MATTER}\nimage: /cover.png"
    )
    paths = {"demo/index.html", "demo/demo.css", "lid.png", "cover.png", "shut.py"}
    assert not paths & build_files(tiny_site).keys()
    tiny_site.release_lid()
    assert paths <= build_files(tiny_site).keys()


@pytest.mark.parametrize("options", [(), ("--no-audit",)])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("content/a.md", "---\ntitle: A\ndescription: A.\n---\n![Logo](/logo.png)"),
        ("site/layouts/page.html", "<img src=\"{{ href('/logo.png') }}\">{{ body }}"),
        ("site/static/a.css", "a { background: url(logo.png) }"),
        ("site/static/a.webmanifest", '{"icons": [{"src": "/logo.png"}]}'),
    ],
)
def test_published_reference_keeps_file_published(tiny_site, file, text, options):
    tiny_site.write_file("site/static/logo.png", b"PNG")
    tiny_site.write_page("![Logo](/logo.png)", "lid", HIDDEN_FRONT_MATTER)
    assert "logo.png" not in build_files(tiny_site, *options)
    tiny_site.write_file(file, text)
    assert "logo.png" in build_files(tiny_site, *options)


def test_draft_is_not_published_listed_or_reviewed(small_site):
    before = read_directory(small_site.dist)
    front_matter = "title: Launch\ndescription: The pump ships.\ndate: 2099-01-01\ndraft: true"
    small_site.write_file(
        "content/news/launch.md", f"---\n{front_matter}\n---\nSee [the plan](plan.pdf).\n"
    )
    small_site.write_file("content/news/plan.pdf", b"%PDF")
    result = small_site.build_site("--strict")
    assert result.exit_code == 0, result.stdout
    assert read_directory(small_site.dist) == before
    small_site.edit_file(
        "content/news/launch.md", "2099-01-01\ndraft: true", "2027-01-05\ndraft: false"
    )
    files = build_files(small_site)
    assert b"/news/launch/" in files["feed.xml"] and "news/plan.pdf" in files


@pytest.mark.parametrize("options", [(), ("--no-audit",)])
def test_future_post_is_rejected_until_its_date(tiny_site, options):
    tiny_site.write_page("Soon.", "news/launch", "title: Launch\ndate: 2099-01-01")
    tiny_site.accept_all_passages()
    (finding,) = tiny_site.build_site(*options).filter_findings("future-post")
    assert (finding["file"], finding["line"]) == ("content/news/launch.md", 3)
    assert "draft: true" in finding["message"]
    assert not tiny_site.dist.exists()
    assert "news/launch/index.html" in build_files(tiny_site, "--today", "2099-01-01", *options)


def test_html_comments_are_removed_from_every_output(tiny_site):
    tiny_site.write_file("content/_d/a.svg", "<svg><!-- private --><desc>A lid.</desc></svg>")
    preserved_html = '<p title="<!-- attribute -->"><textarea><!-- text --></textarea></p>'
    tiny_site.write_page(
        f"A<!-- private -->b `<!-- code -->`\n\n<!-- private\n\nprivate -->\n\n{preserved_html}\n\n"
        "<pre><!-- private --></pre>\n\n::drawing _d/a.svg"
    )
    files = build_files(tiny_site)
    assert [path for path, data in files.items() if b"private" in data] == []
    assert "Ab <code>&lt;!-- code --&gt;</code>" in tiny_site.read_file("dist/index.html")
    assert preserved_html in tiny_site.read_file("dist/index.html")


@pytest.mark.parametrize("name", ["~$plan.docx", "~WRL0001.tmp", "a.md.swo", "__MACOSX/a.pdf"])
def test_temporary_files_are_not_published(tiny_site, name):
    tiny_site.write_file(f"content/{name}", b"\0")
    tiny_site.write_file(f"site/static/files/{name}", b"\0")
    assert [path for path in build_files(tiny_site) if name in path] == []
