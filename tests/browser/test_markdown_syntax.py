"""Tabs, collapsibles, formulas and diagrams under the default theme's Content Security Policy."""

import subprocess

import pytest

from tests.browser.test_in_chromium import collect_page_errors
from tests.fixtures.external_tools import find_tool
from tests.fixtures.paths import REPOSITORY_ROOT
from tests.fixtures.site import SiteFixture

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def sample_site(tmp_path_factory):
    site = SiteFixture.create_site(tmp_path_factory.mktemp("syntax") / "site", "--blank")
    site.write_file(
        "content/lid.md", (REPOSITORY_ROOT / "tests/cases/syntax-sample.md").read_text()
    )
    site.write_file("content/index.md", site.read_file("content/index.md") + "\n[Lid](/lid/)\n")
    return site.build_reviewed_site()


@pytest.fixture(scope="module")
def sample_url(sample_site):
    with sample_site.serve_site("--no-reload") as url:
        yield url


def test_tabs_and_collapsibles_work_without_javascript(browser, sample_url):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(f"{sample_url}lid/")
        texts = [page.get_by_text(text) for text in ("Press the switch.", "The spout is hot.")]
        assert [text.is_visible() for text in texts] == [False, False]
        page.get_by_label("Linux").focus()
        page.keyboard.press("ArrowRight")
        page.get_by_text("Danger").click()
        assert [text.is_visible() for text in texts] == [True, True]
        assert not page.get_by_text("boil.py").is_visible()


def test_link_to_heading_selects_its_tab(browser, sample_url):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{sample_url}lid/#switch")
        assert page.get_by_text("Press the switch.").is_visible()


@pytest.mark.parametrize(("theme", "width"), [("light", 320), ("dark", 1280)])
def test_sample_has_no_policy_or_accessibility_errors(
    browser, node_modules, sample_url, theme, width
):
    assert collect_page_errors(browser, node_modules, sample_url, ["lid/"], theme, width) == []


def test_sample_is_valid_html(node_modules, sample_site):
    jar = node_modules / "vnu-jar/build/dist/vnu.jar"
    command = [find_tool("java"), "-jar", jar, "--errors-only", sample_site.dist / "lid/index.html"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
