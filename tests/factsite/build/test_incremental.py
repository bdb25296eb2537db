"""A change rebuilds only the pages that depend on it."""

import io
import shutil
from datetime import date

import pytest

from factsite.audit.auditor import Auditor
from factsite.build import builder
from factsite.build.cache import Cache
from factsite.build.pipeline import build_site
from factsite.build.project import Project
from factsite.core import progress
from tests.fixtures.site import read_directory

CATALOG_FILE = "locales/fr/LC_MESSAGES/messages.po"
ALL_PAGES = {"/", "/a/", "/b/"}


@pytest.fixture
def rebuild_pages(tiny_site, monkeypatch):
    """Return a function that builds the site and returns the URL paths of the rendered pages."""
    tiny_site.write_page("::pages /a/")
    tiny_site.write_page("Words.\n\n::include _p/part.md", "a", "title: First")
    tiny_site.write_page("Tea", "b", "title: B\ntranslate: yes")
    tiny_site.write_file("content/_p/part.md", "Part.")
    tiny_site.write_file("site/static/a.css", "a {}")
    tiny_site.write_file(
        CATALOG_FILE,
        tiny_site.read_file(CATALOG_FILE) + '\nmsgctxt "text"\nmsgid "Tea"\nmsgstr "Thé"\n',
    )
    pages, render_page = set(), builder.render_page
    monkeypatch.setattr(
        builder,
        "render_page",
        lambda *arguments: pages.add(arguments[0].url_path) or render_page(*arguments),
    )

    def run_build(cache=None):
        pages.clear()
        report = build_site(
            Project(tiny_site.root, cache=cache), tiny_site.dist, date(2027, 1, 2), audit=False
        )
        assert report.is_published
        return set(pages)

    return run_build


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("content/a.md", "Words", "Words", set()),
        ("content/a.md", "Words", "Other words", {"/a/"}),
        ("content/a.md", "First", "Second", {"/", "/a/"}),
        ("content/_p/part.md", "Part", "Piece", {"/a/"}),
        ("site/static/a.css", "a", "b", set()),
        (CATALOG_FILE, "Thé", "Du thé", {"/b/"}),
        (CATALOG_FILE, "Le bec est prévu", "Le bec viendra", ALL_PAGES),
        ("site/layouts/page.html", "<main>", "<main >", ALL_PAGES),
        ("data/facts.yaml", "It boils", "It hums", ALL_PAGES),
    ],
)
def test_only_dependent_pages_are_rebuilt(tiny_site, rebuild_pages, file, old, new, expected):
    assert rebuild_pages() == ALL_PAGES
    tiny_site.edit_file(file, old, new)
    assert rebuild_pages() == expected


def test_deleting_cache_rebuilds_all_pages(tiny_site, rebuild_pages):
    rebuild_pages()
    (tiny_site.root / ".cache/build.pickle").unlink()
    assert rebuild_pages() == ALL_PAGES


def test_in_memory_cache_reuses_pages_without_writing_file(tiny_site, rebuild_pages):
    cache = Cache()
    assert [rebuild_pages(cache), rebuild_pages(cache)] == [ALL_PAGES, set()]
    assert not (tiny_site.root / ".cache").exists()


def test_broken_link_line_is_updated_when_scan_digest_is_unchanged(tiny_site):
    """The audit's cache key excludes line numbers, so a result with broken links isn't cached."""
    for blank_lines in ("", "\n\n\n"):
        tiny_site.write_file("site/static/a.html", f'<p>{blank_lines}<a href="/gone/">a</a>')
        (finding,) = tiny_site.build_site().filter_findings("broken-link")
        assert (finding["file"], finding["line"]) == ("site/static/a.html", 1 + len(blank_lines))


def test_audit_reruns_only_when_scans_change(tiny_site, monkeypatch):
    audit_calls, audit_scans = [], Auditor.audit_scans
    monkeypatch.setattr(
        Auditor, "audit_scans", lambda *arguments: audit_calls.append(1) or audit_scans(*arguments)
    )
    tiny_site.write_page("[To a](/a/#top-tip)")
    for body, is_broken, audit_count in (
        ("## Top tip\n\n[Home](/)", False, 1),
        ("More words.\n\n## Top tip\n\n[Home](/)", False, 1),
        ("More words.\n\n## Top hint\n\n[Home](/)", True, 2),
    ):
        tiny_site.write_page(body, "a")
        assert (bool(tiny_site.build_site().filter_findings("broken-link")), len(audit_calls)) == (
            is_broken,
            audit_count,
        )


@pytest.mark.parametrize("page", ["a", "search", "index"])
def test_edit_replaces_only_page_directory_and_search_slices(tiny_site, monkeypatch, page):
    monkeypatch.setattr("factsite.render.site._MAX_FULL_TEXT_PAGES", 0)
    for name in ("a", "b", "search"):
        tiny_site.write_page("Words.", name)
    tiny_site.build_site("--no-audit")
    sibling_inode = (tiny_site.dist / "b").stat().st_ino
    tiny_site.write_page("Zeppelin.", page)
    tiny_site.build_site("--no-audit")
    assert page == "index" or (tiny_site.dist / "b").stat().st_ino == sibling_inode
    warm_files = read_directory(tiny_site.dist)
    shutil.rmtree(tiny_site.dist)
    shutil.rmtree(tiny_site.root / ".cache")
    tiny_site.build_site("--no-audit")
    assert read_directory(tiny_site.dist) == warm_files


@pytest.mark.parametrize(("is_terminal", "delay"), [(True, -1), (True, 600), (False, -1)])
def test_progress_is_printed_only_on_terminal_after_delay(
    rebuild_pages, monkeypatch, is_terminal, delay
):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stderr)
    monkeypatch.setattr(progress, "_UPDATE_INTERVAL_SECONDS", delay)
    rebuild_pages()
    if is_terminal and delay < 0:
        assert "Made 2 of " in stderr.getvalue() and stderr.getvalue().endswith("\r\x1b[K")
    else:
        assert not stderr.getvalue()
