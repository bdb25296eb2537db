"""Navigation and layout on a small screen."""

import pytest

from tests.browser.test_in_chromium import SIDEWAYS_SCROLL_SCRIPT
from tests.fixtures.site import read_directory

pytestmark = pytest.mark.full
HOME_PATHS = ["", "ja/home/", "zh/home/", "ko/home/"]
# Returns the labels that overflow their drawing, or a box that contains the label's center.
OVERFLOW_SCRIPT = """() => [...document.querySelectorAll(".drawing text")].filter((text) => {
  const label = text.getBoundingClientRect(), svg = text.closest("svg");
  const x = label.left + label.width / 2, y = label.top + label.height / 2;
  const boxes = [...svg.querySelectorAll("rect.box")].map((box) => box.getBoundingClientRect())
    .filter((box) => box.left < x && x < box.right && box.top < y && y < box.bottom);
  return [svg.getBoundingClientRect(), ...boxes]
    .some((box) => label.left < box.left - 1 || label.right > box.right + 1);
}).map((text) => text.textContent)"""


@pytest.fixture
def phone_page(browser):
    with browser.new_context(viewport={"width": 320, "height": 700}) as context:
        yield context.new_page()


def test_language_switcher_keeps_page_or_shows_notice(phone_page, preview_url):
    phone_page.goto(f"{preview_url}status/")
    phone_page.get_by_role("link", name="日本語").click()
    phone_page.wait_for_url(f"{preview_url}ja/status/")
    assert phone_page.locator(".notice strong").is_hidden()
    phone_page.goto(f"{preview_url}guides/")
    assert "English only" in phone_page.inner_text(".languages")
    phone_page.get_by_role("link", name="日本語").click()
    phone_page.wait_for_url(f"{preview_url}ja/home/#*")
    phone_page.wait_for_selector(".notice strong")


def test_menu_link_to_other_language_has_hreflang(phone_page, preview_url):
    phone_page.goto(f"{preview_url}ko/home/")
    links = phone_page.locator(".wordmark, .sections a, .find").all()
    other_language_links = [
        link for link in links if not link.get_attribute("href").startswith("/ko/")
    ]
    assert [link.get_attribute("hreflang") for link in other_language_links] == ["en"]


@pytest.mark.parametrize(
    ("requested_path", "expected_path"),
    [
        ("bounderies", "/boundaries/"),
        ("ja/Statsu.html", "/ja/status/"),
        ("pricing/", "/faq/"),
        ("privacy/", "/faq/"),
        ("contact/", "/faq/"),
        ("download/", "/developers/"),
        ("jp/", "/ja/home/"),
        ("zh-CN/pricing/", "/zh/faq/"),
        ("zzqq/", "/faq/"),
    ],
)
def test_404_page_suggests_pages(phone_page, preview_url, requested_path, expected_path):
    assert phone_page.goto(preview_url + requested_path).status == 404
    phone_page.wait_for_selector(f".nearest a[href='{expected_path}']")
    assert phone_page.locator(".nearest a").count() <= 3


def test_404_search_box_puts_query_in_fragment(phone_page, preview_url):
    phone_page.goto(f"{preview_url}kr/")
    phone_page.wait_for_selector(".nearest a")
    phone_page.fill("main input", "log")
    phone_page.keyboard.press("Enter")
    phone_page.wait_for_url(f"{preview_url}ko/search/#q=log")
    phone_page.wait_for_selector("search ol a")


def test_status_list_opens_for_link_and_for_print(phone_page, preview_url):
    count_open_lists = phone_page.locator(".claims[open]").count
    phone_page.goto(f"{preview_url}status/#claims-that-are-tested")
    assert count_open_lists() == 1
    phone_page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert count_open_lists() == 2
    phone_page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert count_open_lists() == 1
    phone_page.get_by_role("link", name="日本語").click()
    phone_page.wait_for_url(f"{preview_url}ja/status/#claims-that-are-tested")
    assert count_open_lists() == 1


def test_copy_button_is_large_and_reports_clipboard_error(phone_page, preview_url):
    phone_page.goto(f"{preview_url}developers/")
    phone_page.evaluate("navigator.clipboard.writeText = () => Promise.reject(), 0")
    block = phone_page.locator("figure.code:has(button)").first
    assert block.get_by_role("button").bounding_box()["height"] >= 44
    block.get_by_role("button").click()
    block.get_by_text("Not copied").wait_for()
    selected_text = phone_page.evaluate("getSelection().toString()")
    assert selected_text.strip() == block.locator("code").inner_text().strip()


@pytest.mark.parametrize("path", HOME_PATHS)
def test_home_page_fits_phone_at_double_zoom(phone_page, preview_url, path):
    phone_page.goto(preview_url + path)
    phone_page.evaluate("document.documentElement.style.fontSize = '200%'")
    assert not phone_page.evaluate(SIDEWAYS_SCROLL_SCRIPT)
    phone_page.set_viewport_size({"width": 160, "height": 350})
    phone_page.reload()
    assert not phone_page.evaluate(SIDEWAYS_SCROLL_SCRIPT)


@pytest.mark.parametrize("path", ["developers/", "ja/", "zh/", "ko/"])
def test_developer_tables_fit_phone(phone_page, preview_url, path):
    phone_page.goto(preview_url + path)
    overflow_widths = phone_page.eval_on_selector_all(
        ".table", "all => all.map(box => box.scrollWidth - box.clientWidth)"
    )
    assert overflow_widths
    assert not any(overflow_widths)


def test_status_page_collapses_claim_lists(phone_page, preview_url, built_site):
    phone_page.goto(f"{preview_url}status/")
    assert phone_page.evaluate("document.documentElement.scrollHeight") < 3500
    assert "skill.status" not in phone_page.text_content("main")
    phone_page.locator(".claims summary").first.click()
    assert phone_page.locator(".claims li").first.is_visible()
    assert "<" not in built_site.read_file("dist/status/index.md")


def test_labels_fit_drawings_in_every_language(phone_page, preview_url, built_site):
    drawing_paths = [
        path for path, data in read_directory(built_site.dist).items() if b'class="drawing"' in data
    ]
    overflowing_labels = {}
    for path in filter(lambda path: path.endswith(".html"), drawing_paths):
        phone_page.goto(preview_url + path.removesuffix("index.html"))
        overflowing_labels |= dict.fromkeys(phone_page.evaluate(OVERFLOW_SCRIPT), path)
    assert overflowing_labels == {}
    phone_page.evaluate("document.querySelector('.drawing text').append('w'.repeat(60))")
    assert phone_page.evaluate(OVERFLOW_SCRIPT)
