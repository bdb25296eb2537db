import pytest

from tests.fixtures.site import read_directory

pytestmark = pytest.mark.full
AXE_AUDIT_SCRIPT = """async () => {
  const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"];
  const { violations } = await axe.run({ runOnly });
  return violations.map(({ id, nodes }) => `${id} at ${nodes[0].target}`);
}"""
SIDEWAYS_SCROLL_SCRIPT = "document.documentElement.scrollWidth > innerWidth"


def collect_page_errors(browser, node_modules, url, paths, theme, width):
    errors = []
    with browser.new_context(
        color_scheme=theme, viewport={"width": width, "height": 800}
    ) as context:
        page = context.new_page()
        page.on("console", lambda message: errors.append(f"{page.url}: console: {message.text}"))
        page.on("pageerror", lambda error: errors.append(f"{page.url}: script: {error}"))
        page.on(
            "request",
            lambda request: request.url.startswith(url) or errors.append(f"foreign: {request.url}"),
        )
        for path in paths:
            page.goto(url + path)
            page.evaluate((node_modules / "axe-core/axe.min.js").read_text())
            errors += [f"{path}: {violation}" for violation in page.evaluate(AXE_AUDIT_SCRIPT)]
            errors += [f"{path}: scrolls sideways"] * page.evaluate(SIDEWAYS_SCROLL_SCRIPT)
        assert context.cookies() == []
    return errors


@pytest.mark.parametrize(
    ("theme", "width"), [("light", 320), ("dark", 320), ("light", 1280), ("dark", 1280)]
)
def test_every_page_passes_accessibility_checks(
    browser, node_modules, built_site, preview_url, theme, width
):
    paths = [
        path.removesuffix("index.html")
        for path in read_directory(built_site.dist)
        if path.endswith(".html")
    ]
    assert len(paths) > 30
    assert collect_page_errors(browser, node_modules, preview_url, paths, theme, width) == []


def test_injected_errors_are_detected(browser, node_modules, site):
    site.write_page(
        '<img src="/favicon.svg">\n<p style="color: red">a</p>\n<svg width="900"></svg>\n'
    )
    with site.serve_site("--no-reload") as url:
        errors = "\n".join(
            collect_page_errors(browser, node_modules, url, ["sample/"], "light", 320)
        )
    assert all(
        expected in errors
        for expected in ("image-alt", "Content Security Policy", "scrolls sideways")
    )


def test_site_works_under_path_prefix_without_javascript(browser, node_modules, site):
    with site.serve_site("--no-reload", "--base-url", "https://example.com/a/b") as url:
        assert collect_page_errors(browser, node_modules, url, ["", "ja/"], "light", 1280) == []
        with browser.new_context(java_script_enabled=False) as context:
            page = context.new_page()
            page.goto(url)
            page.get_by_role("link", name="Start as a developer").click()
            page.get_by_role("link", name="한국어").click()
            assert page.url == f"{url}ko/"
            page.get_by_role("link", name="English").click()
            assert page.url == f"{url}developers/"


def test_copy_button_writes_clipboard(browser, preview_url):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.goto(f"{preview_url}developers/")
        block = page.locator("[data-file='action.json']")
        block.get_by_role("button").click()
        block.get_by_text("Copied").wait_for()
        assert (
            page.evaluate("navigator.clipboard.readText()")
            == block.locator("code").inner_text().strip()
        )


def test_preview_reloads_after_edit(browser, site):
    with site.serve_site() as url, browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{url}carry/")
        site.edit_file("content/carry.md", "Nothing here", "Nothing at all here")
        page.locator("main").get_by_text("Nothing at all here").wait_for()
        assert "unreviewed" in page.locator(".preview-bar details").text_content()
