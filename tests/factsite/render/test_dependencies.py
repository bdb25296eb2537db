"""Each `TrackedSite` accessor records the input that it reads, and no unrelated input."""

import pytest

from factsite.build.builder import Builder
from factsite.build.project import Project
from factsite.render.context import Context
from factsite.render.dependencies import compute_fingerprint

POST_SOURCE = "---\ntitle: A\ndescription: A.\ndate: 2027-01-01\n---\n"


@pytest.mark.parametrize(
    ("accessor", "arguments", "file", "text"),
    [
        ("read_text", ["data/a.txt"], "data/a.txt", "New."),
        ("read_bytes", ["data/a.txt"], "data/a.txt", "New."),
        ("has_file", ["data/b.txt"], "data/b.txt", ""),
        ("list_files", ["data"], "data/b.txt", ""),
        ("get_directory_path", ["data"], "data/a.txt", "New."),
        ("get_templates", [], "site/layouts/a.html", ""),
        ("get_load_errors", ["content/a.md"], "content/a.md", "No front matter."),
        ("has_load_error", ["/a/"], "content/a.md", "No front matter."),
        ("find_page", ["/a/"], "content/a.md", POST_SOURCE),
        ("list_posts", [], "content/a.md", POST_SOURCE),
        ("find_posts_index", [], "content/a.md", POST_SOURCE),
        ("get_search_mode", [], "content/search.md", POST_SOURCE),
        ("check_claim_translations", [], "locales/a.txt", ""),
    ],
)
def test_accessor_is_invalidated_only_by_its_input(tiny_site, accessor, arguments, file, text):
    def load_site():
        return Builder(Project(tiny_site.root)).site

    def is_stale():
        site, dependencies = load_site(), context.render_result.dependencies
        return any(compute_fingerprint(site, key) != value for key, value in dependencies.items())

    tiny_site.write_file("data/a.txt", "Old.")
    context = Context.create_root(load_site(), "content/index.md")
    getattr(context.site, accessor)(*arguments)
    tiny_site.write_page("Unrelated.", "unrelated")
    assert not is_stale()
    tiny_site.write_file(file, text)
    assert is_stale()
